//! `vendor/modules.txt`: the modules in a vendor folder, and what the manifests said when it was
//! made.

use rustc_hash::FxHashSet;

use super::modfile::Replace;
use super::workspace::{Manifest, Workspace};
use crate::driver::Driver;
use crate::files::join;

pub(crate) const LIST: &str = "vendor/modules.txt";

/// A line that starts with `#`, and those that follow it.
#[derive(Default)]
pub(crate) struct Entry {
    pub path: String,
    /// Empty in the record of a `replace` line for every version.
    pub version: String,
    pub replacement: Option<Replace>,
    /// Whether a `go.mod` required it.
    is_explicit: bool,
    pub go: Option<String>,
    pub packages: Vec<String>,
}

pub(crate) fn is_used(top: &Manifest, driver: &Driver) -> bool {
    match driver.options.module_mode.as_deref() {
        Some(mode) => mode == "vendor",
        None if top.file.go.is_none()
            || top.language() < 14
            || !driver.files.is_dir(&join(&top.dir, "vendor")) =>
        {
            false
        }
        // A workspace does not use a vendor folder that was made for one module, nor the other way
        // round.
        None => {
            let list = driver.files.read(&join(&top.dir, LIST)).unwrap_or_default();
            list.starts_with(b"## workspace") == top.file.module.is_empty()
        }
    }
}

pub(crate) fn parse(text: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for line in text.lines() {
        match (&line.split_whitespace().collect::<Vec<_>>()[..], entries.last_mut()) {
            (words @ ["#", path, version, ..], _) => entries.push(Entry {
                path: (*path).into(),
                version: if *version == "=>" { String::new() } else { (*version).into() },
                replacement: Replace::parse(&words[1..]),
                ..Entry::default()
            }),
            (["##", notes @ ..], Some(entry)) => {
                for note in notes.join(" ").split(';').map(str::trim) {
                    entry.is_explicit |= note == "explicit";
                    entry.go = note.strip_prefix("go ").map(Into::into).or(entry.go.take());
                }
            }
            ([package], Some(entry)) => entry.packages.push((*package).into()),
            _ => {}
        }
    }
    entries
}

/// Whether the entries state exactly the requirements and replacements that the manifests now have.
pub(crate) fn is_current(entries: &[Entry], top: &Manifest, workspace: &Workspace) -> bool {
    let requirements = workspace.modules.iter().flat_map(|main| &main.file.requires);
    let required: FxHashSet<_> = requirements.map(|(path, version)| (path, version)).collect();
    let explicit =
        entries.iter().filter(|entry| entry.is_explicit).map(|entry| (&entry.path, &entry.version));

    let recorded: FxHashSet<_> =
        entries.iter().map(|entry| (&entry.path, &entry.version)).collect();
    let mut replaces = workspace.manifests().flat_map(|manifest| &manifest.file.replaces);
    let is_replaced_as_recorded = |entry: &Entry| {
        let wanted = workspace.replacement(&entry.path, &entry.version);
        wanted.map(|(manifest, replace)| manifest.target(replace))
            == entry.replacement.as_ref().map(|replace| top.target(replace))
    };
    required == explicit.collect()
        && replaces.all(|replace| recorded.contains(&(&replace.path, &replace.version)))
        && entries.iter().all(is_replaced_as_recorded)
}
