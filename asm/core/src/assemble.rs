//! Turns a [`Function`] into a symbol's definition: one pass that encodes, then `layout`, then
//! `tables`.

use tuco_obj::{Definition, FuncFlags, FuncId, Reloc, Sym, SymFlags, SymKind, Symbols};

use crate::frame::EXTRA_LABELS;
use crate::layout::{Filler, Layout, Point};
use crate::tables::Tables;
use crate::{
    Directive, Frame, Function, Instruction, JumpTable, Label, Loc, MAX_FRAME_SIZE, Machine, Op,
    Operand, TextFlags, listing,
};

/// The runtime counts a function's pc tables and its funcdata in a byte.
const MAX_TABLES: i64 = 255;
/// Keeps every pc and displacement within 31 bits.
const MAX_CODE_SIZE: usize = 1 << 30;
/// What `PCALIGN` may ask for.
const ALIGNMENTS: std::ops::RangeInclusive<i64> = 8..=2048;

/// Something that cannot be assembled. From the compiler, it is a bug in the back end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub loc: Loc,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Assembled {
    pub text: Definition,
    pub jump_tables: Vec<Definition>,
}

/// Machine code under construction.
#[derive(Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub relocs: Vec<Reloc>,
}

/// What a signal that stops a goroutine within an instruction may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Preemption {
    Resumes,
    /// It must start the instruction again, since it loses a register that the expansion uses.
    Restarts,
    Never,
}

/// An instruction of the finished function.
#[derive(Clone, Copy)]
pub struct Placed<M: Machine> {
    /// Its `loc` is never unknown.
    pub inst: M::Inst,
    /// Before it runs, how far SP is from where it was on entry.
    pub depth: i32,
    pub(crate) point: Point,
    pub(crate) preemption: Preemption,
}

/// Buffers that one thread reuses. They also describe the last function assembled.
#[derive(Default)]
pub struct Scratch<M: Machine> {
    pub(crate) insts: Vec<Placed<M>>,
    /// Where each item of the function's body begins, unless its code was final.
    body_points: Vec<Point>,
    pub(crate) layout: Layout<M>,
    pub(crate) tables: Tables,
    pub(crate) frame: Frame,
    pub(crate) code: Code,
}

impl<M: Machine> Scratch<M> {
    /// The instructions of the last function with their pcs, prologue and epilogues included.
    pub fn instructions(&self) -> impl Iterator<Item = (u32, &Placed<M>)> {
        self.insts.iter().map(|placed| (self.layout.pc(placed.point), placed))
    }

    /// The pc of the nth item of the body, or of its end.
    pub fn body_pc(&self, nth: u32) -> u32 {
        self.layout.pc(self.body_points[nth as usize])
    }

    pub fn label_pc(&self, label: Label) -> Option<u32> {
        self.layout.label_pc(label)
    }

    /// How many of the [`instructions`](Self::instructions) come before the label.
    pub fn label_place(&self, label: Label) -> Option<usize> {
        let point = self.layout.label_point(label)?;
        Some(self.insts.partition_point(|placed| placed.point < point))
    }

    pub fn has_long_forward_jump(&self) -> bool {
        self.layout.passes > 1
    }
}

/// Assembles one function. Marker relocations and the like can be added to the result.
pub fn assemble<M: Machine>(
    function: &Function<M>,
    symbols: &Symbols,
    scratch: &mut Scratch<M>,
) -> Result<Assembled, Vec<Error>> {
    let size = function.frame_size;
    if size > MAX_FRAME_SIZE || size > 0 && size % 8 != 0 {
        let problem =
            if size > MAX_FRAME_SIZE { "stack frame too large:" } else { "unaligned stack size" };
        return Err(vec![Error { loc: function.loc, message: format!("{problem} {size}") }]);
    }

    let frame = Frame::plan(function, symbols);
    scratch.frame = frame;
    scratch.insts.clear();
    scratch.body_points.clear();
    scratch.code.bytes.clear();
    scratch.code.relocs.clear();
    scratch.layout.reset(function.label_count + EXTRA_LABELS);

    let mut assembler = Assembler {
        function,
        symbols,
        scratch,
        frame,
        depth: 0,
        loc: function.loc,
        align: 0,
        padding: 0,
        writes_sp: false,
        notes: M::Notes::default(),
        funcdata: Vec::new(),
        errors: Vec::new(),
    };
    if function.flags.contains(TextFlags::FINAL) {
        assembler.emit_final()
    } else {
        assembler.emit_all()
    }
    assembler.finish().ok_or(assembler.errors)
}

