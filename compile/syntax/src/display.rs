//! Expressions as error messages quote them: on one line, with the insides of literals left out.

use tuco_base::{List, Names};

use crate::{ChanDir, ExprId, ExprKind, Field, File};

impl File {
    pub fn show(&self, expr: ExprId, names: &Names) -> String {
        let mut printer = Printer { file: self, names, out: String::new() };
        printer.expr(expr);
        printer.out
    }

    /// The expressions with commas between them.
    pub fn show_list(&self, exprs: List<ExprId>, names: &Names) -> String {
        let mut printer = Printer { file: self, names, out: String::new() };
        printer.list(exprs);
        printer.out
    }
}

struct Printer<'a> {
    file: &'a File,
    names: &'a Names,
    out: String,
}

impl Printer<'_> {
    fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn optional(&mut self, expr: Option<ExprId>) -> &mut Self {
        if let Some(expr) = expr { self.expr(expr) } else { self }
    }

    fn list(&mut self, exprs: List<ExprId>) -> &mut Self {
        for (index, &expr) in self.file[exprs].iter().enumerate() {
            self.text(if index > 0 { ", " } else { "" }).expr(expr);
        }
        self
    }

    fn elided(&mut self, is_empty: bool) -> &mut Self {
        self.text(if is_empty { "{}" } else { "{…}" })
    }

    fn expr(&mut self, expr: ExprId) -> &mut Self {
        let (file, names) = (self.file, self.names);
        match file[expr].kind {
            ExprKind::Bad => self.text("<bad expr>"),
            ExprKind::Name(name) => self.text(names.text(name)),
            ExprKind::Literal { .. } => self.text(file.text(expr)),
            ExprKind::Composite { ty, elements } => self.optional(ty).elided(elements.is_empty()),
            ExprKind::KeyValue { key, value } => self.expr(key).text(": ").expr(value),
            ExprKind::FuncLit { ty, body } => {
                let is_empty =
                    matches!(file[body].kind, crate::StmtKind::Block(stmts) if stmts.is_empty());
                self.expr(ty).text(" ").elided(is_empty)
            }
            ExprKind::Paren(inner) => self.text("(").expr(inner).text(")"),
            ExprKind::Selector { base, member } => {
                self.expr(base).text(".").text(names.text(member.name))
            }
            ExprKind::Index { base, indices } => self.expr(base).text("[").list(indices).text("]"),
            ExprKind::Slice { base, low, high, max, full } => {
                self.expr(base).text("[").optional(low).text(":").optional(high);
                self.text(if full { ":" } else { "" }).optional(max).text("]")
            }
            ExprKind::Assert { base, ty } => self.expr(base).text(".(").expr(ty).text(")"),
            ExprKind::TypeGuard(base) => self.expr(base).text(".(type)"),
            ExprKind::Unary { op, operand } => self.text(op.text()).expr(operand),
            ExprKind::Binary { op, left, right } => {
                self.expr(left).text(" ").text(op.text()).text(" ").expr(right)
            }
            ExprKind::Call { callee, args, spread } => {
                self.expr(callee).text("(").list(args).text(if spread { "...)" } else { ")" })
            }
            ExprKind::ArrayType { len: Some(len), elem } => {
                self.text("[").expr(len).text("]").expr(elem)
            }
            ExprKind::ArrayType { len: None, elem } => self.text("[...]").expr(elem),
            ExprKind::SliceType(elem) => self.text("[]").expr(elem),
            ExprKind::DotsType(elem) => self.text("...").expr(elem),
            ExprKind::StructType(fields) => self.text("struct{").fields(fields, "; ").text("}"),
            ExprKind::InterfaceType(elements) => {
                self.text("interface{").interface_elements(elements).text("}")
            }
            ExprKind::FuncType { .. } => self.text("func").signature(expr),
            ExprKind::MapType { key, value } => self.text("map[").expr(key).text("]").expr(value),
            ExprKind::ChanType { dir, elem } => self.chan_type(dir, elem),
        }
    }

    fn chan_type(&mut self, dir: ChanDir, elem: ExprId) -> &mut Self {
        self.text(["chan ", "chan<- ", "<-chan "][dir as usize]);
        match self.file[elem].kind {
            ExprKind::ChanType { dir: ChanDir::Receive, .. } => self.text("(").expr(elem).text(")"),
            _ => self.expr(elem),
        }
    }

    fn fields(&mut self, fields: List<Field>, separator: &str) -> &mut Self {
        for (index, group) in self.file[fields].chunk_by(|a, b| a.ty == b.ty).enumerate() {
            self.text(if index > 0 { separator } else { "" });
            for (index, name) in group.iter().filter_map(|field| field.name).enumerate() {
                self.expr(name).text(if index + 1 < group.len() { ", " } else { " " });
            }
            self.expr(group[0].ty);
            if let Some(tag) = group[0].tag {
                self.text(" ").expr(tag);
            }
        }
        self
    }

    fn interface_elements(&mut self, elements: List<Field>) -> &mut Self {
        for (index, element) in self.file[elements].iter().enumerate() {
            self.text(if index > 0 { "; " } else { "" });
            match element.name {
                Some(name) => self.expr(name).signature(element.ty),
                None => self.expr(element.ty),
            };
        }
        self
    }

    fn signature(&mut self, ty: ExprId) -> &mut Self {
        let ExprKind::FuncType { params, results } = self.file[ty].kind else { return self };
        self.text("(").fields(params, ", ").text(")");
        match self.file[results] {
            [] => self,
            [Field { name: None, ty, .. }] => self.text(" ").expr(ty),
            _ => self.text(" (").fields(results, ", ").text(")"),
        }
    }
}
