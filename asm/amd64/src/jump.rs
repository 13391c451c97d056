//! The code whose size depends on where it lies: jumps to labels, and padding.

use crate::form::Form;

/// A jump with a displacement of 8 bits or, if it is long, of 32.
#[derive(Clone, Copy)]
pub struct Jump(pub(crate) &'static Form);

impl Jump {
    /// The opcode and its length, if the jump takes 32 bits. `LOOP` and `JCXZ` never do, and
    /// `XBEGIN` always does.
    #[inline]
    fn long_opcode(self, is_long: bool) -> Option<([u8; 2], usize)> {
        const FIRST_CONDITIONAL: u8 = 0x70;
        const LAST_CONDITIONAL: u8 = 0x7f;
        const UNCONDITIONAL: u8 = 0xeb;

        let Form { opcode, second_opcode, .. } = *self.0;
        match opcode {
            FIRST_CONDITIONAL..=LAST_CONDITIONAL if is_long => Some(([0x0f, opcode + 0x10], 2)),
            UNCONDITIONAL if is_long => Some(([0xe9, 0], 1)),
            _ if second_opcode != 0 => Some(([opcode, second_opcode], 2)),
            _ => None,
        }
    }
}

impl tuco_asm_core::Jump for Jump {
    #[inline]
    fn size(self, is_long: bool) -> u32 {
        match self.long_opcode(is_long) {
            Some((_, length)) => length as u32 + 4,
            None => 2 + u32::from(self.0.prefix != 0),
        }
    }

    #[inline]
    fn reaches(self, distance: i64) -> bool {
        i8::try_from(distance).is_ok()
    }

    #[inline]
    fn write(self, is_long: bool, distance: i32, bytes: &mut Vec<u8>) -> Result<(), &'static str> {
        if let Some((opcode, length)) = self.long_opcode(is_long) {
            bytes.extend_from_slice(&opcode[..length]);
            bytes.extend(distance.to_le_bytes());
            return Ok(());
        }

        let Form { prefix, opcode, .. } = *self.0;
        let distance = i8::try_from(distance).map_err(|_| "loop too far")?;
        bytes.extend((prefix != 0).then_some(prefix));
        bytes.extend([opcode, distance as u8]);
        Ok(())
    }
}

/// Appends `size` bytes of the no-ops that Intel recommends, longest first.
pub(crate) fn pad(bytes: &mut Vec<u8>, mut size: usize) {
    while size > 0 {
        let length = size.min(9);
        // Each of these lengths is the one below it with an operand-size prefix.
        let is_prefixed = matches!(length, 2 | 6 | 9);
        bytes.extend(is_prefixed.then_some(0x66));
        let end = bytes.len() + length - usize::from(is_prefixed);
        match length {
            1 | 2 => bytes.push(0x90),
            _ => bytes.extend([0x0f, 0x1f, [0x00, 0x40, 0x44, 0x44, 0x80, 0x84, 0x84][length - 3]]),
        }
        bytes.resize(end, 0);
        size -= length;
    }
}
