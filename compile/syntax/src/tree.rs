//! The nodes of the syntax tree. They live in a [`File`](crate::File), which their ids and lists
//! index.
//!
//! Types are expressions, and so is every identifier that declares or denotes an object, so one
//! table indexed by [`ExprId`] can hold all that the checker learns. A node's children have smaller
//! ids than it has. Each node has a `span` and a `pos`, the offset that gc attributes it to in line
//! tables.

use std::ops::Range;

use tuco_base::{List, Name, define_id};

use crate::Span;

define_id!(pub struct ExprId = "expr");
define_id!(pub struct StmtId = "stmt");
define_id!(pub struct DeclId = "decl");

/// An identifier that is not looked up in a scope: a selector, a label or the package's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// The operator, `.`, `(`, `[`, `{` or `:` that follows the first operand; otherwise the start.
    pub pos: u32,
    pub span: Span,
}

const _: () = assert!(size_of::<Expr>() <= 36);

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// Stands in for text that had a syntax error.
    Bad,
    Name(Name),
    /// The text is that of the span. A malformed literal has been reported, and has no value.
    Literal {
        kind: LiteralKind,
        malformed: bool,
    },
    /// `ty` is absent where it is elided inside another composite literal.
    Composite {
        ty: Option<ExprId>,
        elements: List<ExprId>,
    },
    /// Only an element of a composite literal.
    KeyValue {
        key: ExprId,
        value: ExprId,
    },
    /// `ty` is a `FuncType`, and `body` a `Block`.
    FuncLit {
        ty: ExprId,
        body: StmtId,
    },
    Paren(ExprId),
    Selector {
        base: ExprId,
        member: Ident,
    },
    /// Indexing or instantiation. There is at least one index.
    Index {
        base: ExprId,
        indices: List<ExprId>,
    },
    /// `full` means two colons; then `high` and `max` are present, if only as `Bad`.
    Slice {
        base: ExprId,
        low: Option<ExprId>,
        high: Option<ExprId>,
        max: Option<ExprId>,
        full: bool,
    },
    Assert {
        base: ExprId,
        ty: ExprId,
    },
    /// An `x.(type)` that is not the guard of a type switch, which the checker reports.
    TypeGuard(ExprId),
    /// `*T`, `*p`, `<-c` and `~T` are all here.
    Unary {
        op: UnaryOp,
        operand: ExprId,
    },
    /// Includes the `|` of a union.
    Binary {
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
    },
    /// A call or conversion; `spread` is a final `...`.
    Call {
        callee: ExprId,
        args: List<ExprId>,
        spread: bool,
    },
    /// `len` is absent in `[...]T`.
    ArrayType {
        len: Option<ExprId>,
        elem: ExprId,
    },
    SliceType(ExprId),
    /// The `...T` of a parameter.
    DotsType(ExprId),
    StructType(List<Field>),
    /// A method is a field with a name and a `FuncType`; an embedded element has no name.
    InterfaceType(List<Field>),
    FuncType {
        params: List<Field>,
        results: List<Field>,
    },
    MapType {
        key: ExprId,
        value: ExprId,
    },
    ChanType {
        dir: ChanDir,
        elem: ExprId,
    },
}

/// A struct field, interface element, parameter, result or type parameter.
/// In `a, b T` there are two fields with the same `ty`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// A `Name`.
    pub name: Option<ExprId>,
    pub ty: ExprId,
    /// A string `Literal`.
    pub tag: Option<ExprId>,
    pub pos: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    Int,
    Float,
    Imaginary,
    Rune,
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChanDir {
    Both,
    Send,
    Receive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Neg,
    Not,
    Complement,
    /// An indirection or a pointer type.
    Star,
    Address,
    Receive,
    Tilde,
}

impl UnaryOp {
    pub fn text(self) -> &'static str {
        ["+", "-", "!", "^", "*", "&", "<-", "~"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    OrOr,
    AndAnd,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Or,
    Xor,
    Mul,
    Div,
    Rem,
    And,
    AndNot,
    Shl,
    Shr,
}

impl BinaryOp {
    pub fn text(self) -> &'static str {
        [
            "||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "|", "^", "*", "/", "%", "&",
            "&^", "<<", ">>",
        ][self as usize]
    }

    /// From 1 to 5, as the spec numbers them.
    pub fn precedence(self) -> u8 {
        use BinaryOp::*;
        match self {
            OrOr => 1,
            AndAnd => 2,
            Eq | Ne | Lt | Le | Gt | Ge => 3,
            Add | Sub | Or | Xor => 4,
            Mul | Div | Rem | And | AndNot | Shl | Shr => 5,
        }
    }

