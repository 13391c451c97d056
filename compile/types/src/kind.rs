//! The shapes that a type can have.

use tuco_base::{Name, define_id};

use crate::{ObjectId, PackageId};

define_id! {
    /// An interned type. Its number depends on thread timing, so output is never ordered by it.
    pub struct TypeId = "type"
}

macro_rules! basic_types {
    ($($variant:ident $constant:ident $name:literal $size:literal;)*) => {
        /// A type that has no parts.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum Basic { $($variant),* }

        impl Basic {
            pub const ALL: &[Basic] = &[$(Basic::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Basic::$variant => $name),* }
            }

            /// The size in bytes with words of 8, or 0 for an untyped kind. See
            /// [`Types::sized`](crate::Types::sized).
            pub fn size(self) -> u64 {
                match self { $(Basic::$variant => $size),* }
            }
        }

        impl TypeId {
            $(pub const $constant: TypeId = Basic::$variant.id();)*
        }
    };
}

basic_types! {
    Invalid INVALID "invalid type" 0;
    Bool BOOL "bool" 1;
    Int INT "int" 8;
    Int8 INT8 "int8" 1;
    Int16 INT16 "int16" 2;
    Int32 INT32 "int32" 4;
    Int64 INT64 "int64" 8;
    Uint UINT "uint" 8;
    Uint8 UINT8 "uint8" 1;
    Uint16 UINT16 "uint16" 2;
    Uint32 UINT32 "uint32" 4;
    Uint64 UINT64 "uint64" 8;
    Uintptr UINTPTR "uintptr" 8;
    Float32 FLOAT32 "float32" 4;
    Float64 FLOAT64 "float64" 8;
    Complex64 COMPLEX64 "complex64" 8;
    Complex128 COMPLEX128 "complex128" 16;
    String STRING "string" 16;
    UnsafePointer UNSAFE_POINTER "unsafe.Pointer" 8;
    UntypedBool UNTYPED_BOOL "untyped bool" 0;
    UntypedInt UNTYPED_INT "untyped int" 0;
    UntypedRune UNTYPED_RUNE "untyped rune" 0;
    UntypedFloat UNTYPED_FLOAT "untyped float" 0;
    UntypedComplex UNTYPED_COMPLEX "untyped complex" 0;
    UntypedString UNTYPED_STRING "untyped string" 0;
    UntypedNil UNTYPED_NIL "untyped nil" 0;
}

impl Basic {
    pub const fn id(self) -> TypeId {
        TypeId::new(self as usize)
    }

    pub fn is_boolean(self) -> bool {
        matches!(self, Basic::Bool | Basic::UntypedBool)
    }

    pub fn is_integer(self) -> bool {
        (Basic::Int..=Basic::Uintptr).contains(&self)
            || matches!(self, Basic::UntypedInt | Basic::UntypedRune)
    }

    pub fn is_signed(self) -> bool {
        (Basic::Int..=Basic::Int64).contains(&self)
    }

    pub fn is_unsigned(self) -> bool {
        (Basic::Uint..=Basic::Uintptr).contains(&self)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Basic::Float32 | Basic::Float64 | Basic::UntypedFloat)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Basic::Complex64 | Basic::Complex128 | Basic::UntypedComplex)
    }

    pub fn is_numeric(self) -> bool {
        self.is_integer() || self.is_float() || self.is_complex()
    }

    pub fn is_string(self) -> bool {
        matches!(self, Basic::String | Basic::UntypedString)
    }

    pub fn is_ordered(self) -> bool {
        self.is_integer() || self.is_float() || self.is_string()
    }

    /// Whether a constant may have this type.
    pub fn is_constant_type(self) -> bool {
        self.is_boolean() || self.is_numeric() || self.is_string()
    }

    pub fn is_untyped(self) -> bool {
        self >= Basic::UntypedBool
    }
}

impl TypeId {
    pub const BYTE: TypeId = TypeId::UINT8;
    pub const RUNE: TypeId = TypeId::INT32;
    /// The empty interface.
    pub const ANY: TypeId = TypeId::new(Basic::ALL.len());
    /// The empty tuple: the type of a call without results.
    pub const VOID: TypeId = TypeId::new(Basic::ALL.len() + 1);
    pub const ERROR: TypeId = TypeId::new(Basic::ALL.len() + 2);
    pub const COMPARABLE: TypeId = TypeId::new(Basic::ALL.len() + 3);
    /// `byte` as spelled; its canonical form is `UINT8`.
    pub const SPELLED_BYTE: TypeId = TypeId::new(Basic::ALL.len() + 4);
    pub const SPELLED_RUNE: TypeId = TypeId::new(Basic::ALL.len() + 5);
    pub const SPELLED_ANY: TypeId = TypeId::new(Basic::ALL.len() + 6);

    /// The basic type that this id itself stands for. It looks through neither names nor aliases.
    #[inline]
    pub fn as_basic(self) -> Option<Basic> {
        Basic::ALL.get(self.index()).copied()
    }

    #[inline]
    pub fn is_untyped(self) -> bool {
        (TypeId::UNTYPED_BOOL..=TypeId::UNTYPED_NIL).contains(&self)
    }

