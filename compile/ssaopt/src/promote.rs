//! Removes the frame slots that need not exist. A slot whose address never leaks is dropped if
//! nothing reads it, and becomes SSA values if it is small and is accessed only at fixed offsets,
//! in fields that do not overlap.
//!
//! A slot goes whole or not at all, so one that stays is still wholly written after its `SlotInit`.

use smallvec::SmallVec;
use tuco_base::IdVec;
use tuco_ssa::{Block, Func, Op, Slot, SlotData, SlotHome, Type, Value};

use crate::address::{Leaks, Object, slot_of, split_offset};
use crate::edit::{self, Emitter};
use crate::variables::{Variable, Variables};
use crate::{Optimizer, Options, Work, clean};

/// One less than the bits of `Plan::cuts`.
const MAX_SIZE: u32 = 127;
const MAX_FIELDS: usize = 16;
/// A `Move` into a slot turns into a load for each field, which pays only for a few. One that only
/// empties it would have to wait for the narrower stores that filled it.
const MAX_MOVED_FIELDS: usize = 8;
/// Each round frees the slots that were only copied to or from those of the round before.
const MAX_ROUNDS: usize = 4;

#[derive(Default)]
pub(crate) struct Scratch {
    plans: IdVec<Slot, Plan>,
    /// The pairs of slots that a `Move` joins.
    copies: Vec<(Slot, Slot)>,
    /// Copies that stand for a variable's value at the start of a block.
    reads: Vec<(Block, Variable, Value)>,
    out: Vec<Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Fate {
    #[default]
    Keep,
    Drop,
    Promote,
}

#[derive(Clone, Copy)]
struct Field {
    offset: i64,
    ty: Type,
    variable: Variable,
}

#[derive(Clone, Default)]
struct Plan {
    fate: Fate,
    mentioned: bool,
    read: bool,
    irregular: bool,
    moved_in: bool,
    /// The bytes that a `Move` reads, and those that fields hold.
    moved_out: u128,
    covered: u128,
    /// The offsets where a `Move` or `Zero` starts or ends.
    cuts: u128,
    fields: SmallVec<[Field; 4]>,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    if func.slots.is_empty() {
        return Work::empty();
    }
    let Optimizer { dom, leaks, variables, promote: scratch, .. } = optimizer;
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        leaks.compute(func);
        scratch.survey(func);
        if !scratch.decide(func, leaks, variables) {
            break;
        }
        changed = true;
        clean::remove_unreachable(func, dom);
        for &block in dom.rpo() {
            scratch.rewrite(func, block, variables);
        }
        for (block, variable, copy) in scratch.reads.drain(..) {
            let value = variables.read_at_start(func, block, variable);
            edit::alias(func, copy, value);
        }
        variables.finish(func, dom);
    }
    (Work::SIMPLIFY | Work::DEAD_CODE).when(changed)
}

fn byte_mask(start: i64, size: i64) -> u128 {
    ((1 << size) - 1) << start
}

/// Where `size` bytes at `address + offset` lie in their slot, if that is fixed and the slot is
/// small.
fn fixed_offset(func: &Func, address: Value, offset: i32, size: u64) -> Option<i64> {
    let (base, start) = split_offset(func, address);
    let Op::SlotAddr(slot) = func[base].op else { return None };
    let (start, limit) = (start + i64::from(offset), func.slots[slot].size);
    (limit <= MAX_SIZE && start >= 0 && start as u64 + size <= limit.into()).then_some(start)
}

impl Plan {
    fn add_field(&mut self, offset: i64, ty: Type) {
        let bytes = byte_mask(offset, ty.size().into());
        if self.covered & bytes == 0 {
            self.covered |= bytes;
            self.fields.push(Field { offset, ty, variable: Variable::new(0) });
        } else if !self.fields.iter().any(|field| field.offset == offset && field.ty == ty) {
            self.irregular = true;
        }
    }

    fn is_cut(&self, offset: i64, size: i64) -> bool {
        self.cuts & byte_mask(offset + 1, size - 1) != 0
    }

