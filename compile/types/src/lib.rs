//! The types, objects and constants of one compilation.
//!
//! Types are hash-consed. An id also records how the type was *spelled* (aliases, parameter names,
//! embedded interfaces), which only the checker's messages and export data care about.
//! [`Types::canonical`] drops the spelling: two canonical types are identical exactly when their
//! ids are equal, and the parts of a canonical type are canonical. Every query returns canonical
//! types unless its name starts with `spelled_` or its comment says otherwise.

mod canonical;
mod constant;
mod kind;
mod layout;
mod limits;
mod member;
mod object;
mod pointers;
mod print;
mod query;
mod real;
mod store;
mod subst;
mod type_set;

pub use canonical::MAX_INTERFACE_NESTING;
pub use constant::{Arithmetic, Constant};
pub use kind::{
    Basic, ChanDir, Declared, Field, Interface, Method, Signature, Term, TypeId, TypeKind,
    TypeParam,
};
pub use limits::TooManyInstances;
pub use member::{Lookup, Member, MethodEntry, Path, Target};
pub use num_bigint::BigInt;
pub use object::{
    Declaration, Loader, Object, ObjectId, ObjectKind, Package, PackageId, is_exported,
};
pub use real::Real;
pub use store::Types;
pub use type_set::TypeSet;
