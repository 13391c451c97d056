//! The loaded objects as one numbered set of symbols.
//!
//! Every symbol record of every object has an id, so nothing is copied to give it one. Records that
//! name the same symbol lead to one *canonical* id, and later phases see only those.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::hint::{black_box, select_unpredictable};
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use tuco_obj::format::{AuxKind, SymRef};
use tuco_obj::read::{FuncInfo, ObjectFile, RelocRecord, Relocs, SymbolRecord};
use tuco_obj::{Abi, ObjectFlags, PcTableRuns, SymFlags, SymKind, tagged_hash};
use tuco_platform::Release;

use crate::cgo::Directives;
use crate::error::{LinkError, Result};
use crate::fold::Folds;
use crate::load::Inputs;
use crate::mode::Mode;
use crate::moves::{Moved, Moves};
use crate::native::object::Member;
use crate::ports::Port;
use crate::resolve::NameTable;

/// Each object's ids start at a multiple of this, so that a small table leads from an id to its
/// object.
const ID_BLOCK: u32 = 64;

/// A symbol. Ids follow the order of the inputs, so sorting by them is deterministic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SymId(NonZeroU32);

impl SymId {
    #[inline]
    fn new(number: u32) -> Self {
        Self(NonZeroU32::new(number).unwrap_or(NonZeroU32::MAX))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize
    }
}

pub(crate) struct Object<'a> {
    pub file: ObjectFile<'a>,
    /// The position of this object in the program.
    pub number: usize,
    pub package: &'a str,
    /// Stands for the object's bytes, in results that outlast the link.
    pub hash: Option<u128>,
    /// The hash of its archive, and its position among the objects there.
    pub origin: Option<(u128, usize)>,
    archive: PathBuf,
    first_id: u32,
    /// The ids of the own definitions of each package that this object refers into.
    package_ids: Vec<Range<u32>>,
    /// Symbols below this index are their own canonical symbols.
    first_bound: u32,
    /// A spare entry, and then the canonical id of each other symbol, or zero if it has not been
    /// looked up yet.
    bindings: Vec<AtomicU32>,
    pub moves: Moves,
}

impl<'a> Object<'a> {
    #[inline]
    pub fn symbol(&self, index: u32) -> Symbol<'_, 'a> {
        Symbol { object: self, index }
    }

    pub fn symbols(&self, indexes: Range<u32>) -> impl Iterator<Item = Symbol<'_, 'a>> {
        indexes.map(|index| self.symbol(index))
    }

    pub fn all_symbols(&self) -> impl Iterator<Item = Symbol<'_, 'a>> {
        self.symbols(0..self.file.symbol_count())
    }

    /// Where its symbols are in a table that is indexed by [`SymId::index`].
    pub fn id_range(&self) -> Range<usize> {
        self.first_id as usize..(self.first_id + self.file.symbol_count()) as usize
    }

    /// The symbols that are certain to be their own canonical symbols, and then the others.
    pub fn fixed_and_bound(&self) -> [Range<u32>; 2] {
        [0..self.first_bound, self.first_bound..self.file.symbol_count()]
    }

    /// The canonical id of the symbol at `index`, if that is known yet.
    #[inline]
    fn bound(&self, index: u32) -> Option<SymId> {
        // References of both kinds come in no order, so this does without a branch.
        let bound = self.binding(index).load(Relaxed);
        let number = select_unpredictable(index < self.first_bound, self.first_id + index, bound);
        NonZeroU32::new(number).map(SymId)
    }

    #[inline]
    fn binding(&self, index: u32) -> &AtomicU32 {
        &self.bindings[(index + 1).saturating_sub(self.first_bound) as usize]
    }

    pub fn is_assembly(&self) -> bool {
        self.file.flags.contains(ObjectFlags::FROM_ASSEMBLY)
    }

    #[cold]
    pub fn error(&self, problem: impl Display) -> LinkError {
        LinkError::file(&self.archive, problem)
    }
}

