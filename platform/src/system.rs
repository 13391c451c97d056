//! What depends on the operating system, whatever the machine.

use crate::Target;

#[derive(Debug, PartialEq, Eq)]
pub struct System {
    /// What the name of an executable ends with.
    pub executable_suffix: &'static str,
    /// Whether an executable may be loaded anywhere unless the user says otherwise.
    pub defaults_to_pie: bool,
    /// Whether the place of `g` in a thread's storage is allotted only as the program starts.
    pub allots_thread_slot: bool,
    /// Whether the system unwinds stacks by tables that put a function's frame at its start.
    pub wants_frames_at_entry: bool,
    /// The value of the linker's `-H` for a program without a console.
    pub gui_header_type: Option<&'static str>,
}

const USUAL: System = System {
    executable_suffix: "",
    defaults_to_pie: false,
    allots_thread_slot: false,
    wants_frames_at_entry: false,
    gui_header_type: None,
};

const WINDOWS: System = System {
    executable_suffix: ".exe",
    defaults_to_pie: true,
    allots_thread_slot: true,
    wants_frames_at_entry: true,
    gui_header_type: Some("windowsgui"),
};

impl Target {
    pub fn system(&self) -> &'static System {
        match self.os {
            "windows" => &WINDOWS,
            _ => &USUAL,
        }
    }
}
