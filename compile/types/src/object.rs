//! Packages and the things that they declare. A function's own variables and constants are not
//! objects.
//!
//! An object is *declared* first (name, kind, position) and *defined* later (type, value, methods),
//! by the checker or, on first use, by the [`Loader`]. Declaring and defining are idempotent, so
//! two threads may load the same object at once and nobody holds a lock meanwhile.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use tuco_base::{Name, Pos, define_id};

use crate::member::NameIndex;
use crate::store::Slot;
use crate::{Constant, Declared, TypeId, TypeKind, TypeParam, Types};

define_id! {
    /// A package-level constant, variable or function, a method, or a type name at any level.
    pub struct ObjectId = "object"
}

define_id! {
    pub struct PackageId = "package"
}

impl PackageId {
    pub const UNSAFE: PackageId = PackageId::new(0);
}

pub struct Package {
    /// The import path, which is `main` for a command.
    pub path: Name,
    name: OnceLock<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ObjectKind {
    Const,
    Var,
    Func,
    /// A method of the defined type `receiver`. That of a generic type is one object for all
    /// instances.
    Method {
        receiver: ObjectId,
        pointer: bool,
    },
    /// A defined type.
    Type,
    Alias,
}

/// What is known about an object before any type is.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub name: Name,
    /// `None` for a predeclared type.
    pub package: Option<PackageId>,
    pub pos: Pos,
    pub kind: ObjectKind,
    /// Tells apart objects of one name, and is 0 for all that have a name of their own in the
    /// package. A defined type in a function has gc's `·N`, and `init` functions count from 1 in
    /// source order.
    pub ordinal: u32,
    /// For a type in a generic function or method: that function, whose type parameters it has
    /// implicitly.
    pub outer: Option<ObjectId>,
    /// For an imported object, whatever the loader needs to find it again. `None` in the package
    /// being compiled.
    pub token: Option<u64>,
}

impl Declaration {
    pub fn new(package: PackageId, name: Name, kind: ObjectKind, pos: Pos) -> Self {
        Self { name, package: Some(package), pos, kind, ordinal: 0, outer: None, token: None }
    }

    fn key(&self) -> ObjectKey {
        let receiver = match self.kind {
            ObjectKind::Method { receiver, .. } => Some(receiver),
            _ => None,
        };
        (self.package, self.name, receiver, self.ordinal)
    }
}

pub(crate) type ObjectKey = (Option<PackageId>, Name, Option<ObjectId>, u32);

/// Derefs to its [`Declaration`]. [`Types`] gives the rest, loading it when needed.
pub struct Object {
    declaration: Declaration,
    pub exported: bool,
    loaded: AtomicBool,
    ty: Slot,
    declared_type: Slot,
    type_params: OnceLock<Box<[TypeId]>>,
    value: OnceLock<Constant>,
    methods: OnceLock<Methods>,
}

type Methods = (NameIndex, Box<[ObjectId]>);

impl std::ops::Deref for Object {
    type Target = Declaration;

    fn deref(&self) -> &Declaration {
        &self.declaration
    }
}

/// Decodes imported declarations on demand. Both methods may run on several threads at once, even
/// for one object. They use the store's constructors, `lookup`, `declared_type` and setters, and
/// none of its other queries.
pub trait Loader: Send + Sync {
    /// Declares the package-level object `name`, with a token, if `package` has one. It need not
    /// define it.
    fn lookup(&self, types: &Types, package: PackageId, name: Name) -> Option<ObjectId>;

    /// Defines an object that was declared with a token: `set_type`, and as they apply `set_value`,
    /// `set_type_params`, `set_constraint` and `set_methods` (whose methods need only be declared).
    fn define(&self, types: &Types, object: ObjectId);

    /// The names at the top level of `package`, in a fixed order. They serve dot imports and
    /// spelling suggestions.
    fn names(&self, types: &Types, package: PackageId) -> Vec<Name>;
}

pub fn is_exported(name: &str) -> bool {
    name.chars().next().is_some_and(char::is_uppercase)
}

