//! Prints an object as exact assembly.

use std::fmt::{self, Display, Formatter, from_fn};

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_asm_core::Loc;
use tuco_asm_core::text::{FinalCode, exact};
use tuco_obj::{Definition, FileId, FuncId, ObjectHeader, Reloc, Sym, Symbols};
use tuco_text::quote;

use super::CONTENT_KINDS;

const BYTES_PER_LINE: usize = 32;

/// The text from which `asm` makes the object that `tuco_obj::write_object` makes of the same
/// arguments. `code` has every function that is not empty.
pub fn write(
    header: &ObjectHeader<'_>,
    symbols: &Symbols,
    definitions: &[&Definition],
    code: &[FinalCode],
) -> String {
    let tables: FxHashSet<_> =
        code.iter().flat_map(|code| &code.jump_tables).map(|&(sym, _)| sym).collect();
    let code: FxHashMap<_, _> = code.iter().map(|code| (code.sym, code)).collect();
    let text = from_fn(|f| {
        let mut writer =
            Writer { f, symbols, introduced: FxHashSet::default(), file: None, line: None };
        writer.header(header)?;
        let mut definitions =
            definitions.iter().filter(|definition| !tables.contains(&definition.sym));
        definitions.try_for_each(|definition| {
            writer.definition(definition, code.get(&definition.sym).copied())
        })
    });
    text.to_string()
}

struct Writer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    symbols: &'a Symbols,
    introduced: FxHashSet<Sym>,
    /// What the last `FILE` and `LINE` said.
    file: Option<FileId>,
    line: Option<(u32, i32)>,
}

