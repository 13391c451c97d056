//! Reads an object in place, without copying or allocating.
//!
//! [`ObjectFile::parse`] checks the block structure. What would take a pass over the contents
//! (string bounds, kinds, references) is checked when it is asked for, since a linker looks at a
//! fraction of each object.

use std::ops::Range;

use crate::format::{
    AUX_SIZE, AuxKind, BLOCK_COUNT, Block, FILE_LOCAL_ABI, HEADER_SIZE, MAGIC, RELOC_SIZE,
    SYMBOL_SIZE, SymRef, WEAK_RELOC,
};
use crate::{Fingerprint, FuncFlags, FuncId, ObjectFlags, RelocKind, SymFlags, SymKind};

/// Starts the text header of every object.
pub const TEXT_MAGIC: &[u8] = b"go object ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("not a Go object file")]
    NotObject,
    #[error("corrupt object: {0}")]
    Corrupt(&'static str),
}

/// An object. Its symbols are indexed in file order: own, short-hashed, hashed and named
/// definitions, then references.
#[derive(Clone, Debug)]
pub struct ObjectFile<'a> {
    /// The lines before the binary part.
    pub text: &'a [u8],
    pub flags: ObjectFlags,
    pub fingerprint: Fingerprint,
    binary: &'a [u8],
    symbols: &'a [[u8; SYMBOL_SIZE]],
    /// Where the short-hashed, hashed and named definitions start, and then the references.
    starts: [u32; 4],
    /// The indexes of each numbering space, from [`SymRef::OWN`] up.
    spaces: [(u32, u32); 5],
    short_hashes: &'a [[u8; 8]],
    hashes: &'a [[u8; 16]],
    relocs: Indexed<'a, [u8; RELOC_SIZE]>,
    aux: Indexed<'a, [u8; AUX_SIZE]>,
    data: Indexed<'a, u8>,
    imports: &'a [[u8; 16]],
    packages: &'a [[u8; 8]],
    files: &'a [[u8; 8]],
    ref_flags: &'a [[u8; 10]],
}

/// Items that are divided among the definitions by a table of start positions.
#[derive(Clone, Copy, Debug)]
struct Indexed<'a, T> {
    starts: &'a [[u8; 4]],
    items: &'a [T],
}

impl<'a, T> Indexed<'a, T> {
    fn new(starts: &'a [u8], items: &'a [T], definitions: u32) -> Result<Self, ReadError> {
        let starts: &[[u8; 4]] = records(starts)?;
        let start = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes);
        let is_valid = starts.len() == definitions as usize + 1
            && start(&starts[definitions as usize]) as usize <= items.len()
            && starts
                .iter()
                .zip(&starts[1..])
                .fold(true, |rising, (a, b)| rising & (start(a) <= start(b)));
        if is_valid {
            Ok(Self { starts, items })
        } else {
            Err(ReadError::Corrupt("bad symbol index"))
        }
    }

    /// Empty for a symbol that is only referred to.
    #[inline]
    fn of(&self, symbol: u32) -> &'a [T] {
        match self.starts.get(symbol as usize..symbol as usize + 2) {
            Some(&[start, end]) => {
                &self.items[u32::from_le_bytes(start) as usize..u32::from_le_bytes(end) as usize]
            }
            _ => &[],
        }
    }
}

fn records<const N: usize>(block: &[u8]) -> Result<&[[u8; N]], ReadError> {
    match block.as_chunks() {
        (records, []) => Ok(records),
        _ => Err(ReadError::Corrupt("a block ends inside a record")),
    }
}

/// The `N` bytes at `offset` of a fixed-size record.
#[inline]
fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    *record[offset..].first_chunk().expect("a record has its fields")
}

#[inline]
fn word(record: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(field(record, offset))
}

#[inline]
fn sym_ref(record: &[u8], offset: usize) -> SymRef {
    SymRef { space: word(record, offset), index: word(record, offset + 4) }
}

