//! Links compiled functions with a stand-in for the runtime into a tiny executable, and runs it.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use tuco_asm_amd64::Mnemonic::{self, *};
use tuco_asm_amd64::{Function, Loc, Mem, Operand, Reg, Scratch, TextFlags, assemble};
use tuco_obj::{Abi, Definition, Reloc, RelocKind, Sym, SymKind, Symbols};
use tuco_ssa_testkit::arena::Arena;

const IMAGE: u64 = 0x40_0000;
const ARENAS: usize = 4096;
const STACK_GUARD: i32 = 16;

pub struct Program<'a> {
    symbols: &'a Symbols,
    /// Room for the ELF headers, then the arenas, then everything else.
    image: Vec<u8>,
    addresses: HashMap<Sym, u64>,
    functions: Vec<Function>,
    start: Function,
}

fn by_hand(symbols: &Symbols, sym: Sym) -> Function {
    let flags = TextFlags::ASM | TextFlags::NOSPLIT | TextFlags::NOFRAME;
    Function { flags, ..Function::new(sym, Loc::new(symbols.file("harness.s"), 1)) }
}

fn add(function: &mut Function, op: Mnemonic, operands: &[Operand]) {
    function.push(op, operands, function.loc);
}

/// Overwrites every register that Go's calling convention allows, but those in `kept`.
fn ruin(function: &mut Function, kept: impl Fn(Reg) -> bool) {
    let general =
        (0..16).map(Reg::general).filter(|reg| ![Reg::SP, Reg::BP, Reg::R14].contains(reg));
    general
        .filter(|&reg| !kept(reg))
        .for_each(|reg| add(function, MOVQ, &[(-7).into(), reg.into()]));
    (0..15)
        .map(Reg::xmm)
        .filter(|&reg| !kept(reg))
        .for_each(|reg| add(function, PCMPEQB, &[reg.into(), reg.into()]));
}

