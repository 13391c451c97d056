//! Where the output of each package's test goes: straight out, into its turn, or through
//! `cmd/test2json`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use parking_lot::{Condvar, Mutex};
use serde_json::json;
use tuco_tool::ToolError;
use tuco_tool::bytes;

use crate::build::events;
use crate::{Result, process};

/// Starts a line that `test2json` is to take as the driver's or package testing's, and not as the
/// test's own.
const MARKER: &str = "\x16";

pub(super) enum Style {
    Direct,
    /// Each package's output appears whole, in the order of the command line.
    InTurn,
    /// Holds the path of `test2json`.
    Json(String),
}

pub(super) struct Reporter<'a> {
    style: Style,
    /// Whether the output is for a `test2json` of the user's.
    is_marked: bool,
    print: &'a (dyn Fn(&[u8]) + Sync),
    /// The next package to print, and the output of those that have finished out of turn.
    turns: Mutex<(usize, Vec<Option<Vec<u8>>>)>,
    /// How many packages have had their `start` event.
    starts: (Mutex<usize>, Condvar),
}

/// How a package fared, which decides its last line.
pub(super) enum Verdict {
    /// Holds the time and any remark.
    Passed(String),
    Failed(String),
    NotBuilt(&'static str),
    NoTests,
    /// It has no tests, and has said that none of its statements ran.
    Uncovered,
    /// There is nothing to say, as with `-c`.
    Silent,
}

impl Verdict {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::NotBuilt(_))
    }

    fn line(&self, path: &str, is_marked: bool) -> String {
        let marker = if is_marked { MARKER } else { "" };
        match self {
            Self::Passed(time) => format!("ok  \t{path}\t{time}\n"),
            Self::Failed(time) => format!("{marker}FAIL\t{path}\t{time}\n"),
            Self::NotBuilt(stage) => format!("FAIL\t{path} [{stage} failed]\n"),
            Self::NoTests => format!("?   \t{path}\t[no test files]\n"),
            Self::Uncovered | Self::Silent => String::new(),
        }
    }
}

/// Tests a package, writing its output to the given function.
pub(super) type Work<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&[u8])) -> Verdict;

impl<'a> Reporter<'a> {
    pub fn new(style: Style, packages: usize, print: &'a (dyn Fn(&[u8]) + Sync)) -> Self {
        Self {
            style,
            is_marked: false,
            print,
            turns: Mutex::new((0, vec![None; packages])),
            starts: Default::default(),
        }
    }

    pub fn marked(self, is_marked: bool) -> Self {
        Self { is_marked, ..self }
    }

    /// Does `work` for the package at `index`. `failed_build` names what kept it from being built.
    pub fn report(
        &self,
        index: usize,
        path: &str,
        failed_build: &str,
        work: Work<'_>,
    ) -> Result<Verdict> {
        let mut text = Vec::new();
        let verdict = match &self.style {
            Style::Json(converter) => {
                return self.convert(converter, index, path, failed_build, work);
            }
            Style::Direct => work(&mut |chunk| (self.print)(chunk)),
            Style::InTurn => work(&mut |chunk| text.extend_from_slice(chunk)),
        };
        text.extend(verdict.line(path, self.is_marked).bytes());
        let (next, waiting) = &mut *self.turns.lock();
        waiting[index] = Some(text);
        while let Some(text) = waiting.get_mut(*next).and_then(Option::take) {
            (self.print)(&text);
            *next += 1;
        }
        Ok(verdict)
    }

    fn convert(
        &self,
        converter: &str,
        index: usize,
        path: &str,
        failed_build: &str,
        work: Work<'_>,
    ) -> Result<Verdict> {
        let (started, has_changed) = &self.starts;
        let mut started = started.lock();
        has_changed.wait_while(&mut started, |started| *started < index);
        let converter = self.start_converter(converter, path);
        *started += 1;
        has_changed.notify_all();
        drop(started);

        let (mut child, events) = converter?;
        let input = child.stdin.take().expect("it is piped");
        let (verdict, last) = std::thread::scope(|scope| {
            let forwarder = scope.spawn(|| self.forward(events));
            (feed(input, path, work), forwarder.join().unwrap_or_default())
        });
        child.wait().map_err(ToolError::failed)?;
        // The converter goes by the text alone, while the exit status has the last word.
        let mut last = last.unwrap_or_else(|| json!({ "Package": path, "Elapsed": 0 }));
        last["Action"] = match verdict {
            Verdict::Passed(_) | Verdict::Uncovered => "pass",
            Verdict::Failed(_) | Verdict::NotBuilt(_) => "fail",
            Verdict::NoTests | Verdict::Silent => "skip",
        }
        .into();
        if !failed_build.is_empty() {
            last["FailedBuild"] = failed_build.into();
        }
        (self.print)(events::line(&last).as_bytes());
        Ok(verdict)
    }

    /// Prints the converter's first event, which tells of the start.
    fn start_converter(
        &self,
        converter: &str,
        path: &str,
    ) -> Result<(Child, BufReader<ChildStdout>)> {
        let mut command = Command::new(bytes::word(converter));
        command.args(["-t", "-p", path]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = process::spawn(&mut command)?;

        let mut events = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut start = Vec::new();
        events.read_until(b'\n', &mut start).map_err(ToolError::failed)?;
        (self.print)(&start);
        Ok((child, events))
    }

    /// Prints the events as they come, but holds back the one that ends the package.
    fn forward(&self, events: impl BufRead) -> Option<serde_json::Value> {
        let mut last = None;
        for line in events.lines().map_while(std::io::Result::ok) {
            let event: serde_json::Value = serde_json::from_str(&line).unwrap_or_default();
            if event["Test"].is_null()
                && matches!(event["Action"].as_str(), Some("pass" | "fail" | "skip"))
            {
                last = Some(event);
            } else {
                (self.print)((line + "\n").as_bytes());
            }
        }
        last
    }
}

fn feed(mut input: ChildStdin, path: &str, work: Work<'_>) -> Verdict {
    let verdict = work(&mut |chunk| _ = input.write_all(chunk));
    _ = input.write_all(verdict.line(path, true).as_bytes());
    verdict
}
