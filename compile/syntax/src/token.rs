//! Tokens, and constant sets of them.

use crate::{BinaryOp, LiteralKind};

macro_rules! tokens {
    (other { $($other:ident $other_text:literal)* } keywords { $($keyword:ident $keyword_text:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($other,)*
            $($keyword,)*
        }

        impl Kind {
            /// What a message calls the token.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$other => $other_text,)*
                    $(Self::$keyword => concat!("keyword ", $keyword_text),)*
                }
            }

            #[inline]
            pub fn of_word(word: &str) -> Self {
                match word {
                    $($keyword_text => Self::$keyword,)*
                    _ => Self::Name,
                }
            }
        }
    };
}

tokens! {
    other {
        Eof "EOF"  Name "name"  Literal "literal"
        Operator "op"  OpAssign "op="  IncDec "opop"  Not "!"  Tilde "~"
        Assign "="  Define ":="  Arrow "<-"
        LParen "("  LBracket "["  LBrace "{"  RParen ")"  RBracket "]"  RBrace "}"
        Comma "comma"  Semi "semicolon or newline"  Colon ":"  Dot "."  Dots "..."
    }
    keywords {
        Break "break"  Case "case"  Chan "chan"  Const "const"  Continue "continue"  Default "default"
        Defer "defer"  Else "else"  Fallthrough "fallthrough"  For "for"  Func "func"  Go "go"  Goto "goto"
        If "if"  Import "import"  Interface "interface"  Map "map"  Package "package"  Range "range"
        Return "return"  Select "select"  Struct "struct"  Switch "switch"  Type "type"  Var "var"
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    /// For `Operator`, `OpAssign` and `IncDec`.
    pub op: BinaryOp,
    /// For `Literal`, as is `malformed`.
    pub literal: LiteralKind,
    pub malformed: bool,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct KindSet(u64);

impl KindSet {
    pub const fn of(mut kinds: &[Kind]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = kinds {
            bits |= 1 << *first as u8;
            kinds = rest;
        }
        Self(bits)
    }

    #[inline]
    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 != 0
    }
}
