//! Takes one procedure from IR to machine code, with buffers that a thread reuses.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rustc_hash::FxHashMap;
use tuco_asm_core::{Loc, TextFlags};
use tuco_backend::{Backend, Heading};
use tuco_base::{Diagnostic, InlineSite, Name, Pos};
use tuco_export::StaleImport;
use tuco_ir::{Body, Pragmas, Program};
use tuco_middle::Guide;
use tuco_obj::{Abi, Definition, FileId, FuncId, InlinedCall, Sym, SymFlags};
use tuco_platform::race::Routines;
use tuco_ssa::Func;
use tuco_ssagen::{Generator, Source};
use tuco_ssaopt::Seen;
use tuco_types::TooManyInstances;

use crate::barriers::{self, BarrierFacts};
use crate::inspect::{Observer, Shown, Wanted};
use crate::machines;
use crate::settings::Settings;

/// What every procedure of the package is compiled with.
#[derive(Clone, Copy)]
pub(crate) struct Shared<'a> {
    pub cx: tuco_ssagen::Context<'a>,
    pub settings: &'a Settings,
    pub guide: Option<Guide<'a>>,
    /// The position of code that has no source.
    pub generated: Pos,
    pub files: &'a [tuco_syntax::File],
    /// The function for `ssa.html`, until it has been found.
    pub inspected: Option<Wanted<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub source: Source<'a>,
    pub sym: Sym,
    pub flags: TextFlags,
    pub is_inspected: bool,
}

impl Job<'_> {
    fn pragmas(&self) -> Pragmas {
        match self.source {
            Source::Proc { body, proc, .. } => body[proc].pragmas,
            _ => Pragmas::empty(),
        }
    }

    /// Whether it is an instance of a function from a package that was compiled with `-N`.
    fn is_unoptimized_instance(&self, program: &Program<'_>) -> bool {
        let Source::Proc { func, .. } = self.source else { return false };
        program.is_shared(func) && program.pragmas(func).contains(Pragmas::UNOPTIMIZED)
    }

    fn is_hot(&self, guide: Guide<'_>) -> bool {
        let Source::Proc { func, body, proc } = self.source else { return false };
        guide.at(func, body, proc, body[proc].pos).is_some_and(|(function, _)| function.is_hot)
    }

    /// What the profile saw of one of the procedure's lines.
    fn seen(&self, guide: Guide<'_>, pos: Pos) -> Seen {
        let Source::Proc { func, body, proc } = self.source else { return Seen::Unknown };
        match guide.at(func, body, proc, pos) {
            Some((_, Some(line))) => Seen::Samples(line.own_samples),
            Some((_, None)) => Seen::Never,
            None => Seen::Unknown,
        }
    }
}

pub(crate) struct Compiled {
    pub text: Definition,
    pub jump_tables: Vec<Definition>,
    /// Stand-ins for inlined procedures that may have no code of their own anywhere.
    pub stubs: Vec<Definition>,
    pub errors: Vec<Diagnostic>,
    pub barriers: Option<BarrierFacts>,
    pub debug_record: Option<Vec<u8>>,
    pub shown: Option<Box<Shown>>,
}

pub(crate) struct Worker {
    pub generator: Generator,
    optimizer: tuco_ssaopt::Optimizer,
    pub backend: Box<dyn Backend>,
    inlining: Inlining,
}

impl Worker {
    pub fn new(settings: &Settings) -> Self {
        Self {
            generator: Generator::default(),
            optimizer: tuco_ssaopt::Optimizer::default(),
            backend: machines::backend(settings.configuration.target.arch.name),
            inlining: Inlining::default(),
        }
    }

