//! Calls through an interface that has so few implementations, and such cheap ones, that the
//! compiler guesses the receiver. The guess is right for some of the receivers.

use super::Generator;
use super::features::Feature;
use super::outline::{DECLARATION, STATEMENT, mark};

/// `$A` and `$B` are any two types.
const TYPES: &str = "
type passer§ interface {
pass§($A, $B) ($B, $A, int)
}

type copied§ struct {
calls int
held $A
}

func (r copied§) pass§(a $A, b $B) ($B, $A, int) {
r.calls++
return b, r.held, r.calls
}

type shared§ copied§

func (r *shared§) pass§(a $A, b $B) ($B, $A, int) {
r.calls++
a, r.held = r.held, a
return b, a, r.calls
}
";

/// `a` has the type `$A`.
const RECEIVERS: &[&str] = &[
    "copied§{1, a}",
    "&copied§{2, a}",
    "&shared§{3, a}",
    "struct{ copied§ }{copied§{4, a}}",
    "struct{ passer§ }{&shared§{5, a}}",
    "(*copied§)(nil)",
    "(*shared§)(nil)",
    "nil",
];

/// Each leaves results in `b`, `a` and `calls`.
const CALLS: &[&str] = &[
    "b, a, calls = r.pass§(a, b)",
    "_, a, _ = r.pass§(a, b)",
    "r.pass§(a, b)",
    "for range 3 {\nb, a, calls = r.pass§(a, b)\n}",
    "func() { b, _, calls = r.pass§(a, b) }()",
    "b, a, calls = id(r.pass§)(a, b)",
    "b, a, calls = passer§.pass§(r, a, b)",
];

impl Generator {
    /// Gives the statement that makes the calls.
    pub(super) fn declare_dispatch(&mut self) -> Option<String> {
        if !self.has(Feature::Interfaces) {
            return None;
        }
        let [a, b] = [(); 2].map(|()| self.any_type());
        let [a_name, b_name] = [a, b].map(|ty| self.types[ty].name.clone());
        self.out += &mark(DECLARATION, &TYPES.replace("$A", &a_name).replace("$B", &b_name));

        let hashes = format!("{} + 3*{} + uint64(calls)", self.hash(a, "a"), self.hash(b, "b"));
        let calls: String = (0..3)
            .map(|_| mark(STATEMENT, &format!("{}\nmix({hashes})\n", self.choose(CALLS))))
            .collect();
        let caller = format!(
            "\n//go:noinline\nfunc callPasser§(r passer§, a {a_name}, b {b_name}, calls int) {{\n\
             defer caught()\n{calls}}}\n"
        );
        self.out += &mark(DECLARATION, &caller);

        let [held, first, second] = [a, a, b].map(|ty| self.literal(ty, 0));
        let receivers = [(); 4].map(|()| self.choose(RECEIVERS)).join(", ");
        let dispatch = format!(
            "\nfunc dispatch§() {{\nvar a {a_name} = {held}\n_ = a\n\
             for _, r := range []passer§{{{receivers}}} {{\ncallPasser§(r, {first}, {second}, 0)\n}}\n}}\n"
        );
        self.out += &mark(DECLARATION, &dispatch);
        Some("dispatch§()\n".into())
    }
}
