//! Turns Go's dialect into final code.
//!
//! The dialect is written for gc's convention: SP is a global, the caller pushes the pc to return
//! to, and a function takes a place to go on from and gives a flag that says to unwind. Ours passes
//! SP and that pc as parameters, so entries, exits and calls translate between the two.

use tuco_asm_core::{Assembler, Instruction, Label, Loc, Machine, TextFlags};
use tuco_obj::{Abi, Sym};
use tuco_platform::wasm::{self, GLOBALS, GO_PARAMS, GO_RESULTS, GO_TYPE, ValueType};

use crate::Mnemonic::{self, *};
use crate::routines::{self, Routine};
use crate::{Base, Inst, Operand, Place, RETURN_PC, Reg, SP, Wasm, Writer, site_pc};

const PC_SIZE: i32 = Wasm::CALL_SIZE;
/// It never returns, but deferred calls run above it and may be suspended.
const NIL_PANIC: &str = "runtime.sigpanic";

#[derive(Default)]
pub(crate) struct State {
    routine: Option<Routine>,
    /// The register of each local, parameters included. `None` for ours.
    locals: Vec<(Option<Reg>, ValueType)>,
    /// The first of two `I32` locals for the translation itself.
    scratch: u32,
    /// The label, if any, of each block that has yet to open, last first.
    upcoming: Vec<Option<Label>>,
    open: Vec<Option<Label>>,
    sites: u32,
}

pub(crate) struct Translator<'t, 'a> {
    assembler: &'t mut Assembler<'a, Wasm>,
    loc: Loc,
}

impl Writer for Translator<'_, '_> {
    fn put(&mut self, op: Mnemonic, operands: &[Operand]) {
        Wasm::encode(self.assembler, &Inst::new(op, operands, self.loc));
    }
}

/// Why an instruction cannot be translated.
type Outcome = Result<(), &'static str>;
const INVALID: &str = "invalid instruction";

impl<'t, 'a> Translator<'t, 'a> {
    pub fn new(assembler: &'t mut Assembler<'a, Wasm>, loc: Loc) -> Self {
        Self { assembler, loc }
    }

    fn state(&mut self) -> &mut State {
        &mut self.assembler.notes.translation
    }

    fn frame_size(&self) -> i32 {
        self.assembler.frame.locals
    }

    pub fn start(&mut self) {
        let function = self.assembler.function;
        let routine = routines::find(self.assembler.symbols.name(function.sym));
        let (params, results) =
            routine.map_or((GO_PARAMS, GO_RESULTS), |it| (it.params, it.results));
        self.declare(params, results);

        let register = |nth: usize| routine.map(|_| Reg::Integer(nth as u8));
        let mut locals: Vec<_> = (0..).zip(params).map(|(nth, &ty)| (register(nth), ty)).collect();
        locals.extend([(None, ValueType::I32); 2]);
        let state = self.state();
        *state = State { routine, locals, scratch: params.len() as u32, ..State::default() };
        self.locals(ValueType::I32, 2);

        let mut label = None;
        for inst in &function.body {
            if matches!(inst.op, Block | Loop | If) {
                self.state().upcoming.push(label);
            }
            label = inst.target().filter(|_| inst.op == LABEL);
        }
        self.state().upcoming.reverse();

        self.site();
        if routine.is_none() {
            self.prologue();
        } else if self.frame_size() > 0 {
            self.assembler.fail(self.loc, "this function cannot have a frame".into());
        }
    }

    /// Each `CALL` ends a block, so that a branch from here can go on after it.
    fn prologue(&mut self) {
        let function = self.assembler.function;
        let calls = function.body.iter().filter(|inst| inst.is_call());
        let mut depths = vec![0];
        let mut resumable = 0;
        for call in calls {
            resumable += u32::from(call.op == CALL);
            depths.push(if call.op == CALL { resumable } else { 0 });
        }

        (0..=resumable).for_each(|_| self.op(Block));
        if resumable > 0 {
            self.get(RETURN_PC);
            self.op(I32WrapI64);
            let site = self.state().scratch;
            self.set(site);
            self.get(SP);
            self.ops(&[I32Eqz, If]);
            self.get(site);
            self.branch_table(&depths.iter().map(|depth| depth + 1).collect::<Vec<_>>());
            self.op(End);
        }

        self.get(SP);
        self.add_constant(-PC_SIZE);
        self.with(GlobalSet, wasm::SP);
        self.with(GlobalGet, wasm::SP);
        self.get(RETURN_PC);
        self.with(I64Store, 0);
        if self.assembler.frame.has_check {
            let keeps_context = function.flags.contains(TextFlags::NEEDCTXT);
            let name = if keeps_context { "runtime.morestack" } else { "runtime.morestack_noctxt" };
            self.has_stack_for(PC_SIZE + self.frame_size());
            self.ops(&[I32Eqz, If]);
            self.with(GlobalGet, wasm::SP);
            self.pc(function.sym, 0);
            self.call(self.assembler.symbols.named(name, Abi::Abi0));
            self.ops(&[Return, End]);
        }
        self.move_sp(-self.frame_size());
        self.op(End);
        self.assembler.depth = self.frame_size();
    }