impl Types {
    /// The package with this import path, created at its first mention.
    pub fn package_at(&self, path: Name) -> PackageId {
        let create = || PackageId::new(self.packages.push(Package { path, name: OnceLock::new() }));
        *self.packages_by_path.lock().entry(path).or_insert_with(create)
    }

    pub fn package(&self, package: PackageId) -> &Package {
        &self.packages[package.index()]
    }

    pub fn package_path(&self, package: PackageId) -> &str {
        self.names.text(self.package(package).path)
    }

    /// The name in the package clause, or the path while that is unknown.
    pub fn package_name(&self, package: PackageId) -> Name {
        let package = self.package(package);
        package.name.get().copied().unwrap_or(package.path)
    }

    pub fn set_package_name(&self, package: PackageId, name: Name) {
        self.package(package).name.get_or_init(|| name);
    }

    /// Installs the source of imported declarations. Only the first call counts.
    pub fn set_loader(&self, loader: std::sync::Arc<dyn Loader>) {
        self.loader.get_or_init(|| loader);
    }

    /// The object with this package, name, receiver and ordinal, which is created if it is new.
    pub fn declare(&self, declaration: Declaration) -> ObjectId {
        *self
            .objects_by_key
            .write()
            .entry(declaration.key())
            .or_insert_with(|| self.declare_unlisted(declaration))
    }

    /// A new object that `lookup` does not find, such as one named `_`.
    pub fn declare_unlisted(&self, declaration: Declaration) -> ObjectId {
        ObjectId::new(self.objects.push(Object {
            exported: is_exported(self.names.text(declaration.name)),
            loaded: AtomicBool::new(declaration.token.is_none()),
            declaration,
            ty: Slot::default(),
            declared_type: Slot::default(),
            type_params: OnceLock::new(),
            value: OnceLock::new(),
            methods: OnceLock::new(),
        }))
    }

    /// The package-level object `name` of `package`, exported or not.
    pub fn lookup(&self, package: PackageId, name: Name) -> Option<ObjectId> {
        let known = self.objects_by_key.read().get(&(Some(package), name, None, 0)).copied();
        known.or_else(|| self.loader.get()?.lookup(self, package, name))
    }

    /// The top-level names of an imported package.
    pub fn package_members(&self, package: PackageId) -> Vec<Name> {
        self.loader.get().map_or_else(Vec::new, |loader| loader.names(self, package))
    }

    #[inline]
    pub fn object(&self, object: ObjectId) -> &Object {
        &self.objects[object.index()]
    }

    pub fn object_name(&self, object: ObjectId) -> &str {
        self.names.text(self.object(object).name)
    }

    #[inline]
    fn defined(&self, id: ObjectId) -> &Object {
        let object = self.object(id);
        if !object.loaded.load(Ordering::Acquire) {
            if let Some(loader) = self.loader.get() {
                loader.define(self, id);
            }
            object.loaded.store(true, Ordering::Release);
        }
        object
    }

    /// The type of a constant, variable, function or method (without its receiver), or the type
    /// that a type name stands for. That of a generic function or method mentions its
    /// `type_params`.
    pub fn type_of(&self, object: ObjectId) -> TypeId {
        self.canonical(match self.object(object).kind {
            ObjectKind::Type | ObjectKind::Alias => self.declared_type(object),
            _ => self.spelled_definition(object).unwrap_or(TypeId::INVALID),
        })
    }

    /// What `set_type` was given, or `None` while the checker is still working that out.
    #[inline]
    pub fn spelled_definition(&self, object: ObjectId) -> Option<TypeId> {
        self.defined(object).ty.get()
    }

    /// The `Named` or `Alias` type for a type name, without type arguments of its own. It does not
    /// load the object.
    pub fn declared_type(&self, id: ObjectId) -> TypeId {
        let object = self.object(id);
        object.declared_type.get_or_set(|| {
            let outer = self.outer_params(id);
            let declared =
                Declared { object: id, outer_len: outer.len() as u32, all_args: outer.into() };
            self.intern(if object.kind == ObjectKind::Alias {
                TypeKind::Alias(declared)
            } else {
                TypeKind::Named(declared)
            })
        })
    }

    /// The type parameters of a function or type. A method has its receiver's, and then its own.
    #[inline]
    pub fn type_params(&self, object: ObjectId) -> &[TypeId] {
        self.defined(object).type_params.get().map_or(&[], |params| params)
    }

