//! Translates the scalar values of a trip to vectors. What the machine lacks is made of other
//! operations, if possible.

use rustc_hash::FxHashMap;
use tuco_base::Pos;
use tuco_ssa::{Cond, Func, LaneOp, Op, Type, Value, VectorUnit};

use super::SimpleLoop;
use super::survey::Survey;

pub(super) struct Lanes<'a> {
    pub func: &'a mut Func,
    survey: &'a Survey,
    pub unit: VectorUnit,
    /// The integer type of the lanes' size.
    pub int: Type,
    pos: Pos,
    pub setup_code: Vec<Value>,
    pub phis: Vec<Value>,
    pub code: Vec<Value>,
    splats: FxHashMap<Value, Value>,
    constants: FxHashMap<(Type, Type, i64), Value>,
    vectors: FxHashMap<Value, Value>,
    masks: FxHashMap<Value, Value>,
}

impl<'a> Lanes<'a> {
    pub fn new(
        func: &'a mut Func,
        survey: &'a Survey,
        unit: VectorUnit,
        size: u32,
        simple: &SimpleLoop,
    ) -> Self {
        let (pos, int) = (func[func.terminator(simple.header)].pos, Type::int(size.into()));
        let (setup_code, phis, code, splats, constants, vectors, masks) = Default::default();
        Self {
            func,
            survey,
            unit,
            int,
            pos,
            setup_code,
            phis,
            code,
            splats,
            constants,
            vectors,
            masks,
        }
    }

    /// Starts another copy of the body.
    pub fn forget_varying(&mut self) {
        self.vectors.clear();
        self.masks.clear();
    }

    pub fn setup(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        *self.setup_code.push_mut(self.func.add_inst(op, ty, args, self.pos))
    }

    pub fn phi(&mut self, ty: Type) -> Value {
        *self.phis.push_mut(self.func.add_inst(Op::Phi, ty, &[], self.pos))
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        *self.code.push_mut(self.func.add_inst(op, ty, args, self.pos))
    }

    /// The operation, if the machine has it.
    pub fn try_op(&mut self, op: LaneOp, lane: Type, args: &[Value]) -> Option<Value> {
        (self.unit.has)(op, lane)
            .then(|| self.emit(Op::Lanes(op, lane), self.func[args[0]].ty, args))
    }

    pub fn bitwise(&mut self, op: LaneOp, x: Value, y: Value) -> Value {
        self.emit(Op::Lanes(op, Type::I64), self.func[x].ty, &[x, y])
    }

    pub fn splat(&mut self, scalar: Value) -> Value {
        let known = self.splats.get(&scalar).copied();
        let splat = Op::Lanes(LaneOp::Splat, self.func[scalar].ty);
        let vector = known.unwrap_or_else(|| self.setup(splat, self.unit.ty, &[scalar]));
        *self.splats.entry(scalar).or_insert(vector)
    }

    /// A vector of type `ty` with `bits` in each lane. One that is narrower than the loop's is made
    /// where it is used.
    pub fn constant(&mut self, ty: Type, lane: Type, bits: i64) -> Value {
        let key = (ty, lane, lane.wrap(bits));
        let make = if ty == self.unit.ty { Self::setup } else { Self::emit };
        let vector = self.constants.get(&key).copied().unwrap_or_else(|| {
            let scalar = make(self, Op::Const(key.2), lane, &[]);
            make(self, Op::Lanes(LaneOp::Splat, lane), ty, &[scalar])
        });
        *self.constants.entry(key).or_insert(vector)
    }

    fn with_constant(&mut self, op: LaneOp, x: Value, lane: Type, bits: i64) -> Value {
        let constant = self.constant(self.func[x].ty, lane, bits);
        self.bitwise(op, x, constant)
    }

    pub fn not(&mut self, x: Value) -> Value {
        self.with_constant(LaneOp::Xor, x, Type::I64, -1)
    }

    fn blend(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        let (yes, no) =
            (self.bitwise(LaneOp::And, mask, yes), self.bitwise(LaneOp::AndNot, mask, no));
        self.bitwise(LaneOp::Or, yes, no)
    }

