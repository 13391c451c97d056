//! `append`, with the common case of enough capacity inline.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use tuco_ir::{Builtin, ExprId, ExprKind};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::{Address, Operand};
use crate::repr::Class;
use crate::slice::SMALL_BUFFER;

/// What is appended.
enum Addition {
    Elements(SmallVec<[Operand; 2]>),
    /// The elements at a pointer.
    Copies(Value),
    /// Those of `make([]T, n)`, which is never made.
    Zeros,
}

impl Lower<'_> {
    /// `home` is where the slice came from, if the result goes back there. Then only its length is
    /// written, unless it grows. That comes before the elements are copied, so `home` must be apart
    /// from both what is appended and where it goes.
    pub(crate) fn append(
        &mut self,
        site: ExprId,
        slice: Scalars,
        home: Option<Address>,
    ) -> Scalars {
        let ExprKind::Builtin(builtin, args) = self.body[site].kind else { unreachable!() };
        let elem = self.repr(self.body[site].ty).elem;
        let size = self.repr(elem).size;
        let (addition, count) = self.addition(builtin, &self.body[args][1..]);
        let len = self.binary(Op::Add, slice[1], count);
        let is_full = self.compare(Cond::LtU, slice[2], len);
        let grow = |this: &mut Self| {
            let collected = this.grow_collector(this.body[args][0], &slice, len, count);
            let grown = collected.unwrap_or_else(|| this.grow(site, elem, &slice, len, count));
            if let Some(home) = home {
                this.store(Type::I64, home.plus(16), grown[2]);
                this.store(this.type_of(slice[0]), home, grown[0]);
            }
            grown
        };
        let result =
            self.choose(is_full, Likely::False, grow, |_| smallvec![slice[0], len, slice[2]]);
        if let Some(home) = home {
            self.store(Type::I64, home.plus(8), result[1]);
        }
        // Counting back from the new length leaves the old one dead across the call that grows.
        let (start, first) = (Address::at(result[0]), self.binary(Op::Sub, result[1], count));
        match addition {
            Addition::Elements(values) => {
                let address = self.element(self.shared(start), first, size);
                for (index, value) in values.into_iter().enumerate() {
                    self.write(elem, address.plus(index as u64 * size), value);
                }
            }
            Addition::Copies(source) => {
                let is_empty = self.compare_with(Cond::Eq, count, 0);
                let zero = self.int(0);
                // With nothing to add, the end of the slice may be the end of its array: no place
                // to point at.
                let first = self.select(is_empty, zero, first);
                let address = self.element(start, first, size);
                let to = self.pointer_to(address);
                self.check_copy(elem, to, source, count);
                self.move_elements(elem, to, source, count);
            }
            Addition::Zeros => self.clear_elements(elem, result[0], first, count),
        }
        result
    }

    /// Whether a variable of this slice type can be part of a value of its element type, as `Kids`
    /// is in `type Node struct { Kids []Node }`.
    pub(crate) fn may_lie_in_own_elements(&mut self, slice: TypeId) -> bool {
        let elem = self.repr(slice).elem;
        let elem_size = self.repr(elem).size;
        let mut worklist: SmallVec<[TypeId; 8]> = smallvec![elem];
        let mut seen = FxHashSet::default();
        while let Some(ty) = worklist.pop() {
            let repr = self.repr(ty);
            match repr.class {
                _ if !repr.has_pointers => {}
                // Pointer conversions change names and tags, but never a size.
                Class::Slice if self.repr(repr.elem).size == elem_size => return true,
                Class::Array => worklist.push(repr.elem),
                Class::Struct if seen.insert(ty) => {
                    worklist.extend(self.reprs.fields(&repr).iter().map(|field| field.ty));
                }
                _ => {}
            }
        }
        false
    }

    fn addition(&mut self, builtin: Builtin, args: &[ExprId]) -> (Addition, Value) {
        if builtin == Builtin::Append {
            // One large element may be overwritten by the one before it, unless it is copied first.
            let values = args.iter().map(|&arg| {
                let value = self.value(arg);
                if args.len() > 1 { self.snapshot(self.body[arg].ty, value) } else { value }
            });
            return (Addition::Elements(values.collect()), self.int(args.len() as i64));
        }
        match self.body[args[0]].kind {
            ExprKind::Builtin(Builtin::MakeSlice, sizes) if sizes.len() == 1 => {
                let (count, zero) = (self.word(self.body[sizes][0]), self.int(0));
                let not_negative = self.compare(Cond::Le, zero, count);
                self.check(not_negative, Entry::panicmakeslicelen);
                (Addition::Zeros, count)
            }
            _ => {
                let source = self.source_elements(args[0]);
                (Addition::Copies(source[0]), source[1])
            }
        }
    }

    /// A slice of length `len` that starts with the elements of `slice`.
    fn grow(
        &mut self,
        site: ExprId,
        elem: TypeId,
        slice: &[Value],
        len: Value,
        count: Value,
    ) -> Scalars {
        let on_heap = |this: &mut Self| {
            let args = [slice[0], len, slice[2], count, this.layout_descriptor(elem)];
            this.call_runtime(Entry::growslice, &args)
        };
        let room = SMALL_BUFFER.checked_div(self.repr(elem).size).unwrap_or(0);
        // As with gc, `append(s, t...)` keeps the runtime's rule for capacities, which
        // `slices.Grow` and `reflect` share.
        let is_spread = matches!(self.body[site].kind, ExprKind::Builtin(Builtin::AppendSlice, _));
        let may_fit = !is_spread && self.known(count).is_some_and(|count| count as u64 <= room);
        if !(self.body.is_on_stack(site) && self.cx.options.optimize && may_fit && room > 0) {
            return on_heap(self);
        }
        // A slice that starts empty and does not escape begins in the frame. The buffer serves once
        // a call.
        let used = self.b.variable(Type::BOOL);
        let was_used = self.b.read(used);
        let (is_empty, is_free) =
            (self.compare_with(Cond::Eq, slice[1], 0), self.unary(Op::Not, was_used));
        let fits = self.binary(Op::And, is_empty, is_free);
        let in_frame = |this: &mut Self| {
            let (yes, array) = (this.boolean(true), this.array_type(elem, room));
            this.b.assign(used, yes);
            smallvec![this.allocate(array, true).base, len, this.int(room as i64)]
        };
        self.choose(fits, Likely::Unknown, in_frame, on_heap)
    }
}
