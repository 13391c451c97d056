//! The imports of one compilation, from which declarations and bodies are decoded when first asked
//! for.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use tuco_base::Name;
use tuco_ir::{Body, Imports, Linkage, Program, Summary};
use tuco_types::{Loader, ObjectId, ObjectKind, PackageId, TypeId, Types};

use crate::ExportData;
use crate::decode::{Decoder, Source};
use crate::record::{self, Definition};
use crate::table::Table;

/// Serves one [`Types`], from any thread.
#[derive(Default)]
pub struct Importer {
    imports: boxcar::Vec<Import>,
    by_package: RwLock<FxHashMap<PackageId, usize>>,
}

pub(crate) struct Import {
    number: usize,
    data: Arc<ExportData>,
    /// For each record, one more than the id of what it names in this compilation, or zero.
    pub resolved: Box<[AtomicU32]>,
}

impl Import {
    /// What an object keeps in order to find its record again.
    pub fn token(&self, record: u32) -> u64 {
        (self.number as u64) << 32 | u64::from(record)
    }

    fn source<'a>(&'a self, types: &'a Types) -> Source<'a> {
        Source { import: self, table: self.data.table(), types }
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
    /// else is decoded.
    pub fn add(&self, types: &Types, data: Arc<ExportData>) -> PackageId {
        let resolved = (0..data.table().len()).map(|_| AtomicU32::new(0)).collect();
        let number = self.imports.push_with(|number| Import { number, data, resolved });
        let source = self.imports[number].source(types);
        let package = source.package(source.table.own_package);
        self.by_package.write().entry(package).or_insert(number);
        package
    }

    /// The export data of a direct import.
    pub fn data(&self, package: PackageId) -> Option<&ExportData> {
        self.direct(package).map(|import| &*import.data)
    }

    fn direct(&self, package: PackageId) -> Option<&Import> {
        self.by_package.read().get(&package).map(|&number| &self.imports[number])
    }

    /// A table that holds an imported object's record, and the record's number there.
    pub(crate) fn locate(&self, types: &Types, object: ObjectId) -> Option<(Table<'_>, u32)> {
        self.find(types, object).map(|(import, record)| (import.data.table(), record))
    }

    /// The notes on a record of `table`. Another import may have them, if that one was compiled
    /// without.
    pub(crate) fn notes<'a>(&'a self, table: Table<'a>, record: u32) -> Option<&'a [u8]> {
        let key = table.key(record);
        let others =
            self.imports.iter().map(|(_, import)| import.data.table()).filter(Table::has_notes);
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
        self.find(types, object).map(|(import, record)| import.source(types).after_head(record))
    }
}

impl Loader for Importer {
    fn lookup(&self, types: &Types, package: PackageId, name: Name) -> Option<ObjectId> {
        let source = self.direct(package)?.source(types);
        let key = record::object_key(
            source.table.key(source.table.own_package),
            types.names.text(name),
            0,
        );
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
        let Some(source) = self.direct(package).map(|import| import.source(types)) else {
            return Vec::new();
        };
        // The head of an object begins with its package, which is therefore its first dependency.
        let own_key = source.table.key(source.table.own_package).to_le_bytes();
        let is_own = |&record: &u32| {
            record::split(source.table.row(record).bytes).0.first() == Some(&own_key)
        };
        let objects = (0..source.table.len() as u32)
            .filter(is_own)
            .map(|record| types.object(source.object(record)));
        let top_level = objects.filter(|object| {
            object.ordinal == 0 && !matches!(object.kind, ObjectKind::Method { .. })
        });
        let mut names: Vec<_> = top_level.map(|object| object.name).collect();
        names.sort_unstable_by_key(|&name| types.names.text(name));
        names
    }
}

impl Imports for Importer {
    fn linkage(&self, program: &Program<'_>, object: ObjectId) -> Linkage {
        self.open(program.types, object).map(|mut decoder| decoder.get()).unwrap_or_default()
    }

    fn summary(&self, program: &Program<'_>, object: ObjectId) -> Summary {
        self.open(program.types, object)
            .map(|mut decoder| decoder.get::<(Linkage, Summary)>().1)
            .unwrap_or_default()
    }

    fn body(&self, program: &Program<'_>, object: ObjectId) -> Option<Body> {
        self.open(program.types, object)?.skip_to_body(program.funcs)
    }
}
