//! What the assembler needs to know about a function.

use bitflags::bitflags;
use tuco_obj::{InlinedCall, Sym};
use tuco_platform::{Target, ThreadSlot};

use crate::{Instruction, Label, Loc, Machine, Op, Operand};

bitflags! {
    /// The flags of a `TEXT` directive. The low 16 bits are numbered as in `textflag.h`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TextFlags: u32 {
        const DUPOK = 2;
        /// No stack check.
        const NOSPLIT = 4;
        /// Hidden from tracebacks and `recover`: its `FuncId` is `WRAPPER`. Other functions get
        /// theirs by name.
        const WRAPPER = 32;
        /// A closure, whose context register must survive `morestack`.
        const NEEDCTXT = 64;
        /// Do not save the frame pointer.
        const NOFRAME = 512;
        /// It may look up any method through `reflect`.
        const REFLECTMETHOD = 1024;
        const TOPFRAME = 2048;
        const ABIWRAPPER = 4096;
        const PKGINIT = 8192;
        /// The body has its prologue and epilogues already, and says with `PCSP` how far SP has
        /// moved.
        const FINAL = 1 << 24;
        /// `//go:systemstack`: the check uses `g.stackguard1` and calls `morestackc`.
        const SYSTEMSTACK = 1 << 16;
        /// Written in assembly, so nothing is added to its body for the sake of tracebacks.
        const ASM = 1 << 17;
        /// The prologue only checks the stack, and the body says where it has its frame: see
        /// [`Instruction::frame`].
        const LATEFRAME = 1 << 18;
    }
}

/// How code reaches symbols, and the thread's `g`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// The program lies where it was linked.
    #[default]
    Fixed,
    /// `-shared`: the code may be loaded anywhere, and as part of a shared library.
    Relative,
    /// `-dynlink`: besides, another module's copy of a symbol may replace this one's.
    Indirect,
    /// Like `Relative`, where the system allots `g`'s slot and `runtime.tls_g` says which it is.
    AllottedSlot,
    /// Like `Relative`, where the system keeps a slot for `g` that is the same in every program.
    ReservedSlot,
}

impl Addressing {
    pub fn from_flags(shared: bool, dynlink: bool) -> Self {
        match (shared, dynlink) {
            (_, true) => Self::Indirect,
            (true, false) => Self::Relative,
            (false, false) => Self::Fixed,
        }
    }

    /// A system may have only one way, whatever the flags say.
    pub fn on(self, target: &Target) -> Self {
        match target.system().thread_slot {
            ThreadSlot::Linked => self,
            ThreadSlot::Allotted => Self::AllottedSlot,
            ThreadSlot::Reserved => Self::ReservedSlot,
        }
    }

    #[inline]
    pub fn is_movable(self) -> bool {
        self != Self::Fixed
    }

    /// Whether the linker can put `g`'s offset from the thread pointer in the code.
    #[inline]
    pub fn has_constant_thread_offset(self) -> bool {
        matches!(self, Self::Fixed | Self::ReservedSlot)
    }
}

/// A register argument, which must be saved in the caller's frame while `morestack` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spill<M: Machine> {
    /// The move that both stores and reloads it.
    pub op: Op<M>,
    pub reg: M::Reg,
    /// From the first stack argument.
    pub offset: i32,
}

/// A read-only symbol that will hold the 8-byte address of each target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    /// Should be file-local, since copies of a `DUPOK` function may differ.
    pub sym: Sym,
    pub targets: Vec<Label>,
}

/// A function without its prologue and epilogues.
///
/// The machine says where the locals lie. `RET` takes the frame down; `RET callee` is a tail call.
#[derive(Clone, Debug)]
pub struct Function<M: Machine> {
    /// Its ABI decides whether the stack check finds `g` in its register.
    pub sym: Sym,
    pub flags: TextFlags,
    pub addressing: Addressing,
    /// Bytes of locals and outgoing arguments: a multiple of 8.
    pub frame_size: i32,
    /// Bytes of stack arguments, results and spill space, or
    /// `tuco_platform::frame::ARGS_SIZE_UNKNOWN`.
    pub args_size: i32,
    /// The `func` keyword or `TEXT` directive, which is also the prologue's position.
    pub loc: Loc,
    pub body: Vec<M::Inst>,
    /// Labels are numbered from 0 up to this.
    pub label_count: u32,
    pub spills: Vec<Spill<M>>,
    pub jump_tables: Vec<JumpTable>,
    /// Parents come before their children. The assembler drops the calls that left no code and
    /// sets `parent_pc`: to an instruction that has the call's position or, if there is none, to
    /// one after the body that never runs.
    pub inline_tree: Vec<InlinedCall>,
}

impl<M: Machine> Function<M> {
    pub fn new(sym: Sym, loc: Loc) -> Self {
        Self {
            sym,
            flags: TextFlags::empty(),
            addressing: Addressing::Fixed,
            frame_size: 0,
            args_size: 0,
            loc,
            body: Vec::new(),
            label_count: 0,
            spills: Vec::new(),
            jump_tables: Vec::new(),
            inline_tree: Vec::new(),
        }
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// Appends an instruction.
    #[inline]
    pub fn push(&mut self, op: Op<M>, operands: &[Operand<M>], loc: Loc) {
        self.body.push(M::Inst::new(op, operands, loc));
    }
}
