//! The `-emit=tokens` and `-emit=ast` listings.

use std::fmt::Write;

use tuco_base::Names;

use crate::scanner::Scanner;
use crate::token::Kind;
use crate::{ChanDir, DeclKind, ExprId, ExprKind, File, Node, Source, StmtId, StmtKind};

/// One line for each token: its place, its kind and its text.
pub fn dump_tokens(source: &Source, names: &Names) -> String {
    let mut out = String::new();
    let mut scanner =
        Scanner::new(source, names, crate::Options::new(tuco_platform::Release::NEWEST));
    while scanner.token.kind != Kind::Eof {
        scanner.advance();
        let (token, text) = (scanner.token, scanner.token_text());
        let (kind, text) = match token.kind {
            Kind::Literal => (format!("{:?}", token.literal), text),
            Kind::Semi if text != ";" => ("Semi".into(), "(inserted)"),
            kind => (format!("{kind:?}"), text),
        };
        line(&mut out, source, token.start, &format!("{kind:<11} {text}"));
    }
    out
}

/// One line for each node, indented under its parent.
pub fn dump_tree(file: &File, names: &Names) -> String {
    let mut out = String::new();
    line(
        &mut out,
        &file.source,
        file.package_pos,
        &format!("Package {}", names.text(file.package.name)),
    );
    for &decl in &file.top_level {
        dump_node(&mut out, file, Node::Decl(decl), 0);
    }
    out
}

fn line(out: &mut String, source: &Source, offset: u32, text: &str) {
    let location = source.physical_location(offset);
    let _ = writeln!(
        out,
        "{:>4}:{:<3} {}",
        location.line,
        location.column,
        text.trim_end().replace('\n', "\\n")
    );
}

/// Deeper nodes are indented no further, which keeps the listing linear in size.
const MAX_INDENT: usize = 60;

fn dump_node(out: &mut String, file: &File, node: Node, depth: usize) {
    let (pos, kind, detail) = match node {
        Node::Expr(expr) => {
            (file[expr].pos, format!("{:?}", file[expr].kind), expr_detail(file, expr))
        }
        Node::Stmt(stmt) => {
            (file[stmt].pos, format!("{:?}", file[stmt].kind), stmt_detail(file, stmt))
        }
        Node::Decl(decl) => {
            let is_alias = matches!(file[decl].kind, DeclKind::Type { alias: true, .. });
            (
                file[decl].pos,
                format!("{:?}", file[decl].kind),
                if is_alias { "=" } else { "" }.into(),
            )
        }
    };
    let variant = kind.split([' ', '(']).next().unwrap_or_default();
    line(
        out,
        &file.source,
        pos,
        &format!("{}{variant} {detail}", "  ".repeat(depth.min(MAX_INDENT))),
    );
    file.for_each_child(node, &mut |child| dump_node(out, file, child, depth + 1));
}

/// What an expression's kind and children leave unsaid.
fn expr_detail(file: &File, expr: ExprId) -> String {
    let present = |part: Option<ExprId>, name| if part.is_some() { name } else { "" };
    match file[expr].kind {
        ExprKind::Name(_) | ExprKind::Literal { .. } => file.text(expr),
        ExprKind::Selector { member, .. } => file.source.slice(member.span),
        ExprKind::Unary { op, .. } => op.text(),
        ExprKind::Binary { op, .. } => op.text(),
        ExprKind::Call { spread: true, .. } | ExprKind::ArrayType { len: None, .. } => "...",
        ExprKind::ChanType { dir: ChanDir::Send, .. } => "send",
        ExprKind::ChanType { dir: ChanDir::Receive, .. } => "receive",
        ExprKind::Slice { low, high, max, .. } => {
            return format!(
                "[{}:{}{}]",
                present(low, "low"),
                present(high, "high"),
                present(max, ":max")
            );
        }
        ExprKind::FuncType { params, results } => {
            return format!("{} in, {} out", params.len(), results.len());
        }
        _ => "",
    }
    .into()
}

fn stmt_detail(file: &File, stmt: StmtId) -> String {
    match file[stmt].kind {
        StmtKind::Labeled { label, .. } => file.source.slice(label.span).into(),
        StmtKind::Branch { .. } => file.source.slice(file[stmt].span).into(),
        StmtKind::OpAssign { op, .. } => format!("{}=", op.text()),
        StmtKind::IncDec { op, .. } => op.text().repeat(2),
        StmtKind::Range { define: true, .. } => ":=".into(),
        _ => String::new(),
    }
}
