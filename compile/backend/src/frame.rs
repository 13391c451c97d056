//! Lays out the frame.
//!
//! Spilled webs and slots that are never live together share a room. From the top: the saved frame
//! pointer, rooms that ever hold a pointer (so the stack maps are short), the other rooms, and the
//! arguments of calls. Within each group the small rooms lie nearest the frame's ends: at the top
//! for short maps, and by SP for one-byte offsets.

use std::ops::Range;

use tuco_base::{IdVec, define_id};
use tuco_ssa::{Func, Slot, SlotHome, Type};

use crate::alloc::Allocation;
use crate::live::{Liveness, Span, merge_into, overlap};
use crate::mir::{Code, Kind, VReg};
use crate::reg::{Arguments, Reg};
use crate::{FrameTooLarge, Machine};

pub(crate) const MAX_SIZE: u64 = 1 << 30;
/// How many rooms a tenant looks at before it takes a new one.
const ROOMS_TRIED: usize = 256;
/// A pointer in a larger room that has none would lengthen every stack map.
const MAX_MIXED_ROOM: u32 = 64;

define_id!(pub struct Room = "room");

/// An address in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// Negative: below the saved frame pointer.
    Local(i32),
    /// In the caller's argument area.
    Arg(i32),
}

#[derive(Clone, Copy)]
pub struct RoomData {
    pub position: Position,
    /// A multiple of 8, except for the home of a narrow parameter.
    pub size: u32,
    pub holds_pointers: bool,
    /// It is one word, which holds a pointer or nothing of use.
    pub holds_only_pointers: bool,
}

/// A register parameter that the function reads.
#[derive(Clone, Copy)]
pub struct Param {
    pub vreg: VReg,
    pub reg: Reg,
    pub ty: Type,
    pub home: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Web(VReg),
    Slot(Slot),
}

struct Tenant {
    owner: Owner,
    size: u32,
    holds_pointers: bool,
    spans: Range<usize>,
}

#[derive(Default)]
pub struct Frame {
    /// Bytes between SP and the saved frame pointer.
    pub size: i32,
    /// Bytes at the top that may hold pointers.
    pub pointer_bytes: i32,
    pub rooms: IdVec<Room, RoomData>,
    pub web_rooms: IdVec<VReg, Option<Room>>,
    /// `None` for a slot that nothing uses.
    pub slot_rooms: IdVec<Slot, Option<Room>>,
    pub parking: Option<Room>,
    /// Whether a spill slot may lie in the room of a slot.
    pub mixes_slots_and_spills: bool,
    pub params: Vec<Param>,

    web_spans: Vec<(VReg, Span, bool)>,
    spans: Vec<Span>,
    tenants: Vec<Tenant>,
    /// When each shared room is occupied.
    bookings: Vec<(Room, Vec<Span>)>,
    order: Vec<Room>,
}

impl Frame {
    pub fn lay_out<M: Machine>(
        &mut self,
        func: &Func,
        code: &Code<M>,
        live: &Liveness,
        allocation: &Allocation<M>,
    ) -> Result<(), FrameTooLarge> {
        self.rooms.clear();
        self.spans.clear();
        self.web_rooms.reset(code.vregs.len(), None);
        self.slot_rooms.reset(func.slots.len(), None);
        self.find_params(func, code, allocation);
        self.add_webs(code, live, allocation);
        self.add_slots(func, live);
        self.share_rooms();
        let largest = || code.vregs.values().iter().map(|data| data.ty.size()).fold(8, u32::max);
        self.parking = allocation.uses_parking.then(|| self.add_local(largest(), false));
        let calls = live.calls.iter().filter_map(|&index| match code.insts[index as usize].kind {
            Kind::Call(call) => Some(&func.calls[call]),
            _ => None,
        });
        self.place_rooms(
            func,
            calls.map(|call| u64::from(call.args_size).next_multiple_of(8)).max().unwrap_or(0),
        )?;
        self.keep_objects_off_sp(func, live);
        Ok(())
    }

