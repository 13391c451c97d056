//! What every machine's instructions have: a position, perhaps a label, and the same directives.

use std::fmt::{self, Debug, Formatter};

use tuco_obj::{FileId, Sym, Symbols};

/// A place in a function that jumps can name. [`crate::Function::new_label`] makes one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Label(pub u32);

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Loc {
    pub file: FileId,
    /// 0 means "wherever the instruction before it came from".
    pub line: u32,
    /// An index into [`crate::Function::inline_tree`], or -1 for the function's own code.
    pub inline: i32,
}

impl Loc {
    pub fn new(file: FileId, line: u32) -> Self {
        Self { file, line, inline: -1 }
    }
}

/// What a `FRAME` directive does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameChange {
    /// No code: what follows is jumped to without the frame.
    IsDown,
    IsUp,
    Enter,
    Leave,
}

impl FrameChange {
    /// Each is at the index that it converts to.
    pub const ALL: [Self; 4] = [Self::IsDown, Self::IsUp, Self::Enter, Self::Leave];
}

/// An item of a body that means the same on every machine.
///
/// Numbers are as they were written. The assembler checks their ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    /// `NOP`, which makes no code.
    Nop,
    Label(Label),
    PcData {
        table: i64,
        value: i32,
    },
    FuncData {
        index: i64,
        sym: Sym,
    },
    /// `PCALIGN`. It adds nothing where it would have to add over `most` bytes.
    Align {
        alignment: i64,
        most: Option<i32>,
    },
    Frame(FrameChange),
    /// `PCSP`: in final code, how far SP is from where it was on entry.
    Depth(i64),
}

/// An item of a function's body: a machine's instruction or a [`Directive`], as one plain value.
pub trait Instruction: Copy + Eq + Debug + Send + Sync {
    type Op: Copy + Eq + Debug + Send + Sync;
    type Operand: Copy + Debug;

    /// Operands are in Plan 9's order.
    ///
    /// # Panics
    /// If no instruction could have these operands.
    fn new(op: Self::Op, operands: &[Self::Operand], loc: Loc) -> Self;

    fn from_directive(directive: Directive, loc: Loc) -> Self;

    /// `None` also for a directive with the wrong kinds of operand, which the encoder refuses.
    fn directive(&self) -> Option<Directive>;

    fn loc(&self) -> Loc;

    fn set_loc(&mut self, loc: Loc);

    /// The label that this instruction jumps to or binds.
    fn target(&self) -> Option<Label>;

    /// Changes the label of an instruction that has a [`target`](Self::target).
    fn set_target(&mut self, label: Label);

    /// Whether it never takes up space.
    fn is_marker(&self) -> bool;

    /// Whether the machine runs it.
    fn is_code(&self) -> bool {
        !self.is_marker()
    }

    fn is_call(&self) -> bool;

    /// The symbol that a call names.
    fn callee(&self) -> Option<Sym>;

    fn is_unconditional_jump(&self) -> bool;

    /// Whether it takes the address of its [`target`](Self::target), and does not go there.
    fn takes_address(&self) -> bool {
        false
    }

    /// Prints it as `go tool asm -S` does. A label is shown as its pc, if `pc` knows that.
    fn write(
        &self,
        f: &mut Formatter,
        symbols: &Symbols,
        pc: &dyn Fn(Label) -> Option<u32>,
    ) -> fmt::Result;

    /// Binds `label` to the next instruction.
    #[inline]
    fn label(label: Label, loc: Loc) -> Self {
        Self::from_directive(Directive::Label(label), loc)
    }

    /// Gives one of the `PCDATA_*` tables a value from the next instruction on.
    #[inline]
    fn pcdata(table: usize, value: i32, loc: Loc) -> Self {
        Self::from_directive(Directive::PcData { table: table as i64, value }, loc)
    }

    /// Attaches one of the `FUNCDATA_*` symbols to the function.
    #[inline]
    fn funcdata(index: usize, sym: Sym, loc: Loc) -> Self {
        Self::from_directive(Directive::FuncData { index: index as i64, sym }, loc)
    }

    /// Sets up or takes down the frame of a `LATEFRAME` function, or says which has been done.
    #[inline]
    fn frame(change: FrameChange, loc: Loc) -> Self {
        Self::from_directive(Directive::Frame(change), loc)
    }

    /// Pads with no-ops to a multiple of `alignment`, a power of two from 8 to 2,048, unless that
    /// takes more than `most` bytes.
    #[inline]
    fn pcalign(alignment: u16, most: u16, loc: Loc) -> Self {
        Self::from_directive(
            Directive::Align { alignment: alignment.into(), most: Some(most.into()) },
            loc,
        )
    }
}
