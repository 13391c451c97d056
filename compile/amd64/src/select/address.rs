//! Matches address arithmetic to addressing modes, and loads to memory operands.

use tuco_backend::Reg;
use tuco_backend::emit::float_symbol;
use tuco_backend::mir::Base;
use tuco_backend::select::add_offset;
use tuco_ssa::{Op, Type, Value};

use super::Selector;
use super::build::{Part, Place, Var, read_any};
use crate::reg::Amd64Reg;

/// How far to follow a chain of additions.
const MAX_STEPS: usize = 6;

impl Selector<'_> {
    pub fn place(&self, pointer: Value, offset: i32) -> Place {
        self.match_place(pointer, offset, true)
    }

    /// A place that leaves the index free.
    pub fn unindexed_place(&self, pointer: Value) -> Place {
        self.match_place(pointer, 0, false)
    }

    /// A place to which the expansion may add an index.
    pub fn indexable_place(&self, pointer: Value) -> Place {
        let place = self.unindexed_place(pointer);
        let is_symbol = matches!(place.address.base, Base::Sym(_));
        if self.is_movable && is_symbol { Place::based_on(pointer, 0) } else { place }
    }

    fn match_place(&self, mut pointer: Value, mut offset: i32, may_index: bool) -> Place {
        let mut index = None;
        for _ in 0..MAX_STEPS {
            let (Op::AddPtr, &[base, step]) = (self.func[pointer].op, self.func.args(pointer))
            else {
                break;
            };
            match self.func.as_const(step).and_then(|step| add_offset(offset, step)) {
                Some(sum) => offset = sum,
                None if may_index
                    && index.is_none()
                    && self.can_sink(pointer)
                    && self.guarded_step(step).is_none() =>
                {
                    index = Some(self.scaled(step, &mut offset));
                }
                None => break,
            }
            pointer = base;
        }
        let place = match self.constant_base(pointer) {
            Some(Base::Sym(_)) if self.is_movable && index.is_some() => {
                Place::based_on(pointer, offset)
            }
            Some(base) => Place::at(base, offset),
            None if self.is_current_g(pointer) => Place::at(Base::G, offset),
            None => Place::based_on(pointer, offset),
        };
        match index {
            Some((index, 1)) if self.factor_of_eighth(index).is_some() => {
                place.indexed(Var::Derived(index), 8)
            }
            Some((index, scale)) => place.indexed(index, scale),
            None => place,
        }
    }

    /// If `value` is eight times a multiple of its operand that one LEA can make, that multiple.
    pub fn factor_of_eighth(&self, value: Value) -> Option<u8> {
        match (self.func[value].op, self.func.as_const(*self.func.args(value).get(1)?)?) {
            (Op::Shl, 4) => Some(2),
            (Op::Mul, factor @ (16 | 24 | 40 | 72)) => Some(factor as u8 / 8),
            _ => None,
        }
    }

    /// Matches a step that is taken only if a number is negative, as slicing does to stay inside
    /// its array. Gives that number and the step, which is 1 if absent.
    pub fn guarded_step(&self, step: Value) -> Option<(Value, Option<Value>)> {
        let sign_of = |value: Value, op| {
            let &[x, count] = self.func.args(value) else { return None };
            let is_sign = self.func[value].op == op && self.func.as_const(count) == Some(63);
            (is_sign && self.facts[value].uses == 1).then_some(x)
        };
        match (self.func[step].op, self.func.args(step)) {
            (Op::And, &[x, y]) if self.facts[step].uses == 1 => [(x, y), (y, x)]
                .into_iter()
                .find_map(|(mask, step)| Some((sign_of(mask, Op::Shr)?, Some(step)))),
            _ => Some((sign_of(step, Op::ShrU)?, None)),
        }
    }

    /// Splits `term` into an index, a scale, and a constant that is added to `offset`.
    pub fn scaled(&self, mut term: Value, offset: &mut i32) -> (Value, u8) {
        let mut scale = 1;
        for _ in 0..MAX_STEPS {
            let &[x, y] = self.func.args(term) else { break };
            let (Some(constant), true) = (self.immediate(y), self.can_sink(term)) else { break };
            match self.func[term].op {
                Op::Shl if (0..4).contains(&constant) && scale << constant <= 8 => {
                    scale <<= constant
                }
                Op::Mul if matches!(scale * constant, 2 | 4 | 8) => scale *= constant,
                Op::Add if self.facts[term].uses == 1 && self.func[x].ty != Type::Ptr => {
                    let Some(sum) = add_offset(*offset, constant * scale) else { break };
                    *offset = sum;
                }
                _ => break,
            }
            term = x;
        }
        (term, scale as u8)
    }

    /// Where `value` is loaded from, if the load can become part of the current instruction.
    pub fn folded_load(&self, value: Value) -> Option<Place> {
        self.foldable_load(value).map(|(pointer, offset)| self.place(pointer, offset))
    }

    /// `value` as the operand of an instruction of its exact width that can read memory.
    pub fn register_or_memory(&self, value: Value) -> Part {
        let ty = self.func[value].ty;
        match self.func.as_const(value) {
            Some(0) if ty.is_float() => Part::Reserved(Reg::ZERO),
            Some(bits) if ty.is_float() => {
                Part::Mem(Place::at(Base::Sym(float_symbol(self.symbols, ty, bits as u64)), 0))
            }
            _ => self.folded_load(value).map_or(read_any(value), Part::Mem),
        }
    }

    /// The same for an instruction that is at least 32 bits wide, whatever the value's type.
    pub fn register_or_word(&self, value: Value) -> Part {
        if self.func[value].ty.size() < 4 {
            read_any(value)
        } else {
            self.register_or_memory(value)
        }
    }

    /// The operands of a commutative operation, with second the one that best fits an immediate or
    /// memory.
    pub fn commuted(&self, x: Value, y: Value) -> (Value, Value) {
        let rank = |value: Value| match self.func[value].op {
            Op::Const(_) => 2,
            _ => u8::from(self.folded_load(value).is_some()),
        };
        if rank(x) > rank(y) { (y, x) } else { (x, y) }
    }
}
