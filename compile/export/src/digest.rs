//! Hashes that tell whether some of a package's code would come out as in an earlier compilation.
//! They are taken of the bytes of export data, which are the same in every compilation. What is
//! imported counts only by its name.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::Name;
use tuco_ir::{Body, FuncId, InlinedCall, Local, Proc, Program};
use tuco_obj::tagged_hash;
use tuco_types::{ObjectId, ObjectKind, TypeId};
use xxhash_rust::xxh3::Xxh3Default;

use crate::Exports;
use crate::encode::{Encoder, Subject};
use crate::wire::Wire;

/// Hashes of the package's types and generic functions, and of all of its own that they lead to.
#[derive(Default)]
pub struct Declarations {
    /// Of the types and their method sets.
    pub types: u128,
    /// Of everything, with the summaries and inlinable bodies of functions. That is what an instance
    /// or a wrapper can depend on, but for lines.
    pub all: u128,
    /// For each file, of where those bodies are in it.
    pub lines: FxHashMap<Name, u64>,
}

impl Declarations {
    /// `types` are the package's named types, local ones included.
    pub fn new<'a>(program: Program<'a>, exports: &'a Exports<'a>, types: &[TypeId]) -> Self {
        let store = program.types;
        let top_level = exports.decls.iter().flat_map(|decl| &decl.objects).copied();
        let is_generic = |&id: &ObjectId| !store.type_params(id).is_empty();
        let generics =
            top_level.filter(is_generic).filter(|&id| store.object(id).name != Name::BLANK);
        let named = types.iter().filter_map(|&ty| Some(store.named(ty)?.object));
        let mut pending: Vec<_> = generics.chain(named).map(Subject::Object).collect();
        pending.push(Subject::Package(program.package));

        // Sums do not depend on the order.
        let mut sums = Self::default();
        let mut encoder = Encoder::new(program, exports);
        let mut seen = FxHashSet::default();
        let mut record = Vec::new();
        while let Some(subject) = pending.pop() {
            if !is_own(&program, subject) || !seen.insert(subject) {
                continue;
            }

            record.clear();
            encoder.record(subject, &mut record);
            let key = encoder.key(subject);
            let hash = tagged_hash(key, &record);
            sums.all = sums.all.wrapping_add(hash);
            pending.extend(encoder.dependencies.iter().map(|&(_, subject)| subject));

            let Subject::Object(id) = subject else {
                sums.types = sums.types.wrapping_add(hash);
                continue;
            };
            let object = store.object(id);
            if encoder.has_body() {
                let place = [key, object.pos.line().into()].map(u64::to_le_bytes);
                let sum = sums.lines.entry(object.pos.file).or_default();
                *sum = sum.wrapping_add(tagged_hash(0, place.as_flattened()) as u64);
            }
            sums.types = sums.types.wrapping_add(match object.kind {
                ObjectKind::Type | ObjectKind::Alias => hash,
                ObjectKind::Method { .. } => {
                    encoder.clear();
                    encoder.heading(id);
                    encoder.digest(0)
                }
                _ => 0,
            });
        }
        sums
    }
}

fn is_own(program: &Program<'_>, subject: Subject) -> bool {
    match subject {
        Subject::Package(package) => package == program.package,
        Subject::Object(id) => program.types.object(id).package == Some(program.package),
        Subject::File(_) => false,
    }
}

/// Hashes finished bodies, with all that code generation reads of the functions and variables that
/// they mention.
pub struct CodeHasher<'a> {
    encoder: Encoder<'a>,
    hasher: Xxh3Default,
}

impl<'a> CodeHasher<'a> {
    pub fn new(program: Program<'a>) -> Self {
        let mut encoder = Encoder::without_records(program);
        encoder.mentioned = Some(Vec::new());
        Self { encoder, hasher: Xxh3Default::new() }
    }

    pub fn add_type(&mut self, ty: TypeId) {
        ty.put(&mut self.encoder);
    }

    /// Returns the functions that the code mentions, perhaps several times.
    pub fn add_function(&mut self, func: FuncId, body: &'a Body) -> Vec<FuncId> {
        let to = &mut self.encoder;
        // The lists and nodes are written where something refers to them.
        #[rustfmt::skip]
        let Body {
            procs, locals, label_count, exact, inlined, static_procs,
            exprs: _, stmts: _, type_params: _, on_stack: _, borrows_string: _, bytes: _,
            expr_lists: _, stmt_lists: _, result_lists: _, elements: _, cases: _, type_cases: _,
            select_cases: _,
        } = body;
        to.body = Some(body);
        (func, *label_count).put(to);
        to.slice(exact.values());
        to.slice(static_procs);

        inlined.len().put(to);
        for &InlinedCall { callee, suffix, kind, declared, call } in inlined.values() {
            ((callee, suffix), (kind, (declared, call))).put(to);
        }
        to.mentioned = Some(Vec::new());

        to.slice(locals.values());
        for &Local { flags, origin, same_as, .. } in locals.values() {
            ((flags.bits(), origin as u8), same_as).put(to);
        }

        let live = body.live_procs();
        to.slice(&live);
        for proc @ Proc { captures, original, .. } in live.into_iter().map(|id| &procs[id]) {
            proc.put(to);
            captures.put(to);
            original.put(to);
        }

        self.hasher.update(&to.out);
        to.out.clear();
        to.mentioned.replace(Vec::new()).unwrap_or_default()
    }

    pub fn finish(mut self) -> u128 {
        let mut next = 0;
        while let Some(&(_, subject)) = self.encoder.dependencies.get(next) {
            next += 1;
            if let Subject::Object(id) = subject
                && is_own(&self.encoder.program, subject)
            {
                self.encoder.heading(id);
            }
        }
        self.encoder.digest(self.hasher.digest128())
    }
}

impl Encoder<'_> {
    /// What a user of a declaration needs in order to name it, and to call or load it.
    fn heading(&mut self, id: ObjectId) {
        let Program { types, .. } = self.program;
        ((id, types.object(id).kind), (self.program.linkage(id), types.type_of(id))).put(self);
    }

    /// A hash of what has been written and referred to, which also stands for `earlier`.
    fn digest(&mut self, earlier: u128) -> u128 {
        self.out.extend(earlier.to_le_bytes());
        self.out.extend(self.dependencies.iter().flat_map(|(key, _)| key.to_le_bytes()));
        tagged_hash(0, &self.out)
    }
}
