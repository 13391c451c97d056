//! The files in `tests/exclusions`.
//!
//! A row has a test's name, the reason that it cannot pass, and one or more texts that its failure
//! must hold, with tabs between them. The rows after a line such as `[runtime=go]` apply only to
//! programs on that runtime.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Exclusions(BTreeMap<&'static str, Exclusion>);

pub(crate) struct Exclusion {
    pub reason: &'static str,
    pub expected: Vec<&'static str>,
}

impl Exclusions {
    /// The rows that apply to any runtime.
    pub fn parse(list: &'static str) -> Self {
        Self::for_runtime(list, "")
    }

    /// The rows that apply to `runtime`, which is `go` or `tuco`.
    pub fn for_runtime(list: &'static str, runtime: &str) -> Self {
        let mut rows = BTreeMap::new();
        let mut applies = true;
        for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(section) = line.strip_prefix("[runtime=") {
                assert!(["go]", "tuco]"].contains(&section), "{line} names no runtime");
                applies = section.strip_suffix(']') == Some(runtime);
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
                    Exclusion { reason: fields[1], expected: fields[2..].to_vec() },
                );
                assert!(earlier.is_none(), "{} is excluded twice", fields[0]);
            }
        }
        Self(rows)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Exclusion> {
        self.0.get(name)
    }
}
