//! Composite literals.

use rustc_hash::FxHashSet;
use tuco_syntax::{ExprId, ExprKind};
use tuco_types::{TypeId, TypeKind};

use crate::Mode;
use crate::assign::Context;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::Checking;
use crate::struct_literal::IN_STRUCT;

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

    pub fn key_and_value(&self, element: ExprId) -> (Option<ExprId>, ExprId) {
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