/// A view of one symbol record.
#[derive(Clone, Copy)]
pub(crate) struct Symbol<'p, 'a> {
    pub object: &'p Object<'a>,
    pub index: u32,
}

impl<'p, 'a> Symbol<'p, 'a> {
    #[inline]
    pub fn id(self) -> SymId {
        SymId::new(self.object.first_id + self.index)
    }

    #[inline]
    pub fn record(self) -> SymbolRecord<'a> {
        self.object.file.symbol(self.index)
    }

    /// Resolution refuses a definition whose name is out of bounds. A reference with such a name is
    /// undefined.
    #[inline]
    pub fn name(self) -> &'a [u8] {
        self.object.file.name(self.record()).unwrap_or_default()
    }

    pub fn text_name(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name())
    }

    #[inline]
    pub fn has(self, flags: SymFlags) -> bool {
        self.record().flags().intersects(flags)
    }

    #[inline]
    pub fn is_text(self) -> bool {
        self.record().kind().is_some_and(SymKind::is_text)
    }

    #[inline]
    pub fn is_hashed(self) -> bool {
        self.object.file.hashed_definitions().contains(&self.index)
    }

    /// Whether this is only the description of a function that inline trees mention.
    #[inline]
    pub fn is_inlined_only(self) -> bool {
        self.record().size() == 0 && self.is_text() && self.has(SymFlags::DUPOK)
    }

    /// Whether the symbol has something to put at an address.
    #[inline]
    pub fn is_defined(self) -> bool {
        self.index < self.object.file.references().start
            && self.record().kind() != Some(SymKind::None)
            && !self.is_inlined_only()
    }

    #[inline]
    pub fn data(self) -> &'a [u8] {
        self.object.file.data(self.index)
    }

    #[inline]
    pub fn relocs(self) -> Relocs<'a> {
        self.object.file.relocs(self.index)
    }

    #[inline]
    pub fn aux(self) -> impl Iterator<Item = (AuxKind, SymRef)> + Clone + use<'a> {
        self.object.file.aux(self.index)
    }

    /// The corrected tables of a function, if any of its lines have moved.
    #[inline]
    pub fn moved(self) -> Option<&'p Moved> {
        self.object.moves.functions.get(&self.index)
    }

    #[inline]
    pub fn moved_table(self, kind: AuxKind) -> Option<&'p [u8]> {
        if kind == AuxKind::PcLine { self.moved().map(|moved| &moved.lines[..]) } else { None }
    }

    /// Starts loading what a visit will read. Objects are far larger than the caches, and in a loop
    /// over many symbols these loads overlap, where those of the visits would each wait for the
    /// last.
    #[inline]
    pub fn prefetch(self) {
        self.prefetch_relocs();
        self.prefetch_aux();
    }

    #[inline]
    pub fn prefetch_relocs(self) {
        black_box(self.relocs().iter().next().map(RelocRecord::offset));
    }

    #[inline]
    pub fn prefetch_aux(self) {
        black_box((self.record().size(), self.aux().next()));
    }

    /// Reports a record that no compiler or assembler would write.
    #[cold]
    pub fn corrupt(self, problem: impl Display) -> LinkError {
        self.object.error(format_args!("corrupt object: {self}: {problem}"))
    }
}

impl Display for Symbol<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            [] => write!(f, "{}.<symbol {}>", self.object.package, self.index),
            _ => f.write_str(&self.text_name()),
        }
    }
}

/// The size and alignment of a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Extent {
    pub size: u32,
    pub align: u32,
}

