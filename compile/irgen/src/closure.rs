//! Procedures: function bodies and literals, and the wrappers behind method values, `go` and
//! `defer`.

use tuco_base::{Name, Pos};
use tuco_ir::{
    Block, Builtin, Callee, ExprId, ExprKind, FuncId, LocalId, Pragmas, Proc, ProcId, ProcKind,
    StmtKind,
};
use tuco_syntax as ast;
use tuco_types::{Member, TypeId};

use crate::builder::{Builder, Values};
use crate::call::{Call, Invocation, Results};

/// A function or function literal, which includes the bodies of its range-over-func loops.
pub(crate) struct Function {
    pub proc: ProcId,
    /// What a `defer` in the current range-over-func loop uses to reach this function's frame.
    pub defer_frame: Option<LocalId>,
    /// How many procedures of each `Family` it has so far.
    counts: [u32; 4],
}

impl Function {
    pub fn new(proc: ProcId) -> Self {
        Self { proc, defer_frame: None, counts: [0; 4] }
    }
}

/// The procedures that gc numbers in one sequence.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    Literal,
    RangeBody,
    Deferred,
    MethodValue,
}

impl<'a> Builder<'a> {
    pub fn add_proc(&mut self, kind: ProcKind, suffix: Name, pos: Pos, end: Pos) -> ProcId {
        let (params, results, captures) = Default::default();
        self.body.procs.push(Proc {
            kind,
            suffix,
            original: None,
            pragmas: Pragmas::empty(),
            params,
            results,
            body: Block::EMPTY,
            captures,
            pos,
            end,
        })
    }

    pub fn next_suffix(&mut self, family: Family, separator: &str) -> Name {
        let (names, count) = (&self.types.names, &mut self.function.counts[family as usize]);
        *count += 1;
        names.intern(&format!(
            "{}{separator}{count}",
            names.text(self.body[self.function.proc].suffix)
        ))
    }

