//! The names of instructions, which the build script collects from `table/`.

include!(concat!(env!("OUT_DIR"), "/mnemonics.rs"));

macro_rules! conditions {
    ($($(#[$doc:meta])* $name:ident: $jump:ident $set:ident $move32:ident $move64:ident,)*) => {
        /// A test of the flags, in hardware order. After `CMPQ a, b`, `Lt` means `a < b`.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Condition { $($(#[$doc])* $name),* }

        impl Condition {
            const ALL: [Condition; 16] = [$(Self::$name),*];

            pub fn jump(self) -> Mnemonic {
                [$(Mnemonic::$jump),*][self as usize]
            }

            pub fn set(self) -> Mnemonic {
                [$(Mnemonic::$set),*][self as usize]
            }

            pub fn move32(self) -> Mnemonic {
                [$(Mnemonic::$move32),*][self as usize]
            }

            pub fn move64(self) -> Mnemonic {
                [$(Mnemonic::$move64),*][self as usize]
            }
        }
    };
}

conditions! {
    /// Overflow set.
    Os: JOS SETOS CMOVLOS CMOVQOS,
    Oc: JOC SETOC CMOVLOC CMOVQOC,
    /// Carry set: unsigned less.
    Cs: JCS SETCS CMOVLCS CMOVQCS,
    Cc: JCC SETCC CMOVLCC CMOVQCC,
    Eq: JEQ SETEQ CMOVLEQ CMOVQEQ,
    Ne: JNE SETNE CMOVLNE CMOVQNE,
    /// Lower or same: unsigned less or equal.
    Ls: JLS SETLS CMOVLLS CMOVQLS,
    Hi: JHI SETHI CMOVLHI CMOVQHI,
    /// Minus.
    Mi: JMI SETMI CMOVLMI CMOVQMI,
    Pl: JPL SETPL CMOVLPL CMOVQPL,
    /// Parity set: unordered.
    Ps: JPS SETPS CMOVLPS CMOVQPS,
    Pc: JPC SETPC CMOVLPC CMOVQPC,
    Lt: JLT SETLT CMOVLLT CMOVQLT,
    Ge: JGE SETGE CMOVLGE CMOVQGE,
    Le: JLE SETLE CMOVLLE CMOVQLE,
    Gt: JGT SETGT CMOVLGT CMOVQGT,
}

impl Condition {
    #[must_use]
    pub fn negate(self) -> Condition {
        Self::ALL[self as usize ^ 1]
    }
}
