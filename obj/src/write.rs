//! Turns definitions into the bytes of an object.
//!
//! Symbols and files are numbered in the order in which the definitions mention them, so the output
//! does not depend on the order in which they were interned. Everything outside the object is
//! referred to by name.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use tuco_platform::{Configuration, Release};

use crate::format::{
    AUX_SIZE, AuxKind, BLOCK_COUNT, Block, FILE_LOCAL_ABI, HEADER_SIZE, MAGIC, MAX_SYMBOL_SIZE,
    RELOC_SIZE, SYMBOL_SIZE, SymRef, WEAK_RELOC,
};
use crate::symbols::Body;
use crate::{
    ContentKind, Definition, FileId, Fingerprint, Function, ObjectFlags, PcTableBuilder, Reloc,
    RelocKind, Sym, SymFlags, SymKind, Symbols, fips,
};

/// A package that must be linked with this one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub path: String,
    pub fingerprint: Fingerprint,
}

/// What an object says about itself.
#[derive(Clone, Debug, Default)]
pub struct ObjectHeader<'a> {
    /// From `Configuration::header_line`.
    pub header_line: &'a str,
    /// The import path given to `-p`, unescaped.
    pub package: &'a str,
    /// Left out if empty.
    pub build_id: &'a str,
    /// Whether the package is named `main`.
    pub is_main: bool,
    pub flags: ObjectFlags,
    pub fingerprint: Fingerprint,
    pub imports: &'a [Import],
    /// The package's `//go:cgo_` directives as a line of JSON, or nothing.
    pub cgo_directives: &'a str,
}

impl ObjectHeader<'_> {
    /// The lines that open both members of a compiled package, up to but not including the blank
    /// line.
    pub fn text(&self) -> String {
        let mut text = self.header_line.to_owned();
        if !self.build_id.is_empty() {
            text += &format!("build id {}\n", tuco_text::quote(self.build_id.as_bytes()));
        }
        if self.is_main {
            text += "main\n";
        }
        text
    }
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum WriteError {
    #[error("symbol {0} redeclared")]
    Redeclared(String),
    #[error("{name}: symbol too large ({size} bytes > {MAX_SYMBOL_SIZE} bytes)")]
    SymbolTooLarge { name: String, size: u64 },
    #[error("object file too large (over 4 GiB)")]
    ObjectTooLarge,
}

/// Writes a whole object, text header included. Of several Dupok definitions of one symbol, the
/// largest counts.
pub fn write_object<'a>(
    header: &ObjectHeader<'_>,
    symbols: &'a Symbols,
    definitions: impl IntoIterator<Item = &'a Definition>,
) -> Result<Vec<u8>, WriteError> {
    let mut out = Vec::new();
    append_object(header, symbols, definitions, &mut out).map(|()| out)
}

/// Like [`write_object`], at the end of `out`.
pub fn append_object<'a>(
    header: &ObjectHeader<'_>,
    symbols: &'a Symbols,
    definitions: impl IntoIterator<Item = &'a Definition>,
    out: &mut Vec<u8>,
) -> Result<(), WriteError> {
    let definitions = distinct(symbols, definitions)?;
    let mut writer = Writer::new(header, symbols);
    writer.number_definitions(&definitions);
    for definition in definitions {
        writer.add_definition(definition);
    }
    writer.add_pending_content();
    writer.finish(out)
}

fn distinct<'a>(
    symbols: &Symbols,
    definitions: impl IntoIterator<Item = &'a Definition>,
) -> Result<Vec<&'a Definition>, WriteError> {
    let mut positions = vec![u32::MAX; symbols.len()];
    let mut kept: Vec<&Definition> = Vec::new();
    for definition in definitions {
        let name = || symbols.name(definition.sym).to_owned();
        if size_of_definition(definition) > MAX_SYMBOL_SIZE {
            return Err(WriteError::SymbolTooLarge {
                name: name(),
                size: size_of_definition(definition),
            });
        }
        let position = &mut positions[definition.sym.index()];
        let Some(earlier) = kept.get_mut(*position as usize) else {
            *position = kept.len() as u32;
            kept.push(definition);
            continue;
        };
        match (earlier.flags.contains(SymFlags::DUPOK), definition.flags.contains(SymFlags::DUPOK))
        {
            (false, false) => return Err(WriteError::Redeclared(name())),
            (true, false) => *earlier = definition,
            (true, true) if definition.size > earlier.size => *earlier = definition,
            (_, true) => {}
        }
    }
    Ok(kept)
}

