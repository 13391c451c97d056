//! Package patterns: `std`, `./...`, `net/...` and the like.

use std::sync::Arc;

use rayon::prelude::*;
use tuco_tool::clean_path;

use super::Package;
use super::resolve::{Located, Location, ResolveError, Resolver, looks_standard};
use crate::env::Env;
use crate::files::{Kind, ancestors, below, is_absent, join, parent};

/// Whether a pattern or import path names a place on disk.
pub(crate) fn is_folder(pattern: &str) -> bool {
    matches!(pattern.split('/').next(), Some("." | "..")) || pattern.starts_with('/')
}

/// Whether a pattern stands for whatever it finds, and not for one package that must exist.
pub(crate) fn is_wild(pattern: &str) -> bool {
    pattern.contains("...") || matches!(pattern, "std" | "cmd" | "all" | "work")
}

/// Matches a path against a pattern in which `...` is any text, but never reaches into a `vendor`
/// folder.
fn wildcard_matches(pattern: &str, path: &str) -> bool {
    if pattern.strip_suffix("/...").is_some_and(|exact| wildcard_matches(exact, path)) {
        return true;
    }
    let vendors =
        |text: &str| text.split('/').rev().skip(1).filter(|&element| element == "vendor").count();
    let mut pieces = pattern.split("...").collect::<Vec<_>>().into_iter();
    let Some(rest) = path.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(&rest[rest.find(piece)? + piece.len()..]));
    rest.is_some_and(|rest| rest.ends_with(last)) && vendors(path) <= vendors(pattern)
}

/// Whether the pattern in a flag such as `-gcflags` covers a package.
pub(crate) fn matches(pattern: &str, package: &Package, env: &Env) -> bool {
    let (Location { dir, is_standard, module, .. }, path) =
        (&*package.location, package.folder_path());
    match pattern {
        "all" => true,
        "std" => *is_standard,
        "cmd" => *is_standard && path.starts_with("cmd/"),
        "work" => module.as_ref().is_some_and(|module| module.is_main),
        "tool" => package.is_tool,
        _ if is_folder(pattern) => wildcard_matches(&env.absolute(pattern), dir),
        _ => wildcard_matches(pattern, path),
    }
}

/// The same for the standard package at `path`, before it is loaded.
pub(crate) fn matches_standard(pattern: &str, path: &str) -> bool {
    matches!(pattern, "all" | "std") || wildcard_matches(pattern, path)
}

