//! Describes a package's types in gc's "unified IR" container, version 2, for `go vet` and `go/importer`.
//!
//! The container is ten sections of elements. An element is a list of the other elements that it refers to, followed by
//! varints. Go's importers never open the last section, so tuco's own table rides there as one element.

use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_types::{BigInt, ChanDir, Constant, Interface, ObjectId, ObjectKind, PackageId, Real, Signature, TypeId};
use tuco_types::{TypeKind, Types};

use crate::wire::{put_varint, zigzag};

const VERSION: u32 = 2;
/// Past this power of two, `go/constant` no longer holds a number as a fraction.
const MAX_FRACTION_EXPONENT: u64 = 4096;

#[derive(Clone, Copy)]
enum Section {
    String = 0,
    Meta = 1,
    File = 2,
    Package = 3,
    // An object has one element, at the same index, in each of `ObjectName`, `Object` and `Dictionary`.
    ObjectName = 4,
    Type = 5,
    Object = 6,
    Dictionary = 8,
}

/// All but the last section.
const SECTIONS: usize = 9;

enum TypeCode {
    Basic,
    Named,
    Pointer,
    Slice,
    Array,
    Chan,
    Map,
    Signature,
    Struct,
    Interface,
    Union,
    TypeParam,
}

enum ObjectCode {
    Alias,
    Const,
    Type,
    Func,
    Var,
    Predeclared,
}

enum ValueCode {
    Bool,
    String,
    Int,
    BigInt,
    Fraction,
    BigFloat,
}

#[derive(Default)]
pub(crate) struct Container {
    /// The bytes of each section, and where each of its elements ends.
    sections: [(Vec<u8>, Vec<usize>); SECTIONS],
}

impl Container {
    /// Writes all but the one element of the last section, which will take `last_size` bytes.
    pub fn write(&self, out: &mut Vec<u8>, last_size: usize) {
        let mut put = |word: usize| out.extend_from_slice(&(word as u32).to_le_bytes());
        put(VERSION as usize);
        put(0);
        let mut count = 0;
        for added in self.sections.iter().map(|(_, ends)| ends.len()).chain([1]) {
            count += added;
            put(count);
        }
        let mut start = 0;
        for (bytes, ends) in &self.sections {
            ends.iter().for_each(|end| put(start + end));
            start += bytes.len();
        }
        put(start + last_size);
        self.sections.iter().for_each(|(bytes, _)| out.extend_from_slice(bytes));
    }

    fn add(&mut self, section: Section, element: Element) -> usize {
        let (bytes, ends) = &mut self.sections[section as usize];
        put_varint(bytes, element.references.len() as u64);
        for (section, index) in element.references {
            bytes.push(section as u8);
            put_varint(bytes, index as u64);
        }
        bytes.extend_from_slice(&element.data);
        ends.push(bytes.len());
        ends.len() - 1
    }

    fn add_string(&mut self, text: &[u8]) -> usize {
        let (bytes, ends) = &mut self.sections[Section::String as usize];
        bytes.extend_from_slice(text);
        ends.push(bytes.len());
        ends.len() - 1
    }
}

#[derive(Default)]
struct Element {
    references: Vec<(Section, usize)>,
    data: Vec<u8>,
}

impl Element {
    fn number(&mut self, value: usize) {
        put_varint(&mut self.data, value as u64);
    }

    fn flag(&mut self, value: bool) {
        self.data.push(value.into());
    }

    fn refer(&mut self, section: Section, index: usize) {
        self.number(self.references.len());
        self.references.push((section, index));
    }
}

/// Describes the exported objects `roots` of `package`, and all that their types mention.
pub(crate) fn describe(types: &Types, package: PackageId, roots: &[ObjectId]) -> Container {
    let mut writer =
        Writer { types, own_package: package, package, container: Container::default(), seen: Seen::default() };
    let mut root = Element::default();
    writer.package(&mut root, Some(package));
    root.number(roots.len());
    for &object in roots {
        writer.object(&mut root, object, &[]);
    }
    writer.container.add(Section::Meta, root);
    let mut next = 0;
    while let Some(&object) = writer.seen.object_queue.get(next) {
        writer.declaration(object);
        next += 1;
    }
    writer.container
}

