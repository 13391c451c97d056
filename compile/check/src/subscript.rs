//! Index and slice expressions.

use tuco_syntax::ExprId;
use tuco_types::{Basic, TypeId, TypeKind};

use crate::Mode;
use crate::assign::Context;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::Checking;

/// What indexing a type gives.
#[derive(Clone, Copy)]
struct Indexing {
    /// Present for a map.
    key: Option<TypeId>,
    elem: TypeId,
    len: Option<u64>,
    mode: Mode,
}

impl<'a> Checker<'a> {
    /// `base[indices]`, which may also instantiate a type or function.
    pub fn subscript(
        &mut self,
        expr: ExprId,
        base: ExprId,
        indices: &'a [ExprId],
    ) -> Checking<Operand> {
        let x = self.evaluate(base).and_then(|x| self.require_value_or_type(&x).map(|()| x));
        let x = x.inspect_err(|_| _ = self.evaluate_for_uses(indices))?;
        if x.mode == Mode::Type {
            let _ = self.require_version(expr, 18, "type instantiation");
            let ty = self.instantiate_type(&x, indices)?;
            self.forbid_constraint(expr, ty);
            return Ok(Operand::new(Mode::Type, ty, expr));
        }
        if x.generic {
            return self.supply_type_arguments(expr, x, indices);
        }
        let Some(indexing) = self.common_indexing(&x) else {
            self.evaluate_for_uses(indices);
            bail!(self, self.operator_span(expr), "cannot index {}", x);
        };
        if let Some(&second) = indices.get(1) {
            error!(self, second, "invalid operation: more than one index");
        }
        let _ = match indexing.key {
            Some(key) => self.assign_expr(indices[0], key, Context::Text("map index")).map(drop),
            None => self.index_below(indices[0], indexing.len).map(drop),
        };
        Ok(Operand::new(indexing.mode, indexing.elem, expr))
    }

    fn indexing(&self, x: &Operand, ty: TypeId) -> Option<Indexing> {
        let (key, elem, len, mode) = match (self.shape_through_array_pointer(ty), self.shape(ty)) {
            (&TypeKind::Slice(elem), _) => (None, elem, None, Mode::Variable),
            (&TypeKind::Map { key, elem }, _) => (Some(key), elem, None, Mode::MapIndex),
            (&TypeKind::Array { len, elem }, TypeKind::Array { .. })
                if x.mode != Mode::Variable =>
            {
                (None, elem, Some(len), Mode::Value)
            }
            (&TypeKind::Array { len, elem }, _) => (None, elem, Some(len), Mode::Variable),
            (TypeKind::Basic(basic), _) if basic.is_string() => {
                (None, TypeId::SPELLED_BYTE, constant_length(x), Mode::Value)
            }
            _ => return None,
        };
        Some(Indexing { key, elem, len, mode })
    }

    /// All specific types must agree on the element and the key.
    fn common_indexing(&self, x: &Operand) -> Option<Indexing> {
        let mut each = self.specifics(x.ty).into_iter().map(|ty| self.indexing(x, ty));
        let first = each.next()??;
        each.try_fold(first, |common, next| {
            let (next, key) = (next?, |it: Indexing| it.key.unwrap_or(TypeId::VOID));
            let agrees = self.types.identical(common.elem, next.elem)
                && self.types.identical(key(common), key(next));
            let mode = if next.mode == Mode::Value { Mode::Value } else { common.mode };
            agrees.then_some(Indexing {
                len: common.len.into_iter().chain(next.len).min(),
                mode,
                ..common
            })
        })
    }

    /// Checks an index or a size, and returns its value if it is constant.
    pub fn index_below(&mut self, expr: ExprId, limit: Option<u64>) -> Checking<Option<u64>> {
        let mut x = self.value(expr)?;
        self.require_integer(&mut x, "index")?;
        self.forbid_negative(&x, "index")?;
        match (x.value.to_u64(), limit) {
            (Some(index), Some(limit)) if index >= limit => {
                bail!(self, expr, "invalid argument: index {index} out of bounds [0:{limit}]")
            }
            (index, _) => Ok(index),
        }
    }

