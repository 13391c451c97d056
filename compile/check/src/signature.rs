//! Function types, receivers, and the start and end of a function body.

use tuco_base::Name;
use tuco_syntax::{ExprId, ExprKind, Field, File, FuncDecl, Span, StmtId, UnaryOp};
use tuco_types::{Basic, ObjectId, Signature, TypeId, TypeKind};

use crate::checker::{Checker, PendingLiteral};
use crate::constraint::type_param_idents;
use crate::expr::Operand;
use crate::report::{Checking, counted};
use crate::scope::{Binding, Entity};
use crate::{Meaning, Mode};

/// The parts of a receiver's type as written: `*base[params]`.
pub(crate) struct Receiver<'a> {
    pub pointer: bool,
    pub base: ExprId,
    pub params: &'a [ExprId],
}

impl<'a> Receiver<'a> {
    pub fn of(file: &'a File, ty: ExprId) -> Self {
        let (pointer, named) = match file[file.unparen(ty)].kind {
            ExprKind::Unary { op: UnaryOp::Star, operand } => (true, file.unparen(operand)),
            _ => (false, file.unparen(ty)),
        };
        match file[named].kind {
            ExprKind::Index { base, indices } => Self { pointer, base, params: &file[indices] },
            _ => Self { pointer, base: named, params: &[] },
        }
    }
}

/// The type parameters that a method's receiver declares.
fn receiver_params<'a>(file: &'a File, function: &FuncDecl) -> &'a [ExprId] {
    function.receiver.map_or(&[], |field| Receiver::of(file, field.ty).params)
}

impl<'a> Checker<'a> {
    /// The parameters and results of a `FuncType`.
    pub fn written_params(&self, func_type: ExprId) -> (&'a [Field], &'a [Field]) {
        let ExprKind::FuncType { params, results } = self.kind_of(func_type) else {
            unreachable!("not a function type")
        };
        (&self.env.file[params], &self.env.file[results])
    }

    /// The current block is the function's, and holds any type parameters.
    pub fn func_type(
        &mut self,
        expr: ExprId,
        type_params: &[TypeId],
        receiver: Option<ExprId>,
    ) -> TypeId {
        let (params, results) = self.written_params(expr);
        let variadic = params
            .last()
            .is_some_and(|last| matches!(self.kind_of(last.ty), ExprKind::DotsType(_)));
        let (param_types, result_types) =
            (self.param_types(params, variadic), self.param_types(results, false));
        let idents = params.iter().chain(results).map(|field| field.name);
        // Only clashes matter here. The body declares the variables.
        receiver
            .into_iter()
            .chain(idents.clone().flatten())
            .for_each(|ident| _ = self.declare(ident, Entity::Nil));
        let names = match idents.clone().any(|ident| ident.is_some()) {
            true => {
                idents.map(|ident| ident.map_or(Name::EMPTY, |ident| self.name_of(ident))).collect()
            }
            false => Box::default(),
        };
        let signature = Signature {
            params: param_types,
            results: result_types,
            variadic,
            names,
            type_params: type_params.into(),
        };
        self.types.intern(TypeKind::Func(Box::new(signature)))
    }

    fn param_types(&mut self, fields: &[Field], variadic: bool) -> Box<[TypeId]> {
        let mut types = Vec::with_capacity(fields.len());
        for group in fields.chunk_by(|a, b| a.ty == b.ty) {
            let expr = group[0].ty;
            let ty = match self.kind_of(expr) {
                ExprKind::DotsType(elem)
                    if variadic && types.len() + group.len() == fields.len() =>
                {
                    let slice = self.types.slice(self.variable_type(elem));
                    self.record_type(expr, slice)
                }
                // The parser has reported the dots.
                ExprKind::DotsType(elem) => self.variable_type(elem),
                _ => self.variable_type(expr),
            };
            types.extend(group.iter().map(|_| ty));
        }
        types.into()
    }

