//! Finds the Go tree whose standard library the tools compile.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tuco_platform::Release;

#[derive(Debug, thiserror::Error)]
pub enum GorootError {
    #[error(
        "cannot find the sources of {}: set GOROOT, or put its go command on the PATH",
        Release::names()
    )]
    NotFound,
    #[error("GOROOT {} is not a Go tree: it needs src/runtime and a VERSION file", .0.display())]
    NotGoTree(PathBuf),
    #[error("GOROOT {} holds {version}; only {} is supported", .root.display(), Release::names())]
    OtherRelease { root: PathBuf, version: String },
}

/// [`find_in`] for this process's environment. Tools use [`crate::Context::goroot`] instead.
pub fn find() -> Result<PathBuf, GorootError> {
    find_in(|name| std::env::var_os(name))
}

/// `$GOROOT`, else the tree of the first suitable `go` on the `PATH`, else
/// `<user cache dir>/tuco/goenv/go`.
pub fn find_in(env: impl Fn(&str) -> Option<OsString>) -> Result<PathBuf, GorootError> {
    let env = |name| env(name).filter(|value| !value.is_empty());
    if let Some(root) = env("GOROOT") {
        return version(Path::new(&root)).map(|_| root.into());
    }
    let path = env("PATH").unwrap_or_default();
    let commands =
        std::env::split_paths(&path).filter_map(|dir| fs::canonicalize(dir.join("go")).ok());
    let on_path = commands.filter_map(|command| Some(command.parent()?.parent()?.to_owned()));
    let cache = env("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&env("HOME")?).join(".cache")));
    let mut error = GorootError::NotFound;
    for root in on_path.chain(cache.map(|cache| cache.join("tuco/goenv/go"))) {
        match version(&root) {
            Ok(_) => return Ok(root),
            Err(other @ GorootError::OtherRelease { .. }) => error = other,
            Err(_) => {}
        }
    }
    Err(error)
}

/// The version of the tree at `root`, such as `go1.26.3`, if the tools support it.
pub fn version(root: &Path) -> Result<String, GorootError> {
    let root = &*crate::bytes::raw(root);
    let text =
        fs::read_to_string(root.join("VERSION")).ok().filter(|_| root.join("src/runtime").is_dir());
    let text = text.ok_or_else(|| GorootError::NotGoTree(root.into()))?;
    let version = text.lines().next().unwrap_or_default().trim().to_owned();
    if Release::of(&version).is_some() {
        Ok(version)
    } else {
        Err(GorootError::OtherRelease { root: root.into(), version })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(root: &Path, version: &str) {
        fs::create_dir_all(root.join("src/runtime")).unwrap();
        fs::create_dir_all(root.join("bin")).unwrap();
        fs::write(root.join("bin/go"), "").unwrap();
        fs::write(root.join("VERSION"), format!("{version}\ntime 2026\n")).unwrap();
    }

    #[test]
    fn skips_other_releases_unless_asked_for() {
        let home = tempfile::tempdir().unwrap();
        let (old, cached) = (home.path().join("old"), home.path().join(".cache/tuco/goenv/go"));
        tree(&old, "go1.19.8");
        tree(&cached, "go1.26.1");
        let found = find_in(|name| match name {
            "PATH" => Some(old.join("bin").into()),
            "HOME" => Some(home.path().into()),
            _ => None,
        });
        assert_eq!(found.unwrap(), cached);
        let refused = find_in(|name| (name == "GOROOT").then(|| old.clone().into()));
        let ending = format!("holds go1.19.8; only {} is supported", Release::names());
        assert!(refused.unwrap_err().to_string().ends_with(&ending));
    }
}