impl<'a> Program<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        let mut start = by_hand(symbols, symbols.func("start"));
        add(&mut start, ADJSP, &[64.into()]);
        // A goroutine, and a flag that says the collector is marking.
        add(&mut start, MOVQ, &[Operand::Absolute(symbols.data("g"), 0), Reg::R14.into()]);
        add(
            &mut start,
            MOVL,
            &[1.into(), Mem::symbol(symbols.data("runtime.writeBarrier"), 0).into()],
        );
        let mut program = Self {
            symbols,
            image: vec![0; ARENAS],
            addresses: HashMap::new(),
            functions: vec![],
            start,
        };
        program.add_runtime();
        program
    }

    fn add_runtime(&mut self) {
        let symbols = self.symbols;
        let mut define = |sym, body: &dyn Fn(&mut Function)| {
            let mut function = by_hand(symbols, sym);
            body(&mut function);
            add(&mut function, RET, &[]);
            self.functions.push(function);
        };
        define(symbols.func("callee"), &|function| {
            add(function, XCHGQ, &[Reg::AX.into(), Reg::BX.into()]);
            add(function, MOVUPS, &[Reg::X15.into(), Mem::at(Reg::SP, 8).into()]);
            ruin(function, |reg| [Reg::AX, Reg::BX, Reg::X0].contains(&reg));
        });
        for count in 1..=8 {
            define(symbols.func(&format!("runtime.gcWriteBarrier{count}")), &|function| {
                ruin(function, |reg| reg < Reg::X0);
                add(
                    function,
                    MOVQ,
                    &[Operand::Absolute(symbols.data("buffer"), 0), Reg::R11.into()],
                );
            });
        }
        for name in ["runtime.wbMove", "runtime.wbZero"] {
            define(symbols.func(name), &|function| {
                add(function, MOVUPS, &[Reg::X15.into(), Mem::at(Reg::SP, 16).into()]);
                ruin(function, |_| false);
            });
        }
        define(symbols.func("runtime.panicBounds"), &|function| {
            add(function, MOVQ, &[Mem::symbol(symbols.data("saved"), 0).into(), Reg::SP.into()]);
        });
        // Every function finds the stack too small once, and comes back here without its registers.
        for name in ["runtime.morestack_noctxt", "runtime.morestack"] {
            define(symbols.named(name, Abi::Abi0), &|function| {
                add(function, MOVQ, &[0.into(), Mem::at(Reg::R14, STACK_GUARD).into()]);
                ruin(function, |_| false);
            });
        }
        self.functions.extend(tuco_asm_amd64::growth_routines(symbols, self.start.loc));
    }

    pub fn next_arena(&mut self) -> Arena {
        let address = IMAGE + self.image.len() as u64;
        let sym = self.symbols.data(&format!("arena{address}"));
        self.addresses.insert(sym, address);
        Arena { sym, address }
    }

    pub fn add_case(&mut self, function: Function, memory: &[u8]) {
        let start = &mut self.start;
        add(start, LEAQ, &[Mem::at(Reg::SP, -8).into(), Reg::AX.into()]);
        add(start, MOVQ, &[Reg::AX.into(), Mem::symbol(self.symbols.data("saved"), 0).into()]);
        add(start, MOVQ, &[(-1).into(), Mem::at(Reg::R14, STACK_GUARD).into()]);
        // Narrow arguments come with rubbish above them.
        let arguments =
            [(IMAGE + self.image.len() as u64) as i64, -256 + 1, -65536 + 2, (-1 << 32) + 3, 4];
        for (bits, reg) in arguments.into_iter().zip([Reg::AX, Reg::BX, Reg::CX, Reg::DI, Reg::SI])
        {
            add(start, MOVQ, &[bits.into(), reg.into()]);
        }
        add(start, CALL, &[function.sym.into()]);
        self.image.extend(memory);
        self.functions.push(function);
    }

    /// Gives the final contents of the arenas.
    pub fn run(mut self) -> Vec<u8> {
        let size = self.image.len() - ARENAS;
        for call in [[1, 1, (IMAGE + ARENAS as u64) as i64, size as i64], [60, 0, 0, 0]] {
            for (bits, reg) in call.into_iter().zip([Reg::AX, Reg::DI, Reg::SI, Reg::DX]) {
                add(&mut self.start, MOVQ, &[bits.into(), reg.into()]);
            }
            add(&mut self.start, SYSCALL, &[]);
        }
        self.link();
        // Another thread's child could otherwise inherit the file while it is open for writing, and
        // make it busy.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (_turn, folder) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
        let path = folder.path().join("random");
        std::fs::File::options()
            .write(true)
            .create_new(true)
            .mode(0o700)
            .open(&path)
            .unwrap()
            .write_all(&self.image)
            .unwrap();
        let output = std::process::Command::new(&path).output().unwrap();
        assert!(
            output.status.success() && output.stdout.len() == size,
            "the program ended with {}",
            output.status
        );
        output.stdout
    }

    fn place(&mut self, sym: Sym, bytes: &[u8]) -> u64 {
        self.image.resize(self.image.len().next_multiple_of(16), 0);
        let address = IMAGE + self.image.len() as u64;
        self.image.extend(bytes);
        self.addresses.insert(sym, address);
        address
    }

    fn link(&mut self) {
        let (symbols, mut scratch) = (self.symbols, Scratch::default());
        let data = |name| Definition::with_data(symbols.data(name), SymKind::Data, vec![0; 64]);
        let mut definitions =
            Vec::from(["closure", "g", "runtime.writeBarrier", "buffer", "saved"].map(data));
        definitions[0].write_reloc(Reloc::addr(0, symbols.func("callee"), 0));
        for function in self.functions.iter().chain([&self.start]) {
            let assembled = assemble(function, symbols, &mut scratch).unwrap();
            definitions.extend(assembled.jump_tables.into_iter().chain([assembled.text]));
        }
        let starts: Vec<_> = definitions
            .iter()
            .map(|definition| self.place(definition.sym, &definition.data))
            .collect();
        for (definition, start) in definitions.iter().zip(starts) {
            for reloc in &definition.relocs {
                let Some(target) = reloc.target else { continue };
                let known = self.addresses.get(&target).copied();
                let target = known.unwrap_or_else(|| {
                    self.place(target, symbols.content_of(target).expect("a float").1)
                });
                let (at, size) = (start + u64::from(reloc.offset), usize::from(reloc.size));
                let value = target as i64 + reloc.addend
                    - if reloc.kind == RelocKind::Addr { 0 } else { at as i64 + 4 };
                self.image[(at - IMAGE) as usize..][..size]
                    .copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
        self.write_headers();
    }

    /// An ELF header, and one segment that can be read, written and run.
    fn write_headers(&mut self) {
        let (entry, size) = (self.addresses[&self.start.sym], self.image.len() as u64);
        let file = [0x01_0102_464c_457f, 0, 0x1_003e_0002, entry, 64, 0, 0x38_0040 << 32, 1];
        let segment = [7 << 32 | 1, 0, IMAGE, IMAGE, size, size, 4096];
        let bytes: Vec<u8> =
            file.iter().chain(&segment).flat_map(|word| word.to_le_bytes()).collect();
        self.image[..bytes.len()].copy_from_slice(&bytes);
    }
}
