//! Compiles a package's functions in parallel, then in further rounds whatever the new code turned
//! out to need: instances, generated methods, and the functions that type descriptors point to.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rayon::prelude::*;
use tuco_asm_core::text::FinalCode;
use tuco_asm_core::{Loc, TextFlags, listing};
use tuco_base::{BitSet, Diagnostic};
use tuco_ir::{FuncId, FuncKey, Package, ProcId, ProcKind};
use tuco_middle::Middle;
use tuco_obj::{Abi, Definition, SymFlags, SymKind, Symbols};
use tuco_rtdata::{Collector, Owed};
use tuco_ssagen::Source;

use crate::assembly::{self, SymAbis};
use crate::barriers::{self, BarrierFacts};
use crate::coverage::Initializer;
use crate::host_functions;
use crate::inspect::Page;
use crate::settings::Settings;
use crate::worker::{Compiled, Job, Shared, Worker};

/// Frames that may lie between a panic and the deferred call that recovers, and so count as
/// wrappers.
const RECOVER_PASSES_THROUGH: [&str; 2] = ["reflect.callReflect", "reflect.callMethod"];

#[derive(Default)]
pub(crate) struct Output {
    pub definitions: Vec<Definition>,
    pub debug_records: Vec<(tuco_obj::Sym, Vec<u8>)>,
    /// What `-S` and `-d=dump` print.
    pub listing: String,
    /// What `-emit=ssa` and `-emit=asm` need.
    pub ssa: String,
    pub final_code: Vec<FinalCode>,
    pub page: Option<Page>,
    pub errors: Vec<Diagnostic>,
    /// The instances and wrappers that it turned out to need.
    pub shared_functions: Vec<FuncId>,
}

pub(crate) struct Codegen<'a> {
    shared: Shared<'a>,
    middle: &'a Middle<'a>,
    collector: Collector<'a>,
    /// One for each thread of the pool, made on first use.
    workers: Vec<Mutex<Option<Box<Worker>>>>,
    jobs: Vec<Job<'a>>,
    /// The symbols that have code, or a job to make it.
    defined: BitSet,
    stubs: Vec<Definition>,
    barriers: Vec<BarrierFacts>,
    output: Output,
}

impl<'a> Codegen<'a> {
    pub fn new(shared: Shared<'a>, middle: &'a Middle<'a>) -> Self {
        Self {
            shared,
            middle,
            collector: Collector::new(shared.cx.catalog),
            workers: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            jobs: Vec::new(),
            defined: BitSet::default(),
            stubs: Vec::new(),
            barriers: Vec::new(),
            output: Output::default(),
        }
    }

    pub fn with_initializers(mut self, initializers: &[Initializer]) -> Self {
        initializers
            .iter()
            .for_each(|&(sym, source)| self.add_job(source, sym, TextFlags::empty()));
        self
    }

    /// `funcs` are among the package's own functions that are not generic, and are analyzed.
    pub fn with_functions(mut self, package: &Package, funcs: &[FuncId], abis: &SymAbis) -> Self {
        for &func in funcs {
            self.add_function(func);
            self.add_abi_wrapper(func, abis);
            self.add_host_adapter(func, package);
        }

        let catalog = self.shared.cx.catalog;
        catalog.roots(package).into_iter().for_each(|sym| self.collector.require(sym));
        self
    }

    /// Adds what a package has once.
    pub fn with_tables(
        mut self,
        package: &Package,
        funcs: &[FuncId],
        init_task: Option<Definition>,
    ) -> Self {
        init_task.into_iter().for_each(|task| self.add_definition(task));
        if self.is_plugin() {
            let tables = self.shared.cx.catalog.plugin_tables(package, funcs);
            tables.into_iter().for_each(|table| self.add_definition(table));
        }
        if self.shared.settings.package == "runtime" {
            self.add_growth_routines();
        }
        self
    }

    /// Generates the code of a package's objects. They go through the rounds together, since
    /// analyses must not overlap.
    pub fn run(mut objects: Vec<Self>, middle: &Middle<'_>) -> Vec<Output> {
        let is_alone = objects.len() == 1;
        let round = |object: &mut Self| {
            object.compile_jobs();
            // The next object can then have their memory.
            if !is_alone {
                object.workers.fill_with(Mutex::default);
            }
            object.collector.take_code()
        };

        loop {
            let owed: Vec<_> = objects.par_iter_mut().with_max_len(1).map(round).collect();
            let has_failed = objects.iter().any(|object| !object.output.errors.is_empty());
            if has_failed || owed.iter().all(Vec::is_empty) {
                return objects.into_par_iter().with_max_len(1).map(Self::finish).collect();
            }

            let as_func =
                |owed: &Owed| if let Owed::Func(func) = *owed { Some(func) } else { None };
            middle.analyze(&owed.iter().flatten().filter_map(as_func).collect::<Vec<_>>());
            objects[0].output.errors.extend(middle.errors());
            objects.par_iter_mut().zip(owed).for_each(|(object, owed)| object.add_owed(&owed));
        }
    }

