//! Reads the type descriptors of `internal/abi` out of objects.

use tuco_obj::format::SymRef;
use tuco_obj::varint;
use tuco_platform::layout::descriptor::{
    ARRAY_LENGTH, ELEMENT, INTERFACE_METHOD_COUNT, ITAB_TYPE, MAP_PARTS, STRUCT_FIELD_COUNT,
    STRUCT_FIELD_SIZE, STRUCT_FIELDS, common, flag, kind, name,
};

use crate::error::{LinkError, Result};
use crate::program::{Program, Symbol};

/// A decoded `abi.Name`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub text: &'a [u8],
    pub is_exported: bool,
    pub is_embedded: bool,
}

/// What a type is made of.
pub(crate) enum Structure<T> {
    Basic,
    String,
    Func,
    Interface {
        has_methods: bool,
    },
    Pointer(T),
    Slice(T),
    Chan(T),
    Array(T, u64),
    /// The key, the element, and the struct that holds a group of slots.
    Map([T; 3]),
    Struct,
}

/// A symbol that holds a type descriptor or an itab.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor<'p, 'a> {
    program: &'p Program<'a>,
    pub symbol: Symbol<'p, 'a>,
}

impl<'p, 'a> Descriptor<'p, 'a> {
    /// `user` is blamed if the symbol is not defined.
    pub fn new(
        program: &'p Program<'a>,
        symbol: Symbol<'p, 'a>,
        user: Symbol<'_, '_>,
    ) -> Result<Self> {
        if symbol.is_defined() {
            Ok(Self { program, symbol })
        } else {
            Err(LinkError::new(program.undefined(user, symbol)))
        }
    }

    pub fn size(self) -> u64 {
        self.word(common::SIZE)
    }

    /// The length of the prefix of a value that holds all of its pointers.
    pub fn pointer_bytes(self) -> u64 {
        self.word(common::POINTER_BYTES)
    }

    /// One bit per word, or `None` for a type so large that the runtime makes its mask when needed.
    pub fn pointer_mask(self) -> Result<Option<&'a [u8]>> {
        if self.byte(common::FLAGS as usize) & flag::MASK_ON_DEMAND != 0 {
            return Ok(None);
        }
        Ok(Some(self.follow(common::POINTER_MASK)?.symbol.data()))
    }

    /// The value of `abi.Kind`.
    pub fn kind(self) -> u8 {
        self.byte(common::KIND as usize)
    }

    pub fn structure(self) -> Result<Structure<Self>> {
        Ok(match self.kind() {
            kind::STRING => Structure::String,
            kind::FUNC => Structure::Func,
            kind::INTERFACE => {
                Structure::Interface { has_methods: self.word(INTERFACE_METHOD_COUNT) > 0 }
            }
            kind::POINTER => Structure::Pointer(self.follow(ELEMENT)?),
            kind::SLICE => Structure::Slice(self.follow(ELEMENT)?),
            kind::CHAN => Structure::Chan(self.follow(ELEMENT)?),
            kind::ARRAY => Structure::Array(self.follow(ELEMENT)?, self.word(ARRAY_LENGTH)),
            kind::MAP => {
                let [key, elem, group] = MAP_PARTS.map(|offset| self.follow(offset));
                Structure::Map([key?, elem?, group?])
            }
            kind::STRUCT => Structure::Struct,
            _ => Structure::Basic,
        })
    }

    /// The name, type and offset of each field of a struct type.
    pub fn fields(self) -> Result<impl Iterator<Item = Result<(Name<'a>, Self, u64)>>> {
        if self.kind() != kind::STRUCT {
            return Err(self.symbol.corrupt("not a struct type"));
        }
        let count = self.word(STRUCT_FIELD_COUNT) as u32;
        let start = self.symbol.relocs().at(STRUCT_FIELDS).map_or(0, |list| list.addend() as u32);
        let list = if count == 0 { self } else { self.follow(STRUCT_FIELDS)? };
        Ok((0..count).map(move |index| {
            let field = start.wrapping_add(index.wrapping_mul(STRUCT_FIELD_SIZE));
            Ok((
                list.name_at(field)?,
                list.follow(field.wrapping_add(8))?,
                list.word(field.wrapping_add(16)),
            ))
        }))
    }

    /// What `reflect.Type.String` returns.
    pub fn string(self) -> Result<&'a [u8]> {
        // It is among the first fields, and a search of all would read more cache lines.
        let name = match self.symbol.relocs().advance_to(common::STRING) {
            Some(reloc) => {
                self.name_in(self.program.target(self.symbol.object, reloc.target())?)?
            }
            None => self.name_at(common::STRING)?,
        };
        let text = name.text;
        Ok(if self.byte(common::FLAGS as usize) & flag::EXTRA_STAR != 0 {
            text.get(1..).unwrap_or_default()
        } else {
            text
        })
    }

    /// The concrete type of an itab.
    pub fn itab_type(self) -> Result<Self> {
        self.follow(ITAB_TYPE)
    }

    /// The name that the `NameOff` at `offset` leads to.
    pub fn name_at(self, offset: u32) -> Result<Name<'a>> {
        self.name_in(self.target_at(offset)?)
    }

    /// The name in a symbol that this one refers to.
    pub fn name_in(self, encoded: Symbol<'p, 'a>) -> Result<Name<'a>> {
        Self::new(self.program, encoded, self.symbol)?;
        let decode = || {
            let (&flags, mut rest) = encoded.data().split_first()?;
            let length = usize::try_from(varint::take(&mut rest)?).ok()?;
            Some(Name {
                text: rest.get(..length)?,
                is_exported: flags & name::EXPORTED != 0,
                is_embedded: flags & name::EMBEDDED != 0,
            })
        };
        decode().ok_or_else(|| encoded.corrupt("malformed name"))
    }

    /// What the field at `offset` points to.
    pub fn target_at(self, offset: u32) -> Result<Symbol<'p, 'a>> {
        match self.symbol.relocs().at(offset).map(|reloc| reloc.target()) {
            None | Some(SymRef::NIL) => {
                Err(self.symbol.corrupt(format_args!("no pointer at offset {offset}")))
            }
            Some(target) => self.program.target(self.symbol.object, target),
        }
    }

    fn follow(self, offset: u32) -> Result<Self> {
        Self::new(self.program, self.target_at(offset)?, self.symbol)
    }

    /// Bytes that are not stored are zero.
    fn byte(self, offset: usize) -> u8 {
        self.symbol.data().get(offset).copied().unwrap_or(0)
    }

    fn word(self, offset: u32) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|at| self.byte(offset as usize + at)))
    }
}
