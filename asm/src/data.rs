//! Data symbols: `DATA` fills them in, and `GLOBL` gives them a size and a section. Either may come
//! first.

use rustc_hash::FxHashMap;
use tuco_asm_core::text::{Datum, Declaration, Parsed};
use tuco_obj::format::MAX_SYMBOL_SIZE;
use tuco_obj::{Definition, Reloc, Sym, SymFlags, SymKind, Symbols};

/// The flags of `textflag.h` that apply to data.
const DUPOK: i64 = 2;
const RODATA: i64 = 8;
const NOPTR: i64 = 16;
const TLSBSS: i64 = 256;

/// How many bytes `DATA` may span in one object, gaps included.
const MAX_DATA: u64 = 256 << 20;

#[derive(Default)]
pub struct Data {
    contents: FxHashMap<Sym, Definition>,
    /// Each `GLOBL`'s symbol, flags and size, in source order.
    declared: Vec<(Sym, i64, u64)>,
    total: u64,
}

impl Data {
    /// `DATA sym+offset(SB)/size, value`
    pub fn write(
        &mut self,
        (sym, offset): (Sym, i64),
        size: u64,
        value: &Datum,
        symbols: &Symbols,
    ) -> Parsed<()> {
        let definition =
            self.contents.entry(sym).or_insert_with(|| Definition::new(sym, SymKind::Data));
        let Some(gap) =
            u64::try_from(offset).ok().and_then(|offset| offset.checked_sub(definition.size))
        else {
            return Err(format!("overlapping DATA entry for {}", symbols.name(sym)));
        };
        let total = self.total.saturating_add(gap).saturating_add(size);
        if total > MAX_DATA {
            return Err(format!("DATA spans more than {} MiB", MAX_DATA >> 20));
        }
        self.total = total;
        let (offset, size) = (offset as usize, size as usize);
        match (value, size) {
            (Datum::Int(value), 1 | 2 | 4 | 8) => {
                definition.write_bytes(offset, &value.to_le_bytes()[..size])
            }
            (Datum::Int(_), _) => return Err(format!("bad int size for DATA argument: {size}")),
            (Datum::Float(value), 4) => {
                definition.write_bytes(offset, &(*value as f32).to_le_bytes())
            }
            (Datum::Float(value), 8) => definition.write_bytes(offset, &value.to_le_bytes()),
            (Datum::Float(_), _) => {
                return Err(format!("bad float size for DATA argument: {size}"));
            }
            (Datum::String(bytes), _) if bytes.len() <= size => {
                definition.write_bytes(offset + size, &[]);
                definition.write_bytes(offset, bytes);
            }
            (Datum::String(bytes), _) => {
                return Err(format!("string of {} bytes does not fit in {size}", bytes.len()));
            }
            (Datum::AddressOf(global), 8) => {
                let (target, addend) = global.ok_or("DATA address must be that of a symbol(SB)")?;
                definition.write_reloc(Reloc::addr(offset as u32, target, addend));
            }
            (Datum::AddressOf(_), _) => {
                return Err(format!("bad addr size for DATA argument: {size}"));
            }
            _ => return Err("DATA value must be an immediate constant or address".into()),
        }
        Ok(())
    }

    /// `GLOBL sym(SB), flags, $size`
    pub fn declare(&mut self, sym: Sym, flags: i64, size: i64) -> Parsed<()> {
        let size = u64::try_from(size)
            .ok()
            .filter(|&size| size <= MAX_SYMBOL_SIZE)
            .ok_or(format!("bad GLOBL size {size}"))?;
        self.declared.push((sym, flags, size));
        Ok(())
    }

    pub fn declarations(&self) -> FxHashMap<Sym, Declaration> {
        let describe = |&(sym, flags, size): &(Sym, i64, u64)| {
            (sym, Declaration { size, is_thread_local: flags & TLSBSS != 0 })
        };
        self.declared.iter().map(describe).collect()
    }

    /// As in Go, `DATA` without a `GLOBL` defines nothing.
    pub fn finish(mut self) -> impl Iterator<Item = Definition> {
        self.declared.into_iter().map(move |(sym, flags, size)| {
            let contents = self.contents.remove(&sym);
            let kind = match (flags & NOPTR != 0, contents.is_some()) {
                _ if flags & RODATA != 0 => SymKind::Rodata,
                (true, true) => SymKind::NoptrData,
                (true, false) => SymKind::NoptrBss,
                (false, true) => SymKind::Data,
                (false, false) if flags & TLSBSS != 0 => SymKind::TlsBss,
                (false, false) => SymKind::Bss,
            };
            let contents = contents.unwrap_or_else(|| Definition::new(sym, kind));
            let flags = if flags & DUPOK != 0 { SymFlags::DUPOK } else { SymFlags::empty() };
            Definition { kind, flags, size: size.max(contents.size), ..contents }
        })
    }
}
