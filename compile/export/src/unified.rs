//! Describes a package's types in a [`Container`], for `go vet`, `go/importer` and x/tools.
//!
//! Those readers decode a declaration at its first mention, so they meet each type of a cycle
//! before it is complete. What they can take is what gc writes: a defined type gives its underlying
//! type, never the name that it is defined from, and the exported names come in sorted order.

use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_obj::varint;
use tuco_types::{
    BigInt, ChanDir, Constant, Interface, ObjectId, ObjectKind, PackageId, Real, TypeId,
};
use tuco_types::{TypeKind, Types};

use crate::container::{Container, Element, Section};
use crate::places::{Atlas, Node, Place, Placed};
use crate::wire::zigzag;

/// Past this power of two, `go/constant` no longer holds a number as a fraction.
const MAX_FRACTION_EXPONENT: u64 = 4096;

/// The first version in which a generic method is an object of its own.
const GENERIC_METHODS: u32 = 4;
/// The first in which each method says where it stands among those of its type.
const METHOD_ORDER: u32 = 5;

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

/// Describes the exported objects `roots` of the atlas's package, and all that their types mention.
pub(crate) fn describe<'a>(
    atlas: Atlas<'a>,
    aliased_receivers: &'a FxHashMap<ObjectId, TypeId>,
    mut roots: Vec<ObjectId>,
    version: u32,
) -> Container {
    let types = atlas.types;
    let package = atlas.package;
    let mut writer = Writer {
        types,
        atlas,
        aliased_receivers,
        package,
        version,
        container: Container::new(version),
        seen: Seen::default(),
    };
    roots.sort_unstable_by_key(|&object| types.object_name(object));

    let mut root = Element::default();
    writer.package(&mut root, Some(package));
    root.number(roots.len());
    for object in roots {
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
    atlas: Atlas<'a>,
    aliased_receivers: &'a FxHashMap<ObjectId, TypeId>,
    /// The package of the object being written, which gets the members whose places are unknown.
    package: PackageId,
    version: u32,
    container: Container,
    seen: Seen,
}

/// The index of each thing that has an element.
#[derive(Default)]
struct Seen {
    names: FxHashMap<Name, usize>,
    files: FxHashMap<Name, usize>,
    packages: FxHashMap<Option<PackageId>, usize>,
    types: FxHashMap<Placed, usize>,
    objects: FxHashMap<ObjectId, usize>,
    object_queue: Vec<ObjectId>,
    /// Types that mention type parameters belong to one object, and are numbered in its dictionary.
    derived: FxHashMap<Placed, usize>,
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
                    self.name(&mut element, self.types.package(package).path);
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

    /// The position, package and name of a field, method, parameter or type parameter.
    fn member(&mut self, to: &mut Element, place: Place, name: Name) {
        self.pos(to, place.pos);
        self.package(to, place.package);
        self.name(to, if place.name == Name::EMPTY { name } else { place.name });
    }

    /// A place in the package of the object being written.
    fn at(&self, pos: Pos) -> Place {
        Place { pos, package: Some(self.package), name: Name::EMPTY }
    }

    /// The place of member number `index`. `owner` is the package of its name, if that is
    /// unexported.
    fn place(&self, node: &Node, index: usize, owner: Option<PackageId>) -> Place {
        let place = node.members.get(index).copied().unwrap_or(self.at(Pos::NONE));
        Place { package: owner.or(place.package), ..place }
    }

    fn refer_to_object(&mut self, to: &mut Element, object: ObjectId) {
        let Seen { objects, object_queue, .. } = &mut self.seen;
        let index = *objects.entry(object).or_insert_with(|| {
            object_queue.push(object);
            object_queue.len() - 1
        });
        to.refer(Section::Object, index);
    }

    fn object(&mut self, to: &mut Element, object: ObjectId, args: &[Placed]) {
        self.refer_to_object(to, object);
        to.number(args.len());
        args.iter().for_each(|&arg| self.ty(to, arg));
    }

    fn declaration(&mut self, id: ObjectId) {
        let object = self.types.object(id);
        self.package = object.package.unwrap_or(self.package);
        self.seen.derived.clear();
        let (mut name, mut definition, mut dictionary) = <(Element, Element, Element)>::default();
        let code = if object.package.is_some_and(|package| package != PackageId::UNSAFE) {
            self.definition(&mut definition, id)
        } else {
            ObjectCode::Predeclared
        };
        self.package(&mut name, object.package);
        let mut receiver_params = 0;
        if let ObjectKind::Method { receiver, pointer } = object.kind {
            // The dot keeps it out of the package's scope.
            let receiver = self.types.object_name(receiver);
            let receiver = if pointer { format!("(*{receiver})") } else { receiver.to_owned() };
            self.bytes(&mut name, format!("{receiver}.{}", self.types.object_name(id)).as_bytes());
            receiver_params = self.types.receiver_param_count(id);
        } else {
            self.name(&mut name, object.name);
        }
        name.number(code as usize);

        let param_count = self.types.type_params(id).len();
        dictionary.number(0);
        if self.version >= GENERIC_METHODS {
            dictionary.number(receiver_params);
        }
        dictionary.number(param_count - receiver_params);
        for index in 0..param_count {
            let constraint = self.constraint(id, index);
            self.ty(&mut dictionary, constraint);
        }
        dictionary.number(self.seen.derived_elements.len());
        self.seen
            .derived_elements
            .drain(..)
            .for_each(|index| dictionary.refer(Section::Type, index));

        self.container.add(Section::ObjectName, name);
        self.container.add(Section::Object, definition);
        self.container.add(Section::Dictionary, dictionary);
    }

    fn constraint(&mut self, owner: ObjectId, index: usize) -> Placed {
        let types = self.types;
        let constraint = Placed {
            ty: types.spelled_constraint(types.type_params(owner)[index]).unwrap_or(TypeId::ANY),
            places: self
                .atlas
                .notes(owner)
                .type_params
                .get(index)
                .map(|&(_, places)| places)
                .unwrap_or_default(),
        };
        // In a cycle, the checker also wraps a name that later turns out to be an interface.
        match types.kind(constraint.ty) {
            TypeKind::Interface(wrapper)
                if wrapper.implicit && types.is_interface(wrapper.embedded[0]) =>
            {
                self.atlas.parts(constraint)[0]
            }
            _ => constraint,
        }
    }

    fn definition(&mut self, to: &mut Element, id: ObjectId) -> ObjectCode {
        let types = self.types;
        let definition = self.atlas.definition(id);
        let pos = self.atlas.notes(id).pos;
        self.pos(to, pos);
        let kind = types.object(id).kind;
        if let ObjectKind::Method { receiver, .. } = kind {
            self.generic_method(to, id, receiver);
        } else {
            if kind == ObjectKind::Func && self.version >= GENERIC_METHODS {
                to.flag(false);
            }
            self.type_param_names(to, id, types.type_params(id));
        }

        match kind {
            ObjectKind::Func | ObjectKind::Method { .. } => {
                self.signature(to, definition);
                ObjectCode::Func
            }
            ObjectKind::Var => {
                self.ty(to, definition);
                ObjectCode::Var
            }
            ObjectKind::Alias => {
                self.ty(to, definition);
                ObjectCode::Alias
            }
            ObjectKind::Const => {
                self.ty(to, definition);
                self.value(to, types.value_of(id), definition.ty);
                ObjectCode::Const
            }
            ObjectKind::Type => {
                let underlying = self.atlas.underlying(definition);
                self.ty(to, underlying);
                self.methods(to, id);
                ObjectCode::Type
            }
        }
    }

    fn type_param_names(&mut self, to: &mut Element, owner: ObjectId, params: &[TypeId]) {
        let notes = self.atlas.notes(owner);
        for &param in params {
            if let TypeKind::TypeParam(param) = self.types.kind(param) {
                let pos =
                    notes.type_params.get(param.index as usize).map_or(notes.pos, |&(pos, _)| pos);
                self.member(to, self.at(pos), param.name);
            }
        }
    }

    fn methods(&mut self, to: &mut Element, owner: ObjectId) {
        let types = self.types;
        let methods = types.declared_methods(owner).iter().copied().enumerate();
        let (plain, generic): (Vec<_>, Vec<_>) =
            methods.partition(|&(_, method)| types.own_type_params(method).is_empty());

        to.number(plain.len());
        for (position, method) in plain {
            if self.version >= METHOD_ORDER {
                to.number(position);
            }
            self.method(to, method);
        }

        if self.version >= GENERIC_METHODS {
            to.number(generic.len());
            generic.into_iter().for_each(|(_, method)| self.refer_to_object(to, method));
        }
    }

    fn method(&mut self, to: &mut Element, id: ObjectId) {
        let pos = self.atlas.notes(id).pos;
        self.member(to, self.at(pos), self.types.object(id).name);
        self.type_param_names(to, id, self.types.type_params(id));
        self.receiver(to, id);

        let signature = self.atlas.definition(id);
        self.signature(to, signature);
        // The readers skip this second position.
        self.pos(to, Pos::NONE);
    }

    /// What stands between the position and the signature of a generic method of `owner`.
    fn generic_method(&mut self, to: &mut Element, id: ObjectId, owner: ObjectId) {
        let types = self.types;
        let (of_receiver, own) = types.split_type_args(id, types.type_params(id));
        to.flag(true);
        self.package(to, Some(self.package));
        self.name(to, types.object(id).name);
        self.type_param_names(to, id, of_receiver);
        self.receiver(to, id);
        if self.version >= METHOD_ORDER {
            to.number(types.declared_methods(owner).iter().take_while(|&&it| it != id).count());
        }
        self.type_param_names(to, id, own);
    }

    fn receiver(&mut self, to: &mut Element, method: ObjectId) {
        let types = self.types;
        let notes = self.atlas.notes(method);
        let aliased = self.aliased_receivers.get(&method).copied();
        let aliased = aliased.or_else(|| self.atlas.importer.aliased_receiver(types, method));
        let receiver = aliased.or_else(|| types.receiver_type(method)).unwrap_or(TypeId::INVALID);
        self.member(to, notes.receiver.unwrap_or(self.at(notes.pos)), Name::EMPTY);
        self.ty(to, Placed::nowhere(receiver));
    }

    fn signature(&mut self, to: &mut Element, func: Placed) {
        let TypeKind::Func(signature) = self.types.kind(func.ty) else {
            unreachable!("a signature is spelt out")
        };
        let node = self.atlas.node(func.places);
        let mut parts = self.atlas.parts(func).into_iter().enumerate();
        for count in [signature.params.len(), signature.results.len()] {
            to.number(count);
            for (index, part) in parts.by_ref().take(count) {
                let name = signature.names.get(index).copied().unwrap_or(Name::EMPTY);
                self.member(to, self.place(&node, index, None), name);
                self.ty(to, part);
            }
        }
        to.flag(signature.variadic);
    }

    fn ty(&mut self, to: &mut Element, ty: Placed) {
        let is_derived = self.types.has_type_params(ty.ty);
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
            let index = self.seen.types.get(&ty).copied().unwrap_or_else(|| self.type_element(ty));
            self.seen.types.insert(ty, index);
            to.refer(Section::Type, index);
        }
    }

    fn type_element(&mut self, ty: Placed) -> usize {
        let kind = self.types.kind(ty.ty);
        let node = self.atlas.node(ty.places);
        let parts = self.atlas.parts(ty);
        let mut element = Element::default();
        let to = &mut element;
        let mut simple = |code: TypeCode, number: Option<usize>| {
            [code as usize].into_iter().chain(number).for_each(|number| to.number(number));
            parts.iter().for_each(|&part| self.ty(to, part));
        };
        match *kind {
            TypeKind::Basic(basic) => simple(TypeCode::Basic, Some(basic as usize)),
            TypeKind::TypeParam(param) => simple(TypeCode::TypeParam, Some(param.index as usize)),
            TypeKind::Pointer(_) => simple(TypeCode::Pointer, None),
            TypeKind::Slice(_) => simple(TypeCode::Slice, None),
            TypeKind::Array { len, .. } => simple(TypeCode::Array, Some(len as usize)),
            TypeKind::Map { .. } => simple(TypeCode::Map, None),
            TypeKind::Chan { dir, .. } => simple(TypeCode::Chan, Some(dir as usize)),
            TypeKind::Named(ref declared) | TypeKind::Alias(ref declared) => {
                to.number(TypeCode::Named as usize);
                self.object(to, declared.object, &parts);
            }
            TypeKind::Func(_) => {
                to.number(TypeCode::Signature as usize);
                self.signature(to, ty);
            }
            TypeKind::Struct(ref fields) => {
                to.number(TypeCode::Struct as usize);
                to.number(fields.len());
                for (index, field) in fields.iter().enumerate() {
                    self.member(to, self.place(&node, index, field.package), field.name);
                    self.ty(to, parts[index]);
                    self.bytes(to, &field.tag);
                    to.flag(field.embedded);
                }
            }
            TypeKind::Interface(ref interface) => self.interface(to, interface, &node, &parts),
            TypeKind::Union(ref terms) => {
                to.number(TypeCode::Union as usize);
                to.number(terms.len());
                for (term, &part) in terms.iter().zip(&parts) {
                    to.flag(term.tilde);
                    self.ty(to, part);
                }
            }
            TypeKind::Tuple(_) => unreachable!("no declaration has a tuple type"),
        }
        self.container.add(Section::Type, element)
    }

    fn interface(
        &mut self,
        to: &mut Element,
        interface: &Interface,
        node: &Node,
        parts: &[Placed],
    ) {
        let Interface { methods, embedded, implicit } = interface;
        [TypeCode::Interface as usize, methods.len(), embedded.len()]
            .into_iter()
            .for_each(|number| to.number(number));
        if methods.is_empty() && embedded.len() == 1 {
            to.flag(*implicit);
        }
        for (index, method) in methods.iter().enumerate() {
            self.member(to, self.place(node, index, method.package), method.name);
            self.signature(to, parts[index]);
        }
        parts[methods.len()..].iter().for_each(|&part| self.ty(to, part));
    }

    fn value(&mut self, to: &mut Element, value: &Constant, ty: TypeId) {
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
                varint::push(&mut to.data, zigzag(value));
            }
            Constant::BigInt(value) => {
                to.number(ValueCode::BigInt as usize);
                self.big_int(to, value);
            }
            Constant::Float(value) => self.real(to, value),
            Constant::Complex(parts) => {
                // go/constant keeps the real part of `2i` or `1 + 2i` as an integer.
                match parts.0.to_integer().filter(|_| ty.is_untyped()) {
                    Some(whole) => {
                        to.number(ValueCode::BigInt as usize);
                        self.big_int(to, &whole);
                    }
                    None => self.real(to, &parts.0),
                }
                self.real(to, &parts.1);
            }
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
