//! Lets an object stay valid when code that it took from other packages moves within its file.
//!
//! The lines of an inlined or instantiated body hang on an *anchor*: the line where the compiler
//! was told that the body is declared. An object says where its own package's bodies are, and which
//! of its lines hang on which anchor. If the two disagree, the linker shifts those lines. All this
//! is in one symbol that nothing refers to, so Go's linker ignores it.
//!
//! ```text
//! package   u64
//! declared  count u32, then (declaration u64, line u32), sorted
//! anchors   count u32, then (package u64, declaration u64, line u32)
//! for each function that has anchored lines, where a relocation to it points, in varints:
//!     count, then the anchor of its first line and of each inlined call
//!     count, then (distance from the last pc, the anchor from that pc on)
//! ```
//!
//! Functions count the anchors from 1, and 0 stands for none.

use crate::read::FuncInfo;
use crate::{
    Abi, Definition, FileId, Function, PcTableBuilder, PcTableRuns, Reloc, RelocKind, SymKind,
    Symbols, varint,
};

/// It is one of the first [`SEARCHED`] of an object's own definitions, if the object has it.
pub const SYMBOL: &str = "go:anchors";
pub const SEARCHED: usize = 2;

const DECLARED_SIZE: usize = 12;
const ANCHOR_SIZE: usize = 8 + DECLARED_SIZE;

/// Where a declaration is. The numbers are the keys of export data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub package: u64,
    pub declaration: u64,
    pub line: u32,
}

/// The declarations of a package whose bodies importers may take.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub package: u64,
    /// The key and the line of each, sorted.
    pub lines: Vec<(u64, u32)>,
}

/// The symbol for an object with these definitions, unless it has nothing to say. `anchor_of` leads
/// from the label of a [file](Symbols::labeled_file) to the anchor of its lines.
pub fn write(
    symbols: &Symbols,
    declared: &Declared,
    definitions: &[Definition],
    anchor_of: impl Fn(usize) -> Option<Anchor>,
) -> Option<Definition> {
    let mut anchors = Vec::new();
    let mut numbers = vec![None; symbols.file_count()];
    let mut number = |file: FileId| {
        *numbers[file.index()].get_or_insert_with(|| {
            let Some(anchor) = symbols.file_label(file).and_then(&anchor_of) else { return 0 };
            anchors.push(anchor);
            anchors.len() as u64
        })
    };

    let mut records = Vec::new();
    let mut relocs = Vec::new();
    for definition in definitions {
        let Some(function) = &definition.function else { continue };
        let start = records.len();
        if write_function(function, &mut number, &mut records) {
            relocs.push(Reloc::new(RelocKind::UseType, start as u32, 0, definition.sym, 0));
        } else {
            records.truncate(start);
        }
    }
    if anchors.is_empty() && declared.lines.is_empty() {
        return None;
    }

    let mut data = declared.package.to_le_bytes().to_vec();
    data.extend((declared.lines.len() as u32).to_le_bytes());
    for (declaration, line) in &declared.lines {
        data.extend(declaration.to_le_bytes());
        data.extend(line.to_le_bytes());
    }
    data.extend((anchors.len() as u32).to_le_bytes());
    for anchor in anchors {
        data.extend(anchor.package.to_le_bytes());
        data.extend(anchor.declaration.to_le_bytes());
        data.extend(anchor.line.to_le_bytes());
    }
    relocs.iter_mut().for_each(|reloc| reloc.offset += data.len() as u32);
    data.extend(records);

    let sym = symbols.file_local(SYMBOL, Abi::Abi0);
    Some(Definition { relocs, ..Definition::with_data(sym, SymKind::Rodata, data) })
}

/// Returns whether any of the function's lines has an anchor.
fn write_function(
    function: &Function,
    number: &mut impl FnMut(FileId) -> u64,
    out: &mut Vec<u8>,
) -> bool {
    let mut has_any = false;
    let mut push_anchor = |out: &mut Vec<u8>, file: Option<FileId>| {
        let anchor = file.map_or(0, &mut *number);
        has_any |= anchor != 0;
        varint::push(out, anchor);
    };

    varint::push(out, 1 + function.inline_tree.len() as u64);
    push_anchor(out, function.start_file);
    function.inline_tree.iter().for_each(|call| push_anchor(out, Some(call.file)));

    varint::push(out, function.pcfile.len() as u64);
    let mut last_pc = 0;
    for &(pc, file) in &function.pcfile {
        varint::push(out, (pc - last_pc).into());
        push_anchor(out, Some(file));
        last_pc = pc;
    }
    has_any
}

/// The front of the symbol, read in place.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub package: u64,
    declared: &'a [[u8; DECLARED_SIZE]],
    anchors: &'a [[u8; ANCHOR_SIZE]],
}

impl<'a> Table<'a> {
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        fn list<const N: usize>(data: &[u8]) -> Option<(&[[u8; N]], &[u8])> {
            let (&count, rest) = data.split_first_chunk()?;
            let (items, rest) = rest.split_at_checked(u32::from_le_bytes(count) as usize * N)?;
            Some((items.as_chunks().0, rest))
        }

