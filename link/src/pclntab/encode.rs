//! Encodes a run of functions: their names, pc tables, records and inline trees.
//!
//! Batches of them are encoded in parallel, and then joined. Offsets count from the start of the
//! run's own tables, until [`Encoded::place`] is told where those lie.

use std::borrow::Cow;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_obj::Abi;
use tuco_obj::format::AuxKind;
use tuco_obj::read::FuncInfo;
use tuco_platform::frame::{FUNCDATA_INL_TREE, PCDATA_INL_TREE_INDEX};

use super::pc_tables::{self, Gatherer, Joined};
use super::{ByTable, Entry};
use crate::error::{LinkError, Result};
use crate::fold;
use crate::group::Group;
use crate::layout::Layout;
use crate::mark::{DEFER_RETURN, Mark, Marks};
use crate::program::{Program, SymId, Symbol};

/// The words of `runtime._func`, which its pcdata and funcdata offsets follow.
const RECORD_WORDS: usize = 11;
/// Where both `runtime._func` and `runtime.inlinedCall` hold the offset of a name.
const NAME_WORD: usize = 1;
/// Where it holds the offsets of the three tables that every function has, and how many more it has.
const TABLE_WORDS: Range<usize> = 4..7;
const PCDATA_COUNT_WORD: usize = 7;
/// How many different pc tables a function adds to its batch, roughly.
const TABLES_PER_FUNCTION: usize = 4;
/// `runtime.inlinedCall`: the callee's id, its name, the pc of the call, the callee's first line.
const INLINE_NODE_WORDS: usize = 4;
/// A function's entry offset and the offset of its record.
pub(super) const INDEX_ENTRY_WORDS: usize = 2;
const NO_FUNCDATA: u32 = u32::MAX;
const ISLAND_NAME: &[u8] = b"go:trampolines";
/// How many functions one task encodes.
const BATCH: usize = 512;

pub(super) struct Encoded {
    batches: Vec<Batch>,
    pc_tables: Joined,
    /// Of inlined functions that are not in the run. They follow the names of those that are.
    callee_names: Vec<u8>,
}

/// The encoded form of consecutive functions. Offsets that depend on other batches are added once
/// all are encoded.
#[derive(Default)]
struct Batch {
    records: Vec<u32>,
    /// Where each function's record starts in `records`.
    record_starts: Vec<u32>,
    /// Where `records` holds an offset into `inline_trees`.
    tree_fields: Vec<u32>,
    inline_trees: Vec<u32>,
    /// The callee of each node of `inline_trees`.
    callees: Vec<Mention>,
    /// Of the functions' own names. The records count from the first.
    names_size: u32,
    /// Positions among the files of all objects.
    files: Vec<u32>,
    /// The bytes that each function adds to the table, and the number of its object.
    sizes: Vec<(u32, u32)>,
}

impl Encoded {
    pub fn sizes(&self) -> ByTable<usize> {
        let sum = |of: fn(&Batch) -> usize| self.batches.iter().map(of).sum::<usize>();
        [
            sum(|batch| batch.names_size as usize) + self.callee_names.len(),
            self.pc_tables.bytes.len(),
            sum(|batch| 4 * INDEX_ENTRY_WORDS * batch.record_starts.len()),
            sum(|batch| 4 * batch.records.len()),
            sum(|batch| 4 * batch.inline_trees.len()),
        ]
    }

