//! The machine and the file format of each system that can be linked for. Outside their own files,
//! only this table names them.

use object::elf::EM_X86_64;
use tuco_platform::Target;

use crate::arch::{Arch, amd64};
use crate::format::Format;
use crate::format::elf::Elf;

pub(crate) struct Port {
    goos: &'static str,
    goarch: &'static str,
    pub arch: &'static Arch,
    pub format: &'static dyn Format,
}

static PORTS: [Port; 1] = [Port {
    goos: "linux",
    goarch: "amd64",
    arch: &amd64::ARCH,
    format: &Elf { machine: EM_X86_64, page_size: 4096 },
}];

pub(crate) fn find(target: &Target) -> Option<&'static Port> {
    PORTS.iter().find(|port| port.goos == target.os && port.goarch == target.arch.name)
}

/// Whether `bytes` are a C compiler's object, for any of the systems.
pub(crate) fn is_native_object(bytes: &[u8]) -> bool {
    PORTS.iter().any(|port| port.format.is_native_object(bytes))
}
