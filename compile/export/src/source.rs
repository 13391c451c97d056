//! Finds the places of the package's own declarations, and of the types that are written in them.

use rustc_hash::FxHashMap;
use tuco_base::{Name, Pos};
use tuco_check::{Facts, TopDecl};
use tuco_syntax::{BinaryOp, DeclKind, ExprId, ExprKind, Field, File, UnaryOp};
use tuco_types::{ObjectId, ObjectKind, TypeId, TypeKind, Types};

use crate::places::{Atlas, Notes, Place, Places};

/// Leads from each top-level object to its declaration, and to its number among the names there.
pub(crate) struct Sources<'a> {
    files: &'a [File],
    decls: FxHashMap<ObjectId, (&'a TopDecl, usize)>,
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a [File], decls: &'a [TopDecl]) -> Self {
        let entries = |decl: &'a TopDecl| {
            decl.objects.iter().enumerate().map(move |(index, &id)| (id, (decl, index)))
        };
        Self { files, decls: decls.iter().flat_map(entries).collect() }
    }

    pub fn find(&self, object: ObjectId) -> Option<(&'a TopDecl, usize)> {
        self.decls.get(&object).copied()
    }
}

/// The receiver type of each method that names its type through an alias.
pub(crate) fn aliased_receivers(
    types: &Types,
    files: &[File],
    decls: &[TopDecl],
) -> FxHashMap<ObjectId, TypeId> {
    let objects = || decls.iter().filter_map(|decl| Some((decl, *decl.objects.first()?)));
    let aliases =
        objects().map(|(_, id)| id).filter(|&id| types.object(id).kind == ObjectKind::Alias);
    let aliases: FxHashMap<_, _> = aliases.map(|id| (types.object(id).name, id)).collect();
    if aliases.is_empty() {
        return FxHashMap::default();
    }

    let receiver = |(decl, method): (&TopDecl, ObjectId)| {
        let file = &files[decl.file.index()];
        let DeclKind::Func(function) = file[decl.decl].kind else { return None };
        let written = function.receiver?.ty;
        let base = without_star(file, written);
        let alias = types.declared_type(*aliases.get(&file.name(base)?)?);
        Some((method, if base == file.unparen(written) { alias } else { types.pointer(alias) }))
    };
    objects().filter_map(receiver).collect()
}

fn without_star(file: &File, ty: ExprId) -> ExprId {
    match file[file.unparen(ty)].kind {
        ExprKind::Unary { op: UnaryOp::Star, operand } => file.unparen(operand),
        _ => file.unparen(ty),
    }
}

/// Reads one top-level declaration.
pub(crate) struct Surveyor<'s, 'a> {
    pub atlas: &'s mut Atlas<'a>,
    pub types: &'a Types,
    pub file: &'a File,
    pub facts: &'a Facts,
}

impl Atlas<'_> {
    /// The notes of an object, if it is declared at the top level of this package.
    pub fn survey(&mut self, object: ObjectId) -> Option<Notes> {
        let (decl, index) = self.sources.find(object)?;
        let file = &self.sources.files[decl.file.index()];
        let mut surveyor = Surveyor { types: self.types, atlas: self, file, facts: &decl.facts };
        Some(surveyor.declaration(object, file[decl.decl].kind, index))
    }
}

impl Surveyor<'_, '_> {
    /// `index` is the number of the object among the names that are declared together.
    fn declaration(&mut self, object: ObjectId, mut kind: DeclKind, index: usize) -> Notes {
        let file = self.file;
        let name = match kind {
            DeclKind::Const { names, .. } | DeclKind::Var { names, .. } => file[names][index],
            DeclKind::Type { name, .. } => name,
            DeclKind::Func(function) => function.name,
            DeclKind::Import { .. } => unreachable!("an import declares no object"),
        };
        if let DeclKind::Const { repeats: Some(earlier), .. } = kind {
            kind = file[earlier].kind;
        }

        let (type_params, definition) = match kind {
            DeclKind::Const { ty: Some(ty), .. } | DeclKind::Var { ty: Some(ty), .. } => {
                (Vec::new(), self.written(ty))
            }
            DeclKind::Var { values, .. } => (Vec::new(), self.initializer(&file[values], index)),
            DeclKind::Type { type_params, ty, .. } => (
                self.type_params(self.types.type_params(object), &file[type_params]),
                self.written(ty),
            ),
            DeclKind::Func(function) => {
                let mut type_params =
                    function.receiver.map_or_else(Vec::new, |it| self.receiver_type_params(it.ty));
                let own = self.types.own_type_params(object);
                type_params.extend(self.type_params(own, &file[function.type_params]));
                (type_params, self.written(function.ty))
            }
            _ => Default::default(),
        };
        let receiver = match kind {
            DeclKind::Func(function) => function.receiver.map(|field| self.receiver(&field)),
            _ => None,
        };
        Notes { pos: self.pos(file[name].pos), type_params, receiver, definition }
    }

    fn receiver(&self, field: &Field) -> Place {
        let name = field.name.and_then(|name| self.file.name(name)).unwrap_or(Name::EMPTY);
        Place { name, ..self.place(self.start_of(field)) }
    }

