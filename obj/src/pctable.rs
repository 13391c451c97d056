//! Tables from a pc to a value, as the runtime reads them: runs of (value change, length) varints,
//! ended by a zero.

use crate::varint;

use crate::{ContentKind, Sym, Symbols};

/// Encodes one table after another, reusing its buffer. Until the first [`set`](Self::set) the
/// value is -1. Its pcs and sizes count in the machine's `pc_quantum`.
#[derive(Clone, Debug)]
pub struct PcTableBuilder {
    bytes: Vec<u8>,
    /// The value of the last run in `bytes`.
    written: i32,
    /// The run before `current`, as (start, value). It is held back in case `current` turns out
    /// empty.
    previous: (u32, i32),
    current: (u32, i32),
}

impl Default for PcTableBuilder {
    fn default() -> Self {
        Self { bytes: Vec::new(), written: -1, previous: (0, -1), current: (0, -1) }
    }
}

impl PcTableBuilder {
    /// Makes `value` hold from `pc` on. Calls come by rising pc; the last one for a pc counts.
    #[inline]
    pub fn set(&mut self, pc: u32, value: i32) {
        debug_assert!(pc >= self.current.0, "pc table entries out of order");
        if value != self.current.1 {
            if pc > self.current.0 {
                self.retire_current();
            }
            self.current = (pc, value);
        }
    }

    /// Ends the table of a function of `size` bytes and interns it. `None` stands for -1
    /// throughout.
    pub fn finish(&mut self, size: u32, symbols: &Symbols) -> Option<Sym> {
        self.finish_with(size, |bytes| {
            (!bytes.is_empty()).then(|| symbols.content(ContentKind::PcTable, bytes))
        })
    }

    /// Ends the table and shows its bytes, which are empty for -1 throughout.
    pub fn finish_with<T>(&mut self, size: u32, consume: impl FnOnce(&[u8]) -> T) -> T {
        if size > self.current.0 {
            self.retire_current();
        }
        if !self.bytes.is_empty() || self.previous.1 != -1 {
            self.write_previous(size);
            self.bytes.push(0);
        }
        let result = consume(&self.bytes);
        self.bytes.clear();
        (self.written, self.previous, self.current) = (-1, (0, -1), (0, -1));
        result
    }

    /// Accepts `current` as a run that covers at least one byte.
    fn retire_current(&mut self) {
        if self.current.1 != self.previous.1 {
            self.write_previous(self.current.0);
            self.previous = self.current;
        }
    }

    fn write_previous(&mut self, end: u32) {
        let (start, value) = self.previous;
        if end > start {
            let change = value.wrapping_sub(self.written);
            varint::push(&mut self.bytes, u64::from(((change << 1) ^ (change >> 31)) as u32));
            varint::push(&mut self.bytes, (end - start).into());
            self.written = value;
        }
    }
}

/// Decodes a table into `(pc range, value)` runs. It stops early at malformed input.
#[derive(Clone, Debug)]
pub struct PcTableRuns<'a> {
    bytes: &'a [u8],
    quantum: u32,
    pc: u32,
    value: i32,
}

impl<'a> PcTableRuns<'a> {
    /// The table counts in units of `quantum` bytes, and the ranges in bytes.
    pub fn new(bytes: &'a [u8], quantum: u32) -> Self {
        Self { bytes, quantum, pc: 0, value: -1 }
    }

    fn varint(&mut self) -> Option<u32> {
        varint::take(&mut self.bytes)?.try_into().ok()
    }
}

impl Iterator for PcTableRuns<'_> {
    type Item = (std::ops::Range<u32>, i32);

    fn next(&mut self) -> Option<Self::Item> {
        let change = self.varint()?;
        if change == 0 && self.pc != 0 {
            return None;
        }
        self.value = self.value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
        let start = self.pc;
        self.pc = start.checked_add(self.varint()?.checked_mul(self.quantum)?)?;
        Some((start..self.pc, self.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(entries: &[(u32, i32)], size: u32) -> Vec<u8> {
        let mut builder = PcTableBuilder::default();
        entries.iter().for_each(|&(pc, value)| builder.set(pc, value));
        builder.finish_with(size, <[u8]>::to_vec)
    }

    #[test]
    fn encodes_runs() {
        assert_eq!(encode(&[(0, 0), (4, 8), (300, 0)], 301), [2, 4, 16, 0xa8, 2, 15, 1, 0]);
        assert_eq!(encode(&[(3, -2)], 5), [0, 3, 1, 2, 0]);
    }

    #[test]
    fn drops_empty_runs() {
        assert_eq!(encode(&[(0, 1), (4, 2), (4, 1), (9, 7)], 9), [4, 9, 0]);
        assert_eq!(encode(&[(2, 5), (2, -1)], 9), []);
    }

    #[test]
    fn decodes_what_it_encodes() {
        let bytes = encode(&[(3, -2), (5, 100_000), (900, -1)], 1000);
        let runs: Vec<_> = PcTableRuns::new(&bytes, 1).collect();
        assert_eq!(runs, [(0..3, -1), (3..5, -2), (5..900, 100_000), (900..1000, -1)]);
        assert_eq!(PcTableRuns::new(&bytes, 4).nth(1), Some((12..20, -2)));
    }
}