    /// Makes fields of the bytes that only moves read, and says whether the slot can be promoted.
    fn complete(&mut self, slot: &SlotData) -> bool {
        let holds_pointer = |offset: i64| slot.pointers.contains(offset as usize / 8);
        while !self.irregular && self.moved_out & !self.covered != 0 {
            let missing = self.moved_out & !self.covered;
            let offset = i64::from(missing.trailing_zeros());
            let fits = |&size: &i64| {
                offset % size == 0
                    && !missing & byte_mask(offset, size) == 0
                    && !self.is_cut(offset, size)
            };
            let size = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
            self.add_field(
                offset,
                if size == 8 && holds_pointer(offset) { Type::Ptr } else { Type::int(size as u64) },
            );
        }
        let is_sound = |field: &Field| {
            let size = field.ty.size().into();
            let touches_pointer =
                holds_pointer(field.offset) || holds_pointer(field.offset + size - 1);
            !self.is_cut(field.offset, size) && touches_pointer == (field.ty == Type::Ptr)
        };
        let limit = if self.moved_in { MAX_MOVED_FIELDS } else { MAX_FIELDS };
        !self.irregular && self.fields.len() <= limit && self.fields.iter().all(is_sound)
    }

    fn fields_within(&self, start: i64, size: u64) -> impl Iterator<Item = Field> {
        self.fields
            .iter()
            .copied()
            .filter(move |field| (start..start + size as i64).contains(&field.offset))
    }
}

impl Scratch {
    fn survey(&mut self, func: &Func) {
        self.plans.reset(func.slots.len(), Plan::default());
        self.copies.clear();
        for &value in func.blocks.values().iter().flat_map(|block| &block.insts) {
            let args = func.args(value);
            match func[value].op {
                Op::SlotInit(slot) => self.plans[slot].mentioned = true,
                Op::Load { offset } | Op::Store { offset, .. } => {
                    let Some(slot) = slot_of(func, args[0]) else { continue };
                    let ty = func[*args.get(1).unwrap_or(&value)].ty;
                    let plan = &mut self.plans[slot];
                    plan.mentioned = true;
                    plan.read |= args.len() == 1;
                    match fixed_offset(func, args[0], offset, ty.size().into()) {
                        Some(offset) => plan.add_field(offset, ty),
                        None => plan.irregular = true,
                    }
                }
                Op::Zero(shape) | Op::Move(shape) => {
                    self.survey_bulk(func, args, func.shapes[shape].size)
                }
                _ => {}
            }
        }
    }

    fn survey_bulk(&mut self, func: &Func, args: &[Value], size: u64) {
        for (index, &address) in args.iter().enumerate() {
            let Some(slot) = slot_of(func, address) else { continue };
            let (plan, is_source) = (&mut self.plans[slot], index == 1);
            plan.mentioned = true;
            plan.read |= is_source;
            plan.moved_in |= args.len() == 2 && !is_source;
            match fixed_offset(func, address, 0, size) {
                Some(start) => {
                    plan.cuts |= 1 << start | 1 << (start + size as i64);
                    plan.moved_out |= if is_source { byte_mask(start, size as i64) } else { 0 };
                }
                None => plan.irregular = true,
            }
            if is_source && let Some(to) = slot_of(func, args[0]) {
                self.copies.push((to, slot));
            }
        }
    }

    /// Gives each slot its fate, and says whether any goes.
    fn decide(&mut self, func: &Func, leaks: &Leaks, variables: &mut Variables) -> bool {
        for (slot, data) in func.slots.iter() {
            let plan = &mut self.plans[slot];
            if plan.mentioned
                && data.home == SlotHome::Frame
                && leaks.is_private(Object::Slot(slot))
            {
                if !plan.read {
                    plan.fate = Fate::Drop;
                } else if plan.complete(data) {
                    plan.fate = Fate::Promote;
                }
            }
        }
        // Their fields may differ. The source waits for a later round, when the move has become
        // loads.
        for &(to, from) in &self.copies {
            if self.plans[to].fate == Fate::Promote && self.plans[from].fate == Fate::Promote {
                self.plans[from].fate = Fate::Keep;
            }
        }
        variables.clear();
        for plan in self.plans.values_mut().iter_mut().filter(|plan| plan.fate == Fate::Promote) {
            plan.fields.iter_mut().for_each(|field| field.variable = variables.add(field.ty));
        }
        self.plans.values().iter().any(|plan| plan.fate != Fate::Keep)
    }

