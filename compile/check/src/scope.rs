//! Blocks, and what an identifier means in them.

use rustc_hash::FxHashMap;
use tuco_base::Name;
use tuco_syntax::{DeclKind, ExprId, Field};
use tuco_types::{
    Basic, Constant, ObjectId, ObjectKind, Signature, TypeId, TypeKind, Types, is_exported,
};

use crate::checker::Checker;
use crate::expr::Operand;
use crate::index::GlobalId;
use crate::report::{Checking, Reported};
use crate::{Builtin, Local, LocalId, Meaning, Mode};

/// What a name is bound to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Entity {
    Local(LocalId),
    /// An index into the checker's `local_constants`.
    LocalConstant(u32),
    /// A predeclared type or a type parameter.
    Type(TypeId),
    Global(GlobalId),
    /// An imported object or a local type.
    Object(ObjectId),
    /// An index into the package's imports.
    Import(u32),
    Builtin(Builtin),
    Bool(bool),
    Iota,
    Nil,
}

/// The universe block, and the members of package `unsafe`.
pub(crate) fn predeclared(types: &Types) -> (FxHashMap<Name, Entity>, FxHashMap<Name, Entity>) {
    let basic = Basic::ALL.iter().filter(|basic| basic.is_constant_type() && !basic.is_untyped());
    let builtins = |wanted: bool| {
        let chosen = Builtin::ALL.iter().filter(move |builtin| builtin.is_unsafe() == wanted);
        chosen.map(|&builtin| (builtin.name(), Entity::Builtin(builtin)))
    };
    let others = [
        ("any", Entity::Type(TypeId::SPELLED_ANY)),
        ("byte", Entity::Type(TypeId::SPELLED_BYTE)),
        ("comparable", Entity::Type(TypeId::COMPARABLE)),
        ("error", Entity::Type(TypeId::ERROR)),
        ("rune", Entity::Type(TypeId::SPELLED_RUNE)),
        ("false", Entity::Bool(false)),
        ("true", Entity::Bool(true)),
        ("iota", Entity::Iota),
        ("nil", Entity::Nil),
    ];
    let universe = basic
        .map(|basic| (basic.name(), Entity::Type(basic.id())))
        .chain(others)
        .chain(builtins(false));
    let in_unsafe = builtins(true).chain([("Pointer", Entity::Type(TypeId::UNSAFE_POINTER))]);
    let intern = |(name, entity)| (types.names.intern(name), entity);
    (universe.map(intern).collect(), in_unsafe.map(intern).collect())
}

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub name: Name,
    pub entity: Entity,
    pub ident: ExprId,
}

/// All open blocks inside a declaration, as one stack, so that a lookup takes one probe however
/// deep they nest.
#[derive(Default)]
pub(crate) struct Scopes {
    /// Each with the index of the binding that it shadows.
    stack: Vec<(Binding, Option<u32>)>,
    innermost: FxHashMap<Name, u32>,
    block_start: usize,
    /// Bindings below this belong to a declaration that is waiting for the current one.
    floor: usize,
}

impl Scopes {
    pub fn bind(&mut self, binding: Binding) {
        let shadowed = self.innermost.insert(binding.name, self.stack.len() as u32);
        self.stack.push((binding, shadowed));
    }

    #[inline]
    fn find_from(&self, start: usize, name: Name) -> Option<Binding> {
        self.innermost
            .get(&name)
            .filter(|&&at| at as usize >= start)
            .map(|&at| self.stack[at as usize].0)
    }

    #[inline]
    pub fn find(&self, name: Name) -> Option<Binding> {
        self.find_from(self.floor, name)
    }

    pub fn find_in_block(&self, name: Name) -> Option<Binding> {
        self.find_from(self.block_start, name)
    }

    pub fn visible(&self) -> impl DoubleEndedIterator<Item = Binding> {
        self.stack[self.floor..].iter().map(|&(binding, _)| binding)
    }

    fn close_block(&mut self, outer_start: usize) {
        for (binding, shadowed) in self.stack.drain(self.block_start..).rev() {
            match shadowed {
                Some(shadowed) => self.innermost.insert(binding.name, shadowed),
                None => self.innermost.remove(&binding.name),
            };
        }
        self.block_start = outer_start;
    }
}

