//! Location lists, which the compiler writes so that the linker has only to move them.

use std::ops::Range;

use gimli::constants::*;
use gimli::leb128::write::Leb128;

use crate::Record;

/// Where some bytes of a variable are. Offsets in the frame count from the start of the caller's
/// argument area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// By the machine's number for it in DWARF.
    Register(u8),
    Frame(i32),
    Constant(u64),
    /// A pointer into the frame.
    Address(i32),
    /// The word in a register, plus a constant.
    RegisterPlus(u8, i32),
    /// The word in the frame, plus a constant.
    FramePlus(i32, i32),
}

/// A DWARF expression that is being written.
pub struct Expression<'a>(pub &'a mut Vec<u8>);

impl Expression<'_> {
    /// A variable of `size` bytes. Each of its parts has an offset and a size, and padding fills the
    /// rest.
    pub fn whole(&mut self, size: u32, parts: impl Iterator<Item = (Part, u32, u32)>) {
        let mut covered = 0;
        for (part, offset, part_size) in parts {
            self.piece(offset - covered);
            match part {
                Part::Register(number) => self.register(number, DW_OP_reg0, DW_OP_regx),
                Part::Frame(offset) => self.frame(offset),
                computed => {
                    self.value(computed);
                    self.0.push(DW_OP_stack_value.0);
                }
            }
            if part_size < size {
                self.piece(part_size);
            }
            covered = offset + part_size;
        }
        self.piece(size - covered);
    }

    /// Computes the word that `part` holds. Alone, that locates the variable which it points to.
    pub fn value(&mut self, part: Part) {
        match part {
            Part::Register(number) => self.value(Part::RegisterPlus(number, 0)),
            Part::Frame(offset) => self.value(Part::FramePlus(offset, 0)),
            Part::Address(offset) => self.frame(offset),
            Part::Constant(bits) => {
                self.0.push(DW_OP_constu.0);
                bits.write(self.0);
            }
            Part::RegisterPlus(number, addend) => {
                self.register(number, DW_OP_breg0, DW_OP_bregx);
                self.signed(addend);
            }
            Part::FramePlus(offset, addend) => {
                self.frame(offset);
                self.0.push(DW_OP_deref.0);
                self.add(addend);
            }
        }
    }

    pub fn add(&mut self, addend: i32) {
        if addend != 0 {
            self.0.push(DW_OP_consts.0);
            self.signed(addend);
            self.0.push(DW_OP_plus.0);
        }
    }

    fn piece(&mut self, size: u32) {
        if size > 0 {
            self.0.push(DW_OP_piece.0);
            size.write(self.0);
        }
    }

    /// The first 32 registers have operations of their own.
    fn register(&mut self, number: u8, first: DwOp, general: DwOp) {
        if number < 32 {
            self.0.push(first.0 + number);
        } else {
            self.0.push(general.0);
            number.write(self.0);
        }
    }

    fn frame(&mut self, offset: i32) {
        self.0.push(DW_OP_fbreg.0);
        self.signed(offset);
    }

    fn signed(&mut self, number: i32) {
        // Most are one or two bytes, for which a call of `memcpy` costs more than the encoding.
        Leb128::signed(number.into()).bytes().iter().for_each(|&byte| self.0.push(byte));
    }
}

/// Appends an entry to a list: the pcs within the function, and the expression that holds there.
pub fn push_location(list: &mut Vec<u8>, pcs: Range<u32>, write: impl FnOnce(&mut Expression<'_>)) {
    pcs.start.write(list);
    (pcs.end - pcs.start).write(list);

    // The length nearly always takes one byte.
    let at = list.len();
    list.push(0);
    write(&mut Expression(list));
    let length = list.len() - at - 1;
    match length {
        ..0x80 => list[at] = length as u8,
        _ => _ = list.splice(at..=at, length.to_bytes()),
    }
}

/// The entries of a list, up to any that is malformed.
pub fn locations(mut list: &[u8]) -> impl Iterator<Item = (Range<u32>, &[u8])> {
    std::iter::from_fn(move || {
        let start = u32::read(&mut list)?;
        let end = start.checked_add(u32::read(&mut list)?)?;
        Some((start..end, <&[u8]>::read(&mut list)?))
    })
}
