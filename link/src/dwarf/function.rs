//! The entries of a function: its variables, and the tree of its blocks and inlined calls.
//!
//! A block is known only by its lines, so its code is whatever has one of those lines, directly or
//! through the call that it was inlined from.

use std::borrow::Cow;
use std::ops::Range;

use gimli::constants::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_debuginfo::{Function, Home, Role, Variable, locations};
use tuco_obj::FuncId;
use tuco_obj::format::AuxKind;
use tuco_obj::read::InlineNode;

use super::Linked;
use super::entries::{Kind, Target, push_unsigned};
use super::lines::{Lines, Stretch, give_to_heading, read_stretches};
use super::unit::Unit;
use crate::error::Result;
use crate::program::Symbol;

/// The node of the function itself. Those of its inlined calls follow, and then those of the
/// blocks, by call and first line.
const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    parent: usize,
    children: Vec<usize>,
    pcs: Vec<Range<u32>>,
    /// Indexes into the function's variables.
    variables: Vec<usize>,
    /// The first line of the function or callee, if it has variables.
    start_line: u32,
}

struct Block {
    /// The node of the function or inlined call whose lines these are.
    owner: usize,
    lines: Range<u32>,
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
    /// Each variable that is in a block, with the block's place in `blocks` before they are sorted.
    members: Vec<(usize, usize)>,
    /// Where entries refer to an inlined function, and its name.
    callees: Vec<(u32, Cow<'a, [u8]>)>,
}

impl<'w, 'p, 'a> FunctionWriter<'w, 'p, 'a> {
    pub fn new(
        linked: Linked<'p, 'a>,
        unit: &'w mut Unit,
        lines: &'w mut Lines<'p, 'a>,
        start: u64,
    ) -> Self {
        let (stretches, blocks, calls, nodes, members, callees) = Default::default();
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
            members,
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
        let body_end = record.as_ref().map_or(size, |record| record.body_end);
        let heading = record.as_ref().map_or(0..0, |record| {
            record.body_pc..record.body_pc.saturating_add(record.heading_size)
        });
        let variables = record.map(|record| record.variables).unwrap_or_default();
        self.entry = entry;
        read_stretches(self.linked, function, &mut self.stretches)?;
        self.drop_anchors(body_end);
        self.calls.clear();
        self.calls.extend(info.inline_tree());
        give_to_heading(&mut self.stretches, heading, info.start_line as u32, &self.calls);
        self.lines.add_function(entry, &self.stretches, body_pc)?;
        self.place_variables(function, info.start_line as u32, &variables)?;
        self.build_tree().ok_or_else(|| function.corrupt("bad inline tree"))?;

        let file =
            self.stretches.first().map_or(Ok(0), |first| self.lines.file_number(first.file))?;
        let name = self.linked.program.folds.name_in(function.id(), function);
        let entries = self.unit.entries.entry(Kind::Function).string(name);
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
        self.write_variables(ROOT, &variables);
        self.write_tree(function, &variables)
    }

    /// Names the inlined functions. Each unit has its own entries for them, or gdb would not find
    /// the calls by name.
    pub fn finish(self) {
        let (entries, mut offsets) = (&mut self.unit.entries, FxHashMap::default());
        for (at, name) in &self.callees {
            let offset: u32 = *offsets.entry(name).or_insert_with(|| {
                let offset = entries.offset();
                // Without a linkage name, binutils call inlined code by the symbol that contains
                // it.
                entries.entry(Kind::Callee).string(name).string(name).byte(DW_INL_inlined.0);
                offset
            });
            entries.bytes[*at as usize..][..4].copy_from_slice(&offset.to_le_bytes());
        }
    }

    /// Without a record, the first move of SP is the best sign that the stack check is over.
    fn frame_start(&self, function: Symbol<'p, 'a>) -> Result<Option<u32>> {
        let mut depths = self.linked.program.pc_table(function, AuxKind::PcSp)?;
        Ok(depths.nth(1).filter(|_| !function.object.is_assembly()).map(|(pcs, _)| pcs.start))
    }

