//! The imports of one compilation, from which declarations and bodies are decoded when first asked
//! for.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_ir::{Body, Imports, Linkage, Program, Summary};
use tuco_obj::Fingerprint;
use tuco_obj::anchors::Anchor;
use tuco_types::{Loader, ObjectId, ObjectKind, PackageId, TypeId, Types};

use crate::ExportData;
use crate::decode::{Decoder, Source};
use crate::reads::{Log, Reads};
use crate::record::{self, Definition, Stub};
use crate::table::{Key, Row, Table};

/// Serves one [`Types`], from any thread.
#[derive(Default)]
pub struct Importer {
    imports: boxcar::Vec<Import>,
    /// The direct ones.
    by_package: RwLock<FxHashMap<PackageId, usize>>,
    /// All of them, by the keys of their packages.
    by_key: RwLock<FxHashMap<Key, usize>>,
    anchors: RwLock<Anchors>,
}

/// A compilation unwinds with this if a declaration is not as a stub expects.
#[derive(Debug, thiserror::Error)]
#[error("{0} has changed since a package that imports it was compiled; rebuild that one")]
pub struct StaleImport(String);

/// The bodies that have been decoded. Each has a twin of its file's name for its positions.
#[derive(Default)]
struct Anchors {
    starts: FxHashMap<Key, Pos>,
    by_file: FxHashMap<Name, Anchor>,
}

pub(crate) struct Import {
    number: usize,
    /// Only [`Import::table`] may look inside, or a change could go unnoticed.
    data: Arc<ExportData>,
    log: Log,
    /// For each record, one more than the id of what it names in this compilation, or zero.
    pub resolved: Box<[AtomicU32]>,
}

impl Import {
    /// What an object keeps in order to find its record again.
    pub fn token(&self, record: u32) -> u64 {
        (self.number as u64) << 32 | u64::from(record)
    }

    pub fn table(&self) -> Table<'_> {
        self.data.table().logging(&self.log)
    }
}

impl Importer {
    /// A new importer, installed as the loader of `types`.
    pub fn install(types: &Types) -> Arc<Self> {
        let importer = Arc::new(Self::default());
        types.set_loader(importer.clone());
        importer
    }

    /// Makes a direct import available, and returns the package that the data says it is. Nothing
    /// else is decoded. Its [homes](ExportData::homes) must be added before anything is.
    pub fn add(&self, types: &Types, data: Arc<ExportData>) -> PackageId {
        let number = self.add_table(data);
        let source = self.source(&self.imports[number], types);
        let package = source.package(source.table.own_package);
        self.by_package.write().insert(package, number);
        package
    }

    /// Makes the declarations of a package available to the stubs that lead there.
    pub fn add_home(&self, data: Arc<ExportData>) {
        self.add_table(data);
    }

    /// Whether the package has been added, in either way.
    pub fn has(&self, path: &str) -> bool {
        self.by_key.read().contains_key(&record::package_key(path))
    }

    fn add_table(&self, data: Arc<ExportData>) -> usize {
        *self.by_key.write().entry(data.table().package_key()).or_insert_with(|| {
            let resolved: Box<[_]> = data.table().all().map(|_| AtomicU32::new(0)).collect();
            let log = Log::new(resolved.len());
            self.imports.push_with(|number| Import { number, data, log, resolved })
        })
    }

    /// If `row` is a stub, the import that has the real record, and its number there.
    pub(crate) fn follow_stub(&self, row: &Row<'_>) -> Option<(&Import, u32)> {
        let stub = Stub::read(row.bytes)?;
        let home = &self.imports[self.by_key.read()[&stub.home]];
        let table = home.table();
        match table.find(row.key) {
            Some(record) if stub.stands_for(table.row(record).bytes) => Some((home, record)),
            _ => std::panic::resume_unwind(Box::new(StaleImport(home.data.package_path().into()))),
        }
    }

