//! Integers that a loop accumulates: sums, counts, bitwise combinations, minimums and maximums.
//! Each lane keeps its own, and they are combined at the end. Floats cannot be regrouped like that
//! without changing the result.

use tuco_ssa::{Func, LaneOp, Op, Type, Value};

use super::SimpleLoop;
use super::lanes::{Lanes, as_extreme, is_test};

/// How many operations may lie between an accumulator and its next value.
const MAX_DEPTH: u32 = 5;

pub(super) struct Reduction {
    phi: Value,
    next: Value,
    op: LaneOp,
    /// The type of the accumulator's lanes: that of the loop's, or `I64` for a sum that is wider
    /// than its terms.
    lane: Type,
    vector_phi: Value,
    first: Value,
    accumulator: Value,
}

/// The first operation on the way from `value` back to `phi`, which is `None` if they are the same.
fn path_to(func: &Func, value: Value, phi: Value, depth: u32) -> Option<Option<LaneOp>> {
    let follow = |&arg: &Value| path_to(func, arg, phi, depth.checked_sub(1)?);
    let op = match (func[value].op, func.args(value)) {
        _ if value == phi => return Some(None),
        (Op::Select, &[_, yes, no]) => return Some(follow(&yes)?.or(follow(&no)?)),
        (Op::Add | Op::Sub, _) => LaneOp::Add,
        (Op::And, _) => LaneOp::And,
        (Op::Or, _) => LaneOp::Or,
        (Op::Xor, _) => LaneOp::Xor,
        _ => return None,
    };
    func.args(value).iter().find_map(follow).map(|_| Some(op))
}

impl Reduction {
    pub fn start(lanes: &mut Lanes, simple: &SimpleLoop, phi: Value) -> Option<Self> {
        let (ty, next) = (lanes.func[phi].ty, simple.next(lanes.func, phi));
        let op = as_extreme(lanes.func, next)
            .map(|found| found.0)
            .or_else(|| path_to(lanes.func, next, phi, MAX_DEPTH)?)?;
        let widens = op == LaneOp::Add
            && ty.size() > lanes.int.size()
            && matches!(ty, Type::I32 | Type::I64);
        if ty != lanes.int && !widens {
            return None;
        }
        // The other operations take no harm from meeting the first value in every lane.
        let first = match op {
            LaneOp::Add | LaneOp::Xor => lanes.constant(lanes.unit.ty, Type::I64, 0),
            _ => lanes.splat(phi),
        };
        let (lane, vector_phi) = (if widens { Type::I64 } else { ty }, lanes.phi(lanes.unit.ty));
        Some(Self { phi, next, op, lane, vector_phi, first, accumulator: vector_phi })
    }

    pub fn add_trip(&mut self, lanes: &mut Lanes) -> Option<()> {
        match as_extreme(lanes.func, self.next) {
            Some((_, x, y)) => {
                let other = [(x, y), (y, x)].into_iter().find(|pair| pair.0 == self.phi)?.1;
                let vector = lanes.vector(other)?;
                self.accumulator = self.combine(lanes, self.accumulator, vector)?;
            }
            None => self.follow(lanes, self.next, None)?,
        }
        lanes.func.redefine(self.vector_phi, Op::Phi, &[self.first, self.accumulator]);
        Some(())
    }

    fn combine(&self, lanes: &mut Lanes, x: Value, y: Value) -> Option<Value> {
        match self.op {
            LaneOp::Add | LaneOp::And | LaneOp::Or | LaneOp::Xor => {
                lanes.try_op(self.op, self.lane, &[x, y])
            }
            _ => lanes.extreme(self.op, x, y),
        }
    }

    /// Takes in the terms that `value` has beside the phi, in the lanes of `mask`.
    fn follow(&mut self, lanes: &mut Lanes, value: Value, mask: Option<Value>) -> Option<()> {
        let Some(op) = path_to(lanes.func, value, self.phi, MAX_DEPTH)? else { return Some(()) };
        let leads_back = |&arg: &Value| path_to(lanes.func, arg, self.phi, MAX_DEPTH).is_some();
        match (lanes.func[value].op, lanes.func.args(value)) {
            (Op::Select, &[condition, yes, no]) => {
                let chosen = lanes.mask(condition)?;
                for (arm, is_yes) in [(yes, true), (no, false)] {
                    let own = if is_yes { chosen } else { lanes.not(chosen) };
                    let both = mask.map_or(own, |mask| lanes.bitwise(LaneOp::And, mask, own));
                    self.follow(lanes, arm, Some(both))?;
                }
            }
            (scalar_op, &[x, y]) if op == self.op => {
                let (rest, term) =
                    if leads_back(&x) || scalar_op == Op::Sub { (x, y) } else { (y, x) };
                self.follow(lanes, rest, mask)?;
                let term = self.term(lanes, term, mask)?;
                let op = if scalar_op == Op::Sub { LaneOp::Sub } else { op };
                self.accumulator = lanes.try_op(op, self.lane, &[self.accumulator, term])?;
            }
            _ => return None,
        }
        Some(())
    }

