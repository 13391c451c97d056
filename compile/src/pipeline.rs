//! The stages in order: parse, check, build IR, analyze, export, generate code, write the archive.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tuco_base::{Name, Pos};
use tuco_check::{Checked, Facts, TopDecl};
use tuco_export::{Exports, Importer, StaleImport, Written};
use tuco_ir::{FuncId, FuncKey, Funcs, Package, Pragmas, Program, Summary};
use tuco_middle::{Guide, Middle};
use tuco_obj::anchors::Declared;
use tuco_obj::{Definition, ObjectFlags, ObjectHeader, Symbols, anchors};
use tuco_rtdata::{Catalog, EmbedConfig, Share};
use tuco_syntax::{File, FileId, SourceName};
use tuco_tool::TrimPath;
use tuco_tool::{Context, ToolError, ToolResult, clean_path};
use tuco_types::{ObjectId, TooManyInstances, Types};

use crate::Host;
use crate::assembly::SymAbis;
use crate::codegen::{Codegen, Output};
use crate::coverage::Coverage;
use crate::imports::Imports;
use crate::inspect::dump_types;
use crate::messages::Messages;
use crate::settings::{Settings, Stage};
use crate::worker::Shared;
use crate::{cgo, debug, parts, unchanging};

pub(crate) fn compile(settings: &Settings, context: &Context, host: &dyn Host) -> ToolResult {
    let header_line = settings.configuration.header_line();
    let types = Types::with_word_size(settings.configuration.target.arch.word_size);
    let (files, errors) = parse(settings, context, &types)?;
    let messages = Messages {
        settings,
        context,
        names: &types.names,
        files: &files,
        on_terminal: host.is_terminal(),
    };

    let stages = || compile_parsed(&types, errors, messages, host, &header_line);
    catch_unwind(AssertUnwindSafe(stages)).unwrap_or_else(|panic| {
        match panic.downcast::<TooManyInstances>() {
            Ok(refusal) => messages.fail_on_errors(vec![refusal.0]),
            Err(panic) => match panic.downcast::<StaleImport>() {
                Ok(stale) => Err(ToolError::failed(stale)),
                Err(bug) => resume_unwind(bug),
            },
        }
    })
}

