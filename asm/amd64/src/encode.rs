//! Writes the bytes and relocations of one instruction, given its form. Jumps to labels are
//! in `jump`.

use tuco_asm_core::{Addressing, Code};
use tuco_obj::{Reloc, RelocKind};

use crate::form::{Form, Scheme, flag};
use crate::inst::{Modifier, slot};
use crate::{Bank, Inst, Mem, Mnemonic, Reg, thread_local};

/// Why an instruction that has a form still cannot be encoded.
pub(crate) type Refusal = &'static str;

/// Appends instructions to a function's code.
pub(crate) struct Encoder<'a> {
    pub code: &'a mut Code,
    pub addressing: Addressing,
}

/// The numbers that go in an instruction's register fields, of up to five bits. Absent ones are 0.
struct Fields {
    reg: u8,
    vvvv: u8,
    /// The `rm` register, or the address's base.
    base: u8,
    index: u8,
    in_memory: bool,
}

/// The register in operand `place`, or `Reg::NONE`.
#[inline]
fn register(inst: &Inst, place: u8) -> Reg {
    match inst.slots.get(usize::from(place)) {
        Some(&slot::FOUR) => Reg(inst.imm as u8),
        Some(&value) if value < slot::IMM => Reg(value),
        _ => Reg::NONE,
    }
}

