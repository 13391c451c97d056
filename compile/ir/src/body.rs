//! The code of one function and its closures.

use std::ops::Index;

use bitflags::bitflags;
use tuco_base::{BitSet, IdVec, InlineSite, List, ListPool, Name, Pos, define_id};
use tuco_types::{Constant, TypeId};

use crate::{Block, Case, Element, ExactId, Expr, ExprId, ExprKind, FuncId, Label, Pragmas};
use crate::{SelectCase, Stmt, StmtId, StmtKind, TypeCase};

define_id!(pub struct LocalId = "v");
define_id! {
    /// A procedure: the function itself, or a closure inside it.
    pub struct ProcId = "p"
}

impl ProcId {
    pub const ROOT: ProcId = ProcId::new(0);
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub procs: IdVec<ProcId, Proc>,
    pub locals: IdVec<LocalId, Local>,
    pub exprs: IdVec<ExprId, Expr>,
    pub stmts: IdVec<StmtId, Stmt>,
    pub label_count: u32,
    /// The type parameters that the body mentions: the function's own, or its receiver's.
    pub type_params: Vec<TypeId>,
    pub exact: IdVec<ExactId, Constant>,
    pub inlined: IdVec<InlineSite, InlinedCall>,
    /// Closures that static data refers to, and no expression does.
    pub static_procs: Vec<ProcId>,
    /// The allocation sites that escape analysis keeps on the stack, by expression index. A site
    /// may reuse its memory each time that it runs, except an `Append`, which may use its buffer
    /// only once in each call of its procedure.
    pub on_stack: BitSet,
    /// The conversions from a string to bytes that need no copy, as nothing writes or keeps the
    /// result.
    pub borrows_string: BitSet,

    pub bytes: ListPool<u8>,
    pub expr_lists: ListPool<ExprId>,
    pub stmt_lists: ListPool<StmtId>,
    pub result_lists: ListPool<Option<LocalId>>,
    pub elements: ListPool<Element>,
    pub cases: ListPool<Case>,
    pub type_cases: ListPool<TypeCase>,
    pub select_cases: ListPool<SelectCase>,
}