/// `errors` are the parser's.
fn compile_parsed(
    types: &Types,
    mut errors: Vec<tuco_syntax::Diagnostic>,
    messages: Messages<'_>,
    host: &dyn Host,
    header_line: &str,
) -> ToolResult {
    let Messages { settings, context, files, .. } = messages;
    let funcs = Funcs::default();

    // Some of the parser's errors leave a tree that can be checked, so that the user gets both
    // kinds at once.
    if settings.emit.is_some() || !files.iter().all(|file| file.can_check) {
        messages.fail_on_source_errors(std::mem::take(&mut errors))?;
    }
    let emitter = Emitter { settings, context, host };
    let (names, sources) = (&types.names, files.iter().map(|file| &file.source));
    if emitter.ends_at(Stage::Tokens, || {
        sources.map(|source| tuco_syntax::dump_tokens(source, names)).collect()
    })? || emitter.ends_at(Stage::Ast, || {
        files.iter().map(|file| tuco_syntax::dump_tree(file, names)).collect()
    })? {
        return Ok(());
    }

    let imports = Imports::new(types, settings, context, host)?;
    let mut checked = check(settings, types, files, &imports);
    errors.append(&mut checked.diagnostics);
    messages.fail_on_source_errors(errors)?;
    if emitter.ends_at(Stage::Types, || dump_types(types, files, &checked))? {
        return Ok(());
    }
    if !settings.configuration.target.is_built() {
        let archive = crate::checked::archive(types, &checked, &imports.importer, messages)?;
        return host.finished(&output_name(settings), archive, context);
    }

    let options = tuco_irgen::Options {
        complete: settings.flags.complete,
        std: settings.flags.std,
        runtime: settings.is_runtime,
        has_host: settings.configuration.target.has(tuco_platform::Ability::HostFunctions),
        is_unoptimized: !settings.optimize,
        go_version: settings.language,
        symbol_prefix: &tuco_obj::path_to_prefix(types.package_path(checked.package)),
    };
    let generated = tuco_irgen::generate(types, &funcs, files, &checked, &options);
    let mut package = generated.map_err(|errors| messages.report_source_errors(errors))?;

    let config = settings.flags.coveragecfg.as_deref();
    let coverage = config
        .map(|file| Coverage::read(file, context, types, &funcs, &mut package))
        .transpose()?;

    mark_generic_functions(settings, types, &funcs, &mut package);
    let linkage = std::mem::take(&mut package.linkage);
    let program = Program {
        types,
        funcs: &funcs,
        package: checked.package,
        own_linkage: &linkage,
        imports: &*imports.importer,
    };
    // The facts are large, and from here on only the data for vet needs them.
    if !settings.vet_data {
        checked.decls.iter_mut().for_each(|decl| decl.facts = Facts::default());
    }
    let profile = settings.flags.pgoprofile.as_deref().map(|name| host.open_profile(name, context));
    let profile = profile.transpose()?.filter(|_| settings.optimize);
    let header = ObjectHeader {
        header_line,
        package: types.package_path(program.package),
        build_id: &settings.flags.buildid,
        is_main: types.names.text(types.package_name(program.package)) == "main",
        flags: object_flags(settings, types.package_path(program.package)),
        imports: &imports.for_linker(&package.imports),
        ..ObjectHeader::default()
    };
    Compilation {
        settings,
        context,
        host,
        messages,
        imports: &imports,
        program,
        decls: &checked.decls,
        header,
        coverage,
        guide: profile.as_deref().map(|profile| Guide { profile, program }),
    }
    .run(package)?;
    host.has_read(&|| imports.importer.reads());
    Ok(())
}

fn parse(
    settings: &Settings,
    context: &Context,
    types: &Types,
) -> Result<(Vec<File>, Vec<tuco_syntax::Diagnostic>), ToolError> {
    let trim = TrimPath::new(&settings.flags.trimpath, context);
    let release = settings.configuration.release;
    let parse_one = |(index, name): (usize, &str)| {
        let source_name = SourceName {
            display: types.names.intern(name),
            recorded: types.names.intern(&trim.apply(name)),
        };
        let locate = |file: &str| match Path::new(name).parent() {
            Some(folder) if release.resolves_line_directives && !file.is_empty() => {
                clean_path(&folder.join(file).to_string_lossy())
            }
            _ => file.to_owned(),
        };
        let options =
            tuco_syntax::Options { release, locate: &locate, trim: &|file| trim.rewrite(file) };
        let text = context.read(name)?;
        Ok(tuco_syntax::parse(FileId::new(index), source_name, text, &types.names, options))
    };
    let parsed: Vec<Result<_, ToolError>> =
        settings.files.par_iter().map(String::as_str).enumerate().map(parse_one).collect();
    let (files, errors): (_, Vec<_>) = parsed.into_iter().collect::<Result<_, _>>()?;
    Ok((files, errors.concat()))
}

/// Carries out `-emit`.
#[derive(Clone, Copy)]
struct Emitter<'a> {
    settings: &'a Settings,
    context: &'a Context,
    host: &'a dyn Host,
}

impl Emitter<'_> {
    /// Delivers the text of `stage` if that is the one asked for, and says whether the compilation
    /// is then over.
    fn ends_at(self, stage: Stage, text: impl FnOnce() -> String) -> Result<bool, ToolError> {
        if self.settings.emit != Some(stage) {
            return Ok(false);
        }
        let is_last = !self.host.needs_archive();
        match self.settings.flags.output.as_deref().filter(|_| is_last) {
            Some(file) => self.context.write(file, text().as_bytes())?,
            None => self.context.stdout.write(text()),
        }
        Ok(is_last)
    }
}