pub(crate) struct Program<'a> {
    pub port: &'static Port,
    pub mode: Mode,
    pub objects: Vec<Object<'a>>,
    /// C's objects, in the order of their packages.
    pub native_members: Vec<Member<'a>>,
    pub cgo: Directives,
    /// The Go version that the objects were compiled for.
    pub version: &'a str,
    pub release: &'static Release,
    /// The object of each block of ids.
    block_objects: Vec<u32>,
    /// The few own definitions that gave way to another, such as variables that assembly fills in.
    displaced: FxHashMap<SymId, SymId>,
    pub names: NameTable,
    pub builtins: Vec<Option<SymId>>,
    /// Symbols that another declaration makes larger or more aligned than their definition says.
    pub widened: FxHashMap<SymId, Extent>,
    /// Types that some object flags as converted to an interface.
    pub interface_types: Vec<SymId>,
    /// Empty until the live symbols are known.
    pub folds: Folds,
}

impl<'a> Program<'a> {
    /// Numbers the symbols. Each is its own canonical symbol until [`crate::resolve`] says
    /// otherwise.
    pub fn new(inputs: Inputs<'a>, port: &'static Port) -> Result<Self> {
        let mut objects = Vec::new();
        let mut native_members = Vec::new();
        let mut block_objects = vec![0];
        let mut package_ids = FxHashMap::default();
        for package in inputs.packages {
            let compiled = objects.len() + package.compiled_object();
            native_members.extend(package.native_members);
            for (member, file) in (0..).zip(package.objects) {
                let (number, first_id) = (objects.len(), block_objects.len() as u32 * ID_BLOCK);
                if first_id.checked_add(file.symbol_count() + ID_BLOCK).is_none() {
                    return Err(LinkError::new("too many symbols"));
                }
                block_objects
                    .extend((0..file.symbol_count().div_ceil(ID_BLOCK)).map(|_| number as u32));
                if number == compiled {
                    package_ids.insert(
                        tuco_obj::path_to_prefix(package.path),
                        first_id..first_id + file.own_definitions().end,
                    );
                }
                let (archive, package_ids) = (package.file.clone(), Vec::new());
                let definitions = file.named_definitions().map(|index| first_id + index);
                let bindings =
                    [0].into_iter().chain(definitions).chain(file.references().map(|_| 0));
                let bindings = bindings.map(AtomicU32::new).collect();
                let first_bound = file.named_definitions().start;
                let origin = package.hash.map(|hash| (hash, member as usize));
                let hash = package.hash.map(|hash| match tuco_obj::part::label(file.text) {
                    Some((of_part, _)) => of_part,
                    None => tagged_hash(member, &hash.to_le_bytes()),
                });
                objects.push(Object {
                    file,
                    number,
                    package: package.path,
                    hash,
                    origin,
                    archive,
                    first_id,
                    package_ids,
                    first_bound,
                    bindings,
                    moves: Moves::default(),
                });
            }
        }
        for object in &mut objects {
            let ids = object.file.packages().enumerate().map(|(at, path)| match path {
                _ if at == 0 => Ok(0..0),
                Ok(path) => package_ids
                    .get(path)
                    .cloned()
                    .ok_or_else(|| format!("reference to nonexistent package {path}")),
                Err(error) => Err(error.to_string()),
            });
            object.package_ids = ids
                .collect::<std::result::Result<_, _>>()
                .map_err(|problem| object.error(problem))?;
        }
        Ok(Self {
            port,
            mode: inputs.mode,
            objects,
            native_members,
            cgo: inputs.cgo,
            version: inputs.version,
            release: Release::of(inputs.version).unwrap_or(Release::DEFAULT),
            displaced: FxHashMap::default(),
            block_objects,
            names: NameTable::default(),
            builtins: Vec::new(),
            widened: FxHashMap::default(),
            interface_types: Vec::new(),
            folds: Folds::default(),
        })
    }

    /// The length of a table that is indexed by [`SymId::index`].
    pub fn id_count(&self) -> usize {
        self.block_objects.len() * ID_BLOCK as usize
    }

    #[inline]
    pub fn symbol(&self, id: SymId) -> Symbol<'_, 'a> {
        let object = &self.objects[self.block_objects[id.index() / ID_BLOCK as usize] as usize];
        object.symbol(id.0.get() - object.first_id)
    }

