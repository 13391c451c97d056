//! The source position of each stretch of code, and the line table of a unit.

use std::iter::Peekable;
use std::ops::Range;

use gimli::LineEncoding;
use gimli::write::{Address, DebugLine, FileId, LineProgram, LineString};
use tuco_obj::PcTableRuns;
use tuco_obj::format::AuxKind;
use tuco_obj::read::InlineNode;

use super::entries::up_to_nul;
use super::fields::Recorder;
use super::{ENCODING, Linked, unwritable};
use crate::error::Result;
use crate::program::{Object, Symbol};

/// File names are absolute, or were trimmed on purpose.
pub(super) const DIRECTORY: &str = ".";
/// The line changes that fit in a one-byte row start here, and are this many.
const LINE_BASE: i8 = -3;
const LINE_RANGE: u8 = 10;

/// Code that has one position.
#[derive(Clone)]
pub(super) struct Stretch {
    pub pcs: Range<u32>,
    /// An index into the object's files.
    pub file: u32,
    pub line: u32,
    /// An index into the function's inline tree.
    pub call: Option<usize>,
}

/// Merges a function's tables of files, lines and inlined calls.
pub(super) fn read_stretches<'a>(
    linked: Linked<'_, 'a>,
    function: Symbol<'_, 'a>,
    out: &mut Vec<Stretch>,
) -> Result<()> {
    let table = |kind| linked.program.pc_table(function, kind).map(Iterator::peekable);
    let (mut files, mut lines, mut calls) =
        (table(AuxKind::PcFile)?, table(AuxKind::PcLine)?, table(AuxKind::PcInline)?);
    out.clear();
    let (mut pc, size) = (0, function.record().size());
    while pc < size {
        let mut end = size;
        let mut value = |runs: &mut Peekable<PcTableRuns<'_>>| {
            while runs.next_if(|(pcs, _)| pcs.end <= pc).is_some() {}
            let (pcs, value) = runs.peek()?;
            end = end.min(pcs.end);
            u32::try_from(*value).ok()
        };
        let (file, line, call) = (value(&mut files), value(&mut lines), value(&mut calls));
        if let Some((file, line)) = file.zip(line) {
            out.push(Stretch { pcs: pc..end, file, line, call: call.map(|call| call as usize) });
        }
        pc = end;
    }
    Ok(())
}

/// Gives the instruction at `pcs`, if there is one, the function's own `line`.
pub(super) fn give_to_heading(
    stretches: &mut Vec<Stretch>,
    pcs: Range<u32>,
    line: u32,
    calls: &[InlineNode],
) {
    if pcs.is_empty() {
        return;
    }
    let Some(at) = stretches.iter().position(|stretch| stretch.pcs.start == pcs.start) else {
        return;
    };

    let rest = &mut stretches[at];
    let innermost = rest.call.and_then(|call| calls.get(call));
    let chain =
        std::iter::successors(innermost, |call| calls.get(usize::try_from(call.parent).ok()?));
    let file = chain.take(calls.len()).last().map_or(rest.file, |outermost| outermost.file);
    let heading = Stretch { pcs: pcs.start..pcs.end.min(rest.pcs.end), file, line, call: None };

    rest.pcs.start = heading.pcs.end;
    if rest.pcs.is_empty() {
        *rest = heading;
    } else {
        stretches.insert(at, heading);
    }
}

/// One sequence of rows, for a unit's functions and the padding between them.
pub(super) struct Lines<'p, 'a> {
    linked: Linked<'p, 'a>,
    object: &'p Object<'a>,
    start: u64,
    /// Made with the first file, since DWARF 5 gives that a special place.
    program: Option<LineProgram>,
    /// By the object's index: the file, and its number in the table.
    files: Vec<Option<(FileId, u32)>>,
}

impl<'p, 'a> Lines<'p, 'a> {
    pub fn new(linked: Linked<'p, 'a>, object: &'p Object<'a>, start: u64) -> Self {
        Self { linked, object, start, program: None, files: vec![None; object.file.file_count()] }
    }

    /// The number by which entries refer to one of the object's files.
    #[inline]
    pub fn file_number(&mut self, index: u32) -> Result<u32> {
        Ok(self.file(index)?.1)
    }

    #[inline]
    fn file(&mut self, index: u32) -> Result<(FileId, u32)> {
        self.files.get(index as usize).copied().flatten().map_or_else(|| self.add_file(index), Ok)
    }

    fn add_file(&mut self, index: u32) -> Result<(FileId, u32)> {
        let name =
            self.object.file.file(index as usize).map_err(|error| self.object.error(error))?;
        let path = self.linked.options.source_path(name);
        let [directory, name] = split(up_to_nul(&path)).map(|part| LineString::String(part.into()));
        let program = self
            .program
            .get_or_insert_with(|| new_program(Some(directory.clone()), name.clone(), self.start));
        let directory = program.add_directory(directory);
        let id = program.add_file(name, directory, None);
        // The file is new, unless two of the object's have one name.
        let number = program.files().position(|file| file.0 == id).unwrap_or(0);
        Ok(*self.files[index as usize].insert((id, number as u32)))
    }

    /// Adds the rows of a function at `entry` bytes from the start. Breakpoints on the function go
    /// at `body_pc`.
    pub fn add_function(
        &mut self,
        entry: u32,
        stretches: &[Stretch],
        body_pc: Option<u32>,
    ) -> Result<()> {
        let mut previous = None;
        for &Stretch { ref pcs, file, line, .. } in stretches {
            let (id, _) = self.file(file)?;
            let program = self.program.as_mut().expect("it has a file");
            let moved = previous.replace((file, line)) != Some((file, line));
            let body_pc = body_pc.filter(|pc| pcs.contains(pc));
            for pc in Some(pcs.start)
                .filter(|&pc| moved && body_pc != Some(pc))
                .into_iter()
                .chain(body_pc)
            {
                let row = program.row();
                (row.address_offset, row.file, row.line) = ((entry + pc).into(), id, line.into());
                row.prologue_end = body_pc == Some(pc);
                program.generate_row();
            }
        }
        Ok(())
    }

    /// The table, and where it holds addresses.
    pub fn finish(self, size: u32) -> Result<(Vec<u8>, Vec<u32>)> {
        let mut program = self
            .program
            .unwrap_or_else(|| new_program(None, LineString::String("?".into()), self.start));
        program.end_sequence(size.into());
        let mut section = DebugLine(Recorder::new());
        program
            .write(&mut section, ENCODING, &mut Default::default(), &mut Default::default())
            .map_err(unwritable)?;
        let (bytes, fields) = section.0.finish();
        Ok((bytes, fields.addresses))
    }
}

/// A path's directory and last element. Delve joins the two even if the second is absolute.
pub(super) fn split(path: &[u8]) -> [&[u8]; 2] {
    match path.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => [&path[..slash.max(1)], &path[slash + 1..]],
        None => [DIRECTORY.as_bytes(), path],
    }
}

fn new_program(
    first_directory: Option<LineString>,
    first_file: LineString,
    start: u64,
) -> LineProgram {
    let encoding =
        LineEncoding { line_base: LINE_BASE, line_range: LINE_RANGE, ..LineEncoding::default() };
    let mut program = LineProgram::new(
        ENCODING,
        encoding,
        LineString::String(DIRECTORY.into()),
        first_directory,
        first_file,
        None,
    );
    program.begin_sequence(Some(Address::Constant(start)));
    program
}
