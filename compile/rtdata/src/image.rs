//! The bytes and relocations of a value that is known before the program runs.

use tuco_obj::{ContentKind, Reloc, Sym, Symbols};
use tuco_platform::layout::WORD;

/// Everything past `data` is zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Image {
    pub data: Vec<u8>,
    pub relocs: Vec<Reloc>,
}

impl Image {
    pub fn put_bytes(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().any(|&byte| byte != 0) {
            self.field(offset, bytes.len()).copy_from_slice(bytes);
        }
    }

    pub fn put_word(&mut self, offset: u64, value: u64) {
        self.put_bytes(offset, &value.to_le_bytes());
    }

    pub fn put_address(&mut self, offset: u64, target: Sym, addend: u64) {
        self.field(offset, WORD as usize);
        self.relocs.push(Reloc::addr(offset as u32, target, addend as i64));
    }

    pub fn put_string(&mut self, offset: u64, bytes: &[u8], symbols: &Symbols) {
        if !bytes.is_empty() {
            self.put_address(offset, symbols.string(bytes), 0);
            self.put_word(offset + WORD, bytes.len() as u64);
        }
    }

    /// A slice whose capacity is its length.
    pub fn put_slice(&mut self, offset: u64, array: Sym, addend: u64, len: u64) {
        self.put_address(offset, array, addend);
        self.put_word(offset + WORD, len);
        self.put_word(offset + 2 * WORD, len);
    }

    pub fn put_image(&mut self, offset: u64, value: &Image) {
        if !value.data.is_empty() {
            self.field(offset, value.data.len()).copy_from_slice(&value.data);
        }
        self.relocs.extend(
            value
                .relocs
                .iter()
                .map(|&reloc| Reloc { offset: reloc.offset + offset as u32, ..reloc }),
        );
    }

    /// A read-only symbol of `size` bytes, which equal ones in any package merge with.
    pub fn into_content(mut self, size: u64, symbols: &Symbols) -> Sym {
        if size == 0 {
            return symbols.data(tuco_platform::runtime::ZERO_BASE);
        }
        self.data.resize(size as usize, 0);
        symbols.content_with_relocs(ContentKind::ReadOnly, &self.data, &self.relocs)
    }

    fn field(&mut self, offset: u64, len: usize) -> &mut [u8] {
        let end = offset as usize + len;
        if self.data.len() < end {
            self.data.resize(end, 0);
        }
        &mut self.data[offset as usize..end]
    }
}
