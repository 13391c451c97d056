//! Writes the executable, or the object for an external linker.
//!
//! The file is cut into disjoint runs. Each thread renders a run into a buffer that stays in its
//! cache and writes it at its offset, so the whole file is never in memory, and long stretches of
//! zeros are left as holes.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rayon::prelude::*;
use tuco_tool::{MappedFile, OutputFile};

use crate::dwarf::Linked;
use crate::error::{LinkError, Result};
use crate::format::{Frame, Part, Touch};
use crate::group::Group;
use crate::host::Host;
use crate::layout::{Generated, Image, Piece};
use crate::mark::Marks;
use crate::mode::Product;
use crate::options::Options;
use crate::program::Program;
use crate::relocate::{Loose, Renderer};

/// Runs end where a multiple of this does in the file, if they can. Linux then caches the file in a
/// few large pages, which halves the time to write, map and remove it.
const BLOCK_SIZE: u64 = 512 << 10;
/// A piece up to this size that crosses into the next block is rendered for both.
const MAX_SHARED_SIZE: u64 = 64 << 10;
/// A gap between runs is left as a hole if it can save a block of the file system.
const MIN_HOLE_SIZE: u64 = 4096;
/// Each task has a buffer of its own.
const RUNS_PER_TASK: usize = 4;

enum Source<'i> {
    /// The piece whose end the run starts with, if any, and those that start in the run.
    Pieces(Group, Option<&'i Piece>, &'i [Piece]),
    Generated(Group, &'i Generated),
}

struct Run<'i> {
    file_offset: u64,
    length: usize,
    source: Source<'i>,
}

pub(crate) fn write(
    program: &Program<'_>,
    marks: &Marks,
    image: &Image,
    path: &Path,
    options: &Options,
    host: &dyn Host,
) -> Result<()> {
    let renderer = Renderer { program, marks, image };
    let product = program.mode.product;
    let destination = host.destination().filter(|_| product != Product::Object);
    let path = destination.unwrap_or(path);
    let failed = |error| LinkError::file(path, error);
    let permissions = if product == Product::Object { 0o666 } else { 0o777 };
    let output = OutputFile::create_unseen(path, permissions).map_err(failed)?;
    let is_all_frame = program.port.format.numbers_functions();
    let runs = if is_all_frame { Vec::new() } else { cut_into_runs(program, image) };
    prepare(&output, runs.iter().map(|run| run.file_offset..run.file_offset + run.length as u64));
    // What cannot be written at an offset is kept, and written in order at the end.
    let kept = parking_lot::Mutex::new(Vec::new());
    let emit = |offset: u64, bytes: &[u8]| match output.is_seekable() {
        true => output.file().write_all_at(bytes, offset).map_err(failed),
        false => {
            kept.lock().push((offset, bytes.to_vec()));
            Ok(())
        }
    };
    let emit_all = |parts: Vec<Part>| {
        prepare(&output, parts.iter().map(|(at, bytes)| *at..at + bytes.len() as u64));
        parts.iter().try_for_each(|(at, bytes)| emit(*at, bytes))
    };
    let write_run = |buffer: &mut Vec<u8>, run: &Run<'_>| {
        // The runtime's tables are large, and ready as they are.
        if let Source::Generated(_, data) = run.source
            && data.fields.is_empty()
        {
            return emit(run.file_offset, &data.bytes).map(|()| Default::default());
        }

        let mut loose = Loose::default();
        let bytes = render(renderer, run, buffer, &mut loose)?;
        emit(run.file_offset, bytes).map(|()| (loose.undefined, loose.fixups))
    };

    // Most of the frame does not depend on the runs, so it is made beside them.
    let linked = Linked { program, marks, image, options, host };
    let start_frame = || {
        let Frame { parts, finish } = program.port.format.frame(linked)?;
        emit_all(parts).map(|()| finish)
    };
    let (finish_frame, loose) = rayon::join(start_frame, || {
        runs.par_iter()
            .with_max_len(RUNS_PER_TASK)
            .map_init(Vec::new, write_run)
            .collect::<Result<(Vec<_>, Vec<_>)>>()
    });
    let (undefined, fixups) = loose?;
    LinkError::check_all(undefined.concat(), options.all_errors)?;
    emit_all(finish_frame?(&fixups.concat())?)?;

    let touches = program.port.format.last_touches(options);
    complete(&output, kept.into_inner(), &touches).map_err(failed)?;
    if destination.is_some() {
        host.deliver(output);
        return Ok(());
    }
    output.commit().map_err(failed)
}

fn cut_into_runs<'i>(program: &Program<'_>, image: &'i Image) -> Vec<Run<'i>> {
    let mut runs = Vec::new();
    for &group in Group::ALL.iter().filter(|group| group.is_in_file()) {
        let group_offset = image.file_offset(group);
        cut_pieces(program, image, group, &mut runs);
        runs.extend(image[group].generated.iter().map(|data| Run {
            file_offset: group_offset + data.offset,
            length: data.bytes.len(),
            source: Source::Generated(group, data),
        }));
    }
    runs
}

