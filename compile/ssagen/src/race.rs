//! `-race`: marks the accesses that the race detector must hear of.
//!
//! An [`Address`] is *shared* if the source named it in a way that another goroutine could too.
//! Reading or writing a whole value there adds a `RaceCheck`. The rest cannot race, or only when
//! something that is checked does too:
//! - locals and captures that are not on the heap, and objects that are still being initialized;
//! - strings, values in interfaces, and variables that nothing ever writes;
//! - the elements of a map, since the runtime checks the map itself.

use tuco_ir::{ExprId, ExprKind, FuncId, Pragmas, ProcKind};
use tuco_platform::race;
use tuco_ssa::{Op, Value};
use tuco_types::{ObjectId, TypeId};

use crate::Lower;
use crate::memory::{Address, Operand};
use crate::repr::Class;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Lower<'_> {
    /// Whether the detector watches the procedure at all.
    pub(crate) fn is_raced(&self) -> bool {
        let proc = &self.body[self.proc];
        let func = match proc.kind {
            ProcKind::MethodValue(method) => Some(method),
            _ => self.func,
        };
        self.cx.options.race
            && !proc.pragmas.contains(Pragmas::NORACE)
            && func.is_some_and(|func| !self.hides_accesses(func))
            // `go:linkname` can add a function to the runtime.
            && !self.cx.symbols.name(self.sym).starts_with("runtime.")
    }

    fn hides_accesses(&self, func: FuncId) -> bool {
        self.cx.configuration.release.hides_accesses(self.cx.program.home(func))
    }

    /// The function that the code at the current position was inlined from, if any.
    pub(crate) fn inlined_func(&self) -> Option<FuncId> {
        self.b.pos.site.map(|site| self.body.inlined[site].callee)
    }

    /// Whether the detector watches the code at the current position.
    #[inline]
    pub(crate) fn watches_accesses(&self) -> bool {
        self.notes.is_raced && self.inlined_func().is_none_or(|func| !self.hides_accesses(func))
    }

    /// An address that other goroutines may know.
    #[inline]
    pub(crate) fn shared(&self, address: Address) -> Address {
        Address { is_shared: self.watches_accesses(), ..address }
    }

    pub(crate) fn global(&mut self, variable: ObjectId) -> Address {
        let address = Address::at(self.symbol(self.cx.catalog.global_symbol(variable)));
        let is_shared = self.watches_accesses()
            && !self.cx.unchanging.contains(&variable)
            && !self.cx.program.linkage(variable).pragmas.contains(Pragmas::COVERAGE);
        Address { is_shared, ..address }
    }

    /// Like [`locate`](Self::locate), for a value that will be read. The detector is told at once,
    /// with the line of the expression.
    #[inline]
    pub(crate) fn locate_to_read(&mut self, expr: ExprId) -> Operand {
        let operand = self.locate(expr);
        if !matches!(operand, Operand::Memory(Address { is_shared: true, .. })) {
            return operand;
        }
        let ty = self.body[expr].ty;
        match self.body[expr].kind {
            // As with gc, a name has the line of what it is part of.
            ExprKind::Local(_) | ExprKind::Global(_) => self.check_read(ty, operand),
            _ => self.at(expr, |this| this.check_read(ty, operand)),
        }
    }

    /// Checks a read of an operand, and gives one that needs no further check.
    #[inline]
    pub(crate) fn check_read(&mut self, ty: TypeId, operand: Operand) -> Operand {
        let Operand::Memory(address) = operand else { return operand };
        self.check_access(Access::Read, ty, address);
        Operand::Memory(Address { is_shared: false, ..address })
    }

    #[inline]
    pub(crate) fn check_access(&mut self, access: Access, ty: TypeId, address: Address) {
        if !address.is_shared || self.repr(ty).size == 0 {
            return;
        }
        let pointer = self.pointer_to(address);
        let op = Op::RaceCheck { writes: access == Access::Write };
        if self.is_indivisible(ty) {
            self.effect(op, &[pointer]);
        } else {
            let size = self.repr(ty).size;
            let size = self.int(size as i64);
            self.effect(op, &[pointer, size]);
        }
    }

    /// Whether every access to a part of a value is an access to its first byte.
    fn is_indivisible(&mut self, ty: TypeId) -> bool {
        let repr = self.repr(ty);
        match (repr.class, self.reprs.fields(&repr)) {
            (Class::Struct, &[only]) => self.is_indivisible(only.ty),
            (Class::Struct, _) => false,
            (Class::Array, _) => repr.len == 1 && self.is_indivisible(repr.elem),
            _ => true,
        }
    }

    /// Checks an access to `count` elements of a slice.
    pub(crate) fn check_elements(&mut self, access: Access, elem: TypeId, at: Value, count: Value) {
        let size = self.repr(elem).size;
        if self.watches_accesses() && size > 0 {
            let bytes = self.scale(count, size);
            self.effect(Op::RaceCheck { writes: access == Access::Write }, &[at, bytes]);
        }
    }

    /// Whether a call of an intrinsic must stay a call, so that the detector sees it synchronize.
    /// Counting coverage does not, as that would hide races.
    pub(crate) fn synchronizes_for_detector(&self, func: FuncId, args: &[ExprId]) -> bool {
        let program = self.cx.program;
        self.cx.options.race
            && program.home(func) == "sync/atomic"
            && !program.is_coverage_counter(self.body, args[0])
    }

    /// The array in which `selectgo` finds the line of each case, or nil.
    pub(crate) fn select_case_pcs(
        &mut self,
        cases: impl ExactSizeIterator<Item = tuco_base::Pos>,
    ) -> Value {
        if !self.notes.is_raced {
            return self.nil();
        }
        let statement = self.b.pos;
        let slot = self.raw_slot(8 * cases.len() as u64, []);
        let pcs = self.init_slot(slot);
        for (pos, index) in cases.zip(0..) {
            self.b.pos = pos;
            let pc = self.pointer_to(pcs.plus(8 * index));
            self.call_symbol(self.cx.symbols.func(race::NOTE_SELECT_CASE), &[pc], &[]);
        }
        self.b.pos = statement;
        pcs.base
    }
}
