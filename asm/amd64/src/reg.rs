//! The machine's registers and Plan 9's pseudo-registers, with their names.

use std::fmt;

/// A register. Each [`Bank`] occupies a run of values, in hardware order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub(crate) u8);

/// A group of registers that instructions treat alike.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bank {
    /// `AX` to `R15`. Byte instructions take these too, and use their low bytes.
    General,
    /// `AL` to `R15B`.
    LowByte,
    /// `AH` to `BH`.
    HighByte,
    X87,
    Mmx,
    Mask,
    Xmm,
    Ymm,
    Zmm,
    Segment,
    Control,
    Debug,
    /// Descriptor tables, the machine status word and the task register.
    System,
    /// Bases that the assembler rewrites: [`Reg::TLS`], [`Reg::ARGS`] and [`Reg::LOCALS`].
    Pseudo,
    None,
}

enum Names {
    Listed(&'static [&'static str]),
    Numbered(&'static str, u8),
}

const GENERAL: [&str; 16] = [
    "AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14",
    "R15",
];
const LOW_BYTE: [&str; 16] = [
    "AL", "CL", "DL", "BL", "SPB", "BPB", "SIB", "DIB", "R8B", "R9B", "R10B", "R11B", "R12B",
    "R13B", "R14B", "R15B",
];

/// Each bank's first value and names.
const BANKS: [(Bank, u8, Names); 15] = [
    (Bank::General, 0, Names::Listed(&GENERAL)),
    (Bank::LowByte, 16, Names::Listed(&LOW_BYTE)),
    (Bank::HighByte, 32, Names::Listed(&["AH", "CH", "DH", "BH"])),
    (Bank::X87, 40, Names::Numbered("F", 8)),
    (Bank::Mmx, 48, Names::Numbered("M", 8)),
    (Bank::Mask, 56, Names::Numbered("K", 8)),
    (Bank::Xmm, 64, Names::Numbered("X", 32)),
    (Bank::Ymm, 96, Names::Numbered("Y", 32)),
    (Bank::Zmm, 128, Names::Numbered("Z", 32)),
    (Bank::Segment, 160, Names::Listed(&["ES", "CS", "SS", "DS", "FS", "GS"])),
    (Bank::Control, 176, Names::Numbered("CR", 16)),
    (Bank::Debug, 192, Names::Numbered("DR", 8)),
    (Bank::System, 200, Names::Listed(&["GDTR", "IDTR", "LDTR", "MSW", "TASK"])),
    (Bank::Pseudo, 208, Names::Listed(&["TLS", "FP", "SP"])),
    (Bank::None, 211, Names::Listed(&["NONE"])),
];

/// For each value, its row in `BANKS` and its place in that bank.
static PLACES: [(u8, u8); 256] = {
    let mut places = [(0, 0); 256];
    let (mut value, mut row) = (0, 0);
    while value < 256 {
        if row + 1 < BANKS.len() && BANKS[row + 1].1 as usize == value {
            row += 1;
        }
        places[value] = (row as u8, value as u8 - BANKS[row].1);
        value += 1;
    }
    places
};

macro_rules! constants {
    ($first:expr => $name:ident $($rest:ident)*) => {
        pub const $name: Reg = Reg($first);
        constants!($first + 1 => $($rest)*);
    };
    ($first:expr =>) => {};
}

impl Reg {
    constants!(0 => AX CX DX BX SP BP SI DI R8 R9 R10 R11 R12 R13 R14 R15 AL CL);
    constants!(32 => AH CH DH BH);
    constants!(64 => X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15);
    constants!(160 => ES CS SS DS FS GS);
    /// As a base, the thread-local slot that holds `g`.
    pub const TLS: Reg = Reg(208);
    /// As a base, the first stack argument: `name+0(FP)`.
    pub const ARGS: Reg = Reg(209);
    /// As a base, the end of the locals, which lie at negative offsets: `name-8(SP)`.
    pub const LOCALS: Reg = Reg(210);
    /// An absent base or index.
    pub const NONE: Reg = Reg(211);

    /// The general register with this hardware number.
    pub const fn general(number: u8) -> Reg {
        assert!(number < 16);
        Reg(number)
    }

    pub const fn xmm(number: u8) -> Reg {
        assert!(number < 32);
        Reg(64 + number)
    }

    pub const fn ymm(number: u8) -> Reg {
        assert!(number < 32);
        Reg(96 + number)
    }

    pub const fn bank(self) -> Bank {
        BANKS[PLACES[self.0 as usize].0 as usize].0
    }

    /// The number that encodings use.
    pub const fn number(self) -> u8 {
        let place = PLACES[self.0 as usize].1;
        if matches!(self.bank(), Bank::HighByte) { place + 4 } else { place }
    }

    /// Finds a register by name. `SP` is the hardware register.
    pub fn parse(name: &str) -> Option<Reg> {
        BANKS[..BANKS.len() - 1].iter().find_map(|(_, first, names)| {
            let place = match *names {
                Names::Listed(names) => names.iter().position(|listed| *listed == name)? as u8,
                Names::Numbered(prefix, count) => {
                    let digits = name
                        .strip_prefix(prefix)
                        .filter(|digits| *digits == "0" || !digits.starts_with('0'))?;
                    digits.parse().ok().filter(|&number| number < count)?
                }
            };
            Some(Reg(first + place))
        })
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (row, place) = PLACES[self.0 as usize];
        match BANKS[row as usize].2 {
            Names::Listed(names) => f.write_str(names[place as usize]),
            Names::Numbered(prefix, _) => write!(f, "{prefix}{place}"),
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
