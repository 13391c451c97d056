//! Finds the interface variables that are assigned more than once, but always with nil or one type.
//!
//! That is known only when all their assignments have been simplified, so the calls on them need a
//! second walk.

use rustc_hash::FxHashSet;
use tuco_ir::{ExprId, ExprKind, LocalFlags, LocalId, ProcId, StmtKind};

use super::Simplifier;
use super::known::Held;

/// Types pass backwards through one assignment in each sweep.
const MAX_SWEEPS: usize = 10;

impl Simplifier<'_> {
    /// Says whether an interface call that the first walk left can now be devirtualized.
    pub(super) fn learn_from_assignments(&mut self) -> bool {
        let mut receivers = std::mem::take(&mut self.unknown_receivers);
        receivers.retain(|&receiver| self.comes_from_assigned_variable(receiver));
        if receivers.is_empty() {
            return false;
        }
        let assignments = self.interface_assignments();
        self.held_types = assignments.iter().map(|&(local, _)| (local, Held::Nil)).collect();
        let is_settled = (0..MAX_SWEEPS).any(|_| !self.sweep(&assignments));
        is_settled
            && receivers.iter().any(|&receiver| {
                matches!(self.held(receiver), Some(Held::NilOr(_) | Held::Exactly(_)))
            })
    }

    fn comes_from_assigned_variable(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Local(local) => match self.definitions[local.index()] {
                Some(definition) => self.comes_from_assigned_variable(definition),
                None => self.is_only_assigned(local),
            },
            ExprKind::Convert(operand) | ExprKind::Assert(operand) | ExprKind::Unbox(operand) => {
                self.comes_from_assigned_variable(operand)
            }
            _ => false,
        }
    }

    fn is_only_assigned(&self, local: LocalId) -> bool {
        let variable = self.body[local];
        variable.flags & (LocalFlags::REASSIGNED | LocalFlags::ADDRESS_TAKEN)
            == LocalFlags::REASSIGNED
            && self.types.is_interface(variable.ty)
    }

    /// Every value that is given to an interface variable whose values can all be seen.
    fn interface_assignments(&self) -> Vec<(LocalId, ExprId)> {
        let (body, mut assignments, mut defined) = (&*self.body, Vec::new(), FxHashSet::default());
        for proc in self.wanted.iter().map(ProcId::new) {
            body.walk_stmts(body[proc].body, &mut |stmt| match body[stmt].kind {
                StmtKind::Define(local, value) if self.is_only_assigned(local) => {
                    defined.insert(local);
                    assignments.push((local, value));
                }
                StmtKind::Assign(place, value) if let ExprKind::Local(local) = body[place].kind => {
                    assignments.push((local, value));
                }
                _ => {}
            });
        }
        assignments.retain(|(local, _)| defined.contains(local));
        assignments
    }

    /// Widens what each variable may hold to cover its values, and says whether anything changed.
    fn sweep(&mut self, assignments: &[(LocalId, ExprId)]) -> bool {
        let mut changed = false;
        for &(local, value) in assignments {
            let Some(&old) = self.held_types.get(&local) else { continue };
            let new = self.held(value).and_then(|held| old.join(held));
            changed |= new != Some(old);
            match new {
                Some(new) => self.held_types.insert(local, new),
                None => self.held_types.remove(&local),
            };
        }
        changed
    }
}
