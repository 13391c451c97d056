//! What the rare paths have in common, which every machine gathers after the body.

use tuco_asm_core::{Label, Loc};
use tuco_platform::frame::PCDATA_PANIC_BOUNDS;
use tuco_ssa::Bounds;

use super::Output;
use crate::Machine;

/// How far back to look for an equal panic to share.
const SHARING_REACH: usize = 8;
/// The largest operand that `PCDATA_PanicBounds` can hold as a constant, and its number of kinds.
pub const MAX_BOUNDS_CONSTANT: i64 = 31;
const BOUNDS_KINDS: i32 = 9;

/// By the number of pointers to record, from 1.
pub const WRITE_BARRIERS: [&str; 8] = [
    "runtime.gcWriteBarrier1",
    "runtime.gcWriteBarrier2",
    "runtime.gcWriteBarrier3",
    "runtime.gcWriteBarrier4",
    "runtime.gcWriteBarrier5",
    "runtime.gcWriteBarrier6",
    "runtime.gcWriteBarrier7",
    "runtime.gcWriteBarrier8",
];

/// `task` is the machine's own account of what it must do.
pub struct Stub<Task> {
    label: Label,
    loc: Loc,
    has_frame: bool,
    pub task: Task,
}

/// Where a failed bounds check has an operand.
#[derive(Clone, Copy)]
pub enum Bound {
    /// One of the first sixteen.
    Register(u8),
    Constant(i64),
}

impl<M: Machine> Output<'_, M> {
    /// The label of a stub for `task` at the current position, which is new unless one will do.
    pub fn stub_for<Task: PartialEq>(&mut self, stubs: &mut Vec<Stub<Task>>, task: Task) -> Label {
        let is_same = |stub: &&Stub<Task>| {
            stub.loc == self.loc && stub.has_frame == self.has_frame && stub.task == task
        };
        if let Some(stub) = stubs.iter().rev().take(SHARING_REACH).find(is_same) {
            return stub.label;
        }

        let label = self.new_label();
        stubs.push(Stub { label, loc: self.loc, has_frame: self.has_frame, task });
        label
    }

    pub fn start_stub<Task>(&mut self, stub: &Stub<Task>) {
        self.expect_frame(stub.has_frame);
        self.loc = stub.loc;
        self.bind(stub.label);
    }

    /// Tells `runtime.panicBounds`, whose call comes next, what has failed.
    pub fn describe_bounds(&mut self, kind: Bounds, signed: bool, x: Bound, y: Bound) {
        let x = match x {
            Bound::Register(number) => 1 | i32::from(signed) << 2 | i32::from(number) << 3,
            Bound::Constant(constant) => (constant as i32) << 2,
        };
        let y = match y {
            Bound::Register(number) => 2 | i32::from(number) << 7,
            Bound::Constant(constant) => (constant as i32) << 7,
        };
        self.pcdata(PCDATA_PANIC_BOUNDS, (x | y) * BOUNDS_KINDS + kind as i32);
    }
}
