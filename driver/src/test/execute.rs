//! Runs one test executable and says how it went, in the words of `go test`.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use memchr::memmem;
use rustix::process::{Pid, Signal, kill_process};
use tuco_tool::ToolError;

use crate::{Result, process};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The least time that a test gets to finish its output.
const LEAST_LINGER: Duration = Duration::from_secs(5);
/// The least time after its own timeout before a test is told to quit.
const LEAST_GRACE: Duration = Duration::from_secs(60);

/// A line that package `testing` prints, and the remark that it earns.
const REMARKS: [(&str, &str); 3] = [
    ("testing: warning: no tests to run\n", " [no tests to run]"),
    ("testing: warning: no fuzz tests to fuzz\n", " [no fuzz tests to fuzz]"),
    (
        "testing: warning: -fuzz matches more than one fuzz test, won't fuzz\n",
        " [-fuzz matches more than one fuzz test, won't fuzz]",
    ),
];

/// How long to wait for a test that has a timeout.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// When it is told to print its stacks and quit.
    quit_after: Duration,
    /// How long it may then take, and how long a process that it left behind may hold on to its
    /// output.
    linger: Duration,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        let linger = LEAST_LINGER.max(timeout / 10);
        Self { quit_after: timeout.saturating_add(linger.max(LEAST_GRACE)), linger }
    }
}

pub(super) struct Finished {
    /// Both streams.
    pub output: Vec<u8>,
    pub has_passed: bool,
    pub elapsed: Duration,
}

/// Runs `command`, and passes on its output as it comes. go does not look at output that
/// `is_streamed`: it adds no newline, and always gives the exit status.
pub(super) fn execute(
    mut command: Command,
    patience: Option<Patience>,
    is_streamed: bool,
    mut show: impl FnMut(&[u8]),
) -> Result<Finished> {
    let (reader, writer) = io::pipe().map_err(ToolError::failed)?;
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone().map_err(ToolError::failed)?)
        .stderr(writer);
    let (started, mut output) = (Instant::now(), Vec::new());
    let mut child = process::spawn(&mut command)?;
    // The command holds the writing end of the pipe.
    drop(command);
    let watched = watch(&mut child, &read_chunks(reader), patience, |chunk| {
        output.extend_from_slice(chunk);
        show(chunk);
    });
    let (status, complaint) = watched.map_err(ToolError::failed)?;

    let has_passed = status.success() && complaint.is_empty();
    let lacks_newline = !is_streamed && output.last().is_some_and(|&byte| byte != b'\n');
    let mut ending = String::from(if lacks_newline { "\n" } else { "" }) + &complaint;
    if !status.success() && (status.code().is_none() || output.is_empty() || is_streamed) {
        ending += &(process::describe(status) + "\n");
    }
    show(ending.as_bytes());
    output.extend(ending.bytes());
    Ok(Finished { output, has_passed, elapsed: started.elapsed() })
}

/// The thread is not joined, since a process that the test left behind may keep it reading for
/// ever.
fn read_chunks(mut reader: io::PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = sync_channel(64);
    std::thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    receiver
}

/// Waits for the child and the end of its output. The text is empty unless one of them had to be
/// cut short.
fn watch(
    child: &mut Child,
    chunks: &Receiver<Vec<u8>>,
    patience: Option<Patience>,
    mut take: impl FnMut(&[u8]),
) -> io::Result<(ExitStatus, String)> {
    let started = Instant::now();
    let mut complaint = String::new();
    // Since when only the rest of the output is awaited.
    let mut ending = None::<Instant>;
    loop {
        let is_closed = chunks.recv_timeout(POLL_INTERVAL).map(|chunk| take(&chunk))
            == Err(RecvTimeoutError::Disconnected);
        let status = child.try_wait()?;
        match status {
            Some(status) if is_closed => return Ok((status, complaint)),
            None if is_closed => std::thread::sleep(Duration::from_micros(500)),
            _ => {}
        }

        let Some(Patience { quit_after, linger }) = patience else { continue };
        match ending {
            Some(since) if since.elapsed() > linger => {
                child.kill()?;
                if complaint.is_empty() {
                    complaint = format!("*** Test I/O incomplete {linger:?} after exiting.\n");
                    complaint += "exec: WaitDelay expired before I/O complete\n";
                }
                return Ok((child.wait()?, complaint));
            }
            None if status.is_some() => ending = Some(Instant::now()),
            None if started.elapsed() > quit_after => {
                kill_process(Pid::from_child(child), Signal::QUIT)?;
                complaint = format!("*** Test killed with quit: ran too long ({quit_after:?}).\n");
                ending = Some(Instant::now());
            }
            _ => {}
        }
    }
}

/// What follows the time in the line of a test that passed.
pub(super) fn remark(output: &[u8]) -> &'static str {
    let has_line =
        |line: &str| memmem::find_iter(output, line).any(|at| at == 0 || output[at - 1] == b'\n');
    REMARKS.iter().rfind(|(line, _)| has_line(line)).map_or("", |(_, remark)| remark)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_hangs_is_stopped() {
        let mut command = Command::new("sleep");
        command.arg("1000");
        let patience = Patience { quit_after: Duration::ZERO, linger: LEAST_LINGER };
        let finished = execute(command, Some(patience), false, |_| {}).unwrap();
        assert!(finished.output.starts_with(b"*** Test killed with quit") && !finished.has_passed);
    }

    #[test]
    fn patience_grows_with_the_timeout() {
        let seconds = [1, 600, 6000].map(Duration::from_secs).map(Patience::new);
        let seconds =
            seconds.map(|patience| (patience.quit_after.as_secs(), patience.linger.as_secs()));
        assert_eq!(seconds, [(61, 5), (660, 60), (6600, 600)]);
    }
}
