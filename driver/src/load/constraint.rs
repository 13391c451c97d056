//! Build constraints: `//go:build` lines, their older form, and suffixes such as `_linux` in file
//! names.

use rustc_hash::FxHashSet;
use tuco_platform::{Arch, Configuration, Target};
use tuco_text::{Constraint, ConstraintError};

use super::header::Header;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum BuildLineError {
    #[error("parsing //go:build line: {0}")]
    Malformed(#[from] ConstraintError),
    #[error("multiple //go:build comments")]
    Repeated,
}

/// The tags that are satisfied.
pub(crate) struct Tags {
    satisfied: FxHashSet<String>,
}

impl Tags {
    pub fn new(extra: &[String], configuration: &Configuration) -> Self {
        Self { satisfied: configuration.tags().chain(extra.iter().cloned()).collect() }
    }

    pub fn allow_name(&self, name: &str) -> bool {
        let stem = name.split('.').next().unwrap_or(name);
        let Some((_, suffixes)) = stem.strip_suffix("_test").unwrap_or(stem).split_once('_') else {
            return true;
        };
        let mut suffixes = suffixes.rsplit('_');
        match (suffixes.next().unwrap_or_default(), suffixes.next()) {
            (last, Some(system))
                if Arch::KNOWN_NAMES.contains(&last) && Target::KNOWN_SYSTEMS.contains(&system) =>
            {
                self.has(last) && self.has(system)
            }
            (last, _) => {
                self.has(last)
                    || !(Target::KNOWN_SYSTEMS.contains(&last) || Arch::KNOWN_NAMES.contains(&last))
            }
        }
    }

    pub fn allow(&self, header: &Header) -> Result<bool, BuildLineError> {
        match &header.build[..] {
            [] => Ok(header.old_build.iter().all(|line| self.allow_old_line(line))),
            [line] => Ok(self.evaluate(line)?),
            _ => Err(BuildLineError::Repeated),
        }
    }

    /// Evaluates one condition of a `#cgo` line, which may be in either syntax.
    pub fn allow_term(&self, term: &str) -> bool {
        if term.contains(['&', '|', '(', ')']) {
            self.evaluate(term).unwrap_or(false)
        } else {
            self.allow_old_line(term)
        }
    }

    fn has(&self, tag: &str) -> bool {
        self.satisfied.contains(tag)
    }

    fn allow_old_line(&self, line: &str) -> bool {
        let holds = |term: &str| match term.strip_prefix('!') {
            Some(tag) => !tag.is_empty() && !tag.starts_with('!') && !self.has(tag),
            None => self.has(term),
        };
        line.split_whitespace().any(|choice| choice.split(',').all(holds))
    }

    fn evaluate(&self, line: &str) -> Result<bool, ConstraintError> {
        Ok(Constraint::parse(line)?.holds(&|tag| self.has(tag)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_lines() {
        let tags =
            Tags::new(&["mine".into()], &Configuration { level: 2, ..Configuration::default() });
        for line in [
            "linux && !(cgo || arm)",
            "arm && x || mine",
            "go1.26 && !go1.27",
            "amd64.v2 && !amd64.v3",
        ] {
            assert_eq!(tags.evaluate(line), Ok(true), "{line}");
        }
        assert_eq!(tags.evaluate("linux &&"), Err(ConstraintError::UnexpectedEnd));
        assert!(
            tags.allow_old_line("arm linux,!cgo") && !tags.allow_old_line("linux,cgo !!linux !")
        );
    }

    #[test]
    fn reads_file_names() {
        let tags = Tags::new(&[], &Configuration::default());
        let allowed =
            ["windows.go", "a_unix.go", "a_linux_amd64_test.go", "a_arm_linux.s", "a.b_arm.go"];
        assert!(allowed.iter().all(|name| tags.allow_name(name)));
        assert!(
            !["a_arm.go", "a_plan9_amd64.s", "a_js_test.go", "a_wasm.pb.go"]
                .iter()
                .any(|name| tags.allow_name(name))
        );
    }
}
