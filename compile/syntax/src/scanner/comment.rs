//! Comments, and the directives that hide in them.

use super::Scanner;
use crate::source::LineDirective;
use crate::{Directive, Location, SourceName, Span};

/// The largest line or column that a directive may give.
const MAX_POSITION: u64 = 1 << 30;

impl<'a> Scanner<'a> {
    /// Skips to the newline.
    pub(super) fn line_comment(&mut self, start: usize) {
        let rest = &self.text[self.offset..];
        let length = memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
        self.offset += length;
        let body = rest[..length].strip_suffix('\r').unwrap_or(&rest[..length]);
        let before = &self.text[..start];
        if body.starts_with("go:") || body == "tuco:inline" {
            let indented = before.trim_end_matches([' ', '\t', '\r']);
            let alone =
                indented.ends_with('\n') || indented.is_empty() || indented == super::unicode::BOM;
            let span = Span::new(start as u32 + 2, (start + 2 + body.len()) as u32);
            self.directives.push(Directive { span, alone });
        } else if let Some(target) = body.strip_prefix("line ")
            && (before.is_empty() || before.ends_with('\n'))
        {
            self.line_directive(target, start + "//line ".len(), self.offset + 1);
        }
    }

    /// Skips past the `*/`, and returns the comment's text.
    pub(super) fn general_comment(&mut self, start: usize) -> &'a str {
        let rest = &self.text[self.offset..];
        let Some(length) = rest.find("*/") else {
            self.offset = self.text.len();
            self.error(start, "comment not terminated");
            return rest;
        };
        self.offset += length + 2;
        if let Some(target) = rest[..length].strip_prefix("line ") {
            self.line_directive(target, start + "/*line ".len(), self.offset);
        }
        &rest[..length]
    }

    /// Records that the byte at `effect` is at `target`, which is `file:line` or
    /// `file:line:column`.
    fn line_directive(&mut self, target: &str, target_offset: usize, effect: usize) {
        let Some((front, last)) = target.rsplit_once(':') else { return };
        let number = |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
        let in_range =
            |text: &str| number(text).filter(|number| (1..=MAX_POSITION).contains(number));
        let last_offset = target_offset + front.len() + 1;
        let (file, line_text, column) = match front.rsplit_once(':') {
            Some((file, line)) if number(line).is_some() && number(last).is_some() => {
                match in_range(last) {
                    Some(column) => (file, line, column as u32),
                    None => {
                        return self.error(last_offset, format!("invalid column number: {last}"));
                    }
                }
            }
            _ => (front, last, 0),
        };
        let Some(line) = in_range(line_text) else {
            return self.error(
                target_offset + file.len() + 1,
                format!("invalid line number: {line_text}"),
            );
        };
        let name = if file.is_empty() && column > 0 {
            self.line_directives
                .last()
                .map_or(self.source.name, |directive| directive.location.name)
        } else {
            let file = (self.options.locate)(file);
            SourceName {
                display: self.names.intern(&file),
                recorded: self.names.intern(&(self.options.trim)(&file)),
            }
        };
        let location = Location { name, line: line as u32, column };
        self.line_directives.push(LineDirective { offset: effect as u32, location });
    }
}
