//! Decides which definition each name means.
//!
//! Input: the loaded packages. Output: a [`Program`] in which every record leads to its canonical
//! symbol. A reference to a name that nothing defines stays its own symbol, and is an error only if
//! live code needs its address.
//!
//! Objects hash their names in parallel, then each shard of the table merges its share in input
//! order. Hashed symbols are left alone: most are dead, and layout merges the rest.

use std::num::NonZeroU32;

use rayon::prelude::*;
use tuco_obj::{SymFlags, SymKind, tagged_hash};
use tuco_tool::Context;

use crate::error::{LinkError, Result};
use crate::linkname;
use crate::load::Inputs;
use crate::options::Options;
use crate::ports::Port;
use crate::program::{Extent, Object, Program, SymId, Symbol};

const SHARDS: usize = 16;

/// 96 bits of a hash of a name and an ABI. They stand for the name, which spares a visit to the
/// other object.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key([u32; 3]);

impl Key {
    #[inline]
    fn new(name: &[u8], abi: u16) -> Self {
        let hash = tagged_hash(abi.into(), name);
        Self([hash as u32, (hash >> 32) as u32, (hash >> 64) as u32])
    }

    fn shard(self) -> usize {
        self.0[2] as usize % SHARDS
    }
}

/// How strong a definition's claim to its name is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// A function that exists only inlined.
    Description,
    /// A variable without contents. It may just declare what assembly or another package defines.
    Declaration,
    /// One of several copies.
    Duplicate,
    Sole,
}

#[derive(Clone, Copy)]
struct Candidate {
    key: Key,
    id: SymId,
    extent: Extent,
    claim: Claim,
    /// Whether it is among its package's own definitions.
    is_own: bool,
}

/// The canonical definition of each name.
#[derive(Default)]
pub(crate) struct NameTable {
    shards: Vec<Shard<SymId>>,
}

/// A table with linear probing and the keys in its slots. Look-ups come in no order, and here each
/// waits for one cache line, where with `hashbrown` and a list of definitions it waited for three.
struct Shard<T>(Vec<(Key, Option<T>)>);

impl<T> Default for Shard<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Shard<T> {
    fn with_room_for(count: usize) -> Self {
        Self(vec![(Key([0; 3]), None); count + count / 2 + 1])
    }

    /// The slot that has `key`, or else the free one where it belongs.
    #[inline]
    fn position(&self, key: Key) -> usize {
        let mut at = ((u64::from(key.0[0]) * self.0.len() as u64) >> 32) as usize;
        while self.0[at].0 != key && self.0[at].1.is_some() {
            at = if at + 1 == self.0.len() { 0 } else { at + 1 };
        }
        at
    }
}

impl NameTable {
    #[inline]
    pub fn get(&self, name: &[u8], abi: u16) -> Option<SymId> {
        let key = Key::new(name, abi);
        let shard = &self.shards[key.shard()];
        shard.0[shard.position(key)].1
    }
}

pub(crate) fn resolve<'a>(
    inputs: Inputs<'a>,
    port: &'static Port,
    options: &Options,
    context: &Context,
) -> Result<Program<'a>> {
    let mut program = Program::new(inputs, port)?;
    let listed = program.objects.par_iter().map(Definitions::list).collect::<Result<Vec<_>>>()?;
    let merged: Vec<_> =
        (0..SHARDS).into_par_iter().map(|shard| Merge::run(&program, &listed, shard)).collect();
    let mut problems = Vec::new();
    for merge in merged {
        program.names.shards.push(merge.shard);
        program.widened.extend(merge.widened);
        merge.displaced.into_iter().for_each(|(from, to)| program.displace(from, to));
        problems.extend(merge.problems);
    }
    program.builtins =
        tuco_obj::builtins(program.release).map(|(name, abi)| program.lookup(&name, abi)).collect();

    let flagged =
        program.objects.par_iter().map(|object| flagged_references(&program, object, options));
    for (flagged, listed) in flagged.collect::<Result<Vec<_>>>()?.into_iter().zip(&listed) {
        for &id in flagged.interface_types.iter().chain(&listed.interface_types) {
            program.interface_types.push(program.canonical(program.symbol(id)));
        }
        problems.extend(flagged.problems);
    }
    if options.strict_dups > 0 {
        let differences = differing_copies(&program);
        if options.strict_dups == 1 {
            differences.iter().for_each(|difference| {
                context.stderr.write(format!("link: warning: {difference}\n"))
            });
        } else {
            problems.extend(differences);
        }
    }
    LinkError::check_all(problems, options.all_errors)?;
    Ok(program)
}