    /// A panic is a bug of ours, and is reported with the Go function that met it.
    pub fn compile(&mut self, shared: &Shared<'_>, job: &Job<'_>) -> Result<Compiled, Diagnostic> {
        catch_unwind(AssertUnwindSafe(|| self.run(shared, job))).unwrap_or_else(|panic| {
            *self = Self::new(shared.settings);
            if panic.is::<TooManyInstances>() || panic.is::<StaleImport>() {
                resume_unwind(panic);
            }
            let pos = if let Source::Proc { body, proc, .. } = job.source {
                body[proc].pos
            } else {
                shared.generated
            };
            let name = shared.cx.symbols.name(job.sym);
            let cause = crate::panic_message(&*panic);
            Err(Diagnostic::new(pos, format!("internal compiler error: in {name}: {cause}")))
        })
    }

    fn run(&mut self, shared: &Shared<'_>, job: &Job<'_>) -> Result<Compiled, Diagnostic> {
        let Shared { mut cx, settings, .. } = *shared;
        cx.options.optimize &= !job.is_unoptimized_instance(&cx.program);
        let cx = &cx;

        let symbols = cx.symbols;
        let names = &cx.program.types.names;
        let debug = &settings.debug;
        let name = symbols.name(job.sym);
        let (func, notes) = self.generator.generate(cx, job.source, job.sym, shared.generated);

        // Whether a variable is too large for any frame should not depend on the optimizer.
        tuco_backend::check_slot_sizes(func).map_err(|error| too_large(func, error))?;

        let observer = Observer::new(shared, job, func);
        let after_pass = |pass: &str, func: &Func| {
            observer.iter().for_each(|observer| observer.after_pass(pass, func))
        };
        let is_chosen = debug.bisect.is_empty()
            || format!("{:0128b}", symbols.stable_hash(job.sym)).ends_with(&debug.bisect);
        let routines =
            if settings.flags.raceshortcuts { &Routines::SHORTCUTS } else { &Routines::PLAIN };
        let guide = shared.guide.filter(|&guide| job.is_hot(guide));
        let seen = |pos| guide.map_or(Seen::Unknown, |guide| job.seen(guide, pos));
        let options = tuco_ssaopt::Options {
            name,
            optimize: cx.options.optimize && is_chosen,
            vectors: self
                .backend
                .vector_unit(settings.configuration.level, settings.has_tuco_runtime),
            optional_vectors: self
                .backend
                .optional_vector_unit(settings.configuration.level)
                .filter(|_| settings.has_tuco_runtime),
            has_fma: settings.configuration.has_fused_multiply_add(),
            records_new_pointers: !settings.has_tuco_runtime,
            race: notes.is_raced.then_some(routines),
            sampler: guide.is_some().then_some(&seen),
            verify: debug.verify,
            disabled: &debug.disabled_passes,
            observer: observer.is_some().then_some(&after_pass),
            ..tuco_ssaopt::Options::new(symbols)
        };
        let report = self.optimizer.run(func, &options);
        observer.iter().for_each(|observer| observer.optimized(func));

        let barriers = (settings.is_runtime || job.pragmas().contains(Pragmas::NOWRITEBARRIER))
            .then(|| BarrierFacts {
                sym: job.sym,
                pragmas: job.pragmas(),
                first_barrier: report.write_barriers.first().copied(),
                callees: barriers::callees(func, symbols),
            });

        let loc = Loc::new(self.inlining.file(shared, func.pos.file), func.pos.line());
        let mut heading = Heading {
            flags: job.flags,
            arg_info: notes.arg_info,
            marks_body: settings.dwarf,
            shows_dead_pointers: settings.has_tuco_runtime,
            ..Heading::new(job.sym, loc)
        };
        heading.flags.set(TextFlags::REFLECTMETHOD, notes.reflects_methods);
        let mut stubs = Vec::new();
        if let Source::Proc { body, .. } = job.source {
            heading.inline_tree = self.inlining.build_tree(shared, body, func, &mut stubs);
        }

        let backend = &mut *self.backend;
        let options = tuco_backend::Options {
            symbols,
            names,
            cpu_level: settings.configuration.level,
            addressing: settings.addressing,
            delays_frames: !settings.configuration.target.system().wants_frames_at_entry,
            check: debug.verify,
            optimize: cx.options.optimize,
        };
        let mut assembled =
            backend.compile(func, heading, &options).map_err(|error| too_large(func, error))?;
        assembled.text.relocs.extend(notes.markers);

        let calls = &self.inlining.numbers;
        let debug_record =
            crate::debug::function(cx.catalog, func, backend, calls, &notes.variables);
        let shown = observer.map(|observer| observer.finish(backend, &assembled.text));
        Ok(Compiled {
            text: assembled.text,
            jump_tables: assembled.jump_tables,
            stubs,
            errors: notes.errors,
            barriers,
            debug_record,
            shown,
        })
    }
}

