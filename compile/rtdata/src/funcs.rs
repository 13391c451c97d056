//! The symbols of functions, closures and function values. The names are gc's, since the runtime
//! parses them.

use std::fmt::Write;

use tuco_ir::{FuncId, FuncKey, MethodName, Pragmas, Proc, ProcKind};
use tuco_obj::{Abi, Definition, Reloc, Sym, SymFlags, SymKind};
use tuco_types::{ObjectId, ObjectKind, TypeId, TypeKind};

use crate::Catalog;
use crate::catalog::Debt;

/// The functions that find methods by reflection. They are alive through itabs in most programs, so
/// the linker heeds only their callers and their func values.
const METHOD_LOOKUPS: [&str; 6] = [
    "reflect.(*rtype).Method",
    "reflect.(*rtype).MethodByName",
    "reflect.(*interfaceType).Method",
    "reflect.(*interfaceType).MethodByName",
    "reflect.Value.Method",
    "reflect.Value.MethodByName",
];

impl Catalog<'_> {
    /// The ABIInternal symbol of a function.
    pub fn func_symbol(&self, func: FuncId) -> Sym {
        self.func_symbols.get_or(func, || {
            let (key, name) = (self.program.funcs.key(func), self.func_name(func));
            let is_local = matches!(key, FuncKey::Specialized { .. } | FuncKey::Literal { .. });
            let sym = if is_local {
                self.symbols.file_local(&name, Abi::Internal)
            } else {
                self.symbols.func(&name)
            };
            match key {
                FuncKey::Declared(object, args) if args.is_empty() => {
                    self.mark_own_linkname(sym, *object)
                }
                FuncKey::Declared(..)
                | FuncKey::Bound(_)
                | FuncKey::Specialized { .. }
                | FuncKey::Literal { .. } => {
                    self.owe(sym, Debt::Func(func));
                }
                // The package that describes a type defines the wrappers that the descriptor lists.
                &FuncKey::Method(receiver, _)
                    if self.types.is_interface(receiver) || self.describes(receiver) =>
                {
                    self.owe(sym, Debt::Func(func));
                }
                FuncKey::Method(..) | FuncKey::InitVariables | FuncKey::Init(_) => {}
            }
            sym
        })
    }

    /// The name of [`func_symbol`](Self::func_symbol).
    pub fn func_name(&self, func: FuncId) -> String {
        let mut name = String::with_capacity(64);
        match self.program.funcs.key(func) {
            FuncKey::Declared(object, args) => self.write_object_name(&mut name, *object, args),
            &FuncKey::Method(receiver, method) => {
                self.write_method_name(&mut name, receiver, method)
            }
            &FuncKey::Bound(method) => name = self.func_name(method) + "-fm",
            FuncKey::InitVariables => {
                self.write_prefix(&mut name, self.program.package);
                name.push_str("init");
            }
            FuncKey::Init(number) => {
                self.write_prefix(&mut name, self.program.package);
                _ = write!(name, "init.{number}");
            }
            // Tracebacks leave out what is between the brackets.
            &FuncKey::Specialized { instance, param, callee } => {
                name = self.func_name(instance);
                name.insert_str(
                    name.rfind(']').unwrap_or(name.len()),
                    &format!(";{param}={}", self.func_name(callee)),
                );
            }
            &FuncKey::Literal { owner, suffix, .. } => {
                name = self.func_name(owner);

                // An instance's own literals are file-local too. The copy must not stand for one,
                // since its callers rely on the analysis of its own body.
                if let Some(end) = name.rfind(']') {
                    name.insert_str(end, ";copy");
                }
                name += self.types.names.text(suffix);
            }
        }
        name
    }

    /// The symbol of a procedure in the body of `func`. All wrappers for one method value have the
    /// same symbol, in every package, so it is defined once in an object and as Dupok.
    pub fn proc_symbol(&self, func: FuncId, proc: &Proc) -> Sym {
        let suffix = self.types.names.text(proc.suffix);
        match proc.kind {
            _ if let Some(bound) = self.program.bound(proc.kind) => self.func_symbol(bound),
            ProcKind::MethodValue(method) => self.symbols.func(&(self.func_name(method) + "-fm")),
            _ if suffix.is_empty() => self.func_symbol(func),
            _ if let Some((owner, original)) = proc.original => {
                let name = self.func_name(owner) + self.types.names.text(original);
                self.symbols.namesake(&name, &(self.func_name(func) + suffix))
            }
            // The linker may keep any copy of a shared function, and copies need not have the same
            // closures.
            _ if self.program.is_shared(func) => {
                self.symbols.file_local(&(self.func_name(func) + suffix), Abi::Internal)
            }
            _ => self.symbols.func(&(self.func_name(func) + suffix)),
        }
    }

    /// The read-only closure that a `func` value for `code` points to.
    pub fn func_value(&self, code: Sym) -> Sym {
        self.func_values.get_or(code, || {
            let name = [self.symbols.name(code), "·f"].concat();
            let mut closure = if self.symbols.is_file_local(code) {
                Definition::new(self.symbols.file_local(&name, Abi::Abi0), SymKind::Rodata)
            } else {
                Definition {
                    flags: SymFlags::DUPOK,
                    ..Definition::new(self.symbols.data(&name), SymKind::Rodata)
                }
            };
            closure.flags.set(SymFlags::REFLECT_METHOD, self.is_method_lookup(code));
            closure.write_reloc(Reloc::addr(0, code, 0));
            self.owe_definition(closure)
        })
    }

    pub fn is_method_lookup(&self, code: Sym) -> bool {
        METHOD_LOOKUPS.contains(&self.symbols.name(code))
    }

    /// Linkers check flagged references against a list, so only the package that wrote the
    /// directive flags them.
    pub(crate) fn mark_own_linkname(&self, sym: Sym, object: ObjectId) {
        let Some(linkage) = self.program.own_linkage.get(&object) else { return };
        if linkage.pragmas.contains(Pragmas::LINKNAME_STD) {
            self.symbols.mark(sym, SymFlags::LINKNAME_STD);
        } else if linkage.linkname.is_some() {
            self.symbols.mark(sym, SymFlags::LINKNAME);
        }
    }

    /// Writes the symbol name of a function, method or variable.
    pub(crate) fn write_object_name(&self, out: &mut String, id: ObjectId, args: &[TypeId]) {
        let types = self.types;
        let object = types.object(id);
        if let Some(linkname) = self.program.linkage(id).linkname.filter(|_| args.is_empty()) {
            out.push_str(types.names.text(linkname));
        } else if let ObjectKind::Method { receiver, pointer } = object.kind {
            let (receiver_args, own_args) = types.split_type_args(id, args);
            let base = types.instantiate(types.declared_type(receiver), receiver_args);
            let receiver = if pointer { types.pointer(base) } else { base };
            self.write_method_name(out, receiver, MethodName { name: object.name, package: None });
            self.write_type_args(out, own_args, 0);
        } else {
            object.package.into_iter().for_each(|package| self.write_prefix(out, package));
            out.push_str(types.names.text(object.name));
            self.write_type_args(out, args, 0);
        }
    }

    fn write_method_name(&self, out: &mut String, receiver: TypeId, method: MethodName) {
        let types = self.types;
        let (base, opening, closing) = match *types.kind(receiver) {
            TypeKind::Pointer(elem) => (elem, "(*", ")."),
            _ => (receiver, "", "."),
        };
        let named = types.named(base);
        let home = named.and_then(|named| types.object(named.object).package);
        match (home, named) {
            (Some(package), _) => self.write_prefix(out, package),
            (None, Some(_)) => out.push_str("go:builtin."),
            (None, None) => out.push_str("go:"),
        }
        out.push_str(opening);
        match named {
            Some(named) => self.write_unqualified(out, named),
            None => out.push_str(&self.link_name(base)),
        }
        out.push_str(closing);
        // Embedding can give one type several unexported methods of one name.
        if let Some(package) = method.package.filter(|&package| Some(package) != home) {
            self.write_prefix(out, package);
        }
        out.push_str(types.names.text(method.name));
    }
}
