//! What addresses point into, and which of them may overlap.

use tuco_base::BitSet;
use tuco_obj::{Sym, Symbols};
use tuco_platform::runtime::Entry;
use tuco_ssa::{CallTarget, Func, Op, Slot, Type, Value};

/// Offsets up to this size are folded into loads and stores; a frame offset can be added without
/// overflow.
pub(crate) const MAX_OFFSET: i64 = 1 << 29;

/// A slot counts as leaked if a longer chain of offsets starts at it, so `origin` finds every
/// private slot.
const MAX_PRIVATE_CHAIN: usize = 8;

/// The object that an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Object {
    Slot(Slot),
    Global(Sym),
    /// The area for the stack arguments of calls.
    Args,
    /// The result of an allocation in this function.
    Fresh(Value),
    /// Something that was there before this function was called.
    Input,
    Unknown,
}

impl Object {
    pub fn of(func: &Func, symbols: &Symbols, address: Value) -> Object {
        let origin = origin(func, address);
        match func[origin].op {
            Op::SlotAddr(slot) => Object::Slot(slot),
            Op::SymAddr(sym) => Object::Global(sym),
            Op::ArgsAddr => Object::Args,
            Op::Param(_) | Op::Context if func[origin].ty == Type::Ptr => Object::Input,
            _ if allocation(func, symbols, origin).is_some() => Object::Fresh(origin),
            _ => Object::Unknown,
        }
    }

    /// Whether no offset from an address in one can reach the other.
    pub fn is_apart_from(self, other: Object) -> bool {
        use Object::*;
        match (self, other) {
            (Unknown, _) | (_, Unknown) | (Input, Global(_)) | (Global(_), Input) => false,
            _ => self != other,
        }
    }

    pub fn is_stack(self) -> bool {
        matches!(self, Object::Slot(_) | Object::Args)
    }
}

/// The value that `address` is an offset from. Long chains are not followed to their end.
#[inline]
pub(crate) fn origin(func: &Func, address: Value) -> Value {
    origin_within(func, address, 2 * MAX_PRIVATE_CHAIN)
}

#[inline]
fn origin_within(func: &Func, mut address: Value, steps: usize) -> Value {
    for _ in 0..steps {
        if !matches!(func[address].op, Op::AddPtr | Op::Copy) {
            break;
        }
        address = func.arg(address, 0);
    }
    address
}

#[inline]
pub(crate) fn slot_of(func: &Func, address: Value) -> Option<Slot> {
    match func[origin(func, address)].op {
        Op::SlotAddr(slot) => Some(slot),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Allocation {
    Zeroed,
    Uninitialized,
}

/// Whether `value` is the result of the runtime's allocator.
#[inline]
pub(crate) fn allocation(func: &Func, symbols: &Symbols, value: Value) -> Option<Allocation> {
    let is_candidate = matches!(func[value].op, Op::Result(0)) && func[value].ty == Type::Ptr;
    is_candidate.then(|| allocation_by(func, symbols, func.arg(value, 0)))?
}

fn allocation_by(func: &Func, symbols: &Symbols, call: Value) -> Option<Allocation> {
    const ZEROED: [Entry; 3] = [Entry::newobject, Entry::newSmall, Entry::newMasked];
    let Op::Call(id) = func[call].op else { return None };
    let CallTarget::Static(callee) = func.calls[id].target else { return None };
    match (symbols.name(callee), func.args(call)) {
        (name, _) if ZEROED.iter().any(|entry| entry.symbol() == name) => Some(Allocation::Zeroed),
        ("runtime.mallocgc", &[_, _, zeroed]) => Some(if func.as_const(zeroed) == Some(1) {
            Allocation::Zeroed
        } else {
            Allocation::Uninitialized
        }),
        _ => None,
    }
}

/// `address` as a base and a constant offset.
pub(crate) fn split_offset(func: &Func, mut address: Value) -> (Value, i64) {
    let mut offset = 0;
    for _ in 0..4 {
        match (func[address].op, func.args(address)) {
            (Op::AddPtr, &[base, step]) => match func.as_const(step) {
                Some(step) if (-MAX_OFFSET..MAX_OFFSET).contains(&step) => {
                    (address, offset) = (base, offset + step)
                }
                _ => break,
            },
            _ => break,
        }
    }
    (address, offset)
}

/// The bytes from `base + start` up to `base + end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub object: Object,
    pub base: Value,
    pub start: i64,
    pub end: i64,
}

impl Region {
    pub fn new(func: &Func, symbols: &Symbols, address: Value, offset: i32, size: u64) -> Region {
        let (base, start) = split_offset(func, address);
        let start = start + i64::from(offset);
        Region { object: Object::of(func, symbols, base), base, start, end: start + size as i64 }
    }

    /// What a `Store`, `Move` or `Zero` writes.
    pub fn written_by(func: &Func, symbols: &Symbols, value: Value) -> Option<Region> {
        let (offset, size) = match func[value].op {
            Op::Store { ty, offset } => (offset, ty.size().into()),
            Op::Move(shape) | Op::Zero(shape) => (0, func.shapes[shape].size),
            _ => return None,
        };
        Some(Region::new(func, symbols, func.arg(value, 0), offset, size))
    }

    /// What a `Load` or `Move` reads.
    pub fn read_by(func: &Func, symbols: &Symbols, value: Value) -> Option<Region> {
        let (operand, offset, size) = match func[value].op {
            Op::Load { offset } => (0, offset, func[value].ty.size().into()),
            Op::Move(shape) => (1, 0, func.shapes[shape].size),
            _ => return None,
        };
        Some(Region::new(func, symbols, func.arg(value, operand), offset, size))
    }

    #[inline]
    pub fn covers(&self, other: &Region) -> bool {
        self.base == other.base && self.start <= other.start && other.end <= self.end
    }

    #[inline]
    pub fn may_overlap(&self, other: &Region, leaks: &Leaks) -> bool {
        if self.base == other.base {
            return self.start < other.end && other.start < self.end;
        }
        match (self.object, other.object) {
            (Object::Unknown, object) | (object, Object::Unknown) => !leaks.is_private(object),
            (a, b) => !a.is_apart_from(b),
        }
    }
}

/// The slots that can be reached other than by an offset from their `SlotAddr`.
#[derive(Default)]
pub(crate) struct Leaks {
    leaked: BitSet,
}

impl Leaks {
    pub fn compute(&mut self, func: &Func) {
        self.leaked.clear();
        if func.slots.is_empty() {
            return;
        }
        for (slot, _) in func.slots.iter().filter(|(_, data)| data.pinned) {
            self.leaked.insert(slot.index());
        }
        for &value in func.blocks.values().iter().flat_map(|block| &block.insts) {
            let addresses = match func[value].op {
                Op::Load { .. } | Op::Store { .. } | Op::Zero(_) | Op::NilCheck => 1,
                Op::Move(_) => 2,
                Op::AddPtr => usize::from(
                    func[origin_within(func, value, MAX_PRIVATE_CHAIN)].op.is_constant(),
                ),
                _ => 0,
            };
            for slot in func.args(value)[addresses..].iter().filter_map(|&arg| slot_of(func, arg)) {
                self.leaked.insert(slot.index());
            }
        }
    }

    /// Whether calls, and pointers of unknown origin, cannot reach `object`.
    #[inline]
    pub fn is_private(&self, object: Object) -> bool {
        matches!(object, Object::Slot(slot) if !self.leaked.contains(slot.index()))
    }
}
