//! The state of the Git repository that a program is built from, for its build information.

use std::io;
use std::process::Stdio;
use std::sync::Arc;

use tuco_tool::bytes::{self, raw};

use crate::driver::Driver;
use crate::files::{ancestors, below, join, join_unless_absolute};
use crate::load::{Module, Package, version};
use crate::{disk, process};

#[derive(Clone, Debug, Default)]
pub(crate) struct Revision {
    /// Empty before the first commit, as are `time` and `version`.
    pub commit: String,
    pub time: String,
    pub is_modified: bool,
    /// The module version that the commit has: its tag, or else a pseudo-version.
    pub version: String,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("error obtaining VCS status: {0}\n\tUse -buildvcs=false to disable VCS stamping.")]
pub(crate) struct GitError(Arc<io::Error>);

/// What marks the repositories of other systems than Git.
const OTHER_SYSTEMS: [&str; 5] = [".bzr", ".fslckout", ".hg", ".svn", "_FOSSIL_"];

impl Revision {
    /// `None` if there is nothing to record. As with `go`, the package, its module and the working
    /// directory must share one repository.
    pub fn find<'p>(driver: &Driver, package: &'p Package) -> Result<Option<&'p str>, GitError> {
        let wanted = driver.options.stamp_revision;
        let module = package.location.module.as_ref().filter(|module| module.is_main);
        let Some(module) = module.filter(|_| wanted != Some(false)) else { return Ok(None) };
        let dir = driver.env.dir();
        let Some(root) = repository(&dir, driver) else { return Ok(None) };

        let has_rival = |dir: &str| OTHER_SYSTEMS.iter().any(|name| raw(&join(dir, name)).exists());
        let rival = ancestors(package.dir()).find(|dir| has_rival(dir));
        let is_nested = rival.is_some_and(|dir| dir.len() > root.len());
        let problem = if is_nested || repository(package.dir(), driver) != Some(root) {
            "main package and current directory are in different repositories"
        } else if repository(&module.dir, driver) != Some(root) {
            "main module and current directory are in different repositories"
        } else if rival.is_some() && !driver.env.has_godebug("allowmultiplevcs=1") {
            "multiple VCS detected"
        } else {
            return Ok(repository(package.dir(), driver));
        };
        wanted.map_or(Ok(None), |_| Err(GitError(io::Error::other(problem).into())))
    }

    /// The state of the repository at `root`, which holds `module`.
    pub fn read(driver: &Driver, module: &Module, root: &str) -> Result<Option<Self>, GitError> {
        let wanted = driver.options.stamp_revision;
        match Self::ask_git(driver, module, root) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && wanted.is_none() => Ok(None),
            Err(error) => Err(GitError(error.into())),
            Ok(revision) => Ok(Some(revision)),
        }
    }

    fn ask_git(driver: &Driver, module: &Module, root: &str) -> io::Result<Self> {
        let context = driver.env.context.clone().with_dir(root).with_var("TZ", "UTC0");
        let start = |args: &[&str]| {
            process::command("git", &context)
                .args(args.iter().map(bytes::word))
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
        };
        let [status, log, tags] = [
            &["status", "--porcelain"][..],
            &[
                "-c",
                "log.showsignature=false",
                "log",
                "-1",
                "--format=%H %cd %D",
                "--decorate=full",
                "--date=format-local:%Y-%m-%dT%H:%M:%SZ",
            ],
            &["tag", "--merged", "HEAD"],
        ]
        .map(start)
        .map(|child| child?.wait_with_output());
        let (status, log, tags) = (status?, log?.stdout, tags?.stdout);
        if !status.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(status.stderr.trim_ascii())));
        }
        let mut revision = Self { is_modified: !status.stdout.is_empty(), ..Self::default() };
        if let [commit, time, names @ ..] =
            &String::from_utf8_lossy(&log).split([' ', ',', '\n']).collect::<Vec<_>>()[..]
        {
            (revision.commit, revision.time) = ((*commit).into(), (*time).into());
            let tags = String::from_utf8_lossy(&tags);
            let tags = tags.lines().map(|tag| {
                (tag, names.iter().any(|name| name.strip_prefix("refs/tags/") == Some(tag)))
            });
            revision.version = revision.module_version(
                &module.path,
                below(&module.dir, root).unwrap_or_default(),
                tags,
            );

            // A commit from before the module may have a later major version than its path has.
            let own_tags = names.iter().filter_map(|name| name.strip_prefix("refs/tags/"));
            let late = own_tags.filter(|tag| {
                version::is_canonical(tag) && !tag.starts_with("v0.") && !tag.starts_with("v1.")
            });
            if let Some(tag) = late.max_by_key(|&tag| version::module_order(tag))
                && module.dir == root
                && !revision.version.starts_with(tag)
                && !start(&["cat-file", "-e", "HEAD:go.mod"])?.wait()?.success()
            {
                let dirt = if revision.is_modified { ".dirty" } else { "" };
                revision.version = format!("{tag}+incompatible{dirt}");
            }
            if !raw(&join(root, "go.mod")).is_file() {
                revision.version.clear();
            }
        }
        Ok(revision)
    }

    /// `tags` are those of the commit's ancestors, and say whether they are on the commit itself.
    fn module_version<'a>(
        &self,
        path: &str,
        folder: &str,
        tags: impl Iterator<Item = (&'a str, bool)>,
    ) -> String {
        let major = path
            .rsplit(['/', '.'])
            .next()
            .filter(|last| last.strip_prefix('v').is_some_and(|n| n.parse::<u32>().is_ok()));
        let folder = major
            .and_then(|major| folder.strip_suffix(major))
            .unwrap_or(folder)
            .trim_end_matches('/');
        let fits = |tag: &str| {
            version::is_canonical(tag)
                && major
                    .map_or(["v0", "v1"], |major| [major; 2])
                    .contains(&tag.split('.').next().unwrap_or(tag))
        };
        let versions = tags.filter_map(|(tag, is_here)| {
            Some((if folder.is_empty() { tag } else { below(tag, folder)? }, is_here))
        });
        // A tag with a build suffix is no version itself, but a pseudo-version may start from it.
        let versions = versions.map(|(tag, is_here)| {
            tag.split_once('+').map_or((tag, is_here), |(base, _)| (base, false))
        });
        let best = versions
            .filter(|(tag, _)| fits(tag))
            .filter_map(|(tag, is_here)| Some((is_here, version::module_order(tag)?, tag)))
            .max();
        let stamp =
            format!("{}-{:.12}", self.time.replace(|c: char| !c.is_ascii_digit(), ""), self.commit);
        let version = match best {
            None => format!("{}.0.0-{stamp}", major.unwrap_or("v0")),
            Some((true, _, tag)) => tag.into(),
            Some((false, _, tag)) if tag.contains('-') => format!("{tag}.0.{stamp}"),
            Some((false, _, tag)) => {
                let (series, patch) = tag.rsplit_once('.').unwrap_or_default();
                format!("{series}.{}-0.{stamp}", patch.parse::<u128>().unwrap_or_default() + 1)
            }
        };
        if self.is_modified { version + "+dirty" } else { version }
    }
}

