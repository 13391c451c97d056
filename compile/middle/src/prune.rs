//! Removes definitions that nothing uses, and records in each local's flags how it is used.
//!
//! One backward walk does both, since every use of a local comes after its definition. A closure
//! that only a removed definition named is never entered, so it captures nothing.

use tuco_base::Name;
use tuco_ir::{
    BinaryOp, Block, Body, Builtin, Callee, ExprId, ExprKind, FuncId, LocalFlags, LocalId, ProcId,
};
use tuco_ir::{StmtId, StmtKind};
use tuco_types::{TypeKind, Types};

/// Returns the functions that are still called directly. Named variables are removed only if
/// `optimize` is set.
pub(crate) fn run(types: &Types, body: &mut Body, optimize: bool) -> Vec<FuncId> {
    prune(types, body, optimize, Unused::Removed)
}

/// Like [`run`], but keeps each read that may race, even if its value is not used.
pub(crate) fn run_for_race_detector(types: &Types, body: &mut Body, optimize: bool) -> Vec<FuncId> {
    // Which locals are shared is known only after a walk, so the first takes all to be.
    body.locals.values_mut().iter_mut().for_each(|local| local.flags = LocalFlags::ADDRESS_TAKEN);
    prune(types, body, optimize, Unused::RemovedIfPrivate);
    prune(types, body, optimize, Unused::RemovedIfPrivate)
}

/// Only records the flags. An imported body must stay as its own package has it, or two copies of a
/// shared function that inlines it could disagree on what escapes.
pub(crate) fn record_flags(types: &Types, body: &mut Body) {
    prune(types, body, false, Unused::Kept);
}

/// What becomes of a value that nothing uses.
#[derive(Clone, Copy, PartialEq)]
enum Unused {
    Removed,
    /// Unless reading it may race.
    RemovedIfPrivate,
    Kept,
}

fn prune(types: &Types, body: &mut Body, optimize: bool, unused: Unused) -> Vec<FuncId> {
    let flags = vec![LocalFlags::empty(); body.locals.len()];
    let mut usage = Usage { types, flags, proc: ProcId::ROOT, closures: Vec::new() };
    let mut pruner = Pruner { body, usage: &mut usage, optimize, unused, callees: Vec::new() };
    for index in 0..pruner.body.static_procs.len() {
        pruner.proc(pruner.body.static_procs[index]);
    }
    pruner.proc(ProcId::ROOT);
    let callees = pruner.callees;
    for (local, flags) in body.locals.values_mut().iter_mut().zip(usage.flags) {
        local.flags = flags;
    }
    callees
}

/// Whether a local keeps the value of its definition.
pub(crate) fn is_unchanged(body: &Body, local: LocalId) -> bool {
    !body[local].flags.intersects(LocalFlags::REASSIGNED | LocalFlags::ADDRESS_TAKEN)
}

pub(crate) fn is_array(types: &Types, body: &Body, expr: ExprId) -> bool {
    matches!(types.underlying_kind(body[expr].ty), TypeKind::Array { .. })
}

/// What is left of a place without its fields and array elements.
pub(crate) fn whole_place(types: &Types, body: &Body, mut place: ExprId) -> ExprId {
    loop {
        match body[place].kind {
            ExprKind::Field(outer, _) => place = outer,
            ExprKind::Index(outer, _) if is_array(types, body, outer) => place = outer,
            _ => return place,
        }
    }
}

/// The local that a place is a part of, if any.
pub(crate) fn local_of(types: &Types, body: &Body, place: ExprId) -> Option<LocalId> {
    match body[whole_place(types, body, place)].kind {
        ExprKind::Local(local) => Some(local),
        _ => None,
    }
}

