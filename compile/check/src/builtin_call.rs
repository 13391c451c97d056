//! Calls of the built-in functions of the universe block.

use smallvec::SmallVec;
use tuco_syntax::ExprId;
use tuco_types::{Basic, ChanDir, Constant, Signature, TypeId, TypeKind};

use crate::assign::Context;
use crate::call::CallSite;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::Checking;
use crate::{Builtin, Mode};

pub(crate) type Arguments = SmallVec<[Operand; 4]>;

impl Checker<'_> {
    pub fn builtin_call(
        &mut self,
        site: CallSite,
        builtin: Builtin,
        args: &[ExprId],
    ) -> Checking<Operand> {
        if site.spread && builtin != Builtin::Append {
            self.evaluate_for_uses(args);
            bail!(
                self,
                site.call,
                "invalid operation: invalid use of ... with built-in {}",
                builtin.name()
            );
        }
        let effects = self.effects;
        let x = match builtin {
            // These do not start with values.
            Builtin::Make | Builtin::New | Builtin::Offsetof => {
                self.check_arity(site, builtin, args.len())?;
                match builtin {
                    Builtin::Make => self.make(site.call, args),
                    Builtin::New => self.new_variable(site, args[0]),
                    _ => self.offset_of(site.call, args[0]),
                }
            }
            _ => {
                let values = self.values(args).into_iter().map(|x| {
                    x.and_then(|x| if x.generic { self.specialize(x, None) } else { Ok(x) })
                });
                let values = values.collect::<Checking<Arguments>>()?;
                self.check_arity(site, builtin, values.len())?;
                self.apply_builtin(site, builtin, args, values, effects != self.effects)
            }
        }?;
        self.effects += u32::from(!x.is_constant());
        Ok(x)
    }

    fn check_arity(&mut self, site: CallSite, builtin: Builtin, count: usize) -> Checking {
        let (least, variadic) = builtin.arity();
        if count < least || count > least && !variadic {
            let how = if count < least { "not enough" } else { "too many" };
            bail!(
                self,
                site.call,
                "invalid operation: {how} arguments for {} (expected {least}, found {count})",
                site.call
            );
        }
        Ok(())
    }

    fn apply_builtin(
        &mut self,
        site: CallSite,
        builtin: Builtin,
        args: &[ExprId],
        mut values: Arguments,
        has_effects: bool,
    ) -> Checking<Operand> {
        let call = site.call;
        let result = match (builtin, &mut values[..]) {
            (Builtin::Len | Builtin::Cap, [x]) => {
                return self.length(call, builtin, x, has_effects);
            }
            (Builtin::Complex, [x, y]) => return self.complex(call, x, y),
            (Builtin::Real | Builtin::Imag, [x]) => return self.complex_part(call, builtin, x),
            (Builtin::Min | Builtin::Max, values) => return self.extreme(site, builtin, values),
            (_, values) if builtin.is_unsafe() => return self.unsafe_call(site, builtin, values),
            (Builtin::Append, _) => self.append(site, args, values)?,
            (Builtin::Copy, [to, from]) => self.copy(to, from).map(|()| TypeId::INT)?,
            (Builtin::Recover, _) => TypeId::ANY,
            (_, values) => {
                self.builtin_statement(site, builtin, values)?;
                return Ok(Operand::new(Mode::NoValue, TypeId::VOID, call));
            }
        };
        Ok(Operand::new(Mode::Value, result, call))
    }

    /// The functions without a result.
    fn builtin_statement(
        &mut self,
        site: CallSite,
        builtin: Builtin,
        values: &mut [Operand],
    ) -> Checking {
        match (builtin, values) {
            (Builtin::Clear, [x]) => {
                let _ = self.require_version(site.callee, 21, "clear");
                if !self.all_specifics(x.ty, |ty| {
                    matches!(self.shape(ty), TypeKind::Map { .. } | TypeKind::Slice(_))
                }) {
                    bail!(
                        self,
                        x.expr,
                        "invalid argument: cannot clear {}: argument must be (or constrained by) map or slice",
                        x
                    );
                }
                Ok(())
            }
            (Builtin::Close, [x]) => {
                let all = |test: fn(&TypeKind) -> bool| {
                    self.all_specifics(x.ty, |ty| test(self.shape(ty)))
                };
                let what = match all(|shape| matches!(shape, TypeKind::Chan { .. })) {
                    true if all(|shape| {
                        !matches!(shape, TypeKind::Chan { dir: ChanDir::Receive, .. })
                    }) =>
                    {
                        return Ok(());
                    }
                    true => "receive-only channel",
                    false => "non-channel",
                };
                bail!(self, x.expr, "invalid operation: cannot close {what} {}", x)
            }
            (Builtin::Delete, [map, key]) => {
                let key_of = |ty| {
                    if let TypeKind::Map { key, .. } = *self.shape(ty) { Some(key) } else { None }
                };
                let keys: Option<SmallVec<[_; 4]>> =
                    self.specifics(map.ty).into_iter().map(key_of).collect();
                match keys.as_deref() {
                    Some(&[first, ref rest @ ..])
                        if rest.iter().all(|&other| self.types.identical(first, other)) =>
                    {
                        self.assign(key, first, Context::Text("argument to delete"))
                    }
                    Some([_, ..]) => {
                        bail!(
                            self,
                            map.expr,
                            "invalid argument: maps of {} must have identical key types",
                            map
                        )
                    }
                    _ => bail!(self, map.expr, "invalid argument: {} is not a map", map),
                }
            }
            (Builtin::Panic, [x]) => {
                self.assign(x, TypeId::ANY, Context::Text("argument to panic"))
            }
            (_, values) => values
                .iter_mut()
                .try_for_each(|x| self.assign_default(x, Context::Builtin(builtin))),
        }
    }

    fn length(
        &mut self,
        call: ExprId,
        builtin: Builtin,
        x: &Operand,
        has_effects: bool,
    ) -> Checking<Operand> {
        let has_length = |ty| match self.shape_through_array_pointer(ty) {
            TypeKind::Array { .. } | TypeKind::Slice(_) | TypeKind::Chan { .. } => true,
            TypeKind::Map { .. } => builtin == Builtin::Len,
            TypeKind::Basic(basic) => builtin == Builtin::Len && basic.is_string(),
            _ => false,
        };
        let len = match (x.value.as_bytes(), self.shape_through_array_pointer(x.ty)) {
            _ if self.is_invalid(x.ty) => return Err(self.follow_on(call)),
            _ if !self.all_specifics(x.ty, has_length) => {
                bail!(self, x.expr, "invalid argument: {} for built-in {}", x, builtin.name())
            }
            (Some(bytes), _) => bytes.len() as u64,
            (_, &TypeKind::Array { len, .. }) if !has_effects => len,
            _ => return Ok(Operand::new(Mode::Value, TypeId::INT, call)),
        };
        Ok(Operand::constant(TypeId::INT, len.into(), call))
    }

    /// The element type that all of the operand's specific types share, as slices.
    fn slice_elem(&self, x: &Operand) -> Result<TypeId, String> {
        let elem_of =
            |ty| if let TypeKind::Slice(elem) = *self.shape(ty) { Some(elem) } else { None };
        let elems: Option<SmallVec<[_; 4]>> =
            self.specifics(x.ty).into_iter().map(elem_of).collect();
        let Some(&[first, ref rest @ ..]) = elems.as_deref() else {
            let have =
                if x.mode == Mode::Nil { "untyped nil".into() } else { text!(self, "{}", x) };
            return Err(format!("argument must be a slice; have {have}"));
        };
        match rest.iter().find(|&&other| !self.types.identical(first, other)) {
            Some(other) => {
                Err(text!(self, "mismatched slice element types {} and {} in {}", first, other, x))
            }
            None => Ok(first),
        }
    }

    /// Whether `from` may be a string, which `append` and `copy` take where the elements are bytes.
    fn supplies_bytes(&self, elem: TypeId, from: &Operand) -> bool {
        let is_byte = |ty| self.types.identical(ty, TypeId::BYTE);
        is_byte(elem)
            && self.all_specifics(from.ty, |ty| match *self.shape(ty) {
                TypeKind::Slice(elem) => is_byte(elem),
                _ => self.is_basic(ty, Basic::is_string),
            })
    }

    fn append(&mut self, site: CallSite, args: &[ExprId], values: Arguments) -> Checking<TypeId> {
        let ty = values[0].ty;
        let elem = self
            .slice_elem(&values[0])
            .map_err(|why| error!(self, values[0].expr, "invalid append: {why}"))?;
        if !(site.spread && args.len() == 2 && self.supplies_bytes(elem, &values[1])) {
            let signature = Signature {
                params: [ty, self.types.slice(elem)].into(),
                variadic: true,
                ..Signature::default()
            };
            let values = values.into_iter().map(Ok).collect();
            if self.check_argument_count(site, &signature, args, &values).is_ok() {
                self.assign_arguments(site, &signature, values);
            }
        }
        Ok(ty)
    }

    fn copy(&mut self, to: &Operand, from: &Operand) -> Checking {
        let elem =
            self.slice_elem(to).map_err(|why| error!(self, to.expr, "invalid copy: {why}"))?;
        let other = match self.slice_elem(from) {
            _ if self.supplies_bytes(elem, from) => return Ok(()),
            Ok(other) => other,
            Err(_) if self.all_basic(from.ty, Basic::is_string) => TypeId::SPELLED_BYTE,
            Err(why) => bail!(self, from.expr, "invalid copy: {why}"),
        };
        if !self.types.identical(elem, other) {
            bail!(
                self,
                to.expr,
                "invalid copy: arguments {} and {} have different element types {} and {}",
                to,
                from,
                elem,
                other
            );
        }
        Ok(())
    }

    /// The type that `table` pairs with the operand's, for `complex`, `real` and `imag`.
    fn counterpart(
        &mut self,
        builtin: Builtin,
        x: &Operand,
        table: [(TypeId, TypeId); 3],
    ) -> Checking<Option<TypeId>> {
        let find = |ty| table.iter().find(|&&(from, _)| from == self.under(ty)).map(|&(_, to)| to);
        if self.types.is_type_param(x.ty) && self.all_specifics(x.ty, |ty| find(ty).is_some()) {
            bail!(
                self,
                x.expr,
                "{} not supported as argument to built-in {} for go1.18 (see go.dev/issue/50937)",
                x,
                builtin.name()
            );
        }
        Ok(find(x.ty))
    }

    fn complex(&mut self, call: ExprId, x: &mut Operand, y: &mut Operand) -> Checking<Operand> {
        let is_constant = x.is_constant() && y.is_constant();
        let target = match (x.ty.is_untyped(), y.ty.is_untyped()) {
            (true, true) if is_constant => TypeId::UNTYPED_FLOAT,
            (true, true) => TypeId::FLOAT64,
            (true, false) => y.ty,
            _ => x.ty,
        };
        for operand in [&mut *x, &mut *y] {
            if !target.is_untyped() {
                self.convert_untyped(operand, target)?;
            } else if operand.value.to_real().is_some() {
                operand.ty = target;
            }
        }
        if !self.types.identical(x.ty, y.ty) {
            bail!(
                self,
                x.expr,
                "invalid operation: {} (mismatched types {} and {})",
                call,
                x.ty,
                y.ty
            );
        }
        let Some(ty) = self.counterpart(Builtin::Complex, x, PARTS_AND_WHOLES)? else {
            bail!(
                self,
                x.expr,
                "invalid argument: arguments have type {}, expected floating-point",
                x.ty
            );
        };
        Ok(match x.value.to_real().zip(y.value.to_real()) {
            Some((real, imaginary)) => Operand::constant(
                ty,
                Constant::complex(real.into_owned(), imaginary.into_owned()),
                call,
            ),
            None => Operand::new(Mode::Value, ty, call),
        })
    }

    fn complex_part(
        &mut self,
        call: ExprId,
        builtin: Builtin,
        x: &mut Operand,
    ) -> Checking<Operand> {
        let parts = x.value.to_complex();
        if x.ty.is_untyped() && parts.is_some() {
            x.ty = TypeId::UNTYPED_COMPLEX;
        } else if !x.is_constant() {
            self.convert_untyped(x, TypeId::COMPLEX128)?;
        }
        let Some(ty) =
            self.counterpart(builtin, x, PARTS_AND_WHOLES.map(|(part, whole)| (whole, part)))?
        else {
            bail!(
                self,
                x.expr,
                "invalid argument: argument has type {}, expected complex type",
                x.ty
            );
        };
        Ok(match parts {
            Some((real, imaginary)) => Operand::constant(
                ty,
                if builtin == Builtin::Real { real } else { imaginary }.into(),
                call,
            ),
            None => Operand::new(Mode::Value, ty, call),
        })
    }

    /// `min` or `max`.
    fn extreme(
        &mut self,
        site: CallSite,
        builtin: Builtin,
        values: &mut [Operand],
    ) -> Checking<Operand> {
        if self.go_version() < 21 {
            let _ = self.require_version(site.callee, 21, &format!("built-in {}", builtin.name()));
        }
        let mut best = values[0].clone();
        for x in values.iter_mut() {
            if !self.all_basic(x.ty, Basic::is_ordered) {
                bail!(self, x.expr, "invalid argument: {} cannot be ordered", x);
            }
            self.match_types(&mut best, x)?;
            if !self.types.identical(best.ty, x.ty) {
                let (ty, other) = (best.ty, x.ty);
                bail!(
                    self,
                    x.expr,
                    "invalid argument: mismatched types {} (previous argument) and {} (type of {})",
                    ty,
                    other,
                    x.expr
                );
            }
            match x.value.compare(&best.value) {
                None => best = Operand::new(Mode::Value, best.ty, best.expr),
                Some(order) if order.is_ne() && order.is_lt() == (builtin == Builtin::Min) => {
                    best = x.clone()
                }
                Some(_) => {}
            }
        }
        if !best.is_constant() {
            best.ty = best.ty.spelled_default();
            values.iter().for_each(|x| self.settle(x.expr, best.ty));
        }
        Ok(Operand { expr: site.call, ..best })
    }

    fn make(&mut self, call: ExprId, args: &[ExprId]) -> Checking<Operand> {
        let ty = self.valid_type(args[0])?;
        let can_be_made = |ty| {
            matches!(
                self.shape(ty),
                TypeKind::Slice(_) | TypeKind::Map { .. } | TypeKind::Chan { .. }
            )
        };
        let common = match self.specifics(ty).into_iter().all(can_be_made) {
            true => self.common_type(ty),
            false => Err("type must be slice, map, or channel".into()),
        };
        let common = common.map_err(|why| {
            error!(self, args[0], "invalid argument: cannot make {}: {why}", args[0])
        })?;
        let least = if matches!(self.shape(common), TypeKind::Slice(_)) { 2 } else { 1 };
        if !(least..=least + 1).contains(&args.len()) {
            bail!(
                self,
                call,
                "invalid operation: {} expects {least} or {} arguments; found {}",
                call,
                least + 1,
                args.len()
            );
        }
        let sizes: SmallVec<[_; 2]> =
            args[1..].iter().map(|&size| self.index_below(size, None)).collect();
        if matches!(sizes[..], [Ok(Some(len)), Ok(Some(capacity))] if len > capacity) {
            error!(self, args[1], "invalid argument: length and capacity swapped");
        }
        Ok(Operand::new(Mode::Value, ty, call))
    }

    fn new_variable(&mut self, site: CallSite, arg: ExprId) -> Checking<Operand> {
        let mut x = self.value_or_type(arg)?;
        if x.mode == Mode::Type {
            self.forbid_constraint(arg, x.ty);
        } else {
            self.require_one_value(&x)?;
            self.assign_default(&mut x, Context::Text("argument to new"))?;
            if self.go_version() < 26 {
                let _ = self.require_version(site.callee, 26, &text!(self, "new({})", arg));
            }
        }
        Ok(Operand::new(Mode::Value, self.types.pointer(x.ty), site.call))
    }
}

const PARTS_AND_WHOLES: [(TypeId, TypeId); 3] = [
    (TypeId::FLOAT32, TypeId::COMPLEX64),
    (TypeId::FLOAT64, TypeId::COMPLEX128),
    (TypeId::UNTYPED_FLOAT, TypeId::UNTYPED_COMPLEX),
];
