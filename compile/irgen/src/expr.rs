//! Expressions other than calls, composite literals and closures.

use tuco_base::Pos;
use tuco_check::{GenericMethod, Meaning, Mode, SelectionKind};
use tuco_ir::{BinaryOp, Builtin, ExprId, ExprKind, FuncId, StmtKind, UnaryOp};
use tuco_syntax as ast;
use tuco_types::{Basic, ChanDir, Constant, ObjectKind, Target, TypeId, TypeKind};

use crate::builder::{Builder, Values};
use crate::order::Mark;

pub(crate) fn binary_op(op: ast::BinaryOp) -> BinaryOp {
    use BinaryOp::*;
    [
        OrElse, AndAlso, Eq, Ne, Lt, Le, Gt, Ge, Add, Sub, Or, Xor, Mul, Div, Rem, And, AndNot,
        Shl, Shr,
    ][op as usize]
}

impl Builder<'_> {
    /// Builds an expression that has one value.
    pub fn expr(&mut self, expr: ast::ExprId) -> ExprId {
        let (file, facts) = (self.file(), self.facts());
        let (ty, pos, mark) = (facts[expr].ty, self.expr_pos(expr), self.mark());
        if let Some(value) = self.named_value(expr, pos) {
            return value;
        }
        match file[expr].kind {
            ast::ExprKind::Paren(inner) => self.expr_as(inner, ty),
            ast::ExprKind::Composite { ty: written, elements } => {
                self.composite(&file[elements], written, ty, pos)
            }
            ast::ExprKind::FuncLit { ty: signature, body } => {
                self.function_literal(signature, body, ty, pos)
            }
            ast::ExprKind::Selector { base, .. } => self.selector(expr, base, pos),
            ast::ExprKind::Index { base, indices } => {
                let element = self.index(base, file[indices][0], ty, pos);
                if self.is_lookup_by_bytes(element) { self.early(mark, element) } else { element }
            }
            ast::ExprKind::Slice { base, low, high, max, .. } => {
                let mut operand = self.expr(base);
                if matches!(self.core(operand), TypeKind::Array { .. }) {
                    operand = self.address_of(operand, pos);
                }
                let [low, high, max] =
                    [low, high, max].map(|bound| bound.map(|bound| self.slice_bound(bound)));
                let slice = self.add(ExprKind::Slice { operand, low, high, max }, ty, pos);
                self.early(mark, slice)
            }
            ast::ExprKind::Assert { base, .. } => {
                let operand = self.expr(base);
                let assertion = self.add(ExprKind::Assert(operand), ty, pos);
                if self.is_pointer_shaped(ty) { assertion } else { self.early(mark, assertion) }
            }
            ast::ExprKind::Unary { op, operand } => self.unary(op, operand, ty, pos),
            ast::ExprKind::Binary { op, left, right } => {
                self.binary(binary_op(op), [left, right], ty, pos)
            }
            ast::ExprKind::Call { .. } => self.call_results(expr)[0],
            kind => unreachable!(
                "{}: {kind:?} is not a value",
                file.source.location(file[expr].pos).display(&self.types.names)
            ),
        }
    }

    /// Builds what the checker has resolved completely: a constant, `nil`, a variable or a
    /// function.
    fn named_value(&mut self, expr: ast::ExprId, pos: Pos) -> Option<ExprId> {
        let (facts, funcs) = (self.facts(), self.input.funcs);
        let ty = facts[expr].ty;
        let kind = match facts[expr].meaning {
            Meaning::Constant(_) => return Some(self.constant(facts.constant(expr)?, ty, pos)),
            Meaning::Local(local) => return Some(self.read(self.locals[local]?, pos)),
            Meaning::Object(object) if self.types.object(object).kind == ObjectKind::Var => {
                ExprKind::Global(object)
            }
            Meaning::Object(object) => ExprKind::Func(funcs.declared(object)),
            Meaning::Instance(_) => {
                let instance = facts.instance(expr)?;
                let func = self.instance_func(instance);
                match instance.method {
                    Some(method) => return Some(self.generic_method(method, func, ty, pos)),
                    None => ExprKind::Func(func),
                }
            }
            _ if facts[expr].mode == Mode::Nil => ExprKind::Zero,
            _ => return None,
        };
        Some(self.add(kind, ty, pos))
    }

    pub fn constant(&mut self, value: &Constant, ty: TypeId, pos: Pos) -> ExprId {
        const FITS: &str = "a constant fits its type";
        let kind = match self.types.basic(ty) {
            None => ExprKind::Exact(self.body.exact.push(value.clone())),
            Some(Basic::Bool) => ExprKind::Bool(value.as_bool().expect(FITS)),
            Some(Basic::String) => {
                ExprKind::String(self.body.bytes.add(value.as_bytes().expect(FITS).iter().copied()))
            }
            Some(Basic::Float32 | Basic::Float64) => ExprKind::Float(value.to_f64().expect(FITS)),
            Some(basic @ (Basic::Complex64 | Basic::Complex128)) => {
                let part_type =
                    if basic == Basic::Complex64 { TypeId::FLOAT32 } else { TypeId::FLOAT64 };
                let parts: [_; 2] = value.to_complex().expect(FITS).into();
                let parts =
                    parts.map(|part| self.add(ExprKind::Float(part.to_f64()), part_type, pos));
                ExprKind::Builtin(Builtin::Complex, self.list(&parts))
            }
            Some(_) => ExprKind::Int(value.to_bits().expect(FITS) as i64),
        };
        self.add(kind, ty, pos)
    }

    /// Builds an expression as it is assigned to a variable of type `ty`.
    pub fn expr_as(&mut self, expr: ast::ExprId, ty: TypeId) -> ExprId {
        if self.facts()[expr].mode == Mode::Nil {
            return self.add(ExprKind::Zero, ty, self.expr_pos(expr));
        }
        let mark = self.mark();
        let value = self.expr(expr);
        if self.body[value].ty != ty
            && self.types.is_interface(ty)
            && self.is_boxed_from_memory(value)
        {
            self.early_if_computed(mark, value);
        }
        self.convert(value, ty)
    }

    pub fn is_pointer_shaped(&self, ty: TypeId) -> bool {
        use TypeKind::*;
        matches!(
            self.types.core_kind(ty),
            Pointer(_) | Map { .. } | Chan { .. } | Func(_) | Basic(self::Basic::UnsafePointer)
        )
    }

    pub fn convert(&mut self, value: ExprId, ty: TypeId) -> ExprId {
        if self.body[value].ty == ty {
            value
        } else {
            self.add(ExprKind::Convert(value), ty, self.body[value].pos)
        }
    }

    /// `T(x)`.
    pub fn conversion(&mut self, operand: ast::ExprId, ty: TypeId, pos: Pos) -> ExprId {
        if self.facts()[operand].mode == Mode::Nil || self.types.is_interface(ty) {
            return self.expr_as(operand, ty);
        }
        let mark = self.mark();
        let value = self.expr(operand);
        let (from, to) = (self.core(value), self.types.core_kind(ty));
        // Even to the same type, a conversion rounds, and so forbids a fused multiply-add.
        let may_round = match to {
            TypeKind::Basic(basic) => basic.is_float() || basic.is_complex(),
            kind => matches!(kind, TypeKind::TypeParam(_)),
        };
        if self.body[value].ty == ty && !may_round {
            return value;
        }
        let converted = self.add(ExprKind::Convert(value), ty, pos);
        match (from, to) {
            (TypeKind::Basic(Basic::String), TypeKind::Slice(_)) => self.early(mark, converted),
            // An address that a call returned as a number must be a pointer again before the next
            // call.
            (TypeKind::Basic(Basic::Uintptr), TypeKind::Basic(Basic::UnsafePointer))
                if self.as_temp(value).is_some() =>
            {
                self.early(mark, converted)
            }
            _ => converted,
        }
    }

    fn selector(&mut self, expr: ast::ExprId, base: ast::ExprId, pos: Pos) -> ExprId {
        let facts = self.facts();
        let selection = facts.selection(expr).expect("a selector selects something");
        match (selection.kind, selection.member.target) {
            (SelectionKind::Field, Target::Field { index, .. }) => {
                let base = self.expr(base);
                let holder = self.follow_path(base, &selection.member.path, pos);
                self.field(holder, index, pos)
            }
            (SelectionKind::MethodExpr, _) => {
                let method = self.method_of(facts[base].ty, &selection.member);
                self.add(ExprKind::Func(method), facts[expr].ty, pos)
            }
            (_, target) => {
                let method = self.method_func(target);
                self.method_value(base, &selection.member, method, facts[expr].ty, pos)
            }
        }
    }

    /// The instance `func` of a generic method, as a value.
    fn generic_method(
        &mut self,
        method: GenericMethod,
        func: FuncId,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let selection = self.facts().selection_of(method);
        match selection.kind {
            SelectionKind::MethodExpr => self.generic_method_expr(&selection.member, func, ty, pos),
            _ => self.method_value(method.base, &selection.member, func, ty, pos),
        }
    }

    /// Selects embedded fields, one after another.
    pub fn follow_path(&mut self, base: ExprId, path: &[u32], pos: Pos) -> ExprId {
        path.iter().fold(base, |holder, &index| self.field(holder, index, pos))
    }

    /// A field of a struct, or of the one that `holder` points to.
    pub fn field(&mut self, holder: ExprId, index: u32, pos: Pos) -> ExprId {
        let holder = self.deref_if_pointer(holder, pos);
        let ty = self.types.fields(self.body[holder].ty)[index as usize].ty;
        self.add(ExprKind::Field(holder, index), ty, pos)
    }

    pub fn deref_if_pointer(&mut self, value: ExprId, pos: Pos) -> ExprId {
        match *self.core(value) {
            TypeKind::Pointer(elem) => self.add(ExprKind::Deref(value), elem, pos),
            _ => value,
        }
    }

    pub fn address_of(&mut self, place: ExprId, pos: Pos) -> ExprId {
        let mut root = place;
        while let ExprKind::Field(outer, _) | ExprKind::Index(outer, _) = self.body[root].kind
            && !matches!(self.core(outer), TypeKind::Slice(_))
        {
            root = outer;
        }
        if let ExprKind::Local(local) = self.body[root].kind {
            self.shared.insert(local.index());
        }
        self.add(ExprKind::AddressOf(place), self.types.pointer(self.body[place].ty), pos)
    }

    fn index(&mut self, base: ast::ExprId, index: ast::ExprId, ty: TypeId, pos: Pos) -> ExprId {
        let base = self.expr(base);
        let kind = match self.map_key_type(self.body[base].ty) {
            Some(key) => ExprKind::MapIndex(base, self.map_key(index, key)),
            None => ExprKind::Index(self.deref_if_pointer(base, pos), self.expr(index)),
        };
        self.add(kind, ty, pos)
    }

    /// Whether this is `m[string(bytes)]`, which gc looks up at once, before the bytes can change.
    fn is_lookup_by_bytes(&self, element: ExprId) -> bool {
        let ExprKind::MapIndex(_, key) = self.body[element].kind else { return false };
        matches!(self.body[key].kind, ExprKind::Convert(operand) if matches!(self.core(operand), TypeKind::Slice(_)))
    }

    /// Builds the left side of an assignment, which is never read early.
    pub fn assigned(&mut self, expr: ast::ExprId) -> ExprId {
        let (file, expr) = (self.file(), self.file().unparen(expr));
        match file[expr].kind {
            ast::ExprKind::Index { base, indices } => {
                self.index(base, file[indices][0], self.facts()[expr].ty, self.expr_pos(expr))
            }
            _ => self.expr(expr),
        }
    }

    /// The key type, if `ty` is a map or a type parameter that allows only maps, which then share
    /// it.
    pub fn map_key_type(&self, ty: TypeId) -> Option<TypeId> {
        match *self.types.core_kind(ty) {
            TypeKind::Map { key, .. } => Some(key),
            TypeKind::TypeParam(_) => self.map_key_type(
                self.types.canonical(self.types.type_set(ty).terms.as_ref()?.first()?.ty),
            ),
            _ => None,
        }
    }

    fn unary(&mut self, op: ast::UnaryOp, operand: ast::ExprId, ty: TypeId, pos: Pos) -> ExprId {
        let mark = self.mark();
        let value = self.expr(operand);
        let kind = match (op, self.body[value].kind) {
            (ast::UnaryOp::Plus | ast::UnaryOp::Tilde, _) => return value,
            (ast::UnaryOp::Neg, _) => ExprKind::Unary(UnaryOp::Neg, value),
            (ast::UnaryOp::Complement, _) => ExprKind::Unary(UnaryOp::Complement, value),
            (ast::UnaryOp::Not, ExprKind::Bool(known)) => ExprKind::Bool(!known),
            (ast::UnaryOp::Not, _) => ExprKind::Unary(UnaryOp::Not, self.convert(value, ty)),
            (ast::UnaryOp::Star, _) => ExprKind::Deref(value),
            (ast::UnaryOp::Address, _) if self.facts()[operand].mode == Mode::Variable => {
                return self.address_of(value, pos);
            }
            (ast::UnaryOp::Address, _) => ExprKind::New(value),
            (ast::UnaryOp::Receive, _) => {
                let receive = self.builtin(Builtin::Receive, &[value], ty, pos);
                return self.effect(mark, receive);
            }
        };
        self.add(kind, ty, pos)
    }

    fn binary(&mut self, op: BinaryOp, operands: [ast::ExprId; 2], ty: TypeId, pos: Pos) -> ExprId {
        let (mark, [left, right]) = (self.mark(), operands);
        let kind = match op {
            BinaryOp::AndAlso | BinaryOp::OrElse => {
                let left = self.expr_as(left, ty);
                return self.logical(mark, op, left, right, pos);
            }
            _ if op.is_comparison() => {
                let left = match self.facts()[left].mode {
                    Mode::Nil => self.expr_as(left, self.facts()[right].ty),
                    _ => self.compared(left),
                };
                return self.compare_with(op, left, right, ty, pos);
            }
            BinaryOp::Shl | BinaryOp::Shr => {
                ExprKind::Binary(op, self.expr_as(left, ty), self.expr(right))
            }
            BinaryOp::Add if *self.types.core_kind(ty) == TypeKind::Basic(Basic::String) => {
                let parts = self.concat_parts(operands, ty);
                ExprKind::Concat(self.list(&parts))
            }
            _ => ExprKind::Binary(op, self.expr_as(left, ty), self.expr_as(right, ty)),
        };
        self.add(kind, ty, pos)
    }

    /// Flattens a tree of string additions.
    fn concat_parts(&mut self, [left, right]: [ast::ExprId; 2], ty: TypeId) -> Values {
        let (mut parts, mut stack) = (Values::new(), vec![right, left]);
        while let Some(expr) = stack.pop() {
            match self.file()[expr].kind {
                _ if self.facts().constant(expr).is_some() => parts.push(self.expr_as(expr, ty)),
                ast::ExprKind::Paren(inner) => stack.push(inner),
                ast::ExprKind::Binary { left, right, .. } => stack.extend([right, left]),
                _ => parts.push(self.expr_as(expr, ty)),
            }
        }
        parts
    }

    /// Builds `right`, and compares `left` with it in a type that suits both.
    pub fn compare_with(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ast::ExprId,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let (types, left_type) = (self.types, self.body[left].ty);
        let right = if self.facts()[right].mode == Mode::Nil {
            self.expr_as(right, left_type)
        } else {
            self.compared(right)
        };
        let right_type = self.body[right].ty;
        let is_one_way =
            |ty| matches!(types.core_kind(ty), TypeKind::Chan { dir, .. } if *dir != ChanDir::Both);
        let common = match (types.is_interface(left_type), types.is_interface(right_type)) {
            _ if left_type == right_type => left_type,
            // Converting to the empty interface needs no search for an itab.
            (true, true) => TypeId::ANY,
            (false, true) => right_type,
            (false, false) if is_one_way(right_type) => right_type,
            _ => left_type,
        };
        let kind = ExprKind::Binary(op, self.convert(left, common), self.convert(right, common));
        self.add(kind, ty, pos)
    }

    /// `&&` or `||`. If a constant decides it, the result is a constant, so that dead branches are
    /// dropped.
    fn logical(
        &mut self,
        mark: Mark,
        op: BinaryOp,
        left: ExprId,
        right: ast::ExprId,
        pos: Pos,
    ) -> ExprId {
        let (ty, goes_on) = (self.body[left].ty, op == BinaryOp::AndAlso);
        if let ExprKind::Bool(known) = self.body[left].kind {
            return if known == goes_on { self.expr_as(right, ty) } else { left };
        }
        let mut result = None;
        let start = self.open.len();
        let (effects, _, right) = self.branch(|this| {
            let right = this.expr_as(right, ty);
            if this.open.len() > start && !this.is_bool(right, !goes_on) {
                let temp = *result.insert(this.temp(ty, pos));
                let place = this.read(temp, pos);
                this.emit(StmtKind::Assign(place, right), pos);
            }
            right
        });
        if result.is_none() && !self.is_bool(right, !goes_on) {
            let whole = self.add(ExprKind::Binary(op, left, right), ty, pos);
            return self.early(mark, whole);
        }
        self.settle(mark);
        let Some(result) = result else {
            if effects.is_empty() {
                self.discard(left)
            } else {
                self.emit_guarded(left, goes_on, effects, pos)
            }
            return right;
        };
        self.emit(StmtKind::Define(result, left), pos);
        let cond = self.read(result, pos);
        self.emit_guarded(cond, goes_on, effects, pos);
        self.read(result, pos)
    }

    fn is_bool(&self, expr: ExprId, value: bool) -> bool {
        matches!(self.body[expr].kind, ExprKind::Bool(known) if known == value)
    }
}
