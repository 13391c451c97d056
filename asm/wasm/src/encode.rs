//! The bytes of final instructions, and of the declarations that come before them.

use tuco_asm_core::Code;
use tuco_obj::{Reloc, RelocKind, Symbols};
use tuco_platform::runtime::Entry;
use tuco_platform::wasm::{FUNCTION_TYPE, ValueType};
use wasm_encoder::Encode;

use crate::Mnemonic::*;
use crate::mnemonic::{EXTENDED, Immediate};
use crate::{Base, Inst, Operand, Place};

const EMPTY_BLOCK_TYPE: u8 = 0x40;
/// The module has one of each.
const MEMORY_OR_TABLE: u8 = 0;

/// One function under construction.
#[derive(Default)]
pub(crate) struct Body {
    params: Vec<u8>,
    results: Vec<u8>,
    locals: Vec<(u32, ValueType)>,
    recovery: Option<Reloc>,
    code: Code,
}

impl Body {
    /// `None` if the operands do not suit the operation.
    #[inline]
    pub fn add(&mut self, inst: &Inst, symbols: &Symbols) -> Option<()> {
        let Some((opcode, immediate)) = inst.op.encoding() else {
            return self.declare(inst, symbols);
        };
        let [operand, Operand::None] = inst.operands else { return None };

        let Code { bytes, relocs } = &mut self.code;
        if opcode >= EXTENDED {
            bytes.push((EXTENDED >> 8) as u8);
        }
        bytes.push(opcode as u8);

        let mut relocate = |bytes: &mut Vec<u8>, kind, sym, addend: i32| {
            relocs.push(Reloc::new(kind, bytes.len() as u32, 1, sym, addend.into()));
            bytes.push(0);
        };
        match (immediate, operand) {
            (Immediate::Nothing, Operand::None) => {}
            (Immediate::BlockType, Operand::None) => bytes.push(EMPTY_BLOCK_TYPE),
            (Immediate::BlockType, Operand::Type(ty)) => bytes.push(ty as u8),
            (Immediate::BlockType, Operand::Int(index @ 0..)) => index.encode(bytes),
            (Immediate::Index, Operand::Int(index)) => u32::try_from(index).ok()?.encode(bytes),
            (Immediate::Function, _) => relocate(bytes, RelocKind::Call, operand.as_function()?, 0),
            (Immediate::TypeAndTable, Operand::Int(ty)) => {
                u32::try_from(ty).ok()?.encode(bytes);
                bytes.push(MEMORY_OR_TABLE);
            }
            (Immediate::Access, Operand::Int(offset)) => {
                bytes.push(inst.op.log_size());
                u32::try_from(offset).ok()?.encode(bytes);
            }
            (Immediate::Memories(count), Operand::None) => {
                bytes.extend((0..count).map(|_| MEMORY_OR_TABLE))
            }
            (Immediate::Int32, Operand::Int(value @ -0x8000_0000..=0xffff_ffff)) => {
                (value as i32).encode(bytes)
            }
            (Immediate::Int64, Operand::Int(value)) => value.encode(bytes),
            (
                Immediate::Int32 | Immediate::Int64,
                Operand::AddressOf(Place { base: Base::Symbol(sym), offset }),
            ) => relocate(bytes, RelocKind::Addr, sym, offset),
            (Immediate::Float32, Operand::Int(bits)) => bytes.extend((bits as u32).to_le_bytes()),
            (Immediate::Float64, Operand::Int(bits)) => bytes.extend(bits.to_le_bytes()),
            _ => return None,
        }
        Some(())
    }

    fn declare(&mut self, inst: &Inst, symbols: &Symbols) -> Option<()> {
        match (inst.op, inst.operands) {
            (Case, [Operand::Int(depth), Operand::None]) => {
                u32::try_from(depth).ok()?.encode(&mut self.code.bytes)
            }
            (PARAM, [Operand::Type(ty), Operand::None]) => self.params.push(ty as u8),
            (RESULT, [Operand::Type(ty), Operand::None]) => self.results.push(ty as u8),
            (LOCALS, [Operand::Type(ty), Operand::Int(count)]) => {
                self.locals.push((count.try_into().ok()?, ty))
            }
            // The linker looks at the first call of this function.
            (RECOVERY, [Operand::Int(pc), Operand::None]) => {
                let callee = symbols.func(Entry::deferreturn.symbol());
                self.recovery = Some(Reloc::marker(RelocKind::Call, callee, pc));
            }
            _ => return None,
        }
        Some(())
    }

    /// What the function's symbol holds.
    pub fn finish(self) -> Code {
        // It exists only inlined.
        if self.code.bytes.is_empty() {
            return Code::default();
        }

        let mut bytes = Vec::with_capacity(self.code.bytes.len() + 16);
        bytes.push(FUNCTION_TYPE);
        self.params[..].encode(&mut bytes);
        self.results[..].encode(&mut bytes);
        self.locals.len().encode(&mut bytes);
        for (count, ty) in self.locals {
            count.encode(&mut bytes);
            bytes.push(ty as u8);
        }

        let start = bytes.len() as u32;
        let moved = |reloc: Reloc| Reloc { offset: start + reloc.offset, ..reloc };
        let relocs = self.recovery.into_iter().chain(self.code.relocs.into_iter().map(moved));
        bytes.extend(self.code.bytes);
        Code { bytes, relocs: relocs.collect() }
    }
}
