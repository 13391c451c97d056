//! Turns a [`Function`] into a symbol's definition: one pass that encodes, then `layout`, then `tables`.

use tuco_obj::{Definition, FuncFlags, FuncId, Reloc, Sym, SymFlags, SymKind, Symbols};

use crate::Mnemonic::{self, *};
use crate::encode::{Code, check_gather};
use crate::form::{Form, flag};
use crate::frame::{EXTRA_LABELS, Frame};
use crate::inst::slot;
use crate::layout::{Filler, Layout, Point};
use crate::tables::Tables;
use crate::{Function, Inst, JumpTable, Label, Loc, Mem, Operand, Reg, TextFlags, listing};

/// The runtime counts a function's pc tables and its funcdata in a byte.
const MAX_TABLES: i64 = 255;
const MAX_FRAME_SIZE: i32 = 1 << 30;
/// Keeps every pc and displacement within 31 bits.
const MAX_CODE_SIZE: usize = 1 << 30;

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

/// An instruction of the finished function.
#[derive(Clone, Copy)]
pub struct Placed {
    /// Its `loc` is never unknown.
    pub inst: Inst,
    /// How far SP is below the return address before it runs.
    pub depth: i32,
    pub(crate) point: Point,
}

/// Buffers that one thread reuses for every function. They also describe the last function assembled.
#[derive(Default)]
pub struct Scratch {
    pub(crate) insts: Vec<Placed>,
    /// Where each item of the function's body begins, unless its code was final.
    body_points: Vec<Point>,
    pub(crate) layout: Layout,
    pub(crate) tables: Tables,
    pub(crate) frame: Frame,
    pub(crate) code: Code,
}

impl Scratch {
    /// The instructions of the last function with their pcs, prologue and epilogues included.
    pub fn instructions(&self) -> impl Iterator<Item = (u32, &Placed)> {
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
        self.layout.label_point(label).map(|point| self.insts.partition_point(|placed| placed.point < point))
    }

    pub fn has_long_forward_jump(&self) -> bool {
        self.layout.passes > 1
    }
}

