//! The store itself: interning, the predeclared types, and constructors.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};
use tuco_base::{Name, Names, Pos};

use crate::layout::Layout;
use crate::member::NameIndex;
use crate::object::ObjectKey;
use crate::{
    Basic, ChanDir, Declaration, Declared, Field, Interface, Loader, Method, MethodEntry, Object,
    ObjectId, ObjectKind, Package, PackageId, Signature, TypeId, TypeKind, TypeSet,
};

const SHARDS: usize = 16;

/// Every type, object, package and name of one compilation. It only grows, and any thread may add
/// to it.
pub struct Types {
    pub names: Names,
    /// The size of `int` and of a pointer.
    pub(crate) word_size: u64,
    types: boxcar::Vec<TypeData>,
    shards: [Mutex<HashTable<(TypeId, u32)>>; SHARDS],
    pub(crate) objects: boxcar::Vec<Object>,
    pub(crate) objects_by_key: RwLock<FxHashMap<ObjectKey, ObjectId>>,
    pub(crate) packages: boxcar::Vec<Package>,
    pub(crate) packages_by_path: Mutex<FxHashMap<Name, PackageId>>,
    pub(crate) loader: OnceLock<Arc<dyn Loader>>,
    /// The checker has replaced a definition to break an invalid cycle, so cached expansions may be
    /// stale.
    pub(crate) redefined: AtomicBool,
    /// How many instances of generic types have been expanded.
    pub(crate) expansions: AtomicU32,
}

/// A type and what has been worked out about it so far.
pub(crate) struct TypeData {
    pub kind: TypeKind,
    pub has_type_params: bool,
    pub has_invalid: bool,
    /// No part of it has a spelling to drop.
    pub is_canonical: bool,
    pub not_in_heap: Memo,
    pub comparable: Memo,
    /// The number of nodes in the type when it is written out, saturating.
    pub weight: u32,
    pub canonical: Slot,
    /// The spelled underlying type of a named type, the target of an alias, or the constraint of a
    /// type parameter.
    pub behind: Slot,
    pointer: Slot,
    pub layout: OnceLock<Box<Layout>>,
    pub field_names: OnceLock<Box<NameIndex>>,
    pub type_set: OnceLock<Box<TypeSet>>,
    pub method_set: OnceLock<Box<[MethodEntry]>>,
}

/// A type that is filled in later.
#[derive(Default)]
pub(crate) struct Slot(AtomicU32);

impl Slot {
    #[inline]
    pub fn get(&self) -> Option<TypeId> {
        Self::decode(self.0.load(Ordering::Acquire))
    }

    pub fn replace(&self, ty: TypeId) -> Option<TypeId> {
        Self::decode(self.0.swap(ty.index() as u32 + 1, Ordering::AcqRel))
    }

    #[inline]
    pub fn get_or_set(&self, compute: impl FnOnce() -> TypeId) -> TypeId {
        self.get().unwrap_or_else(|| {
            let ty = compute();
            self.replace(ty);
            ty
        })
    }

    #[inline]
    fn decode(bits: u32) -> Option<TypeId> {
        bits.checked_sub(1).map(|index| TypeId::new(index as usize))
    }
}

/// An answer of yes or no that is worked out once.
#[derive(Default)]
pub(crate) struct Memo(AtomicU8);

impl Memo {
    pub fn get_or_set(&self, compute: impl FnOnce() -> bool) -> bool {
        match self.0.load(Ordering::Relaxed) {
            0 => {
                let answer = compute();
                self.0.store(1 + u8::from(answer), Ordering::Relaxed);
                answer
            }
            known => known == 2,
        }
    }
}

/// Like `get_or_init`, but holds no lock while `compute` runs, so that it may recurse.
pub(crate) fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}

impl Default for Types {
    fn default() -> Self {
        Self::new()
    }
}

impl Types {
    pub fn new() -> Self {
        Self::with_word_size(tuco_platform::layout::WORD)
    }

    /// Types for a machine with words of 4 or 8 bytes. Pointer masks are known only for 8.
    pub fn with_word_size(word_size: u64) -> Self {
        let types = Self {
            names: Names::default(),
            word_size,
            types: boxcar::Vec::new(),
            shards: Default::default(),
            objects: boxcar::Vec::new(),
            objects_by_key: Default::default(),
            packages: boxcar::Vec::new(),
            packages_by_path: Default::default(),
            loader: OnceLock::new(),
            redefined: AtomicBool::new(false),
            expansions: AtomicU32::new(0),
        };
        types.predeclare();
        types
    }

    /// Creates the types that `TypeId`'s constants name, in their order.
    fn predeclare(&self) {
        let unsafe_name = self.names.intern("unsafe");
        self.set_package_name(self.package_at(unsafe_name), unsafe_name);
        for &basic in Basic::ALL {
            self.intern(TypeKind::Basic(basic));
        }
        self.interface(&[]);
        self.tuple(&[]);
        let declare = |name, kind, expected| {
            let named =
                Declaration::new(PackageId::UNSAFE, self.names.intern(name), kind, Pos::NONE);
            let object = self.declare(Declaration { package: None, ..named });
            assert_eq!(self.declared_type(object), expected);
            object
        };
        let error = declare("error", ObjectKind::Type, TypeId::ERROR);
        let comparable = declare("comparable", ObjectKind::Type, TypeId::COMPARABLE);
        self.set_type(declare("byte", ObjectKind::Alias, TypeId::SPELLED_BYTE), TypeId::UINT8);
        self.set_type(declare("rune", ObjectKind::Alias, TypeId::SPELLED_RUNE), TypeId::INT32);
        self.set_type(declare("any", ObjectKind::Alias, TypeId::SPELLED_ANY), TypeId::ANY);
        let signature = self.func(&[], &[TypeId::STRING], false);
        self.set_type(
            error,
            self.interface(&[Method {
                name: self.names.intern("Error"),
                package: None,
                signature,
            }]),
        );
        // `comparable` embeds itself, which type sets treat as the mark that it is.
        let marked = Interface { embedded: [TypeId::COMPARABLE].into(), ..Interface::default() };
        self.set_type(comparable, self.intern(TypeKind::Interface(Box::new(marked))));
    }

