//! The unit that all others refer into for their types.
//!
//! Types take the forms that gdb's script and Delve expect of Go. Strings, slices and interfaces
//! are structs. A map or channel points to a copy of the runtime's struct whose untyped pointers
//! are given the types of what they lead to.

use gimli::constants::*;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_debuginfo::{Field, Record, Shape, Type, TypeKey};
use tuco_platform::layout::WORD;
use tuco_platform::layout::descriptor::kind;
use xxhash_rust::xxh3::xxh3_64;

use super::entries::{Entries, Kind, Target};
use super::records::Records;
use super::unit::producer;
use super::{Linked, gc};
use crate::error::{LinkError, Result};
use crate::group::{Group, Place};
use crate::mark::Mark;
use crate::program::{Object, Symbol};

/// Debuggers look these up by name.
const ROOTS: [&str; 4] =
    ["runtime.g", "runtime.moduledata", "internal/abi.Type", "internal/abi.ITab"];
/// What strings, slices, interfaces, channels and maps are described with.
#[rustfmt::skip]
const PARTS: [&str; 11] = [
    "int", "uint8", "uintptr", "runtime.iface", "runtime.eface", "runtime.sudog", "runtime.waitq", "runtime.hchan",
    "internal/runtime/maps.groupsReference", "internal/runtime/maps.table", "internal/runtime/maps.Map",
];
/// How the names of types without a name of their own begin.
const LITERALS: [&str; 9] =
    ["*", "[", "map[", "chan ", "chan<- ", "<-chan ", "func(", "struct {", "interface {"];

pub(super) struct Shared<'a> {
    entries: Entries,
    offsets: FxHashMap<TypeKey, u32>,
    recorded: FxHashMap<TypeKey, &'a [u8]>,
    /// The types of gc's objects.
    described: FxHashMap<TypeKey, Type<'a>>,
    /// The types that only DWARF has.
    made: FxHashMap<TypeKey, Type<'a>>,
    /// The offset of each live descriptor, by which Delve finds what an interface holds.
    descriptors: FxHashMap<TypeKey, u32>,
    /// The names of the types to write even if nothing refers to them.
    roots: Vec<(&'a [u8], TypeKey)>,
}

/// The name of the type that a symbol describes, and whether that is among the roots.
fn described<'a>(linked: Linked<'_, 'a>, symbol: Symbol<'_, 'a>) -> Option<(&'a [u8], bool)> {
    let name = symbol.name().strip_prefix(b"type:").filter(|_| !symbol.is_hashed())?;
    Some((name, linked.marks.get(symbol.id()).contains(Mark::IN_INTERFACE)))
}

/// A hash of all that [`Shared::new`] takes from the program. It reads the objects from front to
/// back, which is quicker than in the order of the descriptors.
pub(super) fn hash_descriptors(linked: Linked<'_, '_>) -> u64 {
    let Linked { program, image, .. } = linked;
    let group = image.start(Group::Types)..image.address_of(Place::End(Group::Types));
    let hash = |symbol: Symbol<'_, '_>| {
        let address = image.address(symbol.id()).filter(|address| group.contains(address))?;
        let (name, is_root) = described(linked, symbol)?;
        let words = [xxh3_64(name), address - group.start, is_root.into()];
        Some(xxh3_64(words.map(u64::to_le_bytes).as_flattened()))
    };
    let of_object = |object: &Object<'_>| {
        let definitions = object.file.own_definitions().chain(object.file.named_definitions());
        definitions.filter_map(|index| hash(object.symbol(index))).fold(0, u64::wrapping_add)
    };
    let sum = program.objects.par_iter().map(of_object).reduce(|| 0, u64::wrapping_add);
    xxh3_64(&(sum, producer(linked, None).as_bytes()).to_bytes())
}

