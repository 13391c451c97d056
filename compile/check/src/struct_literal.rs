//! The elements of struct literals.

use rustc_hash::FxHashMap;
use tuco_base::{BitSet, Name};
use tuco_syntax::{ExprId, Span};
use tuco_types::{Field, Lookup, Member, Path, Target, TypeId, TypeKind};

use crate::assign::Context;
use crate::checker::Checker;
use crate::report::{Checking, Reported};
use crate::selector::{Likeness, MemberName};
use crate::{Meaning, Mode, SelectionKind};

pub(crate) const IN_STRUCT: Context = Context::Text("struct literal");

/// The field that a key names.
struct Keyed {
    /// Its index, after those of the embedded fields that hold it.
    path: Path,
    name: Name,
    ty: TypeId,
}

/// The fields that the keys of one literal have named so far.
#[derive(Default)]
struct Given {
    direct: BitSet,
    promoted: FxHashMap<Path, Name>,
    /// The embedded fields that hold those, each with the first that it holds.
    holders: FxHashMap<Path, Name>,
}

impl Checker<'_> {
    pub fn struct_elements(
        &mut self,
        literal: ExprId,
        ty: TypeId,
        fields: &[Field],
        elements: &[ExprId],
    ) {
        match elements.first().map(|&first| self.key_and_value(first).0) {
            None => {}
            Some(None) => self.positional_elements(literal, ty, fields, elements),
            Some(Some(_)) => self.keyed_elements(ty, fields, elements),
        }
    }

    fn refuse_mixture(&mut self, element: ExprId) {
        error!(self, element, "mixture of field:value and value elements in struct literal");
    }

    fn is_accessible(&self, field: &Field) -> bool {
        field.package.is_none_or(|package| package == self.index.package)
    }

    fn positional_elements(
        &mut self,
        literal: ExprId,
        ty: TypeId,
        fields: &[Field],
        elements: &[ExprId],
    ) {
        for (position, &element) in elements.iter().enumerate() {
            if self.key_and_value(element).0.is_some() {
                self.refuse_mixture(element);
                continue;
            }

            let x = self.assigned_value(element);
            let Some(field) = fields.get(position) else {
                error!(self, element, "too many values in struct literal of type {}", ty);
                return;
            };
            if self.is_accessible(field) {
                let _ = x.and_then(|mut x| self.assign(&mut x, field.ty, IN_STRUCT));
            } else {
                let what = text!(self, "implicit assignment to unexported field {}", field.name);
                error!(self, element, "{what} in struct literal of type {}", ty);
            }
        }

        if elements.len() < fields.len() {
            let has_hint =
                self.is_release_since(27) && !fields.iter().all(|field| self.is_accessible(field));
            let hint =
                if has_hint { " (type has unexported fields - use key:value pairs)" } else { "" };
            let end = self.env.file[literal].span.end;
            let brace = Span::new(end - 1, end);
            error!(self, brace, "too few values in struct literal of type {}{hint}", ty);
        }
    }

    fn keyed_elements(&mut self, ty: TypeId, fields: &[Field], elements: &[ExprId]) {
        let mut given = Given::default();
        let mut previous = 0;
        for &element in elements {
            let (Some(key), value) = self.key_and_value(element) else {
                self.refuse_mixture(element);
                continue;
            };

            let x = self.assigned_value(value);
            let Ok(field) = self.keyed_field(ty, fields, key, previous) else { continue };
            let _ = x.and_then(|mut x| self.assign(&mut x, field.ty, IN_STRUCT));
            previous = field.path[0] as usize;
            if let Err(clash) = self.give(&mut given, fields, field) {
                error!(self, element, "{clash}");
            }
        }
    }

    /// Adds a field to `given`. The error says which earlier key it overlaps.
    fn give(&self, given: &mut Given, fields: &[Field], field: Keyed) -> Result<(), String> {
        let Keyed { path, name, .. } = field;
        let earlier = |path: &[u32]| match *path {
            [index] => given.direct.contains(index as usize).then(|| fields[index as usize].name),
            _ => given.promoted.get(path).copied(),
        };
        if earlier(&path).is_some() {
            return Err(text!(self, "duplicate field name {} in struct literal", name));
        }
        if let Some(holder) = (1..path.len()).find_map(|depth| earlier(&path[..depth])) {
            let what = text!(self, "cannot specify promoted field {}", name);
            return Err(text!(self, "{what} and enclosing embedded field {}", holder));
        }
        if let Some(&held) = given.holders.get(&path) {
            let what = text!(self, "cannot specify embedded field {}", name);
            return Err(text!(self, "{what} and enclosed promoted field {}", held));
        }

        for depth in 1..path.len() {
            given.holders.entry(path[..depth].into()).or_insert(name);
        }
        match *path {
            [index] => _ = given.direct.insert(index as usize),
            _ => _ = given.promoted.insert(path, name),
        }
        Ok(())
    }

    /// The search starts at the `previous` field, since keys tend to come in order.
    fn keyed_field(
        &mut self,
        ty: TypeId,
        fields: &[Field],
        key: ExprId,
        previous: usize,
    ) -> Checking<Keyed> {
        let Some(name) = self.env.file.name(key) else {
            bail!(self, key, "invalid field name {} in struct literal", key)
        };
        let is_named = |&index: &usize| {
            fields[index].name == name && name != Name::BLANK && self.is_accessible(&fields[index])
        };
        if let Some(index) = (previous..fields.len()).chain(0..previous).find(is_named) {
            let ty = fields[index].ty;
            self.record_as(key, Mode::Invalid, ty, Meaning::Field(index as u32));
            return Ok(Keyed { path: Path::from_slice(&[index as u32]), name, ty });
        }

        // The type's own methods hide no promoted field here.
        let unnamed = self.types.struct_of(fields.iter().cloned());
        match self.types.spelled_lookup(unnamed, Some(self.index.package), name) {
            Lookup::Found(member) if self.is_release_since(27) => {
                self.promoted_field(ty, unnamed, key, member)
            }
            _ => Err(self.unknown_field(ty, unnamed, fields, key)),
        }
    }

    fn promoted_field(
        &mut self,
        literal_type: TypeId,
        unnamed: TypeId,
        key: ExprId,
        member: Member,
    ) -> Checking<Keyed> {
        let Target::Field { index, ty } = member.target else {
            bail!(self, key, "{} is not a field", key)
        };
        let path: Path = member.path.iter().copied().chain([index]).collect();
        if self.go_version() < 27 {
            let what = format!("use of promoted field {}", self.show_path(unnamed, &path));
            let feature = text!(self, "{what} in struct literal of type {}", literal_type);
            self.require_version(key, 27, &feature)?;
        }
        if member.indirect {
            bail!(self, key, "invalid implicit pointer indirection to reach {}", key);
        }

        let meaning = self.note_selection(SelectionKind::Field, member);
        self.record_as(key, Mode::Invalid, ty, meaning);
        Ok(Keyed { path, name: self.name_of(key), ty })
    }

    /// The names of the fields on a path, with dots between them.
    fn show_path(&self, mut holder: TypeId, path: &[u32]) -> String {
        let mut names = Vec::new();
        for &index in path {
            if let TypeKind::Pointer(elem) = *self.shape(holder) {
                holder = elem;
            }
            let field = &self.types.fields(holder)[index as usize];
            names.push(self.types.names.text(field.name));
            holder = field.ty;
        }
        names.join(".")
    }

    #[cold]
    fn unknown_field(
        &mut self,
        ty: TypeId,
        unnamed: TypeId,
        fields: &[Field],
        key: ExprId,
    ) -> Reported {
        let name = self.name_of(key);
        let members = fields.iter().map(MemberName::from);
        let unknown = text!(self, "unknown field {} in struct literal of type {}", name, ty);
        let alike = match self.is_release_since(27) {
            true => self.member_ignoring_case(unnamed, name).filter(|alike| !alike.is_method),
            false => self.find_ignoring_case(name, members.clone()),
        };

        let mut diagnostic = self.diagnostic(key, unknown.clone());
        match alike.and_then(|alike| Some((self.likeness(ty, name, alike)?, alike.name))) {
            Some((Likeness::OtherCase, other)) => {
                diagnostic.message += &text!(self, ", but does have {}", other)
            }
            Some((Likeness::Unexported, other)) => {
                diagnostic.message += &text!(self, ", but does have unexported {}", other)
            }
            Some((Likeness::Private, _)) => {
                diagnostic.message = unknown.replacen("unknown", "cannot refer to unexported", 1)
            }
            None => diagnostic.help = self.suggest_member(name, members),
        }
        self.emit(diagnostic)
    }
}
