//! Makes an instance of a generic function.
//!
//! Input: a template and its type arguments.
//! Output: a body without type parameters, in which what depended on them is resolved. The arenas
//! are rewritten in place, so nothing walks the tree.

use rustc_hash::FxHashMap;
use tuco_base::Pos;
use tuco_ir::{
    BinaryOp, Body, Builtin, Callee, ExprId, ExprKind, FuncId, FuncKey, ProcKind, Program, StmtId,
    StmtKind,
};
use tuco_types::{Basic, Constant, TypeId, TypeKind, Types};

pub(crate) fn run(program: &Program<'_>, template: &Body, type_args: &[TypeId]) -> Body {
    let mut body = template.clone();
    let mut mapping = Mapping {
        program,
        params: &template.type_params,
        args: type_args,
        done: FxHashMap::default(),
    };
    for local in body.locals.values_mut() {
        local.ty = mapping.ty(local.ty);
    }
    for expr in body.exprs.values_mut() {
        expr.ty = mapping.ty(expr.ty);
        if let ExprKind::Func(func) = &mut expr.kind {
            *func = mapping.func(*func);
        }
    }
    for proc in body.procs.values_mut() {
        if let ProcKind::MethodValue(method) = &mut proc.kind {
            *method = mapping.func(*method);
        }
    }
    body.stmts.ids().for_each(|stmt| resolve_stmt(&mut mapping, &mut body, stmt));
    body.exprs.ids().for_each(|expr| resolve_expr(program.types, template, &mut body, expr));
    body.type_params.clear();
    body.exact.clear();
    body
}

struct Mapping<'a> {
    program: &'a Program<'a>,
    params: &'a [TypeId],
    args: &'a [TypeId],
    done: FxHashMap<TypeId, TypeId>,
}

impl Mapping<'_> {
    fn ty(&mut self, ty: TypeId) -> TypeId {
        let types = self.program.types;
        if !types.has_type_params(ty) {
            return ty;
        }
        *self.done.entry(ty).or_insert_with(|| types.subst(ty, self.params, self.args))
    }

    fn func(&mut self, func: FuncId) -> FuncId {
        let program = self.program;
        match *program.funcs.key(func) {
            FuncKey::Declared(object, ref args)
                if args.iter().any(|&arg| program.types.has_type_params(arg)) =>
            {
                program.funcs.intern(FuncKey::Declared(
                    object,
                    args.iter().map(|&arg| self.ty(arg)).collect(),
                ))
            }
            FuncKey::Method(receiver, name) => program.method(self.ty(receiver), name),
            _ => func,
        }
    }
}

fn resolve_stmt(mapping: &mut Mapping<'_>, body: &mut Body, stmt: StmtId) {
    match body[stmt].kind {
        StmtKind::Call { callee: Callee::Func(func), args, results } => {
            body.stmts[stmt].kind =
                StmtKind::Call { callee: Callee::Func(mapping.func(func)), args, results };
        }
        StmtKind::Call { callee: Callee::Interface(receiver, name), args, results }
            if !mapping.program.types.is_interface(body[receiver].ty) =>
        {
            let callee = Callee::Func(mapping.program.method(body[receiver].ty, name));
            let args = [&[receiver], &body[args]].concat();
            body.stmts[stmt].kind =
                StmtKind::Call { callee, args: body.expr_lists.add(args), results };
        }
        StmtKind::TypeSwitch { cases, .. } => {
            for case in &mut body.type_cases[cases] {
                case.ty = case.ty.map(|ty| mapping.ty(ty));
            }
        }
        _ => {}
    }
}

fn resolve_expr(types: &Types, template: &Body, body: &mut Body, expr: ExprId) {
    let tuco_ir::Expr { kind, ty, pos } = body[expr];
    body.exprs[expr].kind = match kind {
        ExprKind::Exact(exact) => constant(types, body, &template.exact[exact], ty, pos),
        ExprKind::Binary(BinaryOp::Add, left, right) if types.basic(ty) == Some(Basic::String) => {
            let parts = match body[left].kind {
                ExprKind::Concat(earlier) => [&body[earlier], &[right]].concat(),
                _ => vec![left, right],
            };
            ExprKind::Concat(body.expr_lists.add(parts))
        }
        ExprKind::Index(operand, index) => match *types.underlying_kind(body[operand].ty) {
            TypeKind::Pointer(array) => {
                ExprKind::Index(body.add_expr(ExprKind::Deref(operand), array, pos), index)
            }
            _ => return,
        },
        ExprKind::Builtin(builtin, args) => match (builtin, &body[args]) {
            (Builtin::SizeOf, &[operand]) => ExprKind::Int(types.size_of(body[operand].ty) as i64),
            (Builtin::AlignOf, &[operand]) => {
                ExprKind::Int(types.align_of(body[operand].ty) as i64)
            }
            (Builtin::ElementHolder, &[variable, value]) => {
                let is_array = matches!(types.underlying_kind(ty), TypeKind::Array { .. });
                body[if is_array { variable } else { value }].kind
            }
            (Builtin::OffsetOf, &[selector, base]) => {
                ExprKind::Int(offset_of(types, body, selector, base) as i64)
            }
            _ => return,
        },
        _ => return,
    };
}

fn offset_of(types: &Types, body: &Body, mut selector: ExprId, base: ExprId) -> u64 {
    let mut offset = 0;
    while let ExprKind::Field(parent, index) = body[selector].kind {
        offset += types.field_offsets(body[parent].ty)[index as usize];
        if body[parent].ty == body[base].ty {
            break;
        }
        selector = parent;
    }
    offset
}

/// The expression for `T(value)`, now that `T` is known to be `ty`.
fn constant(types: &Types, body: &mut Body, value: &Constant, ty: TypeId, pos: Pos) -> ExprKind {
    let basic = types.basic(ty);
    let Some((basic, value)) = basic.and_then(|basic| Some((basic, value.represent(basic)?)))
    else {
        // What is left is a string that becomes bytes or runes, or an integer that becomes a
        // string.
        let (kind, from) = match value.as_bytes() {
            Some(text) => (ExprKind::String(body.bytes.add(text.iter().copied())), TypeId::STRING),
            None => (ExprKind::Int(value.to_i64().unwrap_or(-1)), TypeId::INT64),
        };
        return ExprKind::Convert(body.add_expr(kind, from, pos));
    };
    let float = |value: &Constant| {
        ExprKind::Float(value.to_f64().expect("the type represents the constant"))
    };
    match value {
        Constant::Bool(truth) => ExprKind::Bool(truth),
        Constant::String(text) => ExprKind::String(body.bytes.add(text.iter().copied())),
        _ if basic.is_integer() => {
            ExprKind::Int(value.to_bits().expect("the type represents the constant") as i64)
        }
        _ if basic.is_float() => float(&value),
        _ => {
            let part_ty = if basic == Basic::Complex64 { TypeId::FLOAT32 } else { TypeId::FLOAT64 };
            let parts: [_; 2] =
                value.to_complex().expect("the type represents the constant").into();
            let parts =
                parts.map(|part| body.add_expr(float(&Constant::Float(part.into())), part_ty, pos));
            ExprKind::Builtin(Builtin::Complex, body.expr_lists.add(parts))
        }
    }
}
