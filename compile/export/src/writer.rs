//! Gathers the records that a package's exported declarations reach: its own are encoded, and the
//! rest copied, or left where they are.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use tuco_base::Pos;
use tuco_check::TopDecl;
use tuco_ir::{Body, Builtin, ExprKind, FuncId, Program, Summary};
use tuco_obj::anchors::Declared;
use tuco_obj::{Fingerprint, tagged_hash};
use tuco_syntax::File;
use tuco_types::{Declaration, ObjectId, ObjectKind, PackageId};

use crate::encode::{Encoder, Subject};
use crate::places::Atlas;
use crate::record::Stub;
use crate::table::{self, Key, NotesByKey, Row, Table};
use crate::{Importer, pkgdef, record, unified};

/// What the package being compiled has to export.
pub struct Exports<'a> {
    /// The lines of `tuco_obj::ObjectHeader::text`.
    pub header: &'a str,
    pub files: &'a [File],
    /// The top-level declarations in source order. Their facts are read only if `for_go_tools` is
    /// set.
    pub decls: &'a [TopDecl],
    /// Objects that importers may look up, though they are not exported.
    pub hidden: &'a [ObjectId],
    /// The summary of one of the package's functions that is not generic.
    pub summary: &'a dyn Fn(FuncId) -> Summary,
    /// The body, as built, of one of the package's functions if that is generic or may be inlined.
    pub body: &'a dyn Fn(FuncId) -> Option<&'a Body>,
    pub has_init_task: bool,
    /// Whether other packages' declarations get only stubs. Importers then need those packages too.
    pub is_shallow: bool,
    /// Whether the fingerprint covers only the package's own declarations, and so does not depend on
    /// `is_shallow`.
    pub has_narrow_fingerprint: bool,
    /// Whether to add the types in the form that `go vet` and `go/importer` read. That decodes all
    /// that they reach.
    pub for_go_tools: bool,
    /// The version of that form.
    pub version: u32,
}

pub struct Written {
    /// The archive member `__.PKGDEF`.
    pub pkgdef: Vec<u8>,
    /// For the header of the package's object.
    pub fingerprint: Fingerprint,
    /// See [`ExportData::interface_hash`](crate::ExportData::interface_hash).
    pub interface_hash: u128,
    /// For the package's object, which tells the linker where the exported bodies are.
    pub bodies: Declared,
}

