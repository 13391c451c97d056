//! `-dynlink`: another module's copy of a symbol may replace this one's, so its address is loaded
//! from a slot that the loader fills in.
//!
//! `LEAQ` loads it into its own result. Any other instruction goes through R15, which the compiler
//! then leaves alone, and which assembly must not expect to keep its value.

use crate::Mnemonic::*;
use crate::machine::Assembler;
use crate::{Function, Inst, Instruction, Mem, Operand, Reg};

const SLOT_SCRATCH: Reg = Reg::general(15);

/// If `mem` needs it, loads the symbol's address. Returns the address that `inst` is then to use,
/// or `None` if its work is done.
pub(crate) fn load_address(asm: &mut Assembler, inst: &Inst, mem: Mem) -> Option<Mem> {
    let is_replaceable =
        |&sym: &_| !asm.symbols.is_file_local(sym) && asm.symbols.content_of(sym).is_none();
    let Some(sym) = mem.sym.filter(is_replaceable).filter(|_| mem.is_pc_relative()) else {
        return Some(mem);
    };

    let base = match (inst.op, inst.operand(1)) {
        (LEAQ, Some(Operand::Reg(result))) => result,
        _ => {
            if let Some(reader) = reader_of_scratch(asm.function, inst) {
                asm.refuse(
                    reader,
                    "with -dynlink, an access to a global before this overwrites R15",
                );
            }
            SLOT_SCRATCH
        }
    };
    // `LOCK` is written as an instruction of its own, but must stay in front of its access.
    let lock = follows_lock(asm.function, inst).then(|| asm.code().bytes.pop()).flatten();
    crate::machine::encoder(asm).load_slot(sym, base);
    asm.code().bytes.extend(lock);

    let is_done = inst.op == LEAQ && mem.offset == 0;
    (!is_done).then_some(Mem::at(base, mem.offset))
}

fn follows_lock(function: &Function, inst: &Inst) -> bool {
    let earlier = &function.body[..function.body.element_offset(inst).unwrap_or(0)];
    earlier.iter().rfind(|other| other.directive().is_none()).is_some_and(|last| last.op == LOCK)
}

/// An instruction that may read R15 from `access` on, before anything sets it.
fn reader_of_scratch<'f>(function: &'f Function, access: &Inst) -> Option<&'f Inst> {
    let body = &function.body;
    if !function.flags.contains(crate::TextFlags::ASM) {
        return None;
    }

    let mut is_visited = vec![false; body.len()];
    let mut worklist = Vec::from_iter(body.element_offset(access));
    while let Some(at) = worklist.pop() {
        if is_visited.get(at).is_none_or(|&is_visited| is_visited) {
            continue;
        }
        is_visited[at] = true;

        let inst = &body[at];
        match effect_on_scratch(inst) {
            Effect::Reads => return Some(inst),
            Effect::Sets => continue,
            Effect::None => {}
        }
        if let Some(Operand::Label(target)) = inst.operands().last() {
            let label = |loc| Inst::label(target, loc);
            worklist.extend(body.iter().position(|other| *other == label(other.loc)));
        }
        // No register survives a call.
        worklist.extend((!matches!(inst.op, JMP | RET | CALL)).then_some(at + 1));
    }
    None
}

enum Effect {
    None,
    Reads,
    Sets,
}

fn effect_on_scratch(inst: &Inst) -> Effect {
    let scratch = Operand::Reg(SLOT_SCRATCH);
    let name = inst.op.name();
    let count = inst.operand_count();
    if matches!(inst.op, XORL | XORQ) && inst.operands().all(|operand| operand == scratch) {
        return Effect::Sets;
    }

    // How many operands at the end are written without being read.
    let results = match inst.op {
        MULXL | MULXQ => 2,
        MOVB | MOVW => 0,
        POPQ | LEAL | LEAQ => 1,
        _ => usize::from(name.starts_with("MOV") || count > 2),
    };
    let mut inputs = inst.operands().take(count.saturating_sub(results));
    let in_address = [inst.mem.base, inst.mem.index].contains(&SLOT_SCRATCH);
    if in_address || inputs.any(|operand| operand == scratch) {
        Effect::Reads
    } else if inst.operands().any(|operand| operand == scratch) {
        Effect::Sets
    } else {
        Effect::None
    }
}
