//! Calls of functions and methods: receivers, arguments and results.

use smallvec::SmallVec;
use tuco_base::Pos;
use tuco_check::{Instance, Meaning, Mode, Selection, SelectionKind};
use tuco_ir::{
    Builtin, Callee, Element, ExprId, ExprKind, FuncId, FuncKey, LocalId, MethodName, StmtKind,
};
use tuco_syntax as ast;
use tuco_types::{Basic, Member, ObjectKind, Signature, Target, TypeId};

use crate::builder::{Builder, Values};

/// A call whose operands have been built, but that has not been emitted.
pub(crate) struct Call<'a> {
    pub callee: Callee,
    pub args: Values,
    /// Without the receiver.
    pub signature: &'a Signature,
    pub pos: Pos,
}

pub(crate) enum Invocation<'a> {
    Call(Call<'a>),
    /// A conversion or a builtin. If it has effects, they have yet to be emitted.
    Operation(ExprId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Results {
    Wanted,
    Ignored,
}

impl<'a> Builder<'a> {
    /// Builds the operands of a call expression.
    pub fn invocation(&mut self, expr: ast::ExprId) -> Invocation<'a> {
        let (file, facts) = (self.file(), self.facts());
        let ast::ExprKind::Call { callee, args, spread } = file[expr].kind else {
            unreachable!("a call is expected")
        };
        let (callee, args, ty, pos) =
            (file.unparen(callee), &file[args], facts[expr].ty, self.expr_pos(expr));
        if let Meaning::Builtin(builtin) = facts[callee].meaning {
            return Invocation::Operation(self.builtin_call(builtin, args, spread, ty, pos));
        }
        if facts[callee].mode == Mode::Type {
            return Invocation::Operation(self.conversion(args[0], ty, pos));
        }
        let mut call = self.start_call(callee, pos);
        let params = &call.signature.params;
        let Some((&slice, fixed)) =
            params.split_last().filter(|_| call.signature.variadic && !spread)
        else {
            call.args.extend(self.values(args, |index| Some(params[index])));
            return Invocation::Call(call);
        };
        let elem = self.types.elem(slice);
        let values = self.values(args, |index| Some(fixed.get(index).copied().unwrap_or(elem)));
        let (fixed, extra) = values.split_at(fixed.len());
        let elements = self
            .body
            .elements
            .add(extra.iter().zip(0..).map(|(&value, index)| Element { index, value }));
        let packed =
            if extra.is_empty() { ExprKind::Zero } else { self.slice_literal(elements, true) };
        call.args.extend_from_slice(fixed);
        call.args.push(self.add(packed, slice, pos));
        Invocation::Call(call)
    }

    /// A call of `callee` with no arguments yet but the receiver.
    pub fn start_call(&mut self, callee: ast::ExprId, pos: Pos) -> Call<'a> {
        let (file, facts) = (self.file(), self.facts());
        let callee = file.unparen(callee);
        let signature = self.types.signature(facts[callee].ty);
        if let ast::ExprKind::Selector { base, .. } = file[callee].kind
            && let Some(selection) = facts
                .selection(callee)
                .filter(|selection| selection.kind == SelectionKind::MethodValue)
        {
            let receiver = self.receiver(base, &selection.member, self.expr_pos(callee));
            let target = selection.member.target;
            return self.method_call(receiver, target, self.method_func(target), signature, pos);
        }
        if let Some(instance @ &Instance { method: Some(method), .. }) = facts.instance(callee)
            && let Selection { kind: SelectionKind::MethodValue, member } =
                facts.selection_of(method)
        {
            let receiver = self.receiver(method.base, member, self.expr_pos(callee));
            let func = self.instance_func(instance);
            return self.method_call(receiver, member.target, func, signature, pos);
        }
        let value = self.expr(callee);
        let callee = if let ExprKind::Func(func) = self.body[value].kind {
            Callee::Func(func)
        } else {
            Callee::Value(value)
        };
        Call { callee, args: Values::new(), signature, pos }
    }

    /// Builds `base`, and from it the value that the method takes as its receiver.
    pub fn receiver(&mut self, base: ast::ExprId, member: &Member, pos: Pos) -> ExprId {
        let base = self.expr(base);
        self.receiver_in(base, member, pos)
    }

    /// The value that a method of `base` takes as its receiver.
    pub fn receiver_in(&mut self, base: ExprId, member: &Member, pos: Pos) -> ExprId {
        let value = self.follow_path(base, &member.path, pos);
        let wanted = self.receiver_type(member.target);
        if self.body[value].ty == wanted {
            return value;
        }
        let variable = self.deref_if_pointer(value, pos);
        if self.body[variable].ty == wanted { variable } else { self.address_of(variable, pos) }
    }

    pub fn receiver_type(&self, target: Target) -> TypeId {
        match target {
            Target::Method { object, receiver } => match self.types.object(object).kind {
                ObjectKind::Method { pointer: true, .. } => self.types.pointer(receiver),
                _ => receiver,
            },
            Target::Abstract { receiver, .. } => receiver,
            Target::Field { .. } => unreachable!("a field has no receiver"),
        }
    }

    pub fn method_call(
        &mut self,
        receiver: ExprId,
        target: Target,
        method: FuncId,
        signature: &'a Signature,
        pos: Pos,
    ) -> Call<'a> {
        let (callee, args) = match self.types.is_interface(self.body[receiver].ty) {
            true => (Callee::Interface(receiver, self.method_name(target)), Values::new()),
            false => (Callee::Func(method), Values::from_slice(&[receiver])),
        };
        Call { callee, args, signature, pos }
    }

    fn method_name(&self, target: Target) -> MethodName {
        match target {
            Target::Method { object, .. } => {
                let method = self.types.object(object);
                MethodName {
                    name: method.name,
                    package: method.package.filter(|_| !method.exported),
                }
            }
            Target::Abstract { method, .. } => {
                MethodName { name: method.name, package: method.package }
            }
            Target::Field { .. } => unreachable!("a field is no method"),
        }
    }

    /// The method, with the receiver that it is declared with.
    pub fn method_func(&self, target: Target) -> FuncId {
        self.input.funcs.intern(match target {
            Target::Method { object, receiver } => FuncKey::Declared(
                object,
                self.types.named(receiver).map_or(&[][..], |named| named.args()).into(),
            ),
            _ => FuncKey::Method(self.receiver_type(target), self.method_name(target)),
        })
    }

    pub fn instance_func(&self, instance: &Instance) -> FuncId {
        self.input.funcs.intern(FuncKey::Declared(instance.function, instance.args.clone()))
    }

    /// `T.Method`.
    pub fn method_of(&self, ty: TypeId, member: &Member) -> FuncId {
        if ty == self.receiver_type(member.target) {
            return self.method_func(member.target);
        }
        self.input.funcs.intern(FuncKey::Method(ty, self.method_name(member.target)))
    }

    /// Builds a list of expressions, or one that has several values, converting each to the type
    /// wanted at its index.
    pub fn values(
        &mut self,
        exprs: &[ast::ExprId],
        wanted: impl Fn(usize) -> Option<TypeId>,
    ) -> Values {
        if let &[only] = exprs
            && let Some(mut values) = self.multiple_values(only)
        {
            for (index, value) in values.iter_mut().enumerate() {
                *value = wanted(index).map_or(*value, |ty| self.convert(*value, ty));
            }
            return values;
        }
        let build = |(index, &expr)| match wanted(index) {
            Some(ty) => self.expr_as(expr, ty),
            None => self.expr(expr),
        };
        exprs.iter().enumerate().map(build).collect()
    }

    fn multiple_values(&mut self, written: ast::ExprId) -> Option<Values> {
        let (facts, expr) = (self.facts(), self.file().unparen(written));
        if matches!(self.types.kind(facts[expr].ty), tuco_types::TypeKind::Tuple(_)) {
            return Some(self.call_results(expr));
        }
        if !facts[expr].comma_ok && !facts[written].comma_ok {
            return None;
        }
        let (mark, pos) = (self.mark(), self.expr_pos(expr));
        let source = match self.file()[expr].kind {
            ast::ExprKind::Unary { operand, .. } => {
                let channel = self.expr(operand);
                self.builtin(Builtin::Receive, &[channel], facts[expr].ty, pos)
            }
            _ => self.expr(expr),
        };
        self.settle(mark);
        let [value, ok] = [facts[expr].ty, TypeId::BOOL].map(|ty| self.temp(ty, pos));
        self.emit(StmtKind::CommaOk { value: Some(value), ok: Some(ok), source }, pos);
        Some(Values::from_slice(&[self.read(value, pos), self.read(ok, pos)]))
    }

    /// Evaluates a call expression, and returns its values.
    pub fn call_results(&mut self, expr: ast::ExprId) -> Values {
        let mark = self.mark();
        match self.invocation(expr) {
            Invocation::Call(call) => {
                self.settle(mark);
                self.emit_call(call, Results::Wanted)
            }
            Invocation::Operation(value) => Values::from_slice(&[match self.body[value].kind {
                ExprKind::Builtin(
                    Builtin::Append | Builtin::AppendSlice | Builtin::Copy | Builtin::Recover,
                    _,
                ) => self.effect(mark, value),
                _ => value,
            }]),
        }
    }

    pub fn emit_invocation(&mut self, invocation: Invocation<'a>) {
        match invocation {
            Invocation::Call(call) => drop(self.emit_call(call, Results::Ignored)),
            Invocation::Operation(operation) => self.discard(operation),
        }
    }

    pub fn emit_call(
        &mut self,
        Call { callee, args, signature, pos }: Call<'a>,
        results: Results,
    ) -> Values {
        let mut kept = Values::new();
        if self.in_benchmark {
            args.iter().for_each(|&arg| self.pin_argument(arg, &mut kept));
        }
        let wanted = results == Results::Wanted || self.in_benchmark;
        let temps: SmallVec<[Option<LocalId>; 4]> =
            signature.results.iter().map(|&ty| wanted.then(|| self.temp(ty, pos))).collect();
        let (args, results) = (self.list(&args), self.body.result_lists.add(temps.iter().copied()));
        self.emit(StmtKind::Call { callee, args, results }, pos);
        let values: Values = temps.into_iter().flatten().map(|temp| self.read(temp, pos)).collect();
        kept.iter().chain(&values).for_each(|&value| self.keep_alive(value));
        values
    }

    /// In a benchmark loop, forces the computation of the local that `expr` names.
    pub fn keep_alive(&mut self, expr: ExprId) {
        if self.in_benchmark
            && let tuco_ir::Expr { kind: ExprKind::Local(local), pos, .. } = self.body[expr]
        {
            let value = self.read(local, pos);
            self.emit_builtin(Builtin::KeepAlive, &[value], pos);
        }
    }

    /// Evaluates an argument now, and lists the parts that it pinned. A pointer that is passed as a
    /// `uintptr` stays a pointer until the call, even inside a variadic slice.
    pub fn pin_argument(&mut self, arg: ExprId, pinned: &mut Values) {
        let basic = |expr: ExprId| self.types.basic(self.body[expr].ty);
        match self.body[arg].kind {
            ExprKind::Convert(operand)
                if (basic(operand), basic(arg))
                    == (Some(Basic::UnsafePointer), Some(Basic::Uintptr)) =>
            {
                self.pin_argument(operand, pinned);
            }
            ExprKind::SliceLiteral { elements, .. } => {
                (0..elements.len())
                    .for_each(|index| self.pin_argument(self.body[elements][index].value, pinned));
            }
            _ => {
                self.pin(arg);
                pinned.push(arg);
            }
        }
    }
}
