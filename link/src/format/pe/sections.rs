//! The table of sections. Windows wants them side by side, in memory and in the file.

use std::ops::Range;

use object::pe;

use super::{BASE_ADDRESS, PAGE_SIZE, relative};
use crate::format::{Part, Placement};
use crate::group::{Group, Place, SECTIONS, Section, SectionId, Segment};
use crate::layout::{Image, Layout};

pub(super) const FILE_ALIGN: u64 = 512;
/// Room for the headers, with twice as many sections as we write.
pub(super) const FRONT_SIZE: u64 = 4 * FILE_ALIGN;

const CODE: u32 = pe::IMAGE_SCN_CNT_CODE | pe::IMAGE_SCN_MEM_READ | pe::IMAGE_SCN_MEM_EXECUTE;
pub(super) const READ_ONLY: u32 = pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ;
pub(super) const WRITABLE: u32 = READ_ONLY | pe::IMAGE_SCN_MEM_WRITE;
pub(super) const DISCARDABLE: u32 = READ_ONLY | pe::IMAGE_SCN_MEM_DISCARDABLE;

/// A section of the file that holds a run of the plan's.
#[derive(PartialEq, Eq)]
pub(super) struct Holder {
    pub name: &'static str,
    flags: u32,
}

/// Tools take the start of `.text` for that of Go's code, so the build id stands apart.
pub(super) fn holder(section: &Section) -> Holder {
    let (name, flags) = match section.segment {
        _ if section.id == SectionId::GoBuildId => (".go.id", READ_ONLY),
        Segment::Code => (".text", CODE),
        Segment::ReadOnly | Segment::Protected => (".rdata", READ_ONLY),
        Segment::Writable => (".data", WRITABLE),
    };
    Holder { name, flags }
}

fn runs() -> impl Iterator<Item = &'static [Section]> {
    SECTIONS.chunk_by(|a, b| holder(a) == holder(b))
}

/// Where the first section starts.
const FIRST: Placement = Placement { address: BASE_ADDRESS + PAGE_SIZE, file_offset: FRONT_SIZE };

/// Where the next section starts, after one of these sizes.
fn after(start: Placement, size: u64, stored_size: u64) -> Placement {
    Placement {
        address: start.address + size.next_multiple_of(PAGE_SIZE),
        file_offset: start.file_offset + stored_size.next_multiple_of(FILE_ALIGN),
    }
}

pub(super) fn place(layout: &Layout) -> Vec<Placement> {
    let mut placements = Vec::new();
    let mut start = FIRST;
    for run in runs() {
        let mut size = 0;
        let mut stored_size = 0;
        for section in run {
            let address = (start.address + size).next_multiple_of(layout.section_align(section));
            let offset = address - start.address;
            placements.push(Placement { address, file_offset: start.file_offset + offset });

            size = offset + layout.section_size(section);
            if section.is_in_file() {
                stored_size = size;
            }
        }
        start = after(start, size, stored_size);
    }
    placements
}

/// The relative addresses of a group.
pub(super) fn span(image: &Image, group: Group) -> Range<u32> {
    relative(image.start(group))..relative(image.address_of(Place::End(group)))
}

pub(super) struct Header {
    pub name: String,
    pub flags: u32,
    pub start: Placement,
    pub size: u64,
    /// With its padding.
    pub stored_size: u64,
}

pub(super) struct Sections {
    pub headers: Vec<Header>,
    /// Where each table is that the system looks for.
    pub directories: [Range<u32>; pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES],
    /// The contents of those that follow the image.
    pub parts: Vec<Part<'static>>,
    pub next: Placement,
}

impl Sections {
    pub fn of_image(image: &Image) -> Self {
        let mut sections = Self {
            headers: Vec::new(),
            directories: Default::default(),
            parts: Vec::new(),
            next: FIRST,
        };
        for run in runs() {
            let start = sections.next.address;
            let size_to = |section: &Section| image.section_range(section).end - start;
            let size = run.last().map_or(0, size_to);
            let stored_size = run.iter().rfind(|section| section.is_in_file()).map_or(0, size_to);
            let Holder { name, flags } = holder(&run[0]);
            sections.add_header(name, flags, size, stored_size);
        }
        sections
    }

    pub fn next_address(&self) -> u32 {
        relative(self.next.address)
    }

    pub fn next_offset(&self) -> u32 {
        self.next.file_offset as u32
    }

    /// Adds a section unless it is empty, and returns its relative addresses.
    pub fn add(&mut self, name: &str, flags: u32, mut bytes: Vec<u8>) -> Range<u32> {
        let size = bytes.len() as u64;
        if size == 0 {
            return 0..0;
        }

        let start = self.next;
        self.add_header(name, flags, size, size);
        bytes.resize(size.next_multiple_of(FILE_ALIGN) as usize, 0);
        self.parts.push((start.file_offset, bytes.into()));
        relative(start.address)..relative(start.address + size)
    }

    fn add_header(&mut self, name: &str, flags: u32, size: u64, stored_size: u64) {
        if size == 0 {
            return;
        }

        let start = self.next;
        self.next = after(start, size, stored_size);
        let stored_size = self.next.file_offset - start.file_offset;
        self.headers.push(Header { name: name.into(), flags, start, size, stored_size });
    }

    /// The number of the section that holds `group`, counted from 1, and its address.
    pub fn holding(&self, group: Group) -> Option<(u16, u64)> {
        let name = holder(group.section()).name;
        let position = self.headers.iter().position(|header| header.name == name)?;
        Some((position as u16 + 1, self.headers[position].start.address))
    }
}
