//! Gathers one function's instructions, and settles its jumps once all its labels are known.

use rustc_hash::FxHashMap;
use tuco_asm_core::text::{Parsed, Target};
use tuco_asm_core::{Function, Instruction, Label, Machine};

use crate::diagnostic::{Diagnostics, Place};

pub struct Body<'a, M: Machine> {
    /// Until [`finish`](Self::finish) its body has no labels, so that `n(PC)` can count in it.
    /// Label `n` stands for instruction `n`.
    pub function: Function<M>,
    labels: FxHashMap<&'a str, usize>,
    jumps: Vec<(usize, Target<'a>, Place<'a>)>,
}

impl<'a, M: Machine> Body<'a, M> {
    pub fn new(function: Function<M>) -> Self {
        Self { function, labels: FxHashMap::default(), jumps: Vec::new() }
    }

    pub fn define_label(&mut self, name: &'a str) -> Parsed<()> {
        let earlier = self.labels.insert(name, self.function.body.len());
        earlier.map_or(Ok(()), |_| Err(format!("label {name:?} multiply defined")))
    }

    pub fn push(&mut self, inst: M::Inst, target: Option<Target<'a>>, place: Place<'a>) {
        self.jumps.extend(target.map(|target| (self.function.body.len(), target, place)));
        self.function.body.push(inst);
    }

    /// Returns `None` after reporting the jumps that lead nowhere.
    pub fn finish(mut self, diagnostics: &mut Diagnostics<'a>) -> Option<Function<M>> {
        let insts = &mut self.function.body;
        let mut is_whole = true;
        for (index, target, place) in self.jumps {
            let found = match target {
                Target::Named(name) => self.labels.get(name).copied(),
                Target::Relative(distance) => index.checked_add_signed(distance as isize),
            };
            let message = match (found.filter(|&found| found < insts.len()), target) {
                (Some(found), _) => {
                    insts[index].set_target(Label(found as u32));
                    continue;
                }
                (None, Target::Named(name)) if found.is_some() => {
                    format!("no instruction follows label {name}")
                }
                (None, Target::Named(name)) => format!("undefined label {name}"),
                (None, Target::Relative(distance)) => {
                    format!("branch out of range: {distance}(PC)")
                }
            };
            diagnostics.report(place, &message);
            is_whole = false;
        }
        is_whole.then(|| {
            skip_jumps_to_jumps(&mut self.function.body);
            bind_labels(self.function)
        })
    }
}

/// Points each jump at the end of the chain of `JMP`s that it starts. A jump into an endless chain
/// is left alone.
fn skip_jumps_to_jumps(insts: &mut [impl Instruction]) {
    // For each `JMP` visited, where its chain ends. It is `None` while on the current path, and
    // stays so in a cycle.
    let mut ends: FxHashMap<Label, Option<Label>> = FxHashMap::default();
    let mut path = Vec::new();
    for index in 0..insts.len() {
        let Some(mut label) = insts[index].target() else { continue };
        if insts[index].takes_address() {
            continue;
        }
        let end = loop {
            let inst = &insts[label.0 as usize];
            let Some(next) = inst.target().filter(|_| inst.is_unconditional_jump()) else {
                break Some(label);
            };
            if let Some(&end) = ends.get(&label) {
                break end;
            }
            ends.insert(label, None);
            path.push(std::mem::replace(&mut label, next));
        };
        ends.extend(path.drain(..).map(|label| (label, end)));
        if let Some(end) = end {
            insts[index].set_target(end);
        }
    }
}

fn bind_labels<M: Machine>(mut function: Function<M>) -> Function<M> {
    let insts = std::mem::take(&mut function.body);
    let mut is_target = vec![false; insts.len()];
    for label in insts.iter().filter_map(M::Inst::target) {
        is_target[label.0 as usize] = true;
    }
    for (inst, is_target) in insts.into_iter().zip(is_target) {
        let label = function.new_label();
        function.body.extend(is_target.then(|| M::Inst::label(label, inst.loc())));
        function.body.push(inst);
    }
    function
}
