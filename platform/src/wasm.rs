//! What the assembler, the compiler and the linker agree on for WebAssembly.
//!
//! A function's symbol holds its type, in the module's encoding, and then its body. Each relocation
//! covers one byte, which the linker replaces by as many as the number takes.

/// A pc is a function's number, shifted by this, plus a place in the function.
pub const PLACE_BITS: u32 = 16;
/// A function's entry, and each of its calls and checks, is a site with two pcs. The pc at its end
/// must not be the next function's first.
pub const MAX_SITES: u32 = (1 << (PLACE_BITS - 1)) - 1;
/// The first byte of a function's type, and so of its symbol.
pub const FUNCTION_TYPE: u8 = 0x60;

/// A call of an undefined symbol with this prefix is one of the host. See [`Import`].
pub const IMPORT_PREFIX: &str = "go:wasmimport ";
/// A function with this prefix is exported under the rest of its name.
pub const EXPORT_PREFIX: &str = "go:wasmexport ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ValueType {
    I32 = 0x7f,
    I64 = 0x7e,
    F32 = 0x7d,
    F64 = 0x7c,
}

use ValueType::*;

impl ValueType {
    pub const ALL: [ValueType; 4] = [I32, I64, F32, F64];

    pub fn name(self) -> &'static str {
        ["I32", "I64", "F32", "F64"][self.index()]
    }

    /// Its place in [`ALL`](Self::ALL).
    pub fn index(self) -> usize {
        usize::from(I32 as u8 - self as u8)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.name() == name)
    }

    pub fn from_byte(byte: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|&ty| ty as u8 == byte)
    }
}

/// Every Go function takes its caller's SP and the pc to return to. It gives back that SP, or 0 to
/// make its caller return too, because another goroutine is to run or the stack has moved.
///
/// To resume a function, its SP is put in the global. It is then called with 0 and a site.
pub const GO_PARAMS: &[ValueType] = &[I32, I64];
pub const GO_RESULTS: &[ValueType] = &[I32];

/// The types that code may name by number: that of Go functions, and that of a block which yields
/// the two operands of a failed bounds check and a code.
pub const FIXED_TYPES: [(&[ValueType], &[ValueType]); 2] =
    [(GO_PARAMS, GO_RESULTS), (&[], &[I64, I64, I32])];
pub const GO_TYPE: u32 = 0;
pub const BOUNDS_TYPE: u32 = 1;

/// The module's globals, as assembly names them.
pub const GLOBALS: [(&str, ValueType); 8] = [
    ("SP", I32),
    ("CTXT", I64),
    ("g", I64),
    ("RET0", I64),
    ("RET1", I64),
    ("RET2", I64),
    ("RET3", I64),
    ("PAUSE", I32),
];
/// Only assembly and the host keep this one up to date.
pub const SP: u32 = 0;
pub const CONTEXT: u32 = 1;
pub const G: u32 = 2;
/// One more `I32`, which has no name: how many pages of memory the runtime has yet to ask for.
pub const SPARE_PAGES: u32 = GLOBALS.len() as u32;

/// A function of the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import<'a> {
    pub module: &'a str,
    pub name: &'a str,
    pub params: Vec<ValueType>,
    pub results: Vec<ValueType>,
}

impl<'a> Import<'a> {
    /// Such as `go:wasmimport env add (I32,I32) (I32)`.
    pub fn symbol(&self) -> String {
        let [params, results] = [&self.params, &self.results]
            .map(|types| types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(","));
        format!("{IMPORT_PREFIX}{} {} ({params}) ({results})", self.module, self.name)
    }

    pub fn from_symbol(symbol: &'a str) -> Option<Self> {
        let types = |list: &str| -> Option<Vec<_>> {
            let list = list.strip_prefix('(')?.strip_suffix(')')?;
            list.split_terminator(',').map(ValueType::from_name).collect()
        };
        let words: Vec<_> = symbol.strip_prefix(IMPORT_PREFIX)?.split(' ').collect();
        let [module, name, params, results] = words[..] else { return None };
        Some(Self { module, name, params: types(params)?, results: types(results)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_read_back_from_its_symbol() {
        let import = Import { module: "env", name: "a.b", params: vec![I32, F64], results: vec![] };
        assert_eq!(import.symbol(), "go:wasmimport env a.b (I32,F64) ()");
        assert_eq!(Import::from_symbol(&import.symbol()), Some(import));
        assert_eq!(Import::from_symbol("go:wasmimport env f (I8) ()"), None);
    }
}