impl Encoder<'_> {
    /// `mem` is the instruction's address with `FP` and the virtual `SP` resolved.
    pub fn encode(&mut self, inst: &Inst, form: &Form, mut mem: Mem) -> Result<(), Refusal> {
        let in_memory =
            matches!(inst.slots.get(usize::from(form.rm)), Some(&(slot::MEM | slot::ADDR)));
        let start = self.code.bytes.len() as u32;
        let is_thread_local = mem.base == Reg::TLS;
        if in_memory {
            self.segment_prefix(&mut mem);
        }
        let fields = Fields {
            reg: register(inst, form.reg).number() | form.digit,
            vvvv: register(inst, form.vvvv).number(),
            base: if in_memory { mem.base } else { register(inst, form.rm) }.number(),
            index: mem.index.number(),
            in_memory,
        };
        if inst.op == Mnemonic::CALL && !form.has(flag::CALLEE) && !mem.is_pc_relative() {
            // Tells the linker's nosplit check about an indirect call. Go's tools put the note
            // after the REX prefix.
            let offset = start + u32::from(extension_bits(&fields) != 0);
            self.code.relocs.push(Reloc {
                offset,
                size: 0,
                kind: RelocKind::CallInd,
                weak: false,
                target: None,
                addend: 0,
            });
        }
        if form.has(flag::GATHER) {
            check_gather(inst)?;
        }
        let mut displacement_unit = 1;
        match form.scheme {
            Scheme::Legacy => self.legacy_opcode(inst, form, &fields)?,
            Scheme::Vex => self.vex_opcode(form, &fields),
            Scheme::Evex => displacement_unit = self.evex_opcode(inst, form, &fields)?,
            Scheme::Data => {}
        }
        if form.has(flag::CALLEE) {
            self.relocate(RelocKind::Call, 4, mem.sym, mem.offset.into());
        } else if in_memory {
            let trailing = form.immediate_size + u8::from(form.has(flag::REG_IN_IMMEDIATE));
            self.address(fields.reg, &mem, is_thread_local, displacement_unit, trailing);
        } else if usize::from(form.rm) < Inst::MAX_OPERANDS && !form.has(flag::REG_IN_OPCODE) {
            self.code.bytes.push(0xc0 | (fields.reg & 7) << 3 | fields.base & 7);
        }
        if form.has(flag::REG_IN_IMMEDIATE) {
            self.code.bytes.push(register(inst, 0).number() << 4);
        }
        if inst.imm_sym.is_some() {
            if form.immediate_size < 4 {
                return Err("an address does not fit in the immediate");
            }
            self.relocate(RelocKind::Addr, form.immediate_size, inst.imm_sym, inst.imm);
        } else if form.immediate_size > 0 {
            let end = self.code.bytes.len() + usize::from(form.immediate_size);
            self.code.bytes.extend_from_slice(&inst.imm.to_le_bytes());
            self.code.bytes.truncate(end);
        }
        Ok(())
    }

    /// `MOVQ TLS, to`: loads `g`'s offset from the thread pointer, out of a slot that the linker
    /// makes. Linkers know these very bytes, and put a constant in their place if they can.
    pub fn load_thread_offset(&mut self, to: Reg) {
        self.start_pc_relative_load(to);
        self.relocate(RelocKind::TlsIe, 4, None, -4);
    }

    /// Loads the address of `sym` out of such a slot.
    pub fn load_slot(&mut self, sym: tuco_obj::Sym, to: Reg) {
        self.start_pc_relative_load(to);
        self.relocate(RelocKind::GotPcRel, 4, Some(sym), 0);
    }

    /// All of `MOVQ distance(IP), to` but the distance.
    fn start_pc_relative_load(&mut self, to: Reg) {
        const REX_W: u8 = 0x48;
        const MOV_FROM_MEMORY: u8 = 0x8b;
        const PC_RELATIVE: u8 = 5;
        let number = to.number();
        let modrm = (number & 7) << 3 | PC_RELATIVE;
        self.code.bytes.extend([REX_W | number >> 3 << 2, MOV_FROM_MEMORY, modrm]);
    }

    /// Adds a relocation and the zeroed field that it patches.
    fn relocate(&mut self, kind: RelocKind, size: u8, target: Option<tuco_obj::Sym>, addend: i64) {
        self.code.relocs.push(Reloc {
            offset: self.code.bytes.len() as u32,
            size,
            kind,
            weak: false,
            target,
            addend,
        });
        self.code.bytes.resize(self.code.bytes.len() + usize::from(size), 0);
    }

    /// Plan 9 writes a segment as the base or the index. This moves it from the address into a
    /// prefix.
    fn segment_prefix(&mut self, mem: &mut Mem) {
        for part in [&mut mem.base, &mut mem.index] {
            let segment =
                if *part == Reg::TLS { thread_local::segment(self.addressing) } else { *part };
            if segment.bank() == Bank::Segment {
                self.code
                    .bytes
                    .push([0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65][usize::from(segment.number())]);
                *part = Reg::NONE;
            }
        }
    }

    fn legacy_opcode(&mut self, inst: &Inst, form: &Form, fields: &Fields) -> Result<(), Refusal> {
        if form.has(flag::WORD) {
            self.code.bytes.push(0x66);
        }
        if form.prefix != 0 {
            self.code.bytes.push(form.prefix);
        }
        let mut rex = u8::from(form.has(flag::WIDE)) << 3 | extension_bits(fields);
        if form.has(flag::BYTE_REG | flag::BYTE_RM) {
            let places = [(flag::BYTE_REG, form.reg), (flag::BYTE_RM, form.rm)];
            let bytes = places.map(
                |(flag, place)| if form.has(flag) { register(inst, place) } else { Reg::NONE },
            );
            // Numbers 4 to 7 mean AH to BH without a REX prefix, and the low bytes of SP to DI with
            // one.
            if bytes.iter().any(|reg| reg.number() >= 4 && reg.bank() != Bank::HighByte) {
                rex |= 0x40;
            }
            if rex != 0 && bytes.iter().any(|reg| reg.bank() == Bank::HighByte) {
                return Err(
                    "AH, BH, CH and DH cannot be used in an instruction that needs a REX prefix",
                );
            }
        }
        if rex != 0 {
            self.code.bytes.push(0x40 | rex);
        }
        if form.map > 0 {
            self.code.bytes.push(0x0f);
            if form.map > 1 {
                self.code.bytes.push(if form.map == 2 { 0x38 } else { 0x3a });
            }
        }
        self.code
            .bytes
            .push(form.opcode + if form.has(flag::REG_IN_OPCODE) { fields.base & 7 } else { 0 });
        if form.second_opcode != 0 {
            self.code.bytes.push(form.second_opcode);
        }
        Ok(())
    }

    fn vex_opcode(&mut self, form: &Form, fields: &Fields) {
        let extensions = extension_bits(fields);
        let last = (!fields.vvvv & 15) << 3 | form.length << 2 | packed_prefix(form);
        if form.map == 1 && extensions & 3 == 0 && !form.has(flag::WIDE) {
            self.code.bytes.extend([0xc5, !extensions >> 2 << 7 | last, form.opcode]);
        } else {
            self.code.bytes.extend([
                0xc4,
                !extensions << 5 | form.map,
                u8::from(form.has(flag::WIDE)) << 7 | last,
                form.opcode,
            ]);
        }
    }

    /// Returns what an 8-bit displacement is multiplied by.
    fn evex_opcode(&mut self, inst: &Inst, form: &Form, fields: &Fields) -> Result<u8, Refusal> {
        let mask = register(inst, form.mask).number();
        check_suffix(inst, form, fields.in_memory, mask)?;
        let wide = u8::from(form.has(flag::WIDE));
        let (length, unit) = match inst.suffix.modifier() {
            Modifier::Rounding(mode) => (mode, 1),
            Modifier::Broadcast => (form.length, 4 << wide),
            Modifier::None | Modifier::Sae => (form.length, form.displacement_unit),
        };
        // The fifth bit of a register in `rm` borrows X, and that of a vector index borrows V'.
        let extensions = extension_bits(fields) | fields.base >> 4 << 1;
        let modified = u8::from(inst.suffix.modifier() != Modifier::None);
        self.code.bytes.extend([
            0x62,
            !extensions << 5 | !fields.reg & 16 | form.map,
            wide << 7 | (!fields.vvvv & 15) << 3 | 4 | packed_prefix(form),
            u8::from(inst.suffix.zeroes()) << 7
                | length << 5
                | modified << 4
                | (!(fields.vvvv | fields.index) & 16) >> 1
                | mask,
            form.opcode,
        ]);
        Ok(unit)
    }

    /// Writes ModRM, SIB and the displacement. `trailing` more bytes will end the instruction.
    fn address(&mut self, reg: u8, mem: &Mem, is_thread_local: bool, unit: u8, trailing: u8) {
        const NEEDS_SIB: u8 = 4;
        const NO_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let reg = (reg & 7) << 3;
        let scaled_index = match mem.index {
            Reg::NONE => NO_INDEX << 3,
            index => (mem.scale.trailing_zeros() as u8) << 6 | (index.number() & 7) << 3,
        };
        if mem.is_pc_relative() {
            self.code.bytes.push(reg | NO_BASE);
            // The processor counts from the end of the instruction, and the linker from the end of
            // the field.
            return self.relocate(
                RelocKind::PcRel,
                4,
                mem.sym,
                i64::from(mem.offset) - i64::from(trailing),
            );
        }
        if mem.base == Reg::NONE {
            self.code.bytes.extend([reg | NEEDS_SIB, scaled_index | NO_BASE]);
            if is_thread_local {
                return self.relocate(RelocKind::TlsLe, 4, None, mem.offset.into());
            }
            return self.long_displacement(mem);
        }
        let base = mem.base.number() & 7;
        let shift = unit.trailing_zeros();
        let is_exact = |&short: &i8| i32::from(short) << shift == mem.offset && mem.sym.is_none();
        let short = i8::try_from(mem.offset >> shift).ok().filter(is_exact);
        let mode = match short {
            Some(0) if base != NO_BASE => 0x00,
            Some(_) => 0x40,
            None => 0x80,
        };
        if mem.index != Reg::NONE || base == NEEDS_SIB {
            self.code.bytes.extend([mode | reg | NEEDS_SIB, scaled_index | base]);
        } else {
            self.code.bytes.push(mode | reg | base);
        }
        match short {
            _ if mode == 0 => {}
            Some(short) => self.code.bytes.push(short as u8),
            None => self.long_displacement(mem),
        }
    }

    fn long_displacement(&mut self, mem: &Mem) {
        match mem.sym {
            Some(_) => self.relocate(RelocKind::Addr, 4, mem.sym, mem.offset.into()),
            None => self.code.bytes.extend(mem.offset.to_le_bytes()),
        }
    }
}

