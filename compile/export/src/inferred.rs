//! Traces the type of a variable that is declared without one back to where that type was written.
//!
//! In `var Open = os.Open` the parameters stand in package `os`. The checker knows the type but not
//! that, so this follows the initializer once more.

use rustc_hash::FxHashSet;
use tuco_base::{Name, Pos};
use tuco_check::{Builtin, Instance, Meaning, Mode, Selection, SelectionKind};
use tuco_syntax::{ExprId, ExprKind, UnaryOp};
use tuco_types::{Method, ObjectId, Target, TypeId, TypeKind};

use crate::places::{Place, Placed, Places};
use crate::source::Surveyor;

impl Surveyor<'_, '_> {
    /// The places in the type of variable number `index` of a declaration.
    pub fn initializer(&mut self, values: &[ExprId], index: usize) -> Places {
        let &[only] = values else { return self.value(values[index]).places };
        let value = self.value(only);
        match self.types.kind(value.ty) {
            TypeKind::Tuple(_) => self.part(value, index).places,
            _ if index == 0 => value.places,
            _ => Places::default(),
        }
    }

    /// The type of a value, or the type that the expression denotes.
    fn value(&mut self, expr: ExprId) -> Placed {
        let facts = self.facts[expr];
        if facts.mode == Mode::Type {
            return self.denoted(expr);
        }
        if let Some(instance) = self.facts.instance(expr) {
            if self.is_method_expr(instance) {
                return Placed::nowhere(facts.ty);
            }
            return self.instantiated(expr, instance, &[]);
        }
        if let Meaning::Object(object) = facts.meaning {
            return self.atlas.definition(object);
        }

        let file = self.file;
        match file[expr].kind {
            _ if facts.ty.as_basic().is_some() => Placed::nowhere(facts.ty),
            ExprKind::Paren(inner) => self.value(inner),
            ExprKind::Composite { ty: Some(ty), .. }
            | ExprKind::FuncLit { ty, .. }
            | ExprKind::Assert { ty, .. } => Placed { ty: facts.ty, places: self.written(ty) },
            ExprKind::Unary { op: UnaryOp::Address, operand } => {
                let elem = self.value(operand);
                self.around(self.types.pointer(elem.ty), elem)
            }
            ExprKind::Unary { op: UnaryOp::Star | UnaryOp::Receive, operand: base }
            | ExprKind::Index { base, .. } => {
                let container = self.value(base);
                let is_index = matches!(file[expr].kind, ExprKind::Index { .. });
                let container = if is_index { self.dereferenced(container) } else { container };
                self.elem(container)
            }
            ExprKind::Slice { base, .. } => self.sliced(base),
            ExprKind::Selector { base, .. } if let Some(selection) = self.facts.selection(expr) => {
                self.selected(base, selection, facts.ty)
            }
            ExprKind::Call { callee, args, spread } => {
                self.call(callee, &file[args], spread, facts.ty)
            }
            _ => Placed::nowhere(facts.ty),
        }
    }

    fn denoted(&mut self, ty: ExprId) -> Placed {
        Placed { ty: self.facts[ty].ty, places: self.written(ty) }
    }

    fn part(&self, whole: Placed, index: usize) -> Placed {
        self.atlas.parts(whole).get(index).copied().unwrap_or(Placed::nowhere(TypeId::INVALID))
    }

    /// `ty`, whose one part is `elem`.
    fn around(&mut self, ty: TypeId, elem: Placed) -> Placed {
        Placed { ty, places: self.atlas.intern(Vec::new(), vec![elem.places]) }
    }

    fn elem(&mut self, container: Placed) -> Placed {
        let container = self.atlas.underlying(container);
        let is_map = matches!(self.types.kind(container.ty), TypeKind::Map { .. });
        self.part(container, is_map.into())
    }

    /// What a pointer points to, or any other type itself.
    fn dereferenced(&mut self, ty: Placed) -> Placed {
        if matches!(self.types.underlying_kind(ty.ty), TypeKind::Pointer(_)) {
            self.elem(ty)
        } else {
            ty
        }
    }

    fn sliced(&mut self, base: ExprId) -> Placed {
        let base = self.value(base);
        let base = self.dereferenced(base);
        if !matches!(self.types.underlying_kind(base.ty), TypeKind::Array { .. }) {
            return base;
        }
        let elem = self.elem(base);
        self.around(self.types.slice(elem.ty), elem)
    }

