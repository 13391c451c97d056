//! The fast loop that is a plain copy, without the checks and the invariant values.

use tuco_ssa::{Func, Op};

use super::survey::Survey;
use super::{Copies, FastLoop, SimpleLoop};

/// How many checks and loads must leave the loop to pay for the guards and the second copy.
const MIN_SAVING: usize = 3;

pub(super) fn build(func: &mut Func, simple: &SimpleLoop, survey: &Survey) -> Option<FastLoop> {
    let saving = survey.demands.len() - 1 + survey.steady_loads.len();
    if saving < MIN_SAVING {
        return None;
    }
    let (counter, stride) = simple.phis.iter().find_map(|&phi| Some((phi, survey.stride(phi)?)))?;
    let mut copies = Copies::default();
    let phis: Vec<_> = simple
        .phis
        .iter()
        .map(|&phi| func.add_inst(Op::Phi, func[phi].ty, &[], func[phi].pos))
        .collect();
    simple.phis.iter().zip(&phis).for_each(|(&phi, &copy)| copies.set(phi, copy));
    let kept = simple
        .trip
        .iter()
        .filter(|value| !survey.is_invariant(**value) && !survey.demands.contains_key(value));
    let body = kept.map(|&value| copies.copy(func, value)).collect();
    let results: Vec<_> =
        simple.phis.iter().map(|&phi| (phi, copies.get(simple.next(func, phi)))).collect();
    for &(phi, next) in &results {
        func.redefine(copies.get(phi), Op::Phi, &[phi, next]);
    }
    let counter = (copies.get(counter), stride);
    Some(FastLoop {
        setup: Vec::new(),
        phis,
        body,
        finish: Vec::new(),
        results,
        counter,
        width: 1,
        vector_bytes: None,
    })
}