    pub(crate) fn source<'a>(&'a self, import: &'a Import, types: &'a Types) -> Source<'a> {
        Source { importer: self, import, table: import.table(), types }
    }

    pub fn is_direct(&self, package: PackageId) -> bool {
        self.direct(package).is_some()
    }

    /// The fingerprint of a direct import, which may depend on all of its interface.
    pub fn fingerprint(&self, package: PackageId) -> Option<Fingerprint> {
        let import = self.direct(package)?;
        import.log.note_whole();
        Some(import.data.fingerprint())
    }

    /// Whether a direct import defines an `..inittask`.
    pub fn has_init_task(&self, package: PackageId) -> bool {
        self.direct(package).is_some_and(|import| import.table().has_init_task)
    }

    /// All that has been read so far.
    pub fn reads(&self) -> Reads {
        let mut reads = Reads::default();
        for (_, import) in self.imports.iter().filter(|(_, import)| !import.log.is_empty()) {
            reads.add(import.data.table(), &import.log);
        }
        reads
    }

    /// The declaration that positions with this file count from, if they are in an imported body.
    pub fn anchor(&self, file: Name) -> Option<Anchor> {
        self.anchors.read().by_file.get(&file).copied()
    }

    /// The position that those in the body of `object` count from.
    fn start_of_body(&self, types: &Types, object: ObjectId, declaration: Key) -> Pos {
        let object = types.object(object);
        let package = object.package.expect("an imported object has a package");
        // The copy of a record in another package's table may be older than a move.
        let home_line = self.direct(package).and_then(|home| home.table().line_of(declaration));
        let line = home_line.unwrap_or(object.pos.line());

        let Anchors { starts, by_file } = &mut *self.anchors.write();
        *starts.entry(declaration).or_insert_with(|| {
            let file = types.names.twin(object.pos.file);
            let package = record::package_key(types.package_path(package));
            by_file.insert(file, Anchor { package, declaration, line });
            Pos::new(file, line, 0)
        })
    }

    fn direct(&self, package: PackageId) -> Option<&Import> {
        self.by_package.read().get(&package).map(|&number| &self.imports[number])
    }

    /// A table that holds an imported object's record, and the record's number there.
    pub(crate) fn locate(&self, types: &Types, object: ObjectId) -> Option<(Table<'_>, u32)> {
        self.find(types, object).map(|(import, record)| (import.table(), record))
    }

    /// The notes on a record of `table`. Another import may have them, if that one was compiled
    /// without.
    pub(crate) fn notes<'a>(&'a self, table: Table<'a>, record: u32) -> Option<&'a [u8]> {
        let key = table.key(record);
        let others = self.imports.iter().map(|(_, import)| import.table()).filter(Table::has_notes);
        table
            .notes(record)
            .or_else(|| others.into_iter().find_map(|other| other.notes(other.find(key)?)))
    }

    /// The type of an imported method's receiver, if that is spelt with an alias.
    pub(crate) fn aliased_receiver(&self, types: &Types, method: ObjectId) -> Option<TypeId> {
        let mut decoder = self.open(types, method)?;
        decoder.skip_to_definition();
        decoder.sized()
    }

    fn find(&self, types: &Types, object: ObjectId) -> Option<(&Import, u32)> {
        types
            .object(object)
            .token
            .map(|token| (&self.imports[(token >> 32) as usize], token as u32))
    }

    /// A decoder that stands at the linkage of an imported object.
    fn open<'a>(&'a self, types: &'a Types, object: ObjectId) -> Option<Decoder<'a>> {
        let (import, record) = self.find(types, object)?;
        Some(self.source(import, types).after_head(record))
    }
}

impl Loader for Importer {
    fn lookup(&self, types: &Types, package: PackageId, name: Name) -> Option<ObjectId> {
        let source = self.source(self.direct(package)?, types);
        let key = record::object_key(source.table.package_key(), types.names.text(name), 0);
        source
            .try_object(source.table.find(key)?)
            .filter(|&object| types.object(object).name == name)
    }

    fn define(&self, types: &Types, object: ObjectId) {
        let Some(mut decoder) = self.open(types, object) else { return };
        decoder.skip_to_definition();
        let Definition { type_params, ty, value, methods, .. } = decoder.sized();
        if !type_params.is_empty() {
            type_params
                .iter()
                .for_each(|&(param, constraint)| types.set_constraint(param, constraint));
            types.set_type_params(
                object,
                &type_params.iter().map(|&(param, _)| param).collect::<Vec<_>>(),
            );
        }
        types.set_type(object, ty);
        if let Some(value) = value {
            types.set_value(object, value);
        }
        if !methods.is_empty() {
            types.set_methods(object, &methods);
        }
    }

    fn names(&self, types: &Types, package: PackageId) -> Vec<Name> {
        let Some(source) = self.direct(package).map(|import| self.source(import, types)) else {
            return Vec::new();
        };
        // The head of an object begins with its package, which is therefore its first dependency.
        let own_key = source.table.package_key().to_le_bytes();
        let is_own = |&record: &u32| {
            record::split(source.table.row(record).bytes).0.first() == Some(&own_key)
        };
        let objects =
            source.table.all().filter(is_own).map(|record| types.object(source.object(record)));
        let top_level = objects.filter(|object| {
            object.ordinal == 0 && !matches!(object.kind, ObjectKind::Method { .. })
        });
        let mut names: Vec<_> = top_level.map(|object| object.name).collect();
        names.sort_unstable_by_key(|&name| types.names.text(name));
        names
    }
}

impl Imports for Importer {
    fn is_direct(&self, package: PackageId) -> bool {
        self.direct(package).is_some()
    }

    fn linkage(&self, program: &Program<'_>, object: ObjectId) -> Linkage {
        self.open(program.types, object).map(|mut decoder| decoder.get()).unwrap_or_default()
    }

    fn summary(&self, program: &Program<'_>, object: ObjectId) -> Summary {
        self.open(program.types, object)
            .map(|mut decoder| decoder.get::<(Linkage, Summary)>().1)
            .unwrap_or_default()
    }

    fn body(&self, program: &Program<'_>, object: ObjectId) -> Option<Body> {
        let (import, record) = self.find(program.types, object)?;
        let source = self.source(import, program.types);
        let start = || self.start_of_body(program.types, object, source.table.key(record));
        source.after_head(record).skip_to_body(program.funcs, start)
    }
}
