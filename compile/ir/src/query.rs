//! Questions about functions that need both the function table and the types.

use tuco_types::{ObjectKind, Target, TypeId, TypeKind};

use crate::{
    Body, ExprId, ExprKind, FuncId, FuncKey, Intrinsic, MethodName, Pragmas, ProcKind, Program,
};

impl Program<'_> {
    /// The method in the method set of `receiver`, as a function that takes the receiver first.
    pub fn method(&self, receiver: TypeId, method: MethodName) -> FuncId {
        let types = self.types;
        let (base, is_pointer) = match *types.kind(receiver) {
            TypeKind::Pointer(base) => (base, true),
            _ => (receiver, false),
        };
        if let Some(named) = types.named(base)
            && let Some(object) = types.declared_method(named.object, method.package, method.name)
            && matches!(types.object(object).kind, ObjectKind::Method { pointer, .. } if pointer == is_pointer)
        {
            return self.funcs.intern(FuncKey::Declared(object, named.args().into()));
        }
        self.funcs.intern(FuncKey::Method(receiver, method))
    }

    /// The function whose code stands in for a procedure, if that is the wrapper of a method value
    /// and the method is not an interface's.
    pub fn bound(&self, kind: ProcKind) -> Option<FuncId> {
        let ProcKind::MethodValue(method) = kind else { return None };
        let is_declared = matches!(self.funcs.key(method), FuncKey::Declared(..));
        is_declared.then(|| self.funcs.intern(FuncKey::Bound(method)))
    }

    /// The type of the function as a value: a method's receiver is its first parameter.
    pub fn signature(&self, func: FuncId) -> TypeId {
        let types = self.types;
        let with_receiver = |receiver: TypeId, ty: TypeId| {
            let signature = types.signature(ty);
            types.func(
                &[&[receiver], &*signature.params].concat(),
                &signature.results,
                signature.variadic,
            )
        };
        match *self.funcs.key(func) {
            FuncKey::Declared(object, ref args) => {
                let ty = types.type_of(object);
                let ty =
                    types.receiver_type(object).map_or(ty, |receiver| with_receiver(receiver, ty));
                if args.is_empty() { ty } else { types.subst(ty, types.type_params(object), args) }
            }
            FuncKey::Method(receiver, method) => {
                let member = types.lookup_field_or_method(
                    self.method_holder(receiver),
                    method.package,
                    method.name,
                );
                let target: Target = member.expect("a named method exists").target;
                with_receiver(receiver, types.canonical(types.spelled_member_type(target)))
            }
            FuncKey::InitVariables | FuncKey::Init(_) => types.func(&[], &[], false),
            FuncKey::Specialized { instance: original, .. } | FuncKey::Bound(original) => {
                self.signature(original)
            }
            FuncKey::Literal { signature, .. } => signature,
        }
    }

    /// The type whose method set has the method of a `FuncKey::Method`. That is the receiver,
    /// unless it is `**T`: a pointer to what is not in the heap is a scalar, so an interface boxes
    /// it and calls its methods through the box.
    pub fn method_holder(&self, receiver: TypeId) -> TypeId {
        match *self.types.kind(receiver) {
            TypeKind::Pointer(elem) if matches!(self.types.kind(elem), TypeKind::Pointer(_)) => {
                elem
            }
            _ => receiver,
        }
    }

    /// The package path and name of a package-level function.
    pub fn qualified_name(&self, func: FuncId) -> Option<(&str, &str)> {
        let FuncKey::Declared(id, _) = *self.funcs.key(func) else { return None };
        let object = self.types.object(id);
        let package = object.package.filter(|_| object.kind == ObjectKind::Func)?;
        Some((self.types.package_path(package), self.types.names.text(object.name)))
    }

    /// The path of the package that a function's text belongs to, wherever it is compiled.
    pub fn home(&self, func: FuncId) -> &str {
        let types = self.types;
        let object = match *self.funcs.key(func) {
            FuncKey::Specialized { instance: original, .. }
            | FuncKey::Bound(original)
            | FuncKey::Literal { owner: original, .. } => return self.home(original),
            FuncKey::Declared(object, _) => Some(object),
            FuncKey::Method(receiver, _) => {
                let base = match *types.kind(receiver) {
                    TypeKind::Pointer(base) => base,
                    _ => receiver,
                };
                types.named(base).map(|named| named.object)
            }
            FuncKey::InitVariables | FuncKey::Init(_) => None,
        };
        let package = object.and_then(|object| types.object(object).package);
        types.package_path(package.unwrap_or(self.package))
    }

    /// Whether an expression is one of `cmd/cover`'s counters, or the address of one.
    pub fn is_coverage_counter(&self, body: &Body, expr: ExprId) -> bool {
        match body[expr].kind {
            ExprKind::AddressOf(place) => self.is_coverage_counter(body, place),
            ExprKind::Index(array, _) if let ExprKind::Global(variable) = body[array].kind => {
                self.linkage(variable).pragmas.contains(Pragmas::COVERAGE)
            }
            _ => false,
        }
    }

    pub fn intrinsic(&self, func: FuncId) -> Option<Intrinsic> {
        let (path, name) = self.qualified_name(func)?;
        Intrinsic::find(path, name).filter(|_| !self.pragmas(func).contains(Pragmas::COVERAGE))
    }

    pub fn pragmas(&self, func: FuncId) -> Pragmas {
        match *self.funcs.key(func) {
            FuncKey::Declared(object, _) => self.linkage(object).pragmas,
            FuncKey::Specialized { instance, .. } => self.pragmas(instance),
            _ => Pragmas::empty(),
        }
    }
}
