//! What depends on the operating system.

use crate::Target;

#[derive(Debug, PartialEq, Eq)]
pub struct System {
    /// What the name of an executable ends with.
    pub executable_suffix: &'static str,
    pub pie: Pie,
    pub thread_slot: ThreadSlot,
    /// What counts as if it came first in `GOEXPERIMENT`.
    pub experiments: &'static str,
    /// Whether the system unwinds stacks by tables that put a function's frame at its start.
    pub wants_frames_at_entry: bool,
    /// The value of the linker's `-H` for a program without a console.
    pub gui_header_type: Option<&'static str>,
}

/// When an executable is one that may be loaded anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pie {
    Never,
    OnRequest,
    ByDefault,
    Always,
}

/// Who chooses the place of `g` in a thread's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadSlot {
    /// The linker, or for a shared library the loader.
    Linked,
    /// The system, as the program starts.
    Allotted,
    /// The system keeps one for Go.
    Reserved,
}

const USUAL: System = System {
    executable_suffix: "",
    pie: Pie::OnRequest,
    thread_slot: ThreadSlot::Linked,
    experiments: "",
    wants_frames_at_entry: false,
    gui_header_type: None,
};

const WINDOWS: System = System {
    executable_suffix: ".exe",
    pie: Pie::ByDefault,
    thread_slot: ThreadSlot::Allotted,
    wants_frames_at_entry: true,
    gui_header_type: Some("windowsgui"),
    ..USUAL
};

const WINDOWS_ON_ARM: System = System { pie: Pie::Always, wants_frames_at_entry: false, ..WINDOWS };

const DARWIN: System = System {
    pie: Pie::Always,
    thread_slot: ThreadSlot::Reserved,
    experiments: "nodwarf5",
    ..USUAL
};

const WASM_HOST: System = System { pie: Pie::Never, ..USUAL };

impl Target {
    pub fn system(&self) -> &'static System {
        match self.os {
            "darwin" => &DARWIN,
            "windows" if self.arch.name == "arm64" => &WINDOWS_ON_ARM,
            "windows" => &WINDOWS,
            "js" | "wasip1" => &WASM_HOST,
            _ => &USUAL,
        }
    }
}
