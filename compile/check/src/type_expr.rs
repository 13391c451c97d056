//! Expressions that denote types. After an error the result is the invalid type, or has that as a
//! part.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_base::Name;
use tuco_syntax::{self as syntax, ExprId, ExprKind, Span, UnaryOp, string_value};
use tuco_types::{Basic, ChanDir, Field, ObjectKind, PackageId, TypeId, TypeKind, is_exported};

use crate::Mode;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::predicates::Comparability;
use crate::report::Checking;
use crate::scope::Entity;

pub(crate) type TypeList = SmallVec<[TypeId; 4]>;

impl<'a> Checker<'a> {
    pub fn ty(&mut self, expr: ExprId) -> TypeId {
        match self.type_operand(expr) {
            Ok(x) if x.generic => {
                error!(self, expr, "cannot use generic type {} without instantiation", x.ty);
                TypeId::INVALID
            }
            Ok(x) => self.record_type(expr, x.ty),
            Err(_) => TypeId::INVALID,
        }
    }

    /// A type that values can have, and so not a constraint.
    pub fn variable_type(&mut self, expr: ExprId) -> TypeId {
        let ty = self.ty(expr);
        self.forbid_constraint(expr, ty);
        ty
    }

    /// Like `variable_type`, for a caller that gives up after an error.
    pub fn valid_type(&mut self, expr: ExprId) -> Checking<TypeId> {
        match self.variable_type(expr) {
            TypeId::INVALID => Err(self.follow_on(expr)),
            ty => Ok(ty),
        }
    }

    pub fn forbid_constraint(&mut self, expr: ExprId, ty: TypeId) {
        let may_embed = |under| matches!(self.types.kind(under), TypeKind::Interface(it) if !it.embedded.is_empty());
        if !self.types.try_underlying(ty).is_none_or(may_embed) {
            return;
        }
        self.when_complete(move |this| {
            let set = this.types.type_set(ty);
            if !set.is_method_set() {
                let why = if set.comparable {
                    "is (or embeds) comparable"
                } else {
                    "contains type constraints"
                };
                error!(
                    this,
                    expr, "cannot use type {} outside a type constraint: interface {why}", ty
                );
            }
        });
    }

    /// A type that may be generic.
    pub fn type_operand(&mut self, expr: ExprId) -> Checking<Operand> {
        let (types, file) = (self.types, self.env.file);
        let ty = match self.kind_of(expr) {
            ExprKind::Name(name) => return self.type_name(expr, name),
            ExprKind::Selector { base, member } => {
                let Some(entity) = self.qualified(expr, base, member) else {
                    let x = self.dispatch(base)?;
                    if x.generic {
                        self.specialize(x, None)?;
                    } else if types.named(x.ty).is_none_or(|named| named.args().is_empty()) {
                        self.accept(x)?;
                    }
                    bail!(self, member.span, "{} is not a type", expr);
                };
                return match self.use_entity(expr, entity?)? {
                    x if x.mode == Mode::Type => Ok(x),
                    x => bail!(self, expr, "{} is not a type", x),
                };
            }
            ExprKind::Index { base, indices } => {
                let _ = self.require_version(expr, 18, "type instantiation");
                let generic = self.type_operand(base)?;
                self.instantiate_type(&generic, &file[indices])?
            }
            ExprKind::Paren(inner) => self.ty(inner),
            ExprKind::Unary { op: UnaryOp::Star, operand } => {
                types.pointer(self.valid_type(operand)?)
            }
            ExprKind::ArrayType { len: Some(len), elem } => {
                let (len, elem) = (self.array_length(len), self.variable_type(elem));
                types.array(len?, elem)
            }
            ExprKind::ArrayType { len: None, elem } => {
                self.variable_type(elem);
                bail!(self, expr, "invalid use of [...] array (outside a composite literal)");
            }
            ExprKind::SliceType(elem) => types.slice(self.variable_type(elem)),
            ExprKind::MapType { key, value } => self.map_type(key, value),
            ExprKind::ChanType { dir, elem } => {
                types.chan(direction(dir), self.variable_type(elem))
            }
            ExprKind::StructType(fields) => self.struct_type(&file[fields]),
            ExprKind::InterfaceType(elements) => self.interface_type(expr, &file[elements]),
            ExprKind::FuncType { .. } => self.in_block(|this| this.func_type(expr, &[], None)),
            ExprKind::DotsType(_) => bail!(self, expr, "invalid use of ..."),
            ExprKind::Bad => return Err(self.after_syntax_error()),
            _ => {
                self.evaluate_for_uses(&[expr]);
                bail!(self, expr, "{} is not a type", expr);
            }
        };
        Ok(Operand::new(Mode::Type, ty, expr))
    }

