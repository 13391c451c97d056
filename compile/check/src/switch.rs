//! Expression switches and type switches.

use rustc_hash::FxHashMap;
use tuco_base::Name;
use tuco_syntax::{BinaryOp, Clause, ExprId, StmtId};
use tuco_types::{Constant, TypeId, TypeKind};

use crate::assign::Context;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::predicates::Comparability;
use crate::report::Checking;
use crate::scope::Entity;
use crate::stmt::Ending;
use crate::{Local, Mode};

impl Checker<'_> {
    pub fn switch(&mut self, stmt: StmtId, tag: Option<ExprId>, clauses: &[Clause]) -> Ending {
        let (file, tag) = (self.env.file, tag.map(|tag| self.switch_tag(tag)).transpose());
        let mut seen = FxHashMap::default();
        let ending = self.clauses(stmt, clauses, |this, clause| {
            for &case in &file[clause.cases] {
                let Ok(x) = this.value(case).and_then(|x| {
                    this.case_value(x, tag.as_ref().map_err(|&error| error)?.as_ref())
                }) else {
                    continue;
                };
                // gc lets booleans and complex numbers repeat.
                if !matches!(x.value, Constant::Unknown | Constant::Bool(_) | Constant::Complex(_))
                    && let Some(earlier) =
                        seen.insert((x.value.clone(), this.types.unalias(x.ty)), case)
                {
                    this.emit_related(
                        case,
                        text!(this, "duplicate case {} in expression switch", x),
                        earlier,
                        "previous case".into(),
                    );
                }
            }
        });
        Ending::terminating_if(!ending.falls_through() && clauses.iter().any(Clause::is_default))
    }

    fn switch_tag(&mut self, tag: ExprId) -> Checking<Operand> {
        let mut x = self.value(tag)?;
        self.assign_default(&mut x, Context::Text("switch expression"))?;
        if !self.is_comparable(x.ty, Comparability::Loose) && !self.has_nil(x.ty) {
            bail!(self, tag, "cannot switch on {} ({} is not comparable)", x, x.ty);
        }
        Ok(x)
    }

    fn case_value(&mut self, mut x: Operand, tag: Option<&Operand>) -> Checking<Operand> {
        let implied = Operand::new(Mode::Value, TypeId::BOOL, x.expr);
        self.convert_untyped(&mut x, tag.unwrap_or(&implied).ty)?;
        if let Err(failure) = self.comparison(x.expr, BinaryOp::Eq, &x, tag.unwrap_or(&implied)) {
            let tag = tag.map_or("true".into(), |tag| text!(self, "{}", tag.expr));
            bail!(self, x.expr, "invalid case {} in switch on {tag} ({})", x.expr, failure.cause);
        }
        Ok(x)
    }

    pub fn type_switch(
        &mut self,
        stmt: StmtId,
        mut binding: Option<ExprId>,
        subject: ExprId,
        clauses: &[Clause],
    ) -> Ending {
        if let Some(blank) = binding.take_if(|&mut ident| self.name_of(ident) == Name::BLANK) {
            error!(self, blank, "no new variable on left side of :=");
        }
        let (file, x) = (self.env.file, self.type_switch_subject(subject).ok());
        let (mut seen, mut variables) = (FxHashMap::default(), Vec::new());
        let ending = self.clauses(stmt, clauses, |this, clause| {
            let last = file[clause.cases]
                .iter()
                .fold(None, |_, &case| this.case_type(x.as_ref(), case, &mut seen));
            let Some(ident) = binding else { return };
            let ty = last
                .filter(|_| clause.cases.len() == 1)
                .or(x.as_ref().map(|x| x.ty))
                .unwrap_or(TypeId::INVALID);
            let local =
                this.facts.locals.push(Local { name: this.name_of(ident), ty, ident, used: false });
            this.declare(ident, Entity::Local(local));
            this.facts.clause_locals.push((clause.body, local));
            variables.push(local);
        });
        let is_used = variables.into_iter().fold(false, |any, local| {
            std::mem::replace(&mut self.facts.locals[local].used, true) | any
        });
        if let Some(ident) = binding.filter(|_| !is_used) {
            error!(self, ident, "{} declared and not used", ident);
        }
        Ending::terminating_if(!ending.falls_through() && clauses.iter().any(Clause::is_default))
    }

    fn type_switch_subject(&mut self, subject: ExprId) -> Checking<Operand> {
        let x = self.value(subject)?;
        match self.shape(x.ty) {
            TypeKind::Interface(_) => Ok(x),
            TypeKind::TypeParam(_) => {
                bail!(self, subject, "cannot use type switch on type parameter value {}", x)
            }
            _ => bail!(self, subject, "{} is not an interface", x),
        }
    }

    /// The type that a case names, or `None` for `nil`.
    fn case_type(
        &mut self,
        subject: Option<&Operand>,
        case: ExprId,
        seen: &mut FxHashMap<Option<TypeId>, ExprId>,
    ) -> Option<TypeId> {
        let name = self.env.file.name(self.env.file.unparen(case));
        let ty = if name.and_then(|name| self.lookup(name)) == Some(Entity::Nil) {
            let _ =
                self.value(case).map(|_| self.settle(case, subject.map_or(TypeId::ANY, |x| x.ty)));
            None
        } else {
            Some(self.variable_type(case))
        };
        if ty == Some(TypeId::INVALID) {
            return ty;
        }
        if let Some(earlier) = seen.insert(ty.map(|ty| self.types.canonical(ty)), case) {
            let name = ty.map_or("nil".into(), |ty| text!(self, "{}", ty));
            self.emit_related(
                case,
                format!("duplicate case {name} in type switch"),
                earlier,
                "previous case".into(),
            );
        } else if let Some((x, ty)) = subject.zip(ty)
            && let Err(why) = self.may_hold(x.ty, ty)
        {
            error!(
                self,
                case,
                "impossible type switch case: {}\n\t{} cannot have dynamic type {} {why}",
                case,
                x,
                ty
            );
        }
        ty
    }
}
