//! What exact assembly needs to know of a function besides its definition.

use std::fmt::from_fn;

use tuco_obj::{InlinedCall, Sym, Symbols};

use super::Dialect;
use crate::{Function, Instruction, Label, Loc, Scratch};

/// A function's instructions as they were encoded, prologue and epilogues included. They are text
/// already, so this is the same type for every machine.
pub struct FinalCode {
    pub sym: Sym,
    pub loc: Loc,
    pub insts: Vec<FinalInst>,
    /// For each label, the index of the instruction that it comes before. They rise.
    pub label_places: Vec<usize>,
    pub inline_tree: Vec<InlinedCall>,
    /// Each table's symbol, and the numbers of its labels.
    pub jump_tables: Vec<(Sym, Vec<usize>)>,
    /// How many of the definition's relocations come from its instructions. The others follow.
    pub encoded_relocs: usize,
}

pub struct FinalInst {
    pub text: String,
    /// Its position and the depth of the stack, unless it takes no space.
    pub state: Option<(Loc, i32)>,
}

impl FinalCode {
    /// `scratch` has just assembled `function`, and made `encoded_relocs` relocations for it.
    pub fn new<D: Dialect>(
        function: &Function<D>,
        scratch: &Scratch<D>,
        symbols: &Symbols,
        encoded_relocs: usize,
    ) -> Self {
        // The labels in use are renumbered in order, one for each place.
        let place = |label| scratch.label_place(label).expect("the function was assembled");
        let in_jumps = scratch.instructions().filter_map(|(_, placed)| placed.inst.target());
        let in_tables = function.jump_tables.iter().flat_map(|table| table.targets.iter().copied());
        let mut label_places: Vec<_> = in_jumps.chain(in_tables).map(place).collect();
        label_places.sort_unstable();
        label_places.dedup();
        let number = |label: Label| {
            let place = place(label);
            label_places.partition_point(|&earlier| earlier < place)
        };

        let insts = scratch.instructions().map(|(_, placed)| FinalInst {
            text: from_fn(|f| D::write_exact(&placed.inst, f, symbols, &number)).to_string(),
            state: (!placed.inst.is_marker()).then_some((placed.inst.loc(), placed.depth)),
        });
        let jump_tables = function
            .jump_tables
            .iter()
            .map(|table| (table.sym, table.targets.iter().copied().map(number).collect()));
        Self {
            sym: function.sym,
            loc: function.loc,
            insts: insts.collect(),
            jump_tables: jump_tables.collect(),
            label_places,
            inline_tree: function.inline_tree.clone(),
            encoded_relocs,
        }
    }
}
