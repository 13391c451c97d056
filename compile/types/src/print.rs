//! Writes types as the checker's messages show them.

use std::fmt::{self, Write};

use crate::{Basic, ChanDir, Declared, Interface, PackageId, Signature, TypeId, TypeKind, Types};
use tuco_base::Name;

/// Text beyond this many bytes is cut, since a small program can denote an exponentially long type.
const LIMIT: usize = 4096;

impl Types {
    /// The type, with every name qualified by its package's name.
    pub fn display(&self, ty: TypeId) -> String {
        self.display_with(ty, &|package| self.names.text(self.package_name(package)).to_owned())
    }

    /// The type, with names qualified by what `qualifier` returns, unless that is empty.
    pub fn display_with(&self, ty: TypeId, qualifier: &dyn Fn(PackageId) -> String) -> String {
        let mut printer = Printer { types: self, qualifier, text: String::new() };
        if printer.ty(ty).is_err() {
            printer.text.push('…');
        }
        printer.text
    }
}

struct Printer<'a> {
    types: &'a Types,
    qualifier: &'a dyn Fn(PackageId) -> String,
    text: String,
}

impl Write for Printer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if self.text.len() > LIMIT { Err(fmt::Error) } else { Ok(()) }
    }
}

impl Printer<'_> {
    fn ty(&mut self, ty: TypeId) -> fmt::Result {
        let types = self.types;
        match types.kind(ty) {
            TypeKind::Basic(basic) => self.write_str(Basic::name(*basic)),
            &TypeKind::Pointer(elem) => self.after("*", elem),
            &TypeKind::Slice(elem) => self.after("[]", elem),
            &TypeKind::Array { len, elem } => self.after(&format!("[{len}]"), elem),
            &TypeKind::Map { key, elem } => {
                self.after("map[", key).and_then(|()| self.after("]", elem))
            }
            &TypeKind::Chan { dir, elem } => self.chan(dir, elem),
            TypeKind::Func(signature) => {
                self.write_str("func").and_then(|()| self.signature(signature))
            }
            TypeKind::Struct(fields) => {
                self.list(["struct{", "; ", "}"], fields.iter(), |this, field| {
                    if !field.embedded {
                        write!(this, "{} ", types.names.text(field.name))?;
                    }
                    this.ty(field.ty)?;
                    if field.tag.is_empty() {
                        Ok(())
                    } else {
                        write!(this, " {}", tuco_text::quote(&field.tag))
                    }
                })
            }
            TypeKind::Interface(interface) => self.interface(interface),
            TypeKind::Tuple(parts) => self.list(["(", ", ", ")"], parts.iter().copied(), Self::ty),
            TypeKind::Named(declared) | TypeKind::Alias(declared) => self.declared(declared),
            TypeKind::TypeParam(param) => {
                let name = types.names.text(param.name);
                let hides_basic = Basic::ALL.iter().any(|basic| basic.name() == name);
                write!(self, "{name}{}", if hides_basic { " /* type parameter */" } else { "" })
            }
            TypeKind::Union(terms) => self.list(["", " | ", ""], terms.iter(), |this, term| {
                this.after(if term.tilde { "~" } else { "" }, term.ty)
            }),
        }
    }

    fn after(&mut self, prefix: &str, ty: TypeId) -> fmt::Result {
        self.write_str(prefix)?;
        self.ty(ty)
    }

    fn list<T>(
        &mut self,
        [open, separator, close]: [&str; 3],
        items: impl Iterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        self.write_str(open)?;
        for (index, item) in items.enumerate() {
            self.write_str(if index > 0 { separator } else { "" })?;
            write(self, item)?;
        }
        self.write_str(close)
    }

    fn chan(&mut self, dir: ChanDir, elem: TypeId) -> fmt::Result {
        match (dir, self.types.kind(elem)) {
            (ChanDir::Both, TypeKind::Chan { dir: ChanDir::Receive, .. }) => {
                self.after("chan (", elem)?;
                self.write_str(")")
            }
            (ChanDir::Both, _) => self.after("chan ", elem),
            (ChanDir::Send, _) => self.after("chan<- ", elem),
            (ChanDir::Receive, _) => self.after("<-chan ", elem),
        }
    }

    fn interface(&mut self, interface: &Interface) -> fmt::Result {
        if let (true, &[only]) = (interface.implicit, &*interface.embedded) {
            return self.ty(only);
        }
        let types = self.types;
        let methods = interface.methods.iter().map(|method| (Some(method.name), method.signature));
        let elements = methods.chain(interface.embedded.iter().map(|&embedded| (None, embedded)));
        self.list(["interface{", "; ", "}"], elements, |this, (name, ty)| {
            match (name, types.kind(ty)) {
                (Some(name), TypeKind::Func(signature)) => {
                    this.write_str(types.names.text(name))?;
                    this.signature(signature)
                }
                _ => this.ty(ty),
            }
        })
    }

    fn declared(&mut self, declared: &Declared) -> fmt::Result {
        let types = self.types;
        let qualifier =
            types.object(declared.object).package.map(self.qualifier).unwrap_or_default();
        let dot = if qualifier.is_empty() { "" } else { "." };
        write!(self, "{qualifier}{dot}{}", types.object_name(declared.object))?;
        match declared.args() {
            [] => self.type_params(types.type_params(declared.object)),
            args => self.list(["[", ", ", "]"], args.iter().copied(), Self::ty),
        }
    }

    /// Neighbours with the same constraint share it: `[K, V any]`.
    fn type_params(&mut self, params: &[TypeId]) -> fmt::Result {
        if params.is_empty() {
            return Ok(());
        }
        let types = self.types;
        let groups =
            params.chunk_by(|&a, &b| types.spelled_constraint(a) == types.spelled_constraint(b));
        self.list(["[", ", ", "]"], groups, |this, group| {
            this.list(["", ", ", " "], group.iter().copied(), Self::ty)?;
            match types.spelled_constraint(group[0]) {
                Some(constraint) => this.ty(constraint),
                None => this.write_str("…"),
            }
        })
    }

    fn signature(&mut self, signature: &Signature) -> fmt::Result {
        self.type_params(&signature.type_params)?;
        let (param_names, result_names) =
            signature.names.split_at_checked(signature.params.len()).unwrap_or_default();
        self.params(&signature.params, param_names, signature.variadic)?;
        match (&*signature.results, result_names) {
            ([], _) => Ok(()),
            (&[only], [] | [Name::EMPTY]) => self.after(" ", only),
            (results, names) => {
                self.write_str(" ").and_then(|()| self.params(results, names, false))
            }
        }
    }

    fn params(&mut self, params: &[TypeId], names: &[Name], variadic: bool) -> fmt::Result {
        let types = self.types;
        self.list(["(", ", ", ")"], params.iter().enumerate(), |this, (index, &ty)| {
            if let Some(&name) = names.get(index).filter(|&&name| name != Name::EMPTY) {
                write!(this, "{} ", types.names.text(name))?;
            }
            match *types.kind(ty) {
                TypeKind::Slice(elem) if variadic && index + 1 == params.len() => {
                    this.after("...", elem)
                }
                _ => this.ty(ty),
            }
        })
    }
}