    /// Does a load or store for the elements that start `offset + extra` bytes after its first.
    pub fn access(&mut self, access: Value, offset: Value, extra: i32) -> Option<()> {
        let (base, ty, header_pos) = (self.func.arg(access, 0), self.unit.ty, self.pos);
        let stored = self.func.args(access).get(1).copied().map(|value| self.vector(value));
        self.pos = self.func[access].pos;
        let address = self.emit(Op::AddPtr, self.func[base].ty, &[base, offset]);
        let vector = match self.func[access].op {
            Op::Load { offset } => self.emit(Op::Load { offset: offset + extra }, ty, &[address]),
            Op::Store { offset, .. } => self.emit(
                Op::Store { ty, offset: offset + extra },
                Type::Void,
                &[address, stored??],
            ),
            _ => return None,
        };
        self.vectors.insert(access, vector);
        self.pos = header_pos;
        Some(())
    }

    /// The values that `value` has on several trips.
    pub fn vector(&mut self, value: Value) -> Option<Value> {
        let ty = self.func[value].ty;
        if ty.size() != self.int.size() || ty == Type::Ptr {
            return None;
        } else if self.survey.is_invariant(value) {
            return Some(self.splat(value));
        } else if let Some(&vector) = self.vectors.get(&value) {
            return Some(vector);
        }
        let vector = self.translate(value, ty)?;
        self.vectors.insert(value, vector);
        Some(vector)
    }

    fn translate(&mut self, value: Value, ty: Type) -> Option<Value> {
        let (op, first) = (self.func[value].op, *self.func.args(value).first()?);
        let plain = match op {
            Op::Add => LaneOp::Add,
            Op::Sub => LaneOp::Sub,
            Op::Mul => LaneOp::Mul,
            Op::Div => LaneOp::Div,
            Op::Sqrt => LaneOp::Sqrt,
            Op::Fma => LaneOp::Fma,
            Op::And => LaneOp::And,
            Op::Or => LaneOp::Or,
            Op::Xor => LaneOp::Xor,
            Op::Bitcast => return self.vector(first),
            Op::Complement => return self.vector(first).map(|x| self.not(x)),
            Op::Neg => return self.vector(first).and_then(|x| self.negate(x, ty)),
            Op::Shl | Op::Shr | Op::ShrU | Op::RotateLeft => {
                let count = self
                    .func
                    .as_const(self.func.arg(value, 1))
                    .filter(|&n| (1..ty.bits().into()).contains(&n))?;
                return self.vector(first).and_then(|x| self.shift(op, x, count as u8));
            }
            Op::IntToFloat if matches!(self.func[first].op, Op::SignExtend) => {
                let x = self.vector(self.func.arg(first, 0))?;
                return self.try_op(LaneOp::IntToFloat, ty, &[x]);
            }
            Op::Compare(_) | Op::Not => return self.one_if(value),
            Op::ZeroExtend if is_test(self.func, first) => return self.one_if(first),
            Op::Select => return self.select(value),
            _ => return None,
        };
        let args = self
            .func
            .args(value)
            .to_vec()
            .into_iter()
            .map(|arg| self.vector(arg))
            .collect::<Option<Vec<_>>>()?;
        self.try_op(plain, ty, &args)
    }

    fn negate(&mut self, x: Value, ty: Type) -> Option<Value> {
        if ty.is_float() {
            return Some(self.flip_sign(x));
        }
        let zero = self.constant(self.unit.ty, Type::I64, 0);
        self.try_op(LaneOp::Sub, ty, &[zero, x])
    }

    fn flip_sign(&mut self, x: Value) -> Value {
        self.with_constant(LaneOp::Xor, x, self.int, 1 << (self.int.bits() - 1))
    }

    fn shift(&mut self, op: Op, x: Value, count: u8) -> Option<Value> {
        let (lane_op, kept_of_a_byte) = match op {
            Op::Shl => (LaneOp::Shl(count), 0xff << (count % 8)),
            Op::ShrU => (LaneOp::ShrU(count), 0xff >> (count % 8)),
            Op::Shr => return self.try_op(LaneOp::Shr(count), self.int, &[x]),
            _ => {
                let (left, right) = (
                    self.shift(Op::Shl, x, count)?,
                    self.shift(Op::ShrU, x, self.int.bits() as u8 - count)?,
                );
                return Some(self.bitwise(LaneOp::Or, left, right));
            }
        };
        if self.int != Type::I8 {
            return self.try_op(lane_op, self.int, &[x]);
        }
        let in_pairs = self.try_op(lane_op, Type::I16, &[x])?;
        Some(self.with_constant(LaneOp::And, in_pairs, Type::I8, kept_of_a_byte))
    }

