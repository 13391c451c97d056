//! What one unit adds to each section, whether it is made now or was kept from an earlier link.
//!
//! A part is finished in two steps. The first gives its sizes and the types that it wants, which
//! decide where everything lies. The second fills in its references. A kept part serves for the
//! first if it has the same key, and for the second if its references come out as they did then.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_debuginfo::{Record, TypeKey};
use tuco_obj::format::SymRef;
use xxhash_rust::xxh3::xxh3_64;

use super::compress::Share;
use super::entries::{Entries, Target};
use super::fields::Fields;
use super::records::Records;
use super::unit::{Code, Unit};
use super::{Linked, frames, gc};
use crate::error::Result;
use crate::memo::Memo;
use crate::program::Object;

/// The sections that a part has a share in. References can lead into all but the last.
pub(super) const INFO: usize = 0;
pub(super) const LINES: usize = 1;
pub(super) const RANGES: usize = 2;
pub(super) const LOCATIONS: usize = 3;
pub(super) const FRAMES: usize = 4;

/// Where a part's shares start.
pub(super) type Starts = [u32; FRAMES];

#[derive(Clone, Copy)]
pub(super) enum Subject<'p, 'a> {
    /// Some of an object's code, or none, and whether with its constants.
    Code(&'p Object<'a>, Code<'p>, bool),
    Globals,
}

/// What all parts are made with.
#[derive(Clone, Copy)]
pub(super) struct Maker<'r, 'p, 'a> {
    pub linked: Linked<'p, 'a>,
    pub records: &'r [Option<Records<'a>>],
    pub memo: Option<&'r Memo<'p>>,
}

/// The part of a [`Part`] that is kept.
#[derive(Default)]
pub(super) struct Outcome<'m> {
    pub shares: Vec<Share<'m>>,
    /// The unit's first bytes, which end with the offset of its line table, and are not in `shares`.
    /// That offset changes with most edits, and the rest need then not be compressed again.
    head: Vec<u8>,
    /// Those that its entries refer to, each once.
    pub types: Vec<TypeKey>,
    /// A bit for each of its own shares that they refer into.
    own_targets: u8,
    /// A hash of what all those references came to.
    references_hash: u64,
    /// Inlined functions that other objects may define, and a hash of the lines where they start.
    callees: Vec<(u32, u32)>,
    callees_hash: u64,
}

pub(super) struct Part<'p, 'a> {
    subject: Subject<'p, 'a>,
    /// `None` if it is not to be kept.
    pub key: Option<u64>,
    pub outcome: Outcome<'p>,
    head: Option<Share<'p>>,
    /// Whether this link has had to make it.
    pub is_new: bool,
    /// Of a new part, until their references are filled in.
    entries: Entries,
    pub gc_types: gc::TypeNames<'a>,
}

