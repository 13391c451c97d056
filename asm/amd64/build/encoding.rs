//! Turns one row of the table into `Form` literals: one for each scheme, vector length and use of a
//! mask.

use tuco_asm_table::{Row, Table};

pub struct Form {
    pub is_evex: bool,
    pub source: String,
}

/// What a row's words say. A later word overrides an earlier one.
#[derive(Default)]
struct Encoding<'a> {
    prefix: u8,
    map: u8,
    opcode: u8,
    second_opcode: u8,
    addend: u8,
    digit: u8,
    vex_lengths: &'a str,
    evex_lengths: &'a str,
    displacement_unit: &'a str,
    flags: Vec<&'a str>,
}

fn hex(text: &str) -> u8 {
    u8::from_str_radix(text, 16).unwrap_or_else(|_| panic!("{text:?} is not a byte"))
}

impl<'a> Encoding<'a> {
    fn add(&mut self, word: &'a str) {
        match (word, word.split_at(1), word.split_once('=')) {
            ("W1" | "EW1" | "o16" | "bcst" | "round" | "sae" | "gather" | "data", ..) => {
                self.flags.push(word)
            }
            (_, ("/", digit), _) => self.digit = hex(digit),
            (_, ("+", amount), _) => self.addend = self.addend.wrapping_add(hex(amount)),
            (_, ("-", amount), _) => self.addend = self.addend.wrapping_sub(hex(amount)),
            (.., Some(("V", lengths))) => self.vex_lengths = lengths,
            (.., Some(("E", lengths))) => self.evex_lengths = lengths,
            (.., Some(("N", unit))) => self.displacement_unit = unit,
            _ => self.add_opcode(word),
        }
    }