        let (&package, rest) = data.split_first_chunk()?;
        let (declared, rest) = list(rest)?;
        let (anchors, _) = list(rest)?;
        Some(Self { package: u64::from_le_bytes(package), declared, anchors })
    }

    /// Where one of this package's declarations is.
    pub fn line_of(&self, declaration: u64) -> Option<u32> {
        let at = self.declared.binary_search_by_key(&declaration, |entry| key_in(entry)).ok()?;
        Some(line_in(&self.declared[at]))
    }

    pub fn anchors(&self) -> impl Iterator<Item = Anchor> + use<'a> {
        self.anchors.iter().map(|entry| Anchor {
            package: key_in(entry),
            declaration: key_in(&entry[8..]),
            line: line_in(entry),
        })
    }
}

fn key_in(entry: &[u8]) -> u64 {
    u64::from_le_bytes(*entry.first_chunk().expect("an entry starts with a key"))
}

fn line_in(entry: &[u8]) -> u32 {
    u32::from_le_bytes(*entry.last_chunk().expect("an entry ends with a line"))
}

/// How far the lines of one function have moved. It reuses its buffers for the next.
#[derive(Default)]
pub struct Shifts {
    /// For the first line, and then for each inlined call.
    of_info: Vec<i32>,
    /// From each pc on.
    of_code: Vec<(u32, i32)>,
    builder: PcTableBuilder,
}

impl Shifts {
    /// Reads a function's record, and says whether anything has moved. `by_anchor` has the shift
    /// for each number that a function may give an anchor.
    pub fn read(&mut self, mut record: &[u8], by_anchor: &[i32]) -> Option<bool> {
        let shift = |record: &mut &[u8]| by_anchor.get(varint::take(record)? as usize).copied();

        self.of_info.clear();
        for _ in 0..varint::take(&mut record)? {
            self.of_info.push(shift(&mut record)?);
        }

        self.of_code.clear();
        let mut pc = 0u32;
        for _ in 0..varint::take(&mut record)? {
            pc = pc.checked_add(varint::take(&mut record)?.try_into().ok()?)?;
            self.of_code.push((pc, shift(&mut record)?));
        }

        let of_code = self.of_code.iter().map(|(_, shift)| shift);
        Some(self.of_info.iter().chain(of_code).any(|&shift| shift != 0))
    }

    /// The function's [`FuncInfo`] as the compiler would write it now.
    pub fn apply_to_info(&self, info: &[u8]) -> Option<Vec<u8>> {
        FuncInfo::shift_lines(info, &self.of_info)
    }

    /// The same for its table of lines.
    pub fn apply_to_lines(&mut self, table: &[u8], quantum: u32) -> Vec<u8> {
        let mut changes = self.of_code.iter().copied().peekable();
        let mut shift = 0;
        let mut size = 0;
        for (pcs, line) in PcTableRuns::new(table, quantum) {
            // One run may cover code of two bodies that happened to have the same line.
            self.builder.set(pcs.start / quantum, line.wrapping_add(shift));
            while let Some((pc, next)) = changes.next_if(|&(pc, _)| pc < pcs.end) {
                shift = next;
                self.builder.set(pc.max(pcs.start) / quantum, line.wrapping_add(shift));
            }
            size = pcs.end;
        }
        self.builder.finish_with(size / quantum, <[u8]>::to_vec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(lines: &[(u32, i32)]) -> Vec<u8> {
        let mut builder = PcTableBuilder::default();
        lines.iter().for_each(|&(pc, line)| builder.set(pc, line));
        builder.finish_with(40, <[u8]>::to_vec)
    }

    #[test]
    fn shifted_lines_split_and_join_runs() {
        let symbols = Symbols::default();
        let [own, moved] = [0, 1].map(|label| symbols.labeled_file("a.go", label));
        let function =
            Function { pcfile: vec![(0, own), (10, moved), (20, own)], ..Function::default() };
        let text = Definition {
            function: Some(function.into()),
            ..Definition::new(symbols.func("f"), SymKind::Text)
        };
        let anchor = Anchor { package: 1, declaration: 2, line: 3 };
        let declared = Declared { package: 4, lines: vec![(5, 6), (7, 8)] };
        let anchor_of = |label| (label == 1).then_some(anchor);
        let symbol = write(&symbols, &declared, &[text], anchor_of).unwrap();

        let front = Table::parse(&symbol.data).unwrap();
        assert_eq!((front.package, front.line_of(7), front.line_of(6)), (4, Some(8), None));
        assert_eq!(front.anchors().collect::<Vec<_>>(), [anchor]);

        let record = &symbol.data[symbol.relocs[0].offset as usize..];
        let mut shifts = Shifts::default();
        assert_eq!(shifts.read(record, &[0, 0]), Some(false));
        assert_eq!(shifts.read(record, &[0]), None);
        assert_eq!(shifts.read(record, &[0, 2]), Some(true));
        let shifted = shifts.apply_to_lines(&table(&[(0, 5), (20, 7)]), 1);
        assert_eq!(shifted, table(&[(0, 5), (10, 7)]));
    }
}
