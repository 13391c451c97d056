//! The fast loop that is a plain copy, without the checks and the invariant values. A short body
//! is repeated, so that several trips share one test and the work of finding their addresses.

use tuco_ssa::{Func, Op, Type, Value};

use super::survey::Survey;
use super::{Copies, FastLoop, SimpleLoop};

/// How many checks and loads must leave the loop to pay for the guards and the second copy.
const MIN_SAVING: usize = 3;
/// The most instructions in a body that is repeated, besides those that only count and index.
const MAX_REPEATED: usize = 6;
const REPEATS: i64 = 4;
/// Leaving two loops costs one more wrong prediction, which repetition alone takes this many trips
/// to earn back.
const MIN_REPEATED_TRIPS: i64 = 32;

pub(super) fn build(func: &mut Func, simple: &SimpleLoop, survey: &Survey) -> Option<FastLoop> {
    let is_kept =
        |value: &Value| !survey.is_invariant(*value) && !survey.demands.contains_key(value);
    let kept: Vec<Value> = simple.trip.iter().copied().filter(is_kept).collect();
    let saves_enough = survey.demands.len() - 1 + survey.steady_loads.len() >= MIN_SAVING;
    let repeats = gains_from_repeats(func, simple, survey, &kept);
    if !saves_enough && !repeats {
        return None;
    }
    let (counter, stride) = simple.phis.iter().find_map(|&phi| Some((phi, survey.stride(phi)?)))?;

    let new_phi = |&phi: &Value| func.add_inst(Op::Phi, func[phi].ty, &[], func[phi].pos);
    let phis: Vec<_> = simple.phis.iter().map(new_phi).collect();
    let counter = (phis[simple.phis.iter().position(|&phi| phi == counter)?], stride);

    let width = if repeats { REPEATS } else { 1 };
    let mut state = phis.clone();
    let mut body = Vec::new();
    let mut trips: Vec<Copies> = Vec::new();
    for trip in 0..width {
        let mut copies = Copies::default();
        simple.phis.iter().zip(&state).for_each(|(&phi, &value)| copies.set(phi, value));
        for &value in &kept {
            body.push(copies.copy(func, value));
            if let Some(first) = trips.first() {
                share_address(func, survey, value, copies.get(value), first, trip);
            }
        }
        state = simple.phis.iter().map(|&phi| copies.get(simple.next(func, phi))).collect();
        trips.push(copies);
    }

    let results: Vec<_> = simple.phis.iter().copied().zip(state).collect();
    for (&copy, &(phi, next)) in phis.iter().zip(&results) {
        func.redefine(copy, Op::Phi, &[phi, next]);
    }
    Some(FastLoop {
        setup: Vec::new(),
        phis,
        body,
        finish: Vec::new(),
        results,
        counter,
        width,
        least_trips: if saves_enough { width } else { MIN_REPEATED_TRIPS },
        vector_bytes: None,
        flag: None,
    })
}

/// Whether the loop's own upkeep is much of a trip. If each trip must wait for a slow operation of
/// the last one, the processor already does the upkeep meanwhile.
fn gains_from_repeats(func: &Func, simple: &SimpleLoop, survey: &Survey, kept: &[Value]) -> bool {
    let is_work = |value: &&Value| {
        survey.stride(**value).is_none() && !matches!(func[**value].op, Op::Compare(_))
    };
    let is_plain = |&value: &Value| match func[value].op {
        Op::Store { ty, .. } => ty != Type::Ptr,
        op => !op.has_effect(),
    };
    let is_quick = |&phi: &Value| {
        let next = simple.next(func, phi);
        let is_step =
            matches!(func[next].op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Select);
        is_step && func[next].ty.is_integer() && func.args(next).contains(&phi)
    };
    kept.iter().any(|&value| matches!(func[value].op, Op::Load { .. }))
        && kept.iter().filter(is_work).count() <= MAX_REPEATED
        && kept.iter().all(is_plain)
        && simple.phis.iter().all(is_quick)
}

/// Makes a later trip's `copy` of a load or a store count from the first trip's address.
fn share_address(
    func: &mut Func,
    survey: &Survey,
    access: Value,
    copy: Value,
    first: &Copies,
    trip: i64,
) {
    let Some(&address) = func.args(access).first() else { return };
    if let Op::Load { offset } | Op::Store { offset, .. } = &mut func[copy].op
        && let Some(stride) = survey.stride(address)
        && let sum = i64::from(*offset) + trip * stride
        && sum.abs() < crate::address::MAX_OFFSET
    {
        *offset = sum as i32;
        func.args_mut(copy)[0] = first.get(address);
    }
}