    fn one_if(&mut self, condition: Value) -> Option<Value> {
        let mask = self.mask(condition)?;
        Some(self.with_constant(LaneOp::And, mask, self.int, 1))
    }

    fn select(&mut self, value: Value) -> Option<Value> {
        if let Some((op, x, y)) = as_extreme(self.func, value) {
            let (x, y) = (self.vector(x)?, self.vector(y)?);
            return self.extreme(op, x, y);
        }
        let &[condition, yes, no] = self.func.args(value) else { return None };
        let (mask, yes, no) = (self.mask(condition)?, self.vector(yes)?, self.vector(no)?);
        Some(self.blend(mask, yes, no))
    }

    /// A minimum or maximum of integers.
    pub fn extreme(&mut self, op: LaneOp, x: Value, y: Value) -> Option<Value> {
        self.try_op(op, self.int, &[x, y]).or_else(|| {
            let cond = if matches!(op, LaneOp::Min | LaneOp::Max) { Cond::Lt } else { Cond::LtU };
            let is_less = self.compare(cond, self.int, x, y)?;
            Some(if matches!(op, LaneOp::Min | LaneOp::MinU) {
                self.blend(is_less, x, y)
            } else {
                self.blend(is_less, y, x)
            })
        })
    }

    /// The lanes in which a boolean is true.
    pub fn mask(&mut self, condition: Value) -> Option<Value> {
        if let Some(&mask) = self.masks.get(&condition) {
            return Some(mask);
        }
        let mask = match (self.func[condition].op, self.func.args(condition)) {
            _ if self.survey.is_invariant(condition) => {
                let [yes, no] = [-1, 0].map(|bits| self.setup(Op::Const(bits), self.int, &[]));
                let scalar = self.setup(Op::Select, self.int, &[condition, yes, no]);
                self.splat(scalar)
            }
            (Op::Compare(cond), &[x, y]) => {
                let (lane, x, y) = (self.func[x].ty, self.vector(x)?, self.vector(y)?);
                self.compare(cond, lane, x, y)?
            }
            (Op::Not, &[x]) => self.mask(x).map(|mask| self.not(mask))?,
            (op @ (Op::And | Op::Or), &[x, y])
                if is_test(self.func, x) && is_test(self.func, y) =>
            {
                let (x, y) = (self.mask(x)?, self.mask(y)?);
                self.bitwise(if op == Op::And { LaneOp::And } else { LaneOp::Or }, x, y)
            }
            _ => {
                let (booleans, zero) =
                    (self.vector(condition)?, self.constant(self.unit.ty, Type::I64, 0));
                self.compare(Cond::Ne, Type::BOOL, booleans, zero)?
            }
        };
        self.masks.insert(condition, mask);
        Some(mask)
    }

    fn compare(&mut self, cond: Cond, lane: Type, x: Value, y: Value) -> Option<Value> {
        match cond {
            _ if lane.is_float() => self.try_op(LaneOp::Compare(cond), lane, &[x, y]),
            Cond::Eq | Cond::Lt => self.try_op(LaneOp::Compare(cond), lane, &[x, y]),
            Cond::LtU => {
                let (x, y) = (self.flip_sign(x), self.flip_sign(y));
                self.compare(Cond::Lt, lane, x, y)
            }
            _ => self
                .compare(cond.negated_and_swapped(), lane, y, x)
                .map(|opposite| self.not(opposite)),
        }
    }
}

pub(super) fn is_test(func: &Func, value: Value) -> bool {
    matches!(func[value].op, Op::Compare(_) | Op::Not)
}

/// The minimum or maximum that `value` is, with its operands.
pub(super) fn as_extreme(func: &Func, value: Value) -> Option<(LaneOp, Value, Value)> {
    let (Op::Select, &[condition, yes, no]) = (func[value].op, func.args(value)) else {
        return None;
    };
    let [least, most] = match func[condition].op {
        _ if func[value].ty.is_float() => return None,
        Op::Compare(Cond::Lt | Cond::Le) => [LaneOp::Min, LaneOp::Max],
        Op::Compare(Cond::LtU | Cond::LeU) => [LaneOp::MinU, LaneOp::MaxU],
        _ => return None,
    };
    let choices = [(least, [yes, no]), (most, [no, yes])];
    choices
        .into_iter()
        .find(|(_, compared)| func.args(condition) == compared)
        .map(|(op, _)| (op, yes, no))
}
