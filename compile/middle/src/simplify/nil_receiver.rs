//! Calls of a value method through a pointer that may be nil.
//!
//! The wrapper `(*T).M` panics with "value method T.M called using nil *T pointer", where `p.M()`
//! in the source is a plain nil dereference. Inlining and devirtualization keep the panic that gc
//! gives.

use tuco_base::Pos;
use tuco_ir::{
    BinaryOp, Builtin, Callee, ExprId, ExprKind, FuncId, FuncKey, LocalId, MethodName, StmtKind,
};
use tuco_types::{TypeId, TypeKind};

use super::Simplifier;
use super::call::Target;

impl Simplifier<'_> {
    /// `T`, if `ty` is `*T` and `T` itself declares the method for a value.
    pub(super) fn value_receiver(&self, ty: TypeId, name: MethodName) -> Option<TypeId> {
        let TypeKind::Pointer(pointee) = *self.types.kind(ty) else { return None };
        let program = &self.middle.program;
        let method = program.funcs.key(program.method(pointee, name));
        matches!(method, FuncKey::Declared(..)).then_some(pointee)
    }

    /// The method and receiver for a call through an interface that holds a `ty`, such that a nil
    /// pointer is a plain dereference.
    pub(super) fn method_past_wrapper(
        &mut self,
        interface: ExprId,
        ty: TypeId,
        name: MethodName,
        pos: Pos,
    ) -> (FuncId, ExprId) {
        let mut receiver = self.body.add_expr(ExprKind::Unbox(interface), ty, pos);
        if let Some(pointee) = self.value_receiver(ty, name) {
            receiver = self.body.add_expr(ExprKind::Deref(receiver), pointee, pos);
        }
        (self.middle.program.method(self.body[receiver].ty, name), receiver)
    }

    /// gc treats an interface call as `p.M()` if it sees the pointer's type. It does not see into a
    /// generated function, nor a type that type arguments decide.
    pub(super) fn is_devirtualized_by_gc(&self, ty: TypeId) -> bool {
        let TypeKind::Pointer(pointee) = *self.types.kind(ty) else { return true };
        let is_generic = self.types.named(pointee).is_some_and(|named| !named.args().is_empty());
        let hides_type = |func: FuncId| match self.middle.program.funcs.key(func) {
            FuncKey::Declared(_, args) => {
                args.iter().any(|&arg| is_generic || arg == ty || arg == pointee)
            }
            FuncKey::Method(..) | FuncKey::Specialized { .. } => true,
            _ => false,
        };
        !self.enclosing().any(|target| match target {
            Target::Func(func) => hides_type(func),
            Target::Closure(proc) => self.body[proc].kind.is_wrapper(),
        })
    }

    /// Precedes an inlined copy of `func`. If that is such a wrapper, a nil pointer goes to the
    /// real one, since the runtime takes the message from the name of the function that panics.
    pub(super) fn leave_nil_to_wrapper(&mut self, func: FuncId, params: &[LocalId], pos: Pos) {
        let program = &self.middle.program;
        let FuncKey::Method(ty, name) = *program.funcs.key(func) else { return };
        if self.value_receiver(ty, name).is_none() {
            return;
        }
        let pointer = self.body.use_local(params[0], pos);
        if self.known_nil(pointer) == Some(false) {
            return;
        }

        // The wrapper reads no other argument before it panics, so none is kept for it.
        let body = &mut *self.body;
        let zero = |&param: &LocalId| body.add_expr(ExprKind::Zero, body[param].ty, pos);
        let args: Vec<_> = params.iter().map(zero).collect();
        let args = body.expr_lists.add(args);
        let results = &self.types.signature(program.signature(func)).results;
        let results = body.result_lists.add(results.iter().map(|_| None));
        let call = body.add_stmt(StmtKind::Call { callee: Callee::Func(func), args, results }, pos);

        // This is never reached. It tells later passes that the branch is cold and does not rejoin.
        let nothing = body.add_expr(ExprKind::Zero, TypeId::ANY, pos);
        let panic = ExprKind::Builtin(Builtin::Panic, body.expr_lists.add([nothing]));
        let panic = body.add_expr(panic, TypeId::BOOL, pos);
        let panic = body.add_stmt(StmtKind::Eval(panic), pos);

        let nil = body.add_expr(ExprKind::Zero, ty, pos);
        let cond = body.add_expr(ExprKind::Binary(BinaryOp::Eq, pointer, nil), TypeId::BOOL, pos);
        let then = body.stmt_lists.add([call, panic]);
        self.fold(cond);
        self.emit(StmtKind::If { cond, then, otherwise: Default::default() }, pos);
    }
}
