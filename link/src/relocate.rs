//! Produces the final bytes of symbols: their data with every relocation applied.

use tuco_obj::RelocKind;
use tuco_obj::read::RelocRecord;

use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::layout::{Encoding, Generated, Image, Piece};
use crate::mark::Marks;
use crate::program::{Program, SymId, Symbol};

/// A relocation, with the addresses that it needs.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub kind: RelocKind,
    /// Of the bytes that it covers.
    pub address: u64,
    /// The target's address, or 0 if there is none.
    pub target: u64,
    pub addend: i64,
}

/// Why a relocation cannot be applied.
pub(crate) enum Refusal {
    Unsupported,
    BadSize,
    /// The value does not fit.
    Overflow(i64),
}

/// How the bytes that a relocation covers will be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Signed,
    SignedOrUnsigned,
}

/// What a relocation's target comes to.
enum Referent {
    Address(u64),
    /// The target is dead, and this stands for the offset that it would have had.
    Sentinel(i64),
    Undefined(SymId),
}

#[derive(Clone, Copy)]
pub(crate) struct Renderer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub marks: &'p Marks,
    pub image: &'p Image,
}

impl<'a> Renderer<'_, 'a> {
    /// Writes `pieces` into `out`, which is zeroed and starts at `out_offset` in `group`.
    /// References to undefined symbols are added to `undefined`, so that all can be reported at
    /// once.
    pub fn render(
        self,
        group: Group,
        pieces: &[Piece],
        out_offset: u32,
        out: &mut [u8],
        undefined: &mut Vec<String>,
    ) -> Result<()> {
        if group.is_text() {
            out.fill(self.program.port.arch.code_padding);
        }
        let is_signed = group.is_text() && self.program.port.arch.has_signed_addresses;
        let reading = if is_signed { Reading::Signed } else { Reading::SignedOrUnsigned };

        pieces.iter().for_each(|piece| self.program.symbol(piece.id).prefetch());
        for piece in pieces {
            let symbol = self.program.symbol(piece.id);
            let bytes = &mut out[(piece.offset - out_offset) as usize..][..symbol.data().len()];
            bytes.copy_from_slice(symbol.data());
            let address = self.image.start(group) + u64::from(piece.offset);
            for reloc in symbol.relocs().iter().filter(|reloc| reloc.size() > 0) {
                let target = self.program.resolve(symbol.object, reloc.target())?;
                let start = reloc.offset() as usize;
                let field = bytes.get_mut(start..start + usize::from(reloc.size()));
                let field = field.ok_or_else(|| {
                    symbol.corrupt(format_args!("relocation at {start} is out of bounds"))
                })?;
                let Some(kind) = reloc.kind() else {
                    return Err(explain(Refusal::Unsupported, symbol, reloc));
                };

                let applied = match self.referent(kind, target) {
                    Referent::Address(target_address) => {
                        let site = Site {
                            kind,
                            address: address + start as u64,
                            target: target_address,
                            addend: reloc.addend(),
                        };
                        self.apply(site, target, reading, field)
                    }
                    Referent::Sentinel(value) => store(field, value, reading),
                    Referent::Undefined(id) => {
                        undefined.push(self.program.undefined(symbol, self.program.symbol(id)));
                        continue;
                    }
                };
                applied.map_err(|refusal| explain(refusal, symbol, reloc))?;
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
                    out[at..at + 4].copy_from_slice(
                        &(self.image.offset_in_section(address) as u32).to_le_bytes(),
                    );
                }
            }
        }
    }

    #[inline]
    fn referent(self, kind: RelocKind, target: Option<SymId>) -> Referent {
        let Some(id) = target else { return Referent::Address(0) };
        if let Some(address) = self.image.address(id) {
            return Referent::Address(address);
        }

        let stand_in = match kind {
            // The slot for `g` lies in no section.
            RelocKind::TlsLe => return Referent::Address(0),
            _ if self.marks.is_live(id) => return Referent::Undefined(id),
            RelocKind::MethodOff => return Referent::Sentinel(-1),
            RelocKind::AddrOff => return Referent::Sentinel(0),
            _ if kind == self.program.port.arch.direct_call => self.marks.empty_function,
            _ => self.marks.unreachable_method,
        };
        stand_in
            .and_then(|id| self.image.address(id))
            .map_or(Referent::Undefined(id), Referent::Address)
    }

    /// Applies the kinds that every machine has, and leaves the others to the machine.
    #[inline]
    fn apply(
        self,
        site: Site,
        target: Option<SymId>,
        reading: Reading,
        field: &mut [u8],
    ) -> std::result::Result<(), Refusal> {
        let base = match site.kind {
            RelocKind::Addr => site.target as i64,
            RelocKind::AddrOff | RelocKind::MethodOff => {
                self.image.offset_in_section(site.target) as i64
            }
            RelocKind::Size => {
                target.map_or(0, |id| self.program.symbol(id).record().size().into())
            }
            RelocKind::Const => 0,
            _ => return (self.program.port.arch.relocate)(site, field),
        };
        store(field, base.wrapping_add(site.addend), reading)
    }
}

/// Writes `value` over the whole of `field`, low byte first.
#[inline]
pub(crate) fn store(
    field: &mut [u8],
    value: i64,
    reading: Reading,
) -> std::result::Result<(), Refusal> {
    let fits = |bits: usize| {
        let fits_signed = matches!(value >> (bits - 1), -1 | 0);
        fits_signed || reading == Reading::SignedOrUnsigned && value >> bits == 0
    };
    match field.len() {
        8 => field.copy_from_slice(&value.to_le_bytes()),
        4 if fits(32) => field.copy_from_slice(&(value as u32).to_le_bytes()),
        size @ (1 | 2) if fits(8 * size) => field.copy_from_slice(&value.to_le_bytes()[..size]),
        1 | 2 | 4 => return Err(Refusal::Overflow(value)),
        _ => return Err(Refusal::BadSize),
    }
    Ok(())
}

#[cold]
fn explain(refusal: Refusal, symbol: Symbol<'_, '_>, reloc: RelocRecord<'_>) -> LinkError {
    let size = reloc.size();
    let problem = match refusal {
        Refusal::BadSize => return symbol.corrupt(format_args!("relocation of {size} bytes")),
        Refusal::Overflow(value) => {
            format!("at {} is too big for {size} bytes: {value:#x}", reloc.offset())
        }
        Refusal::Unsupported => {
            let name = reloc
                .kind()
                .map_or_else(|| reloc.kind_number().to_string(), |kind| kind.to_string());
            format!("{name} is not supported by tuco")
        }
    };
    symbol.object.error(format_args!("{symbol}: relocation {problem}"))
}