    /// Makes what `build` emits the body of `proc`.
    pub fn build_proc(&mut self, proc: ProcId, build: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.proc, proc);
        self.body.procs[proc].body = self.block(build);
        self.proc = outer;
    }

    /// Gives the current procedure unnamed parameters and results, and returns the parameters'
    /// values.
    pub fn unnamed_parameters(&mut self, ty: TypeId, pos: Pos) -> Values {
        let signature = self.types.signature(ty);
        let [params, results] = [&signature.params, &signature.results]
            .map(|types| types.iter().map(|&ty| self.temp(ty, pos)).collect::<Vec<_>>());
        let values = params.iter().map(|&param| self.read(param, pos)).collect();
        let proc = &mut self.body.procs[self.proc];
        (proc.params, proc.results) = (params, results);
        values
    }

    pub fn parameter(&mut self, field: &ast::Field, ty: TypeId) -> LocalId {
        let local = self.temp(ty, self.pos(field.pos));
        if let Some(variable) = field.name.and_then(|name| self.facts().local(name)) {
            self.bind(variable, local);
        }
        local
    }

    /// Declares the current procedure's parameters and results, and emits its statements.
    pub fn function_body(&mut self, written: ast::ExprId, ty: TypeId, block: ast::StmtId) {
        let (file, signature) = (self.file(), self.types.signature(ty));
        let ast::ExprKind::FuncType { params, results } = file[written].kind else {
            unreachable!("a function has a signature")
        };
        for (field, &ty) in file[params].iter().zip(&signature.params) {
            let param = self.parameter(field, ty);
            self.body.procs[self.proc].params.push(param);
        }
        for (field, &ty) in file[results].iter().zip(&signature.results) {
            let result = self.parameter(field, ty);
            self.body.procs[self.proc].results.push(result);
        }
        self.stmt(block);
    }

    pub fn function_literal(
        &mut self,
        written: ast::ExprId,
        block: ast::StmtId,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let suffix = self.next_suffix(
            Family::Literal,
            if self.function.proc == ProcId::ROOT { ".func" } else { "." },
        );
        let proc = self.add_proc(ProcKind::Plain, suffix, pos, self.closing_brace(block));
        let function = std::mem::replace(&mut self.function, Function::new(proc));
        let outer = (self.loop_body.take(), std::mem::take(&mut self.in_benchmark));
        self.build_proc(proc, |this| this.function_body(written, ty, block));
        self.function = function;
        (self.loop_body, self.in_benchmark) = outer;
        self.add(ExprKind::Closure(proc), ty, pos)
    }

    /// A closure that does nothing but what `build` emits.
    fn wrapper(
        &mut self,
        proc: ProcId,
        ty: TypeId,
        pos: Pos,
        build: impl FnOnce(&mut Self),
    ) -> ExprId {
        let in_benchmark = std::mem::take(&mut self.in_benchmark);
        self.build_proc(proc, build);
        self.in_benchmark = in_benchmark;
        self.add(ExprKind::Closure(proc), ty, pos)
    }

    /// `base.Method`, not called.
    pub fn method_value(
        &mut self,
        base: ast::ExprId,
        member: &Member,
        method: FuncId,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let mark = self.mark();
        let receiver = self.receiver(base, member, pos);
        self.settle(mark);
        let receiver = self.save(receiver);
        self.check_interface(receiver, pos);
        let (suffix, generated) =
            (self.next_suffix(Family::MethodValue, "-fm"), self.generated_pos());
        let proc = self.add_proc(ProcKind::MethodValue(method), suffix, generated, generated);
        self.wrapper(proc, ty, pos, |this| {
            let receiver = this.read(receiver, generated);
            let signature = this.types.signature(ty);
            let mut call = this.method_call(receiver, member.target, method, signature, generated);
            call.args.extend(this.unnamed_parameters(ty, generated));
            this.return_call(call);
        })
    }

    /// `T.Method[args]`. No method set has a generic method, so there is no wrapper to name where
    /// the method is not declared with the receiver `T`. A closure does that work.
    pub fn generic_method_expr(
        &mut self,
        member: &Member,
        method: FuncId,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let signature = self.types.signature(ty);
        if signature.params[0] == self.receiver_type(member.target) && member.path.is_empty() {
            return self.add(ExprKind::Func(method), ty, pos);
        }

        let suffix = self.next_suffix(Family::MethodValue, ".wrap");
        let generated = self.generated_pos();
        let proc = self.add_proc(ProcKind::Wrapper, suffix, generated, generated);
        self.wrapper(proc, ty, pos, |this| {
            let mut args = this.unnamed_parameters(ty, generated);
            args[0] = this.receiver_in(args[0], member, generated);
            this.return_call(Call {
                callee: Callee::Func(method),
                args,
                signature,
                pos: generated,
            });
        })
    }

    fn return_call(&mut self, call: Call<'a>) {
        let pos = call.pos;
        let results = self.emit_call(call, Results::Wanted);
        let results = self.list(&results);
        self.emit(StmtKind::Return(results), pos);
    }

    /// Selecting a method of a nil interface panics at once, even if the call comes later.
    fn check_interface(&mut self, receiver: LocalId, pos: Pos) {
        let ty = self.body[receiver].ty;
        if self.types.is_interface(ty) || self.types.is_type_param(ty) {
            let value = self.read(receiver, pos);
            let value =
                if self.types.is_interface(ty) { value } else { self.convert(value, TypeId::ANY) };
            self.emit_builtin(Builtin::CheckNil, &[value], pos);
        }
    }

    /// Evaluates the operands of a `go` or `defer` statement, and returns a `func()` that makes the
    /// call.
    pub fn thunk(&mut self, call: ast::ExprId, separator: &str, pos: Pos) -> ExprId {
        let ty = self.types.func(&[], &[], false);
        let invocation = self.invocation(call);
        if let Invocation::Call(Call { callee, ref args, signature, .. }) = invocation
            && args.is_empty()
            && signature.results.is_empty()
        {
            match callee {
                Callee::Func(func) => return self.add(ExprKind::Func(func), ty, pos),
                Callee::Value(value) => return self.convert(value, ty),
                Callee::Interface(..) => {}
            }
        }
        self.pin_operands(&invocation, pos);
        let suffix = self.next_suffix(Family::Deferred, separator);
        let proc = self.add_proc(ProcKind::Wrapper, suffix, pos, pos);
        self.wrapper(proc, ty, pos, |this| this.emit_invocation(invocation))
    }

    fn pin_operands(&mut self, invocation: &Invocation<'a>, pos: Pos) {
        let (callee, args) = match *invocation {
            Invocation::Call(ref call) => (Some(call.callee), call.args.clone()),
            Invocation::Operation(operation) => {
                let mut args = Values::new();
                self.body.for_each_operand(operation, |arg| args.push(arg));
                (None, args)
            }
        };
        if let Some(Callee::Value(value) | Callee::Interface(value, _)) = callee {
            self.pin(value);
        }
        args.iter().for_each(|&arg| self.pin_argument(arg, &mut Values::new()));
        if let Some(Callee::Interface(value, _)) = callee {
            let receiver = self.save(value);
            self.check_interface(receiver, pos);
        }
    }
}
