//! Produces the final bytes of symbols: their data with every relocation applied.

use tuco_obj::RelocKind;
use tuco_obj::read::RelocRecord;

use crate::error::Result;
use crate::group::Group;
use crate::layout::{Encoding, Generated, Image, Piece};
use crate::mark::Marks;
use crate::program::{Program, SymId, Symbol};

/// Where `g` is, relative to the thread pointer.
const TLS_OFFSET: i64 = -8;
/// `INT3`, which fills the gaps between functions.
const CODE_PADDING: u8 = 0xcc;

#[derive(Clone, Copy)]
pub(crate) struct Renderer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub marks: &'p Marks,
    pub image: &'p Image,
}

impl<'a> Renderer<'_, 'a> {
    /// Writes `pieces` into `out`, which is zeroed and starts at `out_offset` in `group`. References to undefined
    /// symbols are added to `undefined`, so that all can be reported at once.
    pub fn render(
        self,
        group: Group,
        pieces: &[Piece],
        out_offset: u32,
        out: &mut [u8],
        undefined: &mut Vec<String>,
    ) -> Result<()> {
        if group.is_text() {
            out.fill(CODE_PADDING);
        }
        pieces.iter().for_each(|piece| self.program.symbol(piece.id).prefetch());
        for piece in pieces {
            let symbol = self.program.symbol(piece.id);
            let bytes = &mut out[(piece.offset - out_offset) as usize..][..symbol.data().len()];
            bytes.copy_from_slice(symbol.data());
            let address = self.image.start(group) + u64::from(piece.offset);
            for reloc in symbol.relocs().iter().filter(|reloc| reloc.size() > 0) {
                match self.value(symbol, address, reloc)? {
                    Ok(value) => self.store(symbol, bytes, reloc, value)?,
                    Err(target) => undefined.push(self.program.undefined(symbol, self.program.symbol(target))),
                }
            }
        }
        Ok(())
    }

    /// The bytes of generated data.
    pub fn render_generated(self, data: &Generated, out: &mut [u8]) {
        out.copy_from_slice(&data.bytes);
        for &(at, encoding, place) in &data.fields {
            let address = self.image.address_of(place);
            match encoding {
                Encoding::Address => out[at..at + 8].copy_from_slice(&address.to_le_bytes()),
                Encoding::SectionOffset => {
                    out[at..at + 4].copy_from_slice(&(self.image.offset_in_section(address) as u32).to_le_bytes());
                }
            }
        }
    }

    /// What a relocation of the symbol at `address` stores, or else the target that is undefined.
    #[inline]
    fn value(
        self,
        symbol: Symbol<'_, 'a>,
        address: u64,
        reloc: RelocRecord<'_>,
    ) -> Result<std::result::Result<i64, SymId>> {
        let kind = reloc.kind();
        let target = self.program.resolve(symbol.object, reloc.target())?;
        let target_address = match target.map(|id| (id, self.image.address(id))) {
            None => 0,
            Some((_, Some(address))) => address,
            Some(_) if kind == Some(RelocKind::TlsLe) => 0,
            Some((id, None)) if self.marks.is_live(id) => return Ok(Err(id)),
            Some(_) if kind == Some(RelocKind::MethodOff) => return Ok(Ok(-1)),
            Some(_) if kind == Some(RelocKind::AddrOff) => return Ok(Ok(0)),
            Some((id, None)) => {
                let is_call = kind == Some(RelocKind::Call);
                let stand_in = if is_call { self.marks.empty_function } else { self.marks.unreachable_method };
                match stand_in.and_then(|id| self.image.address(id)) {
                    Some(address) => address,
                    None => return Ok(Err(id)),
                }
            }
        };
        let base = match kind {
            Some(RelocKind::Addr) => target_address as i64,
            Some(RelocKind::Call | RelocKind::PcRel) => {
                target_address as i64 - (address + u64::from(reloc.offset()) + u64::from(reloc.size())) as i64
            }
            Some(RelocKind::AddrOff | RelocKind::MethodOff) => self.image.offset_in_section(target_address) as i64,
            Some(RelocKind::TlsLe) => TLS_OFFSET,
            Some(RelocKind::Size) => target.map_or(0, |id| self.program.symbol(id).record().size().into()),
            Some(RelocKind::Const) => 0,
            _ => {
                let name = kind.map_or_else(|| reloc.kind_number().to_string(), |kind| kind.to_string());
                return Err(symbol.object.error(format_args!("{symbol}: relocation {name} is not supported by tuco")));
            }
        };
        Ok(Ok(base.wrapping_add(reloc.addend())))
    }

    #[inline]
    fn store(self, symbol: Symbol<'_, '_>, bytes: &mut [u8], reloc: RelocRecord<'_>, value: i64) -> Result<()> {
        let start = reloc.offset() as usize;
        let field = bytes.get_mut(start..start + usize::from(reloc.size()));
        let field = field.ok_or_else(|| symbol.corrupt(format_args!("relocation at {start} is out of bounds")))?;
        let fits = |bits: usize| {
            // The processor extends an address in an instruction by its sign.
            let is_signed = matches!(reloc.kind(), Some(RelocKind::Call | RelocKind::PcRel)) || symbol.is_text();
            matches!(value >> (bits - 1), -1 | 0) || !is_signed && value >> bits == 0
        };
        match field.len() {
            8 => field.copy_from_slice(&value.to_le_bytes()),
            4 if fits(32) => field.copy_from_slice(&(value as u32).to_le_bytes()),
            size @ (1 | 2) if fits(8 * size) => field.copy_from_slice(&value.to_le_bytes()[..size]),
            size @ (1 | 2 | 4) => {
                let problem = format_args!("{symbol}: relocation at {start} is too big for {size} bytes: {value:#x}");
                return Err(symbol.object.error(problem));
            }
            size => return Err(symbol.corrupt(format_args!("relocation of {size} bytes"))),
        }
        Ok(())
    }
}