    #[inline]
    pub(crate) fn data(&self, ty: TypeId) -> &TypeData {
        &self.types[ty.index()]
    }

    /// The type's own shape. See [`Types::underlying_kind`] to look through a name.
    #[inline]
    pub fn kind(&self, ty: TypeId) -> &TypeKind {
        &self.data(ty).kind
    }

    /// The one id for `kind`. The result is canonical if `kind` has no spelling and its parts are
    /// canonical.
    pub fn intern(&self, kind: TypeKind) -> TypeId {
        let hash = FxBuildHasher.hash_one(&kind) as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let mut shard = self.shards[(hash >> 20) as usize % SHARDS].lock();
        if let Some(&(ty, _)) =
            shard.find(widen(hash), |&(ty, other)| other == hash && *self.kind(ty) == kind)
        {
            return ty;
        }
        let ty = TypeId::new(self.types.push(self.describe(kind)));
        shard.insert_unique(widen(hash), (ty, hash), |&(_, hash)| widen(hash));
        ty
    }

    fn describe(&self, kind: TypeKind) -> TypeData {
        let mut has_type_params = matches!(kind, TypeKind::TypeParam(_));
        let mut has_invalid = kind == TypeKind::Basic(Basic::Invalid);
        let mut is_canonical = match &kind {
            TypeKind::Alias(_) => false,
            TypeKind::Func(signature) => {
                signature.names.is_empty() && signature.type_params.is_empty()
            }
            TypeKind::Interface(interface) => {
                let in_order = |pair: &[Method]| self.method_order(&pair[0], &pair[1]).is_lt();
                interface.embedded.is_empty()
                    && !interface.implicit
                    && interface.methods.windows(2).all(in_order)
            }
            _ => true,
        };
        let mut weight = 1u32;
        kind.for_each_part(|part| {
            let part = self.data(part);
            has_type_params |= part.has_type_params;
            has_invalid |= part.has_invalid;
            is_canonical &= part.is_canonical;
            weight = weight.saturating_add(part.weight);
        });
        TypeData {
            kind,
            has_type_params,
            has_invalid,
            is_canonical,
            weight,
            not_in_heap: Memo::default(),
            comparable: Memo::default(),
            canonical: Slot::default(),
            behind: Slot::default(),
            pointer: Slot::default(),
            layout: OnceLock::new(),
            field_names: OnceLock::new(),
            type_set: OnceLock::new(),
            method_set: OnceLock::new(),
        }
    }

    pub fn pointer(&self, elem: TypeId) -> TypeId {
        self.data(elem).pointer.get_or_set(|| self.intern(TypeKind::Pointer(elem)))
    }

    pub fn slice(&self, elem: TypeId) -> TypeId {
        self.intern(TypeKind::Slice(elem))
    }

    pub fn array(&self, len: u64, elem: TypeId) -> TypeId {
        self.intern(TypeKind::Array { len, elem })
    }

    pub fn map(&self, key: TypeId, elem: TypeId) -> TypeId {
        self.intern(TypeKind::Map { key, elem })
    }

    pub fn chan(&self, dir: ChanDir, elem: TypeId) -> TypeId {
        self.intern(TypeKind::Chan { dir, elem })
    }

    pub fn func(&self, params: &[TypeId], results: &[TypeId], variadic: bool) -> TypeId {
        let signature = Signature {
            params: params.into(),
            results: results.into(),
            variadic,
            ..Signature::default()
        };
        self.intern(TypeKind::Func(Box::new(signature)))
    }

    pub fn struct_of(&self, fields: impl IntoIterator<Item = Field>) -> TypeId {
        self.intern(TypeKind::Struct(fields.into_iter().collect()))
    }

    /// A plain field for a struct that the compiler makes up. `package` counts only if the name is
    /// unexported.
    pub fn new_field(&self, package: PackageId, name: &str, ty: TypeId) -> Field {
        let package = (!crate::is_exported(name)).then_some(package);
        Field { name: self.names.intern(name), package, ty, embedded: false, tag: Box::default() }
    }

    /// The interface with exactly these methods, in any order.
    pub fn interface(&self, methods: &[Method]) -> TypeId {
        let mut methods: Box<[Method]> = methods.into();
        methods.sort_by(|a, b| self.method_order(a, b));
        self.intern(TypeKind::Interface(Box::new(Interface { methods, ..Interface::default() })))
    }

    pub fn tuple(&self, parts: &[TypeId]) -> TypeId {
        self.intern(TypeKind::Tuple(parts.into()))
    }

    /// The generic named type or alias `generic` with `args` as its own type arguments. Nothing is
    /// expanded or checked.
    pub fn instantiate(&self, generic: TypeId, args: &[TypeId]) -> TypeId {
        let with_args = |declared: &Declared| Declared {
            object: declared.object,
            outer_len: declared.outer_len,
            all_args: [declared.outer_args(), args].concat().into(),
        };
        match self.kind(generic) {
            TypeKind::Named(declared) if !args.is_empty() => {
                self.intern(TypeKind::Named(with_args(declared)))
            }
            TypeKind::Alias(declared) if !args.is_empty() => {
                self.intern(TypeKind::Alias(with_args(declared)))
            }
            _ => generic,
        }
    }
}
