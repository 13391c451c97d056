//! What the linker needs to know about a machine.

pub(crate) mod amd64;
pub(crate) mod arm64;
pub(crate) mod wasm;

use std::ops::Range;

use gimli::Encoding;
use gimli::write::{CommonInformationEntry, FrameDescriptionEntry};
use tuco_obj::RelocKind;

use crate::fixup::FixupKind;
use crate::group::Place;
use crate::layout::Generated;
use crate::relocate::{Refusal, Site};

pub(crate) struct Deferred {
    pub kind: FixupKind,
    /// For the four bytes that follow, where two instructions share a value.
    pub next: Option<FixupKind>,
    pub addend: i64,
}

/// For a machine whose calls cannot span the whole of a program.
pub(crate) struct FarCalls {
    /// The least distance that is too far.
    pub reach: u64,
    /// Code that jumps to a place plus an addend. It changes no register that a call may need.
    pub trampoline: fn(Place, i64) -> Generated,
}

pub(crate) struct Arch {
    /// The bytes that a call instruction itself puts on the stack.
    pub call_size: i64,
    /// Whether assembly and Go call alike, so that assembly has no need of wrappers.
    pub has_one_abi: bool,
    /// The bytes below SP that a function may use.
    pub red_zone: i64,
    /// The relocation of a direct call or tail call.
    pub direct_call: RelocKind,
    /// How far into its instruction that relocation lies.
    pub direct_call_offset: u32,
    pub far_calls: Option<FarCalls>,
    /// The size of the shortest instruction, in which pc tables count.
    pub pc_quantum: u8,
    /// How far above the caller's SP the first stack argument lies.
    pub arguments_offset: u8,
    /// Fills the gaps between functions, and should fault if it is run.
    pub code_padding: u8,
    /// Even the end of the last symbol must lie below this address.
    pub address_limit: u64,
    /// Whether the processor extends an address in an instruction by its sign.
    pub has_signed_addresses: bool,
    /// Whether this linker can apply the relocations of a C compiler's objects by itself.
    pub takes_native_objects: bool,
    /// Applies a relocation of a kind that not every machine has, to the bytes that it covers.
    pub relocate: fn(Site, &mut [u8]) -> Result<(), Refusal>,
    /// How an external linker does the same to a field of so many bytes.
    pub defer: fn(Site, usize) -> Result<Deferred, Refusal>,
    /// Makes code that loads `g`'s offset from a slot use the constant that the offset is in an
    /// executable. The relocation's field ends the bytes given.
    pub fix_thread_offset: fn(&mut [u8], i64) -> Result<(), Refusal>,
    /// If it can, makes code that loads an address from a slot compute that address. The bytes
    /// given end where the relocation's field starts.
    pub drop_slot: fn(&mut [u8]) -> bool,
    /// The reverse, for a relocation whose field ends the bytes given. Returns the kind that
    /// reaches the slot.
    pub use_slot: fn(RelocKind, &mut [u8]) -> Option<RelocKind>,
    /// Code that jumps to the address in a slot. It is aligned to its size.
    pub stub: fn(Place) -> Generated,
    /// Code that jumps to the second place, with the first as its argument in C's convention. A
    /// machine without plugins needs none.
    pub pass_address: Option<fn(Place, Place) -> Generated>,
    /// For `.debug_frame`: how to find the caller from a function's first instruction.
    pub describe_entry: fn(Encoding) -> CommonInformationEntry,
    /// DWARF's numbers for the registers that may hold variables. No call preserves them.
    pub variable_registers: &'static [Range<u16>],
    /// The same from a pc on, where SP is `depth` bytes from where it was on entry.
    pub describe_depth: fn(&mut FrameDescriptionEntry, u32, i32),
}