impl<'a> Writer<'a, '_> {
    fn name(&self, sym: Sym) -> impl Display + use<'a> {
        let symbols = self.symbols;
        from_fn(move |f| write!(f, "{}(SB)", exact::symbol(sym, 0, symbols)))
    }

    fn header(&mut self, header: &ObjectHeader<'_>) -> fmt::Result {
        let names =
            header.flags.iter_names().map(|(name, _)| name).chain(header.is_main.then_some("MAIN"));
        let fingerprint = u64::from_be_bytes(header.fingerprint);
        writeln!(
            self.f,
            "PACKAGE {}, {}, {fingerprint:#018x}",
            quote(header.package.as_bytes()),
            flags(names)
        )?;
        if !header.cgo_directives.is_empty() {
            writeln!(self.f, "CGO {}", quote(header.cgo_directives.as_bytes()))?;
        }
        if !header.build_id.is_empty() {
            writeln!(self.f, "BUILDID {}", quote(header.build_id.as_bytes()))?;
        }
        header.imports.iter().try_for_each(|import| {
            let fingerprint = u64::from_be_bytes(import.fingerprint);
            writeln!(self.f, "IMPORT {}, {fingerprint:#018x}", quote(import.path.as_bytes()))
        })
    }

    /// Says, before the first use of `sym`, what its name alone does not.
    fn introduce(&mut self, sym: Sym) -> fmt::Result {
        if !self.introduced.insert(sym) {
            return Ok(());
        }
        if let Some((kind, bytes, relocs)) = self.symbols.content_of(sym) {
            relocs
                .iter()
                .filter_map(|reloc| reloc.target)
                .try_for_each(|target| self.introduce(target))?;
            let (kind, _) =
                CONTENT_KINDS.iter().find(|known| known.1 == kind).expect("every kind has a name");
            writeln!(self.f, "\nCONTENT {}, {kind}", self.name(sym))?;
            self.contents(bytes, relocs)?;
        }
        let marks = self.symbols.marks(sym);
        if !marks.is_empty() {
            writeln!(
                self.f,
                "\nMARK {}, {}",
                self.name(sym),
                flags(marks.iter_names().map(|(name, _)| name))
            )?;
        }
        Ok(())
    }

    fn definition(&mut self, definition: &Definition, code: Option<&FinalCode>) -> fmt::Result {
        let &Definition {
            sym,
            kind,
            flags: sym_flags,
            size,
            align,
            ref data,
            ref relocs,
            go_type,
            ref function,
        } = definition;
        let funcdata = function.iter().flat_map(|function| &function.funcdata).copied();
        let callees = code.iter().flat_map(|code| &code.inline_tree).map(|call| Some(call.callee));
        let mentioned = relocs.iter().map(|reloc| reloc.target).chain(funcdata).chain(callees);
        mentioned.chain([go_type, Some(sym)]).flatten().try_for_each(|sym| self.introduce(sym))?;

        writeln!(self.f)?;
        let names = sym_flags.iter_names().map(|(name, _)| name);
        let (encoded, added) = relocs.split_at(code.map_or(0, |code| code.encoded_relocs));
        match function {
            Some(function) => {
                let is_wrapper = function.id != FuncId::of(self.symbols.name(sym), false);
                let names = names.chain(function.flags.iter_names().map(|(name, _)| name));
                let names = flags(names.chain(is_wrapper.then_some("WRAPPER")));
                match code {
                    Some(code) => self.position(code.loc, "")?,
                    None => self.line(function.start_line as u32, -1, "")?,
                }
                writeln!(
                    self.f,
                    "FUNC {}, {names}, ${}, ${}",
                    self.name(sym),
                    function.locals,
                    function.args
                )?;
                code.map_or(Ok(()), |code| self.code(code))?;
            }
            None => {
                writeln!(self.f, "SYMBOL {}, {kind}, {}, ${size}", self.name(sym), flags(names))?
            }
        }
        if align != 0 {
            writeln!(self.f, "\tALIGN\t${align}")?;
        }
        go_type.map_or(Ok(()), |ty| writeln!(self.f, "\tGOTYPE\t{}", self.name(ty)))?;
        let mut weak = encoded.iter().filter(|reloc| reloc.weak).filter_map(|reloc| reloc.target);
        weak.try_for_each(|target| writeln!(self.f, "\tWEAK\t{}", self.name(target)))?;
        self.contents(if function.is_some() { &[] } else { data }, added)
    }

    fn contents(&mut self, bytes: &[u8], relocs: &[Reloc]) -> fmt::Result {
        bytes
            .chunks(BYTES_PER_LINE)
            .try_for_each(|bytes| writeln!(self.f, "\tBYTES\t{}", quote(bytes)))?;
        for &Reloc { offset, size, kind, weak, target, addend } in relocs {
            write!(
                self.f,
                "\tRELOC\t{offset}, {size}, {kind}{}, ",
                if weak { "|WEAK" } else { "" }
            )?;
            match target {
                Some(target) => {
                    writeln!(self.f, "{}(SB)", exact::symbol(target, addend, self.symbols))?
                }
                None => writeln!(self.f, "${addend}")?,
            }
        }
        Ok(())
    }

    fn position(&mut self, loc: Loc, indent: &str) -> fmt::Result {
        if self.file.replace(loc.file) != Some(loc.file) {
            writeln!(
                self.f,
                "{indent}FILE\t{}",
                quote(self.symbols.file_name(loc.file).as_bytes())
            )?;
        }
        self.line(loc.line, loc.inline, indent)
    }

    fn line(&mut self, line: u32, inline: i32, indent: &str) -> fmt::Result {
        match inline {
            _ if self.line.replace((line, inline)) == Some((line, inline)) => Ok(()),
            ..0 => writeln!(self.f, "{indent}LINE\t{line}"),
            _ => writeln!(self.f, "{indent}LINE\t{line}, {inline}"),
        }
    }

    fn code(&mut self, code: &FinalCode) -> fmt::Result {
        for (index, call) in code.inline_tree.iter().enumerate() {
            self.position(
                Loc { file: call.file, line: call.line as u32, inline: call.parent },
                "\t",
            )?;
            writeln!(self.f, "\tINLINE\t{} // {index}", self.name(call.callee))?;
        }

        let mut unbound = code.label_places.iter().enumerate().peekable();
        let mut stated_depth = 0;
        for (place, inst) in code.insts.iter().enumerate() {
            if let Some((number, _)) = unbound.next_if(|&(_, &at)| at == place) {
                writeln!(self.f, "L{number}:")?;
            }
            if let Some((loc, depth)) = inst.state {
                self.position(loc, "\t")?;
                if depth != stated_depth {
                    stated_depth = depth;
                    writeln!(self.f, "\tPCSP\t${depth}")?;
                }
            }
            writeln!(self.f, "\t{}", inst.text)?;
        }
        unbound.try_for_each(|(number, _)| writeln!(self.f, "L{number}:"))?;

        for (sym, labels) in &code.jump_tables {
            write!(self.f, "\tJUMPTABLE\t{}", self.name(*sym))?;
            labels.iter().try_for_each(|number| write!(self.f, ", L{number}"))?;
            writeln!(self.f)?;
        }
        Ok(())
    }
}

fn flags<'n>(names: impl Iterator<Item = &'n str>) -> String {
    Some(names.collect::<Vec<_>>().join("|"))
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| "0".into())
}
