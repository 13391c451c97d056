//! Gives every live symbol a place.
//!
//! A [`Layout`] knows offsets within groups, which is all that the runtime's tables need, and those
//! tables are then appended to it. [`Layout::fix`] turns it into an [`Image`] with addresses.
//! Nothing moves after that.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::{Index, Range};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_obj::format::MAX_SYMBOL_SIZE;
use tuco_obj::{Abi, SymFlags, SymKind};
use tuco_platform::wasm::PLACE_BITS;

use crate::descriptor::Descriptor;
use crate::error::{LinkError, Result};
use crate::fixup::FixupKind;
use crate::format::Placement;
use crate::group::{Group, MARKERS, Place, SECTIONS, Section};
use crate::linkage::{self, Linkage};
use crate::mark::{Mark, Marks};
use crate::options::Options;
use crate::ports::Port;
use crate::program::{Extent, Object, Program, SymId, Symbol};
use crate::sectors::{Sectors, Slack};
use crate::trampolines::Trampolines;
use crate::variables::Variables;

/// A symbol's place is kept in 32 bits, as a distance from the image's base, which may be anywhere.
const MAX_IMAGE_SIZE: u64 = 1 << 32;
/// Data that states no alignment gets that of its size, up to this, which suits vector loads in
/// assembly.
const MAX_NATURAL_ALIGN: u32 = 32;
pub(crate) const MAX_ALIGN: u32 = 1 << 20;
/// Where functions are numbered, each is one unit long, and its address is this plus its number.
/// That is above all data.
pub(crate) const NUMBERED_CODE: u64 = 3 << 30;
/// As with gc, so that a pc does not look like a pointer into a small heap.
pub(crate) const FIRST_FUNCTION: u64 = 0x1000;

/// An input symbol in its group.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub id: SymId,
    pub offset: u32,
    pub size: u32,
}

/// How a field of generated data spells a place.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Address,
    /// 32 bits, from the start of the place's section.
    SectionOffset,
    /// The address that the image gives it, even if the program is loaded elsewhere.
    LinkedAddress,
    /// As a C compiler asks, with an addend.
    Native(FixupKind, i64),
}

impl Encoding {
    /// Whether the field must follow its place when the program moves.
    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Address | Self::Native(FixupKind::Address, _))
    }
}

/// Data that the linker makes up.
#[derive(Default)]
pub(crate) struct Generated {
    /// A live input symbol of this name is replaced by it. Nameless data stays out of the symbol
    /// table.
    pub name: Cow<'static, str>,
    /// Set by [`Layout::put`].
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub fields: Vec<(usize, Encoding, Place)>,
    /// What the next link may find its bytes by.
    pub key: Option<u64>,
}

impl Generated {
    pub fn new(name: impl Into<Cow<'static, str>>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes, ..Self::default() }
    }

    pub fn word(&mut self, value: u64) {
        self.bytes.extend_from_slice(&value.to_le_bytes());
    }

    pub fn pointer(&mut self, place: Place) {
        self.fields.push((self.bytes.len(), Encoding::Address, place));
        self.word(0);
    }

    pub fn section_offset(&mut self, place: Place) {
        self.fields.push((self.bytes.len(), Encoding::SectionOffset, place));
        self.bytes.extend_from_slice(&[0; 4]);
    }

    pub fn string(&mut self, (start, length): (Place, usize)) {
        self.pointer(start);
        self.word(length as u64);
    }

    pub fn slice(&mut self, (start, length): (Place, usize)) {
        self.string((start, length));
        self.word(length as u64);
    }
}

/// The contents of a group: input symbols, then generated data.
#[derive(Default)]
pub(crate) struct Contents {
    pub pieces: Vec<Piece>,
    pub generated: Vec<Generated>,
    /// Generated data that the last link has written already: its offset here, and its key.
    pub kept: Vec<(u64, u64)>,
    /// Copies of content that share a piece, and its offset.
    copies: Vec<(SymId, u32)>,
    pub size: u64,
    pub align: u64,
}

pub(crate) struct Layout {
    groups: Vec<Contents>,
    /// By symbol: its offset in its group. In an [`Image`], its distance from the base.
    offsets: Vec<AtomicU32>,
    /// Live symbols that the inputs do not define, or whose definitions the linker replaces.
    unplaced: Vec<SymId>,
    pub sectors: Sectors,
    pub linkage: Linkage,
    pub trampolines: Trampolines,
}

