//! What debuggers see of variables.
//!
//! Without optimization, each source variable has a pinned slot that holds it, or a pointer to it.
//! The slots are cleared on entry and kept up to date by the collector, so a variable is right
//! wherever the procedure stops. With it, a variable is traced if it has a slot anyway, or keeps
//! the values that it was defined with.

use smallvec::SmallVec;
use tuco_base::Name;
use tuco_debuginfo::Role;
use tuco_ir::{LocalId, Pragmas, ProcId, ProcKind};
use tuco_ssa::{Block, Op, Slot, SlotHome, Type, Value, Watch};
use tuco_types::TypeId;

use crate::Lower;
use crate::abi::Passed;
use crate::call::RegisterCount;
use crate::local::Storage;
use crate::memory::Operand;

// To get from the body of a range-over-func loop to the frame of its function, Delve matches these
// two variables.
const BODY_CLOSURE: &str = ".closureptr";
const PARENT_CLOSURE: &str = "#yield";

/// Each closure looks through all the locals of its function, unless that would take more steps
/// than this in all.
const MAX_SEARCH: usize = 1 << 16;

/// A variable of the source.
#[derive(Debug)]
pub struct SourceVariable {
    pub name: Name,
    pub ty: TypeId,
    pub line: u32,
    /// A parameter in registers is listed without pieces: the back end makes them from `registers`.
    pub role: Role,
    pub registers: SmallVec<[RegisterPart; 3]>,
    /// Where a parameter has its home in the argument area.
    pub offset: u32,
    pub place: Place,
}

/// Where a debugger may look for a variable.
#[derive(Clone, Debug)]
pub enum Place {
    Nowhere,
    /// A pinned slot holds it.
    Window(Slot),
    /// A pinned slot holds a pointer to it.
    BehindWindow(Slot),
    /// A slot holds it, for as long as optimized code needs that.
    Slot(Slot),
    /// It never changes, and is made of these values, each at its offset.
    Values(SmallVec<[(Watch, u32); 3]>),
}

/// The part of a parameter at `offset`, which arrives in the nth register for its type.
#[derive(Clone, Copy, Debug)]
pub struct RegisterPart {
    pub ty: Type,
    pub nth: u8,
    pub offset: u32,
}

/// The slots that show variables.
#[derive(Default)]
pub(crate) struct Windows {
    slots: rustc_hash::FxHashMap<LocalId, Place>,
    /// The closures of range-over-func loops.
    closures: Vec<(&'static str, TypeId, Slot)>,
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
            && !proc().kind.is_wrapper()
            && !proc().pragmas.contains(Pragmas::NOSPLIT)
    }

    pub(crate) fn is_shown(&self, local: LocalId) -> bool {
        let is_in_signature =
            |proc: &tuco_ir::Proc| proc.params.contains(&local) || proc.results.contains(&local);
        self.shows_variables()
            && (self.is_source_variable(local) || is_in_signature(&self.body[self.proc]))
    }

