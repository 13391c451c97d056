//! Instructions and their operands, as plain values and as text.

use std::fmt::{self, Display, Formatter};

use tuco_asm_core::listing::Spelling;
use tuco_asm_core::{Directive, Instruction, Label, Loc};
use tuco_obj::{Sym, Symbols};
use tuco_platform::wasm::{self, GLOBALS, ValueType};

use crate::Mnemonic::{self, *};

/// A register of Go's dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    Global(u8),
    /// R0 to R15.
    Integer(u8),
    /// F0 to F15 have 32 bits, and F16 to F31 have 64.
    Float(u8),
}

impl Reg {
    pub const SP: Reg = Reg::Global(wasm::SP as u8);

    pub(crate) fn parse(name: &str) -> Option<Reg> {
        if let Some(index) = GLOBALS.iter().position(|global| global.0 == name) {
            return Some(Reg::Global(index as u8));
        }
        let (letter, digits) = name.split_at_checked(1)?;
        let reg = match (letter, digits.parse().ok()?) {
            ("R", number @ 0..16) => Reg::Integer(number),
            ("F", number @ 0..32) => Reg::Float(number),
            _ => return None,
        };
        (reg.to_string() == name).then_some(reg)
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Reg::Global(index) => f.write_str(GLOBALS[usize::from(index)].0),
            Reg::Integer(number) => write!(f, "R{number}"),
            Reg::Float(number) => write!(f, "F{number}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(Reg),
    Symbol(Sym),
    /// `name+offset(FP)`.
    Arguments,
    /// `name-offset(SP)`, from the top of the frame.
    Locals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: Base,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    /// Final code has the bits of a float as one too.
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    Type(ValueType),
    Reg(Reg),
    Label(Label),
    /// What is at a place, or a function to call.
    At(Place),
    AddressOf(Place),
}

impl Operand {
    pub fn function(sym: Sym) -> Self {
        Operand::At(Place { base: Base::Symbol(sym), offset: 0 })
    }

    pub fn address(sym: Sym, offset: i32) -> Self {
        Operand::AddressOf(Place { base: Base::Symbol(sym), offset })
    }

    pub(crate) fn as_function(self) -> Option<Sym> {
        match self {
            Operand::At(Place { base: Base::Symbol(sym), offset: 0 }) => Some(sym),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Mnemonic,
    pub operands: [Operand; 2],
    pub loc: Loc,
}

impl Inst {
    pub(crate) fn print(
        &self,
        f: &mut Formatter,
        symbols: &Symbols,
        spelling: Spelling,
    ) -> fmt::Result {
        let place = |f: &mut Formatter, Place { base, offset }| match base {
            Base::Reg(reg) => write!(f, "{offset}({reg})"),
            Base::Symbol(sym) => write!(f, "{}(SB)", spelling.symbol(sym, offset, symbols)),
            Base::Arguments => write!(f, "arg{offset:+}(FP)"),
            Base::Locals => write!(f, "local{offset:+}(SP)"),
        };

        self.op.fmt(f)?;
        for (&operand, separator) in self.operands.iter().zip(["\t", ", "]) {
            if operand != Operand::None {
                f.write_str(separator)?;
            }
            match operand {
                Operand::None => {}
                Operand::Int(value) => write!(f, "${value}")?,
                Operand::Float(bits) => write!(f, "$({:?})", f64::from_bits(bits))?,
                Operand::Type(ty) => f.write_str(ty.name())?,
                Operand::Reg(reg) => reg.fmt(f)?,
                Operand::Label(label) => spelling.label(f, label)?,
                Operand::At(at) => place(f, at)?,
                Operand::AddressOf(at) => f.write_str("$").and_then(|()| place(f, at))?,
            }
        }
        Ok(())
    }
}

impl Instruction for Inst {
    type Op = Mnemonic;
    type Operand = Operand;

    #[inline]
    fn new(op: Mnemonic, given: &[Operand], loc: Loc) -> Self {
        let mut operands = [Operand::None; 2];
        operands[..given.len()].copy_from_slice(given);
        Self { op, operands, loc }
    }

    fn from_directive(directive: Directive, loc: Loc) -> Self {
        use Operand::Int;
        match directive {
            Directive::Label(label) => Self::new(LABEL, &[Operand::Label(label)], loc),
            Directive::PcData { table, value } => {
                Self::new(PCDATA, &[Int(table), Int(value.into())], loc)
            }
            Directive::FuncData { index, sym } => {
                Self::new(FUNCDATA, &[Int(index), Operand::function(sym)], loc)
            }
            Directive::Depth(depth) => Self::new(PCSP, &[Int(depth)], loc),
            // Nothing is aligned, and a frame is up from the start.
            Directive::Nop | Directive::Align { .. } | Directive::Frame(_) => {
                Self::new(NOP, &[], loc)
            }
        }
    }

    #[inline]
    fn directive(&self) -> Option<Directive> {
        use Operand::Int;
        if (self.op as u16) < NOP as u16 {
            return None;
        }
        Some(match (self.op, self.operands) {
            (NOP, _) => Directive::Nop,
            (LABEL, [Operand::Label(label), _]) => Directive::Label(label),
            (PCDATA, [Int(table), Int(value)]) => {
                Directive::PcData { table, value: value.try_into().ok()? }
            }
            (FUNCDATA, [Int(index), data]) => {
                Directive::FuncData { index, sym: data.as_function()? }
            }
            (PCSP, [Int(depth), Operand::None]) => Directive::Depth(depth),
            _ => return None,
        })
    }

    #[inline]
    fn loc(&self) -> Loc {
        self.loc
    }

    fn set_loc(&mut self, loc: Loc) {
        self.loc = loc;
    }

    fn target(&self) -> Option<Label> {
        if let Operand::Label(label) = self.operands[0] { Some(label) } else { None }
    }

    fn set_target(&mut self, label: Label) {
        self.operands[0] = Operand::Label(label);
    }

    #[inline]
    fn is_marker(&self) -> bool {
        self.op != SITE
    }

    fn is_code(&self) -> bool {
        self.op == Case || self.op.encoding().is_some()
    }

    #[inline]
    fn is_call(&self) -> bool {
        matches!(self.op, CALL | CALLNORESUME)
    }

    fn callee(&self) -> Option<Sym> {
        self.operands[0].as_function()
    }

    fn is_unconditional_jump(&self) -> bool {
        false
    }

    fn write(
        &self,
        f: &mut Formatter,
        symbols: &Symbols,
        _: &dyn Fn(Label) -> Option<u32>,
    ) -> fmt::Result {
        self.print(f, symbols, Spelling::Listing { pc: &|_| None })
    }
}
