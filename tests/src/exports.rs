//! Checks that `go/importer` and x/tools read the same from our export data as from gc's, and that
//! `vet` prints the same.
//!
//! Each package counts as two tests. gc's work stays in its build cache, so a second run costs only
//! tuco's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

const OWN_FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/exports");
/// How the dump begins each declaration.
const DECLARATION_START: &str = "from ";

/// Packages that are listed and built together.
struct Set {
    name: &'static str,
    /// Where commands run, so that vet's messages begin with the package's path less `module`.
    dir: PathBuf,
    module: &'static str,
    pattern: &'static str,
    gopath: Option<PathBuf>,
}

/// Where `scripts/setup-libraries` unpacks a set of libraries, if it has.
pub fn libraries(set: &str) -> Outcome<PathBuf> {
    let home = || PathBuf::from(std::env::var_os("HOME").unwrap_or_default()).join(".cache");
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .filter(|dir| !dir.is_empty())
        .map_or_else(home, PathBuf::from);
    let folder = cache.join("tuco/libraries").join(set);
    if folder.is_dir() {
        Ok(folder)
    } else {
        Err(format!("first run: scripts/setup-libraries {set}"))
    }
}

/// A package's name for `selection` is its set, a colon and its path, as in `std:fmt`. `report`
/// gets the counts as they come.
pub fn run(
    toolchain: &Toolchain,
    selection: &Selection<'_>,
    report: &dyn Fn(String),
) -> Outcome<Tally> {
    let in_goroot = |name| Set {
        name,
        dir: toolchain.scratch().into(),
        module: "",
        pattern: name,
        gopath: None,
    };
    let cases = Path::new(OWN_FILES).join("cases");
    let mut sets = vec![
        Set { name: "cases", dir: cases, module: "cases/", pattern: "./...", gopath: None },
        in_goroot("std"),
        in_goroot("cmd"),
    ];
    if toolchain.release.minor >= 27 {
        let dir = Path::new(OWN_FILES).join("go1.27");
        sets.push(Set { name: "newer", dir, module: "newer/", pattern: "./...", gopath: None });
    }
    let names_a_set =
        |name: &&str| sets.iter().any(|set| name.starts_with(&format!("{}:", set.name)));
    if selection.names.is_empty() || !selection.names.iter().all(names_a_set) {
        let gopath = libraries("many")?;
        sets.push(Set {
            name: "debian",
            dir: gopath.join("src"),
            module: "",
            pattern: "./...",
            gopath: Some(gopath),
        });
    }

    let gc = toolchain.goroot.join("bin/go");
    let dump = toolchain.scratch().join("dump");
    let mut build = toolchain.command(&gc, Path::new(OWN_FILES));
    build.args(["build", "-o"]).arg(&dump).arg("dump/main.go");
    Finished::expect(build.env("GOPATH", libraries("tools")?).env("GO111MODULE", "off"))?;

    let mut tally = Tally::default();
    for set in &sets {
        Comparison { toolchain, gc: &gc, dump: &dump, set }.run(selection, &mut tally, report)?;
    }
    Ok(tally)
}

struct Comparison<'a> {
    toolchain: &'a Toolchain,
    gc: &'a Path,
    dump: &'a Path,
    set: &'a Set,
}

