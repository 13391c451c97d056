//! Spells functions, types and expressions for remarks, as gc's `-m` does.

use tuco_base::Name;
use tuco_ir::{
    BinaryOp, Body, Builtin, ExprId, ExprKind, FuncId, FuncKey, LocalId, ProcKind, Program, UnaryOp,
};
use tuco_types::{ObjectId, ObjectKind, TypeId, Types};

/// Whether the package being compiled has the function's text.
pub(crate) fn is_declared_here(program: &Program<'_>, func: FuncId) -> bool {
    match *program.funcs.key(func) {
        FuncKey::Declared(object, _) => {
            program.types.object(object).package == Some(program.package)
        }
        FuncKey::Init(_) => true,
        FuncKey::Method(..)
        | FuncKey::Bound(_)
        | FuncKey::InitVariables
        | FuncKey::Specialized { .. }
        | FuncKey::Literal { .. } => false,
    }
}

pub(crate) fn ty(program: &Program<'_>, ty: TypeId) -> String {
    let types = program.types;
    let qualifier = |package| {
        if package == program.package { "" } else { types.names.text(types.package_name(package)) }
    };
    // The IR no longer knows which name was written, and this is the usual one.
    types.display_with(ty, &|package| qualifier(package).to_owned()).replace("]uint8", "]byte")
}

/// `F` or `(*T).M`, without a package or type arguments.
pub(crate) fn short_func(program: &Program<'_>, func: FuncId) -> String {
    match *program.funcs.key(func) {
        FuncKey::Declared(object, _) => declared(program.types, object, ""),
        FuncKey::Method(_, method) => program.types.names.text(method.name).to_owned(),
        FuncKey::Bound(method) => short_func(program, method) + "-fm",
        FuncKey::Init(index) => format!("init.{index}"),
        FuncKey::InitVariables => "init".to_owned(),
        FuncKey::Specialized { instance, .. } => short_func(program, instance),
        FuncKey::Literal { owner, suffix, .. } => {
            short_func(program, owner) + program.types.names.text(suffix)
        }
    }
}

pub(crate) fn func(program: &Program<'_>, func: FuncId) -> String {
    match *program.funcs.key(func) {
        FuncKey::Declared(object, ref args) => {
            let bracketed = |args: &[TypeId]| {
                let args: Vec<String> = args.iter().map(|&arg| ty(program, arg)).collect();
                if args.is_empty() { String::new() } else { format!("[{}]", args.join(",")) }
            };
            let (receiver_args, own_args) = program.types.split_type_args(object, args);
            let name = declared(program.types, object, &bracketed(receiver_args));
            qualified(program, object, &(name + &bracketed(own_args)))
        }
        FuncKey::Method(receiver, _) => {
            format!("{}.{}", ty(program, receiver), short_func(program, func))
        }
        _ => short_func(program, func),
    }
}

/// `args` are those of a method's receiver.
fn declared(types: &Types, object: ObjectId, args: &str) -> String {
    let name = types.object_name(object);
    match types.object(object).kind {
        ObjectKind::Method { receiver, pointer: true } => {
            format!("(*{}{args}).{name}", types.object_name(receiver))
        }
        ObjectKind::Method { receiver, .. } => {
            format!("{}{args}.{name}", types.object_name(receiver))
        }
        _ => name.to_owned(),
    }
}

fn qualified(program: &Program<'_>, object: ObjectId, name: &str) -> String {
    let types = program.types;
    match types.object(object).package.filter(|&package| package != program.package) {
        Some(package) => format!("{}.{name}", types.names.text(types.package_name(package))),
        None => name.to_owned(),
    }
}

pub(crate) fn local<'a>(types: &'a Types, body: &Body, local: LocalId) -> &'a str {
    if body[local].name == Name::EMPTY { "~tmp" } else { types.names.text(body[local].name) }
}

/// What an allocation site allocates.
pub(crate) fn site(program: &Program<'_>, body: &Body, site: ExprId) -> String {
    match body[site].kind {
        ExprKind::Builtin(Builtin::Append | Builtin::AppendSlice, _) => "append".to_owned(),
        _ => expr(program, body, site),
    }
}

