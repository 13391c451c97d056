//! WebAssembly modules: their size, and how fast Node runs them.

use tuco_platform::{Ability, Target};

use super::apps::{self, Mode};
use super::{Bench, HELLO, file_size, go, write};
use crate::{Finished, Outcome};

pub(super) fn compare(bench: &Bench<'_>) -> Outcome {
    for target in Target::ALL.iter().filter(|target| target.has(Ability::HostFunctions)) {
        let sizes = bench.each(|toolchain| {
            write(&toolchain.scratch().join("hello.go"), HELLO)?;
            let mut build = go(toolchain, &["build", "-o", "hello.wasm", "hello.go"]);
            Finished::expect(build.envs([("GOOS", target.os), ("GOARCH", target.arch.name)]))?;
            file_size(&toolchain.scratch().join("hello.wasm"))
        })?;
        bench.size_row(&format!("Size of hello.go for {target}"), sizes);
        apps::compare(bench, Mode::Wasm(target))?;
    }
    Ok(())
}