impl<'a> ObjectFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        if !bytes.starts_with(TEXT_MAGIC) {
            return Err(ReadError::NotObject);
        }
        let text_end = bytes
            .windows(3)
            .position(|window| window == b"\n!\n")
            .ok_or(ReadError::Corrupt("no code"))?;
        let (text, binary) = (&bytes[..=text_end], &bytes[text_end + 3..]);
        let header = binary.get(..HEADER_SIZE).filter(|header| header.starts_with(MAGIC));
        let header = header.ok_or(ReadError::Corrupt("bad header"))?;
        let offsets: [usize; BLOCK_COUNT] =
            std::array::from_fn(|block| word(header, 20 + 4 * block) as usize);
        if !offsets.is_sorted() || offsets[Block::End as usize] > binary.len() {
            return Err(ReadError::Corrupt("truncated, or bad block offsets"));
        }
        let span = |first: Block, last: Block| {
            &binary[offsets[first as usize]..offsets[last as usize + 1]]
        };
        let block = |block: Block| span(block, block);
        let symbols_through =
            |last| Ok(records::<SYMBOL_SIZE>(span(Block::PackageDefs, last))?.len() as u32);
        let starts = [
            symbols_through(Block::PackageDefs)?,
            symbols_through(Block::ShortHashedDefs)?,
            symbols_through(Block::HashedDefs)?,
            symbols_through(Block::NamedDefs)?,
        ];
        let symbols = records(span(Block::PackageDefs, Block::NamedRefs))?;
        let mut spaces = [(0, 0); 5];
        for (space, start, end) in [
            (SymRef::OWN, 0, starts[0]),
            (SymRef::SHORT_HASHED, starts[0], starts[1]),
            (SymRef::HASHED, starts[1], starts[2]),
            (SymRef::NAMED, starts[2], symbols.len() as u32),
        ] {
            spaces[(space - SymRef::OWN) as usize] = (start, end);
        }
        let object = Self {
            text,
            flags: ObjectFlags::from_bits_retain(word(header, 16)),
            fingerprint: field(header, 8),
            binary,
            symbols,
            starts,
            spaces,
            short_hashes: records(block(Block::ShortHashes))?,
            hashes: records(block(Block::Hashes))?,
            relocs: Indexed::new(
                block(Block::RelocIndex),
                records(block(Block::Relocs))?,
                starts[3],
            )?,
            aux: Indexed::new(block(Block::AuxIndex), records(block(Block::Aux))?, starts[3])?,
            data: Indexed::new(block(Block::DataIndex), block(Block::Data), starts[3])?,
            imports: records(block(Block::Imports))?,
            packages: records(block(Block::Packages))?,
            files: records(block(Block::Files))?,
            ref_flags: records(block(Block::RefFlags))?,
        };
        if [object.short_hashes.len(), object.hashes.len()]
            != [0, 1].map(|at| (starts[at + 1] - starts[at]) as usize)
        {
            return Err(ReadError::Corrupt("hashes do not match the hashed symbols"));
        }
        Ok(object)
    }

    /// The lines of the text header up to the first blank one.
    pub fn header_lines(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        header_lines(self.text)
    }

    /// Imported packages and the fingerprints that they had.
    pub fn imports(&self) -> impl Iterator<Item = Result<(&'a str, Fingerprint), ReadError>> {
        self.imports.iter().map(|record| Ok((self.path(record)?, field(record, 8))))
    }

    /// The packages whose own definitions this object refers to by index, as escaped paths. Entry 0
    /// is unused.
    pub fn packages(&self) -> impl Iterator<Item = Result<&'a str, ReadError>> {
        self.packages.iter().map(|record| self.path(record))
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// A source file's name.
    pub fn file(&self, index: usize) -> Result<&'a [u8], ReadError> {
        self.string(self.files.get(index).ok_or(ReadError::Corrupt("bad file index"))?)
    }

    /// Flags that this object adds to symbols that it refers to by index.
    pub fn ref_flags(&self) -> impl Iterator<Item = (SymRef, SymFlags)> {
        let flags =
            |record: &[u8; 10]| SymFlags::from_bits_retain(u16::from_le_bytes(field(record, 8)));
        self.ref_flags.iter().map(move |record| (sym_ref(record, 0), flags(record)))
    }

    pub fn symbol_count(&self) -> u32 {
        self.symbols.len() as u32
    }

    #[inline]
    pub fn own_definitions(&self) -> Range<u32> {
        0..self.starts[0]
    }

    /// Both kinds of content-addressed definition.
    #[inline]
    pub fn hashed_definitions(&self) -> Range<u32> {
        self.starts[0]..self.starts[2]
    }

    #[inline]
    pub fn named_definitions(&self) -> Range<u32> {
        self.starts[2]..self.starts[3]
    }

    #[inline]
    pub fn references(&self) -> Range<u32> {
        self.starts[3]..self.symbol_count()
    }

    /// The index of a symbol that has a record in this object, if `target` is a valid reference to
    /// one.
    #[inline]
    pub fn index_of(&self, target: SymRef) -> Option<u32> {
        let &(start, end) = self.spaces.get(target.space.wrapping_sub(SymRef::OWN) as usize)?;
        (target.index < end - start).then(|| start + target.index)
    }

    /// The record at `index`, which must be below [`symbol_count`](Self::symbol_count).
    #[inline]
    pub fn symbol(&self, index: u32) -> SymbolRecord<'a> {
        SymbolRecord(&self.symbols[index as usize])
    }

    #[inline]
    pub fn name(&self, symbol: SymbolRecord<'_>) -> Result<&'a [u8], ReadError> {
        self.string(symbol.0)
    }

    /// What a content-addressed definition merges by. Symbols of equal hash and size are
    /// interchangeable.
    #[inline]
    pub fn content_hash(&self, index: u32) -> Option<u128> {
        match index.checked_sub(self.starts[1]) {
            Some(at) => self.hashes.get(at as usize).map(|&hash| u128::from_le_bytes(hash)),
            None => Some(
                u64::from_le_bytes(self.short_hashes[index.checked_sub(self.starts[0])? as usize])
                    .into(),
            ),
        }
    }

    /// A symbol's stored bytes. The rest of its size is zero.
    #[inline]
    pub fn data(&self, index: u32) -> &'a [u8] {
        self.data.of(index)
    }

    #[inline]
    pub fn relocs(&self, index: u32) -> Relocs<'a> {
        Relocs(self.relocs.of(index))
    }

    /// The symbols that describe a symbol, leaving out roles that no target of tuco's uses.
    #[inline]
    pub fn aux(&self, index: u32) -> impl Iterator<Item = (AuxKind, SymRef)> + Clone + use<'a> {
        self.aux
            .of(index)
            .iter()
            .filter_map(|record| Some((AuxKind::from_number(record[0])?, sym_ref(record, 1))))
    }

    /// The string that the first 8 bytes of `record` locate.
    #[inline]
    fn string(&self, record: &[u8]) -> Result<&'a [u8], ReadError> {
        let (length, offset) = (word(record, 0) as usize, word(record, 4) as usize);
        self.binary.get(offset..offset + length).ok_or(ReadError::Corrupt("string out of bounds"))
    }

    fn path(&self, record: &[u8]) -> Result<&'a str, ReadError> {
        str::from_utf8(self.string(record)?)
            .map_err(|_| ReadError::Corrupt("import path is not UTF-8"))
    }
}

