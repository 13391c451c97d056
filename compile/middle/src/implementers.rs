//! Which of a package's own types implement one of its interfaces. Where there are only one or two,
//! its values most likely hold those.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use tuco_base::Name;
use tuco_types::TypeId;

use crate::Middle;

/// An interface is not looked into if more types than this have its rarest method.
const MAX_CANDIDATES: usize = 16;
/// Larger values would be copied out of the interface once more than by its wrappers.
const MAX_VALUE_BYTES: u64 = 48;

pub(crate) struct Implementers {
    /// The package's named types, in source order.
    declared: Vec<TypeId>,
    /// Those that declare a method of each name.
    by_method: OnceLock<FxHashMap<Name, Vec<TypeId>>>,
}

impl Implementers {
    pub fn new(declared: &[TypeId]) -> Self {
        Self { declared: declared.into(), by_method: OnceLock::new() }
    }
}

impl Middle<'_> {
    /// Nothing if the interface is another package's, or if there are more than `most`. A type
    /// that gets a method by embedding is overlooked.
    pub(crate) fn implementers(&self, interface: TypeId, most: usize) -> Vec<TypeId> {
        let types = self.program.types;
        let home = types.named(interface).and_then(|named| types.object(named.object).package);
        if home != Some(self.program.package) {
            return Vec::new();
        }

        let by_method = self.implementers.by_method.get_or_init(|| self.index_methods());
        let owners = |name: Name| by_method.get(&name).map_or(&[][..], Vec::as_slice);
        let lists = types.interface_methods(interface).iter().map(|method| owners(method.name));
        let rarest = lists.min_by_key(|list| list.len()).unwrap_or_default();
        if rarest.len() > MAX_CANDIDATES {
            return Vec::new();
        }

        let fitting = |&ty: &TypeId| {
            [ty, types.pointer(ty)].into_iter().find(|&ty| self.can_hold(interface, ty))
        };
        let found: Vec<_> = rarest.iter().filter_map(fitting).collect();
        if found.len() <= most { found } else { Vec::new() }
    }

    /// Whether a call through the interface may be turned into one on a value of this type.
    pub(crate) fn can_hold(&self, interface: TypeId, ty: TypeId) -> bool {
        let types = self.program.types;
        !types.is_interface(ty)
            && !types.is_not_in_heap(ty)
            && types.size_of(ty) <= MAX_VALUE_BYTES
            && types.implements(ty, interface)
    }

    fn index_methods(&self) -> FxHashMap<Name, Vec<TypeId>> {
        let types = self.program.types;
        let mut index = FxHashMap::<Name, Vec<TypeId>>::default();
        for &ty in &self.implementers.declared {
            let Some(named) = types.named(ty) else { continue };
            for &method in types.declared_methods(named.object) {
                index.entry(types.object(method).name).or_default().push(ty);
            }
        }
        index
    }
}