    /// The type that an untyped value takes where nothing else decides, as spelled.
    pub fn spelled_default(self) -> TypeId {
        match self {
            TypeId::UNTYPED_BOOL => TypeId::BOOL,
            TypeId::UNTYPED_INT => TypeId::INT,
            TypeId::UNTYPED_RUNE => TypeId::SPELLED_RUNE,
            TypeId::UNTYPED_FLOAT => TypeId::FLOAT64,
            TypeId::UNTYPED_COMPLEX => TypeId::COMPLEX128,
            TypeId::UNTYPED_STRING => TypeId::STRING,
            _ => self,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    Basic(Basic),
    Pointer(TypeId),
    Slice(TypeId),
    Array {
        len: u64,
        elem: TypeId,
    },
    Map {
        key: TypeId,
        elem: TypeId,
    },
    Chan {
        dir: ChanDir,
        elem: TypeId,
    },
    Func(Box<Signature>),
    Struct(Box<[Field]>),
    Interface(Box<Interface>),
    /// The results of a call, or of a comma-ok form.
    Tuple(Box<[TypeId]>),
    Named(Declared),
    TypeParam(TypeParam),
    /// Never canonical.
    Alias(Declared),
    /// Occurs only as an embedded element of a constraint interface.
    Union(Box<[Term]>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ChanDir {
    Both,
    Send,
    Receive,
}

/// A function type. A method's signature does not include its receiver.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    /// The last parameter of a variadic function has a slice type.
    pub params: Box<[TypeId]>,
    pub results: Box<[TypeId]>,
    pub variadic: bool,
    /// Spelling: the names of the parameters and then of the results, or nothing.
    pub names: Box<[Name]>,
    /// Spelling: the type parameters of a generic function. See
    /// [`Types::type_params`](crate::Types::type_params).
    pub type_params: Box<[TypeId]>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Field {
    pub name: Name,
    /// The package that an unexported name belongs to. `None` exactly when the name is exported.
    pub package: Option<PackageId>,
    pub ty: TypeId,
    pub embedded: bool,
    pub tag: Box<[u8]>,
}

/// A method of an interface.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Method {
    pub name: Name,
    /// The package that an unexported name belongs to. `None` exactly when the name is exported.
    pub package: Option<PackageId>,
    pub signature: TypeId,
}

/// A canonical interface lists all of its methods in the runtime's order, and embeds only what
/// restricts its types.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Interface {
    pub methods: Box<[Method]>,
    pub embedded: Box<[TypeId]>,
    /// Spelling: a constraint written without `interface{…}`.
    pub implicit: bool,
}

/// One alternative of a union: `T` or `~T`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Term {
    pub tilde: bool,
    pub ty: TypeId,
}

/// A use of a declared type name, with its type arguments.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Declared {
    pub object: ObjectId,
    /// How many of `all_args` belong to the generic function that the declaration is in.
    pub outer_len: u32,
    pub all_args: Box<[TypeId]>,
}

impl Declared {
    /// The type arguments of the enclosing generic function or method. gc prints them before a
    /// semicolon.
    pub fn outer_args(&self) -> &[TypeId] {
        &self.all_args[..self.outer_len as usize]
    }

    /// The type's own arguments. A generic type that is not instantiated has none.
    pub fn args(&self) -> &[TypeId] {
        &self.all_args[self.outer_len as usize..]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct TypeParam {
    /// The function, method or type that declares it.
    pub owner: ObjectId,
    pub index: u32,
    pub name: Name,
}

impl TypeKind {
    /// Calls `visit` with each type that is written inside this one. It does not look behind names.
    pub fn for_each_part(&self, mut visit: impl FnMut(TypeId)) {
        match self {
            TypeKind::Basic(_) | TypeKind::TypeParam(_) => {}
            &(TypeKind::Pointer(elem)
            | TypeKind::Slice(elem)
            | TypeKind::Array { elem, .. }
            | TypeKind::Chan { elem, .. }) => visit(elem),
            &TypeKind::Map { key, elem } => [key, elem].into_iter().for_each(visit),
            TypeKind::Func(signature) => {
                signature.params.iter().chain(&signature.results).copied().for_each(visit)
            }
            TypeKind::Struct(fields) => fields.iter().map(|field| field.ty).for_each(visit),
            TypeKind::Interface(interface) => {
                interface.methods.iter().for_each(|method| visit(method.signature));
                interface.embedded.iter().copied().for_each(visit);
            }
            TypeKind::Tuple(parts) => parts.iter().copied().for_each(visit),
            TypeKind::Named(declared) | TypeKind::Alias(declared) => {
                declared.all_args.iter().copied().for_each(visit)
            }
            TypeKind::Union(terms) => terms.iter().map(|term| term.ty).for_each(visit),
        }
    }

    /// A copy in which each type that `for_each_part` visits is replaced.
    pub fn map_parts(&self, mut replace: impl FnMut(TypeId) -> TypeId) -> TypeKind {
        let mut kind = self.clone();
        let mut update = |part: &mut TypeId| *part = replace(*part);
        match &mut kind {
            TypeKind::Basic(_) | TypeKind::TypeParam(_) => {}
            TypeKind::Pointer(elem)
            | TypeKind::Slice(elem)
            | TypeKind::Array { elem, .. }
            | TypeKind::Chan { elem, .. } => update(elem),
            TypeKind::Map { key, elem } => [key, elem].into_iter().for_each(update),
            TypeKind::Func(signature) => {
                signature.params.iter_mut().chain(&mut signature.results).for_each(update)
            }
            TypeKind::Struct(fields) => {
                fields.iter_mut().map(|field| &mut field.ty).for_each(update)
            }
            TypeKind::Interface(interface) => {
                interface.methods.iter_mut().for_each(|method| update(&mut method.signature));
                interface.embedded.iter_mut().for_each(update);
            }
            TypeKind::Tuple(parts) => parts.iter_mut().for_each(update),
            TypeKind::Named(declared) | TypeKind::Alias(declared) => {
                declared.all_args.iter_mut().for_each(update)
            }
            TypeKind::Union(terms) => terms.iter_mut().map(|term| &mut term.ty).for_each(update),
        }
        kind
    }
}