    /// A term as the accumulator takes it. Outside `mask` it changes nothing.
    fn term(&self, lanes: &mut Lanes, term: Value, mask: Option<Value>) -> Option<Value> {
        let (op, operand) = (lanes.func[term].op, lanes.func.args(term).first().copied());
        let mut vector = match (op, operand) {
            _ if self.lane == lanes.int => lanes.vector(term)?,
            (Op::Const(small @ 0..=127), _) => lanes.constant(lanes.unit.ty, lanes.int, small),
            (Op::ZeroExtend, Some(test)) if is_test(lanes.func, test) => {
                let (holds, one) = (lanes.mask(test)?, lanes.constant(lanes.unit.ty, lanes.int, 1));
                lanes.bitwise(LaneOp::And, holds, one)
            }
            (Op::ZeroExtend | Op::SignExtend, Some(narrow)) => lanes.vector(narrow)?,
            _ => return None,
        };
        if let Some(mask) = mask {
            let (op, mask) = if self.op == LaneOp::And {
                (LaneOp::Or, lanes.not(mask))
            } else {
                (LaneOp::And, mask)
            };
            vector = lanes.bitwise(op, vector, mask);
        }
        if self.lane == lanes.int {
            return Some(vector);
        }
        let high = match op {
            // `Total` takes bytes as unsigned.
            Op::SignExtend if lanes.int == Type::I8 => return None,
            Op::SignExtend => {
                lanes.try_op(LaneOp::Shr(lanes.int.bits() as u8 - 1), lanes.int, &[vector])?
            }
            _ => lanes.constant(lanes.unit.ty, Type::I64, 0),
        };
        lanes.try_op(LaneOp::Total, lanes.int, &[vector, high])
    }

    /// After the loop: takes in another accumulator for the same phi.
    pub fn merged(self, lanes: &mut Lanes, other: &Self) -> Option<Self> {
        let accumulator = self.combine(lanes, self.accumulator, other.accumulator)?;
        Some(Self { accumulator, ..self })
    }

    /// After the loop: the accumulator as one `V128`, or as two.
    pub fn halves(&self, lanes: &mut Lanes) -> (Value, Option<Value>) {
        if lanes.unit.ty == Type::V128 {
            return (self.accumulator, None);
        }
        let mut half = |nth| {
            lanes.emit(Op::Lanes(LaneOp::Half(nth), self.lane), Type::V128, &[self.accumulator])
        };
        (half(0), Some(half(1)))
    }

    /// The original phi, and its value after the fast loop.
    pub fn finish(
        &self,
        lanes: &mut Lanes,
        (mut vector, other): (Value, Option<Value>),
    ) -> Option<(Value, Value)> {
        if let Some(other) = other {
            vector = self.combine(lanes, vector, other)?;
        }
        for bytes in [8, 4, 2, 1].into_iter().filter(|&bytes| u32::from(bytes) >= self.lane.size())
        {
            let upper =
                lanes.emit(Op::Lanes(LaneOp::Down(bytes), self.lane), Type::V128, &[vector]);
            vector = self.combine(lanes, vector, upper)?;
        }
        let (mut total, ty) = (
            lanes.emit(Op::Lanes(LaneOp::First, self.lane), self.lane, &[vector]),
            lanes.func[self.phi].ty,
        );
        if ty != self.lane {
            total = lanes.emit(Op::Truncate, ty, &[total]);
        }
        let result = match self.op {
            LaneOp::Add => lanes.emit(Op::Add, ty, &[self.phi, total]),
            LaneOp::Xor => lanes.emit(Op::Xor, ty, &[self.phi, total]),
            _ => total,
        };
        Some((self.phi, result))
    }
}