impl Index<Group> for Layout {
    type Output = Contents;

    fn index(&self, group: Group) -> &Contents {
        &self.groups[group as usize]
    }
}

/// A live symbol on its way to a group.
#[derive(Clone, Copy)]
struct Member {
    id: SymId,
    extent: Extent,
}

/// The live symbols of one object.
struct Members<'a> {
    /// By group.
    placed: [Vec<Member>; Group::COUNT],
    /// Data without a size, and last `zerobase`, lead their groups. So they share its address, as
    /// those that `new` makes do.
    empty: Vec<(Group, Member)>,
    /// The types that `reflect` looks up, with the strings that it searches for.
    linked_types: Vec<(&'a [u8], Member)>,
    unplaced: Vec<SymId>,
}

impl Layout {
    pub fn new(
        program: &Program<'_>,
        marks: &Marks,
        variables: &Variables,
        options: &Options,
    ) -> Result<Self> {
        let names = MARKERS.iter().map(|marker| marker.0).chain(variables.names());
        let replaced = names.filter_map(|name| program.lookup(name, Abi::Abi0));
        let replaced = replaced.chain(linkage::placeholders(program)).collect();
        let zerobase = program.lookup("runtime.zerobase", Abi::Abi0);
        let main = program.lookup("main.main", Abi::Internal);
        let sorter =
            Sorter { program, marks, replaced, zerobase, main, func_align: options.func_align };
        let (members, offsets) = rayon::join(
            || {
                program
                    .objects
                    .par_iter()
                    .map(|object| sorter.members(object))
                    .collect::<Result<Vec<_>>>()
            },
            || (0..program.id_count()).map(|_| AtomicU32::new(0)).collect::<Vec<_>>(),
        );
        let members = members?;
        let code_sizes: Vec<_> = members.iter().map(Members::code_size).collect();
        let sectors = Sectors::new(program, &code_sizes, options);
        let groups = Group::ALL.par_iter().with_max_len(1);
        let groups = groups.map(|&group| pack(program, group, &members, &sectors, &offsets));
        let groups = groups.collect::<Result<_>>()?;
        Ok(Self {
            groups,
            offsets,
            unplaced: members.into_iter().flat_map(|members| members.unplaced).collect(),
            sectors,
            linkage: Linkage::default(),
            trampolines: Trampolines::default(),
        })
    }

    pub fn unplaced(&self) -> &[SymId] {
        &self.unplaced
    }

    /// The offset of a live symbol in its group.
    #[inline]
    pub fn offset(&self, id: SymId) -> u32 {
        self.offsets[id.index()].load(Relaxed)
    }

    /// Where a group starts in its section, provided that it and the groups before it are complete.
    pub fn offset_in_section(&self, group: Group) -> u64 {
        let earlier = group.section().groups.iter().take_while(|&&other| other != group);
        let end = earlier
            .fold(0, |end: u64, &other| end.next_multiple_of(self[other].align) + self[other].size);
        end.next_multiple_of(self[group].align)
    }

    /// Adds generated data at the end of a group, and returns its place.
    pub fn append(&mut self, group: Group, align: u64, data: Generated) -> Place {
        let offset = self.reserve(group, align, data.bytes.len() as u64);
        self.put(group, offset, data);
        Place::At(group, offset)
    }

    /// Adds zeros at the end of a group, and returns their offset.
    pub fn reserve(&mut self, group: Group, align: u64, size: u64) -> u64 {
        let contents = &mut self.groups[group as usize];
        let offset = contents.size.next_multiple_of(align);
        contents.size = offset + size;
        contents.align = contents.align.max(align);
        offset
    }

    /// Makes room in [`Group::Text`] after so many of its pieces, and returns its offset. Nothing may
    /// have been put behind that yet.
    pub fn open_gap(&mut self, pieces_before: usize, align: u32, size: u32) -> u32 {
        let contents = &mut self.groups[Group::Text as usize];
        let behind = &mut contents.pieces[pieces_before..];
        let end = behind.first().map_or(contents.size as u32, |piece| piece.offset);
        let start = end.next_multiple_of(align);

        // What moves keeps its alignment.
        let shift = (start + size - end).next_multiple_of(contents.align as u32);
        for piece in behind {
            piece.offset += shift;
            self.offsets[piece.id.index()].store(piece.offset, Relaxed);
        }
        contents.size += u64::from(shift);
        start
    }

