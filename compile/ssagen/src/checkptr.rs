//! `-d=checkptr`: has the runtime check each conversion that makes a pointer out of
//! `unsafe.Pointer` or `uintptr`.

use tuco_ir::{ExprId, ExprKind, FuncId, FuncKey, LocalId, Pragmas};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::repr::Class;

impl Lower<'_> {
    pub(crate) fn checks_pointers(&self) -> bool {
        const EXEMPT: Pragmas = Pragmas::NOCHECKPTR.union(Pragmas::NOSPLIT);
        let program = self.cx.program;
        if !self.cx.options.check_pointers || self.body[self.proc].pragmas.intersects(EXEMPT) {
            return false;
        }

        if self.cx.options.race {
            let release = self.cx.configuration.release;
            let is_exempt = |func| {
                release.is_runtime_package(program.home(func))
                    || program.pragmas(func).intersects(EXEMPT)
            };
            return self.func.is_some()
                && !self.func.into_iter().chain(self.inlined_func()).any(is_exempt);
        }

        // Only -race checks all packages. Without it, others need not pass the checks.
        let is_own = |func: FuncId| match *program.funcs.key(func) {
            FuncKey::Declared(object, _) => {
                program.types.object(object).package == Some(program.package)
            }
            FuncKey::Specialized { .. } | FuncKey::Bound(_) => false,
            _ => true,
        };
        self.b.pos.site.is_none() && self.func.is_some_and(is_own)
    }

    pub(crate) fn note_reflected_address(&mut self, callee: FuncId, results: &[Option<LocalId>]) {
        const METHODS: [&str; 2] = ["reflect.Value.Pointer", "reflect.Value.UnsafeAddr"];
        if self.cx.options.check_pointers
            && METHODS.contains(&self.cx.catalog.func_name(callee).as_str())
        {
            self.frame.reflected_addresses.extend(results[0]);
        }
    }

    /// Converts an integer or a pointer to the pointer type `to`.
    pub(crate) fn checked_pointer(&mut self, operand: ExprId, to: TypeId) -> Value {
        let types = self.cx.program.types;
        let known = self.frame.hidden_pointers.len();
        let (value, ty) = (self.scalar(operand), self.scalar_type(to));
        self.exempt_from_audit(value);
        let pointer = self.reinterpret(value, ty);
        if self.class_of(operand) == Class::Unsigned {
            if !self.is_address_from_reflect(operand) {
                let sources = self.frame.hidden_pointers[known..].to_vec();
                self.check_arithmetic(pointer, &sources);
            }
        } else if types.basic(self.body[operand].ty).is_some() && types.basic(to).is_none() {
            let one = self.int(1);
            self.check_alignment(pointer, types.elem(to), one);
        }
        pointer
    }

    /// Package `unsafe` allows these `uintptr`s to become pointers again.
    fn is_address_from_reflect(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Local(local) => self.frame.reflected_addresses.contains(&local),
            ExprKind::Field(header, 0) => ["SliceHeader", "StringHeader"]
                .iter()
                .any(|name| self.is_named(self.body[header].ty, "reflect", name)),
            _ => false,
        }
    }

    /// A pointer made by arithmetic must point into an object that one of its `sources` does.
    fn check_arithmetic(&mut self, pointer: Value, sources: &[Value]) {
        let slot = self.raw_slot(8 * sources.len() as u64, 0..sources.len());
        let (array, len) = (self.init_slot(slot), self.int(sources.len() as i64));
        for (&source, index) in sources.iter().zip(0..) {
            self.store(Type::Ptr, array.plus(8 * index), source);
        }
        self.call_runtime(Entry::checkptrArithmetic, &[pointer, array.base, len, len]);
    }

    /// `count` values of type `elem` at the pointer must be aligned, and lie within one object.
    pub(crate) fn check_alignment(&mut self, pointer: Value, elem: TypeId, count: Value) {
        let descriptor = self.layout_descriptor(elem);
        self.call_runtime(Entry::checkptrAlignment, &[pointer, descriptor, count]);
    }

    /// The same for the result of `unsafe.Slice` or `unsafe.String`, of type `ty`.
    pub(crate) fn check_unsafe_sequence(&mut self, ty: TypeId, pointer: Value, len: Value) {
        let repr = self.repr(ty);
        match repr.class {
            _ if !self.checks_pointers() => {}
            Class::String => _ = self.call_runtime(Entry::unsafestringcheckptr, &[pointer, len]),
            _ => {
                let descriptor = self.layout_descriptor(repr.elem);
                self.call_runtime(Entry::unsafeslicecheckptr, &[descriptor, pointer, len]);
            }
        }
    }
}
