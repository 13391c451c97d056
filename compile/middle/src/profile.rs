//! Finds what a CPU profile says about the IR's functions, lines and types.

use tuco_base::{Name, Pos};
use tuco_ir::{Body, FuncId, FuncKey, ProcId, Program};
use tuco_profile::{Function, Line, Profile, Receiver};
use tuco_types::{ObjectId, ObjectKind, TypeId};

use crate::describe;

/// A profile, as one package's compilation sees it.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub profile: &'a Profile,
    pub program: Program<'a>,
}

impl<'a> Guide<'a> {
    /// `suffix` names a closure in the function.
    pub(crate) fn function(&self, func: FuncId, suffix: Name) -> Option<&'a Function> {
        // Profiles leave out wrappers.
        if let FuncKey::Method(..) | FuncKey::Bound(_) = self.program.funcs.key(func) {
            return None;
        }
        let suffix = self.program.types.names.text(suffix);
        let name = describe::short_func(&self.program, func) + suffix;
        self.profile.function(self.program.home(func), &name)
    }

    /// The function whose text has `pos`, which is in a procedure of `func`, and that line of it.
    pub fn at(
        &self,
        func: FuncId,
        body: &Body,
        proc: ProcId,
        pos: Pos,
    ) -> Option<(&'a Function, Option<&'a Line>)> {
        let (func, suffix, start) = match pos.site.map(|site| &body.inlined[site]) {
            Some(call) => (call.callee, call.suffix, call.declared),
            None => (func, body[proc].suffix, body[proc].pos),
        };
        let function = self.function(func, suffix)?;
        Some((function, function.line(i64::from(pos.line()) - i64::from(start.line()))))
    }

    /// The package's own types that importers should be able to name, though nothing exported may
    /// mention them.
    pub fn hot_types(&self) -> Vec<ObjectId> {
        let own = self.program.types.package_path(self.program.package);
        let receivers = self.profile.hot_receivers().iter();
        receivers.filter(|hot| hot.package == own).filter_map(|hot| self.type_name(hot)).collect()
    }

    /// `None` if this package cannot see the type, or the profile is out of date.
    pub(crate) fn receiver_type(&self, receiver: &Receiver) -> Option<TypeId> {
        let types = self.program.types;
        let ty = types.type_of(self.type_name(receiver)?);
        Some(if receiver.is_pointer { types.pointer(ty) } else { ty })
    }

    fn type_name(&self, receiver: &Receiver) -> Option<ObjectId> {
        let types = self.program.types;
        let package = types.package_at(types.names.intern(&receiver.package));
        // What else has been loaded so far depends on the threads' timing.
        if package != self.program.package && !self.program.imports.is_direct(package) {
            return None;
        }

        let object = types.lookup(package, types.names.intern(&receiver.name))?;
        let is_plain =
            types.object(object).kind == ObjectKind::Type && types.type_params(object).is_empty();
        is_plain.then_some(object)
    }
}
