//! What the compiler tells the linker about variables and types: the part of DWARF that pc tables
//! cannot give.
//!
//! It is one symbol, [`SYMBOL`], which comes first in its object and which nothing refers to, so it
//! keeps nothing alive and Go's linker ignores it. Its bytes are a [`Package`] and then records.
//! Each of its relocations leads from the offset of a record to the symbol described: a
//! [`Function`] for code, a [`TypeKey`] for a variable.

mod codec;
mod locations;

use std::borrow::Cow;

pub use codec::Record;
pub use locations::{Expression, Part, locations, push_location};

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
    /// How many bytes from there on debuggers must take for code of the function's own line.
    pub heading_size: u32,
    /// Where the body ends. What follows grows the stack, or never runs.
    pub body_end: u32,
    /// The function's own and then each inlined call's: parameters, results, and the others by line.
    pub variables: Vec<Variable<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    pub name: Cow<'a, [u8]>,
    pub ty: TypeKey,
    /// 0, or 1 more than the index of the inlined call that it belongs to.
    pub call: u32,
    /// Counted from the first line of its function, or of the inlined callee.
    pub line: i32,
    /// How many lines its block has from there on, or 0 if it is visible throughout.
    pub block_lines: u32,
    pub role: Role,
    pub home: Home<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Parameter,
    Result,
    Local,
    /// It comes from this offset in the closure.
    Captured(u32),
    /// `x`, beside the pointer `&x`. Only gdb needs it, since Delve follows that by itself.
    Pointee,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home<'a> {
    Unknown,
    /// A DWARF expression that holds throughout.
    Fixed(&'a [u8]),
    /// A list, for [`locations`] to read.
    Moving(&'a [u8]),
}
