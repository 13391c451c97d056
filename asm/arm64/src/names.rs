//! The names of system registers and operations. Few files have any, so their table is read as text.

use std::fmt;

const TABLE: &str = include_str!("../table/names.txt");

/// Where a name first stands in the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Name(u16);

/// What an instruction does with a name.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Read,
    Written,
    State,
    Tlbi,
    Dc,
    Prefetch,
    Range,
    Target,
}

struct Entry {
    section: &'static str,
    text: &'static str,
    mark: &'static str,
    /// op0, op1, CRn, CRm and op2, where a system instruction has them.
    bits: u32,
}

const OP2_SHIFT: u32 = 5;

fn entries() -> impl Iterator<Item = Entry> {
    let mut section = "";
    TABLE.lines().filter(|line| !line.starts_with('#')).flat_map(move |line| {
        if line.starts_with('[') {
            section = line.trim_matches(['[', ']']);
        }

        let mut words = line.split_whitespace();
        let number = |(shift, word): (u32, &str)| word.parse().unwrap_or(0u32) << shift;
        let row: u32 = [19, 16, 12, 8].into_iter().zip(&mut words).map(number).sum();
        let names = (0..).zip(words).filter(|&(_, word)| word != "-");
        names.map(move |(op2, word)| {
            let (text, mark) = word.split_once(':').unwrap_or((word, ""));
            Entry { section, text, mark, bits: row | op2 << OP2_SHIFT }
        })
    })
}

impl Name {
    pub(crate) fn parse(text: &str) -> Option<Name> {
        entries().position(|entry| entry.text == text).map(|position| Name(position as u16))
    }

    fn text(self) -> &'static str {
        entries().nth(self.0.into()).expect("a name is in the table").text
    }

    /// Whether it takes a constant, and no register.
    pub(crate) fn is_only_state(self) -> bool {
        self.encode(Use::Written, 2).is_err()
    }

    /// Its bits in an instruction of so many operands.
    pub(crate) fn encode(self, how: Use, operands: usize) -> Result<u32, &'static str> {
        let section = match how {
            Use::Read | Use::Written => "register",
            Use::State => "state",
            Use::Tlbi => "tlbi",
            Use::Dc => "dc",
            Use::Prefetch => "prefetch",
            Use::Range => "range",
            Use::Target => "target",
        };
        let text = self.text();
        let entry = entries().find(|entry| entry.section == section && entry.text == text);
        let entry = entry.ok_or("illegal argument")?;

        match (how, entry.mark, operands) {
            (Use::Read, "w", _) => Err("system register is not readable"),
            (Use::Written, "r", _) => Err("system register is not writable"),
            (Use::Tlbi, "n", 2) => Err("extraneous register at operand 2"),
            (Use::Tlbi, "", 1) => Err("missing register at operand 2"),
            (Use::Prefetch | Use::Range, ..) => Ok(entry.bits >> OP2_SHIFT),
            _ => Ok(entry.bits),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text())
    }
}
