//! Tells the collector which words of `.data` and `.bss` hold pointers.
//!
//! The runtime expands a *GC program* into one bit per word. An instruction is a count up to 127
//! followed by that many bits, or `0x80 n c` to repeat the last `n` bits `c` times; zero ends the
//! program.

use tuco_obj::format::AuxKind;
use tuco_obj::varint;
use tuco_platform::layout::WORD;

use crate::descriptor::{Descriptor, Structure};
use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::layout::Layout;
use crate::program::{Program, Symbol};

/// Runs and arrays of more words than this are written as repeats.
const LONGEST_LITERAL: u64 = 120;
/// How deeply types too large for a mask may nest.
const MAX_DEPTH: usize = 500;

/// Describes a section whose groups are complete.
pub(crate) fn describe(
    program: &Program<'_>,
    layout: &Layout,
    groups: &[Group],
) -> Result<Vec<u8>> {
    let mut writer = Writer::default();
    let mut end = 0;
    for &group in groups {
        let start = layout.offset_in_section(group);
        for piece in layout[group].pieces.iter().filter(|piece| u64::from(piece.size) >= WORD) {
            let variable = program.symbol(piece.id);
            let go_type = program.aux(variable, AuxKind::GoType)?.ok_or_else(|| {
                LinkError::new(format_args!(
                    "missing Go type information for global symbol {variable}: size {}",
                    piece.size
                ))
            })?;
            let first = (start + u64::from(piece.offset)) / WORD;
            let limit = first + u64::from(piece.size) / WORD;
            Variable { symbol: variable, limit, writer: &mut writer }.add(
                Descriptor::new(program, go_type, variable)?,
                first,
                0,
            )?;
        }
        for data in &layout[group].generated {
            data.fields
                .iter()
                .for_each(|field| writer.pointer((start + data.offset + field.0 as u64) / WORD));
        }
        end = start + layout[group].size;
    }
    Ok(writer.finish(end / WORD))
}

struct Variable<'w, 'p, 'a> {
    symbol: Symbol<'p, 'a>,
    /// The word after the variable.
    limit: u64,
    writer: &'w mut Writer,
}

impl Variable<'_, '_, '_> {
    /// Adds the pointers of a value of type `ty` that starts at word `first`.
    fn add(&mut self, ty: Descriptor<'_, '_>, first: u64, depth: usize) -> Result<()> {
        let words = ty.pointer_bytes() / WORD;
        if words == 0 {
            return Ok(());
        }
        if first < self.writer.position || first + words > self.limit || depth > MAX_DEPTH {
            return Err(self.mismatch(ty));
        }
        match (ty.structure()?, ty.pointer_mask()?) {
            (Structure::Array(element, length), mask)
                if words > LONGEST_LITERAL || mask.is_none() =>
            {
                let stride = element.size() / WORD;
                self.add(element, first, depth + 1)?;
                let fits = stride
                    .checked_mul(length)
                    .is_some_and(|words| words > 0 && words <= self.limit - first);
                if !fits || self.writer.position > first + stride {
                    return Err(self.mismatch(ty));
                }
                self.writer.skip_to(first + stride);
                self.writer.repeat(stride, length - 1);
            }
            (_, Some(mask)) => {
                let is_pointer = |&word: &u64| mask[word as usize / 8] >> (word % 8) & 1 != 0;
                (0..words.min(mask.len() as u64 * 8))
                    .filter(is_pointer)
                    .for_each(|word| self.writer.pointer(first + word));
            }
            (_, None) => {
                for field in ty.fields()? {
                    let (_, field_type, offset) = field?;
                    self.add(field_type, first + offset / WORD, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn mismatch(&self, ty: Descriptor<'_, '_>) -> LinkError {
        self.symbol
            .object
            .error(format_args!("{}: its Go type {} does not fit it", self.symbol, ty.symbol))
    }
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    /// Bits that are not yet in `bytes`.
    literal: u128,
    literal_length: u64,
    /// How many words are described, `literal` included.
    position: u64,
}

impl Writer {
    fn pointer(&mut self, word: u64) {
        self.skip_to(word);
        self.push(true);
    }

    fn skip_to(&mut self, word: u64) {
        if word > self.position + LONGEST_LITERAL {
            self.push(false);
            self.repeat(1, word - self.position);
        }
        while self.position < word {
            self.push(false);
        }
    }

    fn push(&mut self, is_pointer: bool) {
        if self.literal_length == LONGEST_LITERAL {
            self.flush();
        }
        self.literal |= u128::from(is_pointer) << self.literal_length;
        self.literal_length += 1;
        self.position += 1;
    }

    fn repeat(&mut self, words: u64, times: u64) {
        if times > 0 {
            self.flush();
            self.bytes.push(0x80);
            varint::push(&mut self.bytes, words);
            varint::push(&mut self.bytes, times);
            self.position += words * times;
        }
    }

    fn flush(&mut self) {
        if self.literal_length > 0 {
            self.bytes.push(self.literal_length as u8);
            self.bytes.extend_from_slice(
                &self.literal.to_le_bytes()[..self.literal_length.div_ceil(8) as usize],
            );
            (self.literal, self.literal_length) = (0, 0);
        }
    }

    fn finish(mut self, words: u64) -> Vec<u8> {
        self.skip_to(words);
        self.flush();
        self.bytes.push(0);
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_gaps_become_repeats() {
        let mut writer = Writer::default();
        [0, 2, 1000].into_iter().for_each(|word| writer.pointer(word));
        assert_eq!(writer.finish(1003), [4, 0b0101, 0x80, 1, 0xe4, 7, 3, 0b001, 0]);
    }
}