    /// Reads `prefix:map.opcode,second`, of which any part may be absent.
    fn add_opcode(&mut self, mut word: &str) {
        if let Some((prefix, rest)) = word.split_once(':') {
            (self.prefix, word) = (hex(prefix), rest);
        }
        if let Some((map, rest)) = word.split_once('.') {
            self.map =
                1 + ["0F", "0F38", "0F3A"].iter().position(|known| *known == map).expect(map) as u8;
            word = rest;
        }
        if let Some((rest, second)) = word.split_once(',') {
            (self.second_opcode, word) = (hex(second), rest);
        }
        if !word.is_empty() {
            self.opcode = hex(word);
        }
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}

/// One form's place in the expansion of its row.
#[derive(Clone, Copy)]
struct Variant {
    scheme: &'static str,
    /// 0, 1 and 2 for 128, 256 and 512 bits.
    length: usize,
    masked: bool,
}

/// `classes` collects the distinct operand classes, as expressions for their bit sets.
pub fn expand(row: &Row, table: &Table, classes: &mut Vec<String>) -> Vec<Form> {
    let mut encoding = Encoding::default();
    row.words.iter().for_each(|word| encoding.add(word));
    let mut variants = Vec::new();
    for (scheme, lengths) in [("Vex", encoding.vex_lengths), ("Evex", encoding.evex_lengths)] {
        for length in lengths.chars().map(|letter| "xyz".find(letter).expect(lengths)) {
            variants.push(Variant { scheme, length, masked: false });
            if scheme == "Evex" && row.operands.iter().any(|operand| operand == "{k}") {
                variants.push(Variant { scheme, length, masked: true });
            }
        }
    }
    if variants.is_empty() {
        variants.push(Variant {
            scheme: if encoding.has("data") { "Data" } else { "Legacy" },
            length: 0,
            masked: false,
        });
    }
    variants.into_iter().map(|variant| form(row, &encoding, variant, table, classes)).collect()
}

fn form(
    row: &Row,
    encoding: &Encoding,
    variant: Variant,
    table: &Table,
    classes: &mut Vec<String>,
) -> Form {
    let is_evex = variant.scheme == "Evex";
    let mut roles = row.roles.chars();
    let operands: Vec<(&str, char)> = (row.operands.iter())
        .filter(|operand| variant.masked || *operand != "{k}")
        .map(|operand| {
            if operand == "{k}" {
                ("k1", 'k')
            } else {
                (operand.as_str(), roles.next().expect(&row.roles))
            }
        })
        .collect();
    let mut class_ids = [0; 5];
    for (id, (operand, _)) in class_ids.iter_mut().zip(&operands) {
        let class = class_bits(operand, variant, table);
        *id = classes.iter().position(|known| *known == class).unwrap_or_else(|| {
            classes.push(class);
            classes.len() - 1
        });
    }
    let slot = |letters: &str| {
        operands.iter().position(|(_, role)| letters.contains(*role)).unwrap_or(operands.len())
    };
    let has_role = |letters: &str| slot(letters) < operands.len();
    let is_byte = |letters: &str| {
        operands.get(slot(letters)).is_some_and(|(class, _)| matches!(*class, "b" | "b/m"))
    };
    let is_wide = encoding.has("W1") || is_evex && encoding.has("EW1");
    // Rounding control shares its bits with the length, so it implies the longest.
    let may_round = is_evex
        && (variant.length == 2
            || encoding.displacement_unit == "e"
            || operands.iter().any(|o| o.0 == "r"));
    let flags = [
        ("WIDE", is_wide),
        ("WORD", encoding.has("o16")),
        ("BYTE_REG", is_byte("r")),
        ("BYTE_RM", is_byte("mo")),
        ("REG_IN_OPCODE", has_role("o")),
        ("REG_IN_IMMEDIATE", has_role("h")),
        ("JUMP", has_role("j")),
        ("CALLEE", has_role("c")),
        ("GATHER", encoding.has("gather")),
        ("BROADCAST", is_evex && encoding.has("bcst")),
        ("ROUNDING", may_round && encoding.has("round")),
        ("SAE", may_round && encoding.has("sae")),
        (
            "ZEROING",
            is_evex
                && !row.roles.contains('k')
                && operands.last().is_some_and(|last| last.0 != "k"),
        ),
    ];
    let flags: String =
        flags.iter().filter(|flag| flag.1).map(|flag| format!(" | flag::{}", flag.0)).collect();
    let sizes = [("i", 1), ("w", 2), ("z", if encoding.has("o16") { 2 } else { 4 }), ("q", 8)];
    let immediate = sizes.iter().find(|size| has_role(size.0)).map_or(0, |size| size.1);
    let unit = match encoding.displacement_unit {
        "" => 16 << variant.length,
        "e" => 4 << usize::from(is_wide),
        text => text
            .strip_prefix('/')
            .map_or_else(
                || text.parse(),
                |part| part.parse().map(|n: u8| (16 << variant.length) / n),
            )
            .expect(text),
    };
    let Encoding { prefix, map, second_opcode, digit, .. } = encoding;
    let place = |letters: &str| if has_role(letters) { slot(letters) } else { 5 };
    let source = format!(
        "Form {{ classes: {class_ids:?}, count: {}, rm: {}, reg: {}, vvvv: {}, mask: {}, scheme: Scheme::{}, length: {}, \
         prefix: {prefix}, map: {map}, opcode: {}, second_opcode: {second_opcode}, digit: {digit}, \
         immediate_size: {immediate}, displacement_unit: {unit}, flags: flag::NONE{flags} }}",
        operands.len(),
        place("mob"),
        place("rb"),
        place("v"),
        place("k"),
        variant.scheme,
        variant.length,
        encoding.opcode.wrapping_add(encoding.addend),
    );
    Form { is_evex, source }
}

fn class_bits(operand: &str, variant: Variant, table: &Table) -> String {
    let mut kinds = Vec::new();
    for name in operand.split('/') {
        let name = match name {
            "v" => ["x", "y", "z"][variant.length],
            "h" => ["x", "x", "y"][variant.length],
            "mv" => ["mx", "my", "mz"][variant.length],
            "mh" => ["mx", "mx", "my"][variant.length],
            _ => name,
        };
        for kind in table.classes.get(name).expect(name) {
            kinds.push(format!("Kind::{kind}.bit()"));
            if variant.scheme == "Evex"
                && matches!(kind.as_str(), "Xmm" | "Ymm" | "IndexXmm" | "IndexYmm")
            {
                kinds.push(format!("Kind::High{kind}.bit()"));
            }
        }
    }
    kinds.join(" | ")
}
