//! The symbols and source file names of one object. Any thread may add to them.

use std::borrow::Cow;
use std::fmt::Write;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU16, Ordering};

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{Abi, Reloc, SymFlags, tagged_hash};

/// Stands between the name of a [namesake](Symbols::namesake) and its hash.
const NAMESAKE_MARK: char = '#';

/// A symbol. Its number depends on thread timing, so it has no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sym(NonZeroU32);

impl Sym {
    /// A small number for side tables, below [`Symbols::len`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A source file name, as tracebacks print it. Its number depends on thread timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);

impl FileId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an anonymous read-only symbol holds. Equal bytes of different kinds stay apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContentKind {
    /// The bytes of a string.
    String,
    /// An operand such as a float, aligned to its size (up to 16).
    Constant,
    /// Other read-only data, aligned to the largest of 8, 4, 2 and 1 that divides its size.
    ReadOnly,
    /// An encoded `abi.Name` or import path.
    TypeName,
    /// A pointer mask.
    GcBits,
    /// Funcdata with 32-bit fields: stack maps, stack objects, wrapper information.
    Funcdata,
    /// Funcdata of bytes or varints: argument layout and liveness, open-coded defers.
    FuncdataBytes,
    /// Made by [`crate::PcTableBuilder`].
    PcTable,
}

impl ContentKind {
    pub(crate) const COUNT: usize = Self::PcTable as usize + 1;

    /// The name in the object. Linkers group read-only symbols by these prefixes.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::String => "go:string.",
            Self::Constant => "$const.",
            Self::ReadOnly => "go:rodata.",
            Self::TypeName => "type:.namedata.",
            Self::GcBits => "runtime.gcbits.",
            Self::Funcdata | Self::FuncdataBytes => "gclocals·",
            Self::PcTable => "",
        }
    }

    /// Tags below 4 are those of names.
    pub(crate) fn hash(self, bytes: &[u8]) -> u128 {
        tagged_hash(4 + self as u64, bytes)
    }

    /// The alignment of a symbol of this kind and `size`.
    pub fn align(self, size: usize) -> u32 {
        match self {
            Self::String | Self::TypeName | Self::FuncdataBytes | Self::PcTable => 1,
            Self::Funcdata => 4,
            Self::GcBits => 8,
            Self::ReadOnly => 1 << size.trailing_zeros().min(3),
            Self::Constant => 1 << size.trailing_zeros().min(4),
        }
    }
}

pub(crate) struct Entry {
    /// Identifies the symbol in every object: a hash of its name and ABI, or of its content.
    pub hash: u128,
    /// No other object can mean this symbol: it is file-local, or content that points to such a
    /// symbol.
    pub private: bool,
    marks: AtomicU16,
    pub body: Body,
}

pub(crate) enum Body {
    Named { name: Box<str>, abi: Abi },
    Content { kind: ContentKind, bytes: Box<[u8]>, relocs: Box<[Reloc]> },
}

enum File {
    Plain(Box<str>),
    Labeled { plain: FileId, label: usize },
}

const SHARDS: usize = 16;

/// Interns the symbols that one object defines or refers to.
#[derive(Default)]
pub struct Symbols {
    entries: boxcar::Vec<Entry>,
    shards: [Mutex<HashTable<(u64, Sym)>>; SHARDS],
    files: boxcar::Vec<File>,
    file_ids: Mutex<FxHashMap<Box<str>, FileId>>,
    labeled_files: Mutex<FxHashMap<usize, FileId>>,
}

impl Symbols {
    /// The symbol that the whole program knows by this name and ABI.
    pub fn named(&self, name: &str, abi: Abi) -> Sym {
        self.intern_name(name, abi, false)
    }

    /// A Go function.
    pub fn func(&self, name: &str) -> Sym {
        self.named(name, Abi::Internal)
    }

    /// A variable or other data.
    pub fn data(&self, name: &str) -> Sym {
        self.named(name, Abi::Abi0)
    }

    /// A symbol that only this object can see: `name<>` in assembly.
    pub fn file_local(&self, name: &str, abi: Abi) -> Sym {
        self.intern_name(name, abi, true)
    }

