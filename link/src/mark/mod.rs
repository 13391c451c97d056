//! Finds the symbols that the program can reach.
//!
//! Input: the resolved program. Output: a [`Mark`] for each symbol.
//!
//! A method that only its type's descriptor mentions lives if the type is converted to an interface
//! and live code calls an interface method of that name and type, names it to `reflect`, or may ask
//! `reflect` for any exported method. The walk is breadth-first with each level in parallel; the
//! result is a fixed point, whatever the order.
//!
//! What only a lookup of a method can lead to is *withheld* until the program is seen to have one:
//! the code for direct calls of methods, and `reflect`'s code for method values.

mod edges;
mod resume;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use bitflags::bitflags;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tuco_obj::format::{AuxKind, ObjectFlags, SymRef};
use tuco_obj::read::RelocRecord;
use tuco_obj::{Abi, RelocKind, SymFlags};
use xxhash_rust::xxh3::xxh3_64;

use crate::descriptor::Descriptor;
use crate::error::{LinkError, Result};
use crate::host::Host;
use crate::inittask::InitOrder;
use crate::linkage::C_ENTRY;
use crate::memo::Notes;
use crate::mode::Product;
use crate::options::Options;
use crate::program::{Object, Program, SymId, Symbol};

/// How many symbols one task visits.
const BATCH: usize = 256;
pub(crate) const DEFER_RETURN: &str = "runtime.deferreturn";
/// The functions that make a `reflect.Method`, or a `reflect.Value` that is a method. Their callers
/// are flagged, but for assembly and for one another.
const LOOKUPS: [&str; 6] = [
    "reflect.(*rtype).Method",
    "reflect.(*rtype).MethodByName",
    "reflect.Value.Method",
    "reflect.Value.MethodByName",
    "reflect.(*Value).Method",
    "reflect.(*Value).MethodByName",
];
/// They serve only a `reflect.Value` that is a method.
const METHOD_VALUE_CODE: [&str; 2] = ["reflect.makeMethodValue", "reflect.callMethod"];

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Mark: u8 {
        const LIVE = 1 << 0;
        /// A type whose values may be held in an interface.
        const IN_INTERFACE = 1 << 1;
        const FUNCDATA = 1 << 2;
        /// It is live, but has the address of another that is [the same](crate::fold).
        const FOLDED = 1 << 3;
        /// A method that `reflect` may hand out as a func value.
        const REFLECTED = 1 << 4;
        /// A function that refers to `runtime.deferreturn`.
        const DEFERS = 1 << 5;
    }
}

/// Why a symbol is live.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Entry,
    /// C or another module may use it.
    Exported,
    InitTask,
    /// The linker points dead references at it.
    Fallback,
    Referenced(SymId),
    /// A method of this type, which an interface call may reach.
    InterfaceMethod(SymId),
    /// A method of this type, whose name live code mentions.
    NamedMethod(SymId),
    /// An exported method of a type, and a function that may look up any method.
    ReflectedMethod(SymId, SymId),
}

pub(crate) struct Marks {
    marks: Vec<AtomicU8>,
    /// Whether the walk started from those of the last link.
    pub were_resumed: bool,
    pub entry: SymId,
    /// Replaces dead methods in itabs, and what was withheld.
    pub unreachable_method: Option<SymId>,
    /// Replaces calls to the initializers of dead maps.
    empty_function: Option<SymId>,
    method_value_code: [Option<SymId>; 2],
    /// Each live symbol in the order found, if the options ask for explanations.
    pub reasons: Vec<(SymId, Reason)>,
}

impl Marks {
    #[inline]
    pub fn get(&self, id: SymId) -> Mark {
        Mark::from_bits_retain(self.marks[id.index()].load(Relaxed))
    }

    #[inline]
    pub fn is_live(&self, id: SymId) -> bool {
        self.get(id).contains(Mark::LIVE)
    }

    /// What a call of a dead function goes to.
    pub fn callee_for(&self, dead: SymId) -> Option<SymId> {
        let is_withheld = self.method_value_code.contains(&Some(dead));
        if is_withheld { self.unreachable_method } else { self.empty_function }
    }