    /// Whether this is the main package of a plugin.
    fn is_plugin(&self) -> bool {
        let program = self.shared.cx.program;
        let name = program.types.names.text(program.types.package_name(program.package));
        self.shared.settings.addressing == tuco_backend::Addressing::Indirect && name == "main"
    }

    /// Every package's functions call these when they run out of stack.
    fn add_growth_routines(&mut self) {
        let Shared { cx, settings, generated, .. } = self.shared;
        let file = cx.symbols.file(cx.program.types.names.text(generated.file));
        let loc = Loc::new(file, generated.line());

        let mut routines = Vec::new();
        worker(self.workers[0].get_mut(), settings).backend.growth_routines(
            cx.symbols,
            loc,
            &mut |text, listings| {
                if settings.lists_assembly {
                    self.output.listing += &listings.assembly(&text, cx.symbols);
                }
                self.output.final_code.push(listings.final_code(cx.symbols));
                routines.push(text);
            },
        );
        routines.into_iter().for_each(|text| self.add_definition(text));
    }

    fn add_host_adapter(&mut self, func: FuncId, package: &Package) {
        let Shared { cx, settings, .. } = self.shared;
        let FuncKey::Declared(object, _) = *cx.program.funcs.key(func) else { return };
        let Some(name) = package.host_names.get(&object) else { return };
        let pos = cx.program.types.object(object).pos;
        let loc = Loc::new(crate::worker::file_id(&cx, pos.file), pos.line());

        let worker = worker(self.workers[0].get_mut(), settings);
        let host = match host_functions::describe(&cx, &mut worker.generator, func, name, loc) {
            Ok(host) => host,
            Err(problems) => {
                let errors = problems.into_iter().map(|problem| Diagnostic::new(pos, problem));
                return self.output.errors.extend(errors);
            }
        };
        if !self.defined.insert(host.sym.index()) {
            let problem = format!("symbol {} redeclared", name.name);
            return self.output.errors.push(Diagnostic::new(pos, problem));
        }

        let text = worker.backend.host_function(&host, cx.symbols);
        if settings.lists_assembly {
            self.output.listing += &worker.backend.assembly(&text, cx.symbols);
        }
        self.output.final_code.push(worker.backend.final_code(cx.symbols));
        self.add_definition(text);
    }

    fn add_owed(&mut self, owed: &[Owed]) {
        let catalog = self.shared.cx.catalog;
        for owed in owed {
            match *owed {
                Owed::Func(func) => {
                    self.output.shared_functions.push(func);
                    self.add_function(func)
                }
                Owed::Equal(ty) => {
                    self.add_job(Source::Equal(ty), catalog.equal_symbol(ty), TextFlags::DUPOK)
                }
                Owed::Hash(ty) => {
                    self.add_job(Source::Hash(ty), catalog.hash_symbol(ty), TextFlags::DUPOK)
                }
                Owed::Data(_) => unreachable!("the collector keeps data"),
            }
        }
    }

    fn add_job(&mut self, source: Source<'a>, sym: tuco_obj::Sym, flags: TextFlags) {
        if self.defined.insert(sym.index()) {
            let Shared { cx, inspected, .. } = &mut self.shared;
            let path = cx.program.types.package_path(cx.program.package);
            // Of several instances or copies, the page shows the first.
            let is_inspected =
                inspected.take_if(|wanted| wanted.matches(cx.symbols.name(sym), path)).is_some();
            self.jobs.push(Job { source, sym, flags, is_inspected });
        }
    }

    fn add_function(&mut self, func: FuncId) {
        let cx = self.shared.cx;
        let Some(body) = self.middle.body(func) else { return };
        for proc in body.live_procs() {
            let kind = body[proc].kind;
            if cx.program.bound(kind).is_some() {
                continue;
            }

            let sym = cx.catalog.proc_symbol(func, &body[proc]);
            let is_root = proc == ProcId::ROOT;
            // `//go:linkname` can give two functions one name.
            if is_root && !cx.program.is_shared(func) && self.defined.contains(sym.index()) {
                let problem = format!("symbol {} redeclared", cx.symbols.name(sym));
                return self.output.errors.push(Diagnostic::new(body[proc].pos, problem));
            }

            let mut flags = TextFlags::empty();
            let has_copies =
                is_root && cx.program.is_shared(func) && !cx.symbols.is_file_local(sym);
            flags.set(TextFlags::DUPOK, has_copies || matches!(kind, ProcKind::MethodValue(_)));
            flags.set(
                TextFlags::WRAPPER,
                kind.is_wrapper() || RECOVER_PASSES_THROUGH.contains(&cx.symbols.name(sym)),
            );
            flags.set(
                TextFlags::PKGINIT,
                is_root && *cx.program.funcs.key(func) == FuncKey::InitVariables,
            );
            self.add_job(Source::Proc { func, body, proc }, sym, flags);
        }
    }

