//! Generates a valid Go program that ends, and whose output the spec fixes.
//!
//! - An expression has no effects and cannot panic, so the order of its evaluation does not matter.
//!   Functions with effects are called only by statements, and only statements made for the purpose
//!   panic.
//! - No pointer, map, function or interface is nil, and no slice is empty. The exceptions are
//!   links, of which recursive types are made. A statement that follows a link tests it first.
//! - The spec fixes the capacity of every slice: one that `append` has moved is cut to its length
//!   at once.
//! - A map is ranged over only to sum. Addresses are never compared.
//! - Loops are short, except in kernels. A function calls only earlier ones, within a budget.
//!   Methods and function values call none. Only those of `recursion` call themselves.

mod aliasing;
mod dispatch;
mod expr;
mod features;
mod generics;
mod goroutines;
mod interpreter;
mod kernel;
mod literals;
mod methods;
mod recursion;
mod routes;
mod sizes;
mod stmt;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use tuco_platform::Release;

use self::features::Feature;
use self::types::{Kind, Type, TypeId};
use super::outline::{self, DECLARATION, Outline, STATEMENT, SUFFIX, mark};

/// How many statements a function may run before it stops calling others.
const BUDGET: usize = 2000;

/// A program in the language of `release` that prints a checksum after each of its steps.
pub fn generate(seed: u64, release: &Release) -> Outline {
    let mut generator = Generator { random: seed, language: release.minor, ..Generator::default() };
    generator.features = generator.bits();

    generator.declare_types();
    generator.declare_globals();
    generator.declare_functions();
    generator.declare_run();

    Outline { seed, text: generator.out, simplest: generator.simplest, names: generator.names }
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: TypeId,
    /// A loop counter, or what a function without effects does not own.
    read_only: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    /// A method, a function value or an initializer. It has no effects, and calls nothing that the
    /// program defines.
    #[default]
    Leaf,
    /// Has no effects, and works on any integer type.
    Generic,
    Pure,
    Effects,
}

#[derive(Clone)]
struct Function {
    name: String,
    role: Role,
    params: Vec<TypeId>,
    results: Vec<TypeId>,
    /// Roughly how many statements one call runs.
    cost: usize,
}

/// The function that is being written.
#[derive(Default)]
struct Context {
    role: Role,
    results: Vec<TypeId>,
    /// The labels of the loops around this point.
    loops: Vec<String>,
    /// How many times this point may run in one call.
    repeats: usize,
    cost: usize,
    /// What must hold for the places chosen so far to exist. Links are followed only while there is
    /// such a list.
    guards: Option<Vec<String>>,
    /// Whether the strings of a literal are to be new objects in the heap.
    wants_heap: bool,
    /// Whether the loop of a kernel must not panic.
    stays_in_bounds: bool,
}

#[derive(Default)]
struct Generator {
    random: u64,
    /// The N of `go1.N`.
    language: u32,
    /// A bit for each [`Feature`].
    features: u64,
    names: BTreeSet<String>,
    simplest: BTreeMap<String, String>,
    recursive_type: Option<TypeId>,
    /// The struct whose size is near a threshold.
    threshold_type: Option<TypeId>,
    /// The names of the generic functions that pass functions to themselves.
    self_passing: Vec<String>,
    /// Whether the literal of a link is being written.
    is_in_link: bool,
    out: String,
    types: Vec<Type>,
    variables: Vec<Variable>,
    functions: Vec<Function>,
    context: Context,
}