    /// What dead references lead to.
    pub fn stand_ins(&self) -> impl Iterator<Item = Option<SymId>> {
        [self.unreachable_method, self.empty_function].into_iter()
    }

    pub fn set_folded(&self, id: SymId) {
        self.marks[id.index()].fetch_or(Mark::FOLDED.bits(), Relaxed);
    }
}

/// A method of a type that is held in an interface.
struct Method {
    /// Names are compared by hash, since a collision only keeps a method too many.
    name: u64,
    is_exported: bool,
    receiver: SymId,
    /// Its function type, and its code for interface calls and for direct calls.
    parts: [SymId; 3],
}

/// What decides which methods live.
#[derive(Clone, Default, PartialEq)]
struct MethodUses {
    /// The hash of each name, and the function type.
    interface_calls: FxHashSet<(u64, SymId)>,
    names: FxHashSet<u64>,
    is_reflecting: bool,
    has_lookup: bool,
}

/// What a batch of visits turned up.
#[derive(Default)]
struct Findings {
    /// Symbols to visit, and whether as a type that is held in an interface.
    next: Vec<(SymId, bool)>,
    methods: Vec<Method>,
    interface_calls: Vec<(u64, SymId)>,
    method_names: Vec<u64>,
    reflecting_function: Option<SymId>,
    /// Functions of [`METHOD_VALUE_CODE`] that have been marked and not visited.
    withheld: Vec<SymId>,
    reasons: Vec<(SymId, Reason)>,
}

impl Findings {
    fn absorb(&mut self, other: Findings) {
        self.next.extend(other.next);
        self.methods.extend(other.methods);
        self.interface_calls.extend(other.interface_calls);
        self.method_names.extend(other.method_names);
        self.reflecting_function = self.reflecting_function.or(other.reflecting_function);
        self.withheld.extend(other.withheld);
        self.reasons.extend(other.reasons);
    }
}

pub(crate) fn mark(
    program: &Program<'_>,
    init_order: &InitOrder,
    exported: &[SymId],
    options: &Options,
    notes: Option<&Notes<'_>>,
    host: &dyn Host,
) -> Result<Marks> {
    let function = |name| program.lookup(name, Abi::Internal);
    let is_started_by_c =
        program.mode.product == Product::Object && !program.mode.build.is_library();
    let entry_name = if is_started_by_c { C_ENTRY } else { &options.entry };
    let entry = program.lookup(entry_name, Abi::Abi0).or_else(|| function(entry_name));
    let entry = entry.filter(|&id| program.symbol(id).is_defined() && program.symbol(id).is_text());
    let entry =
        entry.ok_or_else(|| LinkError::new(format_args!("missing entry symbol {entry_name:?}")))?;
    let (unreachable_method, empty_function) =
        (function("runtime.unreachableMethod"), function("runtime.mapinitnoop"));

    let mut roots = vec![(entry, Reason::Entry)];
    roots.extend(exported.iter().map(|&id| (id, Reason::Exported)));
    let tasks = init_order.runtime.iter().chain(&init_order.main);
    roots.extend(tasks.map(|&task| (task, Reason::InitTask)));
    let fallbacks = unreachable_method.into_iter().chain(empty_function);
    roots.extend(fallbacks.map(|id| (id, Reason::Fallback)));

    let method_value_code = METHOD_VALUE_CODE.map(function);
    let walk = |start: Start| {
        let marker = Marker {
            program,
            marks: start.marks,
            explains: options.explains(),
            defer_return: function(DEFER_RETURN),
            method_value_code,
        };
        let reflecting_function = start.uses.is_reflecting.then_some(entry);
        let mut found = Findings { reflecting_function, ..Findings::default() };
        let flagged = program.interface_types.iter().map(|&id| (id, Mark::IN_INTERFACE));
        for (id, mark) in flagged.chain(start.raised) {
            marker.raise(id, mark, Reason::Entry, &mut found);
        }
        roots.iter().for_each(|&(id, reason)| marker.raise(id, Mark::LIVE, reason, &mut found));

        let uses = marker.run(&mut found, start.uses)?;
        Ok((marker.marks, uses, found.reasons))
    };

    // A new use of methods concerns types that the last link visited, and this one would not.
    let key = resume::key(program, &roots);
    let start = notes.and_then(|notes| resume::start(program, notes.last.get(key)?, host));
    let resumed = start.and_then(|start| {
        let uses_before = start.uses.clone();
        walk(start).ok().filter(|(_, uses, _)| *uses == uses_before)
    });
    let were_resumed = resumed.is_some();
    let (marks, uses, reasons) = resumed.map_or_else(|| walk(Start::afresh(program)), Ok)?;

    notes.iter().for_each(|notes| notes.keep(key, resume::note(program, &marks, &uses)));
    Ok(Marks {
        marks,
        were_resumed,
        entry,
        unreachable_method,
        empty_function,
        method_value_code,
        reasons,
    })
}

