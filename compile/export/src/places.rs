//! Where the parts of a declaration were written, which Go's tools show and no compiler needs.
//!
//! Types are interned, so a type cannot say where its fields, methods and parameters stand. Its
//! [`Places`] say it: a tree that has the shape of one use of a spelled type. The [`Atlas`] holds
//! these trees, and finds those of a declaration in the source or in an import's notes.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_types::{ObjectId, PackageId, TypeId, TypeKind, Types};

use crate::source::Sources;
use crate::{Exports, Importer};

/// Where a field, an interface method, a parameter, a result or a receiver is declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub pos: Pos,
    /// `None` inside a predeclared type.
    pub package: Option<PackageId>,
    /// Only a receiver has its name here. All others are in the type.
    pub name: Name,
}

/// The places in one use of a type. The default has none.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Places(u32);

#[derive(PartialEq, Eq, Hash, Default)]
pub(crate) struct Node {
    /// The fields of a struct, the methods of an interface, or the parameters and then the results
    /// of a function.
    pub members: Vec<Place>,
    /// In the order of [`TypeKind::for_each_part`].
    pub parts: Vec<Places>,
}

/// A spelled type and its places.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Placed {
    pub ty: TypeId,
    pub places: Places,
}

impl Placed {
    pub fn nowhere(ty: TypeId) -> Self {
        Self { ty, places: Places::default() }
    }
}

/// The places of one declaration.
pub(crate) struct Notes {
    pub pos: Pos,
    /// The name of each type parameter, and the places of its constraint.
    pub type_params: Vec<(Pos, Places)>,
    pub receiver: Option<Place>,
    pub definition: Places,
}

pub(crate) struct Atlas<'a> {
    pub types: &'a Types,
    pub package: PackageId,
    pub importer: &'a Importer,
    pub sources: Sources<'a>,
    nodes: Vec<Rc<Node>>,
    numbers: FxHashMap<Rc<Node>, Places>,
    notes: FxHashMap<ObjectId, Rc<Notes>>,
    /// Remembered so that a long chain of types, each defined from the next, is followed once.
    underlying: FxHashMap<Placed, Placed>,
}

impl<'a> Atlas<'a> {
    pub fn new(
        types: &'a Types,
        package: PackageId,
        importer: &'a Importer,
        exports: &Exports<'a>,
    ) -> Self {
        Self {
            types,
            package,
            importer,
            sources: Sources::new(exports.files, exports.decls),
            nodes: vec![Rc::default()],
            numbers: FxHashMap::default(),
            notes: FxHashMap::default(),
            underlying: FxHashMap::default(),
        }
    }

    pub fn intern(&mut self, members: Vec<Place>, parts: Vec<Places>) -> Places {
        if members.is_empty() && parts.iter().all(|&part| part == Places::default()) {
            return Places::default();
        }
        *self.numbers.entry(Rc::new(Node { members, parts })).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Places(self.nodes.len() as u32 - 1)
        })
    }

    pub fn node(&self, places: Places) -> Rc<Node> {
        self.nodes[places.0 as usize].clone()
    }

    /// The types that are written inside one.
    pub fn parts(&self, whole: Placed) -> Vec<Placed> {
        let mut places = self.nodes[whole.places.0 as usize].parts.iter().copied();
        let mut parts = Vec::new();
        let add = |ty| parts.push(Placed { ty, places: places.next().unwrap_or_default() });
        self.types.kind(whole.ty).for_each_part(add);
        parts
    }

    pub fn notes(&mut self, object: ObjectId) -> Rc<Notes> {
        if let Some(notes) = self.notes.get(&object) {
            return notes.clone();
        }
        let found = self.survey(object).or_else(|| self.read_notes(object));
        let notes = Rc::new(found.unwrap_or_else(|| self.without_positions(object)));
        self.notes.insert(object, notes.clone());
        notes
    }

    /// The notes of a predeclared type, or of an object whose package was compiled without any.
    fn without_positions(&mut self, id: ObjectId) -> Notes {
        let object = self.types.object(id);
        let place = Place { pos: Pos::NONE, package: object.package, name: Name::EMPTY };
        let ty = self.types.spelled_definition(id).unwrap_or(TypeId::INVALID);
        let definition = self.all_at(ty, place, &mut FxHashMap::default());
        Notes { pos: object.pos, type_params: Vec::new(), receiver: None, definition }
    }

    fn all_at(&mut self, ty: TypeId, place: Place, done: &mut FxHashMap<TypeId, Places>) -> Places {
        if let Some(&places) = done.get(&ty) {
            return places;
        }
        let parts = self.parts(Placed::nowhere(ty));
        let parts: Vec<_> = parts.iter().map(|part| self.all_at(part.ty, place, done)).collect();
        let member_count = match self.types.kind(ty) {
            TypeKind::Struct(_) | TypeKind::Func(_) => parts.len(),
            TypeKind::Interface(interface) => interface.methods.len(),
            _ => 0,
        };
        let places = self.intern(vec![place; member_count], parts);
        done.insert(ty, places);
        places
    }

    /// The type of a value, or the right-hand side of a type declaration.
    pub fn definition(&mut self, object: ObjectId) -> Placed {
        let ty = self.types.spelled_definition(object).unwrap_or(TypeId::INVALID);
        Placed { ty, places: self.notes(object).definition }
    }

    /// The definition of `object`, with `args` for its type parameters.
    pub fn instance(&mut self, object: ObjectId, args: &[Placed]) -> Placed {
        let generic = self.definition(object);
        let arg_types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        let ty = self.types.spelled_subst(generic.ty, self.types.type_params(object), &arg_types);
        Placed { ty, places: self.substitute(generic, args, &mut FxHashMap::default()) }
    }

    fn substitute(
        &mut self,
        generic: Placed,
        args: &[Placed],
        done: &mut FxHashMap<Placed, Places>,
    ) -> Places {
        if !self.types.has_type_params(generic.ty) {
            return generic.places;
        }
        if let TypeKind::TypeParam(param) = self.types.kind(generic.ty) {
            return args.get(param.index as usize).map(|arg| arg.places).unwrap_or_default();
        }
        if let Some(&places) = done.get(&generic) {
            return places;
        }

        let parts =
            self.parts(generic).into_iter().map(|part| self.substitute(part, args, done)).collect();
        let places = self.intern(self.node(generic.places).members.clone(), parts);
        done.insert(generic, places);
        places
    }

    pub fn unalias(&mut self, mut placed: Placed) -> Placed {
        while let TypeKind::Alias(alias) = self.types.kind(placed.ty) {
            placed = self.instance(alias.object, &self.parts(placed));
        }
        placed
    }

    /// `byte` and `rune` keep their names, since to Go's tools they are basic types.
    pub fn underlying(&mut self, mut placed: Placed) -> Placed {
        let mut names = Vec::new();
        while let TypeKind::Named(declared) | TypeKind::Alias(declared) = self.types.kind(placed.ty)
            && !matches!(placed.ty, TypeId::SPELLED_BYTE | TypeId::SPELLED_RUNE)
        {
            names.push(placed);
            let known = self.underlying.get(&placed).copied();
            placed = known.unwrap_or_else(|| self.instance(declared.object, &self.parts(placed)));
        }
        self.underlying.extend(names.into_iter().map(|name| (name, placed)));
        placed
    }
}
