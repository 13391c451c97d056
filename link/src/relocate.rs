//! Produces the final bytes of symbols: their data with every relocation applied.

use tuco_obj::RelocKind;
use tuco_obj::read::RelocRecord;

use crate::error::{LinkError, Result};
use crate::fixup::{Fixup, FixupKind, Target};
use crate::group::{Group, Place};
use crate::layout::{Encoding, Generated, Image, Piece};
use crate::linkage::Imported;
use crate::mark::Marks;
use crate::mode::Product;
use crate::program::{Program, SymId, Symbol};

/// A relocation, with the addresses that it needs.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub kind: RelocKind,
    /// Of the bytes that it covers.
    pub address: u64,
    /// The target's address, or 0 if there is none. For `g`, its offset from the thread pointer.
    pub target: u64,
    pub addend: i64,
}

/// Why a relocation cannot be applied.
pub(crate) enum Refusal {
    Unsupported,
    BadSize,
    /// The value does not fit.
    Overflow(i64),
    /// The instruction cannot hold an address that is not a multiple of the size of its access.
    Misaligned,
    /// It ties the program to one address.
    Immovable,
    /// It needs an address that only the system's loader knows.
    Imported,
}

/// How the bytes that a relocation covers will be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Signed,
    SignedOrUnsigned,
}

/// What a relocation's target comes to.
pub(crate) enum Referent {
    Address(u64),
    /// The target is dead, and this stands for the offset that it would have had.
    Sentinel(i64),
    Imported(Imported),
    /// The code now loads an import's address from here.
    Slot(u64),
    Undefined(SymId),
}

/// What rendering leaves open.
#[derive(Default)]
pub(crate) struct Loose {
    /// References to undefined symbols, so that all can be reported at once.
    pub undefined: Vec<String>,
    pub fixups: Vec<Fixup>,
}

/// A symbol that is being rendered, up to the end of a relocation's field.
struct User<'u, 'a> {
    group: Group,
    symbol: Symbol<'u, 'a>,
    code: &'u mut [u8],
    /// Of the field.
    start: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Renderer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub marks: &'p Marks,
    pub image: &'p Image,
}

