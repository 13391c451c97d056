//! Writes the records of this package's own declarations, and notes which other records they refer
//! to.

use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_ir::{Body, ExprId, FuncId, Program, Summary};
use tuco_obj::varint;
use tuco_types::{ObjectId, ObjectKind, PackageId, TypeId, Types};

use crate::record::{self, Definition, FileName, Head, Tag};
use crate::table::Key;
use crate::wire::{Wire, put_bytes, zigzag};
use crate::{Exports, source};

/// Types below this number are predeclared, and stored as their number. It stands for a type that
/// is spelt out next, and numbers above it for the types spelt out before.
pub(crate) const NEW_TYPE: usize = TypeId::SPELLED_ANY.index() + 1;

/// Something that has a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Package(PackageId),
    File(Name),
    Object(ObjectId),
}

pub(crate) struct Encoder<'a> {
    pub program: Program<'a>,
    types: &'a Types,
    /// A digest of finished bodies writes no records, and has none.
    exports: Option<&'a Exports<'a>>,
    pub aliased_receivers: FxHashMap<ObjectId, TypeId>,
    keys: FxHashMap<Subject, Key>,
    /// What the current record refers to, and the place of each in that list.
    pub dependencies: Vec<(Key, Subject)>,
    dependency_numbers: FxHashMap<Subject, usize>,
    /// The current record, after its list of dependencies.
    pub out: Vec<u8>,
    type_numbers: FxHashMap<TypeId, usize>,
    /// The last in the file of the body's declaration.
    last_pos: Pos,
    pub body: Option<&'a Body>,
    /// Set while it writes finished bodies for a [digest](crate::digest): the functions that they
    /// have mentioned.
    pub mentioned: Option<Vec<FuncId>>,
}

impl<'a> Encoder<'a> {
    pub fn new(program: Program<'a>, exports: &'a Exports<'a>) -> Self {
        let Exports { files, decls, .. } = *exports;
        let aliased_receivers = source::aliased_receivers(program.types, files, decls);
        Self { exports: Some(exports), aliased_receivers, ..Self::without_records(program) }
    }

    pub fn without_records(program: Program<'a>) -> Self {
        Self {
            program,
            types: program.types,
            exports: None,
            aliased_receivers: FxHashMap::default(),
            keys: FxHashMap::default(),
            dependencies: Vec::new(),
            dependency_numbers: FxHashMap::default(),
            out: Vec::new(),
            type_numbers: FxHashMap::default(),
            last_pos: Pos::NONE,
            body: None,
            mentioned: None,
        }
    }

    pub fn key(&mut self, subject: Subject) -> Key {
        if let Some(&key) = self.keys.get(&subject) {
            return key;
        }
        let types = self.types;
        let key = match subject {
            Subject::Package(package) => record::package_key(types.package_path(package)),
            Subject::File(name) => record::file_key(types.names.text(name)),
            Subject::Object(id) => {
                let parent = match types.object(id).kind {
                    ObjectKind::Method { receiver, .. } => Subject::Object(receiver),
                    _ => Subject::Package(self.package_of(id)),
                };
                record::object_key(
                    self.key(parent),
                    types.object_name(id),
                    types.object(id).ordinal,
                )
            }
        };
        self.keys.insert(subject, key);
        key
    }

    pub fn package_of(&self, object: ObjectId) -> PackageId {
        self.types.object(object).package.expect("predeclared objects have no records")
    }

    /// Appends a whole record to `records`, and leaves what it refers to in `dependencies`.
    pub fn record(&mut self, subject: Subject, records: &mut Vec<u8>) {
        self.clear();
        match subject {
            Subject::Package(package) => {
                (
                    Tag::Package as u8,
                    (self.types.package(package).path, self.types.package_name(package)),
                )
                    .put(self);
            }
            Subject::File(name) => (Tag::File as u8, name).put(self),
            Subject::Object(object) => self.declaration(object),
        }
        varint::push(records, self.dependencies.len() as u64);
        self.dependencies.iter().for_each(|(key, _)| records.extend_from_slice(&key.to_le_bytes()));
        records.extend_from_slice(&self.out);
    }

    pub fn clear(&mut self) {
        self.out.clear();
        self.body = None;
        self.dependencies.clear();
        self.dependency_numbers.clear();
        self.type_numbers.clear();
    }

    fn declaration(&mut self, id: ObjectId) {
        let exports = self.exports.expect("this encoder writes records");
        let object = self.types.object(id);
        let (name, kind, ordinal, outer) = (object.name, object.kind, object.ordinal, object.outer);
        let head = Head {
            package: self.package_of(id),
            name,
            kind,
            ordinal,
            outer,
            file: FileName(object.pos.file),
        };
        self.out.push(Tag::Object as u8);
        self.sized(&head);
        self.program.linkage(id).put(self);

        let is_func = matches!(kind, ObjectKind::Func | ObjectKind::Method { .. });
        let func = is_func.then(|| self.program.funcs.declared(id));
        let analyzed = func.filter(|_| self.types.type_params(id).is_empty());
        analyzed.map_or_else(Summary::default, exports.summary).put(self);

        self.type_numbers.clear();
        self.sized(&self.definition(id));

        self.body = func.and_then(exports.body);
        if self.body.is_some() {
            self.type_numbers.clear();
            self.last_pos = object.pos;
            // Generated code is on line 1, so a move to or from there changes how lines compare.
            self.out.push((object.pos.line() == 1).into());
            self.whole_body();
        }
    }

