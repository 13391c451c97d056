//! Integer arithmetic. Narrow types use 32-bit instructions wherever the extra bits do no harm.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::{Base, Props, Role, VReg};
use tuco_backend::select::add_offset;
use tuco_ssa::{Op, Type, Value};

use super::Selector;
use super::build::*;
use crate::cc::Cc;
use crate::opcode::Opcode;
use crate::reg::Amd64Reg;

/// The 8-, 16-, 32- and 64-bit forms of the operations that can update memory.
pub fn update_forms(op: Op) -> Option<[Asm; 4]> {
    Some(match op {
        Op::Add => [Asm::ADDB, Asm::ADDW, Asm::ADDL, Asm::ADDQ],
        Op::Sub => [Asm::SUBB, Asm::SUBW, Asm::SUBL, Asm::SUBQ],
        Op::And | Op::AtomicAnd => [Asm::ANDB, Asm::ANDW, Asm::ANDL, Asm::ANDQ],
        Op::Or | Op::AtomicOr => [Asm::ORB, Asm::ORW, Asm::ORL, Asm::ORQ],
        Op::Xor => [Asm::XORB, Asm::XORW, Asm::XORL, Asm::XORQ],
        _ => return None,
    })
}

pub const ZERO_EXTEND: [Asm; 4] = [Asm::MOVBLZX, Asm::MOVWLZX, Asm::MOVL, Asm::MOVQ];
const SIGN_EXTEND_32: [Asm; 4] = [Asm::MOVBLSX, Asm::MOVWLSX, Asm::MOVL, Asm::MOVQ];
const SIGN_EXTEND_64: [Asm; 4] = [Asm::MOVBQSX, Asm::MOVWQSX, Asm::MOVLQSX, Asm::MOVQ];

