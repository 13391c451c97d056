//! Runs jobs on every thread of the pool, the most urgent first.
//!
//! Jobs never enter rayon's own queues. If they did, a thread that waits for part of one
//! compilation could pick up a whole other one and stall the first. Each thread takes a job only
//! when it has none, and otherwise helps with the parts of those that are running.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rayon::{ThreadPool, Yield};

/// Rayon cannot wake a thread that waits for a job, so an idle one looks for parts to help with at
/// these intervals.
const SHORTEST_PAUSE: Duration = Duration::from_micros(40);
const LONGEST_PAUSE: Duration = Duration::from_micros(640);

/// The turn that a job belongs to, and its weight within that turn.
type Urgency = (Reverse<usize>, u64);

#[derive(Default)]
pub(crate) struct Scheduler {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// For each job, its urgency and how many events it still waits for.
    jobs: Vec<(Urgency, usize)>,
    ready: BinaryHeap<(Urgency, Reverse<usize>)>,
    running: usize,
}

impl Scheduler {
    /// Adds a job that can start after `waits_for` calls of [`release`](Self::release), and returns
    /// its number.
    pub fn add(&mut self, urgency: Urgency, waits_for: usize) -> usize {
        let state = self.state.get_mut();
        let job = state.jobs.len();
        state.jobs.push((urgency, waits_for));
        state.ready.extend((waits_for == 0).then_some((urgency, Reverse(job))));
        job
    }

    /// Tells each of `jobs` that one thing that it waits for has happened.
    pub fn release(&self, jobs: &[usize]) {
        let state = &mut *self.state.lock();
        for &job in jobs {
            let (urgency, waits_for) = &mut state.jobs[job];
            *waits_for -= 1;
            if *waits_for == 0 {
                state.ready.push((*urgency, Reverse(job)));
                self.changed.notify_one();
            }
        }
    }

    /// Returns when no job is running or can start.
    pub fn run(&self, pool: &ThreadPool, work: impl Fn(usize) + Sync) {
        pool.broadcast(|_| {
            while let Some(job) = self.next() {
                let _running = Running(self);
                work(job);
            }
        });
    }

    fn next(&self) -> Option<usize> {
        let (mut state, mut pause) = (self.state.lock(), SHORTEST_PAUSE);
        loop {
            if let Some((_, Reverse(job))) = state.ready.pop() {
                state.running += 1;
                return Some(job);
            }
            if state.running == 0 {
                self.changed.notify_all();
                return None;
            }
            if parking_lot::MutexGuard::unlocked(&mut state, rayon::yield_now)
                == Some(Yield::Executed)
            {
                pause = SHORTEST_PAUSE;
            } else if state.ready.is_empty() && state.running > 0 {
                self.changed.wait_for(&mut state, pause);
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        }
    }
}

/// Counts a job as ended even if it panics, so that the other threads do not wait for ever.
struct Running<'a>(&'a Scheduler);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.state.lock().running -= 1;
    }
}