    /// Gives a declared function or method its type.
    pub fn function_signature(&mut self, object: ObjectId, function: &FuncDecl) {
        let file = self.env.file;
        let written_params = &file[function.type_params];
        let receiver_idents = receiver_params(file, function);
        let params = self.create_type_params(object, receiver_idents, written_params);
        let (of_receiver, type_params) = params.split_at(receiver_idents.len());
        match function.receiver {
            Some(field) => {
                let receiver = self.receiver(of_receiver, field.ty);
                let _ = receiver.map(|ty| self.record_type(field.ty, ty));
                self.check_generic_method(function);
            }
            None => self.check_special_function(function),
        }
        self.declare_type_params(written_params, type_params);

        let ty = self.func_type(
            function.ty,
            type_params,
            function.receiver.and_then(|field| field.name),
        );
        self.record_type(function.ty, ty);
        self.record_as(function.name, Mode::Value, ty, Meaning::Object(object));
        self.define(object, ty);
    }

    fn check_generic_method(&mut self, function: &FuncDecl) {
        let Some(first) = type_param_idents(&self.env.file[function.type_params]).next() else {
            return;
        };
        // Before, the parser has refused it.
        if self.is_release_since(27) {
            let _ = self.require_version(first, 27, "generic method");
            if function.body.is_none() {
                error!(self, function.name, "generic function is missing function body");
            }
        }
    }

    fn check_special_function(&mut self, function: &FuncDecl) {
        let (file, names) = (self.env.file, &self.types.names);
        let name = names.text(self.name_of(function.name));
        let is_entry_point =
            name == "init" || name == "main" && names.text(file.package.name) == "main";
        if let Some(first) = type_param_idents(&file[function.type_params]).next() {
            if is_entry_point {
                error!(self, first, "func {name} must have no type parameters");
            } else {
                let _ = self.require_version(first, 18, "type parameter");
            }
            if function.body.is_none() {
                error!(self, function.name, "generic function is missing function body");
            }
        }
        if is_entry_point && !matches!(self.written_params(function.ty), ([], [])) {
            error!(self, function.name, "func {name} must have no arguments and no return values");
        }
        if name == "init" && function.body.is_none() {
            error!(self, function.name, "func init must have a body");
        }
    }

    /// The receiver's type. It declares the receiver's type parameters in the current block.
    fn receiver(&mut self, params: &[TypeId], expr: ExprId) -> Checking<TypeId> {
        let written = Receiver::of(self.env.file, expr);
        let ty = if written.params.is_empty() {
            self.plain_receiver(expr, written.base)?
        } else {
            self.generic_receiver(params, &written)?
        };
        let types = self.types;
        let base = match *types.kind(types.unalias(ty)) {
            TypeKind::Pointer(elem) => elem,
            _ => ty,
        };
        // cgo declares C's types in each package that uses them, but they are not the package's.
        let is_own = |object| {
            types.object(object).package == Some(self.index.package)
                && !types.object_name(object).starts_with("_Ctype_")
        };
        match types.kind(types.unalias(base)) {
            TypeKind::Basic(Basic::Invalid) => {}
            TypeKind::Named(named) if is_own(named.object) => {
                let why = match self.shape(base) {
                    TypeKind::Basic(Basic::UnsafePointer) => "unsafe.Pointer",
                    TypeKind::Pointer(_) | TypeKind::Interface(_) => "pointer or interface type",
                    _ => return Ok(ty),
                };
                error!(self, written.base, "invalid receiver type {} ({why})", base);
            }
            TypeKind::Named(_) | TypeKind::Basic(_) => {
                error!(self, written.base, "cannot define new methods on non-local type {}", base);
            }
            _ => _ = error!(self, written.base, "invalid receiver type {}", ty),
        }
        Ok(ty)
    }

    fn plain_receiver(&mut self, expr: ExprId, base: ExprId) -> Checking<TypeId> {
        let (types, ty) = (self.types, self.valid_type(expr)?);
        let mut step = ty;
        loop {
            step = match types.kind(step) {
                &TypeKind::Pointer(elem) => elem,
                TypeKind::Named(declared) | TypeKind::Alias(declared)
                    if !declared.args().is_empty() =>
                {
                    bail!(self, base, "cannot define new methods on instantiated type {}", step)
                }
                TypeKind::Alias(alias) => {
                    types.spelled_definition(alias.object).unwrap_or(TypeId::INVALID)
                }
                _ => return Ok(ty),
            };
        }
    }

