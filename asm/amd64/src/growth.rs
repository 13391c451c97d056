//! Routines that save and reload register arguments around `morestack`, so that each function need
//! not.
//!
//! They serve the usual case, where the first few integer registers have a word each at the start
//! of the argument area. Each runs from the last register to the first, and a function enters it as
//! far in as suits its arguments.

use tuco_asm_core::Addressing;
use tuco_obj::{Abi, Symbols};

use crate::Mnemonic::{JMP, MOVQ, RET};
use crate::{Function, Loc, Mem, Operand, Reg, Spill, TextFlags};

const ARGUMENTS: [Reg; 9] =
    [Reg::AX, Reg::BX, Reg::CX, Reg::DI, Reg::SI, Reg::R8, Reg::R9, Reg::R10, Reg::R11];
/// The size of each move.
const MOVE_SIZE: i32 = 5;

/// The routines that save, each with the form of `morestack` that it goes on to.
const SAVERS: [(&str, &str); 2] = [
    ("runtime.growStack", "runtime.morestack_noctxt"),
    ("runtime.growClosureStack", "runtime.morestack"),
];
const RELOADER: &str = "runtime.reloadArguments";

/// The spills that let a function use the shared routines for its first `count` integer registers.
pub fn word_spills(count: usize) -> impl Iterator<Item = Spill> {
    ARGUMENTS.into_iter().zip((0..).step_by(8)).take(count).map(|(reg, offset)| Spill {
        op: MOVQ,
        reg,
        offset,
    })
}

/// What to call instead of `morestack`, and what to call after it.
pub(crate) fn entry_points(function: &Function, symbols: &Symbols) -> Option<[Operand; 2]> {
    // A call to another module goes by way of a stub, which has only one entry.
    if function.addressing == Addressing::Indirect {
        return None;
    }

    let count = function.spills.len();
    let fits = count > 0 && word_spills(count).eq(function.spills.iter().copied());
    let saver = SAVERS[usize::from(function.flags.contains(TextFlags::NEEDCTXT))].0;
    let enter =
        |name| Operand::Callee(symbols.func(name), (ARGUMENTS.len() - count) as i32 * MOVE_SIZE);
    (fits && !function.flags.contains(TextFlags::SYSTEMSTACK)).then(|| [saver, RELOADER].map(enter))
}

/// The routines themselves, which belong in package `runtime`.
pub fn growth_routines(symbols: &Symbols, loc: Loc) -> [Function; 3] {
    let routine = |name, morestack: Option<&str>| {
        let flags = TextFlags::ASM | TextFlags::NOSPLIT | TextFlags::NOFRAME;
        let mut function = Function { flags, ..Function::new(symbols.func(name), loc) };
        for (nth, reg) in ARGUMENTS.into_iter().enumerate().rev() {
            // Two return addresses lie between SP and the arguments.
            let (reg, home) = (reg.into(), Mem::at(Reg::SP, 16 + 8 * nth as i32).into());
            function.push(MOVQ, &if morestack.is_some() { [reg, home] } else { [home, reg] }, loc);
        }
        match morestack {
            Some(morestack) => {
                function.push(JMP, &[symbols.named(morestack, Abi::Abi0).into()], loc)
            }
            None => function.push(RET, &[], loc),
        }
        function
    };
    let [plain, closure] = SAVERS.map(|(name, morestack)| routine(name, Some(morestack)));
    [plain, closure, routine(RELOADER, None)]
}
