//! Runs one test executable and says how it went, in the words of `go test`.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use memchr::memmem;
use tuco_obj::tool::ToolError;

use crate::{Result, process};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a process that the test left behind may hold on to its output.
const LINGER: Duration = Duration::from_secs(5);

/// A line that package `testing` prints, and the remark that it earns.
const REMARKS: [(&str, &str); 3] = [
    ("testing: warning: no tests to run\n", " [no tests to run]"),
    ("testing: warning: no fuzz tests to fuzz\n", " [no fuzz tests to fuzz]"),
    (
        "testing: warning: -fuzz matches more than one fuzz test, won't fuzz\n",
        " [-fuzz matches more than one fuzz test, won't fuzz]",
    ),
];

pub(super) struct Finished {
    /// Both streams, ending in a newline.
    pub output: Vec<u8>,
    pub has_passed: bool,
    pub elapsed: Duration,
}

/// Runs `command`, and passes on its output as it comes.
pub(super) fn execute(
    mut command: Command,
    kill_after: Option<Duration>,
    mut show: impl FnMut(&[u8]),
) -> Result<Finished> {
    let (reader, writer) = io::pipe().map_err(ToolError::failed)?;
    command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(ToolError::failed)?).stderr(writer);
    let (started, mut output) = (Instant::now(), Vec::new());
    let mut child = process::spawn(&mut command)?;
    // The command holds the writing end of the pipe.
    drop(command);
    let watched = watch(&mut child, &read_chunks(reader), kill_after, |chunk| {
        output.extend_from_slice(chunk);
        show(chunk);
    });
    let (status, complaint) = watched.map_err(ToolError::failed)?;

    let has_passed = status.success() && complaint.is_empty();
    let mut ending =
        String::from(if output.last().is_some_and(|&byte| byte != b'\n') { "\n" } else { "" }) + &complaint;
    if !status.success() && (status.code().is_none() || output.is_empty()) {
        ending += &(process::describe(status) + "\n");
    }
    show(ending.as_bytes());
    output.extend(ending.bytes());
    Ok(Finished { output, has_passed, elapsed: started.elapsed() })
}

/// The thread is not joined, since a process that the test left behind may keep it reading for ever.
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

/// Waits for the child and the end of its output. The text is empty unless one of them had to be cut short.
fn watch(
    child: &mut Child,
    chunks: &Receiver<Vec<u8>>,
    kill_after: Option<Duration>,
    mut take: impl FnMut(&[u8]),
) -> io::Result<(ExitStatus, String)> {
    let (started, mut exited) = (Instant::now(), None::<Instant>);
    loop {
        let is_closed =
            chunks.recv_timeout(POLL_INTERVAL).map(|chunk| take(&chunk)) == Err(RecvTimeoutError::Disconnected);
        match (child.try_wait()?, kill_after.filter(|&limit| started.elapsed() > limit)) {
            (Some(status), _) if is_closed => return Ok((status, String::new())),
            (Some(status), _) if exited.get_or_insert_with(Instant::now).elapsed() > LINGER => {
                return Ok((status, format!("*** Test I/O incomplete {LINGER:?} after exiting.\n")));
            }
            (None, Some(limit)) => {
                child.kill()?;
                return Ok((child.wait()?, format!("*** Test killed: ran too long ({limit:?}).\n")));
            }
            (None, None) if is_closed => std::thread::sleep(Duration::from_micros(500)),
            _ => {}
        }
    }
}

/// What follows the time in the line of a test that passed.
pub(super) fn remark(output: &[u8]) -> &'static str {
    let has_line = |line: &str| memmem::find_iter(output, line).any(|at| at == 0 || output[at - 1] == b'\n');
    REMARKS.iter().rfind(|(line, _)| has_line(line)).map_or("", |(_, remark)| remark)
}
