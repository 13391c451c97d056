//! Generic functions that pass functions to themselves. A compiler that makes a copy of a function
//! for each function that it is given must stop somewhere, and must not mix the copies up.
//!
//! Each is `func[T any](n int, v T, f func(T) T) T`, and calls itself with a smaller `n`.

use super::outline::{DECLARATION, mark};
use super::types::TypeId;
use super::{Generator, Role};

const MAX_ROUNDS: usize = 3;

/// What a call costs at most, in statements.
const COST: usize = 20;

/// What a function passes on for `f`. `$F` is its own name.
const ARGUMENTS: &[&str] = &[
    "f",
    "id[T]",
    "func(w T) T { return f(f(w)) }",
    "func(w T) T { return pick(n%2 == 0, f(w), v) }",
    "func(w T) T { return $F(0, w, f) }",
    "func(w T) T { return $F(0, w, id[T]) }",
    "box[T]{1, f(v)}.instead",
];

/// How it calls itself with that argument, `$A`.
const CALLS: &[&str] = &[
    "return $F(n-1, f(v), $A)",
    "return f($F[T](n-1, v, $A))",
    "return $F(n-1, $F(n/2, v, f), $A)",
    "again := $F[T]\nreturn again(n-1, v, $A)",
    "return func(self func(int, T, func(T) T) T) T { return self(n-1, f(v), $A) }($F)",
    "defer func() { r = $F(n-1, r, $A) }()\nreturn f(v)",
];

impl Generator {
    pub(super) fn declare_self_passing(&mut self) {
        let name = self.fresh_global("recur");

        // Sometimes the way back leads through a second function.
        let partner = if self.one_in(3) { Some(self.fresh_global("recur")) } else { None };
        let mut text = self.self_passing(&name, partner.as_ref().unwrap_or(&name));
        if let Some(partner) = partner {
            text += &self.self_passing(&partner, &name);
        }

        self.out += &mark(DECLARATION, &text);
        self.self_passing.push(name);
    }

    fn self_passing(&mut self, name: &str, callee: &str) -> String {
        let call = self.choose(CALLS).replace("$A", self.choose(ARGUMENTS)).replace("$F", callee);
        format!(
            "\nfunc {name}[T any](n int, v T, f func(T) T) (r T) {{\nif n <= 0 {{\nreturn f(v)\n}}\n{call}\n}}\n"
        )
    }

    pub(super) fn self_passing_call(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        let name = self
            .choose_any(&self.self_passing.clone())
            .filter(|_| self.context.role != Role::Leaf)?;
        self.spend(COST)?;

        let rounds = self.below(MAX_ROUNDS + 1);
        let rounds = if self.one_in(2) { rounds.to_string() } else { format!("id({rounds})") };
        let value = self.expr(ty, depth);
        let (function, _) = self.signature_and_body(Role::Leaf, &[ty], &[ty], 0);
        Some(format!("{name}[{}]({rounds}, {value}, func{function})", self.types[ty].name))
    }
}
