//! The language tests in `$GOROOT/test`: all but those that look at gc's internals or need a
//! sanitizer or an experiment.

mod actions;
mod markers;
mod recipe;

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use tuco_platform::Configuration;

use crate::{Finished, Outcome, Selection, Tally, Toolchain};
use recipe::Recipe;

const FOLDERS: [&str; 14] = [
    "",
    "abi",
    "arenas",
    "chan",
    "codegen",
    "dwarf",
    "fixedbugs",
    "interface",
    "internal/runtime/sys",
    "ken",
    "simd",
    "syntax",
    "typeparam",
    "typeparam/mdempsky",
];

struct Test {
    /// Its path below `$GOROOT/test`.
    name: String,
    recipe: Recipe,
}

/// `action` keeps only the tests whose first line names it.
pub fn run(
    toolchain: &Toolchain,
    selection: &Selection<'_>,
    action: Option<&str>,
) -> Outcome<Tally> {
    let root = toolchain.goroot.join("test");
    let (target, release) = (toolchain.target, toolchain.release);
    let experiments = release.experiments("").expect("no experiment is asked for");
    let experiments = target.arch.experiments_among(experiments);
    let configuration = Configuration { target, release, experiments, ..Configuration::default() };
    let mut tests = find_tests(&root, &configuration, toolchain.uses_cgo)
        .map_err(|error| format!("{}: {error}", root.display()))?;
    tests.retain(|test| action.is_none_or(|action| test.recipe.action == action));
    let tests = selection.pick(tests, |test| &test.name);

    let list = [
        "list",
        "-export",
        "-f",
        "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}",
        "std",
    ];
    let std_imports =
        String::from_utf8_lossy(&Finished::expect(&mut toolchain.go(&root, list))?).into_owned();
    let run_one = |test: &Test| {
        actions::Run::new(toolchain, &root, &std_imports, &test.name, &test.recipe)?.perform()
    };
    let outcomes: Vec<_> = tests.par_iter().with_max_len(1).map(run_one).collect();

    let exclusions = toolchain.exclusions(include_str!("../../exclusions/language.tsv"))?;
    let mut tally = Tally::default();
    tests
        .iter()
        .zip(outcomes)
        .for_each(|(test, outcome)| tally.record(&test.name, outcome, &exclusions));
    if selection.is_all() && action.is_none() {
        tally.expect_all(&exclusions);
    }
    Ok(tally)
}

fn find_tests(
    root: &Path,
    configuration: &Configuration,
    uses_cgo: bool,
) -> std::io::Result<Vec<Test>> {
    let mut tags: Vec<_> = configuration.tags().collect();
    tags.extend(uses_cgo.then(|| "cgo".into()));

    let mut tests = Vec::new();
    for folder in FOLDERS {
        for path in files_with_extension(&root.join(folder), "go")? {
            let name = Path::new(folder)
                .join(path.file_name().unwrap_or_default())
                .to_string_lossy()
                .into_owned();
            let recipe = Recipe::read(&String::from_utf8_lossy(&fs::read(&path)?), &tags);
            tests.extend(
                recipe
                    .filter(|recipe| recipe.tests_the_language(uses_cgo))
                    .map(|recipe| Test { name, recipe }),
            );
        }
    }
    Ok(tests)
}

/// Sorted by name.
fn files_with_extension(
    folder: &Path,
    extension: &str,
) -> std::io::Result<Vec<std::path::PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|actual| actual == extension) && path.is_file()
    });
    paths.sort();
    Ok(paths)
}