impl Generator {
    /// SplitMix64.
    fn bits(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let stirred = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]
            .into_iter()
            .fold(self.random, |bits, (shift, factor)| (bits ^ bits >> shift).wrapping_mul(factor));
        stirred ^ stirred >> 31
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn choose_any<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| self.choose(options))
    }

    fn fresh(&mut self, prefix: &str) -> String {
        let name = format!("{prefix}{}", self.names.len());
        self.names.insert(name.clone());
        name
    }

    fn fresh_global(&mut self, prefix: &str) -> String {
        self.fresh(prefix) + SUFFIX
    }

    /// Counts the cost of something that is done at this point, if the budget allows it.
    fn spend(&mut self, cost: usize) -> Option<()> {
        let total = self.context.cost + cost * self.context.repeats;
        (total < BUDGET).then(|| self.context.cost = total)
    }

    fn inlining_directive(&mut self) -> &'static str {
        if self.one_in(4) { "//go:noinline\n" } else { "" }
    }

    fn declare(&mut self, ty: TypeId, read_only: bool) -> String {
        let name = self.fresh("v");
        self.variables.push(Variable { name: name.clone(), ty, read_only });
        name
    }

    fn declare_globals(&mut self) {
        let types = [self.recursive_type.into_iter().collect(), self.some_types(3)].concat();
        for ty in types.into_iter().take(3) {
            let literal = self.literal(ty, 0);
            let value = self.marked(ty, literal);

            let name = self.fresh_global("g");
            self.out +=
                &mark(DECLARATION, &format!("\nvar {name} {} = {value}\n", self.types[ty].name));
            self.variables.push(Variable { name, ty, read_only: false });
        }
    }

    fn declare_functions(&mut self) {
        if self.has(Feature::Generics) {
            self.declare_self_passing();
            self.declare_function(Role::Generic);
        }
        if self.has(Feature::Functions) {
            self.declare_function(Role::Pure);
            self.declare_function(Role::Effects);
        }
    }

    /// Writes `(params) (results) { ... }`, and says what a call costs.
    fn signature_and_body(
        &mut self,
        role: Role,
        params: &[TypeId],
        results: &[TypeId],
        size: usize,
    ) -> (String, usize) {
        let variables = self.variables.clone();
        self.variables.iter_mut().for_each(|variable| variable.read_only |= role != Role::Effects);
        let context = Context { role, results: results.into(), repeats: 1, ..Context::default() };
        let outer = std::mem::replace(&mut self.context, context);
        let params: Vec<_> = params
            .iter()
            .map(|&ty| format!("{} {}", self.declare(ty, false), self.types[ty].name))
            .collect();
        let results: Vec<_> = results.iter().map(|&ty| self.types[ty].name.clone()).collect();
        let body = self.statements(size, 2) + &self.return_stmt();
        self.variables = variables;
        let cost = std::mem::replace(&mut self.context, outer).cost;
        (format!("({}) ({}) {{\n{body}}}", params.join(", "), results.join(", ")), cost)
    }

    fn declare_function(&mut self, role: Role) {
        let name = self.fresh_global("fn");
        let is_generic = role == Role::Generic;

        // Sometimes there are more parameters or results than registers.
        let param_count = self.choose(&[1, 1, 2, 2, 3, 5, 14]);
        let result_count = self.choose(&[1, 1, 1, 2, 2, 3, 11]);
        let (params, results) = if is_generic {
            self.types.push(Type {
                name: "T".into(),
                kind: Kind::Param,
                is_common: true,
                ..Type::default()
            });
            (vec![self.types.len() - 1; 3], vec![self.types.len() - 1])
        } else {
            (
                self.some_types(param_count),
                self.some_types(if role == Role::Pure { 1 } else { result_count }),
            )
        };

        let size = self.choose(&[0, 1, 2, 3]);
        let (text, cost) = self.signature_and_body(role, &params, &results, size);
        if is_generic {
            self.types.pop();
        }

        let directive = self.inlining_directive();
        let type_params = if is_generic { "[T integer]" } else { "" };
        self.out += &mark(DECLARATION, &format!("\n{directive}func {name}{type_params}{text}\n"));
        self.functions.push(Function { name, role, params, results, cost });
    }

    /// Gives the statement that calls it.
    fn declare_step(&mut self, size: usize) -> String {
        let name = self.fresh_global("step");
        let (text, _) = self.signature_and_body(Role::Effects, &[], &[], size);
        self.out += &mark(DECLARATION, &format!("\nfunc {name}{text}\n"));
        format!("{name}()\n")
    }

    fn declare_run(&mut self) {
        let mut steps = Vec::from_iter(self.declare_routes());
        steps.extend(self.declare_dispatch());
        steps.push(self.declare_recursion());
        if self.has(Feature::Switches) && self.has(Feature::Loops) {
            steps.push(self.declare_interpreter());
        }

        // Among all other statements, too few of these would come in a row to build on each other.
        if self.has(Feature::Aliasing) {
            let features = std::mem::replace(&mut self.features, 1 << Feature::Aliasing as u32);
            steps.push(self.declare_step(9));
            self.features = features;
        }

        // The second call finds the variables as the first has left them.
        steps.extend(vec![self.declare_step(8); 2]);
        steps.extend(
            self.variables
                .iter()
                .map(|global| format!("mix({})\n", self.hash(global.ty, &global.name))),
        );
        steps.extend(self.declare_kernels());

        let body: String =
            steps.iter().map(|step| mark(STATEMENT, &format!("{step}println(sum)\n"))).collect();
        self.out += &format!("\nfunc run{SUFFIX}() {{\n{body}}}\n");
    }
}