    pub fn is_comparison(self) -> bool {
        self.precedence() == 3
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    /// The operator of an assignment or send, the colon after a label, the `pos` of an expression
    /// statement's expression; otherwise the start.
    pub pos: u32,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    Empty,
    Labeled {
        label: Ident,
        stmt: StmtId,
    },
    /// The closing brace is the last byte of the span.
    Block(List<StmtId>),
    Expr(ExprId),
    Send {
        chan: ExprId,
        value: ExprId,
    },
    /// Constant, variable or type specs.
    Decl(List<DeclId>),
    Assign {
        lhs: List<ExprId>,
        rhs: List<ExprId>,
    },
    /// `:=`. The parser does not check that the left side holds only names.
    Define {
        lhs: List<ExprId>,
        rhs: List<ExprId>,
    },
    OpAssign {
        op: BinaryOp,
        lhs: ExprId,
        rhs: ExprId,
    },
    /// `op` is `Add` or `Sub`.
    IncDec {
        op: BinaryOp,
        operand: ExprId,
    },
    /// The parser checks all labels and branches, `fallthrough` included; the checker need not.
    /// `target` is the `Labeled` of a `goto`, or the loop, switch or select of a `break` or
    /// `continue`.
    Branch {
        kind: BranchKind,
        label: Option<Ident>,
        target: Option<StmtId>,
    },
    /// The parser rejects parentheses around the operand, but does not check that it is a call.
    Go(ExprId),
    Defer(ExprId),
    Return(List<ExprId>),
    /// `then` is a `Block`, and `otherwise` a `Block` or an `If`.
    If {
        init: Option<StmtId>,
        cond: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    },
    For {
        init: Option<StmtId>,
        cond: Option<ExprId>,
        post: Option<StmtId>,
        body: StmtId,
    },
    /// `lhs` may have any length. `range_pos` is the offset of the keyword.
    Range {
        lhs: List<ExprId>,
        define: bool,
        subject: ExprId,
        range_pos: u32,
        body: StmtId,
    },
    Switch {
        init: Option<StmtId>,
        tag: Option<ExprId>,
        clauses: List<Clause>,
    },
    /// `binding` is the `Name` in `binding := subject.(type)`. `guard_pos` is the offset of that
    /// dot.
    TypeSwitch {
        init: Option<StmtId>,
        binding: Option<ExprId>,
        subject: ExprId,
        guard_pos: u32,
        clauses: List<Clause>,
    },
    Select(List<Clause>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BranchKind {
    Break,
    Continue,
    Goto,
    Fallthrough,
}

impl BranchKind {
    pub fn text(self) -> &'static str {
        ["break", "continue", "goto", "fallthrough"][self as usize]
    }
}

/// One `case` or `default` of a switch or select.
#[derive(Clone, Copy, Debug)]
pub struct Clause {
    /// In a switch, the values or types.
    pub cases: List<ExprId>,
    /// In a select, any simple statement.
    pub comm: Option<StmtId>,
    /// The clause's own `Block`, which starts at the colon and has no braces.
    pub body: StmtId,
    pub pos: u32,
}

impl Clause {
    pub fn is_default(&self) -> bool {
        self.cases.is_empty() && self.comm.is_none()
    }
}

/// A function declaration, or one spec of any other declaration.
#[derive(Clone, Debug)]
pub struct Decl {
    pub kind: DeclKind,
    /// The first token after the keyword.
    pub pos: u32,
    pub span: Span,
    /// The `//go:` comments that come before it.
    pub directives: List<Directive>,
    /// The indexes of all the expressions inside it. Those of two top-level declarations do not
    /// overlap.
    pub exprs: Range<usize>,
    /// Likewise for statements.
    pub stmts: Range<usize>,
    /// Likewise for declarations, itself included.
    pub decls: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum DeclKind {
    /// `name` is a `Name`, which may be `.` or `_`. `path` is a string `Literal`, absent after a
    /// syntax error.
    Import {
        name: Option<ExprId>,
        path: Option<ExprId>,
    },
    /// With neither type nor values, `repeats` is the last spec of the group that has one of them.
    Const {
        names: List<ExprId>,
        ty: Option<ExprId>,
        values: List<ExprId>,
        iota: u32,
        repeats: Option<DeclId>,
    },
    Var {
        names: List<ExprId>,
        ty: Option<ExprId>,
        values: List<ExprId>,
    },
    Type {
        name: ExprId,
        type_params: List<Field>,
        alias: bool,
        ty: ExprId,
    },
    Func(FuncDecl),
}

#[derive(Clone, Copy, Debug)]
pub struct FuncDecl {
    pub receiver: Option<Field>,
    pub name: ExprId,
    pub type_params: List<Field>,
    /// A `FuncType`.
    pub ty: ExprId,
    /// A `Block`.
    pub body: Option<StmtId>,
}

/// A `//go:` comment. Its meaning is left to later stages.
#[derive(Clone, Copy, Debug)]
pub struct Directive {
    /// From `go:` to the end of the line.
    pub span: Span,
    /// Whether only white space comes before it on its line.
    pub alone: bool,
}
