//! The front of the file. `object`'s writer wants a whole file in order, so only its types serve.

use object::pe::{
    self, ImageDataDirectory, ImageDosHeader, ImageFileHeader, ImageNtHeaders64,
    ImageOptionalHeader64, ImageSectionHeader,
};
use object::{LittleEndian as LE, U16, U32, U64, bytes_of};

use super::sections::{FILE_ALIGN, FRONT_SIZE, Header, Sections};
use super::{BASE_ADDRESS, PAGE_SIZE, Pe, relative};
use crate::dwarf::Linked;
use crate::error::{LinkError, Result};

/// Windows loads nothing larger.
const MAX_IMAGE_SIZE: u64 = 0x7700_0000;
/// Every thread gets this much, since the system's own functions run on it.
const STACK_SIZE: u64 = 2 << 20;
const HEAP_SIZE: u64 = 1 << 20;
/// Some of Windows's interfaces refuse a program with an older version.
const LINKER_VERSION: u8 = 3;

/// What the headers say that does not depend on the sections.
pub(super) struct Traits {
    machine: u16,
    entry: u64,
    is_movable: bool,
    has_console: bool,
    system_version: (u16, u16),
}

impl Traits {
    pub fn new(format: &Pe, Linked { program, marks, image, options, .. }: Linked<'_, '_>) -> Self {
        Self {
            machine: format.machine,
            entry: image.address(marks.entry).unwrap_or(BASE_ADDRESS),
            is_movable: program.mode.build.is_movable(),
            has_console: !options.is_gui,
            system_version: program.release.windows_version,
        }
    }
}

pub(super) fn write(
    traits: &Traits,
    sections: &Sections,
    symbols_offset: u32,
    symbol_count: u32,
) -> Result<Vec<u8>> {
    let size = sections.next.address - BASE_ADDRESS;
    if size > MAX_IMAGE_SIZE {
        return Err(LinkError::new(format_args!(
            "program too large: it would take {size} bytes, but Windows loads at most \
             {MAX_IMAGE_SIZE}"
        )));
    }

    let mut flags = pe::IMAGE_FILE_EXECUTABLE_IMAGE | pe::IMAGE_FILE_LARGE_ADDRESS_AWARE;
    if !traits.is_movable {
        flags |= pe::IMAGE_FILE_RELOCS_STRIPPED;
    }
    let directories_size = sections.directories.len() * size_of::<ImageDataDirectory>();
    let optional_size = size_of::<ImageOptionalHeader64>() + directories_size;
    let headers = ImageNtHeaders64 {
        signature: U32::new(LE, pe::IMAGE_NT_SIGNATURE),
        file_header: ImageFileHeader {
            machine: U16::new(LE, traits.machine),
            number_of_sections: U16::new(LE, sections.headers.len() as u16),
            time_date_stamp: U32::new(LE, 0),
            pointer_to_symbol_table: U32::new(LE, symbols_offset),
            number_of_symbols: U32::new(LE, symbol_count),
            size_of_optional_header: U16::new(LE, optional_size as u16),
            characteristics: U16::new(LE, flags),
        },
        optional_header: optional_header(traits, sections),
    };

    let mut front = dos_program();
    front.extend(bytes_of(&headers));
    for span in &sections.directories {
        let start = if span.is_empty() { 0 } else { span.start };
        front.extend([start, span.len() as u32].map(u32::to_le_bytes).as_flattened());
    }
    for header in &sections.headers {
        front.extend(bytes_of(&section_header(header)));
    }
    Ok(front)
}

