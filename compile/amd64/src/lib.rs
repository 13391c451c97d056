//! Turns SSA into amd64 instructions that keep to Go's calling convention and tell its runtime where the pointers are.
//!
//! [`Backend::compile`] lists the passes; `docs/back-end.md` explains them.

mod alloc;
mod cc;
mod check;
mod check_maps;
mod emit;
mod frame;
mod layout;
mod live;
mod maps;
mod mir;
mod order;
mod print;
mod reg;
mod select;
mod settled;
mod whereabouts;
mod wrap;

use std::fmt;

use tuco_base::Names;
use tuco_obj::Symbols;
use tuco_ssa::Func;

pub use self::select::vector_unit;

/// What stays the same from one function of a package to the next.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub symbols: &'a Symbols,
    pub names: &'a Names,
    /// 1 for `GOAMD64=v1`.
    pub amd64_level: u8,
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
    match func.slots.values().iter().find(|slot| slot.size >= 1 << 30 && slot.home == tuco_ssa::SlotHome::Frame) {
        Some(slot) => Err(FrameTooLarge { locals: slot.size.into(), args: func.args_size.into(), callee_args: 0 }),
        None => Ok(()),
    }
}

/// DWARF's number for the nth register that passes arguments of this type.
pub fn dwarf_argument_register(ty: tuco_ssa::Type, nth: u8) -> u8 {
    const FIRST_EIGHT: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    let reg = reg::Reg::argument(ty, nth);
    FIRST_EIGHT.get(reg.index()).copied().unwrap_or(reg.index() as u8 + u8::from(reg.is_float()))
}

/// The buffers that one thread reuses for every function.
#[derive(Default)]
pub struct Backend {
    orderer: order::Orderer,
    selector: select::Scratch,
    code: mir::Code,
    live: live::Liveness,
    allocator: alloc::Scratch,
    allocation: alloc::Allocation,
    frame: frame::Frame,
    maps: maps::StackMaps,
    layout: layout::Layout,
    emitter: emit::Scratch,
    settled: settled::Settled,
}

/// The results of every pass before the last.
#[derive(Clone, Copy)]
struct Compiled<'a> {
    func: &'a Func,
    code: &'a mir::Code,
    live: &'a live::Liveness,
    allocation: &'a alloc::Allocation,
    frame: &'a frame::Frame,
    maps: &'a maps::StackMaps,
    wrapping: wrap::Wrapping,
}

impl Backend {
    /// Appends the function's code to `out`, and sets its frame, spills and jump tables, and the flags that
    /// `func.flags` implies. `func` must have no unreachable blocks. Entry n of `out.inline_tree` is inline site n.
    pub fn compile(
        &mut self,
        func: &Func,
        target: &Target,
        out: &mut tuco_asm_amd64::Function,
    ) -> Result<(), FrameTooLarge> {
        let Backend { code, live, allocation, frame, maps, .. } = self;
        code.clear();
        self.orderer.run(func, code);
        select::run(func, target, code, &mut self.selector);
        live.compute(func, code);
        alloc::run(func, code, live, allocation, &mut self.allocator);
        frame.lay_out(func, code, live, allocation)?;
        maps.build(func, code, live, allocation, frame);
        let wrapping =
            if target.optimize { wrap::run(func, code, live, frame, allocation) } else { Default::default() };
        self.layout.arrange(code, allocation, target.optimize);
        let compiled = Compiled { func, code, live, allocation, frame, maps, wrapping };
        if target.check
            && let Err(problem) = check::run(compiled).and_then(|()| check_maps::run(compiled, target.symbols))
        {
            let name = target.symbols.name(out.sym);
            panic!("bad registers or stack maps in {name}: {problem}\n{}", self.machine_code(target.symbols));
        }
        emit::run(compiled, &self.layout, target, &mut self.emitter, out);
        if target.optimize && !func.slots.is_empty() {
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
