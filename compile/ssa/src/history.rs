//! Finds the [spells](Spell) of a variable that the builder saw assigned.
//!
//! The builder makes a phi only where the variable is read later. At any other merge of unequal
//! values, the variable has none.

use std::ops::Range;

use tuco_base::IdVec;

use crate::{Block, Func, Held, Moment, Op, Spell, Value, Variable};

/// In one function, blocks are visited at most this often for each instruction.
const VISITS_PER_INST: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Unvisited,
    Known(Value),
    Mixed,
}

/// What a variable holds in one block.
#[derive(Clone, Copy)]
struct Passage {
    entry: Content,
    has_phi: bool,
    last_assigned: Option<Value>,
}

/// What the builder did, in its order.
#[derive(Default)]
pub(crate) struct History {
    /// The moments of a block last until the next one starts.
    pub starts: Vec<(Moment, Block)>,
    pub assignments: Vec<(Variable, Moment, Value)>,
    pub phis: Vec<(Variable, Block, Value)>,

    /// Each block's place in `starts`. Empty until the first question.
    places: IdVec<Block, usize>,
    passages: Vec<Passage>,
    loop_heads: Vec<usize>,
    visits_left: usize,
}

impl History {
    pub fn clear(&mut self) {
        self.starts.clear();
        self.assignments.clear();
        self.phis.clear();
        self.places.clear();
    }

    /// Adds the spells of `variable` within `scope` to a finished function.
    pub fn add_spells(&mut self, func: &mut Func, variable: Variable, scope: Range<Moment>) {
        if self.places.is_empty() {
            self.index(func);
        }
        let own = self.assignments.partition_point(|entry| entry.0 < variable)
            ..self.assignments.partition_point(|entry| entry.0 <= variable);
        let Some(&(_, born, _)) = self.assignments[own.clone()].first() else { return };
        if let [(_, _, value)] = self.assignments[own.clone()] {
            let moments = born.max(scope.start)..scope.end;
            return func.watches.spells.push(Spell { moments, held: Held::Value(value) });
        }

        let places = self.place_at(born)..self.place_at(scope.end.max(born)) + 1;
        if self.propagate(func, variable, own.clone(), places.clone()).is_none() {
            return;
        }

        let first_spell = func.watches.spells.len();
        let add = |func: &mut Func, from: Moment, until: Moment, content: Content| {
            let moments = from.max(scope.start)..until.min(scope.end);
            let Content::Known(value) = content else { return };
            match func.watches.spells[first_spell..].last_mut() {
                _ if moments.is_empty() => {}
                Some(last) if last.held == Held::Value(value) && last.moments.end == from => {
                    last.moments.end = moments.end;
                }
                _ => func.watches.spells.push(Spell { moments, held: Held::Value(value) }),
            }
        };

        let mut assignments = self.assignments[own].iter().peekable();
        for (place, passage) in places.zip(&self.passages) {
            let end = self.starts.get(place + 1).map_or(func.watches.end, |next| next.0);
            let mut from = self.starts[place].0;
            let mut content = passage.entry;
            while let Some(&(_, moment, value)) = assignments.next_if(|entry| entry.1 < end) {
                add(func, from, moment, content);
                from = moment;
                content = Content::Known(source(func, value));
            }
            add(func, from, end, content);
        }
    }

    fn index(&mut self, func: &Func) {
        self.assignments.sort_by_key(|entry| entry.0);
        self.phis.sort_unstable_by_key(|entry| entry.0);
        self.places.reset(func.blocks.len(), usize::MAX);
        for (place, &(_, block)) in self.starts.iter().enumerate() {
            self.places[block] = place;
        }
        self.visits_left = VISITS_PER_INST * func.insts.len();
    }

    fn place_at(&self, moment: Moment) -> usize {
        self.starts.partition_point(|start| start.0 <= moment) - 1
    }

    /// Fills `passages` for the blocks at `places`. `None` means that it would take too long.
    fn propagate(
        &mut self,
        func: &Func,
        variable: Variable,
        assignments: Range<usize>,
        places: Range<usize>,
    ) -> Option<()> {
        self.visits_left = self.visits_left.checked_sub(places.len())?;
        let unvisited = Passage { entry: Content::Unvisited, has_phi: false, last_assigned: None };
        self.passages.clear();
        self.passages.resize(places.len(), unvisited);
        self.passages[0].entry = Content::Mixed;

        for &(_, moment, value) in &self.assignments[assignments] {
            let nth = self.place_at(moment) - places.start;
            if let Some(passage) = self.passages.get_mut(nth) {
                passage.last_assigned = Some(source(func, value));
            }
        }
        let phis = &self.phis[self.phis.partition_point(|entry| entry.0 < variable)..];
        for &(_, block, phi) in phis.iter().take_while(|entry| entry.0 == variable) {
            let nth = self.places[block].wrapping_sub(places.start);
            if let Some(passage) = self.passages.get_mut(nth) {
                passage.entry = Content::Known(source(func, phi));
                passage.has_phi = true;
            }
        }

        while self.sweep(func, places.start) {
            self.visits_left = self.visits_left.checked_sub(places.len())?;
        }
        Some(())
    }

    /// Merges what leads into each block, and says whether a loop has since brought something else.
    fn sweep(&mut self, func: &Func, first_place: usize) -> bool {
        self.loop_heads.clear();
        for nth in 1..self.passages.len() {
            if !self.passages[nth].has_phi {
                let (merged, is_loop_head) = self.merge(func, first_place, nth);
                self.passages[nth].entry = merged;
                if is_loop_head {
                    self.loop_heads.push(nth);
                }
            }
        }
        let is_stale =
            |&nth: &usize| self.merge(func, first_place, nth).0 != self.passages[nth].entry;
        self.loop_heads.iter().any(is_stale)
    }

    /// What the predecessors of the nth passage leave, and whether any of them comes later.
    #[inline]
    fn merge(&self, func: &Func, first_place: usize, nth: usize) -> (Content, bool) {
        let mut merged = Content::Unvisited;
        let mut is_loop_head = false;
        for &pred in &func[self.starts[first_place + nth].1].preds {
            let from = self.places[pred].wrapping_sub(first_place);
            is_loop_head |= from >= nth;
            let content = self.passages.get(from).map_or(Content::Mixed, |passage| {
                passage.last_assigned.map_or(passage.entry, Content::Known)
            });
            merged = match (merged, content) {
                (Content::Unvisited, only) | (only, Content::Unvisited) => only,
                _ if merged == content => merged,
                _ => Content::Mixed,
            };
        }
        (merged, is_loop_head)
    }
}

/// Looks through the trivial phis, which have become copies.
fn source(func: &Func, mut value: Value) -> Value {
    while matches!(func[value].op, Op::Copy) && func[func.arg(value, 0)].ty == func[value].ty {
        value = func.arg(value, 0);
    }
    value
}
