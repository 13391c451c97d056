//! Programs for linux/arm64, under an emulator.

mod litmus;

use std::process::Command;

use tuco_testkit::{has_program, inputs, report_missing};
use tuco_tests::{Finished, Toolchain};

use crate::{output, project_file, toolchain};

pub const C_COMPILER: &str = "aarch64-linux-gnu-gcc";
/// Where that compiler's package puts the loader and the C library.
const C_ROOT: &str = "/usr/aarch64-linux-gnu";

/// Runs its arguments, in the scratch folder, where programs for arm64 start like any other.
pub fn emulator(toolchain: &Toolchain) -> Command {
    let mut command = toolchain.command(project_file("../scripts/emulate"), toolchain.scratch());
    command.arg("linux/arm64").env("QEMU_LD_PREFIX", C_ROOT).env_remove("TUCORUNTIME");
    command
}

pub fn has_emulator(toolchain: &Toolchain) -> bool {
    let works = Finished::expect(emulator(toolchain).arg("true")).is_ok();
    if !works {
        report_missing("qemu-user in a user namespace", "programs for arm64");
    }
    works
}

pub fn has_c_compiler() -> bool {
    has_program(C_COMPILER, "programs for arm64 that need C's library")
}

/// A few of the programs that check themselves.
#[test]
fn programs_run() {
    let toolchain = toolchain();
    if !has_emulator(&toolchain) {
        return;
    }

    let mut sources =
        Vec::from_iter(inputs(project_file("programs"), ".go").into_iter().step_by(8));
    sources.push(project_file("programs/interrupted_anywhere.go"));

    // Every other one makes most of its calls through trampolines. The runtimes take turns by twos.
    let settings = [(0, "go"), (2, "go"), (0, "tuco"), (2, "tuco")];
    for (source, (level, runtime)) in sources.iter().zip(settings.into_iter().cycle()) {
        let ldflags = format!("-ldflags=-debugtramp={level}");
        let mut run = emulator(&toolchain);
        let script = r#"go build -gcflags=-d=check "$0" -o program "$1" && ./program"#;
        run.args(["sh", "-c", script, &ldflags]).arg(source).env("TUCORUNTIME", runtime);
        assert_eq!(output(&mut run), "", "{} on {runtime}", source.display());
    }
}

/// There are so many that one stands right before an island, wherever those are.
#[test]
fn empty_functions_may_stand_before_trampolines() {
    const COUNT: usize = 6000;
    let toolchain = toolchain();
    if !has_emulator(&toolchain) {
        return;
    }

    let mut assembly =
        format!("#include \"textflag.h\"\nGLOBL ·table(SB), NOPTR, ${}\n", 8 * COUNT);
    for number in 0..COUNT {
        assembly += &format!("TEXT empty{number}<>(SB), NOSPLIT|NOFRAME, $0\n");
        assembly += &format!("DATA ·table+{}(SB)/8, $empty{number}<>(SB)\n", 8 * number);
    }
    let main = format!(
        "package main\nvar table [{COUNT}]uintptr\n\
         func main() {{ for i, pc := range table[1:] {{ if pc <= table[i] {{ panic(i) }} }} }}\n"
    );
    for (name, text) in
        [("go.mod", "module m\ngo 1.26\n"), ("main.go", &main), ("empty.s", &assembly)]
    {
        std::fs::write(toolchain.scratch().join(name), text).unwrap();
    }
    let mut run = emulator(&toolchain);
    assert_eq!(output(run.args(["go", "run", "-ldflags=-debugtramp=2", "."])), "");
}

/// The tests in `runtime/` that depend most on the machine.
#[test]
fn our_runtime_runs() {
    let toolchain = toolchain();
    if !has_emulator(&toolchain) {
        return;
    }

    let tests = ["TestEveryLoopCanBePreempted", "TestOldProcessor", "TestNarrowAddresses"];
    let mut run = emulator(&toolchain);
    run.args(["go", "test", "-C"]).arg(project_file("runtime")).env("TUCORUNTIME", "tuco");
    let printed = output(run.args(["-v", "-vet=off", "-count=1", "-run", &tests.join("|")]));
    assert_eq!(printed.matches("--- PASS: ").count(), tests.len(), "{printed}");
}

#[test]
fn a_pie_runs_anywhere_and_protects_its_constants() {
    let toolchain = toolchain();
    if !has_emulator(&toolchain) || !has_c_compiler() {
        return;
    }

    let mut run = emulator(&toolchain);
    run.args(["go", "run", "-buildmode=pie", "-gcflags=-d=check"]).env("GODEBUG", "fips140=on");
    assert_eq!(output(run.arg(project_file("build_modes/pie.go"))), "ok\n");
}

#[test]
fn c_and_go_call_each_other() {
    let toolchain = toolchain();
    if !has_emulator(&toolchain) || !has_c_compiler() {
        return;
    }

    let script = r#"
        for mode in exe pie; do go run -C "$0" -buildmode=$mode .; done
        for mode in c-archive c-shared; do
            go build -C "$0" -buildmode=$mode -o "$PWD/$mode" .
            "$CC" -o host "$0/host/main.c" "$PWD/$mode" -pthread
            ./host
        done"#;
    for runtime in ["go", "tuco"] {
        let mut run = emulator(&toolchain);
        run.args(["sh", "-ec", script]).arg(project_file("build_modes/threads"));
        run.envs([("CGO_ENABLED", "1"), ("CC", C_COMPILER), ("TUCORUNTIME", runtime)]);
        assert_eq!(output(&mut run), "42.5\n".repeat(4), "on {runtime}");
    }
}
