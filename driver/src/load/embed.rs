//! Finds the files that `//go:embed` patterns name.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use unicode_general_category::{GeneralCategory, get_general_category};

use tuco_tool::bytes::raw;

use super::folder::{NameError, Source, SourceError, Sources, check_names};
use crate::driver::Driver;
use crate::files::{Files, Kind, ancestors, base_name, join};

const VERSION_CONTROL: [&str; 4] = [".bzr", ".git", ".hg", ".svn"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Embeds {
    /// The names of the files for each pattern.
    pub patterns: BTreeMap<String, Vec<String>>,
    pub files: Sources,
}

/// Each message starts with an absolute path.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum EmbedError {
    #[error("{place}: pattern {pattern}: {cause}")]
    Pattern { place: String, pattern: String, cause: Box<PatternError> },
    #[error("{dir}: {cause}")]
    Name { dir: String, cause: NameError },
    #[error(transparent)]
    File(#[from] SourceError),
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum PatternError {
    #[error("invalid pattern syntax")]
    Syntax,
    #[error("no matching files found")]
    NoMatch,
    #[error("open {dir}: {cause}")]
    Unreadable { dir: String, cause: Arc<io::Error> },
    #[error("cannot embed irregular file {0}")]
    Irregular(String),
    #[error("cannot embed directory {name}: {cause}")]
    Directory { name: String, cause: Obstacle },
    #[error("cannot embed file {name}: {cause}")]
    File { name: String, cause: Obstacle },
}

/// Why a file or folder cannot be embedded.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("contains no embeddable files")]
    Empty,
    #[error("in different module")]
    OtherModule,
    #[error("in non-directory {0}")]
    BehindLink(String),
    #[error("invalid name {0}")]
    BadName(String),
    #[error("in invalid directory {0}")]
    InBadDirectory(String),
}

impl Embeds {
    pub fn resolve(
        driver: &Driver,
        dir: &str,
        sources: &[Arc<Source>],
    ) -> Result<Self, EmbedError> {
        let files = &driver.files;
        let mut settings = driver.env.context.var("GODEBUG").unwrap_or_default().rsplit(',');
        let follows_links =
            settings.find_map(|setting| setting.strip_prefix("embedfollowsymlinks=")) == Some("1");
        let search = Search { files, dir, follows_links };

        let mut patterns = BTreeMap::new();
        for source in sources {
            for (pattern, position) in &source.header.embeds {
                let place = |cause| EmbedError::Pattern {
                    place: format!("{}:{position}", join(dir, &source.name)),
                    pattern: pattern.clone(),
                    cause: Box::new(cause),
                };
                patterns.insert(pattern.clone(), search.matches(pattern).map_err(place)?);
            }
        }

        let names: BTreeSet<_> = patterns.values().flatten().map(String::as_str).collect();
        let names = Vec::from_iter(names);

        // As with go, the files that only tests embed may have any names.
        let outside_tests = sources.iter().filter(|source| !source.name.ends_with("_test.go"));
        let checked = outside_tests
            .flat_map(|source| &source.header.embeds)
            .flat_map(|(pattern, _)| &patterns[pattern]);
        let checked: BTreeSet<_> = checked.map(String::as_str).collect();
        check_names(&Vec::from_iter(checked))
            .map_err(|cause| EmbedError::Name { dir: dir.into(), cause })?;

        let read = |name: &str| Source::read(files, dir, name).map(|(source, _)| Arc::new(source));
        Ok(Self { files: names.into_iter().map(read).collect::<Result<_, _>>()?, patterns })
    }
}

struct Search<'a> {
    files: &'a Files,
    dir: &'a str,
    /// Whether a pattern may match a link to a file.
    follows_links: bool,
}

