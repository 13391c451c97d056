//! The verifier's type rules. An operand whose type parameter has no core type is checked after
//! instantiation.

use tuco_base::List;
use tuco_types::{Basic, Signature, TypeId, TypeKind};

use super::{Verdict, Verifier, require};
use crate::{
    BinaryOp, Builtin, Callee, Element, ExprId, ExprKind, LocalId, ProcId, SelectAction, StmtId,
    StmtKind,
};

impl<'a> Verifier<'a> {
    pub(super) fn well_formed(&self, ty: TypeId) -> Verdict {
        let types = self.program.types;
        let is_value = !ty.is_untyped()
            && !types.has_invalid(ty)
            && !matches!(types.kind(ty), TypeKind::Tuple(_));
        if !is_value || types.canonical(ty) != ty {
            return Err(format!("{} is not the canonical type of a value", types.display(ty)));
        }
        Ok(())
    }

    fn same(&self, found: TypeId, wanted: TypeId) -> Verdict {
        let types = self.program.types;
        if found == wanted {
            Ok(())
        } else {
            Err(format!("{} is used as {}", types.display(found), types.display(wanted)))
        }
    }

    fn has_type(&self, expr: ExprId, ty: TypeId) -> Verdict {
        self.same(self.body[expr].ty, ty)
    }

    fn all_have_type(&self, exprs: &[ExprId], ty: TypeId) -> Verdict {
        exprs.iter().try_for_each(|&expr| self.has_type(expr, ty))
    }

    fn local_has_type(&self, local: Option<LocalId>, ty: TypeId) -> Verdict {
        local.map_or(Ok(()), |local| self.same(self.body[local].ty, ty))
    }

