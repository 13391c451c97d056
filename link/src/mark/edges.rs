//! All that the walk can learn from an object, in terms that do not depend on how it numbers its
//! symbols.
//!
//! An *edge* is a hash of a public symbol's name and of one thing that it does: it refers to a name,
//! directly or through private symbols, or it is a descriptor with certain contents. What a visit
//! heeds must be an edge here too.

use rustc_hash::FxHashSet;
use tuco_obj::format::{AuxKind, SymRef};
use tuco_obj::read::ObjectFile;
use tuco_obj::{RelocKind, SymFlags, tagged_hash};
use xxhash_rust::xxh3::xxh3_64;

const DESCRIPTOR: SymFlags = SymFlags::GO_TYPE.union(SymFlags::ITAB);
/// Many public symbols may share one large private graph. The comparison gives up after this many
/// steps for each symbol of the object.
const STEPS_PER_SYMBOL: usize = 16;

#[derive(Clone, Copy)]
enum Edge {
    Reference,
    Funcdata,
    Conversion,
    InterfaceCall,
    NamedMethod,
    Reflects,
    UsedInInterface,
    Descriptor,
}

/// The definitions that other objects can name.
pub(super) fn public_definitions(file: &ObjectFile<'_>) -> impl Iterator<Item = u32> {
    let definitions = file.own_definitions().chain(file.named_definitions());
    definitions.filter(|&index| public_name(file, index).is_some())
}

/// `live` are public definitions. `None` means that the object has something that no edge can say.
pub(super) fn of(file: &ObjectFile<'_>, live: &[u32]) -> Option<FxHashSet<u64>> {
    let count = file.symbol_count() as usize;
    let mut edges = Edges {
        file,
        all: FxHashSet::default(),
        source: 0,
        visitors: vec![u32::MAX; count],
        steps_left: STEPS_PER_SYMBOL * count,
    };

    // Other objects read descriptors even if those are dead.
    for index in public_definitions(file).chain(file.references()) {
        let flags = file.symbol(index).flags();
        edges.source = identity(file, index)?;
        if flags.contains(SymFlags::USED_IN_IFACE) {
            edges.add(Edge::UsedInInterface, 0, 0);
        }
        if flags.intersects(DESCRIPTOR) {
            edges.add(Edge::Descriptor, contents(file, index)?, flags.bits().into());
        }
    }

    let others = live.iter().filter(|&&index| !file.symbol(index).flags().intersects(DESCRIPTOR));
    others.copied().try_for_each(|index| edges.follow(index))?;
    Some(edges.all)
}

struct Edges<'f, 'a> {
    file: &'f ObjectFile<'a>,
    all: FxHashSet<u64>,
    /// The identity of the public symbol whose edges are being added.
    source: u64,
    /// For each symbol, the public one from which it was last reached.
    visitors: Vec<u32>,
    steps_left: usize,
}

impl Edges<'_, '_> {
    fn add(&mut self, edge: Edge, target: u64, detail: u64) {
        let words = [self.source, edge as u64, target, detail].map(u64::to_le_bytes);
        self.all.insert(xxh3_64(words.as_flattened()));
    }

    fn follow(&mut self, public: u32) -> Option<()> {
        let file = self.file;
        self.source = identity(file, public)?;
        let mut pending = vec![public];
        while let Some(index) = pending.pop() {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let flags = file.symbol(index).flags();
            if flags.intersects(DESCRIPTOR) {
                return None;
            }
            if flags.contains(SymFlags::REFLECT_METHOD) {
                self.add(Edge::Reflects, 0, 0);
            }

            let relocs = file.relocs(index).iter().filter(|reloc| !reloc.is_weak());
            let relocs = relocs.filter_map(|reloc| {
                let (edge, detail) = match reloc.kind() {
                    Some(RelocKind::UseType | RelocKind::InitOrder | RelocKind::MethodOff) => {
                        return None;
                    }
                    Some(RelocKind::UseIface) => (Edge::Conversion, 0),
                    Some(RelocKind::UseIfaceMethod) => (Edge::InterfaceCall, reloc.addend() as u64),
                    Some(RelocKind::UseNamedMethod) => (Edge::NamedMethod, 0),
                    _ => (Edge::Reference, 0),
                };
                Some((edge, reloc.target(), detail))
            });
            let funcdata = file.aux(index).filter(|&(kind, _)| kind == AuxKind::Funcdata);
            let uses = relocs.chain(funcdata.map(|(_, target)| (Edge::Funcdata, target, 0)));

            for (edge, target, detail) in uses.filter(|&(_, target, _)| target != SymRef::NIL) {
                let target = file.index_of(target)?;
                let is_plain = matches!(edge, Edge::Reference | Edge::Funcdata);
                if !is_plain || public_name(file, target).is_some() {
                    self.add(edge, identity(file, target)?, detail);
                } else if std::mem::replace(&mut self.visitors[target as usize], public) != public {
                    pending.push(target);
                }
            }
        }
        Some(())
    }
}

fn public_name<'a>(file: &ObjectFile<'a>, index: u32) -> Option<&'a [u8]> {
    let record = file.symbol(index);
    if record.is_file_local() || file.hashed_definitions().contains(&index) {
        return None;
    }
    file.name(record).ok().filter(|name| !name.is_empty())
}

/// What stands for a symbol in every object. A private one has nothing of the kind.
fn identity(file: &ObjectFile<'_>, index: u32) -> Option<u64> {
    let hash = match public_name(file, index) {
        Some(name) => tagged_hash(file.symbol(index).abi().into(), name),
        None if file.hashed_definitions().contains(&index) => file.content_hash(index)?,
        None => return None,
    };
    Some(hash as u64)
}

fn contents(file: &ObjectFile<'_>, index: u32) -> Option<u64> {
    let mut bytes = file.data(index).to_vec();
    for reloc in file.relocs(index).iter() {
        let kind = u64::from(reloc.kind_number()) << 1 | u64::from(reloc.is_weak());
        let target = identity(file, file.index_of(reloc.target())?)?;
        let words = [kind << 32 | u64::from(reloc.offset()), reloc.addend() as u64, target];
        bytes.extend(words.map(u64::to_le_bytes).as_flattened());
    }
    Some(xxh3_64(&bytes))
}
