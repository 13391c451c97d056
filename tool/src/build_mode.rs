//! `-buildmode`: what a command is linked into.

use tuco_platform::{Ability, Pie, Target};

use crate::{ToolError, check_choice};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum BuildMode {
    #[default]
    Exe,
    Pie,
    CArchive,
    CShared,
    Plugin,
    /// What `c-shared` means on WebAssembly: an executable that only initializes itself, and whose
    /// host then calls its exports.
    Reactor,
}

impl BuildMode {
    const ALL: [Self; 5] = [Self::Exe, Self::Pie, Self::CArchive, Self::CShared, Self::Plugin];

    pub fn parse(flag: &str) -> Result<Self, ToolError> {
        if flag != "default" {
            check_choice("buildmode", flag, &Self::ALL.map(Self::name))?;
        }
        Ok(Self::ALL.into_iter().find(|mode| mode.name() == flag).unwrap_or_default())
    }

    /// Refuses by name a mode that tuco lacks for `target`.
    pub fn check(self, target: &Target) -> Result<(), ToolError> {
        let need = match self {
            Self::Pie if target.system().pie == Pie::Never => {
                return Err(ToolError::unsupported(format!("-buildmode=pie for {target}")));
            }
            Self::Exe | Self::Pie | Self::Reactor => return Ok(()),
            Self::CArchive | Self::CShared => Ability::Cgo,
            Self::Plugin => Ability::Plugins,
        };
        ToolError::unless_able(target, need, format_args!("-buildmode={}", self.name()))
    }

    /// What it comes to on `target`.
    pub fn on(self, target: &Target) -> Self {
        match self {
            Self::Exe if target.system().pie == Pie::Always => Self::Pie,
            Self::CShared if target.has(Ability::Reactor) => Self::Reactor,
            _ => self,
        }
    }

    /// As the linker's flag and the build information spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exe => "exe",
            Self::Pie => "pie",
            Self::CArchive => "c-archive",
            Self::CShared | Self::Reactor => "c-shared",
            Self::Plugin => "plugin",
        }
    }

    /// What the compiler and the assembler are told, for every package.
    pub fn code_flag(self) -> Option<&'static str> {
        match self {
            Self::Exe | Self::Reactor => None,
            Self::Pie | Self::CArchive | Self::CShared => Some("-shared"),
            Self::Plugin => Some("-dynlink"),
        }
    }

    /// Whether the result must run at any address.
    pub fn is_movable(self) -> bool {
        !matches!(self, Self::Exe | Self::Reactor)
    }

    /// Whether another program loads or links the result. That takes cgo.
    pub fn is_library(self) -> bool {
        !matches!(self, Self::Exe | Self::Pie | Self::Reactor)
    }

    /// Whether a header goes with the result.
    pub fn is_for_c(self) -> bool {
        matches!(self, Self::CArchive | Self::CShared)
    }

    /// The name of the result where the user gives none. As with go, a shared library for C gets no
    /// suffix.
    pub fn file_name(self, command: &str, target: &Target) -> String {
        let suffix = match self {
            Self::CArchive => ".a",
            Self::Plugin => ".so",
            Self::CShared | Self::Reactor => "",
            Self::Exe | Self::Pie => target.system().executable_suffix,
        };
        [command, suffix].concat()
    }
}