/// A hash of all that the unit depends on, if it takes nothing from gc's objects.
pub(super) fn key(
    descriptors_hash: u64,
    records: &[Option<Records<'_>>],
    wanted: &[TypeKey],
) -> u64 {
    let mut bytes = (descriptors_hash, wanted.to_vec()).to_bytes();
    records.iter().flatten().for_each(|records| records.package_hash.write(&mut bytes));
    xxh3_64(&bytes)
}

pub(super) fn recorded<'a>(records: &[Option<Records<'a>>]) -> FxHashMap<TypeKey, &'a [u8]> {
    let tables = || records.iter().flatten().map(|records| &records.package.types);
    let mut recorded = FxHashMap::default();
    recorded.reserve(tables().map(Vec::len).sum());
    recorded.extend(tables().flatten().copied());
    recorded
}

impl<'a> Shared<'a> {
    pub fn new(linked: Linked<'_, 'a>) -> Self {
        let types = &linked.image[Group::Types].pieces;
        let mut descriptors = Vec::with_capacity(types.len());
        let mut roots = ROOTS.map(|name| (name.as_bytes(), TypeKey::of(name))).to_vec();
        for piece in types {
            if let Some((name, is_root)) = described(linked, linked.program.symbol(piece.id)) {
                let key = TypeKey::of(name);
                descriptors.push((key, piece.offset));
                roots.extend(is_root.then_some((name, key)));
            }
        }

        let entries = Entries::open(Kind::DataUnit, "go:shared", &producer(linked, None), b"");
        let descriptors = descriptors.into_iter().collect();
        let (offsets, recorded, described, made) = Default::default();
        Self { entries, offsets, recorded, described, made, descriptors, roots }
    }

    /// Adds the types that our objects record, and those that gc's entries name, if there are any.
    pub fn with_types(
        mut self,
        linked: Linked<'_, 'a>,
        recorded: FxHashMap<TypeKey, &'a [u8]>,
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Self> {
        self.recorded = recorded;
        let mut names = names.peekable();
        if names.peek().is_none() {
            return Ok(self);
        }
        let names =
            names.chain(self.roots.iter().map(|root| root.0)).chain(PARTS.map(str::as_bytes));
        Ok(Self { described: gc::describe(linked.program, names)?, ..self })
    }

    /// Whether the program has the type, and not only its DWARF.
    fn is_real(&self, key: TypeKey) -> bool {
        self.recorded.contains_key(&key) || self.described.contains_key(&key)
    }

    /// Writes all that `wanted` leads to, and gives the offset of each. An offset depends only on
    /// the types before it in the list, so the units ahead of an edit keep their bytes.
    pub fn define_all(mut self, wanted: &[TypeKey]) -> Result<(Entries, Vec<u32>)> {
        let roots: Vec<_> =
            self.roots.iter().map(|root| root.1).filter(|&key| self.is_real(key)).collect();
        self.offsets.reserve(wanted.len() + roots.len());
        let mut next = 0;
        for &key in wanted.iter().chain(&roots) {
            self.define(Target::Type(key))?;
            while let Some(&(_, target)) = self.entries.references.get(next) {
                self.define(target)?;
                next += 1;
            }
        }

        self.entries.close();
        self.entries.resolve(|target| match target {
            Target::Type(key) => self.offsets[&key],
            _ => unreachable!("types refer only to types"),
        });
        Ok((self.entries, wanted.iter().map(|key| self.offsets[key]).collect()))
    }

    #[inline]
    fn define(&mut self, target: Target) -> Result<()> {
        if let Target::Type(key) = target
            && !self.offsets.contains_key(&key)
        {
            let offset = self.write_type(key)?;
            self.offsets.insert(key, offset);
        }
        Ok(())
    }

    /// `None` for a type that its package does not describe.
    fn lookup(&self, key: TypeKey) -> Result<Option<Type<'a>>> {
        match self.recorded.get(&key).copied() {
            Some(mut record) => Type::read(&mut record).map(Some).ok_or_else(malformed),
            None => Ok(self.unrecorded(key).cloned()),
        }
    }

    fn name_of(&self, key: TypeKey) -> Result<Vec<u8>> {
        // A record starts with the name.
        match self.recorded.get(&key).copied() {
            Some(mut record) => {
                <&[u8]>::read(&mut record).map(<[u8]>::to_vec).ok_or_else(malformed)
            }
            None => Ok(self.unrecorded(key).map_or(b"<unknown>".into(), |ty| ty.name.to_vec())),
        }
    }

