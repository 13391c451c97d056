//! Runs the `tuco` binary as a user would.

mod cache;
mod scripts;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const TUCO: &str = env!("CARGO_BIN_EXE_tuco");

/// A temporary home, with a folder `work` in it that commands run in.
struct Sandbox {
    home: TempDir,
    cache: PathBuf,
}

impl Sandbox {
    /// Shares a cache with the other tests, so that the standard library is compiled once.
    fn new() -> Self {
        let sandbox = Self {
            home: TempDir::new().unwrap(),
            cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("tuco-cache"),
        };
        ["work", "bin", "tmp"]
            .iter()
            .for_each(|dir| fs::create_dir(sandbox.home.path().join(dir)).unwrap());
        std::os::unix::fs::symlink(TUCO, sandbox.home.path().join("bin/tuco")).unwrap();
        sandbox
    }

    fn with_own_cache() -> Self {
        let sandbox = Self::new();
        Self { cache: sandbox.home.path().join("cache"), ..sandbox }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join("work").join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let (home, mut command) = (self.home.path(), Command::new(program));
        command
            .current_dir(self.path("."))
            .env_clear()
            .env("HOME", home)
            .env("TMPDIR", home.join("tmp"));
        command.env("PATH", format!("{}/bin:{}", home.display(), std::env::var("PATH").unwrap()));
        command.env("GOROOT", tuco_tool::goroot::find().unwrap()).env("TUCOCACHE", &self.cache);
        command.env("TUCOTOOLCACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("tuco-cache"));
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.envs([
            ("GOPROXY", "off"),
            ("GOSUMDB", "off"),
            ("GOFLAGS", "-modcacherw"),
            ("TUCOCACHELIMIT", "1G"),
        ]);
        command
    }

    /// Runs a shell command, which must succeed, and returns what it wrote to standard error.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{stdout}{stderr}");
        stderr.into_owned()
    }
}
