//! The tables by which Windows walks an amd64 stack, for exceptions, debuggers and profilers.
//!
//! They follow from the code and its table of stack depths, so they serve any object. A function
//! that saves the frame pointer is unwound through it. Any other gets no entry, and Windows looks
//! for its return address at SP. The format is in Microsoft's "x64 exception handling".

use rustc_hash::FxHashMap;
use tuco_obj::Abi;
use tuco_obj::format::AuxKind;

use super::{HANDLED_FUNCTION, HANDLER, Unwinding, relative};
use crate::dwarf::Linked;
use crate::error::Result;
use crate::group::Group;
use crate::program::{Program, Symbol};

const PUSH_BP: [u8; 1] = [0x55];
const MOVE_SP_TO_BP: [u8; 3] = [0x48, 0x89, 0xe5];

const VERSION: u8 = 1;
const HAS_HANDLER: u8 = 1 << 3;
const BP: u8 = 5;
/// The steps of a prologue. A register's number goes in the upper half.
const PUSH: u8 = 0;
const SET_FRAME_POINTER: u8 = 3;

pub(crate) fn tables(
    Linked { program, image, .. }: Linked<'_, '_>,
    start: u32,
) -> Result<Unwinding> {
    let handled = program.lookup(HANDLED_FUNCTION, Abi::Abi0);
    let handler = program.lookup(HANDLER, Abi::Abi0).and_then(|id| image.address(id));

    let Unwinding { mut descriptions, mut functions } = Unwinding::default();
    let mut known = FxHashMap::default();
    for &group in Group::Text.section().groups {
        for piece in &image[group].pieces {
            let Some(size) = prologue_size(program, program.symbol(piece.id))? else { continue };
            let handler = handler.filter(|_| Some(piece.id) == handled);
            let description = *known.entry((size, handler)).or_insert_with(|| {
                let address = start + descriptions.len() as u32;
                describe(size, handler, &mut descriptions);
                address
            });

            let entry = relative(image.start(group)) + piece.offset;
            let fields = [entry, entry + piece.size, description];
            functions.extend(fields.map(u32::to_le_bytes).as_flattened());
        }
    }
    Ok(Unwinding { descriptions, functions })
}

/// Where the frame pointer has been set, if that is the first thing that moves SP.
fn prologue_size(program: &Program<'_>, function: Symbol<'_, '_>) -> Result<Option<u8>> {
    let mut depths = program.pc_table(function, AuxKind::PcSp)?;
    let pushed = depths.find(|(_, depth)| *depth > 0).map(|(pcs, _)| pcs.start as usize);
    let halves = pushed.and_then(|pc| function.data().split_at_checked(pc));
    let halves = halves
        .filter(|(before, after)| before.ends_with(&PUSH_BP) && after.starts_with(&MOVE_SP_TO_BP));
    Ok(halves.and_then(|(before, _)| (before.len() + MOVE_SP_TO_BP.len()).try_into().ok()))
}

fn describe(prologue_size: u8, handler: Option<u64>, out: &mut Vec<u8>) {
    // Each step comes with the offset at which it has been done, the last step first.
    let pushed = prologue_size - MOVE_SP_TO_BP.len() as u8;
    let steps = [[prologue_size, SET_FRAME_POINTER], [pushed, BP << 4 | PUSH]];
    let flags = if handler.is_some() { HAS_HANDLER } else { 0 };

    out.extend([flags | VERSION, prologue_size, steps.len() as u8, BP]);
    out.extend(steps.as_flattened());
    out.extend(handler.into_iter().flat_map(|address| relative(address).to_le_bytes()));
}
