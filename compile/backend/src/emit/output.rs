//! The function being written, and the state that its pc tables follow.

use tuco_asm_core::{
    FrameChange, Function, Instruction, Label, Loc, Machine as _, Op, Operand, TextFlags,
};
use tuco_platform::frame::{
    PCDATA_STACK_MAP_INDEX, PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, UNSAFE_POINT_UNSAFE,
};
use tuco_ssa::{CallTarget, FuncFlags};

use super::Emitted;
use crate::layout::{Layout, Piece};
use crate::{Compiled, Machine, Options, RegSet};

/// `//line` directives can name any number of files, so only this many are remembered.
const REMEMBERED_FILES: usize = 32;

pub struct Output<'a, M: Machine> {
    pub compiled: Compiled<'a, M>,
    pub options: &'a Options<'a>,
    pub function: &'a mut Function<M::Asm>,
    /// The position of the instructions to come.
    pub loc: Loc,
    /// False where a function that sets up its frame late is without it.
    pub has_frame: bool,
    /// The registers that the next barrier must preserve.
    pub preserved: RegSet,

    pub(super) layout: &'a Layout,
    pub(super) emitted: &'a mut Emitted,
    pub(super) may_preempt: bool,
    /// What the last instruction called, if it was a call.
    pub(super) just_called: Option<CallTarget>,
    /// The instruction of the machine IR that `loc` comes from.
    pub(super) located_at: u32,
    /// The label of the piece numbered 0.
    first_label: u32,
    /// The value of `PCDATA_StackMapIndex` so far; the runtime reads -1 as 0.
    stack_map: u32,
}

impl<'a, M: Machine> Output<'a, M> {
    pub(crate) fn new(
        compiled: Compiled<'a, M>,
        layout: &'a Layout,
        options: &'a Options<'a>,
        emitted: &'a mut Emitted,
        function: &'a mut Function<M::Asm>,
    ) -> Self {
        let code = compiled.code;
        emitted.files.clear();
        emitted.tables.clear();
        emitted.inst_items.resize(code.insts.len(), 0..0);
        emitted.block_items.reset(code.blocks.len(), 0..0);
        emitted.pieces.clear();
        emitted.steps.clear();
        emitted.prologue_end = None;

        emitted.ways_in.clear();
        emitted.ways_in.resize(code.blocks.len() + code.edges.len(), 0);
        for next in layout.pieces.iter().flat_map(|&piece| layout.successors(code, piece)) {
            emitted.ways_in[next.number(code)] += 1;
        }

        let first_label = function.label_count;
        function.label_count += emitted.ways_in.len() as u32;

        Self {
            compiled,
            options,
            loc: function.loc,
            function,
            has_frame: !compiled.wrapping.is_late(),
            preserved: RegSet::EMPTY,
            layout,
            emitted,
            may_preempt: !compiled.func.flags.contains(FuncFlags::NO_PREEMPT),
            just_called: None,
            located_at: 0,
            first_label,
            stack_map: 0,
        }
    }

    #[inline]
    pub fn op(&mut self, op: Op<M::Asm>, operands: &[Operand<M::Asm>]) {
        self.just_called = None;
        self.function.push(op, operands, self.loc);
    }

    /// Writes the call that instruction `index` of the machine IR makes, with its stack map.
    pub fn call(
        &mut self,
        index: usize,
        target: CallTarget,
        op: Op<M::Asm>,
        operands: &[Operand<M::Asm>],
    ) {
        let nth = self.compiled.live.calls_before(index);
        self.use_stack_map(self.compiled.maps.at_call(nth));
        self.op(op, operands);
        self.just_called = Some(target);
    }

    pub fn new_label(&mut self) -> Label {
        self.function.new_label()
    }

    pub fn bind(&mut self, label: Label) {
        self.function.body.push(Instruction::label(label, self.loc));
    }

    pub fn pcdata(&mut self, table: usize, value: i32) {
        self.function.body.push(Instruction::pcdata(table, value, self.loc));
    }

    pub fn use_stack_map(&mut self, index: u32) {
        if self.stack_map != index {
            self.stack_map = index;
            self.pcdata(PCDATA_STACK_MAP_INDEX, index as i32);
        }
    }