    fn type_name(&mut self, expr: ExprId, name: Name) -> Checking<Operand> {
        let entity = self.lookup_used(expr, name)?;
        let Some(noun) = self.non_type_noun(entity) else {
            let x = self.use_entity(expr, entity)?;
            return if x.ty == TypeId::INVALID { Err(self.follow_on(expr)) } else { Ok(x) };
        };
        if let Entity::Local(local) = entity {
            self.facts.locals[local].used = true;
        }
        bail!(self, expr, "{} ({noun}) is not a type", name)
    }

    /// Checks all of the types, even after an error in one.
    pub fn type_list(&mut self, exprs: &[ExprId]) -> Checking<TypeList> {
        let types: TypeList = exprs.iter().map(|&expr| self.variable_type(expr)).collect();
        if types.contains(&TypeId::INVALID) { Err(self.follow_on(exprs[0])) } else { Ok(types) }
    }

    pub fn instantiate_type(
        &mut self,
        generic: &Operand,
        written: &'a [ExprId],
    ) -> Checking<TypeId> {
        let (types, base) = (self.types, generic.expr);
        let object = match types.kind(generic.ty) {
            TypeKind::Named(declared) | TypeKind::Alias(declared) if generic.generic => {
                declared.object
            }
            _ => {
                let args: Vec<_> = written.iter().map(|arg| text!(self, "{}", arg)).collect();
                bail!(
                    self,
                    base,
                    "invalid operation: {}[{}] ({} is not a generic type)",
                    base,
                    args.join(", "),
                    generic.ty
                );
            }
        };
        let (mut args, params) = (self.type_list(written)?, types.type_params(object));
        let at = Span::new(self.env.file[base].pos, self.env.file[base].span.end);
        if args.len() != params.len() {
            let (how, name) = (
                if args.len() < params.len() { "not enough" } else { "too many" },
                types.object_name(object),
            );
            let reported = error!(
                self,
                at,
                "{how} type arguments for type {name}: have {}, want {}",
                args.len(),
                params.len()
            );
            args.iter_mut().skip(params.len()).for_each(|extra| *extra = TypeId::INVALID);
            return if types.object(object).kind == ObjectKind::Alias {
                Err(reported)
            } else {
                Ok(types.instantiate(generic.ty, &args))
            };
        }
        let instance = types.instantiate(generic.ty, &args);
        self.verify_arguments(at, params, args, 0, written);
        Ok(instance)
    }

    fn array_length(&mut self, expr: ExprId) -> Checking<u64> {
        if let Some(name) = self.env.file.name(expr) {
            match self.lookup(name) {
                None => {
                    bail!(self, expr, "undefined array length {} or missing type constraint", name)
                }
                Some(Entity::LocalConstant(_) | Entity::Iota | Entity::Bool(_)) => {}
                Some(entity) if self.object_kind(entity) == Some(ObjectKind::Const) => {}
                Some(_) => bail!(self, expr, "invalid array length {}", name),
            }
        }
        let x = self.value(expr)?;
        self.require_known(&x)?;
        let is_integer = self.is_basic(x.ty, Basic::is_integer);
        let as_int = x.value.represent(self.types.sized(Basic::Int));
        match as_int.and_then(|len| len.to_u64()) {
            _ if x.mode != Mode::Constant => {
                bail!(self, expr, "array length {} must be constant", x)
            }
            Some(len) if is_integer || x.ty.is_untyped() => Ok(len),
            _ if is_integer => bail!(self, expr, "invalid array length {}", x),
            _ => bail!(self, expr, "array length {} must be integer", x),
        }
    }

