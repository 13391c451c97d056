//! A C compiler's object, whatever its format.

use std::fmt::{self, Display};
use std::path::PathBuf;

use crate::error::LinkError;
use crate::fixup::FixupKind;
use crate::group::Group;

/// An object as it lies in an archive.
#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub archive: PathBuf,
    pub name: String,
    pub bytes: &'a [u8],
}

impl Member<'_> {
    #[cold]
    pub fn error(&self, problem: impl Display) -> LinkError {
        LinkError::new(format_args!("{self}: {problem}"))
    }
}

impl Display for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.archive.display(), self.name)
    }
}

/// Every index in it is in bounds, and so is every field that a relocation covers.
#[derive(Default)]
pub(crate) struct Object<'a> {
    /// `None` is a section that is not loaded.
    pub sections: Vec<Option<Section<'a>>>,
    pub symbols: Vec<Symbol<'a>>,
    /// Something in it that only an external linker can handle.
    pub obstacle: Option<String>,
    /// Whether it has a constructor or a destructor, and so matters even if nothing names it.
    pub runs_unasked: bool,
}

pub(crate) struct Section<'a> {
    pub group: Group,
    /// A power of two.
    pub align: u64,
    pub size: u64,
    /// Empty if it starts as zeros.
    pub bytes: &'a [u8],
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: usize,
    pub kind: FixupKind,
    pub symbol: usize,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol<'a> {
    pub name: &'a [u8],
    pub binding: Binding,
    pub location: Location,
    pub size: u64,
    /// Whether it is a function or a variable, and not just a label.
    pub is_listed: bool,
}

/// Of two definitions of a name, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Local,
    Weak,
    /// A variable that several files may declare without a value.
    Tentative,
    Global,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    Undefined,
    /// A section, and an offset in it.
    Section(usize, u64),
    Absolute(u64),
}