/// Writes the export data of `program.package`, whose imports came from `importer`.
pub fn write<'a>(
    program: Program<'a>,
    importer: &'a Importer,
    exports: &'a Exports<'a>,
) -> Written {
    let types = program.types;
    let is_root = |&id: &ObjectId| {
        types.object(id).exported && !matches!(types.object(id).kind, ObjectKind::Method { .. })
    };
    let mut roots: Vec<_> =
        exports.decls.iter().flat_map(|decl| &decl.objects).copied().filter(is_root).collect();

    let mut encoder = Encoder::new(program, exports);
    let own_package = Subject::Package(program.package);
    let objects = roots.iter().chain(exports.hidden);
    let subjects = objects.map(|&object| Subject::Object(object)).chain([own_package]);
    let mut pending: Vec<_> = subjects.map(|subject| (encoder.key(subject), subject)).collect();
    let mut atlas =
        exports.for_go_tools.then(|| Atlas::new(types, program.package, importer, exports));
    let mut gathered = Gathered {
        keys: FxHashSet::default(),
        rows: Vec::new(),
        notes: NotesByKey::default(),
        importer,
        wants_notes: exports.for_go_tools,
    };
    let (mut homes, mut of_unsafe) = (BTreeSet::new(), BTreeSet::new());
    // A sum, since the order of the records depends on which were copied.
    let mut own_hash = u128::from(exports.has_init_task);
    let (mut encoded, mut encoded_rows) = (Vec::new(), Vec::new());
    let mut bodies = Declared { package: encoder.key(own_package), lines: Vec::new() };
    while let Some((key, subject)) = pending.pop() {
        if !gathered.keys.insert(key) {
            continue;
        }
        let object = if let Subject::Object(object) = subject { Some(object) } else { None };
        let start = encoded.len();
        match object.and_then(|object| Some((object, importer.locate(types, object)?))) {
            Some((object, (table, record))) if exports.is_shallow => {
                let package = Subject::Package(encoder.package_of(object));
                let home = encoder.key(package);
                Stub::new(home, table.row(record).bytes).write(&mut encoded);
                encoded_rows.push((key, 0, start..encoded.len()));
                pending.extend(homes.insert(home).then_some((home, package)));
            }
            Some((_, (table, record))) => gathered.copy(table, record),
            None => {
                encoder.record(subject, &mut encoded);
                if object.is_some() {
                    own_hash = own_hash.wrapping_add(tagged_hash(key, &encoded[start..]));
                }
                let pos = object.map(|object| types.object(object).pos).unwrap_or_default();
                encoded_rows.push((key, pos.line() << 8 | pos.column(), start..encoded.len()));
                bodies.lines.extend(encoder.has_body().then_some((key, pos.line())));
                if let (Some(atlas), Some(object)) = (&mut atlas, object) {
                    gathered.notes.insert(key, atlas.write_notes(object).into());
                    if encoder.has_body() {
                        of_unsafe.extend(unsafe_functions(encoder.body()));
                    }
                }
                pending.extend(
                    encoder.dependencies.iter().filter(|(key, _)| !gathered.keys.contains(key)),
                );
            }
        }
    }
    bodies.lines.sort_unstable();
    let mut rows = gathered.rows;
    rows.extend(encoded_rows.into_iter().map(|(key, position, range)| Row {
        key,
        position,
        bytes: &encoded[range],
    }));

    let (table, interface_hash) =
        table::build(rows, &gathered.notes, bodies.package, &homes, exports.has_init_task);
    let hash = if exports.has_narrow_fingerprint { own_hash } else { interface_hash };
    let fingerprint = (hash as u64).to_le_bytes();
    let version = exports.version;
    roots.extend(of_unsafe.into_iter().map(|name| {
        let name = types.names.intern(name);
        types.declare(Declaration::new(PackageId::UNSAFE, name, ObjectKind::Func, Pos::NONE))
    }));
    let container =
        atlas.map(|atlas| unified::describe(atlas, &encoder.aliased_receivers, roots, version));
    Written {
        pkgdef: pkgdef::assemble(exports.header, container, &table, fingerprint),
        fingerprint,
        interface_hash,
        bodies,
    }
}

/// The functions of package `unsafe` that a body calls. As with gc, Go's importers then list that
/// package among the imports.
fn unsafe_functions(body: &Body) -> impl Iterator<Item = &'static str> {
    body.exprs.values().iter().filter_map(|expr| match expr.kind {
        ExprKind::Builtin(Builtin::UnsafeAdd, _) => Some("Add"),
        ExprKind::Builtin(Builtin::UnsafeSlice, _) => Some("Slice"),
        ExprKind::Builtin(Builtin::UnsafeSliceData, _) => Some("SliceData"),
        ExprKind::Builtin(Builtin::UnsafeString, _) => Some("String"),
        ExprKind::Builtin(Builtin::UnsafeStringData, _) => Some("StringData"),
        _ => None,
    })
}

struct Gathered<'a> {
    /// Every record taken so far, whether copied or encoded.
    keys: FxHashSet<Key>,
    rows: Vec<Row<'a>>,
    notes: NotesByKey<'a>,
    importer: &'a Importer,
    wants_notes: bool,
}

impl<'a> Gathered<'a> {
    /// Copies a record and all that it leads to.
    fn copy(&mut self, table: Table<'a>, record: u32) {
        let mut pending = vec![(table, record)];
        while let Some((table, record)) = pending.pop() {
            let row = table.row(record);
            if let Some((home, record)) = self.importer.follow_stub(&row) {
                pending.push((home.table(), record));
                continue;
            }

            let keys = record::split(row.bytes).0.iter().map(|&bytes| Key::from_le_bytes(bytes));
            let new = keys.filter(|&key| self.keys.insert(key));
            pending.extend(new.map(|key| (table, table.dependency(key))));
            if self.wants_notes
                && let Some(notes) = self.importer.notes(table, record)
            {
                self.notes.insert(row.key, notes.into());
            }
            self.rows.push(row);
        }
    }
}
