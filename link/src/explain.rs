//! Answers questions about an executable: why a symbol is in it (`-why`, `-dumpdep`) and whose
//! bytes it holds (`-sizes`).

use std::cmp::Reverse;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use tuco_tool::Context;

use crate::error::{LinkError, Result};
use crate::group::{Group, Segment};
use crate::layout::Image;
use crate::mark::{Marks, Reason};
use crate::options::Options;
use crate::program::{Object, Program, SymId};

pub(crate) fn print_reasons(
    program: &Program<'_>,
    marks: &Marks,
    options: &Options,
    context: &Context,
) -> Result<()> {
    let mut text = String::new();
    if options.dump_references {
        for &(id, reason) in
            marks.reasons.iter().filter(|(id, _)| !program.symbol(*id).name().is_empty())
        {
            let keeper =
                keeper(reason).map_or("_".into(), |keeper| program.symbol(keeper).to_string());
            _ = writeln!(text, "{keeper} -> {}", program.symbol(id));
        }
    }
    let reasons: FxHashMap<_, _> = marks.reasons.iter().copied().collect();
    for name in &options.why {
        let is_named = |id: SymId| program.symbol(id).name() == name.as_bytes();
        if let Some(&(id, _)) = marks.reasons.iter().find(|(id, _)| is_named(*id)) {
            write_chain(program, &reasons, id, &mut text);
        } else if program
            .objects
            .iter()
            .flat_map(Object::all_symbols)
            .any(|symbol| is_named(symbol.id()))
        {
            _ = writeln!(
                text,
                "{name} is not in the executable: nothing live refers to it, or every call was inlined"
            );
        } else {
            return Err(LinkError::new(format_args!("-why: no package has a symbol named {name}")));
        }
    }
    context.stdout.write(text);
    Ok(())
}

fn keeper(reason: Reason) -> Option<SymId> {
    match reason {
        Reason::Entry | Reason::Exported | Reason::InitTask | Reason::Fallback => None,
        Reason::Referenced(id)
        | Reason::InterfaceMethod(id)
        | Reason::NamedMethod(id)
        | Reason::ReflectedMethod(id, _) => Some(id),
    }
}

fn write_chain(
    program: &Program<'_>,
    reasons: &FxHashMap<SymId, Reason>,
    id: SymId,
    text: &mut String,
) {
    _ = writeln!(text, "{}", program.symbol(id));
    let chain = std::iter::successors(reasons.get(&id), |&&reason| reasons.get(&keeper(reason)?));
    for &reason in chain {
        let name = |id| program.symbol(id);
        _ = match reason {
            Reason::Entry => writeln!(text, "  is where the program starts"),
            Reason::Exported => writeln!(text, "  may be used by C or by a plugin"),
            Reason::InitTask => writeln!(text, "  initializes an imported package"),
            Reason::Fallback => writeln!(text, "  stands in for code that was dropped"),
            Reason::Referenced(user) => writeln!(text, "  is used by {}", name(user)),
            Reason::InterfaceMethod(ty) => {
                writeln!(text, "  may be called through an interface, as a method of {}", name(ty))
            }
            Reason::NamedMethod(ty) => {
                writeln!(text, "  may be looked up by its name, as a method of {}", name(ty))
            }
            Reason::ReflectedMethod(ty, user) => {
                writeln!(
                    text,
                    "  may be found by reflection in {}, as an exported method of {}",
                    name(user),
                    name(ty)
                )
            }
        };
    }
}

const COLUMNS: [&str; 5] = ["code", "rodata", "pclntab", "data", "bss"];

fn column(group: Group) -> usize {
    match group.section().segment {
        Segment::Code => 0,
        Segment::ReadOnly if group.section() == Group::PcTables.section() => 2,
        Segment::ReadOnly | Segment::Protected => 1,
        Segment::Writable if group.is_in_file() => 3,
        Segment::Writable => 4,
    }
}

/// A symbol that several packages define counts for the one whose copy was kept. `table_sizes` is
/// each object's share of the function tables.
pub(crate) fn print_sizes(
    program: &Program<'_>,
    image: &Image,
    table_sizes: &[u64],
    context: &Context,
) {
    let mut rows: FxHashMap<&str, [u64; COLUMNS.len()]> = FxHashMap::default();
    let mut total = [0; COLUMNS.len()];
    for &group in Group::ALL {
        let column = column(group);
        total[column] += image[group].size;
        for piece in &image[group].pieces {
            rows.entry(program.symbol(piece.id).object.package).or_default()[column] +=
                u64::from(piece.size);
        }
    }
    for (object, &size) in program.objects.iter().zip(table_sizes).filter(|(_, size)| **size > 0) {
        rows.entry(object.package).or_default()[column(Group::Functions)] += size;
    }
    let rest = std::array::from_fn(|column| {
        total[column] - rows.values().map(|sizes| sizes[column]).sum::<u64>()
    });
    rows.insert("(shared tables and padding)", rest);
    let in_file = |sizes: &[u64; COLUMNS.len()]| sizes[..COLUMNS.len() - 1].iter().sum::<u64>();
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_unstable_by_key(|(package, sizes)| (Reverse(in_file(sizes)), *package));

    let mut text = format!("{:>10}", "file");
    COLUMNS.iter().for_each(|title| _ = write!(text, "{title:>10}"));
    text += "  package\n";
    for (package, sizes) in rows.into_iter().chain([("(total)", total)]) {
        [in_file(&sizes)].iter().chain(&sizes).for_each(|size| _ = write!(text, "{size:>10}"));
        _ = writeln!(text, "  {package}");
    }
    context.stdout.write(text);
}
