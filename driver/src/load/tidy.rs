//! Says whether the manifests of a workspace are plainly in order.
//!
//! This is no validator, and words no errors. Whatever it does not vouch for goes to `cmd/go`,
//! which accepts it or says what is wrong. So it may be stricter than Go, but never more lenient.

use rustc_hash::{FxHashMap, FxHashSet};

use super::modfile::Replace;
use super::version;
use super::workspace::{Manifest, Workspace};
use crate::files::base_name;
use crate::options::Options;

pub(crate) fn is_plain(workspace: &Workspace, options: &Options) -> bool {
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
}

fn is_plain_module(main: &Manifest) -> bool {
    let file = &main.file;
    let mut versions = file.requires.iter().chain(&file.excludes);
    !file.is_irregular
        && file.uses.is_empty()
        && is_plain_path(&file.module)
        && versions.all(|(path, version)| is_plain_version(path, version))
}

fn is_plain_work(work: &Manifest, workspace: &Workspace) -> bool {
    let file = &work.file;
    let has_module_lines = !(file.module.is_empty()
        && file.requires.is_empty()
        && file.excludes.is_empty()
        && file.tools.is_empty()
        && file.ignores.is_empty());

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
                && (version.is_empty() || is_plain_version(path, version))
                && (new_version.is_empty() || is_plain_version(new_path, new_version))
        })
    })
}

fn is_plain_path(path: &str) -> bool {
    let is_plain_element = |element: &str| {
        let element = element.strip_prefix('~').unwrap_or(element);
        let is_plain_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        !element.is_empty()
            && !element.starts_with(['.', '-'])
            && !element.ends_with('.')
            && element.bytes().all(is_plain_byte)
    };
    !matches!(path, "go" | "toolchain") && path.split('/').all(is_plain_element)
}

/// Whether `version` is spelled as Go writes it, and has the major version that `path` calls for.
fn is_plain_version(path: &str, version: &str) -> bool {
    let compatible = version.strip_suffix("+incompatible");
    let major = version.split('.').next().unwrap_or_default();
    let is_early = matches!(major, "v0" | "v1");

    let is_gopkg = path.starts_with("gopkg.in/");
    let last = if is_gopkg { path.rsplit('.').next().unwrap_or_default() } else { base_name(path) };
    let names_major = last.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let suits_path = match (names_major, compatible) {
        // An old mistake of Go's gave such paths pseudo-versions of v0, and they remain valid.
        (true, None) if is_gopkg => major == last || last == "v1" && version.starts_with("v0.0.0-"),
        (true, None) => major == last && !is_early,
        (false, None) => is_early,
        (_, Some(_)) => !names_major && !is_early,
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
        ] {
            assert!(!is_plain(line), "{line}");
        }
    }
}
