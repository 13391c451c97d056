//! Builds `build_modes/pie.go` as a PIE. The driver's scripts cover the modes that need cgo.

use crate::{output, project_file, toolchain};

#[test]
fn a_pie_runs_anywhere_and_protects_its_constants() {
    let toolchain = toolchain();
    let program = toolchain.scratch().join("pie");
    for runtime in ["-runtime=go", "-runtime=tuco"] {
        let flags = ["build", "-buildmode=pie", "-gcflags=-d=check", runtime, "-o"];
        let mut build = toolchain.go(toolchain.scratch(), flags);
        output(build.arg(&program).arg(project_file("build_modes/pie.go")));

        // The FIPS module checks its own code and data when it starts.
        let mut run = toolchain.command(&program, toolchain.scratch());
        assert_eq!(output(run.env("GODEBUG", "fips140=on")), "ok\n", "{runtime}");
    }
}