/// Whether evaluating an expression neither panics nor has an effect.
pub(crate) fn is_pure(types: &Types, body: &Body, expr: ExprId) -> bool {
    use ExprKind::*;
    let mut pure = match body[expr].kind {
        Deref(_) | Index(..) | MapIndex(..) | Slice { .. } | Assert(_) | MapLiteral(_) => false,
        Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr, _, right) => {
            matches!(body[right].kind, Int(1..))
        }
        // Comparing interfaces may panic, wherever in the operands they are.
        Binary(BinaryOp::Eq | BinaryOp::Ne, left, right) => {
            match types.underlying_kind(body[left].ty) {
                TypeKind::Interface(_) => {
                    matches!(body[left].kind, Zero) || matches!(body[right].kind, Zero)
                }
                TypeKind::Struct(_) | TypeKind::Array { .. } => false,
                _ => true,
            }
        }
        Convert(operand) => !matches!(
            (types.underlying_kind(body[operand].ty), types.underlying_kind(body[expr].ty)),
            (TypeKind::Slice(_), TypeKind::Array { .. } | TypeKind::Pointer(_))
        ),
        Builtin(builtin, _) => is_pure_builtin(builtin),
        _ => true,
    };
    body.for_each_operand(expr, |operand| pure = pure && is_pure(types, body, operand));
    pure
}

/// Whether a pure expression reads memory that another goroutine may write.
pub(crate) fn may_race(types: &Types, body: &Body, expr: ExprId) -> bool {
    let kind_of = |operand: ExprId| types.underlying_kind(body[operand].ty);
    match body[expr].kind {
        ExprKind::Builtin(Builtin::Len, args)
            if let TypeKind::Map { .. } = kind_of(body[args][0]) =>
        {
            true
        }
        ExprKind::Convert(operand) if let TypeKind::Slice(_) = kind_of(operand) => true,
        ExprKind::Global(_) => true,
        ExprKind::Local(local) => {
            let flags = body[local].flags;
            flags.contains(LocalFlags::ADDRESS_TAKEN)
                || flags.contains(LocalFlags::CAPTURED | LocalFlags::REASSIGNED)
        }
        ExprKind::AddressOf(_) => false,
        _ => {
            let mut races = false;
            body.for_each_operand(expr, |operand| races = races || may_race(types, body, operand));
            races
        }
    }
}

fn is_pure_builtin(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(
        builtin,
        Len | Cap
            | Complex
            | Real
            | Imag
            | Min
            | Max
            | UnsafeAdd
            | UnsafeSliceData
            | UnsafeStringData
    )
}

struct Pruner<'a, 't> {
    body: &'a mut Body,
    usage: &'a mut Usage<'t>,
    optimize: bool,
    unused: Unused,
    callees: Vec<FuncId>,
}

impl Pruner<'_, '_> {
    fn proc(&mut self, proc: ProcId) {
        let outer = std::mem::replace(&mut self.usage.proc, proc);
        for &result in &self.body[proc].results {
            self.usage.flags[result.index()] |= LocalFlags::REASSIGNED;
        }
        // C reaches every parameter and result from the address of the first.
        let signature = &self.body[proc];
        if signature.pragmas.contains(tuco_ir::Pragmas::CGO_UNSAFE_ARGS) {
            for &local in signature.params.iter().chain(&signature.results) {
                self.usage.flags[local.index()] |= LocalFlags::ADDRESS_TAKEN | LocalFlags::USED;
            }
        }
        self.body.procs[proc].body = self.block(self.body[proc].body);
        self.usage.proc = outer;
    }

    fn block(&mut self, block: Block) -> Block {
        let mut start = block.len();
        for index in (0..block.len()).rev() {
            let stmt = self.body[block][index];
            if self.trim(stmt) {
                start -= 1;
                self.body.stmt_lists[block][start] = stmt;
                self.note_uses(stmt);
            }
        }
        block.slice(start, block.len())
    }