    /// The type parameters that follow the name of a function or method.
    pub fn own_type_params(&self, function: ObjectId) -> &[TypeId] {
        match self.spelled_definition(function).map(|ty| self.kind(ty)) {
            Some(TypeKind::Func(signature)) => &signature.type_params,
            _ => &[],
        }
    }

    /// How many of the `type_params` of a function or method belong to its receiver.
    pub fn receiver_param_count(&self, function: ObjectId) -> usize {
        self.type_params(function).len() - self.own_type_params(function).len()
    }

    /// Splits the type arguments of a function or method into its receiver's and its own.
    pub fn split_type_args<'a>(
        &self,
        function: ObjectId,
        args: &'a [TypeId],
    ) -> (&'a [TypeId], &'a [TypeId]) {
        if args.is_empty() {
            return (args, args);
        }
        args.split_at(self.receiver_param_count(function).min(args.len()))
    }

    /// The implicit type parameters of a type that is declared in a generic function.
    pub fn outer_params(&self, object: ObjectId) -> &[TypeId] {
        self.object(object).outer.map_or(&[], |function| self.type_params(function))
    }

    pub fn value_of(&self, constant: ObjectId) -> &Constant {
        self.defined(constant).value.get().unwrap_or(&Constant::Unknown)
    }

    /// The methods declared on a defined type, in source order, without those named `_`.
    pub fn declared_methods(&self, type_name: ObjectId) -> &[ObjectId] {
        self.defined(type_name).methods.get().map_or(&[], |(_, methods)| methods)
    }

    /// The method of a defined type that code in `package` means by `name`.
    pub fn declared_method(
        &self,
        type_name: ObjectId,
        package: Option<PackageId>,
        name: Name,
    ) -> Option<ObjectId> {
        let (names, methods) = self.defined(type_name).methods.get()?;
        let method = methods[names.positions(name).next()?];
        let object = self.object(method);
        (object.exported || object.package == package).then_some(method)
    }

    /// A method's receiver type, `T` or `*T`, with the parameters that it declares as type
    /// arguments.
    pub fn receiver_type(&self, method: ObjectId) -> Option<TypeId> {
        let ObjectKind::Method { receiver, pointer } = self.object(method).kind else {
            return None;
        };
        let (params, _) = self.split_type_args(method, self.type_params(method));
        let base = self.instantiate(self.declared_type(receiver), params);
        Some(if pointer { self.pointer(base) } else { base })
    }

    /// The type parameter at `index` of `owner`.
    pub fn type_param(&self, owner: ObjectId, index: u32, name: Name) -> TypeId {
        self.intern(TypeKind::TypeParam(TypeParam { owner, index, name }))
    }

    /// The constraint of a type parameter, or `None` while the checker is still working it out.
    pub fn spelled_constraint(&self, param: TypeId) -> Option<TypeId> {
        let data = self.data(param);
        let TypeKind::TypeParam(param) = &data.kind else { return None };
        self.defined(param.owner);
        data.behind.get()
    }

    /// Sets the type of a value, or the right-hand side of a type declaration (which may be a
    /// name), as spelled.
    pub fn set_type(&self, object: ObjectId, ty: TypeId) {
        if self.object(object).ty.replace(ty).is_some_and(|old| old != ty) {
            self.redefined.store(true, Ordering::Release);
        }
    }

    pub fn set_value(&self, constant: ObjectId, value: Constant) {
        self.object(constant).value.get_or_init(|| value);
    }

    pub fn set_type_params(&self, object: ObjectId, params: &[TypeId]) {
        self.object(object).type_params.get_or_init(|| params.into());
    }

    /// `constraint` is an interface, or a name for one.
    pub fn set_constraint(&self, param: TypeId, constraint: TypeId) {
        self.data(param).behind.replace(constraint);
    }

    pub fn set_methods(&self, type_name: ObjectId, methods: &[ObjectId]) {
        let names = methods.iter().map(|&method| self.object(method).name);
        self.object(type_name).methods.get_or_init(|| (NameIndex::new(names), methods.into()));
    }
}
