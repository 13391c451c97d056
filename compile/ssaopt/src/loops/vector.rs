//! The fast loop that works on vectors. All its lanes have one size, and it walks up through each
//! array without gaps.

use tuco_ssa::{Func, Op, Type, Value, VectorUnit};

use super::lanes::Lanes;
use super::reduce::Reduction;
use super::survey::Survey;
use super::{FastLoop, SimpleLoop};

/// A body of up to so many instructions is repeated, to spread the cost of the loop itself.
const MAX_DOUBLED: usize = 24;
/// Each pair of accesses may cost a guard.
const MAX_ACCESSES: usize = 8;

pub(super) fn build(
    func: &mut Func,
    simple: &SimpleLoop,
    survey: &Survey,
    unit: VectorUnit,
) -> Option<FastLoop> {
    let moves =
        |value: &Value| matches!(func[*value].op, Op::Load { .. }) && !survey.is_invariant(*value);
    let accesses =
        simple.trip.iter().copied().filter(|value| moves(value) || survey.stores.contains(value));
    let accesses: Vec<Value> = accesses.collect();
    let size = lane_size(func, survey, *accesses.first()?)?;
    let has_other_effect = |&value: &Value| {
        func[value].op.has_effect()
            && !survey.demands.contains_key(&value)
            && !accesses.contains(&value)
    };
    if accesses.len() > MAX_ACCESSES
        || accesses.iter().any(|&access| lane_size(func, survey, access) != Some(size))
        || simple.trip.iter().any(has_other_effect)
    {
        return None;
    }

    let mut lanes = Lanes::new(func, survey, unit, size, simple);
    let (bytes, copies) =
        (unit.ty.size() as i32, if simple.trip.len() <= MAX_DOUBLED { 2 } else { 1 });
    // Each copy has accumulators of its own, so that it need not wait for the other.
    let varying = simple.phis.iter().filter(|&&phi| survey.stride(phi).is_none());
    let mut start =
        |_| varying.clone().map(|&phi| Reduction::start(&mut lanes, simple, phi)).collect();
    let mut reductions: Vec<Vec<_>> = (0..copies).map(&mut start).collect::<Option<_>>()?;

    let zero = lanes.setup(Op::Const(0), Type::I64, &[]);
    let offset = lanes.phi(Type::I64);
    for (copy, reductions) in (0..).zip(&mut reductions) {
        lanes.forget_varying();
        for &access in &accesses {
            lanes.access(access, offset, copy * bytes)?;
        }
        reductions.iter_mut().try_for_each(|reduction| reduction.add_trip(&mut lanes))?;
    }
    let step = lanes.emit(Op::Const((copies * bytes).into()), Type::I64, &[]);
    let next = lanes.emit(Op::Add, Type::I64, &[offset, step]);
    lanes.func.redefine(offset, Op::Phi, &[zero, next]);

    let body = std::mem::take(&mut lanes.code);
    let reductions = reductions.into_iter().map(Some).reduce(|all, more| {
        all?.into_iter().zip(more?).map(|(all, more)| all.merged(&mut lanes, &more)).collect()
    })??;
    let halves: Vec<_> = reductions.iter().map(|reduction| reduction.halves(&mut lanes)).collect();
    if unit.ty == Type::V256 {
        lanes.emit(Op::EndWideVectors, Type::Void, &[]);
    }
    let results = reductions
        .iter()
        .zip(halves)
        .map(|(reduction, halves)| reduction.finish(&mut lanes, halves));
    let results = results.collect::<Option<_>>()?;
    let width = i64::from(copies * bytes) / i64::from(size);
    Some(FastLoop {
        setup: lanes.setup_code,
        phis: lanes.phis,
        body,
        finish: lanes.code,
        results,
        counter: (offset, size.into()),
        width,
        least_trips: width,
        vector_bytes: Some(bytes.into()),
        flag: None,
    })
}

/// The size of what a load or store touches, if each trip goes on to the next such element.
fn lane_size(func: &Func, survey: &Survey, access: Value) -> Option<u32> {
    let ty = match func[access].op {
        Op::Load { .. } => func[access].ty,
        Op::Store { ty, .. } => ty,
        _ => return None,
    };
    (ty != Type::Ptr
        && ty.size() <= 8
        && survey.stride(func.arg(access, 0)) == Some(ty.size().into()))
    .then_some(ty.size())
}
