//! Statements.

use tuco_base::{List, Pos, define_id};
use tuco_types::TypeId;

use crate::{ExprId, FuncId, LocalId, MethodName};

define_id!(pub struct StmtId = "s");
define_id! {
    /// A jump target. Labels are numbered across a body, and a jump never leaves its procedure.
    pub struct Label = "L"
}

pub type Block = List<StmtId>;

#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub pos: Pos,
}

/// To *define* a local is to make a new variable, each time that the statement runs. Every local
/// other than a parameter or result has exactly one defining statement, which comes before its uses
/// in the text and runs before them. Scopes are gone: a local may be used after the block that
/// defines it.
#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    Define(LocalId, ExprId),
    /// `(place or MapIndex, value)`. The value is evaluated before the place is checked and
    /// written.
    Assign(ExprId, ExprId),
    /// `place op= value`, with the place evaluated once. `Add` also joins strings.
    Update(crate::BinaryOp, ExprId, ExprId),
    /// Evaluates an expression for its effects and panics.
    Eval(ExprId),
    /// Defines `value` and `ok` from a `MapIndex`, an `Assert` or a `Builtin::Receive`.
    CommaOk {
        value: Option<LocalId>,
        ok: Option<LocalId>,
        source: ExprId,
    },
    /// Defines one local for each result that is wanted; `results` has an entry for every result. A
    /// conversion from `unsafe.Pointer` to `uintptr` in the source's argument list stays in `args`.
    Call {
        callee: Callee,
        args: List<ExprId>,
        results: List<Option<LocalId>>,
    },
    /// Starts a `func()` in a new goroutine.
    Go(ExprId),
    /// Defers a `func()`: in this procedure, or in the one that made `frame` with
    /// `Builtin::DeferFrame`.
    Defer {
        func: ExprId,
        frame: Option<ExprId>,
    },
    /// Evaluates all values, assigns them to the results and leaves. Without values, the results
    /// stay as they are.
    Return(List<ExprId>),
    /// A sequence; inlining leaves one in place of a call.
    Block(Block),
    If {
        cond: ExprId,
        then: Block,
        otherwise: Block,
    },
    /// Repeats until a jump leaves it.
    Loop(Block),
    /// Ranges over an integer, array, pointer to array, slice, string or map, defining `key` and
    /// `value` for each turn. The subject is evaluated once; an array is copied first if `value` is
    /// wanted and the body may change it.
    Range {
        subject: ExprId,
        key: Option<LocalId>,
        value: Option<LocalId>,
        body: Block,
    },
    /// Jumps by comparing an integer or string with distinct constants. Like the next two, it never
    /// falls through.
    Switch {
        tag: ExprId,
        cases: List<Case>,
        default: Label,
    },
    /// Jumps to the first case that the dynamic type of an interface matches.
    TypeSwitch {
        subject: ExprId,
        cases: List<TypeCase>,
        default: Label,
    },
    Select {
        cases: List<SelectCase>,
        default: Option<Label>,
    },
    /// `loops` says that a jump further down comes back here.
    Label {
        label: Label,
        loops: bool,
    },
    Goto(Label),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// A method takes its receiver as the first argument.
    Func(FuncId),
    /// A function value.
    Value(ExprId),
    /// A method of an interface value, which is not among the arguments.
    Interface(ExprId, MethodName),
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub value: ExprId,
    pub target: Label,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeCase {
    /// `None` is `case nil`. After instantiation a type may appear twice, or be one that the
    /// subject cannot hold.
    pub ty: Option<TypeId>,
    pub target: Label,
}

#[derive(Clone, Copy, Debug)]
pub struct SelectCase {
    pub channel: ExprId,
    pub action: SelectAction,
    pub target: Label,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug)]
pub enum SelectAction {
    Send(ExprId),
    /// Defines the locals if the case is chosen.
    Receive {
        value: Option<LocalId>,
        ok: Option<LocalId>,
    },
}
