//! A generated program: Go text in which the generator has marked the parts that may be simplified.
//!
//! A part reads `⟦sort¦text⟧`, and parts nest. Its sort is "declaration", "statement", or the name
//! of an expression's type. The generator promises that a program still ends, with a result that
//! the spec fixes, if it still compiles after a part is replaced by the simplest text of its sort,
//! or by a part of the same sort inside it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const OPEN: char = '⟦';
const AFTER_SORT: char = '¦';
const CLOSE: char = '⟧';

/// Ends each name at package level, and stands for what keeps apart the programs that share a
/// package.
pub(super) const SUFFIX: &str = "§";

/// Follows each `x = append(x, ...)` whose operands may hold `x`.
pub(super) const IN_PLACE: &str = " // In place.";

pub(super) const DECLARATION: &str = "declaration";
pub(super) const STATEMENT: &str = "statement";

/// The declarations of a program. `run` runs it.
#[derive(Clone)]
pub struct Outline {
    pub(super) seed: u64,
    pub(super) text: String,
    /// For each type's name, a short expression of that type.
    pub(super) simplest: BTreeMap<String, String>,
    /// The names that the generator made up. Each is declared once, where it first occurs.
    pub(super) names: BTreeSet<String>,
}

/// Where a part is in the text of an outline.
pub(super) struct Part<'a> {
    pub sort: &'a str,
    /// With its marks.
    pub range: Range<usize>,
}

pub(super) fn mark(sort: &str, text: &str) -> String {
    format!("{OPEN}{sort}{AFTER_SORT}{text}{CLOSE}")
}

pub(super) fn unmarked(text: &str) -> String {
    let pieces =
        text.split(OPEN).map(|piece| piece.split_once(AFTER_SORT).map_or(piece, |(_, rest)| rest));
    pieces.flat_map(|piece| piece.split(CLOSE)).collect()
}

/// The identifiers, keywords and numbers in Go text.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !char.is_ascii_alphanumeric() && char != '_')
        .filter(|word| !word.is_empty())
}

impl Outline {
    /// Every part, in the order in which they end. So a part follows those inside it.
    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = Vec::new();
        let mut starts = Vec::new();

        for (at, char) in self.text.char_indices() {
            if char == OPEN {
                starts.push(at);
            } else if char == CLOSE {
                let start = starts.pop().expect("marks come in pairs");
                let (sort, _) = self.text[start + OPEN.len_utf8()..]
                    .split_once(AFTER_SORT)
                    .expect("a part has a sort");
                parts.push(Part { sort, range: start..at + CLOSE.len_utf8() });
            }
        }
        parts
    }

    /// Plain, indented Go, with `suffix` after each name at package level.
    pub(super) fn declarations(&self, suffix: &str) -> String {
        let text = unmarked(&self.text).replace(SUFFIX, suffix);

        // Every loop has a label, and Go refuses one that is not used.
        let is_unused_label = |line: &str| match line.strip_suffix(':') {
            Some(label) if self.names.contains(label) => !text.contains(&format!(" {label}\n")),
            _ => false,
        };

        let mut indented = String::new();
        let mut depth = 0;
        for line in text.lines().filter(|line| !is_unused_label(line)) {
            depth -= usize::from(line.starts_with('}'));
            indented += &"\t".repeat(depth - usize::from(line.ends_with(':')));
            indented += line;
            indented += "\n";
            depth += usize::from(line.ends_with('{'));
        }
        indented
    }
}
