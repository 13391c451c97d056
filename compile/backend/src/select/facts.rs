//! What the selector knows about each value: who uses it, what may be folded, and which need no
//! instruction.

use tuco_base::IdVec;
use tuco_ssa::{Func, Op, Type, Value};

use super::Selector;
use crate::Machine;
use crate::mir::{Base, Block, Code, Constant, Loop, VReg, VRegData};

#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub uses: u32,
    /// Equal for two instructions if they are in one block, and nothing between them writes memory.
    pub memory_epoch: u32,
    /// Equal if they are in one block, and nothing between them calls.
    pub call_epoch: u32,
    /// Equal if no call comes between them, on any path. They may be in different blocks.
    pub g_epoch: u32,
    pub innermost: Option<Loop>,
    pub vreg: Option<VReg>,
    /// An instruction must be selected to compute `vreg`.
    pub needed: bool,
    /// A register for something that the machine makes of the same operands, where the value stands.
    pub derived: Option<VReg>,
}

pub(super) fn gather(func: &Func, code: &Code<impl Machine>, facts: &mut IdVec<Value, Facts>) {
    facts.reset(func.insts.len(), Facts::default());
    let (mut memory_epoch, mut call_epoch) = (0, 0);
    for (block, data) in code.blocks.iter() {
        memory_epoch += 1;
        call_epoch += 1;
        let at_end = |&pred: &Block| {
            (pred < block).then(|| facts[func.terminator(code.blocks[pred].source)].g_epoch)
        };
        let inherited = data.preds.iter().map(at_end).reduce(|a, b| a.filter(|_| a == b));
        let mut g_epoch = inherited.flatten().unwrap_or(call_epoch);
        for &value in &func[data.source].insts {
            let entry = &mut facts[value];
            (entry.memory_epoch, entry.call_epoch) = (memory_epoch, call_epoch);
            (entry.g_epoch, entry.innermost) = (g_epoch, data.innermost);
            for &arg in func.args(value) {
                facts[arg].uses += 1;
            }
            memory_epoch += u32::from(func[value].op.writes_memory());
            if let Op::Call(_) = func[value].op {
                call_epoch += 1;
                g_epoch = call_epoch;
            }
        }
    }
}

/// Offsets stay well inside 32 bits, since a frame offset or a symbol's address is added later.
/// Linkers refuse a negative sum, and the lowest symbol is at 4 MiB.
#[inline]
pub fn add_offset(offset: i32, more: i64) -> Option<i32> {
    i64::from(offset)
        .checked_add(more)
        .filter(|sum| (-1 << 21..1 << 29).contains(sum))
        .map(|sum| sum as i32)
}

