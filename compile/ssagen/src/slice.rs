//! Slicing, making, copying and clearing slices.

use smallvec::smallvec;
use tuco_ir::ExprId;
use tuco_platform::runtime::Entry;
use tuco_ssa::{Bounds, Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::Address;
use crate::race::Access;
use crate::repr::Class;

/// The most that an allocation without a name may take in a frame.
const MAX_IN_FRAME: u64 = 64 << 10;
/// The room in the frame for a slice of unknown length that does not escape.
pub(crate) const SMALL_BUFFER: u64 = 32;

impl Lower<'_> {
    pub(crate) fn slice(
        &mut self,
        operand: ExprId,
        low: Option<ExprId>,
        high: Option<ExprId>,
        max: Option<ExprId>,
    ) -> Scalars {
        // `(*[huge]T)(p)[:n:n]` claims only the elements that it keeps.
        let unchecked = self
            .converted_from(operand, Class::Pointer)
            .filter(|_| max.is_some() && self.checks_pointers());
        let (repr, whole) =
            (self.repr(self.body[operand].ty), self.scalars(unchecked.unwrap_or(operand)));
        let (elem, len, cap) = match repr.class {
            Class::Pointer => {
                let array = self.repr(repr.elem);
                let len = self.int(array.len as i64);
                self.nil_check(whole[0]);
                (array.elem, len, len)
            }
            _ => (repr.elem, whole[1], whole[whole.len() - 1]),
        };
        self.assume_length(&whole[1..]);
        let zero = self.int(0);
        let [(low, low_signed), (high, high_signed), (limit, limit_signed)] =
            [(low, zero), (high, len), (max, cap)].map(|(bound, default)| match bound {
                Some(bound) => (self.word(bound), self.is_signed(bound)),
                None => (default, true),
            });
        let is_slice = repr.class == Class::Slice;
        if max.is_some() {
            self.bounds_check(
                if is_slice { Bounds::Slice3Cap } else { Bounds::Slice3Len },
                limit_signed,
                limit,
                cap,
            );
            self.bounds_check(Bounds::Slice3High, high_signed, high, limit);
            self.bounds_check(Bounds::Slice3Low, low_signed, low, high);
        } else {
            if high != len {
                self.bounds_check(
                    if is_slice { Bounds::SliceCap } else { Bounds::SliceLen },
                    high_signed,
                    high,
                    cap,
                );
            }
            self.bounds_check(Bounds::SliceLow, low_signed, low, high);
        }
        if unchecked.is_some() {
            self.check_alignment(whole[0], elem, limit);
        }
        let is_string = repr.class == Class::String;
        let mut result: Scalars = smallvec![whole[0], high, if is_string { high } else { limit }];
        if self.known(low) != Some(0) {
            result[1] = self.binary(Op::Sub, high, low);
            result[2] =
                if result[2] == high { result[1] } else { self.binary(Op::Sub, limit, low) };
            if result[1] != result[2] {
                self.assume_length(&result[1..]);
            }
            result[0] = self.advance(whole[0], low, elem, result[2]);
        }
        result.truncate(if is_string { 2 } else { 3 });
        result
    }

    /// Moves a pointer on by `count` elements, unless none are `left`: a pointer just past an
    /// object would keep its neighbour alive.
    fn advance(&mut self, pointer: Value, count: Value, elem: TypeId, left: Value) -> Value {
        let size = self.repr(elem).size;
        if size == 0 {
            return pointer;
        }
        let (offset, negated) = (self.scale(count, size), self.unary(Op::Neg, left));
        let mask = self.with_constant(Op::Shr, negated, 63);
        let offset = self.binary(Op::And, offset, mask);
        self.binary(Op::AddPtr, pointer, offset)
    }

    pub(crate) fn make_slice(&mut self, site: ExprId, args: &[ExprId]) -> Scalars {
        let elem = self.repr(self.body[site].ty).elem;
        let size = self.repr(elem).size;
        let len = self.word(args[0]);
        let cap = args.get(1).map_or(len, |&cap| self.word(cap));
        let on_heap = |this: &mut Self| {
            let args = [this.layout_descriptor(elem), len, cap];
            this.runtime_value(Entry::makeslice, &args)
        };
        let as_array = |this: &mut Self, count: u64, on_stack: bool| {
            this.check_len_within(len, cap);
            let array = this.array_type(elem, count);
            this.allocate(array, on_stack).base
        };
        let in_frame = |this: &mut Self, count: u64| as_array(this, count, true);
        let pointer = match self.known(cap).map(|cap| cap as u64) {
            Some(count) if self.small_class(count.saturating_mul(size), 0).is_some() => {
                as_array(self, count, self.body.is_on_stack(site))
            }
            _ if !self.body.is_on_stack(site) => on_heap(self),
            Some(count) if count.saturating_mul(size.max(1)) <= MAX_IN_FRAME => {
                in_frame(self, count)
            }
            None if (1..=SMALL_BUFFER).contains(&size) && self.cx.options.optimize => {
                let count = SMALL_BUFFER / size;
                let fits = self.compare_with(Cond::LeU, cap, count as i64);
                self.choose_one(fits, Likely::Unknown, |this| in_frame(this, count), on_heap)
            }
            _ => on_heap(self),
        };
        smallvec![pointer, len, cap]
    }

    fn check_len_within(&mut self, len: Value, cap: Value) {
        if len != cap && self.known(len) != Some(0) {
            let zero = self.int(0);
            let (not_negative, fits) =
                (self.compare(Cond::Le, zero, len), self.compare(Cond::Le, len, cap));
            self.check(not_negative, Entry::panicmakeslicelen);
            self.check(fits, Entry::panicmakeslicecap);
        }
    }

    /// The pointer and length of a slice or string that is only read.
    pub(crate) fn source_elements(&mut self, source: ExprId) -> Scalars {
        match self.converted_from(source, Class::String) {
            Some(string) if self.class_of(source) == Class::Slice && self.holds_bytes(source) => {
                self.scalars(string)
            }
            _ => self.scalars(source),
        }
    }

    pub(crate) fn copy(&mut self, to: ExprId, source: ExprId) -> Value {
        let elem = self.repr(self.body[to].ty).elem;
        let (to, from) = (self.scalars(to), self.source_elements(source));
        let is_shorter = self.compare(Cond::Lt, from[1], to[1]);
        let count = self.select(is_shorter, from[1], to[1]);
        self.check_copy(elem, to[0], from[0], count);
        self.move_elements(elem, to[0], from[0], count);
        count
    }

    /// Tells the race detector of a copy. The runtime does so itself for elements with pointers.
    ///
    /// As with gc, a string's bytes count too: `unsafe.String` may have lent it a buffer in use.
    pub(crate) fn check_copy(&mut self, elem: TypeId, to: Value, from: Value, count: Value) {
        if !self.repr(elem).has_pointers {
            self.check_elements(Access::Read, elem, from, count);
            self.check_elements(Access::Write, elem, to, count);
        }
    }

    /// Copies `count` elements between arrays that may overlap.
    pub(crate) fn move_elements(&mut self, elem: TypeId, to: Value, from: Value, count: Value) {
        let repr = self.repr(elem);
        if repr.has_pointers {
            let args = [self.layout_descriptor(elem), to, count, from, count];
            self.call_runtime(Entry::typedslicecopy, &args);
        } else if repr.size > 0 {
            let bytes = self.scale(count, repr.size);
            self.call_runtime(Entry::memmove, &[to, from, bytes]);
        }
    }

    /// Zeroes `count` elements, from `first` on, in the array at `start`.
    pub(crate) fn clear_elements(
        &mut self,
        elem: TypeId,
        start: Value,
        first: Value,
        count: Value,
    ) {
        let repr = self.repr(elem);
        let (zero, function) = (
            self.int(0),
            match repr.has_pointers {
                true => Entry::memclrHasPointers,
                false => Entry::memclrNoHeapPointers,
            },
        );
        let any = self.compare(Cond::Lt, zero, count);
        self.when(any, Likely::True, |this| {
            let address = this.element(Address::at(start), first, repr.size);
            let args = [this.pointer_to(address), this.scale(count, repr.size)];
            this.check_elements(Access::Write, elem, args[0], count);
            this.call_runtime(function, &args);
        });
    }

    /// `unsafe.Slice` and `unsafe.String`: the length must be possible for memory that starts at
    /// the pointer.
    pub(crate) fn unsafe_sequence(&mut self, ty: TypeId, pointer: ExprId, len: ExprId) -> Scalars {
        let repr = self.repr(ty);
        let size = self.repr(repr.elem).size;
        let (bad_len, nil_pointer) = match repr.class {
            Class::String => (Entry::panicunsafestringlen, Entry::panicunsafestringnilptr),
            _ => (Entry::panicunsafeslicelen, Entry::panicunsafeslicenilptr),
        };
        let (pointer, len) = (self.scalar(pointer), self.word(len));
        let zero = self.int(0);
        let not_negative = self.compare(Cond::Le, zero, len);
        self.check(not_negative, bad_len);
        let address = self.reinterpret(pointer, Type::I64);
        // A nil pointer leaves no room at all. Elements without a size count as one byte for that
        // test only.
        let room = self.unary(Op::Neg, address);
        let most = match size {
            0 => {
                let (is_nil, all) = (self.compare(Cond::Eq, address, zero), self.int(-1));
                self.select(is_nil, zero, all)
            }
            1 => room,
            _ => self.with_constant(Op::DivU, room, size as i64),
        };
        let too_long = self.compare(Cond::LtU, most, len);
        self.when(too_long, Likely::False, |this| {
            let not_nil = this.compare(Cond::Ne, address, zero);
            this.check(not_nil, nil_pointer);
            this.call_runtime_to_panic(bad_len, &[]);
        });
        self.check_unsafe_sequence(ty, pointer, len);
        let ty = self.scalar_type(ty);
        let pointer = self.reinterpret(pointer, ty);
        [pointer, len, len][..repr.part_count()].into()
    }
}