/// One function on its way to bytes. What is public here is for the [`Machine`] to use.
pub struct Assembler<'a, M: Machine> {
    pub function: &'a Function<M>,
    pub symbols: &'a Symbols,
    pub frame: Frame,
    /// How far SP is from where it was on entry.
    pub depth: i32,
    /// Whether SP has changed in a way that tracebacks cannot follow.
    pub writes_sp: bool,
    pub notes: M::Notes,
    pub(crate) scratch: &'a mut Scratch<M>,
    /// The position of the last instruction that had one.
    loc: Loc,
    align: u32,
    /// The most bytes that `PCALIGN` can have added.
    padding: usize,
    funcdata: Vec<Option<Sym>>,
    errors: Vec<Error>,
}

impl<M: Machine> Assembler<'_, M> {
    fn emit_all(&mut self) {
        let function = self.function;
        self.prologue();

        // `runtime.FuncForPC` of the entry must name this function, not one inlined into it.
        let first = function.body.iter().find(|inst| !inst.is_marker()).map(M::Inst::loc);
        if self.scratch.insts.is_empty()
            && first.is_some_and(|loc| loc.line != 0 && loc.inline >= 0)
        {
            self.emit(&M::no_op(function.loc));
        }

        for inst in &function.body {
            self.note_body_point();
            self.emit(inst);
        }
        self.note_body_point();

        // A return address must lie where the frame is still described as up, even if the call
        // never returns.
        let is_compiled = !function.flags.contains(TextFlags::ASM);
        let last = function.body.iter().rfind(|inst| !inst.is_marker());
        if is_compiled && last.is_some_and(M::Inst::is_call) {
            self.emit(&M::no_op(self.loc));
        }

        self.anchor_inlined_calls();
        if self.frame.has_check {
            self.grow_stack();
        }
        M::end_function(self);
    }

    fn note_body_point(&mut self) {
        self.scratch.body_points.push(self.scratch.layout.here(&self.scratch.code));
    }

    fn emit_final(&mut self) {
        for inst in &self.function.body {
            match inst.directive() {
                Some(Directive::Depth(depth @ 0..=0x7fff_ffff)) => self.depth = depth as i32,
                // Final code sets up its own frame.
                Some(Directive::Frame(_)) => self.refuse_invalid(inst),
                Some(directive) => self.obey(directive, inst),
                None => M::encode(self, inst),
            }
        }
        self.anchor_inlined_calls();
    }

    /// Emits an instruction as if the body had it.
    pub fn add(&mut self, op: Op<M>, operands: &[Operand<M>], loc: Loc) {
        self.emit(&M::Inst::new(op, operands, loc));
    }

    pub fn emit(&mut self, inst: &M::Inst) {
        match inst.directive() {
            Some(directive) => self.obey(directive, inst),
            None => M::emit(self, inst),
        }
    }

    /// Notes that `inst` starts here. Its bytes or its jump come next.
    #[inline]
    pub fn record(&mut self, inst: &M::Inst) {
        let mut inst = *inst;
        if inst.loc().line == 0 {
            inst.set_loc(self.loc);
        } else if !inst.is_marker() {
            self.loc = inst.loc();
        }

        let point = self.scratch.layout.here(&self.scratch.code);
        let preemption = Preemption::Resumes;
        self.scratch.insts.push(Placed { inst, depth: self.depth, point, preemption });
    }

    /// The instruction or directive that was recorded last.
    pub fn last(&self) -> Option<&M::Inst> {
        self.scratch.insts.last().map(|placed| &placed.inst)
    }

    /// Applies to the instruction last recorded.
    pub fn limit_preemption(&mut self, preemption: Preemption) {
        self.scratch.insts.last_mut().expect("an instruction is recorded").preemption = preemption;
    }

    /// A label beside the function's own.
    pub fn new_label(&mut self) -> Label {
        self.scratch.layout.new_label()
    }

    /// Where the bytes of the instruction last recorded go.
    #[inline]
    pub fn code(&mut self) -> &mut Code {
        &mut self.scratch.code
    }

    /// Makes the instruction last recorded a jump, whose bytes wait until `target` has a pc.
    #[inline]
    pub fn add_jump(&mut self, jump: M::Jump, target: Label) {
        self.add_gap(Filler::Jump { jump, target, is_long: false });
    }

    fn add_gap(&mut self, filler: Filler<M>) {
        let Scratch { code, layout, insts, .. } = self.scratch;
        layout.add_gap(code, insts.len() - 1, filler);
    }

    pub fn fail(&mut self, loc: Loc, message: String) {
        self.errors.push(Error { loc: if loc.line == 0 { self.loc } else { loc }, message });
    }

    /// Reports an instruction that cannot be assembled.
    #[cold]
    pub fn refuse(&mut self, inst: &M::Inst, reason: &str) {
        self.fail(inst.loc(), format!("{reason}: {}", listing::instruction(inst, self.symbols)));
    }

    pub fn refuse_invalid(&mut self, inst: &M::Inst) {
        self.refuse(inst, "invalid instruction");
    }

    #[inline]
    fn obey(&mut self, directive: Directive, inst: &M::Inst) {
        match directive {
            Directive::Label(label) => self.bind(label, inst),
            Directive::Nop | Directive::PcData { table: 0..MAX_TABLES, .. } => self.record(inst),
            Directive::FuncData { index: index @ 0..MAX_TABLES, sym } => {
                self.add_funcdata(index as usize, sym, inst)
            }
            Directive::Align { alignment, most: None } => {
                self.align_code(alignment, u32::MAX, inst)
            }
            Directive::Align { alignment, most: Some(most @ 0..) } => {
                self.align_code(alignment, most as u32, inst)
            }
            Directive::Frame(change) => self.change_frame(change, inst.loc()),
            _ => self.refuse_invalid(inst),
        }
    }

    fn bind(&mut self, label: Label, inst: &M::Inst) {
        let Scratch { layout, code, .. } = self.scratch;
        let is_new = layout.bind(label, layout.here(code));
        if !is_new {
            self.refuse(inst, "label is unknown or bound twice");
        }
    }

    fn add_funcdata(&mut self, index: usize, sym: Sym, inst: &M::Inst) {
        self.record(inst);
        self.funcdata.resize(self.funcdata.len().max(index + 1), None);
        let earlier = self.funcdata[index].replace(sym);
        if earlier.is_some() {
            self.fail(inst.loc(), format!("multiple definitions for FUNCDATA ${index}"));
        }
    }

    fn align_code(&mut self, alignment: i64, most: u32, inst: &M::Inst) {
        if !ALIGNMENTS.contains(&alignment) || alignment.count_ones() != 1 {
            let rule = "alignment value of an instruction must be a power of two";
            let range = format!("in the range [{}, {}]", ALIGNMENTS.start(), ALIGNMENTS.end());
            return self.fail(inst.loc(), format!("{rule} and {range}, got {alignment}"));
        }

        let alignment = alignment as u32;
        self.align = self.align.max(alignment);
        self.padding += alignment as usize;
        self.record(inst);
        self.add_gap(Filler::Padding { alignment, most });
    }

    /// Refuses the instruction that was recorded at `place`.
    fn refuse_at(&mut self, place: usize, reason: &str) {
        let inst = self.scratch.insts[place].inst;
        self.refuse(&inst, reason);
    }

    /// Returns `None` after adding to `errors`.
    fn finish(&mut self) -> Option<Assembled> {
        let function = self.function;
        if let Some(place) = self.scratch.layout.first_lost_jump() {
            self.refuse_at(place, "jump to a label that is never bound");
        }
        if self.scratch.code.bytes.len() + self.padding > MAX_CODE_SIZE {
            self.fail(
                function.loc,
                format!("{}: function too large", self.symbols.name(function.sym)),
            );
        }
        if !self.errors.is_empty() {
            return None;
        }

        self.scratch.layout.relax();
        let spliced = self.scratch.layout.splice(&self.scratch.code);
        let mut code = spliced.map_err(|(place, reason)| self.refuse_at(place, reason)).ok()?;
        code.bytes.resize(code.bytes.len().next_multiple_of(M::SIZE_UNIT), 0);

        let mut info = self.runtime_info();
        self.scratch.fill_tables(&mut info, function, code.bytes.len() as u32, self.symbols);
        M::replace_code(&mut self.notes, &mut code);
        let text = Definition {
            flags: self.symbol_flags(),
            align: self.align,
            relocs: code.relocs,
            function: Some(info),
            ..Definition::with_data(function.sym, SymKind::Text, code.bytes)
        };
        let jump_tables = function
            .jump_tables
            .iter()
            .map(|table| self.jump_table(table))
            .collect::<Option<_>>()?;
        Some(Assembled { text, jump_tables })
    }

    fn runtime_info(&mut self) -> Box<tuco_obj::Function> {
        let Function { sym, flags: text_flags, frame_size, args_size, loc, .. } = *self.function;
        let mut flags = FuncFlags::empty();
        flags.set(FuncFlags::TOP_FRAME, text_flags.contains(TextFlags::TOPFRAME));
        flags.set(FuncFlags::ASM, text_flags.contains(TextFlags::ASM));
        flags.set(FuncFlags::SP_WRITE, self.writes_sp);
        Box::new(tuco_obj::Function {
            args: args_size,
            locals: frame_size + self.frame.saved - self.frame.uncounted,
            id: FuncId::of(
                self.symbols.name(sym),
                text_flags.intersects(TextFlags::WRAPPER | TextFlags::ABIWRAPPER),
            ),
            flags,
            start_line: loc.line as i32,
            start_file: Some(loc.file),
            funcdata: std::mem::take(&mut self.funcdata),
            ..Default::default()
        })
    }

    fn symbol_flags(&self) -> SymFlags {
        let mut flags = self.frame.flags;
        for (text_flag, flag) in [
            (TextFlags::DUPOK, SymFlags::DUPOK),
            (TextFlags::REFLECTMETHOD, SymFlags::REFLECT_METHOD),
            (TextFlags::ABIWRAPPER, SymFlags::ABI_WRAPPER),
            (TextFlags::PKGINIT, SymFlags::PKG_INIT),
        ] {
            flags.set(flag, self.function.flags.contains(text_flag));
        }
        flags
    }

    fn jump_table(&mut self, table: &JumpTable) -> Option<Definition> {
        let mut definition = Definition { align: 8, ..Definition::new(table.sym, SymKind::Rodata) };
        for (offset, &target) in (0..).step_by(8).zip(&table.targets) {
            let Some(pc) = self.scratch.label_pc(target) else {
                self.fail(
                    self.function.loc,
                    format!("jump table names L{}, which is never bound", target.0),
                );
                return None;
            };
            definition.write_reloc(Reloc::addr(offset, self.function.sym, pc.into()));
        }
        Some(definition)
    }
}
