//! The fields of a section that change if an external linker moves code, data or DWARF itself.

use gimli::write::{Address, EndianVec, Result, Writer};
use gimli::{LittleEndian, SectionId};

/// Positions in a section. The fields hold the values that are right for the image.
#[derive(Default)]
pub(crate) struct Fields {
    pub addresses: Vec<u32>,
    /// 32-bit offsets, each into a section.
    pub offsets: Vec<(u32, SectionId)>,
}

impl Fields {
    /// Adds the fields of bytes that lie `distance` further on. It may wrap, to move them back.
    pub fn append(&mut self, other: &Self, distance: u32) {
        self.addresses.extend(other.addresses.iter().map(|at| at.wrapping_add(distance)));
        let offsets = other.offsets.iter().map(|&(at, into)| (at.wrapping_add(distance), into));
        self.offsets.extend(offsets);
    }
}

/// A buffer for `gimli`'s writers that notes such fields.
pub(super) struct Recorder {
    bytes: EndianVec<LittleEndian>,
    fields: Fields,
}

impl Recorder {
    pub fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), fields: Fields::default() }
    }

    pub fn finish(self) -> (Vec<u8>, Fields) {
        (self.bytes.into_vec(), self.fields)
    }
}

impl Writer for Recorder {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    #[inline]
    fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.write(bytes)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.bytes.write_at(offset, bytes)
    }

    fn write_address(&mut self, address: Address, size: u8) -> Result<()> {
        self.fields.addresses.push(self.len() as u32);
        self.bytes.write_address(address, size)
    }

    fn write_offset(&mut self, offset: usize, section: SectionId, size: u8) -> Result<()> {
        self.fields.offsets.push((self.len() as u32, section));
        self.bytes.write_offset(offset, section, size)
    }
}
