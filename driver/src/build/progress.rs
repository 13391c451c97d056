//! One line on a terminal that shows how far a long build is. Other output goes above it.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use parking_lot::Mutex;
use tuco_tool::{Context, Sink};

/// A build shorter than this shows nothing.
const DELAY: Duration = Duration::from_millis(400);
const INTERVAL: Duration = Duration::from_millis(80);
const ERASE_LINE: &str = "\r\x1b[K";
const BAR_WIDTH: usize = 20;
const NAME_WIDTH: usize = 44;

pub(crate) struct Progress {
    pub is_terminal: bool,
    stderr: Sink,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    done: usize,
    latest: String,
    is_shown: bool,
    /// The cursor is after another program's text, which a bar would erase.
    is_mid_line: bool,
}

impl Progress {
    pub fn new(context: &Context) -> Self {
        let is_terminal = matches!(context.stderr, Sink::Stderr)
            && std::io::stderr().is_terminal()
            && context.var("TERM") != Some("dumb");
        Self { is_terminal, stderr: context.stderr.clone(), state: Mutex::default() }
    }

    pub fn started(&self, name: &str) {
        name.clone_into(&mut self.state.lock().latest);
    }

    pub fn finished_one(&self) {
        self.state.lock().done += 1;
    }

    /// Writes `text` without mixing it up with the bar.
    pub fn print(&self, sink: &Sink, text: impl AsRef<[u8]>) {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.is_shown) {
            self.stderr.write(ERASE_LINE);
        }
        state.is_mid_line = text.as_ref().last().map_or(state.is_mid_line, |&byte| byte != b'\n');
        sink.write(text);
    }

    /// Runs `work`, which consists of `total` jobs, and keeps the bar up to date meanwhile.
    pub fn during(&self, total: usize, work: impl FnOnce()) {
        if !self.is_terminal {
            return work();
        }
        std::thread::scope(|scope| {
            let (_working, ended) = channel::<()>();
            scope.spawn(move || {
                let mut pause = DELAY;
                while ended.recv_timeout(std::mem::replace(&mut pause, INTERVAL))
                    == Err(RecvTimeoutError::Timeout)
                {
                    self.draw(total);
                }
                self.print(&self.stderr, "");
            });
            work();
        });
    }

    fn draw(&self, total: usize) {
        let mut state = self.state.lock();
        if !state.is_mid_line {
            let bar = "=".repeat(BAR_WIDTH * state.done / total.max(1));
            let name = &state.latest
                [state.latest.ceil_char_boundary(state.latest.len().saturating_sub(NAME_WIDTH))..];
            self.stderr
                .write(format!("{ERASE_LINE}[{bar:BAR_WIDTH$}] {}/{total} {name}", state.done));
            state.is_shown = true;
        }
    }
}
