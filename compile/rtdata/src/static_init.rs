//! Moves the initial values of package-level variables out of `init` and into data.
//! Input: the body of `FuncKey::InitVariables`, as built.
//! Output: the statements that must still run, and an image for each variable in the catalog.
//! Invariant: at least what gc initializes statically is, since the runtime starts before its own
//! `init` has run.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tuco_base::{IdVec, List, Pos};
use tuco_ir::{
    Block, Body, Builtin, Callee, ExprId, ExprKind, FuncId, FuncKey, LocalId, Pragmas, Proc, ProcId,
};
use tuco_ir::{FuncDecl, ProcKind, Program, StmtId, StmtKind};
use tuco_obj::{Definition, Reloc, RelocKind, SymFlags};
use tuco_types::{Basic, ObjectId, TypeId, TypeKind};

use crate::Catalog;
use crate::evaluate::{Evaluator, Leftover, Place, Root, Statics};
use crate::image::Image;

impl Catalog<'_> {
    /// Rewrites `InitVariables` among the package's `funcs`. It runs once, before the middle end
    /// and any collector.
    pub fn static_init(&self, funcs: &mut [FuncDecl]) {
        let init = self.program.funcs.intern(FuncKey::InitVariables);
        let Some(index) = funcs.iter().rposition(|func| func.id == init) else { return };
        let Some(mut body) = funcs[index].body.take() else { return };
        let own_bodies = funcs.iter().filter_map(|func| Some((func.id, func.body.as_ref()?)));
        let constructors = own_bodies
            .filter_map(|(func, body)| Some((func, Some(constructor(Cow::Borrowed(body))?))));
        self.rewrite_init(&mut body, constructors.collect());
        funcs[index].body = Some(body);
    }

    fn rewrite_init<'a>(
        &'a self,
        body: &'a mut Body,
        constructors: FxHashMap<FuncId, Option<Constructor<'a>>>,
    ) {
        let mut mentions = IdVec::filled(body.locals.len(), 0);
        for expr in body.exprs.values() {
            if let ExprKind::Local(local) = expr.kind {
                mentions[local] += 1;
            }
        }
        let (statics, temporaries, definitions, kept) = Default::default();
        let block = body.root().body;
        let mut pass = Pass {
            catalog: self,
            body,
            mentions,
            statics,
            temporaries,
            definitions,
            constructors,
            kept,
        };
        pass.block(block);
        let Pass { body, kept, .. } = pass;
        body.procs[ProcId::ROOT].body = body.stmt_lists.add(kept.into_iter().flatten());
    }

    /// Lets the linker drop the calls in the compiled `InitVariables` that fill maps which nothing
    /// uses.
    pub fn weaken_map_initializers(&self, init: &mut Definition) {
        let initializers = self.map_initializers.lock();
        for reloc in init.relocs.iter_mut().filter(|reloc| reloc.kind.is_call()) {
            reloc.weak |= reloc.target.is_some_and(|target| initializers.contains(&target));
        }
        init.flags |= SymFlags::PKG_INIT;
    }
}

/// A function that does nothing but return one value, such as `errors.New`: its body, and that
/// value.
type Constructor<'a> = (Cow<'a, Body>, ExprId);

struct Pass<'a> {
    catalog: &'a Catalog<'a>,
    body: &'a mut Body,
    mentions: IdVec<LocalId, u32>,
    statics: Statics,
    /// The known values of temporaries that are used once.
    temporaries: FxHashMap<LocalId, Image>,
    /// For each of those, the index of its statement in `kept`, and the other temporaries that the
    /// statement uses.
    definitions: FxHashMap<LocalId, (usize, Vec<LocalId>)>,
    /// The package's own constructors, and what is known so far of other functions.
    constructors: FxHashMap<FuncId, Option<Constructor<'a>>>,
    kept: Vec<Option<StmtId>>,
}

