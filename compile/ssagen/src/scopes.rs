//! The moments in which a source variable is in scope, judged by the positions of the code.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tuco_base::{InlineSite, Pos};
use tuco_ir::Body;
use tuco_ssa::{Func, Moment, Op};

/// In one procedure, the ends of blocks are looked for in this many lines of code in all. A block
/// whose end is not known only makes longer location lists.
const MAX_SEARCHED: usize = 1 << 22;

#[derive(Default)]
pub(crate) struct Scopes {
    /// Where the code moves on to another line of the procedure itself.
    lines: Vec<(Moment, u32)>,
    inlined: FxHashMap<InlineSite, Range<Moment>>,
    searched: usize,
}

impl Scopes {
    pub fn survey(&mut self, body: &Body, func: &Func) {
        self.lines.clear();
        self.inlined.clear();
        self.searched = 0;

        // A phi has the position of its block, and is made at any later time.
        let insts = &func.insts.values()[..func.watches.end as usize];
        let mut current = (0, Pos::NONE);
        for (moment, inst) in (0..).zip(insts) {
            let pos = inst.pos;
            let has_moved =
                pos.site != current.1.site || pos.site.is_none() && pos.line() != current.1.line();
            if has_moved && !matches!(inst.op, Op::Phi | Op::Copy) {
                self.add(body, current.0..moment, current.1);
                current = (moment, pos);
            }
        }
        self.add(body, current.0..func.watches.end, current.1);
    }

    fn add(&mut self, body: &Body, moments: Range<Moment>, mut pos: Pos) {
        while let Some(site) = pos.site {
            self.inlined.entry(site).or_insert(moments.clone()).end = moments.end;
            pos = body.inlined[site].call;
        }
        if self.lines.last().is_none_or(|last| last.1 != pos.line()) {
            self.lines.push((moments.start, pos.line()));
        }
    }

    /// `None` if the call has no code.
    pub fn of_call(&self, site: InlineSite) -> Option<Range<Moment>> {
        self.inlined.get(&site).cloned()
    }

    /// The code from `born` on that is in a block of these lines.
    pub fn of_block(&mut self, born: Moment, lines: Range<u32>) -> Range<Moment> {
        if self.searched > MAX_SEARCHED {
            return born..Moment::MAX;
        }

        let later = &self.lines[self.lines.partition_point(|entry| entry.0 <= born).max(1) - 1..];
        let before = later.iter().take_while(|entry| !lines.contains(&entry.1)).count();
        let within = later[before..].iter().take_while(|entry| entry.1 < lines.end).count();
        self.searched += before + within;

        let moment_at = |index: usize| later.get(index).map_or(Moment::MAX, |entry| entry.0);
        moment_at(before).max(born)..moment_at(before + within)
    }
}