    /// Makes a named definition stand for another.
    pub fn redirect(&self, from: SymId, to: SymId) {
        let Symbol { object, index } = self.symbol(from);
        object.binding(index).store(to.0.get(), Relaxed);
    }

    /// Makes one of a package's own definitions stand for another.
    pub fn displace(&mut self, from: SymId, to: SymId) {
        self.displaced.insert(from, to);
        let Symbol { object: &Object { number, .. }, index } = self.symbol(from);
        let object = &mut self.objects[number];
        if index < object.first_bound {
            let ids = object.first_id..object.first_id + std::mem::take(&mut object.first_bound);
            object.bindings.splice(1..1, ids.map(AtomicU32::new));
        }
        self.redirect(from, to);
    }

    #[inline]
    pub fn canonical(&self, symbol: Symbol<'_, '_>) -> SymId {
        symbol.object.bound(symbol.index).unwrap_or_else(|| self.bind(symbol))
    }

    /// References are looked up on first use, since most are in dead code. Threads that race store
    /// the same id.
    fn bind(&self, reference: Symbol<'_, '_>) -> SymId {
        let mut id = self.as_named(reference);
        if self.port.arch.has_one_abi {
            id = self.behind_wrapper(self.symbol(id)).unwrap_or(id);
        }
        reference.object.binding(reference.index).store(id.0.get(), Relaxed);
        id
    }

    /// The definition that has the name and ABI of `symbol`, or else that symbol itself.
    #[inline]
    pub fn as_named(&self, symbol: Symbol<'_, '_>) -> SymId {
        self.names.get(symbol.name(), symbol.record().abi()).unwrap_or(symbol.id())
    }

    /// The Go function that `symbol` lets assembly call. Assembly for a machine with one ABI means
    /// that function itself: the runtime knows the main goroutine by the address that it starts at.
    fn behind_wrapper(&self, symbol: Symbol<'_, '_>) -> Option<SymId> {
        let is_wrapper = symbol.has(SymFlags::ABI_WRAPPER.stored_by(self.release));
        if !is_wrapper || symbol.record().abi() != Abi::Abi0 as u16 {
            return None;
        }
        self.names.get(symbol.name(), Abi::Internal as u16)
    }

    #[inline]
    fn unless_displaced(&self, own: SymId) -> SymId {
        self.displaced.get(&own).copied().unwrap_or(own)
    }

    /// Appends what `value` says of the canonical symbol of each of an object's symbols.
    #[inline]
    pub fn write_values(
        &self,
        object: &Object<'_>,
        out: &mut Vec<u8>,
        value: impl Fn(SymId) -> u32,
    ) {
        let [fixed, bound] = object.fixed_and_bound();
        let start = out.len();
        out.resize(start + size_of::<u32>() * bound.end as usize, 0);
        let (of_fixed, of_bound) = out[start..].as_chunks_mut().0.split_at_mut(fixed.len());
        for (field, symbol) in of_fixed.iter_mut().zip(object.symbols(fixed)) {
            *field = value(symbol.id()).to_le_bytes();
        }
        for (field, symbol) in of_bound.iter_mut().zip(object.symbols(bound)) {
            *field = value(self.canonical(symbol)).to_le_bytes();
        }
    }

    /// The definition with this name and ABI.
    pub fn lookup(&self, name: &str, abi: Abi) -> Option<SymId> {
        self.names.get(name.as_bytes(), abi as u16)
    }

    /// What a reference in `object` leads to. Only the nil reference gives `None`.
    #[inline(always)]
    pub fn resolve(&self, object: &Object<'a>, target: SymRef) -> Result<Option<SymId>> {
        match object.file.index_of(target).and_then(|index| object.bound(index)) {
            Some(id) => Ok(Some(id)),
            None if target == SymRef::NIL => Ok(None),
            None => self.look_up(object, target).map(Some),
        }
    }

