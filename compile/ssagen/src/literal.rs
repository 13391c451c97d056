//! Struct, array and slice literals. Large ones are built where they will live, or copied from
//! static data.

use smallvec::{SmallVec, smallvec};
use tuco_base::List;
use tuco_ir::{Element, ExprId, ExprKind};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::local::Storage;
use crate::memory::{Address, Operand};
use crate::race::Access;
use crate::repr::Class;

/// With this many constant elements, a copy from static data is smaller than the stores.
const MIN_STATIC_ELEMENTS: usize = 8;
/// The most values that an assignment holds at once, to spare a temporary copy of the literal.
const MAX_HELD_LEAVES: usize = 16;

/// Up to this size, copying a literal costs less than clearing many gaps one by one.
const MAX_COPIED_LITERAL: u64 = 1024;
const MAX_CLEARED_GAPS: usize = 4;

/// The values that a literal and those nested in it list, with their offsets.
#[derive(Default)]
struct Leaves {
    values: SmallVec<[(u64, ExprId); MAX_HELD_LEAVES]>,
    /// The fields and runs of elements that are left to be zero.
    gaps: Vec<(u64, TypeId)>,
}

impl Lower<'_> {
    pub(crate) fn composite(&mut self, expr: ExprId, elements: List<Element>) -> Operand {
        let ty = self.body[expr].ty;
        let repr = self.repr(ty);
        if elements.is_empty() {
            return Operand::Zero;
        }
        if !repr.is_scalar() {
            if let Some(image) = self.static_image(expr, elements) {
                return Operand::Memory(image);
            }
            let (literal, address) = self.zeroed_temporary(ty);
            self.fill(ty, address, elements);
            return literal;
        }
        let mut parts: SmallVec<[_; crate::repr::MAX_SCALARS]> = smallvec![None; repr.part_count()];
        for element in &self.body[elements] {
            let values = self.scalars(element.value);
            let field = (repr.class == Class::Struct)
                .then(|| self.reprs.fields(&repr)[element.index as usize]);
            if !field.is_some_and(|field| field.is_blank) {
                let first = field.map_or(0, |field| field.first_part as usize);
                parts[first..].iter_mut().zip(values).for_each(|(part, value)| *part = Some(value));
            }
        }
        let parts = parts.into_iter().enumerate();
        Operand::Scalars(
            parts
                .map(|(index, part)| part.unwrap_or_else(|| self.part(ty, &Operand::Zero, index)))
                .collect(),
        )
    }

    fn static_image(&mut self, expr: ExprId, elements: List<Element>) -> Option<Address> {
        let is_dense = elements.len() as u64 * 256 >= self.repr(self.body[expr].ty).size;
        if self.leaf_count(elements, MIN_STATIC_ELEMENTS) < MIN_STATIC_ELEMENTS || !is_dense {
            return None;
        }
        self.cx.catalog.constant_data(self.body, expr).map(|image| Address::at(self.symbol(image)))
    }

    /// How many values a literal and those nested in it list, counting no further than `limit`.
    fn leaf_count(&self, elements: List<Element>, limit: usize) -> usize {
        let mut count = 0;
        for element in &self.body[elements] {
            if count >= limit {
                break;
            }
            count += match self.body[element.value].kind {
                ExprKind::Composite(inner) => self.leaf_count(inner, limit - count),
                _ => 1,
            };
        }
        count
    }

    /// Evaluates an expression into memory that is zero, and that nothing else can see yet.
    pub(crate) fn initialize(&mut self, to: Address, expr: ExprId) {
        let ty = self.body[expr].ty;
        match self.body[expr].kind {
            ExprKind::Zero | ExprKind::Int(0) | ExprKind::Bool(false) => {}
            ExprKind::Composite(elements) => match self.static_image(expr, elements) {
                Some(image) => self.write(ty, to, Operand::Memory(image)),
                None => self.fill(ty, to, elements),
            },
            _ => {
                let value = self.value(expr);
                self.write(ty, to, value);
            }
        }
    }

    fn fill(&mut self, ty: TypeId, to: Address, elements: List<Element>) {
        for element in &self.body[elements] {
            match self.element_offset(ty, element) {
                Some(offset) => self.initialize(to.plus(offset), element.value),
                None => _ = self.locate_to_read(element.value),
            }
        }
    }

    /// `None` for a blank field, which stays zero.
    fn element_offset(&mut self, ty: TypeId, element: &Element) -> Option<u64> {
        let repr = self.repr(ty);
        if repr.class == Class::Struct {
            let field = self.reprs.fields(&repr)[element.index as usize];
            (!field.is_blank).then_some(field.offset)
        } else {
            Some(element.index * self.repr(repr.elem).size)
        }
    }

    /// `place = T{...}` for a large type with a few small values: reads them all, then writes the
    /// place directly. Says whether it did.
    pub(crate) fn assign_literal(&mut self, place: ExprId, literal: ExprId) -> bool {
        let mut leaves = Leaves::default();
        if !self.collect_leaves(literal, 0, &mut leaves) {
            return false;
        }
        // No other goroutine may see a zero that the program never wrote. So the whole is cleared
        // first only if it is private, or if it stays zero.
        let ty = self.body[place].ty;
        let clears_whole =
            !leaves.gaps.is_empty() && (leaves.values.is_empty() || self.is_in_frame(place));
        if !clears_whole
            && leaves.gaps.len() > MAX_CLEARED_GAPS
            && self.repr(ty).size <= MAX_COPIED_LITERAL
        {
            return false;
        }

        let values: SmallVec<[Scalars; MAX_HELD_LEAVES]> =
            leaves.values.iter().map(|&(_, leaf)| self.scalars(leaf)).collect();
        let to = self.address_of(place);
        self.check_access(Access::Write, ty, to);
        let to = Address { is_shared: false, ..to };
        if clears_whole {
            self.zero(ty, to);
        } else {
            leaves
                .gaps
                .iter()
                .for_each(|&(offset, gap)| self.write(gap, to.plus(offset), Operand::Zero));
        }
        for ((offset, leaf), value) in leaves.values.into_iter().zip(values) {
            self.write(self.body[leaf].ty, to.plus(offset), Operand::Scalars(value));
        }
        true
    }

    /// Says whether all the values in a literal are small, and few.
    fn collect_leaves(&mut self, expr: ExprId, offset: u64, leaves: &mut Leaves) -> bool {
        let ty = self.body[expr].ty;
        let repr = self.repr(ty);
        match self.body[expr].kind {
            ExprKind::Composite(elements) => {
                self.collect_gaps(ty, offset, elements, leaves);
                self.body[elements].iter().all(|element| {
                    self.element_offset(ty, element).is_some_and(|inner| {
                        self.collect_leaves(element.value, offset + inner, leaves)
                    })
                })
            }
            ExprKind::Zero if !repr.is_scalar() => {
                leaves.gaps.push((offset, ty));
                true
            }
            _ => {
                leaves.values.push((offset, expr));
                leaves.values.len() < MAX_HELD_LEAVES && repr.is_scalar()
            }
        }
    }

    fn collect_gaps(
        &mut self,
        ty: TypeId,
        offset: u64,
        elements: List<Element>,
        leaves: &mut Leaves,
    ) {
        let repr = self.repr(ty);
        let mut listed: SmallVec<[u64; MAX_HELD_LEAVES]> =
            self.body[elements].iter().map(|element| element.index).collect();
        listed.sort_unstable();

        if repr.class == Class::Struct {
            let fields = self.reprs.fields(&repr).iter().zip(0..);
            let omitted = fields.filter(|(_, index)| listed.binary_search(index).is_err());
            return leaves.gaps.extend(omitted.map(|(field, _)| (offset + field.offset, field.ty)));
        }

        let elem_size = self.repr(repr.elem).size;
        let mut start = 0;
        for end in listed.into_iter().chain([repr.len]) {
            if end > start {
                leaves
                    .gaps
                    .push((offset + start * elem_size, self.array_type(repr.elem, end - start)));
            }
            start = end + 1;
        }
    }

    fn is_in_frame(&mut self, place: ExprId) -> bool {
        match self.body[place].kind {
            ExprKind::Local(local) => matches!(self.locals.get(local), Storage::Slot(_)),
            ExprKind::Field(outer, _) => self.is_in_frame(outer),
            ExprKind::Index(outer, _) => {
                self.class_of(outer) == Class::Array && self.is_in_frame(outer)
            }
            _ => false,
        }
    }

    pub(crate) fn slice_literal(
        &mut self,
        site: ExprId,
        len: u32,
        elements: List<Element>,
    ) -> Scalars {
        let elem = self.repr(self.body[site].ty).elem;
        let array = self.array_type(elem, len.into());
        let address = self.allocate(array, self.body.is_on_stack(site));
        let listed = &self.body[elements];
        let is_complete = listed.len() == len as usize
            && listed.iter().zip(0..).all(|(element, index)| element.index == index);
        let image = (is_complete
            && self.leaf_count(elements, MIN_STATIC_ELEMENTS) >= MIN_STATIC_ELEMENTS)
            .then(|| self.constant_array(listed.iter().map(|element| element.value)))
            .flatten();
        match image {
            Some(image) => self.write(array, address, Operand::Memory(image)),
            None => self.fill(array, address, elements),
        }
        let len = self.int(len.into());
        smallvec![address.base, len, len]
    }

    /// Static data that holds the values one after another, if all are constant.
    pub(crate) fn constant_array(
        &mut self,
        values: impl Iterator<Item = ExprId>,
    ) -> Option<Address> {
        let image = self.cx.catalog.constant_array(self.body, &values.collect::<Vec<_>>())?;
        Some(Address::at(self.symbol(image)))
    }
}