    /// Variables of inlined calls are left out.
    fn is_source_variable(&self, local: LocalId) -> bool {
        let data = &self.body[local];
        data.name != Name::EMPTY && data.name != Name::BLANK && data.pos.site.is_none()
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
        self.locals.set(local, storage);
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

    /// The parameters, the results, and the other source variables that were given storage.
    pub(crate) fn source_variables(&mut self) -> Vec<SourceVariable> {
        let proc = &self.body[self.proc];
        let mut variables = Vec::with_capacity(proc.params.len() + proc.results.len() + 8);
        let mut count = RegisterCount::default();
        for (index, &local) in proc.params.iter().enumerate() {
            let Passed { ty, in_registers, offset } = self.frame.layout.params[index];
            let role = if in_registers {
                Role::InRegisters(SmallVec::new())
            } else {
                Role::OnStack(offset)
            };
            let repr = self.repr(ty);
            let parts = if in_registers { self.reprs.parts(&repr) } else { &[] };
            let parts = parts.iter().map(|part| RegisterPart {
                ty: part.ty,
                nth: count.next(part.ty),
                offset: part.offset,
            });
            variables.push(SourceVariable {
                registers: parts.collect(),
                offset,
                ..self.source_variable(local, role)
            });
        }
        variables
            .extend(proc.results.iter().map(|&local| self.source_variable(local, Role::Result)));

        let mut locals: Vec<_> =
            self.locals.defined().filter(|&local| self.is_source_variable(local)).collect();
        locals.retain(|local| !proc.params.contains(local) && !proc.results.contains(local));
        locals.sort_unstable_by_key(|&local| (self.line_of(local), local));
        locals.dedup();
        variables
            .extend(locals.into_iter().map(|local| self.source_variable(local, self.scope(local))));
        variables.extend(self.frame.windows.closures.iter().map(|&(name, ty, slot)| {
            SourceVariable {
                name: self.cx.program.types.names.intern(name),
                ty,
                line: 0,
                role: Role::Local,
                registers: SmallVec::new(),
                offset: 0,
                place: Place::Window(slot),
            }
        }));
        if self.cx.options.optimize {
            self.forget_namesakes(&mut variables);
        }
        variables
    }

    /// A variable that was optimized away hides no other of its name, which a debugger would show
    /// in its stead. So in optimized code none of them shows a value.
    fn forget_namesakes(&self, variables: &mut [SourceVariable]) {
        let locals = self.body.locals.values();
        let is_searchable =
            locals.len() * self.body.procs.len() <= MAX_SEARCH || self.proc == ProcId::ROOT;
        let own =
            locals.iter().take_while(|_| is_searchable).filter(|local| local.owner == self.proc);
        let captured = self.body[self.proc].captures.iter().map(|&local| &self.body[local]);
        let named = own
            .chain(captured)
            .filter(|local| local.name != Name::EMPTY && local.pos.site.is_none());
        let mut names: SmallVec<[Name; 32]> = named.map(|local| local.name).collect();
        names.sort_unstable();
        for variable in variables {
            let second = names.get(names.partition_point(|&name| name < variable.name) + 1);
            if second == Some(&variable.name) || !is_searchable {
                variable.place = Place::Nowhere;
            }
        }
    }

    /// A record's lines are in the file of its function, and move with that. 0 is unknown.
    fn line_of(&self, local: LocalId) -> u32 {
        let pos = self.body[local].pos;
        if pos.file == self.body[self.proc].pos.file { pos.line() } else { 0 }
    }

    fn scope(&self, local: LocalId) -> Role {
        let data = &self.body[local];
        let proc = &self.body[self.proc];
        let last_line = data.pos.line() + data.scope_lines;
        let is_in_one_file = data.pos.file == proc.pos.file && proc.end.file == proc.pos.file;
        let is_inner = data.owner == self.proc && is_in_one_file && last_line < proc.end.line();
        if is_inner { Role::InBlock(last_line) } else { Role::Local }
    }

    fn source_variable(&mut self, local: LocalId, role: Role) -> SourceVariable {
        let data = self.body[local];
        let place = match self.locals.get(local) {
            _ if !self.cx.options.optimize => {
                self.frame.windows.slots.remove(&local).unwrap_or(Place::Nowhere)
            }
            _ if role == Role::Result || !self.is_source_variable(local) => Place::Nowhere,
            Storage::Slot(slot) => Place::Slot(slot),
            Storage::Fixed(list) if !list.is_empty() => {
                let repr = self.repr(data.ty);
                let offsets = self.reprs.parts(&repr).iter().map(|part| part.offset);
                let watches = self.locals.values[list]
                    .iter()
                    .map(|&value| self.b.func.watches.push(Some(value)));
                Place::Values(watches.zip(offsets).collect())
            }
            _ => Place::Nowhere,
        };
        SourceVariable {
            name: if data.name == Name::BLANK { Name::EMPTY } else { data.name },
            ty: data.ty,
            line: self.line_of(local),
            role,
            registers: SmallVec::new(),
            offset: 0,
            place,
        }
    }
}
