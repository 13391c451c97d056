//! Chooses which tests run, and counts how they went against the list of exclusions.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::{Exclusions, Outcome};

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

    pub fn is_all(&self) -> bool {
        self.names.is_empty() && self.share == 1
    }

    pub fn pick<T>(&self, tests: Vec<T>, name: impl Fn(&T) -> &str) -> Vec<T> {
        let is_named = |test: &T| {
            self.names.is_empty() || self.names.iter().any(|part| name(test).contains(part))
        };
        tests.into_iter().filter(is_named).step_by(self.share).collect()
    }
}

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub excluded: usize,
    /// Each failed test's name and what went wrong.
    pub failures: Vec<(String, String)>,
    /// The excluded tests that ran, however they ended.
    met: BTreeSet<String>,
}

impl Tally {
    /// Excluded tests run too. One that passes, or fails in another way, fails the suite, so that
    /// the list stays true.
    pub fn record(&mut self, name: &str, outcome: Outcome, exclusions: &Exclusions) {
        let Some(exclusion) = exclusions.get(name) else {
            match outcome {
                Ok(()) => self.passed += 1,
                Err(why) => self.failures.push((name.into(), why)),
            }
            return;
        };

        self.met.insert(name.into());
        let Err(why) = outcome else {
            if exclusion.may_pass {
                self.excluded += 1;
            } else {
                let why = format!("passes, but is excluded: {}", exclusion.reason);
                self.failures.push((name.into(), why));
            }
            return;
        };
        match exclusion.expected.iter().find(|text| !why.contains(**text)) {
            Some(text) => self
                .failures
                .push((name.into(), format!("is excluded, but fails without {text:?}\n{why}"))),
            None => self.excluded += 1,
        }
    }

    /// An excluded test that skipped itself, as this machine lacks something, has shown nothing.
    pub fn record_skipped(&mut self, name: &str) {
        self.met.insert(name.into());
        crate::report_missing("something on this machine", &format!("the excluded test {name}"));
    }

    pub fn add(&mut self, other: Self) {
        self.passed += other.passed;
        self.excluded += other.excluded;
        self.failures.extend(other.failures);
        self.met.extend(other.met);
    }

    /// Ends a run of a whole suite, in which every excluded test must have turned up.
    pub fn expect_all(&mut self, exclusions: &Exclusions) {
        for name in exclusions.names().filter(|name| !self.met.contains(*name)) {
            self.failures.push((name.into(), "is excluded, but no such test ran or failed".into()));
        }
    }

    pub fn is_success(&self) -> bool {
        self.failures.is_empty() && self.passed > 0
    }

    pub fn report(&self, in_full: bool) -> String {
        let (lines, columns) =
            if in_full { (usize::MAX, usize::MAX) } else { (BRIEF_LINES, BRIEF_COLUMNS) };
        let mut report = String::new();
        for (name, why) in &self.failures {
            _ = writeln!(report, "FAIL {name}");
            for line in why.lines().filter(|line| !line.is_empty()).take(lines) {
                _ = writeln!(report, "    {}", line.chars().take(columns).collect::<String>());
            }
        }
        report
            + &format!(
                "{} passed, {} failed, {} excluded\n",
                self.passed,
                self.failures.len(),
                self.excluded
            )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str =
        "# A comment.\na\tneeds cgo\timport\trefused\n[runtime=go]\nb\tneeds coverage\t-cover\n";

    fn report_on(outcome: Outcome, runtime: &str) -> String {
        let exclusions = Exclusions::for_runtime(LIST, runtime);
        let mut tally = Tally::default();
        tally.record("a", outcome, &exclusions);
        tally.expect_all(&exclusions);
        tally.report(true)
    }

    #[test]
    fn an_exclusion_covers_only_the_failure_that_it_states() {
        assert_eq!(
            report_on(Err("import refused".into()), "tuco"),
            "0 passed, 0 failed, 1 excluded\n"
        );
        assert!(
            report_on(Err("import crashed".into()), "tuco").contains("fails without \"refused\"")
        );
        assert!(report_on(Ok(()), "tuco").contains("passes, but is excluded"));
        assert!(report_on(Err("import refused".into()), "go").starts_with("FAIL b\n"));
    }

    #[test]
    fn a_section_may_name_targets() {
        let list =
            "[os=plan9,linux arch=amd64]\na\tr\tt\n[os=windows]\nb\tr\tt\n[arch=arm64]\nc\tr\tt\n";
        assert_eq!(Vec::from_iter(Exclusions::parse(list).names()), ["a"]);
    }

    #[test]
    #[should_panic(expected = "the failure that it expects")]
    fn an_exclusion_must_state_a_failure() {
        Exclusions::parse("a\tneeds cgo\n");
    }

    #[test]
    fn a_suite_of_no_tests_fails() {
        assert!(!Tally::default().is_success());
    }
}
