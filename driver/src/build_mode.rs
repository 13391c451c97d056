//! `-buildmode`: what a command is linked into.

use tuco_tool::check_choice;

use crate::Result;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum BuildMode {
    #[default]
    Exe,
    Pie,
}

impl BuildMode {
    const ALL: [Self; 2] = [Self::Exe, Self::Pie];

    pub fn parse(flag: &str) -> Result<Self> {
        if flag != "default" {
            check_choice("buildmode", flag, &Self::ALL.map(Self::name))?;
        }
        Ok(Self::ALL.into_iter().find(|mode| mode.name() == flag).unwrap_or_default())
    }

    /// As the linker's flag and the build information spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exe => "exe",
            Self::Pie => "pie",
        }
    }

    /// Whether all code must be position-independent.
    pub fn is_movable(self) -> bool {
        self != Self::Exe
    }
}
