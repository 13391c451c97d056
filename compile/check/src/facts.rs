//! What the checker learns about the expressions of one top-level declaration. All types here are
//! canonical.

use std::ops::Index;

use tuco_base::{IdVec, Name, define_id};
use tuco_syntax::{ExprId, StmtId};
use tuco_types::{Constant, Member, ObjectId, TypeId};

use crate::Builtin;

define_id! {
    /// A variable, parameter, result or receiver, anywhere in one top-level declaration.
    pub struct LocalId = "local"
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub name: Name,
    pub ty: TypeId,
    /// The identifier that declares it.
    pub ident: ExprId,
    pub(crate) used: bool,
}

/// What kind of thing an expression is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// It had an error, or has no meaning of its own: `_`, a package name, a key-value pair or a
    /// field name.
    Invalid,
    /// A call without results.
    NoValue,
    Builtin,
    Type,
    /// Its subexpressions are not evaluated, and their facts may be missing.
    Constant,
    /// Addressable.
    Variable,
    MapIndex,
    /// A receive or a type assertion.
    CommaOk,
    /// Its type is the one that it is assigned to or compared with.
    Nil,
    Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Meaning {
    None,
    /// On an identifier that declares or uses the variable. A parameter named `_` has one too.
    Local(LocalId),
    /// A package-level variable or plain function: on its identifier, or on the whole of
    /// `package.Name`.
    Object(ObjectId),
    /// On the identifier, on the whole of `unsafe.Name`, and on parentheses around them.
    Builtin(Builtin),
    /// The index of the field that a key in a struct literal names. A promoted field is a
    /// `Selection`.
    Field(u32),
    /// See [`Facts::constant`].
    Constant(u32),
    /// See [`Facts::selection`].
    Selection(u32),
    /// See [`Facts::instance`].
    Instance(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct ExprFacts {
    /// Never untyped. A call has `VOID`, its one result or a tuple. A comma-ok form has the type of
    /// its first value. A composite literal that elides `&T` has the pointer type, and a `...T`
    /// parameter its slice type.
    pub ty: TypeId,
    pub mode: Mode,
    /// The map index, receive or assertion is used for two values.
    pub comma_ok: bool,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SelectionKind {
    Field,
    /// `value.Method`, called or not.
    MethodValue,
    /// `Type.Method`.
    MethodExpr,
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub kind: SelectionKind,
    pub member: Member,
}

/// A generic function or method with all of its type arguments, written or inferred.
#[derive(Clone, Debug)]
pub struct Instance {
    pub function: ObjectId,
    /// Those of a method's receiver come first.
    pub args: Box<[TypeId]>,
    pub method: Option<GenericMethod>,
}

/// How a generic method was selected.
#[derive(Clone, Copy, Debug)]
pub struct GenericMethod {
    /// The operand of the selector: a value, or a type in a method expression.
    pub base: ExprId,
    /// See [`Facts::selection_of`].
    pub(crate) selection: u32,
    /// In a method expression, the type of the first parameter.
    pub(crate) receiver: Option<TypeId>,
}

/// Index it with any `ExprId` of the declaration.
#[derive(Default)]
pub struct Facts {
    pub(crate) first_expr: usize,
    pub(crate) exprs: Vec<ExprFacts>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) selections: Vec<Selection>,
    pub(crate) instances: Vec<Instance>,
    /// Sorted by the body of the clause.
    pub(crate) clause_locals: Vec<(StmtId, LocalId)>,
    pub(crate) constant_ranges: Vec<StmtId>,
    pub locals: IdVec<LocalId, Local>,
    /// The defined types that are declared inside functions.
    pub local_types: Vec<ObjectId>,
}

impl Index<ExprId> for Facts {
    type Output = ExprFacts;

    #[inline]
    fn index(&self, expr: ExprId) -> &ExprFacts {
        &self.exprs[expr.index() - self.first_expr]
    }
}

impl ExprFacts {
    pub(crate) const NONE: Self =
        Self { ty: TypeId::INVALID, mode: Mode::Invalid, comma_ok: false, meaning: Meaning::None };
}

impl Facts {
    /// `None` for an expression that a constant repeats from an earlier declaration.
    #[inline]
    pub(crate) fn get_mut(&mut self, expr: ExprId) -> Option<&mut ExprFacts> {
        self.exprs.get_mut(expr.index().wrapping_sub(self.first_expr))
    }

    #[inline]
    pub(crate) fn get(&self, expr: ExprId) -> ExprFacts {
        self.exprs
            .get(expr.index().wrapping_sub(self.first_expr))
            .copied()
            .unwrap_or(ExprFacts::NONE)
    }

    /// Whether a range statement must not evaluate its operand, because it needs only that array's
    /// constant length.
    pub fn is_constant_range(&self, range: StmtId) -> bool {
        self.constant_ranges.binary_search(&range).is_ok()
    }

    /// The value of a constant expression, in the form that its type calls for. If that type is a
    /// type parameter, the value is still exact, and [`Constant::represent`] fits it to each type
    /// argument.
    pub fn constant(&self, expr: ExprId) -> Option<&Constant> {
        match self[expr].meaning {
            Meaning::Constant(index) => Some(&self.constants[index as usize]),
            _ => None,
        }
    }

    /// What a selector selects, unless it is a qualified identifier or a generic method.
    pub fn selection(&self, expr: ExprId) -> Option<&Selection> {
        match self[expr].meaning {
            Meaning::Selection(index) => Some(&self.selections[index as usize]),
            _ => None,
        }
    }

    pub fn selection_of(&self, method: GenericMethod) -> &Selection {
        &self.selections[method.selection as usize]
    }

    /// The instance that `f`, `package.F`, `x.M`, `f[T]`, or any of them in parentheses, denotes.
    pub fn instance(&self, expr: ExprId) -> Option<&Instance> {
        match self[expr].meaning {
            Meaning::Instance(index) => Some(&self.instances[index as usize]),
            _ => None,
        }
    }

    /// The variable that an identifier declares or uses.
    pub fn local(&self, ident: ExprId) -> Option<LocalId> {
        match self[ident].meaning {
            Meaning::Local(local) => Some(local),
            _ => None,
        }
    }

    /// Whether the identifier declares a variable, as only some on the left of `:=` do.
    pub fn declares(&self, ident: ExprId) -> bool {
        self.local(ident).is_some_and(|local| self.locals[local].ident == ident)
    }

    /// The variable that a type switch declares in the clause with this body.
    pub fn clause_local(&self, body: StmtId) -> Option<LocalId> {
        let index = self.clause_locals.binary_search_by_key(&body, |&(body, _)| body).ok()?;
        Some(self.clause_locals[index].1)
    }
}