    /// The positions of its files among those of all objects.
    pub fn files(&self) -> Vec<u32> {
        let mut files: Vec<_> =
            self.batches.iter().flat_map(|batch| &batch.files).copied().collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// How many bytes describe the functions of an object, with its number.
    pub fn sizes_by_object(&self) -> impl Iterator<Item = (u32, u32)> {
        self.batches.iter().flat_map(|batch| &batch.sizes).chain(&self.pc_tables.sizes).copied()
    }

    /// The bytes of each table, for the `places` that they have in theirs.
    pub fn place(
        mut self,
        program: &Program<'_>,
        functions: &[Entry],
        places: &ByTable<Range<u32>>,
    ) -> ByTable<Vec<u8>> {
        let [names_at, pc_tables_at, _, records_at, trees_at] = places.clone().map(|it| it.start);
        let mut tables = places.clone().map(|place| vec![0; place.len()]);
        let [names, pc_tables, index, records, inline_trees] = &mut tables;
        pc_tables[..self.pc_tables.bytes.len()].copy_from_slice(&self.pc_tables.bytes);
        let offsets = self.pc_tables.offsets.iter_mut().flatten();
        offsets.filter(|offset| **offset != 0).for_each(|offset| *offset += pc_tables_at);

        let mut room = Room {
            names,
            index,
            records,
            inline_trees,
            first_name: names_at,
            name_offset: names_at,
            record_offset: records_at,
            tree_offset: trees_at,
        };
        let rooms: Vec<_> = self.batches.iter().map(|batch| room.take(batch)).collect();
        room.names[..self.callee_names.len()].copy_from_slice(&self.callee_names);

        let inputs = functions.par_chunks(BATCH).zip(&self.pc_tables.offsets);
        self.batches.par_iter_mut().zip(rooms).zip(inputs).for_each(
            |((batch, room), (functions, offsets))| room.fill(program, batch, functions, offsets),
        );
        tables
    }
}

/// The bytes that are set aside for some batches, and the offsets by which records refer to them.
struct Room<'r> {
    names: &'r mut [u8],
    index: &'r mut [u8],
    records: &'r mut [u8],
    inline_trees: &'r mut [u8],
    /// Where the names of the whole run start.
    first_name: u32,
    name_offset: u32,
    record_offset: u32,
    tree_offset: u32,
}

impl<'r> Room<'r> {
    /// Splits off the room for the first batch.
    fn take(&mut self, batch: &Batch) -> Self {
        let split = |bytes: &mut &'r mut [u8], size| {
            bytes.split_off_mut(..size).expect("the room is that of all batches")
        };
        let first = Self {
            names: split(&mut self.names, batch.names_size as usize),
            index: split(&mut self.index, 4 * INDEX_ENTRY_WORDS * batch.record_starts.len()),
            records: split(&mut self.records, 4 * batch.records.len()),
            inline_trees: split(&mut self.inline_trees, 4 * batch.inline_trees.len()),
            ..*self
        };
        self.name_offset += batch.names_size;
        self.record_offset += first.records.len() as u32;
        self.tree_offset += first.inline_trees.len() as u32;
        first
    }

    /// `offsets` leads from the numbers of the batch's pc tables to their places.
    fn fill(self, program: &Program<'_>, batch: &mut Batch, functions: &[Entry], offsets: &[u32]) {
        let index = self.index.chunks_mut(4 * INDEX_ENTRY_WORDS);
        for ((&start, &(id, entry)), index) in batch.record_starts.iter().zip(functions).zip(index)
        {
            put_words(index, &[entry, self.record_offset + 4 * start]);

            let record = &mut batch.records[start as usize..];
            let name = own_name(program, id);
            self.names[record[NAME_WORD] as usize..][..name.len()].copy_from_slice(&name);
            record[NAME_WORD] += self.name_offset;

            let pcdata = RECORD_WORDS..RECORD_WORDS + record[PCDATA_COUNT_WORD] as usize;
            TABLE_WORDS.chain(pcdata).for_each(|at| record[at] = offsets[record[at] as usize]);
        }
        for &field in &batch.tree_fields {
            batch.records[field as usize] += self.tree_offset;
        }
        for node in batch.inline_trees.chunks_mut(INLINE_NODE_WORDS) {
            node[NAME_WORD] += self.first_name;
        }
        put_words(self.records, &batch.records);
        put_words(self.inline_trees, &batch.inline_trees);
    }
}

#[inline]
fn own_name<'a>(program: &Program<'a>, function: Option<SymId>) -> Cow<'a, [u8]> {
    function.map_or(ISLAND_NAME.into(), |id| program.folds.name_in(id, program.symbol(id)))
}

