//! Carries out one test's recipe with the tools, as a user would type them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::recipe::Recipe;
use super::{files_with_extension, markers};
use crate::{Finished, Outcome, Toolchain};

const PROGRAM: &str = "./a.exe";

pub struct Run<'a> {
    toolchain: &'a Toolchain,
    /// `$GOROOT/test`.
    root: &'a Path,
    name: &'a str,
    recipe: &'a Recipe,
    work: TempDir,
    /// The packages in the test's `.dir` folder, each after those that it imports.
    packages: Vec<Package>,
}

struct Package {
    name: String,
    /// What the others import it as.
    path: String,
    files: Vec<PathBuf>,
}

fn describe(error: std::io::Error) -> String {
    error.to_string()
}

impl<'a> Run<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        root: &'a Path,
        std_imports: &str,
        name: &'a str,
        recipe: &'a Recipe,
    ) -> Outcome<Self> {
        let work = tempfile::tempdir().map_err(describe)?;
        let mut run = Self { toolchain, root, name, recipe, work, packages: Vec::new() };
        if recipe.action.ends_with("dir") {
            run.packages = run.find_packages().map_err(describe)?;
        }
        let own = run.packages.iter().map(|package| {
            format!("packagefile {0}={1}.a\n", package.path, run.path(&package.path).display())
        });
        let imports = own.fold(std_imports.to_owned(), |all, line| all + &line);
        fs::write(run.path("importcfg"), imports).map_err(describe)?;
        fs::create_dir(run.path("test")).map_err(describe)?;
        fs::copy(run.source(), run.work.path().join(run.source().file_name().unwrap_or_default()))
            .map_err(describe)?;
        Ok(run)
    }

    pub fn perform(&self) -> Outcome {
        let (recipe, source) = (self.recipe, self.source());
        match recipe.action.as_str() {
            "compile" => {
                Finished::expect(self.compile("p").args(&recipe.flags).arg(source)).map(drop)
            }
            "errorcheck" | "errorcheckwithauto" => self.check_errors(&source, &["-C"]),
            "errorcheckoutput" => self.check_errors(&self.generate_source()?, &[]),
            "compiledir" | "errorcheckdir" => self.compile_packages(),
            "rundir" | "errorcheckandrundir" => {
                self.compile_packages().and_then(|()| self.link_and_run("main.a"))
            }
            "build" => self.build(),
            "buildrun" => self.build().and_then(|()| self.run_program()),
            "builddir" => self.build_with_assembly().and_then(|()| self.link("all.a")),
            "buildrundir" => self.build_with_assembly().and_then(|()| self.link_and_run("all.a")),
            "run"
                if recipe.flags.is_empty()
                    && recipe.args.is_empty()
                    && recipe.godebug.is_none() =>
            {
                self.compile_and_run()
            }
            "run" => self.compare(
                self.go(self.root, "run").args(&recipe.flags).arg(self.name).args(&recipe.args),
            ),
            "runoutput" => self.compare(self.go(self.root, "run").arg(self.generate_source()?)),
            "runindir" => self.run_module(),
            other => Err(format!("unknown action {other:?}")),
        }
    }

    fn source(&self) -> PathBuf {
        self.root.join(self.name)
    }

    fn folder(&self) -> PathBuf {
        self.source().with_extension("dir")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.work.path().join(name)
    }

    fn find_packages(&self) -> std::io::Result<Vec<Package>> {
        let mut packages: Vec<Package> = Vec::new();
        for file in files_with_extension(&self.folder(), "go")? {
            let source = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
            let clause =
                source.lines().find_map(|line| line.strip_prefix("package ")).unwrap_or_default();
            let name: String =
                clause.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
            match packages
                .iter_mut()
                .find(|package| package.name == name && !self.recipe.one_file_packages)
            {
                Some(package) => package.files.push(file),
                None => {
                    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
                    let path = if name == "main" { name.clone() } else { format!("test/{stem}") };
                    packages.push(Package { name, path, files: vec![file] });
                }
            }
        }
        Ok(packages)
    }

    fn command(&self, program: &Path, dir: &Path) -> Command {
        let mut command = self.toolchain.command(program, dir);
        command
            .env("STDLIB_IMPORTCFG", self.path("importcfg"))
            .envs(self.recipe.godebug.iter().map(|value| ("GODEBUG", value)));
        command
    }

    /// `go build` or `go run`.
    fn go(&self, dir: &Path, verb: &str) -> Command {
        let mut command = self.command(&self.toolchain.go, dir);
        command.args([verb, &format!("-gcflags={}", self.toolchain.gcflags.join(" "))]);
        command
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = self.command(&self.toolchain.go, self.work.path());
        command.args(["tool", name]);
        command
    }

    fn compile(&self, package: &str) -> Command {
        let mut command = self.tool("compile");
        command
            .args(["-e", "-p", package, "-importcfg"])
            .arg(self.path("importcfg"))
            .args(&self.toolchain.gcflags);
        command
    }

    fn link(&self, archive: &str) -> Outcome {
        let mut command = self.tool("link");
        command.args(["-s", "-w", "-buildid=test", "-importcfg=importcfg", "-o", PROGRAM]);
        Finished::expect(command.args(&self.recipe.link_flags).arg(archive)).map(drop)
    }

    fn build(&self) -> Outcome {
        let mut command = self.go(self.work.path(), "build");
        Finished::expect(command.args(&self.recipe.flags).args(["-o", PROGRAM]).arg(self.source()))
            .map(drop)
    }

    /// Runs a command whose output must be that in the test's `.out` file, or nothing if there is
    /// none.
    fn compare(&self, command: &mut Command) -> Outcome {
        let (actual, expected) = (
            Finished::expect(command)?,
            fs::read(self.source().with_extension("out")).unwrap_or_default(),
        );
        if actual == expected {
            Ok(())
        } else {
            Err(format!("wrong output\n{}", String::from_utf8_lossy(&actual)))
        }
    }

    fn run_program(&self) -> Outcome {
        self.compare(self.command(&self.path(PROGRAM), self.work.path()).args(&self.recipe.args))
    }

    fn link_and_run(&self, archive: &str) -> Outcome {
        self.link(archive).and_then(|()| self.run_program())
    }

    /// Such tests may open files beside them, and print their own names.
    fn compile_and_run(&self) -> Outcome {
        let mut compile = self.compile("main");
        compile
            .current_dir(self.root)
            .env("PWD", self.root)
            .arg("-o")
            .arg(self.path("main.a"))
            .arg(self.name);
        Finished::expect(&mut compile)?;
        self.link("main.a")?;
        self.compare(&mut self.command(&self.path(PROGRAM), self.root))
    }

    /// Runs the test, which prints the real one.
    fn generate_source(&self) -> Outcome<PathBuf> {
        let text =
            Finished::expect(self.go(self.root, "run").arg(self.name).args(&self.recipe.args))?;
        fs::write(self.path("tmp__.go"), text).map_err(describe)?;
        Ok(self.path("tmp__.go"))
    }

    fn check_errors(&self, file: &Path, flags: &[&str]) -> Outcome {
        let finished = Finished::run(
            self.compile("p").args(flags).args(["-o", "a.o"]).args(&self.recipe.flags).arg(file),
        )?;
        judge(&finished, self.recipe.expects_errors)?;
        markers::check(&finished.output, &[file.into()])
    }

    fn compile_packages(&self) -> Outcome {
        let recipe = self.recipe;
        // A test that also runs has a last package that does not import the faulty one.
        let faulty = self
            .packages
            .len()
            .saturating_sub(if recipe.action == "errorcheckandrundir" { 2 } else { 1 });
        for (index, package) in self.packages.iter().enumerate() {
            let mut command = self.compile(&package.path);
            command
                .args(["-D", "test", "-o", &format!("{}.a", package.path)])
                .args(&recipe.flags)
                .args(&package.files);
            let finished = Finished::run(&mut command)?;
            judge(&finished, recipe.expects_errors && index == faulty)?;
            if recipe.action.starts_with("errorcheck") {
                markers::check(&finished.output, &package.files)?;
            }
        }
        Ok(())
    }

    fn build_with_assembly(&self) -> Outcome {
        let [go, assembly] = ["go", "s"]
            .map(|extension| files_with_extension(&self.folder(), extension).map_err(describe));
        let (go, assembly) = (go?, assembly?);
        let mut compile = self.compile("main");
        compile.args(["-D", ".", "-o", "go.o"]);
        if assembly.is_empty() {
            Finished::expect(compile.args(go))?;
            return Finished::expect(self.tool("pack").args(["c", "all.a", "go.o"])).map(drop);
        }
        fs::write(self.path("go_asm.h"), "").map_err(describe)?;
        Finished::expect(
            self.tool("asm").args(["-p=main", "-gensymabis", "-o", "symabis"]).args(&assembly),
        )?;
        Finished::expect(compile.args(["-asmhdr", "go_asm.h", "-symabis", "symabis"]).args(go))?;
        Finished::expect(
            self.tool("asm").args(["-p=main", "-I", ".", "-o", "asm.o"]).args(&assembly),
        )?;
        Finished::expect(self.tool("pack").args(["c", "all.a", "go.o", "asm.o"])).map(drop)
    }

    fn run_module(&self) -> Outcome {
        let name = self.folder().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let module = self.path("src").join(&name);
        fs::create_dir(self.path("src")).map_err(describe)?;
        Finished::expect(
            Command::new("cp").args(["-r", "--no-preserve=mode"]).arg(self.folder()).arg(&module),
        )?;
        let version = self.recipe.module_version.as_deref().unwrap_or("1.14");
        fs::write(module.join("go.mod"), format!("module {name}\ngo {version}\n"))
            .map_err(describe)?;
        self.compare(
            self.go(&module, "run")
                .env("GOPATH", self.work.path())
                .args(&self.recipe.flags)
                .arg("."),
        )
    }
}

/// A crash never counts as the failure that a test expects.
fn judge(finished: &Finished, expects_errors: bool) -> Outcome {
    let has_crashed = String::from_utf8_lossy(&finished.output).contains("internal compiler error");
    if finished.is_success != expects_errors && !has_crashed {
        Ok(())
    } else {
        Err(finished.failure())
    }
}
