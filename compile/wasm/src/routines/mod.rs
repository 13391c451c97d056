//! The routines that compiled code shares, which the compiler adds to package `runtime`.

mod bytes;
mod pages;

use tuco_asm_core::{Directive, Instruction, Loc, TextFlags};
use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_asm_wasm::{Function, Inst, Operand, RETURN_PC, SP, Writer, site_pc};
use tuco_obj::{Abi, ContentKind, Sym, Symbols};
use tuco_platform::frame::FUNCDATA_LOCALS_POINTER_MAPS;
use tuco_platform::wasm;
use tuco_platform::wasm::ValueType::{self, I32, I64};
use tuco_ssa::Bounds;

use crate::PC_SIZE;

/// The ends of the names of the runtime's panics, in the order of [`Bounds`]. All but the last have
/// a twin for unsigned operands.
const BOUNDS_PANICS: [&str; 9] = [
    "Index",
    "SliceAlen",
    "SliceAcap",
    "SliceB",
    "Slice3Alen",
    "Slice3Acap",
    "Slice3B",
    "Slice3C",
    "SliceConvert",
];
const KIND_BITS: u32 = 5;
/// One stack map, of no words.
const NO_POINTERS: [u8; 8] = [1, 0, 0, 0, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// `(sp, return pc, entry pc)`: what follows a failed stack check. Gives the SP of a function
    /// that is being resumed, and otherwise 0.
    Grow,
    GrowClosure,
    /// `(x, y, code, sp, entry pc)`: panics. See [`bounds_code`].
    Bounds,
    /// `(sp, pointer, pointer)`: a write barrier.
    Record,
    /// `(sp, type, to, from)` and `(sp, type, to)`.
    RecordMove,
    RecordZero,
    /// `(to, from, size)`, which may overlap. These four take `I32`s.
    Move,
    /// `(to, size)`.
    Clear,
    /// `(a, b, size)`.
    Equal,
    /// `(a, size, b, size)`: gives -1, 0 or 1.
    Compare,
    /// `(count)`: gives how many pages the runtime had before these, or -1.
    TakePages,
}

type Write = fn(&mut Builder<'_>);

/// Each routine's name and what writes its code, in the order of [`Routine`].
const ROUTINES: &[(Routine, &str, Write)] = &[
    (Routine::Grow, "runtime.wasmGrow", |b| b.grow(false)),
    (Routine::GrowClosure, "runtime.wasmGrowClosure", |b| b.grow(true)),
    (Routine::Bounds, "runtime.wasmBounds", |b| b.bounds()),
    (Routine::Record, "runtime.wasmRecord", |b| b.record()),
    (Routine::RecordMove, "runtime.wasmRecordMove", |b| b.record_block("runtime.wbMove", 3)),
    (Routine::RecordZero, "runtime.wasmRecordZero", |b| b.record_block("runtime.wbZero", 2)),
    (Routine::Move, "runtime.wasmMove", |b| b.fill(true)),
    (Routine::Clear, "runtime.wasmClear", |b| b.fill(false)),
    (Routine::Equal, "runtime.wasmEqual", |b| b.equal()),
    (Routine::Compare, "runtime.wasmCompare", |b| b.compare()),
    (Routine::TakePages, "runtime.wasmTakePages", |b| b.take_pages()),
];

impl Routine {
    pub fn symbol(self, symbols: &Symbols) -> Sym {
        let (listed, name, _) = ROUTINES[self as usize];
        assert_eq!(listed, self, "the table of routines is out of order");
        symbols.func(name)
    }
}

/// Says which check has failed, and where.
pub fn bounds_code(kind: Bounds, signed: bool, site: u32) -> u32 {
    let is_unsigned = !signed && kind != Bounds::Convert;
    (site << KIND_BITS) | (2 * kind as u32) | u32::from(is_unsigned)
}

pub fn all(symbols: &Symbols, loc: Loc) -> impl Iterator<Item = Function> {
    ROUTINES.iter().map(move |&(routine, _, write)| {
        let mut builder = Builder::new(routine.symbol(symbols), loc, symbols);
        write(&mut builder);
        builder.finish()
    })
}

/// A function that is written instruction by instruction, and never checks the stack.
pub struct Builder<'a> {
    pub function: Function,
    pub symbols: &'a Symbols,
}

impl Writer for Builder<'_> {
    fn put(&mut self, op: Mnemonic, operands: &[Operand]) {
        self.function.push(op, operands, self.function.loc);
    }
}

impl<'a> Builder<'a> {
    /// Its frame has one site. Tracebacks leave it out.
    pub const FRAMED_SITE: u32 = 1;