    pub fn finish(&mut self) {
        if !self.state().open.is_empty() {
            self.assembler.fail(self.loc, "a Block, Loop or If has no End".into());
        }
        self.ops(&[Unreachable, End]);
    }

    pub fn translate(&mut self, inst: &Inst) {
        if let Err(reason) = self.try_translate(inst) {
            self.assembler.refuse(inst, reason);
        }
    }

    fn try_translate(&mut self, inst: &Inst) -> Outcome {
        use Operand::{AddressOf, At, Int};
        let is_go = self.state().routine.is_none();
        let op = inst.op;
        match (op, inst.operands) {
            (MOVB, [from, to]) => self.copy(from, to, [I64Load8U, I64Store8])?,
            (MOVH, [from, to]) => self.copy(from, to, [I64Load16U, I64Store16])?,
            (MOVW, [from, to]) => self.copy(from, to, [I64Load32U, I64Store32])?,
            (MOVD, [from, to]) => self.copy(from, to, [I64Load, I64Store])?,
            (_, [_, second]) if second != Operand::None => return Err(INVALID),

            (Get, [Operand::Reg(reg), _]) => self.access(reg, [LocalGet, GlobalGet]),
            (Get, [AddressOf(place), _]) => self.address(place),
            (Set, [Operand::Reg(reg), _]) => self.access(reg, [LocalSet, GlobalSet]),
            (Tee, [Operand::Reg(reg), _]) => {
                self.access(reg, [LocalSet, GlobalSet]);
                self.access(reg, [LocalGet, GlobalGet]);
            }
            (Not, [Operand::None, _]) => self.op(I32Eqz),
            (UNDEF, [Operand::None, _]) => self.op(Unreachable),

            (_, [At(place), _]) if op.is_load() => {
                let offset = self.base_for_access(place);
                self.with(op, offset);
            }
            // The address of a store comes before its value, so it is there already.
            (_, [At(place), _]) if op.is_store() => {
                let offset = self.offset(place)?;
                self.with(op, offset);
            }
            (I32Const | I64Const, [AddressOf(place @ Place { base: Base::Symbol(_), .. }), _]) => {
                self.address(place);
                self.ops(if op == I32Const { &[I32WrapI64] } else { &[] });
            }
            (I32Const | I64Const, [AddressOf(place), _]) => {
                let offset = self.offset(place)?;
                self.with(op, offset);
            }
            (F32Const, [Operand::Float(bits), _]) => {
                self.with(op, (f64::from_bits(bits) as f32).to_bits())
            }
            (F64Const, [Operand::Float(bits), _]) => self.with(op, bits as i64),
            (F32Const | F64Const, _) => return Err(INVALID),

            (Block | Loop | If, [yields, _]) => self.open_block(op, yields)?,
            (End, _) => {
                self.state().open.pop().ok_or("End without a block")?;
                self.op(End);
            }
            (Br | BrIf, [target, _]) => self.branch(op, target)?,

            (CALL | CALLNORESUME, [target, _]) => self.call_from_site(op, target)?,
            (JMP, [Operand::Label(_), _]) => return Err("JMP to a label is not supported by tuco"),
            (JMP, [target, _]) if is_go => self.jump(target)?,
            (RET | RETUNWIND, [target, _]) if is_go => self.leave(op, target)?,
            (Return, _) if is_go => self.return_flag(),
            (Call, [target, _]) => match target.as_function().ok_or(INVALID)? {
                callee if routines::find(self.assembler.symbols.name(callee)).is_some() => {
                    self.call(callee)
                }
                callee => self.call_at_place(Some(callee)),
            },
            (CallIndirect, [Int(0), _]) => self.call_at_place(None),

            (
                LocalGet | LocalSet | LocalTee | GlobalGet | GlobalSet | BrTable | CallIndirect,
                _,
            ) => {
                return Err("not supported by tuco in Go's dialect");
            }
            // Go's assembler overlooks an operand that is not needed, and its library has one.
            (I32Eqz | I64Eqz, [Int(0), _]) => self.op(op),
            (_, [operand, _]) if op.encoding().is_some() => self.put(op, &[operand]),
            _ => return Err(INVALID),
        }
        Ok(())
    }