fn check(settings: &Settings, types: &Types, files: &[File], imports: &Imports<'_>) -> Checked {
    // A command needs no `-p`, since nothing imports it.
    let is_bare_command =
        settings.flags.package.is_none() && types.names.text(files[0].package.name) == "main";
    let package = types.package_at(types.names.intern(if is_bare_command {
        "main"
    } else {
        &settings.package
    }));
    let config = tuco_check::Config {
        package,
        release: settings.configuration.release,
        go_version: settings.language,
        import: &|path| imports.import(path),
    };
    tuco_check::check_package(types, files, &config)
}

/// Records `-N` and `-l` with each generic function, so that all packages compile its instances
/// alike. The runtime's instances must stay small, since code that cannot grow its stack calls them.
fn mark_generic_functions(
    settings: &Settings,
    types: &Types,
    funcs: &Funcs,
    package: &mut Package,
) {
    let mut marks = Pragmas::empty();
    marks.set(Pragmas::UNOPTIMIZED, !settings.optimize);
    marks.set(Pragmas::WITHOUT_INLINING, !settings.inline);
    if !marks.is_empty() && !settings.is_runtime {
        package.mark_functions(funcs, marks, |object| !types.type_params(object).is_empty());
    }
}

fn object_flags(settings: &Settings, path: &str) -> ObjectFlags {
    let mut flags = ObjectFlags::empty();
    flags.set(ObjectFlags::SHARED, settings.addressing.is_movable());
    flags.set(ObjectFlags::UNOPTIMIZED, !settings.optimize);
    flags.set(ObjectFlags::MAY_FOLD, settings.optimize);
    flags.set(ObjectFlags::STD, settings.flags.std);
    flags.set(ObjectFlags::TUCO_RUNTIME, settings.has_tuco_runtime);
    flags.set(ObjectFlags::UNLINKABLE, path == tuco_obj::UNLINKABLE_PACKAGE);
    flags
}

/// A package that has reached IR.
pub(crate) struct Compilation<'a> {
    pub settings: &'a Settings,
    pub context: &'a Context,
    pub host: &'a dyn Host,
    messages: Messages<'a>,
    imports: &'a Imports<'a>,
    pub program: Program<'a>,
    decls: &'a [TopDecl],
    pub header: ObjectHeader<'a>,
    coverage: Option<Coverage>,
    guide: Option<Guide<'a>>,
}

