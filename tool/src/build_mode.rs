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
            Self::Exe | Self::Pie => return Ok(()),
            Self::CArchive | Self::CShared => Ability::Cgo,
            Self::Plugin => Ability::Plugins,
        };
        ToolError::unless_able(target, need, format_args!("-buildmode={}", self.name()))
    }

    /// What it comes to on a system that may load only what can move.
    pub fn on(self, target: &Target) -> Self {
        if self == Self::Exe && target.system().pie == Pie::Always { Self::Pie } else { self }
    }

    /// As the linker's flag and the build information spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exe => "exe",
            Self::Pie => "pie",
            Self::CArchive => "c-archive",
            Self::CShared => "c-shared",
            Self::Plugin => "plugin",
        }
    }

    /// What the compiler and the assembler are told, for every package.
    pub fn code_flag(self) -> Option<&'static str> {
        match self {
            Self::Exe => None,
            Self::Pie | Self::CArchive | Self::CShared => Some("-shared"),
            Self::Plugin => Some("-dynlink"),
        }
    }

    /// Whether the result must run at any address.
    pub fn is_movable(self) -> bool {
        self != Self::Exe
    }

    /// Whether another program loads or links the result. That takes cgo.
    pub fn is_library(self) -> bool {
        !matches!(self, Self::Exe | Self::Pie)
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
            Self::CShared => "",
            Self::Exe | Self::Pie => target.system().executable_suffix,
        };
        [command, suffix].concat()
    }
}