    fn rewrite(&mut self, func: &mut Func, block: Block, variables: &mut Variables) {
        let insts = std::mem::take(&mut func[block].insts);
        for &value in &insts {
            let emitter = Emitter { pos: func[value].pos, func, out: &mut self.out };
            let mut rewriter =
                Rewriter { emitter, block, plans: &self.plans, variables, reads: &mut self.reads };
            if rewriter.replace(value).is_none() {
                self.out.push(value);
            }
        }
        func[block].insts = std::mem::replace(&mut self.out, insts);
        self.out.clear();
    }
}

struct Rewriter<'a> {
    emitter: Emitter<'a>,
    block: Block,
    plans: &'a IdVec<Slot, Plan>,
    variables: &'a mut Variables,
    reads: &'a mut Vec<(Block, Variable, Value)>,
}

impl<'a> Rewriter<'a> {
    /// The plan for the slot that `address` points into, if that slot goes.
    fn plan(&self, address: Value) -> Option<&'a Plan> {
        slot_of(self.emitter.func, address)
            .map(|slot| &self.plans[slot])
            .filter(|plan| plan.fate != Fate::Keep)
    }

    /// The fields in some bytes of a slot that goes, with their offsets from `address + offset`.
    fn fields(
        &self,
        address: Value,
        offset: i32,
        size: u64,
    ) -> Option<SmallVec<[Field; MAX_FIELDS]>> {
        let plan = self.plan(address)?;
        if plan.fate == Fate::Drop {
            return Some(SmallVec::new());
        }
        let start = fixed_offset(self.emitter.func, address, offset, size)
            .expect("the survey found it fixed");
        Some(
            plan.fields_within(start, size)
                .map(|field| Field { offset: field.offset - start, ..field })
                .collect(),
        )
    }

    /// Emits what takes the place of `value`; `None` if it stays.
    fn replace(&mut self, value: Value) -> Option<()> {
        let func = &*self.emitter.func;
        let arg = |index| func.arg(value, index);
        match func[value].op {
            Op::SlotInit(slot) if self.plans[slot].fate == Fate::Drop => {}
            Op::SlotInit(slot) if self.plans[slot].fate == Fate::Promote => {
                self.zero(&self.plans[slot].fields)
            }
            Op::SlotReady(slot) if self.plans[slot].fate != Fate::Keep => {}
            Op::NilCheck => _ = self.plan(arg(0))?,
            Op::Load { offset } => {
                let field = self.fields(arg(0), offset, func[value].ty.size().into())?[0];
                let current = self.read(field);
                edit::alias(self.emitter.func, value, current);
            }
            Op::Store { ty, offset } => {
                for field in self.fields(arg(0), offset, ty.size().into())? {
                    self.variables.define(self.block, field.variable, arg(1));
                }
            }
            Op::Zero(shape) => self.zero(&self.fields(arg(0), 0, func.shapes[shape].size)?),
            Op::Move(shape) => self.split_move(arg(0), arg(1), func.shapes[shape].size)?,
            _ => return None,
        }
        Some(())
    }

    fn split_move(&mut self, to: Value, from: Value, size: u64) -> Option<()> {
        if let Some(fields) = self.fields(to, 0, size) {
            for field in fields {
                let loaded =
                    self.emitter.emit(Op::Load { offset: field.offset as i32 }, field.ty, &[from]);
                self.variables.define(self.block, field.variable, loaded);
            }
        } else {
            for field in self.fields(from, 0, size)? {
                let current = self.read(field);
                self.emitter.emit(
                    Op::Store { ty: field.ty, offset: field.offset as i32 },
                    Type::Void,
                    &[to, current],
                );
            }
        }
        Some(())
    }

    fn zero(&mut self, fields: &[Field]) {
        for field in fields {
            let zero = self.emitter.emit(Op::Const(0), field.ty, &[]);
            self.variables.define(self.block, field.variable, zero);
        }
    }

    fn read(&mut self, field: Field) -> Value {
        self.variables.defined(self.block, field.variable).unwrap_or_else(|| {
            let stand_in =
                self.emitter.func.add_inst(Op::Const(0), field.ty, &[], self.emitter.pos);
            self.reads.push((self.block, field.variable, stand_in));
            stand_in
        })
    }
}
