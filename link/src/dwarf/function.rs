//! The entries of a function: its variables, and the tree of its blocks and inlined calls.
//!
//! A block is known only by its lines, so its code is whatever has one of those lines, directly or
//! through the call that it was inlined from.

use std::ops::Range;

use gimli::constants::*;
use gimli::leb128::write::Leb128;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_debuginfo::{Function, Home, Part, Piece, Role, Variable};
use tuco_obj::FuncId;
use tuco_obj::format::AuxKind;
use tuco_obj::read::InlineNode;

use super::Linked;
use super::entries::{Kind, Target, push_unsigned};
use super::lines::{Lines, Stretch, read_stretches};
use super::unit::Unit;
use crate::error::Result;
use crate::program::Symbol;

/// The node of the function itself. Those of its blocks follow, by first line, and then those of
/// its inlined calls.
const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    parent: usize,
    children: Vec<usize>,
    pcs: Vec<Range<u32>>,
}

struct Block {
    lines: Range<u32>,
    /// Indexes into the function's variables.
    variables: Vec<usize>,
}

/// Writes the functions of a unit, reusing its buffers.
pub(super) struct FunctionWriter<'w, 'p, 'a> {
    linked: Linked<'p, 'a>,
    unit: &'w mut Unit,
    lines: &'w mut Lines<'p, 'a>,
    /// The address of the unit's code, and the function's offset from it.
    start: u64,
    entry: u32,
    stretches: Vec<Stretch>,
    blocks: Vec<Block>,
    calls: Vec<InlineNode>,
    /// It may have more than the function needs.
    nodes: Vec<Node>,
    expression: Vec<u8>,
    /// Where entries refer to an inlined function, and its name.
    callees: Vec<(u32, &'a [u8])>,
}

impl<'w, 'p, 'a> FunctionWriter<'w, 'p, 'a> {
    pub fn new(
        linked: Linked<'p, 'a>,
        unit: &'w mut Unit,
        lines: &'w mut Lines<'p, 'a>,
        start: u64,
    ) -> Self {
        let (stretches, blocks, calls, nodes, expression, callees) = Default::default();
        Self {
            linked,
            unit,
            lines,
            start,
            entry: 0,
            stretches,
            blocks,
            calls,
            nodes,
            expression,
            callees,
        }
    }

    pub fn write(
        &mut self,
        function: Symbol<'p, 'a>,
        entry: u32,
        size: u32,
        record: Option<Function<'_>>,
    ) -> Result<()> {
        let info = self.linked.program.func_info(function)?.unwrap_or_default();
        let body_pc = record
            .as_ref()
            .map_or_else(|| self.frame_start(function), |record| Ok(Some(record.body_pc)))?;
        let variables = record.map(|record| record.variables).unwrap_or_default();
        self.entry = entry;
        read_stretches(self.linked, function, &mut self.stretches)?;
        self.lines.add_function(entry, &self.stretches, body_pc)?;
        self.calls.clear();
        self.calls.extend(info.inline_tree());
        self.find_blocks(&variables);
        self.build_tree().ok_or_else(|| function.corrupt("bad inline tree"))?;

        let file =
            self.stretches.first().map_or(Ok(0), |first| self.lines.file_number(first.file))?;
        let entries = self.unit.entries.entry(Kind::Function).string(function.name());
        entries
            .address(self.start + u64::from(entry))
            .unsigned(size)
            .unsigned(file)
            .unsigned(info.start_line as u32);
        // The compiler counts offsets in the frame from the first stack argument.
        let to_arguments = self.linked.program.port.arch.arguments_offset;
        let base = [DW_OP_call_frame_cfa.0, DW_OP_plus_uconst.0, to_arguments];
        let base = if to_arguments == 0 { &base[..1] } else { &base };
        entries.expression(base).byte((info.id == FuncId::WRAPPER).into());
        self.write_outer_variables(&variables, body_pc.unwrap_or(0), size);
        self.write_tree(function, &variables)
    }

