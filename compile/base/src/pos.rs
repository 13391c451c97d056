//! Source positions as they outlive the syntax tree.

use crate::Name;

crate::define_id! {
    /// One inlined call in a function's inline tree.
    pub struct InlineSite = "inl"
}

/// A place in Go source, after `//line` directives have been applied.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Pos {
    /// The file's name as the binary records it: absolute, then rewritten by `-trimpath`.
    ///
    /// Each imported body has a twin of the name to itself. The linker shifts the body's lines if
    /// it has moved, so code must not depend on how lines with different `file`s compare.
    pub file: Name,
    /// The line in the high 24 bits and the column in the low 8; both saturate.
    line_column: u32,
    /// The inlined call that brought this code into its function.
    pub site: Option<InlineSite>,
}

impl Pos {
    pub const NONE: Pos = Pos { file: Name::EMPTY, line_column: 0, site: None };
    pub const MAX_LINE: u32 = (1 << 24) - 1;

    /// A column of 0 means that it is unknown.
    pub fn new(file: Name, line: u32, column: u32) -> Self {
        Self { file, line_column: line.min(Self::MAX_LINE) << 8 | column.min(255), site: None }
    }

    pub fn line(self) -> u32 {
        self.line_column >> 8
    }

    pub fn column(self) -> u32 {
        self.line_column & 255
    }

    pub fn is_known(self) -> bool {
        self.line_column != 0
    }

    pub fn inlined_at(self, site: Option<InlineSite>) -> Self {
        Self { site, ..self }
    }
}

impl Default for Pos {
    fn default() -> Self {
        Self::NONE
    }
}
