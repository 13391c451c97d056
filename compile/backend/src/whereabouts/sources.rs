//! Follows the value of each spell through what the optimizer made of it, to something that the code
//! holds or that a debugger can compute.

use std::ops::Range;

use tuco_ssa::{Func, Held, Moment, Op, Slot, Type, Value};

use super::holdings::{self, Arrival, Holdings, Key};
use crate::Machine;
use crate::mir::Code;

/// How many stand-ins may be looked at, for each of a function's instructions.
const STEPS_PER_INST: usize = 16;

#[derive(Clone, Copy)]
pub enum Source {
    Constant(u64),
    /// An address within a slot.
    Address(Slot, i32),
    /// A value that has places of its own, plus a constant.
    Held(Key, i32),
}

/// How a spell's value is found at some of its moments.
pub struct Lead {
    pub moments: Range<Moment>,
    pub source: Source,
}

#[derive(Default)]
pub struct Sources {
    pub leads: Vec<Lead>,
    /// Where each spell's leads start, and where the last one's end.
    starts: Vec<usize>,
    /// Each bypassed value with the index of its bypass, sorted.
    bypassed: Vec<(Value, usize)>,
}

impl Sources {
    pub fn of(&self, spells: Range<usize>) -> &[Lead] {
        self.starts.get(spells.end).map_or(&[], |&end| &self.leads[self.starts[spells.start]..end])
    }

    /// Also tells `holdings` which values to follow.
    pub fn compute<M: Machine>(
        &mut self,
        func: &Func,
        code: &Code<M>,
        selector: &M::Selector,
        may_grow_stack: bool,
        holdings: &mut Holdings,
    ) {
        self.leads.clear();
        self.starts.clear();
        self.bypassed.clear();
        self.bypassed.extend(func.watches.bypasses.iter().map(|bypass| bypass.value).zip(0..));
        self.bypassed.sort_unstable();
        holdings.wanted.clear();
        holdings.wanted.resize(code.vregs.len(), false);
        holdings.arrivals.clear();

        let steps_left = STEPS_PER_INST * func.insts.len();
        let mut search =
            Search { func, code, selector, may_grow_stack, holdings, sources: self, steps_left };
        for spell in &func.watches.spells {
            search.sources.starts.push(search.sources.leads.len());
            search.follow(spell.moments.clone(), spell.held, 0, 0);
        }
        self.starts.push(self.leads.len());
    }
}

struct Search<'a, M: Machine> {
    func: &'a Func,
    code: &'a Code<M>,
    selector: &'a M::Selector,
    may_grow_stack: bool,
    holdings: &'a mut Holdings,
    sources: &'a mut Sources,
    steps_left: usize,
}

impl<M: Machine> Search<'_, M> {
    /// Adds the leads to `held` plus `addend`. The bypasses before `first_bypass` are allowed for.
    fn follow(&mut self, moments: Range<Moment>, held: Held, mut addend: i32, first_bypass: usize) {
        let func = self.func;
        let mut value = match held {
            Held::Value(value) => value,
            Held::Bits(bits) => return self.add(moments, Source::Constant(bits)),
        };

        loop {
            if let Some(bypass) = self.next_bypass(value, first_bypass) {
                return self.follow_stand_ins(moments, bypass, addend);
            }
            if let Some(source) = self.direct_source(value, addend) {
                return self.add(moments, source);
            }

            let ty = func[value].ty;
            value = match (func[value].op, func.args(value)) {
                (Op::Copy, &[from]) if func[from].ty == ty => from,
                (Op::Truncate, &[from]) => from,
                (Op::Add | Op::AddPtr, &[base, step]) if matches!(ty, Type::I64 | Type::Ptr) => {
                    let step = func.as_const(step).and_then(|step| i32::try_from(step).ok());
                    let Some(sum) = step.and_then(|step| addend.checked_add(step)) else { return };
                    addend = sum;
                    base
                }
                _ => return,
            };
        }
    }

    fn add(&mut self, moments: Range<Moment>, source: Source) {
        self.sources.leads.push(Lead { moments, source });
    }

    fn next_bypass(&self, value: Value, first: usize) -> Option<usize> {
        let bypassed = &self.sources.bypassed;
        if bypassed.is_empty() {
            return None;
        }
        let next = bypassed.get(bypassed.partition_point(|&entry| entry < (value, first)))?;
        (next.0 == value).then_some(next.1)
    }

    fn follow_stand_ins(&mut self, moments: Range<Moment>, index: usize, addend: i32) {
        let watches = &self.func.watches;
        let bypass = &watches.bypasses[index];

        // A phi that is still there is right wherever every path brings it.
        if matches!(self.func[bypass.value].op, Op::Phi)
            && let Some(source) = self.direct_source(bypass.value, addend)
        {
            self.add(moments.clone(), source);
        }

        for stand_in in &watches.stand_ins[bypass.stand_ins.clone()] {
            let Some(steps_left) = self.steps_left.checked_sub(1) else { return };
            self.steps_left = steps_left;
            let start = stand_in.moments.start.max(moments.start);
            let end = stand_in.moments.end.min(moments.end);
            if start < end {
                self.follow(start..end, stand_in.held, addend, index + 1);
            }
        }
    }

    /// The source of a value that needs no look at its operands.
    fn direct_source(&mut self, value: Value, addend: i32) -> Option<Source> {
        let func = self.func;
        let ty = func[value].ty;
        let op = func[value].op;
        let vreg = M::vreg_of(self.selector, value);
        let key = match (op, vreg) {
            (Op::Const(bits), _) => {
                return Some(Source::Constant(ty.unsigned(bits).wrapping_add(addend as u64)));
            }
            (Op::SlotAddr(slot), _) => return Some(Source::Address(slot, addend)),

            // A copy that no block lists may hide a bypass, and an address is in no register for long.
            (Op::Copy, _) if func[func.arg(value, 0)].ty == ty => return None,
            (Op::AddPtr, Some(vreg)) if self.code.is_constant(vreg) => return None,
            (_, Some(vreg)) => holdings::key(vreg),

            // Such a pointer is not adjusted if the stack grows on entry.
            (Op::Param(_), None) if ty == Type::Ptr && self.may_grow_stack => return None,
            (Op::Param(nth), None) => {
                self.key_of(Arrival { call: None, reg: M::argument(ty, nth) })
            }
            (Op::Result(nth), None) => {
                let Op::Call(call) = func[func.arg(value, 0)].op else { return None };
                self.key_of(Arrival { call: Some(call), reg: M::argument(ty, nth) })
            }
            _ => return None,
        };

        self.holdings.wanted[key as usize] = true;
        Some(Source::Held(key, addend))
    }

    fn key_of(&mut self, arrival: Arrival) -> Key {
        let Holdings { arrivals, wanted, .. } = self.holdings;
        let end = arrivals.partition_point(|entry| entry.0.call <= arrival.call);
        let mut same_call =
            arrivals[..end].iter().rev().take_while(|entry| entry.0.call == arrival.call);
        if let Some(&(_, key)) = same_call.find(|entry| entry.0 == arrival) {
            return key;
        }

        let key = wanted.len() as Key;
        arrivals.insert(end, (arrival, key));
        wanted.push(false);
        key
    }
}
