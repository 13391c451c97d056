//! Writes out a function, now that every value has a register and every slot an address.

mod flow;
mod frame;
mod locals;
mod plan;
mod steps;

use tuco_asm_core::{Instruction, Loc, TextFlags};
use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_asm_wasm::{Inst, Operand, Writer};
use tuco_backend::Compiled;
use tuco_backend::emit::Output;
use tuco_obj::Sym;

use self::flow::Nesting;
pub use self::locals::CALLEE;
use self::plan::Plan;
use crate::Wasm;

#[derive(Default)]
pub struct Scratch {
    plan: Plan,
    nesting: Nesting,
    locals: locals::Scratch,
    /// The position and stack map of each site that is never resumed. They follow the others.
    last_sites: Vec<(Loc, u32)>,
    /// The functions without arguments that failed checks call.
    panics: Vec<Sym>,
}

impl Scratch {
    /// Those of the last function.
    pub fn site_count(&self) -> u32 {
        self.plan.site_count + self.last_sites.len() as u32
    }
}

struct Emitter<'a> {
    out: Output<'a, Wasm>,
    compiled: Compiled<'a, Wasm>,
    plan: &'a Plan,
    nesting: &'a mut Nesting,
    last_sites: &'a mut Vec<(Loc, u32)>,
    panics: &'a mut Vec<Sym>,
    /// The number of the next site that can be resumed.
    next_site: u32,
    /// Whether SP moves on entry, and the pc to return to is stored.
    has_frame: bool,
}

pub fn run<'a>(mut out: Output<'a, Wasm>, scratch: &'a mut Scratch) {
    let Scratch { plan, nesting, locals, last_sites, panics } = scratch;
    let compiled = out.compiled;
    plan.make(compiled);
    nesting.reset(compiled.code.blocks.len(), plan.site_count);
    last_sites.clear();
    panics.clear();
    out.describe_function();
    out.function.flags |= TextFlags::FINAL;

    let has_frame = frame::is_needed(compiled);
    let mut emitter =
        Emitter { out, compiled, plan, nesting, last_sites, panics, next_site: 0, has_frame };
    emitter.function();
    locals::number(emitter.out.function, locals);
}

impl Writer for Emitter<'_> {
    /// Merges an instruction with the last ones where that is shorter.
    #[inline]
    fn put(&mut self, op: Mnemonic, operands: &[Operand]) {
        let body = &mut self.out.function.body;
        match (op, &mut body[..]) {
            (LocalGet, [.., last @ Inst { op: LocalSet, .. }])
                if last.operands[0] == operands[0] =>
            {
                last.op = LocalTee
            }
            (I32WrapI64, [.., Inst { op: I64ExtendI32U | I64ExtendI32S, .. }]) => _ = body.pop(),
            (I32WrapI64, [.., last @ Inst { op: I64Load, .. }]) => last.op = I32Load,
            (
                I32WrapI64,
                [.., Inst { op: op @ I64Const, operands: [Operand::Int(bits), _], .. }],
            ) => (*op, *bits) = (I32Const, (*bits as i32).into()),
            (I32Eqz, [.., last]) if let Some(opposite) = last.op.opposite() => last.op = opposite,
            (I32Eqz, [.., Inst { op: I32Eqz | I64Eqz, .. }, Inst { op: I32Eqz, .. }]) => {
                _ = body.pop()
            }
            (BrIf | If | Select, [.., Inst { op: I32Eqz, .. }, Inst { op: I32Eqz, .. }]) => {
                body.truncate(body.len() - 2);
                body.push(Inst::new(op, operands, self.out.loc));
            }
            _ => body.push(Inst::new(op, operands, self.out.loc)),
        }
    }
}
