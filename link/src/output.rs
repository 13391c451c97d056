//! Writes the executable, or the object for an external linker.
//!
//! The file is cut into disjoint runs. Each thread renders a run into a buffer that stays in its
//! cache and writes it at its offset, so the whole file is never in memory, and long stretches of
//! zeros are left as holes. A run that would come out as in the last link is copied from there.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rayon::prelude::*;
use tuco_debuginfo::Record;
use tuco_tool::{MappedFile, OutputFile};
use xxhash_rust::xxh3::xxh3_64;

use crate::dwarf::Linked;
use crate::error::{LinkError, Result};
use crate::format::{Frame, Part, Touch};
use crate::group::Group;
use crate::layout::{Generated, Image, Piece};
use crate::memo::Notes;
use crate::mode::Product;
use crate::program::{Object, Program};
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

pub(crate) fn write(linked: Linked<'_, '_>, path: &Path, notes: Option<&Notes<'_>>) -> Result<()> {
    let Linked { program, options, host, .. } = linked;
    let product = program.mode.product;
    let destination = host.destination().filter(|_| product != Product::Object);
    let path = destination.unwrap_or(path);
    let failed = |error| LinkError::file(path, error);
    let permissions = if product == Product::Object { 0o666 } else { 0o777 };
    let output = OutputFile::create_unseen(path, permissions).map_err(failed)?;
    let sink = Sink { output, path, held_back: Mutex::default() };

    let write_image = || match program.port.format.numbers_functions() {
        true => Ok(Vec::new()),
        false => write_image(linked, &sink, notes),
    };

    // Most of the frame does not depend on the runs, so it is made beside them.
    let start_frame = || {
        let Frame { parts, finish } = program.port.format.frame(linked)?;
        sink.put_parts(&parts).map(|()| finish)
    };
    let (finish_frame, loose) = rayon::join(start_frame, write_image);
    let (undefined, fixups): (Vec<_>, Vec<_>) =
        loose?.into_iter().map(|loose| (loose.undefined, loose.fixups)).unzip();
    LinkError::check_all(undefined.concat(), options.all_errors)?;
    sink.put_parts(&finish_frame?(&fixups.concat())?)?;

    let touches = program.port.format.last_touches(options);
    complete(&sink.output, sink.held_back.into_inner(), &touches).map_err(failed)?;
    if destination.is_some() {
        host.deliver(sink.output);
        return Ok(());
    }
    sink.output.commit().map_err(failed)
}

/// Returns what the runs leave open, in their order.
fn write_image(
    Linked { program, marks, image, .. }: Linked<'_, '_>,
    sink: &Sink<'_>,
    notes: Option<&Notes<'_>>,
) -> Result<Vec<Loose>> {
    let renderer = Renderer { program, marks, image };
    let runs = cut_into_runs(program, image);
    let keys = notes.and_then(|_| object_keys(renderer));
    let key = |run: &Run<'_>| match run.source {
        Source::Generated(_, data) => data.key,
        Source::Pieces(_, shared, pieces) => {
            Some(run_key(program, keys.as_ref()?, run, shared.into_iter().chain(pieces)))
        }
    };
    let runs: Vec<_> = runs.par_iter().map(|run| (run, key(run))).collect();
    let keep = |key: Option<u64>, file_offset, size| {
        key.zip(notes).iter().for_each(|(key, notes)| notes.keep_written(*key, file_offset, size))
    };
    let written = |key: Option<u64>| {
        let bytes = notes?.written(key?)?;
        notes?.copied_size.fetch_add(bytes.len(), Relaxed);
        Some(bytes)
    };

    let mut ready = Vec::new();
    let mut to_render = Vec::new();
    for (run, key) in runs {
        let bytes = match run.source {
            Source::Generated(_, data) => data.fields.is_empty().then_some(&data.bytes[..]),
            Source::Pieces(..) => written(key),
        };
        match bytes {
            Some(bytes) => ready.push((run.file_offset, bytes, key)),
            None => to_render.push((run, key)),
        }
    }
    for &group in Group::ALL {
        ready.extend(image[group].kept.iter().map(|&(offset, key)| {
            let bytes = written(Some(key)).expect("it was there when the tables were built");
            (image.file_offset(group) + offset, bytes, Some(key))
        }));
    }
    ready.iter().for_each(|&(file_offset, bytes, key)| keep(key, file_offset, bytes.len()));
    let ready: Vec<_> = ready.into_iter().map(|(offset, bytes, _)| (offset, bytes)).collect();

    let rendered = to_render.iter().map(|(run, _)| (run.file_offset, run.length));
    sink.prepare(ready.iter().map(|(offset, bytes)| (*offset, bytes.len())).chain(rendered));
    let write_run = |buffer: &mut Vec<u8>, &(run, key): &(&Run<'_>, Option<u64>)| {
        let mut loose = Loose::default();
        sink.put(vec![(run.file_offset, render(renderer, run, buffer, &mut loose)?)])?;
        keep(key.filter(|_| loose.fixups.is_empty()), run.file_offset, run.length);
        Ok(loose)
    };
    let runs = to_render.par_iter().with_max_len(RUNS_PER_TASK);
    let (copied, loose) =
        rayon::join(|| sink.put(ready), || runs.map_init(Vec::new, write_run).collect());
    copied.and(loose)
}