    /// One of several file-local functions that the object calls `name`. Until it is written,
    /// `identity` tells them apart.
    pub fn namesake(&self, name: &str, identity: &str) -> Sym {
        let hash = xxhash_rust::xxh3::xxh3_128(identity.as_bytes());
        self.file_local(&format!("{name}{NAMESAKE_MARK}{hash:032x}"), Abi::Internal)
    }

    /// The name that an object gives `sym`.
    pub(crate) fn written_name(&self, sym: Sym) -> &str {
        let name = self.name(sym);
        match name.rsplit_once(NAMESAKE_MARK).filter(|_| self.is_file_local(sym)) {
            Some((shared, hash)) if hash.len() == 32 => shared,
            _ => name,
        }
    }

    /// File-local data that belongs to the function `owner` alone. A file-local function may have
    /// the name of a global one, so their parts are named apart.
    pub fn part_of(&self, owner: Sym, suffix: &str) -> Sym {
        let mark = if self.is_file_local(owner) { "..local" } else { "" };
        self.file_local(&[self.name(owner), mark, suffix].concat(), Abi::Abi0)
    }

    /// A read-only symbol holding `bytes`. It needs no definition, and is written only if something
    /// refers to it.
    pub fn content(&self, kind: ContentKind, bytes: &[u8]) -> Sym {
        self.content_with_relocs(kind, bytes, &[])
    }

    /// Like [`content`](Self::content), for bytes that point to other symbols.
    pub fn content_with_relocs(&self, kind: ContentKind, bytes: &[u8], relocs: &[Reloc]) -> Sym {
        let mut hash = kind.hash(bytes);
        let mut private = false;
        for reloc in relocs {
            let target = reloc.target.map(|sym| self.entry(sym));
            private |= target.is_some_and(|target| target.private);
            let fields = u128::from(reloc.addend as u64) << 64
                | u128::from(reloc.offset) << 32
                | u128::from(u32::from_le_bytes([
                    reloc.kind as u8,
                    reloc.size,
                    reloc.weak.into(),
                    0,
                ]));
            let words =
                [hash, target.map_or(0, |target| target.hash), fields].map(u128::to_le_bytes);
            hash = tagged_hash(u64::MAX, words.as_flattened());
        }
        self.intern(hash, private, || Body::Content {
            kind,
            bytes: bytes.into(),
            relocs: relocs.into(),
        })
    }

    /// The bytes of a string constant.
    pub fn string(&self, bytes: &[u8]) -> Sym {
        self.content(ContentKind::String, bytes)
    }

    /// `$f64.<bits>`.
    pub fn float64(&self, value: f64) -> Sym {
        self.content(ContentKind::Constant, &value.to_le_bytes())
    }

    /// `$f32.<bits>`.
    pub fn float32(&self, value: f32) -> Sym {
        self.content(ContentKind::Constant, &value.to_le_bytes())
    }

    /// Adds flags that hold whether this object defines `sym` or only refers to it: `LINKNAME`,
    /// `USED_IN_IFACE`.
    pub fn mark(&self, sym: Sym, flags: SymFlags) {
        self.entry(sym).marks.fetch_or(flags.bits(), Ordering::Relaxed);
    }

    pub fn marks(&self, sym: Sym) -> SymFlags {
        SymFlags::from_bits_retain(self.entry(sym).marks.load(Ordering::Relaxed))
    }

    /// The name of a named symbol; for content, only the prefix of its kind.
    pub fn name(&self, sym: Sym) -> &str {
        match &self.entry(sym).body {
            Body::Named { name, .. } => name,
            Body::Content { kind, .. } => kind.prefix(),
        }
    }