/// What is known before the walk.
struct Start {
    /// Symbols that are live here need no visit.
    marks: Vec<AtomicU8>,
    /// More marks, for symbols that do.
    raised: Vec<(SymId, Mark)>,
    uses: MethodUses,
}

impl Start {
    fn afresh(program: &Program<'_>) -> Self {
        let marks = (0..program.id_count()).map(|_| AtomicU8::new(0)).collect();
        // A debugger finds methods by name, to show and to call them.
        let is_for_debugging =
            |object: &Object<'_>| object.file.flags.contains(ObjectFlags::UNOPTIMIZED);
        let has_lookup =
            program.mode.shares_symbols || program.objects.iter().any(is_for_debugging);
        Self { marks, raised: Vec::new(), uses: MethodUses { has_lookup, ..Default::default() } }
    }
}

struct Marker<'p, 'a> {
    program: &'p Program<'a>,
    marks: Vec<AtomicU8>,
    explains: bool,
    defer_return: Option<SymId>,
    method_value_code: [Option<SymId>; 2],
}

impl<'p, 'a> Marker<'p, 'a> {
    fn run(&self, found: &mut Findings, uses: MethodUses) -> Result<MethodUses> {
        let MethodUses { mut interface_calls, names: mut method_names, mut has_lookup, .. } = uses;
        // No compiler flags these themselves, or the assembly that calls them.
        let lookups = LOOKUPS.map(|name| self.program.lookup(name, Abi::Internal));
        let is_live = |id: &SymId| self.marks[id.index()].load(Relaxed) & Mark::LIVE.bits() != 0;

        let mut exported = Vec::new();
        let mut direct_code = Vec::new();
        while !found.next.is_empty() {
            while !found.next.is_empty() {
                self.visit_level(found)?;
            }
            interface_calls.extend(found.interface_calls.drain(..));
            method_names.extend(found.method_names.drain(..));
            let mut waiting = std::mem::take(&mut found.methods);
            waiting.retain(|method| {
                let reason = match found.reflecting_function {
                    _ if interface_calls.contains(&(method.name, method.parts[0])) => {
                        Reason::InterfaceMethod(method.receiver)
                    }
                    _ if method_names.contains(&method.name) => {
                        Reason::NamedMethod(method.receiver)
                    }
                    // Another module may call any method.
                    _ if self.program.mode.shares_symbols => {
                        Reason::InterfaceMethod(method.receiver)
                    }
                    Some(function) if method.is_exported => {
                        Reason::ReflectedMethod(method.receiver, function)
                    }
                    _ => return true,
                };
                let [signature, through_interface, direct] = method.parts;
                self.raise(signature, Mark::LIVE, reason, found);
                self.raise(through_interface, Mark::LIVE, reason, found);
                direct_code.extend((direct != through_interface).then_some((direct, reason)));
                exported.extend(method.is_exported.then_some((method.name, direct)));
                false
            });
            found.methods = waiting;

            has_lookup |= found.reflecting_function.is_some()
                || !method_names.is_empty()
                || lookups.iter().flatten().any(is_live);
            if has_lookup {
                for (code, reason) in direct_code.drain(..) {
                    self.raise(code, Mark::LIVE, reason, found);
                }
                for id in std::mem::take(&mut found.withheld) {
                    self.visit(id, false, found)?;
                }
            }
        }

        for &id in &found.withheld {
            self.marks[id.index()].store(0, Relaxed);
            found.reasons.retain(|&(live, _)| live != id);
        }

        for (name, code) in exported {
            if found.reflecting_function.is_some() || method_names.contains(&name) {
                self.marks[code.index()].fetch_or(Mark::REFLECTED.bits(), Relaxed);
            }
        }
        let is_reflecting = found.reflecting_function.is_some();
        Ok(MethodUses { interface_calls, names: method_names, is_reflecting, has_lookup })
    }

