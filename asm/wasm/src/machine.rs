//! WebAssembly as the assembler's core sees it. What the core takes for code is only the pcs.

use tuco_asm_core::{Assembler, Code, Frame, Instruction, Jump, Label, Loc, Machine, TextFlags};
use tuco_obj::SymFlags;
use tuco_platform::wasm::MAX_SITES;

use crate::dialect::{self, Translator};
use crate::encode::Body;
use crate::{Function, Inst, Mnemonic, Reg};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wasm;

#[derive(Default)]
pub struct Notes {
    body: Body,
    pub(crate) translation: dialect::State,
}

/// A branch names a block around it, so there is none to size.
#[derive(Clone, Copy)]
pub enum NoJump {}

impl Jump for NoJump {
    fn size(self, _: bool) -> u32 {
        match self {}
    }

    fn reaches(self, _: i64) -> bool {
        match self {}
    }

    fn write(self, _: bool, _: i32, _: &mut Vec<u8>) -> Result<(), &'static str> {
        match self {}
    }
}

impl Machine for Wasm {
    type Inst = Inst;
    type Reg = Reg;
    type Jump = NoJump;
    type Notes = Notes;

    const CALL_SIZE: i32 = 8;
    const PC_QUANTUM: u32 = 1;
    const SIZE_UNIT: usize = 1;
    const LIMITS_PREEMPTION: bool = false;

    fn saved_size(_: &Function, _: bool) -> i32 {
        0
    }

    /// Assembly without a frame never checks the stack, whatever it calls.
    fn revise_frame(function: &Function, _: bool, frame: &mut Frame) {
        let may_check = frame.locals > 0 || function.flags.contains(TextFlags::FINAL);
        frame.has_check = may_check && !function.flags.contains(TextFlags::NOSPLIT);
        frame.flags.set(SymFlags::NOSPLIT, !frame.has_check);
    }

    fn emit(assembler: &mut Assembler<Self>, inst: &Inst) {
        match inst.op {
            Mnemonic::SITE => Self::encode(assembler, inst),
            _ => Translator::new(assembler, inst.loc).translate(inst),
        }
    }

    #[inline]
    fn encode(assembler: &mut Assembler<Self>, inst: &Inst) {
        assembler.record(inst);
        if inst.op == Mnemonic::SITE {
            let pcs = &mut assembler.code().bytes;
            pcs.extend([0; 2]);
            if pcs.len() / 2 == MAX_SITES as usize + 1 {
                let name = assembler.symbols.name(assembler.function.sym);
                let problem = format!("function too big: {name} has over {MAX_SITES} sites");
                assembler.fail(inst.loc, problem);
            }
        } else if assembler.notes.body.add(inst, assembler.symbols).is_none() {
            assembler.refuse_invalid(inst);
        }
    }

    /// The check is part of [`enter_frame`](Self::enter_frame), and so is its cold half.
    fn check_stack(_: &mut Assembler<Self>, _: Label) {}

    fn grow_stack(_: &mut Assembler<Self>, _: &str, _: Label) {}

    fn enter_frame(assembler: &mut Assembler<Self>, loc: Loc) {
        Translator::new(assembler, loc).start();
    }

    /// Each way to return takes the frame down by itself.
    fn leave_frame(_: &mut Assembler<Self>, _: Loc) {}

    fn end_function(assembler: &mut Assembler<Self>) {
        let loc = assembler.function.loc;
        Translator::new(assembler, loc).finish();
    }

    fn replace_code(notes: &mut Notes, code: &mut Code) {
        *code = std::mem::take(&mut notes.body).finish();
    }

    fn no_op(loc: Loc) -> Inst {
        Inst::new(Mnemonic::NOP, &[], loc)
    }

    /// It only has to lend its position to a pc.
    fn trap(loc: Loc) -> Inst {
        Inst::new(Mnemonic::SITE, &[], loc)
    }

    fn pad(_: &mut Vec<u8>, _: usize) {}
}
