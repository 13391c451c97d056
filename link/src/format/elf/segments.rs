//! The program headers: how the kernel and the system's loader map an executable.

use std::ops::Range;

use object::elf::{self, ProgramHeader64};
use object::{LittleEndian as LE, U32, U64};

use super::headers::{FILE_HEADER_SIZE, is_note};
use super::{BASE_ADDRESS, NOTE_ALIGN, TABLE_ALIGN};
use crate::group::{Group, SECTIONS, Section, Segment};
use crate::layout::Image;
use crate::linkage::Linkage;
use crate::mode::Product;

pub(super) const PROGRAM_HEADER_SIZE: u64 = size_of::<ProgramHeader64<LE>>() as u64;
/// The headers themselves, the notes, three loads and the stack.
const MAX_STATIC_HEADERS: u64 = 6;
/// The loader's path and index, thread storage, a fourth load and its protection.
const MAX_LOADER_HEADERS: u64 = 5;

/// The room for the file's header and these.
pub(super) fn front_size(product: Product) -> u64 {
    let for_loader = if product == Product::Dynamic { MAX_LOADER_HEADERS } else { 0 };
    FILE_HEADER_SIZE + (MAX_STATIC_HEADERS + for_loader) * PROGRAM_HEADER_SIZE
}

/// The plan's segment for a section, changed by whether there is a loader and what it writes.
pub(super) fn segment_of(section: &Section, product: Product, linkage: &Linkage) -> Segment {
    match section.segment {
        Segment::Protected if product != Product::Dynamic => Segment::ReadOnly,
        Segment::ReadOnly if linkage.has_changing_constants => Segment::Protected,
        segment => segment,
    }
}

/// The addresses from the first chosen section to the end of the last.
pub(super) fn span(image: &Image, is_chosen: impl Fn(&Section) -> bool) -> Range<u64> {
    let ranges = SECTIONS
        .iter()
        .filter(|section| is_chosen(section))
        .map(|section| image.section_range(section));
    ranges.reduce(|first, last| first.start..last.end).unwrap_or_default()
}

pub(super) fn program_headers(
    image: &Image,
    product: Product,
    page_size: u64,
) -> Vec<ProgramHeader64<LE>> {
    let is_dynamic = product == Product::Dynamic;
    let whole = |kind, flags, group: Group| {
        let memory = image.section_range(group.section());
        let file_end = if group.is_in_file() { memory.end } else { memory.start };
        header(kind, flags, memory, file_end, image.section_align(group.section()))
    };

    let mut headers = Vec::new();
    if is_dynamic {
        headers.push(whole(elf::PT_INTERP, 0, Group::LoaderPath));
    }
    let notes = span(image, is_note);
    if !notes.is_empty() {
        headers.push(header(elf::PT_NOTE, 0, notes.clone(), notes.end, NOTE_ALIGN));
    }

    let mut protected = None;
    for (segment, flags) in [
        (Segment::Code, elf::PF_X),
        (Segment::ReadOnly, 0),
        (Segment::Protected, elf::PF_W),
        (Segment::Writable, elf::PF_W),
    ] {
        let is_member =
            |section: &Section| segment_of(section, product, image.linkage()) == segment;
        let mut memory = span(image, is_member);
        let mut file_end = span(image, |section| is_member(section) && section.is_in_file()).end;
        match segment {
            _ if memory.is_empty() => continue,
            Segment::Code => memory.start = BASE_ADDRESS,
            Segment::Protected => {
                // The loader protects only whole pages.
                memory.end = memory.end.next_multiple_of(page_size);
                file_end = memory.end;
                protected = Some(header(elf::PT_GNU_RELRO, 0, memory.clone(), file_end, 1));
            }
            Segment::ReadOnly | Segment::Writable => {}
        }
        headers.push(header(elf::PT_LOAD, flags, memory, file_end, page_size));
    }

    if is_dynamic {
        headers.push(whole(elf::PT_DYNAMIC, elf::PF_W, Group::LoaderIndex));
        headers.push(whole(elf::PT_TLS, 0, Group::ThreadLocal));
    }
    headers.push(header(elf::PT_GNU_STACK, elf::PF_W, 0..0, 0, 8));
    headers.extend(protected);

    // The entry that describes this table must come first.
    let start = BASE_ADDRESS + FILE_HEADER_SIZE;
    let end = start + (headers.len() as u64 + 1) * PROGRAM_HEADER_SIZE;
    headers.insert(0, header(elf::PT_PHDR, 0, start..end, end, TABLE_ALIGN));
    headers
}

/// Everything may be read, whatever else `flags` allows.
fn header(
    kind: u32,
    flags: u32,
    memory: Range<u64>,
    file_end: u64,
    align: u64,
) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, elf::PF_R | flags),
        p_offset: U64::new(LE, memory.start.saturating_sub(BASE_ADDRESS)),
        p_vaddr: U64::new(LE, memory.start),
        p_paddr: U64::new(LE, memory.start),
        p_filesz: U64::new(LE, file_end - memory.start),
        p_memsz: U64::new(LE, memory.end - memory.start),
        p_align: U64::new(LE, align),
    }
}