    /// Fills room that was reserved.
    pub fn put(&mut self, group: Group, offset: u64, data: Generated) {
        self.groups[group as usize].generated.push(Generated { offset, ..data });
    }

    /// Fills room that was reserved with what the last link wrote for `key`.
    pub fn put_kept(&mut self, group: Group, offset: u64, key: u64) {
        self.groups[group as usize].kept.push((offset, key));
    }

    /// Assigns addresses and file offsets, where the format wants them.
    pub fn fix(self, program: &Program<'_>) -> Result<Image> {
        if let Some(section) =
            SECTIONS.iter().find(|section| self.section_size(section) > MAX_SYMBOL_SIZE)
        {
            return Err(too_much_data(program, section));
        }

        let Port { arch, format, .. } = program.port;
        let mut starts = [Placement::default(); Group::COUNT];
        for (section, start) in
            SECTIONS.iter().zip(format.place_sections(&self, program.mode.product))
        {
            for &group in section.groups {
                let offset = self.offset_in_section(group);
                starts[group as usize] = Placement {
                    address: start.address + offset,
                    file_offset: start.file_offset + offset,
                };
            }
        }
        let numbered_code = if format.numbers_functions() { NUMBERED_CODE } else { u64::MAX };
        let image = Image { layout: self, base: format.base_address(), numbered_code, starts };

        let end = image.address_of(Place::End(Group::ALL[Group::COUNT - 1]));
        // Code that starts above the limit holds only distances, so there the limit is on those.
        let floor = if image.base >= arch.address_limit { image.base } else { 0 };
        let limit = (floor + arch.address_limit).min(image.base + MAX_IMAGE_SIZE);
        if end >= limit {
            return Err(image.layout.too_large(program, end, limit));
        }

        image.give_addresses(program);
        Ok(image)
    }

    #[cold]
    fn too_large(&self, program: &Program<'_>, end: u64, limit: u64) -> LinkError {
        let rule = format!("must end below {} GiB", limit >> 30);
        let mut message =
            format!("program too large: its code and data would end at {end:#x}, but {rule}");
        if let Some(piece) =
            self.groups.iter().flat_map(|group| &group.pieces).max_by_key(|piece| piece.size)
        {
            message += &format!(
                "; the largest symbol is {} ({} bytes)",
                program.symbol(piece.id),
                piece.size
            );
        }
        LinkError::new(message)
    }

    pub fn section_size(&self, section: &Section) -> u64 {
        let last = section.groups[section.groups.len() - 1];
        self.offset_in_section(last) + self[last].size
    }

    pub fn section_align(&self, section: &Section) -> u64 {
        section.groups.iter().fold(1, |align, &group| align.max(self[group].align))
    }
}

fn too_much_data(program: &Program<'_>, section: &Section) -> LinkError {
    let name = program.port.format.section_name(section);
    LinkError::new(format_args!("too much data in section {name} (over {MAX_SYMBOL_SIZE} bytes)"))
}

/// Chooses each live symbol's group and alignment.
struct Sorter<'p, 'a> {
    program: &'p Program<'a>,
    marks: &'p Marks,
    replaced: FxHashSet<SymId>,
    zerobase: Option<SymId>,
    main: Option<SymId>,
    func_align: u32,
}

