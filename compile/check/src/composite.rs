//! Composite literals.

use rustc_hash::FxHashSet;
use tuco_base::{BitSet, Name};
use tuco_syntax::{ExprId, ExprKind, Span};
use tuco_types::{Field, TypeId, TypeKind};

use crate::assign::Context;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::Checking;
use crate::selector::{Likeness, MemberName};
use crate::{Meaning, Mode};

const IN_STRUCT: Context = Context::Text("struct literal");
const IN_MAP: Context = Context::Text("map literal");

impl Checker<'_> {
    /// `implied` is the type that an enclosing literal expects, which stands in for a missing
    /// `written` one.
    pub fn composite(
        &mut self,
        expr: ExprId,
        written: Option<ExprId>,
        elements: &[ExprId],
        implied: Option<TypeId>,
    ) -> Checking<Operand> {
        let (ty, base) = match (written.map(|written| (written, self.kind_of(written))), implied) {
            (Some((written, ExprKind::ArrayType { len: None, elem })), _) => {
                let elem = self.variable_type(elem);
                let array = self.types.array(self.sequence_elements(elements, elem, None), elem);
                return Ok(Operand::new(Mode::Value, self.record_type(written, array), expr));
            }
            (Some((written, _)), _) => [self.ty(written); 2].into(),
            (None, Some(implied)) => match *self.common_shape(implied) {
                TypeKind::Pointer(base) => (implied, base),
                _ => (implied, implied),
            },
            (None, None) => {
                error!(self, expr, "missing type in composite literal");
                (TypeId::INVALID, TypeId::INVALID)
            }
        };
        if self.resolution.open_types > 0 {
            self.require_size(expr, base)?;
        }
        match *self.common_shape(base) {
            TypeKind::Struct(ref fields) => self.struct_elements(expr, base, fields, elements),
            TypeKind::Array { len, elem } => _ = self.sequence_elements(elements, elem, Some(len)),
            TypeKind::Slice(elem) => _ = self.sequence_elements(elements, elem, None),
            TypeKind::Map { key, elem } => self.map_elements(elements, key, elem),
            _ => {
                self.elements_for_uses(elements);
                if self.is_invalid(base) {
                    return Ok(Operand::new(Mode::Value, ty, expr));
                }
                let what = if written.is_some() { "type" } else { "element type" };
                let why = if self.common_type(base).is_err() {
                    " (no common underlying type)"
                } else {
                    ""
                };
                bail!(self, expr, "invalid composite literal {what} {}{why}", ty);
            }
        }
        Ok(Operand::new(Mode::Value, ty, expr))
    }

    fn elements_for_uses(&mut self, elements: &[ExprId]) {
        for &element in elements {
            let _ = self.element(self.key_and_value(element).1, TypeId::INVALID, IN_STRUCT);
        }
    }

    fn key_and_value(&self, element: ExprId) -> (Option<ExprId>, ExprId) {
        match self.kind_of(element) {
            ExprKind::KeyValue { key, value } => (Some(key), value),
            _ => (None, element),
        }
    }

    /// A key or element that may leave out its type.
    fn element(&mut self, expr: ExprId, ty: TypeId, context: Context) -> Checking<Operand> {
        match self.kind_of(expr) {
            ExprKind::Composite { ty: None, elements } => {
                let x = self.composite(expr, None, &self.env.file[elements], Some(ty))?;
                self.accept(x)
            }
            _ => self.assign_expr(expr, ty, context),
        }
    }

    fn struct_elements(
        &mut self,
        literal: ExprId,
        ty: TypeId,
        fields: &[Field],
        elements: &[ExprId],
    ) {
        let Some(&first) = elements.first() else { return };
        let is_keyed = self.key_and_value(first).0.is_some();
        let (mut given, mut previous) = (BitSet::default(), 0);
        for (position, &element) in elements.iter().enumerate() {
            let (key, value) = self.key_and_value(element);
            if key.is_some() != is_keyed {
                error!(
                    self,
                    element, "mixture of field:value and value elements in struct literal"
                );
                continue;
            }
            let x = self.value(value);
            let index = match key {
                Some(key) => self.keyed_field(ty, fields, key, previous),
                None if position < fields.len() => {
                    self.positional_field(ty, fields, position, value)
                }
                None => {
                    error!(self, value, "too many values in struct literal of type {}", ty);
                    return;
                }
            };
            let Ok(index) = index else { continue };
            let _ = x.and_then(|mut x| self.assign(&mut x, fields[index].ty, IN_STRUCT));
            if is_keyed && !given.insert(index) {
                error!(
                    self,
                    element, "duplicate field name {} in struct literal", fields[index].name
                );
            }
            previous = index;
        }
        if !is_keyed && elements.len() < fields.len() {
            let end = self.env.file[literal].span.end;
            error!(
                self,
                Span::new(end - 1, end),
                "too few values in struct literal of type {}",
                ty
            );
        }
    }

    fn is_accessible(&self, field: &Field) -> bool {
        field.package.is_none_or(|package| package == self.index.package)
    }

    fn positional_field(
        &mut self,
        ty: TypeId,
        fields: &[Field],
        index: usize,
        value: ExprId,
    ) -> Checking<usize> {
        if !self.is_accessible(&fields[index]) {
            let name = fields[index].name;
            bail!(
                self,
                value,
                "implicit assignment to unexported field {} in struct literal of type {}",
                name,
                ty
            );
        }
        Ok(index)
    }

    /// The search starts at the `previous` field, since keys tend to come in order.
    fn keyed_field(
        &mut self,
        ty: TypeId,
        fields: &[Field],
        key: ExprId,
        previous: usize,
    ) -> Checking<usize> {
        let Some(name) = self.env.file.name(key) else {
            bail!(self, key, "invalid field name {} in struct literal", key)
        };
        let is_named = |&index: &usize| {
            fields[index].name == name && name != Name::BLANK && self.is_accessible(&fields[index])
        };
        if let Some(index) = (previous..fields.len()).chain(0..previous).find(is_named) {
            self.record_as(key, Mode::Invalid, fields[index].ty, Meaning::Field(index as u32));
            return Ok(index);
        }
        let (members, unknown) = (
            fields.iter().map(MemberName::from),
            text!(self, "unknown field {} in struct literal of type {}", name, ty),
        );
        let alike = self.find_ignoring_case(name, members.clone());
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
        Err(self.emit(diagnostic))
    }

    /// The elements of an array or slice. It returns the length that they need.
    fn sequence_elements(&mut self, elements: &[ExprId], elem: TypeId, len: Option<u64>) -> u64 {
        let has_keys = elements.iter().any(|&element| self.key_and_value(element).0.is_some());
        let (mut next, mut needed, mut taken) = (0, 0, FxHashSet::default());
        for &element in elements {
            let (key, value) = self.key_and_value(element);
            let index = match (key, len) {
                (Some(key), _) => self.index_below(key, len).and_then(|index| {
                    index.ok_or_else(|| {
                        error!(self, element, "index {} must be integer constant", key)
                    })
                }),
                (None, Some(len)) if next >= len => {
                    Err(error!(self, element, "index {next} is out of bounds (>= {len})"))
                }
                (None, _) => Ok(next),
            };
            if let Ok(index) = index
                && has_keys
                && !taken.insert(index)
            {
                error!(self, element, "duplicate index {index} in array or slice literal");
            }
            next = index.unwrap_or(next) + 1;
            needed = needed.max(next);
            let _ = self.element(value, elem, Context::Text("array or slice literal"));
        }
        needed
    }

    fn map_elements(&mut self, elements: &[ExprId], key_type: TypeId, elem: TypeId) {
        let mut constant_keys = FxHashSet::default();
        for &element in elements {
            let (Some(key), value) = self.key_and_value(element) else {
                error!(self, element, "missing key in map literal");
                continue;
            };
            if let Ok(x) = self.element(key, key_type, IN_MAP)
                && x.is_constant()
                && !constant_keys.insert((
                    x.value.to_integer().unwrap_or(x.value.clone()),
                    self.types.unalias(x.ty),
                ))
            {
                error!(self, key, "duplicate key {} in map literal", x.value);
            }
            let _ = self.element(value, elem, IN_MAP);
        }
    }
}