fn size_of_definition(definition: &Definition) -> u64 {
    definition.size.max(definition.data.len() as u64)
}

/// The length and offset of a string.
type StringRef = [u8; 8];

struct Record {
    name: StringRef,
    abi: u16,
    kind: SymKind,
    flags: SymFlags,
    size: u32,
    align: u32,
}

impl Record {
    /// A nameless table that only the linker reads.
    fn table(size: usize) -> Self {
        Self {
            name: [0; 8],
            abi: 0,
            kind: SymKind::Rodata,
            flags: SymFlags::empty(),
            size: size as u32,
            align: 0,
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        let mut bytes = [0; SYMBOL_SIZE];
        bytes[..8].copy_from_slice(&self.name);
        bytes[8..10].copy_from_slice(&self.abi.to_le_bytes());
        bytes[10] = self.kind as u8;
        bytes[11..13].copy_from_slice(&self.flags.bits().to_le_bytes());
        bytes[13..17].copy_from_slice(&self.size.to_le_bytes());
        bytes[17..].copy_from_slice(&self.align.to_le_bytes());
        out.extend_from_slice(&bytes);
    }
}

/// The definitions of one numbering space, encoded.
#[derive(Default)]
struct Space<'a> {
    /// How many indexes have been given out. Definitions arrive later, in index order.
    numbered: u32,
    records: Vec<u8>,
    relocs: Vec<u8>,
    aux: Vec<u8>,
    data: Vec<Cow<'a, [u8]>>,
    /// The number of relocations and of auxiliary entries of each definition.
    counts: Vec<(u32, u32)>,
}

impl<'a> Space<'a> {
    fn next_index(&mut self) -> u32 {
        self.numbered += 1;
        self.numbered - 1
    }

    fn push(&mut self, record: &Record, data: Cow<'a, [u8]>, links: &mut Links) {
        record.encode(&mut self.records);
        self.counts
            .push(((links.relocs.len() / RELOC_SIZE) as u32, (links.aux.len() / AUX_SIZE) as u32));
        self.relocs.append(&mut links.relocs);
        self.aux.append(&mut links.aux);
        self.data.push(data);
    }
}

/// The encoded relocations and auxiliary entries of the symbol being written.
#[derive(Default)]
struct Links {
    relocs: Vec<u8>,
    aux: Vec<u8>,
}

/// A symbol that was numbered when something mentioned it, and is written after the definitions.
enum Pending {
    Content(Sym),
    FuncInfo(Vec<u8>),
    EmptyDwarfInfo,
    FileTable(Vec<u8>),
}

struct Writer<'a, 'h> {
    header: &'h ObjectHeader<'h>,
    symbols: &'a Symbols,
    /// By [`Sym::index`]; nil until the symbol is mentioned.
    refs: Vec<SymRef>,
    own: Space<'a>,
    hashed: Space<'a>,
    named: Space<'a>,
    named_refs: Vec<u8>,
    hashes: Vec<u8>,
    pending: Vec<Pending>,
    links: Links,
    strings: Vec<u8>,
    content_names: [Option<StringRef>; ContentKind::COUNT],
    /// By [`FileId::index`].
    file_numbers: Vec<Option<u32>>,
    files: Vec<StringRef>,
    file_tables: FxHashMap<Vec<u8>, SymRef>,
    table_builder: PcTableBuilder,
    release: &'static Release,
    pc_quantum: u32,
}

