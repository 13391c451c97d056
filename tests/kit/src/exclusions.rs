//! The files in `tests/exclusions`.
//!
//! A row has a test's name, the reason that it cannot pass, and one or more texts that its failure
//! must hold, with tabs between them. The rows after a line such as `[runtime=go]` or
//! `[go1.27 runtime=go arch=arm64]` apply only where each of its words does. In a section that says
//! `unsteady` a test may also pass, by the luck of its timing.

use std::collections::BTreeMap;

use tuco_platform::Release;

use crate::{release, target};

#[derive(Default)]
pub struct Exclusions(BTreeMap<&'static str, Exclusion>);

pub(crate) struct Exclusion {
    pub reason: &'static str,
    pub expected: Vec<&'static str>,
    pub may_pass: bool,
}

impl Exclusions {
    /// The rows that apply to the release in `GOROOT`, on any runtime.
    pub fn parse(list: &'static str) -> Self {
        Self::for_runtime(list, "")
    }

    /// The rows that apply to the release in `GOROOT` on `runtime`, which is `go` or `tuco`.
    pub fn for_runtime(list: &'static str, runtime: &str) -> Self {
        Self::for_build(list, runtime, false)
    }

    /// The same under `-race`, which leaves out the sections that say `norace`.
    pub fn for_race_detector(list: &'static str) -> Self {
        Self::for_build(list, "go", true)
    }

    fn for_build(list: &'static str, runtime: &str, is_raced: bool) -> Self {
        let is_among = |names: &str, name| names.split(',').any(|named| named == name);
        let holds = |word: &str| match word.split_once('=') {
            None if word == "norace" => !is_raced,
            None if word == "unsteady" => true,
            Some(("runtime", named @ ("go" | "tuco"))) => named == runtime,
            Some(("os", names)) => is_among(names, target().os),
            Some(("arch", names)) => is_among(names, target().arch.name),
            _ => Release::of(word).expect("a section's other words are releases") == release(),
        };

        let mut rows = BTreeMap::new();
        let mut applies = true;
        let mut may_pass = false;
        for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(section) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                applies = section.split(' ').all(holds);
                may_pass = section.split(' ').any(|word| word == "unsteady");
                continue;
            }

            let fields: Vec<_> = line.split('\t').collect();
            let is_complete =
                fields.len() >= 3 && fields.iter().all(|field| !field.trim().is_empty());
            assert!(
                is_complete,
                "the exclusion {line:?} needs a name, a reason and the failure that it expects"
            );
            if applies {
                let earlier = rows.insert(
                    fields[0],
                    Exclusion { reason: fields[1], expected: fields[2..].to_vec(), may_pass },
                );
                assert!(earlier.is_none(), "{} is excluded twice", fields[0]);
            }
        }
        Self(rows)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    /// The texts that a test's failure must hold.
    pub fn expected(&self, name: &str) -> &[&'static str] {
        self.get(name).map_or(&[], |exclusion| &exclusion.expected)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Exclusion> {
        self.0.get(name)
    }
}