impl<'a> Sorter<'_, 'a> {
    fn members(&self, object: &Object<'a>) -> Result<Members<'a>> {
        let mut members = Members {
            placed: [const { Vec::new() }; Group::COUNT],
            empty: Vec::new(),
            linked_types: Vec::new(),
            unplaced: Vec::new(),
        };
        for symbol in object.all_symbols() {
            let (id, mark) = (symbol.id(), self.marks.get(symbol.id()));
            if !mark.contains(Mark::LIVE) || mark.contains(Mark::FOLDED) {
                continue;
            }
            if !symbol.is_defined() || self.replaced.contains(&id) {
                members.unplaced.push(id);
                continue;
            }

            let group = group(symbol, mark)?;
            let member = Member { id, extent: self.extent(symbol, group)? };
            if group == Group::Types && symbol.has(SymFlags::TYPELINK) {
                let string = Descriptor::new(self.program, symbol, symbol)?.string()?;
                members.linked_types.push((string, member));
            } else if member.extent.size == 0 || Some(id) == self.zerobase {
                members.empty.push((group, member));
            } else if Some(id) == self.main {
                // The runtime refers to it, so it goes where edits do not move it.
                members.placed[group as usize].insert(0, member);
            } else {
                members.placed[group as usize].push(member);
            }
        }
        Ok(members)
    }

    fn extent(&self, symbol: Symbol<'_, '_>, group: Group) -> Result<Extent> {
        let record = symbol.record();
        let stated = Extent { size: record.size(), align: record.align() };
        let Extent { size, align } =
            self.program.widened.get(&symbol.id()).copied().unwrap_or(stated);
        if symbol.data().len() > size as usize
            || align > MAX_ALIGN
            || align & align.wrapping_sub(1) != 0
        {
            return Err(symbol.corrupt("bad size or alignment"));
        }
        let natural = 1 << size.clamp(1, MAX_NATURAL_ALIGN).ilog2();
        Ok(match (group, align) {
            (Group::Text | Group::TextFips, _) if self.program.port.format.numbers_functions() => {
                Extent { size: 1, align: 1 }
            }
            // Two functions never share an address.
            (Group::Text | Group::TextFips, _) => {
                Extent { size: size.max(1), align: align.max(self.func_align) }
            }
            // The collector scans these by words.
            (Group::Data | Group::DataFips | Group::Bss, 1..) => {
                Extent { size, align: align.max(8) }
            }
            (_, 1..) => Extent { size, align },
            _ if symbol.has(SymFlags::GO_TYPE | SymFlags::ITAB) => Extent { size, align: 8 },
            _ => Extent { size, align: natural },
        })
    }
}

fn group(symbol: Symbol<'_, '_>, mark: Mark) -> Result<Group> {
    let is_zero = || symbol.data().is_empty();
    Ok(match symbol.record().kind().ok_or_else(|| symbol.corrupt("unknown symbol kind"))? {
        SymKind::Text => Group::Text,
        SymKind::TextFips => Group::TextFips,
        _ if mark.contains(Mark::FUNCDATA) => Group::Funcdata,
        // The flag is at hand, and the name is a cache miss away.
        SymKind::Rodata if symbol.has(SymFlags::GO_TYPE) => Group::Types,
        SymKind::Rodata if symbol.name().starts_with(b"type:") => Group::Types,
        SymKind::Rodata if symbol.has(SymFlags::ITAB) => Group::Itabs,
        SymKind::Rodata if symbol.name().starts_with(b"go:string.") => Group::Strings,
        SymKind::Rodata => Group::Rodata,
        SymKind::RodataFips => Group::RodataFips,
        // It only names the word that holds `g`, which the system provides.
        SymKind::TlsBss if symbol.name() == b"runtime.tls_g" => Group::NoptrBss,
        SymKind::NoptrBss | SymKind::CoverageAuxVar if is_zero() => Group::NoptrBss,
        SymKind::CoverageCounter if is_zero() => Group::Counters,
        SymKind::FuzzCounter if is_zero() => Group::EdgeCounters,
        SymKind::NoptrData | SymKind::NoptrBss | SymKind::CoverageAuxVar => Group::NoptrData,
        SymKind::NoptrDataFips => Group::NoptrDataFips,
        SymKind::Bss if is_zero() => Group::Bss,
        SymKind::Data | SymKind::Bss => Group::Data,
        SymKind::DataFips => Group::DataFips,
        kind => {
            return Err(symbol
                .object
                .error(format_args!("{symbol}: a live {kind} symbol is not supported by tuco")));
        }
    })
}

impl Members<'_> {
    fn code_size(&self) -> u64 {
        self.placed[Group::Text as usize].iter().map(|member| u64::from(member.extent.size)).sum()
    }
}

/// The offset of the first function in its group.
pub(crate) fn first_code(program: &Program<'_>) -> u64 {
    if program.port.format.numbers_functions() { FIRST_FUNCTION } else { 0 }
}