impl Compilation<'_> {
    fn run(self, mut package: Package) -> ToolResult {
        let (settings, program, symbols) = (self.settings, self.program, Symbols::default());
        let mut catalog = Catalog::new(program, &symbols, settings.configuration.release);
        catalog.checks_masks = settings.debug.verify;
        let mut parts = parts::divide(settings, &program, &package);
        catalog.share =
            (!parts.is_empty()).then(|| Share { has_variables: true, types: Default::default() });
        let unchanging = self.initialize_statically(&catalog, &mut package)?;
        let funcs: Vec<_> = package
            .funcs
            .iter()
            .map(|func| func.id)
            .filter(|&func| !self.is_generic(func))
            .collect();
        let options = tuco_middle::Options {
            optimize: settings.optimize,
            inline: settings.inline,
            runtime_package: settings.is_runtime,
            is_standard: settings.flags.std,
            keeps_closure_names: settings.configuration.release.keeps_closure_names,
            remark_level: match settings.flags.json {
                Some(_) => 2,
                None => settings.flags.remarks.0.clamp(0, 9) as u8,
            },
            race: settings.flags.race.then_some(settings.configuration.release),
        };
        let declared = std::mem::take(&mut package.funcs);
        let middle = Middle::new(program, declared, &package.types, self.guide, options);
        middle.analyze(&funcs);
        self.messages.fail_on_errors(middle.errors())?;
        let bodies = || funcs.iter().filter_map(|&func| Some((func, middle.body(func)?)));
        for (func, body) in bodies().take_while(|_| settings.debug.verify) {
            tuco_ir::verify(&program, body)
                .unwrap_or_else(|error| panic!("in {}: {error}", catalog.func_name(func)));
        }
        let print =
            || bodies().map(|(func, body)| format!("{}\n", body.display(&program, func))).collect();
        if self.emitter().ends_at(Stage::Ir, print)? {
            self.messages.print_remarks(middle.remarks())?;
            return Ok(());
        }

        let (funcs, initializers) = self.without_empty_initializers(&middle, funcs);
        let added = self.coverage.iter();
        let added: Vec<_> = added
            .flat_map(|coverage| coverage.initializers(self.header.package, &symbols))
            .collect();
        let own = initializers.into_iter().map(|func| catalog.func_symbol(func));
        let initializers: Vec<_> = added.iter().map(|&(sym, _)| sym).chain(own).collect();
        let init_task =
            catalog.init_task(&self.imports.with_init_tasks(&package.imports), &initializers);

        let abis = settings
            .flags
            .symabis
            .as_deref()
            .map(|file| SymAbis::read(file, self.context, &symbols));
        let mut abis = abis.transpose()?.unwrap_or_default();
        let for_c = package.cgo_directives.iter().filter_map(|words| cgo::exported_symbol(words));
        abis.exported_to_c = for_c.map(|name| symbols.func(name)).collect();

        let is_abi0 = |func| {
            program.pragmas(func).contains(Pragmas::BODYLESS)
                && abis.defined_abi0.contains(&catalog.func_symbol(func))
        };
        let has_init_task = init_task.is_some();
        let export = || {
            let exported = self.with_exports(&middle, &is_abi0, has_init_task, tuco_export::write);
            self.host.exported(&exported);
            exported
        };
        let (exported, notes) = match parts.is_empty() {
            true => (export(), None),
            false => rayon::join(export, || Some(self.notes(&middle, &package))),
        };
        parts::hash_code(&mut parts, program, &middle);
        self.messages.fail_on_errors(middle.errors())?;

        let in_parts: FxHashSet<_> = parts.iter().flat_map(|part| &part.funcs).collect();
        let funcs: Vec<_> = funcs.into_iter().filter(|func| !in_parts.contains(func)).collect();
        let first = Codegen::new(self.shared(&catalog, &abis, &unchanging), &middle)
            .with_initializers(&added)
            .with_functions(&package, &funcs, &abis)
            .with_tables(&package, &funcs, init_task);
        let (output, later) = match &notes {
            Some(notes) => self.generate_parts(first, &parts, notes, &package, &middle)?,
            None => (Codegen::run(vec![first], &middle).remove(0), Vec::new()),
        };
        self.messages.print_remarks(middle.remarks())?;
        // The object can then have the bodies' memory.
        drop(middle);
        let cgo_directives = cgo::header_line(&package.cgo_directives, &funcs, &catalog, &abis);
        self.write(output, &later, &exported, &catalog, &package, &cgo_directives)
    }

    /// The symbols for debuggers and for lines that move, with which an object starts.
    pub fn extras(
        &self,
        output: &Output,
        catalog: &Catalog<'_>,
        package: &Package,
        objects: &[ObjectId],
        bodies: &Declared,
    ) -> Vec<Definition> {
        let describe =
            || debug::package(catalog, self.settings, package, objects, &output.debug_records);
        let anchor_of = |label| self.imports.importer.anchor(Name::new(label));
        let anchors = anchors::write(catalog.symbols, bodies, &output.definitions, anchor_of);
        self.settings.dwarf.then(describe).into_iter().chain(anchors).collect()
    }

    fn is_generic(&self, func: FuncId) -> bool {
        matches!(*self.program.funcs.key(func), FuncKey::Declared(object, _) if !self.program.types.type_params(object).is_empty())
    }

    /// Under `-race`, returns the variables that never change afterwards.
    fn initialize_statically(
        &self,
        catalog: &Catalog<'_>,
        package: &mut Package,
    ) -> Result<FxHashSet<ObjectId>, ToolError> {
        let read_config = |file| {
            EmbedConfig::parse(&self.context.read(file)?)
                .map_err(|error| ToolError::file(file, error))
        };
        let config = self.settings.flags.embedcfg.as_deref().map(read_config).transpose()?;
        let read = |file: &str| std::fs::read(self.context.path(file));
        let errors = package
            .embeds
            .iter()
            .filter_map(|embed| catalog.embed(embed, config.as_ref(), &read).err());
        self.messages.fail_on_errors(errors.collect())?;

        // Assembly may write any variable.
        let flags = &self.settings.flags;
        if !flags.race || flags.symabis.is_some() {
            catalog.static_init(&mut package.funcs);
            return Ok(FxHashSet::default());
        }
        let mut variables = unchanging::private_variables(self.program, package);
        catalog.static_init(&mut package.funcs);
        unchanging::exclude_assigned(self.program, package, &mut variables);
        Ok(variables)
    }

    fn emitter(&self) -> Emitter<'_> {
        Emitter { settings: self.settings, context: self.context, host: self.host }
    }

    /// The functions to compile, and among them those that initialize the package, in the order
    /// that they run.
    fn without_empty_initializers(
        &self,
        middle: &Middle<'_>,
        mut funcs: Vec<FuncId>,
    ) -> (Vec<FuncId>, Vec<FuncId>) {
        let key = |func: FuncId| self.program.funcs.key(func);
        let is_initializer =
            |func: FuncId| matches!(key(func), FuncKey::InitVariables | FuncKey::Init(_));
        let has_work =
            |func: FuncId| middle.body(func).is_some_and(|body| !body.root().body.is_empty());
        let has_closures =
            |func: FuncId| middle.body(func).is_some_and(|body| !body.static_procs.is_empty());
        funcs.retain(|&func| !is_initializer(func) || has_work(func) || has_closures(func));
        let mut initializers: Vec<_> =
            funcs.iter().copied().filter(|&func| is_initializer(func) && has_work(func)).collect();
        initializers.sort_by_key(|&func| *key(func) != FuncKey::InitVariables);
        (funcs, initializers)
    }

    pub fn with_exports<T>(
        &self,
        middle: &Middle<'_>,
        is_abi0: &dyn Fn(FuncId) -> bool,
        has_init_task: bool,
        task: impl for<'e> FnOnce(Program<'e>, &'e Importer, &'e Exports<'e>) -> T,
    ) -> T {
        let exports = Exports {
            header: &self.header.text(),
            files: self.messages.files,
            decls: self.decls,
            hidden: &self.guide.map(|guide| guide.hot_types()).unwrap_or_default(),
            summary: &|func| Summary { is_abi0: is_abi0(func), ..middle.summary(func).clone() },
            body: &|func| middle.exported_body(func),
            has_init_task,
            is_shallow: self.settings.flags.shallow,
            has_narrow_fingerprint: self.settings.flags.fingerprints == Some(false),
            for_go_tools: self.settings.vet_data,
            version: self.settings.configuration.export_version(),
        };
        task(self.program, &self.imports.importer, &exports)
    }

    pub fn shared<'a>(
        &'a self,
        catalog: &'a Catalog<'a>,
        abis: &'a SymAbis,
        unchanging: &'a FxHashSet<ObjectId>,
    ) -> Shared<'a> {
        let Self { settings, program, .. } = *self;
        let symbols = catalog.symbols;
        let options = tuco_ssagen::Options {
            optimize: settings.optimize,
            list_variables: settings.dwarf,
            follow_variables: settings.flags.dwarflocationlists.unwrap_or(true),
            check_bounds: !settings.flags.no_bounds_checks.is_set(),
            runtime_package: settings.is_runtime,
            check_cgo_writes: settings.configuration.checks_cgo_writes() && !settings.is_runtime,
            check_pointers: settings.debug.check_pointers,
            count_edges: settings.debug.count_edges,
            race: settings.flags.race,
            tuco_runtime: settings.has_tuco_runtime,
            entry_hook: settings.debug.entry_hook.as_deref().map(|hook| symbols.func(hook)),
        };
        let cx = tuco_ssagen::Context {
            program,
            catalog,
            symbols,
            abi0_functions: &abis.defined_abi0,
            unchanging,
            configuration: &settings.configuration,
            options,
        };
        Shared {
            cx,
            settings,
            guide: self.guide,
            files: self.messages.files,
            inspected: self.host.inspected(self.context),
            generated: Pos::new(program.types.names.intern("<autogenerated>"), 1, 0),
        }
    }

    fn write(
        &self,
        mut output: Output,
        later: &[Cow<'_, [u8]>],
        exported: &Written,
        catalog: &Catalog<'_>,
        package: &Package,
        cgo_directives: &str,
    ) -> ToolResult {
        let Self { settings, context, program, .. } = *self;
        context.stdout.write(&output.listing);
        self.messages.fail_on_errors(std::mem::take(&mut output.errors))?;
        output
            .page
            .take()
            .map_or(Ok(()), |page| self.host.page(&page.function, &page.to_string(), context))?;
        let header = ObjectHeader {
            fingerprint: exported.fingerprint,
            cgo_directives,
            ..self.header.clone()
        };
        let objects: Vec<_> = self.decls.iter().flat_map(|decl| &decl.objects).copied().collect();
        let extras = self.extras(&output, catalog, package, &objects, &exported.bodies);
        let definitions: Vec<_> = extras.iter().chain(&output.definitions).collect();
        let assembly =
            || tuco_asm::write_exact(&header, catalog.symbols, &definitions, &output.final_code);
        if self.emitter().ends_at(Stage::Ssa, || std::mem::take(&mut output.ssa))?
            || self.emitter().ends_at(Stage::Asm, assembly)?
        {
            return Ok(());
        }

        let mut archive = tuco_pack::ArchiveWriter::default();
        if settings.flags.linkobj.is_none() {
            archive.add(tuco_pack::PKGDEF_MEMBER, &exported.pkgdef);
        }
        let object = |out: &mut Vec<u8>| {
            if later.is_empty() {
                return tuco_obj::append_object(&header, catalog.symbols, definitions, out);
            }
            let object = tuco_obj::write_object(&header, catalog.symbols, definitions)?;
            let size: usize = later.iter().map(|part| part.len()).sum();
            out.reserve_exact((object.len() + size) / 8 * 9);
            tuco_obj::part::append_labeled(&object, &[], out);
            Ok(())
        };
        archive.add_with(tuco_pack::OBJECT_MEMBER, object).map_err(ToolError::failed)?;
        for (number, part) in (1..).zip(later) {
            archive.add(&format!("_go_{number}.o"), part);
        }
        if let Some(file) = settings.flags.asmhdr.as_deref() {
            context.write(
                file,
                tuco_rtdata::asm_header(program.types, program.package, &objects).as_bytes(),
            )?;
        }
        if let Some(file) = settings.flags.linkobj.as_deref() {
            context.write(file, &std::mem::take(&mut archive).finish())?;
            archive.add(tuco_pack::PKGDEF_MEMBER, &exported.pkgdef);
        }
        self.host.finished(&output_name(settings), archive.finish(), context)
    }
}

/// `-o`, or else the first file's name with a new extension, in the working directory.
fn output_name(settings: &Settings) -> String {
    settings.flags.output.clone().unwrap_or_else(|| {
        let stem = Path::new(&settings.files[0]).file_stem().unwrap_or_default().to_string_lossy();
        format!("{stem}.{}", if settings.flags.pack { "a" } else { "o" })
    })
}
