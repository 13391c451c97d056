//! Reads one record into the stores of a compilation.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;
use tuco_base::{Id, Name, Pos};
use tuco_ir::{Body, FuncId, Funcs, Linkage, Summary};
use tuco_types::{Declaration, ObjectId, PackageId, TypeId, Types};

use crate::encode::NEW_TYPE;
use crate::importer::{Import, Importer};
use crate::record::{self, FileName, Head, Tag};
use crate::table::{Key, Table};
use crate::wire::{Reader, Wire, unzigzag};

/// The records of one import, and where to put what they hold.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub importer: &'a Importer,
    pub import: &'a Import,
    pub table: Table<'a>,
    pub types: &'a Types,
}

impl<'a> Source<'a> {
    /// A decoder that stands after the record's tag.
    pub fn open(&self, record: u32) -> (u8, Decoder<'a>) {
        let (dependencies, mut reader) = record::split(self.table.row(record).bytes);
        let tag = reader.byte();
        let (spelt_types, last_pos, funcs, body) = Default::default();
        (tag, Decoder { source: *self, dependencies, reader, spelt_types, last_pos, funcs, body })
    }

    /// The id of what a record names, which `decode` makes the first time. Threads that race get
    /// the same id.
    fn resolve<I: Id>(&self, record: u32, decode: impl FnOnce(Decoder<'a>) -> I) -> I {
        let slot = &self.import.resolved[record as usize];
        if let Some(index) = slot.load(Ordering::Acquire).checked_sub(1) {
            return I::new(index as usize);
        }
        let id = decode(self.open(record).1);
        slot.store(id.index() as u32 + 1, Ordering::Release);
        id
    }

    pub fn package(&self, record: u32) -> PackageId {
        self.resolve(record, |mut decoder| {
            let package = self.types.package_at(decoder.name());
            self.types.set_package_name(package, decoder.name());
            package
        })
    }

    /// Declares an object, without defining it.
    pub fn object(&self, record: u32) -> ObjectId {
        self.resolve(record, |mut decoder| {
            let row = self.table.row(record);
            if let Some((home, record)) = self.importer.follow_stub(&row) {
                return self.importer.source(home, self.types).object(record);
            }

            let Head { package, name, kind, ordinal, outer, file } = decoder.sized();
            let pos = Pos::new(file.0, row.position >> 8, row.position & 255);
            let token = Some(self.import.token(record));
            self.types.declare(Declaration {
                name,
                package: Some(package),
                pos,
                kind,
                ordinal,
                outer,
                token,
            })
        })
    }

    /// The object that a record declares, if it declares one.
    pub fn try_object(&self, record: u32) -> Option<ObjectId> {
        (self.open(record).0 == Tag::Object as u8).then(|| self.object(record))
    }

    /// A decoder that stands at the linkage of an object.
    pub fn after_head(&self, record: u32) -> Decoder<'a> {
        let (_, mut decoder) = self.open(record);
        decoder.reader.bytes();
        decoder
    }
}

pub(crate) struct Decoder<'a> {
    source: Source<'a>,
    dependencies: &'a [[u8; 8]],
    pub reader: Reader<'a>,
    spelt_types: SmallVec<[TypeId; 16]>,
    /// The last in the file of the body's declaration.
    last_pos: Pos,
    /// Only a body needs these two.
    funcs: Option<&'a Funcs>,
    body: Option<Box<Body>>,
}

impl<'a> Decoder<'a> {
    #[inline]
    pub fn get<T: Wire>(&mut self) -> T {
        T::get(self)
    }

    /// Reads a part of a record that has its size in front.
    pub fn sized<T: Wire>(&mut self) -> T {
        self.reader.size();
        self.get()
    }

    /// Goes from an object's linkage to its definition.
    pub fn skip_to_definition(&mut self) {
        self.get::<(Linkage, Summary)>();
    }

    /// Goes from an object's linkage to its body, and reads that.
    /// Its lines count from `start`.
    pub fn skip_to_body(mut self, funcs: &'a Funcs, start: impl FnOnce() -> Pos) -> Option<Body> {
        self.skip_to_definition();
        self.reader.bytes();
        if self.reader.0.is_empty() {
            return None;
        }

        self.funcs = Some(funcs);
        self.last_pos = start();
        // Whether it is on line 1 matters only to the record's hash.
        self.reader.byte();
        Some(self.whole_body())
    }

    #[inline]
    pub fn body(&mut self) -> &mut Body {
        self.body.get_or_insert_default()
    }

    fn dependency(&mut self) -> u32 {
        self.source.table.dependency(Key::from_le_bytes(self.dependencies[self.reader.size()]))
    }

    pub fn name(&mut self) -> Name {
        match self.reader.text() {
            "" => Name::EMPTY,
            text => self.source.types.names.intern(text),
        }
    }

    pub fn file(&mut self) -> FileName {
        let record = self.dependency();
        FileName(self.source.resolve(record, |mut decoder| decoder.name()))
    }

    pub fn package(&mut self) -> PackageId {
        let record = self.dependency();
        self.source.package(record)
    }

    pub fn object(&mut self) -> ObjectId {
        let record = self.dependency();
        self.source.object(record)
    }

    pub fn ty(&mut self) -> TypeId {
        match self.reader.size() {
            predeclared @ ..NEW_TYPE => TypeId::new(predeclared),
            NEW_TYPE => {
                let ty = self.source.types.intern(self.get());
                self.spelt_types.push(ty);
                ty
            }
            earlier => self.spelt_types[earlier - NEW_TYPE - 1],
        }
    }

    pub fn func(&mut self) -> FuncId {
        self.funcs.expect("only a body names functions").intern(self.get())
    }

    pub fn pos(&mut self) -> Pos {
        let number = self.reader.varint();
        if number & 1 != 0 {
            let file = self.file().0;
            let line = (number >> 1) as u32;
            if line > 1 {
                self.reader.size();
            }
            return Pos::new(file, line, self.reader.byte().into());
        }

        let line = i64::from(self.last_pos.line()) + unzigzag(number >> 1);
        self.last_pos = Pos::new(self.last_pos.file, line as u32, self.reader.byte().into());
        self.last_pos
    }
}
