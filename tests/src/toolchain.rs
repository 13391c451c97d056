//! Runs the toolchain under test, and the programs that it builds.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tuco_platform::{Release, Target};

use crate::{Exclusions, Outcome};

/// Long enough for any test on a busy machine; it only ends those that hang.
const TIME_LIMIT: &str = "300";

pub struct Toolchain {
    /// A link to the command under test, named `go` and first on the `PATH`, so that no test
    /// reaches gc by accident.
    pub go: PathBuf,
    pub goroot: PathBuf,
    pub release: &'static Release,
    /// What `GOOS` and `GOARCH` say. Programs for another system need `scripts/emulate` to run.
    pub target: &'static Target,
    /// Extra flags for each compilation of a test's own code.
    pub gcflags: Vec<String>,
    /// Off at first, so that neither side of a comparison waits for a C compiler.
    pub uses_cgo: bool,
    scratch: TempDir,
}

/// A command that has ended.
pub struct Finished {
    pub is_success: bool,
    /// Standard output and standard error, as they came.
    pub output: Vec<u8>,
    description: String,
}

impl Toolchain {
    pub fn new(command: &Path) -> Outcome<Self> {
        let command =
            command.canonicalize().map_err(|error| format!("{}: {error}", command.display()))?;
        let goroot = tuco_tool::goroot::find().map_err(|error| error.to_string())?;
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let go = scratch.path().join("go");
        std::os::unix::fs::symlink(command, &go).map_err(|error| error.to_string())?;
        Ok(Self {
            target: tuco_testkit::target(),
            go,
            goroot,
            release: tuco_testkit::release(),
            gcflags: Vec::new(),
            uses_cgo: false,
            scratch,
        })
    }

    /// gc, from the same Go tree and with the same settings.
    pub fn official(&self) -> Outcome<Self> {
        let gc = Self::new(&self.goroot.join("bin/go"));
        let gc = gc.map_err(|error| format!("the official Go is needed: {error}"))?;
        Ok(Self { uses_cgo: self.uses_cgo, ..gc })
    }

    /// A folder that lasts as long as the toolchain.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// [`unlimited_command`](Self::unlimited_command) with a time limit.
    pub fn command(&self, program: impl AsRef<OsStr>, dir: &Path) -> Command {
        let mut command = self.unlimited_command("timeout", dir);
        command.args(["--foreground", "--kill-after=1", TIME_LIMIT]).arg(program);
        command
    }

    /// A command in an environment that reaches no module proxy and no other Go.
    pub fn unlimited_command(&self, program: impl AsRef<OsStr>, dir: &Path) -> Command {
        let mut path = self.scratch().as_os_str().to_owned();
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap_or_default());
        let mut command = Command::new(program);
        command
            .current_dir(dir)
            .env("PWD", dir)
            .env("PATH", path)
            .env("GOROOT", &self.goroot)
            .stdin(Stdio::null());
        command.envs([
            ("GOENV", "off"),
            ("GOPROXY", "off"),
            ("GOTOOLCHAIN", "local"),
            ("GOSUMDB", "off"),
            ("CGO_ENABLED", if self.uses_cgo { "1" } else { "0" }),
            // A packager's build of Go may have other defaults.
            ("CC", "gcc"),
            ("CXX", "g++"),
        ]);
        command
    }

    /// The rows of a file in `exclusions/` that apply to the runtime which programs get.
    pub fn exclusions(&self, list: &'static str) -> Outcome<Exclusions> {
        let files = Finished::expect(
            &mut self.go(self.scratch(), ["list", "-export", "-f", "{{.GoFiles}}", "runtime"]),
        )?;
        let is_gos = String::from_utf8_lossy(&files).contains("runtime2.go");
        Ok(Exclusions::for_runtime(list, if is_gos { "go" } else { "tuco" }))
    }

    /// `go` with these arguments.
    pub fn go(&self, dir: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.command(&self.go, dir);
        command.args(args);
        command
    }
}

impl Finished {
    pub fn run(command: &mut Command) -> Outcome<Self> {
        let describe = |error: std::io::Error| format!("cannot run a command: {error}");
        let (mut reader, writer) = std::io::pipe().map_err(describe)?;
        let mut child = command
            .stdout(writer.try_clone().map_err(describe)?)
            .stderr(writer)
            .spawn()
            .map_err(describe)?;
        // The command holds the pipe open until it is given other streams.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut output = Vec::new();
        reader.read_to_end(&mut output).map_err(describe)?;
        if tuco_testkit::target().os == "windows" {
            output = without_wine_errors(&output);
        }
        let status = child.wait().map_err(describe)?;
        let words = command
            .get_args()
            .skip(3)
            .take(3)
            .filter_map(|word| Path::new(word).file_name()?.to_str());
        let description = format!("{}: {status}", words.collect::<Vec<_>>().join(" "));
        Ok(Self { is_success: status.success(), output, description })
    }

    /// Runs a command that must succeed, and gives what it printed.
    pub fn expect(command: &mut Command) -> Outcome<Vec<u8>> {
        let finished = Self::run(command)?;
        if finished.is_success { Ok(finished.output) } else { Err(finished.failure()) }
    }

    pub fn failure(&self) -> String {
        format!("{}\n{}", self.description, String::from_utf8_lossy(&self.output))
    }
}

/// While a program exits, Wine now and then complains of a thread whose socket it has just closed.
/// That goes to the program's standard error, and has no effect on its status.
fn without_wine_errors(output: &[u8]) -> Vec<u8> {
    const COMPLAINT: &[u8] = b"wine client error:";
    let own_part = |line| {
        let start = <[u8]>::windows(line, COMPLAINT.len()).position(|text| text == COMPLAINT);
        &line[..start.unwrap_or(line.len())]
    };
    output.split_inclusive(|&byte| byte == b'\n').flat_map(own_part).copied().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_complaints_of_wine_are_dropped() {
        let output = b"a\nwine client error:4d8: sendmsg\nbwine client error:1: read\nc\n";
        assert_eq!(super::without_wine_errors(output), b"a\nbc\n");
    }
}
