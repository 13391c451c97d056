//! Writes out the assembler's instructions, now that every value has a register and every slot an address.

mod block;
mod inst;
mod moves;
mod peephole;
mod stubs;

use tuco_asm_amd64::{
    self as x86, FrameChange, Function, Instruction, Label, Loc, Mem, Mnemonic as Asm, Operand, TextFlags,
};
use tuco_backend::alloc::{Location, Step};
use tuco_backend::frame::Position;
use tuco_backend::layout::{Layout, Piece};
use tuco_backend::mir::{Block, Props};
use tuco_backend::{Compiled, Emitted, Options, RegSet, maps};
use tuco_base::{Name, Pos};
use tuco_obj::FileId;
use tuco_platform::frame::*;
use tuco_ssa::{CallTarget, FuncFlags, TableId};

pub use self::block::BlockPlan;
pub use self::moves::{float_move, float_symbol};
use self::stubs::Stub;
use crate::cc::Cc;
use crate::reg::Amd64Reg;
use crate::{Amd64, Arguments, Code, Inst, Kind};

/// A loop that straddles two cache lines takes a cycle more to fetch.
const LOOP_ALIGNMENT: u16 = 64;
const MAX_LOOP_PADDING: u16 = 40;

#[derive(Default)]
pub struct Scratch {
    stubs: Vec<Stub>,
    files: Vec<(Name, FileId)>,
    /// How many ways lead into each piece.
    ways_in: Vec<u32>,
}

struct Emitter<'a> {
    compiled: Compiled<'a, Amd64>,
    code: &'a Code,
    layout: &'a Layout,
    options: &'a Options<'a>,
    emitted: &'a mut Emitted,
    scratch: &'a mut Scratch,
    out: &'a mut Function,
    /// The label of the piece numbered 0.
    first_label: u32,
    loc: Loc,
    /// The value of `PCDATA_StackMapIndex` so far; the runtime reads -1 as 0.
    stack_map: u32,
    /// False where a function that sets up its frame late is without it.
    has_frame: bool,
    /// Bytes pushed below the frame.
    pushed: i32,
    preserved: RegSet,
    may_preempt: bool,
    /// What the last instruction called, if it was a call.
    just_called: Option<CallTarget>,
}

pub(crate) fn run(
    compiled: Compiled<Amd64>,
    layout: &Layout,
    options: &Options,
    scratch: &mut Scratch,
    emitted: &mut Emitted,
    out: &mut Function,
) {
    let Compiled { code, func, .. } = compiled;
    scratch.files.clear();
    scratch.ways_in.clear();
    scratch.ways_in.resize(code.blocks.len() + code.edges.len(), 0);
    for next in layout.pieces.iter().flat_map(|&piece| layout.successors(code, piece)) {
        scratch.ways_in[next.number(code)] += 1;
    }
    emitted.inst_items.resize(code.insts.len(), 0..0);
    emitted.block_items.reset(code.blocks.len(), 0..0);
    emitted.has_late_frame = compiled.wrapping.is_late();
    let first_label = out.label_count;
    out.label_count += scratch.ways_in.len() as u32;
    let mut emitter = Emitter {
        compiled,
        code,
        layout,
        options,
        emitted,
        scratch,
        first_label,
        loc: out.loc,
        out,
        stack_map: 0,
        pushed: 0,
        just_called: None,
        preserved: RegSet::EMPTY,
        has_frame: !compiled.wrapping.is_late(),
        may_preempt: !func.flags.contains(FuncFlags::NO_PREEMPT),
    };
    emitter.describe_function();
    let mut falls_in = true;
    for (index, &piece) in layout.pieces.iter().enumerate() {
        emitter.expect_frame(match piece {
            Piece::Block(block) | Piece::Copy(block) => compiled.wrapping.starts_with_frame(block),
            Piece::Edge(from, _) => compiled.wrapping.ends_with_frame(from, compiled.allocation),
        });
        if matches!(piece, Piece::Block(block) if layout.aligned[block]) {
            emitter.pad_return_address();
            emitter.out.body.push(x86::Inst::pcalign(LOOP_ALIGNMENT, MAX_LOOP_PADDING, emitter.loc));
        }
        if !matches!(piece, Piece::Copy(_)) && (!falls_in || emitter.scratch.ways_in[piece.number(code)] > 1) {
            emitter.bind(emitter.label(piece));
        }
        let next = layout
            .pieces
            .get(index + 1)
            .map(|&next| if let Piece::Copy(block) = next { Piece::Block(block) } else { next });
        let start = emitter.out.body.len() as u32;
        falls_in = emitter.piece(piece, next);
        // Of a block's copies, the last one is described.
        if let Piece::Block(block) | Piece::Copy(block) = piece {
            emitter.emitted.block_items[block] = start..emitter.out.body.len() as u32;
        }
    }
    emitter.stubs();
}