    fn field(&mut self, owner: Placed, index: u32) -> Placed {
        let owner = self.dereferenced(owner);
        let fields = self.atlas.underlying(owner);
        self.part(fields, index as usize)
    }

    fn selected(&mut self, base: ExprId, selection: &Selection, ty: TypeId) -> Placed {
        let operand = self.value(base);
        let owner =
            selection.member.path.iter().fold(operand, |outer, &index| self.field(outer, index));
        let method = match selection.member.target {
            Target::Field { index, .. } => return self.field(owner, index),
            Target::Method { object, .. } => self.declared_method(owner, object),
            Target::Abstract { method, .. } => self.abstract_method(owner, method),
        };
        let Some((mut receiver, signature)) = method else { return Placed::nowhere(ty) };
        if selection.kind != SelectionKind::MethodExpr {
            return signature;
        }

        // The receiver becomes the first parameter, and keeps its name only among others that have
        // names.
        let method = self.types.signature(signature.ty);
        let has_names = matches!(self.types.kind(signature.ty), TypeKind::Func(spelled)
            if !method.params.is_empty() && spelled.names.first().is_some_and(|&name| name != Name::EMPTY));
        if !has_names {
            receiver.name = Name::EMPTY;
        }
        let node = self.atlas.node(signature.places);
        let members = [&[receiver], &node.members[..]].concat();
        let parts = [&[operand.places], &node.parts[..]].concat();
        Placed { ty, places: self.atlas.intern(members, parts) }
    }

    /// The receiver and the signature of a method of `owner`.
    fn declared_method(&mut self, owner: Placed, method: ObjectId) -> Option<(Place, Placed)> {
        let owner = self.dereferenced(owner);
        let named = self.atlas.unalias(owner);
        let signature = self.atlas.instance(method, &self.atlas.parts(named));
        let unknown =
            Place { pos: Pos::NONE, package: self.types.object(method).package, name: Name::EMPTY };
        Some((self.atlas.notes(method).receiver.unwrap_or(unknown), signature))
    }

    /// The place and the signature of a method that the interface declares, or else the first that
    /// it embeds.
    fn abstract_method(&mut self, owner: Placed, wanted: Method) -> Option<(Place, Placed)> {
        let is_wanted =
            |method: &Method| (method.name, method.package) == (wanted.name, wanted.package);
        let owner = self.atlas.underlying(owner);
        let TypeKind::Interface(interface) = self.types.kind(owner.ty) else { return None };
        let node = self.atlas.node(owner.places);
        // The checker's facts list the embedded methods too, so a literal from an expression may
        // not match its places.
        if node.members.len() != interface.methods.len() {
            return None;
        }

        let parts = self.atlas.parts(owner);
        if let Some(index) = interface.methods.iter().position(is_wanted) {
            return Some((node.members[index], parts[index]));
        }
        let has_it =
            |embedded: &&Placed| self.types.type_set(embedded.ty).methods.iter().any(is_wanted);
        let embedded = *parts[interface.methods.len()..].iter().find(has_it)?;
        self.abstract_method(embedded, wanted)
    }

    fn call(&mut self, callee: ExprId, args: &[ExprId], spread: bool, ty: TypeId) -> Placed {
        let function = match self.facts[callee].meaning {
            _ if self.facts[callee].mode == Mode::Type => return self.denoted(callee),
            Meaning::Builtin(builtin) => return self.builtin(builtin, args, ty),
            _ if let Some(instance) = self.facts.instance(callee)
                && !self.is_method_expr(instance) =>
            {
                let passed = self.arguments(instance.function, args, spread);
                self.instantiated(callee, instance, &passed)
            }
            _ => self.value(callee),
        };
        let function = self.atlas.underlying(function);
        let TypeKind::Func(signature) = self.types.kind(function.ty) else {
            return Placed::nowhere(ty);
        };
        match self.atlas.parts(function)[signature.params.len()..] {
            [only] => only,
            ref several => Placed {
                ty: self.types.tuple(&signature.results),
                places: self
                    .atlas
                    .intern(Vec::new(), several.iter().map(|result| result.places).collect()),
            },
        }
    }