impl<'a> Renderer<'_, 'a> {
    /// Writes `pieces` into `out`, which starts at `out_offset` in `group` and is filled with its
    /// [`padding`](Self::padding).
    pub fn render(
        self,
        group: Group,
        pieces: &[Piece],
        out_offset: u32,
        out: &mut [u8],
        loose: &mut Loose,
    ) -> Result<()> {
        let reading = self.reading(group);
        // Then most relocations need nothing but their target's address.
        let is_plain = self.program.mode.product == Product::Static && !self.has_trampolines(group);

        pieces.iter().for_each(|piece| self.program.symbol(piece.id).prefetch_relocs());
        for piece in pieces {
            let symbol = self.program.symbol(piece.id);
            let bytes = &mut out[(piece.offset - out_offset) as usize..][..symbol.data().len()];
            bytes.copy_from_slice(symbol.data());
            let address = self.image.start(group) + u64::from(piece.offset);
            for reloc in symbol.relocs().iter().filter(|reloc| reloc.size() > 0) {
                let target = self.program.resolve(symbol.object, reloc.target())?;
                let start = reloc.offset() as usize;
                let Some(code) = bytes.get_mut(..start + usize::from(reloc.size())) else {
                    return Err(
                        symbol.corrupt(format_args!("relocation at {start} is out of bounds"))
                    );
                };
                let Some(kind) = reloc.kind() else {
                    return Err(explain(Refusal::Unsupported, symbol, reloc));
                };

                let address = address + start as u64;
                let site = |target| Site { kind, address, target, addend: reloc.addend() };
                let applied = match target.and_then(|id| self.image.address(id)) {
                    Some(place)
                        if is_plain && kind != RelocKind::GotPcRel && !kind.is_thread_local() =>
                    {
                        self.apply(site(place), target, reading, &mut code[start..])
                    }
                    _ => {
                        let user = User { group, symbol, code, start };
                        self.apply_any(user, site(0), target, loose)
                    }
                };
                applied.map_err(|refusal| explain(refusal, symbol, reloc))?;
            }
        }
        Ok(())
    }

    /// Applies a relocation that may need more than its target's address, which `site` lacks.
    #[inline(never)]
    fn apply_any(
        self,
        User { group, symbol, code, start }: User<'_, 'a>,
        site: Site,
        target: Option<SymId>,
        loose: &mut Loose,
    ) -> std::result::Result<(), Refusal> {
        let arch = self.program.port.arch;
        let mut kind = site.kind;
        if kind == RelocKind::GotPcRel
            && !target.is_some_and(|id| self.needs_slot(id))
            && (arch.drop_slot)(&mut code[..start])
        {
            kind = RelocKind::PcRel;
        }

        let mut referent = self.referent(kind, target);
        if let Referent::Imported(Imported { slot: Some(slot), .. }) = referent
            && group.is_text()
            && site.addend == 0
            && let Some(load) = (arch.use_slot)(kind, code)
        {
            kind = load;
            referent = Referent::Slot(self.image.address_of(slot));
        }

        let product = self.program.mode.product;
        let reading = self.reading(group);
        let field = &mut code[start..];
        let size = field.len();
        let site = |target| Site { kind, target, ..site };
        match referent {
            _ if self.has_trampolines(group)
                && let Some(way) = self.detour(site(0), target, &referent) =>
            {
                self.apply(Site { addend: 0, ..site(way) }, target, reading, field)
            }
            _ if kind.is_thread_local() => {
                let site = site(self.program.port.thread_offset as u64);
                self.apply_thread_local(site, code, size, loose)
            }
            Referent::Address(place) => match target.filter(|_| product != Product::Static) {
                Some(id) => self.apply_or_defer(group, site(place), id, field, loose),
                None => self.apply(site(place), target, reading, field),
            },
            Referent::Imported(Imported { stub: Some(stub), .. }) if kind == arch.direct_call => {
                self.apply(site(self.image.address_of(stub)), target, reading, field)
            }
            Referent::Imported(Imported { index, .. }) => {
                self.fixup(group, site(0), size, Target::Import(index), &mut loose.fixups)
            }
            Referent::Slot(slot) => self.apply(site(slot), None, reading, field),
            Referent::Sentinel(value) => store(field, value, reading),
            Referent::Undefined(id) => {
                let mut message = self.program.undefined(symbol, self.program.symbol(id));
                if product == Product::Object {
                    message += " (an undefined symbol in relocation is not left to the C linker)";
                }
                loose.undefined.push(message);
                Ok(())
            }
        }
    }

    fn has_trampolines(self, group: Group) -> bool {
        group.is_text() && !self.image.trampolines().islands.is_empty()
    }

    /// The bytes of generated data in `group`.
    pub fn render_generated(
        self,
        group: Group,
        data: &Generated,
        out: &mut [u8],
        loose: &mut Loose,
    ) -> Result<()> {
        out.copy_from_slice(&data.bytes);
        for &(at, encoding, place) in &data.fields {
            let address = self.image.start(group) + data.offset + at as u64;
            let target = self.image.address_of(place);
            let (kind, addend) = match encoding {
                Encoding::Address | Encoding::LinkedAddress => (FixupKind::Address, 0),
                Encoding::Native(kind, addend) => (kind, addend),
                Encoding::SectionOffset => {
                    let offset = self.image.offset_in_section(target) as u32;
                    out[at..at + 4].copy_from_slice(&offset.to_le_bytes());
                    continue;
                }
            };

            let (base, reading) = match kind {
                FixupKind::Address | FixupKind::Address32 => {
                    (self.image.pointer_to(target), Reading::SignedOrUnsigned)
                }
                FixupKind::SignedAddress32 => (target, Reading::Signed),
                _ => (target.wrapping_sub(address), Reading::Signed),
            };
            store(&mut out[at..at + kind.size()], addend.wrapping_add_unsigned(base), reading)
                .map_err(|_| {
                    LinkError::new(format_args!("C's relocation at {address:#x} overflows"))
                })?;

            let target = match place {
                Place::Import(import) => Target::Import(import),
                Place::Export(export) => Target::Export(export),
                Place::Symbol(id) if encoding.is_pointer() => {
                    self.target_of(id, Site { kind: RelocKind::Addr, address, target, addend })
                }
                _ => Target::Address(target),
            };
            let is_in_object = self.program.mode.product == Product::Object;
            if is_in_object || encoding.is_pointer() && self.is_deferred(target) {
                loose.fixups.push(Fixup { address, kind, target, addend });
            }
        }
        Ok(())
    }

    /// What lies between the pieces of `group`.
    pub fn padding(self, group: Group) -> u8 {
        if group.is_text() { self.program.port.arch.code_padding } else { 0 }
    }

    /// How an address in `group` will be read.
    pub fn reading(self, group: Group) -> Reading {
        let is_signed = group.is_text() && self.program.port.arch.has_signed_addresses;
        if is_signed { Reading::Signed } else { Reading::SignedOrUnsigned }
    }

    /// Applies a relocation to one of the program's own symbols, and notes what the next stage
    /// must still do about it.
    fn apply_or_defer(
        self,
        group: Group,
        site: Site,
        id: SymId,
        field: &mut [u8],
        loose: &mut Loose,
    ) -> std::result::Result<(), Refusal> {
        let target = self.target_of(id, site);
        self.fixup(group, site, field.len(), target, &mut loose.fixups)?;
        match target {
            Target::Address(_) => self.apply(site, Some(id), self.reading(group), field),
            _ => Ok(()),
        }
    }

    /// The address of the trampoline that a call must go through, if it is one that must.
    fn detour(self, site: Site, target: Option<SymId>, referent: &Referent) -> Option<u64> {
        let callee = match *referent {
            _ if site.kind != self.program.port.arch.direct_call => return None,
            Referent::Address(address) => address,
            Referent::Imported(imported) => self.image.address_of(imported.stub?),
            _ => return None,
        };
        let distance = site.addend.wrapping_add_unsigned(callee.wrapping_sub(site.address));
        let offset = site.address - self.image.start(Group::Text);
        let way = self.image.trampolines().detour(offset, distance, (target?, site.addend))?;
        Some(self.image.address_of(way))
    }

    /// Applies a reference to `g`, whose field is the last `size` bytes of `code`.
    fn apply_thread_local(
        self,
        site: Site,
        code: &mut [u8],
        size: usize,
        loose: &mut Loose,
    ) -> std::result::Result<(), Refusal> {
        let arch = self.program.port.arch;
        if self.program.mode.defers_thread_offset {
            self.fixup(Group::Text, site, size, Target::ThreadLocal, &mut loose.fixups)
        } else if matches!(site.kind, RelocKind::TlsIe | RelocKind::Arm64TlsIe) {
            (arch.fix_thread_offset)(code, self.program.port.thread_offset)
        } else {
            let start = code.len() - size;
            (arch.relocate)(site, &mut code[start..])
        }
    }

    #[inline]
    pub fn referent(self, kind: RelocKind, target: Option<SymId>) -> Referent {
        let Some(id) = target else { return Referent::Address(0) };
        if let Some(address) = self.image.address(id) {
            return Referent::Address(address);
        }

        if let Some(&imported) = self.image.linkage().imported.get(&id) {
            return Referent::Imported(imported);
        }

        let stand_in = match kind {
            _ if self.marks.is_live(id) => return Referent::Undefined(id),
            RelocKind::MethodOff => return Referent::Sentinel(-1),
            RelocKind::AddrOff => return Referent::Sentinel(0),
            _ if kind == self.program.port.arch.direct_call => self.marks.callee_for(id),
            _ => self.marks.unreachable_method,
        };
        stand_in
            .and_then(|id| self.image.address(id))
            .map_or(Referent::Undefined(id), Referent::Address)
    }

    /// Applies the kinds that every machine has, and leaves the others to the machine.
    #[inline(always)]
    fn apply(
        self,
        site: Site,
        target: Option<SymId>,
        reading: Reading,
        field: &mut [u8],
    ) -> std::result::Result<(), Refusal> {
        let base = match site.kind {
            RelocKind::Addr => self.image.pointer_to(site.target) as i64,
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
#[inline(always)]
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
        Refusal::Misaligned => format!("at {} is to a misaligned address", reloc.offset()),
        Refusal::Immovable => format!(
            "at {} holds an absolute address, which this build mode forbids; compile with -shared",
            reloc.offset()
        ),
        Refusal::Imported => format!(
            "at {} needs the address of a shared library's symbol, which only a call, a \
             register or a variable's initial value can have",
            reloc.offset()
        ),
        Refusal::Unsupported => {
            let name = reloc
                .kind()
                .map_or_else(|| reloc.kind_number().to_string(), |kind| kind.to_string());
            format!("{name} is not supported by tuco")
        }
    };
    symbol.object.error(format_args!("{symbol}: relocation {problem}"))
}
