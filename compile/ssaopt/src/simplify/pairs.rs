//! Finds two operations that one can do: a quotient and its remainder, and the shifts of a rotation.

use tuco_ssa::{Cond, Op, Type, Value};

use super::Simplifier;
use super::numbering::Key;

/// How far back in its block a quotient looks for its remainder.
const MAX_DISTANCE: usize = 32;

impl Simplifier<'_> {
    /// The result of `op` on `x` and `y`, if a dominator has computed it.
    pub(super) fn earlier(&self, op: Op, x: Value, y: Value) -> Option<Value> {
        let key = Key { op, ty: self.func[x].ty, args: &[x, y], scope: 0 };
        self.numbering.find(self.func, self.dom, self.block, key).ok()
    }

    /// If the last instruction so far is a quotient whose remainder came earlier, moves it there,
    /// and works the remainder out from it.
    pub(super) fn share_division(&mut self, quotient: Value) {
        let (op, ty) = (self.func[quotient].op, self.func[quotient].ty);
        let (x, y) = (self.func.arg(quotient, 0), self.func.arg(quotient, 1));
        let Some(rest) = self.earlier(if op == Op::Div { Op::Rem } else { Op::RemU }, x, y) else {
            return;
        };
        let Some(distance) = self.out.iter().rev().take(MAX_DISTANCE).position(|&it| it == rest)
        else {
            return;
        };

        let (at, pos) = (self.out.len() - 1 - distance, self.func[rest].pos);
        let product = self.func.add_inst(Op::Mul, ty, &[quotient, y], pos);
        self.define(product);
        self.func[quotient].pos = pos;
        self.func.redefine(rest, Op::Sub, &[x, product]);
        self.out.pop();
        self.out.splice(at..at, [quotient, product]);
    }

    /// The value and the count to the left, if two shifts are the halves of a rotation by a count
    /// that is not constant.
    pub(super) fn rotation(&self, first: Value, second: Value) -> Option<[Value; 2]> {
        let width = i64::from(self.func[first].ty.bits());
        [[first, second], [second, first]].into_iter().find_map(|[plain, other]| {
            let (op @ (Op::Shl | Op::ShrU), &[x, count]) =
                (self.func[plain].op, self.func.args(plain))
            else {
                return None;
            };
            let opposite = if op == Op::Shl { Op::ShrU } else { Op::Shl };
            let (y, rest) = self.whole_shift(other, opposite, width)?;
            let is_rest = self.func[rest].op == Op::Sub
                && self.func.as_const(self.func.arg(rest, 0)) == Some(width)
                && self.func.arg(rest, 1) == count;
            (x == y && is_rest && self.range(count).umax < width as u64)
                .then_some([x, if op == Op::Shl { count } else { rest }])
        })
    }

    /// The operands of a shift that gives zero for a count of `width` or more, as Go's do.
    fn whole_shift(&self, value: Value, op: Op, width: i64) -> Option<(Value, Value)> {
        let func = &*self.func;
        let (Op::Select, &[fits, shift, zero]) = (func[value].op, func.args(value)) else {
            return None;
        };
        let (Op::Compare(Cond::LtU), &[count, limit]) = (func[fits].op, func.args(fits)) else {
            return None;
        };
        let is_whole = func[shift].op == op
            && func.arg(shift, 1) == count
            && func.as_const(limit) == Some(width)
            && func.as_const(zero) == Some(0);
        (is_whole && func[value].ty != Type::Ptr).then(|| (func.arg(shift, 0), count))
    }
}