impl<'p, 'a> Maker<'_, 'p, 'a> {
    pub fn start(self, subject: Subject<'p, 'a>) -> Result<Part<'p, 'a>> {
        let key = self.key(subject);
        if let Subject::Code(object, ..) = subject
            && let Some((key, memo)) = key.zip(self.memo)
            && let Some(outcome) = memo.get::<Outcome<'_>>(key)
            && outcome.callees_hash == self.hash_callees(object, &outcome.callees)?
        {
            let (entries, gc_types) = Default::default();
            let (key, head) = (Some(key), outcome.head_share(0));
            return Ok(Part { subject, key, outcome, head, is_new: false, entries, gc_types });
        }

        let (unit, gc_types) = self.unit(subject)?;
        let mut outcome = Outcome::default();
        outcome.note_targets(&unit.entries, self.linked.compresses());
        let mut frames = Default::default();
        if let Subject::Code(object, code, _) = subject {
            frames = frames::entries(self.linked, code)?;
            if key.is_some() {
                outcome.callees = self.callees(object, code)?;
                outcome.callees_hash = self.hash_callees(object, &outcome.callees)?;
            }
        }

        let Unit { entries, lines, line_addresses, ranges, locations } = unit;
        let mut info = Share::default();
        info.size = (entries.bytes.len() - outcome.head.len()) as u64;
        outcome.shares = vec![
            info,
            self.linked.share(lines, || Fields { addresses: line_addresses, offsets: Vec::new() }),
            self.share_of_lists(ranges),
            self.share_of_lists(locations),
            self.linked.share(frames.0, || frames.1),
        ];
        let head = outcome.head_share(0);
        Ok(Part { subject, key, outcome, head, is_new: true, entries, gc_types })
    }

    /// Later units refer to their lists by offset, so there is slack. It reads as empty lists.
    fn share_of_lists(self, mut lists: Vec<u8>) -> Share<'static> {
        if self.linked.compresses() {
            lists
                .resize(self.linked.image.slack().after_compressed(lists.len() as u64) as usize, 0);
        }
        self.linked.share(lists, Fields::default)
    }

    /// Gives the part its share of `.debug_info`.
    pub fn finish(
        self,
        part: &mut Part<'p, 'a>,
        starts: Starts,
        type_offsets: &FxHashMap<TypeKey, u32>,
    ) -> Result<()> {
        let Part { subject, outcome, head, is_new, entries, .. } = part;
        *head = outcome.head_share(starts[LINES]);

        let own = (0..FRAMES).filter(|section| outcome.own_targets >> section & 1 != 0);
        let own = own.map(|section| starts[section]);
        let offsets: Vec<_> =
            own.chain(outcome.types.iter().map(|key| type_offsets[key])).collect();
        let references_hash = xxh3_64(&offsets.to_bytes());
        if !*is_new && references_hash == outcome.references_hash {
            return Ok(());
        }

        let mut entries =
            if *is_new { std::mem::take(entries) } else { self.unit(*subject)?.0.entries };
        entries.resolve(|target| match locate(target) {
            Ok((section, offset)) => starts[section] + offset,
            Err(key) => type_offsets[&key],
        });
        outcome.shares[INFO] = match self.linked.compresses() {
            true => Share::compressed(&entries.bytes[outcome.head.len()..]),
            false => self.linked.share(std::mem::take(&mut entries.bytes), || entries.fields()),
        };
        outcome.references_hash = references_hash;
        *is_new = true;
        Ok(())
    }

    fn unit(self, subject: Subject<'p, 'a>) -> Result<(Unit, gc::TypeNames<'a>)> {
        match subject {
            Subject::Code(object, code, with_constants) => {
                Unit::build(self.linked, object, self.records, code, with_constants)
            }
            Subject::Globals => Ok((Unit::of_globals(self.linked, self.records), Vec::new())),
        }
    }

    /// A hash of all that a unit depends on, but for its references and its callees' lines.
    fn key(self, subject: Subject<'p, 'a>) -> Option<u64> {
        let Subject::Code(object, code, with_constants) = subject else { return None };
        let Linked { program, options, .. } = self.linked;
        let mut bytes = object.hash.filter(|_| self.memo.is_some())?.to_le_bytes().to_vec();

        let goroot = options.goroot.as_deref().unwrap_or_default();
        for text in [object.package, program.version, goroot] {
            text.as_bytes().write(&mut bytes);
        }
        object.moves.shifts.write(&mut bytes);
        (with_constants, code.group_start).write(&mut bytes);
        (self.linked.image.slack() as u8).write(&mut bytes);
        for piece in code.pieces {
            (program.symbol(piece.id).index, (piece.offset, piece.size)).write(&mut bytes);

            // The variables of a folded function depend on all that it stands for.
            let others = program.folds.class(piece.id).map_or(&[][..], |class| &class.others);
            (others.len() as u32).write(&mut bytes);
            for other in others.iter().map(|&id| program.symbol(id)) {
                bytes.extend(other.object.hash?.to_le_bytes());
                other.index.write(&mut bytes);
            }
        }
        Some(xxh3_64(&bytes))
    }

    fn callees(self, object: &Object<'a>, code: Code<'_>) -> Result<Vec<(u32, u32)>> {
        let mut seen = FxHashSet::default();
        let mut callees = Vec::new();
        for piece in code.pieces {
            let info = self.linked.program.func_info(self.linked.program.symbol(piece.id))?;
            for call in info.unwrap_or_default().inline_tree() {
                let callee = (call.callee.space, call.callee.index);
                let is_own = object
                    .file
                    .index_of(call.callee)
                    .is_some_and(|index| object.symbol(index).record().is_file_local());
                callees.extend((!is_own && seen.insert(callee)).then_some(callee));
            }
        }
        Ok(callees)
    }

    fn hash_callees(self, object: &Object<'a>, callees: &[(u32, u32)]) -> Result<u64> {
        let program = self.linked.program;
        let mut bytes = Vec::new();
        for &(space, index) in callees {
            let callee = program.target(object, SymRef { space, index })?;
            program.func_info(callee)?.unwrap_or_default().start_line.write(&mut bytes);
        }
        Ok(xxh3_64(&bytes))
    }
}

/// The share that a reference leads into and the offset there, unless it leads to a type.
fn locate(target: Target) -> std::result::Result<(usize, u32), TypeKey> {
    match target {
        Target::Entry(offset) => Ok((INFO, offset)),
        Target::Lines => Ok((LINES, 0)),
        Target::Ranges(offset) => Ok((RANGES, offset)),
        Target::Locations(offset) => Ok((LOCATIONS, offset)),
        Target::Type(key) => Err(key),
    }
}

impl<'p> Part<'p, '_> {
    pub fn shares(&self, section: usize) -> impl Iterator<Item = &Share<'p>> {
        self.head.iter().filter(move |_| section == INFO).chain([&self.outcome.shares[section]])
    }
}

impl Outcome<'_> {
    fn head_share(&self, lines_offset: u32) -> Option<Share<'static>> {
        let mut head = self.head.clone();
        *head.last_chunk_mut()? = lines_offset.to_le_bytes();
        Some(Share::stored(&head))
    }

    pub fn size(&self) -> u64 {
        self.shares.iter().map(|share| share.size).sum()
    }

    fn note_targets(&mut self, entries: &Entries, splits_head: bool) {
        let mut seen = FxHashSet::default();
        for &(at, target) in &entries.references {
            let end = at as usize + size_of::<u32>();
            match locate(target) {
                Ok((LINES, _)) if splits_head && end <= u16::MAX.into() => {
                    self.head = entries.bytes[..end].to_vec()
                }
                Ok((section, _)) => self.own_targets |= 1 << section,
                Err(key) => self.types.extend(seen.insert(key).then_some(key)),
            }
        }
    }
}

impl<'m> Record<'m> for Outcome<'m> {
    fn write(&self, out: &mut Vec<u8>) {
        self.shares.write(out);
        self.types.write(out);
        (&self.head[..]).write(out);
        (self.own_targets, self.references_hash).write(out);
        self.callees.write(out);
        self.callees_hash.write(out);
    }

    fn read(bytes: &mut &'m [u8]) -> Option<Self> {
        let (shares, types) = Record::read(bytes)?;
        let head = <&[u8]>::read(bytes)?.to_vec();
        let (own_targets, references_hash) = Record::read(bytes)?;
        let (callees, callees_hash) = Record::read(bytes)?;
        Some(Self { shares, head, types, own_targets, references_hash, callees, callees_hash })
    }
}
