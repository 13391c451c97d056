//! The bytes of the records: fields in order, integers as varints, lists and strings after their
//! lengths.

use std::borrow::Cow;

use crate::{Constant, Field, Function, Home, Package, Role, Shape, Type, TypeKey, Variable};

pub trait Record<'a>: Sized {
    fn write(&self, out: &mut Vec<u8>);

    /// Takes one off the front of `bytes`. `None` means that they are malformed.
    fn read(bytes: &mut &'a [u8]) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(128);
        self.write(&mut bytes);
        bytes
    }
}

impl Record<'_> for u64 {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        tuco_obj::varint::push(out, *self);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        tuco_obj::varint::take(bytes)
    }
}

/// Types that are written as another.
macro_rules! converted {
    ($($ty:ty as $written:ty: $to:expr, $from:expr;)*) => {$(
        impl<'a> Record<'a> for $ty {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                let to: fn(&$ty) -> $written = $to;
                to(self).write(out)
            }

            #[inline]
            fn read(bytes: &mut &'a [u8]) -> Option<Self> {
                <$written>::read(bytes).and_then($from)
            }
        }
    )*};
}

converted! {
    bool as u64: |&flag| flag.into(), |value| Some(value != 0);
    u8 as u64: |&value| value.into(), |value| value.try_into().ok();
    u32 as u64: |&value| value.into(), |value| value.try_into().ok();
    usize as u64: |&value| value as u64, |value| value.try_into().ok();
    i64 as u64: |&value| ((value << 1) ^ (value >> 63)) as u64, |value| Some((value >> 1) as i64 ^ -(value as i64 & 1));
    i32 as i64: |&value| value.into(), |value| value.try_into().ok();
}

impl Record<'_> for u128 {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_le_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::from_le_bytes(bytes.split_off(..16)?.try_into().ok()?))
    }
}

impl Record<'_> for TypeKey {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0.to_le_bytes());
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)))
    }
}

impl<'a> Record<'a> for &'a [u8] {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        out.extend_from_slice(self);
    }

    #[inline]
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let length = usize::read(bytes)?;
        bytes.split_off(..length)
    }
}

impl<'a> Record<'a> for Cow<'a, [u8]> {
    fn write(&self, out: &mut Vec<u8>) {
        (&**self).write(out);
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        <&[u8]>::read(bytes).map(Cow::Borrowed)
    }
}

impl<'a, A: Record<'a>, B: Record<'a>> Record<'a> for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

impl<'a, T: Record<'a>> Record<'a> for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let length = usize::read(bytes).filter(|&length| length <= bytes.len())?;
        let mut list = Self::with_capacity(length);
        for _ in 0..length {
            list.push(T::read(bytes)?);
        }
        Some(list)
    }
}

macro_rules! structs {
    ($($ty:ty { $($field:ident),* })*) => {$(
        impl<'a> Record<'a> for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)*
            }

            #[inline]
            fn read(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: Record::read(bytes)?),* })
            }
        }
    )*};
}

structs! {
    Package<'a> { name, is_optimized, is_inlined, constants, types }
    Constant<'a> { name, ty, bits }
    Type<'a> { name, kind, size, shape }
    Field<'a> { name, ty, offset, is_embedded }
    Function<'a> { body_pc, heading_size, body_end, variables }
    Variable<'a> { name, ty, call, line, block_lines, role, home }
}

macro_rules! enums {
    ($($ty:ty { $($tag:literal $variant:ident $(($($field:ident),*))?),* })*) => {$(
        impl<'a> Record<'a> for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($($field),*))? => {
                        out.push($tag);
                        $($($field.write(out);)*)?
                    }
                )*}
            }

            #[inline]
            fn read(bytes: &mut &'a [u8]) -> Option<Self> {
                match bytes.split_off_first()? {
                    $($tag => {
                        $($(let $field = Record::read(bytes)?;)*)?
                        Some(Self::$variant $(($($field),*))?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

enums! {
    Shape<'a> {
        0 Basic, 1 String, 2 Func, 3 Interface(has_methods), 4 Pointer(elem), 5 Slice(elem), 6 Chan(elem),
        7 Array(elem, length), 8 Map(key, elem, group), 9 Struct(fields)
    }
    Role { 0 Parameter, 1 Result, 2 Local, 3 Captured(offset), 4 Pointee }
    Home<'a> { 0 Unknown, 1 Fixed(expression), 2 Moving(list) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_writes_and_refuses_less() {
        let ty = TypeKey::of("int");
        let variable = |line, role, home| Variable {
            name: b"x".into(),
            ty,
            call: 2,
            line,
            block_lines: 300,
            role,
            home,
        };
        let variables = vec![
            variable(i32::MIN, Role::Parameter, Home::Fixed(&[0x50])),
            variable(7, Role::Captured(u32::MAX), Home::Unknown),
        ];
        let function = Function { body_pc: 14, heading_size: 3, body_end: 90, variables };
        let bytes = function.to_bytes();
        assert_eq!(Function::read(&mut &bytes[..]), Some(function));
        assert!((0..bytes.len()).all(|length| Function::read(&mut &bytes[..length]).is_none()));
    }
}
