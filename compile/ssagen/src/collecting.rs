//! Slices that are built up with `append` and then handed on, as in
//! `var s []T; for ... { s = append(s, x) }; return s`.
//!
//! Such a slice escapes, but until it is handed on nothing else refers to its elements. So it
//! starts in the frame, and moves to the heap just before that one statement, which saves the first
//! few reallocations.

use smallvec::{SmallVec, smallvec};
use tuco_ir::{Block, Body, Builtin, ExprId, ExprKind, LocalFlags, LocalId, StmtId, StmtKind};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Slot, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::Operand;
use crate::slice::SMALL_BUFFER;

/// Each candidate is looked for at every mention of a local, so a procedure has only a few.
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Collector {
    local: LocalId,
    /// How many loops are around its definition.
    depth: u32,
    /// Appends, with one in a loop counting twice.
    appends: u32,
    /// The statement that lets anything else see the slice.
    handover: Option<StmtId>,
    reads_capacity: bool,
    is_spoilt: bool,
    buffer: Option<Slot>,
}

pub(crate) type Collectors = SmallVec<[Collector; 2]>;

/// Finds the collectors of a procedure in which no jump goes backwards.
struct Search<'a> {
    body: &'a Body,
    found: Collectors,
}

impl Search<'_> {
    fn candidate(&mut self, expr: ExprId) -> Option<&mut Collector> {
        let ExprKind::Local(local) = self.body[expr].kind else { return None };
        self.found.iter_mut().find(|collector| collector.local == local)
    }

    fn block(&mut self, block: Block, depth: u32, is_eligible: &impl Fn(LocalId) -> bool) {
        let body = self.body;
        for &stmt in &body[block] {
            match body[stmt].kind {
                StmtKind::Define(local, value) if matches!(body[value].kind, ExprKind::Zero) => {
                    if self.found.len() < MAX_CANDIDATES && is_eligible(local) {
                        let (handover, buffer) = (None, None);
                        self.found.push(Collector {
                            local,
                            depth,
                            appends: 0,
                            handover,
                            reads_capacity: false,
                            is_spoilt: false,
                            buffer,
                        });
                    }
                }
                _ if self.found.is_empty() => {}
                StmtKind::Assign(place, value) if self.candidate(place).is_some() => {
                    self.assignment(place, value, stmt, depth)
                }
                StmtKind::Range { subject, .. } if self.candidate(subject).is_some() => {}
                _ => body.for_each_expr(stmt, |expr| self.expr(expr, stmt, depth)),
            }
            let is_loop = matches!(body[stmt].kind, StmtKind::Loop(_) | StmtKind::Range { .. });
            body.blocks(stmt)
                .into_iter()
                .for_each(|inner| self.block(inner, depth + u32::from(is_loop), is_eligible));
        }
    }

    fn assignment(&mut self, place: ExprId, value: ExprId, stmt: StmtId, depth: u32) {
        let body = self.body;
        let collector = self.candidate(place).expect("the caller found it");
        match body[value].kind {
            ExprKind::Builtin(Builtin::Append, args)
                if matches!(body[body[args][0]].kind, ExprKind::Local(local) if local == collector.local)
                    && !body.is_on_stack(value) =>
            {
                collector.appends += 1 + u32::from(depth > collector.depth);
                body[args][1..].iter().for_each(|&arg| self.expr(arg, stmt, depth));
            }
            _ => {
                collector.is_spoilt = true;
                self.expr(value, stmt, depth);
            }
        }
    }

    fn expr(&mut self, expr: ExprId, stmt: StmtId, depth: u32) {
        let body = self.body;
        if let Some(collector) = self.candidate(expr) {
            collector.is_spoilt |=
                depth != collector.depth || *collector.handover.get_or_insert(stmt) != stmt;
            return;
        }
        match body[expr].kind {
            ExprKind::Index(slice, index) if self.candidate(slice).is_some() => {
                self.expr(index, stmt, depth)
            }
            ExprKind::Builtin(builtin @ (Builtin::Len | Builtin::Cap), args)
                if let Some(collector) = self.candidate(body[args][0]) =>
            {
                collector.reads_capacity |= builtin == Builtin::Cap;
            }
            // This would grow into the buffer, and the result is not the collector.
            ExprKind::Builtin(Builtin::Append | Builtin::AppendSlice, args) => {
                self.candidate(body[args][0])
                    .into_iter()
                    .for_each(|collector| collector.is_spoilt = true);
                body[args].iter().for_each(|&arg| self.expr(arg, stmt, depth));
            }
            // As with gc, a pointer to an element keeps the slice out of the frame, and so gives it
            // the heap's capacities.
            ExprKind::AddressOf(place) => body.walk_expr(place, &mut |inner| {
                self.candidate(inner).into_iter().for_each(|collector| collector.is_spoilt = true);
            }),
            _ => body.for_each_operand(expr, |operand| self.expr(operand, stmt, depth)),
        }
    }
}

