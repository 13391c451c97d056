//! Entry, calls, run-time checks and terminators.

use smallvec::SmallVec;
use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::{Arg, Base, Props, VReg};
use tuco_base::Pos;
use tuco_obj::Sym;
use tuco_ssa::{Bounds, CallId, CallTarget, Op, Type, Value};

use super::Selector;
use super::address::Place;
use super::build::*;
use crate::cc::Cc;
use crate::reg::Amd64Reg;
use crate::{Arguments, Inst, Kind};

/// The runtime takes a fault below this address for a nil dereference.
const NIL_PAGE: i64 = 4096;
/// How many instructions to search for an access that can stand in for a nil check.
const NIL_CHECK_REACH: usize = 16;

type Parts = SmallVec<[Part; 16]>;

pub fn same_line(a: Pos, b: Pos) -> bool {
    (a.line(), a.file, a.site) == (b.line(), b.file, b.site)
}

/// What an instruction means for a nil check that comes before it.
enum Access {
    /// It faults if the pointer is nil.
    Checks,
    Harmless,
    Blocks,
}

impl Selector<'_> {
    pub fn entry(&mut self, insts: &[Value]) {
        let mut parts = Parts::new();
        for &value in insts.iter().filter(|&&value| self.facts[value].needed) {
            match self.func[value].op {
                Op::Param(nth) => {
                    parts.push(writes_in(Reg::argument(self.func[value].ty, nth), value))
                }
                Op::Context => parts.push(writes_in(Reg::CONTEXT, value)),
                _ => {}
            }
        }
        self.pos = self.func.pos;
        self.emit_kind(Kind::Entry, Props::empty(), &parts);
    }

    pub fn get_g(&mut self, value: Value) {
        self.emit_move(Asm::MOVQ, &[Part::Reserved(Reg::G), write(value)]);
    }

    pub fn caller_pc(&mut self, value: Value) {
        self.emit_move(Asm::MOVQ, &[Part::Mem(Place::at(Base::Incoming, -8)), write(value)]);
    }

    fn pass(&self, args: &[Value], parts: &mut Parts) {
        let mut registers = Arguments::default();
        parts.extend(args.iter().map(|&arg| reads_in(registers.next(self.func[arg].ty), arg)));
    }

    pub fn call(&mut self, call: CallId, args: &[Value], rest: &[Value]) {
        let target = self.func.calls[call].target;
        let (leading, args) = args.split_at(target.leading_operands());
        let mut parts = Parts::new();
        parts.extend(
            leading.first().map(|&code| self.folded_load(code).map_or(read(code), Part::Mem)),
        );
        if target == CallTarget::Closure {
            parts.push(reads_in(Reg::CONTEXT, leading[1]));
        }
        self.pass(args, &mut parts);
        let results = self.needed_results(rest);
        parts.extend(
            results.map(|(nth, value)| writes_in(Reg::argument(self.func[value].ty, nth), value)),
        );
        self.emit_kind(Kind::Call(call), Props::EFFECT, &parts);
    }

    pub fn leave(&mut self, op: Op, mut args: &[Value]) {
        let mut parts = Parts::new();
        let kind = match op {
            Op::TailCall(sym) => Kind::TailCall(Some(sym)),
            Op::IndirectTailCall => {
                // The callee is no closure, so this register is free.
                parts.push(reads_in(Reg::CONTEXT, args[0]));
                args = &args[1..];
                Kind::TailCall(None)
            }
            _ => Kind::Return,
        };
        self.pass(args, &mut parts);
        self.emit_kind(kind, Props::EFFECT, &parts);
    }

    pub fn jump(&mut self, op: Op, args: &[Value]) {
        match op {
            Op::Branch(_) => {
                let has_flags = self.previous == Some(args[0])
                    && self.func[args[0]].op == Op::AtomicCompareSwap;
                let cc = if has_flags { Cc::Eq } else { self.condition(args[0]) };
                self.emit_kind(Kind::Branch(cc), Props::EFFECT | Props::FLAGS_LIVE, &[]);
            }
            Op::JumpTable(table) if self.is_movable => {
                let table_address = self.scratch(Type::I64, None);
                self.emit_kind(
                    Kind::JumpTable(table),
                    Props::EFFECT,
                    &[read(args[0]), table_address],
                )
            }
            Op::JumpTable(table) => {
                self.emit_kind(Kind::JumpTable(table), Props::EFFECT, &[read(args[0])])
            }
            Op::Jump => self.emit_kind(Kind::Jump, Props::EFFECT, &[]),
            _ => self.emit_kind(Kind::Unreachable, Props::EFFECT, &[]),
        }
    }

    pub fn check(&mut self, holds: Value, panic: Sym) {
        let cc = self.condition(holds).negated();
        self.emit_kind(Kind::Trap(cc, panic), Props::EFFECT | Props::FLAGS_LIVE, &[]);
    }

    pub fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Value, y: Value) {
        let parts = match (self.immediate(x), self.immediate(y)) {
            (_, Some(y)) => [read(x), Part::Imm(y)],
            (Some(x), None) => [Part::Imm(x), self.register_or_memory(y)],
            (None, None) => [read(x), self.register_or_memory(y)],
        };
        self.emit_kind(Kind::Bounds { kind, signed }, Props::EFFECT, &parts);
    }

    /// Leaves the check to a later access if nothing can be observed between the two.
    pub fn nil_check(&mut self, pointer: Value) {
        if self.constant_base(pointer).is_some() || self.func[pointer].op == Op::GetG {
            return;
        }
        let (vreg, mut barrier) = (self.vreg(pointer), None);
        for index in (self.block_end..self.code.insts.len()).rev().take(NIL_CHECK_REACH) {
            match self.access(&self.code.insts[index], vreg) {
                Access::Harmless => {}
                Access::Blocks => break,
                // A barrier reads memory only while the collector marks, so the store after it must
                // check as well.
                Access::Checks if matches!(self.code.insts[index].kind, Kind::Barrier { .. }) => {
                    barrier = Some(index)
                }
                Access::Checks => {
                    for index in barrier.into_iter().chain([index]) {
                        let inst = &mut self.code.insts[index];
                        (inst.pos, inst.props) = (self.pos, inst.props | Props::CHECKS_NIL);
                    }
                    return;
                }
            }
        }
        let parts = [Part::Reserved(Reg::AX), Part::Mem(Place::based_on(pointer, 0))];
        self.emit_with(Asm::TESTB, Props::CHECKS_NIL, &parts);
    }

    fn access(&self, inst: &Inst, pointer: VReg) -> Access {
        // The position of a call or a check is seen in tracebacks, so it cannot be traded for
        // another.
        let keeps_pos = inst.props.contains(Props::CHECKS_NIL)
            || matches!(inst.kind, Kind::Call(_) | Kind::Bounds { .. });
        let extent = match inst.kind {
            _ if keeps_pos && !same_line(inst.pos, self.pos) => return Access::Blocks,
            Kind::Move(0) | Kind::Zero(0) | Kind::BulkBarrier(_) => return Access::Blocks,
            Kind::Move(size) | Kind::Zero(size) => size.min(NIL_PAGE as u64) as i64,
            _ => 1,
        };
        let mut operands = &self.code.operands[inst.operands][..];
        let (mut checks, is_barrier) = (false, matches!(inst.kind, Kind::Barrier { .. }));
        for &arg in &self.code.args[inst.args] {
            if let Arg::Mem(address) = arg
                && address.base == Base::Operand
                && !inst.props.contains(Props::ADDRESS_ONLY)
            {
                let near =
                    address.scale == 0 && (0..=NIL_PAGE - extent).contains(&address.offset.into());
                if !near || operands[0].vreg != pointer && !self.is_independent(operands[0].vreg) {
                    return Access::Blocks;
                }
                checks |= operands[0].vreg == pointer;
            }
            // A barrier's stub tries only its first address before it takes room in the collector's
            // buffer.
            if is_barrier && matches!(arg, Arg::Mem(_)) && !checks {
                return Access::Blocks;
            }
            operands = &operands[arg.operand_count()..];
        }
        match (checks, inst.props.contains(Props::EFFECT)) {
            (true, _) => Access::Checks,
            (false, true) => Access::Blocks,
            (false, false) => Access::Harmless,
        }
    }

    /// Whether a pointer cannot have been computed from another, which might be nil and not yet
    /// checked.
    fn is_independent(&self, pointer: VReg) -> bool {
        let source = self.code.vregs[pointer].source;
        source.is_some_and(|value| {
            self.func[value].ty == Type::Ptr
                && matches!(
                    self.func[value].op,
                    Op::Param(_) | Op::Context | Op::Load { .. } | Op::Result(_) | Op::Phi
                )
        })
    }
}