    pub fn new(sym: Sym, loc: Loc, symbols: &'a Symbols) -> Self {
        let flags = TextFlags::FINAL | TextFlags::NOSPLIT | TextFlags::WRAPPER;
        let mut builder = Self { function: Function { flags, ..Function::new(sym, loc) }, symbols };
        builder.op(SITE);
        builder
    }

    pub fn finish(mut self) -> Function {
        self.op(End);
        self.function
    }

    /// Says that its calls are made with `size` bytes of arguments for a frame.
    pub fn describe_frame(&mut self, size: i32) {
        let (loc, map) =
            (self.function.loc, self.symbols.content(ContentKind::Funcdata, &NO_POINTERS));
        self.function.frame_size = size;
        self.function.body.push(Inst::funcdata(FUNCDATA_LOCALS_POINTER_MAPS, map, loc));
        self.function.body.push(Inst::from_directive(Directive::Depth(size.into()), loc));
        self.op(SITE);
    }

    pub fn own_return_pc(&mut self) {
        self.pc(self.function.sym, site_pc(Self::FRAMED_SITE));
    }

    /// Moves the SP in local `sp` below a frame, and stores these locals there as arguments.
    fn push_arguments(&mut self, sp: u32, words: std::ops::Range<u32>) -> i32 {
        let size = 8 * words.len() as i32;
        self.describe_frame(size);
        self.get(sp);
        self.add_constant(-(size + PC_SIZE));
        self.set(sp);
        for (offset, word) in (0..).step_by(8).zip(words) {
            self.get(sp);
            self.get(word);
            self.with(I64Store, offset);
        }
        size
    }

    /// `morestack` returns to the function's entry, by unwinding.
    fn grow(&mut self, is_closure: bool) {
        const ENTRY: u32 = 2;
        self.declare(&[I32, I64, I64], &[I32]);
        self.get(SP);
        self.ops(&[I32Eqz, If]);
        self.with(GlobalGet, wasm::SP);
        self.ops(&[Return, End]);

        self.get(SP);
        self.add_constant(-PC_SIZE);
        self.with(LocalTee, SP);
        self.get(RETURN_PC);
        self.with(I64Store, 0);
        if !is_closure {
            self.with(I64Const, 0);
            self.with(GlobalSet, wasm::CONTEXT);
        }
        self.get(SP);
        self.get(ENTRY);
        self.call(self.symbols.named("runtime.morestack", Abi::Abi0));
    }

    /// The function that failed may have no room for arguments, so this has a frame of its own.
    fn bounds(&mut self) {
        let [code, sp, entry] = [2, 3, 4];
        self.declare(&[I64, I64, I32, I32, I64], &[I32]);
        let size = self.push_arguments(sp, 0..2);
        self.get(sp);
        self.get(entry);
        self.get(code);
        self.with(I32Const, KIND_BITS);
        self.op(I32ShrU);
        self.with(I32Const, site_pc(1) - site_pc(0));
        self.op(I32Mul);
        self.add_constant(site_pc(0));
        self.ops(&[I64ExtendI32U, I64Add]);
        self.with(I64Store, size);

        let names = BOUNDS_PANICS.iter().flat_map(|name| ["", "U"].map(|twin| (name, twin)));
        for (kind, (name, twin)) in (0..2 * Bounds::Convert as u32 + 1).zip(names) {
            self.get(code);
            self.with(I32Const, (1 << KIND_BITS) - 1);
            self.op(I32And);
            self.with(I32Const, kind);
            self.ops(&[I32Eq, If]);
            self.get(sp);
            self.own_return_pc();
            self.call(self.symbols.func(&format!("runtime.goPanic{name}{twin}")));
            self.ops(&[Return, End]);
        }
        self.op(Unreachable);
    }

    /// The runtime's routine gives room in the collector's buffer. To empty that, it needs SP.
    fn record(&mut self) {
        self.declare(&[I32, I64, I64], &[]);
        self.get(SP);
        self.with(GlobalSet, wasm::SP);
        self.call(self.symbols.func("runtime.gcWriteBarrier2"));
        self.op(I32WrapI64);
        let room = SP;
        self.set(room);
        for nth in 0..2 {
            self.get(room);
            self.get(1 + nth);
            self.with(I64Store, 8 * nth);
        }
    }

    /// The callee neither moves the stack nor walks it, so it is not told where this returns to.
    fn record_block(&mut self, callee: &str, words: u32) {
        let params: Vec<ValueType> = [I32].into_iter().chain((0..words).map(|_| I64)).collect();
        self.declare(&params, &[]);
        self.function.flags |= TextFlags::TOPFRAME;
        self.push_arguments(SP, 1..1 + words);
        self.get(SP);
        self.own_return_pc();
        self.call(self.symbols.func(callee));
        self.ops(&[I32Eqz, If, Unreachable, End]);
    }
}