    /// Names the inlined functions. Each unit has its own entries for them, or gdb would not find
    /// the calls by name.
    pub fn finish(self) {
        let (entries, mut offsets) = (&mut self.unit.entries, FxHashMap::default());
        for (at, name) in self.callees {
            let offset: u32 = *offsets.entry(name).or_insert_with(|| {
                let offset = entries.offset();
                // Without a linkage name, binutils call inlined code by the symbol that contains
                // it.
                entries.entry(Kind::Callee).string(name).string(name).byte(DW_INL_inlined.0);
                offset
            });
            entries.bytes[at as usize..][..4].copy_from_slice(&offset.to_le_bytes());
        }
    }

    /// Without a record, the first move of SP is the best sign that the stack check is over.
    fn frame_start(&self, function: Symbol<'p, 'a>) -> Result<Option<u32>> {
        let mut depths = self.linked.program.pc_table(function, AuxKind::PcSp)?;
        Ok(depths.nth(1).filter(|_| !function.object.is_assembly()).map(|(pcs, _)| pcs.start))
    }

    /// Variables whose scopes end on one line share a block, unless one shadows another.
    fn find_blocks(&mut self, variables: &[Variable<'_>]) {
        self.blocks.clear();
        let (mut by_end, mut names) = (FxHashMap::default(), FxHashSet::default());
        for (index, variable) in variables.iter().enumerate() {
            let Role::InBlock(last_line) = variable.role else { continue };
            let block = by_end
                .get(&last_line)
                .copied()
                .filter(|&block| !names.contains(&(block, variable.name)));
            let block: usize = block.unwrap_or_else(|| {
                self.blocks.push(Block {
                    lines: variable.line..last_line.saturating_add(1),
                    variables: Vec::new(),
                });
                self.blocks.len() - 1
            });
            by_end.insert(last_line, block);
            names.insert((block, variable.name));
            self.blocks[block].variables.push(index);
        }
        self.blocks.sort_by_key(|block| (block.lines.start, !block.lines.end));
    }

    /// The innermost of the blocks up to `node` that reaches as far as `line`.
    fn enclosing(&self, mut node: usize, line: u32) -> usize {
        while node != ROOT && self.blocks[node - 1].lines.end <= line {
            node = self.nodes[node].parent;
        }
        node
    }

    fn block_at(&self, line: u32) -> usize {
        self.enclosing(self.blocks.partition_point(|block| block.lines.start <= line), line)
    }

    /// Links the nodes and gives each its code. `None` means that a call is missing or comes before
    /// its parent.
    fn build_tree(&mut self) -> Option<()> {
        let first_call = 1 + self.blocks.len();
        let count = first_call + self.calls.len();
        self.nodes.resize_with(self.nodes.len().max(count), Node::default);
        for node in ROOT..count {
            self.nodes[node].children.clear();
            self.nodes[node].pcs.clear();
            let parent = match node.checked_sub(first_call).map(|call| self.calls[call]) {
                _ if node == ROOT => continue,
                None => self.enclosing(node - 1, self.blocks[node - 1].lines.end - 1),
                Some(call) if call.parent < 0 => self.block_at(call.line as u32),
                Some(call) => {
                    Some(first_call + call.parent as usize).filter(|&parent| parent < node)?
                }
            };
            self.nodes[node].parent = parent;
            self.nodes[parent].children.push(node);
        }
        for stretch in self.stretches.iter().filter(|_| count > 1) {
            let mut node = match stretch.call {
                Some(call) => Some(first_call + call).filter(|&node| node < count)?,
                None => self.block_at(stretch.line),
            };
            while node != ROOT {
                let Node { parent, pcs, .. } = &mut self.nodes[node];
                match pcs.last_mut() {
                    Some(last) if last.end == stretch.pcs.start => last.end = stretch.pcs.end,
                    _ => pcs.push(stretch.pcs.clone()),
                }
                node = *parent;
            }
        }
        Some(())
    }

    /// Writes the nodes that have code, and ends the function's entry.
    fn write_tree(&mut self, function: Symbol<'p, 'a>, variables: &[Variable<'_>]) -> Result<()> {
        // The node whose children are being written. Each list is reversed on entry, and used up.
        let mut open = ROOT;
        self.nodes[ROOT].children.reverse();
        loop {
            match self.nodes[open].children.pop() {
                Some(child) if self.nodes[child].pcs.is_empty() => {}
                Some(child) => {
                    self.write_node(function, child, variables)?;
                    self.nodes[child].children.reverse();
                    open = child;
                }
                None => {
                    self.unit.entries.end_children();
                    if open == ROOT {
                        return Ok(());
                    }
                    open = self.nodes[open].parent;
                }
            }
        }
    }

    fn write_node(
        &mut self,
        function: Symbol<'p, 'a>,
        node: usize,
        variables: &[Variable<'_>],
    ) -> Result<()> {
        let is_whole = self.nodes[node].pcs.len() == 1;
        if let Some(call) = node.checked_sub(1 + self.blocks.len()).map(|call| self.calls[call]) {
            let callee = self.linked.program.target(function.object, call.callee)?.name();
            let entries =
                self.unit.entries.entry(if is_whole { Kind::Call } else { Kind::ScatteredCall });
            self.callees.push((entries.offset(), callee));
            entries
                .raw(&[0; 4])
                .unsigned(self.lines.file_number(call.file)?)
                .unsigned(call.line as u32);
            self.write_pcs(node);
        } else {
            self.unit.entries.entry(if is_whole { Kind::Block } else { Kind::ScatteredBlock });
            self.write_pcs(node);
            for index in std::mem::take(&mut self.blocks[node - 1].variables) {
                self.write_local(&variables[index]);
            }
        }
        Ok(())
    }

    fn write_pcs(&mut self, node: usize) {
        let Unit { entries, ranges, .. } = self.unit;
        if let [only] = &self.nodes[node].pcs[..] {
            entries
                .address(self.start + u64::from(self.entry + only.start))
                .unsigned(only.end - only.start);
            return;
        }
        entries.refer(Target::Ranges(ranges.len() as u32));
        for pcs in &self.nodes[node].pcs {
            ranges.push(DW_RLE_offset_pair.0);
            push_offsets(ranges, self.entry, pcs);
        }
        ranges.push(DW_RLE_end_of_list.0);
    }

    fn write_outer_variables(&mut self, variables: &[Variable<'_>], body_pc: u32, size: u32) {
        // Parameters are stored in their homes by code that has the function's own line.
        let first_line = self.stretches.first().map(|first| first.line);
        let next_line = self.stretches.iter().find(|stretch| Some(stretch.line) != first_line);
        let at_home =
            next_line.map_or(0, |stretch| stretch.pcs.start).max(body_pc.saturating_add(1))..size;
        let first_result =
            variables.iter().position(|variable| variable.role == Role::Result).unwrap_or(0);
        for (index, variable) in variables.iter().enumerate() {
            match variable.role {
                Role::InRegisters(_) | Role::OnStack(_) => {
                    self.start_parameter(Kind::MovingParameter, variable, "~p", index);
                    self.write_parameter_locations(
                        variable,
                        0..body_pc.saturating_add(1),
                        at_home.clone(),
                    );
                }
                Role::LostParameter => {
                    self.start_parameter(Kind::LostParameter, variable, "~p", index)
                }
                // Delve reads results after the return, so their place must not depend on the pc.
                Role::Result if self.locate(&variable.home) => {
                    self.start_parameter(Kind::Parameter, variable, "~r", index - first_result);
                    self.unit.entries.expression(&self.expression);
                }
                Role::Result => {
                    self.start_parameter(Kind::LostParameter, variable, "~r", index - first_result)
                }
                Role::Local => self.write_local(variable),
                Role::InBlock(_) => {}
            }
        }
    }

    /// One without a name is called by `prefix` and its number, as with gc.
    fn start_parameter(
        &mut self,
        kind: Kind,
        variable: &Variable<'_>,
        prefix: &str,
        number: usize,
    ) {
        let entries = self.unit.entries.entry(kind);
        match variable.name {
            [] => entries.raw(prefix.as_bytes()).string(number.to_string()),
            name => entries.string(name),
        };
        entries
            .unsigned(variable.line)
            .ty(variable.ty)
            .byte((variable.role == Role::Result).into());
    }

    fn write_parameter_locations(
        &mut self,
        variable: &Variable<'_>,
        on_entry: Range<u32>,
        at_home: Range<u32>,
    ) {
        self.unit.entries.refer(Target::Locations(self.unit.locations.len() as u32));
        match variable.role {
            Role::InRegisters(ref pieces) => self.locate_pieces(pieces),
            Role::OnStack(offset) => _ = self.locate(&Home::Frame(offset as i32)),
            _ => unreachable!("it is a parameter"),
        }
        self.add_location(on_entry.clone());
        if !at_home.is_empty() && self.locate(&variable.home) {
            self.add_location(at_home);
        }
        self.end_locations(&variable.home, on_entry.end);
    }

    /// Adds the stretches from `start` on where optimized code has the variable, and ends the list.
    fn end_locations(&mut self, home: &Home, start: u32) {
        if let Home::Parts(parts, stretches) = home {
            self.locate_parts(parts);
            for pcs in stretches
                .iter()
                .map(|&(from, to)| from.max(start)..to)
                .filter(|pcs| !pcs.is_empty())
            {
                self.add_location(pcs);
            }
        }
        self.unit.locations.push(DW_LLE_end_of_list.0);
    }

    fn add_location(&mut self, pcs: Range<u32>) {
        let list = &mut self.unit.locations;
        list.push(DW_LLE_offset_pair.0);
        push_offsets(list, self.entry, &pcs);
        push_unsigned(list, self.expression.len() as u64);
        list.extend_from_slice(&self.expression);
    }

    fn write_local(&mut self, variable: &Variable<'_>) {
        if let Home::Parts(..) = variable.home {
            let entries = self
                .unit
                .entries
                .entry(Kind::MovingLocal)
                .string(variable.name)
                .unsigned(variable.line);
            entries.ty(variable.ty).refer(Target::Locations(self.unit.locations.len() as u32));
            return self.end_locations(&variable.home, 0);
        }
        let has_home = self.locate(&variable.home);
        let entries = self.unit.entries.entry(if has_home { Kind::Local } else { Kind::LostLocal });
        entries.string(variable.name).unsigned(variable.line).ty(variable.ty);
        if has_home {
            entries.expression(&self.expression);
        }
    }

    /// Makes `expression` lead to a home, and says whether there is one.
    fn locate(&mut self, home: &Home) -> bool {
        let (&Home::Frame(offset) | &Home::Behind(offset)) = home else { return false };
        self.expression.clear();
        self.expression.push(DW_OP_fbreg.0);
        self.expression.extend_from_slice(Leb128::signed(offset.into()).bytes());
        self.expression.extend(matches!(home, Home::Behind(_)).then_some(DW_OP_deref.0));
        true
    }

    fn locate_parts(&mut self, parts: &[(Part, u8)]) {
        let expression = &mut self.expression;
        expression.clear();
        for &(part, size) in parts {
            match part {
                Part::Padding => {}
                Part::Frame(offset) | Part::Address(offset) => {
                    expression.push(DW_OP_fbreg.0);
                    expression.extend_from_slice(Leb128::signed(offset.into()).bytes());
                }
                Part::Constant(bits) => {
                    expression.push(DW_OP_constu.0);
                    push_unsigned(expression, bits);
                }
            }
            expression.extend(
                matches!(part, Part::Address(_) | Part::Constant(_)).then_some(DW_OP_stack_value.0),
            );
            if parts.len() > 1 {
                expression.push(DW_OP_piece.0);
                push_unsigned(expression, size.into());
            }
        }
    }

    fn locate_pieces(&mut self, pieces: &[Piece]) {
        self.expression.clear();
        for piece in pieces {
            if let Some(register) = piece.register {
                push_register(&mut self.expression, register);
            }
            if pieces.len() > 1 {
                self.expression.push(DW_OP_piece.0);
                push_unsigned(&mut self.expression, piece.size.into());
            }
        }
    }
}

/// Appends the operation that names a register, by the machine's number for it in DWARF.
fn push_register(expression: &mut Vec<u8>, register: u8) {
    if register <= DW_OP_reg31.0 - DW_OP_reg0.0 {
        expression.push(DW_OP_reg0.0 + register);
    } else {
        expression.push(DW_OP_regx.0);
        push_unsigned(expression, register.into());
    }
}

/// Appends a function's pcs as offsets from the start of its unit.
pub(super) fn push_offsets(list: &mut Vec<u8>, entry: u32, pcs: &Range<u32>) {
    for pc in [pcs.start, pcs.end] {
        push_unsigned(list, u64::from(entry) + u64::from(pc));
    }
}