    /// Writes a part with its size in front, so that a reader can skip it.
    fn sized(&mut self, part: &impl Wire) {
        let start = self.out.len();
        part.put(self);
        let size = self.out.len() - start;
        size.put(self);
        let size_bytes = self.out.len() - start - size;
        self.out[start..].rotate_right(size_bytes);
    }

    fn definition(&self, id: ObjectId) -> Definition {
        let (types, object) = (self.types, self.types.object(id));
        // A local type may be spelt with local aliases, which have no names that would tell them
        // apart.
        let spelling = |ty: Option<TypeId>| {
            let ty = ty.expect("the package has been checked");
            if object.ordinal == 0 { ty } else { types.canonical(ty) }
        };
        let params = types.type_params(id).iter();
        Definition {
            aliased_receiver: self.aliased_receivers.get(&id).copied(),
            type_params: params
                .map(|&param| (param, spelling(types.spelled_constraint(param))))
                .collect(),
            ty: spelling(types.spelled_definition(id)),
            value: (object.kind == ObjectKind::Const).then(|| types.value_of(id).clone()),
            methods: types.declared_methods(id).to_vec(),
        }
    }

    /// Whether the last record has a body.
    pub fn has_body(&self) -> bool {
        self.body.is_some()
    }

    pub fn body(&self) -> &'a Body {
        self.body.expect("only a body has nodes")
    }

    pub fn slice<T: Wire>(&mut self, items: &[T]) {
        items.len().put(self);
        items.iter().for_each(|item| item.put(self));
    }

    pub fn name(&mut self, name: Name) {
        put_bytes(&mut self.out, self.types.names.text(name).as_bytes());
    }

    pub fn file(&mut self, file: FileName) {
        self.refer(Subject::File(file.0));
    }

    pub fn package(&mut self, package: PackageId) {
        self.refer(Subject::Package(package));
    }

    pub fn object(&mut self, object: ObjectId) {
        self.refer(Subject::Object(object));
    }

    fn refer(&mut self, subject: Subject) {
        let next = self.dependencies.len();
        let number = *self.dependency_numbers.entry(subject).or_insert(next);
        if number == next {
            let key = self.key(subject);
            self.dependencies.push((key, subject));
        }
        number.put(self);
    }

    pub fn ty(&mut self, ty: TypeId) {
        match self.type_numbers.get(&ty) {
            _ if ty.index() < NEW_TYPE => ty.index().put(self),
            Some(number) => (NEW_TYPE + 1 + number).put(self),
            None => {
                NEW_TYPE.put(self);
                self.types.kind(ty).put(self);
                self.type_numbers.insert(ty, self.type_numbers.len());
            }
        }
    }

    pub fn func(&mut self, func: FuncId) {
        self.mentioned.iter_mut().for_each(|mentioned| mentioned.push(func));
        self.program.funcs.key(func).put(self);
    }

    /// What the middle end has learnt of an expression, which only a digest has.
    #[inline]
    pub fn learnt_of(&mut self, expr: ExprId) {
        if self.mentioned.is_some() {
            let (body, index) = (self.body(), expr.index());
            let facts = [&body.on_stack, &body.borrows_string].map(|set| set.contains(index));
            (index << 2 | usize::from(facts[0]) << 1 | usize::from(facts[1])).put(self);
        }
    }

    /// In the declaration's file, the change of line, so that the record is the same wherever the
    /// declaration stands. Elsewhere the line, with a low bit set, and the file. Then the column.
    pub fn pos(&mut self, pos: Pos) {
        if self.mentioned.is_some() {
            return self.exact_pos(pos);
        }

        if pos.file == self.last_pos.file {
            let change = i64::from(pos.line()) - i64::from(self.last_pos.line());
            (zigzag(change) << 1).put(self);
            self.last_pos = pos;
        } else {
            (u64::from(pos.line()) << 1 | 1).put(self);
            self.file(FileName(pos.file));
            // Under a line directive, the compiler may compare lines that move with lines that do
            // not. This number is never used, but makes such a record change when it moves.
            if pos.line() > 1 {
                (self.last_pos.line() as usize).put(self);
            }
        }
        self.out.push(pos.column() as u8);
    }

    fn exact_pos(&mut self, pos: Pos) {
        let is_other_file = std::mem::replace(&mut self.last_pos, pos).file != pos.file;
        let site = pos.site.map_or(0, |site| site.index() as u64 + 1);
        (site << 1 | u64::from(is_other_file)).put(self);
        (pos.line() << 8 | pos.column()).put(self);
        if is_other_file {
            self.file(FileName(pos.file));
        }
    }
}