    /// Prunes the inside of a statement, and says whether any of it is needed.
    fn trim(&mut self, stmt: StmtId) -> bool {
        let mut kind = self.body[stmt].kind;
        match &mut kind {
            StmtKind::Define(local, value) => {
                return self.is_needed(*local) || !self.is_idle(*value);
            }
            StmtKind::Eval(value) => return !self.is_idle(*value),
            StmtKind::Call { results, .. } => {
                for index in 0..results.len() {
                    self.body.result_lists[*results][index] =
                        self.body[*results][index].filter(|&r| self.is_needed(r));
                }
            }
            StmtKind::If { cond, then, otherwise } => {
                (*otherwise, *then) = (self.block(*otherwise), self.block(*then));
                if then.is_empty() && otherwise.is_empty() && self.is_idle(*cond) {
                    return false;
                }
            }
            StmtKind::Block(body) | StmtKind::Loop(body) => *body = self.block(*body),
            StmtKind::Range { key, body, .. } => {
                *body = self.block(*body);
                *key = key.filter(|&key| self.is_needed(key));
            }
            _ => return true,
        }
        self.body.stmts[stmt].kind = kind;
        true
    }

    /// Whether nobody could tell if an expression were not evaluated.
    fn is_idle(&self, expr: ExprId) -> bool {
        let (types, body) = (self.usage.types, &*self.body);
        match self.unused {
            Unused::Removed => is_pure(types, body, expr),
            Unused::RemovedIfPrivate => is_pure(types, body, expr) && !may_race(types, body, expr),
            Unused::Kept => false,
        }
    }

    fn is_needed(&self, local: LocalId) -> bool {
        self.usage.flags[local.index()].contains(LocalFlags::USED)
            || !self.optimize && self.body[local].name != Name::EMPTY
            || self.unused == Unused::Kept
    }

    fn note_uses(&mut self, stmt: StmtId) {
        let (body, usage) = (&*self.body, &mut *self.usage);
        match body[stmt].kind {
            StmtKind::Assign(place, _) | StmtKind::Update(_, place, _) => {
                usage.mark(body, place, LocalFlags::REASSIGNED)
            }
            StmtKind::Call { callee: Callee::Func(func), .. } => self.callees.push(func),
            StmtKind::Call { callee: Callee::Value(value), .. } => {
                if let ExprKind::Local(local) = body[value].kind {
                    let flags = &mut usage.flags[local.index()];
                    *flags |= if flags.contains(LocalFlags::CALLED) {
                        LocalFlags::CALLED_TWICE
                    } else {
                        LocalFlags::CALLED
                    };
                }
            }
            _ => {}
        }
        let earlier = usage.closures.len();
        body.for_each_expr(stmt, |expr| usage.expr(body, expr));
        while self.usage.closures.len() > earlier
            && let Some(closure) = self.usage.closures.pop()
        {
            self.proc(closure);
        }
    }
}

struct Usage<'t> {
    types: &'t Types,
    flags: Vec<LocalFlags>,
    proc: ProcId,
    /// Closures that were seen and have yet to be entered.
    closures: Vec<ProcId>,
}

impl Usage<'_> {
    fn expr(&mut self, body: &Body, expr: ExprId) {
        match body[expr].kind {
            ExprKind::Local(local) => {
                let captured = if body[local].owner == self.proc {
                    LocalFlags::empty()
                } else {
                    LocalFlags::CAPTURED
                };
                self.flags[local.index()] |= LocalFlags::USED | captured;
            }
            ExprKind::Closure(proc) => self.closures.push(proc),
            ExprKind::AddressOf(place) => {
                self.mark(body, place, LocalFlags::ADDRESS_TAKEN);
                self.expr(body, place);
            }
            _ => body.for_each_operand(expr, |operand| self.expr(body, operand)),
        }
    }

    fn mark(&mut self, body: &Body, place: ExprId, flag: LocalFlags) {
        if let Some(local) = local_of(self.types, body, place) {
            self.flags[local.index()] |= flag;
        }
    }
}
