//! Turns `RaceCheck`s into calls of the race detector, without those that cannot find a race.
//!
//! Input: SSA whose addresses have been numbered, so that equal ones are one value.
//! Output: no `RaceCheck`. A function that the detector may see in a stack reports its entry and
//! its exits.
//! Invariant: whatever races with an access that is left out also races with one that is reported.
//!
//! An access is *covered* by an earlier one of the same bytes, and of at least the same strength,
//! unless the goroutine may have released in between. An acquire in between does no harm: it only
//! orders more before the later access.

use smallvec::SmallVec;
use tuco_base::{BitSet, IdVec};
use tuco_obj::{Abi, Symbols};
use tuco_platform::race::{Effect, Routines};
use tuco_ssa::{Block, CallData, CallTarget, Dominators, Func, Loops, Op, Type, Value};

use crate::address::{self, Object, Region};
use crate::edit::{self, Emitter};
use crate::{Optimizer, Options, Work};

/// Keeps the pass linear.
const MAX_KNOWN: usize = 32;

/// What the detector has been told since the last release.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Access {
        region: Region,
        writes: bool,
    },
    /// It takes all of a new object as written.
    Allocated(Value),
}

type Knowledge = SmallVec<[Known; 4]>;

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, options: &Options) -> Work {
    let Some(routines) = options.race else { return Work::empty() };
    optimizer.dom.compute(func);
    let mut loops = Loops::default();
    loops.compute(func, &optimizer.dom);
    remove_covered(func, &optimizer.dom, &loops, options.symbols);
    call_detector(func, &loops, routines, options.symbols);
    Work::DEAD_CODE
}

/// Whether no other goroutine can write at an address.
pub(crate) fn is_safe(func: &Func, symbols: &Symbols, address: Value) -> bool {
    match Object::of(func, symbols, address) {
        Object::Global(sym) => symbols.content_of(sym).is_some(),
        object => object.is_stack(),
    }
}

fn effect(func: &Func, symbols: &Symbols, value: Value) -> Effect {
    let Op::Call(call) = func[value].op else { return Effect::None };
    match func.calls[call].target {
        CallTarget::Static(callee) => Effect::of(symbols.name(callee)),
        _ => Effect::Releases,
    }
}

fn remove_covered(func: &mut Func, dom: &Dominators, loops: &Loops, symbols: &Symbols) {
    let releasing = releasing_loops(func, dom, loops, symbols);

    let mut at_end: IdVec<Block, Option<Knowledge>> = IdVec::filled(func.blocks.len(), None);
    for &block in dom.rpo() {
        // What holds before a loop that never releases also holds on its back edges.
        let is_quiet_loop = !loops.irreducible
            && loops.is_header(block)
            && loops.of(block).is_some_and(|id| !releasing.contains(id.index()));
        let edges = func[block].preds.iter().map(|&pred| at_end[pred].as_ref());
        let mut known = if is_quiet_loop || edges.clone().all(|edge| edge.is_some()) {
            common(edges.flatten())
        } else {
            Knowledge::new()
        };

        edit::retain(func, block, |func, value| visit(func, symbols, value, &mut known));
        at_end[block] = Some(known);
    }
}

fn releasing_loops(func: &Func, dom: &Dominators, loops: &Loops, symbols: &Symbols) -> BitSet {
    let mut releasing = BitSet::default();
    for &block in dom.rpo() {
        let releases = |&value: &Value| effect(func, symbols, value) == Effect::Releases;
        let innermost = loops.of(block).filter(|_| func[block].insts.iter().any(releases));
        for id in std::iter::successors(innermost, |&id| loops.loops[id].parent) {
            releasing.insert(id.index());
        }
    }
    releasing
}

fn common<'a>(mut edges: impl Iterator<Item = &'a Knowledge>) -> Knowledge {
    let mut known = edges.next().cloned().unwrap_or_default();
    edges.for_each(|edge| known.retain(|entry| edge.contains(entry)));
    known
}

/// Takes in one instruction, and says whether it must stay.
fn visit(func: &Func, symbols: &Symbols, value: Value, known: &mut Knowledge) -> bool {
    let learnt = match (func[value].op, func.args(value)) {
        (Op::RaceCheck { writes }, &[address, ref size @ ..]) => {
            let is_new = known.contains(&Known::Allocated(address::origin(func, address)));
            if is_new || is_safe(func, symbols, address) {
                return false;
            }
            let size = size.first().map_or(Some(1), |&size| func.as_const(size));
            let Some(size @ 0..address::MAX_OFFSET) = size else { return true };

            let region = Region::new(func, symbols, address, 0, size as u64);
            if known.iter().any(|earlier| earlier.covers(&region, writes)) {
                return false;
            }
            Known::Access { region, writes }
        }
        (Op::Result(0), &[call]) if effect(func, symbols, call) == Effect::Allocates => {
            Known::Allocated(value)
        }
        _ => {
            if effect(func, symbols, value) == Effect::Releases {
                known.clear();
            }
            return true;
        }
    };

    if known.len() == MAX_KNOWN {
        known.remove(0);
    }
    known.push(learnt);
    true
}

impl Known {
    fn covers(&self, later: &Region, later_writes: bool) -> bool {
        let Self::Access { region, writes } = *self else { return false };
        region.covers(later) && (writes || !later_writes)
    }
}

fn call_detector(func: &mut Func, loops: &Loops, routines: &Routines, symbols: &Symbols) {
    // A leaf that has not entered does so for each access that is news, which a loop would repeat.
    let needs_entry = |block: Block, value: Value| match (func[value].op, func.args(value)) {
        (Op::RaceCheck { .. }, [_]) => {
            routines.access_from_leaf.is_none() || loops.depth(block) > 0
        }
        (Op::RaceCheck { .. }, _) => true,
        _ => effect(func, symbols, value) != Effect::None,
    };
    let enters =
        func.blocks.ids().any(|id| func[id].insts.iter().any(|&value| needs_entry(id, value)));
    let access = routines.access_from_leaf.filter(|_| !enters).unwrap_or(routines.access);

    let call = |func: &mut Func, name: &str, args: usize| {
        let target = CallTarget::Static(symbols.func(name));
        Op::Call(func.calls.push(CallData {
            target,
            abi: Abi::Internal,
            args_size: 8 * args as u32,
        }))
    };
    for block in func.blocks.ids() {
        let mut insts = std::mem::take(&mut func[block].insts);
        for &value in &insts {
            if let Op::RaceCheck { writes } = func[value].op {
                let args = func.args(value).len();
                let names = if args == 1 { access } else { routines.range };
                func[value].op = call(func, names[usize::from(writes)], args);
            }
        }

        if let Some(&last) =
            insts.last().filter(|&&last| enters && matches!(func[last].op, Op::Return))
        {
            let exit = call(func, routines.exit, 0);
            insts.insert(insts.len() - 1, func.add_inst(exit, Type::Void, &[], func[last].pos));
        }
        func[block].insts = insts;
    }

    if enters {
        let enter = call(func, routines.enter, 1);
        let mut entry = Vec::new();
        let mut emitter = Emitter { pos: func.pos, func, out: &mut entry };
        let caller = emitter.emit(Op::CallerPc, Type::I64, &[]);
        emitter.emit(enter, Type::Void, &[caller]);
        edit::insert_in_root(func, Block::ENTRY, entry);
    }
}