    fn visit_level(&self, found: &mut Findings) -> Result<()> {
        let mut level = std::mem::take(&mut found.next);
        // In id order, each object is read from front to back.
        sort_by_id(&mut level, self.program.id_count());
        // Explanations take one thread, so that the same chain is found every time.
        if self.explains || level.len() <= BATCH {
            return self.visit_all(&level, found);
        }
        let batches = level.par_chunks(BATCH).map(|batch| {
            let mut found = Findings::default();
            self.visit_all(batch, &mut found).map(|()| found)
        });
        batches.collect::<Result<Vec<_>>>()?.into_iter().for_each(|batch| found.absorb(batch));
        Ok(())
    }

    fn visit_all(&self, symbols: &[(SymId, bool)], found: &mut Findings) -> Result<()> {
        symbols.iter().for_each(|&(id, _)| self.program.symbol(id).prefetch());
        for &(id, in_interface) in symbols {
            match self.method_value_code.contains(&Some(id)) {
                true => found.withheld.push(id),
                false => self.visit(id, in_interface, found)?,
            }
        }
        Ok(())
    }

    /// Adds to a symbol's mark. A live symbol is visited once, and once more if it turns out to be
    /// in an interface.
    #[inline(always)]
    fn raise(&self, id: SymId, mark: Mark, reason: Reason, found: &mut Findings) {
        let cell = &self.marks[id.index()];
        if cell.load(Relaxed) & mark.bits() == mark.bits() {
            return;
        }
        let old = Mark::from_bits_retain(cell.fetch_or(mark.bits(), Relaxed));
        let news = mark - old;
        if (old | mark).contains(Mark::LIVE) && news.intersects(Mark::LIVE | Mark::IN_INTERFACE) {
            found.next.push((id, (old | mark).contains(Mark::IN_INTERFACE)));
        }
        if self.explains && news.contains(Mark::LIVE) {
            found.reasons.push((id, reason));
        }
    }

    fn visit(&self, id: SymId, in_interface: bool, found: &mut Findings) -> Result<()> {
        let symbol = self.program.symbol(id);
        let in_interface = in_interface || self.program.mode.shares_symbols;
        let in_interface = in_interface && symbol.has(SymFlags::GO_TYPE);
        let mut relocs = symbol.relocs().iter();
        let mut previous = None;
        while let Some(reloc) = relocs.next() {
            let before = previous.replace(reloc);
            match reloc.kind() {
                _ if reloc.is_weak() => {}
                Some(RelocKind::UseType | RelocKind::InitOrder) => {}
                Some(RelocKind::MethodOff) => {
                    let (Some(through_interface), Some(direct)) = (relocs.next(), relocs.next())
                    else {
                        return Err(symbol.corrupt("a method needs three R_METHODOFF relocations"));
                    };
                    if in_interface {
                        self.note_method(
                            symbol,
                            before,
                            [reloc, through_interface, direct],
                            found,
                        )?;
                    }
                }
                Some(
                    kind @ (RelocKind::UseIface
                    | RelocKind::UseIfaceMethod
                    | RelocKind::UseNamedMethod),
                ) => {
                    self.note_use(symbol, kind, reloc, found)?;
                }
                _ => {
                    let Some(target) = self.program.resolve(symbol.object, reloc.target())? else {
                        continue;
                    };
                    if Some(target) == self.defer_return {
                        self.marks[id.index()].fetch_or(Mark::DEFERS.bits(), Relaxed);
                    }

                    // `reflect` can get from a type to its components, and put those in interfaces.
                    let inherits = in_interface
                        && reloc.target().space != SymRef::HASHED
                        && self.program.symbol(target).has(SymFlags::GO_TYPE);
                    let mark = if inherits { Mark::LIVE | Mark::IN_INTERFACE } else { Mark::LIVE };
                    self.raise(target, mark, Reason::Referenced(id), found);
                }
            }
        }
        // Data has the flag if it is the func value of a lookup.
        if symbol.has(SymFlags::REFLECT_METHOD) {
            found.reflecting_function.get_or_insert(symbol.id());
        }
        if symbol.is_text() { self.visit_function(symbol, found) } else { Ok(()) }
    }

