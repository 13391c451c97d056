//! Kernels: functions that are one simple loop over slices, of the sort that is unrolled or
//! vectorized.
//!
//! `exercise` runs one on windows of one array, which overlap and are often too short. `endure`
//! runs one on long, separate slices until it has been preempted.

use super::Generator;
use super::features::Feature;
use super::outline::{DECLARATION, STATEMENT, mark};
use super::types::{Kind, TypeId};

/// Loops that stay within slices of the length `n`.
const LONG_HEADERS: &[&str] =
    &["i := range a", "i := range a", "i := 1; i < n; i++", "i := len(a) - 1; i >= 0; i--"];

impl Generator {
    /// Gives the statements that run them.
    pub(super) fn declare_kernels(&mut self) -> Vec<String> {
        let mut calls = Vec::new();
        if self.has(Feature::Kernels) {
            calls.extend([(); 2].map(|()| format!("exercise({})\n", self.declare_kernel())));
        }

        // These wait for the collector, which takes longer than all else that a program does.
        if self.has(Feature::LongKernels) && self.one_in(2) {
            self.context.stays_in_bounds = true;
            calls.push(format!("endure({})\n", self.declare_kernel()));
        }
        calls
    }

    fn declare_kernel(&mut self) -> String {
        let ty = self.choose(
            &self.types_where(|kind| matches!(kind, Kind::Int { .. } | Kind::Float { .. })),
        );
        let elem = self.types[ty].name.clone();
        let name = self.fresh_global("kernel");

        let header = if self.context.stays_in_bounds {
            self.choose(LONG_HEADERS).into()
        } else {
            self.kernel_header()
        };
        let wide = self.choose(&["int", "int", "uint64", "int32", "uint32"]);
        let count = self.choose(&[1, 1, 1, 2, 3]);
        let body: String =
            (0..count).map(|_| mark(STATEMENT, &self.kernel_stmt(ty, wide))).collect();
        let preamble =
            mark(STATEMENT, self.choose(&["", "", "b, c = b[:len(a)], c[:len(a)]\n", "c = a\n"]));

        let start = self.choose(&[0, 0, 1, 1, 2, 64]);
        let text = format!(
            "\nfunc {name}(a, b, c []{elem}, k {elem}, p *{elem}, n int) ({elem}, int) {{\n\
             own, total, still := k, {wide}(n), {elem}({start})\n\
             {preamble}for {header} {{\n_ = i\n{body}}}\nreturn own, int(total) + int(still)\n}}\n"
        );
        self.out += &mark(DECLARATION, &text);
        name
    }

    fn kernel_header(&mut self) -> String {
        match self.below(12) {
            0 => format!("i := range {}", self.choose(&[1, 3, 4, 8, 9, 32, 33])),
            1 => "i := len(a) - 1; i >= 0; i--".into(),
            2 => format!("i := 0; i+1 < len(a); i += {}", self.choose(&[1, 2, 3])),
            3 => format!(
                "i := {} len(a); i++",
                self.choose(&["n; i <", "n; i <=", "min(n, len(a)); i !="])
            ),
            4 => format!("i := 1; i {} n; i++", self.choose(&["<", "<="])),
            5 => "i := 0; i < len(a) && i < len(b); i++".into(),
            _ => "i := range a".into(),
        }
    }

    fn kernel_element(&mut self) -> String {
        let index = match self.below(16) {
            _ if self.context.stays_in_bounds => "i",
            0 => self.choose(&["i+1", "i+5", "i-1", "i+n"]),
            1 => self.choose(&["0", "n", "2*i", "n-i"]),
            _ => "i",
        };
        let slice = self.choose(&["a", "b", "c"]);
        match self.below(12) {
            0 => format!("{slice}[{index}:][0]"),
            1 if !self.context.stays_in_bounds => format!("{slice}[n:][{index}]"),
            2 => format!("{slice}[{index}:{index}+1][0]"),
            _ => format!("{slice}[{index}]"),
        }
    }

    fn kernel_stmt(&mut self, ty: TypeId, wide: &str) -> String {
        let value = self.kernel_expr(ty, 2);
        let is_float = matches!(self.types[ty].kind, Kind::Float { .. });
        let operator =
            self.choose(if is_float { &["+", "-"] } else { &["+", "+", "-", "^", "|", "&"] });
        match self.below(14) {
            0 | 1 => format!("own {operator}= {value}\n"),
            2 => format!("own = {}(own, {value})\n", self.choose(&["min", "max"])),
            3 => format!(
                "if v := {value}; v {} own {{\nown = v\n}}\n",
                self.choose(&["<", ">", ">="])
            ),
            4 => format!("if {} {{\ntotal++\n}}\n", self.kernel_test(ty)),
            5 => format!("if v := {value}; {} {{\nown {operator}= v\n}}\n", self.kernel_test(ty)),
            6 if !is_float => format!("total {}= {wide}({value})\n", self.choose(&["+", "-"])),
            7 => format!("{} {operator}= {value}\n", self.kernel_element()),
            8 if self.one_in(3) => format!("*p {operator}= {value}\n"),
            9 if !is_float => self.steady_stmt(ty),
            _ => format!("{} = {value}\n", self.kernel_element()),
        }
    }

    /// Gives `still` a value that depends on nothing else, and that often is the one it had.
    fn steady_stmt(&mut self, ty: TypeId) -> String {
        let mut value = String::from("still");
        for _ in 0..=self.below(2) {
            let operation = self.choose(&[
                "* still",
                "& 3",
                "| 1",
                "^ still",
                "<< 2",
                ">> 2",
                "% 5",
                "/ (still | 1)",
                "+ 1",
                "- 1",
            ]);
            value = format!("({value} {operation})");
        }

        let assignment = format!("still = {value}\nown += still\n");
        match self.one_in(3) {
            true => format!("if {} {{\n{assignment}}}\n", self.kernel_test(ty)),
            false => assignment,
        }
    }

    fn kernel_test(&mut self, ty: TypeId) -> String {
        let (left, right) = (self.kernel_expr(ty, 1), self.kernel_expr(ty, 0));
        format!("{left} {} {right}", self.choose(&["==", "!=", "<", "<=", ">", ">="]))
    }

    fn kernel_expr(&mut self, ty: TypeId, depth: usize) -> String {
        let text = self.kernel_operation(ty, depth);
        self.marked(ty, text)
    }

    fn kernel_operation(&mut self, ty: TypeId, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(4)) else {
            return match self.below(9) {
                0 => self.choose(&["k", "k", "*p", "own"]).into(),
                1 => format!("id({})", self.literal(ty, 0)),
                _ => self.kernel_element(),
            };
        };
        let (x, y, name) =
            (self.kernel_expr(ty, depth), self.kernel_expr(ty, depth), self.types[ty].name.clone());
        match (self.below(10), self.types[ty].kind.clone()) {
            (0, _) => format!("{}({x}, {y})", self.choose(&["min", "max"])),
            (1, _) => format!("pick({}, {x}, {y})", self.kernel_test(ty)),
            (2, Kind::Float { .. }) => format!("(-{x})"),
            (_, Kind::Float { .. }) => {
                format!("{name}({x} {} {y})", self.choose(&["+", "-", "*", "/"]))
            }
            (2, _) => format!("({}{x})", self.choose(&["-", "^"])),
            (3, Kind::Int { bits, .. }) => {
                format!("({x} {} {})", self.choose(&["<<", ">>"]), self.below(bits as usize + 1))
            }
            _ => format!("({x} {} {y})", self.choose(&["+", "-", "*", "&", "|", "^", "&^"])),
        }
    }
}