/// Fills in all that inline trees say of callees. Returns the names that no function has for its
/// own, which go at `names_end`. `name_starts` is by batch.
fn describe_callees(
    program: &Program<'_>,
    layout: &Layout,
    functions: &[Entry],
    batches: &mut [Batch],
    (name_starts, names_end): (&[u32], u32),
) -> Result<Vec<u8>> {
    let code_starts = Group::Text.section().groups.iter();
    let code_starts: Vec<_> = code_starts.map(|&group| layout.offset_in_section(group)).collect();
    let mut names = Vec::new();
    let mut described = FxHashMap::default();
    let mut describe = |Mention { id, is_folded }, batches: &[Batch]| {
        let function = program.symbol(id);
        let info = program.func_info(function)?.ok_or_else(|| {
            LinkError::new(format_args!("inlined function {function} missing func info"))
        })?;

        let position = code_starts.iter().find_map(|&start| {
            let entry = start as u32 + layout.offset(id);
            let at = functions.binary_search_by_key(&entry, |function| function.1).ok()?;
            (functions[at].0 == Some(id)).then_some(at)
        });
        let name = match position.filter(|_| is_folded == program.folds.class(id).is_some()) {
            Some(at) => {
                let batch = &batches[at / BATCH];
                let record = batch.record_starts[at % BATCH] as usize;
                name_starts[at / BATCH] + batch.records[record + NAME_WORD]
            }
            None => names_end + add_name(&mut names, &fold::name_of(function, is_folded)),
        };
        Ok([info.id.0.into(), name, info.start_line as u32])
    };

    for number in 0..batches.len() {
        for (node, callee) in std::mem::take(&mut batches[number].callees).into_iter().enumerate() {
            let [id, name, start_line] = match described.entry(callee) {
                Occupied(entry) => *entry.get(),
                Vacant(entry) => *entry.insert(describe(callee, batches)?),
            };
            let node = &mut batches[number].inline_trees[node * INLINE_NODE_WORDS..];
            (node[0], node[NAME_WORD], node[3]) = (id, name, start_line);
        }
    }
    Ok(names)
}

#[inline]
fn put_words(bytes: &mut [u8], words: &[u32]) {
    let fields = bytes.as_chunks_mut().0.iter_mut();
    fields.zip(words).for_each(|(field, word)| *field = word.to_le_bytes());
}

/// A function that an inline tree names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mention {
    id: SymId,
    /// The code serves several instances, so the name has no type arguments.
    is_folded: bool,
}

#[inline]
fn add_name(names: &mut Vec<u8>, name: &[u8]) -> u32 {
    let offset = names.len() as u32;
    names.extend_from_slice(name);
    names.push(0);
    offset
}

pub(super) struct Encoder<'p, 'a> {
    pub program: &'p Program<'a>,
    pub marks: &'p Marks,
    pub layout: &'p Layout,
    defer_return: Option<SymId>,
    /// Where each object's files start among those of all, and then where the last one's end.
    pub first_files: Vec<u32>,
}

impl<'p, 'a> Encoder<'p, 'a> {
    pub fn new(program: &'p Program<'a>, marks: &'p Marks, layout: &'p Layout) -> Self {
        let mut first_files = vec![0];
        for object in &program.objects {
            first_files.push(first_files[object.number] + object.file.file_count() as u32);
        }
        let defer_return = program.lookup(DEFER_RETURN, Abi::Internal);
        Self { program, marks, layout, defer_return, first_files }
    }

    pub fn run(&self, functions: &[Entry]) -> Result<Encoded> {
        let batches = functions.par_chunks(BATCH).map(|batch| self.encode_batch(batch));
        let (mut batches, tables): (Vec<_>, Vec<_>) = batches.collect::<Result<_>>()?;
        let mut names_end = 0;
        let mut name_starts = Vec::with_capacity(batches.len());
        for batch in &batches {
            name_starts.push(names_end);
            names_end += batch.names_size;
        }

        let Self { program, layout, .. } = self;
        let (pc_tables, callee_names) = rayon::join(
            || pc_tables::join(tables.iter()),
            || {
                describe_callees(
                    program,
                    layout,
                    functions,
                    &mut batches,
                    (&name_starts, names_end),
                )
            },
        );
        Ok(Encoded { batches, pc_tables: pc_tables?, callee_names: callee_names? })
    }