    /// Go's record of a panic holds frames' SPs as pointers. The collector would follow one into a
    /// stack object that starts there, even before it is initialized.
    fn keep_objects_off_sp(&mut self, func: &Func, live: &Liveness) {
        let starts_at_sp = |room: Room| self.rooms[room].position == Position::Local(-self.size);
        let mut objects = func.slots.ids().filter(|&slot| live.is_stack_object(func, slot));
        if objects.any(|slot| self.slot_rooms[slot].is_some_and(starts_at_sp)) {
            self.size += 8;
        }
    }

    pub fn web(&self, web: VReg) -> RoomData {
        self.rooms[self.web_rooms[web].expect("a value is stored before it is loaded")]
    }

    pub fn slot(&self, slot: Slot) -> Position {
        self.rooms[self.slot_rooms[slot].expect("a slot in use has a room")].position
    }

    fn add_local(&mut self, size: u32, holds_pointers: bool) -> Room {
        self.rooms.push(RoomData {
            position: Position::Local(0),
            size,
            holds_pointers,
            holds_only_pointers: false,
        })
    }

    /// A parameter's home is its spill slot.
    fn find_params<M: Machine>(&mut self, func: &Func, code: &Code<M>, allocation: &Allocation<M>) {
        self.params.clear();
        let mut registers = Arguments::<M>::default();
        for param in &func.params {
            let reg = registers.next(param.ty);
            let Some(written) =
                code.operands_of(0).iter().find(|operand| operand.fixed == Some(reg))
            else {
                continue;
            };
            self.params.push(Param { vreg: written.vreg, reg, ty: param.ty, home: param.home });
            let room = RoomData {
                position: Position::Arg(param.home as i32),
                size: param.ty.size(),
                holds_pointers: true,
                holds_only_pointers: param.ty == Type::Ptr,
            };
            self.web_rooms[allocation.web[written.vreg]] = Some(self.rooms.push(room));
        }
    }

    fn add_webs<M: Machine>(
        &mut self,
        code: &Code<M>,
        live: &Liveness,
        allocation: &Allocation<M>,
    ) {
        let homeless = |vreg| {
            Some(allocation.web[vreg])
                .filter(|&web| allocation.spilled[web] && self.web_rooms[web].is_none())
        };
        for (vreg, data) in code.vregs.iter() {
            if let Some(web) = homeless(vreg) {
                self.web_spans
                    .extend(live.spans(vreg).iter().map(|&span| (web, span, data.ty == Type::Ptr)));
            }
        }

        // A phi's room is written on an edge, while the values that end there have yet to be read.
        for (block, data) in code.blocks.iter() {
            for web in code.phis_of(block).iter().filter_map(|phi| homeless(phi.result)) {
                let ends = data.preds.iter().map(|&pred| code.blocks[pred].end());
                self.web_spans.extend(ends.map(|end| (web, Span { start: end - 1, end }, false)));
            }
        }

        self.web_spans.sort_unstable();
        for group in self.web_spans.chunk_by(|a, b| a.0 == b.0) {
            let first = self.spans.len();
            for &(_, span, _) in group {
                match self.spans[first..].last_mut() {
                    Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
                    _ => self.spans.push(span),
                }
            }

            let holds_pointers = group.iter().any(|entry| entry.2);
            self.tenants.push(Tenant {
                owner: Owner::Web(group[0].0),
                size: code.vregs[group[0].0].ty.size().max(8),
                holds_pointers,
                spans: first..self.spans.len(),
            });
        }
        self.web_spans.clear();
    }