impl Pass<'_> {
    fn block(&mut self, block: Block) {
        for index in 0..block.len() {
            let stmt = self.body[block][index];
            match self.body[stmt].kind {
                StmtKind::Block(inner) => self.block(inner),
                StmtKind::Assign(target, value)
                    if let ExprKind::Global(variable) = self.body[target].kind =>
                {
                    if !self.initialize(variable, value) && !self.outline_map(stmt, variable, value)
                    {
                        self.keep(stmt);
                    }
                }
                StmtKind::Eval(value) => match self.known(value) {
                    Some((_, used)) => self.drop_definitions(used),
                    None => self.keep(stmt),
                },
                StmtKind::Define(local, value) => {
                    let known = self.known(value);
                    self.define(stmt, local, known);
                }
                StmtKind::Call { callee: Callee::Func(func), args, results }
                    if let [Some(local)] = self.body[results] =>
                {
                    let known = self.construct(func, args);
                    self.define(stmt, local, known);
                }
                _ => self.keep(stmt),
            }
        }
    }

    fn keep(&mut self, stmt: StmtId) {
        let writes_only_its_target = match self.body[stmt].kind {
            StmtKind::Assign(_, value) | StmtKind::Define(_, value) | StmtKind::Eval(value) => {
                !matches!(
                    self.body[value].kind,
                    ExprKind::Builtin(
                        Builtin::Append | Builtin::AppendSlice | Builtin::Copy | Builtin::Receive,
                        _
                    )
                )
            }
            _ => false,
        };
        if !writes_only_its_target {
            self.statics.globals.clear();
        }
        self.kept.push(Some(stmt));
    }

    /// A statement whose value is known stays until the one use of that value has become data.
    fn define(&mut self, stmt: StmtId, local: LocalId, known: Option<(Image, Vec<LocalId>)>) {
        let Some((image, used)) = known.filter(|_| self.mentions[local] == 1) else {
            return self.keep(stmt);
        };
        self.temporaries.insert(local, image);
        self.definitions.insert(local, (self.kept.len(), used));
        self.kept.push(Some(stmt));
    }

    fn drop_definitions(&mut self, mut unused: Vec<LocalId>) {
        while let Some(local) = unused.pop() {
            if let Some((index, used)) = self.definitions.remove(&local) {
                self.kept[index] = None;
                unused.extend(used);
            }
        }
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.catalog, self.body, Some(&self.statics), Some(&self.temporaries))
    }

    /// The whole value of an expression, and the temporaries that went into it.
    fn known(&self, value: ExprId) -> Option<(Image, Vec<LocalId>)> {
        let mut evaluator = self.evaluator();
        Some((evaluator.image(value)?, evaluator.used_locals))
    }

    /// Like `known`, for the result of a call.
    fn construct(&mut self, func: FuncId, args: List<ExprId>) -> Option<(Image, Vec<LocalId>)> {
        let mut evaluator = self.evaluator();
        let images =
            self.body[args].iter().map(|&arg| evaluator.image(arg)).collect::<Option<Vec<_>>>()?;
        let used = evaluator.used_locals;
        let catalog = self.catalog;
        let import = || constructor(Cow::Owned(imported_body(&catalog.program, func)?));
        let (callee, result) = self.constructors.entry(func).or_insert_with(import).as_ref()?;
        let params = callee.root().params.iter().copied().zip(images).collect();
        Some((
            Evaluator::new(catalog, callee, Some(&self.statics), Some(&params)).image(*result)?,
            used,
        ))
    }

    fn initialize(&mut self, variable: ObjectId, value: ExprId) -> bool {
        let (catalog, ty) = (self.catalog, self.body[value].ty);
        // The FIPS module hashes its initialized data at start-up, by when some of its packages
        // have already run. So that data holds no address, and `init` writes to it only for the
        // sake of one, as with gc.
        let mut evaluator = self.evaluator();
        evaluator.avoids_pointers = tuco_obj::is_fips_package(catalog.own_path());
        let may_leave_parts = !evaluator.avoids_pointers || catalog.types.has_pointers(ty);
        evaluator.place =
            may_leave_parts.then(|| Place { root: Root::Variable(variable), steps: Vec::new() });
        let Some(image) = evaluator.image(value) else { return false };
        let Evaluator { leftovers, closures, used_locals, .. } = evaluator;
        // The linker's `-X` may replace a string, so nothing can copy one early.
        if leftovers.is_empty() && catalog.types.basic(ty) != Some(Basic::String) {
            self.statics.globals.insert(variable, image.clone());
        }
        catalog.images.lock().insert(variable, image);
        self.body.static_procs.extend(closures);
        self.drop_definitions(used_locals);
        for Leftover { place, value } in leftovers {
            let pos = self.body[value].pos;
            let kind = place.map_or(StmtKind::Eval(value), |place| {
                StmtKind::Assign(self.place(&place, pos), value)
            });
            let stmt = self.body.add_stmt(kind, pos);
            self.keep(stmt);
        }
        true
    }

    fn place(&mut self, place: &Place, pos: Pos) -> ExprId {
        let types = self.catalog.types;
        let Root::Variable(variable) = place.root else {
            unreachable!("a leftover has a variable")
        };
        let root = self.body.add_expr(ExprKind::Global(variable), types.type_of(variable), pos);
        place.steps.iter().fold(root, |base, &(index, ty)| {
            let kind = match types.underlying_kind(self.body[base].ty) {
                TypeKind::Struct(_) => ExprKind::Field(base, index as u32),
                _ => ExprKind::Index(
                    base,
                    self.body.add_expr(ExprKind::Int(index as i64), TypeId::INT, pos),
                ),
            };
            self.body.add_expr(kind, ty, pos)
        })
    }

    /// Moves the filling of a map into a procedure that only the variable keeps alive, and with it
    /// all that it refers to.
    fn outline_map(&mut self, stmt: StmtId, variable: ObjectId, value: ExprId) -> bool {
        let (catalog, types) = (self.catalog, self.catalog.types);
        if !matches!(self.body[value].kind, ExprKind::MapLiteral(entries) if !entries.is_empty())
            || !self.is_harmless(value)
        {
            return false;
        }
        let pos = self.body[stmt].pos;
        let mut initializers = catalog.map_initializers.lock();
        let proc = Proc {
            kind: ProcKind::Plain,
            suffix: types.names.intern(&format!(".map.init.{}", initializers.len())),
            original: None,
            pragmas: Pragmas::NOINLINE,
            params: Vec::new(),
            results: Vec::new(),
            body: self.body.stmt_lists.add([stmt]),
            captures: Vec::new(),
            pos,
            end: pos,
        };
        let sym = catalog.proc_symbol(catalog.program.funcs.intern(FuncKey::InitVariables), &proc);
        initializers.push(sym);
        catalog.images.lock().entry(variable).or_default().relocs.push(Reloc::marker(
            RelocKind::Keep,
            sym,
            0,
        ));
        let proc = self.body.procs.push(proc);
        let callee = Callee::Value(self.body.add_expr(
            ExprKind::Closure(proc),
            types.func(&[], &[], false),
            pos,
        ));
        let call = self
            .body
            .add_stmt(StmtKind::Call { callee, args: List::EMPTY, results: List::EMPTY }, pos);
        self.kept.push(Some(call));
        true
    }

    /// Whether an expression uses no local, and nobody could tell if it were never evaluated.
    fn is_harmless(&self, id: ExprId) -> bool {
        let (body, types) = (&*self.body, self.catalog.types);
        match body[id].kind {
            ExprKind::Zero
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::String(_) => true,
            ExprKind::Global(_) | ExprKind::Func(_) => true,
            ExprKind::Closure(proc) => body[proc].kind == ProcKind::Plain,
            ExprKind::AddressOf(part) | ExprKind::Field(part, _) | ExprKind::New(part) => {
                self.is_harmless(part)
            }
            // A slice may be too short for an array.
            ExprKind::Convert(part) => {
                !matches!(
                    (types.underlying_kind(body[part].ty), types.underlying_kind(body[id].ty)),
                    (TypeKind::Slice(_), TypeKind::Array { .. } | TypeKind::Pointer(_))
                ) && self.is_harmless(part)
            }
            ExprKind::Composite(elements) | ExprKind::SliceLiteral { elements, .. } => {
                body[elements].iter().all(|element| self.is_harmless(element.value))
            }
            ExprKind::MapLiteral(entries) => {
                body[entries].first().is_none_or(|&key| !self.catalog.holds_interface(body[key].ty))
                    && body[entries].iter().all(|&entry| self.is_harmless(entry))
            }
            _ => false,
        }
    }
}

fn imported_body(program: &Program<'_>, func: FuncId) -> Option<Body> {
    let FuncKey::Declared(object, type_args) = program.funcs.key(func) else { return None };
    let is_imported = program.types.object(*object).package != Some(program.package);
    // The body of an intrinsic is only a stand-in.
    (is_imported && type_args.is_empty() && program.intrinsic(func).is_none())
        .then(|| program.imports.body(program, *object))?
}

fn constructor(body: Cow<'_, Body>) -> Option<Constructor<'_>> {
    let [stmt] = body[body.root().body] else { return None };
    let StmtKind::Return(values) = body[stmt].kind else { return None };
    let [result] = body[values] else { return None };
    (!body.root().pragmas.contains(Pragmas::NOINLINE)).then_some((body, result))
}
