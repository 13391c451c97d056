//! A cursor over one operand's tokens, and the constant expressions in them.
//!
//! Integers are unsigned, have 64 bits and wrap. Operators have Go's precedence.

use tuco_text::unquote;

use super::{Kind, Parsed, Token};

/// How deeply parentheses and unary operators may nest.
const MAX_NESTING: u32 = 500;

pub struct Cursor<'t, 'a> {
    pub rest: &'t [Token<'a>],
    nesting: u32,
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn new(tokens: &'t [Token<'a>]) -> Self {
        Self { rest: tokens, nesting: 0 }
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, distance: usize) -> Token<'a> {
        self.rest.get(distance).copied().unwrap_or(Token::END)
    }

    #[expect(clippy::should_implement_trait, reason = "it never ends")]
    pub fn next(&mut self) -> Token<'a> {
        self.rest.split_off_first().copied().unwrap_or(Token::END)
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        self.peek().is(punctuation) && self.rest.split_off_first().is_some()
    }

    pub fn expect(&mut self, punctuation: &str) -> Parsed<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(format!("expected '{punctuation}', found {}", self.peek()))
        }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        self.rest
            .first()
            .map_or(Ok(()), |token| Err(format!("expected end of operand, found {token}")))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(format!("expression nested more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    /// `sum = product { ("+" | "-" | "|" | "^") product }`
    pub fn sum(&mut self) -> Parsed<u64> {
        let mut value = self.product()?;
        loop {
            let combine: fn(u64, u64) -> u64 = match self.peek().text {
                "+" => u64::wrapping_add,
                "-" => u64::wrapping_sub,
                "|" => |a, b| a | b,
                "^" => |a, b| a ^ b,
                _ => return Ok(value),
            };
            self.next();
            value = combine(value, self.product()?);
        }
    }

    /// `product = unary { ("*" | "/" | "%" | "&" | "<<") unary | ">>" product }`
    fn product(&mut self) -> Parsed<u64> {
        let mut value = self.unary()?;
        while let operator @ ("*" | "/" | "%" | "&" | "<<" | ">>") = self.peek().text {
            self.next();
            // Go's assembler reads `a>>b&c` as `a>>(b&c)`, and the same source must give the same
            // code.
            let right = if operator == ">>" { self.nested(Self::product)? } else { self.unary()? };
            value = multiply(operator, value, right)?;
        }
        Ok(value)
    }

    fn unary(&mut self) -> Parsed<u64> {
        let token = self.next();
        match (token.kind, token.text) {
            (Kind::Int, text) => integer(text),
            (Kind::Char, text) => {
                character(text).ok_or_else(|| format!("malformed character constant {text}"))
            }
            (_, "+") => self.nested(Self::unary),
            (_, "-") => self.nested(Self::unary).map(u64::wrapping_neg),
            (_, "~") => self.nested(Self::unary).map(|value| !value),
            (_, "(") => self.nested(Self::sum).and_then(|value| self.expect(")").map(|()| value)),
            _ => Err(format!("unexpected {token} evaluating expression")),
        }
    }

    /// A float literal, with any signs and parentheses.
    pub fn float(&mut self) -> Parsed<f64> {
        let token = self.next();
        match (token.kind, token.text) {
            (Kind::Float, text) => {
                float(text).ok_or_else(|| format!("malformed floating-point constant {text}"))
            }
            (_, "+") => self.nested(Self::float),
            (_, "-") => self.nested(Self::float).map(|value| -value),
            (_, "(") => self.nested(Self::float).and_then(|value| self.expect(")").map(|()| value)),
            _ => Err(format!("unexpected {token} evaluating float expression")),
        }
    }
}

/// Refuses the cases whose result would depend on whether the operands were meant as signed.
fn multiply(operator: &str, left: u64, right: u64) -> Parsed<u64> {
    let (left_is_negative, right_is_negative) = ((left as i64) < 0, (right as i64) < 0);
    let count = right.min(64) as u32;
    let result = match operator {
        "*" => Ok(left.wrapping_mul(right)),
        "&" => Ok(left & right),
        "/" if left_is_negative => Err("divide of value with high bit set"),
        "/" => left.checked_div(right).ok_or("division by zero"),
        "%" if left_is_negative => Err("modulo of value with high bit set"),
        "%" => left.checked_rem(right).ok_or("modulo by zero"),
        _ if right_is_negative => Err("negative shift count"),
        "<<" => Ok(left.unbounded_shl(count)),
        _ if left_is_negative => Err("right shift of value with high bit set"),
        _ => Ok(left.unbounded_shr(count)),
    };
    result.map_err(String::from)
}

pub fn integer(text: &str) -> Parsed<u64> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let parsed = if digits.contains('_') {
        u64::from_str_radix(&digits.replace('_', ""), radix)
    } else {
        u64::from_str_radix(digits, radix)
    };
    parsed.map_err(|error| format!("bad integer constant {text}: {error}"))
}

fn character(literal: &str) -> Option<u64> {
    let inside = match &literal[1..literal.len() - 1] {
        "\\'" => "'",
        "\"" => "\\\"",
        inside => inside,
    };
    let text = String::from_utf8(unquote(&format!("\"{inside}\""))?.into()).ok()?;
    text.parse::<char>().ok().map(u64::from)
}

fn float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let value = match text.strip_prefix("0x") {
        Some(hex) => hex_float(hex)?,
        None => text.parse().ok()?,
    };
    Some(value).filter(|value: &f64| value.is_finite())
}

/// Rounds correctly by spelling the exact value in decimal for the standard parser.
fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent =
        (i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64).clamp(-1300, 1100);
    // Halving is multiplying by 5 and moving the point.
    let factor = if exponent < 0 { 5 } else { 2 };
    let mut digits: Vec<u8> =
        mantissa.to_string().bytes().rev().map(|digit| digit - b'0').collect();
    for _ in 0..exponent.abs() {
        let mut carry = 0;
        for digit in &mut digits {
            (carry, *digit) = ((*digit * factor + carry) / 10, (*digit * factor + carry) % 10);
        }
        digits.extend((carry > 0).then_some(carry));
    }
    let digits: String = digits.iter().rev().map(|&digit| char::from(b'0' + digit)).collect();
    format!("{digits}e{}", exponent.min(0)).parse().ok()
}
