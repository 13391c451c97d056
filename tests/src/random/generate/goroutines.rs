//! Goroutines and channels, with one result under every schedule.
//!
//! Goroutines that run at the same time only evaluate expressions, which write nothing that is
//! shared, and what they give is kept in order or summed. Those that run statements take turns. All
//! are done when their statement is.

use super::Generator;
use super::types::{INT, TypeId};

/// What starting goroutines and waiting for them costs, in statements.
const SWITCH_COST: usize = 200;

/// The most times that one of the expressions here is evaluated.
const MAX_ITEMS: usize = 4;

impl Generator {
    pub(super) fn goroutine_stmt(&mut self, depth: usize) -> Option<String> {
        self.spend(SWITCH_COST)?;

        self.context.repeats *= MAX_ITEMS;
        let scope = self.variables.len();
        let text = match self.below(5) {
            0 => self.in_closure(|this| this.turns(depth)),
            1 => self.fan_in(),
            2 => self.pipeline(),
            3 => self.merge(),
            _ => self.locked_sum(),
        };
        self.variables.truncate(scope);
        self.context.repeats /= MAX_ITEMS;

        Some(format!("{{\n{text}}}\n"))
    }

    fn channel(&mut self, ty: TypeId) -> String {
        let capacity = self.choose(&[0, 0, 1, 3]);
        format!("make(chan {}, {capacity})", self.types[ty].name)
    }

    /// The header of a short loop, and an expression that may use its counter.
    fn items(&mut self, ty: TypeId) -> (String, usize, String) {
        let count = 1 + self.below(MAX_ITEMS);
        let counter = self.declare(INT, true);
        let value = self.expr(ty, 2);
        self.variables.pop();
        (format!("for {counter} := range {count} {{\n_ = {counter}\n"), count, value)
    }

    /// Makes the channel `name`, and starts a goroutine that sends a few values on it and closes
    /// it.
    fn producer(&mut self, name: &str, ty: TypeId) -> String {
        let (header, _, value) = self.items(ty);
        let channel = self.channel(ty);
        format!(
            "{name} := {channel}\ngo func() {{\ndefer close({name})\n{header}{name} <- {value}\n}}\n}}()\n"
        )
    }

    /// Two goroutines run statements in turn.
    fn turns(&mut self, depth: usize) -> String {
        let [first, second] = [(); 2].map(|()| self.block(depth.min(1)));
        format!(
            "turn := make(chan bool)\n\
             go func() {{\nfor range turn {{\nfunc() {{\n{first}}}()\nturn <- true\n}}\n}}()\n\
             for range 2 {{\nturn <- true\n<-turn\nfunc() {{\n{second}}}()\n}}\nclose(turn)\n"
        )
    }

    fn fan_in(&mut self) -> String {
        let ty = self.any_type();
        let channel = self.channel(ty);
        let (header, count, value) = self.items(ty);
        format!(
            "results, total := {channel}, uint64(0)\n{header}go func() {{\nresults <- {value}\n}}()\n}}\n\
             for range {count} {{\nitem := <-results\ntotal += {}\n}}\nmix(total)\n",
            self.hash(ty, "item")
        )
    }

    fn pipeline(&mut self) -> String {
        let [from, to] = [(); 2].map(|()| self.any_type());
        let producer = self.producer("source", from);
        let channel = self.channel(to);

        let item = self.declare(from, true);
        let value = self.expr(to, 2);
        format!(
            "{producer}results := {channel}\n\
             go func() {{\nfor {item} := range source {{\n_ = {item}\nresults <- {value}\n}}\nclose(results)\n}}()\n\
             for item := range results {{\nmix({})\n}}\n",
            self.hash(to, "item")
        )
    }

    /// Selects from two channels until both are closed. Each has a hash of its own.
    fn merge(&mut self) -> String {
        let mut producers = String::new();
        let mut cases = String::new();
        for (index, name) in ["left", "right"].into_iter().enumerate() {
            let ty = self.any_type();
            producers += &self.producer(name, ty);
            cases += &format!(
                "case item, ok := <-{name}:\nif !ok {{\n{name} = nil\ncontinue\n}}\n\
                 totals[{index}] = totals[{index}]*31 + {}\n",
                self.hash(ty, "item")
            );
        }

        format!(
            "{producers}var totals [2]uint64\nfor left != nil || right != nil {{\nselect {{\n{cases}}}\n}}\n\
             mix(totals[0])\nmix(totals[1])\n"
        )
    }

    fn locked_sum(&mut self) -> String {
        let ty = self.any_type();
        let (header, _, value) = self.items(ty);
        format!(
            "var group sync.WaitGroup\nvar lock sync.Mutex\nvar total uint64\n\
             {header}group.Go(func() {{\nitem := {value}\nlock.Lock()\ndefer lock.Unlock()\ntotal += {}\n}})\n}}\n\
             group.Wait()\nmix(total)\n",
            self.hash(ty, "item")
        )
    }
}