    fn site(&mut self) -> u32 {
        self.op(SITE);
        self.state().sites += 1;
        self.state().sites - 1
    }

    /// A register's local, which is declared on first use.
    fn local(&mut self, reg: Reg) -> (u32, ValueType) {
        let state = self.state();
        if let Some(index) = state.locals.iter().position(|local| local.0 == Some(reg)) {
            return (index as u32, state.locals[index].1);
        }
        let ty = match reg {
            Reg::Float(..16) => ValueType::F32,
            Reg::Float(_) => ValueType::F64,
            _ => state.routine.map_or(ValueType::I64, |routine| routine.rest),
        };
        state.locals.push((Some(reg), ty));
        let index = state.locals.len() as u32 - 1;
        self.locals(ty, 1);
        (index, ty)
    }

    fn access(&mut self, reg: Reg, [of_local, of_global]: [Mnemonic; 2]) {
        if let Reg::Global(index) = reg {
            return self.with(of_global, index);
        }
        let (index, _) = self.local(reg);
        self.with(of_local, index);
    }

    fn is_narrow(&mut self, reg: Reg) -> bool {
        let ty = match reg {
            Reg::Global(index) => GLOBALS[usize::from(index)].1,
            _ => self.local(reg).1,
        };
        ty == ValueType::I32
    }

    /// Pushes a register as an `I64`.
    fn word(&mut self, reg: Reg) {
        self.access(reg, [LocalGet, GlobalGet]);
        if self.is_narrow(reg) {
            self.op(I64ExtendI32U);
        }
    }

