//! A loop that is one large `switch`, whose cases the compiler threads together.

use super::Generator;
use super::outline::{DECLARATION, STATEMENT, mark};

/// Bodies of cases, over two values `a` and `b`, a pointer `p` to another, and a number `n`. None
/// goes back in the code, so the loop ends.
const CASES: &[&str] = &[
    "a, b = b, a",
    "a = *p",
    "*p = b",
    "c := a\np = &c",
    "b = last(b, a)",
    "n += pc",
    "n = n*31 + int(code[pc])",
    "mix(uint64(n))",
    "pc++",
    "if n&1 == 0 {\npc += 2\ncontinue\n}\nn >>= 1",
    "if n%3 == 0 {\nbreak\n}\nn--",
    "for range n & 3 {\nn += 5\n}",
    "if n&63 == 9 {\nreturn b, n\n}",
    "deepen(n & 7)",
];

impl Generator {
    /// Gives the statement that runs it.
    pub(super) fn declare_interpreter(&mut self) -> String {
        let ty = self.any_type();
        let name = self.types[ty].name.clone();
        let count = 12 + self.below(8);
        let cases: String = (0..count)
            .map(|op| mark(STATEMENT, &format!("case {op}:\n{}\n", self.choose(CASES))))
            .collect();
        let interpret = format!(
            "\nfunc interpret§(code []byte, a, b {name}, p *{name}) ({name}, int) {{\nn := 0\n\
             for pc := 0; pc < len(code); pc++ {{\nswitch code[pc] {{\n{cases}}}\n}}\nreturn a, n\n}}\n"
        );
        self.out += &mark(DECLARATION, &interpret);

        let code: String = (0..40).map(|_| format!("\\x{:02x}", self.below(count + 2))).collect();
        let [a, b, c] = [(); 3].map(|()| self.literal(ty, 0));
        let hashes = format!("{} + 3*{}", self.hash(ty, "result"), self.hash(ty, "c"));
        let caller = format!(
            "\nfunc runCode§() {{\nvar c {name} = {c}\n\
             result, n := interpret§([]byte(\"{code}\"), {a}, {b}, &c)\n\
             _ = result\nmix({hashes} + uint64(n))\n}}\n"
        );
        self.out += &mark(DECLARATION, &caller);
        "runCode§()\n".into()
    }
}
