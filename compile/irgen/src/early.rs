//! Operands that gc evaluates as soon as it meets them, mostly because its runtime wants their
//! address.

use tuco_ir::{Builtin, ExprId, ExprKind};
use tuco_syntax as ast;
use tuco_types::{TypeId, TypeKind};

use crate::builder::Builder;
use crate::order::Mark;

impl Builder<'_> {
    /// Lexers rely on this, as in `source[l.offset-1 : l.scan()]`.
    pub fn slice_bound(&mut self, bound: ast::ExprId) -> ExprId {
        let (mark, value) = (self.mark(), self.expr(bound));
        if self.is_variable(value) || self.is_constant(value) {
            value
        } else {
            self.early(mark, value)
        }
    }

    fn is_variable(&self, expr: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Local(_) | ExprKind::Global(_))
    }

    /// An operand of a comparison.
    pub fn compared(&mut self, operand: ast::ExprId) -> ExprId {
        let (mark, value) = (self.mark(), self.expr(operand));
        if matches!(self.core(value), TypeKind::Struct(_) | TypeKind::Array { .. }) {
            self.early_if_computed(mark, value);
        }
        value
    }

    pub fn map_key(&mut self, key: ast::ExprId, ty: TypeId) -> ExprId {
        let (mark, value) = (self.mark(), self.expr_as(key, ty));
        let is_passed_by_value = match self.core(value) {
            TypeKind::Basic(basic) => basic.size() >= 4 && !basic.is_float() && !basic.is_complex(),
            kind => matches!(
                kind,
                TypeKind::Pointer(_) | TypeKind::Chan { .. } | TypeKind::TypeParam(_)
            ),
        };
        if !is_passed_by_value {
            self.early_if_computed(mark, value);
        }
        value
    }

    pub fn is_boxed_from_memory(&self, value: ExprId) -> bool {
        !self.types.is_interface(self.body[value].ty)
            && !self.is_boxed_by_value(self.body[value].ty)
    }

    fn is_boxed_by_value(&self, ty: TypeId) -> bool {
        match *self.types.core_kind(ty) {
            TypeKind::Basic(basic) => {
                basic.size() > 1 && !basic.is_complex() && !self.is_pointer_shaped(ty)
            }
            TypeKind::Struct(ref fields) => {
                matches!(&fields[..], [only] if self.is_boxed_by_value(only.ty))
            }
            TypeKind::Array { elem, len } => len == 1 && self.is_boxed_by_value(elem),
            ref kind => matches!(kind, TypeKind::Slice(_) | TypeKind::TypeParam(_)),
        }
    }

    /// What is in memory already is read there, and so last.
    pub fn early_if_computed(&mut self, mark: Mark, value: ExprId) {
        if !self.is_in_memory(value) && !self.is_static(value) {
            self.early(mark, value);
        }
    }

    fn is_in_memory(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Deref(_) => true,
            ExprKind::Field(base, _) => self.is_in_memory(base),
            ExprKind::Index(base, _) => match self.core(base) {
                TypeKind::Array { .. } => self.is_in_memory(base),
                kind => !matches!(kind, TypeKind::Basic(_)),
            },
            _ => false,
        }
    }

    /// In `m[k] = append(m[k], f())`, finds `m` and `k` before the statements of `f()`, which begin
    /// at `start`.
    pub fn choose_appended_entry_first(&mut self, place: ExprId, value: ExprId, start: usize) {
        let (
            ExprKind::MapIndex(map, key),
            ExprKind::Builtin(Builtin::Append | Builtin::AppendSlice, args),
        ) = (self.body[place].kind, self.body[value].kind)
        else {
            return;
        };
        let (read, end) = (self.body[args][0], self.open.len());
        if let ExprKind::MapIndex(read_map, read_key) = self.body[read].kind
            && end > start
            && self.body.is_same(place, read)
        {
            for (operand, copy) in
                [(map, read_map), (key, read_key)].into_iter().skip(self.is_variable(map).into())
            {
                self.pin(operand);
                self.body.exprs[copy].kind = self.body[operand].kind;
            }
            self.open[start..].rotate_left(end - start);
        }
    }
}
