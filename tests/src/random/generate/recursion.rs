//! Recursive functions that are small enough for the compiler to inline each into itself.

use super::Generator;
use super::outline::{DECLARATION, mark};

/// Bodies of `func descend§(n int, a, b $T, p *$T) $T`. Each ends, for any `n`.
const BODIES: &[&str] = &[
    "if n <= 0 {\nreturn a\n}\nreturn descend§(n-1, b, a, p)",
    "if n <= 0 {\nreturn *p\n}\nreturn descend§(n-1, b, *p, &a)",
    "if n > 0 {\ndescend§(n-1, b, a, &a)\n}\n*p = b\nreturn a",
    "if n <= 0 {\nreturn b\n}\na = descend§(n/16, b, a, p)\nreturn descend§(n/32, a, b, &b)",
    "for range min(n, 2) {\na = descend§(n/64, b, *p, &a)\n}\nreturn a",
];

impl Generator {
    /// Gives the statement that makes the call.
    pub(super) fn declare_recursion(&mut self) -> String {
        let ty = self.any_type();
        let name = self.types[ty].name.clone();
        let body = self.choose(BODIES);
        let descend =
            format!("\nfunc descend§(n int, a, b {name}, p *{name}) {name} {{\n{body}\n}}\n");
        self.out += &mark(DECLARATION, &descend);

        // The deepest makes the stack grow.
        let depth = self.choose(&["1", "2", "7", "100"]);
        let [a, b, c] = [(); 3].map(|()| self.literal(ty, 0));
        let hashes = format!("{} + 3*{}", self.hash(ty, "result"), self.hash(ty, "c"));
        let caller = format!(
            "\nfunc recur§() {{\nvar c {name} = {c}\nresult := descend§({depth}, {a}, {b}, &c)\n\
             _ = result\nmix({hashes})\n}}\n"
        );
        self.out += &mark(DECLARATION, &caller);
        "recur§()\n".into()
    }
}
