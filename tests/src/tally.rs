//! Chooses which tests run, and counts how they went against the list of exclusions.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Outcome, Toolchain};

/// How much of a failure's text a short report shows.
const BRIEF_LINES: usize = 4;
const BRIEF_COLUMNS: usize = 160;

pub struct Selection<'a> {
    /// A test runs if its name contains one of these, or if there are none.
    pub names: &'a [&'a str],
    /// Of those, every `share`th runs.
    pub share: usize,
}

impl Selection<'_> {
    pub const ALL: Selection<'static> = Selection { names: &[], share: 1 };

    pub fn pick<T>(&self, tests: Vec<T>, name: impl Fn(&T) -> &str) -> Vec<T> {
        let is_named = |test: &T| self.names.is_empty() || self.names.iter().any(|part| name(test).contains(part));
        tests.into_iter().filter(is_named).step_by(self.share).collect()
    }
}

/// A file in `exclusions/`: on each line a test's name, a tab and the reason.
pub struct Exclusions(BTreeMap<&'static str, &'static str>);

impl Exclusions {
    pub fn parse(list: &'static str) -> Self {
        let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        Self(
            lines
                .map(|line| line.split_once('\t').unwrap_or_else(|| panic!("the exclusion {line:?} has no reason")))
                .collect(),
        )
    }

    /// Adds the tests that only Go's runtime can pass, if the toolchain does not use it.
    pub fn for_runtime_of(mut self, toolchain: &Toolchain) -> Outcome<Self> {
        if toolchain.has_own_runtime()? {
            self.0.extend(Self::parse(include_str!("../exclusions/runtime.tsv")).0);
        }
        Ok(self)
    }

    /// The tests and packages that must not even be started, as a failure would take others with it or take long.
    pub fn not_to_run(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().filter(|(_, reason)| reason.starts_with("not run:")).map(|(&name, _)| name)
    }
}

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub excluded: usize,
    /// Each failed test's name and what went wrong.
    pub failures: Vec<(String, String)>,
}

impl Tally {
    /// Excluded tests run too: one that passes fails the suite, so that the list stays true.
    pub fn record(&mut self, name: &str, outcome: Outcome, exclusions: &Exclusions) {
        match (outcome, exclusions.0.get(name)) {
            (Ok(()), None) => self.passed += 1,
            (Err(_), Some(_)) => self.excluded += 1,
            (Err(why), None) => self.failures.push((name.into(), why)),
            (Ok(()), Some(reason)) => self.failures.push((name.into(), format!("passes, but is excluded: {reason}"))),
        }
    }

    pub fn is_success(&self) -> bool {
        self.failures.is_empty() && self.passed > 0
    }

    pub fn report(&self, in_full: bool) -> String {
        let (lines, columns) = if in_full { (usize::MAX, usize::MAX) } else { (BRIEF_LINES, BRIEF_COLUMNS) };
        let mut report = String::new();
        for (name, why) in &self.failures {
            _ = writeln!(report, "FAIL {name}");
            for line in why.lines().filter(|line| !line.is_empty()).take(lines) {
                _ = writeln!(report, "    {}", line.chars().take(columns).collect::<String>());
            }
        }
        report + &format!("{} passed, {} failed, {} excluded\n", self.passed, self.failures.len(), self.excluded)
    }
}