impl Emitter<'_> {
    fn describe_function(&mut self) {
        let Compiled { func, frame, maps, live, .. } = self.compiled;
        let symbols = self.options.symbols;
        (self.out.frame_size, self.out.args_size) = (frame.size, func.args_size as i32);
        for (flag, text_flag) in [
            (FuncFlags::NOSPLIT, TextFlags::NOSPLIT),
            (FuncFlags::SYSTEMSTACK, TextFlags::SYSTEMSTACK),
            (FuncFlags::NEEDS_CONTEXT, TextFlags::NEEDCTXT),
        ] {
            self.out.flags |= if func.flags.contains(flag) { text_flag } else { TextFlags::empty() };
        }
        // Panics never return and write barriers never move the stack, so calling them takes no frame.
        if frame.size == 0 && live.calls.is_empty() {
            self.out.flags |= TextFlags::NOFRAME;
            // Nor does a barrier take a stack check, outside the runtime's long chains of calls without one.
            let may_grow = |inst: &Inst| matches!(inst.kind, Kind::BulkBarrier(_) | Kind::Trap(..));
            if self.may_preempt && !self.code.insts.iter().any(may_grow) {
                self.out.flags |= TextFlags::NOSPLIT;
            }
        }
        self.emitted.may_grow_stack = !self.out.flags.contains(TextFlags::NOSPLIT);
        self.out.flags.set(TextFlags::LATEFRAME, self.compiled.wrapping.is_late());
        self.list_spills();
        for (index, sym) in [
            (FUNCDATA_ARGS_POINTER_MAPS, Some(maps.args.symbol(symbols))),
            (FUNCDATA_LOCALS_POINTER_MAPS, Some(maps.locals.symbol(symbols))),
            (FUNCDATA_STACK_OBJECTS, maps::stack_objects(func, live, frame, symbols)),
            (FUNCDATA_OPEN_CODED_DEFER_INFO, maps::open_defer_info(func, frame, symbols)),
        ] {
            self.out.body.extend(sym.map(|sym| x86::Inst::funcdata(index, sym, self.loc)));
        }
        if let Some(info) = maps::argument_liveness(self.compiled, self.homes_params(), symbols) {
            self.out.body.push(x86::Inst::funcdata(FUNCDATA_ARG_LIVE_INFO, info, self.loc));
            self.pcdata(PCDATA_ARG_LIVE_INDEX, 1);
        }
        if !self.may_preempt {
            self.pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE);
        }
    }

    /// Without optimization, the entry stores the parameters where tracebacks look for them.
    fn homes_params(&self) -> bool {
        !self.options.optimize && self.may_preempt
    }

    /// Lists what to save around `morestack`: whole words if possible, which the assembler does in less code. Unused
    /// parameters are saved too, since a breakpoint on the function shows them.
    fn list_spills(&mut self) {
        let params = &self.compiled.func.params;
        if params.iter().zip((0..).step_by(8)).all(|(param, word)| param.home == word && !param.ty.is_float()) {
            return self.out.spills.extend(x86::word_spills(params.len()));
        }
        let mut registers = Arguments::default();
        self.out.spills.extend(params.iter().map(|param| {
            let reg = registers.next(param.ty);
            x86::Spill { op: moves::store_op(reg, param.ty.size()), reg: reg.machine(), offset: param.home as i32 }
        }));
    }

    /// Tells the assembler whether the code that follows is jumped to with the frame up.
    fn expect_frame(&mut self, has_frame: bool) {
        if has_frame != self.has_frame {
            self.change_frame(if has_frame { FrameChange::IsUp } else { FrameChange::IsDown });
        }
    }

    fn change_frame(&mut self, change: FrameChange) {
        self.has_frame = matches!(change, FrameChange::IsUp | FrameChange::Enter);
        self.out.body.push(x86::Inst::frame(change, self.loc));
    }

    /// Says whether it runs on into `next`, and by no jump.
    fn piece(&mut self, piece: Piece, next: Option<Piece>) -> bool {
        let (Piece::Block(block) | Piece::Edge(block, _) | Piece::Copy(block)) = piece;
        let (allocation, data) = (self.compiled.allocation, &self.code.blocks[block]);
        let last = data.insts().end - 1;
        if let Piece::Edge(_, edge) = piece {
            self.locate(self.code.insts[last].pos);
            self.steps(&allocation.steps[allocation.edges[edge].clone()]);
            return self.jump(Piece::Block(self.layout.skipped_to[self.code.edges[edge].to]), next);
        }
        self.steps(&allocation.steps[allocation.blocks[block].clone()]);
        match self.code.insts[last].kind {
            Kind::Jump => {
                self.steps(&allocation.steps[allocation.edges[data.edge(0)].clone()]);
                self.jump(self.layout.targets[data.edge(0)], next)
            }
            Kind::Branch(cc) => {
                let (yes, no) = (data.edge(0), data.edge(1));
                let inverts = match [yes, no].map(|edge| Some(self.layout.targets[edge]) == next) {
                    [false, false] => self.code.edges[no].frequency > self.code.edges[yes].frequency,
                    [yes_is_next, _] => yes_is_next,
                };
                let (cc, taken, other) = if inverts { (cc.negated(), no, yes) } else { (cc, yes, no) };
                self.jump_if(cc, self.label(self.layout.targets[taken]));
                self.jump(self.layout.targets[other], next)
            }
            Kind::JumpTable(table) => {
                self.jump_table(block, table);
                false
            }
            _ => false,
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        let (mut upcoming, mut just_emitted) = (None, None);
        for (nth, &step) in steps.iter().enumerate() {
            if let Step::Inst(index) = step {
                upcoming = None;
                self.locate(self.code.insts[index as usize].pos);
                let start = self.out.body.len() as u32;
                self.inst(index as usize);
                self.emitted.inst_items[index as usize] = start..self.out.body.len() as u32;
                just_emitted = Some(index as usize);
                continue;
            }
            let next = *upcoming.get_or_insert_with(|| {
                steps[nth..].iter().find_map(|step| {
                    if let Step::Inst(index) = *step { Some(&self.code.insts[index as usize]) } else { None }
                })
            });
            // A store, or the first move after a call, finishes the line that made the value. Any other move starts
            // the line that needs it.
            let finishes =
                matches!(step, Step::Move { to, .. } if matches!(to, Location::Stack(_)) || self.just_called.is_some());
            if let Some(next) = next.filter(|_| nth == 0 || !finishes) {
                self.locate(next.pos);
            }
            match step {
                Step::Move { vreg, from, to, via } => {
                    self.move_value(
                        vreg,
                        from,
                        to,
                        via,
                        next.is_some_and(|next| next.props.contains(Props::FLAGS_LIVE)),
                    );
                }
                Step::Swap(a, b) => self.op(Asm::XCHGQ, &[a.operand(), b.operand()]),
                Step::Preserve(regs) => self.preserved = regs,
                Step::EnterFrame => self.change_frame(FrameChange::Enter),
                Step::LeaveFrame => self.change_frame(FrameChange::Leave),
                Step::Inst(_) | Step::Spill(..) => unreachable!("stores have been placed"),
            }
            just_emitted = just_emitted.filter(|_| matches!(step, Step::Move { to: Location::Stack(_), .. }));
            if let Some(index) = just_emitted {
                self.emitted.inst_items[index].end = self.out.body.len() as u32;
            }
        }
    }

    fn jump(&mut self, to: Piece, next: Option<Piece>) -> bool {
        if Some(to) != next {
            self.op(Asm::JMP, &[self.label(to).into()]);
        }
        Some(to) == next
    }

    fn jump_if(&mut self, cc: Cc, label: Label) {
        match cc {
            Cc::FloatNe => {
                self.op(Asm::JNE, &[label.into()]);
                self.op(Asm::JPS, &[label.into()]);
            }
            Cc::FloatEq => {
                let skip = self.out.new_label();
                self.op(Asm::JNE, &[skip.into()]);
                self.op(Asm::JPC, &[label.into()]);
                self.bind(skip);
            }
            _ => self.op(cc.jump(), &[label.into()]),
        }
    }

    fn jump_table(&mut self, block: Block, table: TableId) {
        let (data, symbols) = (&self.code.blocks[block], self.options.symbols);
        let entries = self.compiled.func.tables[table].iter();
        let targets = entries.map(|&nth| self.label(self.layout.targets[data.edge(nth as usize)])).collect();
        let name = format!("{}.jump{}", symbols.name(self.out.sym), self.out.jump_tables.len());
        let sym = symbols.file_local(&name, tuco_obj::Abi::Abi0);
        self.out.jump_tables.push(x86::JumpTable { sym, targets });
        let index = self.code.operands_of(data.insts().end - 1)[0].reg.expect("an index has a register");
        self.op(Asm::JMP, &[Mem { sym: Some(sym), ..Mem::indexed(x86::Reg::NONE, index.machine(), 8, 0) }.into()]);
    }

    #[inline]
    fn op(&mut self, op: Asm, operands: &[Operand]) {
        self.just_called = None;
        self.out.push(op, operands, self.loc);
    }

    /// Libraries pass what `runtime.Callers` gives straight to `runtime.FuncForPC`, so the byte at a return address
    /// must belong to the same inlined call as the one before it. The runtime's private functions never run them.
    fn pad_return_address(&mut self) {
        let is_private =
            |name: &str| name.strip_prefix("runtime.").is_some_and(|rest| rest.starts_with(char::is_lowercase));
        match self.just_called.take() {
            None => {}
            Some(CallTarget::Static(callee)) if is_private(self.options.symbols.name(callee)) => {}
            Some(_) => self.op(Asm::XCHGL, &[x86::Reg::AX.into(), x86::Reg::AX.into()]),
        }
    }

    fn label(&self, piece: Piece) -> Label {
        Label(self.first_label + piece.number(self.code) as u32)
    }

    fn bind(&mut self, label: Label) {
        self.out.body.push(x86::Inst::label(label, self.loc));
    }

    fn pcdata(&mut self, table: usize, value: i32) {
        self.out.body.push(x86::Inst::pcdata(table, value, self.loc));
    }

    fn use_stack_map(&mut self, index: u32) {
        if std::mem::replace(&mut self.stack_map, index) != index {
            self.pcdata(PCDATA_STACK_MAP_INDEX, index as i32);
        }
    }

    fn allow_preemption(&mut self, allowed: bool) {
        if self.may_preempt {
            self.pcdata(PCDATA_UNSAFE_POINT, if allowed { UNSAFE_POINT_SAFE } else { UNSAFE_POINT_UNSAFE });
        }
    }

    /// Gives the instructions that follow a position, unless it is unknown.
    #[inline]
    fn locate(&mut self, pos: Pos) {
        if pos.line() == 0 {
            return;
        }
        let files = &mut self.scratch.files;
        let file = files.iter().find(|known| known.0 == pos.file).map(|known| known.1).unwrap_or_else(|| {
            let file = self.options.symbols.file(self.options.names.text(pos.file));
            // `//line` directives can name any number of files.
            files.truncate(31);
            files.push((pos.file, file));
            file
        });
        let inline = pos.site.map_or(-1, |site| site.index() as i32);
        if inline != self.loc.inline {
            self.pad_return_address();
        }
        self.loc = Loc { file, line: pos.line(), inline };
    }

    /// Offsets from BP would be a byte shorter, but measure slower: each return reloads BP from memory.
    fn in_frame(&self, position: Position, offset: i32) -> Mem {
        match position {
            Position::Arg(start) => Mem::arg(start.wrapping_add(offset)),
            Position::Local(start) => {
                assert!(self.has_frame, "a local is used without the frame");
                Mem::at(x86::Reg::SP, start.wrapping_add(offset).wrapping_add(self.compiled.frame.size + self.pushed))
            }
        }
    }
}
