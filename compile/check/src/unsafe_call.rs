//! Calls of the functions of package `unsafe`.

use tuco_syntax::{ExprId, ExprKind};
use tuco_types::{Lookup, Target, TypeId, TypeKind, Types};

use crate::assign::Context;
use crate::call::CallSite;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::Checking;
use crate::{Builtin, Mode, SelectionKind};

impl Checker<'_> {
    pub fn unsafe_call(
        &mut self,
        site: CallSite,
        builtin: Builtin,
        values: &mut [Operand],
    ) -> Checking<Operand> {
        let (types, context) = (self.types, Context::Builtin(builtin));
        let (x, rest) = values.split_first_mut().expect("each function takes an argument");
        if matches!(builtin, Builtin::Sizeof | Builtin::Alignof) {
            self.assign_default(x, context)?;
            let measure = if builtin == Builtin::Sizeof { Types::size_of } else { Types::align_of };
            return self.measurement(site.call, x, x.ty, || measure(types, x.ty));
        }
        let version = if matches!(builtin, Builtin::Add | Builtin::Slice) { 17 } else { 20 };
        if self.go_version() < version {
            let _ =
                self.require_version(site.callee, version, &format!("unsafe.{}", builtin.name()));
        }
        let byte_pointer = types.pointer(TypeId::SPELLED_BYTE);
        let result = match (builtin, self.common_shape(x.ty)) {
            (Builtin::Slice, &TypeKind::Pointer(elem)) => types.slice(elem),
            (Builtin::Slice, _) => bail!(self, x.expr, "invalid argument: {} is not a pointer", x),
            (Builtin::SliceData, &TypeKind::Slice(elem)) => types.pointer(elem),
            (Builtin::SliceData, _) => {
                bail!(self, x.expr, "invalid argument: {} is not a slice", x)
            }
            (Builtin::String, _) => {
                self.assign(x, byte_pointer, context).map(|()| TypeId::STRING)?
            }
            (Builtin::StringData, _) => {
                self.assign(x, TypeId::STRING, context).map(|()| byte_pointer)?
            }
            _ => {
                self.assign(x, TypeId::UNSAFE_POINTER, context).map(|()| TypeId::UNSAFE_POINTER)?
            }
        };
        if let [length] = rest {
            self.require_integer(length, "length")?;
            if builtin != Builtin::Add {
                self.forbid_negative(length, "length")?;
            }
        }
        Ok(Operand::new(Mode::Value, result, site.call))
    }

    /// A number that depends on the layout of `ty`. It is a constant unless that depends on a type
    /// parameter.
    fn measurement(
        &mut self,
        call: ExprId,
        x: &Operand,
        ty: TypeId,
        measure: impl FnOnce() -> u64,
    ) -> Checking<Operand> {
        if !self.require_size(x.expr, ty)?.is_empty() {
            return Ok(Operand::new(Mode::Value, TypeId::UINTPTR, call));
        }
        match measure() {
            Types::OVERSIZE.. => bail!(self, x.expr, "{} is too large", x),
            bytes => Ok(Operand::constant(TypeId::UINTPTR, bytes.into(), call)),
        }
    }

    pub fn offset_of(&mut self, call: ExprId, arg: ExprId) -> Checking<Operand> {
        let (types, selector) = (self.types, self.env.file.unparen(arg));
        let ExprKind::Selector { base, member: ident } = self.kind_of(selector) else {
            self.evaluate_for_uses(&[arg]);
            bail!(self, arg, "invalid argument: {} is not a selector expression", arg);
        };
        let x = self.value(base)?;
        let whole = match *self.shape(x.ty) {
            TypeKind::Pointer(elem) if matches!(self.shape(elem), TypeKind::Struct(_)) => elem,
            _ => x.ty,
        };
        let Lookup::Found(member) =
            types.spelled_lookup(whole, Some(self.index.package), ident.name)
        else {
            bail!(self, base, "invalid argument: {} has no single field {}", whole, ident.name);
        };
        let Target::Field { index, ty } = member.target else {
            bail!(self, arg, "invalid argument: {} is a method value", arg)
        };
        if member.indirect {
            bail!(
                self,
                base,
                "invalid argument: field {} is embedded via a pointer in {}",
                ident.name,
                whole
            );
        }
        let path = member.path.clone();
        let meaning = self.note_selection(SelectionKind::Field, member);
        self.record_as(selector, Mode::Value, ty, meaning);
        self.measurement(call, &x, whole, || {
            let step = |(offset, ty): (u64, TypeId), index: u32| match types
                .kind(types.spelled_underlying(ty))
            {
                TypeKind::Struct(fields) => (
                    offset.saturating_add(types.field_offsets(ty)[index as usize]),
                    fields[index as usize].ty,
                ),
                _ => unreachable!("the path leads through structs"),
            };
            path.into_iter().chain([index]).fold((0, whole), step).0
        })
    }
}
