//! Keeps the variables of unoptimized code where debuggers can see them.
//!
//! Each source variable has a pinned slot, its *window*, that holds it or a pointer to it. The slots
//! are cleared on entry and kept up to date by the collector, so a variable is right wherever the
//! procedure stops.

use tuco_base::Name;
use tuco_ir::{LocalId, Pragmas, ProcId, ProcKind};
use tuco_ssa::{Block, Op, Slot, SlotHome, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::local::Storage;
use crate::memory::Operand;
use crate::variables::Place;

// To get from the body of a range-over-func loop to the frame of its function, Delve matches these
// two variables.
const BODY_CLOSURE: &str = ".closureptr";
const PARENT_CLOSURE: &str = "#yield";

/// The slots that show variables.
#[derive(Default)]
pub(crate) struct Windows {
    pub slots: rustc_hash::FxHashMap<LocalId, Place>,
    /// The closures of range-over-func loops.
    pub closures: Vec<(&'static str, TypeId, Slot)>,
    /// Those that the entry must clear.
    uncleared: Vec<Slot>,
}

impl Lower<'_> {
    /// Whether variables are kept in the frame. A `nosplit` procedure has too little stack to
    /// spare.
    pub(crate) fn shows_variables(&self) -> bool {
        let proc = || &self.body[self.proc];
        !self.cx.options.optimize
            && self.func.is_some()
            && proc().kind != ProcKind::Wrapper
            && !proc().pragmas.contains(Pragmas::NOSPLIT)
    }

    pub(crate) fn is_shown(&self, local: LocalId) -> bool {
        let is_in_signature =
            |proc: &tuco_ir::Proc| proc.params.contains(&local) || proc.results.contains(&local);
        self.shows_variables()
            && (self.is_source_variable(local) || is_in_signature(&self.body[self.proc]))
    }

    pub(crate) fn is_source_variable(&self, local: LocalId) -> bool {
        let name = self.body[local].name;
        name != Name::EMPTY && name != Name::BLANK
    }

    /// Gives the current line an instruction to stop at.
    pub(crate) fn mark_line(&mut self, ends_prologue: bool) {
        if self.shows_variables() {
            self.effect(Op::Mark { ends_prologue }, &[]);
        }
    }

    /// A pinned slot that holds a value from here on. A parameter on the stack stays where it is.
    pub(crate) fn window(&mut self, ty: TypeId, operand: Operand) -> Slot {
        let slot = match operand {
            Operand::Temporary(slot)
                if matches!(self.b.func.slots[slot].home, SlotHome::Param(_)) =>
            {
                slot
            }
            _ => {
                let slot = self.typed_slot(ty, SlotHome::Frame);
                let address = self.slot_address(slot);
                self.write(ty, address, operand);
                self.frame.windows.uncleared.push(slot);
                slot
            }
        };
        self.b.func.slots[slot].pinned = true;
        slot
    }

    /// Makes a temporary the slot of a local, which is not to be shown while it is being filled.
    pub(crate) fn take_over(&mut self, local: LocalId, slot: Slot) -> Slot {
        if self.is_source_variable(local) && self.b.func.slots[slot].home == SlotHome::Frame {
            self.effect(Op::SlotReady(slot), &[]);
        }
        slot
    }

    /// Gives a local its storage, and a debugger a way to find it.
    pub(crate) fn bind_local(&mut self, local: LocalId, storage: Storage) {
        self.locals.set(local, storage, self.b.moment());
        if !self.is_shown(local) {
            return;
        }
        let window = match storage {
            Storage::Slot(slot) => Place::Window(slot),
            Storage::Behind(address) => {
                let pointer = self.pointer_to(address);
                Place::BehindWindow(self.window(TypeId::UNSAFE_POINTER, pointer.into()))
            }
            // A captured copy, which never changes.
            _ => {
                let value = self.locate_local(local);
                Place::Window(self.window(self.body[local].ty, value))
            }
        };
        self.frame.windows.slots.insert(local, window);
    }

    /// Shows the closure of `proc` if that is a loop's body: in the body itself, or where it is
    /// made.
    pub(crate) fn show_closure(&mut self, proc: ProcId, ty: TypeId, closure: Value) {
        if self.body[proc].kind == ProcKind::RangeBody && self.shows_variables() {
            let name = if proc == self.proc { BODY_CLOSURE } else { PARENT_CLOSURE };
            let slot = self.window(ty, closure.into());
            self.frame.windows.closures.push((name, ty, slot));
        }
    }

    /// Once the procedure is lowered, clears the slots before the instruction at `position` in the
    /// entry block.
    pub(crate) fn clear_windows(&mut self, position: usize) {
        if self.frame.windows.uncleared.is_empty() {
            return;
        }
        let scratch = self.b.block();
        self.b.enter_open(scratch);
        self.b.pos = self.b.func.pos;
        for slot in std::mem::take(&mut self.frame.windows.uncleared) {
            self.clear_slot(slot);
        }
        let clearing = std::mem::take(&mut self.b.func[scratch].insts);
        self.b.terminate(Op::Unreachable, &[], &[]);
        self.b.func[Block::ENTRY].insts.splice(position..position, clearing);
    }
}
