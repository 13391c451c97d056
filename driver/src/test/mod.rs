//! `tuco test`. Each test starts as soon as it is linked, while the others are still being built.

mod coverage;
mod execute;
mod functions;
mod packages;
mod report;
mod results;
mod runner;
mod settings;
mod vet;

use tuco_tool::bytes::raw;
use tuco_tool::{ToolError, ToolResult};

use self::coverage::Profiles;
use self::packages::{SetupError, TestPackages};
use self::report::{Reporter, Style};
use self::runner::{Runner, Subject, Task};
use self::settings::Settings;
pub(crate) use self::settings::short_name;
use self::vet::{Checks, Vet};
use crate::build::{Builder, Destination, Format, Program, ProgramError, Revision, profile};
use crate::driver::Driver;
use crate::env::Env;
use crate::files::{base_name, below, join};
use crate::go_command::Verdict;
use crate::load::{self, Graph, Package, PackageId, Tests};
use crate::{Result, programs, runtime, shadow};

pub(crate) fn run(args: &[String], env: Env) -> ToolResult {
    let Some(settings) = Settings::parse(args, &env)? else { return Ok(()) };
    let driver = Driver::new(env, settings.options.clone())?;
    let (driver, mut graph) = runtime::load(driver, &settings.patterns, Tests::With)?;
    if graph.roots.is_empty() && graph.errors.is_empty() {
        return Err(ToolError::failed("no packages to test"));
    }
    if let Some(flag) = settings.single_package_flag().filter(|_| graph.roots.len() > 1) {
        return Err(ToolError::failed(format!("cannot use -{flag} flag with multiple packages")));
    }
    if settings.is_fuzzing() {
        check_fuzzable(&driver.env, &graph)?;
        crate::coverage::guide_fuzzing(&driver, &mut graph);
    }
    let mut prepared: Vec<_> =
        (0..graph.roots.len()).map(|index| prepare(&driver, &mut graph, index)).collect();

    let told = tell_setup_failures(args, &driver.env, &mut graph, &mut prepared)?;

    // These make one set of files of all the packages.
    let is_whole = driver.options.coverage.is_some() || settings.flags.compile_only;
    let runs = if is_whole {
        vec![&graph.roots[..]]
    } else {
        profile::runs(&driver, &graph, &graph.roots)
    };
    let mut result = told;
    for roots in runs {
        let prepared = prepared.drain(..roots.len()).collect();
        result = run_together(&driver, &graph, &settings, roots, prepared)?.and(result);
    }

    let flags = &settings.flags;
    if result.is_err() && !flags.json && !settings.patterns.is_empty() && !flags.compile_only {
        driver.env.context.stdout.write("FAIL\n");
    }
    result
}

/// The inner result is that of the tests.
fn run_together(
    driver: &Driver,
    graph: &Graph,
    settings: &Settings,
    roots: &[PackageId],
    prepared: Vec<Prepared>,
) -> Result<ToolResult> {
    let (stdout, is_json) = (&driver.env.context.stdout, settings.flags.json);
    let mut builder = Builder::for_roots(driver, graph, roots)?;
    let builds_in_text = driver.env.has_godebug("gotestjsonbuildtext=1");
    builder.format = if is_json && !builds_in_text { Format::OutputEvents } else { Format::Text };
    let (subjects, programs) = plan(&builder, settings, roots, prepared)?;
    let is_go_tree = subjects.iter().all(|subject| graph[subject.package].location.is_standard);
    let checks = Checks::new(&settings.flags.vet, is_go_tree, driver)?;
    if let Some(checks) = &checks {
        let checked: Vec<_> =
            subjects.iter().flat_map(|subject| &subject.checked).copied().collect();
        checks.prepare(&mut builder, &checked);
    }

    let mut context = shadow::context(&driver.env)?;
    // Such a test has no GOROOT to be led astray by.
    if driver.options.trimpath && driver.env.context.var("GOROOT").is_none() {
        context = context.with_var("GOROOT", "");
    }

    // The runtime's tests build programs, and expect those to have the runtime that they test.
    let tests_runtime = subjects.iter().any(|subject| graph[subject.package].path() == "runtime");
    if tests_runtime || runtime::requested(&driver.env, &driver.options).is_some() {
        context =
            context.with_var(runtime::VARIABLE, runtime::choice(&driver.env, &driver.options));
    }

    let print = |text: &[u8]| builder.progress.print(stdout, text);
    let style = match () {
        () if is_json && !driver.options.dry_run => {
            Style::Json(programs::path("test2json", &driver.env)?)
        }
        () if settings.is_serial(subjects.len()) => Style::Direct,
        () => Style::InTurn,
    };
    let vet = checks.as_ref().map(|checks| Vet::new(&builder, checks, &context));
    let reporter = Reporter::new(style, subjects.len(), &print).marked(settings.is_marked);
    let profiles = Profiles::new(&builder, settings, &subjects)?;
    let runner = Runner::new(&builder, settings, &context, vet, profiles.as_ref(), reporter);
    let result = runner.run(&subjects, &programs);
    profiles.iter().try_for_each(Profiles::write)?;
    Ok(result)
}