impl<'a, 'h> Writer<'a, 'h> {
    fn new(header: &'h ObjectHeader<'h>, symbols: &'a Symbols) -> Self {
        Self {
            header,
            symbols,
            refs: vec![SymRef::NIL; symbols.len()],
            own: Space::default(),
            hashed: Space::default(),
            named: Space::default(),
            named_refs: Vec::new(),
            hashes: Vec::new(),
            pending: Vec::new(),
            links: Links::default(),
            strings: Vec::new(),
            content_names: [None; ContentKind::COUNT],
            file_numbers: vec![None; symbols.file_count()],
            files: Vec::new(),
            file_tables: FxHashMap::default(),
            table_builder: PcTableBuilder::default(),
            release: Configuration::release_in(header.header_line),
            pc_quantum: Configuration::target_in(header.header_line).arch.pc_quantum,
        }
    }

    /// Linkers merge or check only the named space, so whatever another object may also define goes
    /// there.
    fn number_definitions(&mut self, definitions: &[&Definition]) {
        for definition in definitions {
            let flags = definition.flags | self.implied_flags(definition.sym);
            let is_shared =
                flags.intersects(SymFlags::DUPOK | SymFlags::LINKNAME | SymFlags::LINKNAME_STD);
            self.refs[definition.sym.index()] =
                if is_shared && !self.symbols.is_file_local(definition.sym) {
                    SymRef { space: SymRef::NAMED, index: self.named.next_index() }
                } else {
                    SymRef { space: SymRef::OWN, index: self.own.next_index() }
                };
        }
    }

    fn implied_flags(&self, sym: Sym) -> SymFlags {
        let mut flags = self.symbols.marks(sym);
        if self.header.flags.contains(ObjectFlags::FROM_ASSEMBLY)
            || self.symbols.name(sym) == "main.main"
        {
            flags |= SymFlags::LINKNAME;
        }
        flags
    }

    /// The record of a reference to `sym`.
    fn named_record(&mut self, sym: Sym) -> Record {
        let abi = if self.symbols.is_file_local(sym) {
            FILE_LOCAL_ABI
        } else {
            self.symbols.abi(sym) as u16
        };
        let name = self.string(self.symbols.written_name(sym));
        let flags = self.implied_flags(sym).stored_by(self.release);
        Record { name, abi, kind: SymKind::None, flags, size: 0, align: 0 }
    }

    fn add_definition(&mut self, definition: &'a Definition) {
        let name = self.symbols.name(definition.sym);
        let mut record = self.named_record(definition.sym);
        // The loader changes the pointers in a position-independent program, so the FIPS module's
        // sum cannot cover them. They are those of jump tables.
        let is_changed_by_loader = self.header.flags.contains(ObjectFlags::SHARED)
            && definition.kind == SymKind::Rodata
            && definition.relocs.iter().any(|reloc| reloc.kind == RelocKind::Addr);
        let is_file_local = record.abi == FILE_LOCAL_ABI;
        record.kind = if is_changed_by_loader {
            definition.kind
        } else {
            fips::refine_kind(definition.kind, name, is_file_local, self.header.package)
        };
        record.size = size_of_definition(definition) as u32;
        record.align = definition.align;
        record.flags |= definition.flags.stored_by(self.release);
        if definition.kind == SymKind::Rodata {
            if name.strip_prefix("type:").is_some_and(|rest| !rest.starts_with('.')) {
                record.flags |= SymFlags::GO_TYPE;
            } else if name.starts_with("go:itab.") {
                record.flags |= SymFlags::ITAB;
            }
        }
        self.add_relocs(&definition.relocs);
        if definition.go_type.is_some() {
            self.add_aux(AuxKind::GoType, definition.go_type);
        }
        if let Some(function) = &definition.function {
            self.add_function(function, record.size);
        }
        // Linkers patch only stored bytes.
        let patched_end = definition.relocs.iter().filter(|reloc| reloc.size > 0);
        let patched_end =
            patched_end.map(|reloc| reloc.offset as usize + usize::from(reloc.size)).max();
        let mut data = Cow::from(&definition.data);
        if let Some(end) = patched_end.filter(|&end| end > data.len()) {
            data.to_mut().resize(end, 0);
            record.size = record.size.max(end as u32);
        }
        let space = if self.refs[definition.sym.index()].space == SymRef::OWN {
            &mut self.own
        } else {
            &mut self.named
        };
        space.push(&record, data, &mut self.links);
    }

