//! Prints IR in a form close to Go. The text depends on no id that thread timing can change.

use std::fmt::{self, Display, Formatter, from_fn};

use tuco_base::List;
use tuco_types::{ObjectId, TypeId};

use crate::{
    BinaryOp, Block, Body, Callee, Element, ExprId, ExprKind, FuncId, FuncKey, Label, LocalFlags,
    LocalId,
};
use crate::{ProcId, Program, SelectAction, SelectCase, StmtId, StmtKind};

impl Program<'_> {
    /// A function's name for people to read. It is not its symbol.
    pub fn display_func(&self, func: FuncId) -> String {
        let types = self.types;
        let package = types.names.text(types.package_name(self.package));
        match *self.funcs.key(func) {
            FuncKey::Declared(object, ref args) => match types.receiver_type(object) {
                Some(receiver) => {
                    let receiver = types.subst(receiver, types.type_params(object), args);
                    let name =
                        format!("({}).{}", types.display(receiver), types.object_name(object));
                    match types.split_type_args(object, args).1 {
                        [] => name,
                        own => {
                            format!("{name}[{}]", commas(own.iter().map(|&arg| types.display(arg))))
                        }
                    }
                }
                None if args.is_empty() => self.qualified(object),
                None => format!(
                    "{}[{}]",
                    self.qualified(object),
                    commas(args.iter().map(|&arg| types.display(arg)))
                ),
            },
            FuncKey::Method(ty, method) => {
                format!("({}).{}", types.display(ty), types.names.text(method.name))
            }
            FuncKey::Bound(method) => self.display_func(method) + "-fm",
            FuncKey::InitVariables => format!("{package}.init"),
            FuncKey::Init(index) => format!("{package}.init.{index}"),
            FuncKey::Specialized { instance, callee, .. } => {
                format!("{} for {}", self.display_func(instance), self.display_func(callee))
            }
            FuncKey::Literal { owner, suffix, .. } => {
                self.display_func(owner) + types.names.text(suffix)
            }
        }
    }

    fn qualified(&self, object: ObjectId) -> String {
        let types = self.types;
        let package = types
            .object(object)
            .package
            .map_or("", |package| types.names.text(types.package_name(package)));
        format!("{package}.{}", types.object_name(object))
    }
}

impl Body {
    /// Shows the function `func`, whose body this is, and its live closures. `{:#}` adds line
    /// numbers.
    pub fn display<'a>(&'a self, program: &'a Program<'a>, func: FuncId) -> impl Display + 'a {
        let printer = Printer { body: self, program, name: program.display_func(func) };
        from_fn(move |f| self.live_procs().into_iter().try_for_each(|proc| printer.proc(f, proc)))
    }
}

fn commas(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl BinaryOp {
    pub fn text(self) -> &'static str {
        [
            "+", "-", "*", "/", "%", "&", "|", "^", "&^", "<<", ">>", "==", "!=", "<", "<=", ">",
            ">=", "&&", "||",
        ][self as usize]
    }
}

pub(crate) struct Printer<'a> {
    pub body: &'a Body,
    pub program: &'a Program<'a>,
    pub name: String,
}