/// The lines that open an object or a `__.PKGDEF`, up to the first blank one.
pub fn header_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
        .take_while(|line| !line.is_empty() && !line.starts_with(b"$$"))
}

/// The fixed-size part of a symbol.
#[derive(Clone, Copy, Debug)]
pub struct SymbolRecord<'a>(&'a [u8; SYMBOL_SIZE]);

impl SymbolRecord<'_> {
    /// The number of an [`crate::Abi`], or [`FILE_LOCAL_ABI`].
    #[inline]
    pub fn abi(self) -> u16 {
        u16::from_le_bytes(field(self.0, 8))
    }

    #[inline]
    pub fn is_file_local(self) -> bool {
        self.abi() == FILE_LOCAL_ABI
    }

    #[inline]
    pub fn kind(self) -> Option<SymKind> {
        SymKind::from_number(self.0[10])
    }

    #[inline]
    pub fn flags(self) -> SymFlags {
        SymFlags::from_bits_retain(u16::from_le_bytes(field(self.0, 11)))
    }

    #[inline]
    pub fn size(self) -> u32 {
        word(self.0, 13)
    }

    #[inline]
    pub fn align(self) -> u32 {
        word(self.0, 17)
    }
}

/// A symbol's relocations, by rising offset.
#[derive(Clone, Copy, Debug)]
pub struct Relocs<'a>(&'a [[u8; RELOC_SIZE]]);

