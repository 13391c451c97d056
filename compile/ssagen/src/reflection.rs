//! Notices code that looks methods up by reflection, which the linker must know before it drops any.

use tuco_base::Name;
use tuco_ir::{ExprId, FuncId, FuncKey};
use tuco_obj::{Reloc, RelocKind};
use tuco_types::TypeId;

use crate::Lower;

/// The lookups themselves. They are alive through itabs in most programs, so only their callers count.
const LOOKUPS: [&str; 6] = [
    "reflect.(*rtype).Method",
    "reflect.(*rtype).MethodByName",
    "reflect.(*interfaceType).Method",
    "reflect.(*interfaceType).MethodByName",
    "reflect.Value.Method",
    "reflect.Value.MethodByName",
];

impl Lower<'_> {
    /// Notes a use of `func`. `name` is the argument after the receiver, if it is being called.
    pub(crate) fn note_reflection(&mut self, func: FuncId, name: Option<ExprId>) {
        let program = self.cx.program;
        let method = match *program.funcs.key(func) {
            FuncKey::Declared(object, _) => program.types.object(object).name,
            FuncKey::Method(_, method) => method.name,
            _ => return,
        };
        self.note_method_lookup(method, || program.signature(func), name);
    }

    pub(crate) fn note_method_lookup(
        &mut self,
        method: Name,
        signature: impl FnOnce() -> TypeId,
        name: Option<ExprId>,
    ) {
        let types = self.cx.program.types;
        let method = types.names.text(method);
        if !matches!(method, "Method" | "MethodByName") || LOOKUPS.contains(&self.cx.symbols.name(self.sym)) {
            return;
        }
        let result = types.signature(signature()).results.first().copied();
        if !result.is_some_and(|ty| self.is_named(ty, "reflect", "Method") || self.is_named(ty, "reflect", "Value")) {
            return;
        }
        match name.filter(|_| method == "MethodByName").and_then(|name| self.string_bytes(name)) {
            Some(name) => self.mark(Reloc::marker(RelocKind::UseNamedMethod, self.cx.symbols.string(name), 0)),
            None => self.notes.reflects_methods = true,
        }
    }
}
