//! Starts the walk from the marks of the last link, so that it visits only the edited objects and
//! what they newly lead to.
//!
//! That gives the marks of a whole walk if all that was live then still must be. So the roots must
//! be the same, each marked name must be defined where it was, and an edited object must have all the
//! [edges](super::edges) that it had. An edit that takes away a reference costs a whole walk.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_debuginfo::Record;
use tuco_obj::Abi;
use tuco_obj::read::ObjectFile;
use xxhash_rust::xxh3::xxh3_64;

use super::{Mark, MethodUses, Reason, Start, edges};
use crate::host::Host;
use crate::load;
use crate::program::{Object, Program, SymId};

/// Comparing an object costs about three walks over it, so that pays only for this share of the
/// program's symbols.
const LARGEST_SHARE: usize = 4;

pub(super) struct Note<'m> {
    objects: Vec<Noted<'m>>,
    /// The hash of a method's name, and the name of its type's descriptor.
    interface_calls: Vec<(u64, &'m [u8])>,
    method_names: Vec<u64>,
    is_reflecting: bool,
    has_lookup: bool,
}

struct Noted<'m> {
    hash: u128,
    origin: (u128, usize),
    /// By index in the object.
    marks: &'m [u8],
}

/// A hash of the roots, and of what else decides the marks besides the objects' symbols.
pub(super) fn key(program: &Program<'_>, roots: &[(SymId, Reason)]) -> u64 {
    let mut bytes = b"marks".to_vec();
    program.mode.shares_symbols.write(&mut bytes);
    for object in &program.objects {
        (object.package.as_bytes(), object.file.flags.bits()).write(&mut bytes);
    }
    for root in roots.iter().map(|&(id, _)| program.symbol(id)) {
        (root.name(), u32::from(root.record().abi())).write(&mut bytes);
    }
    xxh3_64(&bytes)
}

pub(super) fn note(program: &Program<'_>, marks: &[AtomicU8], uses: &MethodUses) -> Vec<u8> {
    let marks: Vec<_> = marks.iter().map(|mark| mark.load(Relaxed)).collect();
    let noted = |object: &Object<'_>| Noted {
        hash: object.hash.unwrap_or_default(),
        origin: object.origin.unwrap_or_default(),
        marks: &marks[object.id_range()],
    };
    let calls = uses.interface_calls.iter().map(|&(name, ty)| (name, program.symbol(ty).name()));
    let note = Note {
        objects: program.objects.iter().map(noted).collect(),
        interface_calls: calls.collect(),
        method_names: uses.names.iter().copied().collect(),
        is_reflecting: uses.is_reflecting,
        has_lookup: uses.has_lookup,
    };

    let mut bytes = Vec::with_capacity(marks.len() + marks.len() / 4);
    note.write(&mut bytes);
    bytes
}

pub(super) fn start(program: &Program<'_>, note: Note<'_>, host: &dyn Host) -> Option<Start> {
    let pairs = program.objects.iter().zip(&note.objects);
    let (same, edited): (Vec<_>, Vec<_>) =
        pairs.partition(|(object, noted)| object.hash == Some(noted.hash));
    let edited_size: usize = edited.iter().map(|(object, _)| object.id_range().len()).sum();
    if edited_size * LARGEST_SHARE > program.id_count() {
        return None;
    }

    // An archive may hold many of them.
    let mut archives = FxHashMap::default();
    for &(_, &Noted { origin: (archive, _), .. }) in &edited {
        if let Entry::Vacant(entry) = archives.entry(archive) {
            entry.insert(load::objects_in(host.earlier_archive(archive)?, program.port)?);
        }
    }
    let carry_over = |&(object, noted): &(&Object<'_>, &Noted<'_>)| {
        let (archive, position) = noted.origin;
        carry_over(program, object, archives[&archive].get(position)?, noted.marks)
    };
    let restore = || {
        let mut marks = vec![0; program.id_count()];
        for (object, noted) in &same {
            marks[object.id_range()].copy_from_slice(noted.marks);
        }
        let is_sound =
            same.iter().all(|(object, noted)| is_canonical(program, object, noted.marks));
        is_sound.then(|| marks.into_iter().map(AtomicU8::new).collect())
    };
    let (raised, marks) =
        rayon::join(|| edited.par_iter().map(carry_over).collect::<Option<Vec<_>>>(), restore);

    let find = |(name, ty)| Some((name, program.names.get(ty, Abi::Abi0 as u16)?));
    let uses = MethodUses {
        interface_calls: note.interface_calls.into_iter().map(find).collect::<Option<_>>()?,
        names: note.method_names.into_iter().collect(),
        is_reflecting: note.is_reflecting,
        has_lookup: note.has_lookup,
    };
    Some(Start { marks: marks?, raised: raised?.concat(), uses })
}

/// Whether no edited object has taken the name of a marked symbol.
fn is_canonical(program: &Program<'_>, object: &Object<'_>, marks: &[u8]) -> bool {
    let [_, bound] = object.fixed_and_bound();
    let mut marked = object.symbols(bound).filter(|symbol| marks[symbol.index as usize] != 0);
    marked.all(|symbol| program.canonical(symbol) == symbol.id())
}

/// The marks that the names of `object` had in `old`, if the edit cannot have taken any away. The
/// object's private symbols get theirs when these are visited.
fn carry_over(
    program: &Program<'_>,
    object: &Object<'_>,
    old: &ObjectFile<'_>,
    old_marks: &[u8],
) -> Option<Vec<(SymId, Mark)>> {
    let mut raised = Vec::new();
    let (mut old_live, mut new_live) = (Vec::new(), Vec::new());
    for index in edges::public_definitions(old) {
        let mark = Mark::from_bits_retain(old_marks[index as usize]);
        if mark.is_empty() {
            continue;
        }

        let record = old.symbol(index);
        let new = program.symbol(program.names.get(old.name(record).ok()?, record.abi())?);
        if new.object.number != object.number {
            return None;
        }
        raised.push((new.id(), mark - Mark::DEFERS));
        if mark.contains(Mark::LIVE) {
            old_live.push(index);
            new_live.push(new.index);
        }
    }

    let (old_edges, new_edges) =
        rayon::join(|| edges::of(old, &old_live), || edges::of(&object.file, &new_live));
    old_edges?.is_subset(&new_edges?).then_some(raised)
}

impl<'m> Record<'m> for Note<'m> {
    fn write(&self, out: &mut Vec<u8>) {
        self.objects.write(out);
        self.interface_calls.write(out);
        self.method_names.write(out);
        (self.is_reflecting, self.has_lookup).write(out);
    }

    fn read(bytes: &mut &'m [u8]) -> Option<Self> {
        let (objects, (interface_calls, method_names)) = Record::read(bytes)?;
        let (is_reflecting, has_lookup) = Record::read(bytes)?;
        Some(Self { objects, interface_calls, method_names, is_reflecting, has_lookup })
    }
}

impl<'m> Record<'m> for Noted<'m> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.hash, (self.origin, self.marks)).write(out);
    }

    fn read(bytes: &mut &'m [u8]) -> Option<Self> {
        Record::read(bytes).map(|(hash, (origin, marks))| Self { hash, origin, marks })
    }
}
