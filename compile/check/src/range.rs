//! Range clauses.

use smallvec::{SmallVec, smallvec};
use tuco_base::Name;
use tuco_syntax::{ExprId, StmtId};
use tuco_types::{Basic, ChanDir, Signature, TypeId, TypeKind};

use crate::Mode;
use crate::assign::{Context, Destination};
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::Checking;

/// The types of the values that each iteration yields.
type Yields = SmallVec<[TypeId; 2]>;

impl Checker<'_> {
    /// Declares any new variables in the current block.
    pub fn range_clause(&mut self, stmt: StmtId, lhs: &[ExprId], define: bool, subject: ExprId) {
        let values = self.iteration_values(stmt, lhs, subject).unwrap_or_default();
        let mut variables = SmallVec::<[_; 2]>::new();
        for (position, &expr) in lhs.iter().enumerate().take(2) {
            if define && self.env.file.name(expr).is_none() {
                error!(self, expr, "invalid syntax tree: cannot declare {}", expr);
            }
            let mut destination = Destination { ty: None, expr: Some(expr) };
            if let Some(x) = values.get(position) {
                destination = if define { destination } else { self.destination(expr) };
                self.store_iteration_value(&mut destination, x.clone(), x.expr == subject);
            }
            if define && self.name_of(expr) != Name::BLANK {
                variables.push((expr, destination.ty.unwrap_or(TypeId::INVALID)));
            }
        }
        if define && variables.is_empty() {
            error!(self, stmt, "no new variables on left side of :=");
        }
        variables.into_iter().for_each(|(ident, ty)| self.declare_variable(ident, ty));
    }

    /// A count passes its own type on, so an untyped one takes the type of the variable.
    fn store_iteration_value(&mut self, destination: &mut Destination, x: Operand, is_count: bool) {
        if let Some((ty, expr)) =
            destination.ty.zip(destination.expr).filter(|_| is_count && x.ty.is_untyped())
            && self.fit(&x, ty).is_ok_and(|(ty, _)| !self.all_basic(ty, Basic::is_integer))
        {
            error!(self, expr, "cannot use iteration variable of type {}", ty);
        }
        self.store(
            destination,
            Ok(x),
            Context::Text(if is_count { "range clause" } else { "assignment" }),
        );
    }

    /// An operand for each variable that the subject has a value for.
    fn iteration_values(
        &mut self,
        stmt: StmtId,
        lhs: &[ExprId],
        subject: ExprId,
    ) -> Checking<SmallVec<[Operand; 2]>> {
        let effects = self.effects;
        let mut x = self.value(subject)?;
        if lhs.len() < 2
            && effects == self.effects
            && matches!(self.shape_through_array_pointer(x.ty), TypeKind::Array { .. })
        {
            self.facts.constant_ranges.push(stmt);
        }
        let yields = self.yields(x.ty).map_err(|why| {
            error!(
                self,
                subject,
                "cannot range over {}{}{why}",
                x,
                if why.is_empty() { "" } else { ": " }
            )
        })?;
        match (lhs.get(yields.len()), yields.len()) {
            (None, _) => {}
            (Some(&extra), 0) => {
                _ = error!(self, extra, "range over {} permits no iteration variables", x)
            }
            (Some(&extra), 1) => {
                _ = error!(self, extra, "range over {} permits only one iteration variable", x)
            }
            (Some(&extra), _) => {
                _ = error!(self, extra, "range clause permits at most two iteration variables")
            }
        }
        if self.is_basic(x.ty, Basic::is_integer) {
            if lhs.is_empty() {
                self.assign_default(&mut x, Context::Text("range clause"))?;
            }
            return Ok(smallvec![x]);
        }
        Ok(yields
            .into_iter()
            .zip(lhs)
            .map(|(ty, &expr)| Operand::new(Mode::Value, ty, expr))
            .collect())
    }

    /// The error is an explanation, or empty if there is nothing to add.
    fn yields(&self, ty: TypeId) -> Result<Yields, String> {
        let is_send_only =
            |&ty: &TypeId| matches!(self.shape(ty), TypeKind::Chan { dir: ChanDir::Send, .. });
        if let Some(channel) = self.specifics(ty).into_iter().find(is_send_only) {
            return Err(text!(self, "receive from send-only channel {}", channel));
        }
        let since = |version| {
            if self.go_version() < version {
                Err(format!("requires go1.{version} or later"))
            } else {
                Ok(())
            }
        };
        match *self.shape_through_array_pointer(self.common_type(ty)?) {
            TypeKind::Basic(basic) if basic.is_string() => {
                Ok(smallvec![TypeId::INT, TypeId::SPELLED_RUNE])
            }
            TypeKind::Basic(basic) if basic.is_integer() => since(22).map(|()| smallvec![ty]),
            TypeKind::Array { elem, .. } | TypeKind::Slice(elem) => {
                Ok(smallvec![TypeId::INT, elem])
            }
            TypeKind::Map { key, elem } => Ok(smallvec![key, elem]),
            TypeKind::Chan { elem, .. } => Ok(smallvec![elem]),
            TypeKind::Func(ref signature) => {
                since(23)?;
                let (yields, callback) = self
                    .function_yields(signature)
                    .map_err(|why| format!("func must be func(yield func(...) bool): {why}"))?;
                match self.shape(callback) {
                    TypeKind::Func(it) if it.variadic && self.is_release_since(27) => {
                        Err(text!(self, "yield func of type {} cannot be variadic", callback))
                    }
                    _ => Ok(yields),
                }
            }
            _ => Err(String::new()),
        }
    }

    /// It gives the type of `yield` too.
    fn function_yields(&self, signature: &Signature) -> Result<(Yields, TypeId), String> {
        let [param] = *signature.params else { return Err("wrong argument count".into()) };
        if !signature.results.is_empty() {
            return Err("unexpected results".into());
        }
        let common = self.common_type(param).map_err(|why| format!("in yield type, {why}"))?;
        let TypeKind::Func(callback) = self.shape(common) else {
            return Err("argument is not func".into());
        };
        Err(match *callback.results {
            _ if callback.params.len() > 2 => "yield func has too many parameters".into(),
            [result] if self.types.identical(result, TypeId::BOOL) => {
                return Ok((callback.params[..].into(), self.under(common)));
            }
            [result] if self.is_basic(result, Basic::is_boolean) => {
                "yield func returns user-defined boolean, not bool".into()
            }
            _ => "yield func does not return bool".into(),
        })
    }
}
