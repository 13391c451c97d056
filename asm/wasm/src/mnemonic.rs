//! Every operation, with its opcode and the kind of immediate that follows it.

use std::fmt::{self, Display, Formatter};

/// What follows an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Immediate {
    Nothing,
    BlockType,
    /// A depth, a local, a global or a count.
    Index,
    Function,
    /// A type, and the one table.
    TypeAndTable,
    /// An offset to load from or store to, after the alignment.
    Access,
    /// The one memory, so many times.
    Memories(u8),
    Int32,
    Int64,
    Float32,
    Float64,
}

/// The prefix of two-byte opcodes.
pub(crate) const EXTENDED: u16 = 0xfc00;

/// A row gives an opcode and a kind of immediate, and the operations that are numbered from there.
macro_rules! operations {
    ($($first:literal $kind:expr => $($name:ident)+;)+ pseudo: $($(#[$doc:meta])* $pseudo:ident)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::upper_case_acronyms)]
        pub enum Mnemonic { $($($name,)+)+ $($(#[$doc])* $pseudo,)+ }

        const NAMES: &[(Mnemonic, &str)] = &[
            $($((Mnemonic::$name, stringify!($name)),)+)+
            $((Mnemonic::$pseudo, stringify!($pseudo)),)+
        ];

        /// Each row's first opcode, kind of immediate and length.
        const ROWS: &[(u16, Immediate, usize)] = {
            use Immediate::*;
            &[$(($first, $kind, [$(Mnemonic::$name),+].len()),)+]
        };
    };
}

operations! {
    0x00 Nothing => Unreachable Nop;
    0x02 BlockType => Block Loop If;
    0x05 Nothing => Else;
    0x0b Nothing => End;
    0x0c Index => Br BrIf BrTable;
    0x0f Nothing => Return;
    0x10 Function => Call;
    0x11 TypeAndTable => CallIndirect;
    0x1a Nothing => Drop Select;
    0x20 Index => LocalGet LocalSet LocalTee GlobalGet GlobalSet;
    0x28 Access => I32Load I64Load F32Load F64Load I32Load8S I32Load8U I32Load16S I32Load16U
        I64Load8S I64Load8U I64Load16S I64Load16U I64Load32S I64Load32U
        I32Store I64Store F32Store F64Store I32Store8 I32Store16 I64Store8 I64Store16 I64Store32;
    0x3f Memories(1) => CurrentMemory GrowMemory;
    0x41 Int32 => I32Const;
    0x42 Int64 => I64Const;
    0x43 Float32 => F32Const;
    0x44 Float64 => F64Const;
    0x45 Nothing => I32Eqz I32Eq I32Ne I32LtS I32LtU I32GtS I32GtU I32LeS I32LeU I32GeS I32GeU
        I64Eqz I64Eq I64Ne I64LtS I64LtU I64GtS I64GtU I64LeS I64LeU I64GeS I64GeU
        F32Eq F32Ne F32Lt F32Gt F32Le F32Ge F64Eq F64Ne F64Lt F64Gt F64Le F64Ge;
    0x67 Nothing => I32Clz I32Ctz I32Popcnt I32Add I32Sub I32Mul I32DivS I32DivU I32RemS I32RemU
        I32And I32Or I32Xor I32Shl I32ShrS I32ShrU I32Rotl I32Rotr;
    0x79 Nothing => I64Clz I64Ctz I64Popcnt I64Add I64Sub I64Mul I64DivS I64DivU I64RemS I64RemU
        I64And I64Or I64Xor I64Shl I64ShrS I64ShrU I64Rotl I64Rotr;
    0x8b Nothing => F32Abs F32Neg F32Ceil F32Floor F32Trunc F32Nearest F32Sqrt
        F32Add F32Sub F32Mul F32Div F32Min F32Max F32Copysign;
    0x99 Nothing => F64Abs F64Neg F64Ceil F64Floor F64Trunc F64Nearest F64Sqrt
        F64Add F64Sub F64Mul F64Div F64Min F64Max F64Copysign;
    0xa7 Nothing => I32WrapI64 I32TruncF32S I32TruncF32U I32TruncF64S I32TruncF64U
        I64ExtendI32S I64ExtendI32U I64TruncF32S I64TruncF32U I64TruncF64S I64TruncF64U
        F32ConvertI32S F32ConvertI32U F32ConvertI64S F32ConvertI64U F32DemoteF64
        F64ConvertI32S F64ConvertI32U F64ConvertI64S F64ConvertI64U F64PromoteF32;
    0xbc Nothing => I32ReinterpretF32 I64ReinterpretF64 F32ReinterpretI32 F64ReinterpretI64;
    0xc0 Nothing => I32Extend8S I32Extend16S I64Extend8S I64Extend16S I64Extend32S;
    0xfc00 Nothing => I32TruncSatF32S I32TruncSatF32U I32TruncSatF64S I32TruncSatF64U
        I64TruncSatF32S I64TruncSatF32U I64TruncSatF64S I64TruncSatF64U;
    0xfc0a Memories(2) => MemoryCopy;
    0xfc0b Memories(1) => MemoryFill;

    pseudo:
    // Only in final code.
    /// One depth of the `BrTable` before it. The last is the default, which that does not count.
    Case
    /// These three declare the function's type and locals.
    PARAM RESULT LOCALS
    /// Takes the next two pcs: one for a call, and one to return to.
    SITE
    /// Says at which pc a recovered panic goes on.
    RECOVERY

    // Only in Go's dialect.
    Get Set Tee Not MOVB MOVH MOVW MOVD CALL CALLNORESUME JMP RET RETUNWIND UNDEF

    // Directives.
    NOP LABEL PCDATA FUNCDATA PCSP
}

/// By mnemonic, up to the first that the machine does not have.
const ENCODINGS: [(u16, Immediate); Mnemonic::Case as usize] = {
    let mut encodings = [(0, Immediate::Nothing); Mnemonic::Case as usize];
    let (mut row, mut next) = (0, 0);
    while row < ROWS.len() {
        let (first, kind, length) = ROWS[row];
        let mut nth = 0;
        while nth < length {
            encodings[next + nth] = (first + nth as u16, kind);
            nth += 1;
        }
        next += length;
        row += 1;
    }
    encodings
};

impl Mnemonic {
    pub fn parse(word: &str) -> Option<Self> {
        NAMES.iter().find(|row| row.1 == word).map(|row| row.0)
    }

    /// The inverse of `as u16`.
    pub fn from_number(number: u16) -> Self {
        NAMES[usize::from(number)].0
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    #[inline]
    pub(crate) fn encoding(self) -> Option<(u16, Immediate)> {
        ENCODINGS.get(self as usize).copied()
    }

    pub(crate) fn is_load(self) -> bool {
        (Self::I32Load as u16..=Self::I64Load32U as u16).contains(&(self as u16))
    }

    pub(crate) fn is_store(self) -> bool {
        (Self::I32Store as u16..=Self::I64Store32 as u16).contains(&(self as u16))
    }

    /// The logarithm of the bytes that a load or a store touches.
    pub(crate) fn log_size(self) -> u8 {
        use Mnemonic::*;
        match self {
            I32Load8S | I32Load8U | I64Load8S | I64Load8U | I32Store8 | I64Store8 => 0,
            I32Load16S | I32Load16U | I64Load16S | I64Load16U | I32Store16 | I64Store16 => 1,
            I64Load | F64Load | I64Store | F64Store => 3,
            _ => 2,
        }
    }

    /// The comparison of integers that gives the opposite answer.
    pub fn opposite(self) -> Option<Self> {
        use Mnemonic::*;
        #[rustfmt::skip]
        const PAIRS: [[Mnemonic; 2]; 10] = [
            [I32Eq, I32Ne], [I32LtS, I32GeS], [I32LtU, I32GeU], [I32GtS, I32LeS], [I32GtU, I32LeU],
            [I64Eq, I64Ne], [I64LtS, I64GeS], [I64LtU, I64GeU], [I64GtS, I64LeS], [I64GtU, I64LeU],
        ];
        let [first, second] = PAIRS.into_iter().find(|pair| pair.contains(&self))?;
        Some(if self == first { second } else { first })
    }
}

impl Display for Mnemonic {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
