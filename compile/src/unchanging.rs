//! Finds the package's variables that nothing ever writes, whose reads the race detector can skip.

use rustc_hash::FxHashSet;
use tuco_ir::{Body, ExprId, ExprKind, Package, Program, StmtKind};
use tuco_types::{ObjectId, TypeKind};

/// The variables that only this package's Go code can reach, and only by name. It must see the
/// initializers before any become data.
pub(crate) fn private_variables(program: Program<'_>, package: &Package) -> FxHashSet<ObjectId> {
    let is_private = |&variable: &ObjectId| {
        let is_exported = program.types.object_name(variable).starts_with(char::is_uppercase);
        !is_exported && program.linkage(variable).linkname.is_none()
    };
    let mut private: FxHashSet<_> = package.variables.iter().copied().filter(is_private).collect();

    for body in bodies(package) {
        for expr in body.exprs.values() {
            if let ExprKind::AddressOf(place) = expr.kind {
                exclude(program, body, place, &mut private);
            }
        }
    }
    private
}

/// Takes out the variables that code assigns, once the static initializers are gone from it.
pub(crate) fn exclude_assigned(
    program: Program<'_>,
    package: &Package,
    variables: &mut FxHashSet<ObjectId>,
) {
    for body in bodies(package) {
        for proc in body.procs.values() {
            body.walk_stmts(proc.body, &mut |stmt| {
                if let StmtKind::Assign(place, _) | StmtKind::Update(_, place, _) = body[stmt].kind
                {
                    exclude(program, body, place, variables);
                }
            });
        }
    }
}

fn bodies(package: &Package) -> impl Iterator<Item = &Body> {
    package.funcs.iter().filter_map(|func| func.body.as_ref())
}

/// Takes out the variable that a place is a part of.
fn exclude(program: Program<'_>, body: &Body, place: ExprId, variables: &mut FxHashSet<ObjectId>) {
    match body[place].kind {
        ExprKind::Global(variable) => _ = variables.remove(&variable),
        ExprKind::Index(slice, _)
            if matches!(program.types.underlying_kind(body[slice].ty), TypeKind::Slice(_)) => {}
        ExprKind::Field(outer, _) | ExprKind::Index(outer, _) => {
            exclude(program, body, outer, variables)
        }
        _ => {}
    }
}