pub(crate) fn expr(program: &Program<'_>, body: &Body, id: ExprId) -> String {
    use ExprKind::*;
    let types = program.types;
    let show = |operand| expr(program, body, operand);
    let list = |exprs: &[ExprId], separator| {
        exprs.iter().map(|&e| show(e)).collect::<Vec<_>>().join(separator)
    };
    let own_type = || ty(program, body[id].ty);
    let literal =
        |is_empty: bool| format!("{}{{{}}}", own_type(), if is_empty { "" } else { "..." });
    let implicit = |operand: ExprId| match body[operand].kind {
        Deref(inner) | AddressOf(inner) => show(inner),
        _ => show(operand),
    };
    match body[id].kind {
        Zero | Exact(_) => literal(true),
        Bool(truth) => truth.to_string(),
        Int(value) => value.to_string(),
        Float(value) => value.to_string(),
        String(text) => tuco_text::quote(&body[text]),
        Local(variable) => local(types, body, variable).to_owned(),
        Global(object) => qualified(program, object, types.object_name(object)),
        Func(callee) => func(program, callee),
        Closure(proc) => match body[proc].kind {
            ProcKind::MethodValue(method) => func(program, method),
            _ => "func literal".to_owned(),
        },
        Unary(op, x) => format!("{}{}", unary(op), show(x)),
        Binary(op, x, y) => format!("{} {} {}", show(x), binary(op), show(y)),
        Concat(parts) => list(&body[parts], " + "),
        Deref(x) => format!("*{}", show(x)),
        AddressOf(x) => format!("&{}", show(x)),
        Field(x, index) => {
            format!(
                "{}.{}",
                implicit(x),
                types.names.text(types.fields(body[x].ty)[index as usize].name)
            )
        }
        Index(x, index) | MapIndex(x, index) => format!("{}[{}]", implicit(x), show(index)),
        Slice { operand, low, high, max } => {
            let [low, high] = [low, high].map(|bound| bound.map(show).unwrap_or_default());
            format!(
                "{}[{low}:{high}{}]",
                implicit(operand),
                max.map(|max| format!(":{}", show(max))).unwrap_or_default()
            )
        }
        Convert(x) if types.is_interface(body[id].ty) => show(x),
        Convert(x) if types.named(body[id].ty).is_some() || types.basic(body[id].ty).is_some() => {
            format!("{}({})", own_type(), show(x))
        }
        Convert(x) => format!("({})({})", own_type(), show(x)),
        Assert(x) | Unbox(x) => format!("{}.({})", show(x), own_type()),
        SliceLiteral { is_variadic: true, .. } => "... argument".to_owned(),
        Composite(elements) | SliceLiteral { elements, .. } => literal(elements.is_empty()),
        MapLiteral(entries) => literal(entries.is_empty()),
        New(x) => match body[x].kind {
            Zero => format!("new({})", ty(program, body[x].ty)),
            Composite(_) | SliceLiteral { .. } | MapLiteral(_) => format!("&{}", show(x)),
            _ => format!("new({})", show(x)),
        },
        Builtin(builtin, args) => match (builtin_name(builtin), list(&body[args], ", ")) {
            (Some(name), args) => format!("{name}({args})"),
            (None, args) if args.is_empty() => format!("make({})", own_type()),
            (None, args) => format!("make({}, {args})", own_type()),
        },
    }
}

/// `None` for the forms of `make`.
fn builtin_name(builtin: Builtin) -> Option<String> {
    let name = format!("{builtin:?}");
    (!name.starts_with("Make")).then(|| match name.strip_prefix("Unsafe") {
        Some(rest) => format!("unsafe.{rest}"),
        None => name.trim_end_matches("Slice").to_lowercase(),
    })
}

fn unary(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Neg => "-",
        UnaryOp::Not => "!",
        UnaryOp::Complement => "^",
    }
}

fn binary(op: BinaryOp) -> &'static str {
    const SPELLINGS: [&str; 19] = [
        "+", "-", "*", "/", "%", "&", "|", "^", "&^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=",
        "&&", "||",
    ];
    SPELLINGS[op as usize]
}