impl Search<'_> {
    fn matches(&self, pattern: &str) -> Result<Vec<String>, PatternError> {
        let (glob, with_hidden) =
            pattern.strip_prefix("all:").map_or((pattern, false), |glob| (glob, true));
        let mut found = vec![(String::new(), Kind::Directory)];
        for element in glob.split('/') {
            let parts = parse_glob(element)
                .filter(|_| !matches!(element, "" | "." | ".."))
                .ok_or(PatternError::Syntax)?;
            // What is no folder has no matches in it.
            let children = found.iter().flat_map(|(dir, _)| self.children(dir).unwrap_or_default());
            found = children.filter(|(name, _)| glob_matches(&parts, base_name(name))).collect();
        }
        let mut names = Vec::new();
        for (name, kind) in found {
            self.check_path(&name, kind)?;
            let count = names.len();
            match kind {
                Kind::File => names.push(name.clone()),
                Kind::Directory => self.walk(&name, with_hidden, &mut names)?,
                Kind::Link if self.follows_links && self.files.is_file(&join(self.dir, &name)) => {
                    names.push(name.clone());
                }
                Kind::Link | Kind::Other => return Err(PatternError::Irregular(name)),
            }
            if names.len() == count {
                return Err(PatternError::Directory { name, cause: Obstacle::Empty });
            }
        }
        names.sort_unstable();
        if names.is_empty() { Err(PatternError::NoMatch) } else { Ok(names) }
    }

    fn children(&self, dir: &str) -> Result<Vec<(String, Kind)>, PatternError> {
        let entries = self
            .files
            .list(&join(self.dir, dir))
            .map_err(|error| PatternError::Unreadable { dir: dir.into(), cause: error.into() })?;
        Ok(entries.into_iter().map(|(name, kind)| (join(dir, &name), kind)).collect())
    }

    /// Only what a module's archive would hold can be embedded.
    fn check_path(&self, name: &str, kind: Kind) -> Result<(), PatternError> {
        let refuse = |cause| match kind {
            Kind::Directory => Err(PatternError::Directory { name: name.into(), cause }),
            _ => Err(PatternError::File { name: name.into(), cause }),
        };
        for path in ancestors(name) {
            let element = base_name(path);
            if self.is_module(path) {
                return refuse(Obstacle::OtherModule);
            } else if path != name && raw(&join(self.dir, path)).is_symlink() {
                return refuse(Obstacle::BehindLink(path.into()));
            } else if is_bad_name(element) {
                let obstacle =
                    if path == name { Obstacle::BadName } else { Obstacle::InBadDirectory };
                return refuse(obstacle(element.into()));
            }
        }
        Ok(())
    }

    fn is_module(&self, dir: &str) -> bool {
        self.files.is_file(&format!("{}/{dir}/go.mod", self.dir))
    }

    /// Adds the files under a folder. As with Go, a folder with a bad name is left out, but such a
    /// file is an error.
    fn walk(
        &self,
        dir: &str,
        with_hidden: bool,
        names: &mut Vec<String>,
    ) -> Result<(), PatternError> {
        for (name, kind) in self.children(dir)? {
            let element = base_name(&name);
            let is_hidden = element.starts_with(['.', '_']);
            let is_bad = is_bad_name(element);
            match kind {
                _ if is_hidden && (is_bad || !with_hidden) => {}
                Kind::Directory if is_bad || self.is_module(&name) => {}
                Kind::Directory => self.walk(&name, with_hidden, names)?,
                _ if is_bad => {
                    let cause = Obstacle::BadName(element.into());
                    return Err(PatternError::File { name, cause });
                }
                Kind::File => names.push(name),
                Kind::Link | Kind::Other => {}
            }
        }
        Ok(())
    }
}

/// Whether a module's archive could not hold a file of this name.
fn is_bad_name(name: &str) -> bool {
    use GeneralCategory::*;
    let is_letter = |c: char| {
        matches!(
            get_general_category(c),
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
        )
    };
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || "!#$%&()+,-.=@[]^_{}~ ".contains(c) || is_letter(c);
    VERSION_CONTROL.contains(&name)
        || name.ends_with('.')
        || !name.chars().all(is_allowed)
        || is_windows_device(name)
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    matches!(
        stem.as_bytes(),
        b"aux"
            | b"con"
            | b"nul"
            | b"prn"
            | [b'c', b'o', b'm', b'1'..=b'9']
            | [b'l', b'p', b't', b'1'..=b'9']
    )
}

/// One piece of a pattern in the syntax of Go's `path.Match`.
enum Part {
    Star,
    Set { negated: bool, ranges: Vec<(char, char)> },
}

fn parse_glob(pattern: &str) -> Option<Vec<Part>> {
    let (mut parts, mut chars) = (Vec::new(), pattern.chars().peekable());
    let one = |c| Part::Set { negated: false, ranges: vec![(c, c)] };
    while let Some(c) = chars.next() {
        parts.push(match c {
            '*' => Part::Star,
            '?' => Part::Set { negated: true, ranges: Vec::new() },
            '\\' => one(chars.next()?),
            '[' => {
                let (negated, mut ranges) = (chars.next_if_eq(&'^').is_some(), Vec::new());
                while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                    let low = set_member(&mut chars)?;
                    ranges.push((
                        low,
                        if chars.next_if_eq(&'-').is_some() {
                            set_member(&mut chars)?
                        } else {
                            low
                        },
                    ));
                }
                Part::Set { negated, ranges }
            }
            _ => one(c),
        });
    }
    Some(parts)
}

fn set_member(chars: &mut impl Iterator<Item = char>) -> Option<char> {
    match chars.next()? {
        '\\' => chars.next(),
        '-' | ']' => None,
        c => Some(c),
    }
}

fn glob_matches(parts: &[Part], name: &str) -> bool {
    let name: Vec<_> = name.chars().collect();
    // On a mismatch, only the latest star needs to take one more character.
    let (mut part, mut at, mut retry) = (0, 0, None);
    while let Some(c) = name.get(at) {
        (part, at) = match (parts.get(part), &mut retry) {
            (Some(Part::Star), _) => *retry.insert((part + 1, at)),
            (Some(Part::Set { negated, ranges }), _)
                if ranges.iter().any(|(low, high)| (low..=high).contains(&c)) != *negated =>
            {
                (part + 1, at + 1)
            }
            (_, Some((after_star, start))) => {
                *start += 1;
                (*after_star, *start)
            }
            (_, None) => return false,
        };
    }
    parts[part..].iter().all(|part| matches!(part, Part::Star))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_globs() {
        let matches = |pattern, name| parse_glob(pattern).map(|parts| glob_matches(&parts, name));
        for (pattern, name) in
            [("*.t?t", "a.b.txt"), ("[^a-c]*é*", "dé"), ("a\\*", "a*"), ("[x\\]]", "]")]
        {
            assert_eq!(matches(pattern, name), Some(true), "{pattern}");
        }
        assert_eq!(
            [matches("*a", "ab"), matches("[a", "a"), matches("[]", "a")],
            [Some(false), None, None]
        );
    }
}