/// The definitions of one object that other objects can name.
struct Definitions {
    /// Ordered by shard, then by id.
    candidates: Vec<Candidate>,
    shard_starts: [u32; SHARDS + 1],
    interface_types: Vec<SymId>,
}

impl Definitions {
    fn list(object: &Object<'_>) -> Result<Self> {
        let file = &object.file;
        let mut unordered = Vec::new();
        let mut shard_starts = [0; SHARDS + 1];
        let mut interface_types = Vec::new();
        for symbol in
            object.symbols(file.own_definitions()).chain(object.symbols(file.named_definitions()))
        {
            let record = symbol.record();
            let kind = record.kind().ok_or_else(|| symbol.corrupt("unknown symbol kind"))?;
            let name = file.name(record).map_err(|error| object.error(error))?;
            if symbol.has(SymFlags::USED_IN_IFACE) {
                interface_types.push(symbol.id());
            }
            if !name.is_empty() && !record.is_file_local() && !kind.is_dwarf() {
                let key = Key::new(name, record.abi());
                let extent = Extent { size: record.size(), align: record.align() };
                let is_own = file.own_definitions().contains(&symbol.index);
                unordered.push(Candidate {
                    key,
                    id: symbol.id(),
                    extent,
                    claim: claim(symbol, kind),
                    is_own,
                });
                shard_starts[key.shard() + 1] += 1;
            }
        }
        (0..SHARDS).for_each(|shard| shard_starts[shard + 1] += shard_starts[shard]);
        let (mut candidates, mut next) = (unordered.clone(), shard_starts);
        for candidate in unordered {
            candidates[next[candidate.key.shard()] as usize] = candidate;
            next[candidate.key.shard()] += 1;
        }
        Ok(Self { candidates, shard_starts, interface_types })
    }

    fn of_shard(&self, shard: usize) -> &[Candidate] {
        &self.candidates[self.shard_starts[shard] as usize..self.shard_starts[shard + 1] as usize]
    }
}

fn claim(symbol: Symbol<'_, '_>, kind: SymKind) -> Claim {
    let is_variable = (SymKind::NoptrData..=SymKind::NoptrBss).contains(&kind);
    if symbol.is_inlined_only() || kind == SymKind::None {
        Claim::Description
    } else if symbol.has(SymFlags::DUPOK) {
        Claim::Duplicate
    } else if is_variable && symbol.data().is_empty() {
        Claim::Declaration
    } else {
        Claim::Sole
    }
}

/// The outcome for one shard.
#[derive(Default)]
struct Merge {
    shard: Shard<SymId>,
    widened: Vec<(SymId, Extent)>,
    displaced: Vec<(SymId, SymId)>,
    problems: Vec<String>,
}