impl<'a> Relocs<'a> {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = RelocRecord<'a>> {
        self.0.iter().map(RelocRecord)
    }

    /// Like [`at`](Self::at) for a reader that only moves on: it drops those that come before.
    #[inline]
    pub fn advance_to(&mut self, offset: u32) -> Option<RelocRecord<'a>> {
        loop {
            let reloc = RelocRecord(self.0.split_off_first()?);
            if reloc.offset() >= offset && reloc.size() > 0 {
                return Some(reloc).filter(|reloc| reloc.offset() == offset);
            }
        }
    }

    /// The relocation that patches the field at `offset`.
    pub fn at(self, offset: u32) -> Option<RelocRecord<'a>> {
        let first = self.0.partition_point(|record| RelocRecord(record).offset() < offset);
        Relocs(&self.0[first..])
            .iter()
            .take_while(|reloc| reloc.offset() == offset)
            .find(|reloc| reloc.size() > 0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RelocRecord<'a>(&'a [u8; RELOC_SIZE]);

impl RelocRecord<'_> {
    #[inline]
    pub fn offset(self) -> u32 {
        word(self.0, 0)
    }

    #[inline]
    pub fn size(self) -> u8 {
        self.0[4]
    }

    /// The kind's number, for reporting one that is unknown.
    #[inline]
    pub fn kind_number(self) -> u16 {
        u16::from_le_bytes(field(self.0, 5)) & !WEAK_RELOC
    }

    #[inline]
    pub fn kind(self) -> Option<RelocKind> {
        RelocKind::from_number(self.kind_number())
    }

    #[inline]
    pub fn is_weak(self) -> bool {
        u16::from_le_bytes(field(self.0, 5)) & WEAK_RELOC != 0
    }

    #[inline]
    pub fn addend(self) -> i64 {
        i64::from_le_bytes(field(self.0, 7))
    }

    #[inline]
    pub fn target(self) -> SymRef {
        sym_ref(self.0, 15)
    }
}

/// The contents of a function's [`AuxKind::FuncInfo`] symbol.
#[derive(Clone, Copy, Debug, Default)]
pub struct FuncInfo<'a> {
    pub args: i32,
    pub locals: i32,
    pub id: FuncId,
    pub flags: FuncFlags,
    pub start_line: i32,
    files: &'a [[u8; 4]],
    inline_tree: &'a [[u8; 24]],
}

/// A node of an inline tree. See [`crate::InlinedCall`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlineNode {
    pub parent: i32,
    pub file: u32,
    pub line: i32,
    pub callee: SymRef,
    pub parent_pc: u32,
}

impl<'a> FuncInfo<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        fn list<'a, const N: usize>(rest: &mut &'a [u8]) -> Option<&'a [[u8; N]]> {
            let count = word(rest.split_off(..4)?, 0) as usize;
            Some(rest.split_off(..count * N)?.as_chunks().0)
        }
        let parse = || {
            let (fixed, mut rest) = bytes.split_first_chunk::<16>()?;
            Some(Self {
                args: word(fixed, 0) as i32,
                locals: word(fixed, 4) as i32,
                id: FuncId(fixed[8]),
                flags: FuncFlags::from_bits_retain(fixed[9]),
                start_line: word(fixed, 12) as i32,
                files: list(&mut rest)?,
                inline_tree: list(&mut rest)?,
            })
        };
        parse().ok_or(ReadError::Corrupt("truncated function information"))
    }

    /// A copy of `bytes` with other lines. `shifts` has what to add to the first line, and then to
    /// that of each inlined call.
    pub(crate) fn shift_lines(bytes: &[u8], shifts: &[i32]) -> Option<Vec<u8>> {
        let info = FuncInfo::parse(bytes).ok()?;
        if shifts.len() != 1 + info.inline_tree.len() {
            return None;
        }

        let tree_start = 16 + 4 + size_of_val(info.files) + 4;
        let call_lines = (tree_start + 8..).step_by(24);
        let mut shifted = bytes.to_vec();
        for (at, &shift) in [12].into_iter().chain(call_lines).zip(shifts) {
            let line = word(bytes, at).wrapping_add_signed(shift);
            shifted[at..at + 4].copy_from_slice(&line.to_le_bytes());
        }
        Some(shifted)
    }

    /// The indexes of the object's files that the function's code comes from.
    pub fn files(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.files.iter().map(|&index| u32::from_le_bytes(index))
    }

    pub fn inline_tree(&self) -> impl ExactSizeIterator<Item = InlineNode> + use<'a> {
        self.inline_tree.iter().map(|node| InlineNode {
            parent: word(node, 0) as i32,
            file: word(node, 4),
            line: word(node, 8) as i32,
            callee: sym_ref(node, 12),
            parent_pc: word(node, 20),
        })
    }
}