    fn core(&self, expr: ExprId) -> &'a TypeKind {
        self.program.types.core_kind(self.body[expr].ty)
    }

    /// For an operand of a kind that its user does not take.
    fn wrong_kind(&self, expr: ExprId) -> Verdict {
        match self.core(expr) {
            TypeKind::TypeParam(_) => Ok(()),
            _ => Err(format!(
                "an operand cannot be a {}",
                self.program.types.display(self.body[expr].ty)
            )),
        }
    }

    fn is_basic(&self, expr: ExprId, test: fn(Basic) -> bool) -> Verdict {
        if matches!(*self.core(expr), TypeKind::Basic(basic) if test(basic)) {
            Ok(())
        } else {
            self.wrong_kind(expr)
        }
    }

    fn is_interface(&self, expr: ExprId) -> Verdict {
        require(
            self.program.types.is_interface(self.body[expr].ty),
            "an operand is not an interface",
        )
    }

    fn is_place(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Deref(_) => true,
            ExprKind::Index(base, _)
                if matches!(self.core(base), TypeKind::Slice(_) | TypeKind::TypeParam(_)) =>
            {
                true
            }
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => self.is_place(base),
            _ => false,
        }
    }

    pub(super) fn stmt_types(&self, stmt: StmtId) -> Verdict {
        let body = self.body;
        match body[stmt].kind {
            StmtKind::Define(local, value) => self.has_type(value, body[local].ty),
            StmtKind::Update(BinaryOp::Shl | BinaryOp::Shr, _, count) => {
                self.is_basic(count, Basic::is_integer)
            }
            StmtKind::Assign(place, value) | StmtKind::Update(_, place, value) => {
                require(
                    self.is_place(place) || matches!(body[place].kind, ExprKind::MapIndex(..)),
                    "not assignable",
                )?;
                self.has_type(value, body[place].ty)
            }
            StmtKind::CommaOk { value, source, .. } => {
                use ExprKind::{Assert, MapIndex};
                let has_ok = matches!(
                    body[source].kind,
                    MapIndex(..) | Assert(_) | ExprKind::Builtin(Builtin::Receive, _)
                );
                require(has_ok, "the source has no second value")?;
                self.local_has_type(value, body[source].ty)
            }
            StmtKind::Call { callee, args, results } => {
                self.call_types(callee, &body[args], &body[results])
            }
            StmtKind::Go(func) | StmtKind::Defer { func, .. } => {
                self.has_type(func, self.program.types.func(&[], &[], false))
            }
            StmtKind::Return(values) => {
                let results = &body[self.proc].results;
                require(
                    values.is_empty() || values.len() == results.len(),
                    "wrong number of results",
                )?;
                body[values]
                    .iter()
                    .zip(results)
                    .try_for_each(|(&value, &result)| self.has_type(value, body[result].ty))
            }
            StmtKind::If { cond, .. } => self.is_basic(cond, Basic::is_boolean),
            StmtKind::Switch { tag, cases, .. } => {
                body[cases].iter().try_for_each(|case| self.has_type(case.value, body[tag].ty))
            }
            StmtKind::TypeSwitch { subject, .. } => self.is_interface(subject),
            StmtKind::Select { cases, .. } => body[cases].iter().try_for_each(|case| {
                match (self.core(case.channel), case.action) {
                    (&TypeKind::Chan { elem, .. }, SelectAction::Send(value)) => {
                        self.has_type(value, elem)
                    }
                    (&TypeKind::Chan { elem, .. }, SelectAction::Receive { value, .. }) => {
                        self.local_has_type(value, elem)
                    }
                    _ => self.wrong_kind(case.channel),
                }
            }),
            StmtKind::Range { .. } | StmtKind::Eval(_) | StmtKind::Block(_) | StmtKind::Loop(_) => {
                Ok(())
            }
            StmtKind::Label { .. } | StmtKind::Goto(_) => Ok(()),
        }
    }

    fn call_types(&self, callee: Callee, args: &[ExprId], results: &[Option<LocalId>]) -> Verdict {
        let types = self.program.types;
        let signature = match callee {
            Callee::Func(func) => types.signature(self.program.signature(func)),
            Callee::Value(value) => match self.core(value) {
                TypeKind::Func(signature) => signature,
                _ => return self.wrong_kind(value),
            },
            Callee::Interface(value, method) => {
                self.is_interface(value)?;
                let entry = types.find_method(self.body[value].ty, method.package, method.name);
                types.signature(entry.ok_or("the interface lacks the method")?.signature)
            }
        };
        require(args.len() == signature.params.len(), "wrong number of arguments")?;
        require(results.len() == signature.results.len(), "wrong number of results")?;
        args.iter().zip(&signature.params).try_for_each(|(&arg, &ty)| self.has_type(arg, ty))?;
        results
            .iter()
            .zip(&signature.results)
            .try_for_each(|(&result, &ty)| self.local_has_type(result, ty))
    }

    pub(super) fn expr_types(&self, expr: ExprId) -> Verdict {
        let (body, types, ty) = (self.body, self.program.types, self.body[expr].ty);
        match body[expr].kind {
            ExprKind::Zero | ExprKind::Exact(_) | ExprKind::Convert(_) => Ok(()),
            ExprKind::Bool(_) => self.is_basic(expr, Basic::is_boolean),
            ExprKind::Int(_) => self.is_basic(expr, Basic::is_integer),
            ExprKind::Float(_) => self.is_basic(expr, Basic::is_float),
            ExprKind::String(_) => self.is_basic(expr, Basic::is_string),
            ExprKind::Local(local) => self.same(ty, body[local].ty),
            ExprKind::Global(object) => self.same(ty, types.type_of(object)),
            ExprKind::Func(func) => {
                self.is_function(expr, types.signature(self.program.signature(func)))
            }
            ExprKind::Closure(proc) => self.is_function(expr, &self.proc_signature(proc)),
            ExprKind::Unary(_, operand) => self.has_type(operand, ty),
            ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, value, count) => {
                self.has_type(value, ty).and(self.is_basic(count, Basic::is_integer))
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                self.has_type(right, body[left].ty).and(self.is_basic(expr, Basic::is_boolean))
            }
            ExprKind::Binary(_, left, right) => self.all_have_type(&[left, right], ty),
            ExprKind::Concat(parts) => {
                self.all_have_type(&body[parts], ty).and(self.is_basic(expr, Basic::is_string))
            }
            ExprKind::Deref(pointer) => self.points_to(pointer, expr),
            ExprKind::AddressOf(place) => {
                require(self.is_place(place), "not addressable").and(self.points_to(expr, place))
            }
            ExprKind::New(value) => self.points_to(expr, value),
            ExprKind::Field(base, index) => match self.core(base) {
                TypeKind::Struct(fields) => {
                    self.same(ty, fields.get(index as usize).ok_or("no such field")?.ty)
                }
                _ => self.wrong_kind(base),
            },
            ExprKind::Index(base, index) => {
                self.is_basic(index, Basic::is_integer).and(match *self.core(base) {
                    TypeKind::Array { elem, .. } | TypeKind::Slice(elem) => self.same(ty, elem),
                    TypeKind::Basic(Basic::String) => self.same(ty, TypeId::BYTE),
                    _ => self.wrong_kind(base),
                })
            }
            ExprKind::MapIndex(map, index) => match *self.core(map) {
                TypeKind::Map { key, elem } => self.has_type(index, key).and(self.same(ty, elem)),
                _ => self.wrong_kind(map),
            },
            ExprKind::Slice { operand, low, high, max } => {
                [low, high, max]
                    .into_iter()
                    .flatten()
                    .try_for_each(|bound| self.is_basic(bound, Basic::is_integer))?;
                if matches!(self.core(operand), TypeKind::Pointer(_)) {
                    Ok(())
                } else {
                    self.has_type(operand, ty)
                }
            }
            ExprKind::Assert(operand) | ExprKind::Unbox(operand) => self.is_interface(operand),
            ExprKind::Composite(elements) | ExprKind::SliceLiteral { elements, .. } => {
                self.element_types(expr, elements)
            }
            ExprKind::MapLiteral(entries) => match *self.core(expr) {
                TypeKind::Map { key, elem } => body[entries]
                    .iter()
                    .zip([key, elem].into_iter().cycle())
                    .try_for_each(|(&part, ty)| self.has_type(part, ty)),
                _ => self.wrong_kind(expr),
            },
            ExprKind::Builtin(builtin, args) => self.builtin_types(builtin, &body[args], ty),
        }
    }

    fn points_to(&self, pointer: ExprId, value: ExprId) -> Verdict {
        match *self.core(pointer) {
            TypeKind::Pointer(elem) => self.has_type(value, elem),
            _ => self.wrong_kind(pointer),
        }
    }

    fn proc_signature(&self, proc: ProcId) -> Signature {
        let types_of =
            |locals: &[LocalId]| locals.iter().map(|&local| self.body[local].ty).collect();
        Signature {
            params: types_of(&self.body[proc].params),
            results: types_of(&self.body[proc].results),
            ..Signature::default()
        }
    }

    fn is_function(&self, expr: ExprId, wanted: &Signature) -> Verdict {
        let TypeKind::Func(found) = self.core(expr) else { return self.wrong_kind(expr) };
        require(
            found.params == wanted.params && found.results == wanted.results,
            "a function value has the wrong type",
        )
    }

    fn element_types(&self, literal: ExprId, elements: List<Element>) -> Verdict {
        self.body[elements].iter().try_for_each(|&Element { index, value }| {
            let ty = match (self.core(literal), self.body[literal].kind) {
                (TypeKind::Struct(fields), ExprKind::Composite(_)) => {
                    fields.get(index as usize).map(|field| field.ty)
                }
                (&TypeKind::Array { len, elem }, ExprKind::Composite(_)) => {
                    (index < len).then_some(elem)
                }
                (&TypeKind::Slice(elem), ExprKind::SliceLiteral { len, .. }) => {
                    (index < len.into()).then_some(elem)
                }
                _ => None,
            };
            self.has_type(value, ty.ok_or("a literal has no such element")?)
        })
    }

    fn builtin_types(&self, builtin: Builtin, args: &[ExprId], ty: TypeId) -> Verdict {
        match (builtin, args.first().map(|&first| self.core(first)), args) {
            (Builtin::Append, Some(&TypeKind::Slice(elem)), &[slice, ref elements @ ..]) => {
                self.has_type(slice, ty).and(self.all_have_type(elements, elem))
            }
            (Builtin::AppendSlice, _, &[slice, _]) => self.has_type(slice, ty),
            (Builtin::Delete, Some(&TypeKind::Map { key, .. }), &[_, index]) => {
                self.has_type(index, key)
            }
            (Builtin::Send, Some(&TypeKind::Chan { elem, .. }), &[_, value]) => {
                self.has_type(value, elem)
            }
            (Builtin::Receive, Some(&TypeKind::Chan { elem, .. }), _) => self.same(ty, elem),
            (Builtin::Panic, ..) => self.all_have_type(args, TypeId::ANY),
            (Builtin::Min | Builtin::Max, ..) => self.all_have_type(args, ty),
            (Builtin::MakeChan | Builtin::MakeMap | Builtin::MakeSlice, ..) => {
                args.iter().try_for_each(|&size| self.is_basic(size, Basic::is_integer))
            }
            _ => Ok(()),
        }
    }
}
