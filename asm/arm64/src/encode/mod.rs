//! Makes one word of an instruction, from the first of its forms that fits.
//!
//! A form has fixed bits and a field for each operand. A field knows which operands it takes, and
//! where their bits go.

mod address;
mod lanes;
mod number;
mod register;

use self::address::AddressField::{self, *};
pub(crate) use self::address::{is_pair, log_size};
use self::lanes::LaneField::{self, *};
use self::number::NumberField::{self, *};
use self::register::RegisterField::{self, *};
use crate::names::Use;
use crate::{Bank, Condition, Inst, Operand, Shape, Suffix, constant};

include!(concat!(env!("OUT_DIR"), "/forms.rs"));

/// Set in most instructions that work on 64 bits.
pub(crate) const WIDE: u32 = 1 << 31;
/// Set in those that work on all 128 bits of a vector, or on its upper half.
const FULL: u32 = 1 << 30;

struct Form {
    bits: u32,
    fields: &'static [Field],
    /// The operand that may be left out, and is then the same as the last.
    optional: Option<usize>,
    /// Those that its vectors may have.
    shapes: &'static [Shape],
    sizing: Sizing,
    /// Whether [`FULL`] is among its fixed bits, and the shape must agree with that.
    is_half: bool,
}

/// Where a form tells the size of its operands.
#[derive(Clone, Copy)]
enum Sizing {
    None,
    /// Bit 22 repeats [`WIDE`].
    Width,
    /// [`FULL`] alone. All that follow have it too.
    Length,
    Integer,
    Float,
    /// A single bit, as in the number of an element.
    Lane,
    List,
    /// As a left shift by zero would.
    Unshifted,
}

#[derive(Clone, Copy)]
enum Field {
    Register(RegisterField),
    Number(NumberField),
    Address(AddressField),
    Lanes(LaneField),
    Float,
    FloatZero,
    Condition,
    NegatedCondition,
    Name(Use),
    /// These two are filled in once addresses are known.
    Label,
    Callee,
}

/// Why an instruction is no single word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// No form has such operands.
    Mismatch,
    /// It would do with the constant in a register.
    WideConstant,
    /// It would do with the address in a register.
    FarAddress,
    Invalid(&'static str),
}

type Encoded = Result<u32, Refusal>;

/// What a field may ask about the rest of its instruction.
#[derive(Clone, Copy)]
struct Context<'a> {
    inst: &'a Inst,
    /// The form's own, and those of the fields before.
    bits: u32,
    shape: Option<Shape>,
}

impl Context<'_> {
    fn is_wide(self) -> bool {
        self.bits & WIDE != 0
    }

    fn width(self) -> u32 {
        if self.is_wide() { 64 } else { 32 }
    }
}

/// Whether it needs no expansion.
pub fn fits(inst: &Inst) -> bool {
    word(inst).is_ok()
}

#[inline]
pub(crate) fn word(inst: &Inst) -> Encoded {
    let mut refusal = Refusal::Mismatch;
    for form in FORMS[inst.op as usize] {
        match form.encode(inst) {
            Ok(word) => return Ok(word),
            Err(this) if refusal == Refusal::Mismatch => refusal = this,
            Err(_) => {}
        }
    }
    Err(refusal)
}

impl Form {
    fn encode(&self, inst: &Inst) -> Encoded {
        let operands = inst.operands();
        let left_out = match self.optional {
            _ if operands.len() == self.fields.len() => usize::MAX,
            Some(optional) if operands.len() + 1 == self.fields.len() => optional,
            _ => return Err(Refusal::Mismatch),
        };
        if inst.suffix != Suffix::None && !self.fields.iter().any(Field::takes_suffix) {
            return Err(Refusal::Mismatch);
        }

        let shape = if self.shapes.is_empty() { None } else { self.shape_of(operands)? };
        let mut context = Context { inst, bits: self.bits, shape };
        for (nth, field) in self.fields.iter().enumerate() {
            // Only the last operand follows an optional one.
            let operand = operands[nth - usize::from(nth > left_out)];
            context.bits |= field.encode(operand, context)?;
        }
        Ok(context.bits | self.size_bits(shape))
    }

    /// The shape of the first operand that sets one.
    fn shape_of(&self, operands: &[Operand]) -> Result<Option<Shape>, Refusal> {
        let shape = self.fields.iter().zip(operands).find_map(|pair| match pair {
            (Field::Lanes(Whole(_)), &Operand::Vector(_, shape))
            | (Field::Lanes(List(_)), &Operand::List { shape, .. }) => Some(shape),
            _ => None,
        });
        let is_wrong_half =
            |shape: Shape| self.is_half && shape.is_full() != (self.bits & FULL != 0);
        match shape {
            Some(shape) if !self.shapes.contains(&shape) || is_wrong_half(shape) => {
                Err(Refusal::Invalid("invalid arrangement"))
            }
            _ => Ok(shape),
        }
    }

    fn size_bits(&self, shape: Option<Shape>) -> u32 {
        let lane = shape.map_or(0, Shape::lane);
        let length = if shape.is_some_and(Shape::is_full) { FULL } else { 0 };
        match self.sizing {
            Sizing::None => 0,
            Sizing::Width => self.bits >> 31 << 22,
            Sizing::Length => length,
            Sizing::Integer => length | lane << 22,
            Sizing::Float => length | (lane & 1) << 22,
            Sizing::Lane => length | 1 << lane << 16,
            Sizing::List => length | lane << 10,
            Sizing::Unshifted => length | 8 << lane << 16,
        }
    }
}

impl Field {
    fn takes_suffix(&self) -> bool {
        matches!(self, Field::Address(Single | Double | Structures))
    }

    #[inline]
    fn encode(self, operand: Operand, context: Context) -> Encoded {
        match (self, operand) {
            (Field::Register(field), _) => field.encode(operand, context),
            (Field::Number(field), Operand::Imm(value)) => field.encode(value, context),
            (Field::Address(field), Operand::Mem(mem)) => field.encode(mem, context),
            (Field::Lanes(field), _) => field.encode(operand, context),
            (Field::Float, Operand::Float(bits)) => constant::float(f64::from_bits(bits))
                .map(|field| field << 13)
                .ok_or(Refusal::Invalid("invalid floating-point immediate")),
            (Field::FloatZero, Operand::Float(0))
            | (Field::Label, Operand::Label(_))
            | (Field::Callee, Operand::Callee(..)) => Ok(0),
            (Field::Condition, Operand::Condition(condition)) => Ok((condition as u32) << 12),
            (Field::NegatedCondition, Operand::Condition(Condition::AL | Condition::NV)) => {
                Err(Refusal::Invalid("invalid condition"))
            }
            (Field::NegatedCondition, Operand::Condition(condition)) => {
                Ok((condition.negated() as u32) << 12)
            }
            (Field::Name(how), Operand::Name(name)) => {
                name.encode(how, context.inst.operands().len()).map_err(Refusal::Invalid)
            }
            _ => Err(Refusal::Mismatch),
        }
    }
}
