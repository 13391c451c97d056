//! The initial contents of memory. It starts as zeros, so long runs of them are left out.

use std::ops::Range;

use rayon::prelude::*;
use wasm_encoder::{ConstExpr, DataSection};

use crate::dwarf::Linked;
use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::relocate::{Loose, Renderer};

/// A shorter run of zeros takes no more bytes than a new segment does.
const MIN_GAP: usize = 8;
/// Browsers refuse a module with more.
const MAX_SEGMENTS: usize = 100_000;

pub(super) fn section(linked: Linked<'_, '_>) -> Result<DataSection> {
    let is_stored = |group: &&Group| group.is_in_file() && !group.is_text();
    let groups = Group::ALL.par_iter().filter(is_stored).map(|&group| render(linked, group));
    let (groups, undefined): (Vec<_>, Vec<_>) = groups.collect::<Result<_>>()?;
    LinkError::check_all(undefined.concat(), linked.options.all_errors)?;

    let mut min_gap = MIN_GAP;
    let segments = loop {
        let segments: Vec<_> =
            groups.par_iter().map(|group| stretches(&group.bytes, min_gap)).collect();
        if segments.iter().map(Vec::len).sum::<usize>() <= MAX_SEGMENTS {
            break segments;
        }
        min_gap *= 2;
    };

    let mut section = DataSection::new();
    for (Rendered { address: start, bytes }, stretches) in groups.iter().zip(segments) {
        for stretch in stretches {
            let address = ConstExpr::i32_const((start + stretch.start as u64) as i32);
            section.active(0, &address, bytes[stretch].iter().copied());
        }
    }
    Ok(section)
}

struct Rendered {
    address: u64,
    bytes: Vec<u8>,
}

/// Also gives the group's references to undefined symbols.
fn render(linked: Linked<'_, '_>, group: Group) -> Result<(Rendered, Vec<String>)> {
    let Linked { program, marks, image, .. } = linked;
    let renderer = Renderer { program, marks, image };
    let mut bytes = vec![0; image[group].size as usize];
    let mut loose = Loose::default();
    renderer.render(group, &image[group].pieces, 0, &mut bytes, &mut loose)?;
    for data in &image[group].generated {
        let room = &mut bytes[data.offset as usize..][..data.bytes.len()];
        renderer.render_generated(group, data, room, &mut loose)?;
    }
    Ok((Rendered { address: image.start(group), bytes }, loose.undefined))
}

/// The parts of `bytes` that lie between runs of at least `min_gap` zeros.
fn stretches(bytes: &[u8], min_gap: usize) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for (at, _) in bytes.iter().enumerate().filter(|(_, byte)| **byte != 0) {
        match found.last_mut() {
            Some(last) if at - last.end < min_gap => last.end = at + 1,
            _ => found.push(at..at + 1),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_long_runs_of_zeros_are_left_out() {
        assert_eq!(super::stretches(&[0, 1, 0, 0, 2, 0, 0, 0, 3, 0], 3), [1..5, 8..9]);
    }
}