    fn generic_receiver(&mut self, params: &[TypeId], written: &Receiver) -> Checking<TypeId> {
        let (types, base) = (self.types, self.type_operand(written.base));
        let file = self.env.file;
        for &param in written.params.iter().filter(|&&param| file.name(param).is_none()) {
            error!(self, param, "receiver type parameter {} must be an identifier", param);
        }
        self.introduce_type_params(written.params.iter().copied(), params);
        let base = base?;
        let declared = match types.kind(base.ty) {
            TypeKind::Named(named) if base.generic => types.type_params(named.object),
            _ if base.generic => bail!(
                self,
                base.expr,
                "cannot define new methods on generic alias type {}",
                base.ty
            ),
            _ => bail!(self, base.expr, "{} is not a generic type", base.ty),
        };
        if declared.len() != params.len() {
            let count = counted(params.len(), "type parameter");
            bail!(
                self,
                base.expr,
                "receiver declares {count}, but receiver base type declares {}",
                declared.len()
            );
        }
        for (&param, &original) in params.iter().zip(declared) {
            let constraint = types.spelled_constraint(original).unwrap_or(TypeId::INVALID);
            types.set_constraint(param, types.spelled_subst(constraint, declared, params));
        }
        let _ = self.require_version(base.expr, 18, "type instantiation");
        let instance = types.instantiate(base.ty, params);
        Ok(if written.pointer { types.pointer(instance) } else { instance })
    }

    pub fn declared_function_body(&mut self, object: ObjectId, function: &FuncDecl) {
        let (types, file) = (self.types, self.env.file);
        let TypeKind::Func(signature) = types.kind(self.facts.get(function.ty).ty) else { return };
        let of_receiver = receiver_params(file, function).iter().copied();
        let idents = of_receiver.chain(type_param_idents(&file[function.type_params]));
        self.in_block(|this| {
            for (ident, &param) in idents.zip(types.type_params(object)) {
                this.bind_again(ident, Entity::Type(param));
            }
            if let Some(field) = function.receiver {
                this.bind_param(&field, this.facts.get(field.ty).ty);
            }
            this.function_body(function.ty, signature, function.body);
        });
    }

    /// Binds a name whose clashes were reported with the signature.
    fn bind_again(&mut self, ident: ExprId, entity: Entity) {
        let name = self.name_of(ident);
        if name != Name::BLANK && self.scopes.find_in_block(name).is_none() {
            self.scopes.bind(Binding { name, entity, ident });
        }
    }

    fn bind_param(&mut self, field: &Field, ty: TypeId) {
        if let Some(ident) = field.name {
            let local = self.new_local(ident, ty);
            self.bind_again(ident, Entity::Local(local));
        }
    }

    /// The current block is the function's.
    pub fn function_body(
        &mut self,
        func_type: ExprId,
        signature: &'a Signature,
        body: Option<StmtId>,
    ) {
        let (params, results) = self.written_params(func_type);
        for (field, &ty) in
            params.iter().zip(&signature.params).chain(results.iter().zip(&signature.results))
        {
            self.bind_param(field, ty);
        }
        let Some(body) = body else { return };
        let (outer, effects) = (self.env, self.effects);
        (self.env.function, self.env.blame) = (Some((signature, func_type)), None);
        if self.statements(body).falls_through() && !results.is_empty() {
            let end = self.env.file[body].span.end;
            error!(self, Span::new(end - 1, end), "missing return");
        }
        (self.env, self.effects) = (outer, effects);
    }

    pub fn pending_literal(
        &mut self,
        PendingLiteral { env, visible, ty, signature, body }: PendingLiteral<'a>,
    ) {
        self.env = env;
        self.in_block(|this| {
            visible.into_iter().for_each(|binding| this.scopes.bind(binding));
            this.in_block(|this| this.function_body(ty, signature, Some(body)));
        });
    }

    pub fn function_literal(&mut self, expr: ExprId, func_type: ExprId, body: StmtId) -> Operand {
        let ty = self.ty(func_type);
        let TypeKind::Func(signature) = self.types.kind(ty) else {
            unreachable!("not a function type")
        };
        let pending = |this: &Self| PendingLiteral {
            env: this.env,
            visible: this.scopes.visible().collect(),
            ty: func_type,
            signature,
            body,
        };
        if self.is_resolving_globals() {
            self.postpone_literal(pending(self));
        } else if self.resolution.open_types > 0 {
            let literal = pending(self);
            self.when_complete(|this| this.pending_literal(literal));
        } else {
            self.in_block(|this| this.function_body(func_type, signature, Some(body)));
        }
        Operand::new(Mode::Value, ty, expr)
    }
}
