//! Bytes, varints and lists, and the trait through which a type is both written and read.

use std::sync::Arc;

use crate::decode::Decoder;
use crate::encode::Encoder;
use tuco_obj::varint;

pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    varint::push(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Maps numbers near zero, of either sign, to small ones.
pub(crate) fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

pub(crate) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// The rest of a record. The table's checksum has held, so running off its end is our own bug, and
/// panics.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn take(&mut self, len: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(len);
        self.0 = rest;
        taken
    }

    #[inline]
    pub fn byte(&mut self) -> u8 {
        self.take(1)[0]
    }

    #[inline]
    pub fn varint(&mut self) -> u64 {
        varint::take(&mut self.0).expect("a record is whole")
    }

    #[inline]
    pub fn size(&mut self) -> usize {
        self.varint() as usize
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let len = self.size();
        self.take(len)
    }

    pub fn text(&mut self) -> &'a str {
        str::from_utf8(self.bytes()).expect("names are written as UTF-8")
    }
}

/// Something that a record can hold.
pub(crate) trait Wire: Sized {
    fn put(&self, to: &mut Encoder<'_>);
    fn get(from: &mut Decoder<'_>) -> Self;
}

/// Stores each type as another one, given the conversions to and fro.
macro_rules! wire_as {
    ($($ty:ty as $stored:ty: $store:expr, $restore:expr;)*) => {$(
        impl Wire for $ty {
            #[inline]
            fn put(&self, to: &mut Encoder<'_>) {
                let store: fn(&$ty) -> $stored = $store;
                store(self).put(to);
            }

            #[inline]
            fn get(from: &mut Decoder<'_>) -> Self {
                let restore: fn($stored) -> $ty = $restore;
                restore(from.get())
            }
        }
    )*};
}

/// Stores the listed fields of each struct in order. Those after the semicolon are not stored, and
/// get the values given.
macro_rules! wire_structs {
    ($($name:ident { $($field:ident),* $(; $($skipped:ident: $default:expr),*)? })*) => {$(
        impl Wire for $name {
            fn put(&self, to: &mut Encoder<'_>) {
                $(self.$field.put(to);)*
            }

            fn get(from: &mut Decoder<'_>) -> Self {
                Self { $($field: from.get(),)* $($($skipped: $default,)*)? }
            }
        }
    )*};
}

/// Stores the place of a variant in the list, then its fields.
macro_rules! wire_enums {
    ($($name:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)? })*) => {$(
        const _: () = {
            enum Tag { $($variant),* }

            impl Wire for $name {
                fn put(&self, to: &mut Encoder<'_>) {
                    match self {$(
                        Self::$variant $(($($item),*))? $({ $($field),* })? => {
                            to.out.push(Tag::$variant as u8);
                            $($($item.put(to);)*)?
                            $($($field.put(to);)*)?
                        }
                    )*}
                }

                fn get(from: &mut Decoder<'_>) -> Self {
                    match from.reader.byte() {
                        $(tag if tag == Tag::$variant as u8 => {
                            $($(let $item = from.get();)*)?
                            Self::$variant $(($($item),*))? $({ $($field: from.get()),* })?
                        })*
                        tag => panic!("export data has tag {tag} for {}", stringify!($name)),
                    }
                }
            }
        };
    )*};
}

pub(crate) use {wire_as, wire_enums, wire_structs};

impl Wire for u8 {
    #[inline]
    fn put(&self, to: &mut Encoder<'_>) {
        to.out.push(*self);
    }

    #[inline]
    fn get(from: &mut Decoder<'_>) -> Self {
        from.reader.byte()
    }
}

impl Wire for u64 {
    #[inline]
    fn put(&self, to: &mut Encoder<'_>) {
        varint::push(&mut to.out, *self);
    }

    #[inline]
    fn get(from: &mut Decoder<'_>) -> Self {
        from.reader.varint()
    }
}

wire_as! {
    bool as u8: |&value| value.into(), |byte| byte != 0;
    u32 as u64: |&value| value.into(), |value| value as u32;
    usize as u64: |&value| value as u64, |value| value as usize;
    i64 as u64: |&value| zigzag(value), unzigzag;
    // The low bytes of most floats in source are zero.
    f64 as u64: |value| value.to_bits().swap_bytes(), |bits| f64::from_bits(bits.swap_bytes());
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, to: &mut Encoder<'_>) {
        self.is_some().put(to);
        self.iter().for_each(|value| value.put(to));
    }

    fn get(from: &mut Decoder<'_>) -> Self {
        bool::get(from).then(|| from.get())
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, to: &mut Encoder<'_>) {
        self.0.put(to);
        self.1.put(to);
    }

    fn get(from: &mut Decoder<'_>) -> Self {
        (from.get(), from.get())
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, to: &mut Encoder<'_>) {
        to.slice(self);
    }

    fn get(from: &mut Decoder<'_>) -> Self {
        (0..from.reader.size()).map(|_| from.get()).collect()
    }
}

impl<T: Wire> Wire for Box<[T]> {
    fn put(&self, to: &mut Encoder<'_>) {
        to.slice(self);
    }

    fn get(from: &mut Decoder<'_>) -> Self {
        Vec::get(from).into()
    }
}

macro_rules! wire_pointers {
    ($($pointer:ident),*) => {$(
        impl<T: Wire> Wire for $pointer<T> {
            fn put(&self, to: &mut Encoder<'_>) {
                T::put(self, to);
            }

            fn get(from: &mut Decoder<'_>) -> Self {
                Self::new(from.get())
            }
        }
    )*};
}

wire_pointers!(Box, Arc);
