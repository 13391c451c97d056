//! Channels and `select`.

use tuco_ir::{ExprId, Label, SelectAction, SelectCase};
use tuco_platform::layout::records::SELECT_CASE_SIZE;
use tuco_platform::runtime::Entry;
use tuco_ssa::{Likely, Slot, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::Operand;

/// A case whose operands are evaluated.
struct ReadyCase<'a> {
    case: &'a SelectCase,
    channel: Value,
    element: Value,
    /// Where a received value lands, if it is wanted.
    buffer: Option<Slot>,
}

impl ReadyCase<'_> {
    fn is_send(&self) -> bool {
        matches!(self.case.action, SelectAction::Send(_))
    }
}

impl Lower<'_> {
    pub(crate) fn make_chan(&mut self, ty: TypeId, size: Option<ExprId>) -> Value {
        let size = match size {
            Some(size) => self.word(size),
            None => self.int(0),
        };
        let descriptor = self.descriptor(ty);
        self.runtime_value(Entry::makechan, &[descriptor, size])
    }

    pub(crate) fn send(&mut self, channel: ExprId, value: ExprId) {
        let args = [self.scalar(channel), self.sent_element(value)];
        self.call_runtime(Entry::chansend1, &args);
    }

    /// The value is copied, since its variable may change while the sender waits.
    fn sent_element(&mut self, value: ExprId) -> Value {
        let (ty, operand) = (self.body[value].ty, self.value(value));
        let operand = self.snapshot(ty, operand);
        self.pointer_to_value(ty, operand)
    }

    fn receive_buffer(&mut self, channel: ExprId, is_wanted: bool) -> (Option<Slot>, Value) {
        let elem = self.repr(self.body[channel].ty).elem;
        if !is_wanted || self.repr(elem).size == 0 {
            return (None, self.nil());
        }
        let (slot, pointer) = self.buffer_for(elem);
        (Some(slot), pointer)
    }

    pub(crate) fn receive(&mut self, channel: ExprId) -> Operand {
        let (value, (buffer, element)) = (self.scalar(channel), self.receive_buffer(channel, true));
        self.call_runtime(Entry::chanrecv1, &[value, element]);
        buffer.map_or(Operand::Zero, Operand::Temporary)
    }

    pub(crate) fn try_receive(&mut self, channel: ExprId, is_wanted: bool) -> (Operand, Value) {
        let (value, (buffer, element)) =
            (self.scalar(channel), self.receive_buffer(channel, is_wanted));
        let ok = self.runtime_value(Entry::chanrecv2, &[value, element]);
        (buffer.map_or(Operand::Zero, Operand::Temporary), ok)
    }

    pub(crate) fn select_statement(&mut self, cases: &[SelectCase], default: Option<Label>) {
        let mut cases: Vec<ReadyCase<'_>> =
            cases.iter().map(|case| self.ready_case(case)).collect();
        match (&cases[..], default) {
            ([], Some(default)) => self.goto(default),
            ([], None) => self.call_runtime_to_panic(Entry::block, &[]),
            ([only], _) => self.select_one(only, default),
            _ => {
                cases.sort_by_key(|case| !case.is_send());
                self.select_among(&cases, default);
            }
        }
    }

    fn ready_case<'c>(&mut self, case: &'c SelectCase) -> ReadyCase<'c> {
        let channel = self.scalar(case.channel);
        let (buffer, element) = match case.action {
            SelectAction::Send(value) => (None, self.sent_element(value)),
            SelectAction::Receive { value, .. } => {
                self.receive_buffer(case.channel, value.is_some())
            }
        };
        ReadyCase { case, channel, element, buffer }
    }

    fn select_one(&mut self, only: &ReadyCase<'_>, default: Option<Label>) {
        self.b.pos = only.case.pos;
        let (channel, element) = (only.channel, only.element);
        let results = match (only.is_send(), default) {
            (true, None) => self.call_runtime(Entry::chansend1, &[channel, element]),
            (false, None) => self.call_runtime(Entry::chanrecv2, &[channel, element]),
            (true, Some(_)) => self.call_runtime(Entry::selectnbsend, &[channel, element]),
            (false, Some(_)) => self.call_runtime(Entry::selectnbrecv, &[element, channel]),
        };
        if let Some(default) = default {
            let default = self.label(default);
            self.require(results[0], Likely::Unknown, default);
        }
        self.take_case(only, results.last().copied());
    }

    /// `cases` has the sends first, as `selectgo` wants them.
    fn select_among(&mut self, cases: &[ReadyCase<'_>], default: Option<Label>) {
        let count = cases.len() as u64;
        let (records, order) = (
            self.raw_slot(count * SELECT_CASE_SIZE, 0..cases.len() * 2),
            self.raw_slot(count * 4, []),
        );
        let (records, order) = (self.init_slot(records), self.init_slot(order));
        for (case, offset) in cases.iter().zip((0..).step_by(SELECT_CASE_SIZE as usize)) {
            self.store(Type::Ptr, records.plus(offset), case.channel);
            self.store(Type::Ptr, records.plus(offset + 8), case.element);
        }
        let sends = cases.iter().filter(|case| case.is_send()).count() as i64;
        let pcs = self.select_case_pcs(cases.iter().map(|ready| ready.case.pos));
        let blocks = self.boolean(default.is_none());
        let args = [
            records.base,
            order.base,
            pcs,
            self.int(sends),
            self.int(count as i64 - sends),
            blocks,
        ];
        let results = self.call_runtime(Entry::selectgo, &args);
        let arms: Vec<_> = (0..count as i64).map(|index| (index, self.b.block())).collect();
        match default {
            Some(default) => {
                let default = self.label(default);
                self.dispatch(results[0], true, &arms, default);
            }
            None => {
                self.dispatch(results[0], true, &arms[..arms.len() - 1], arms[arms.len() - 1].1)
            }
        }
        for (case, (_, block)) in cases.iter().zip(arms) {
            self.b.enter(block);
            self.take_case(case, Some(results[1]));
        }
    }

    fn take_case(&mut self, ready: &ReadyCase<'_>, received: Option<Value>) {
        self.b.pos = ready.case.pos;
        if let SelectAction::Receive { value, ok } = ready.case.action {
            self.define_if_wanted(value, ready.buffer.map_or(Operand::Zero, Operand::Temporary));
            self.define_if_wanted(ok, received.map_or(Operand::Zero, Operand::from));
        }
        self.goto(ready.case.target);
    }
}