impl Printer<'_> {
    fn ty(&self, ty: TypeId) -> String {
        self.program.types.display(ty)
    }

    fn proc_name(&self, proc: ProcId) -> String {
        format!("{}{}", self.name, self.program.types.names.text(self.body[proc].suffix))
    }

    fn proc(&self, f: &mut Formatter<'_>, id: ProcId) -> fmt::Result {
        let proc = &self.body[id];
        let declared =
            |locals: &[LocalId]| commas(locals.iter().map(|&local| self.declared(Some(local))));
        write!(f, "func {}({})", self.proc_name(id), declared(&proc.params))?;
        if !proc.results.is_empty() {
            write!(f, " ({})", declared(&proc.results))?;
        }
        if !proc.captures.is_empty() {
            write!(
                f,
                " captures({})",
                commas(proc.captures.iter().map(|&local| self.local(local)))
            )?;
        }
        self.block(f, proc.body, 0)?;
        writeln!(f)
    }

    pub fn local(&self, local: LocalId) -> String {
        match self.program.types.names.text(self.body[local].name) {
            "" => local.to_string(),
            name => format!("{name}.{}", local.index()),
        }
    }

    fn declared(&self, local: Option<LocalId>) -> String {
        let Some(local) = local else { return "_".into() };
        let home = if self.body[local].flags.contains(LocalFlags::HEAP) { " @heap" } else { "" };
        format!("{} {}{home}", self.local(local), self.ty(self.body[local].ty))
    }

    fn block(&self, f: &mut Formatter<'_>, block: Block, depth: usize) -> fmt::Result {
        writeln!(f, " {{")?;
        for &stmt in &self.body[block] {
            let is_label = matches!(self.body[stmt].kind, StmtKind::Label { .. });
            write!(f, "{}{}", "    ".repeat(depth + usize::from(!is_label)), self.head(stmt))?;
            if f.alternate() {
                write!(f, " /* {} */", self.body[stmt].pos.line())?;
            }
            match self.body[stmt].kind {
                StmtKind::Block(inner)
                | StmtKind::Loop(inner)
                | StmtKind::Range { body: inner, .. } => {
                    self.block(f, inner, depth + 1)?;
                }
                StmtKind::If { then, otherwise, .. } => {
                    self.block(f, then, depth + 1)?;
                    if !otherwise.is_empty() {
                        write!(f, " else")?;
                        self.block(f, otherwise, depth + 1)?;
                    }
                }
                _ => {}
            }
            writeln!(f)?;
        }
        write!(f, "{}}}", "    ".repeat(depth))
    }

    /// A statement without its blocks.
    pub fn head(&self, stmt: StmtId) -> String {
        let (body, e) = (self.body, |expr| self.expr(expr));
        match body[stmt].kind {
            StmtKind::Define(local, value) => {
                format!("{} := {}", self.declared(Some(local)), e(value))
            }
            StmtKind::Assign(place, value) => format!("{} = {}", e(place), e(value)),
            StmtKind::Update(op, place, value) => {
                format!("{} {}= {}", e(place), op.text(), e(value))
            }
            StmtKind::Eval(expr) => format!("eval {}", e(expr)),
            StmtKind::CommaOk { value, ok, source } => {
                format!("{}{}", self.defines(&[value, ok]), e(source))
            }
            StmtKind::Call { callee, args, results } => {
                format!(
                    "{}call {}({})",
                    self.defines(&body[results]),
                    self.callee(callee),
                    self.list(args)
                )
            }
            StmtKind::Go(func) => format!("go {}", e(func)),
            StmtKind::Defer { func, frame: None } => format!("defer {}", e(func)),
            StmtKind::Defer { func, frame: Some(frame) } => {
                format!("defer {} in {}", e(func), e(frame))
            }
            StmtKind::Return(values) => format!("return {}", self.list(values)).trim_end().into(),
            StmtKind::Block(_) => "block".into(),
            StmtKind::If { cond, .. } => format!("if {}", e(cond)),
            StmtKind::Loop(_) => "loop".into(),
            StmtKind::Range { subject, key, value, .. } => {
                format!("for {}range {}", self.defines(&[key, value]), e(subject))
            }
            StmtKind::Switch { tag, cases, default } => {
                let cases = body[cases].iter().map(|case| (e(case.value).to_string(), case.target));
                format!("switch {} {}", e(tag), jumps(cases, Some(default)))
            }
            StmtKind::TypeSwitch { subject, cases, default } => {
                let cases = body[cases]
                    .iter()
                    .map(|case| (case.ty.map_or("nil".into(), |ty| self.ty(ty)), case.target));
                format!("switch {}.(type) {}", e(subject), jumps(cases, Some(default)))
            }
            StmtKind::Select { cases, default } => {
                format!(
                    "select {}",
                    jumps(
                        body[cases].iter().map(|case| (self.select_case(case), case.target)),
                        default
                    )
                )
            }
            StmtKind::Label { label, loops } => {
                format!("{label}:{}", if loops { " loops" } else { "" })
            }
            StmtKind::Goto(label) => format!("goto {label}"),
        }
    }

    fn defines(&self, locals: &[Option<LocalId>]) -> String {
        match locals.iter().any(Option::is_some) {
            true => commas(locals.iter().map(|&local| self.declared(local))) + " := ",
            false => String::new(),
        }
    }

    fn callee(&self, callee: Callee) -> String {
        match callee {
            Callee::Func(func) => self.program.display_func(func),
            Callee::Value(value) => self.operand(value).to_string(),
            Callee::Interface(value, method) => {
                format!("{}.{}", self.operand(value), self.program.types.names.text(method.name))
            }
        }
    }

    fn select_case(&self, case: &SelectCase) -> String {
        match case.action {
            SelectAction::Send(value) => {
                format!("{} <- {}", self.expr(case.channel), self.expr(value))
            }
            SelectAction::Receive { value, ok } => {
                format!("{}<-{}", self.defines(&[value, ok]), self.expr(case.channel))
            }
        }
    }

    fn list(&self, exprs: List<ExprId>) -> String {
        commas(self.body[exprs].iter().map(|&expr| self.expr(expr)))
    }

    fn elements(&self, elements: List<Element>) -> String {
        commas(
            self.body[elements]
                .iter()
                .map(|element| format!("{}: {}", element.index, self.expr(element.value))),
        )
    }

    /// An expression, in parentheses if it has an operator.
    fn operand(&self, expr: ExprId) -> impl Display {
        use ExprKind::*;
        from_fn(move |f| match self.body[expr].kind {
            Unary(..) | Binary(..) | Deref(_) | AddressOf(_) => write!(f, "({})", self.expr(expr)),
            _ => self.write_expr(f, expr),
        })
    }

    fn expr(&self, expr: ExprId) -> impl Display {
        from_fn(move |f| self.write_expr(f, expr))
    }

    fn write_expr(&self, f: &mut Formatter<'_>, expr: ExprId) -> fmt::Result {
        let (body, types) = (self.body, self.program.types);
        let (ty, e, o) =
            (|| self.ty(body[expr].ty), |expr| self.expr(expr), |expr| self.operand(expr));
        let bound =
            |bound: Option<ExprId>| bound.map_or(String::new(), |bound| e(bound).to_string());
        match body[expr].kind {
            ExprKind::Zero => write!(f, "zero({})", ty()),
            ExprKind::Bool(value) => write!(f, "{value}"),
            ExprKind::Int(value)
                if types.basic(body[expr].ty).is_some_and(|basic| basic.is_unsigned()) =>
            {
                write!(f, "{}", value as u64)
            }
            ExprKind::Int(value) => write!(f, "{value}"),
            ExprKind::Float(value) => write!(f, "{value:?}"),
            ExprKind::String(bytes) => write!(f, "{}", tuco_text::quote(&body[bytes])),
            ExprKind::Exact(exact) => write!(f, "{}({})", ty(), body.exact[exact]),
            ExprKind::Local(local) => write!(f, "{}", self.local(local)),
            ExprKind::Global(object) => write!(f, "{}", self.program.qualified(object)),
            ExprKind::Func(func) => write!(f, "{}", self.program.display_func(func)),
            ExprKind::Closure(proc) => write!(f, "closure({})", self.proc_name(proc)),
            ExprKind::Unary(op, operand) => {
                write!(f, "{}{}", ["-", "!", "^"][op as usize], o(operand))
            }
            ExprKind::Binary(op, left, right) => {
                write!(f, "{} {} {}", o(left), op.text(), o(right))
            }
            ExprKind::Concat(parts) => write!(f, "concat({})", self.list(parts)),
            ExprKind::Deref(pointer) => write!(f, "*{}", o(pointer)),
            ExprKind::AddressOf(place) => write!(f, "&{}", o(place)),
            ExprKind::Field(base, index) => match types.core_kind(body[base].ty) {
                tuco_types::TypeKind::Struct(fields) => {
                    write!(f, "{}.{}", o(base), types.names.text(fields[index as usize].name))
                }
                _ => write!(f, "{}.{index}", o(base)),
            },
            ExprKind::Index(base, index) | ExprKind::MapIndex(base, index) => {
                write!(f, "{}[{}]", o(base), e(index))
            }
            ExprKind::Slice { operand, low, high, max } => {
                write!(
                    f,
                    "{}[{}:{}{}{}]",
                    o(operand),
                    bound(low),
                    bound(high),
                    max.map_or("", |_| ":"),
                    bound(max)
                )
            }
            ExprKind::Convert(operand) => write!(f, "convert({}, {})", ty(), e(operand)),
            ExprKind::Assert(operand) => write!(f, "{}.({})", o(operand), ty()),
            ExprKind::Unbox(operand) => write!(f, "unbox({}, {})", ty(), e(operand)),
            ExprKind::Composite(elements) | ExprKind::SliceLiteral { elements, .. } => {
                write!(f, "{}{{{}}}", ty(), self.elements(elements))
            }
            ExprKind::MapLiteral(entries) => {
                let entries = body[entries]
                    .chunks(2)
                    .map(|entry| format!("{}: {}", e(entry[0]), e(entry[1])));
                write!(f, "{}{{{}}}", ty(), commas(entries))
            }
            ExprKind::New(value) => write!(f, "new({})", e(value)),
            ExprKind::Builtin(builtin, args) => write!(f, "{builtin:?}({})", self.list(args)),
        }?;
        if body.borrows_string.contains(expr.index()) {
            write!(f, " @borrowed")?;
        }
        if body.is_on_stack(expr) { write!(f, " @stack") } else { Ok(()) }
    }
}

fn jumps(cases: impl Iterator<Item = (String, Label)>, default: Option<Label>) -> String {
    let cases = cases.chain(default.map(|label| ("default".into(), label)));
    format!("{{ {} }}", commas(cases.map(|(case, label)| format!("{case} -> {label}"))))
}