    fn visit_function(&self, function: Symbol<'p, 'a>, found: &mut Findings) -> Result<()> {
        let mark = Mark::LIVE | Mark::FUNCDATA;
        for (_, target) in function.aux().filter(|&(kind, _)| kind == AuxKind::Funcdata) {
            if let Some(target) = self.program.resolve(function.object, target)? {
                self.raise(target, mark, Reason::Referenced(function.id()), found);
            }
        }
        Ok(())
    }

    fn note_method(
        &self,
        receiver: Symbol<'p, 'a>,
        before: Option<RelocRecord<'_>>,
        relocs: [RelocRecord<'_>; 3],
        found: &mut Findings,
    ) -> Result<()> {
        let part = |at: usize| self.program.target_id(receiver.object, relocs[at].target());
        let parts = [part(0)?, part(1)?, part(2)?];
        // In `abi.Method` the name comes just before the type.
        let name_offset = relocs[0].offset().wrapping_sub(4);
        let descriptor = Descriptor::new(self.program, receiver, receiver)?;
        let name = match before.filter(|name| name.offset() == name_offset && name.size() > 0) {
            Some(name) => {
                descriptor.name_in(self.program.target(receiver.object, name.target())?)?
            }
            None => descriptor.name_at(name_offset)?,
        };
        // The method's results may be put in interfaces by `reflect`.
        self.raise(parts[0], Mark::IN_INTERFACE, Reason::Referenced(receiver.id()), found);
        found.methods.push(Method {
            name: xxh3_64(name.text),
            is_exported: name.is_exported,
            receiver: receiver.id(),
            parts,
        });
        Ok(())
    }

    fn note_use(
        &self,
        user: Symbol<'p, 'a>,
        kind: RelocKind,
        reloc: RelocRecord<'_>,
        found: &mut Findings,
    ) -> Result<()> {
        let target =
            Descriptor::new(self.program, self.program.target(user.object, reloc.target())?, user)?;
        match kind {
            RelocKind::UseIface => {
                let converted =
                    if target.symbol.has(SymFlags::ITAB) { target.itab_type()? } else { target };
                self.raise(
                    converted.symbol.id(),
                    Mark::IN_INTERFACE,
                    Reason::Referenced(user.id()),
                    found,
                );
            }
            RelocKind::UseIfaceMethod => {
                let method = reloc.addend() as u32;
                let (name, signature) =
                    (target.name_at(method)?, target.target_at(method.wrapping_add(4))?);
                found.interface_calls.push((xxh3_64(name.text), signature.id()));
            }
            _ => found.method_names.push(xxh3_64(target.symbol.data())),
        }
        Ok(())
    }
}

/// A radix sort in two passes, unless the level is too short to pay for the counters.
fn sort_by_id(level: &mut [(SymId, bool)], id_count: usize) {
    let bits = id_count.ilog2() / 2 + 1;
    if level.len() < 1 << bits >> 2 {
        return level.sort_unstable_by_key(|&(id, _)| id);
    }

    let pass = |from: &[(SymId, bool)], to: &mut [(SymId, bool)], shift: u32| {
        let digit = |id: SymId| id.index() >> shift & ((1 << bits) - 1);
        let mut next = vec![0u32; (1 << bits) + 1];
        from.iter().for_each(|&(id, _)| next[digit(id) + 1] += 1);
        (1..next.len()).for_each(|at| next[at] += next[at - 1]);
        for &entry in from {
            let place = &mut next[digit(entry.0)];
            to[*place as usize] = entry;
            *place += 1;
        }
    };
    let mut spare = level.to_vec();
    pass(level, &mut spare, 0);
    pass(&spare, level, bits);
}
