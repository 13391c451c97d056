//! A CPU profile, summed up for the optimizer: which functions, calls and lines are hot.
//!
//! A function is known by its name, and a line by its distance from the function's first, so that
//! most edits leave a profile valid. Whatever it says is only ever taken as a hint.

mod name;
mod pprof;
mod preprocessed;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use crate::name::{FunctionName, Receiver};

/// A function is hot if it, or what it calls directly, has one in this many samples.
const HOT_FUNCTION: u64 = 1000;
/// The same for a call.
const HOT_CALL: u64 = 500;
/// Each of them is tried against each interface that a hot function calls.
const MAX_HOT_RECEIVERS: usize = 64;

const SUMMARY_HEADER: &[u8] = b"TUCO PROFILE 1\n";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot decompress the profile: {0}")]
    Compression(std::io::Error),
    #[error("the profile holds more than {} MiB", pprof::MAX_BYTES >> 20)]
    TooLarge,
    #[error("the profile has more than {} frames in its samples", pprof::MAX_FRAMES)]
    TooManyFrames,
    #[error("not a pprof profile: {0}")]
    Encoding(prost::DecodeError),
    #[error("not a CPU profile: it counts neither samples nor CPU time")]
    NotCpu,
    #[error("the profile does not say where functions start, as those of Go 1.20 and later do")]
    NoStartLines,
    #[error("line {0} of the preprocessed profile is malformed")]
    Line(usize),
    #[error("the summary of the profile is damaged: {0}")]
    Summary(serde_json::Error),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    /// By package path, and then by the rest of the name.
    packages: BTreeMap<String, BTreeMap<String, Function>>,
    #[serde(skip)]
    total: u64,
    hot_receivers: Vec<Receiver>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub is_hot: bool,
    /// Whether some hot call goes to it.
    pub is_hot_callee: bool,
    #[serde(skip)]
    weight: u64,
    lines: BTreeMap<i64, Line>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Line {
    /// The samples that stopped at this line, or in code that was inlined there.
    pub own_samples: u64,
    /// In the order of the callees' names.
    pub calls: Vec<(FunctionName, Call)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Call {
    /// Whether the callee itself took much time, rather than what it calls.
    pub is_hot: bool,
    /// The samples that have this call anywhere in their stacks.
    pub samples: u64,
    #[serde(skip)]
    weight: u64,
}

impl Profile {
    /// Reads pprof's format, compressed or not, what Go's `preprofile` makes of it, or a
    /// [`summary`](Self::summary). An empty file is a profile without samples.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        if let Some(json) = bytes.strip_prefix(SUMMARY_HEADER) {
            return serde_json::from_slice(json).map_err(Error::Summary);
        }
        let mut profile = match bytes.strip_prefix(preprocessed::HEADER) {
            Some(text) => preprocessed::read(text)?,
            None => pprof::read(bytes)?,
        };
        profile.find_hot_code();
        Ok(profile)
    }

    /// All that the compiler needs of it.
    pub fn summary(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("its keys are strings and numbers");
        [SUMMARY_HEADER, &json].concat()
    }

    /// `None` unless the function is hot, or the callee of a hot call. `name` is what follows the
    /// package in a symbol, without type arguments: `(*T).M.func1`.
    pub fn function(&self, package: &str, name: &str) -> Option<&Function> {
        self.packages.get(package)?.get(name)
    }

    /// The types whose methods are hot, the hottest first.
    pub fn hot_receivers(&self) -> &[Receiver] {
        &self.hot_receivers
    }

    fn entry(&mut self, name: &FunctionName) -> &mut Function {
        self.packages.entry(name.package.clone()).or_default().entry(name.rest.clone()).or_default()
    }

    fn call(&mut self, caller: &FunctionName, line: i64, callee: &FunctionName) -> &mut Call {
        let calls = &mut self.entry(caller).lines.entry(line).or_default().calls;
        let index =
            calls.binary_search_by(|(other, _)| other.cmp(callee)).unwrap_or_else(|index| {
                calls.insert(index, (callee.clone(), Call::default()));
                index
            });
        &mut calls[index].1
    }

    fn find_hot_code(&mut self) {
        let total = self.total;
        let reaches = |weight: u64, share: u64| weight > 0 && weight >= total / share;
        let mut callees = Vec::new();
        let mut receivers = BTreeMap::<Receiver, u64>::new();
        for (package, functions) in &mut self.packages {
            for (rest, function) in functions {
                function.is_hot = reaches(function.weight, HOT_FUNCTION);
                if let Some(receiver) = Receiver::of(package, rest).filter(|_| function.is_hot) {
                    add(receivers.entry(receiver).or_default(), function.weight);
                }
                for (callee, call) in function.lines.values_mut().flat_map(|line| &mut line.calls) {
                    call.is_hot = reaches(call.weight, HOT_CALL);
                    callees.extend(call.is_hot.then(|| callee.clone()));
                }
            }
        }

        for callee in callees {
            self.entry(&callee).is_hot_callee = true;
        }

        for functions in self.packages.values_mut() {
            functions.retain(|_, function| function.is_hot || function.is_hot_callee);
        }

        let mut receivers = Vec::from_iter(receivers);
        receivers.sort_by_key(|&(_, weight)| Reverse(weight));
        receivers.truncate(MAX_HOT_RECEIVERS);
        self.hot_receivers = receivers.into_iter().map(|(receiver, _)| receiver).collect();
    }
}

impl Function {
    /// `None` if no sample has the line in its stack. The function's first line is 0.
    pub fn line(&self, line: i64) -> Option<&Line> {
        self.lines.get(&line)
    }
}

/// A file may hold any numbers.
fn add(sum: &mut u64, weight: u64) {
    *sum = sum.saturating_add(weight);
}