    /// After the body, the assembler gives the positions of inlined calls to instructions that never
    /// run. A breakpoint must not go there.
    fn drop_anchors(&mut self, body_end: u32) {
        let own_line = self.stretches.first().map(|first| first.line);
        self.stretches.retain(|stretch| {
            stretch.pcs.start < body_end || stretch.call.is_none() && Some(stretch.line) == own_line
        });
    }

    /// Makes the nodes, and gives each its variables.
    fn place_variables(
        &mut self,
        function: Symbol<'p, 'a>,
        start_line: u32,
        variables: &[Variable<'_>],
    ) -> Result<()> {
        let first_block = 1 + self.calls.len();
        self.reset_nodes(ROOT..first_block);
        self.nodes[ROOT].start_line = start_line;
        for group in variables.chunk_by(|a, b| a.call == b.call).filter(|group| group[0].call > 0) {
            let owner = group[0].call as usize;
            let call =
                self.calls.get(owner - 1).ok_or_else(|| function.corrupt("bad inline tree"))?;
            let callee = self.linked.program.target(function.object, call.callee)?;
            let info = self.linked.program.func_info(callee)?.unwrap_or_default();
            self.nodes[owner].start_line = info.start_line as u32;
        }

        let blocks = self.find_blocks(variables);
        self.reset_nodes(first_block..first_block + blocks.len());
        let mut sorted: Vec<_> = blocks.into_iter().enumerate().collect();
        sorted.sort_by_key(|(_, block)| (block.owner, block.lines.start, !block.lines.end));
        self.blocks.clear();
        for (found_as, block) in sorted {
            let members = &self.members[self.members.partition_point(|entry| entry.0 < found_as)..];
            let members = members.iter().take_while(|entry| entry.0 == found_as);
            self.nodes[first_block + self.blocks.len()]
                .variables
                .extend(members.map(|entry| entry.1));
            self.blocks.push(block);
        }
        Ok(())
    }

    fn reset_nodes(&mut self, nodes: Range<usize>) {
        self.nodes.resize_with(self.nodes.len().max(nodes.end), Node::default);
        for node in &mut self.nodes[nodes] {
            node.children.clear();
            node.pcs.clear();
            node.variables.clear();
        }
    }

    fn line_of(&self, variable: &Variable<'_>) -> u32 {
        self.nodes[variable.call as usize].start_line.saturating_add_signed(variable.line)
    }

    /// Variables whose scopes end on one line share a block, unless one shadows another.
    fn find_blocks(&mut self, variables: &[Variable<'_>]) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut by_end = FxHashMap::default();
        let mut names = FxHashSet::default();
        self.members.clear();

        for (index, variable) in variables.iter().enumerate() {
            let owner = variable.call as usize;
            if variable.block_lines == 0 {
                self.nodes[owner].variables.push(index);
                continue;
            }

            let line = self.line_of(variable);
            let end = line.saturating_add(variable.block_lines);
            let name = &variable.name[..];
            let shared =
                by_end.get(&(owner, end)).filter(|&&block| !names.contains(&(block, name)));
            let block: usize = shared.copied().unwrap_or_else(|| {
                blocks.push(Block { owner, lines: line..end });
                blocks.len() - 1
            });
            by_end.insert((owner, end), block);
            names.insert((block, name));
            self.members.push((block, index));
        }

        self.members.sort_unstable();
        blocks
    }

    /// The innermost node that holds `line` of `owner`, among the first `count` blocks.
    fn enclosing(&self, owner: usize, count: usize, line: u32) -> usize {
        let first_block = 1 + self.calls.len();
        if self.blocks[..count].last().is_none_or(|block| block.owner != owner) {
            return owner;
        }

        let mut node = first_block + count - 1;
        while node != owner && self.blocks[node - first_block].lines.end <= line {
            node = self.nodes[node].parent;
        }
        node
    }

    fn block_at(&self, owner: usize, line: u32) -> usize {
        let count =
            self.blocks.partition_point(|block| (block.owner, block.lines.start) <= (owner, line));
        self.enclosing(owner, count, line)
    }

    /// Links the nodes and gives each its code. `None` means that a call is missing or comes before
    /// its parent.
    fn build_tree(&mut self) -> Option<()> {
        let first_block = 1 + self.calls.len();
        let count = first_block + self.blocks.len();
        for node in (first_block..count).chain(1..first_block) {
            let parent = match node.checked_sub(first_block) {
                Some(nth) => {
                    let block = &self.blocks[nth];
                    self.enclosing(block.owner, nth, block.lines.end - 1)
                }
                None => {
                    let call = self.calls[node - 1];
                    let caller = usize::try_from(call.parent).map_or(ROOT, |parent| parent + 1);
                    self.block_at(Some(caller).filter(|&caller| caller < node)?, call.line as u32)
                }
            };
            self.nodes[node].parent = parent;
            self.nodes[parent].children.push(node);
        }

        for stretch in self.stretches.iter().filter(|_| count > 1) {
            let owner = stretch.call.map_or(ROOT, |call| call + 1);
            let mut node =
                self.block_at(Some(owner).filter(|&owner| owner < first_block)?, stretch.line);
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
        if let Some(call) = self.calls.get(node - 1).copied() {
            let callee = self.linked.program.target(function.object, call.callee)?;
            let callee = self.linked.program.folds.name_in(function.id(), callee);
            let entries =
                self.unit.entries.entry(if is_whole { Kind::Call } else { Kind::ScatteredCall });
            self.callees.push((entries.offset(), callee));
            entries
                .raw(&[0; 4])
                .unsigned(self.lines.file_number(call.file)?)
                .unsigned(call.line as u32);
        } else {
            self.unit.entries.entry(if is_whole { Kind::Block } else { Kind::ScatteredBlock });
        }
        self.write_pcs(node);
        self.write_variables(node, variables);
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

    fn write_variables(&mut self, node: usize, variables: &[Variable<'_>]) {
        for nth in 0..self.nodes[node].variables.len() {
            self.write_variable(&variables[self.nodes[node].variables[nth]]);
        }
    }

    fn write_variable(&mut self, variable: &Variable<'_>) {
        use Kind::*;
        let [fixed, moving, lost] = match variable.role {
            Role::Parameter | Role::Result => [Parameter, MovingParameter, LostParameter],
            Role::Local => [Local, MovingLocal, LostLocal],
            Role::Captured(_) => [Capture, MovingCapture, LostCapture],
            Role::Pointee => [Pointee, MovingPointee, LostPointee],
        };
        let kind = match variable.home {
            Home::Fixed(_) => fixed,
            Home::Moving(_) => moving,
            Home::Unknown => lost,
        };

        let line = self.line_of(variable);
        let Unit { entries, locations: lists, .. } = self.unit;
        entries.entry(kind).string(&variable.name).unsigned(line).ty(variable.ty);
        match variable.role {
            Role::Parameter | Role::Result => {
                _ = entries.byte((variable.role == Role::Result).into())
            }
            Role::Captured(offset) => _ = entries.unsigned(offset),
            Role::Local | Role::Pointee => {}
        }

        match variable.home {
            Home::Unknown => {}
            Home::Fixed(expression) => _ = entries.expression(expression),
            Home::Moving(list) => {
                entries.refer(Target::Locations(lists.len() as u32));
                for (pcs, expression) in locations(list) {
                    lists.push(DW_LLE_offset_pair.0);
                    push_offsets(lists, self.entry, &pcs);
                    push_unsigned(lists, expression.len() as u64);
                    lists.extend_from_slice(expression);
                }
                lists.push(DW_LLE_end_of_list.0);
            }
        }
    }
}

/// Appends a function's pcs as offsets from the start of its unit.
pub(super) fn push_offsets(list: &mut Vec<u8>, entry: u32, pcs: &Range<u32>) {
    for pc in [pcs.start, pcs.end] {
        push_unsigned(list, u64::from(entry) + u64::from(pc));
    }
}