/// Lays out one group. `members` is by object.
fn pack(
    program: &Program<'_>,
    group: Group,
    members: &[Members<'_>],
    sectors: &Sectors,
    offsets: &[AtomicU32],
) -> Result<Contents> {
    let of = |object: &usize| &members[*object].placed[group as usize];
    let leading = leading_members(group, members);
    let count =
        leading.len() + sectors.objects.iter().flatten().map(|it| of(it).len()).sum::<usize>();
    let mut packer = Packer::new(program, group, count, offsets);
    packer.add(&leading)?;

    // Other groups are read as rows, or are too small to be worth it.
    let is_large = matches!(
        group,
        Group::Text | Group::Types | Group::Strings | Group::Rodata | Group::Funcdata
    );
    let is_variables = matches!(group, Group::NoptrData | Group::Data | Group::Bss);
    let slack_if = |is_wanted| if is_wanted { sectors.slack } else { Slack::None };
    let slack = slack_if(is_large);

    let mut data = Vec::new();
    for objects in &sectors.objects {
        if group.is_text() {
            packer.contents.size = slack.after_sector_code(packer.contents.size);
            for object in objects {
                packer.contents.size = slack.after_object_code(packer.contents.size);
                packer.add(of(object))?;
            }
        } else {
            // Falling alignment leaves little padding.
            data.clear();
            objects.iter().for_each(|object| data.extend_from_slice(of(object)));
            data.sort_by_key(|member| Reverse(member.extent.align));
            packer.contents.size = slack.after_sector_data(packer.contents.size);
            packer.add(&data)?;
        }
    }

    let size = slack_if(is_large || is_variables).after_table(packer.contents.size);
    Ok(Contents { size, ..packer.contents })
}

/// What comes before the sectors' shares of a group.
fn leading_members(group: Group, members: &[Members<'_>]) -> Vec<Member> {
    let mut linked_types = Vec::new();
    if group == Group::Types {
        members.iter().for_each(|members| linked_types.extend_from_slice(&members.linked_types));
        linked_types.par_sort_unstable_by_key(|&(string, member)| (string, member.id));
    }

    let empty = members.iter().flat_map(|members| &members.empty);
    let mut empty: Vec<_> = empty.filter(|it| it.0 == group).map(|&(_, member)| member).collect();
    empty.sort_by_key(|member| (member.extent.size, Reverse(member.extent.align)));
    linked_types.into_iter().map(|(_, member)| member).chain(empty).collect()
}

/// Puts one member after another, merging equal content.
struct Packer<'p, 'a> {
    program: &'p Program<'a>,
    group: Group,
    offsets: &'p [AtomicU32],
    contents: Contents,
    by_content: FxHashMap<[u32; 3], u32>,
}

impl<'p, 'a> Packer<'p, 'a> {
    fn new(program: &'p Program<'a>, group: Group, count: usize, offsets: &'p [AtomicU32]) -> Self {
        // The runtime reads an offset of zero to a type or name as "none".
        let size =
            if group == Group::Text { first_code(program) } else { (group == Group::Types).into() };
        let contents =
            Contents { size, align: 1, pieces: Vec::with_capacity(count), ..Contents::default() };
        let capacity = if group.is_text() { 0 } else { count / 2 };
        let by_content = FxHashMap::with_capacity_and_hasher(capacity, Default::default());
        Self { program, group, offsets, contents, by_content }
    }

    fn add(&mut self, members: &[Member]) -> Result<()> {
        let Self { program, group, contents, .. } = self;
        for &Member { id, extent: Extent { size, align } } in members {
            let next = contents.size.next_multiple_of(align.into());
            if next + u64::from(size) > MAX_SYMBOL_SIZE {
                return Err(too_much_data(program, group.section()));
            }

            let symbol = program.symbol(id);
            let hash = symbol.object.file.content_hash(symbol.index).filter(|_| !group.is_text());
            let key =
                hash.map(|hash| [hash as u32, (hash >> 32) as u32, (hash >> 64) as u32 ^ size]);
            let first = key.map(|key| *self.by_content.entry(key).or_insert(next as u32));
            let offset = first.unwrap_or(next as u32);
            self.offsets[id.index()].store(offset, Relaxed);

            if u64::from(offset) == next {
                contents.pieces.push(Piece { id, offset, size });
                contents.size = next + u64::from(size);
                contents.align = contents.align.max(align.into());
            } else {
                contents.copies.push((id, offset));
            }
        }
        Ok(())
    }
}

/// A layout with addresses.
pub(crate) struct Image {
    layout: Layout,
    /// It lies below every symbol.
    base: u64,
    /// An address from here on stands for a function's number.
    numbered_code: u64,
    /// By group.
    starts: [Placement; Group::COUNT],
}

impl Index<Group> for Image {
    type Output = Contents;

    fn index(&self, group: Group) -> &Contents {
        &self.layout[group]
    }
}

impl Image {
    fn give_addresses(&self, program: &Program<'_>) {
        Group::ALL.par_iter().for_each(|&group| {
            let start = self.start(group);
            let pieces = self[group].pieces.iter().map(|piece| (piece.id, piece.offset));
            for (id, offset) in pieces.chain(self[group].copies.iter().copied()) {
                self.set_address(id, start + u64::from(offset));
            }
        });

        for (left_out, kept) in program.folds.pairs() {
            self.layout.offsets[left_out.index()].store(self.layout.offset(kept), Relaxed);
        }

        let provided: FxHashMap<_, _> =
            self.linker_symbols().map(|(name, place, _)| (name.as_bytes(), place)).collect();
        for &id in &self.layout.unplaced {
            if let Some(&place) = provided.get(program.symbol(id).name()) {
                self.set_address(id, self.address_of(place));
            }
        }
        for &(id, place) in &self.linkage().defined_in_c {
            self.set_address(id, self.address_of(place));
        }
    }

    pub fn linkage(&self) -> &Linkage {
        &self.layout.linkage
    }

    pub fn slack(&self) -> Slack {
        self.layout.sectors.slack
    }

    /// How far a symbol lies from the base, or 0 if it has no address.
    #[inline]
    pub fn distance(&self, id: SymId) -> u32 {
        self.layout.offset(id)
    }

    pub fn trampolines(&self) -> &Trampolines {
        &self.layout.trampolines
    }

    fn set_address(&self, id: SymId, address: u64) {
        self.layout.offsets[id.index()].store((address - self.base) as u32, Relaxed);
    }

    /// The address of a symbol, or `None` if it is dead or undefined.
    #[inline]
    pub fn address(&self, id: SymId) -> Option<u64> {
        let distance = self.layout.offset(id);
        (distance != 0).then(|| self.base + u64::from(distance))
    }

    /// What a pointer to an address holds.
    #[inline]
    pub fn pointer_to(&self, address: u64) -> u64 {
        address.checked_sub(self.numbered_code).map_or(address, |number| number << PLACE_BITS)
    }

    pub fn unplaced(&self) -> &[SymId] {
        self.layout.unplaced()
    }

    pub fn address_of(&self, place: Place) -> u64 {
        match place {
            Place::At(group, offset) => self.start(group) + offset,
            Place::End(group) => self.start(group) + self[group].size,
            Place::Symbol(id) => self.address(id).unwrap_or(0),
            Place::Import(_) | Place::Export(_) => 0,
        }
    }

    #[inline]
    pub fn start(&self, group: Group) -> u64 {
        self.starts[group as usize].address
    }

    pub fn file_offset(&self, group: Group) -> u64 {
        self.starts[group as usize].file_offset
    }

    pub fn section_range(&self, section: &Section) -> Range<u64> {
        self.start(section.groups[0])
            ..self.address_of(Place::End(section.groups[section.groups.len() - 1]))
    }

    pub fn section_align(&self, section: &Section) -> u64 {
        self.layout.section_align(section)
    }

    /// The distance of `address` from the start of its section.
    #[inline]
    pub fn offset_in_section(&self, address: u64) -> u64 {
        let mut starts = SECTIONS.iter().map(|section| self.start(section.groups[0]));
        let rodata = self.start(Group::Types);
        match address {
            _ if address >= self.numbered_code => address - self.numbered_code,
            _ if address < rodata => address.wrapping_sub(self.start(Group::Text)),
            _ if address < self.start(Group::PclnHeader) => address - rodata,
            _ => address - starts.rfind(|&start| start <= address).unwrap_or(0),
        }
    }

    /// The name, place and size of each symbol that the linker defines.
    pub fn linker_symbols(&self) -> impl Iterator<Item = (&str, Place, u64)> {
        let generated = Group::ALL.iter().flat_map(|&group| {
            let named = self[group].generated.iter().filter(|data| !data.name.is_empty());
            named.map(move |data| {
                (&*data.name, Place::At(group, data.offset), data.bytes.len() as u64)
            })
        });
        MARKERS.iter().map(|&(name, place)| (name, place, 0)).chain(generated)
    }

    /// The bytes of the first generated data of a group, for a value that depends on addresses.
    pub fn generated_bytes_mut(&mut self, group: Group) -> &mut [u8] {
        &mut self.layout.groups[group as usize].generated[0].bytes
    }
}