    /// A name for listings, which for content spells out the bytes or their hash.
    pub fn display_name(&self, sym: Sym) -> Cow<'_, str> {
        let entry = self.entry(sym);
        let Body::Content { kind, bytes, .. } = &entry.body else { return self.name(sym).into() };
        match (kind, bytes.len()) {
            (ContentKind::String, ..=100) => format!("go:string.{}", tuco_text::quote(bytes)),
            (ContentKind::Constant, 4) => hex("$f32.", bytes.iter().rev()),
            (ContentKind::Constant, 8) => hex("$f64.", bytes.iter().rev()),
            (ContentKind::GcBits, ..=32) => hex(kind.prefix(), bytes.iter()),
            _ => format!("{}{:032x}", kind.prefix(), entry.hash),
        }
        .into()
    }

    pub fn abi(&self, sym: Sym) -> Abi {
        match self.entry(sym).body {
            Body::Named { abi, .. } => abi,
            Body::Content { .. } => Abi::Abi0,
        }
    }

    pub fn is_file_local(&self, sym: Sym) -> bool {
        self.entry(sym).private
    }

    /// The kind, bytes and relocations of a content symbol, or `None` for a named one.
    pub fn content_of(&self, sym: Sym) -> Option<(ContentKind, &[u8], &[Reloc])> {
        match &self.entry(sym).body {
            Body::Named { .. } => None,
            Body::Content { kind, bytes, relocs } => Some((*kind, bytes, relocs)),
        }
    }

    /// A number that depends only on the symbol's name and ABI, or content. Sorting by it is
    /// deterministic.
    pub fn stable_hash(&self, sym: Sym) -> u128 {
        self.entry(sym).hash
    }

    /// Interns a file name, after `-trimpath` has been applied.
    pub fn file(&self, name: &str) -> FileId {
        let mut ids = self.file_ids.lock();
        if let Some(&id) = ids.get(name) {
            return id;
        }
        let id = FileId(self.files.push(File::Plain(name.into())) as u32);
        ids.insert(name.into(), id);
        id
    }

    /// Like [`file`](Self::file), but with an id for each label, so that the caller can tell later
    /// where a position came from. A label goes with one name. The object has each name once.
    pub fn labeled_file(&self, name: &str, label: usize) -> FileId {
        *self.labeled_files.lock().entry(label).or_insert_with(|| {
            FileId(self.files.push(File::Labeled { plain: self.file(name), label }) as u32)
        })
    }

    pub(crate) fn file_label(&self, file: FileId) -> Option<usize> {
        match self.files[file.index()] {
            File::Plain(_) => None,
            File::Labeled { label, .. } => Some(label),
        }
    }

    pub(crate) fn unlabeled(&self, file: FileId) -> FileId {
        match self.files[file.index()] {
            File::Plain(_) => file,
            File::Labeled { plain, .. } => plain,
        }
    }

    pub fn file_name(&self, file: FileId) -> &str {
        match &self.files[file.index()] {
            File::Plain(name) => name,
            File::Labeled { plain, .. } => self.file_name(*plain),
        }
    }

    /// How many symbols there are.
    pub fn len(&self) -> usize {
        self.entries.count()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn file_count(&self) -> usize {
        self.files.count()
    }

    #[inline]
    pub(crate) fn entry(&self, sym: Sym) -> &Entry {
        &self.entries[sym.index()]
    }

    fn intern_name(&self, name: &str, abi: Abi, private: bool) -> Sym {
        let hash = tagged_hash(abi as u64 | u64::from(private) << 1, name.as_bytes());
        self.intern(hash, private, || Body::Named { name: name.into(), abi })
    }

    /// Equal 128-bit hashes are taken for equal symbols, as the linker does for content.
    fn intern(&self, hash: u128, private: bool, body: impl FnOnce() -> Body) -> Sym {
        let short = hash as u64;
        let mut shard = self.shards[(hash >> 64) as usize % SHARDS].lock();
        if let Some(&(_, sym)) =
            shard.find(short, |&(other, sym)| other == short && self.entry(sym).hash == hash)
        {
            return sym;
        }
        let index =
            self.entries.push(Entry { hash, private, marks: AtomicU16::new(0), body: body() });
        let sym = Sym(NonZeroU32::MIN.saturating_add(index as u32));
        shard.insert_unique(short, (short, sym), |&(short, _)| short);
        sym
    }
}

fn hex<'a>(prefix: &str, bytes: impl Iterator<Item = &'a u8>) -> String {
    bytes.fold(prefix.to_owned(), |mut text, byte| {
        _ = write!(text, "{byte:02x}");
        text
    })
}