    /// The operand may have any integer type, but a constant must fit in an `int`.
    pub fn require_integer(&mut self, x: &mut Operand, what: &str) -> Checking {
        self.require_known(x)?;
        self.convert_untyped(x, TypeId::INT)?;
        if !self.all_basic(x.ty, Basic::is_integer) {
            bail!(self, x.expr, "invalid argument: {what} {} must be integer", x);
        }
        if x.is_constant() && x.value.represent(self.types.sized(Basic::Int)).is_none() {
            bail!(self, x.expr, "invalid argument: {what} {} overflows int", x);
        }
        Ok(())
    }

    pub fn forbid_negative(&mut self, x: &Operand, what: &str) -> Checking {
        if x.value.sign().is_some_and(|sign| sign.is_lt()) {
            bail!(self, x.expr, "invalid argument: {what} {} must not be negative", x);
        }
        Ok(())
    }

    pub fn slice(
        &mut self,
        expr: ExprId,
        base: ExprId,
        bounds: [Option<ExprId>; 3],
    ) -> Checking<Operand> {
        let x = self.value(base).inspect_err(|_| {
            bounds.into_iter().flatten().for_each(|it| _ = self.evaluate_for_uses(&[it]))
        })?;
        let common = self.slicing_type(&x)?;
        let (ty, len) = match *self.shape_through_array_pointer(common) {
            TypeKind::Slice(_) => (x.ty, None),
            TypeKind::Basic(basic) if basic.is_string() => match bounds[2] {
                Some(max) => bail!(self, max, "invalid operation: 3-index slice of string"),
                None => (x.ty.spelled_default(), constant_length(&x)),
            },
            TypeKind::Array { len, elem } => {
                if x.mode != Mode::Variable && matches!(self.shape(common), TypeKind::Array { .. })
                {
                    bail!(self, base, "cannot slice unaddressable value {}", x);
                }
                (self.types.slice(elem), Some(len))
            }
            _ => bail!(self, base, "cannot slice {}", x),
        };
        let known = bounds
            .map(|bound| Some((bound?, self.index_below(bound?, len.map(|len| len + 1)).ok()??)));
        let pairs = [(0, 1), (0, 2), (1, 2)]
            .into_iter()
            .filter_map(|(earlier, later)| known[earlier].zip(known[later]));
        if let Some(((_, low), (at, high))) =
            pairs.into_iter().find(|((_, low), (_, high))| high < low)
        {
            error!(self, at, "invalid slice indices: {high} < {low}");
        }
        Ok(Operand::new(Mode::Value, ty, expr))
    }

    /// The common underlying type, where strings and byte slices may be mixed and then count as
    /// strings.
    fn slicing_type(&mut self, x: &Operand) -> Checking<TypeId> {
        if !self.types.is_type_param(x.ty) {
            return Ok(x.ty);
        }
        let specifics = self.specifics(x.ty);
        let is_string = |ty| self.is_basic(ty, Basic::is_string);
        let as_slice =
            |ty| if is_string(ty) { self.types.slice(TypeId::BYTE) } else { self.under(ty) };
        let Some(&first) = specifics.first() else {
            bail!(self, x.expr, "cannot slice {}: no specific type in {}", x, x.ty)
        };
        match specifics
            .iter()
            .find(|&&other| !self.types.identical(as_slice(first), as_slice(other)))
        {
            Some(other) => {
                bail!(
                    self,
                    x.expr,
                    "cannot slice {}: {} and {} have different underlying types",
                    x,
                    first,
                    other
                )
            }
            None => Ok(specifics.iter().copied().find(|&ty| is_string(ty)).unwrap_or(first)),
        }
    }
}

fn constant_length(x: &Operand) -> Option<u64> {
    x.value.as_bytes().map(|bytes| bytes.len() as u64)
}
