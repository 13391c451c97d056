//! Writes an interface literal out, as its name at run time needs: embedded interfaces become their
//! methods, and other names stay. That never ends if the literal contains itself, or an ever larger
//! instance of itself, as in `type G[E any] interface{ m() interface{ G[[]E] } }`.

use rustc_hash::FxHashSet;
use tuco_types::{MAX_INTERFACE_NESTING, PackageId, TypeId, TypeKind, Types};

/// The types that a literal reaches, if it has no end.
pub(crate) fn endless(
    types: &Types,
    package: PackageId,
    literal: TypeId,
) -> Option<FxHashSet<TypeId>> {
    let mut unfolding = Unfolding { types, package, reached: FxHashSet::default(), depth: 0 };
    let keeps_growing = unfolding.walk(literal).is_err();
    (keeps_growing || unfolding.reached.contains(&literal)).then_some(unfolding.reached)
}

struct TooDeep;

struct Unfolding<'a> {
    types: &'a Types,
    package: PackageId,
    reached: FxHashSet<TypeId>,
    /// How many interfaces the walk is inside.
    depth: usize,
}

impl Unfolding<'_> {
    fn walk(&mut self, ty: TypeId) -> Result<(), TooDeep> {
        let types = self.types;
        let kind = types.kind(ty);
        if !matches!(kind, TypeKind::Interface(_)) {
            let mut result = Ok(());
            kind.for_each_part(|part| {
                if result.is_ok() {
                    result = self.visit(part);
                }
            });
            return result;
        }
        if self.depth == MAX_INTERFACE_NESTING {
            return Err(TooDeep);
        }

        self.depth += 1;
        let result =
            types.type_set(ty).methods.iter().try_for_each(|method| self.visit(method.signature));
        self.depth -= 1;
        result.inspect_err(|_| self.invalidate_embedded(ty))
    }

    fn visit(&mut self, part: TypeId) -> Result<(), TooDeep> {
        let part = self.types.unalias(part);
        if self.reached.insert(part) { self.walk(part) } else { Ok(()) }
    }

    /// Stops the generic types that an interface embeds from making more instances, which the rest
    /// of the checker would follow without end.
    fn invalidate_embedded(&self, ty: TypeId) {
        let types = self.types;
        match types.kind(types.unalias(ty)) {
            TypeKind::Interface(interface) => {
                interface.embedded.iter().for_each(|&ty| self.invalidate_embedded(ty))
            }
            TypeKind::Named(named)
                if !named.all_args.is_empty()
                    && types.object(named.object).package == Some(self.package) =>
            {
                types.set_type(named.object, TypeId::INVALID);
            }
            _ => {}
        }
    }
}
