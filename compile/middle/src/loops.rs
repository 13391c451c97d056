//! Tells a forward walk which loop it is in.
//!
//! A *region* is a procedure or a loop: code whose variables are made anew each time round. Regions
//! are numbered as they begin, so something made when `n` regions had begun is older than any
//! region whose number is above `n`. A loop made of `goto` lasts from its label to the last jump
//! there, or until the loops that began inside it end.

use rustc_hash::FxHashMap;
use tuco_ir::{Body, Label, StmtId, StmtKind};

#[derive(Default)]
pub(crate) struct Regions {
    /// The regions around the walk, each with its label if it is made of `goto`.
    open: Vec<(u32, Option<Label>)>,
    begun: u32,
    /// How many jumps to each looping label the walk has yet to pass.
    jumps_left: FxHashMap<Label, u32>,
}

impl Regions {
    pub fn new(body: &Body) -> Self {
        let looping = body.stmts.values().iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Label { label, loops: true } => Some((label, 0)),
            _ => None,
        });
        let mut jumps_left: FxHashMap<Label, u32> = looping.collect();
        if !jumps_left.is_empty() {
            for proc in body.live_procs() {
                body.walk_stmts(body[proc].body, &mut |stmt| {
                    body.for_each_target(stmt, |label| {
                        _ = jumps_left.entry(label).and_modify(|count| *count += 1)
                    });
                });
            }
        }
        Self { jumps_left, ..Self::default() }
    }

    pub fn current(&self) -> u32 {
        self.open.last().map_or(0, |&(region, _)| region)
    }

    pub fn begun(&self) -> u32 {
        self.begun
    }

    /// Begins a region, and returns what `leave` needs to end it.
    pub fn enter(&mut self) -> usize {
        self.begin(None);
        self.open.len() - 1
    }

    pub fn leave(&mut self, depth: usize) {
        self.open.truncate(depth);
        self.close_finished();
    }

    /// Notes that the walk is done with a statement.
    #[inline]
    pub fn pass(&mut self, body: &Body, stmt: StmtId) {
        if self.jumps_left.is_empty() {
            return;
        }
        if let StmtKind::Label { label, loops: true } = body[stmt].kind {
            self.begin(Some(label));
        }
        body.for_each_target(stmt, |label| {
            _ = self.jumps_left.entry(label).and_modify(|count| *count -= 1)
        });
        self.close_finished();
    }

    fn begin(&mut self, label: Option<Label>) {
        self.begun += 1;
        self.open.push((self.begun, label));
    }

    fn close_finished(&mut self) {
        while let Some((_, Some(label))) = self.open.last()
            && self.jumps_left[label] == 0
        {
            self.open.pop();
        }
    }
}