/// Assembles one function. Marker relocations and the like can be added to the result.
pub fn assemble(function: &Function, symbols: &Symbols, scratch: &mut Scratch) -> Result<Assembled, Vec<Error>> {
    let size = function.frame_size;
    if size > MAX_FRAME_SIZE || size > 0 && size % 8 != 0 {
        let problem = if size > MAX_FRAME_SIZE { "stack frame too large:" } else { "unaligned stack size" };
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

pub(crate) struct Assembler<'a> {
    pub function: &'a Function,
    pub symbols: &'a Symbols,
    pub scratch: &'a mut Scratch,
    pub frame: Frame,
    /// How far SP is below the return address.
    pub depth: i32,
    /// The position of the last instruction that had one.
    loc: Loc,
    align: u32,
    /// The most bytes that `PCALIGN` can have added.
    padding: usize,
    writes_sp: bool,
    funcdata: Vec<Option<Sym>>,
    errors: Vec<Error>,
}

impl Assembler<'_> {
    fn emit_all(&mut self) {
        let function = self.function;
        let is_compiled = !function.flags.contains(TextFlags::ASM);
        self.prologue();
        // `runtime.FuncForPC` of the entry must name this function, not one that was inlined into it.
        let first = function.body.iter().find(|inst| !inst.is_marker());
        if self.scratch.insts.is_empty() && first.is_some_and(|inst| inst.loc.line != 0 && inst.loc.inline >= 0) {
            self.add_nop(function.loc);
        }
        for inst in &function.body {
            self.note_body_point();
            self.emit(inst);
        }
        self.note_body_point();
        // A return address must lie where the frame is still described as up, even if the call never returns.
        if is_compiled && function.body.iter().rfind(|inst| !inst.is_marker()).is_some_and(|inst| inst.op == CALL) {
            self.add_nop(self.loc);
        }
        self.anchor_inlined_calls();
        if self.frame.has_check {
            self.grow_stack();
        }
    }

    fn note_body_point(&mut self) {
        self.scratch.body_points.push(self.scratch.layout.here(&self.scratch.code));
    }

    fn emit_final(&mut self) {
        for inst in &self.function.body {
            match (inst.op, inst.operand(0).filter(|_| inst.operand_count() == 1)) {
                (PCSP, Some(Operand::Imm(depth @ 0..=0x7fff_ffff))) => self.depth = depth as i32,
                (LABEL | PCDATA | FUNCDATA | PCALIGN | NOP, _) => self.emit(inst),
                _ => self.encode(inst),
            }
        }
        self.anchor_inlined_calls();
    }

    pub fn add(&mut self, op: Mnemonic, operands: &[Operand], loc: Loc) {
        self.emit(&Inst::new(op, operands, loc));
    }

    pub fn add_nop(&mut self, loc: Loc) {
        self.add(XCHGL, &[Reg::AX.into(), Reg::AX.into()], loc);
    }

    pub fn fail(&mut self, loc: Loc, message: String) {
        self.errors.push(Error { loc: if loc.line == 0 { self.loc } else { loc }, message });
    }

    fn refuse(&mut self, inst: &Inst, reason: &str) {
        self.fail(inst.loc, format!("{reason}: {}", listing::instruction(inst, self.symbols)));
    }

    pub fn emit(&mut self, inst: &Inst) {
        let pushed = match inst.op {
            LABEL | PCDATA | FUNCDATA | PCALIGN | ADJSP => return self.directive(inst),
            NOP => return self.record(inst),
            RET => return self.epilogue(inst),
            FRAME => return self.change_frame(inst),
            PUSHQ | PUSHFQ => 8,
            PUSHW | PUSHFW => 2,
            POPQ | POPFQ => -8,
            POPW | POPFW => -2,
            CMPL | CMPQ => 0,
            _ => {
                self.writes_sp |= inst.slots.contains(&Reg::SP.0) && inst.operands().last() == Some(Reg::SP.into());
                0
            }
        };
        self.encode(inst);
        self.depth = self.depth.wrapping_add(pushed);
    }

    #[inline]
    fn record(&mut self, inst: &Inst) {
        if inst.loc.line != 0 && !inst.is_marker() {
            self.loc = inst.loc;
        }
        let mut inst = *inst;
        if inst.loc.line == 0 {
            inst.loc = self.loc;
        }
        let point = self.scratch.layout.here(&self.scratch.code);
        self.scratch.insts.push(Placed { inst, depth: self.depth, point });
    }

    /// Emits a machine instruction as it stands.
    pub fn encode(&mut self, inst: &Inst) {
        self.record(inst);
        let Some(form) = Form::find(inst) else {
            let is_gather = Form::all(inst.op).iter().any(|form| form.has(flag::GATHER));
            let reason = check_gather(inst).err().filter(|_| is_gather);
            return self.refuse(inst, reason.unwrap_or("invalid instruction"));
        };
        let Some(mem) = self.resolve(inst.mem) else { return self.refuse(inst, "offset too large") };
        let Scratch { code, layout, insts, .. } = self.scratch;
        if form.has(flag::JUMP) {
            let target = Label(mem.offset as u32);
            layout.add_gap(code, insts.len() - 1, Filler::Jump { form, target, is_long: false });
        } else if let Err(reason) = code.encode(inst, form, mem) {
            self.refuse(inst, reason);
        }
    }

    fn directive(&mut self, inst: &Inst) {
        let (first, second) = (inst.imm, inst.mem.offset);
        let is_table = (0..MAX_TABLES).contains(&first);
        match (inst.op, inst.slots) {
            (LABEL, [slot::LABEL, ..]) => {
                let Scratch { layout, code, .. } = self.scratch;
                if !layout.bind(Label(second as u32), layout.here(code)) {
                    self.refuse(inst, "label is unknown or bound twice");
                }
            }
            (PCDATA, [slot::IMM, slot::SECOND_IMM, slot::EMPTY, ..]) if is_table => self.record(inst),
            (FUNCDATA, [slot::IMM, slot::MEM, slot::EMPTY, ..])
                if is_table && inst.mem.sym.is_some_and(|sym| inst.mem == Mem::symbol(sym, 0)) =>
            {
                self.record(inst);
                self.funcdata.resize(self.funcdata.len().max(first as usize + 1), None);
                if std::mem::replace(&mut self.funcdata[first as usize], inst.mem.sym).is_some() {
                    self.fail(inst.loc, format!("multiple definitions for FUNCDATA ${first}"));
                }
            }
            (PCALIGN, [slot::IMM, slot::EMPTY, ..]) => self.align_code(inst, u32::MAX),
            (PCALIGN, [slot::IMM, slot::SECOND_IMM, slot::EMPTY, ..]) if second >= 0 => {
                self.align_code(inst, second as u32)
            }
            (ADJSP, [slot::IMM, slot::EMPTY, ..]) if first.unsigned_abs() <= MAX_FRAME_SIZE as u64 => {
                self.adjust_sp(first as i32, inst.loc);
            }
            _ => self.refuse(inst, "invalid instruction"),
        }
    }

    fn align_code(&mut self, inst: &Inst, most: u32) {
        let alignment = inst.imm as u32;
        if !(8..=2048).contains(&inst.imm) || !alignment.is_power_of_two() {
            let rule = "alignment value of an instruction must be a power of two and in the range [8, 2048]";
            return self.fail(inst.loc, format!("{rule}, got {}", inst.imm));
        }
        self.align = self.align.max(alignment);
        self.padding += alignment as usize;
        self.record(inst);
        let Scratch { code, layout, insts, .. } = self.scratch;
        layout.add_gap(code, insts.len() - 1, Filler::Padding { alignment, most });
    }

    /// Returns `None` after adding to `errors`.
    fn finish(&mut self) -> Option<Assembled> {
        let function = self.function;
        if let Some(place) = self.scratch.layout.first_lost_jump() {
            self.refuse(&{ self.scratch.insts[place].inst }, "jump to a label that is never bound");
        }
        if self.scratch.code.bytes.len() + self.padding > MAX_CODE_SIZE {
            self.fail(function.loc, format!("{}: function too large", self.symbols.name(function.sym)));
        }
        if !self.errors.is_empty() {
            return None;
        }
        self.scratch.layout.relax();
        let spliced = self.scratch.layout.splice(&self.scratch.code);
        let code = spliced.map_err(|place| self.refuse(&{ self.scratch.insts[place].inst }, "loop too far")).ok()?;
        let mut info = self.runtime_info();
        self.scratch.fill_tables(&mut info, function, code.bytes.len() as u32, self.symbols);
        let text = Definition {
            flags: self.symbol_flags(),
            align: self.align,
            relocs: code.relocs,
            function: Some(info),
            ..Definition::with_data(function.sym, SymKind::Text, code.bytes)
        };
        let jump_tables = function.jump_tables.iter().map(|table| self.jump_table(table)).collect::<Option<_>>()?;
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
            locals: frame_size + self.frame.saved,
            id: FuncId::of(self.symbols.name(sym), text_flags.intersects(TextFlags::WRAPPER | TextFlags::ABIWRAPPER)),
            flags,
            start_line: loc.line as i32,
            funcdata: std::mem::take(&mut self.funcdata),
            ..Default::default()
        })
    }

    fn symbol_flags(&self) -> SymFlags {
        let mut flags = if self.frame.has_check { SymFlags::empty() } else { SymFlags::NOSPLIT };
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
                self.fail(self.function.loc, format!("jump table names L{}, which is never bound", target.0));
                return None;
            };
            definition.write_reloc(Reloc::addr(offset, self.function.sym, pc.into()));
        }
        Some(definition)
    }
}
