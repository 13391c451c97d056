//! Explicit conversions, `T(x)`.

use tuco_syntax::ExprId;
use tuco_types::{Basic, Constant, TypeId, TypeKind};

use crate::Mode;
use crate::assign::because;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::instance::Goal;
use crate::report::Checking;

impl Checker<'_> {
    pub fn conversion(
        &mut self,
        call: ExprId,
        to: TypeId,
        args: &[ExprId],
        spread: bool,
    ) -> Checking<Operand> {
        let mut x = match *args {
            [] => bail!(self, call, "missing argument in conversion to {}", to),
            [arg] => self.assigned_value(arg)?,
            [.., last] => {
                self.evaluate_for_uses(args);
                bail!(self, last, "too many arguments in conversion to {}", to);
            }
        };
        if x.generic {
            x = self.specialize(x, Some(Goal { ty: to, name: "conversion".into() }))?;
        }
        if self.types.is_interface(to) && !self.types.type_set(to).is_method_set() {
            let why = "contains specific type constraints or is comparable";
            bail!(self, call, "cannot use interface {} in conversion ({why})", to);
        }
        if spread {
            bail!(self, x.expr, "invalid use of ... in conversion to {}", to);
        }
        let outcome = match x.is_constant() {
            true if self.is_basic(to, Basic::is_constant_type) => {
                match self.convert_constant(&x, to) {
                    Some(value) => return Ok(Operand::constant(to, value, call)),
                    None if self.both_integers(x.ty, to) => {
                        bail!(self, x.expr, "constant {} overflows {}", x.value, to)
                    }
                    None => Err(String::new()),
                }
            }
            true if self.types.is_type_param(to) => self.constant_suits_specifics(&x, to),
            _ => self.assignable(&x, to).or_else(|why| self.convertible(x.ty, to, why)),
        };
        if let Err(why) = outcome {
            let x = if self.types.is_type_param(to) && x.is_constant() {
                Operand { mode: Mode::Value, ..x }
            } else {
                x
            };
            bail!(
                self,
                x.expr,
                "cannot convert {} to type {}{}{why}",
                x,
                to,
                if why.is_empty() { "" } else { ": " }
            );
        }
        if x.ty.is_untyped() {
            // A constant such as the `'a'` in `T('a')` keeps its own type unless it is a value of
            // every type in `T`.
            let is_direct = x.mode == Mode::Nil
                || !self.types.is_interface(to) && (!x.is_constant() || self.fit(&x, to).is_ok());
            self.settle(x.expr, if is_direct { to } else { x.ty.spelled_default() });
        }
        Ok(Operand::new(Mode::Value, to, call))
    }

    fn both_integers(&self, a: TypeId, b: TypeId) -> bool {
        self.is_basic(a, Basic::is_integer) && self.is_basic(b, Basic::is_integer)
    }

    fn convert_constant(&self, x: &Operand, to: TypeId) -> Option<Constant> {
        let basic = self.types.basic(to)?;
        if basic.is_string() && self.is_basic(x.ty, Basic::is_integer) {
            let letter = x.value.to_u64().and_then(|code| char::from_u32(code.try_into().ok()?));
            return Some(Constant::string(
                letter.unwrap_or(char::REPLACEMENT_CHARACTER).to_string(),
            ));
        }
        x.value.represent(self.types.sized(basic))
    }

    fn constant_suits_specifics(&self, x: &Operand, param: TypeId) -> Result<(), String> {
        let specifics = self.specifics(param);
        let suits = |ty| {
            self.convert_constant(x, ty).is_some()
                || x.value.as_bytes().is_some() && self.is_text_slice(ty)
        };
        match specifics.iter().find(|&&ty| !suits(ty)).map(|&ty| self.under(ty)) {
            None if specifics.is_empty() => {
                Err(text!(self, "{} does not contain specific types", param))
            }
            None => Ok(()),
            Some(ty) if self.both_integers(x.ty, ty) => {
                Err(text!(self, "constant {} overflows {} (in {})", x.value, ty, param))
            }
            Some(ty) => Err(text!(self, "cannot convert {} to type {} (in {})", x, ty, param)),
        }
    }

    /// Whether it is a slice of bytes or of runes.
    fn is_text_slice(&self, ty: TypeId) -> bool {
        matches!(*self.shape(ty), TypeKind::Slice(elem) if matches!(self.under(elem), TypeId::BYTE | TypeId::RUNE))
    }

    /// The conversions beyond assignment. `why` is the reason that an assignment does not work.
    fn convertible(&mut self, from: TypeId, to: TypeId, why: String) -> Result<(), String> {
        let types = self.types;
        if types.is_type_param(from) || types.is_type_param(to) {
            return self.convertible_by_specifics(from, to, why);
        }
        let is_real = |basic: Basic| basic.is_integer() || basic.is_float();
        let is_address = |shape: &TypeKind| {
            matches!(shape, TypeKind::Pointer(_) | TypeKind::Basic(Basic::Uintptr))
        };
        let allowed = match (self.shape(from), self.shape(to)) {
            (TypeKind::Basic(Basic::UnsafePointer), other)
            | (other, TypeKind::Basic(Basic::UnsafePointer))
                if is_address(other) =>
            {
                true
            }
            (&TypeKind::Basic(a), &TypeKind::Basic(b)) => {
                a == b
                    || is_real(a) && is_real(b)
                    || a.is_complex() && b.is_complex()
                    || a.is_integer() && b.is_string()
            }
            (TypeKind::Basic(basic), TypeKind::Slice(_)) => {
                basic.is_string() && self.is_text_slice(to)
            }
            (TypeKind::Slice(_), TypeKind::Basic(basic)) => {
                basic.is_string() && self.is_text_slice(from)
            }
            (&TypeKind::Slice(elem), shape @ (TypeKind::Array { .. } | TypeKind::Pointer(_))) => {
                let fits = matches!(*self.shape_through_array_pointer(to), TypeKind::Array { elem: other, .. } if types.identical(elem, other));
                let (version, what) = if matches!(shape, TypeKind::Pointer(_)) {
                    (17, "array pointer")
                } else {
                    (20, "array")
                };
                if fits && self.go_version() < version {
                    return Err(format!(
                        "conversion of slice to {what} requires go1.{version} or later"
                    ));
                }
                fits
            }
            (&TypeKind::Pointer(a), &TypeKind::Pointer(b))
                if !self.has_name(from) && !self.has_name(to) =>
            {
                types.identical_ignoring_tags(self.under(a), self.under(b))
            }
            _ => types.identical_ignoring_tags(self.under(from), self.under(to)),
        };
        if allowed { Ok(()) } else { Err(why) }
    }

    fn convertible_by_specifics(
        &mut self,
        from: TypeId,
        to: TypeId,
        why: String,
    ) -> Result<(), String> {
        let (sources, targets) = (self.specifics(from), self.specifics(to));
        if sources.is_empty() || targets.is_empty() {
            return Err(why);
        }
        for (source, target) in
            sources.iter().flat_map(|&source| targets.iter().map(move |&target| (source, target)))
        {
            let direct =
                self.assignable(&Operand::new(Mode::Value, source, ExprId::new(0)), target);
            direct.or_else(|why| self.convertible(source, target, why)).map_err(|why| {
                let within = |ty, whole| {
                    if ty == whole {
                        text!(self, "{}", ty)
                    } else {
                        text!(self, "{} (in {})", ty, whole)
                    }
                };
                because(
                    format!(
                        "cannot convert {} to type {}",
                        within(source, from),
                        within(target, to)
                    ),
                    why,
                )
            })?;
        }
        Ok(())
    }
}
