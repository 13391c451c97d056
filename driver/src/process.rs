//! Starts other programs.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tuco_tool::bytes::{self, raw};
use tuco_tool::{Context, ToolError};

use crate::Result;

const RELAY_INTERVAL: Duration = Duration::from_millis(20);

/// How Go names the signals that usually end a process.
const SIGNALS: [(i32, &str); 11] = [
    (1, "hangup"),
    (2, "interrupt"),
    (3, "quit"),
    (4, "illegal instruction"),
    (5, "trace/breakpoint trap"),
    (6, "aborted"),
    (7, "bus error"),
    (9, "killed"),
    (11, "segmentation fault"),
    (13, "broken pipe"),
    (15, "terminated"),
];

/// A command that runs in the folder and environment of `context`.
pub(crate) fn command(program: &str, context: &Context) -> Command {
    let found = if program.contains('/') { None } else { find(program, context) };
    let mut command = Command::new(found.clone().map_or_else(|| bytes::word(program), Into::into));
    command.arg0(bytes::word(program));
    command.envs(context.vars()).env("PWD", context.dir()).current_dir(context.dir());

    // The system's own search would try relative folders, and run a file that a package brings.
    if found.is_none() && !program.contains('/') {
        command.env("PATH", "/proc/none");
    }
    command
}

/// The file that a command's name stands for. As with go, the working directory is never searched.
pub(crate) fn find(name: &str, context: &Context) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(context.path(name)).filter(is_program);
    }
    let dirs = context.var("PATH")?.split(':').filter(|dir| dir.starts_with('/'));
    dirs.map(|dir| raw(dir).join(name)).find(is_program)
}

/// Replaces this process with `command`, or returns why it cannot.
pub(crate) fn become_command(command: &mut Command) -> ToolError {
    let error = command.exec();
    ToolError::file(command.get_program(), error)
}

pub(crate) fn spawn(command: &mut Command) -> Result<Child> {
    loop {
        match command.spawn() {
            // A child that another thread forked while the executable was being written holds it
            // open until it execs.
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(2))
            }
            result => return result.map_err(|error| ToolError::file(command.get_program(), error)),
        }
    }
}

/// Runs a command to its end, and passes on what it prints.
pub(crate) fn finish(mut command: Command, args: &[String], context: &Context) -> Result<()> {
    command
        .args(args.iter().map(bytes::word))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = spawn(&mut command)?.wait_with_output().map_err(ToolError::failed)?;
    context.stdout.write(&output.stdout);
    context.stderr.write(&output.stderr);
    match output.status {
        status if status.success() => Ok(()),
        status if output.stderr.is_empty() => Err(ToolError::failed(describe(status))),
        _ => Err(ToolError::Reported),
    }
}

/// Lets this process outlive Ctrl-C, so that it can wait for its children and tidy up.
///
/// While this value lives, a second Ctrl-C ends the process. Afterwards none does, since a program
/// that the process has started may mean to carry on.
pub(crate) struct Interrupts {
    has_come: Arc<AtomicBool>,
    on_second: SigId,
}

impl Interrupts {
    pub fn catch() -> Result<Self> {
        let has_come = Arc::new(AtomicBool::new(false));
        let on_second = signal_hook::flag::register_conditional_default(SIGINT, has_come.clone())
            .map_err(ToolError::failed)?;
        signal_hook::flag::register(SIGINT, has_come.clone()).map_err(ToolError::failed)?;
        Ok(Self { has_come, on_second })
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::Relaxed)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.on_second);
    }
}

/// Lets this process outlive the key that makes a Go program print its goroutines and quit.
pub(crate) fn catch_quit() -> Result<()> {
    signal_hook::flag::register(SIGQUIT, Arc::default()).map(drop).map_err(ToolError::failed)
}

/// Runs a command to its end, and passes on to it the signals that would end this process.
pub(crate) fn stand_by(command: &mut Command) -> Result<ExitStatus> {
    let pending = Arc::new(AtomicUsize::new(0));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_usize(signal, pending.clone(), signal as usize)
            .map_err(ToolError::failed)?;
    }

    let mut child = spawn(command)?;
    let id = Pid::from_child(&child);
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(RELAY_INTERVAL);
            let signal = Signal::from_named_raw(pending.swap(0, Ordering::Relaxed) as i32);
            signal.into_iter().for_each(|signal| _ = kill_process(id, signal));
        }
    });
    child.wait().map_err(ToolError::failed)
}

/// Says how a process ended, in Go's words.
pub(crate) fn describe(status: ExitStatus) -> String {
    let Some(signal) = status.signal() else {
        return format!("exit status {}", status.code().unwrap_or_default());
    };
    let known = SIGNALS.iter().find(|&&(number, _)| number == signal);
    let name = known.map_or_else(|| format!("signal {signal}"), |&(_, name)| name.into());
    format!("signal: {name}{}", if status.core_dumped() { " (core dumped)" } else { "" })
}

/// What messages call this command.
pub(crate) fn own_name() -> &'static str {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if program.ends_with("go") { "go" } else { "tuco" }
}

/// The path of this executable.
pub(crate) fn own_path() -> Result<String> {
    let path =
        tuco_tool::own_executable().map_err(|error| ToolError::file("this executable", error))?;
    let path = bytes::text(path);
    // The kernel marks a file that has been replaced since this process started.
    Ok(path.strip_suffix(" (deleted)").unwrap_or(&path).to_owned())
}