/// For each object, a hash of all that the bytes of its symbols depend on.
fn object_keys(Renderer { program, marks, image }: Renderer<'_, '_>) -> Option<Vec<u64>> {
    // Which calls go through trampolines depends on all the code.
    if !image.trampolines().islands.is_empty() {
        return None;
    }

    let mut common = b"runs".to_vec();
    (program.mode.build.name().as_bytes(), program.mode.product as u8).write(&mut common);
    Group::ALL.iter().for_each(|&group| image.start(group).write(&mut common));
    marks.stand_ins().for_each(|id| id.map_or(0, |id| image.distance(id)).write(&mut common));
    let mut imported: Vec<_> = image.linkage().imported.iter().collect();
    imported.sort_unstable_by_key(|(id, _)| **id);
    for (&id, import) in imported {
        let [stub, slot] =
            [import.stub, import.slot].map(|it| it.map_or(0, |it| image.address_of(it)));
        (program.symbol(id).name(), (stub, slot)).write(&mut common);
    }
    let common = xxh3_64(&common);

    // A reference to a symbol without an address is an error only if that is live.
    let place = |id| image.distance(id).max(marks.is_live(id).into());
    let key = |bytes: &mut Vec<u8>, object: &Object<'_>| {
        bytes.clear();
        (common, object.hash?).write(bytes);
        program.write_values(object, bytes, place);
        Some(xxh3_64(bytes))
    };
    program.objects.par_iter().map_init(Vec::new, key).collect()
}

/// An object's key says which of its symbols lie in the run, but for copies of content, whose bytes
/// are the same.
fn run_key<'i>(
    program: &Program<'_>,
    object_keys: &[u64],
    run: &Run<'_>,
    pieces: impl Iterator<Item = &'i Piece>,
) -> u64 {
    let mut bytes = (run.file_offset, run.length).to_bytes();
    let mut ids = 0..0;
    for piece in pieces {
        if !ids.contains(&piece.id.index()) {
            let object = program.symbol(piece.id).object;
            bytes.extend(object_keys[object.number].to_le_bytes());
            ids = object.id_range();
        }
    }
    xxh3_64(&bytes)
}

struct Sink<'p> {
    output: OutputFile,
    path: &'p Path,
    /// What cannot be written at an offset is written in order at the end.
    held_back: Mutex<Vec<Part<'static>>>,
}

impl Sink<'_> {
    /// Parts that follow one another take one call, so the system sees whole blocks.
    fn put(&self, mut parts: Vec<(u64, &[u8])>) -> Result<()> {
        if !self.output.is_seekable() {
            let copies = parts.into_iter().map(|(offset, bytes)| (offset, bytes.to_vec().into()));
            self.held_back.lock().extend(copies);
            return Ok(());
        }

        parts.sort_unstable_by_key(|(offset, bytes)| (*offset, bytes.len()));
        for row in parts.chunk_by(|(start, bytes), (next, _)| start + bytes.len() as u64 == *next) {
            let written = self.output.write_row(row[0].0, row.iter().map(|(_, bytes)| *bytes));
            written.map_err(|error| LinkError::file(self.path, error))?;
        }
        Ok(())
    }

    fn put_parts(&self, parts: &[Part<'_>]) -> Result<()> {
        self.prepare(parts.iter().map(|(offset, bytes)| (*offset, bytes.len())));
        self.put(parts.iter().map(|(offset, bytes)| (*offset, &bytes[..])).collect())
    }

    /// Tells the file system that so many bytes are about to be written at each offset.
    fn prepare(&self, parts: impl Iterator<Item = (u64, usize)>) {
        let mut parts: Vec<_> = parts.collect();
        parts.sort_unstable();

        let mut stretches: Vec<Range<u64>> = Vec::new();
        for (start, size) in parts {
            let end = start + size as u64;
            match stretches.last_mut() {
                Some(last) if (last.end..last.end + MAX_SHARED_SIZE).contains(&start) => {
                    last.end = end
                }
                _ => stretches.push(start..end),
            }
        }
        let large =
            stretches.into_iter().filter(|stretch| stretch.end - stretch.start >= BLOCK_SIZE);
        large.for_each(|stretch| self.output.expect_writes(stretch));
    }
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

/// Applies the last touches, and writes what was held back for a stream.
fn complete(output: &OutputFile, held_back: Vec<Part<'_>>, touches: &[Touch]) -> io::Result<()> {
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
        return write_in_order(file, held_back);
    }

    let mut whole = Vec::new();
    write_in_order(&mut whole, held_back)?;
    for touch in touches {
        let (offset, bytes) = touch(&whole);
        whole[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    file.write_all(&whole)
}

fn write_in_order(mut stream: impl Write, mut parts: Vec<Part<'_>>) -> io::Result<()> {
    parts.sort_by_key(|(offset, bytes)| (*offset, bytes.len()));
    let mut position = 0;
    for (offset, bytes) in parts {
        io::copy(&mut io::repeat(0).take(offset - position), &mut stream)?;
        stream.write_all(&bytes)?;
        position = offset + bytes.len() as u64;
    }
    Ok(())
}
