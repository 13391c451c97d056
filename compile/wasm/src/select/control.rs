//! Calls, returns and checks.

use smallvec::SmallVec;
use tuco_asm_wasm::Mnemonic::*;
use tuco_backend::mir::{Base, Role};
use tuco_backend::select::build::*;
use tuco_platform::wasm::{self, PLACE_BITS};
use tuco_ssa::{Bounds, CallId, CallTarget, Op, RegisterParam, Value};

use super::Selector;
use crate::emit::CALLEE;
use crate::routines::Routine;
use crate::{Kind, Test};

/// What a call of some of the runtime's assembly becomes. None of these stops the goroutine, so
/// locals survive them.
#[derive(Clone, Copy)]
enum Shortcut {
    Nothing,
    /// With these operands of the call.
    Routine(Routine, &'static [usize]),
}

impl Selector<'_> {
    pub fn test(&mut self, condition: Value, kind: Kind) {
        self.push(condition);
        self.finish_as(kind);
    }

    /// Address 0 is memory like any other, so no access can stand in for the check.
    pub fn nil_check(&mut self, pointer: Value) {
        if self.constant_base(pointer).is_none() && self.func[pointer].op != Op::GetG {
            self.push(pointer);
            self.apply(I64Eqz);
            self.finish_as(Kind::Trap(Test::Set, self.symbols.func("runtime.sigpanic")));
        }
    }

    /// Its two arguments are operands or immediates, which the panic takes again.
    pub fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Value, y: Value) {
        for bound in [x, y] {
            self.program.push(self.func.as_const(bound).map_or(read(bound), Part::Imm));
        }
        self.finish_as(Kind::Bounds { kind, signed });
    }

    fn shortcut(&self, call: CallId) -> Option<Shortcut> {
        let CallTarget::Static(callee) = self.func.calls[call].target else { return None };
        let [params, results] = self.func.homes.of_call(call);
        Some(match (self.symbols.name(callee), params.len(), results.len()) {
            ("runtime.publicationBarrier", 0, 0) => Shortcut::Nothing,
            ("runtime.growMemory", 1, 1) => Shortcut::Routine(Routine::TakePages, &[0]),
            ("runtime.memmove", 3, 0) => Shortcut::Routine(Routine::Move, &[0, 1, 2]),
            ("runtime.memclrNoHeapPointers", 2, 0) => Shortcut::Routine(Routine::Clear, &[0, 1]),
            ("runtime.memequal", 3, 1) => Shortcut::Routine(Routine::Equal, &[0, 1, 2]),
            ("runtime.cmpstring", 4, 1) => Shortcut::Routine(Routine::Compare, &[0, 1, 2, 3]),
            ("internal/bytealg.Compare", 6, 1) => {
                Shortcut::Routine(Routine::Compare, &[0, 1, 3, 4])
            }
            _ => return None,
        })
    }

    /// Where among the outgoing arguments a call leaves `value`, if that is a result in memory.
    pub fn home_of_result(&self, value: Value) -> Option<u32> {
        let Op::Result(nth) = self.func[value].op else { return None };
        let Op::Call(call) = self.func[self.func.arg(value, 0)].op else { return None };
        if self.shortcut(call).is_some() {
            return None;
        }
        Some(nth_like(self.func.homes.of_call(call)[1], self.func[value].ty.is_float(), nth).home)
    }

    pub fn call(&mut self, call: CallId, args: &[Value], rest: &[Value]) {
        match self.shortcut(call) {
            Some(Shortcut::Nothing) => return,
            Some(Shortcut::Routine(routine, operands)) => {
                operands.iter().for_each(|&nth| self.push_i32(args[nth]));
                self.call_routine(routine);
                let result = self.needed_results(rest).next();
                match result {
                    Some((_, result)) => self.program.push(write(result)),
                    None if self.func.homes.of_call(call)[1].is_empty() => {}
                    None => self.apply(Drop),
                }
                return self.finish();
            }
            None => {}
        }

        let (leading, args) = args.split_at(self.func.calls[call].target.leading_operands());
        if let [code, closure @ ..] = leading {
            self.set_callee(*code);
            for &closure in closure {
                self.push(closure);
                self.with(GlobalSet, wasm::CONTEXT);
            }
        }
        let homes = self.func.homes.of_call(call)[0];
        self.pass(Base::Outgoing, args.iter().copied().zip(homes));
        self.finish_as(Kind::Call(call));
    }

    fn set_callee(&mut self, code: Value) {
        self.push(code);
        self.with(I64Const, PLACE_BITS);
        self.apply_all(&[I64ShrU, I32WrapI64]);
        self.with(LocalSet, CALLEE);
    }

    /// A value may be read from where another goes, so the stores come last.
    fn pass<'h>(&mut self, area: Base, values: impl Iterator<Item = (Value, &'h RegisterParam)>) {
        let mut stores = SmallVec::<[_; 8]>::new();
        for (value, param) in values {
            self.sp();
            stores.push((self.push_for_store(self.func[value].ty, value), param.home));
        }
        for (store, home) in stores.into_iter().rev() {
            self.with_part(store, Part::Mem(Place::at(area, home as i32)));
        }
        self.finish();
    }

    pub fn return_results(&mut self, results: &[Value]) {
        let func = self.func;
        self.pass(Base::Incoming, results.iter().copied().zip(func.homes.of_results()));
        self.finish_as(Kind::Return);
    }

    /// The callee takes over this function's arguments.
    pub fn tail_call(&mut self, op: Op, mut args: &[Value]) {
        let func = self.func;
        let callee = if let Op::TailCall(sym) = op { Some(sym) } else { None };
        if callee.is_none() {
            self.set_callee(args[0]);
            args = &args[1..];
        }

        let is_in_place = |&(value, param): &(Value, &RegisterParam)| match func[value].op {
            Op::Param(nth) => {
                nth_like(&func.params, func[value].ty.is_float(), nth).home == param.home
            }
            _ => false,
        };
        let (kept, moved): (Vec<_>, Vec<_>) =
            args.iter().copied().zip(&func.params).partition(is_in_place);
        self.pass(Base::Incoming, moved.into_iter());
        self.program.extend(kept.iter().map(|kept| Part::Implied(Role::Keep, kept.0.into(), None)));
        self.finish();
        self.finish_as(Kind::TailCall(callee));
    }
}

/// SSA numbers the integers and the floats of a call separately.
fn nth_like(homes: &[RegisterParam], is_float: bool, nth: u8) -> RegisterParam {
    let mut alike = homes.iter().filter(|home| home.ty.is_float() == is_float);
    *alike.nth(nth.into()).expect("each scalar of a call has a home")
}