impl<'a> Checker<'a> {
    #[inline]
    pub fn in_block<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer_start = std::mem::replace(&mut self.scopes.block_start, self.scopes.stack.len());
        let result = check(self);
        self.scopes.close_block(outer_start);
        result
    }

    /// Like `in_block`, but hides all blocks that are open now.
    pub fn in_fresh_block(&mut self, check: impl FnOnce(&mut Self)) {
        let floor = std::mem::replace(&mut self.scopes.floor, self.scopes.stack.len());
        self.in_block(check);
        self.scopes.floor = floor;
    }

    /// Binds the identifier in the current block, and says whether it did.
    pub fn declare(&mut self, ident: ExprId, entity: Entity) -> bool {
        let name = self.name_of(ident);
        if let Some(other) = self.scopes.find_in_block(name) {
            let message = text!(self, "{} redeclared in this block", name);
            self.emit_related(
                ident,
                message,
                other.ident,
                text!(self, "other declaration of {}", name),
            );
            return false;
        }
        if name != Name::BLANK {
            self.scopes.bind(Binding { name, entity, ident });
        }
        name != Name::BLANK
    }

    /// Creates a variable without binding its name. It counts as used until `declare_variable` says
    /// otherwise.
    pub fn new_local(&mut self, ident: ExprId, ty: TypeId) -> LocalId {
        let local =
            self.facts.locals.push(Local { name: self.name_of(ident), ty, ident, used: true });
        self.record_as(ident, Mode::Variable, ty, Meaning::Local(local));
        local
    }

    /// Declares a variable that must be used.
    pub fn declare_variable(&mut self, ident: ExprId, ty: TypeId) {
        if self.name_of(ident) != Name::BLANK {
            let local = self.new_local(ident, ty);
            self.facts.locals[local].used =
                !self.declare(ident, Entity::Local(local)) || ty == TypeId::INVALID;
        }
    }

    #[inline]
    pub fn lookup(&self, name: Name) -> Option<Entity> {
        self.scopes.find(name).map(|binding| binding.entity).or_else(|| self.lookup_outside(name))
    }

    fn lookup_outside(&self, name: Name) -> Option<Entity> {
        let index = self.index;
        let scope = &index.file_scopes[self.env.file.source.id.index()];
        let dot_imported = |&number: &usize| {
            let import = &index.imports[number];
            let package = import.package.filter(|_| is_exported(self.types.names.text(name)))?;
            index.member_of(package, name).inspect(|_| import.mark_used())
        };
        (scope.imports.get(&name).map(|&number| Entity::Import(number as u32)))
            .or_else(|| scope.dot_imports.iter().find_map(dot_imported))
            .or_else(|| index.by_name.get(&name).map(|&global| Entity::Global(global)))
            .or_else(|| index.universe.get(&name).copied())
    }

    /// Like `lookup`, but it is an error to find nothing.
    #[inline]
    pub fn lookup_used(&mut self, ident: ExprId, name: Name) -> Checking<Entity> {
        self.lookup(name).ok_or_else(|| self.undefined(ident, name))
    }

    #[cold]
    fn undefined(&mut self, ident: ExprId, name: Name) -> Reported {
        if name == Name::BLANK {
            return error!(self, ident, "cannot use _ as value or type");
        }
        let mut diagnostic = self.diagnostic(ident, text!(self, "undefined: {}", name));
        diagnostic.help = self.suggest_for_undefined(ident, name);
        self.emit(diagnostic)
    }

    /// The kind of the object, if the entity is one.
    pub fn object_kind(&self, entity: Entity) -> Option<ObjectKind> {
        match entity {
            Entity::Global(global) => {
                Some(self.types.object(self.index.globals[global].object).kind)
            }
            Entity::Object(object) => Some(self.types.object(object).kind),
            _ => None,
        }
    }

    /// What messages call the entity, unless it is a type.
    pub fn non_type_noun(&self, entity: Entity) -> Option<&'static str> {
        Some(match (entity, self.object_kind(entity)) {
            (Entity::Type(_), _) | (_, Some(ObjectKind::Type | ObjectKind::Alias)) => return None,
            (Entity::Local(local), _) => self.variable_noun(self.facts.locals[local].ident),
            (_, Some(ObjectKind::Var)) => "package-level variable",
            (_, Some(ObjectKind::Func)) => "function",
            (Entity::Import(_), _) => "package name",
            (Entity::Builtin(_), _) => "built-in function",
            (Entity::Nil, _) => "untyped nil",
            _ => "constant",
        })
    }

    fn variable_noun(&self, ident: ExprId) -> &'static str {
        let (params, results) =
            self.env.function.map(|(_, ty)| self.written_params(ty)).unwrap_or_default();
        let declares = |fields: &[Field]| fields.iter().any(|field| field.name == Some(ident));
        match self.env.file[self.index.globals[self.env.global].origin.decl].kind {
            DeclKind::Func(function) if declares(function.receiver.as_slice()) => "receiver",
            _ if declares(params) => "parameter",
            _ if declares(results) => "result variable",
            _ => "local variable",
        }
    }

    /// The operand that `expr`, a use of the entity, is.
    pub fn use_entity(&mut self, expr: ExprId, entity: Entity) -> Checking<Operand> {
        Ok(match entity {
            Entity::Local(id) => {
                let local = &mut self.facts.locals[id];
                local.used = true;
                Operand::new(Mode::Variable, local.ty, expr).meaning(Meaning::Local(id))
            }
            Entity::LocalConstant(index) => {
                let (ty, value) = self.local_constants[index as usize].clone();
                Operand::constant(ty, value, expr)
            }
            Entity::Type(ty) => {
                if ty == TypeId::SPELLED_ANY || ty == TypeId::COMPARABLE {
                    self.require_version(
                        expr,
                        18,
                        if ty == TypeId::COMPARABLE {
                            "predeclared comparable"
                        } else {
                            "predeclared any"
                        },
                    )?;
                }
                Operand::new(Mode::Type, ty, expr)
            }
            Entity::Global(global) => {
                self.refer_to(global)?;
                self.object_operand(expr, self.index.globals[global].object)
            }
            Entity::Object(object) => {
                self.refer_to_local_type(object)?;
                self.object_operand(expr, object)
            }
            Entity::Import(_) => bail!(self, expr, "use of package {} not in selector", expr),
            Entity::Builtin(builtin) => {
                Operand::new(Mode::Builtin, TypeId::VOID, expr).meaning(Meaning::Builtin(builtin))
            }
            Entity::Bool(value) => {
                Operand::constant(TypeId::UNTYPED_BOOL, Constant::Bool(value), expr)
            }
            Entity::Iota => match self.env.iota {
                Some(iota) => {
                    Operand::constant(TypeId::UNTYPED_INT, Constant::Int(iota.into()), expr)
                }
                None => bail!(self, expr, "cannot use iota outside constant declaration"),
            },
            Entity::Nil => Operand::new(Mode::Nil, TypeId::UNTYPED_NIL, expr),
        })
    }

    /// Its type is invalid if the object's declaration has an error or is unfinished.
    fn object_operand(&self, expr: ExprId, object: ObjectId) -> Operand {
        let types = self.types;
        let definition = types.spelled_definition(object);
        let ty = definition.unwrap_or(TypeId::INVALID);
        match types.object(object).kind {
            ObjectKind::Const => Operand::constant(ty, types.value_of(object).clone(), expr),
            ObjectKind::Var => {
                Operand::new(Mode::Variable, ty, expr).meaning(Meaning::Object(object))
            }
            ObjectKind::Func | ObjectKind::Method { .. } => {
                // Inside its own signature, as in `unsafe.Sizeof(f)`, all that is known is that it
                // is a function.
                let blank = || Signature {
                    type_params: types.type_params(object).into(),
                    ..Signature::default()
                };
                let ty =
                    definition.unwrap_or_else(|| types.intern(TypeKind::Func(Box::new(blank()))));
                let generic = matches!(types.kind(ty), TypeKind::Func(signature) if !signature.type_params.is_empty());
                Operand {
                    generic,
                    ..Operand::new(Mode::Value, ty, expr).meaning(Meaning::Object(object))
                }
            }
            ObjectKind::Alias if definition == Some(TypeId::INVALID) => {
                Operand::new(Mode::Type, ty, expr)
            }
            ObjectKind::Type | ObjectKind::Alias => Operand {
                generic: !types.type_params(object).is_empty(),
                ..Operand::new(Mode::Type, types.declared_type(object), expr)
            },
        }
    }
}