    /// The records hold each pc table's number in the batch, until the tables have their places.
    fn encode_batch(&self, functions: &[Entry]) -> Result<(Batch, pc_tables::Batch<'p>)> {
        let mut batch = Batch {
            records: Vec::with_capacity(functions.len() * 2 * RECORD_WORDS),
            ..Batch::default()
        };
        let mut gatherer = Gatherer::with_capacity(functions.len() * TABLES_PER_FUNCTION);
        let mut tables = Tables::default();
        let ids = functions.iter().filter_map(|&(id, _)| id);
        ids.for_each(|id| self.program.symbol(id).prefetch_aux());
        for &(id, entry) in functions {
            let name = batch.names_size;
            let name_size = own_name(self.program, id).len() + 1;
            batch.names_size += name_size as u32;
            let Some(id) = id else {
                // Without tables, the runtime neither preempts it nor unwinds through it.
                batch.record_starts.push(batch.records.len() as u32);
                batch.records.extend([entry, name]);
                batch.records.extend([0; RECORD_WORDS - 2]);
                continue;
            };
            let function = self.program.symbol(id);
            let words_before = batch.records.len() + batch.inline_trees.len();
            self.read_tables(function, &mut tables, &mut gatherer)?;
            self.encode(function, [entry, name], &mut tables, &mut batch)?;
            let words =
                batch.records.len() + batch.inline_trees.len() - words_before + INDEX_ENTRY_WORDS;
            batch.sizes.push(((4 * words + name_size) as u32, function.object.number as u32));
        }
        Ok((batch, gatherer.finish()))
    }

    fn encode(
        &self,
        function: Symbol<'p, 'a>,
        [entry, name]: [u32; 2],
        tables: &mut Tables,
        batch: &mut Batch,
    ) -> Result<()> {
        let info = self.program.func_info(function)?.unwrap_or_default();
        let has_inline_tree = info.inline_tree().len() > 0;
        if has_inline_tree {
            set(&mut tables.pcdata, PCDATA_INL_TREE_INDEX, tables.pcinline, 0);
            set(
                &mut tables.funcdata,
                FUNCDATA_INL_TREE,
                4 * batch.inline_trees.len() as u32,
                NO_FUNCDATA,
            );
            self.encode_inline_tree(function, &info, batch)?;
        }
        // The runtime takes entries past the end as absent.
        let pcdata = trim(&tables.pcdata, 0);
        let funcdata = trim(&tables.funcdata, NO_FUNCDATA);
        let funcdata_count =
            u8::try_from(funcdata.len()).map_err(|_| function.corrupt("too much funcdata"))?;

        batch.record_starts.push(batch.records.len() as u32);
        let record: [u32; RECORD_WORDS] = [
            entry,
            name,
            info.args as u32,
            self.defer_return_offset(function)?,
            tables.pcsp,
            tables.pcfile,
            tables.pcline,
            pcdata.len() as u32,
            self.use_files(function, &info, &mut batch.files)?,
            info.start_line as u32,
            u32::from_le_bytes([info.id.0, info.flags.bits(), 0, funcdata_count]),
        ];
        batch.records.extend_from_slice(&record);
        batch.records.extend_from_slice(pcdata);
        if has_inline_tree {
            batch.tree_fields.push((batch.records.len() + FUNCDATA_INL_TREE) as u32);
        }
        batch.records.extend_from_slice(funcdata);
        Ok(())
    }

