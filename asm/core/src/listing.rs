//! Prints instructions and definitions in the layout of `go tool compile -S` and `go tool asm -S`.

use std::fmt::{self, Display, Formatter};

use tuco_obj::{Abi, Definition, FuncFlags, Sym, SymFlags, Symbols};
use tuco_platform::frame::ARGS_SIZE_UNKNOWN;

use crate::text::exact;
use crate::{Function, Instruction, Label, Loc, Machine, Scratch, TextFlags};

/// How a machine is to print the labels and symbols among operands.
#[derive(Clone, Copy)]
pub enum Spelling<'a> {
    /// As `go tool asm -S` has it. A label is its pc, if that is known.
    Listing { pc: &'a dyn Fn(Label) -> Option<u32> },
    /// So that it can be read back.
    Exact { number: &'a dyn Fn(Label) -> usize },
}

impl Spelling<'_> {
    pub fn is_exact(self) -> bool {
        matches!(self, Spelling::Exact { .. })
    }

    pub fn label(self, f: &mut Formatter, label: Label) -> fmt::Result {
        match self {
            Spelling::Exact { number } => write!(f, "L{}", number(label)),
            Spelling::Listing { pc } => match pc(label) {
                Some(pc) => write!(f, "{pc}"),
                None => write!(f, "L{}", label.0),
            },
        }
    }

    pub fn symbol(self, sym: Sym, offset: i32, symbols: &Symbols) -> impl Display {
        fmt::from_fn(move |f| match self {
            Spelling::Exact { .. } => exact::symbol(sym, offset.into(), symbols).fmt(f),
            Spelling::Listing { .. } => symbol(sym, offset, symbols).fmt(f),
        })
    }
}

/// One instruction, with labels shown as `L1`.
pub fn instruction(inst: &impl Instruction, symbols: &Symbols) -> impl Display {
    fmt::from_fn(move |f| inst.write(f, symbols, &|_| None))
}

/// The function that `scratch` last assembled, whose definition is `text`.
pub fn function<M: Machine>(
    function: &Function<M>,
    text: &Definition,
    scratch: &Scratch<M>,
    symbols: &Symbols,
) -> impl Display {
    fmt::from_fn(move |f| {
        let margin = |f: &mut Formatter, pc: u32, loc: Loc| {
            write!(f, "\t{pc:#06x} {pc:05} ({}:{})\t", symbols.file_name(loc.file), loc.line)
        };
        write_heading(f, function.flags.contains(TextFlags::SYSTEMSTACK), text, symbols)?;
        margin(f, 0, function.loc)?;
        write_text_directive(f, function, scratch, symbols)?;
        for (pc, placed) in scratch.instructions() {
            margin(f, pc, placed.inst.loc())?;
            placed.inst.write(f, symbols, &|label| scratch.label_pc(label))?;
            writeln!(f)?;
        }
        write_contents(f, text, symbols)
    })
}

/// A definition's attributes, bytes and relocations.
pub fn data(definition: &Definition, symbols: &Symbols) -> impl Display {
    fmt::from_fn(move |f| {
        write_heading(f, false, definition, symbols)?;
        write_contents(f, definition, symbols)
    })
}

fn write_heading(
    f: &mut Formatter,
    is_systemstack: bool,
    definition: &Definition,
    symbols: &Symbols,
) -> fmt::Result {
    write!(f, "{} {} ", symbols.display_name(definition.sym), definition.kind)?;
    let function_flags =
        definition.function.as_ref().map(|function| function.flags).unwrap_or_default();
    let attributes = [
        ("static", symbols.is_file_local(definition.sym)),
        ("dupok", definition.flags.contains(SymFlags::DUPOK)),
        ("cfunc", is_systemstack),
        ("nosplit", definition.flags.contains(SymFlags::NOSPLIT)),
        ("topframe", function_flags.contains(FuncFlags::TOP_FRAME)),
        ("asm", function_flags.contains(FuncFlags::ASM)),
    ];
    attributes
        .iter()
        .filter(|attribute| attribute.1)
        .try_for_each(|(name, _)| write!(f, "{name} "))?;
    write!(f, "size={}", definition.size)?;
    if let Some(function) = &definition.function {
        let [args, locals] = [function.args, function.locals].map(i64::from);
        write!(
            f,
            " args={args:#x} locals={locals:#x} funcid={:#x} align={:#x}",
            function.id.0, definition.align
        )?;
    }
    writeln!(f)
}

fn write_text_directive<M: Machine>(
    f: &mut Formatter,
    function: &Function<M>,
    scratch: &Scratch<M>,
    symbols: &Symbols,
) -> fmt::Result {
    let mut flags = function.flags - TextFlags::ASM - TextFlags::SYSTEMSTACK - TextFlags::TOPFRAME;
    flags.set(TextFlags::NOSPLIT, !scratch.frame.has_check);
    flags.set(TextFlags::NOFRAME, scratch.frame.saved == 0);
    let mut names: Vec<_> = flags.iter_names().map(|(name, _)| name).collect();
    names.extend((symbols.abi(function.sym) == Abi::Internal).then_some("ABIInternal"));
    names.extend(function.flags.contains(TextFlags::TOPFRAME).then_some("TOPFRAME"));
    write!(f, "TEXT\t{}(SB), ", symbol(function.sym, 0, symbols))?;
    if !names.is_empty() {
        write!(f, "{}, ", names.join("|"))?;
    }
    write!(f, "${}", function.frame_size + scratch.frame.saved)?;
    if function.args_size != ARGS_SIZE_UNKNOWN {
        write!(f, "-{}", function.args_size)?;
    }
    writeln!(f)
}

fn write_contents(f: &mut Formatter, definition: &Definition, symbols: &Symbols) -> fmt::Result {
    for (row, bytes) in definition.data.chunks(16).enumerate() {
        write!(f, "\t{:#06x}", row * 16)?;
        bytes.iter().try_for_each(|byte| write!(f, " {byte:02x}"))?;
        let text: String = bytes
            .iter()
            .map(|&byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '.' })
            .collect();
        writeln!(f, "{:1$}  {text}", "", 3 * (16 - bytes.len()))?;
    }
    let mut relocs = definition.relocs.clone();
    relocs.sort_by_key(|reloc| reloc.offset);
    for reloc in relocs {
        let nameless = if reloc.kind.is_thread_local() { "TLS" } else { "" };
        let target = reloc.target.map_or(nameless.into(), |sym| symbols.display_name(sym));
        let kind = if reloc.weak {
            reloc.kind.name().replacen("R_", "R_WEAK", 1)
        } else {
            reloc.kind.name().into()
        };
        writeln!(f, "\trel {}+{} t={kind} {target}+{}", reloc.offset, reloc.size, reloc.addend)?;
    }
    Ok(())
}

/// A symbol and an offset from it, as in an operand.
pub fn symbol(sym: Sym, offset: i32, symbols: &Symbols) -> impl Display {
    fmt::from_fn(move |f| {
        write!(
            f,
            "{}{}",
            symbols.display_name(sym),
            if symbols.is_file_local(sym) { "<>" } else { "" }
        )?;
        if offset == 0 { Ok(()) } else { write!(f, "{offset:+}") }
    })
}
