//! Shows the last function compiled, as text.

use tuco_asm_core::text::FinalCode;
use tuco_asm_core::{Instruction, Loc, listing};
use tuco_base::Pos;
use tuco_obj::{Definition, InlinedCall, Symbols};

use crate::{Machine, Pipeline, print};

pub trait Listings {
    /// The machine IR, with its registers and moves.
    fn machine_code(&self, symbols: &Symbols) -> String;

    /// The position of each instruction that [`machine_code`](Self::machine_code) numbers.
    fn machine_positions(&self) -> Vec<Pos>;

    /// What `-S` prints. `text` is the function's definition.
    fn assembly(&self, text: &Definition, symbols: &Symbols) -> String;

    /// What `-emit=asm` needs.
    fn final_code(&self, symbols: &Symbols) -> FinalCode;

    /// The finished instructions that take up space.
    fn instructions(&self, symbols: &Symbols) -> Vec<Listed>;

    /// What the inline sites of positions and locations index.
    fn inline_tree(&self) -> &[InlinedCall];
}

/// One finished instruction.
pub struct Listed {
    pub pc: u32,
    pub loc: Loc,
    /// The mnemonic, then a tab and the operands if there are any.
    pub text: String,
    /// The pc that it jumps to.
    pub target: Option<u32>,
}

impl<M: Machine> Listings for Pipeline<M> {
    fn machine_code(&self, symbols: &Symbols) -> String {
        print::Listing { code: &self.code, allocation: &self.allocation, symbols }.to_string()
    }

    fn machine_positions(&self) -> Vec<Pos> {
        self.code.insts.iter().map(|inst| inst.pos).collect()
    }

    fn assembly(&self, text: &Definition, symbols: &Symbols) -> String {
        listing::function(self.last_function(), text, &self.assembler, symbols).to_string()
    }

    fn final_code(&self, symbols: &Symbols) -> FinalCode {
        FinalCode::new(self.last_function(), &self.assembler, symbols, self.encoded_relocs)
    }

    fn instructions(&self, symbols: &Symbols) -> Vec<Listed> {
        let placed = self.assembler.instructions().filter(|(_, placed)| placed.inst.is_code());
        let listed = placed.map(|(pc, placed)| Listed {
            pc,
            loc: placed.inst.loc(),
            text: listing::instruction(&placed.inst, symbols).to_string(),
            target: placed.inst.target().and_then(|label| self.assembler.label_pc(label)),
        });
        listed.collect()
    }

    fn inline_tree(&self) -> &[InlinedCall] {
        &self.last_function().inline_tree
    }
}
