//! Picks out the calls that are worth more than gc's budget: they are in a loop, their arguments
//! tell the callee what it calls, or a profile shows them to be hot. Those are inlined, or go to a
//! specialized copy of the callee.

use tuco_base::{List, Name, Pos};
use tuco_ir::{
    Block, Builtin, ExprId, ExprKind, FuncDecl, FuncId, FuncKey, Pragmas, ProcKind, StmtKind,
};
use tuco_profile::Line;

use super::Simplifier;
use super::known::Held;
use crate::source::Origin;
use crate::{inline, specialize};

/// The largest callee for a call in a loop, by the number of conditions that it is under.
const LOOP_SIZES: [u32; 2] = [160, 80];
const REVEALING_SIZE: u32 = 160;
/// How much such calls may add to one function.
const MAX_GROWTH: u32 = 800;
const MAX_HOT_GROWTH: u32 = 4000;

/// How surely the statements being walked run again and again.
#[derive(Clone, Copy, Default)]
pub(super) struct Heat {
    /// The conditions between them and their innermost loop.
    conditions: Option<usize>,
    /// They lead to a panic.
    is_doomed: bool,
}

impl Heat {
    pub const LOOP: Self = Self { conditions: Some(0), is_doomed: false };

    pub fn under_condition(self) -> Self {
        Self { conditions: self.conditions.map(|count| count + 1), ..self }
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
                Heat { conditions: None, is_doomed: true }
            }
            _ => self.heat.under_condition(),
        }
    }

    /// The runtime counts on the frames that gc would give it.
    pub(super) fn may_grow(&self) -> bool {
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

    /// Whether only this object has the function, which may therefore depend on the profile and on
    /// the package's other declarations.
    pub(super) fn is_local(&self) -> bool {
        self.middle.facts(self.func).origin == Origin::Own || self.is_specialized()
    }

    /// Whether the profile shows the code at `pos` to be part of a hot function.
    pub(super) fn is_hot(&self, pos: Pos) -> bool {
        let Some(guide) = self.middle.guide.filter(|_| self.is_local()) else { return false };
        // A function that was inlined when the profile was taken may have had no sample.
        let callers = |pos: &Pos| Some(self.body.inlined[pos.site?].call);
        let mut places = std::iter::successors(Some(pos), callers);
        places
            .find_map(|pos| guide.at(self.func, self.body, self.proc, pos))
            .is_some_and(|(function, _)| function.is_hot)
    }

    pub(super) fn profiled_line(&self, pos: Pos) -> Option<&Line> {
        self.middle.guide?.at(self.func, self.body, self.proc, pos)?.1
    }

    /// The size of a callee that the profile says to inline at `pos`.
    fn size_if_hot(&self, func: FuncId, pos: Pos) -> Option<u32> {
        let guide = self.middle.guide.filter(|_| self.may_grow() && self.is_hot(pos))?;
        let size = self.middle.inline_cost(func).ok().or_else(|| self.middle.hot_size(func))?;

        let is_this = |callee: &tuco_profile::FunctionName| {
            let found = guide.profile.function(&callee.package, &callee.rest);
            found.zip(guide.function(func, Name::EMPTY)).is_some_and(|(a, b)| std::ptr::eq(a, b))
        };
        let line = self.profiled_line(pos);
        let call = line.and_then(|line| line.calls.iter().find(|(callee, _)| is_this(callee)));
        let is_worth = match call {
            Some((_, call)) => call.is_hot || size <= inline::WARM_SIZE,
            // The few samples of a short profile miss most calls of small functions.
            None => !self.heat.is_doomed && size <= inline::WARM_SIZE,
        };
        (is_worth && self.hot_growth + size <= MAX_HOT_GROWTH).then_some(size)
    }

    pub(super) fn is_inlined_if_hot(&self, func: FuncId, pos: Pos) -> bool {
        self.size_if_hot(func, pos).is_some()
    }

    /// Says whether the profile wants a call inlined, and books the room if so.
    pub(super) fn is_worth_its_heat(&mut self, func: FuncId, pos: Pos) -> bool {
        let size = self.size_if_hot(func, pos);
        self.hot_growth += size.unwrap_or(0);
        size.is_some()
    }

    /// A copy of `func` for the first argument that is a function small enough to inline there.
    pub(super) fn specialized(&mut self, func: FuncId, args: List<ExprId>) -> Option<FuncId> {
        let funcs = self.middle.program.funcs;
        // Other functions are shared with other objects, which could not name what is local to this
        // one.
        if !self.is_local() || !self.may_grow() || self.middle.facts(func).origin != Origin::Shared
        {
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
