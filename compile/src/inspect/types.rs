//! The `-emit=types` listing: each declaration with its layout, then what the checker knows of each
//! expression in it.

use std::fmt::Write;

use tuco_check::{Checked, Mode, TopDecl};
use tuco_syntax::{DeclKind, File, Node};
use tuco_types::{ObjectId, ObjectKind, TypeKind, Types};

/// How many characters of an expression's text are shown.
const EXCERPT: usize = 40;

pub(crate) fn dump_types(types: &Types, files: &[File], checked: &Checked) -> String {
    let mut out = String::new();
    for decl in &checked.decls {
        decl.objects.iter().for_each(|&object| dump_object(&mut out, types, object));
        dump_expressions(&mut out, types, &files[decl.file.index()], decl);
    }
    out
}

fn dump_object(out: &mut String, types: &Types, object: ObjectId) {
    let (name, ty) = (types.object_name(object), types.type_of(object));
    let shown = types.display(ty);
    _ = match types.object(object).kind {
        ObjectKind::Const => writeln!(out, "const {name} {shown} = {}", types.value_of(object)),
        ObjectKind::Var => writeln!(out, "var {name} {shown}"),
        ObjectKind::Func | ObjectKind::Method { .. } => {
            let receiver = types
                .receiver_type(object)
                .map(|receiver| format!("({}) ", types.display(receiver)));
            writeln!(
                out,
                "func {}{name}{}",
                receiver.unwrap_or_default(),
                shown.trim_start_matches("func")
            )
        }
        ObjectKind::Alias => writeln!(out, "type {name} = {shown}"),
        ObjectKind::Type => writeln!(out, "type {name} {}", types.display(types.underlying(ty))),
    };
    if types.object(object).kind != ObjectKind::Type || !types.type_params(object).is_empty() {
        return;
    }
    _ = writeln!(out, "         size {}, align {}", types.size_of(ty), types.align_of(ty));
    if let TypeKind::Struct(fields) = types.underlying_kind(ty) {
        for (field, offset) in fields.iter().zip(types.field_offsets(ty)) {
            _ = writeln!(
                out,
                "         offset {offset}: {} {}",
                types.names.text(field.name),
                types.display(field.ty)
            );
        }
    }
}

fn dump_expressions(out: &mut String, types: &Types, file: &File, decl: &TopDecl) {
    let is_in_heading = |expr| match file[decl.decl].kind {
        DeclKind::Func(func) => expr == func.name || expr == func.ty,
        DeclKind::Type { name, ty, .. } => expr == name || expr == ty,
        _ => false,
    };
    file.walk(Node::Decl(decl.decl), &mut |node| {
        let Node::Expr(expr) = node else { return true };
        // A constant may repeat the expressions of an earlier one.
        if !file[decl.decl].exprs.contains(&expr.index()) || is_in_heading(expr) {
            return false;
        }
        let facts = decl.facts[expr];
        let (mode, ty) = match (decl.facts.local(expr), facts.mode) {
            (Some(local), _) => (Mode::Variable, decl.facts.locals[local].ty),
            (None, Mode::Invalid | Mode::NoValue | Mode::Builtin) => return true,
            (None, mode) => (mode, facts.ty),
        };
        let (at, mode) =
            (file.source.physical_location(file[expr].pos), format!("{mode:?}").to_lowercase());
        let text = excerpt(file.text(expr));
        _ = write!(
            out,
            "{:>4}:{:<3} {text:EXCERPT$} {mode:8} {}",
            at.line,
            at.column,
            types.display(ty)
        );
        _ = match decl.facts.constant(expr) {
            Some(value) => writeln!(out, " = {value}"),
            None => writeln!(out),
        };
        !matches!(facts.mode, Mode::Constant | Mode::Type)
    });
}

fn excerpt(text: &str) -> String {
    let mut shown: String =
        text.chars().take(EXCERPT).take_while(|&c| c != '\n' && c != '\r').collect();
    if shown.len() < text.len() {
        shown.pop();
        shown.push('…');
    }
    shown
}