impl Selector<'_> {
    /// `result = x op operand`.
    pub fn two_address(&mut self, op: Asm, commutes: bool, x: Value, operand: Part, result: Value) {
        let props = if commutes && matches!(operand, Part::Operand(..)) {
            Props::COMMUTES
        } else {
            Props::empty()
        };
        self.emit_with(op, props, &[operand, modify(x, result)]);
    }

    fn load_address(&mut self, ty: Type, place: Place, result: impl Into<Var>) {
        let props = Props::KEEPS_FLAGS | Props::ADDRESS_ONLY;
        self.emit_with(either(ty, Asm::LEAL, Asm::LEAQ), props, &[Part::Mem(place), write(result)]);
    }

    pub fn add(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        if let (Op::AddPtr, Some((guard, step))) = (self.func[value].op, self.guarded_step(y)) {
            return self.advance_if_negative(value, x, guard, step);
        }
        let (x, y) = self.commuted(x, y);
        if let Some(place) = self.sum_as_place(value, x, y) {
            return self.load_address(ty, place, value);
        }
        match self.immediate(y).map_or_else(|| self.register_or_word(y), Part::Imm) {
            memory @ Part::Mem(_) => {
                self.two_address(either(ty, Asm::ADDL, Asm::ADDQ), false, x, memory, value)
            }
            y => self.emit_kind(
                Opcode::Add { wide: ty.size() == 8 },
                Props::empty(),
                &[y, read_any(x), write(value)],
            ),
        }
    }

    /// The pointer that is not chosen may be past its array, but no call comes while it is in a
    /// register.
    fn advance_if_negative(
        &mut self,
        value: Value,
        pointer: Value,
        guard: Value,
        step: Option<Value>,
    ) {
        let (advanced, mut offset) = (self.temp(Type::I64), 0);
        let place = match step.map_or(Ok(1), |step| self.immediate(step).ok_or(step)) {
            Ok(step) => Place::based_on(pointer, step as i32),
            Err(step) => {
                let (index, scale) = self.scaled(step, &mut offset);
                Place::based_on(pointer, offset).indexed(index, scale)
            }
        };
        self.load_address(Type::I64, place, advanced);
        let single = self.facts[guard].uses == 1;
        let parts = match (self.func[guard].op, self.func.args(guard)) {
            (Op::Sub, &[x, y]) if single => {
                [read(x), self.immediate(y).map_or(read_any(y), Part::Imm)]
            }
            (Op::Neg, &[y]) if single => [read(self.literal(Type::I64, 0)), read_any(y)],
            _ => [read(guard), Part::Imm(0)],
        };
        self.emit(Asm::CMPQ, &parts);
        self.conditional_move(Cc::Minus, advanced.into(), pointer.into(), value);
    }

    pub fn multiply_to_eighth(&mut self, value: Value, eighth: VReg) {
        let (x, factor) =
            (self.func.arg(value, 0), self.factor_of_eighth(value).expect("an address matched it"));
        self.load_address(Type::I64, Place::based_on(x, 0).indexed(x, factor - 1), eighth);
    }

    /// An addressing mode that does the work of more than the one addition.
    fn sum_as_place(&self, sum: Value, x: Value, y: Value) -> Option<Place> {
        if matches!(self.func[sum].op, Op::AddPtr) {
            let place = self.place(sum, 0);
            let is = |var, value| matches!(var, Some(Var::Value(other)) if other == value);
            let plain = |x, y| is(place.base, x) && (place.index.is_none() || is(place.index, y));
            let gains = !is(place.base, sum) && !plain(x, y) && !plain(y, x);
            return (gains || place.address.base != Base::Operand).then_some(place);
        }
        let (mut offset, mut terms) = (0, [x, y]);
        if let Some(constant) = self.immediate(y) {
            terms = self
                .absorb(x, Op::Add)
                .filter(|terms| terms.iter().all(|&term| self.func.as_const(term).is_none()))?;
            offset = add_offset(0, constant)?;
        }
        for (base, term) in [(terms[0], terms[1]), (terms[1], terms[0])] {
            let mut offset = offset;
            let (index, scale) = self.scaled(term, &mut offset);
            if index != term && self.facts[term].uses == 1 {
                return Some(Place::based_on(base, offset).indexed(index, scale));
            }
        }
        (terms != [x, y]).then(|| Place::based_on(terms[0], offset).indexed(terms[1], 1))
    }

    pub fn subtract(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        match self.immediate(y).filter(|&constant| constant != i32::MIN.into()) {
            Some(constant) => {
                let parts = [Part::Imm(-constant), read(x), write(value)];
                self.emit_kind(Opcode::Add { wide: ty.size() == 8 }, Props::empty(), &parts);
            }
            None => self.two_address(
                either(ty, Asm::SUBL, Asm::SUBQ),
                false,
                x,
                self.register_or_word(y),
                value,
            ),
        }
    }

    pub fn multiply(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let (x, y) = self.commuted(x, y);
        let Some(factor) = self.immediate(y) else {
            return self.two_address(
                either(ty, Asm::IMULL, Asm::IMULQ),
                true,
                x,
                self.register_or_word(y),
                value,
            );
        };
        let (shift, shift_left) = (factor.trailing_zeros() % 64, either(ty, Asm::SHLL, Asm::SHLQ));
        match factor >> shift {
            1 if shift > 0 => self.emit(shift_left, &[Part::Imm(shift.into()), modify(x, value)]),
            odd @ (3 | 5 | 9) => {
                let place = Place::based_on(x, 0).indexed(x, odd as u8 - 1);
                if shift == 0 {
                    return self.load_address(ty, place, value);
                }
                let partial = self.temp(ty);
                self.load_address(ty, place, partial);
                self.emit(shift_left, &[Part::Imm(shift.into()), modify(partial, value)]);
            }
            _ => {
                let parts = [Part::Imm(factor), self.register_or_word(x), write(value)];
                self.emit(either(ty, Asm::IMUL3L, Asm::IMUL3Q), &parts);
            }
        }
    }

    /// `value` in a register of which at least 32 bits are valid.
    pub fn widened(&mut self, value: Value, signed: bool) -> Var {
        let ty = self.func[value].ty;
        if ty.size() >= 4 || !signed && self.is_zero_extended(value) {
            return value.into();
        }
        let (wider, forms) =
            (self.temp(Type::I32), if signed { SIGN_EXTEND_32 } else { ZERO_EXTEND });
        self.emit_move(sized(ty, forms), &[self.register_or_memory(value), write(wider)]);
        wider.into()
    }

    pub fn divide(&mut self, value: Value) {
        let (op, (ty, x, y)) = (self.func[value].op, self.operands_of(value));
        let signed = matches!(op, Op::Div | Op::Rem);
        let (x, y) = (self.widened(x, signed), self.widened(y, signed));
        let unused = Var::from(self.temp(ty));
        let (quotient, remainder) = if matches!(op, Op::Div | Op::DivU) {
            (value.into(), unused)
        } else {
            (unused, value.into())
        };
        if signed {
            let parts = [
                read(y),
                reads_in(Reg::AX, x),
                writes_in(Reg::AX, quotient),
                writes_early_in(Reg::DX, remainder),
            ];
            self.emit_kind(Opcode::Divide { wide: ty.size() == 8 }, Props::empty(), &parts);
        } else {
            let high = reads_in(Reg::DX, self.literal(ty, 0));
            let parts = [
                read_any(y),
                reads_in(Reg::AX, x),
                high,
                writes_in(Reg::AX, quotient),
                writes_in(Reg::DX, remainder),
            ];
            self.emit(either(ty, Asm::DIVL, Asm::DIVQ), &parts);
        }
    }

    pub fn bitwise(&mut self, value: Value) {
        let (op, (ty, x, y)) = (self.func[value].op, self.operands_of(value));
        let (x, y) = self.commuted(x, y);
        let [_, _, narrow, wide] = update_forms(op).expect("a bitwise operation");
        if let Some(constant) = self.func.as_const(y) {
            // A narrow constant is zero-extended, so that it leaves the upper bits clear.
            let constant = if ty.size() < 4 { ty.unsigned(constant) as i64 } else { constant };
            let bit = |mask: i64| Part::Imm(mask.trailing_zeros().into());
            let (op, operand) = match (op, constant) {
                (Op::And, 0xff | 0xffff | 0xffff_ffff) => {
                    let op = ZERO_EXTEND[(constant.trailing_ones() / 8).trailing_zeros() as usize];
                    return self.emit_move(op, &[self.register_or_memory(x), write(value)]);
                }
                (Op::And, 0..=0xffff_ffff) => (narrow, Part::Imm((constant as i32).into())),
                _ if i32::try_from(constant).is_ok() => {
                    (either(ty, narrow, wide), Part::Imm(constant))
                }
                (Op::And, _) if constant.count_zeros() == 1 => (Asm::BTRQ, bit(!constant)),
                (Op::Or, _) if constant.count_ones() == 1 => (Asm::BTSQ, bit(constant)),
                (Op::Xor, _) if constant.count_ones() == 1 => (Asm::BTCQ, bit(constant)),
                _ => (wide, read(y)),
            };
            return self.two_address(op, true, x, operand, value);
        }
        if ty.size() < 4 || ![(x, y), (y, x)].into_iter().any(|(x, y)| self.bit_trick(value, x, y))
        {
            self.two_address(either(ty, narrow, wide), true, x, self.register_or_word(y), value);
        }
    }

    /// The count, if `value` is `1 << count`.
    pub fn single_bit(&self, value: Value) -> Option<Value> {
        let [one, count] = self.absorb(value, Op::Shl)?;
        (self.func.as_const(one) == Some(1)).then(|| self.unmasked(count, self.func[value].ty))
    }

    /// Selects the one instruction, if there is one, for both `value = x op y` and the making of
    /// `y`.
    fn bit_trick(&mut self, value: Value, x: Value, y: Value) -> bool {
        let (op, ty, bmi) = (self.func[value].op, self.func[value].ty, self.level >= 3);
        let complemented =
            self.absorb(y, Op::Complement).map(|[inner]| inner).filter(|_| matches!(op, Op::And));
        let is_decrement = |[a, b]: [Value; 2]| a == x && self.func.as_const(b) == Some(-1);
        if let Some(count) = complemented.and_then(|inner| self.single_bit(inner)) {
            self.two_address(either(ty, Asm::BTRL, Asm::BTRQ), false, x, read(count), value);
        } else if let Some(count) = self.single_bit(y).filter(|_| !matches!(op, Op::And)) {
            let op = if matches!(op, Op::Or) {
                either(ty, Asm::BTSL, Asm::BTSQ)
            } else {
                either(ty, Asm::BTCL, Asm::BTCQ)
            };
            self.two_address(op, false, x, read(count), value);
        } else if let Some(inner) = complemented.filter(|_| bmi) {
            self.emit(
                either(ty, Asm::ANDNL, Asm::ANDNQ),
                &[self.register_or_word(x), read(inner), write(value)],
            );
        } else if bmi && matches!(op, Op::And) && self.absorb(y, Op::Add).is_some_and(is_decrement)
        {
            self.emit(either(ty, Asm::BLSRL, Asm::BLSRQ), &[read_any(x), write(value)]);
        } else if bmi && matches!(op, Op::And) && self.absorb(y, Op::Neg) == Some([x]) {
            self.emit(either(ty, Asm::BLSIL, Asm::BLSIQ), &[read_any(x), write(value)]);
        } else {
            return false;
        }
        true
    }

    pub fn unary(&mut self, value: Value) {
        let (ty, x) = (self.func[value].ty, self.func.arg(value, 0));
        match self.func[value].op {
            Op::Neg => self.emit(either(ty, Asm::NEGL, Asm::NEGQ), &[modify(x, value)]),
            Op::Complement => self.emit_move(either(ty, Asm::NOTL, Asm::NOTQ), &[modify(x, value)]),
            _ if ty == Type::I16 => self.emit(Asm::ROLW, &[Part::Imm(8), modify(x, value)]),
            _ => match self.folded_load(x).filter(|_| self.level >= 3) {
                Some(place) => self.emit_move(
                    either(ty, Asm::MOVBEL, Asm::MOVBEQ),
                    &[Part::Mem(place), write(value)],
                ),
                None => self.emit_move(either(ty, Asm::BSWAPL, Asm::BSWAPQ), &[modify(x, value)]),
            },
        }
    }

    pub fn shift(&mut self, value: Value) {
        let (op, (ty, x, count)) = (self.func[value].op, self.operands_of(value));
        let (plain, three_address) = match op {
            Op::Shl => (either(ty, Asm::SHLL, Asm::SHLQ), Some(either(ty, Asm::SHLXL, Asm::SHLXQ))),
            Op::Shr => (either(ty, Asm::SARL, Asm::SARQ), Some(either(ty, Asm::SARXL, Asm::SARXQ))),
            Op::ShrU => {
                (either(ty, Asm::SHRL, Asm::SHRQ), Some(either(ty, Asm::SHRXL, Asm::SHRXQ)))
            }
            _ => (sized(ty, [Asm::ROLB, Asm::ROLW, Asm::ROLL, Asm::ROLQ]), None),
        };
        let x = if matches!(op, Op::Shr | Op::ShrU) {
            self.widened(x, matches!(op, Op::Shr))
        } else {
            x.into()
        };
        if let Some(count) = self.func.as_const(count) {
            return match count & i64::from(ty.bits() - 1) {
                1 if matches!(op, Op::Shl) => {
                    self.emit_kind(
                        Opcode::Add { wide: ty.size() == 8 },
                        Props::empty(),
                        &[read(x), read(x), write(value)],
                    );
                }
                count => self.emit(plain, &[Part::Imm(count), modify(x, value)]),
            };
        }
        let count = self.unmasked(count, ty);
        match three_address.filter(|_| self.level >= 3) {
            Some(op) => self.emit_move(op, &[read(count), read_any(x), write(value)]),
            None => self.emit(
                plain,
                &[Part::Operand(Role::Read, count.into(), Some(Reg::CX)), modify(x, value)],
            ),
        }
    }

    pub fn extend(&mut self, value: Value) {
        let x = self.func.arg(value, 0);
        let forms = match self.func[value].op {
            Op::ZeroExtend => ZERO_EXTEND,
            _ if self.func[value].ty.size() == 8 => SIGN_EXTEND_64,
            _ => SIGN_EXTEND_32,
        };
        self.emit_move(sized(self.func[x].ty, forms), &[self.register_or_memory(x), write(value)]);
    }

    /// Before `GOAMD64=v3` this relies on BSF and BSR leaving their result alone for a zero
    /// operand. TZCNT runs as BSF on processors that lack it, and is faster on some that have both.
    pub fn count_bits(&mut self, value: Value) {
        let x = self.func.arg(value, 0);
        let (ty, operand) = (self.func[x].ty, self.register_or_memory(x));
        let (width, trailing) = (i64::from(ty.bits()), either(ty, Asm::TZCNTL, Asm::TZCNTQ));
        match (self.func[value].op, self.level >= 3) {
            (Op::PopCount, _) => {
                self.emit(either(ty, Asm::POPCNTL, Asm::POPCNTQ), &[operand, write(value)])
            }
            (Op::TrailingZeros, true) => self.emit(trailing, &[operand, write(value)]),
            (Op::TrailingZeros, false) => {
                let if_zero = self.literal(Type::I64, width);
                self.emit(trailing, &[operand, modify(if_zero, value)]);
            }
            (_, true) => {
                let (leading, width) = (self.temp(Type::I64), self.literal(Type::I64, width));
                self.emit(either(ty, Asm::LZCNTL, Asm::LZCNTQ), &[operand, write(leading)]);
                self.emit(Asm::SUBL, &[read(leading), modify(width, value)]);
            }
            (_, false) => {
                let (highest, if_zero) = (self.temp(Type::I32), self.literal(Type::I32, -1));
                self.emit(either(ty, Asm::BSRL, Asm::BSRQ), &[operand, modify(if_zero, highest)]);
                self.emit_kind(
                    Opcode::Add { wide: false },
                    Props::empty(),
                    &[Part::Imm(1), read(highest), write(value)],
                );
            }
        }
    }
}
