//! One parsed source file: its text and the arenas that hold its tree.

use std::ops::Index;

use tuco_base::{IdVec, List, ListPool, Name};

use crate::{
    Clause, Decl, DeclId, Directive, Expr, ExprId, ExprKind, Field, Ident, Source, Stmt, StmtId,
};

/// Index it with any id or list of the tree: `file[expr]`, `file[args]`.
pub struct File {
    pub source: Source,
    /// Whether the errors, if any, are mild enough to go on and check types, as gc does unless one
    /// is a "syntax error".
    pub can_check: bool,
    pub package: Ident,
    /// The offset of the keyword `package`.
    pub package_pos: u32,
    /// The lowest Go version, as the N of `go1.N`, that a `//go:build` line implies.
    pub go_version: Option<u32>,
    /// The top-level declarations, in source order.
    pub top_level: Vec<DeclId>,
    /// The directives before the package clause.
    pub header_directives: List<Directive>,
    /// The directives that come before no declaration.
    pub stray_directives: Vec<Directive>,
    pub exprs: IdVec<ExprId, Expr>,
    pub stmts: IdVec<StmtId, Stmt>,
    pub decls: IdVec<DeclId, Decl>,
    pub(crate) lists: Lists,
}

#[derive(Default)]
pub(crate) struct Lists {
    pub exprs: ListPool<ExprId>,
    pub stmts: ListPool<StmtId>,
    pub decls: ListPool<DeclId>,
    pub fields: ListPool<Field>,
    pub clauses: ListPool<Clause>,
    pub directives: ListPool<Directive>,
}

impl File {
    /// The expression without the parentheses around it.
    pub fn unparen(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Paren(inner) = self[expr].kind {
            expr = inner;
        }
        expr
    }

    /// The identifier, if the expression is one.
    pub fn name(&self, expr: ExprId) -> Option<Name> {
        match self[expr].kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The expression as it is written.
    pub fn text(&self, expr: ExprId) -> &str {
        self.source.slice(self[expr].span)
    }
}

macro_rules! index_by {
    ($($key:ty => $output:ty, $($field:ident).+;)*) => {$(
        impl Index<$key> for File {
            type Output = $output;

            #[inline]
            fn index(&self, key: $key) -> &$output {
                &self.$($field).+[key]
            }
        }
    )*};
}

index_by! {
    ExprId => Expr, exprs;
    StmtId => Stmt, stmts;
    DeclId => Decl, decls;
    List<ExprId> => [ExprId], lists.exprs;
    List<StmtId> => [StmtId], lists.stmts;
    List<DeclId> => [DeclId], lists.decls;
    List<Field> => [Field], lists.fields;
    List<Clause> => [Clause], lists.clauses;
    List<Directive> => [Directive], lists.directives;
}