    fn add_abi_wrapper(&mut self, func: FuncId, abis: &SymAbis) {
        let cx = self.shared.cx;
        let abi = match abis.wrapper_abi(&cx, func) {
            Ok(Some(abi)) => abi,
            Ok(None) => return,
            Err(error) => return self.output.errors.push(error),
        };
        let own = cx.catalog.func_symbol(func);
        let sym = cx.symbols.named(cx.symbols.name(own), abi);
        cx.symbols.mark(sym, cx.symbols.marks(own));
        let flags = TextFlags::DUPOK | TextFlags::WRAPPER | TextFlags::ABIWRAPPER;
        self.add_job(Source::AbiWrapper { func, abi }, sym, flags);
        if abi == Abi::Internal {
            let worker = worker(self.workers[0].get_mut(), self.shared.settings);
            let data = assembly::argument_data(&cx, &mut worker.generator, func);
            self.output.definitions.extend(data);
        }
    }

    fn compile_jobs(&mut self) {
        let jobs = std::mem::take(&mut self.jobs);
        let shared = &self.shared;
        let workers = &self.workers;
        let compile = |job| {
            let mut slot = workers[rayon::current_thread_index().unwrap_or(0)].lock();
            worker(&mut slot, shared.settings).compile(shared, job)
        };
        for result in jobs.par_iter().map(compile).collect::<Vec<_>>() {
            match result {
                Ok(compiled) => self.add_compiled(compiled),
                Err(error) => self.output.errors.push(error),
            }
        }
    }

    fn add_compiled(&mut self, mut compiled: Compiled) {
        if compiled.text.flags.contains(SymFlags::PKG_INIT) {
            self.shared.cx.catalog.weaken_map_initializers(&mut compiled.text);
        }

        self.output
            .debug_records
            .extend(compiled.debug_record.map(|record| (compiled.text.sym, record)));
        self.add_definition(compiled.text);
        self.output.definitions.extend(compiled.jump_tables);
        if let Some(shown) = compiled.shown {
            self.output.listing += &shown.listing;
            self.output.ssa += &shown.ssa;
            self.output.final_code.extend(shown.final_code);
            self.output.page = self.output.page.take().or(shown.page);
        }

        self.output.errors.extend(compiled.errors);
        self.stubs.extend(compiled.stubs);
        self.barriers.extend(compiled.barriers);
    }

    fn add_definition(&mut self, definition: Definition) {
        self.collector.follow(&definition);
        self.output.definitions.push(definition);
    }

    fn finish(mut self) -> Output {
        let symbols = self.shared.cx.symbols;
        let data = self.collector.finish();
        self.output
            .definitions
            .extend(self.stubs.into_iter().filter(|stub| self.defined.insert(stub.sym.index())));
        self.output.definitions.extend(data);
        self.output.errors.extend(self.shared.cx.catalog.take_errors());
        self.output.errors.extend(barriers::check(&self.barriers, symbols));
        if self.shared.settings.lists_assembly {
            self.output.listing += &list_data(&self.output.definitions, symbols);
        }
        self.output
    }
}

fn worker<'w>(slot: &'w mut Option<Box<Worker>>, settings: &Settings) -> &'w mut Worker {
    slot.get_or_insert_with(|| Box::new(Worker::new(settings)))
}

/// The data symbols for `-S`, then the strings, stack maps and other content that the definitions
/// mention.
fn list_data(definitions: &[Definition], symbols: &Symbols) -> String {
    let list = |definition: &Definition| listing::data(definition, symbols).to_string();
    let mut listing: String =
        definitions.iter().filter(|definition| definition.function.is_none()).map(list).collect();
    let funcdata = definitions
        .iter()
        .flat_map(|text| &text.function)
        .flat_map(|function| function.funcdata.clone());
    let targets =
        definitions.iter().flat_map(|definition| &definition.relocs).map(|reloc| reloc.target);
    let mut pending = targets.chain(funcdata).flatten().collect::<VecDeque<_>>();
    let mut listed = BitSet::default();
    while let Some(sym) = pending.pop_front() {
        if let Some((_, bytes, relocs)) =
            symbols.content_of(sym).filter(|_| listed.insert(sym.index()))
        {
            let content = Definition::with_data(sym, SymKind::Rodata, bytes.into());
            listing +=
                &list(&Definition { flags: SymFlags::DUPOK, relocs: relocs.into(), ..content });
            pending.extend(relocs.iter().filter_map(|reloc| reloc.target));
        }
    }
    listing
}
