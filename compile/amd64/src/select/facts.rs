//! What the selector knows about each value: who uses it, what may be folded, and which need no
//! instruction.

use tuco_backend::mir::{Base, Block, Constant, Loop, VReg, VRegData};
use tuco_base::IdVec;
use tuco_ssa::{Func, Op, Type, Value};

use super::Selector;
use crate::Code;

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
    /// A register that must hold an eighth of the value, for an address to scale.
    pub eighth: Option<VReg>,
}

pub fn gather(func: &Func, code: &Code, facts: &mut IdVec<Value, Facts>) {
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
pub fn add_offset(offset: i32, more: i64) -> Option<i32> {
    i64::from(offset)
        .checked_add(more)
        .filter(|sum| (-1 << 21..1 << 29).contains(sum))
        .map(|sum| sum as i32)
}

impl Selector<'_> {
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

    pub fn eighth(&mut self, value: Value) -> VReg {
        let vreg = self.facts[value].eighth.unwrap_or_else(|| self.temp(Type::I64));
        *self.facts[value].eighth.insert(vreg)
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

    /// The value as an instruction's 32-bit immediate.
    pub fn immediate(&self, value: Value) -> Option<i64> {
        self.func.as_const(value).filter(|&bits| i32::try_from(bits).is_ok())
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

    /// Whether the register bits above the type of `value` are zero.
    pub fn is_zero_extended(&self, value: Value) -> bool {
        self.significant_bits(value, 4) <= self.func[value].ty.bits()
    }

    /// How many low bits of the register may be set. It mirrors the choices made in `integer.rs`
    /// and `memory.rs`.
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