impl Resolver<'_> {
    /// The places that a pattern names. Those of a wild one may turn out to hold no package. For
    /// `all`, the caller adds what they import.
    pub fn expand(&self, pattern: &str) -> Vec<Located> {
        match pattern {
            "std" => self.walk_standard("", |path| below(path, "cmd").is_none()),
            "cmd" => self.walk_standard("cmd", |_| true),
            "all" if self.workspace.uses_gopath => self.expand("..."),
            "all" => [self.expand("work"), self.expand("tool")].concat(),
            "work" => self
                .workspace
                .modules
                .iter()
                .flat_map(|main| self.expand_folders(&join(&main.dir, "...")))
                .collect(),
            "tool" => self
                .workspace
                .modules
                .iter()
                .flat_map(|main| &main.file.tools)
                .map(|path| self.path(path))
                .collect(),
            _ if is_folder(pattern) && is_wild(pattern) => {
                self.expand_folders(&self.driver.env.absolute(pattern))
            }
            _ if is_folder(pattern) => vec![self.folder(&self.driver.env.absolute(pattern))],
            _ if is_wild(pattern) => self.expand_paths(&clean_path(pattern)),
            _ => vec![self.path(&clean_path(pattern))],
        }
    }

    /// Tells the build list of a pattern that may match in modules which are not on it.
    pub fn note_pattern(&self, pattern: &str) {
        if is_folder(pattern) || !pattern.contains("...") {
            return;
        }
        let pattern = clean_path(pattern);
        let top = fixed_prefix(&pattern);
        let is_private = !top.is_empty() && looks_standard(top);
        self.modules.note_wildcard(|module| may_match_in(&pattern, module), is_private);
    }

    fn expand_folders(&self, pattern: &str) -> Vec<Located> {
        let top = fixed_prefix(pattern);
        let is_inside = self.workspace.uses_gopath || self.in_main_module(top).is_some();
        if (!is_inside || !self.driver.files.is_dir(top))
            && let Err(problem) = self.folder(top)
        {
            return vec![Err(problem)];
        }
        let dirs = self
            .walk(top)
            .into_iter()
            .filter(|dir| wildcard_matches(pattern, dir) && !self.is_ignored(dir));
        dirs.map(|dir| self.folder(&dir))
            .filter(|found| !found.as_ref().is_ok_and(|found| self.is_pseudo(found)))
            .collect()
    }

    fn expand_paths(&self, pattern: &str) -> Vec<Located> {
        let top = fixed_prefix(pattern);
        let mut found = Vec::new();
        if looks_standard(pattern.split("...").next().unwrap_or_default()) {
            found.extend(self.walk_standard(top, |path| wildcard_matches(pattern, path)));
            found.extend(
                top.is_empty()
                    .then(|| self.walk_standard("cmd", |path| wildcard_matches(pattern, path)))
                    .into_iter()
                    .flatten(),
            );
        }
        let mut trees: Vec<_> =
            self.gopath.iter().map(|root| (top.to_owned(), join(root, top))).collect();
        for path in self.modules.paths().filter(|path| may_match_in(pattern, path)) {
            match (self.modules.get(path), below(top, path)) {
                (Some(Ok(module)), Some(inside)) => {
                    trees.push((top.into(), join(&module.dir, inside)))
                }
                (Some(Ok(module)), None) => trees.push((path.into(), module.dir.clone())),
                _ => found.push(self.path(path)),
            }
        }
        for (prefix, root) in trees {
            let dirs = self.walk(&root).into_iter().filter(|dir| !self.is_ignored(dir));
            let paths = dirs.map(|dir| join(&prefix, below(&dir, &root).unwrap_or_default()));
            // A folder that no import could name is no match, but one that two modules have is an
            // error.
            let places =
                paths.filter(|path| wildcard_matches(pattern, path)).map(|path| self.path(&path));
            found.extend(
                places.filter(|place| place.as_ref().err().is_none_or(ResolveError::is_ambiguity)),
            );
        }
        found.sort_by(|a, b| {
            a.as_ref().ok().map(|a| &a.path).cmp(&b.as_ref().ok().map(|b| &b.path))
        });
        found
    }

    fn walk_standard(&self, top: &str, wanted: impl Fn(&str) -> bool) -> Vec<Located> {
        let dirs = self.walk(&join(&self.standard, top));
        let mut paths: Vec<_> = dirs
            .iter()
            .filter_map(|dir| below(dir, &self.standard))
            .filter(|path| wanted(path))
            .collect();
        paths.sort_unstable();
        paths
            .into_iter()
            .map(|path| self.in_standard(path))
            .filter(|found| !self.is_pseudo(found))
            .map(Arc::new)
            .map(Ok)
            .collect()
    }

    /// The folders with Go files at or under `top`, leaving out hidden ones, test data and other
    /// modules.
    fn walk(&self, top: &str) -> Vec<String> {
        self.walk_into(top, |_| true)
    }

    /// A folder that cannot be read counts as a match, so that loading it reports the error.
    fn walk_into(&self, dir: &str, is_wanted: impl Fn(&[(String, Kind)]) -> bool) -> Vec<String> {
        match self.driver.files.list(dir) {
            Ok(entries) if is_wanted(&entries) => self.walk_entries(dir, &entries),
            Err(error) if !is_absent(&error) => vec![dir.into()],
            _ => Vec::new(),
        }
    }

    fn walk_entries(&self, dir: &str, entries: &[(String, Kind)]) -> Vec<String> {
        let is_searched = |(name, kind): &&(String, Kind)| {
            *kind == Kind::Directory && !name.starts_with(['.', '_']) && name != "testdata"
        };
        let visit = |(name, _): &(String, Kind)| {
            let child = join(dir, name);
            if self.is_ignored(&child) {
                if self.driver.options.print_commands {
                    self.driver.warn(format!("# ignoring directory {child}\n"));
                }
                return Vec::new();
            }
            self.walk_into(&child, |entries| {
                let is_module =
                    !self.workspace.uses_gopath && entries.iter().any(|(name, _)| name == "go.mod");
                !is_module || self.workspace.modules.iter().any(|main| main.dir == child)
            })
        };
        let has_go =
            entries.iter().any(|(name, kind)| *kind != Kind::Directory && name.ends_with(".go"));
        let children: Vec<_> =
            entries.par_iter().filter(is_searched).flat_map_iter(visit).collect();
        has_go.then(|| dir.to_owned()).into_iter().chain(children).collect()
    }

    /// Whether a folder of GOROOT holds Go files but nothing to build.
    fn is_pseudo(&self, location: &Location) -> bool {
        let path = location.path.as_str();
        let is_unused = path == crate::cgo::RUNTIME && !self.driver.env.uses_cgo();
        location.is_standard && (is_unused || matches!(path, "" | "builtin"))
    }

    /// Whether an `ignore` line of a main module covers the folder.
    fn is_ignored(&self, dir: &str) -> bool {
        self.workspace.modules.iter().any(|main| {
            let covers = |ignored: &String, inside: &str| match ignored.strip_prefix("./") {
                Some(from_root) => below(inside, from_root).is_some(),
                None => ancestors(inside).any(|path| {
                    format!("/{path}").ends_with(&format!("/{}", ignored.trim_matches('/')))
                }),
            };
            below(dir, &main.dir).is_some_and(|inside| {
                main.file.ignores.iter().any(|ignored| covers(ignored, inside))
            })
        })
    }
}

/// Whether a module with this path could have a package that matches.
fn may_match_in(pattern: &str, module: &str) -> bool {
    let literal = pattern.split("...").next().unwrap_or_default();
    module.starts_with(literal) || below(fixed_prefix(pattern), module).is_some()
}

/// The folder or path under which all matches lie.
fn fixed_prefix(pattern: &str) -> &str {
    parent(&pattern[..pattern.find("...").unwrap_or(pattern.len())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_wildcards() {
        let yes = [
            ("net/...", "net"),
            ("net...", "netchan/x"),
            ("a/.../c", "a/b/b/c"),
            ("a/...", "a/vendor"),
            ("a/vendor/...", "a/vendor/x"),
        ];
        assert!(yes.iter().all(|(pattern, path)| wildcard_matches(pattern, path)));
        let no = [("net/...", "netchan"), ("a/...", "a/vendor/x"), ("a", "a/b"), ("ab...b", "ab")];
        assert!(!no.iter().any(|(pattern, path)| wildcard_matches(pattern, path)));
    }
}