#[derive(Clone, Debug)]
pub struct Proc {
    pub kind: ProcKind,
    /// What follows the function's symbol name, unique in the body: `.func1`, `.func1.2`,
    /// `-range1`, `.gowrap1`.
    pub suffix: Name,
    /// For an inlined copy of a closure that keeps its name, the function and suffix that give it.
    pub original: Option<(FuncId, Name)>,
    pub pragmas: Pragmas,
    /// The receiver comes first. Unnamed and blank parameters have locals too.
    pub params: Vec<LocalId>,
    /// They start as zero.
    pub results: Vec<LocalId>,
    /// Reaching its end is a `Return` without values.
    pub body: Block,
    /// The outer locals that it or its closures use, filled in before escape analysis.
    pub captures: Vec<LocalId>,
    pub pos: Pos,
    /// The closing brace.
    pub end: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcKind {
    /// A declared function or a function literal.
    Plain,
    /// The body of a range-over-func loop.
    RangeBody,
    /// Generated to forward a call, as for `go`, `defer` and promoted methods. Tracebacks and
    /// `recover` skip it.
    Wrapper,
    /// The wrapper that binds a receiver to this method. Its only capture is a copy of the
    /// receiver, and its symbol is the method's with `-fm`.
    MethodValue(FuncId),
}

impl ProcKind {
    pub fn is_wrapper(self) -> bool {
        matches!(self, Self::Wrapper | Self::MethodValue(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// Empty for a temporary.
    pub name: Name,
    pub ty: TypeId,
    pub pos: Pos,
    /// For a variable of a block in the source, how many lines after `pos` the block ends.
    pub scope_lines: u32,
    pub owner: ProcId,
    pub flags: LocalFlags,
    /// For debuggers: what it was to an inlined procedure.
    pub origin: LocalOrigin,
    /// For debuggers: the constant or unchanging local that has taken its place.
    pub same_as: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalOrigin {
    Declared,
    InlinedParameter,
    InlinedResult,
}

bitflags! {
    /// What the middle end learns about a local.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct LocalFlags: u8 {
        /// It or a part of it is written after its definition.
        const REASSIGNED = 1;
        /// An `AddressOf` points into it, or it is `BY_REFERENCE`.
        const ADDRESS_TAKEN = 1 << 1;
        /// Closures hold its address. They hold a copy of any other capture, made when the closure
        /// is.
        const BY_REFERENCE = 1 << 2;
        /// Each definition allocates it on the heap.
        const HEAP = 1 << 3;
        /// Something other than its definition names it.
        const USED = 1 << 4;
        /// A closure names it.
        const CAPTURED = 1 << 5;
        /// It is the callee of at least one call, and of at least two.
        const CALLED = 1 << 6;
        const CALLED_TWICE = 1 << 7;
    }
}

/// A call that was replaced by the callee's statements, whose positions name this site.
#[derive(Clone, Copy, Debug)]
pub struct InlinedCall {
    pub callee: FuncId,
    /// The suffix and kind of the inlined procedure in `callee`.
    pub suffix: Name,
    pub kind: ProcKind,
    /// Where that procedure is declared.
    pub declared: Pos,
    /// The call. Its own site is the parent in the inline tree.
    pub call: Pos,
}

impl Body {
    pub fn root(&self) -> &Proc {
        &self.procs[ProcId::ROOT]
    }

    pub fn add_expr(&mut self, kind: ExprKind, ty: TypeId, pos: Pos) -> ExprId {
        self.exprs.push(Expr { kind, ty, pos })
    }

    pub fn add_stmt(&mut self, kind: StmtKind, pos: Pos) -> StmtId {
        self.stmts.push(Stmt { kind, pos })
    }

    pub fn add_local(&mut self, name: Name, ty: TypeId, pos: Pos, owner: ProcId) -> LocalId {
        self.locals.push(Local {
            name,
            ty,
            pos,
            scope_lines: 0,
            owner,
            flags: LocalFlags::empty(),
            origin: LocalOrigin::Declared,
            same_as: None,
        })
    }

    pub fn add_label(&mut self) -> Label {
        self.label_count += 1;
        Label::new(self.label_count as usize - 1)
    }

    /// A new expression that reads `local`.
    pub fn use_local(&mut self, local: LocalId, pos: Pos) -> ExprId {
        self.add_expr(ExprKind::Local(local), self.locals[local].ty, pos)
    }

    pub fn is_on_stack(&self, site: ExprId) -> bool {
        self.on_stack.contains(site.index())
    }

    /// Whether two expressions in one statement certainly name the same place, or have the same
    /// value.
    pub fn is_same(&self, a: ExprId, b: ExprId) -> bool {
        use ExprKind::*;
        self[a].ty == self[b].ty
            && match (self[a].kind, self[b].kind) {
                (Local(a), Local(b)) => a == b,
                (Global(a), Global(b)) => a == b,
                (Int(a), Int(b)) => a == b,
                (String(a), String(b)) => self[a] == self[b],
                (Deref(a), Deref(b)) => self.is_same(a, b),
                (Binary(op, a, i), Binary(other, b, j)) => {
                    op == other && self.is_same(a, b) && self.is_same(i, j)
                }
                (Field(a, i), Field(b, j)) => i == j && self.is_same(a, b),
                (Index(a, i), Index(b, j)) | (MapIndex(a, i), MapIndex(b, j)) => {
                    self.is_same(a, b) && self.is_same(i, j)
                }
                _ => false,
            }
    }
}

/// Lets `body[id]` and `body[list]` reach into the right arena.
macro_rules! index_body {
    ($($index:ty => $field:ident: $output:ty,)*) => {$(
        impl Index<$index> for Body {
            type Output = $output;

            #[inline]
            fn index(&self, index: $index) -> &$output {
                &self.$field[index]
            }
        }
    )*};
}

index_body! {
    ProcId => procs: Proc,
    LocalId => locals: Local,
    ExprId => exprs: Expr,
    StmtId => stmts: Stmt,
    List<u8> => bytes: [u8],
    List<ExprId> => expr_lists: [ExprId],
    List<StmtId> => stmt_lists: [StmtId],
    List<Option<LocalId>> => result_lists: [Option<LocalId>],
    List<Element> => elements: [Element],
    List<Case> => cases: [Case],
    List<TypeCase> => type_cases: [TypeCase],
    List<SelectCase> => select_cases: [SelectCase],
}
