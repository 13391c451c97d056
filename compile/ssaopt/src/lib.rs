//! Optimizes SSA, and inserts write barriers.

use tuco_base::Pos;
use tuco_obj::Symbols;
use tuco_ssa::Func;

/// Is told the name of a pass, and shown the function as that pass left it.
pub type Observer<'a> = &'a dyn Fn(&str, &Func);

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub symbols: &'a Symbols,
    /// The function's name, for reports of compiler bugs.
    pub name: &'a str,
    /// If false, only the required passes run.
    pub optimize: bool,
    /// Verifies the input, and the result of each pass.
    pub verify: bool,
    /// The names of passes to leave out.
    pub disabled: &'a [String],
    pub observer: Option<Observer<'a>>,
}

impl<'a> Options<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, name: "", optimize: true, verify: false, disabled: &[], observer: None }
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// Where write barriers remain.
    pub write_barriers: Vec<Pos>,
}

/// The buffers that one thread reuses for function after function.
#[derive(Default)]
pub struct Optimizer {}

impl Optimizer {
    pub fn run(&mut self, _func: &mut Func, _options: &Options) -> Report {
        unimplemented!("the passes")
    }
}
