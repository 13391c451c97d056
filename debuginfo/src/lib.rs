//! What the compiler tells the linker about variables and types: the part of DWARF that pc tables
//! cannot give.
//!
//! It is one symbol, [`SYMBOL`], which comes first in its object and which nothing refers to, so it
//! keeps nothing alive and Go's linker ignores it. Its bytes are a [`Package`] and then records.
//! Each of its relocations leads from the offset of a record to the symbol described: a
//! [`Function`] for code, a [`TypeKey`] for a variable.

mod codec;

use std::borrow::Cow;

use smallvec::SmallVec;

pub use codec::Record;

pub const SYMBOL: &str = "go:debuginfo";

/// Identifies a type in every package, by a hash of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeKey(u64);

impl TypeKey {
    /// Stands for a type that is not described.
    pub const UNKNOWN: Self = Self(0);

    /// `name` is what follows `type:` in the symbol of the type's descriptor.
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(name.as_ref()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Package<'a> {
    pub name: &'a [u8],
    pub is_optimized: bool,
    pub is_inlined: bool,
    pub constants: Vec<Constant<'a>>,
    /// Each is an encoded [`Type`]. A named type is in the package that declares it, any other
    /// wherever it is used.
    pub types: Vec<(TypeKey, &'a [u8])>,
}

/// An integer constant of the package's scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant<'a> {
    pub name: &'a [u8],
    pub ty: TypeKey,
    pub bits: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type<'a> {
    pub name: Cow<'a, [u8]>,
    /// The value of `abi.Kind`.
    pub kind: u8,
    pub size: u64,
    pub shape: Shape<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape<'a> {
    /// A boolean, a number or `unsafe.Pointer`.
    Basic,
    String,
    Func,
    /// Whether it has methods.
    Interface(bool),
    Pointer(TypeKey),
    Slice(TypeKey),
    Chan(TypeKey),
    Array(TypeKey, u64),
    /// The key, the element, and the struct that holds a group of slots.
    Map(TypeKey, TypeKey, TypeKey),
    Struct(Vec<Field<'a>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub name: &'a [u8],
    pub ty: TypeKey,
    pub offset: u64,
    pub is_embedded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function<'a> {
    /// Where the prologue ends.
    pub body_pc: u32,
    /// Parameters, results, and then the others.
    pub variables: Vec<Variable<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    /// Empty for a parameter or result without a name.
    pub name: &'a [u8],
    pub ty: TypeKey,
    pub line: u32,
    pub role: Role,
    pub home: Home,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// A parameter that arrives in registers, in pieces of rising offset.
    InRegisters(SmallVec<[Piece; 3]>),
    /// A parameter that arrives at this offset in the caller's argument area.
    OnStack(u32),
    Result,
    /// A variable that is visible throughout the function.
    Local,
    /// A variable of a block that ends on this line.
    InBlock(u32),
    /// A parameter that cannot be trusted even on entry.
    LostParameter,
}

/// Bytes of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The machine's number for the register in DWARF, or `None` for padding.
    pub register: Option<u8>,
    pub size: u8,
}

/// Where a variable is while the body runs. Offsets are from the start of the caller's argument
/// area.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    Unknown,
    Frame(i32),
    /// The frame holds a pointer to it.
    Behind(i32),
    /// Optimized code has it in parts, each with its size if there are several, and only from one
    /// pc up to another.
    Parts(SmallVec<[(Part, u8); 3]>, SmallVec<[(u32, u32); 3]>),
}

/// Bytes of a variable in optimized code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Padding,
    Frame(i32),
    Constant(u64),
    /// A pointer into the frame.
    Address(i32),
}
