//! Errors in the source, and how many of them are shown.

use std::fmt::Write;

/// Without `-e`, assembly stops after this many errors.
const USUAL_LIMIT: usize = 10;

/// A line of source, in a file named as the user named it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u32,
}

pub struct Diagnostics<'a> {
    pub text: String,
    count: usize,
    limit: usize,
    last: Option<Place<'a>>,
}

impl<'a> Diagnostics<'a> {
    pub fn new(reports_all: bool) -> Self {
        Self {
            text: String::new(),
            count: 0,
            limit: if reports_all { usize::MAX } else { USUAL_LIMIT },
            last: None,
        }
    }

    /// A line's first error hides its others, which a macro tends to repeat.
    pub fn report(&mut self, place: Place<'a>, message: &str) {
        if self.is_full() || self.last.replace(place) == Some(place) {
            return;
        }
        self.count += 1;
        let message = if self.is_full() { "too many errors" } else { message };
        _ = writeln!(self.text, "{}:{}: {message}", place.file, place.line);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn is_full(&self) -> bool {
        self.count > self.limit
    }
}
