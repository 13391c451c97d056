//! Picks out the calls that are worth more than gc's budget: they are in a loop, or their arguments
//! tell the callee what it calls. Those are inlined, or go to a specialized copy of the callee.

use tuco_base::List;
use tuco_ir::{
    Block, Builtin, ExprId, ExprKind, FuncDecl, FuncId, FuncKey, Pragmas, ProcKind, StmtKind,
};

use super::Simplifier;
use super::known::Held;
use crate::source::Origin;
use crate::{inline, specialize};

/// The largest callee for a call in a loop, by the number of conditions that it is under.
const LOOP_SIZES: [u32; 2] = [160, 80];
const REVEALING_SIZE: u32 = 160;
/// How much such calls may add to one function.
const MAX_GROWTH: u32 = 800;

/// How surely the statements being walked run again and again.
#[derive(Clone, Copy, Default)]
pub(super) struct Heat {
    /// The conditions between them and their innermost loop.
    conditions: Option<usize>,
}

impl Heat {
    pub const LOOP: Self = Self { conditions: Some(0) };

    pub fn under_condition(self) -> Self {
        Self { conditions: self.conditions.map(|count| count + 1) }
    }
}

impl Simplifier<'_> {
    /// The heat in an arm of an `if`. One that ends the function runs at most once.
    pub(super) fn heat_of_arm(&self, arm: Block) -> Heat {
        match self.body[arm].last().map(|&last| self.body[last].kind) {
            Some(StmtKind::Return(_)) => Heat::default(),
            Some(StmtKind::Eval(value))
                if matches!(self.body[value].kind, ExprKind::Builtin(Builtin::Panic, _)) =>
            {
                Heat::default()
            }
            _ => self.heat.under_condition(),
        }
    }

    /// The runtime counts on the frames that gc would give it.
    fn may_grow(&self) -> bool {
        let Self { options, body, proc, .. } = self;
        options.optimize
            && !options.runtime_package
            && !body[*proc].pragmas.contains(Pragmas::NOSPLIT)
    }

    /// Says whether to inline a call of a function that is over the budget, and books the room if
    /// so.
    pub(super) fn is_worth_more(&mut self, func: FuncId, args: List<ExprId>) -> bool {
        let in_loop = self.heat.conditions.and_then(|count| LOOP_SIZES.get(count).copied());
        let is_known = |&arg: &ExprId| {
            matches!(self.origin(arg), ExprKind::Func(_) | ExprKind::Closure(_))
                || self.types.is_interface(self.body[arg].ty)
                    && matches!(self.held(arg), Some(Held::Exactly(_)))
        };
        let known_params = self.body[args].iter().zip(0..32).filter(|(arg, _)| is_known(arg));
        let known_params = known_params.fold(0u32, |params, (_, index)| params | 1 << index);
        if !self.may_grow() || in_loop.is_none() && known_params == 0 {
            return false;
        }
        let is_own = self.middle.facts(self.func).origin == Origin::Own;
        let extent =
            if is_own { self.middle.extent(func) } else { self.middle.public_extent(func) };
        let Some(extent) = extent else { return false };
        let limit = match extent.called_params & known_params != 0 {
            true if extent.has_loop || in_loop.is_some() => REVEALING_SIZE,
            false if !extent.has_loop => in_loop.unwrap_or(0),
            _ => 0,
        };
        let fits = extent.size <= limit && self.growth + extent.size <= MAX_GROWTH;
        self.growth += if fits { extent.size } else { 0 };
        fits
    }

    /// A copy of `func` for the first argument that is a function small enough to inline there.
    pub(super) fn specialized(&mut self, func: FuncId, args: List<ExprId>) -> Option<FuncId> {
        let funcs = self.middle.program.funcs;
        // Other functions are shared with other objects, which could not name what is local to this
        // one.
        let is_local = self.middle.facts(self.func).origin == Origin::Own || self.is_specialized();
        if !is_local || !self.may_grow() || self.middle.facts(func).origin != Origin::Shared {
            return None;
        }
        // The copy would hide the accesses of the function that it takes in.
        if self.middle.hides_accesses(func) {
            return None;
        }
        let (param, callee) = (0..args.len()).find_map(|param| {
            let arg = self.body[args][param];
            let is_function = matches!(self.origin(arg), ExprKind::Func(_) | ExprKind::Closure(_));
            let wanted = is_function && specialize::gains_from(self.middle, func, param);
            Some((param as u32, wanted.then(|| self.small_function(arg))??))
        })?;
        Some(funcs.intern(FuncKey::Specialized { instance: func, param, callee }))
    }

    fn is_specialized(&self) -> bool {
        matches!(self.middle.program.funcs.key(self.func), FuncKey::Specialized { .. })
    }

    fn small_function(&self, value: ExprId) -> Option<FuncId> {
        let func = match self.origin(value) {
            ExprKind::Func(func) => func,
            // Each copy has literals of its own, so copies for those could go on without end.
            ExprKind::Closure(proc) if !self.is_specialized() => {
                let is_small = || {
                    inline::closure_cost(self.middle, self.body, proc)
                        .is_some_and(|cost| cost <= inline::BUDGET)
                };
                if self.body[proc].kind != ProcKind::Plain
                    || !is_small()
                    || !specialize::is_self_contained(self.body, proc)
                {
                    return None;
                }
                let signature = self.types.underlying(self.body[value].ty);
                let key = FuncKey::Literal {
                    owner: self.func,
                    suffix: self.body[proc].suffix,
                    signature,
                };
                let id = self.middle.program.funcs.intern(key);
                self.middle.declare(FuncDecl { id, body: Some(inline::copy_out(self.body, proc)) });
                id
            }
            _ => return None,
        };
        self.middle.inline_cost(func).is_ok().then_some(func)
    }
}
