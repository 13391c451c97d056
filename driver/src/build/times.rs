//! `-buildtimes`: where the time of a build went.

use std::fmt::Write;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How many of the longest steps are listed.
const LISTED: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    Compile,
    Link,
}

struct Step {
    activity: Activity,
    package: String,
    start: Instant,
    length: Duration,
}

#[derive(Default)]
pub(super) struct Times(Mutex<Vec<Step>>);

impl Times {
    /// Notes a step that ends now.
    pub fn record(&self, activity: Activity, package: String, start: Instant) {
        self.0.lock().push(Step { activity, package, start, length: start.elapsed() });
    }

    /// The command began at `origin`, and had loaded its packages, `total` in number, at `loaded`.
    pub fn report(&self, origin: Instant, loaded: Instant, total: usize) -> String {
        let mut steps = std::mem::take(&mut *self.0.lock());
        let millis = |length: Duration| format!("{:8.1} ms", length.as_secs_f64() * 1e3);
        let mut text = format!(
            "{}  in all\n{}  loading {total} packages\n",
            millis(origin.elapsed()),
            millis(loaded - origin)
        );
        for (activity, doing) in [(Activity::Compile, "compiling"), (Activity::Link, "linking")] {
            let lengths: Vec<_> = steps
                .iter()
                .filter(|step| step.activity == activity)
                .map(|step| step.length)
                .collect();
            _ = writeln!(
                text,
                "{}  {doing} {} of them, summed over threads",
                millis(lengths.iter().sum()),
                lengths.len()
            );
        }
        steps.sort_by_key(|step| std::cmp::Reverse(step.length));
        if !steps.is_empty() {
            _ = writeln!(text, "\n{:>11} {:>11}  longest steps", "took", "began at");
        }
        for Step { activity, package, start, length } in steps.iter().take(LISTED) {
            let verb = if *activity == Activity::Link { "link" } else { "compile" };
            _ = writeln!(text, "{} {}  {verb} {package}", millis(*length), millis(*start - origin));
        }
        text
    }
}