    fn add_relocs(&mut self, relocs: &[Reloc]) {
        let mut relocs = Cow::from(relocs);
        if !relocs.is_sorted_by_key(|reloc| reloc.offset) {
            relocs.to_mut().sort_by_key(|reloc| reloc.offset);
        }
        for reloc in relocs.iter() {
            let mut bytes = [0; RELOC_SIZE];
            bytes[..4].copy_from_slice(&reloc.offset.to_le_bytes());
            bytes[4] = reloc.size;
            bytes[5..7].copy_from_slice(
                &(reloc.kind as u16 | if reloc.weak { WEAK_RELOC } else { 0 }).to_le_bytes(),
            );
            bytes[7..15].copy_from_slice(&reloc.addend.to_le_bytes());
            bytes[15..].copy_from_slice(&encode_ref(self.reference(reloc.target)));
            self.links.relocs.extend_from_slice(&bytes);
        }
    }

    fn add_aux(&mut self, kind: AuxKind, sym: Option<Sym>) {
        let target = self.reference(sym);
        self.add_aux_ref(kind, target);
    }

    fn add_aux_ref(&mut self, kind: AuxKind, target: SymRef) {
        self.links.aux.push(kind as u8);
        self.links.aux.extend_from_slice(&encode_ref(target));
    }

    fn add_function(&mut self, function: &Function, size: u32) {
        let info = self.encode_func_info(function);
        self.pending.push(Pending::FuncInfo(info));
        let index = self.own.next_index();
        self.add_aux_ref(AuxKind::FuncInfo, SymRef { space: SymRef::OWN, index });
        for &sym in &function.funcdata {
            self.add_aux(AuxKind::Funcdata, sym);
        }
        // Go's linker, unless it is given -w, panics on a function that has no DWARF entry of its
        // own.
        self.pending.push(Pending::EmptyDwarfInfo);
        let index = self.own.next_index();
        self.add_aux_ref(AuxKind::DwarfInfo, SymRef { space: SymRef::OWN, index });
        if size == 0 {
            return;
        }
        self.add_pc_table(AuxKind::PcSp, function.pcsp);
        let file_table = self.file_table(&function.pcfile, size);
        self.add_aux_ref(AuxKind::PcFile, file_table);
        self.add_pc_table(AuxKind::PcLine, function.pcline);
        if !function.inline_tree.is_empty() {
            self.add_pc_table(AuxKind::PcInline, function.pcinline);
        }
        for &table in &function.pcdata {
            self.add_pc_table(AuxKind::PcData, table);
        }
    }

    /// Go's linker wants an empty table, not a nil reference, for one that is absent.
    fn add_pc_table(&mut self, kind: AuxKind, table: Option<Sym>) {
        let target = if table.is_some() { self.reference(table) } else { self.file_table(&[], 0) };
        self.add_aux_ref(kind, target);
    }

