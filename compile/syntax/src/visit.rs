//! Generic traversal of the tree.

use tuco_base::List;

use crate::{Clause, DeclId, DeclKind, ExprId, ExprKind, Field, File, StmtId, StmtKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Expr(ExprId),
    Stmt(StmtId),
    Decl(DeclId),
}

/// A part of a node that holds other nodes.
trait Children {
    fn each(self, file: &File, visit: &mut dyn FnMut(Node));
}

/// Visits each of the parts in turn.
macro_rules! each {
    ($file:expr, $visit:expr; $($part:expr),*) => {{ $($part.each($file, $visit);)* }};
}

impl File {
    /// Calls `visit` on each child of `node`, in source order.
    pub fn for_each_child(&self, node: Node, visit: &mut dyn FnMut(Node)) {
        match node {
            Node::Expr(expr) => self.expr_children(expr, visit),
            Node::Stmt(stmt) => self.stmt_children(stmt, visit),
            Node::Decl(decl) => match self[decl].kind {
                DeclKind::Import { name, path } => each!(self, visit; name, path),
                DeclKind::Const { names, ty, values, .. } | DeclKind::Var { names, ty, values } => {
                    each!(self, visit; names, ty, values)
                }
                DeclKind::Type { name, type_params, ty, .. } => {
                    each!(self, visit; name, type_params, ty)
                }
                DeclKind::Func(func) => {
                    each!(self, visit; func.receiver, func.name, func.type_params, func.ty, func.body)
                }
            },
        }
    }

    /// Visits `node`, and then its descendants unless `visit` returned false.
    pub fn walk(&self, node: Node, visit: &mut dyn FnMut(Node) -> bool) {
        if visit(node) {
            self.for_each_child(node, &mut |child| self.walk(child, visit));
        }
    }

    fn expr_children(&self, expr: ExprId, visit: &mut dyn FnMut(Node)) {
        use ExprKind::*;
        match self[expr].kind {
            Bad | Name(_) | Literal { .. } => {}
            Paren(only) | TypeGuard(only) | SliceType(only) | DotsType(only) => {
                only.each(self, visit)
            }
            Selector { base: only, .. }
            | Unary { operand: only, .. }
            | ChanType { elem: only, .. } => only.each(self, visit),
            KeyValue { key, value } | MapType { key, value } => each!(self, visit; key, value),
            Composite { ty, elements } => each!(self, visit; ty, elements),
            FuncLit { ty, body } => each!(self, visit; ty, body),
            Index { base, indices } => each!(self, visit; base, indices),
            Slice { base, low, high, max, .. } => each!(self, visit; base, low, high, max),
            Assert { base, ty } => each!(self, visit; base, ty),
            Binary { left, right, .. } => each!(self, visit; left, right),
            Call { callee, args, .. } => each!(self, visit; callee, args),
            ArrayType { len, elem } => each!(self, visit; len, elem),
            StructType(fields) | InterfaceType(fields) => fields.each(self, visit),
            FuncType { params, results } => each!(self, visit; params, results),
        }
    }

    fn stmt_children(&self, stmt: StmtId, visit: &mut dyn FnMut(Node)) {
        use StmtKind::*;
        match self[stmt].kind {
            Empty | Branch { .. } => {}
            Labeled { stmt, .. } => stmt.each(self, visit),
            Block(stmts) => stmts.each(self, visit),
            Expr(only) | Go(only) | Defer(only) | IncDec { operand: only, .. } => {
                only.each(self, visit)
            }
            Send { chan, value } => each!(self, visit; chan, value),
            Decl(specs) => specs.each(self, visit),
            Assign { lhs, rhs } | Define { lhs, rhs } => each!(self, visit; lhs, rhs),
            OpAssign { lhs, rhs, .. } => each!(self, visit; lhs, rhs),
            Return(results) => results.each(self, visit),
            If { init, cond, then, otherwise } => each!(self, visit; init, cond, then, otherwise),
            For { init, cond, post, body } => each!(self, visit; init, cond, post, body),
            Range { lhs, subject, body, .. } => each!(self, visit; lhs, subject, body),
            Switch { init, tag, clauses } => each!(self, visit; init, tag, clauses),
            TypeSwitch { init, binding, subject, clauses, .. } => {
                each!(self, visit; init, binding, subject, clauses)
            }
            Select(clauses) => clauses.each(self, visit),
        }
    }
}

macro_rules! nodes_and_lists {
    ($($id:ty => $variant:ident),*) => {$(
        impl Children for $id {
            fn each(self, _: &File, visit: &mut dyn FnMut(Node)) {
                visit(Node::$variant(self));
            }
        }

        impl Children for List<$id> {
            fn each(self, file: &File, visit: &mut dyn FnMut(Node)) {
                file[self].iter().for_each(|&id| visit(Node::$variant(id)));
            }
        }
    )*};
}

nodes_and_lists!(ExprId => Expr, StmtId => Stmt, DeclId => Decl);

impl<T: Children> Children for Option<T> {
    fn each(self, file: &File, visit: &mut dyn FnMut(Node)) {
        if let Some(part) = self {
            part.each(file, visit);
        }
    }
}

impl Children for Field {
    fn each(self, file: &File, visit: &mut dyn FnMut(Node)) {
        each!(file, visit; self.name, self.ty, self.tag);
    }
}

impl Children for List<Field> {
    /// A type that several names share is visited once.
    fn each(self, file: &File, visit: &mut dyn FnMut(Node)) {
        for group in file[self].chunk_by(|a, b| a.ty == b.ty) {
            group.iter().for_each(|field| field.name.each(file, visit));
            each!(file, visit; group[0].ty, group[0].tag);
        }
    }
}

impl Children for List<Clause> {
    fn each(self, file: &File, visit: &mut dyn FnMut(Node)) {
        for clause in &file[self] {
            each!(file, visit; clause.cases, clause.comm, clause.body);
        }
    }
}
