//! A sector's share of each table, whether it is made now or lies in the last link's executable.
//!
//! It is finished in two steps. The first gives its sizes, which decide where all fragments lie. The
//! second gives its bytes, which depend on those places too.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tuco_debuginfo::Record;
use tuco_obj::format::SymRef;
use xxhash_rust::xxh3::xxh3_64;

use super::encode::{Encoded, Encoder};
use super::{ByTable, Entry};
use crate::error::Result;
use crate::mark::Mark;
use crate::memo::Notes;
use crate::program::SymId;

pub(super) struct Fragment<'f> {
    functions: &'f [Entry],
    /// `None` if it is not to be kept.
    key: Option<u64>,
    pub shape: Shape,
    /// If this link has had to make it.
    pub encoded: Option<Encoded>,
}

/// What is noted of a fragment.
#[derive(Default)]
pub(super) struct Shape {
    pub sizes: ByTable<usize>,
    /// The positions of its files among those of all objects.
    pub files: Vec<u32>,
    /// Inlined functions that other objects may define: a function's position in the fragment, and
    /// how its object refers to the callee.
    callees: Vec<(usize, (u32, u32))>,
}

/// A fragment's bytes in one table.
pub(super) enum Share {
    New(Vec<u8>, Option<u64>),
    /// By their key.
    Kept(u64),
}

impl<'f> Fragment<'f> {
    pub fn start(
        encoder: &Encoder<'_, '_>,
        functions: &'f [Entry],
        notes: Option<&Notes<'_>>,
    ) -> Result<Self> {
        let key = notes.and_then(|_| key(encoder, functions));
        if let Some(shape) = key.zip(notes).and_then(|(key, notes)| notes.last.get(key)) {
            return Ok(Self { functions, key, shape, encoded: None });
        }

        let encoded = encoder.run(functions)?;
        let callees = if key.is_some() { callees(encoder, functions)? } else { Vec::new() };
        let shape = Shape { sizes: encoded.sizes(), files: encoded.files(), callees };
        Ok(Self { functions, key, shape, encoded: Some(encoded) })
    }

    /// `places` include the slack.
    pub fn finish(
        self,
        encoder: &Encoder<'_, '_>,
        places: &ByTable<Range<u32>>,
        notes: Option<&Notes<'_>>,
    ) -> Result<ByTable<Share>> {
        let mut keys = None;
        if let Some((key, notes)) = self.key.zip(notes) {
            notes.keep(key, self.shape.to_bytes());
            let all = self.share_keys(key, encoder, places)?;
            if all.iter().all(|&key| notes.written(key).is_some()) {
                return Ok(all.map(Share::Kept));
            }
            keys = Some(all);
        }

        let encoded = self.encoded.map_or_else(|| encoder.run(self.functions), Ok)?;
        let mut keys = keys.into_iter().flatten();
        let tables = encoded.place(encoder.program, self.functions, places);
        Ok(tables.map(|bytes| Share::New(bytes, keys.next())))
    }

    fn share_keys(
        &self,
        key: u64,
        encoder: &Encoder<'_, '_>,
        places: &ByTable<Range<u32>>,
    ) -> Result<ByTable<u64>> {
        let program = encoder.program;
        let mut bytes = key.to_bytes();
        // Nothing refers into the index, and one more function moves all that follows there.
        let [names, pc_tables, _, records, trees] = places;
        for place in [names, pc_tables, records, trees] {
            (place.start, place.end).write(&mut bytes);
        }

        for &(position, (space, index)) in &self.shape.callees {
            let Some(caller) = self.functions[position].0 else { continue };
            let callee = program.target(program.symbol(caller).object, SymRef { space, index })?;
            let info = program.func_info(callee)?;
            info.is_some().write(&mut bytes);
            info.iter().for_each(|info| (info.id.0, info.start_line).write(&mut bytes));
        }

        let hash = xxh3_64(&bytes);
        Ok(std::array::from_fn(|table| xxh3_64(&(hash, table).to_bytes())))
    }
}

/// A hash of all that a fragment depends on, but for its places and what is said of its callees.
fn key(encoder: &Encoder<'_, '_>, functions: &[Entry]) -> Option<u64> {
    let Encoder { program, marks, layout, .. } = *encoder;
    let funcdata_offset = |id: SymId| match layout.offset(id) {
        _ if !marks.get(id).contains(Mark::FUNCDATA) => 0,
        0 => program.symbol(id).is_defined().into(),
        offset => offset + 1,
    };

    let mut bytes = b"functions".to_vec();
    let mut last_object = None;
    for &(id, entry) in functions {
        // Trampolines are rare enough not to be kept.
        let function = program.symbol(id?);
        let object = function.object;
        if last_object.replace(object.number) != Some(object.number) {
            // Only a hash of what came before is carried on, so that the buffer stays small.
            let earlier = xxh3_64(&bytes);
            bytes.clear();
            (earlier, (object.hash?, encoder.first_files[object.number])).write(&mut bytes);
            object.moves.shifts.write(&mut bytes);
            program.write_values(object, &mut bytes, funcdata_offset);
        }

        bytes.extend([function.index, entry].map(u32::to_le_bytes).as_flattened());
        bytes.push(program.folds.class(function.id()).is_some().into());
    }
    Some(xxh3_64(&bytes))
}

fn callees(encoder: &Encoder<'_, '_>, functions: &[Entry]) -> Result<Vec<(usize, (u32, u32))>> {
    let program = encoder.program;
    let mut seen = FxHashSet::default();
    let mut callees = Vec::new();
    for (position, &(id, _)) in functions.iter().enumerate() {
        let Some(function) = id.map(|id| program.symbol(id)) else { continue };
        for node in program.func_info(function)?.unwrap_or_default().inline_tree() {
            let SymRef { space, index } = node.callee;
            if space != SymRef::OWN && seen.insert(program.target_id(function.object, node.callee)?)
            {
                callees.push((position, (space, index)));
            }
        }
    }
    Ok(callees)
}

impl Record<'_> for Shape {
    fn write(&self, out: &mut Vec<u8>) {
        self.sizes.to_vec().write(out);
        self.files.write(out);
        self.callees.write(out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let (sizes, (files, callees)): (Vec<usize>, _) = Record::read(bytes)?;
        Some(Self { sizes: sizes.try_into().ok()?, files, callees })
    }
}
