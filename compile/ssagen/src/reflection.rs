//! Notices code that looks methods up by reflection, which the linker must know before it drops
//! any.

use tuco_base::Name;
use tuco_ir::{ExprId, FuncId, FuncKey};
use tuco_obj::{Reloc, RelocKind};
use tuco_types::TypeId;

use crate::Lower;

impl Lower<'_> {
    /// Notes a use of `func`. `name` is the argument after the receiver, if it is being called.
    pub(crate) fn note_reflection(&mut self, func: FuncId, name: Option<ExprId>) {
        let program = self.cx.program;
        let method = match *program.funcs.key(func) {
            FuncKey::Declared(object, _) if program.linkage(object).linkname.is_some() => {
                let target = self.cx.catalog.func_symbol(func);
                self.notes.reflects_methods |= self.cx.catalog.is_method_lookup(target);
                return;
            }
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
        if !matches!(method, "Method" | "MethodByName")
            || self.cx.catalog.is_method_lookup(self.sym)
        {
            return;
        }
        let result = types.signature(signature()).results.first().copied();
        if !result.is_some_and(|ty| {
            self.is_named(ty, "reflect", "Method") || self.is_named(ty, "reflect", "Value")
        }) {
            return;
        }
        match name.filter(|_| method == "MethodByName").and_then(|name| self.string_bytes(name)) {
            // What finds a lookup by its name can call it with any other.
            None | Some(b"Method" | b"MethodByName" | b"Methods") => {
                self.notes.reflects_methods = true
            }
            Some(name) => {
                self.mark(Reloc::marker(RelocKind::UseNamedMethod, self.cx.symbols.string(name), 0))
            }
        }
    }
}