    fn add_slots(&mut self, func: &Func, live: &Liveness) {
        for (slot, data) in func.slots.iter() {
            let spans = live.slot_spans(slot);
            let holds_pointers = !data.pointers.is_empty();
            let size = data.size.max(1).checked_next_multiple_of(8).unwrap_or(u32::MAX);
            self.slot_rooms[slot] = match data.home {
                SlotHome::Param(offset) | SlotHome::Result(offset) => {
                    Some(self.rooms.push(RoomData {
                        position: Position::Arg(offset as i32),
                        size,
                        holds_pointers,
                        holds_only_pointers: false,
                    }))
                }
                // Nobody knows how long a pointer to it lives.
                SlotHome::Frame if data.pinned || live.escapes[slot] => {
                    Some(self.add_local(size, holds_pointers))
                }
                SlotHome::Frame if spans.is_empty() => None,
                SlotHome::Frame => {
                    let first = self.spans.len();
                    self.spans.extend_from_slice(spans);
                    self.tenants.push(Tenant {
                        owner: Owner::Slot(slot),
                        size,
                        holds_pointers,
                        spans: first..self.spans.len(),
                    });
                    None
                }
            };
        }
    }

    /// First fit, largest tenants first.
    fn share_rooms(&mut self) {
        let mut tenants = std::mem::take(&mut self.tenants);
        tenants.sort_unstable_by_key(|tenant| {
            (!tenant.size, !tenant.holds_pointers, self.spans[tenant.spans.start], tenant.owner)
        });
        let is_slot = |tenant: &Tenant| matches!(tenant.owner, Owner::Slot(_));
        self.mixes_slots_and_spills = tenants.iter().any(is_slot) && !tenants.iter().all(is_slot);

        let mut booked = 0;
        let mut cursor = 0;
        for tenant in tenants.drain(..) {
            let spans = &self.spans[tenant.spans];
            // Pointers that are spilled keep to themselves, so that a dead one can be adjusted.
            let is_pointer = tenant.holds_pointers && matches!(tenant.owner, Owner::Web(_));
            let fits = |&index: &usize| {
                let room = &self.rooms[self.bookings[index].0];
                let taken = &self.bookings[index].1;
                (room.holds_pointers || !tenant.holds_pointers || room.size <= MAX_MIXED_ROOM)
                    && !overlap(taken, spans)
                    && room.holds_only_pointers == is_pointer
            };
            let found =
                (0..booked.min(ROOMS_TRIED)).map(|step| (cursor + step) % booked).find(fits);
            if booked > ROOMS_TRIED {
                cursor = found.unwrap_or(cursor + ROOMS_TRIED) % booked;
            }

            let index = found.unwrap_or_else(|| {
                let room = self.rooms.push(RoomData {
                    position: Position::Local(0),
                    size: tenant.size,
                    holds_pointers: false,
                    holds_only_pointers: is_pointer,
                });
                self.bookings.resize(self.bookings.len().max(booked + 1), (room, Vec::new()));
                self.bookings[booked].0 = room;
                self.bookings[booked].1.clear();
                booked += 1;
                booked - 1
            });
            let (room, taken) = &mut self.bookings[index];
            merge_into(taken, spans);
            self.rooms[*room].holds_pointers |= tenant.holds_pointers;
            match tenant.owner {
                Owner::Web(web) => self.web_rooms[web] = Some(*room),
                Owner::Slot(slot) => self.slot_rooms[slot] = Some(*room),
            }
        }
        self.tenants = tenants;
    }

    fn place_rooms(&mut self, func: &Func, callee_args: u64) -> Result<(), FrameTooLarge> {
        self.order.clear();
        self.order.extend(
            self.rooms
                .ids()
                .filter(|&room| matches!(self.rooms[room].position, Position::Local(_))),
        );
        let locals = self.order.iter().map(|&room| u64::from(self.rooms[room].size)).sum();
        if locals + callee_args >= MAX_SIZE || u64::from(func.args_size) >= MAX_SIZE {
            return Err(FrameTooLarge { locals, args: func.args_size.into(), callee_args });
        }

        self.order.sort_unstable_by_key(|&room| {
            let RoomData { size, holds_pointers, .. } = self.rooms[room];
            (!holds_pointers, if holds_pointers { size } else { !size }, room)
        });
        self.size = 0;
        self.pointer_bytes = 0;
        for &room in &self.order {
            let room = &mut self.rooms[room];
            self.size += room.size as i32;
            room.position = Position::Local(-self.size);
            if room.holds_pointers {
                self.pointer_bytes = self.size;
            }
        }
        self.size += callee_args as i32;
        Ok(())
    }
}
