//! What a compiler or assembler says about one symbol.

use crate::{FileId, FuncFlags, FuncId, RelocKind, Sym, SymFlags, SymKind};

/// A symbol's contents and attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub sym: Sym,
    pub kind: SymKind,
    pub flags: SymFlags,
    /// At least `data.len()`. The bytes past `data` are zero.
    pub size: u64,
    /// A power of two, or 0 to let the linker choose by size (up to 32).
    pub align: u32,
    pub data: Vec<u8>,
    /// In any order. Those at one offset keep their order.
    pub relocs: Vec<Reloc>,
    /// The type descriptor of a variable, from which the linker learns where its pointers are.
    pub go_type: Option<Sym>,
    pub function: Option<Box<Function>>,
}

impl Definition {
    /// An empty symbol.
    pub fn new(sym: Sym, kind: SymKind) -> Self {
        Self::with_data(sym, kind, Vec::new())
    }

    /// A symbol that is exactly as large as `data`.
    pub fn with_data(sym: Sym, kind: SymKind, data: Vec<u8>) -> Self {
        let size = data.len() as u64;
        let flags = SymFlags::empty();
        Self {
            sym,
            kind,
            flags,
            size,
            align: 0,
            data,
            relocs: Vec::new(),
            go_type: None,
            function: None,
        }
    }

    /// Stands for a function that exists only inlined, so that inline trees can name it. A real
    /// Dupok copy replaces it.
    pub fn inlined_only(sym: Sym, id: FuncId, start_line: i32) -> Self {
        let function = Some(Box::new(Function { id, start_line, ..Function::default() }));
        Self { flags: SymFlags::DUPOK, function, ..Self::new(sym, SymKind::Text) }
    }

    /// Stores `bytes` at `offset`, growing the symbol as needed.
    pub fn write_bytes(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        if self.data.len() < end {
            self.data.resize(end, 0);
        }
        self.data[offset..end].copy_from_slice(bytes);
        self.size = self.size.max(end as u64);
    }

    /// Adds a relocation, growing the symbol to hold the field that it patches.
    pub fn write_reloc(&mut self, reloc: Reloc) {
        if reloc.size > 0 {
            self.write_bytes(reloc.offset as usize, &[0; 8][..usize::from(reloc.size)]);
        }
        self.relocs.push(reloc);
    }
}

/// A field that the linker fills in, or with size 0 a note to the linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reloc {
    pub offset: u32,
    pub size: u8,
    pub kind: RelocKind,
    /// A weak relocation does not keep its target alive.
    pub weak: bool,
    pub target: Option<Sym>,
    pub addend: i64,
}

impl Reloc {
    pub fn new(kind: RelocKind, offset: u32, size: u8, target: Sym, addend: i64) -> Self {
        Self { offset, size, kind, weak: false, target: Some(target), addend }
    }

    /// A pointer to `target + addend`.
    pub fn addr(offset: u32, target: Sym, addend: i64) -> Self {
        Self::new(RelocKind::Addr, offset, 8, target, addend)
    }

    /// The 32-bit offset of `target` in its section: a `NameOff`, `TypeOff` or `TextOff`.
    pub fn section_offset(offset: u32, target: Sym) -> Self {
        Self::new(RelocKind::AddrOff, offset, 4, target, 0)
    }

    /// A relocation that patches nothing, such as [`RelocKind::UseIface`].
    pub fn marker(kind: RelocKind, target: Sym, addend: i64) -> Self {
        Self::new(kind, 0, 0, target, addend)
    }

    #[must_use]
    pub fn weak(self) -> Self {
        Self { weak: true, ..self }
    }
}

/// What the runtime needs to know about a function. Tables come from [`crate::PcTableBuilder`];
/// `None` is -1 throughout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// Bytes of arguments and results, or [`crate::tuco_platform::frame::ARGS_SIZE_UNKNOWN`].
    pub args: i32,
    /// Bytes of frame.
    pub locals: i32,
    pub id: FuncId,
    pub flags: FuncFlags,
    /// The line of the `func` keyword or `TEXT` directive.
    pub start_line: i32,
    /// The file of that line. Only [`crate::anchors`] records it.
    pub start_file: Option<FileId>,
    pub pcsp: Option<Sym>,
    /// The file from each pc on, by rising pc and starting at 0. The writer encodes it, since it
    /// numbers the files.
    pub pcfile: Vec<(u32, FileId)>,
    pub pcline: Option<Sym>,
    /// Indexes into `inline_tree`.
    pub pcinline: Option<Sym>,
    /// By `tuco_platform::frame::PCDATA_*`. The linker puts `pcinline` in its slot.
    pub pcdata: Vec<Option<Sym>>,
    /// By `tuco_platform::frame::FUNCDATA_*`. The linker puts `inline_tree` in its slot.
    pub funcdata: Vec<Option<Sym>>,
    pub inline_tree: Vec<InlinedCall>,
}

/// One call that was replaced by the callee's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlinedCall {
    /// The index of the inlined call that contains this one, or -1.
    pub parent: i32,
    /// Where the call is written.
    pub file: FileId,
    pub line: i32,
    /// Some object of the program must define it with a [`Function`].
    pub callee: Sym,
    /// The offset of an instruction whose position is that of the call.
    pub parent_pc: u32,
}