    /// What the object does not know by itself.
    fn look_up(&self, object: &Object<'a>, target: SymRef) -> Result<SymId> {
        let id = match object.file.index_of(target) {
            Some(index) => Some(self.canonical(object.symbol(index))),
            None if target.space == SymRef::BUILTIN => {
                self.builtins.get(target.index as usize).copied().flatten()
            }
            None => {
                let ids = object
                    .package_ids
                    .get(target.space as usize)
                    .filter(|ids| target.index < ids.end - ids.start);
                ids.map(|ids| self.unless_displaced(SymId::new(ids.start + target.index)))
            }
        };
        id.ok_or_else(|| bad_reference(self.release, object, target))
    }

    /// Like [`resolve`](Self::resolve), where nil is not allowed.
    #[inline]
    pub fn target(&self, object: &Object<'a>, target: SymRef) -> Result<Symbol<'_, 'a>> {
        self.target_id(object, target).map(|id| self.symbol(id))
    }

    #[inline]
    pub fn target_id(&self, object: &Object<'a>, target: SymRef) -> Result<SymId> {
        self.resolve(object, target)?.ok_or_else(|| bad_reference(self.release, object, target))
    }

    /// The first symbol that describes `symbol` in the role `kind`.
    #[inline]
    pub fn aux(&self, symbol: Symbol<'_, 'a>, kind: AuxKind) -> Result<Option<Symbol<'_, 'a>>> {
        let Some((_, target)) = symbol.aux().find(|&(other, _)| other == kind) else {
            return Ok(None);
        };
        Ok(self.resolve(symbol.object, target)?.map(|id| self.symbol(id)))
    }

    /// The runs of one of a function's pc tables, which are none if it lacks that table.
    pub fn pc_table<'p>(&self, function: Symbol<'p, 'a>, kind: AuxKind) -> Result<PcTableRuns<'p>> {
        let bytes = match function.moved_table(kind) {
            Some(bytes) => bytes,
            None => self.aux(function, kind)?.map_or(&[][..], Symbol::data),
        };
        Ok(PcTableRuns::new(bytes, self.port.arch.pc_quantum.into()))
    }

    #[inline]
    pub fn func_info<'p>(&self, function: Symbol<'p, 'a>) -> Result<Option<FuncInfo<'p>>> {
        let Some(info) = self.aux(function, AuxKind::FuncInfo)? else { return Ok(None) };
        let bytes = function.moved().map_or(info.data(), |moved| &moved.info);
        FuncInfo::parse(bytes).map(Some).map_err(|error| function.object.error(error))
    }

    /// The message for a reference to a symbol that nothing defines.
    #[cold]
    pub fn undefined(&self, from: impl Display, target: Symbol<'_, '_>) -> String {
        let name = target.text_name();
        let (abi, other) = if target.record().abi() == Abi::Abi0 as u16 {
            (Abi::Abi0, Abi::Internal)
        } else {
            (Abi::Internal, Abi::Abi0)
        };
        if name == "main.main" {
            "function main is undeclared in the main package".into()
        } else if target.is_inlined_only() {
            format!("{from}: relocation target {name} not defined (it exists only inlined)")
        } else if self.lookup(&name, other).is_some() && !target.record().is_file_local() {
            format!(
                "{from}: relocation target {name} not defined for {abi} (but is defined for {other})"
            )
        } else {
            format!("{from}: relocation target {name} not defined")
        }
    }
}

#[cold]
fn bad_reference(release: &'static Release, object: &Object<'_>, target: SymRef) -> LinkError {
    match tuco_obj::builtins(release)
        .nth(target.index as usize)
        .filter(|_| target.space == SymRef::BUILTIN)
    {
        Some((name, _)) => object.error(format_args!("reference to undefined builtin {name:?}")),
        None => object.error(format_args!(
            "corrupt object: bad symbol reference {:#x}:{}",
            target.space, target.index
        )),
    }
}
