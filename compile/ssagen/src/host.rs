//! What a function that crosses to or from a WebAssembly host may take and give.

use tuco_ir::FuncId;
use tuco_obj::Abi;
use tuco_ssa::{RegisterParam, Type};
use tuco_types::{Basic, TypeId, TypeKind, Types};

use crate::Context;
use crate::abi::{CallLayout, Passed};
use crate::repr::Reprs;

/// The scalars of a call, and where Go has them. The host sees each `Ptr` as 32 bits.
#[derive(Default)]
pub struct HostSignature {
    pub params: Vec<RegisterParam>,
    pub results: Vec<RegisterParam>,
    pub args_size: u32,
    /// What cannot cross.
    pub problems: Vec<String>,
}

pub(crate) fn signature(cx: &Context<'_>, reprs: &mut Reprs, func: FuncId) -> HostSignature {
    let types = cx.program.types;
    let signature = types.signature(cx.program.signature(func));
    let (params, results) = (signature.params.iter().copied(), signature.results.iter().copied());
    let layout = CallLayout::new(cx, reprs, Abi::Abi0, params, results);
    let mut host = HostSignature { args_size: layout.size, ..HostSignature::default() };

    for &Passed { ty, offset, .. } in &layout.params {
        let is_string = types.underlying(ty) == TypeId::STRING;
        match scalar(types, ty) {
            Some(ty) => host.params.push(RegisterParam { ty, home: offset }),
            None if is_string => host
                .params
                .extend([0, 8].map(|at| RegisterParam { ty: Type::Ptr, home: offset + at })),
            None => host.problems.push(format!("unsupported parameter type {}", shown(cx, ty))),
        }
    }

    match layout.results[..] {
        [] => {}
        [Passed { ty, offset, .. }] => match scalar(types, ty) {
            Some(ty) => host.results.push(RegisterParam { ty, home: offset }),
            None => host.problems.push(format!("unsupported result type {}", shown(cx, ty))),
        },
        _ => host.problems.push("too many return values".into()),
    }
    host
}

fn shown(cx: &Context<'_>, ty: TypeId) -> String {
    let (types, own) = (cx.program.types, cx.program.package);
    let name = |package| types.names.text(types.package_name(package)).to_owned();
    types.display_with(ty, &|package| if package == own { String::new() } else { name(package) })
}

fn scalar(types: &Types, ty: TypeId) -> Option<Type> {
    Some(match *types.kind(types.underlying(ty)) {
        TypeKind::Basic(Basic::Bool) => Type::BOOL,
        TypeKind::Basic(Basic::Int32 | Basic::Uint32) => Type::I32,
        TypeKind::Basic(Basic::Int64 | Basic::Uint64) => Type::I64,
        TypeKind::Basic(Basic::Float32) => Type::F32,
        TypeKind::Basic(Basic::Float64) => Type::F64,
        TypeKind::Basic(Basic::Uintptr | Basic::UnsafePointer) => Type::Ptr,
        TypeKind::Pointer(elem) if has_host_layout(types, elem) => Type::Ptr,
        _ => return None,
    })
}

/// Whether the host lays out a type as Go does.
fn has_host_layout(types: &Types, ty: TypeId) -> bool {
    let is_marker =
        |ty| types.display_with(ty, &|it| types.package_path(it).into()) == "structs.HostLayout";
    match types.kind(types.underlying(ty)) {
        TypeKind::Basic(Basic::Int | Basic::Uint | Basic::Uintptr) => false,
        TypeKind::Basic(basic) => basic.is_integer() || basic.is_float() || basic.is_boolean(),
        TypeKind::Array { elem, .. } => has_host_layout(types, *elem),
        TypeKind::Struct(fields) => {
            fields.iter().all(|field| is_marker(field.ty) || has_host_layout(types, field.ty))
                && (fields.is_empty() || fields.iter().any(|field| is_marker(field.ty)))
        }
        _ => false,
    }
}