    fn encode_func_info(&mut self, function: &Function) -> Vec<u8> {
        let mut files: Vec<u32> =
            function.pcfile.iter().map(|&(_, file)| self.file_number(file)).collect();
        files.sort_unstable();
        files.dedup();
        let mut bytes = Vec::with_capacity(24 + 4 * files.len() + 24 * function.inline_tree.len());
        let mut put = |words: &[u32]| {
            words.iter().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()))
        };
        let id_and_flags = u32::from_le_bytes([function.id.0, function.flags.bits(), 0, 0]);
        put(&[
            function.args as u32,
            function.locals as u32,
            id_and_flags,
            function.start_line as u32,
        ]);
        put(&[files.len() as u32]);
        put(&files);
        put(&[function.inline_tree.len() as u32]);
        for call in &function.inline_tree {
            let (file, callee) = (self.file_number(call.file), self.reference(Some(call.callee)));
            put(&[
                call.parent as u32,
                file,
                call.line as u32,
                callee.space,
                callee.index,
                call.parent_pc,
            ]);
        }
        bytes
    }

    fn file_table(&mut self, changes: &[(u32, FileId)], size: u32) -> SymRef {
        for &(pc, file) in changes {
            let number = self.file_number(file);
            self.table_builder.set(pc / self.pc_quantum, number as i32);
        }
        self.table_builder.finish_with(size / self.pc_quantum, |bytes| {
            if let Some(&known) = self.file_tables.get(bytes) {
                return known;
            }
            let table = SymRef { space: SymRef::HASHED, index: self.hashed.next_index() };
            self.file_tables.insert(bytes.to_vec(), table);
            self.pending.push(Pending::FileTable(bytes.to_vec()));
            table
        })
    }

    fn file_number(&mut self, file: FileId) -> u32 {
        let file = self.symbols.unlabeled(file);
        if let Some(number) = self.file_numbers[file.index()] {
            return number;
        }
        let name = self.string(self.symbols.file_name(file));
        self.files.push(name);
        *self.file_numbers[file.index()].insert(self.files.len() as u32 - 1)
    }

    #[inline]
    fn reference(&mut self, sym: Option<Sym>) -> SymRef {
        let Some(sym) = sym else { return SymRef::NIL };
        if self.refs[sym.index()] == SymRef::NIL {
            self.refs[sym.index()] = self.first_reference(sym);
        }
        self.refs[sym.index()]
    }

    fn first_reference(&mut self, sym: Sym) -> SymRef {
        let entry = self.symbols.entry(sym);
        if let Body::Named { .. } = entry.body {
            self.named_record(sym).encode(&mut self.named_refs);
            return SymRef { space: SymRef::NAMED, index: self.named.next_index() };
        }
        self.pending.push(Pending::Content(sym));
        if entry.private {
            SymRef { space: SymRef::OWN, index: self.own.next_index() }
        } else {
            SymRef { space: SymRef::HASHED, index: self.hashed.next_index() }
        }
    }

    /// Content may mention more content, which joins the queue.
    fn add_pending_content(&mut self) {
        while !self.pending.is_empty() {
            for pending in std::mem::take(&mut self.pending) {
                match pending {
                    Pending::Content(sym) => self.add_content(sym),
                    Pending::FuncInfo(bytes) => {
                        self.own.push(&Record::table(bytes.len()), bytes.into(), &mut self.links)
                    }
                    Pending::EmptyDwarfInfo => {
                        let record = Record { kind: SymKind::DwarfFunc, ..Record::table(0) };
                        self.own.push(&record, Cow::default(), &mut self.links);
                    }
                    Pending::FileTable(bytes) => {
                        self.hashes
                            .extend_from_slice(&ContentKind::PcTable.hash(&bytes).to_le_bytes());
                        self.hashed.push(
                            &Record::table(bytes.len()),
                            bytes.into(),
                            &mut self.links,
                        );
                    }
                }
            }
        }
    }

    fn add_content(&mut self, sym: Sym) {
        let entry = self.symbols.entry(sym);
        let Body::Content { kind, bytes, relocs } = &entry.body else {
            unreachable!("only content is queued")
        };
        let name = match self.content_names[*kind as usize] {
            _ if *kind == ContentKind::Constant => self.string(&self.symbols.display_name(sym)),
            Some(name) => name,
            None => self.string(kind.prefix()),
        };
        self.content_names[*kind as usize] = Some(name);
        let mut record =
            Record { name, align: kind.align(bytes.len()), ..Record::table(bytes.len()) };
        self.add_relocs(relocs);
        if entry.private {
            record.abi = FILE_LOCAL_ABI;
            self.own.push(&record, Cow::Borrowed(bytes), &mut self.links);
        } else {
            record.flags = SymFlags::DUPOK | SymFlags::LOCAL;
            self.hashes.extend_from_slice(&entry.hash.to_le_bytes());
            self.hashed.push(&record, Cow::Borrowed(bytes), &mut self.links);
        }
    }

    fn string(&mut self, text: &str) -> StringRef {
        let offset = (HEADER_SIZE + self.strings.len()) as u64;
        self.strings.extend_from_slice(text.as_bytes());
        (text.len() as u64 | offset << 32).to_le_bytes()
    }

    fn finish(mut self, out: &mut Vec<u8>) -> Result<(), WriteError> {
        let header = self.header;
        let imports: Vec<_> =
            header.imports.iter().map(|i| [self.string(&i.path), i.fingerprint]).collect();
        let spaces = [&self.own, &self.hashed, &self.named];
        let counts = || spaces.iter().flat_map(|space| &space.counts);
        let data = || spaces.iter().flat_map(|space| &space.data);
        let reloc_index = running_totals(counts().map(|count| count.0));
        let aux_index = running_totals(counts().map(|count| count.1));
        let data_index = running_totals(data().map(|bytes| bytes.len() as u32));

        let mut blocks: [Vec<&[u8]>; BLOCK_COUNT] = Default::default();
        blocks[Block::Imports as usize] = vec![imports.as_flattened().as_flattened()];
        // Package 0 is never referred to, but has an entry.
        blocks[Block::Packages as usize] = vec![&[0; 8]];
        blocks[Block::Files as usize] = vec![self.files.as_flattened()];
        blocks[Block::PackageDefs as usize] = vec![&self.own.records];
        blocks[Block::HashedDefs as usize] = vec![&self.hashed.records];
        blocks[Block::NamedDefs as usize] = vec![&self.named.records];
        blocks[Block::NamedRefs as usize] = vec![&self.named_refs];
        blocks[Block::Hashes as usize] = vec![&self.hashes];
        blocks[Block::RelocIndex as usize] = vec![reloc_index.as_flattened()];
        blocks[Block::AuxIndex as usize] = vec![aux_index.as_flattened()];
        blocks[Block::DataIndex as usize] = vec![data_index.as_flattened()];
        blocks[Block::Relocs as usize] = spaces.iter().map(|space| &space.relocs[..]).collect();
        blocks[Block::Aux as usize] = spaces.iter().map(|space| &space.aux[..]).collect();
        blocks[Block::Data as usize] = data().map(|bytes| &bytes[..]).collect();
        assemble(header, &self.strings, &blocks, out)
    }
}

