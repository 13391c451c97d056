//! Divides a large package into *parts*, each an object of its own, so that an edit compiles only
//! the parts that it touches. The others are copied from the package's last archive.
//!
//! The first object has the variables and their initialization, and is always compiled. Each other
//! has a run of functions, or the descriptors and generated methods of a run of types. Where a run
//! ends depends on its last member alone, so an edit leaves the other runs as they are.

mod generate;
mod keys;

use rustc_hash::FxHashSet;
use tuco_ir::{FuncId, FuncKey, Package, Program};
use tuco_types::{ObjectId, ObjectKind, TypeId, Types};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use self::keys::hash_code;
use crate::settings::Settings;

/// A smaller package than one of so many parts is compiled whole in a few milliseconds.
const FEWEST: u64 = 4;
/// What a function costs beyond its nodes, and a type and each of its methods, all in nodes.
const FUNCTION_COST: u64 = 32;
const TYPE_COST: u64 = 64;
const METHOD_COST: u64 = 40;

#[derive(Default)]
pub(crate) struct Part {
    pub funcs: Vec<FuncId>,
    pub types: Vec<TypeId>,
    key: u128,
    /// The functions whose bodies the key covers.
    covered: FxHashSet<FuncId>,
}

/// The parts after the first object, which are none if the package stays whole.
pub(crate) fn divide(settings: &Settings, program: &Program<'_>, package: &Package) -> Vec<Part> {
    let Some(size) = settings.flags.partsize.filter(|_| can_divide(settings, package)) else {
        return Vec::new();
    };

    let store = program.types;
    let funcs = package.funcs.iter().filter_map(|func| {
        let FuncKey::Declared(object, _) = *program.funcs.key(func.id) else { return None };
        let body = func.body.as_ref().filter(|_| store.type_params(object).is_empty())?;
        Some((func.id, object, FUNCTION_COST + (body.exprs.len() + body.stmts.len()) as u64))
    });
    let types = package.types.iter().filter_map(|&ty| {
        let object = store.named(ty)?.object;
        Some((ty, object, TYPE_COST + METHOD_COST * store.declared_methods(object).len() as u64))
    });
    let costs = funcs.clone().map(|it| it.2).chain(types.clone().map(|it| it.2));
    if size == 0 || costs.sum::<u64>() / FEWEST < size {
        return Vec::new();
    }

    let of_funcs =
        runs(store, funcs, size).into_iter().map(|funcs| Part { funcs, ..Part::default() });
    let of_types =
        runs(store, types, size).into_iter().map(|types| Part { types, ..Part::default() });
    of_funcs.chain(of_types).collect()
}

/// The rest need the whole package in view, or show it as one object.
fn can_divide(settings: &Settings, package: &Package) -> bool {
    let flags = &settings.flags;
    let is_instrumented = flags.race || flags.coveragecfg.is_some() || flags.pgoprofile.is_some();
    let is_shown = settings.lists_assembly || settings.emit.is_some();
    let has_other_code = flags.symabis.is_some()
        || !package.cgo_directives.is_empty()
        || !package.host_names.is_empty();
    !(settings.is_runtime || is_instrumented || is_shown || has_other_code)
        && settings.addressing != tuco_backend::Addressing::Indirect
        && flags.linkobj.is_none()
}

/// A member ends its run by a lot that its name draws, with a chance of its cost in `size`.
fn runs<T>(
    types: &Types,
    members: impl Iterator<Item = (T, ObjectId, u64)>,
    size: u64,
) -> Vec<Vec<T>> {
    let name_hash = |object| xxh3_64(types.object_name(object).as_bytes());
    let mut runs = vec![Vec::new()];
    for (member, object, cost) in members {
        runs.last_mut().expect("there is an open run").push(member);
        let lot = match types.object(object).kind {
            ObjectKind::Method { receiver, .. } => name_hash(receiver).rotate_left(1),
            _ => 0,
        };
        if (lot ^ name_hash(object)) % size < cost {
            runs.push(Vec::new());
        }
    }
    runs.retain(|run| !run.is_empty());
    runs
}
