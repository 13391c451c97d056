//! Real code has no errors, and every expression in it that is evaluated gets a type.

use std::time::Duration;

use tuco_check::{Facts, Mode};
use tuco_syntax::{DeclKind, ExprId, ExprKind, File};
use tuco_types::{TypeId, Types};

use crate::library::{Library, list};

#[test]
fn standard_library() {
    crate::with_large_stacks(|| check_all(&["std"]));
}

#[test]
fn commands() {
    crate::with_large_stacks(|| check_all(&["cmd"]));
}

fn check_all(patterns: &[&str]) {
    let (library, mut problems) = (Library::new(), Vec::new());
    let (mut lines, mut time) = (0, Duration::ZERO);
    for package in list(patterns) {
        let outcome = library.check_listed(&package);
        lines += outcome.files.iter().map(|file| file.source.line_count()).sum::<usize>();
        time += outcome.checking_time;
        problems.extend(outcome.errors.iter().map(|error| library.show(&outcome.files, error)));
        for decl in outcome.checked.decls.iter().filter(|_| outcome.errors.is_empty()) {
            let file = &outcome.files[decl.file.index()];
            let exprs = file[decl.decl]
                .exprs
                .clone()
                .map(ExprId::new)
                .filter(|_| !matches!(file[decl.decl].kind, DeclKind::Const { .. }));
            for expr in
                exprs.filter(|&expr| !operands_are_typed(&library.types, file, &decl.facts, expr))
            {
                let at = file.source.location(file[expr].pos).display(&library.types.names);
                problems.push(format!("{at}: bad facts under {}", file.text(expr)));
            }
        }
    }
    println!("checked {lines} lines in {time:.2?}");
    assert!(lines > 100_000);
    assert!(
        problems.is_empty(),
        "{} problems:\n{}",
        problems.len(),
        problems[..problems.len().min(60)].join("\n")
    );
}

/// What the later stages rely on: an arithmetic operation and its operands have one type, and
/// arguments have some type.
fn operands_are_typed(types: &Types, file: &File, facts: &Facts, expr: ExprId) -> bool {
    let is_typed = |expr: ExprId| {
        let ty = facts[expr].ty;
        let fits = |value: &tuco_types::Constant| {
            types.basic(ty).is_none_or(|basic| value.represent(basic).as_ref() == Some(value))
        };
        ty != TypeId::INVALID && !ty.is_untyped() && facts.constant(expr).is_none_or(fits)
    };
    match file[expr].kind {
        _ if matches!(facts[expr].mode, Mode::Constant | Mode::Invalid | Mode::Type) => true,
        ExprKind::Binary { op, left, right } => {
            let same = |operand: ExprId| facts[operand].ty == facts[expr].ty;
            is_typed(left)
                && is_typed(right)
                && (op.is_comparison() || same(left) && (op.is_shift() || same(right)))
        }
        ExprKind::Call { callee, args, .. } => {
            is_typed(callee) && file[args].iter().all(|&arg| is_typed(arg))
        }
        _ => is_typed(expr),
    }
}
