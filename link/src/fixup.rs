//! Relocations in the system's terms: those that C's objects ask of us, and those that we leave to
//! the external linker or to the system's loader.

use std::iter::Sum;

use rayon::prelude::*;
use tuco_obj::RelocKind;
use tuco_platform::layout::WORD;
use tuco_tool::BuildMode;

use crate::arch::Deferred;
use crate::error::Result;
use crate::group::{Group, Place};
use crate::layout::{Generated, Layout, Piece};
use crate::mode::Product;
use crate::program::{Program, SymId};
use crate::relocate::{Reading, Refusal, Renderer, Site};

/// What a field is to hold. The addend is added to each, and a distance counts from the field's
/// first byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FixupKind {
    Address,
    Address32,
    SignedAddress32,
    Distance32,
    Distance64,
    /// The distance to a function, or to a stub that jumps to it.
    Call,
    /// The distance to a slot that holds the address.
    SlotDistance,
    /// The same, in an instruction that may be changed to need no slot.
    LooseSlotDistance,
    /// An offset from the thread pointer.
    ThreadOffset,
    /// The distance to a slot that holds such an offset.
    ThreadSlotDistance,
    /// The distance in pages of 4 KB, and the offset in the page.
    Page,
    PageOffset,
    /// That offset, shifted right by so many bits.
    ScaledPageOffset(u8),
    /// The page and offset of a slot that holds an offset from the thread pointer.
    ThreadSlotPage,
    ThreadSlotPageOffset,
    /// For the loader: the addend, moved as far as the program was.
    Rebase,
    /// For the loader: an import's address, in a slot.
    FillSlot,
}

impl FixupKind {
    pub fn size(self) -> usize {
        match self {
            Self::Address | Self::Distance64 | Self::Rebase | Self::FillSlot => WORD as usize,
            _ => 4,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// Something in the image.
    Address(u64),
    Import(u32),
    /// Something in the image that another module's copy may replace.
    Export(u32),
    /// The word that holds `g`.
    ThreadLocal,
}

/// A field that is left to the next stage.
#[derive(Clone, Copy)]
pub(crate) struct Fixup {
    pub address: u64,
    pub kind: FixupKind,
    pub target: Target,
    pub addend: i64,
}

impl Renderer<'_, '_> {
    /// What the next stage must do about a relocation of `size` bytes in `group`, if anything.
    pub fn fixup(
        self,
        group: Group,
        site: Site,
        size: usize,
        target: Target,
        fixups: &mut Vec<Fixup>,
    ) -> std::result::Result<(), Refusal> {
        let mode = self.program.mode;
        let fixup = |kind, addend| Fixup { address: site.address, kind, target, addend };
        let is_pointer = size == WORD as usize && !group.is_text();
        let is_inside = matches!(target, Target::Address(_));
        // A count of pages changes with where in a page the section starts.
        let is_distance = size <= 4;
        let needs_address = if is_inside { Ok(()) } else { Err(Refusal::Imported) };

        match site.kind {
            RelocKind::Addr if is_pointer => fixups
                .extend(self.is_deferred(target).then(|| fixup(FixupKind::Address, site.addend))),
            // Whether an archive must be able to move is up to the program that takes it in.
            RelocKind::Addr if mode.build.is_movable() && mode.build != BuildMode::CArchive => {
                return Err(Refusal::Immovable);
            }
            _ if mode.product != Product::Object => return needs_address,
            RelocKind::Addr => {
                let kind = match (size, self.reading(group)) {
                    (8, _) => FixupKind::Address,
                    (4, Reading::Signed) => FixupKind::SignedAddress32,
                    (4, Reading::SignedOrUnsigned) => FixupKind::Address32,
                    _ => return Err(Refusal::BadSize),
                };
                fixups.push(fixup(kind, site.addend));
            }
            RelocKind::AddrOff | RelocKind::MethodOff | RelocKind::Size | RelocKind::Const => {
                return needs_address;
            }
            // The external linker moves each section as a whole.
            _ if is_inside && group.is_text() && self.is_code(site.target) && is_distance => {}
            _ => {
                let Deferred { kind, next, addend } = (self.program.port.arch.defer)(site, size)?;
                fixups.push(fixup(kind, addend));
                fixups.extend(
                    next.map(|kind| Fixup { address: site.address + 4, ..fixup(kind, addend) }),
                );
            }
        }
        Ok(())
    }

    /// How the next stage is to find the symbol that a relocation names.
    pub fn target_of(self, id: SymId, site: Site) -> Target {
        let Some(&export) = self.image.linkage().replaceable.get(&id) else {
            return Target::Address(site.target);
        };
        let is_replaceable = match site.kind {
            // A jump table belongs to this very copy of its function.
            RelocKind::Addr => site.addend == 0 || !self.program.symbol(id).is_text(),
            RelocKind::GotPcRel => true,
            kind => kind == self.program.port.arch.direct_call,
        };
        if is_replaceable { Target::Export(export) } else { Target::Address(site.target) }
    }

    /// Whether only the loader knows the address of a symbol, so that code must load it.
    pub fn needs_slot(self, id: SymId) -> bool {
        let linkage = self.image.linkage();
        linkage.replaceable.contains_key(&id) || linkage.imported.contains_key(&id)
    }

    /// Whether the next stage fills in pointers to `target`.
    pub fn is_deferred(self, target: Target) -> bool {
        let mode = self.program.mode;
        mode.build.is_movable()
            || mode.product == Product::Object
            || !matches!(target, Target::Address(_))
    }

    fn is_code(self, address: u64) -> bool {
        let code =
            self.image.start(Group::Text)..=self.image.address_of(Place::End(Group::TextFips));
        code.contains(&address)
    }
}

/// How many pointers the system's loader fills in.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    /// Those into the program.
    pub rebased: usize,
    /// Those to imports.
    pub bound: usize,
}

impl Count {
    pub fn total(self) -> usize {
        self.rebased + self.bound
    }

