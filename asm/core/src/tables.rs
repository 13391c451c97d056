//! The tables that tell the runtime, for each pc, the stack depth, source position, inlined call
//! and `PCDATA` values.

use rustc_hash::FxHashMap;
use tuco_obj::{InlinedCall, PcTableBuilder, Symbols};
use tuco_platform::frame::{
    PCDATA_UNSAFE_POINT, UNSAFE_POINT_RESTART_1, UNSAFE_POINT_RESTART_2, UNSAFE_POINT_SAFE,
    UNSAFE_POINT_UNSAFE,
};

use crate::{
    Assembler, Directive, Function, Instruction, Loc, Machine, Placed, Preemption, Scratch,
};

#[derive(Default)]
pub(crate) struct Tables {
    depth: PcTableBuilder,
    line: PcTableBuilder,
    inline: PcTableBuilder,
    pcdata: Vec<PcTableBuilder>,
    /// For each inlined call, its index among those that left code, or -1.
    renumbered: Vec<i32>,
    /// For the position of each such call, an instruction that has it.
    anchors: FxHashMap<Loc, Option<usize>>,
}

/// Works out each instruction's value in the table of unsafe points.
struct UnsafePoints {
    /// What `PCDATA` last said.
    stated: i32,
    /// The two values for a restart take turns, so that neighbours stay apart.
    restart: i32,
}

impl UnsafePoints {
    fn value(&mut self, preemption: Preemption) -> i32 {
        match preemption {
            _ if self.stated == UNSAFE_POINT_UNSAFE => self.stated,
            Preemption::Resumes => self.stated,
            Preemption::Never => UNSAFE_POINT_UNSAFE,
            Preemption::Restarts => {
                self.restart = UNSAFE_POINT_RESTART_1 + UNSAFE_POINT_RESTART_2 - self.restart;
                self.restart
            }
        }
    }
}

fn position(call: &InlinedCall) -> Loc {
    Loc { file: call.file, line: call.line as u32, inline: call.parent }
}

impl<M: Machine> Assembler<'_, M> {
    /// A traceback steps out of an inlined body by moving to a pc that has the call's position. It
    /// only looks that pc up in the tables, so where the body has none, an instruction that never
    /// runs will do. `runtime.Callers` reports an anchor as a return address, one byte on, so it
    /// must be longer than that.
    pub(crate) fn anchor_inlined_calls(&mut self) {
        let tree = &self.function.inline_tree;
        self.scratch.tables.renumbered.clear();
        if tree.is_empty() {
            return;
        }

        self.scratch.find_anchors(tree);
        for (index, call) in tree.iter().enumerate() {
            let Scratch { tables, insts, .. } = self.scratch;
            if tables.renumbered[index] >= 0
                && let Some(anchor @ None) = tables.anchors.get_mut(&position(call))
            {
                *anchor = Some(insts.len());
                self.emit(&M::trap(position(call)));
            }
        }
    }
}

impl<M: Machine> Scratch<M> {
    /// The index that an inlined call has in the object, unless it left no code.
    pub fn inlined_call_index(&self, call: usize) -> Option<u32> {
        u32::try_from(*self.tables.renumbered.get(call)?).ok()
    }

    fn find_anchors(&mut self, tree: &[InlinedCall]) {
        let code_end = self.layout.here(&self.code);
        let Tables { renumbered, anchors, .. } = &mut self.tables;
        let real = || self.insts.iter().enumerate().filter(|(_, placed)| !placed.inst.is_marker());

        // A call left code if an instruction comes from it, or from a call inside it.
        renumbered.resize(tree.len(), -1);
        for (_, placed) in real() {
            let mut index = placed.inst.loc().inline;
            while index >= 0 && std::mem::replace(&mut renumbered[index as usize], 0) < 0 {
                index = tree[index as usize].parent;
            }
        }

        anchors.clear();
        for (count, (number, call)) in
            renumbered.iter_mut().zip(tree).filter(|(number, _)| **number == 0).enumerate()
        {
            *number = count as i32;
            anchors.insert(position(call), None);
        }

        let mut previous = None;
        let end = |place: usize| self.insts.get(place + 1).map_or(code_end, |next| next.point);
        // Padding may turn out empty.
        let is_long = |&(place, placed): &(usize, &Placed<M>)| {
            let is_padding = matches!(placed.inst.directive(), Some(Directive::Align { .. }));
            !is_padding && !placed.point.is_within_a_byte_of(end(place))
        };
        for (place, placed) in real().filter(is_long) {
            if previous.replace(placed.inst.loc()) != Some(placed.inst.loc())
                && let Some(anchor) = anchors.get_mut(&placed.inst.loc())
            {
                anchor.get_or_insert(place);
            }
        }
    }

    pub(crate) fn fill_tables(
        &mut self,
        info: &mut tuco_obj::Function,
        function: &Function<M>,
        size: u32,
        symbols: &Symbols,
    ) {
        let Scratch { insts, layout, tables, .. } = self;
        let renumber = |index: i32| tables.renumbered.get(index as usize).copied().unwrap_or(-1);
        let mut pcdata_count = if M::LIMITS_PREEMPTION { PCDATA_UNSAFE_POINT + 1 } else { 0 };
        tables.pcdata.resize_with(tables.pcdata.len().max(pcdata_count), Default::default);
        let mut points =
            UnsafePoints { stated: UNSAFE_POINT_SAFE, restart: UNSAFE_POINT_RESTART_2 };
        let size = size / M::PC_QUANTUM;
        for placed in insts.iter() {
            let offset = layout.pc(placed.point);
            let pc = offset / M::PC_QUANTUM;
            let inst = &placed.inst;
            if let Some(Directive::PcData { table, value }) = inst.directive() {
                let table = table as usize;
                pcdata_count = pcdata_count.max(table + 1);
                tables.pcdata.resize_with(tables.pcdata.len().max(pcdata_count), Default::default);
                tables.pcdata[table].set(pc, value);
                if M::LIMITS_PREEMPTION && table == PCDATA_UNSAFE_POINT {
                    points.stated = value;
                }
            } else if !inst.is_marker() {
                if M::LIMITS_PREEMPTION {
                    tables.pcdata[PCDATA_UNSAFE_POINT].set(pc, points.value(placed.preemption));
                }
                tables.depth.set(pc, placed.depth);
                tables.line.set(pc, inst.loc().line as i32);
                tables.inline.set(pc, renumber(inst.loc().inline));
                if info.pcfile.last().is_none_or(|&(_, file)| file != inst.loc().file) {
                    info.pcfile.push((offset, inst.loc().file));
                }
            }
        }

        info.pcsp = tables.depth.finish(size, symbols);
        info.pcline = tables.line.finish(size, symbols);
        info.pcinline = tables.inline.finish(size, symbols);
        info.pcdata = tables.pcdata[..pcdata_count]
            .iter_mut()
            .map(|table| table.finish(size, symbols))
            .collect();
        while info.pcdata.last() == Some(&None) {
            info.pcdata.pop();
        }

        for (call, _) in
            function.inline_tree.iter().zip(&tables.renumbered).filter(|(_, number)| **number >= 0)
        {
            let anchor =
                tables.anchors[&position(call)].expect("every call that left code was anchored");
            let parent_pc = layout.pc(insts[anchor].point);
            info.inline_tree.push(InlinedCall {
                parent: renumber(call.parent),
                parent_pc,
                ..*call
            });
        }
    }
}
