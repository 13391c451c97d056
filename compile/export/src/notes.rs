//! Stores the [`Notes`] of a declaration. Like a record, they have the same bytes in every table.
//!
//! A file or package is left out if it is the declaration's own, as nearly all are, and is
//! otherwise spelt out.

use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_obj::varint;
use tuco_types::{Declaration, ObjectId};

use crate::places::{Atlas, Notes, Place, Places};
use crate::wire::{Reader, put_bytes};

/// How a file or a package begins.
const OWN: usize = 0;
const OTHER: usize = 1;
const NO_PACKAGE: usize = 2;

/// How a tree of places begins. Greater numbers stand for the trees that were spelt out before.
const NOWHERE: usize = 0;
const NEW_NODE: usize = 1;

impl Atlas<'_> {
    /// The stored form of the notes of one of the package's own objects. A local type has none.
    pub fn write_notes(&mut self, object: ObjectId) -> Vec<u8> {
        if self.sources.find(object).is_none() {
            return Vec::new();
        }
        let notes = self.notes(object);
        let owner = self.types.object(object);
        let mut writer =
            NoteWriter { atlas: self, owner, out: Vec::new(), numbers: FxHashMap::default() };
        writer.notes(&notes);
        writer.out
    }

    pub fn read_notes(&mut self, object: ObjectId) -> Option<Notes> {
        let (table, record) = self.importer.locate(self.types, object)?;
        let reader = Reader(self.importer.notes(table, record)?);
        let owner = self.types.object(object);
        Some(NoteReader { atlas: self, owner, reader, earlier: Vec::new() }.notes())
    }
}

struct NoteWriter<'a> {
    atlas: &'a Atlas<'a>,
    owner: &'a Declaration,
    out: Vec<u8>,
    numbers: FxHashMap<Places, usize>,
}

impl NoteWriter<'_> {
    fn notes(&mut self, notes: &Notes) {
        self.pos(notes.pos);
        self.number(notes.type_params.len());
        for &(pos, constraint) in &notes.type_params {
            self.pos(pos);
            self.places(constraint);
        }
        self.number(notes.receiver.is_some().into());
        notes.receiver.into_iter().for_each(|receiver| self.place(receiver));
        self.places(notes.definition);
    }

    fn places(&mut self, places: Places) {
        if places == Places::default() {
            return self.number(NOWHERE);
        }
        if let Some(&earlier) = self.numbers.get(&places) {
            return self.number(NEW_NODE + 1 + earlier);
        }

        let node = self.atlas.node(places);
        self.number(NEW_NODE);
        self.number(node.members.len());
        node.members.iter().for_each(|&member| self.place(member));
        self.number(node.parts.len());
        node.parts.iter().for_each(|&part| self.places(part));
        self.numbers.insert(places, self.numbers.len());
    }

    fn place(&mut self, place: Place) {
        self.pos(place.pos);
        match place.package {
            None => self.number(NO_PACKAGE),
            own if own == self.owner.package => self.number(OWN),
            Some(other) => {
                self.number(OTHER);
                self.name(self.atlas.types.package(other).path);
                self.name(self.atlas.types.package_name(other));
            }
        }
        self.name(place.name);
    }

    fn pos(&mut self, pos: Pos) {
        if pos.file == self.owner.pos.file {
            self.number(OWN);
        } else {
            self.number(OTHER);
            self.name(pos.file);
        }
        self.number(pos.line() as usize);
        self.number(pos.column() as usize);
    }

    fn name(&mut self, name: Name) {
        put_bytes(&mut self.out, self.atlas.types.names.text(name).as_bytes());
    }

    fn number(&mut self, number: usize) {
        varint::push(&mut self.out, number as u64);
    }
}

struct NoteReader<'r, 'a> {
    atlas: &'r mut Atlas<'a>,
    owner: &'a Declaration,
    reader: Reader<'a>,
    earlier: Vec<Places>,
}

impl NoteReader<'_, '_> {
    fn notes(&mut self) -> Notes {
        Notes {
            pos: self.pos(),
            type_params: (0..self.reader.size()).map(|_| (self.pos(), self.places())).collect(),
            receiver: (self.reader.size() != 0).then(|| self.place()),
            definition: self.places(),
        }
    }

    fn places(&mut self) -> Places {
        match self.reader.size() {
            NOWHERE => Places::default(),
            NEW_NODE => {
                let members = (0..self.reader.size()).map(|_| self.place()).collect();
                let parts = (0..self.reader.size()).map(|_| self.places()).collect();
                let places = self.atlas.intern(members, parts);
                self.earlier.push(places);
                places
            }
            number => self.earlier[number - NEW_NODE - 1],
        }
    }

    fn place(&mut self) -> Place {
        let pos = self.pos();
        let package = match self.reader.size() {
            NO_PACKAGE => None,
            OWN => self.owner.package,
            _ => {
                let package = self.atlas.types.package_at(self.name());
                self.atlas.types.set_package_name(package, self.name());
                Some(package)
            }
        };
        Place { pos, package, name: self.name() }
    }

    fn pos(&mut self) -> Pos {
        let file = if self.reader.size() == OWN { self.owner.pos.file } else { self.name() };
        Pos::new(file, self.reader.size() as u32, self.reader.size() as u32)
    }

    fn name(&mut self) -> Name {
        match self.reader.text() {
            "" => Name::EMPTY,
            text => self.atlas.types.names.intern(text),
        }
    }
}
