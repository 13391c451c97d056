//! Shrinks a program for as long as it keeps some property, by replacing the parts that the
//! generator marked.
//!
//! It goes from the end of the program to its start, so that uses go before what they use, and
//! tries a part before those inside it. This is hierarchical delta debugging (Misherghi and Su),
//! one part at a time.

use std::collections::BTreeSet;

use super::outline::{DECLARATION, Outline, Part, STATEMENT, unmarked, words};

/// Gives a program of which no single part can be simplified. `is_interesting` must refuse one that
/// does not compile.
pub fn reduce(mut program: Outline, mut is_interesting: impl FnMut(&Outline) -> bool) -> Outline {
    // A test takes two builds, so none is made twice.
    let mut refused = BTreeSet::new();
    let mut accepts = |candidate: &Outline| {
        let text = unmarked(&candidate.text);
        let is_accepted = !refused.contains(&text) && is_interesting(candidate);
        if !is_accepted {
            refused.insert(text);
        }
        is_accepted
    };

    // Most expressions go with their statements, far more cheaply than one by one.
    sweep(&mut program, |sort| sort == STATEMENT || sort == DECLARATION, &mut accepts);
    loop {
        let size = program.text.len();
        sweep(&mut program, |_| true, &mut accepts);
        if program.text.len() == size {
            return program;
        }
    }
}

/// Tries once to simplify each part of the chosen sorts.
fn sweep(
    program: &mut Outline,
    is_chosen: impl Fn(&str) -> bool,
    accepts: &mut impl FnMut(&Outline) -> bool,
) {
    // The parts that end after this have been tried.
    let mut limit = program.text.len();

    loop {
        let parts = program.parts();
        let Some(part) = parts.iter().rfind(|part| part.range.end <= limit && is_chosen(part.sort))
        else {
            return;
        };

        let replacements = replacements(program, part, &parts);
        let mut candidates =
            replacements.into_iter().filter_map(|text| replace(program, part, text));
        match candidates.find(|candidate| accepts(candidate)) {
            Some(smaller) => {
                limit = part.range.end + smaller.text.len() - program.text.len();
                *program = smaller;
            }
            None => limit = part.range.end - 1,
        }
    }
}

/// The shorter texts that may stand for `part`, the boldest first.
fn replacements<'a>(program: &'a Outline, part: &Part<'_>, parts: &[Part<'_>]) -> Vec<&'a str> {
    let mut texts = vec![program.simplest.get(part.sort).map_or("", String::as_str)];

    // Only the outermost of the parts inside: the others get their turn if one of these is taken.
    let mut limit = part.range.end - 1;
    for inner in parts
        .iter()
        .rev()
        .filter(|inner| inner.sort == part.sort && inner.range.start > part.range.start)
    {
        if inner.range.end <= limit {
            texts.push(&program.text[inner.range.clone()]);
            limit = inner.range.start;
        }
    }

    let length = unmarked(&program.text[part.range.clone()]).len();
    texts.retain(|text| unmarked(text).len() < length);
    texts
}

/// The program with `text` for `part`, unless that plainly drops the declaration of a name that is
/// still used.
fn replace(program: &Outline, part: &Part<'_>, text: &str) -> Option<Outline> {
    let before = &program.text[..part.range.start];
    let old = &program.text[part.range.clone()];
    let after = &program.text[part.range.end..];

    let known: BTreeSet<_> = words(before).chain(words(text)).collect();
    let dropped: BTreeSet<_> =
        words(old).filter(|&word| program.names.contains(word) && !known.contains(word)).collect();
    if words(after).any(|word| dropped.contains(word)) {
        return None;
    }

    Some(Outline { text: format!("{before}{text}{after}"), ..program.clone() })
}