impl Merge {
    fn run(program: &Program<'_>, listed: &[Definitions], shard: usize) -> Self {
        let count = listed.iter().map(|definitions| definitions.of_shard(shard).len()).sum();
        // It leads to positions in `winners`, counted from 1.
        let mut table = Shard::<NonZeroU32>::with_room_for(count);
        let mut winners = Vec::<Candidate>::with_capacity(count);
        let mut merge = Self::default();
        // Each definition that lost, and the position of the winner, which may still change.
        let mut losers = Vec::new();
        for &new in listed.iter().flat_map(|definitions| definitions.of_shard(shard)) {
            let position = table.position(new.key);
            let Some(number) = table.0[position].1 else {
                winners.push(new);
                table.0[position] = (new.key, NonZeroU32::new(winners.len() as u32));
                continue;
            };
            let at = number.get() as usize - 1;
            let old = winners[at];
            if old.is_own && new.is_own && old.claim != Claim::Description {
                // gc may give two of a package's own symbols one name. It refers to them by
                // position.
                continue;
            }
            if (old.claim, new.claim) == (Claim::Sole, Claim::Sole) {
                merge.problems.push(duplicated(program.symbol(old.id), program.symbol(new.id)));
            }
            let rank =
                |candidate: Candidate| (candidate.claim, candidate.extent.size, candidate.is_own);
            let loser =
                if rank(new) > rank(old) { std::mem::replace(&mut winners[at], new) } else { new };
            losers.push((loser, at));
        }
        for (loser, at) in losers {
            let winner = &mut winners[at];
            if loser.is_own {
                merge.displaced.push((loser.id, winner.id));
            } else {
                program.redirect(loser.id, winner.id);
            }
            let size = if loser.claim == Claim::Declaration { loser.extent.size } else { 0 };
            let extent = Extent {
                size: winner.extent.size.max(size),
                align: winner.extent.align.max(loser.extent.align),
            };
            if extent != winner.extent && !program.symbol(winner.id).is_text() {
                winner.extent = extent;
                merge.widened.push((winner.id, extent));
            }
        }

        let id = |number: NonZeroU32| winners[number.get() as usize - 1].id;
        let slots = table.0.into_iter().map(|(key, number)| (key, number.map(id)));
        Self { shard: Shard(slots.collect()), ..merge }
    }
}

fn duplicated(first: Symbol<'_, '_>, second: Symbol<'_, '_>) -> String {
    let [from_first, from_second] = [first, second].map(|symbol| {
        let kind = symbol.record().kind().unwrap_or(SymKind::None);
        format!("{} (type {kind} size {})", symbol.object.package, symbol.record().size())
    });
    format!("duplicated definition of symbol {first}, from {from_second} and {from_first}")
}

/// What the flags on one object's references mean for the program.
struct Flagged {
    interface_types: Vec<SymId>,
    problems: Vec<String>,
}

fn flagged_references<'a>(
    program: &Program<'a>,
    object: &Object<'a>,
    options: &Options,
) -> Result<Flagged> {
    let by_name = object
        .symbols(object.file.references())
        .filter(|symbol| symbol.has(SymFlags::USED_IN_IFACE));
    let mut interface_types: Vec<_> = by_name.map(Symbol::id).collect();
    for (target, _) in
        object.file.ref_flags().filter(|(_, flags)| flags.contains(SymFlags::USED_IN_IFACE))
    {
        interface_types.extend(program.resolve(object, target)?);
    }
    let problems =
        if options.check_linknames { linkname::check(program, object) } else { Vec::new() };
    Ok(Flagged { interface_types, problems })
}

/// Finds the copies of Dupok symbols whose bytes differ from those of the copy that was kept.
fn differing_copies(program: &Program<'_>) -> Vec<String> {
    let copies =
        program.objects.iter().flat_map(|object| object.symbols(object.file.named_definitions()));
    let pairs = copies.map(|copy| (copy, program.symbol(program.canonical(copy))));
    let differing = pairs.filter(|&(copy, kept)| {
        copy.has(SymFlags::DUPOK) && copy.is_defined() && copy.data() != kept.data()
    });
    differing
        .map(|(copy, kept)| {
            format!(
                "duplicate symbol {copy} differs between {} and {}",
                kept.object.package, copy.object.package
            )
        })
        .collect()
}
