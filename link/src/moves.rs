//! Corrects the lines of code that was compiled from another package's body before that body moved.
//!
//! Input: the objects, with their [anchors]. Output: for each function that is affected, the tables
//! that a compiler would write for it now. Later phases get them through [`Program`].

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_obj::anchors::{self, Shifts, Table};
use tuco_obj::format::AuxKind;

use crate::error::Result;
use crate::program::{Object, Program, Symbol};

/// What has moved since an object was compiled.
#[derive(Default)]
pub(crate) struct Moves {
    /// How far each anchor has. It is empty if none has.
    pub shifts: Vec<i32>,
    /// By index in the object.
    pub functions: FxHashMap<u32, Moved>,
}

pub(crate) struct Moved {
    pub info: Vec<u8>,
    pub lines: Vec<u8>,
}

pub(crate) fn follow(program: &mut Program<'_>) -> Result<()> {
    let tables = program.objects.iter().map(read_table).collect::<Result<Vec<_>>>()?;
    let by_package: FxHashMap<_, _> =
        tables.iter().flatten().map(|&(_, table)| (table.package, table)).collect();

    let moves = tables.par_iter().with_max_len(1).map(|found| {
        let Some((symbol, table)) = *found else { return Ok(Moves::default()) };
        // Functions count the anchors from 1.
        let mut shifts = vec![0];
        for anchor in table.anchors() {
            let home = by_package.get(&anchor.package);
            let line = home.and_then(|home| home.line_of(anchor.declaration)).ok_or_else(|| {
                symbol.object.error("it has code from a declaration that is gone; rebuild it")
            })?;
            shifts.push(line.wrapping_sub(anchor.line) as i32);
        }

        if shifts.iter().all(|&shift| shift == 0) {
            return Ok(Moves::default());
        }
        Ok(Moves { functions: shift_functions(program, symbol, &shifts)?, shifts })
    });
    let moves = moves.collect::<Result<Vec<_>>>()?;

    program.objects.iter_mut().zip(moves).for_each(|(object, moves)| object.moves = moves);
    Ok(())
}

fn read_table<'p, 'a>(object: &'p Object<'a>) -> Result<Option<(Symbol<'p, 'a>, Table<'a>)>> {
    let mut first = object.symbols(object.file.own_definitions()).take(anchors::SEARCHED);
    let Some(symbol) = first.find(|symbol| symbol.name() == anchors::SYMBOL.as_bytes()) else {
        return Ok(None);
    };
    let table = Table::parse(symbol.data()).ok_or_else(|| symbol.corrupt("truncated"))?;
    Ok(Some((symbol, table)))
}

fn shift_functions<'a>(
    program: &Program<'a>,
    symbol: Symbol<'_, 'a>,
    by_anchor: &[i32],
) -> Result<FxHashMap<u32, Moved>> {
    let malformed = || symbol.corrupt("malformed record");
    let mut functions = FxHashMap::default();
    let mut shifts = Shifts::default();
    let quantum = program.port.arch.pc_quantum.into();
    for reloc in symbol.relocs().iter() {
        let record = symbol.data().get(reloc.offset() as usize..).unwrap_or_default();
        if !shifts.read(record, by_anchor).ok_or_else(malformed)? {
            continue;
        }

        let index = symbol.object.file.index_of(reloc.target()).ok_or_else(malformed)?;
        let function = symbol.object.symbol(index);
        let data = |kind| program.aux(function, kind).map(|aux| aux.map_or(&[][..], Symbol::data));
        let moved = Moved {
            info: shifts.apply_to_info(data(AuxKind::FuncInfo)?).ok_or_else(malformed)?,
            lines: shifts.apply_to_lines(data(AuxKind::PcLine)?, quantum),
        };
        functions.insert(index, moved);
    }
    Ok(functions)
}