struct Writer<'a> {
    types: &'a Types,
    own_package: PackageId,
    /// The package of the object being written, to which the exported names of its fields and methods belong.
    package: PackageId,
    container: Container,
    seen: Seen,
}

/// The index of each thing that has an element.
#[derive(Default)]
struct Seen {
    names: FxHashMap<Name, usize>,
    files: FxHashMap<Name, usize>,
    packages: FxHashMap<Option<PackageId>, usize>,
    types: FxHashMap<(TypeId, PackageId), usize>,
    objects: FxHashMap<ObjectId, usize>,
    object_queue: Vec<ObjectId>,
    /// Types that mention type parameters belong to one object, and are numbered in its dictionary.
    derived: FxHashMap<TypeId, usize>,
    derived_elements: Vec<usize>,
}

impl Writer<'_> {
    fn bytes(&mut self, to: &mut Element, text: &[u8]) {
        match text {
            [] => self.name(to, Name::EMPTY),
            _ => to.refer(Section::String, self.container.add_string(text)),
        }
    }

    fn name(&mut self, to: &mut Element, name: Name) {
        let add = || self.container.add_string(self.types.names.text(name).as_bytes());
        to.refer(Section::String, *self.seen.names.entry(name).or_insert_with(add));
    }

    fn package(&mut self, to: &mut Element, package: Option<PackageId>) {
        let index = self.seen.packages.get(&package).copied().unwrap_or_else(|| {
            let mut element = Element::default();
            match package {
                None => self.bytes(&mut element, b"builtin"),
                Some(package) => {
                    // An empty path stands for the path by which the reader imports the package.
                    let path = if package == self.own_package { Name::EMPTY } else { self.types.package(package).path };
                    self.name(&mut element, path);
                    self.name(&mut element, self.types.package_name(package));
                    element.number(0);
                }
            }
            self.container.add(Section::Package, element)
        });
        self.seen.packages.insert(package, index);
        to.refer(Section::Package, index);
    }

    fn pos(&mut self, to: &mut Element, pos: Pos) {
        to.flag(pos.is_known());
        if !pos.is_known() {
            return;
        }
        let index = self.seen.files.get(&pos.file).copied().unwrap_or_else(|| {
            let mut element = Element::default();
            self.name(&mut element, pos.file);
            element.flag(true);
            self.container.add(Section::File, element)
        });
        self.seen.files.insert(pos.file, index);
        to.refer(Section::File, index);
        to.number(pos.line() as usize);
        to.number(pos.column() as usize);
    }

    /// The position, package and name of a field, method or parameter.
    fn member(&mut self, to: &mut Element, pos: Pos, package: Option<PackageId>, name: Name) {
        self.pos(to, pos);
        self.package(to, package.or(Some(self.package)));
        self.name(to, name);
    }

    fn object(&mut self, to: &mut Element, object: ObjectId, args: &[TypeId]) {
        let Seen { objects, object_queue, .. } = &mut self.seen;
        let index = *objects.entry(object).or_insert_with(|| {
            object_queue.push(object);
            object_queue.len() - 1
        });
        to.refer(Section::Object, index);
        to.number(args.len());
        args.iter().for_each(|&arg| self.ty(to, arg));
    }

    fn declaration(&mut self, id: ObjectId) {
        let object = self.types.object(id);
        self.package = object.package.unwrap_or(self.package);
        self.seen.derived.clear();
        let (mut name, mut definition, mut dictionary) = <(Element, Element, Element)>::default();
        let code =
            if object.package.is_some() { self.definition(&mut definition, id) } else { ObjectCode::Predeclared };
        self.package(&mut name, object.package);
        self.name(&mut name, object.name);
        name.number(code as usize);

        let params = self.types.type_params(id);
        dictionary.number(0);
        dictionary.number(params.len());
        for &param in params {
            self.ty(&mut dictionary, self.types.spelled_constraint(param).unwrap_or(TypeId::ANY));
        }
        dictionary.number(self.seen.derived_elements.len());
        self.seen.derived_elements.drain(..).for_each(|index| dictionary.refer(Section::Type, index));

        self.container.add(Section::ObjectName, name);
        self.container.add(Section::Object, definition);
        self.container.add(Section::Dictionary, dictionary);
    }

    fn definition(&mut self, to: &mut Element, id: ObjectId) -> ObjectCode {
        let types = self.types;
        let ty = types.spelled_definition(id).unwrap_or(TypeId::INVALID);
        self.pos(to, types.object(id).pos);
        self.type_param_names(to, id);
        let kind = types.object(id).kind;
        match kind {
            ObjectKind::Func | ObjectKind::Method { .. } => self.signature(to, ty),
            _ => self.ty(to, ty),
        }
        match kind {
            ObjectKind::Func | ObjectKind::Method { .. } => ObjectCode::Func,
            ObjectKind::Var => ObjectCode::Var,
            ObjectKind::Alias => ObjectCode::Alias,
            ObjectKind::Const => {
                self.value(to, types.value_of(id));
                ObjectCode::Const
            }
            ObjectKind::Type => {
                to.number(types.declared_methods(id).len());
                types.declared_methods(id).iter().for_each(|&method| self.method(to, method));
                ObjectCode::Type
            }
        }
    }

    fn type_param_names(&mut self, to: &mut Element, owner: ObjectId) {
        for &param in self.types.type_params(owner) {
            if let TypeKind::TypeParam(param) = self.types.kind(param) {
                self.member(to, self.types.object(owner).pos, None, param.name);
            }
        }
    }

    fn method(&mut self, to: &mut Element, id: ObjectId) {
        let (types, method) = (self.types, self.types.object(id));
        self.member(to, method.pos, None, method.name);
        self.type_param_names(to, id);
        self.member(to, method.pos, None, Name::EMPTY);
        self.ty(to, types.receiver_type(id).unwrap_or(TypeId::INVALID));
        self.signature(to, types.spelled_definition(id).unwrap_or(TypeId::INVALID));
        self.pos(to, Pos::NONE);
    }

    fn signature(&mut self, to: &mut Element, ty: TypeId) {
        let signature: &Signature = match self.types.kind(ty) {
            TypeKind::Func(signature) => signature,
            _ => self.types.signature(ty),
        };
        let mut names = signature.names.iter().copied();
        for list in [&signature.params, &signature.results] {
            to.number(list.len());
            for &ty in list {
                self.member(to, Pos::NONE, None, names.next().unwrap_or(Name::EMPTY));
                self.ty(to, ty);
            }
        }
        to.flag(signature.variadic);
    }

    fn ty(&mut self, to: &mut Element, ty: TypeId) {
        let is_derived = self.types.has_type_params(ty);
        to.flag(is_derived);
        if is_derived {
            let number = self.seen.derived.get(&ty).copied().unwrap_or_else(|| {
                let index = self.type_element(ty);
                self.seen.derived_elements.push(index);
                self.seen.derived_elements.len() - 1
            });
            self.seen.derived.insert(ty, number);
            to.number(number);
        } else {
            let index = self.seen.types.get(&(ty, self.package)).copied().unwrap_or_else(|| self.type_element(ty));
            self.seen.types.insert((ty, self.package), index);
            to.refer(Section::Type, index);
        }
    }

    fn type_element(&mut self, ty: TypeId) -> usize {
        let kind = self.types.kind(ty);
        let mut element = Element::default();
        let to = &mut element;
        let mut simple = |code: TypeCode, number: Option<usize>, parts: &[TypeId]| {
            [code as usize].into_iter().chain(number).for_each(|number| to.number(number));
            parts.iter().for_each(|&part| self.ty(to, part));
        };
        match *kind {
            TypeKind::Basic(basic) => simple(TypeCode::Basic, Some(basic as usize), &[]),
            TypeKind::TypeParam(param) => simple(TypeCode::TypeParam, Some(param.index as usize), &[]),
            TypeKind::Pointer(elem) => simple(TypeCode::Pointer, None, &[elem]),
            TypeKind::Slice(elem) => simple(TypeCode::Slice, None, &[elem]),
            TypeKind::Array { len, elem } => simple(TypeCode::Array, Some(len as usize), &[elem]),
            TypeKind::Map { key, elem } => simple(TypeCode::Map, None, &[key, elem]),
            TypeKind::Chan { dir, elem } => simple(TypeCode::Chan, Some(dir as usize), &[elem]),
            TypeKind::Named(ref declared) | TypeKind::Alias(ref declared) => {
                to.number(TypeCode::Named as usize);
                self.object(to, declared.object, declared.args());
            }
            TypeKind::Func(_) => {
                to.number(TypeCode::Signature as usize);
                self.signature(to, ty);
            }
            TypeKind::Struct(ref fields) => {
                simple(TypeCode::Struct, Some(fields.len()), &[]);
                for field in fields {
                    self.member(to, Pos::NONE, field.package, field.name);
                    self.ty(to, field.ty);
                    self.bytes(to, &field.tag);
                    to.flag(field.embedded);
                }
            }
            TypeKind::Interface(ref interface) => self.interface(to, interface),
            TypeKind::Union(ref terms) => {
                simple(TypeCode::Union, Some(terms.len()), &[]);
                for term in terms {
                    to.flag(term.tilde);
                    self.ty(to, term.ty);
                }
            }
            TypeKind::Tuple(_) => unreachable!("no declaration has a tuple type"),
        }
        self.container.add(Section::Type, element)
    }

    fn interface(&mut self, to: &mut Element, interface: &Interface) {
        let Interface { methods, embedded, implicit } = interface;
        [TypeCode::Interface as usize, methods.len(), embedded.len()].into_iter().for_each(|number| to.number(number));
        if methods.is_empty() && embedded.len() == 1 {
            to.flag(*implicit);
        }
        for method in methods {
            self.member(to, Pos::NONE, method.package, method.name);
            self.signature(to, method.signature);
        }
        embedded.iter().for_each(|&ty| self.ty(to, ty));
    }

    fn value(&mut self, to: &mut Element, value: &Constant) {
        to.flag(matches!(value, Constant::Complex(_)));
        match value {
            Constant::Unknown => unreachable!("the package has been checked"),
            &Constant::Bool(value) => to.data.extend([ValueCode::Bool as u8, value.into()]),
            Constant::String(bytes) => {
                to.number(ValueCode::String as usize);
                self.bytes(to, bytes);
            }
            &Constant::Int(value) => {
                to.number(ValueCode::Int as usize);
                put_varint(&mut to.data, zigzag(value));
            }
            Constant::BigInt(value) => {
                to.number(ValueCode::BigInt as usize);
                self.big_int(to, value);
            }
            Constant::Float(value) => self.real(to, value),
            Constant::Complex(parts) => [&parts.0, &parts.1].into_iter().for_each(|part| self.real(to, part)),
        }
    }

    fn real(&mut self, to: &mut Element, value: &Real) {
        let (above, below, exponent) = value.parts();
        if exponent.unsigned_abs() > MAX_FRACTION_EXPONENT && below.bits() == 1 {
            to.number(ValueCode::BigFloat as usize);
            self.bytes(to, format!("{above:#x}p{exponent}").as_bytes());
        } else {
            to.number(ValueCode::Fraction as usize);
            self.big_int(to, &(above << exponent.max(0)));
            self.big_int(to, &(below << (-exponent).max(0)));
        }
    }

    fn big_int(&mut self, to: &mut Element, value: &BigInt) {
        self.bytes(to, &value.magnitude().to_bytes_be());
        to.flag(*value < BigInt::ZERO);
    }
}

const _: () = assert!(ChanDir::Send as u8 == 1 && ChanDir::Receive as u8 == 2, "as in go/types");