impl Lower<'_> {
    pub(crate) fn find_collectors(&self) -> Collectors {
        let (body, types) = (self.body, self.cx.program.types);
        let is_eligible = |local: LocalId| {
            body[local].flags.contains(LocalFlags::REASSIGNED)
                && !body[local]
                    .flags
                    .intersects(LocalFlags::ADDRESS_TAKEN | LocalFlags::HEAP | LocalFlags::CAPTURED)
                && matches!(*types.underlying_kind(body[local].ty), tuco_types::TypeKind::Slice(elem) if (1..=SMALL_BUFFER).contains(&types.size_of(elem)))
        };
        let mut search = Search { body, found: Collectors::new() };
        search.block(body[self.proc].body, 0, &is_eligible);
        search.found.retain(|collector| {
            collector.appends > 1 && collector.handover.is_some() && !collector.is_spoilt
        });
        search.found
    }

    fn buffer_shape(&mut self, local: LocalId) -> (TypeId, u64) {
        let elem = self.repr(self.body[local].ty).elem;
        (elem, SMALL_BUFFER / self.repr(elem).size)
    }

    /// Runs before each statement: sets up the buffer of a collector that it defines, and moves one
    /// that it hands on.
    pub(crate) fn prepare_collectors(&mut self, stmt: StmtId) {
        for index in 0..self.frame.collectors.len() {
            let collector = self.frame.collectors[index];
            if matches!(self.body[stmt].kind, StmtKind::Define(local, _) if local == collector.local)
            {
                let (elem, room) = self.buffer_shape(collector.local);
                self.frame.collectors[index].buffer =
                    Some(self.temporary(self.array_type(elem, room), Operand::Zero));
            } else if let Some(buffer) =
                collector.buffer.filter(|_| collector.handover == Some(stmt))
            {
                self.move_to_heap(collector, buffer);
            }
        }
    }

    fn move_to_heap(&mut self, collector: Collector, buffer: Slot) {
        let (ty, (elem, _)) = (self.body[collector.local].ty, self.buffer_shape(collector.local));
        let place = self.locate_local(collector.local);
        let (slice, buffer) = (self.parts(ty, place.clone()), self.slot_address(buffer).base);
        let is_in_frame = self.compare(Cond::Eq, slice[0], buffer);
        self.when(is_in_frame, Likely::Unknown, |this| {
            let repr = this.repr(elem);
            let function = match (repr.has_pointers, collector.reads_capacity) {
                (true, true) => Entry::moveSlice,
                (true, false) => Entry::moveSliceNoCap,
                (false, true) => Entry::moveSliceNoScan,
                (false, false) => Entry::moveSliceNoCapNoScan,
            };
            let kind = if repr.has_pointers {
                this.layout_descriptor(elem)
            } else {
                this.int(repr.size as i64)
            };
            let args = [kind, slice[0], slice[1], slice[2]];
            let moved =
                this.call_runtime(function, &args[..3 + usize::from(collector.reads_capacity)]);
            this.write_place(ty, place, Operand::Scalars(moved));
        });
    }

    /// Grows `slice`, the value of `source`, to `len` elements if `source` is a collector.
    pub(crate) fn grow_collector(
        &mut self,
        source: ExprId,
        slice: &[Value],
        len: Value,
        count: Value,
    ) -> Option<Scalars> {
        let ExprKind::Local(local) = self.body[source].kind else { return None };
        let collector = *self.frame.collectors.iter().find(|collector| collector.local == local)?;
        let ((elem, room), buffer) =
            (self.buffer_shape(local), self.slot_address(collector.buffer?).base);
        let args = [
            slice[0],
            len,
            slice[2],
            count,
            self.layout_descriptor(elem),
            buffer,
            self.int(room as i64),
        ];
        // A capacity that the program can see grows in the runtime's usual steps.
        if collector.reads_capacity {
            return Some(self.call_runtime(Entry::growsliceBuf, &args));
        }
        let fits = self.known(count).is_some_and(|count| count as u64 <= room);
        let is_first = if fits {
            self.compare_with(Cond::Eq, slice[2], 0)
        } else {
            self.constant(Type::BOOL, 0)
        };
        let on_heap = |this: &mut Self| this.call_runtime(Entry::growslice, &args[..5]);
        Some(self.choose(is_first, Likely::Unknown, |_| smallvec![buffer, len, args[6]], on_heap))
    }
}
