//! An executable for another system, and what LLVM's tools say of it.

use std::collections::HashMap;
use std::path::PathBuf;

use tuco_testkit::has_program;
use tuco_tests::Toolchain;

use crate::{output, project_file};

pub struct Executable {
    pub toolchain: Toolchain,
    pub path: PathBuf,
}

impl Executable {
    pub fn build(
        toolchain: Toolchain,
        [os, arch]: [&str; 2],
        folder: &str,
        flags: &[&str],
    ) -> Self {
        let path = toolchain.scratch().join("sample");
        let mut build = toolchain.go(&project_file(folder), ["build", "-buildvcs=false", "-o"]);
        build.arg(&path).args(flags);
        output(build.envs([("GOOS", os), ("GOARCH", arch)]).env_remove("TUCORUNTIME"));
        Self { toolchain, path }
    }

    /// What a tool prints, with one space between the words of a line.
    pub fn show(&self, tool: &str, flags: &[&str]) -> String {
        let mut command = self.toolchain.command(tool, self.toolchain.scratch());
        let text = output(command.args(flags).arg(&self.path));
        text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
    }

    pub fn symbols(&self) -> HashMap<String, usize> {
        let defined = |line: &str| {
            let [address, _, name] = Vec::from_iter(line.splitn(3, ' '))[..] else { return None };
            Some((name.into(), hex(address)))
        };
        self.show("llvm-nm", &["--defined-only"]).lines().filter_map(defined).collect()
    }
}

pub fn hex(text: &str) -> usize {
    usize::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

pub fn has_llvm() -> bool {
    let tools = ["llvm-objdump", "llvm-nm", "llvm-dwarfdump", "llvm-readobj"];
    tools.iter().all(|tool| has_program(tool, "reading executables for other systems"))
}