fn cut_pieces<'i>(program: &Program<'_>, image: &'i Image, group: Group, runs: &mut Vec<Run<'i>>) {
    let in_file = |offset: u32| image.file_offset(group) + u64::from(offset);
    let mut rest = &image[group].pieces[..];
    let Some(mut start) = rest.first().map(|first| in_file(first.offset)) else { return };
    let mut shared = None;
    loop {
        // Trampolines are written by themselves, so no run may cover them.
        let islands = image.trampolines().islands.iter().filter(|_| group == Group::Text);
        let island = islands.map(|island| in_file(island.offset)).find(|&at| at >= start);
        let island = island.unwrap_or(u64::MAX);
        let block_end = (start + 1).next_multiple_of(BLOCK_SIZE);

        // An empty piece may be at the very offset of the island, and comes before it.
        let last_offset = island.min(block_end - 1);
        let count = rest.partition_point(|piece| in_file(piece.offset) <= last_offset);
        let pieces;
        (pieces, rest) = rest.split_at(count);
        let source = Source::Pieces(group, shared, pieces);
        let last = pieces.last().or(shared);
        let stored_end = last.map_or(start, |&last| in_file(0) + stored_end(program, last));
        let next = rest.first().map(|next| in_file(next.offset));

        let is_small = |last: &&Piece| u64::from(last.size) <= MAX_SHARED_SIZE;
        shared = last.filter(|last| stored_end > block_end && is_small(last));
        let (end, next_start) = match next {
            _ if shared.is_some() => (block_end, Some(block_end)),
            Some(next) if next.min(island) - stored_end >= MIN_HOLE_SIZE => {
                (stored_end, Some(next))
            }
            Some(next) if island <= next => (island, Some(next)),
            Some(_) => (block_end.max(stored_end), Some(block_end.max(stored_end))),
            None => (stored_end, None),
        };
        runs.push(Run { file_offset: start, length: (end - start) as usize, source });
        let Some(next_start) = next_start else { return };
        start = next_start;
    }
}

/// Where the bytes of a piece end in its group. The rest of its size is zeros.
fn stored_end(program: &Program<'_>, piece: Piece) -> u64 {
    u64::from(piece.offset) + program.symbol(piece.id).data().len() as u64
}

/// Returns the run's bytes, which are somewhere in `buffer`.
fn render<'b>(
    renderer: Renderer<'_, '_>,
    run: &Run<'_>,
    buffer: &'b mut Vec<u8>,
    loose: &mut Loose,
) -> Result<&'b [u8]> {
    buffer.clear();
    let (group, shared, pieces) = match run.source {
        Source::Pieces(group, shared, pieces) => (group, shared, pieces),
        Source::Generated(group, data) => {
            buffer.resize(run.length, 0);
            renderer.render_generated(group, data, buffer, loose)?;
            return Ok(buffer);
        }
    };

    // The buffer has room for the whole of the pieces at both ends.
    let start = (run.file_offset - renderer.image.file_offset(group)) as u32;
    let first = shared.map_or(start, |shared| shared.offset);
    let last_end = pieces.last().or(shared).map_or(0, |&last| stored_end(renderer.program, last));
    let end = (start as usize + run.length).max(last_end as usize);
    buffer.resize(end - first as usize, renderer.padding(group));

    // What is loose in a shared piece was noted by the run that it starts in.
    renderer.render(group, shared.copied().as_slice(), first, buffer, &mut Loose::default())?;
    renderer.render(group, pieces, first, buffer, loose)?;
    Ok(&buffer[(start - first) as usize..][..run.length])
}

/// Tells the file system which parts of the file are about to be written.
fn prepare(output: &OutputFile, parts: impl Iterator<Item = Range<u64>>) {
    let mut stretches: Vec<Range<u64>> = Vec::new();
    for part in parts {
        match stretches.last_mut() {
            Some(last) if (last.end..last.end + MAX_SHARED_SIZE).contains(&part.start) => {
                last.end = part.end
            }
            _ => stretches.push(part),
        }
    }
    let large = stretches.into_iter().filter(|stretch| stretch.end - stretch.start >= BLOCK_SIZE);
    large.for_each(|stretch| output.expect_writes(stretch));
}

/// Applies the last touches, and writes what was `kept` for a stream.
fn complete(output: &OutputFile, kept: Vec<Part>, touches: &[Touch]) -> io::Result<()> {
    let mut file = output.file();
    if output.is_seekable() {
        output.reserve_holes()?;
        for touch in touches {
            let (offset, bytes) = touch(&MappedFile::of(file)?);
            file.write_all_at(&bytes, offset)?;
        }
        return Ok(());
    }
    if touches.is_empty() {
        return write_in_order(file, kept);
    }

    let mut whole = Vec::new();
    write_in_order(&mut whole, kept)?;
    for touch in touches {
        let (offset, bytes) = touch(&whole);
        whole[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    file.write_all(&whole)
}

fn write_in_order(mut stream: impl Write, mut parts: Vec<Part>) -> io::Result<()> {
    parts.sort_by_key(|(offset, bytes)| (*offset, bytes.len()));
    let mut position = 0;
    for (offset, bytes) in parts {
        io::copy(&mut io::repeat(0).take(offset - position), &mut stream)?;
        stream.write_all(&bytes)?;
        position = offset + bytes.len() as u64;
    }
    Ok(())
}