    /// Go's importers take the constraints from the receiver's type.
    fn receiver_type_params(&self, receiver: ExprId) -> Vec<(Pos, Places)> {
        let file = self.file;
        let ExprKind::Index { indices, .. } = file[without_star(file, receiver)].kind else {
            return Vec::new();
        };
        file[indices].iter().map(|&name| (self.pos(file[name].pos), Places::default())).collect()
    }

    fn type_params(&mut self, params: &[TypeId], fields: &[Field]) -> Vec<(Pos, Places)> {
        let types = self.types;
        let param = |(field, &param): (&Field, &TypeId)| {
            let written = self.term_list(field.ty);
            let is_wrapped = matches!(
                types.spelled_constraint(param).map(|constraint| types.kind(constraint)),
                Some(TypeKind::Interface(interface)) if interface.implicit
            );
            let constraint =
                if is_wrapped { self.atlas.intern(Vec::new(), vec![written]) } else { written };
            (self.pos(self.start_of(field)), constraint)
        };
        fields.iter().zip(params).map(param).collect()
    }

    /// The places in an expression that denotes a type.
    pub fn written(&mut self, ty: ExprId) -> Places {
        let file = self.file;
        match file[ty].kind {
            ExprKind::Paren(inner) | ExprKind::Unary { op: UnaryOp::Tilde, operand: inner } => {
                self.written(inner)
            }
            ExprKind::Unary { operand: elem, .. }
            | ExprKind::ArrayType { elem, .. }
            | ExprKind::SliceType(elem)
            | ExprKind::DotsType(elem)
            | ExprKind::ChanType { elem, .. } => self.made_of(&[elem]),
            ExprKind::MapType { key, value } => self.made_of(&[key, value]),
            ExprKind::Index { indices, .. } => self.made_of(&file[indices]),
            ExprKind::StructType(fields) => {
                let members =
                    file[fields].iter().map(|field| self.place(self.field_name(field))).collect();
                self.with_members(members, &file[fields])
            }
            ExprKind::FuncType { params, results } => {
                let fields = [&file[params], &file[results]].concat();
                let members = fields.iter().map(|field| self.place(self.start_of(field))).collect();
                self.with_members(members, &fields)
            }
            ExprKind::InterfaceType(elements) => self.interface(&file[elements]),
            _ => Places::default(),
        }
    }

    fn made_of(&mut self, parts: &[ExprId]) -> Places {
        let parts = parts.iter().map(|&part| self.written(part)).collect();
        self.atlas.intern(Vec::new(), parts)
    }

    fn with_members(&mut self, members: Vec<Place>, fields: &[Field]) -> Places {
        let mut parts = Vec::with_capacity(fields.len());
        // The type in `a, b T` is read once, or nested groups would take exponential time.
        for group in fields.chunk_by(|a, b| a.ty == b.ty) {
            parts.extend(std::iter::repeat_n(self.term_list(group[0].ty), group.len()));
        }
        self.atlas.intern(members, parts)
    }

    /// A spelled interface has its methods first, and sorted.
    fn interface(&mut self, elements: &[Field]) -> Places {
        let (mut methods, embedded): (Vec<Field>, Vec<Field>) =
            elements.iter().partition(|field| field.name.is_some());
        let name = |method: &Field| {
            method.name.and_then(|name| self.file.name(name)).unwrap_or(Name::EMPTY)
        };
        methods.sort_by(|a, b| self.types.member_order((name(a), None), (name(b), None)));
        let members = methods.iter().map(|method| self.place(self.start_of(method))).collect();
        self.with_members(members, &[methods, embedded].concat())
    }

    /// A union, or just a type.
    fn term_list(&mut self, expr: ExprId) -> Places {
        let mut terms = Vec::new();
        let mut rest = expr;
        while let ExprKind::Binary { op: BinaryOp::Or, left, right } = self.file[rest].kind {
            terms.push(right);
            rest = left;
        }
        if terms.is_empty()
            && !matches!(self.file[rest].kind, ExprKind::Unary { op: UnaryOp::Tilde, .. })
        {
            return self.written(expr);
        }
        terms.push(rest);
        terms.reverse();
        self.made_of(&terms)
    }

    fn start_of(&self, field: &Field) -> u32 {
        field.name.map_or(field.pos, |name| self.file[name].pos)
    }

    /// An embedded field stands where the name that it gets does.
    fn field_name(&self, field: &Field) -> u32 {
        let mut expr = field.name.unwrap_or(field.ty);
        loop {
            expr = match self.file[expr].kind {
                ExprKind::Unary { operand: inner, .. } | ExprKind::Index { base: inner, .. } => {
                    inner
                }
                ExprKind::Selector { member, .. } => return member.span.start,
                _ => return self.file[expr].pos,
            };
        }
    }

    fn place(&self, offset: u32) -> Place {
        Place { pos: self.pos(offset), package: Some(self.atlas.package), name: Name::EMPTY }
    }

    /// After a line directive, Go's importers get from gc the directive's file but the real line.
    fn pos(&self, offset: u32) -> Pos {
        let source = &self.file.source;
        let real = source.physical_location(offset);
        Pos::new(source.location(offset).name.recorded, real.line, real.column)
    }
}