/// R, X and B: the fourth bit of each register number.
#[inline]
fn extension_bits(fields: &Fields) -> u8 {
    (fields.reg & 8) >> 1 | (fields.index & 8) >> 2 | (fields.base & 8) >> 3
}

fn packed_prefix(form: &Form) -> u8 {
    match form.prefix {
        0x66 => 1,
        0xf3 => 2,
        0xf2 => 3,
        _ => 0,
    }
}

/// The processor faults on a gather that would overwrite its own indexes or mask.
pub(crate) fn check_gather(inst: &Inst) -> Result<(), Refusal> {
    let [mask, index, to] = [register(inst, 0), inst.mem.index, register(inst, 2)].map(Reg::number);
    match inst.slots[0] {
        _ if !matches!(inst.mem.index.bank(), Bank::Xmm | Bank::Ymm | Bank::Zmm) => Ok(()),
        slot::MEM if index == to => Err("index and destination registers should be distinct"),
        slot::MEM => Ok(()),
        _ if index == to || mask == to || mask == index => {
            Err("mask, index, and destination registers should be distinct")
        }
        _ => Ok(()),
    }
}

fn check_suffix(inst: &Inst, form: &Form, in_memory: bool, mask: u8) -> Result<(), Refusal> {
    let zeroes = inst.suffix.zeroes();
    Err(match inst.suffix.modifier() {
        _ if zeroes && !form.has(flag::ZEROING) => "unsupported zeroing",
        _ if zeroes && mask == 0 => "mask register must be specified for .Z instructions",
        Modifier::Rounding(_) if in_memory => "illegal rounding with memory argument",
        Modifier::Rounding(_) if !form.has(flag::ROUNDING) => "unsupported rounding",
        Modifier::Sae if in_memory => "illegal SAE with memory argument",
        Modifier::Sae if !form.has(flag::SAE) => "unsupported SAE",
        Modifier::Broadcast if !in_memory => "illegal broadcast without memory argument",
        Modifier::Broadcast if !form.has(flag::BROADCAST) => "unsupported broadcast",
        _ => return Ok(()),
    })
}
