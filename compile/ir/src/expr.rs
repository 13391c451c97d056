//! Expressions.

use tuco_base::{List, Pos, define_id};
use tuco_types::{ObjectId, TypeId};

use crate::{FuncId, LocalId, ProcId};

define_id!(pub struct ExprId = "e");
define_id!(pub struct ExactId = "exact");

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// For an expression without a value, such as `close(c)`, this is `bool` and means nothing.
    pub ty: TypeId,
    pub pos: Pos,
}

/// A *place* is a `Local`, `Global` or `Deref`, an `Index` of a slice, or a `Field` or array
/// `Index` of a place.
#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// The zero value of any type, `nil` included.
    Zero,
    Bool(bool),
    /// An integer, sign- or zero-extended as its type says.
    Int(i64),
    /// Already rounded to its type. A complex constant is `Builtin::Complex` of two of these.
    Float(f64),
    String(List<u8>),
    /// A constant whose type is a type parameter. Instantiation turns it into one of the above.
    Exact(ExactId),
    Local(LocalId),
    Global(ObjectId),
    /// A function as a value. A method takes its receiver as the first parameter.
    Func(FuncId),
    /// Allocation site, if it captures anything.
    Closure(ProcId),
    Unary(UnaryOp, ExprId),
    /// Both operands have one type, except that a shift count is any integer. An interface is
    /// compared with a concrete value by converting that value. Slices, maps and functions are
    /// compared with `Zero`.
    Binary(BinaryOp, ExprId, ExprId),
    /// Joins two or more strings. Allocation site.
    Concat(List<ExprId>),
    Deref(ExprId),
    /// The address of a place.
    AddressOf(ExprId),
    /// A field of a struct, never of a pointer.
    Field(ExprId, u32),
    /// An element of an array, slice or string, at an index of any integer type. While the
    /// operand's type is a type parameter it may also be a pointer to an array, which instantiation
    /// dereferences.
    Index(ExprId, ExprId),
    /// Reads a map; as the target of an assignment, writes it.
    MapIndex(ExprId, ExprId),
    /// Slices a slice, a string or a pointer to an array. The bounds have any integer types.
    Slice {
        operand: ExprId,
        low: Option<ExprId>,
        high: Option<ExprId>,
        max: Option<ExprId>,
    },
    /// Any conversion, written or implied; the two types say which. Allocation site when it boxes a
    /// value in an interface or converts to or from a string.
    Convert(ExprId),
    /// `x.(T)`.
    Assert(ExprId),
    /// `x.(T)` where a type switch has shown that it holds.
    Unbox(ExprId),
    /// A struct or array literal. Elements are in source order, and missing ones are zero.
    Composite(List<Element>),
    /// Allocation site.
    SliceLiteral {
        len: u32,
        elements: List<Element>,
        /// It holds the last arguments of a call.
        is_variadic: bool,
    },
    /// Keys and values in turn. Allocation site.
    MapLiteral(List<ExprId>),
    /// A pointer to a new variable with this value: `new(T)`, `new(v)` and `&T{...}`. Allocation
    /// site.
    New(ExprId),
    /// One with side effects is always the whole value of its statement.
    Builtin(Builtin, List<ExprId>),
}

/// A field or element of a literal.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub index: u64,
    pub value: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// Adds numbers. On a type parameter it may also join strings, which instantiation turns into
    /// `Concat`.
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    AndNot,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// `&&`: the right operand is evaluated only if needed.
    AndAlso,
    /// `||`.
    OrElse,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

/// Operations that the compiler or the runtime provides. Sizes and lengths have any integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `(slice, elements...)`. Allocation site.
    Append,
    /// `(slice, slice or string)`: `append(s, t...)`.
    AppendSlice,
    Cap,
    Clear,
    Close,
    Complex,
    /// `(slice, slice or string)`.
    Copy,
    Delete,
    Imag,
    Len,
    /// `(size?)`.
    MakeChan,
    /// `(hint?)`. Allocation site.
    MakeMap,
    /// `(len, cap?)`. Allocation site.
    MakeSlice,
    Max,
    Min,
    /// `(any)`.
    Panic,
    Print,
    Println,
    Real,
    /// `(channel)`.
    Receive,
    Recover,
    /// `(channel, value)`.
    Send,
    UnsafeAdd,
    UnsafeSlice,
    UnsafeSliceData,
    UnsafeString,
    UnsafeStringData,
    /// `unsafe.Sizeof` of an operand that is not evaluated. Like the next two, gone after
    /// instantiation.
    SizeOf,
    AlignOf,
    /// `(selector, base)`, neither evaluated: the sum of the `Field` offsets from the selector down
    /// to the operand that has the type of `base`.
    OffsetOf,
    /// `(variable, its earlier value)`, of a type parameter: what an assigned element belongs to.
    /// That is the variable if the type argument is an array, and else the value. Gone after
    /// instantiation.
    ElementHolder,
    /// `()`: an `any` that lets range-over-func bodies defer in this function's frame
    /// (`runtime.deferrangefunc`).
    DeferFrame,
    /// `(state)`: reports an iterator that misused its yield function (`runtime.panicrangestate`).
    PanicRangeState,
    /// `(pointer)`: the check in a pointer method that wraps a value method (`runtime.panicwrap`).
    CheckWrapperReceiver,
    /// `(pointer or interface)`: panics with a nil dereference if it is nil.
    CheckNil,
    /// `(value)`: the value is computed and stays reachable until here.
    KeepAlive,
}
