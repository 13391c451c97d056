//! Drops the writes of locals that nothing reads, and numbers and declares those that are left.
//!
//! Until then a local's number is made of its register and its type.

use tuco_asm_core::Instruction;
use tuco_asm_wasm::Mnemonic::*;
use tuco_asm_wasm::{Function, Inst, Operand};
use tuco_backend::Reg;
use tuco_platform::wasm::{GO_PARAMS, ValueType};

const PARAMS: u32 = GO_PARAMS.len() as u32;
const TYPES: u32 = ValueType::ALL.len() as u32;

/// Two `I32`s beside the registers: the number of the function that the next indirect call goes to,
/// and the site that is being looked for, or 0.
pub const CALLEE: u32 = PARAMS + TYPES * Reg::LIMIT as u32;
pub const SITE: u32 = CALLEE + TYPES;

pub fn of(reg: Reg, ty: ValueType) -> u32 {
    PARAMS + TYPES * u32::from(reg.number()) + ty.index() as u32
}

/// A bit for each register.
type Live = u64;

#[derive(Default)]
pub struct Scratch {
    open: Vec<bool>,
    /// For each `End`, whether it is a loop's.
    ends_loop: Vec<bool>,
    /// For each block around an instruction, what a branch to it needs, and what is needed if its
    /// condition fails.
    targets: Vec<[Live; 2]>,
}

/// The number of the local that an instruction uses, not counting the parameters.
fn local_of(inst: &Inst) -> Option<u32> {
    match (inst.op, inst.operands[0]) {
        (LocalGet | LocalSet | LocalTee, Operand::Int(local)) => (local as u32).checked_sub(PARAMS),
        _ => None,
    }
}

pub fn number(function: &mut Function, scratch: &mut Scratch) {
    drop_dead_writes(&mut function.body, scratch);
    function.body.retain(|inst| inst.op != NOP);

    let mut numbers = [0; (SITE + 1) as usize];
    function.body.iter().filter_map(local_of).for_each(|local| numbers[local as usize] = 1);
    let mut next = PARAMS;
    for ty in ValueType::ALL {
        let first = next;
        for number in numbers[ty.index()..].iter_mut().step_by(TYPES as usize) {
            if *number != 0 {
                *number = next;
                next += 1;
            }
        }
        if next > first {
            let operands = [Operand::Type(ty), Operand::Int((next - first).into())];
            function.body.push(Inst::new(LOCALS, &operands, function.loc));
        }
    }

    for inst in &mut function.body {
        if let Some(local) = local_of(inst) {
            inst.operands[0] = Operand::Int(numbers[local as usize].into());
        }
    }
}

/// One backward walk, which takes everything as needed at the start of a loop.
fn drop_dead_writes(body: &mut [Inst], Scratch { open, ends_loop, targets }: &mut Scratch) {
    for inst in &*body {
        match inst.op {
            Block | Loop | If => open.push(inst.op == Loop),
            End => ends_loop.push(open.pop().unwrap_or(false)),
            _ => {}
        }
    }

    let mut live: Live = 0;
    targets.clear();
    for inst in body.iter_mut().rev() {
        let target = || match inst.operands[0] {
            Operand::Int(depth) => targets[targets.len() - 1 - depth as usize][0],
            _ => unreachable!("a branch has a depth"),
        };
        match inst.op {
            End => {
                targets.push([if ends_loop.pop() == Some(true) { Live::MAX } else { live }, live])
            }
            Else => {
                let [after, otherwise] = targets.last_mut().expect("it is in an If");
                *otherwise = std::mem::replace(&mut live, *after);
            }
            If => live |= targets.pop().expect("it has an End")[1],
            Block | Loop => drop(targets.pop()),
            Br => live = target(),
            BrIf | Case => live |= target(),
            Return | Unreachable => live = 0,
            _ => {}
        }

        let Some(bit) = local_of(inst).and_then(|local| (1 as Live).checked_shl(local / TYPES))
        else {
            continue;
        };
        match inst.op {
            LocalGet => live |= bit,
            LocalTee if live & bit == 0 => inst.op = NOP,
            LocalSet if live & bit == 0 => *inst = Inst::new(Drop, &[], inst.loc),
            _ => live &= !bit,
        }
    }
}
