//! Keeps one copy of the instances of a generic function that came out the same.
//!
//! Input: the live symbols. Output: for each instance that is left out, the one that stands for it.
//! Invariant: the two differ only in the type arguments in their names and in those of their inlined
//! calls, which tracebacks do not print. Code, lines, stack maps and the descriptors that they use
//! are equal, and what they call is the same or is folded too.
//!
//! Instances may call each other in cycles, so all that look alike start in one class, and classes
//! are split until their members agree in their callees' classes. That is Moore's way to minimize an
//! automaton, with a hash for each class.

mod likeness;
mod name;

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_obj::{Abi, ObjectFlags, SymFlags, SymKind};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use self::likeness::Likeness;
use self::name::without_type_arguments;
use crate::error::Result;
use crate::mark::{Mark, Marks};
use crate::options::Options;
use crate::program::{Object, Program, SymId, Symbol};

/// Profiles and debuggers lose the type arguments of what is folded. With fewer instances of a
/// function than this, those are worth more than the bytes.
const FEWEST_INSTANCES: u32 = 8;

#[derive(Default)]
pub(crate) struct Folds {
    /// By the symbol that is kept.
    classes: FxHashMap<SymId, Class>,
}

pub(crate) struct Class {
    /// What all its members are called, but for their type arguments.
    pub name: Vec<u8>,
    /// Those that are left out, in order.
    pub others: Vec<SymId>,
}

impl Folds {
    /// Each symbol that is left out, and the one that is kept for it, in no order.
    pub fn pairs(&self) -> impl Iterator<Item = (SymId, SymId)> {
        self.classes
            .iter()
            .flat_map(|(&kept, class)| class.others.iter().map(move |&id| (id, kept)))
    }

    /// `None` unless the symbol stands for others too.
    #[inline]
    pub fn class(&self, id: SymId) -> Option<&Class> {
        self.classes.get(&id)
    }

    /// What the executable calls `symbol`, if it is `code` or is inlined there.
    #[inline]
    pub fn name_in<'a>(&self, code: SymId, symbol: Symbol<'_, 'a>) -> Cow<'a, [u8]> {
        name_of(symbol, self.class(code).is_some())
    }
}

/// What the executable calls a function in code that is folded, or is not.
#[inline]
pub(crate) fn name_of<'a>(function: Symbol<'_, 'a>, is_folded: bool) -> Cow<'a, [u8]> {
    if is_folded { without_type_arguments(function.name()).into() } else { function.name().into() }
}

pub(crate) fn find(program: &Program<'_>, marks: &Marks, options: &Options) -> Result<Folds> {
    // Another module may replace one instance and not the other.
    if !options.folds || program.mode.shares_symbols {
        return Ok(Folds::default());
    }

    let candidates = candidates(program, marks);
    let numbers: FxHashMap<_, _> = candidates.iter().copied().zip(0..).collect();
    let measure = |buffer: &mut Vec<u8>, &id: &SymId| {
        Likeness::of(program, program.symbol(id), &numbers, buffer)
    };
    let likenesses = candidates.par_iter().map_init(Vec::new, measure);
    let classes = split(&likenesses.collect::<Result<Vec<_>>>()?);

    let mut folds = Folds::default();
    let mut firsts = FxHashMap::default();
    for (id, class) in candidates.into_iter().zip(classes) {
        let first = *firsts.entry(class).or_insert(id);
        if first != id {
            let name = || without_type_arguments(program.symbol(id).name());
            let new_class = || Class { name: name(), others: Vec::new() };
            folds.classes.entry(first).or_insert_with(new_class).others.push(id);
            marks.set_folded(id);
        }
    }
    Ok(folds)
}

/// The live instances of each function that has many, with their closures and tables, in order.
fn candidates(program: &Program<'_>, marks: &Marks) -> Vec<SymId> {
    let objects = program.objects.par_iter();
    let objects = objects.filter(|object| object.file.flags.contains(ObjectFlags::MAY_FOLD));
    let instances: Vec<_> = objects.flat_map_iter(|object| instances(marks, object)).collect();

    let mut counts = FxHashMap::<_, u32>::default();
    instances.iter().for_each(|&(_, family)| *counts.entry(family).or_default() += 1);
    let of_many = instances.into_iter().filter(|(_, family)| counts[family] >= FEWEST_INSTANCES);
    let of_many = of_many.map(|(id, _)| id);
    of_many.filter(|&id| !is_told_by_address(program, marks, program.symbol(id))).collect()
}

