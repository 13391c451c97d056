//! Entry, calls, returns, nil checks, and the instructions that make no code.

use smallvec::SmallVec;
use tuco_base::Pos;
use tuco_ssa::{CallId, CallTarget, Op, Type, Value};

use super::Selector;
use super::build::*;
use crate::mir::{Arg, Base, Constant, Inst, Kind, Props, Role, VReg};
use crate::{Arguments, Machine};

/// The runtime takes a fault below this address for a nil dereference.
const NIL_PAGE: i64 = 4096;
/// How many instructions to search for an access that can stand in for a nil check.
const NIL_CHECK_REACH: usize = 16;

type Parts = SmallVec<[Part; 16]>;

fn same_line(a: Pos, b: Pos) -> bool {
    (a.line(), a.file, a.site) == (b.line(), b.file, b.site)
}

/// What an instruction means for a nil check that comes before it.
enum Access {
    /// It faults if the pointer is nil.
    Checks,
    Harmless,
    Blocks,
}

impl<M: Machine> Selector<'_, M> {
    pub(super) fn entry(&mut self, insts: &[Value]) {
        let mut parts = Parts::new();
        for &value in insts.iter().filter(|&&value| self.facts[value].needed) {
            match self.func[value].op {
                Op::Param(nth) => {
                    parts.push(writes_in(M::argument(self.func[value].ty, nth), value))
                }
                Op::Context => parts.push(writes_in(M::CONTEXT, value)),
                _ => {}
            }
        }
        self.pos = self.func.pos;
        self.source = None;
        self.push_inst(Kind::Entry, Props::empty(), &parts);
    }

    fn pass(&self, args: &[Value], parts: &mut Parts) {
        let mut registers = Arguments::<M>::default();
        parts.extend(args.iter().map(|&arg| reads_in(registers.next(self.func[arg].ty), arg)));
    }

    /// `code` says where the callee's address is, unless the call is direct.
    pub fn call_through(
        &mut self,
        code: Option<Part>,
        call: CallId,
        args: &[Value],
        rest: &[Value],
    ) {
        let target = self.func.calls[call].target;
        let (leading, args) = args.split_at(target.leading_operands());
        let mut parts = Parts::from_iter(code);
        if target == CallTarget::Closure {
            parts.push(reads_in(M::CONTEXT, leading[1]));
        }
        self.pass(args, &mut parts);
        let results = self.needed_results(rest);
        parts.extend(
            results.map(|(nth, value)| writes_in(M::argument(self.func[value].ty, nth), value)),
        );
        self.push_inst(Kind::Call(call), Props::EFFECT, &parts);
    }

    /// The `Result`s at the start of `rest` that something needs.
    pub fn needed_results<'r>(
        &self,
        rest: &'r [Value],
    ) -> impl Iterator<Item = (u8, Value)> + use<'_, 'r, M> {
        let results = rest.iter().map_while(|&value| match self.func[value].op {
            Op::Result(nth) => Some((nth, value)),
            _ => None,
        });
        results.filter(|&(_, value)| self.facts[value].needed)
    }

    pub fn leave(&mut self, op: Op, mut args: &[Value]) {
        let mut parts = Parts::new();
        let kind = match op {
            Op::TailCall(sym) => Kind::TailCall(Some(sym)),
            Op::IndirectTailCall => {
                // The callee is no closure, so this register is free.
                parts.push(reads_in(M::CONTEXT, args[0]));
                args = &args[1..];
                Kind::TailCall(None)
            }
            _ => Kind::Return,
        };
        self.pass(args, &mut parts);
        self.push_inst(kind, Props::EFFECT, &parts);
    }

    /// An instruction that makes no code.
    pub fn mark(&mut self, kind: Kind<M>) {
        self.push_inst(kind, Props::KEEPS_FLAGS, &[]);
    }

    pub fn keep_alive(&mut self, value: Value) {
        self.push_inst(
            Kind::Nop,
            Props::KEEPS_FLAGS,
            &[Part::Implied(Role::Keep, value.into(), None)],
        );
    }

    pub fn copy(&mut self, value: Value, from: Value) {
        self.push_inst(Kind::Nop, Props::KEEPS_FLAGS, &[modify(from, value)]);
    }

    /// The first parts of a barrier, for its new pointers.
    pub fn recorded_pointers(&self, new: &[Value]) -> SmallVec<[Part; 10]> {
        // The collector need not hear of nil, or of the address of a global.
        let is_static = |value| {
            matches!(self.constant(value), Some(Constant::Address(Base::Sym(_), _)))
                || self.func.as_const(value).is_some_and(|bits| i32::try_from(bits).is_ok())
        };
        new.iter().filter(|&&value| !is_static(value)).map(|&value| read_any(value)).collect()
    }

    /// Leaves the check to a later access if nothing can be observed between the two. Returns false
    /// if it needs an instruction of its own.
    pub fn leave_nil_check_to_access(&mut self, pointer: Value) -> bool {
        if self.constant_base(pointer).is_some() || matches!(self.func[pointer].op, Op::GetG) {
            return true;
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
                    return true;
                }
            }
        }
        false
    }

    fn access(&self, inst: &Inst<M>, pointer: VReg) -> Access {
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
