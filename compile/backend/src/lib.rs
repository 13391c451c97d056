//! Turns SSA into instructions that keep to Go's calling convention and tell its runtime where the
//! pointers are, for any [`Machine`]. It names none.
//!
//! [`Backend::compile`] lists the passes; `docs/back-end.md` explains them.

pub mod alloc;
mod check;
mod check_maps;
pub mod frame;
pub mod layout;
pub mod live;
mod machine;
pub mod maps;
pub mod mir;
mod order;
mod print;
mod reg;
mod settled;
mod whereabouts;
mod wrap;

use std::fmt;

use tuco_base::Names;
use tuco_obj::Symbols;
use tuco_ssa::Func;

pub use self::machine::{Machine, Opcode};
pub use self::reg::{Arguments, Holders, Reg, RegSet};
pub use self::whereabouts::Emitted;

/// What stays the same from one function of a package to the next.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub symbols: &'a Symbols,
    pub names: &'a Names,
    /// Which of the machine's optional instructions may be used. The machine says what each level has.
    pub cpu_level: u8,
    /// Check the register allocation and the stack maps, and panic if they are wrong.
    pub check: bool,
    /// When false, blocks keep their order and their jumps, for the sake of debuggers.
    pub optimize: bool,
}

/// The function's locals and outgoing arguments take 1 GiB or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameTooLarge {
    pub locals: u64,
    pub args: u64,
    pub callee_args: u64,
}

impl fmt::Display for FrameTooLarge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "stack frame too large (>1GB): {} MB locals + {} MB args", self.locals >> 20, self.args >> 20)?;
        if self.callee_args > 0 {
            write!(f, " + {} MB callee", self.callee_args >> 20)?;
        }
        Ok(())
    }
}

impl std::error::Error for FrameTooLarge {}

/// Refuses a function that has a slot too large for any frame.
pub fn check_slot_sizes(func: &Func) -> Result<(), FrameTooLarge> {
    match func
        .slots
        .values()
        .iter()
        .find(|slot| u64::from(slot.size) >= frame::MAX_SIZE && slot.home == tuco_ssa::SlotHome::Frame)
    {
        Some(slot) => Err(FrameTooLarge { locals: slot.size.into(), args: func.args_size.into(), callee_args: 0 }),
        None => Ok(()),
    }
}

/// The buffers that one thread reuses for every function.
#[derive(Default)]
pub struct Backend<M: Machine> {
    orderer: order::Orderer,
    selector: M::Selector,
    code: mir::Code<M>,
    live: live::Liveness,
    allocator: alloc::Scratch<M>,
    allocation: alloc::Allocation<M>,
    frame: frame::Frame,
    maps: maps::StackMaps,
    layout: layout::Layout,
    emitter: M::Emitter,
    emitted: Emitted,
    settled: settled::Settled,
}

/// The results of every pass before the last.
#[derive(Clone, Copy)]
pub struct Compiled<'a, M: Machine> {
    pub func: &'a Func,
    pub code: &'a mir::Code<M>,
    pub live: &'a live::Liveness,
    pub allocation: &'a alloc::Allocation<M>,
    pub frame: &'a frame::Frame,
    pub maps: &'a maps::StackMaps,
    pub wrapping: wrap::Wrapping,
}

impl<M: Machine> Backend<M> {
    /// Appends the function's code to `out`, and sets its frame, spills and jump tables, and the flags that
    /// `func.flags` implies. `func` must have no unreachable blocks. Entry n of `out.inline_tree` is inline site n.
    pub fn compile(&mut self, func: &Func, options: &Options, out: &mut M::Function) -> Result<(), FrameTooLarge> {
        let Backend { code, live, allocation, frame, maps, .. } = self;
        code.clear();
        self.orderer.run(func, code);
        M::select(func, options, code, &mut self.selector);
        live.compute(func, code);
        alloc::run(func, code, live, allocation, &mut self.allocator);
        frame.lay_out(func, code, live, allocation)?;
        maps.build(func, code, live, allocation, frame);
        let wrapping =
            if options.optimize { wrap::run(func, code, live, frame, allocation) } else { Default::default() };
        self.layout.arrange(code, allocation, options.optimize);
        let compiled = Compiled { func, code, live, allocation, frame, maps, wrapping };
        if options.check
            && let Err(problem) = check::run(compiled).and_then(|()| check_maps::run(compiled, options.symbols))
        {
            let name = options.symbols.name(M::symbol(out));
            panic!("bad registers or stack maps in {name}: {problem}\n{}", self.machine_code(options.symbols));
        }
        M::emit(compiled, &self.layout, options, &mut self.emitter, &mut self.emitted, out);
        if options.optimize && !func.slots.is_empty() {
            self.settled.compute(func, code, live);
        }
        Ok(())
    }

    /// The position of each instruction that [`machine_code`](Self::machine_code) numbers.
    pub fn machine_positions(&self) -> Vec<tuco_base::Pos> {
        self.code.insts.iter().map(|inst| inst.pos).collect()
    }

    /// The machine IR of the last function compiled, with its registers and moves.
    pub fn machine_code<'a>(&'a self, symbols: &'a Symbols) -> impl fmt::Display + 'a {
        print::Listing { code: &self.code, allocation: &self.allocation, symbols }
    }
}