    pub fn allow_preemption(&mut self, allowed: bool) {
        if self.may_preempt {
            self.pcdata(
                PCDATA_UNSAFE_POINT,
                if allowed { UNSAFE_POINT_SAFE } else { UNSAFE_POINT_UNSAFE },
            );
        }
    }

    /// Tells the assembler whether the code that follows is jumped to with the frame up.
    pub fn expect_frame(&mut self, has_frame: bool) {
        if has_frame != self.has_frame {
            self.change_frame(if has_frame { FrameChange::IsUp } else { FrameChange::IsDown });
        }
    }

    pub(super) fn change_frame(&mut self, change: FrameChange) {
        self.has_frame = matches!(change, FrameChange::IsUp | FrameChange::Enter);
        self.function.body.push(Instruction::frame(change, self.loc));
    }

    pub(super) fn item_count(&self) -> u32 {
        self.function.body.len() as u32
    }

    pub(super) fn label(&self, piece: Piece) -> Label {
        Label(self.first_label + piece.number(self.compiled.code) as u32)
    }

    /// `falls_in` says that the piece before runs on into this one.
    pub(super) fn start_piece(&mut self, piece: Piece, falls_in: bool) {
        let Compiled { code, allocation, wrapping, .. } = self.compiled;
        self.expect_frame(match piece {
            Piece::Block(block) | Piece::Copy(block) => wrapping.starts_with_frame(block),
            Piece::Edge(from, _) => wrapping.ends_with_frame(from, allocation),
        });

        if matches!(piece, Piece::Block(block) if self.layout.aligned[block]) {
            self.pad_return_address();
            self.function.body.push(Instruction::pcalign(
                M::LOOP_ALIGNMENT,
                M::MAX_LOOP_PADDING,
                self.loc,
            ));
        }

        // A label that nothing jumps to would only stop the machine from looking back past it.
        let is_jumped_to = !falls_in || self.emitted.ways_in[piece.number(code)] > 1;
        if is_jumped_to && !matches!(piece, Piece::Copy(_)) {
            self.bind(self.label(piece));
        }
    }

    /// Writes an instruction for debuggers to stop at. Without a frame there is no prologue to end.
    pub(super) fn mark(&mut self, ends_prologue: bool) {
        if ends_prologue {
            if self.function.flags.contains(TextFlags::NOFRAME) {
                return;
            }
            self.emitted.prologue_end = Some(self.item_count());
        }
        self.just_called = None;
        self.function.body.push(M::Asm::no_op(self.loc));
    }

    /// Gives what follows the position of an instruction of the machine IR, unless it is unknown.
    #[inline]
    pub fn locate_at(&mut self, inst: u32) {
        self.located_at = inst;
        let pos = self.compiled.code.insts[inst as usize].pos;
        if pos.line() == 0 {
            return;
        }

        let files = &mut self.emitted.files;
        let file =
            files.iter().find(|known| known.0 == pos.file).map(|known| known.1).unwrap_or_else(
                || {
                    let name = self.options.names.text(pos.file);
                    let file = self.options.symbols.labeled_file(name, pos.file.index());
                    files.truncate(REMEMBERED_FILES - 1);
                    files.push((pos.file, file));
                    file
                },
            );

        let inline = pos.site.map_or(-1, |site| site.index() as i32);
        if inline != self.loc.inline {
            self.pad_return_address();
        }
        self.loc = Loc { file, line: pos.line(), inline };
    }

    /// Libraries pass what `runtime.Callers` gives straight to `runtime.FuncForPC`, so the byte at
    /// a return address must belong to the same inlined call as the one before it. The runtime's
    /// private functions never run them.
    fn pad_return_address(&mut self) {
        let is_private = |name: &str| {
            name.strip_prefix("runtime.").is_some_and(|rest| rest.starts_with(char::is_lowercase))
        };
        match self.just_called.take() {
            None => {}
            Some(CallTarget::Static(callee)) if is_private(self.options.symbols.name(callee)) => {}
            Some(_) => self.function.body.push(M::Asm::no_op(self.loc)),
        }
    }
}
