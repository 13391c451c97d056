//! Source text, and the way from a byte offset to a file name, line and column.

use std::cell::Cell;
use std::fmt;

use tuco_base::{Name, Names, Pos, define_id};

define_id! {
    /// A file's place on the compiler's command line.
    pub struct FileId = "file"
}

/// A range of byte offsets in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn at(offset: u32) -> Self {
        Self::new(offset, offset)
    }
}

/// The two names of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceName {
    /// As messages show it.
    pub display: Name,
    /// As the binary records it: absolute, then rewritten by `-trimpath`.
    pub recorded: Name,
}

/// A place as the user knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub name: SourceName,
    pub line: u32,
    /// Counts bytes from 1, and is 0 after a line directive that gives no column.
    pub column: u32,
}

impl Location {
    /// Shows `file:line:column`.
    pub fn display(self, names: &Names) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(f, "{}:{}", names.text(self.name.display), self.line)?;
            if self.column > 0 { write!(f, ":{}", self.column) } else { Ok(()) }
        })
    }
}

/// The effect of a line directive: the byte at `offset` is at `location`.
pub(crate) struct LineDirective {
    pub offset: u32,
    pub location: Location,
}

pub struct Source {
    pub id: FileId,
    pub name: SourceName,
    /// Bytes that were not UTF-8 have become NULs.
    pub text: String,
    pub(crate) line_starts: Vec<u32>,
    pub(crate) line_directives: Vec<LineDirective>,
}

impl Source {
    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.start as usize..span.end as usize]
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    /// The text of a line, counted from 1 and ignoring line directives, without its line ending.
    pub fn line_text(&self, line: u32) -> &str {
        self.text[self.line_starts[line as usize - 1] as usize..].lines().next().unwrap_or("")
    }

    /// Where `offset` really is, ignoring line directives.
    pub fn physical_location(&self, offset: u32) -> Location {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Location {
            name: self.name,
            line: line as u32,
            column: offset - self.line_starts[line - 1] + 1,
        }
    }

    pub fn location(&self, offset: u32) -> Location {
        let physical = self.physical_location(offset);
        let before = self.line_directives.partition_point(|directive| directive.offset <= offset);
        let Some(directive) = self.line_directives[..before].last() else { return physical };
        let lines_down = physical.line - self.physical_location(directive.offset).line;
        let column = match directive.location.column {
            0 => 0,
            column if lines_down == 0 => column + (offset - directive.offset),
            _ => physical.column,
        };
        Location {
            name: directive.location.name,
            line: directive.location.line + lines_down,
            column,
        }
    }

    /// Like `pos`, but quick when offsets come close together. `hint` remembers the index of the
    /// last line.
    #[inline]
    pub fn pos_near(&self, offset: u32, hint: &Cell<usize>) -> Pos {
        if !self.line_directives.is_empty() {
            return self.pos(offset);
        }
        let holds = |&line: &usize| matches!(self.line_starts.get(line..), Some(&[start, end, ..]) if (start..end).contains(&offset));
        let near = (hint.get()..hint.get() + 3).find(holds);
        let line = near.unwrap_or_else(|| self.physical_location(offset).line as usize - 1);
        hint.set(line);
        Pos::new(self.name.recorded, line as u32 + 1, offset - self.line_starts[line] + 1)
    }

    pub fn pos(&self, offset: u32) -> Pos {
        let location = self.location(offset);
        Pos::new(location.name.recorded, location.line, location.column)
    }
}
