//! Expands the files in `table/` into the `Mnemonic` enum and the encoder's forms.

use std::fmt::Write;

use tuco_asm_table::{Row, Table};

fn main() {
    tuco_asm_table::build(&["integer", "memory", "float", "vector"], forms);
}

fn forms(table: &Table) -> String {
    let mut out = String::from("static FORMS: &[&[Form]] = &[\n");
    for (name, rows) in &table.mnemonics {
        let forms: Vec<_> = rows.iter().map(|row| form(row, table)).collect();
        writeln!(out, "&[{}], // {name}", forms.join(",\n")).unwrap();
    }
    out + "];\n"
}

fn form(row: &Row, table: &Table) -> String {
    let mut bits = 0;
    let mut shapes = Vec::new();
    let mut sizing = "None";
    let mut is_half = false;

    // The second column, which has roles on other machines, has the form's own bits.
    for word in row.roles.split_whitespace().chain(row.words.iter().map(String::as_str)) {
        match word {
            "N" => sizing = "Width",
            "q" => sizing = "Length",
            "size" => sizing = "Integer",
            "sz" => sizing = "Float",
            "lane" => sizing = "Lane",
            "listed" => sizing = "List",
            "unshifted" => sizing = "Unshifted",
            "half" => is_half = true,
            _ => match word.strip_prefix("T=") {
                Some(name) => {
                    shapes = table.classes.get(name).cloned().unwrap_or(vec![name.into()])
                }
                None => bits ^= u32::from_str_radix(word, 16).expect(word),
            },
        }
    }

    let fields: Vec<_> =
        row.operands.iter().map(|name| field(name.trim_end_matches('?'))).collect();
    let fields = fields.join(", ");
    let optional = row.operands.iter().position(|name| name.ends_with('?'));
    let shapes: String = shapes.iter().map(|shape| format!("Shape::{shape},")).collect();
    format!(
        "Form {{ bits: {bits:#x}, fields: &[{fields}], optional: {optional:?}, shapes: &[{shapes}], \
         sizing: Sizing::{sizing}, is_half: {is_half} }}"
    )
}

/// What a register's number is multiplied by to put it in each of the named fields.
fn places(letters: &str) -> Option<u32> {
    let place = |letter| match letter {
        'd' => Some(1),
        'n' => Some(1 << 5),
        'a' => Some(1 << 10),
        'm' => Some(1 << 16),
        _ => None,
    };
    letters.chars().map(place).sum()
}

fn field(name: &str) -> String {
    let simple = match name {
        "zr" => "Register(Zero)",
        "ds" => "Register(Stack(1))",
        "ns" => "Register(Stack(32))",
        "m<<" => "Register(Shifted { may_rotate: false })",
        "m@>" => "Register(Shifted { may_rotate: true })",
        "mx" => "Register(Extended)",
        "status" => "Register(Status)",
        "pair" => "Register(Pair { bank: Bank::General, is_loaded: false })",
        "loaded" => "Register(Pair { bank: Bank::General, is_loaded: true })",
        "fpair" => "Register(Pair { bank: Bank::Float, is_loaded: false })",
        "floaded" => "Register(Pair { bank: Bank::Float, is_loaded: true })",
        "evend" => "Register(EvenPair(0))",
        "evenm" => "Register(EvenPair(16))",

        "0" => "Number(Unsigned { bits: 0, shift: 0 })",
        "u12" => "Number(Addend)",
        "mask" => "Number(Mask)",
        "~mask" => "Number(InvertedMask)",
        "u16<<" => "Number(Halfword)",
        "left" => "Number(Left)",
        "right" => "Number(Right)",
        "immr" => "Number(BitNumber(16))",
        "imms" => "Number(BitNumber(10))",
        "-immr" => "Number(InsertedAt)",
        "width" => "Number(InsertedWidth)",
        "end" => "Number(ExtractedWidth)",
        "bit" => "Number(TestedBit)",
        "sys" => "Number(SystemOperation)",
        "range" => "Number(RangeOperation)",
        "byte" => "Number(Byte)",
        "index" => "Number(ByteIndex)",
        "Vleft" => "Number(LanesLeft)",
        "Vright" => "Number(LanesRight)",
        "float" => "Float",
        "0.0" => "FloatZero",

        "mem" => "Address(Single)",
        "pairmem" => "Address(Double)",
        "vmem" => "Address(Structures)",
        "(n)" => "Address(Base)",

        "En" => "Lanes(Element { shift: 5, sets_length: false })",
        "Eq" => "Lanes(Element { shift: 5, sets_length: true })",
        "Ed" => "Lanes(Element { shift: 0, sets_length: false })",
        "E4" => "Lanes(SecondElement)",
        "Et" => "Lanes(TransferredElement)",
        "list" => "Lanes(List(None))",
        "table" => "Lanes(Lookup)",

        "cond" => "Condition",
        "!cond" => "NegatedCondition",
        "label" => "Label",
        "callee" => "Callee",
        _ => return format!("Field::{}", parameterized(name).expect(name)),
    };
    format!("Field::{simple}")
}

fn parameterized(name: &str) -> Option<String> {
    if let Some(places) = places(name) {
        return Some(format!("Register(Plain(Bank::General, {places}))"));
    }
    if let Some(count) = name.strip_prefix("list") {
        return Some(format!("Lanes(List(Some({count})))"));
    }

    let (first, rest) = name.split_at(1);
    Some(match first {
        "f" => format!("Register(Plain(Bank::Float, {}))", places(rest)?),
        "v" => format!("Register(Plain(Bank::Vector, {}))", places(rest)?),
        "V" => format!("Lanes(Whole({}))", places(rest)?),
        "W" => format!("Lanes(Widened({}))", places(rest)?),
        "u" => {
            let (bits, shift) = rest.split_once('@')?;
            format!("Number(Unsigned {{ bits: {bits}, shift: {shift} }})")
        }
        _ => {
            let (initial, rest) = rest.strip_suffix(']')?.split_at(1);
            format!("Name(Use::{}{rest})", initial.to_uppercase())
        }
    })
}