fn assemble(
    header: &ObjectHeader<'_>,
    strings: &[u8],
    blocks: &[Vec<&[u8]>; BLOCK_COUNT],
    out: &mut Vec<u8>,
) -> Result<(), WriteError> {
    let mut flags = header.flags;
    if header.package == crate::UNLINKABLE_PACKAGE {
        flags |= ObjectFlags::UNLINKABLE;
    }
    out.extend_from_slice(header.text().as_bytes());
    if !flags.contains(ObjectFlags::FROM_ASSEMBLY) {
        out.push(b'\n');
        if !header.cgo_directives.is_empty() {
            // Go's linker finds them in the second section between `$$` lines.
            let sections = ["\n$$\n\n$$\n\n\n$$  // cgo\n", header.cgo_directives, "\n\n$$\n\n"];
            out.extend_from_slice(sections.concat().as_bytes());
        }
        out.push(b'\n');
    }
    out.extend_from_slice(b"!\n");
    out.extend_from_slice(MAGIC);
    out.extend_from_slice(&header.fingerprint);
    out.extend_from_slice(&flags.bits().to_le_bytes());
    let mut offset = HEADER_SIZE + strings.len();
    for pieces in blocks {
        out.extend_from_slice(
            &u32::try_from(offset).map_err(|_| WriteError::ObjectTooLarge)?.to_le_bytes(),
        );
        offset += pieces.iter().map(|piece| piece.len()).sum::<usize>();
    }
    // Room that is never touched costs nothing, and an archive may go on with small objects.
    out.reserve_exact(offset + offset / 8);
    out.extend_from_slice(strings);
    blocks.iter().flatten().for_each(|piece| out.extend_from_slice(piece));
    Ok(())
}

/// Zero, then the sum after each item. A sum that wraps belongs to an object that is refused as too
/// large.
fn running_totals(items: impl Iterator<Item = u32>) -> Vec<[u8; 4]> {
    let mut total = 0u32;
    let totals = items.map(|item| {
        total = total.wrapping_add(item);
        total
    });
    std::iter::once(0).chain(totals).map(u32::to_le_bytes).collect()
}

fn encode_ref(target: SymRef) -> [u8; 8] {
    (u64::from(target.space) | u64::from(target.index) << 32).to_le_bytes()
}