    fn read_tables(
        &self,
        function: Symbol<'p, 'a>,
        tables: &mut Tables,
        gatherer: &mut Gatherer<'p>,
    ) -> Result<()> {
        tables.clear();
        let object = function.object.number;
        for (kind, target) in function.aux() {
            let number = match kind {
                AuxKind::PcSp => &mut tables.pcsp,
                AuxKind::PcFile => &mut tables.pcfile,
                AuxKind::PcLine => &mut tables.pcline,
                AuxKind::PcInline => &mut tables.pcinline,
                AuxKind::PcData => tables.pcdata.push_mut(0),
                AuxKind::Funcdata => {
                    let data = self.program.resolve(function.object, target)?;
                    tables.funcdata.push(
                        data.map_or(Ok(NO_FUNCDATA), |id| self.funcdata_offset(function, id))?,
                    );
                    continue;
                }
                _ => continue,
            };
            *number = match function.moved_table(kind) {
                Some(bytes) => gatherer.add(bytes, object),
                None => {
                    let table = self.program.resolve(function.object, target)?;
                    table.map_or(0, |id| gatherer.add_symbol(self.program, id, object))
                }
            };
        }
        Ok(())
    }

    fn funcdata_offset(&self, function: Symbol<'_, '_>, id: SymId) -> Result<u32> {
        if let offset @ 1.. = self.layout.offset(id) {
            return Ok(offset);
        }
        match self.program.symbol(id) {
            data if data.is_defined() => Ok(0),
            // Assembly refers to argument maps that exist only if Go declares the function.
            _ if function.object.is_assembly() => Ok(NO_FUNCDATA),
            data => Err(LinkError::new(self.program.undefined(function, data))),
        }
    }

    fn encode_inline_tree(
        &self,
        function: Symbol<'p, 'a>,
        info: &FuncInfo<'_>,
        batch: &mut Batch,
    ) -> Result<()> {
        let is_folded = self.program.folds.class(function.id()).is_some();
        for node in info.inline_tree() {
            batch.inline_trees.extend_from_slice(&[0, 0, node.parent_pc, 0]);
            let callee = self.program.target_id(function.object, node.callee)?;
            batch.callees.push(Mention { id: callee, is_folded });
        }
        Ok(())
    }

    /// Where a recovered panic resumes: at the first call of `deferreturn`.
    fn defer_return_offset(&self, function: Symbol<'p, 'a>) -> Result<u32> {
        if !self.marks.get(function.id()).contains(Mark::DEFERS) {
            return Ok(0);
        }

        let arch = self.program.port.arch;
        for call in
            function.relocs().iter().filter(|reloc| reloc.kind_number() == arch.direct_call as u16)
        {
            if self.program.resolve(function.object, call.target())? == self.defer_return {
                // Where pcs are not offsets, a marker comes first and has the pc.
                if call.size() == 0 {
                    return Ok(call.addend() as u32);
                }
                return Ok(call.offset().wrapping_sub(arch.direct_call_offset));
            }
        }
        Ok(0)
    }

    /// Notes the function's files, and returns where those of its object start.
    fn use_files(
        &self,
        function: Symbol<'_, '_>,
        info: &FuncInfo<'_>,
        used: &mut Vec<u32>,
    ) -> Result<u32> {
        let first = self.first_files[function.object.number];
        for file in info.files() {
            if file as usize >= function.object.file.file_count() {
                return Err(function.corrupt("bad file index"));
            }
            used.extend(Some(first + file).filter(|file| used.last() != Some(file)));
        }
        Ok(first)
    }
}

/// The numbers of one function's pc tables, and the offsets of its funcdata.
#[derive(Default)]
struct Tables {
    pcsp: u32,
    pcfile: u32,
    pcline: u32,
    pcinline: u32,
    pcdata: Vec<u32>,
    funcdata: Vec<u32>,
}

impl Tables {
    fn clear(&mut self) {
        (self.pcsp, self.pcfile, self.pcline, self.pcinline) = (0, 0, 0, 0);
        self.pcdata.clear();
        self.funcdata.clear();
    }
}

fn set(list: &mut Vec<u32>, index: usize, value: u32, absent: u32) {
    list.resize(list.len().max(index + 1), absent);
    list[index] = value;
}

fn trim(list: &[u32], absent: u32) -> &[u32] {
    &list[..list.iter().rposition(|&value| value != absent).map_or(0, |last| last + 1)]
}