fn too_large(func: &Func, error: impl std::error::Error) -> Diagnostic {
    Diagnostic::new(func.pos, error.to_string())
}

/// Builds the inline tree of one procedure. A body numbers the sites of all its procedures
/// together, so those that the code still mentions are numbered afresh.
#[derive(Default)]
struct Inlining {
    numbers: FxHashMap<InlineSite, InlineSite>,
    /// The site in the body for each new number, and the position of its call.
    sites: Vec<InlineSite>,
    calls: Vec<Pos>,
    files: FxHashMap<Name, FileId>,
}

impl Inlining {
    fn file(&mut self, shared: &Shared<'_>, name: Name) -> FileId {
        *self.files.entry(name).or_insert_with(|| file_id(&shared.cx, name))
    }

    fn build_tree(
        &mut self,
        shared: &Shared<'_>,
        body: &Body,
        func: &mut Func,
        stubs: &mut Vec<Definition>,
    ) -> Vec<InlinedCall> {
        self.numbers.clear();
        self.sites.clear();
        self.calls.clear();
        let mut last = (None, None);
        for &value in func.blocks.values().iter().flat_map(|block| &block.insts) {
            let site = &mut func.insts[value].pos.site;
            if *site != last.0 {
                last = (*site, site.map(|site| self.number(body, site)));
            }
            *site = last.1;
        }

        let entries = (0..self.sites.len()).map(|index| {
            let call = self.calls[index];
            InlinedCall {
                parent: call.site.map_or(-1, |parent| parent.index() as i32),
                file: self.file(shared, call.file),
                line: call.line() as i32,
                callee: callee_symbol(&shared.cx, &body.inlined[self.sites[index]], stubs),
                parent_pc: 0,
            }
        });
        entries.collect()
    }

    fn number(&mut self, body: &Body, site: InlineSite) -> InlineSite {
        if let Some(&number) = self.numbers.get(&site) {
            return number;
        }
        let call = body.inlined[site].call;
        let parent = call.site.map(|parent| self.number(body, parent));
        let number = InlineSite::new(self.sites.len());
        self.sites.push(site);
        self.calls.push(call.inlined_at(parent));
        self.numbers.insert(site, number);
        number
    }
}

/// The label leads back to the name, by which lines from imported bodies find their anchors.
pub(crate) fn file_id(cx: &tuco_ssagen::Context<'_>, name: Name) -> FileId {
    cx.symbols.labeled_file(cx.program.types.names.text(name), name.index())
}

/// The symbol that gives an inlined procedure its name and start line in tracebacks.
fn callee_symbol(
    cx: &tuco_ssagen::Context<'_>,
    call: &tuco_ir::InlinedCall,
    stubs: &mut Vec<Definition>,
) -> Sym {
    let name = match call.kind {
        tuco_ir::ProcKind::MethodValue(method) => cx.catalog.func_name(method) + "-fm",
        _ if call.suffix == Name::EMPTY && !cx.program.is_shared(call.callee) => {
            return cx.catalog.func_symbol(call.callee);
        }
        _ => cx.catalog.func_name(call.callee) + cx.program.types.names.text(call.suffix),
    };
    let sym = cx.symbols.file_local(&name, Abi::Internal);
    let id = FuncId::of(&name, call.kind.is_wrapper());
    let mut stub = Definition::inlined_only(sym, id, call.declared.line() as i32);
    stub.flags = SymFlags::empty();
    if let Some(function) = &mut stub.function {
        function.start_file = Some(file_id(cx, call.declared.file));
    }
    stubs.push(stub);
    sym
}
