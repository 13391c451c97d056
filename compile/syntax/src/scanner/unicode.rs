//! Characters beyond ASCII: in identifiers, in messages, and as bytes to validate.

use tuco_platform::Release;
use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_properties::{self as newer, UnicodeGeneralCategory};

use super::Scanner;
use crate::token::Kind;
use crate::{Diagnostic, FileId, Source, SourceName, Span};

pub(super) const BOM: &str = "\u{feff}";

/// Offsets are 32 bits wide.
const MAX_FILE_SIZE: usize = 1 << 30;

/// What a character may be in an identifier.
#[derive(PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Other,
}

fn class_of(char: char, release: &Release) -> Class {
    use GeneralCategory::*;
    match get_general_category(char) {
        _ if char == '_' => Class::Letter,
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => {
            Class::Letter
        }
        DecimalNumber => Class::Digit,
        Unassigned if u64::from(release.unicode_version) >= newer::UNICODE_VERSION.0 => {
            newer_class_of(char)
        }
        _ => Class::Other,
    }
}

fn newer_class_of(char: char) -> Class {
    if char.general_category_group() == newer::GeneralCategoryGroup::Letter {
        Class::Letter
    } else if char.general_category() == newer::GeneralCategory::DecimalNumber {
        Class::Digit
    } else {
        Class::Other
    }
}

fn is_printable(char: char) -> bool {
    use GeneralCategory::*;
    let category = get_general_category(char);
    char == ' '
        || !(char.is_whitespace()
            || matches!(category, Control | Format | Surrogate | PrivateUse | Unassigned))
}

/// A code point as `U+0041 'A'`.
pub(super) fn describe(code: u32) -> String {
    match char::from_u32(code).filter(|&char| is_printable(char)) {
        Some(char) => format!("U+{code:04X} '{char}'"),
        None => format!("U+{code:04X}"),
    }
}

impl Scanner<'_> {
    /// Continues a word at a character that is not ASCII. Any such character joins the word, if
    /// only with an error.
    #[cold]
    pub(super) fn finish_unicode_word(&mut self, start: usize) -> Option<Kind> {
        if self.text[start..].starts_with(BOM) {
            self.offset = start + BOM.len();
            return None;
        }
        for char in self.text[self.offset..].chars() {
            let class = class_of(char, self.options.release);
            if class == Class::Digit {
                if self.offset == start {
                    self.error(
                        start,
                        format!("identifier cannot begin with digit {}", describe(char.into())),
                    );
                }
            } else if class == Class::Other {
                if char.is_ascii() {
                    break;
                }
                if !BOM.starts_with(char) {
                    self.error(
                        self.offset,
                        format!("invalid character {} in identifier", describe(char.into())),
                    );
                }
            }
            self.offset += char.len_utf8();
        }
        Some(Kind::Name)
    }
}

impl Source {
    /// Validates a file's bytes and finds its lines.
    pub(crate) fn decode(
        id: FileId,
        name: SourceName,
        mut bytes: Vec<u8>,
    ) -> (Self, Vec<Diagnostic>) {
        let error = |offset: usize, message| Diagnostic::new(id, Span::at(offset as u32), message);
        let mut errors = Vec::new();
        if bytes.len() > MAX_FILE_SIZE {
            errors.push(error(0, "source file is larger than 1 GiB"));
            bytes.clear();
        }
        errors.extend(
            memchr::memchr_iter(0, &bytes).map(|offset| error(offset, "invalid NUL character")),
        );
        let late_marks = memchr::memmem::find_iter(&bytes, BOM).filter(|&offset| offset > 0);
        errors.extend(
            late_marks.map(|offset| error(offset, "invalid BOM in the middle of the file")),
        );
        let text = String::from_utf8(bytes).unwrap_or_else(|invalid| {
            let mut text = String::new();
            for chunk in invalid.as_bytes().utf8_chunks() {
                text.push_str(chunk.valid());
                for _ in chunk.invalid() {
                    errors.push(error(text.len(), "invalid UTF-8 encoding"));
                    text.push('\0');
                }
            }
            text
        });
        let after_newlines =
            memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        (Self { id, name, text, line_starts, line_directives: Vec::new() }, errors)
    }
}