    /// How far a place is from its register.
    fn offset(&self, place: Place) -> Result<i64, &'static str> {
        let start = match place.base {
            Base::Symbol(_) => return Err(INVALID),
            Base::Reg(_) => 0,
            Base::Locals => self.frame_size(),
            Base::Arguments => self.frame_size() + PC_SIZE,
        };
        Ok(i64::from(start) + i64::from(place.offset))
    }

    fn address(&mut self, place: Place) {
        let Ok(offset) = self.offset(place) else {
            return self.put(I64Const, &[Operand::AddressOf(place)]);
        };
        self.word(if let Base::Reg(reg) = place.base { reg } else { Reg::SP });
        self.with(I64Const, offset);
        self.op(I64Add);
    }

    /// Pushes an address, and gives the offset of `place` from it.
    fn base_for_access(&mut self, place: Place) -> i64 {
        let Ok(offset @ 0..) = self.offset(place) else {
            self.address(place);
            self.op(I32WrapI64);
            return 0;
        };
        let reg = if let Base::Reg(reg) = place.base { reg } else { Reg::SP };
        self.access(reg, [LocalGet, GlobalGet]);
        if !self.is_narrow(reg) {
            self.op(I32WrapI64);
        }
        offset
    }

    fn copy(&mut self, from: Operand, to: Operand, [load, store]: [Mnemonic; 2]) -> Outcome {
        let offset = if let Operand::At(place) = to { self.base_for_access(place) } else { 0 };
        match from {
            Operand::Int(value) => self.with(I64Const, value),
            Operand::Reg(reg) => self.word(reg),
            Operand::AddressOf(place) => self.address(place),
            Operand::At(place) => {
                let offset = self.base_for_access(place);
                self.with(load, offset);
            }
            _ => return Err(INVALID),
        }

        match to {
            Operand::At(_) => self.with(store, offset),
            Operand::Reg(reg) => {
                if self.is_narrow(reg) {
                    self.op(I32WrapI64);
                }
                self.access(reg, [LocalSet, GlobalSet]);
            }
            _ => return Err(INVALID),
        }
        Ok(())
    }

    /// `$1` to `$4` stand for the type that the block yields.
    fn open_block(&mut self, op: Mnemonic, yields: Operand) -> Outcome {
        let state = self.state();
        state.open.push(state.upcoming.pop().flatten());
        match yields {
            Operand::None | Operand::Int(0) => self.op(op),
            Operand::Int(nth @ 1..=4) => {
                self.put(op, &[Operand::Type(ValueType::ALL[nth as usize - 1])])
            }
            _ => return Err(INVALID),
        }
        Ok(())
    }

    fn branch(&mut self, op: Mnemonic, target: Operand) -> Outcome {
        // In plain WebAssembly the body is a block too, and a branch to it returns.
        let State { open, routine, .. } = self.state();
        let blocks = open.len() + usize::from(routine.is_some());
        let depth = match target {
            Operand::Label(label) => open.iter().rev().position(|&block| block == Some(label)),
            Operand::Int(depth) => usize::try_from(depth).ok().filter(|&depth| depth < blocks),
            _ => return Err(INVALID),
        };
        self.with(op, depth.ok_or("branch to no block around it")? as i64);
        Ok(())
    }

    fn move_sp(&mut self, amount: i32) {
        if amount != 0 {
            self.with(GlobalGet, wasm::SP);
            self.add_constant(amount);
            self.with(GlobalSet, wasm::SP);
        }
    }

    /// Without a symbol, the callee's pc is on the stack, and is put aside.
    fn callee(&mut self, target: Operand) -> Result<Option<Sym>, &'static str> {
        if target != Operand::None {
            return target.as_function().map(Some).ok_or(INVALID);
        }
        self.function_number();
        let number = self.state().scratch + 1;
        self.set(number);
        Ok(None)
    }

    fn invoke(&mut self, callee: Option<Sym>) {
        let number = self.state().scratch + 1;
        match callee {
            Some(callee) => self.call(callee),
            None => {
                self.get(number);
                self.with(CallIndirect, GO_TYPE);
            }
        }
    }

    fn call_from_site(&mut self, op: Mnemonic, target: Operand) -> Outcome {
        let state = self.state();
        let (is_go, is_nested, scratch) =
            (state.routine.is_none(), !state.open.is_empty(), state.scratch);
        if op == CALL && (is_nested || !is_go) {
            return Err("nothing could resume this call; use CALLNORESUME");
        }

        let callee = self.callee(target)?;
        let site = self.site();
        self.with(GlobalGet, wasm::SP);
        self.pc(self.assembler.function.sym, site_pc(site));
        self.invoke(callee);

        let panics = callee.is_some_and(|callee| self.assembler.symbols.name(callee) == NIL_PANIC);
        self.with(LocalTee, scratch);
        self.ops(&[I32Eqz, If]);
        if op == CALL || panics && is_go {
            self.with(I32Const, 0);
            self.op(Return);
        } else {
            self.op(Unreachable);
        }
        self.op(End);
        self.get(scratch);
        self.with(GlobalSet, wasm::SP);
        if op == CALL {
            self.op(End);
        }
        Ok(())
    }

    /// The callee returns to the pc at SP.
    fn jump(&mut self, target: Operand) -> Outcome {
        let callee = self.callee(target)?;
        self.with(GlobalGet, wasm::SP);
        self.add_constant(PC_SIZE);
        self.with(GlobalGet, wasm::SP);
        self.with(I64Load, 0);
        self.invoke(callee);
        self.op(Return);
        Ok(())
    }

    fn leave(&mut self, op: Mnemonic, target: Operand) -> Outcome {
        if target != Operand::None {
            self.move_sp(self.frame_size());
            return self.jump(target);
        }

        if op == RET {
            self.with(GlobalGet, wasm::SP);
            self.add_constant(self.frame_size() + PC_SIZE);
        } else {
            self.move_sp(self.frame_size() + PC_SIZE);
            self.with(I32Const, 0);
        }
        self.op(Return);
        Ok(())
    }

    /// Returns with gc's flag on the stack.
    fn return_flag(&mut self) {
        self.put(If, &[Operand::Type(ValueType::I32)]);
        self.with(I32Const, 0);
        self.op(Else);
        self.with(GlobalGet, wasm::SP);
        self.ops(&[End, Return]);
    }

    /// Takes the low bits of a pc and perhaps a function's number, and gives gc's flag. A function
    /// starts if those bits are 0, and is otherwise resumed.
    fn call_at_place(&mut self, callee: Option<Sym>) {
        let place = self.state().scratch;
        if callee.is_none() {
            self.set(place + 1);
        }
        self.set(place);

        self.with(I32Const, 0);
        self.with(GlobalGet, wasm::SP);
        self.add_constant(PC_SIZE);
        self.get(place);
        self.op(Select);

        self.get(place);
        self.with(I32Const, 1);
        self.ops(&[I32ShrU, I64ExtendI32U]);
        self.with(GlobalGet, wasm::SP);
        self.with(I64Load, 0);
        self.get(place);
        self.op(Select);
        self.invoke(callee);

        self.with(LocalTee, place);
        self.op(If);
        self.get(place);
        self.with(GlobalSet, wasm::SP);
        self.op(End);
        self.get(place);
        self.op(I32Eqz);
    }
}