    fn unrecorded(&self, key: TypeKey) -> Option<&Type<'a>> {
        self.described.get(&key).or_else(|| self.made.get(&key))
    }

    fn write_type(&mut self, key: TypeKey) -> Result<u32> {
        let offset = self.entries.offset();
        let Some(ty) = self.lookup(key)? else {
            self.entries.entry(Kind::UnknownType).string("<unknown>");
            return Ok(offset);
        };
        self.write_shape(key, &ty)?;
        // The name of a declared type is a typedef, so that gdb needs no `struct` before it.
        let is_literal = LITERALS.iter().any(|start| ty.name.starts_with(start.as_bytes()));
        if is_literal || !self.is_real(key) || ty.shape == Shape::Basic || *ty.name == *b"string" {
            return Ok(offset);
        }
        let name_offset = self.entries.offset();
        self.entries.entry(Kind::TypeName).string(&ty.name).raw(&offset.to_le_bytes());
        Ok(name_offset)
    }

    fn write_shape(&mut self, key: TypeKey, ty: &Type<'a>) -> Result<()> {
        let descriptor = self.descriptors.get(&key).copied().unwrap_or(0);
        let start = |entries: &mut Entries, kind| {
            // This has the form of an address, but is an offset from the first descriptor.
            let offset = u64::from(descriptor).to_le_bytes();
            entries.entry(kind).string(&ty.name).byte(ty.kind).raw(&offset);
        };
        match ty.shape {
            Shape::Basic if ty.kind == kind::UNSAFE_POINTER => {
                start(&mut self.entries, Kind::UnsafePointer)
            }
            Shape::Basic => {
                start(&mut self.entries, Kind::Basic);
                self.entries.unsigned(ty.size).byte(encoding(ty.kind).0);
            }
            Shape::Func => {
                start(&mut self.entries, Kind::Func);
                self.entries.unsigned(ty.size);
            }
            Shape::Interface(has_methods) => {
                start(&mut self.entries, Kind::Interface);
                self.entries.ty(TypeKey::of(if has_methods {
                    "runtime.iface"
                } else {
                    "runtime.eface"
                }));
            }
            Shape::Pointer(elem) => {
                start(&mut self.entries, Kind::Pointer);
                self.entries.ty(elem);
            }
            Shape::Chan(elem) => {
                let pointer = self.channel_pointer(elem)?;
                start(&mut self.entries, Kind::Chan);
                self.entries.ty(pointer).ty(elem);
            }
            Shape::Map(key, elem, group) => {
                let pointer = self.map_pointer(key, elem, group)?;
                start(&mut self.entries, Kind::Map);
                self.entries.ty(pointer).ty(key).ty(elem);
            }
            Shape::Array(elem, length) => {
                start(&mut self.entries, Kind::Array);
                self.entries.unsigned(ty.size).ty(elem);
                self.entries
                    .entry(Kind::Bounds)
                    .ty(TypeKey::of("uintptr"))
                    .unsigned(length)
                    .end_children();
            }
            Shape::String => {
                start(&mut self.entries, Kind::Struct);
                self.entries.unsigned(ty.size);
                self.write_header("str", TypeKey::of("uint8"), &["len"])?;
            }
            Shape::Slice(elem) => {
                start(&mut self.entries, Kind::Slice);
                self.entries.unsigned(ty.size).ty(elem);
                self.write_header("array", elem, &["len", "cap"])?;
            }
            Shape::Struct(ref fields) => {
                start(&mut self.entries, Kind::Struct);
                self.entries.unsigned(ty.size);
                fields.iter().for_each(|field| self.write_field(field));
                self.entries.end_children();
            }
        }
        Ok(())
    }

    /// The fields of a string or slice: a pointer to `elem`, and then integers.
    fn write_header(&mut self, pointer: &str, elem: TypeKey, counts: &[&str]) -> Result<()> {
        let counts = counts.iter().map(|&name| (name, TypeKey::of("int")));
        for (word, (name, ty)) in
            (0..).zip([(pointer, self.pointer_to(elem)?)].into_iter().chain(counts))
        {
            self.write_field(&Field {
                name: name.as_bytes(),
                ty,
                offset: word * WORD,
                is_embedded: false,
            });
        }
        self.entries.end_children();
        Ok(())
    }

    fn write_field(&mut self, field: &Field<'_>) {
        let entries = self.entries.entry(Kind::Member).string(field.name).ty(field.ty);
        entries.unsigned(field.offset).byte(field.is_embedded.into());
    }

    fn channel_pointer(&mut self, elem: TypeKey) -> Result<TypeKey> {
        let (arguments, elem_pointer) = (self.name_of(elem)?, self.pointer_to(elem)?);
        let waiter =
            self.specialize("runtime.sudog", "sudog", &arguments, &["elem"], elem_pointer)?;
        let waiter_pointer = self.pointer_to(waiter)?;
        let queue = self.specialize(
            "runtime.waitq",
            "waitq",
            &arguments,
            &["first", "last"],
            waiter_pointer,
        )?;
        let channel =
            self.specialize("runtime.hchan", "hchan", &arguments, &["recvq", "sendq"], queue)?;
        self.pointer_to(channel)
    }

    fn map_pointer(&mut self, key: TypeKey, elem: TypeKey, group: TypeKey) -> Result<TypeKey> {
        let (arguments, group) =
            ([self.name_of(key)?, self.name_of(elem)?].join(&b','), self.pointer_to(group)?);
        let groups = self.specialize(
            "internal/runtime/maps.groupsReference",
            "groupReference",
            &arguments,
            &["data"],
            group,
        )?;
        let table = self.specialize(
            "internal/runtime/maps.table",
            "table",
            &arguments,
            &["groups"],
            groups,
        )?;
        let directory = self.pointer_to(table).and_then(|pointer| self.pointer_to(pointer))?;
        let map = self.specialize(
            "internal/runtime/maps.Map",
            "map",
            &arguments,
            &["dirPtr"],
            directory,
        )?;
        self.pointer_to(map)
    }

    /// A copy of the struct `pattern`, called `name<arguments>`, in which the `changed` fields have
    /// the type `ty`.
    fn specialize(
        &mut self,
        pattern: &str,
        name: &str,
        arguments: &[u8],
        changed: &[&str],
        ty: TypeKey,
    ) -> Result<TypeKey> {
        let Some(mut copy) = self.lookup(TypeKey::of(pattern))? else {
            return Ok(TypeKey::UNKNOWN);
        };
        if let Shape::Struct(fields) = &mut copy.shape {
            let is_changed =
                |field: &&mut Field<'_>| changed.iter().any(|name| name.as_bytes() == field.name);
            fields.iter_mut().filter(is_changed).for_each(|field| field.ty = ty);
        }
        Ok(self
            .make(Type { name: [name.as_bytes(), b"<", arguments, b">"].concat().into(), ..copy }))
    }

    fn pointer_to(&mut self, elem: TypeKey) -> Result<TypeKey> {
        let name = [b"*", &self.name_of(elem)?[..]].concat().into();
        Ok(self.make(Type { name, kind: kind::POINTER, size: WORD, shape: Shape::Pointer(elem) }))
    }

    fn make(&mut self, ty: Type<'a>) -> TypeKey {
        let key = TypeKey::of(&ty.name);
        self.made.insert(key, ty);
        key
    }
}

/// How the bits of a basic type are read, by its `abi.Kind`.
fn encoding(kind: u8) -> DwAte {
    match kind {
        1 => DW_ATE_boolean,
        2..=6 => DW_ATE_signed,
        13 | 14 => DW_ATE_float,
        15 | 16 => DW_ATE_complex_float,
        _ => DW_ATE_unsigned,
    }
}

fn malformed() -> LinkError {
    LinkError::new("corrupt object: malformed debugging record of a type")
}
