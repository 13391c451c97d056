//! Generates a valid Go program that ends, and whose output the spec fixes.
//!
//! - An expression has no effects and cannot panic, so the order of its evaluation does not matter. Functions with
//!   effects are called only by statements, and only statements made for the purpose panic.
//! - No pointer, map, function or interface is nil, and no slice is empty.
//! - `append` never writes to memory that is shared, so capacities do not matter. A map is ranged over only to sum.
//! - Loops are short, except in kernels. A function calls only earlier ones, within a budget. Methods and function values call none.

use super::types::{Kind, Type, TypeId};

const PRELUDE: &str = include_str!("prelude.go");

/// The source of a package with a function `Run`, which prints a checksum after each of its steps.
pub fn generate(seed: u64, package: &str) -> String {
    let mut generator = Generator { random: seed, ..Generator::default() };
    generator.out = format!("package {package}\n\n{PRELUDE}\n");
    generator.declare_types();
    generator.declare_globals();
    for index in 0..8 {
        generator.declare_function(if index < 2 {
            Role::Generic
        } else if index < 5 {
            Role::Pure
        } else {
            Role::Effects
        });
    }
    generator.declare_run();
    generator.out
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub ty: TypeId,
    /// A loop counter, or what a function without effects does not own.
    pub read_only: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// A method, a function value or an initializer. It has no effects, and calls nothing that the program defines.
    #[default]
    Leaf,
    /// Has no effects, and works on any integer type.
    Generic,
    Pure,
    Effects,
}

#[derive(Clone)]
pub(super) struct Function {
    pub name: String,
    pub role: Role,
    pub params: Vec<TypeId>,
    pub results: Vec<TypeId>,
    /// Roughly how many statements one call runs.
    pub cost: usize,
}

/// The function that is being written.
#[derive(Default)]
pub(super) struct Context {
    pub role: Role,
    pub results: Vec<TypeId>,
    /// The labels of the loops around this point.
    pub loops: Vec<String>,
    /// How many times this point may run in one call.
    pub repeats: usize,
    pub cost: usize,
}

#[derive(Default)]
pub(super) struct Generator {
    random: u64,
    names: usize,
    pub out: String,
    pub types: Vec<Type>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub context: Context,
}

impl Generator {
    /// SplitMix64.
    pub fn bits(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let stirred = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]
            .into_iter()
            .fold(self.random, |bits, (shift, factor)| (bits ^ bits >> shift).wrapping_mul(factor));
        stirred ^ stirred >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub fn choose_any<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| self.choose(options))
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, ty: TypeId, read_only: bool) -> String {
        let name = self.fresh("v");
        self.variables.push(Variable { name: name.clone(), ty, read_only });
        name
    }

    fn declare_globals(&mut self) {
        for _ in 0..10 {
            let ty = self.any_type();
            let value = self.literal(ty, 0);
            let name = self.declare(ty, false);
            self.out += &format!("var {name} {} = {value}\n", self.types[ty].name);
        }
    }

    /// Writes `(params) (results) { ... }`, and says what a call costs.
    pub fn signature_and_body(
        &mut self,
        role: Role,
        params: &[TypeId],
        results: &[TypeId],
        size: usize,
    ) -> (String, usize) {
        let variables = self.variables.clone();
        self.variables.iter_mut().for_each(|variable| variable.read_only |= role != Role::Effects);
        let context = Context { role, results: results.into(), loops: Vec::new(), repeats: 1, cost: 0 };
        let outer = std::mem::replace(&mut self.context, context);
        let params: Vec<_> =
            params.iter().map(|&ty| format!("{} {}", self.declare(ty, false), self.types[ty].name)).collect();
        let results: Vec<_> = results.iter().map(|&ty| self.types[ty].name.clone()).collect();
        let body = self.statements(size, 3) + &self.return_stmt();
        self.variables = variables;
        let cost = std::mem::replace(&mut self.context, outer).cost;
        (format!("({}) ({}) {{\n{body}}}", params.join(", "), results.join(", ")), cost)
    }

    fn declare_function(&mut self, role: Role) {
        let (name, is_generic) = (self.fresh("f"), role == Role::Generic);
        // Sometimes there are more parameters or results than registers.
        let (param_count, result_count) = (self.choose(&[1, 2, 3, 5, 14]), self.choose(&[1, 1, 2, 3, 11]));
        let (params, results) = if is_generic {
            self.types.push(Type { name: "T".into(), kind: Kind::Param });
            (vec![self.types.len() - 1; 3], vec![self.types.len() - 1])
        } else {
            (self.some_types(param_count), self.some_types(if role == Role::Pure { 1 } else { result_count }))
        };
        let size = self.choose(&[0, 2, 5, 8]);
        let (text, cost) = self.signature_and_body(role, &params, &results, size);
        if is_generic {
            self.types.pop();
        }
        let directive = if self.one_in(4) { "//go:noinline\n" } else { "" };
        self.out += &format!("\n{directive}func {name}{}{text}\n", if is_generic { "[T integer]" } else { "" });
        self.functions.push(Function { name, role, params, results, cost });
    }

    fn declare_run(&mut self) {
        let mut steps = String::new();
        for _ in 0..3 {
            let (name, (text, _)) = (self.fresh("step"), self.signature_and_body(Role::Effects, &[], &[], 12));
            self.out += &format!("\nfunc {name}{text}\n");
            steps += &format!("{name}()\nprintln(\"{name}\", sum)\n");
        }
        for Variable { name, ty, .. } in &self.variables {
            steps += &format!("println(\"{name}\", {})\n", self.hash(*ty, name));
        }
        let kernels: String = (0..5).map(|_| self.declare_kernel()).collect();
        self.out += &format!("\nfunc Run() {{\nfor range 2 {{\n{steps}}}\n{kernels}}}\n");
    }
}