impl<M: Machine> Selector<'_, M> {
    /// The register of `value`, which will now be computed.
    pub fn vreg(&mut self, value: Value) -> VReg {
        let mut root = value;
        let vreg = loop {
            if let Some(vreg) = self.facts[root].vreg {
                break vreg;
            }
            match self.same_register_as(root) {
                Some(other) => root = other,
                None => {
                    let constant = self.constant(root);
                    self.facts[root].needed = constant.is_none();
                    break self.code.vregs.push(VRegData {
                        ty: self.func[root].ty,
                        constant,
                        source: Some(root),
                    });
                }
            }
        };
        self.facts[root].vreg = Some(vreg);
        self.facts[value].vreg = Some(vreg);
        vreg
    }

    pub(super) fn derived(&mut self, value: Value) -> VReg {
        let vreg = self.facts[value].derived.unwrap_or_else(|| self.temp(Type::I64));
        *self.facts[value].derived.insert(vreg)
    }

    pub fn temp(&mut self, ty: Type) -> VReg {
        self.code.vregs.push(VRegData { ty, constant: None, source: None })
    }

    pub fn literal(&mut self, ty: Type, bits: i64) -> VReg {
        self.code.vregs.push(VRegData {
            ty,
            constant: Some(Constant::Bits(ty.unsigned(bits))),
            source: None,
        })
    }

    /// The operand whose register already holds `value`.
    fn same_register_as(&self, value: Value) -> Option<Value> {
        let inst = &self.func[value];
        let &[arg] = self.func.args(value) else { return None };
        let from = &self.func[arg];
        let same = match inst.op {
            Op::Truncate | Op::ZeroExtend if M::IS_STACK_MACHINE => false,
            Op::Copy | Op::Truncate | Op::PtrCast => {
                (inst.ty == Type::Ptr) == (from.ty == Type::Ptr)
                    || matches!(from.op, Op::Const(_) | Op::SymAddr(_))
            }
            Op::ZeroExtend => self.is_zero_extended(arg),
            _ => false,
        };
        same.then_some(arg)
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        let inst = &self.func[value];
        match inst.op {
            Op::Const(bits) => Some(Constant::Bits(inst.ty.unsigned(bits))),
            Op::AddPtr => {
                let base = self.constant_base(self.func.arg(value, 0))?;
                Some(Constant::Address(
                    base,
                    add_offset(0, self.func.as_const(self.func.arg(value, 1))?)?,
                ))
            }
            _ => Some(Constant::Address(self.constant_base(value)?, 0)),
        }
    }

    pub fn constant_base(&self, value: Value) -> Option<Base> {
        match self.func[value].op {
            Op::SymAddr(sym) => Some(Base::Sym(sym)),
            Op::SlotAddr(slot) => Some(Base::Slot(slot)),
            Op::ArgsAddr => Some(Base::Outgoing),
            Op::CallerSp => Some(Base::Incoming),
            _ => None,
        }
    }

    /// Whether `value` is better computed as part of the current instruction than where it stands.
    pub fn can_sink(&self, value: Value) -> bool {
        let facts = &self.facts[value];
        facts.call_epoch == self.here.call_epoch
            || facts.uses == 1 && facts.innermost == self.here.innermost
    }

    /// The operands of `value`, if it is an `op` that can disappear into the current instruction.
    pub fn absorb<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let matches =
            self.func[value].op == op && self.facts[value].uses == 1 && self.can_sink(value);
        self.func.args(value).try_into().ok().filter(|_| matches)
    }

    /// The address and offset that `value` is loaded from, if the load can become part of the
    /// current instruction.
    pub fn foldable_load(&self, value: Value) -> Option<(Value, i32)> {
        let Op::Load { offset } = self.func[value].op else { return None };
        let facts = &self.facts[value];
        // A later instruction may have looked through the one user, and asked for the load's
        // register. Folding it as well would read twice, and racing code may not see two values.
        let has_one_reader = facts.uses == 1 && !facts.needed && !self.shared;
        let foldable = has_one_reader && facts.memory_epoch == self.here.memory_epoch;
        foldable.then(|| (self.func.arg(value, 0), offset))
    }

    pub fn is_current_g(&self, value: Value) -> bool {
        matches!(self.func[value].op, Op::GetG) && self.facts[value].g_epoch == self.here.g_epoch
    }

    pub fn operands_of(&self, value: Value) -> (Type, Value, Value) {
        (self.func[value].ty, self.func.arg(value, 0), self.func.arg(value, 1))
    }

    /// Strips from a shift count what the hardware does anyway: it reads only the low five or six
    /// bits.
    pub fn unmasked(&self, mut count: Value, shifted: Type) -> Value {
        let mask = if shifted.size() == 8 { 63 } else { 31 };
        for _ in 0..4 {
            count = match (self.func[count].op, self.func.args(count)) {
                _ if !self.can_sink(count) => break,
                (Op::And, &[x, y])
                    if self.func.as_const(y).is_some_and(|bits| bits & mask == mask) =>
                {
                    x
                }
                (Op::ZeroExtend | Op::SignExtend, &[x]) => x,
                _ => break,
            };
        }
        count
    }

    /// Whether the register bits above the type of `value` are zero.
    pub fn is_zero_extended(&self, value: Value) -> bool {
        self.significant_bits(value, 4) <= self.func[value].ty.bits()
    }

    /// How many low bits of the register may be set. Every machine's selection must keep to
    /// this.
    fn significant_bits(&self, value: Value, depth: u32) -> u32 {
        let (inst, args) = (&self.func[value], self.func.args(value));
        let of = |arg| if depth == 0 { 64 } else { self.significant_bits(arg, depth - 1) };
        match inst.op {
            Op::ZeroExtend => self.func[args[0]].ty.bits(),
            Op::Copy | Op::Truncate if self.func[args[0]].ty != Type::Ptr => of(args[0]),
            _ if inst.ty.size() == 8 => 64,
            Op::Const(_) | Op::Load { .. } | Op::AtomicLoad | Op::ShrU | Op::DivU | Op::RemU => {
                inst.ty.bits()
            }
            Op::Compare(_) if M::EXTENDS_BOOLEANS => inst.ty.bits(),
            Op::Phi if args.len() <= 4 => args.iter().map(|&arg| of(arg)).max().unwrap_or(64),
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::Neg
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Complement
            | Op::Select
                if inst.ty == Type::I32 =>
            {
                32
            }
            Op::Shl | Op::Shr | Op::RotateLeft | Op::ByteSwap | Op::SignExtend | Op::Bitcast
                if inst.ty == Type::I32 =>
            {
                32
            }
            Op::And => of(args[0]).min(of(args[1])),
            Op::Or | Op::Xor => of(args[0]).max(of(args[1])),
            Op::Select => of(args[1]).max(of(args[2])),
            _ => 64,
        }
    }
}