    fn builtin(&mut self, builtin: Builtin, args: &[ExprId], ty: TypeId) -> Placed {
        let Some(&first) = args.first() else { return Placed::nowhere(ty) };
        let first = self.value(first);
        match builtin {
            Builtin::Append | Builtin::Make => first,
            Builtin::New => self.around(self.types.pointer(first.ty), first),
            Builtin::Slice | Builtin::SliceData => {
                let elem = self.elem(first);
                self.around(ty, elem)
            }
            _ => Placed::nowhere(ty),
        }
    }

    /// Its parameters are not those of its declaration, so their places are not followed.
    fn is_method_expr(&self, instance: &Instance) -> bool {
        let selection = instance.method.map(|method| self.facts.selection_of(method));
        selection.is_some_and(|selection| selection.kind == SelectionKind::MethodExpr)
    }

    /// The type of each argument of a generic function, after that of its parameter.
    fn arguments(
        &mut self,
        function: ObjectId,
        args: &[ExprId],
        spread: bool,
    ) -> Vec<(TypeId, Placed)> {
        let mut values: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        if let [only] = values[..]
            && matches!(self.types.kind(only.ty), TypeKind::Tuple(_))
        {
            values = self.atlas.parts(only);
        }

        let definition = self.atlas.definition(function).ty;
        let TypeKind::Func(signature) = self.types.kind(definition) else { return Vec::new() };
        let param = |index: usize| match signature.params.split_last() {
            Some((&last, fixed)) if signature.variadic && !spread && index >= fixed.len() => {
                self.types.elem(last)
            }
            _ => signature.params[index],
        };
        values.into_iter().enumerate().map(|(index, value)| (param(index), value)).collect()
    }

    /// The signature of a generic function, whose type arguments are written in `expr` or are found
    /// in `passed`.
    fn instantiated(
        &mut self,
        expr: ExprId,
        instance: &Instance,
        passed: &[(TypeId, Placed)],
    ) -> Placed {
        let mut search = Search {
            instance,
            found: vec![None; instance.args.len()],
            matched: FxHashSet::default(),
        };
        if let ExprKind::Index { indices, .. } = self.file[self.file.unparen(expr)].kind {
            let first = self.types.receiver_param_count(instance.function);
            for (slot, &written) in search.found[first..].iter_mut().zip(&self.file[indices]) {
                *slot = Some(self.denoted(written));
            }
        }
        passed.iter().for_each(|&(param, value)| self.find_arguments(param, value, &mut search));

        // In `[S ~[]E, E any]`, E comes from S.
        for (index, &param) in self.types.type_params(instance.function).iter().enumerate() {
            if let (Some(value), Some(core)) =
                (search.found[index], self.types.spelled_core_type(param))
            {
                self.find_arguments(core, value, &mut search);
            }
        }
        let or_nowhere = |(found, &ty): (Option<Placed>, _)| found.unwrap_or(Placed::nowhere(ty));
        let args: Vec<_> = search.found.into_iter().zip(&instance.args).map(or_nowhere).collect();
        self.atlas.instance(instance.function, &args)
    }

    /// Matches `value` against a type that mentions the function's type parameters.
    fn find_arguments(&mut self, pattern: TypeId, value: Placed, search: &mut Search<'_>) {
        let types = self.types;
        if !types.has_type_params(pattern) || !search.matched.insert((pattern, value)) {
            return;
        }
        let mut pattern = types.unalias(pattern);
        if let TypeKind::TypeParam(param) = types.kind(pattern) {
            let index = param.index as usize;
            if types.identical(value.ty, search.instance.args[index]) {
                search.found[index].get_or_insert(value);
            }
            return;
        }

        let mut value = self.atlas.unalias(value);
        match (types.named(pattern), types.named(value.ty)) {
            (Some(wanted), Some(named)) if wanted.object == named.object => {}
            // An interface and a type that implements it, whose methods are not searched.
            (Some(_), Some(_)) => return,
            _ => {
                pattern = types.spelled_underlying(pattern);
                value = self.atlas.underlying(value);
            }
        }
        if std::mem::discriminant(types.kind(pattern))
            == std::mem::discriminant(types.kind(value.ty))
        {
            for (pattern, value) in
                self.atlas.parts(Placed::nowhere(pattern)).into_iter().zip(self.atlas.parts(value))
            {
                self.find_arguments(pattern.ty, value, search);
            }
        }
    }
}

/// Where each type argument of an instance was first met.
struct Search<'a> {
    instance: &'a Instance,
    found: Vec<Option<Placed>>,
    matched: FxHashSet<(TypeId, Placed)>,
}