    fn map_type(&mut self, key_expr: ExprId, value: ExprId) -> TypeId {
        let (key, elem) = (self.variable_type(key_expr), self.variable_type(value));
        if key.as_basic().is_none() {
            self.when_complete(move |this| {
                if !this.is_comparable(key, Comparability::Loose) {
                    let why = if this.types.is_type_param(key) {
                        " (missing comparable constraint)"
                    } else {
                        ""
                    };
                    error!(this, key_expr, "invalid map key type {}{why}", key);
                }
            });
        }
        self.types.map(key, elem)
    }

    /// The package that a field or method of this name, declared here, belongs to.
    pub fn member_package(&self, name: Name) -> Option<PackageId> {
        (!is_exported(self.types.names.text(name))).then_some(self.index.package)
    }

    fn struct_type(&mut self, written: &[syntax::Field]) -> TypeId {
        let file = self.env.file;
        let mut fields = Vec::with_capacity(written.len());
        let mut places = FxHashMap::with_capacity_and_hasher(written.len(), Default::default());
        for group in written.chunk_by(|a, b| a.ty == b.ty) {
            let ty = self.variable_type(group[0].ty);
            for field in group {
                let (name, span) = match field.name {
                    Some(name) => (self.name_of(name), file[name].span),
                    None => self.embedded_field(field.ty, ty),
                };
                if let Some(&other) = places.get(&name).filter(|_| name != Name::BLANK) {
                    let note = text!(self, "other declaration of {}", name);
                    self.emit_related(span, text!(self, "{} redeclared", name), other, note);
                    continue;
                }
                places.insert(name, span);
                let tag =
                    field.tag.map(|tag| string_value(file.text(tag)).into()).unwrap_or_default();
                fields.push(Field {
                    name,
                    package: self.member_package(name),
                    ty,
                    embedded: field.name.is_none(),
                    tag,
                });
            }
        }
        self.types.struct_of(fields)
    }

    /// Checks that the type may be embedded, and returns the name that the field gets.
    fn embedded_field(&mut self, mut expr: ExprId, ty: TypeId) -> (Name, Span) {
        self.when_complete(move |this| {
            let (base, is_pointer) = match *this.types.kind(this.types.unalias(ty)) {
                TypeKind::Pointer(elem) => (elem, true),
                _ => (ty, false),
            };
            let what = match this.shape(base) {
                TypeKind::Basic(Basic::UnsafePointer) => "unsafe.Pointer",
                TypeKind::Pointer(_) => "a pointer",
                TypeKind::TypeParam(_) => "a (pointer to a) type parameter",
                TypeKind::Interface(_) if is_pointer => "a pointer to an interface",
                _ => return,
            };
            error!(this, expr, "embedded field type cannot be {what}");
        });
        loop {
            expr = match self.kind_of(expr) {
                ExprKind::Unary { operand: inner, .. }
                | ExprKind::Index { base: inner, .. }
                | ExprKind::Paren(inner) => inner,
                ExprKind::Selector { member, .. } => return (member.name, member.span),
                _ => return (self.name_of(expr), self.env.file[expr].span),
            };
        }
    }
}

fn direction(dir: syntax::ChanDir) -> ChanDir {
    match dir {
        syntax::ChanDir::Both => ChanDir::Both,
        syntax::ChanDir::Send => ChanDir::Send,
        syntax::ChanDir::Receive => ChanDir::Receive,
    }
}
