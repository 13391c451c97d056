//! Errors that point into source text: those of the parser, the checker and IR generation.

use crate::{FileId, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub file: FileId,
    /// The message's `file:line:col` is that of the start. A terminal underlines the whole span.
    pub span: Span,
    pub message: String,
    /// Printed below the message, each on a line that starts with a tab.
    pub notes: Vec<Note>,
    /// A suggestion that only a terminal shows.
    pub help: Option<String>,
}

/// A further line of an error, such as `other declaration of x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub place: Option<(FileId, Span)>,
    pub message: String,
}

impl Diagnostic {
    pub fn new(file: FileId, span: Span, message: impl Into<String>) -> Self {
        Self { file, span, message: message.into(), notes: Vec::new(), help: None }
    }

    pub fn with_note(mut self, place: Option<(FileId, Span)>, message: impl Into<String>) -> Self {
        self.notes.push(Note { place, message: message.into() });
        self
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