impl Comparison<'_> {
    fn run(
        &self,
        selection: &Selection<'_>,
        tally: &mut Tally,
        report: &dyn Fn(String),
    ) -> Outcome {
        let set = self.set.name;
        let name = |path: &str| format!("{set}:{path}");
        let listed =
            self.list(self.gc, &["-f={{if .GoFiles}}{{.ImportPath}}{{end}}"], &[self.set.pattern])?;
        let named = selection
            .pick(listed.iter().map(|path| (name(path), path)).collect(), |(name, _)| name);
        let chosen: Vec<&str> = named.into_iter().map(|(_, path)| path.as_str()).collect();
        if chosen.is_empty() {
            return Ok(());
        }

        // Some of Debian's packages need cgo, or libraries that were not unpacked.
        let theirs = self.archives(self.gc, &chosen)?;
        let built: Vec<&str> = theirs.keys().map(String::as_str).collect();
        let ours = self.archives(&self.toolchain.go, &built)?;
        let compare = |path: &&str| self.compare_data(path, &theirs[*path], ours.get(*path));
        let outcomes: Vec<_> = built.par_iter().map(compare).collect();
        let equal = outcomes.iter().filter(|outcome| outcome.is_ok()).count();
        report(format!(
            "{set}: of {} packages, gc builds {}, and {equal} read the same\n",
            chosen.len(),
            built.len()
        ));
        for (path, outcome) in built.iter().zip(outcomes) {
            tally.record(&format!("read {}", name(path)), outcome, &Exclusions::parse(""));
        }

        let vetted = self.with_sound_tests(&built)?;
        let expected = self.vet(self.gc, &vetted)?;
        let found = self.vet(&self.toolchain.go, &vetted)?;
        for path in expected.keys().chain(found.keys()).collect::<BTreeSet<_>>() {
            let outcome = same_lines(expected.get(path), found.get(path));
            tally.record(&format!("vet {}", name(path)), outcome, &Exclusions::parse(""));
        }

        let line_count: usize = expected.values().map(Vec::len).sum();
        report(format!("{set}: go vet checks {}, and prints {line_count} lines\n", vetted.len()));
        Ok(())
    }

    fn command(&self, go: &Path, subcommand: &str) -> Command {
        let mut command = self.toolchain.unlimited_command(go, &self.set.dir);
        command.arg(subcommand);
        if let Some(gopath) = &self.set.gopath {
            // Some of these do not compile. gc would stop at the first ten errors that it finds,
            // and tuco at the first ten in the source, so all errors are compared.
            command.arg("-gcflags=all=-e");
            command.env("GOPATH", gopath).env("GO111MODULE", "off");
        }
        command
    }

    /// The lines that `list -e` prints, without its complaints about single packages.
    fn list(&self, go: &Path, flags: &[&str], packages: &[&str]) -> Outcome<Vec<String>> {
        let output = self.command(go, "list").arg("-e").args(flags).args(packages).output();
        let output = output.map_err(|error| format!("{}: {error}", go.display()))?;
        if !output.status.success() {
            return Err(format!(
                "{} list: {}",
                go.display(),
                String::from_utf8_lossy(&output.stderr)
            ));
        }
        Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
    }

    /// The archive of each package that builds.
    fn archives(&self, go: &Path, packages: &[&str]) -> Outcome<BTreeMap<String, String>> {
        let lines = self.list(
            go,
            &["-export", "-f={{if .Export}}{{.ImportPath}} {{.Export}}{{end}}"],
            packages,
        )?;
        let pairs = lines.iter().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(path, archive)| (path.into(), archive.into())).collect())
    }

    fn compare_data(&self, path: &str, theirs: &str, ours: Option<&String>) -> Outcome {
        let dump = |archive: &str| {
            let text = Finished::expect(
                self.toolchain.command(self.dump, &self.set.dir).args([path, archive]),
            )?;
            Outcome::Ok(String::from_utf8_lossy(&text).into_owned())
        };
        let expected = dump(theirs).map_err(|why| format!("from gc: {why}"))?;
        let found = dump(ours.ok_or("tuco does not build it")?)?;
        if expected == found {
            return Ok(());
        }

        let same = expected.lines().zip(found.lines()).take_while(|(a, b)| a == b).count();
        let declaration = expected
            .lines()
            .take(same + 1)
            .filter(|line| line.starts_with(DECLARATION_START))
            .last();
        let line = |text: &str| text.lines().nth(same).unwrap_or("nothing more").trim().to_owned();
        Err(format!(
            "gc:   {}\ntuco: {}\nin:   {}",
            line(&expected),
            line(&found),
            declaration.unwrap_or_default()
        ))
    }

    /// One test that imports a missing package would stop vet before it had looked at any.
    fn with_sound_tests<'p>(&self, packages: &[&'p str]) -> Outcome<Vec<&'p str>> {
        let unsound = self.list(
            self.gc,
            &["-test", "-f={{if or .Error .DepsErrors}}{{.ImportPath}}{{end}}"],
            packages,
        )?;
        let unsound: BTreeSet<_> =
            unsound.iter().filter_map(|name| name.strip_suffix(".test")).collect();
        Ok(packages.iter().copied().filter(|path| !unsound.contains(path)).collect())
    }

    /// What vet prints about each package, sorted since packages are checked side by side.
    /// What is about none of them stands under the set's pattern.
    fn vet(&self, go: &Path, packages: &[&str]) -> Outcome<BTreeMap<String, Vec<String>>> {
        let finished = Finished::run(self.command(go, "vet").args(packages))?;
        let mut printed: BTreeMap<_, _> =
            packages.iter().map(|&path| (path.to_owned(), Vec::new())).collect();
        for line in String::from_utf8_lossy(&finished.output).lines() {
            let file = line.trim_start_matches("vet: ").split(':').next().unwrap_or_default();
            let folder =
                file.rsplit_once('/').map(|(folder, _)| format!("{}{folder}", self.set.module));
            let owner = folder
                .filter(|path| printed.contains_key(path))
                .unwrap_or_else(|| self.set.pattern.into());
            printed.entry(owner).or_default().push(line.to_owned());
        }
        if !finished.is_success {
            printed
                .entry(self.set.pattern.into())
                .or_default()
                .push("vet exits with a failure".into());
        }
        printed.values_mut().for_each(|lines| lines.sort());
        Ok(printed)
    }
}

fn same_lines(expected: Option<&Vec<String>>, found: Option<&Vec<String>>) -> Outcome {
    if expected == found {
        return Ok(());
    }
    let only = |who: &str, lines: Option<&Vec<String>>, others: Option<&Vec<String>>| -> String {
        let unmatched = lines
            .into_iter()
            .flatten()
            .filter(|line| !others.is_some_and(|others| others.contains(line)));
        unmatched.map(|line| format!("only {who}: {line}\n")).collect()
    };
    Err(format!(
        "vet prints other lines\n{}{}",
        only("gc", expected, found),
        only("tuco", found, expected)
    ))
}
