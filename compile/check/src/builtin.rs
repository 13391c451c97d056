//! The built-in functions, with those of package `unsafe`.

macro_rules! builtins {
    ($($variant:ident $name:literal $least:literal $($variadic:ident)?,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Builtin { $($variant),* }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Builtin::$variant => $name),* }
            }

            /// The least number of arguments, and whether more may follow.
            pub fn arity(self) -> (usize, bool) {
                match self { $(Builtin::$variant => ($least, !stringify!($($variadic)?).is_empty())),* }
            }
        }
    };
}

builtins! {
    Append "append" 1 variadic,
    Cap "cap" 1,
    Clear "clear" 1,
    Close "close" 1,
    Complex "complex" 2,
    Copy "copy" 2,
    Delete "delete" 2,
    Imag "imag" 1,
    Len "len" 1,
    Make "make" 1 variadic,
    Max "max" 1 variadic,
    Min "min" 1 variadic,
    New "new" 1,
    Panic "panic" 1,
    Print "print" 0 variadic,
    Println "println" 0 variadic,
    Real "real" 1,
    Recover "recover" 0,
    Add "Add" 2,
    Alignof "Alignof" 1,
    Offsetof "Offsetof" 1,
    Sizeof "Sizeof" 1,
    Slice "Slice" 2,
    SliceData "SliceData" 1,
    String "String" 2,
    StringData "StringData" 1,
}

impl Builtin {
    pub fn is_unsafe(self) -> bool {
        self as u8 >= Builtin::Add as u8
    }

    /// Whether a call of it may stand alone as a statement.
    pub fn is_statement(self) -> bool {
        use Builtin::*;
        matches!(self, Clear | Close | Copy | Delete | Panic | Print | Println | Recover)
    }
}
