//! Executables for Windows, as Go's own readers see them and as Wine runs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tuco_testkit::report_missing;
use tuco_tests::{Finished, Toolchain};

use crate::{output, project_file, toolchain};

const PLAIN: &str = "subsystem 3\nmovable true true\nimports true\nentry true\ndwarf true\n";

/// A copy of `tests/windows`, with the program that inspects executables built.
struct Project {
    toolchain: Toolchain,
    dir: PathBuf,
}

impl Project {
    fn new() -> Self {
        let toolchain = toolchain();
        let dir = toolchain.scratch().join("windows");
        output(Command::new("cp").arg("-r").arg(project_file("windows")).arg(&dir));
        output(&mut toolchain.go(&dir, ["build", "-o", "inspector", "./inspect"]));
        Self { toolchain, dir }
    }

    fn build(&self, args: &[&str]) -> Command {
        let mut build = self.toolchain.go(&self.dir, ["build"]);
        build.args(args).env("GOOS", "windows").env_remove("TUCORUNTIME");
        build
    }

    fn inspect(&self, names: &[&str]) -> String {
        output(self.toolchain.command("./inspector", &self.dir).args(names))
    }

    fn describe(&self, flags: &[&str]) -> String {
        output(self.build(flags).arg("./sample"));
        self.inspect(&["sample.exe"])
    }
}

#[test]
fn headers_follow_the_flags() {
    let project = Project::new();
    assert_eq!(project.describe(&[]), PLAIN);
    let built = output(&mut project.toolchain.go(&project.dir, ["tool", "buildid", "sample.exe"]));
    assert_eq!(built.trim().split('/').count(), 2, "{built}");

    assert_eq!(project.describe(&["-ldflags=-compressdwarf=false"]), PLAIN);
    assert_eq!(project.describe(&["-buildmode=exe"]), PLAIN.replace("true true", "false false"));
    assert_eq!(
        project.describe(&["-ldflags=-s -H=windowsgui -buildid="]),
        "subsystem 2\nmovable true true\nimports true\n"
    );
}

#[test]
fn a_program_for_arm64_can_always_move() {
    let project = Project::new();
    let resources = "src/cmd/link/testdata/pe-binutils/rsrc_amd64.syso";
    fs::copy(project.toolchain.goroot.join(resources), project.dir.join("empty/a.syso")).unwrap();
    output(project.build(&["-buildmode=exe", "./empty"]).env("GOARCH", "arm64"));
    let described = project.inspect(&["empty.exe"]);
    assert!(described.starts_with(PLAIN) && described.contains("Hello Gophers!"), "{described}");
}

#[test]
fn resources_are_linked() {
    let project = Project::new();
    let samples = project.toolchain.goroot.join("src/cmd/link/testdata");
    let object = |name: &str| fs::read(samples.join(name)).unwrap();
    let add = |name: &str, bytes: &[u8]| fs::write(project.dir.join(name), bytes).unwrap();
    let failure = || Finished::expect(&mut project.build(&["./sample"])).unwrap_err();

    // LLVM splits the section in two.
    for (name, text) in [
        ("pe-binutils/rsrc_amd64.syso", "Hello Gophers!"),
        ("pe-binutils/rsrc_386.syso", "Hello Gophers!"),
        ("pe-llvm/rsrc_amd64.syso", "resname RCDATA a.rc"),
    ] {
        add("sample/a.syso", &object(name));
        let described = project.describe(&[]);
        assert!(described.contains(text), "{name}: {described}");
    }

    let sound = object("pe-binutils/rsrc_amd64.syso");
    add("sample/b.syso", &sound);
    assert!(failure().contains("(b.syso): too many .rsrc sections"), "{}", failure());
    add("sample/b.syso", &sound[..sound.len() / 2]);
    assert!(failure().contains("(b.syso): "), "{}", failure());
    add("sample/b.syso", &object("../../../runtime/race/internal/amd64v1/race_windows.syso"));
    assert!(failure().contains("(section .text) is not supported by tuco"), "{}", failure());
}

#[test]
fn programs_run_under_wine() {
    let caches = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    if !caches.is_some_and(|caches| caches.join("tuco/wine/start").exists()) {
        return report_missing("Wine (scripts/setup-wine)", "programs for Windows");
    }

    let project = Project::new();
    output(&mut project.build(&["-gcflags=-d=check", "./sample"]));
    output(&mut project.build(&["-buildmode=exe", "-o", "fixed.exe", "./sample"]));
    project.inspect(&["sample.exe", "moved.exe"]);
    let mut script = String::from("./sample.exe; ./fixed.exe; ./moved.exe");
    for name in ["closures", "features", "type_descriptors"] {
        let source = project_file(&format!("programs/{name}.go"));
        output(project.build(&[]).arg(source));
        script += &format!("; ./{name}.exe");
    }

    let emulate = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/emulate");
    let mut run = project.toolchain.command(emulate, &project.dir);

    // Wine may complain on standard error when a program exits while it starts a thread.
    let ended = run.args(["windows/amd64", "sh", "-ec", &script]).output().unwrap();
    assert!(ended.status.success() && ended.stdout == b"ok\nok\nok\n", "{ended:?}");
}
