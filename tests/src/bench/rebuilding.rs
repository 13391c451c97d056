//! How long a large program takes to build again after everyday edits.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Bench, go, with_cache, write};
use crate::go_test::DEBIAN_GOPATH;
use crate::{Finished, Outcome, Toolchain};

const MAIN: &str = include_str!("../../benchmarks/rebuild/main.go");
const SDK: &str = "src/github.com/aws/aws-sdk-go";
/// The folders of the SDK that are edited, or that are internal to those.
const COPIED: [&str; 4] = ["aws", "internal", "private", "service"];
/// The packages that have a function `Mark`, in the order in which the program prints them.
const MARKED: [(&str, &str); 3] = [("main", "src/app"), ("aws", "aws"), ("ec2", "service/ec2")];

#[derive(Clone, Copy)]
enum Edit {
    Nothing,
    /// Of one of [`MARKED`].
    Body(usize),
    Comment,
    Function,
}

/// The job, the edit, and how many rounds it gets. gc takes half a minute over some.
const ROWS: [(&str, Edit, usize); 6] = [
    ("Rebuild it with nothing changed", Edit::Nothing, 7),
    ("After an edit to a body in `main`", Edit::Body(0), 5),
    ("To a body in the package that all import", Edit::Body(1), 2),
    ("A comment above that package's inlined functions", Edit::Comment, 2),
    ("An unused exported function there", Edit::Function, 2),
    ("A body in a package of 180,000 lines", Edit::Body(2), 2),
];

pub(super) fn edits(bench: &Bench<'_>) -> Outcome {
    bench.each(|toolchain| Program(toolchain).create())?;
    let cold = bench.each(|toolchain| super::measure(&mut Program(toolchain).build("app")))?;
    bench.cost_row("Build a client of ten AWS services, empty cache", cold);

    for (job, edit, rounds) in ROWS {
        bench.time(job, rounds, |toolchain| {
            let program = Program(toolchain);
            program.edit(edit).map(|()| program.build("app"))
        })?;
        bench.each(|toolchain| Program(toolchain).check_output())?;
    }

    let tuco = Program(bench.toolchains[1]);
    Finished::expect(&mut tuco.build("clean"))?;
    if read(&tuco.root().join("app"))? != read(&tuco.root().join("clean"))? {
        return Err("after the edits, tuco's executable differs from a clean build's".into());
    }
    bench.each(|toolchain| Ok(_ = fs::remove_dir_all(Program(toolchain).root()))).map(drop)
}

/// One toolchain's copy.
struct Program<'a>(&'a Toolchain);

impl Program<'_> {
    /// The GOPATH that holds it.
    fn root(&self) -> PathBuf {
        self.0.scratch().join("rebuild")
    }

    fn create(&self) -> Outcome {
        let sdk = self.root().join(SDK);
        fs::create_dir_all(&sdk).map_err(|error| error.to_string())?;
        let folders = COPIED.map(|folder| Path::new(DEBIAN_GOPATH).join(SDK).join(folder));
        Finished::expect(Command::new("cp").arg("-R").args(folders).arg(sdk))
            .map_err(|why| format!("{why}scripts/setup-apps installs the SDK"))?;

        write(&self.root().join("src/app/main.go"), MAIN)?;
        (0..MARKED.len()).try_for_each(|package| self.edit(Edit::Body(package)))
    }

    fn mark_file(&self, package: usize) -> PathBuf {
        let (name, folder) = MARKED[package];
        self.root().join(if name == "main" { "" } else { SDK }).join(folder).join("mark.go")
    }

    /// What a package's `Mark` returns.
    fn mark(&self, package: usize) -> usize {
        fs::read_to_string(self.mark_file(package)).unwrap_or_default().matches("n++").count()
    }

    fn edit(&self, edit: Edit) -> Outcome {
        let change = |name: &str, new_text: fn(String) -> String| {
            let path = self.root().join(SDK).join(name);
            write(&path, new_text(String::from_utf8_lossy(&read(&path)?).into_owned()))
        };
        match edit {
            Edit::Nothing => Ok(()),
            Edit::Body(package) => {
                // The function grows, so the code after it cannot stay where it was.
                let steps = "\tif n++; calls < 0 {\n\t\tprintln(n)\n\t}\n";
                let steps = steps.repeat(self.mark(package) + 1);
                let function =
                    format!("//go:noinline\nfunc Mark() (n int) {{\n{steps}\treturn\n}}\n");
                let text = format!("package {}\n\nvar calls int\n\n{function}", MARKED[package].0);
                write(&self.mark_file(package), text)
            }
            Edit::Comment => change("aws/convert_types.go", |text| format!("// A line.\n{text}")),
            Edit::Function => change("aws/config.go", |text| {
                format!("{text}\nfunc Added{}() int {{ return 1 }}\n", text.len())
            }),
        }
    }

    /// Each executable's name has a cache of its own.
    fn build(&self, executable: &str) -> Command {
        let mut build = go(self.0, &["build", "-o"]);
        build.arg(self.root().join(executable)).arg("app");
        build.env("GO111MODULE", "off");
        build.env("GOPATH", format!("{}:{DEBIAN_GOPATH}", self.root().display()));
        with_cache(build, &self.root().join(executable).with_extension("cache"))
    }

    fn check_output(&self) -> Outcome {
        let printed = Finished::expect(&mut self.0.command(self.root().join("app"), &self.root()))?;
        let printed = String::from_utf8_lossy(&printed);
        let wanted = format!("[{} {} {} []]", self.mark(0), self.mark(1), self.mark(2));
        if printed == wanted { Ok(()) } else { Err(format!("it printed {printed}, not {wanted}")) }
    }
}

fn read(path: &Path) -> Outcome<Vec<u8>> {
    fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
}
