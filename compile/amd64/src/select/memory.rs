//! Loads, stores, atomic operations, block moves and write barriers.

use smallvec::SmallVec;
use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::{Address, Arg, Props};
use tuco_ssa::{Op, ShapeId, Type, Value};

use super::Selector;
use super::build::*;
use super::integer::{ZERO_EXTEND, update_forms};
use crate::cc::Cc;
use crate::emit::{BlockPlan, float_move};
use crate::opcode::Opcode;
use crate::reg::Amd64Reg;
use crate::{Inst, Kind};

const MOVE: [Asm; 4] = [Asm::MOVB, Asm::MOVW, Asm::MOVL, Asm::MOVQ];
const STORE: Props = Props::EFFECT.union(Props::KEEPS_FLAGS);

impl Selector<'_> {
    pub fn load(&mut self, value: Value, offset: i32) {
        let inst = &self.func[value];
        let op = if inst.ty.is_integer() {
            sized(inst.ty, ZERO_EXTEND)
        } else {
            float_move(inst.ty.size())
        };
        let props = if inst.op == Op::AtomicLoad { STORE } else { Props::KEEPS_FLAGS };
        self.emit_with(
            op,
            props,
            &[Part::Mem(self.place(self.func.arg(value, 0), offset)), write(value)],
        );
    }

    pub fn store(&mut self, ty: Type, pointer: Value, offset: i32, value: Value) {
        let place = Part::Mem(self.place(pointer, offset));
        if let Some((op, operand)) = self.update_in_place(ty, pointer, offset, value) {
            return match (op, operand) {
                (Asm::ADDQ, Part::Imm(1)) => self.emit_with(Asm::INCQ, Props::EFFECT, &[place]),
                (Asm::ADDL, Part::Imm(1)) => self.emit_with(Asm::INCL, Props::EFFECT, &[place]),
                (Asm::ADDL, Part::Imm(-1)) => self.emit_with(Asm::DECL, Props::EFFECT, &[place]),
                (Asm::ADDQ, Part::Imm(-1)) => self.emit_with(Asm::DECQ, Props::EFFECT, &[place]),
                _ => self.emit_with(op, Props::EFFECT, &[operand, place]),
            };
        }
        let constant = self.func.as_const(value).map(|bits| ty.wrap(bits));
        if constant == Some(0) && ty.size() == 8 {
            return self.store_zero_word(place);
        }
        let swapped =
            self.absorb(value, Op::ByteSwap).filter(|_| self.level >= 3 && ty.size() >= 4);
        let (op, source) = match (constant, swapped) {
            (Some(bits), _) if i32::try_from(bits).is_ok() => (sized(ty, MOVE), Part::Imm(bits)),
            _ if !ty.is_integer() => (float_move(ty.size()), read(value)),
            (_, Some([x])) if self.func[x].ty == ty => {
                (either(ty, Asm::MOVBEL, Asm::MOVBEQ), read(x))
            }
            _ => (sized(ty, MOVE), self.encodable(value).unwrap_or(read(value))),
        };
        self.emit_with(op, STORE, &[source, place]);
    }

    /// Joins the store that follows, if that zeroes a neighbouring word.
    fn store_zero_word(&mut self, place: Part) {
        // From X15 would be shorter, but slower to forward to an integer load.
        self.emit_with(Asm::MOVQ, STORE, &[Part::Imm(0), place]);
        let [.., next, this] = self.code.insts[self.block_end..] else { return };
        let (&[Arg::Imm(0), Arg::Mem(theirs)], Arg::Mem(ours)) =
            (&self.code.args[next.args], self.code.args[this.args][1])
        else {
            return;
        };
        let vregs =
            |inst: Inst| self.code.operands[inst.operands].iter().map(|operand| operand.vreg);
        let neighbours = (ours.base, ours.scale, ours.offset.abs_diff(theirs.offset))
            == (theirs.base, theirs.scale, 8);
        if (next.kind, next.props) == (this.kind, STORE)
            && neighbours
            && vregs(next).eq(vregs(this))
        {
            let both = Address { offset: ours.offset.min(theirs.offset), ..ours };
            self.code.args[this.args].copy_from_slice(&[Arg::Reserved(Reg::ZERO), Arg::Mem(both)]);
            self.code.insts.pop();
            *self.code.insts.last_mut().expect("the next store") =
                Inst { kind: Opcode::Plain(Asm::MOVUPS).into(), ..this };
        }
    }

    /// The operation and operand, if `value` is made from what the store overwrites.
    fn update_in_place(
        &self,
        ty: Type,
        pointer: Value,
        offset: i32,
        value: Value,
    ) -> Option<(Asm, Part)> {
        let op = self.func[value].op;
        let forms = update_forms(op).filter(|_| !ty.is_float() && !op.is_atomic())?;
        let [x, y] = self.absorb(value, op)?;
        let is_old = |old: Value| {
            self.func[old].op == Op::Load { offset }
                && self.func[old].ty == ty
                && self.func.arg(old, 0) == pointer
                && self.folded_load(old).is_some()
        };
        let other =
            if is_old(x) { y } else { Some(x).filter(|_| op.is_commutative() && is_old(y))? };
        Some((sized(ty, forms), self.immediate(other).map_or(read(other), Part::Imm)))
    }

    pub fn move_memory(&mut self, size: u64, to: Value, from: Value) {
        self.block_operation(Kind::Move(size), BlockPlan::for_move(size), &[to, from]);
    }

    pub fn zero_memory(&mut self, size: u64, to: Value) {
        self.block_operation(Kind::Zero(size), BlockPlan::for_zero(size), &[to]);
    }

    fn block_operation(&mut self, kind: Kind, plan: BlockPlan, pointers: &[Value]) {
        let mut parts = SmallVec::<[Part; 6]>::new();
        for &pointer in pointers {
            parts.push(Part::Mem(if plan == BlockPlan::Loop {
                self.indexable_place(pointer)
            } else {
                self.place(pointer, 0)
            }));
        }
        for (ty, fixed) in plan.scratch(kind) {
            parts.push(self.scratch(ty, fixed));
        }
        self.emit_kind(kind, Props::EFFECT, &parts);
    }

    pub fn prefetch(&mut self, pointer: Value, temporal: bool) {
        let op = if temporal { Asm::PREFETCHT0 } else { Asm::PREFETCHNTA };
        self.emit_with(
            op,
            Props::KEEPS_FLAGS | Props::ADDRESS_ONLY,
            &[Part::Mem(self.place(pointer, 0))],
        );
    }

    pub fn atomic(&mut self, value: Value) {
        let (op, args) = (self.func[value].op, self.func.args(value));
        let (ty, place, used) =
            (self.func[args[1]].ty, Part::Mem(self.place(args[0], 0)), self.facts[value].needed);
        let operand = self.immediate(args[1]).map_or(read(args[1]), Part::Imm);
        let old = if used && !matches!(op, Op::AtomicCompareSwap) {
            Var::from(value)
        } else {
            self.temp(ty).into()
        };
        match op {
            Op::AtomicSwap => {
                let op = sized(ty, [Asm::XCHGB, Asm::XCHGW, Asm::XCHGL, Asm::XCHGQ]);
                self.emit_with(op, Props::EFFECT, &[modify(args[1], old), place]);
            }
            Op::AtomicAdd if used => {
                let op = sized(ty, [Asm::XADDB, Asm::XADDW, Asm::XADDL, Asm::XADDQ]);
                self.emit_locked(op, &[modify(args[1], old), place]);
            }
            Op::AtomicCompareSwap => {
                let op = sized(ty, [Asm::CMPXCHGB, Asm::CMPXCHGW, Asm::CMPXCHGL, Asm::CMPXCHGQ]);
                self.emit_locked(
                    op,
                    &[read(args[2]), place, reads_in(Reg::AX, args[1]), writes_in(Reg::AX, old)],
                );
                if used {
                    self.set(Cc::Eq, value.into());
                }
            }
            _ => {
                let op = sized(
                    ty,
                    update_forms(op).or(update_forms(Op::Add)).expect("Add updates memory"),
                );
                if !used {
                    return self.emit_locked(op, &[operand, place]);
                }
                assert!(ty.size() >= 4, "a narrow atomic update gives no value");
                let parts = [operand, place, self.scratch(ty, None), writes_early_in(Reg::AX, old)];
                self.emit_kind(
                    Opcode::AtomicUpdate { op, wide: ty.size() == 8 },
                    Props::EFFECT,
                    &parts,
                );
            }
        }
    }

    fn emit_locked(&mut self, op: Asm, parts: &[Part]) {
        self.emit_kind(Opcode::Locked(op), Props::EFFECT, parts);
    }

    pub fn barrier(&mut self, (new, addresses): (&[Value], &[Value])) {
        let mut parts = self.recorded_pointers(new);
        let new = parts.len() as u8;
        for &address in addresses {
            // With an index each, eight addresses could need more registers than there are.
            parts.push(Part::Mem(if addresses.len() > 3 {
                self.unindexed_place(address)
            } else {
                self.place(address, 0)
            }));
        }
        parts.extend([self.scratch(Type::I64, None), self.scratch(Type::I64, Some(Reg::R11))]);
        self.emit_kind(Kind::Barrier { new }, Props::EFFECT, &parts);
    }

    pub fn bulk_barrier(&mut self, shape: ShapeId, pointers: &[Value]) {
        let descriptor =
            self.func.shapes[shape].descriptor.expect("memory with pointers has a descriptor");
        let parts: SmallVec<[Part; 2]> =
            pointers.iter().map(|&pointer| Part::Mem(self.place(pointer, 0))).collect();
        self.emit_kind(Kind::BulkBarrier(descriptor), Props::EFFECT, &parts);
    }

    pub fn barrier_end(&mut self) {
        self.emit_kind(Kind::BarrierEnd, Props::KEEPS_FLAGS, &[]);
    }
}
