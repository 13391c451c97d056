//! Spells types as gc does: for symbol names, where the text must identify the type, and for
//! `reflect`.

use std::fmt::Write;
use std::sync::Arc;

use tuco_base::Name;
use tuco_obj::path_to_prefix;
use tuco_text::quote;
use tuco_types::{ChanDir, Declared, Field, Method, PackageId, Signature, TypeId, TypeKind};

use crate::Catalog;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// Unique in a program: import paths, the numbers of local types, and the packages of
    /// unexported fields.
    Link,
    /// What `reflect.Type.String` returns.
    Reflect,
}

impl Catalog<'_> {
    /// The text that identifies a type in every package.
    pub fn link_name(&self, ty: TypeId) -> Arc<str> {
        self.link_names.get_or(ty, || {
            let mut text = String::with_capacity(64);
            Speller { catalog: self, style: Style::Link, out: &mut text }.shape(ty);
            text.into()
        })
    }

    pub(crate) fn write_reflect_name(&self, out: &mut String, ty: TypeId) {
        Speller { catalog: self, style: Style::Reflect, out }.shape(ty);
    }

    /// Writes the package's part of a symbol name, with its dot.
    pub(crate) fn write_prefix(&self, out: &mut String, package: PackageId) {
        out.push_str(&path_to_prefix(self.types.package_path(package)));
        out.push('.');
    }

    /// Writes `[A,B]`, or nothing if there are no arguments. A semicolon ends the first `outer_len`
    /// of them.
    pub(crate) fn write_type_args(&self, out: &mut String, args: &[TypeId], outer_len: usize) {
        for (index, &arg) in args.iter().enumerate() {
            out.push(match index {
                0 => '[',
                _ if index == outer_len => ';',
                _ => ',',
            });
            out.push_str(&self.link_name(arg));
        }
        if !args.is_empty() {
            out.push(']');
        }
    }

    /// Writes the link name of a defined type without its package.
    pub(crate) fn write_unqualified(&self, out: &mut String, named: &Declared) {
        out.push_str(self.types.object_name(named.object));
        self.write_type_args(out, &named.all_args, named.outer_len as usize);
        let ordinal = self.types.object(named.object).ordinal;
        if ordinal != 0 {
            _ = write!(out, "·{ordinal}");
        }
    }
}

struct Speller<'a> {
    catalog: &'a Catalog<'a>,
    style: Style,
    out: &'a mut String,
}

impl Speller<'_> {
    fn shape(&mut self, ty: TypeId) {
        let types = self.catalog.types;
        match types.kind(ty) {
            TypeKind::Basic(basic) => self.out.push_str(basic.name()),
            TypeKind::Named(named) => self.named(named),
            &TypeKind::Pointer(elem) => self.part("*", elem),
            &TypeKind::Slice(elem) => self.part("[]", elem),
            &TypeKind::Array { len, elem } => {
                _ = write!(self.out, "[{len}");
                self.part("]", elem);
            }
            &TypeKind::Map { key, elem } => {
                self.part("map[", key);
                self.part("]", elem);
            }
            &TypeKind::Chan { dir, elem } => self.chan(dir, elem),
            TypeKind::Func(signature) => {
                self.out.push_str("func");
                self.signature(signature);
            }
            TypeKind::Struct(fields) => self.braces("struct {", fields, Self::field),
            TypeKind::Interface(interface) => {
                self.braces("interface {", &interface.methods, Self::method)
            }
            TypeKind::Tuple(parts) => self.list(parts, false),
            TypeKind::TypeParam(param) => self.out.push_str(types.names.text(param.name)),
            TypeKind::Alias(_) | TypeKind::Union(_) => {
                panic!("{} has no values", types.display(ty))
            }
        }
    }

    fn part(&mut self, before: &str, ty: TypeId) {
        self.out.push_str(before);
        if self.style == Style::Link && ty.as_basic().is_none() {
            self.out.push_str(&self.catalog.link_name(ty));
        } else {
            self.shape(ty);
        }
    }

    fn named(&mut self, named: &Declared) {
        let object = self.catalog.types.object(named.object);
        self.qualifier(object.package);
        if self.style == Style::Link {
            self.catalog.write_unqualified(self.out, named);
        } else {
            self.name(object.name);
            self.catalog.write_type_args(self.out, &named.all_args, named.outer_len as usize);
        }
    }

    fn qualifier(&mut self, package: Option<PackageId>) {
        match (package, self.style) {
            (None, _) => {}
            (Some(package), Style::Link) => self.catalog.write_prefix(self.out, package),
            (Some(package), Style::Reflect) => {
                self.name(self.catalog.types.package_name(package));
                self.out.push('.');
            }
        }
    }

    fn name(&mut self, name: Name) {
        self.out.push_str(self.catalog.types.names.text(name));
    }

    fn chan(&mut self, dir: ChanDir, elem: TypeId) {
        match (dir, self.catalog.types.kind(elem)) {
            (ChanDir::Send, _) => self.part("chan<- ", elem),
            (ChanDir::Receive, _) => self.part("<-chan ", elem),
            (ChanDir::Both, TypeKind::Chan { dir: ChanDir::Receive, .. }) => {
                self.part("chan (", elem);
                self.out.push(')');
            }
            (ChanDir::Both, _) => self.part("chan ", elem),
        }
    }

    fn signature(&mut self, signature: &Signature) {
        self.list(&signature.params, signature.variadic);
        match *signature.results {
            [] => {}
            [only] => self.part(" ", only),
            ref several => {
                self.out.push(' ');
                self.list(several, false);
            }
        }
    }

    fn list(&mut self, items: &[TypeId], variadic: bool) {
        self.out.push('(');
        for (index, &item) in items.iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            if variadic && index + 1 == items.len() {
                self.part("...", self.catalog.types.elem(item));
            } else {
                self.part("", item);
            }
        }
        self.out.push(')');
    }

    fn braces<T>(&mut self, opening: &str, members: &[T], write: fn(&mut Self, &T)) {
        self.out.push_str(opening);
        for (index, member) in members.iter().enumerate() {
            self.out.push_str(if index == 0 { " " } else { "; " });
            write(self, member);
        }
        self.out.push_str(if members.is_empty() { "}" } else { " }" });
    }

    fn method(&mut self, method: &Method) {
        self.qualifier(method.package);
        self.name(method.name);
        self.signature(self.catalog.types.signature(method.signature));
    }

    fn field(&mut self, field: &Field) {
        if field.embedded && (self.style == Style::Reflect || self.is_named_after_type(field)) {
            self.part("", field.ty);
        } else {
            self.qualifier(field.package.filter(|_| self.style == Style::Link));
            self.name(field.name);
            self.part(if field.embedded { " = " } else { " " }, field.ty);
        }
        if !field.tag.is_empty() {
            self.out.push(' ');
            self.out.push_str(&quote(&field.tag));
        }
    }

    /// Whether the type of an embedded field gives away the field's name, which through an alias it
    /// need not.
    fn is_named_after_type(&self, field: &Field) -> bool {
        let types = self.catalog.types;
        let base =
            if let TypeKind::Pointer(elem) = *types.kind(field.ty) { elem } else { field.ty };
        types.named(base).is_some_and(|named| {
            let object = types.object(named.object);
            (object.name, object.ordinal) == (field.name, 0)
                && named.all_args.is_empty()
                && (object.exported || object.package == field.package)
        })
    }
}