/// Lets `cmd/go` say which tests cannot be set up, and why, if there are any. The inner result is
/// what that means for the command.
fn tell_setup_failures(
    args: &[String],
    env: &Env,
    graph: &mut Graph,
    prepared: &mut [Prepared],
) -> Result<ToolResult> {
    let is_refusal = |error: &SetupError| ToolError::failed(error).is_refusal();
    let mut errors = prepared.iter().filter_map(|prepared| prepared.as_ref().err());
    if graph.errors.is_empty() && errors.all(is_refusal) {
        return Ok(Ok(()));
    }
    let Some(verdict) = Verdict::ask("test", args, env) else { return Ok(Ok(())) };
    let printed = String::from_utf8_lossy(&verdict.stdout).replace("\\t", "\t");
    if !verdict.would_build {
        return Err(verdict.deliver(&env.context));
    }
    if !verdict.refuses_a_test() {
        return Ok(Ok(()));
    }

    graph.errors.clear();
    for (&root, prepared) in graph.roots.iter().zip(prepared) {
        if printed.contains(&format!("FAIL\t{} [setup failed]", graph[root].path())) {
            *prepared = Err(SetupError::Told);
        }
    }
    Ok(Err(verdict.deliver(&env.context)))
}

/// The fuzzer writes failing inputs into the package's folder, which would spoil the module cache.
fn check_fuzzable(env: &Env, graph: &Graph) -> ToolResult {
    let may_be_standard = graph.workspace.uses_gopath || below(&env.dir(), &env.goroot).is_some();
    let is_foreign = |package: &Package| match &package.location.module {
        Some(module) => !module.is_main,
        None => package.location.is_standard && !may_be_standard,
    };
    if graph.roots.iter().any(|&root| is_foreign(&graph[root])) {
        return Err(ToolError::failed("cannot use -fuzz flag on package outside the main module"));
    }
    Ok(())
}

/// The packages of the test of one root, if it has test files.
type Prepared = std::result::Result<Option<TestPackages>, SetupError>;

fn prepare(driver: &Driver, graph: &mut Graph, index: usize) -> Prepared {
    let root = &graph[graph.roots[index]];
    if root.is_command && driver.options.stamp_revision == Some(true) {
        Revision::find(driver, root).map_err(ProgramError::from)?;
    }
    let folder = &root.folder;
    let has_tests = !folder.tests.is_empty() || !folder.external_tests.is_empty();
    let added = has_tests.then(|| packages::add(driver, graph, index)).transpose()?;
    let errors = graph.errors_in(
        &graph.closure(added.iter().map(|added| added.main).chain([graph.roots[index]])),
    );
    if errors.is_empty() {
        Ok(added)
    } else {
        Err(SetupError::Load(errors.into_iter().map(Into::into).collect()))
    }
}

fn plan(
    builder: &Builder<'_>,
    settings: &Settings,
    roots: &[PackageId],
    prepared: Vec<Prepared>,
) -> Result<(Vec<Subject>, Vec<Program>)> {
    let (graph, mut subjects, mut programs) = (builder.graph, Vec::new(), Vec::<Program>::new());
    for (&root, prepared) in roots.iter().zip(prepared) {
        let destination = destination(builder, settings, &graph[root])?;
        let linked = prepared.and_then(|added| {
            added
                .map(|added| Ok((builder.program(added.main, destination)?, added.own)))
                .transpose()
        });
        let (task, checked) = match linked {
            Ok(Some((program, own))) => {
                if let Destination::File(path) = &program.destination
                    && programs.iter().any(|other| other.destination == program.destination)
                {
                    return Err(ToolError::failed(format!(
                        "cannot write test binary {} for multiple packages",
                        base_name(path)
                    )));
                }
                programs.push(program);
                (Task::Test, own)
            }
            Ok(None) => (Task::Compile, Vec::from_iter(graph[root].has_code().then_some(root))),
            Err(SetupError::Told) => continue,
            Err(problem) => (Task::Refuse(problem.to_string()), Vec::new()),
        };
        subjects.push(Subject { package: root, task, checked });
    }
    Ok((subjects, programs))
}

fn destination(
    builder: &Builder<'_>,
    settings: &Settings,
    package: &Package,
) -> Result<Destination> {
    let name = format!(
        "{}.test{}",
        if package.path() == load::COMMAND_LINE {
            &package.folder.name
        } else {
            package.executable_name()
        },
        builder.driver.configuration.target.system().executable_suffix
    );
    let (output, env) = (settings.flags.output.as_str(), &builder.driver.env);
    let path = env.absolute(output);
    Ok(match output {
        _ if !settings.keeps_executable() || output == "/dev/null" => Destination::Work(name),
        _ if output.ends_with('/') || raw(&path).is_dir() => Destination::File(join(&path, &name)),
        _ if builder.graph.roots.len() == 1 => Destination::File(path),
        _ => {
            return Err(ToolError::failed(
                "with multiple packages, -o flag must refer to a directory or /dev/null",
            ));
        }
    })
}
