//! How SSA's types are held. Pointers have 64 bits, since `unsafe` code may count on that, and an
//! access uses the low 32. A narrow integer is an `I32`, which in a local has zeros above it.

use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_platform::wasm::ValueType;
use tuco_ssa::Type;

pub fn held_as(ty: Type) -> ValueType {
    match ty {
        Type::I8 | Type::I16 | Type::I32 => ValueType::I32,
        Type::I64 | Type::Ptr => ValueType::I64,
        Type::F32 => ValueType::F32,
        Type::F64 => ValueType::F64,
        Type::Void | Type::V128 | Type::V256 => unreachable!("no local holds a {ty:?}"),
    }
}

/// The form of an operation for a type, of those for `I32`, `I64`, `F32` and `F64`.
pub fn typed<const N: usize>(ty: Type, forms: [Mnemonic; N]) -> Mnemonic {
    forms[held_as(ty).index()]
}

pub fn load(ty: Type) -> Mnemonic {
    match ty {
        Type::I8 => I32Load8U,
        Type::I16 => I32Load16U,
        _ => typed(ty, [I32Load, I64Load, F32Load, F64Load]),
    }
}

pub fn store(ty: Type) -> Mnemonic {
    match ty {
        Type::I8 => I32Store8,
        Type::I16 => I32Store16,
        _ => typed(ty, [I32Store, I64Store, F32Store, F64Store]),
    }
}

/// The instruction for a constant, and its immediate.
pub fn constant(ty: Type, bits: i64) -> (Mnemonic, i64) {
    let immediate = match ty {
        Type::I8 | Type::I16 => ty.unsigned(bits) as i64,
        _ => ty.wrap(bits),
    };
    (typed(ty, [I32Const, I64Const, F32Const, F64Const]), immediate)
}
