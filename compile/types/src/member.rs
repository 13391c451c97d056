//! Finds fields and methods through embedded fields, and builds method sets.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tuco_base::Name;

use crate::store::cached;
use crate::{Method, ObjectId, ObjectKind, PackageId, TypeId, TypeKind, Types};

/// The indexes of the embedded fields to pass through, outermost first. Any of them may be a
/// pointer to follow.
pub type Path = SmallVec<[u32; 4]>;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Member {
    /// Leads to the value that has the member. It does not include a selected field's own index.
    pub path: Path,
    /// The operand, or a field on the path, is a pointer.
    pub indirect: bool,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Target {
    Field {
        index: u32,
        ty: TypeId,
    },
    /// A declared method. `receiver` is the named type, never a pointer; its `args` are the
    /// method's first type arguments.
    Method {
        object: ObjectId,
        receiver: TypeId,
    },
    /// A method of `receiver`, which is an interface or a type parameter.
    Abstract {
        method: Method,
        receiver: TypeId,
    },
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Lookup {
    Found(Member),
    Missing,
    Ambiguous,
}

/// One method of a method set.
#[derive(Clone, Debug)]
pub struct MethodEntry {
    pub name: Name,
    /// `None` exactly when the name is exported.
    pub package: Option<PackageId>,
    /// Without the receiver, and with type arguments substituted.
    pub signature: TypeId,
    pub member: Member,
}

/// A type at the current depth of the breadth-first search.
struct Candidate {
    ty: TypeId,
    path: Path,
    indirect: bool,
    /// More than one path of this length leads to it.
    repeated: bool,
}

/// Longer lists of fields or methods are searched by halving.
const MAX_SCANNED: usize = 64;

/// Finds the places of a name in a list. It is sorted by id, so its own order means nothing.
pub(crate) struct NameIndex(Box<[(Name, u32)]>);

impl NameIndex {
    pub fn new(names: impl Iterator<Item = Name>) -> Self {
        let mut entries: Box<[_]> = names.zip(0..).collect();
        entries.sort_unstable();
        Self(entries)
    }

    /// In rising order.
    pub fn positions(&self, name: Name) -> impl Iterator<Item = usize> {
        let first = self.0.partition_point(|&(other, _)| other < name);
        self.0[first..]
            .iter()
            .map_while(move |&(other, position)| (other == name).then_some(position as usize))
    }
}

impl Types {
    /// What `x.name` means in `package`, for an `x` of type `ty`. It finds a pointer method of a
    /// value too.
    pub fn lookup_field_or_method(
        &self,
        ty: TypeId,
        package: Option<PackageId>,
        name: Name,
    ) -> Option<Member> {
        match self.spelled_lookup(ty, package, name) {
            Lookup::Found(member) => {
                Some(Member { target: self.canonical_target(member.target), ..member })
            }
            _ => None,
        }
    }

    pub fn canonical_target(&self, target: Target) -> Target {
        match target {
            Target::Field { index, ty } => Target::Field { index, ty: self.canonical(ty) },
            Target::Method { object, receiver } => {
                Target::Method { object, receiver: self.canonical(receiver) }
            }
            Target::Abstract { method, receiver } => Target::Abstract {
                method: Method { signature: self.canonical(method.signature), ..method },
                receiver: self.canonical(receiver),
            },
        }
    }

    pub fn spelled_lookup(&self, ty: TypeId, package: Option<PackageId>, name: Name) -> Lookup {
        let (base, indirect) = match *self.kind(self.spelled_underlying(ty)) {
            TypeKind::Pointer(elem) => (elem, true),
            _ => (ty, false),
        };
        if name == Name::BLANK || indirect && (self.is_interface(base) || self.is_type_param(base))
        {
            return Lookup::Missing;
        }
        let found = match self.own_member(base, package, name) {
            Some(target) => Lookup::Found(Member { path: Path::new(), indirect, target }),
            None => self.promoted_member(base, indirect, package, name),
        };
        match found {
            // A defined pointer type has the fields of what it points to, but no methods.
            Lookup::Found(Member {
                target: Target::Method { .. } | Target::Abstract { .. },
                ..
            }) if indirect && self.named(ty).is_some() => Lookup::Missing,
            found => found,
        }
    }

    fn own_member(&self, ty: TypeId, package: Option<PackageId>, name: Name) -> Option<Target> {
        let receiver = self.unalias(ty);
        if let TypeKind::Named(named) = self.kind(receiver)
            && let Some(object) = self.declared_method(named.object, package, name)
        {
            return Some(Target::Method { object, receiver });
        }
        let underlying = self.spelled_underlying(receiver);
        match self.kind(underlying) {
            TypeKind::Struct(fields) => {
                let is_meant = |&index: &usize| {
                    fields[index].name == name
                        && fields[index].package.is_none_or(|owner| Some(owner) == package)
                };
                let found = if fields.len() <= MAX_SCANNED {
                    (0..fields.len()).find(is_meant)
                } else {
                    let build = || Box::new(NameIndex::new(fields.iter().map(|field| field.name)));
                    self.data(underlying)
                        .field_names
                        .get_or_init(build)
                        .positions(name)
                        .find(is_meant)
                };
                found.map(|index| Target::Field { index: index as u32, ty: fields[index].ty })
            }
            TypeKind::Interface(_) | TypeKind::TypeParam(_) => self
                .type_set(receiver)
                .method(package, name)
                .map(|&method| Target::Abstract { method, receiver }),
            _ => None,
        }
    }

    fn promoted_member(
        &self,
        base: TypeId,
        indirect: bool,
        package: Option<PackageId>,
        name: Name,
    ) -> Lookup {
        let mut result = Lookup::Missing;
        self.walk_embedded(base, indirect, |level| {
            for candidate in level {
                let Some(target) = self.own_member(candidate.ty, package, name) else { continue };
                result = match result {
                    Lookup::Missing if !candidate.repeated => Lookup::Found(Member {
                        path: candidate.path.clone(),
                        indirect: candidate.indirect,
                        target,
                    }),
                    _ => Lookup::Ambiguous,
                };
            }
            result == Lookup::Missing
        });
        result
    }

    /// Shows `visit` the types embedded in `base`, a depth at a time and each type once, while it
    /// returns true.
    fn walk_embedded(
        &self,
        base: TypeId,
        indirect: bool,
        mut visit: impl FnMut(&[Candidate]) -> bool,
    ) {
        let mut level = SmallVec::<[Candidate; 4]>::new();
        level.push(Candidate { ty: base, path: Path::new(), indirect, repeated: false });
        let mut seen = SmallVec::<[TypeId; 8]>::new();
        loop {
            seen.extend(level.iter().map(|candidate| candidate.ty));
            let mut next = SmallVec::<[Candidate; 4]>::new();
            for outer in &level {
                let TypeKind::Struct(fields) = self.kind(self.spelled_underlying(outer.ty)) else {
                    continue;
                };
                for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.embedded)
                {
                    let (ty, pointer) = match *self.kind(self.unalias(field.ty)) {
                        TypeKind::Pointer(elem) => (elem, true),
                        _ => (field.ty, false),
                    };
                    if let Some(twin) = next.iter_mut().find(|other| self.identical(other.ty, ty)) {
                        twin.repeated = true;
                    } else if !seen.iter().any(|&other| self.same_declaration(other, ty)) {
                        let path = outer.path.iter().copied().chain([index as u32]).collect();
                        next.push(Candidate {
                            ty,
                            path,
                            indirect: outer.indirect || pointer,
                            repeated: outer.repeated,
                        });
                    }
                }
            }
            if next.is_empty() || !visit(&next) {
                return;
            }
            level = next;
        }
    }

    /// Instances of one generic type have the same member names, so a deeper one can add nothing.
    fn same_declaration(&self, a: TypeId, b: TypeId) -> bool {
        match (self.named(a), self.named(b)) {
            (Some(a), Some(b)) => a.object == b.object,
            _ => a == b,
        }
    }

    /// The type of a field, or the signature of a method without its receiver.
    pub fn spelled_member_type(&self, target: Target) -> TypeId {
        match target {
            Target::Field { ty, .. } => ty,
            Target::Abstract { method, .. } => method.signature,
            Target::Method { object, receiver } => {
                let signature = self.spelled_definition(object).unwrap_or(TypeId::INVALID);
                let args = self.named(receiver).map_or(&[][..], |named| named.args());
                self.spelled_subst(signature, self.type_params(object), args)
            }
        }
    }

    /// Whether the member is a method with a pointer receiver that was reached without passing a
    /// pointer.
    pub fn needs_address(&self, member: &Member) -> bool {
        let Target::Method { object, .. } = member.target else { return false };
        !member.indirect
            && matches!(self.object(object).kind, ObjectKind::Method { pointer: true, .. })
    }

    /// Whether the member is a method with type parameters of its own.
    pub fn is_generic_method(&self, target: Target) -> bool {
        matches!(target, Target::Method { object, .. } if !self.own_type_params(object).is_empty())
    }

    /// The method set of a type, in the runtime's order. Generic methods are left out, since no
    /// interface has one.
    pub fn method_set(&self, ty: TypeId) -> &[MethodEntry] {
        cached::<Box<[_]>>(&self.data(ty).method_set, || {
            let entry = |(name, package)| {
                let member = self.lookup_field_or_method(ty, package, name)?;
                let is_method = !matches!(member.target, Target::Field { .. })
                    && !self.needs_address(&member)
                    && !self.is_generic_method(member.target);
                let signature =
                    is_method.then(|| self.canonical(self.spelled_member_type(member.target)))?;
                Some(MethodEntry { name, package, signature, member })
            };
            let mut entries: Vec<_> = self.method_names(ty).into_iter().filter_map(entry).collect();
            entries.sort_by(|a, b| self.member_order((a.name, a.package), (b.name, b.package)));
            entries.into()
        })
    }

    /// The names of all methods of the type and of what it embeds, in no particular order.
    pub fn method_names(&self, ty: TypeId) -> FxHashSet<(Name, Option<PackageId>)> {
        let mut names = FxHashSet::default();
        self.for_each_embedded(ty, |ty| {
            let declared =
                self.named(ty).map_or(&[][..], |named| self.declared_methods(named.object));
            let objects = declared.iter().map(|&method| self.object(method));
            names.extend(
                objects.map(|method| (method.name, method.package.filter(|_| !method.exported))),
            );
            names.extend(
                self.type_set(ty).methods.iter().map(|method| (method.name, method.package)),
            );
        });
        names
    }

    /// Visits the type, or what it points to, and then every type that is embedded in it at any
    /// depth.
    pub fn for_each_embedded(&self, ty: TypeId, mut visit: impl FnMut(TypeId)) {
        let base = match *self.kind(self.spelled_underlying(ty)) {
            TypeKind::Pointer(elem) => elem,
            _ => ty,
        };
        visit(base);
        self.walk_embedded(base, false, |level| {
            level.iter().for_each(|candidate| visit(candidate.ty));
            true
        });
    }

    /// The entry for one method in the method set of `ty`. `package` is `None` for an exported
    /// name.
    pub fn find_method(
        &self,
        ty: TypeId,
        package: Option<PackageId>,
        name: Name,
    ) -> Option<&MethodEntry> {
        let mut entries = self.method_set(ty);
        if entries.len() > MAX_SCANNED {
            // Without a package, a name sorts before all the methods that have it.
            let is_before = |entry: &MethodEntry| {
                self.member_order((entry.name, entry.package), (name, None)).is_lt()
            };
            entries = &entries[entries.partition_point(is_before)..];
        }
        entries.iter().find(|entry| {
            entry.name == name && (entry.package.is_none() || entry.package == package)
        })
    }

    /// Whether `ty` has every method of `interface`.
    pub fn implements(&self, ty: TypeId, interface: TypeId) -> bool {
        self.interface_methods(interface).iter().all(|wanted| {
            self.find_method(ty, wanted.package, wanted.name)
                .is_some_and(|have| have.signature == wanted.signature)
        })
    }
}