    fn add(&mut self, program: &Program<'_>, is_import: bool) {
        if is_import {
            self.bound += 1;
        } else if program.mode.build.is_movable() {
            self.rebased += 1;
        }
    }
}

impl Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, count| Self {
            rebased: sum.rebased + count.rebased,
            bound: sum.bound + count.bound,
        })
    }
}

/// Counts the fixups that rendering `group` will yield in a dynamic executable. Their table lies in
/// the image, so its size is needed before any address is known.
pub(crate) fn count(program: &Program<'_>, layout: &Layout, group: Group) -> Result<Count> {
    let generated = layout[group].generated.iter().map(|data| count_generated(program, data)).sum();
    let has_any = program.mode.build.is_movable() || !layout.linkage.imported.is_empty();
    if !has_any || group.is_text() || group == Group::PcTables {
        return Ok(generated);
    }

    let pieces = layout[group].pieces.par_iter().map(|piece| count_piece(program, layout, piece));
    Ok([generated, pieces.sum::<Result<Count>>()?].into_iter().sum())
}

fn count_generated(program: &Program<'_>, data: &Generated) -> Count {
    let mut count = Count::default();
    for (_, _, place) in data.fields.iter().filter(|(_, encoding, _)| encoding.is_pointer()) {
        count.add(program, matches!(place, Place::Import(_)));
    }
    count
}

fn count_piece(program: &Program<'_>, layout: &Layout, piece: &Piece) -> Result<Count> {
    let symbol = program.symbol(piece.id);
    let mut count = Count::default();
    for reloc in symbol.relocs().iter() {
        if reloc.kind() == Some(RelocKind::Addr)
            && u64::from(reloc.size()) == WORD
            && let Some(target) = program.resolve(symbol.object, reloc.target())?
        {
            count.add(program, layout.linkage.imported.contains_key(&target));
        }
    }
    Ok(count)
}
