//! Replaces a short loop with a constant count by copies of its body. Its indexes become constants,
//! which lets small arrays live in registers.

use smallvec::SmallVec;
use tuco_ssa::{Func, Value};

use super::{Copies, SimpleLoop};
use crate::{Optimizer, Options, Work, clean};

const MAX_TRIPS: usize = 8;
/// The instructions of all the copies together.
const MAX_SIZE: usize = 128;

pub(crate) fn run(func: &mut Func, _: &mut Optimizer, _: &Options) -> Work {
    let mut changed = false;
    for header in func.blocks.ids() {
        if let Some(simple) = SimpleLoop::headed_by(func, header)
            && let Some(trips) =
                count_trips(func, &simple).filter(|trips| trips * simple.trip.len() <= MAX_SIZE)
        {
            unroll(func, &simple, trips);
            changed = true;
        }
    }
    (Work::CLEAN | Work::SIMPLIFY).when(changed)
}

fn count_trips(func: &Func, simple: &SimpleLoop) -> Option<usize> {
    let (cond, x, y) = simple.test;
    let first_and_step = |value: Value| match func.as_const(value) {
        Some(constant) => Some((constant, 0)),
        None if simple.phis.contains(&value) => {
            func.as_const(simple.first(func, value)).zip(simple.step(func, value))
        }
        None => None,
    };
    let on_trip = |(first, step): (i64, i64), trip| {
        func[x].ty.wrap(first.wrapping_add(step.wrapping_mul(trip as i64)))
    };
    let (x, y) = (first_and_step(x)?, first_and_step(y)?);
    (0..=MAX_TRIPS).find(|&trip| !cond.holds(on_trip(x, trip), on_trip(y, trip)))
}

/// The copies go on the edge from outside. The header then runs once, for the test that fails.
fn unroll(func: &mut Func, simple: &SimpleLoop, trips: usize) {
    let (block, branch) = (
        func.split_edge(func[simple.header].preds[simple.entry], simple.header),
        func.terminator(simple.header),
    );
    let mut state: SmallVec<[Value; 8]> =
        simple.phis.iter().map(|&phi| simple.first(func, phi)).collect();
    let (mut copies, mut insts) = (Copies::default(), Vec::new());
    for _ in 0..trips {
        simple.phis.iter().zip(&state).for_each(|(&phi, &value)| copies.set(phi, value));
        insts.extend(
            simple
                .trip
                .iter()
                .filter(|&&value| value != branch)
                .map(|&value| copies.copy(func, value)),
        );
        state = simple.phis.iter().map(|&phi| copies.get(simple.next(func, phi))).collect();
    }
    func[block].insts.splice(..0, insts);
    simple
        .phis
        .iter()
        .zip(state)
        .for_each(|(&phi, value)| func.args_mut(phi)[simple.entry] = value);
    let exit = func[simple.header]
        .succs
        .iter()
        .copied()
        .find(|&succ| succ != simple.body)
        .expect("it has two ways");
    func.keep_only_edge(simple.header, exit);
    clean::remove_block(func, simple.body);
}
