//! The textual form of a function, for dumps and tests.
//!
//! An instruction reads `v3:I64 = Load[8] v2`: value and type, operation, its parameters in
//! brackets, operands.

use std::fmt::{self, Display, Formatter};

use tuco_obj::Symbols;

use crate::{Block, CallTarget, Func, Likely, Op, ShapeId, SlotHome, Type, Value};

/// Made by [`Func::display`].
pub struct FuncDisplay<'a> {
    func: &'a Func,
    symbols: &'a Symbols,
}

impl Func {
    pub fn display<'a>(&'a self, symbols: &'a Symbols) -> FuncDisplay<'a> {
        FuncDisplay { func: self, symbols }
    }
}

impl Display for FuncDisplay<'_> {
    /// With `{:#}`, each instruction ends with its source line.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (slot, data) in self.func.slots.iter() {
            write!(f, "{slot} size={}", data.size)?;
            data.pointers.iter().try_for_each(|word| write!(f, " pointer={word}"))?;
            match data.home {
                SlotHome::Frame => {}
                SlotHome::Param(offset) => write!(f, " param={offset}")?,
                SlotHome::Result(offset) => write!(f, " result={offset}")?,
            }
            writeln!(f, "{}", if data.pinned { " pinned" } else { "" })?;
        }
        let blocks = self.func.blocks.ids();
        blocks
            .filter(|&block| !self.func[block].insts.is_empty())
            .try_for_each(|block| self.block(f, block))
    }
}

impl FuncDisplay<'_> {
    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let data = &self.func[block];
        write!(f, "{block}:")?;
        write_list(f, " <-", &data.preds)?;
        writeln!(f, "{}", if self.func.deferred_exit == Some(block) { " deferred" } else { "" })?;
        for &value in &data.insts {
            write!(f, "    ")?;
            self.inst(f, value)?;
            let inst = &self.func[value];
            if inst.op.is_terminator() {
                write_list(f, " ->", &data.succs)?;
            }
            if f.alternate() && inst.pos.is_known() {
                write!(f, "  // line {}", inst.pos.line())?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    /// Writes one instruction, without a line end.
    pub fn inst(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self.func[value];
        if inst.ty != Type::Void {
            write!(f, "{value}:{:?} = ", inst.ty)?;
        } else if inst.op.has_results() {
            write!(f, "{value} = ")?;
        }
        self.op(f, inst.op)?;
        write_list(f, "", self.func.args(value))
    }

    fn op(&self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        let name = |sym| self.symbols.display_name(sym);
        match op {
            Op::SymAddr(sym) => write!(f, "SymAddr[{}]", name(sym)),
            Op::Check(sym) => write!(f, "Check[{}]", name(sym)),
            Op::TailCall(sym) => write!(f, "TailCall[{}]", name(sym)),
            Op::Call(call) => match self.func.calls[call].target {
                CallTarget::Static(sym) => write!(f, "Call[{}]", name(sym)),
                target => write!(f, "Call[{target:?}]"),
            },
            Op::Load { offset } => write!(f, "Load[{offset}]"),
            Op::Store { ty, offset } => write!(f, "Store[{ty:?},{offset}]"),
            Op::Move(shape) => self.shaped(f, "Move", shape),
            Op::Zero(shape) => self.shaped(f, "Zero", shape),
            Op::BulkBarrier(shape) => self.shaped(f, "BulkBarrier", shape),
            Op::Lanes(op, lane) => write!(f, "Lanes[{op:?},{lane:?}]"),
            Op::RaceCheck { writes: false } => f.write_str("RaceCheck[read]"),
            Op::RaceCheck { writes: true } => f.write_str("RaceCheck[write]"),
            Op::Prefetch { temporal } => write!(f, "Prefetch[{temporal}]"),
            Op::Barrier { new } => write!(f, "Barrier[{new}]"),
            Op::BoundsCheck { kind, signed: true } => write!(f, "BoundsCheck[{kind:?}]"),
            Op::BoundsCheck { kind, signed: false } => write!(f, "BoundsCheck[{kind:?},unsigned]"),
            Op::JumpTable(table) => write!(f, "JumpTable{:?}", self.func.tables[table]),
            Op::Branch(Likely::Unknown) => write!(f, "Branch"),
            _ => f.write_str(&format!("{op:?}").replace('(', "[").replace(')', "]")),
        }
    }

    fn shaped(&self, f: &mut Formatter<'_>, name: &str, shape: ShapeId) -> fmt::Result {
        let shape = &self.func.shapes[shape];
        match shape.descriptor {
            Some(_) => write!(f, "{name}[{},{:#b}]", shape.size, shape.pointers),
            None => write!(f, "{name}[{}]", shape.size),
        }
    }
}

fn write_list(f: &mut Formatter<'_>, lead: &str, items: &[impl Display]) -> fmt::Result {
    if !items.is_empty() {
        f.write_str(lead)?;
    }
    items.iter().try_for_each(|item| write!(f, " {item}"))
}
