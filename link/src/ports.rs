//! The machine and the file format of each system that can be linked for. Outside their own files,
//! only this table names them.

use object::{elf, macho};
use tuco_platform::Target;

use crate::arch::{Arch, amd64, arm64, wasm};
use crate::fixup::FixupKind;
use crate::format::Format;
use crate::format::elf::Elf;
use crate::format::macho::{MachO, Start};
use crate::format::pe::{self, Pe};
use crate::format::wasm::Wasm;

pub(crate) struct Port {
    goos: &'static str,
    goarch: &'static str,
    pub arch: &'static Arch,
    pub format: &'static dyn Format,
    /// Where `g` is, relative to the thread pointer, if code has the linker fill that in.
    pub thread_offset: i64,
    /// They make a C compiler link for this system.
    pub compiler_flags: &'static [&'static str],
}

static PORTS: &[Port] = &[
    LINUX_AMD64,
    LINUX_ARM64,
    WINDOWS_AMD64,
    WINDOWS_ARM64,
    DARWIN_AMD64,
    DARWIN_ARM64,
    JS_WASM,
    WASIP1_WASM,
];

const LINUX_AMD64: Port = Port {
    goos: "linux",
    goarch: "amd64",
    arch: &amd64::ARCH,
    format: &Elf {
        machine: elf::EM_X86_64,
        page_size: 4096,
        loaders: &["/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"],
        fixups: &[
            (FixupKind::Address, elf::R_X86_64_64),
            (FixupKind::Address32, elf::R_X86_64_32),
            (FixupKind::SignedAddress32, elf::R_X86_64_32S),
            (FixupKind::Distance32, elf::R_X86_64_PC32),
            (FixupKind::Distance64, elf::R_X86_64_PC64),
            (FixupKind::Call, elf::R_X86_64_PLT32),
            (FixupKind::SlotDistance, elf::R_X86_64_GOTPCREL),
            (FixupKind::LooseSlotDistance, elf::R_X86_64_GOTPCRELX),
            (FixupKind::LooseSlotDistance, elf::R_X86_64_REX_GOTPCRELX),
            (FixupKind::ThreadOffset, elf::R_X86_64_TPOFF32),
            (FixupKind::ThreadSlotDistance, elf::R_X86_64_GOTTPOFF),
            (FixupKind::Rebase, elf::R_X86_64_RELATIVE),
            (FixupKind::FillSlot, elf::R_X86_64_GLOB_DAT),
        ],
    },
    thread_offset: -8,
    compiler_flags: &["-m64"],
};

const LINUX_ARM64: Port = Port {
    goos: "linux",
    goarch: "arm64",
    arch: &arm64::ARCH,
    format: &Elf {
        machine: elf::EM_AARCH64,
        // The largest that a kernel may use.
        page_size: 65536,
        loaders: &["/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1"],
        fixups: &[
            (FixupKind::Address, elf::R_AARCH64_ABS64),
            (FixupKind::Address32, elf::R_AARCH64_ABS32),
            (FixupKind::Distance32, elf::R_AARCH64_PREL32),
            (FixupKind::Distance64, elf::R_AARCH64_PREL64),
            (FixupKind::Call, elf::R_AARCH64_CALL26),
            (FixupKind::Page, elf::R_AARCH64_ADR_PREL_PG_HI21),
            (FixupKind::PageOffset, elf::R_AARCH64_ADD_ABS_LO12_NC),
            (FixupKind::ScaledPageOffset(0), elf::R_AARCH64_LDST8_ABS_LO12_NC),
            (FixupKind::ScaledPageOffset(1), elf::R_AARCH64_LDST16_ABS_LO12_NC),
            (FixupKind::ScaledPageOffset(2), elf::R_AARCH64_LDST32_ABS_LO12_NC),
            (FixupKind::ScaledPageOffset(3), elf::R_AARCH64_LDST64_ABS_LO12_NC),
            (FixupKind::ThreadOffset, elf::R_AARCH64_TLSLE_MOVW_TPREL_G0),
            (FixupKind::ThreadSlotPage, elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
            (FixupKind::ThreadSlotPageOffset, elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
            (FixupKind::Rebase, elf::R_AARCH64_RELATIVE),
            (FixupKind::FillSlot, elf::R_AARCH64_GLOB_DAT),
        ],
    },
    // Just after the thread's control block.
    thread_offset: 16,
    compiler_flags: &[],
};

const WINDOWS_AMD64: Port = Port {
    goos: "windows",
    goarch: "amd64",
    arch: &amd64::ARCH,
    format: &Pe { machine: object::pe::IMAGE_FILE_MACHINE_AMD64, unwind: pe::unwind_amd64::tables },
    thread_offset: 0,
    compiler_flags: &[],
};

const WINDOWS_ARM64: Port = Port {
    goarch: "arm64",
    arch: &arm64::ARCH,
    format: &Pe {
        machine: object::pe::IMAGE_FILE_MACHINE_ARM64,
        unwind: |_, _| Ok(pe::Unwinding::default()),
    },
    ..WINDOWS_AMD64
};

const DARWIN_AMD64: Port = Port {
    goos: "darwin",
    goarch: "amd64",
    arch: &amd64::ARCH,
    format: &MachO {
        machine: (macho::CPU_TYPE_X86_64, macho::CPU_SUBTYPE_X86_64_ALL),
        // Apple's `x86_thread_state64_t`.
        start: Start::Jumped { flavor: 4, registers: 21, pc: 16 },
        is_signed: false,
        // The plain names are those of the functions with 32-bit inode numbers.
        renamed: &[
            ("fdopendir", "fdopendir$INODE64"),
            ("getfsstat", "getfsstat$INODE64"),
            ("readdir_r", "readdir_r$INODE64"),
        ],
    },
    // Apple keeps this slot for Go.
    thread_offset: 0x30,
    compiler_flags: &[],
};

const DARWIN_ARM64: Port = Port {
    goos: "darwin",
    goarch: "arm64",
    arch: &arm64::ARCH,
    format: &MachO {
        machine: (macho::CPU_TYPE_ARM64, macho::CPU_SUBTYPE_ARM64_ALL),
        start: Start::Called,
        is_signed: true,
        renamed: &[],
    },
    thread_offset: 0,
    compiler_flags: &[],
};

const JS_WASM: Port = Port {
    goos: "js",
    goarch: "wasm",
    arch: &wasm::ARCH,
    format: &Wasm {
        memory_name: "mem",
        entry_names: None,
        exports: &[
            ("run", "wasm_export_run"),
            ("resume", "wasm_export_resume"),
            ("getsp", "wasm_export_getsp"),
        ],
    },
    thread_offset: 0,
    compiler_flags: &[],
};

const WASIP1_WASM: Port = Port {
    goos: "wasip1",
    format: &Wasm {
        memory_name: "memory",
        entry_names: Some(["_start", "_initialize"]),
        exports: &[],
    },
    ..JS_WASM
};

pub(crate) fn find(target: &Target) -> Option<&'static Port> {
    PORTS.iter().find(|port| port.goos == target.os && port.goarch == target.arch.name)
}

/// Whether `bytes` are a C compiler's object. Projects keep Windows icons in `.syso` files whose
/// names do not limit them to that system, so those in another system's format are passed over.
pub(crate) fn is_object_for_any_system(bytes: &[u8]) -> bool {
    PORTS.iter().any(|port| port.format.is_native_object(bytes))
}
