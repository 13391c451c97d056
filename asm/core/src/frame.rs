//! Decides what surrounds a function's body: the stack check, the frame, and the call of
//! `morestack`. The machine supplies the instructions.

use tuco_obj::{SymFlags, Symbols};
use tuco_platform::frame::{
    PCDATA_STACK_MAP_INDEX, PCDATA_UNSAFE_POINT, STACK_SMALL, UNSAFE_POINT_UNSAFE,
};

use crate::{Assembler, FrameChange, Function, Instruction, Label, Loc, Machine, TextFlags};

pub const MAX_FRAME_SIZE: i32 = 1 << 30;

/// These use so little stack that a small function which calls nothing else needs no check.
const LIGHT_CALLEES: [&str; 5] = [
    "runtime.panicBounds",
    "runtime.panicdivide",
    "runtime.panicshift",
    "runtime.panicwrap",
    "runtime.panicExtend",
];

/// How many labels the stack check adds after the function's own.
pub(crate) const EXTRA_LABELS: u32 = 2;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub locals: i32,
    /// The bytes that the prologue saves besides, such as the frame pointer.
    pub saved: i32,
    /// Those of them that the object does not count among the locals.
    pub uncounted: i32,
    pub has_check: bool,
    /// What the object says of the function because of its frame.
    pub flags: SymFlags,
}

impl Frame {
    pub(crate) fn plan<M: Machine>(function: &Function<M>, symbols: &Symbols) -> Frame {
        let mut calls = function.body.iter().filter(|inst| inst.is_call()).peekable();
        let has_call = calls.peek().is_some();
        let locals = function.frame_size.max(0);
        let saved = M::saved_size(function, has_call);

        let deepest = locals + saved + if has_call { M::CALL_SIZE } else { 0 };
        let is_light = |call: &M::Inst| {
            call.callee().is_some_and(|callee| LIGHT_CALLEES.contains(&symbols.name(callee)))
        };
        let fits_below_guard = deepest < STACK_SMALL && calls.all(is_light);
        let has_check = !function.flags.contains(TextFlags::NOSPLIT) && !fits_below_guard;
        let flags = if has_check { SymFlags::empty() } else { SymFlags::NOSPLIT };

        let mut frame = Frame { locals, saved, uncounted: 0, has_check, flags };
        M::revise_frame(function, has_call, &mut frame);
        frame
    }

    pub fn size(self) -> i32 {
        self.locals + self.saved
    }
}

impl<M: Machine> Assembler<'_, M> {
    fn entry_label(&self) -> Label {
        Label(self.function.label_count)
    }

    fn grow_label(&self) -> Label {
        Label(self.function.label_count + 1)
    }

    fn has_late_frame(&self) -> bool {
        self.function.flags.contains(TextFlags::LATEFRAME)
    }

    pub(crate) fn prologue(&mut self) {
        let loc = self.function.loc;
        if self.frame.has_check {
            self.emit(&M::Inst::label(self.entry_label(), loc));
            M::check_stack(self, self.grow_label());
        }
        if !self.has_late_frame() {
            M::enter_frame(self, loc);
        }
    }

    pub(crate) fn change_frame(&mut self, change: FrameChange, loc: Loc) {
        match change {
            FrameChange::Enter => M::enter_frame(self, loc),
            FrameChange::Leave => M::leave_frame(self, loc),
            FrameChange::IsDown => self.assume_depth(0),
            FrameChange::IsUp => self.assume_depth(self.frame.size()),
        }
    }

    fn assume_depth(&mut self, depth: i32) {
        // A return address must lie where the frame is described as it was at the call.
        let last = self.scratch.insts.iter().rfind(|placed| !placed.inst.is_marker());
        if let Some(call) = last.filter(|last| last.inst.is_call()) {
            self.emit(&M::no_op(call.inst.loc()));
        }
        self.depth = depth;
    }

    /// Takes the frame down, if it is up, and encodes `exit`: a return or a tail call.
    pub fn epilogue(&mut self, exit: &M::Inst) {
        let depth = self.depth;
        if depth == self.frame.size() {
            M::leave_frame(self, exit.loc());
        } else if depth != 0 || !self.has_late_frame() {
            let name = self.symbols.name(self.function.sym);
            return self.fail(exit.loc(), format!("{name}: unbalanced PUSH/POP"));
        }
        M::encode(self, exit);

        // What follows is reached by a jump, with the frame still up.
        self.depth = depth;
    }

    /// The cold half of the stack check. It runs before there is a frame, and then starts the
    /// function again.
    pub(crate) fn grow_stack(&mut self) {
        let Function { loc, flags, .. } = *self.function;
        let morestack = if flags.contains(TextFlags::SYSTEMSTACK) {
            "runtime.morestackc"
        } else if flags.contains(TextFlags::NEEDCTXT) {
            "runtime.morestack"
        } else {
            "runtime.morestack_noctxt"
        };

        self.depth =
            if self.has_late_frame() { 0 } else { self.depth.wrapping_sub(self.frame.size()) };
        self.emit(&M::Inst::label(self.grow_label(), loc));
        self.emit(&M::Inst::pcdata(PCDATA_STACK_MAP_INDEX, -1, loc));
        self.emit(&M::Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE, loc));
        M::grow_stack(self, morestack, self.entry_label());
    }
}
