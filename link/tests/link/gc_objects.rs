//! Links a real program from gc's objects. The program checks the runtime's tables from the inside.

use std::path::Path;
use std::process::Command;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn a_real_program_runs() {
    let goroot = tuco_tool::goroot::find().unwrap();
    let go = || {
        let mut go = Command::new(goroot.join("bin/go"));
        go.env("GOROOT", &goroot).envs([
            ("CGO_ENABLED", "0"),
            ("GOTOOLCHAIN", "local"),
            ("GOFLAGS", ""),
        ]);
        go
    };
    if tuco_testkit::official("bin/go", "a program linked from gc's objects").is_none() {
        return;
    }
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/tables.go");
    let template = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}";
    let config = output(go().args(["list", "-export", "-deps", "-f", template]).arg(source));
    let main_archive = config.lines().last().unwrap().split_once('=').unwrap().1;
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("importcfg"), &config).unwrap();

    let link = |name: &str, threads: &str| {
        let mut linker = Command::new(env!("CARGO_BIN_EXE_link"));
        linker.current_dir(&dir).env("RAYON_NUM_THREADS", threads).env("GOROOT", &goroot);
        linker.args([
            "-importcfg=importcfg",
            "-buildid=a/b",
            "-X=main.unset=one",
            "-X=main.preset=",
            "-o",
            name,
        ]);
        output(linker.arg(main_archive));
        dir.path().join(name)
    };
    let program = link("program", "4");
    assert!(std::fs::read(&program).unwrap() == std::fs::read(link("serial", "1")).unwrap());
    assert_eq!(output(Command::new(&program).env("GODEBUG", "fips140=on,gccheckmark=1")), "ok\n");
    assert!(output(go().arg("version").arg(&program)).contains(": go1.26"));

    let listing =
        output(Command::new("objdump").args(["-l", "--disassemble=main.main"]).arg(&program));
    assert!(listing.contains("testdata/tables.go:"), "{listing}");
}
