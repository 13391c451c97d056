//! Says whether the manifests of a workspace are plainly in order.
//!
//! This is no validator, and words no errors. Whatever it does not vouch for goes to `cmd/go`,
//! which accepts it or says what is wrong. So it may be stricter than Go, but never more lenient.

use rustc_hash::{FxHashMap, FxHashSet};

use super::modfile::{ModFile, Replace};
use super::version;
use super::workspace::{Manifest, Workspace};
use crate::driver::Driver;
use crate::files::base_name;
use crate::godebug;

/// The directives of a `go.work`.
const WORK_VERBS: [&str; 5] = ["go", "godebug", "replace", "toolchain", "use"];

pub(crate) fn is_plain(workspace: &Workspace, driver: &Driver) -> bool {
    let options = &driver.options;
    let has_plain_modfile = options.modfile.as_ref().is_none_or(|name| name.ends_with(".mod"));
    let is_plain_work = |work| {
        options.modfile.is_none()
            && options.module_mode.as_deref() != Some("mod")
            && is_plain_work(work, workspace)
    };
    has_plain_modfile
        && workspace.work.as_ref().is_none_or(is_plain_work)
        && workspace.modules.iter().all(is_plain_module)
        && has_plain_replacements(workspace)
        && workspace.manifests().all(|manifest| has_plain_toolchain(&manifest.file))
        && workspace.top().is_none_or(|top| godebug::check_manifest(driver, top).is_ok())
}

fn is_plain_module(main: &Manifest) -> bool {
    let file = &main.file;
    !file.is_irregular
        && !file.verbs.contains("use")
        && !matches!(file.module.as_str(), "std" | "cmd")
        && is_plain_path(&file.module)
        && has_plain_versions(file)
        && file.retracted.iter().all(|version| is_plain_version(&file.module, version))
        && file.tools.iter().all(|path| is_plain_path(path))
}

pub(crate) fn has_plain_versions(file: &ModFile) -> bool {
    let mut versions = file.requires.iter().chain(&file.excludes);
    versions.all(|(path, version)| is_plain_version(path, version))
}

/// Go wants to drop a `toolchain` line that says no more than the `go` line.
fn has_plain_toolchain(file: &ModFile) -> bool {
    let is_later = |name: &str| {
        version::is_plain_go(name)
            && version::go_order(name) > file.go.as_deref().and_then(version::go_order)
    };
    file.toolchain.as_ref().is_none_or(|name| name.strip_prefix("go").is_some_and(is_later))
}

fn is_plain_work(work: &Manifest, workspace: &Workspace) -> bool {
    let file = &work.file;
    let has_module_lines = file.verbs.iter().any(|verb| !WORK_VERBS.contains(&verb.as_str()));

    let mut paths = FxHashSet::default();
    let are_distinct = workspace.modules.iter().all(|main| paths.insert(&main.file.module));
    let replaces_member = file
        .replaces
        .iter()
        .any(|replace| replace.version.is_empty() && paths.contains(&replace.path));
    let is_behind = workspace.modules.iter().any(|main| main.file.needs_later_go_than(file));
    are_distinct && !(file.is_irregular || has_module_lines || replaces_member || is_behind)
}

/// No module may have two replacements.
fn has_plain_replacements(workspace: &Workspace) -> bool {
    let mut targets = FxHashMap::default();
    workspace.manifests().all(|manifest| {
        manifest.file.replaces.iter().all(|replace| {
            let Replace { path, version, new_path, new_version } = replace;
            let target = manifest.target(replace);
            let first = targets.entry((path, version)).or_insert_with(|| target.clone());
            *first == target
                && is_plain_path(path)
                && major_suffix(path).is_some()
                && (version.is_empty() || is_plain_version(path, version))
                && (new_version.is_empty() || is_plain_version(new_path, new_version))
        })
    })
}

fn is_plain_path(path: &str) -> bool {
    let is_plain_element = |element: &str| {
        let is_short_name = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit());
        let element =
            element.strip_prefix('~').filter(|rest| !is_short_name(rest)).unwrap_or(element);
        let is_plain_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        !element.is_empty()
            && !element.starts_with(['.', '-'])
            && !element.ends_with('.')
            && element.bytes().all(is_plain_byte)
            && !is_windows_device(element)
    };
    !matches!(path, "go" | "toolchain") && path.split('/').all(is_plain_element)
}

fn is_windows_device(name: &str) -> bool {
    let is_among = |stem: &[u8], names: &[&str]| {
        names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(stem))
    };
    match name.split('.').next().unwrap_or_default().as_bytes() {
        [port @ .., b'0'..=b'9'] => is_among(port, &["com", "lpt"]),
        stem => is_among(stem, &["aux", "con", "nul", "prn"]),
    }
}

/// The `vN` at the end of a module's path, or an empty string. `None` if it is not plainly right.
fn major_suffix(path: &str) -> Option<&str> {
    let is_gopkg = path.starts_with("gopkg.in/");
    let last = if is_gopkg { path.rsplit('.').next()? } else { base_name(path) };
    let is_number = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let Some(number) = last.strip_prefix('v').filter(is_number) else {
        return (!is_gopkg).then_some("");
    };

    let major: u32 = number.parse().ok()?;
    let is_padded = major.to_string() != number;
    (!is_padded && (is_gopkg || major >= 2)).then_some(last)
}

/// Whether `version` is spelled as Go writes it, and has the major version that `path` calls for.
fn is_plain_version(path: &str, version: &str) -> bool {
    let compatible = version.strip_suffix("+incompatible");
    let major = version.split('.').next().unwrap_or_default();
    let is_early = matches!(major, "v0" | "v1");

    let suits_path = match (major_suffix(path), compatible) {
        (Some(""), None) => is_early,
        (Some(""), Some(_)) => !is_early,
        // An old mistake of Go's gave paths of gopkg.in pseudo-versions of v0, which remain valid.
        (Some(suffix), None) => major == suffix || suffix == "v1" && version.starts_with("v0.0.0-"),
        _ => false,
    };
    suits_path && is_plain_path(path) && version::is_canonical(compatible.unwrap_or(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vouches_only_for_versions_that_go_would_write() {
        let is_plain = |line: &str| {
            line.split_once(' ').is_some_and(|(path, version)| is_plain_version(path, version))
        };
        for line in [
            "a.b/c v0.1.0-rc.1",
            "a.b/c/v3 v3.0.0",
            "a.b/c v2.0.0+incompatible",
            "gopkg.in/c.v1 v0.0.0-1-a",
        ] {
            assert!(is_plain(line), "{line}");
        }
        for line in [
            "a.b/c v1.2",
            "a.b/c v1.02.0",
            "a.b/c v2.0.0",
            "a.b/c/v2 v1.0.0",
            "a.b/c v1.0.0+x",
            "a.b//c v1.0.0",
            "a.b/v1 v1.0.0",
            "a.b/v2.0 v1.0.0",
            "a.b/Con.x v1.0.0",
            "a.b/~1 v1.0.0",
            "gopkg.in/c v1.0.0",
        ] {
            assert!(!is_plain(line), "{line}");
        }
    }
}