/// Every such file starts as a program for DOS, which points past itself. Ours only fails.
fn dos_program() -> Vec<u8> {
    const HEADER_SIZE: usize = size_of::<ImageDosHeader>();
    const SIZE: usize = 2 * HEADER_SIZE;
    const PARAGRAPH: usize = 16;
    /// `MOV AX, 0x4c01` and `INT 0x21`.
    const EXIT_WITH_1: [u8; 5] = [0xb8, 0x01, 0x4c, 0xcd, 0x21];

    let mut bytes = vec![0; SIZE];
    bytes[HEADER_SIZE..][..EXIT_WITH_1.len()].copy_from_slice(&EXIT_WITH_1);
    let (header, _) = object::from_bytes_mut::<ImageDosHeader>(&mut bytes).expect("it has room");
    header.e_magic.set(LE, pe::IMAGE_DOS_SIGNATURE);
    header.e_cblp.set(LE, SIZE as u16);
    header.e_cp.set(LE, 1);
    header.e_cparhdr.set(LE, (HEADER_SIZE / PARAGRAPH) as u16);
    header.e_maxalloc.set(LE, u16::MAX);
    header.e_lfarlc.set(LE, HEADER_SIZE as u16);
    header.e_lfanew.set(LE, SIZE as u32);
    bytes
}

fn optional_header(traits: &Traits, sections: &Sections) -> ImageOptionalHeader64 {
    let having = |flag: u32| sections.headers.iter().filter(move |header| header.flags & flag != 0);
    let total = |flag| having(flag).map(|header| header.stored_size as u32).sum();
    let code = having(pe::IMAGE_SCN_CNT_CODE).next();

    let mut flags =
        pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT | pe::IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE;
    if traits.is_movable {
        flags |= pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE;
        flags |= pe::IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA;
    }
    let subsystem = match traits.has_console {
        true => pe::IMAGE_SUBSYSTEM_WINDOWS_CUI,
        false => pe::IMAGE_SUBSYSTEM_WINDOWS_GUI,
    };
    let (major, minor) = traits.system_version;

    ImageOptionalHeader64 {
        magic: U16::new(LE, pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC),
        major_linker_version: LINKER_VERSION,
        minor_linker_version: 0,
        size_of_code: U32::new(LE, total(pe::IMAGE_SCN_CNT_CODE)),
        size_of_initialized_data: U32::new(LE, total(pe::IMAGE_SCN_CNT_INITIALIZED_DATA)),
        size_of_uninitialized_data: U32::new(LE, 0),
        address_of_entry_point: U32::new(LE, relative(traits.entry)),
        base_of_code: U32::new(LE, code.map_or(0, |code| relative(code.start.address))),
        image_base: U64::new(LE, BASE_ADDRESS),
        section_alignment: U32::new(LE, PAGE_SIZE as u32),
        file_alignment: U32::new(LE, FILE_ALIGN as u32),
        major_operating_system_version: U16::new(LE, major),
        minor_operating_system_version: U16::new(LE, minor),
        major_image_version: U16::new(LE, 1),
        minor_image_version: U16::new(LE, 0),
        major_subsystem_version: U16::new(LE, major),
        minor_subsystem_version: U16::new(LE, minor),
        win32_version_value: U32::new(LE, 0),
        size_of_image: U32::new(LE, sections.next_address()),
        size_of_headers: U32::new(LE, FRONT_SIZE as u32),
        check_sum: U32::new(LE, 0),
        subsystem: U16::new(LE, subsystem),
        dll_characteristics: U16::new(LE, flags),
        size_of_stack_reserve: U64::new(LE, STACK_SIZE),
        size_of_stack_commit: U64::new(LE, PAGE_SIZE),
        size_of_heap_reserve: U64::new(LE, HEAP_SIZE),
        size_of_heap_commit: U64::new(LE, PAGE_SIZE),
        loader_flags: U32::new(LE, 0),
        number_of_rva_and_sizes: U32::new(LE, sections.directories.len() as u32),
    }
}

fn section_header(header: &Header) -> ImageSectionHeader {
    let mut name = [0; pe::IMAGE_SIZEOF_SHORT_NAME];
    name[..header.name.len()].copy_from_slice(header.name.as_bytes());
    ImageSectionHeader {
        name,
        virtual_size: U32::new(LE, header.size as u32),
        virtual_address: U32::new(LE, relative(header.start.address)),
        size_of_raw_data: U32::new(LE, header.stored_size as u32),
        pointer_to_raw_data: U32::new(LE, header.start.file_offset as u32),
        characteristics: U32::new(LE, header.flags),
        ..Default::default()
    }
}