fn repository<'d>(dir: &'d str, driver: &Driver) -> Option<&'d str> {
    let takes_links = driver.configuration.release.go_command.stamps_worktrees;
    let is_link = |dir: &str, marker: &str| {
        let text = disk::read_to_string(marker).unwrap_or_default();
        let target =
            text.strip_prefix("gitdir:").map(|path| join_unless_absolute(dir, path.trim()));
        target.is_some_and(|target| raw(&target).is_dir())
    };
    ancestors(dir).find(|dir| {
        let marker = join(dir, ".git");
        raw(&marker).is_dir() || takes_links && is_link(dir, &marker)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derives_module_versions() {
        let revision = Revision {
            commit: "0123456789abcdef".into(),
            time: "2026-01-02T03:04:05Z".into(),
            ..Revision::default()
        };
        let version = |path, folder, tags: &[(&'static str, bool)]| {
            revision.module_version(path, folder, tags.iter().copied())
        };
        assert_eq!(version("a.b/c", "", &[("v2.0.0", true)]), "v0.0.0-20260102030405-0123456789ab");
        assert_eq!(
            version("a.b/c", "", &[("v1.9.0", false), ("v1.10.3", false)]),
            "v1.10.4-0.20260102030405-0123456789ab"
        );
        assert_eq!(
            version("a.b/c", "", &[("v1.02.0", true)]),
            "v0.0.0-20260102030405-0123456789ab"
        );
        assert_eq!(
            version("a.b/c", "", &[("v1.0.0+x", true)]),
            "v1.0.1-0.20260102030405-0123456789ab"
        );
        assert_eq!(
            version("a.b/c/d/v2", "d/v2", &[("v2.5.0", true), ("d/v2.1.0", true)]),
            "v2.1.0"
        );
    }
}
