//! Writes the executable, or the object for an external linker.
//!
//! The file is cut into disjoint runs. Each thread renders a run into a buffer that stays in its
//! cache and writes it at its offset, so the whole file is never in memory, and long stretches of
//! zeros are left as holes.

use std::io::{self, Read, Write};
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

/// A run ends once it is about this long.
const RUN_SIZE: u32 = 128 << 10;
/// A gap between runs is left as a hole if it can save a block of the file system.
const MIN_HOLE_SIZE: u32 = 4096;

enum Source<'i> {
    Pieces(Group, &'i [Piece]),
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
    // What cannot be written at an offset is kept, and written in order at the end.
    let kept = parking_lot::Mutex::new(Vec::new());
    let emit = |offset: u64, bytes: &[u8]| match output.is_seekable() {
        true => output.file().write_all_at(bytes, offset).map_err(failed),
        false => {
            kept.lock().push((offset, bytes.to_vec()));
            Ok(())
        }
    };
    let emit_all = |parts: Vec<Part>| parts.iter().try_for_each(|(at, bytes)| emit(*at, bytes));
    let write_run = |buffer: &mut Vec<u8>, run: &Run<'_>| {
        // The runtime's tables are large, and ready as they are.
        if let Source::Generated(_, data) = run.source
            && data.fields.is_empty()
        {
            return emit(run.file_offset, &data.bytes).map(|()| Default::default());
        }

        let mut loose = Loose::default();
        buffer.clear();
        buffer.resize(run.length, 0);
        match run.source {
            Source::Pieces(group, pieces) => {
                renderer.render(group, pieces, pieces[0].offset, buffer, &mut loose)?
            }
            Source::Generated(group, data) => {
                renderer.render_generated(group, data, buffer, &mut loose)?
            }
        }
        emit(run.file_offset, buffer).map(|()| (loose.undefined, loose.fixups))
    };

    // Most of the frame does not depend on the runs, so it is made beside them.
    let linked = Linked { program, marks, image, options, host };
    let start_frame = || {
        let Frame { parts, finish } = program.port.format.frame(linked)?;
        emit_all(parts).map(|()| finish)
    };
    let (finish_frame, loose) = rayon::join(start_frame, || {
        runs.par_iter().map_init(Vec::new, write_run).collect::<Result<(Vec<_>, Vec<_>)>>()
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
        let mut rest = &image[group].pieces[..];
        while let Some(first) = rest.first() {
            // Trampolines are written by themselves, so no run may cover them.
            let islands = image.trampolines().islands.iter().filter(|_| group == Group::Text);
            let island = islands.map(|island| island.offset).find(|&at| at > first.offset);
            let island = island.unwrap_or(u32::MAX);
            let limit = island.min(first.offset + RUN_SIZE);

            let pieces;
            (pieces, rest) = rest.split_at(rest.partition_point(|piece| piece.offset < limit));
            let last = pieces[pieces.len() - 1];
            let stored_end = last.offset + program.symbol(last.id).data().len() as u32;
            let next = rest
                .first()
                .map(|next| next.offset.min(island))
                .filter(|next| next - stored_end < MIN_HOLE_SIZE);
            let length = (next.unwrap_or(stored_end) - first.offset) as usize;
            runs.push(Run {
                file_offset: group_offset + u64::from(first.offset),
                length,
                source: Source::Pieces(group, pieces),
            });
        }
        runs.extend(image[group].generated.iter().map(|data| Run {
            file_offset: group_offset + data.offset,
            length: data.bytes.len(),
            source: Source::Generated(group, data),
        }));
    }
    runs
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