/// Gives each with a hash of the name that it has in common with the function's other instances.
fn instances(marks: &Marks, object: &Object<'_>) -> impl Iterator<Item = (SymId, u64)> {
    let indexes = object.file.own_definitions().chain(object.file.named_definitions());
    let symbols = indexes.map(|index| object.symbol(index));
    let live = symbols
        .filter(|symbol| marks.get(symbol.id()) - Mark::REFLECTED - Mark::DEFERS == Mark::LIVE);
    live.filter(|&symbol| is_instance(symbol))
        .map(|symbol| (symbol.id(), xxh3_64(&without_type_arguments(symbol.name()))))
}

fn is_instance(symbol: Symbol<'_, '_>) -> bool {
    let record = symbol.record();
    let has_kind = match record.kind() {
        Some(SymKind::Text) => record.is_file_local() || symbol.has(SymFlags::DUPOK),
        // A jump table, or the func value of a closure.
        Some(SymKind::Rodata) => record.is_file_local(),
        _ => false,
    };
    has_kind && symbol.is_defined() && name::has_type_arguments(symbol.name())
}

/// Programs tell func values apart by `reflect.Value.Pointer`. With gc that works for instances,
/// their method values and the methods that `reflect` finds. Their closures share code even with gc.
fn is_told_by_address(program: &Program<'_>, marks: &Marks, symbol: Symbol<'_, '_>) -> bool {
    if symbol.record().is_file_local() {
        return false;
    }
    let value = program.names.get(&[symbol.name(), "·f".as_bytes()].concat(), Abi::Abi0 as u16);
    marks.get(symbol.id()).contains(Mark::REFLECTED)
        || symbol.name().ends_with(b"-fm")
        || value.is_some_and(|value| marks.is_live(value))
}

/// Gives each candidate a hash that stands for its class.
fn split(likenesses: &[Likeness]) -> Vec<u128> {
    let mut classes: Vec<_> = likenesses.iter().map(|likeness| likeness.hash).collect();
    // Those that have company, and so may still be parted from it.
    let mut open: Vec<_> = (0..classes.len()).collect();
    let mut count_before = 0;
    let mut bytes = Vec::new();
    loop {
        let mut sizes = FxHashMap::<_, u32>::default();
        open.iter().for_each(|&at| *sizes.entry(classes[at]).or_default() += 1);
        if sizes.len() == count_before {
            return classes;
        }
        open.retain(|&at| sizes[&classes[at]] > 1);
        count_before = sizes.values().filter(|&&size| size > 1).count();

        let refined = open.iter().map(|&at| {
            bytes.clear();
            bytes.extend(classes[at].to_le_bytes());
            for &target in &likenesses[at].targets {
                bytes.extend(classes[target as usize].to_le_bytes());
            }
            xxh3_128(&bytes)
        });
        let refined: Vec<_> = refined.collect();
        open.iter().zip(refined).for_each(|(&at, class)| classes[at] = class);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cycles_fold_unless_they_lead_to_a_difference() {
        // Three cycles of two, each with a way out through a chain. The last chain ends otherwise.
        let cycle = |first: u32, end| {
            let targets = [vec![1], vec![0, 2], vec![3], vec![]];
            [1, 2, 3, end].into_iter().zip(targets).map(move |(hash, targets)| Likeness {
                hash,
                targets: targets.iter().map(|target| first + target).collect(),
            })
        };
        let classes = split(&cycle(0, 4).chain(cycle(4, 4)).chain(cycle(8, 5)).collect::<Vec<_>>());
        assert_eq!(classes[..4], classes[4..8]);
        assert!(classes[8..].iter().all(|class| !classes[..8].contains(class)));
    }
}
