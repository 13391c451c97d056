//! Turns the results of escape analysis into `-m` remarks, and into errors in the runtime's
//! packages.

use tuco_base::{Diagnostic, Name, Pos};
use tuco_ir::{Body, ExprKind, FuncId, LocalId, ProcKind};

use super::graph::{Cause, Graph, LocationId, Solution, Subject};
use super::leaks::{Leaks, Sink};
use crate::{Middle, describe, outermost};

pub(super) fn run(
    middle: &Middle<'_>,
    func: FuncId,
    body: &Body,
    graph: &Graph,
    solution: &Solution,
) {
    let options = middle.options_for(func);
    let reporter = Reporter { middle, body, graph, solution };
    if options.runtime_package {
        reporter.forbid_escapes(func);
    }
    if options.remark_level > 0 {
        reporter.remark_on_locations(options.remark_level);
        reporter.remark_on_parameters();
    }
}

struct Reporter<'a> {
    middle: &'a Middle<'a>,
    body: &'a Body,
    graph: &'a Graph,
    solution: &'a Solution,
}

impl Reporter<'_> {
    fn forbid_escapes(&self, func: FuncId) {
        let body = self.body;
        for (_, location) in
            self.graph.locations.iter().filter(|&(id, _)| self.solution.causes[id].is_some())
        {
            let (pos, message) = match location.subject {
                Subject::Local(local) => {
                    (body[local].pos, format!("{} escapes to heap", self.name(local)))
                }
                Subject::Site(site) => match body[site].kind {
                    ExprKind::Closure(proc)
                        if !body[proc].captures.is_empty()
                            && !body[proc].kind.is_wrapper()
                            && !self.graph.started.contains(&site) =>
                    {
                        let (program, suffix) = (&self.middle.program, body[proc].suffix);
                        let name = describe::func(program, func) + program.types.names.text(suffix);
                        (body[site].pos, format!("heap-allocated closure {name}"))
                    }
                    _ => continue,
                },
                Subject::None => continue,
            };
            let error =
                Diagnostic::new(outermost(body, pos), format!("{message}, not allowed in runtime"));
            self.middle.errors.lock().push(error);
        }
    }

    fn remark_on_locations(&self, level: u8) {
        let body = self.body;
        for (id, location) in self.graph.locations.iter() {
            let cause = self.solution.causes[id];
            let (pos, mut message) = match location.subject {
                Subject::Local(local) if cause.is_some() => {
                    (body[local].pos, format!("moved to heap: {}", self.name(local)))
                }
                Subject::Site(site) => {
                    if matches!(body[site].kind, ExprKind::Closure(proc) if body[proc].kind == ProcKind::Wrapper)
                    {
                        continue;
                    }
                    let verdict =
                        if cause.is_some() { "escapes to heap" } else { "does not escape" };
                    (
                        body[site].pos,
                        format!("{} {verdict}", describe::site(&self.middle.program, body, site)),
                    )
                }
                _ => continue,
            };
            if let Some(cause) = cause.filter(|_| level > 1) {
                message = format!("{message}: {}", self.explain(id, cause));
            }
            self.middle.remark(body, pos, message);
        }
    }

    fn explain(&self, location: LocationId, cause: Cause) -> String {
        let line = |pos: Pos| outermost(self.body, pos).line();
        match cause {
            Cause::TooLarge if self.graph.too_large.contains(&location) => {
                "too large for stack".to_owned()
            }
            Cause::TooLarge => "held by something too large for stack".to_owned(),
            Cause::Stored(edge) => {
                let notes = &self.graph.notes;
                let (_, pos, why) = notes[notes.partition_point(|&(earlier, ..)| earlier < edge)];
                format!("{why} at line {}", line(pos))
            }
            Cause::OutlivedBy(holder) => match self.graph.locations[holder].subject {
                Subject::Local(_) if self.graph.locations[holder].born == 0 => {
                    "returned".to_owned()
                }
                Subject::Local(local) => {
                    format!(
                        "outlived by {} from line {}",
                        self.name(local),
                        line(self.body[local].pos)
                    )
                }
                _ => "outlived by what points to it".to_owned(),
            },
        }
    }

    fn remark_on_parameters(&self) {
        let (body, root) = (self.body, self.body.root());
        for (&param, &bits) in root.params.iter().zip(&self.solution.leaks) {
            let is_named = ![Name::EMPTY, Name::BLANK].contains(&body[param].name);
            let is_moved = self.solution.causes[LocationId::of(param)].is_some();
            if !is_named || is_moved || !self.middle.program.types.has_pointers(body[param].ty) {
                continue;
            }
            let name = self.name(param);
            let describe = |(sink, derefs)| match sink {
                Sink::Heap if derefs == 0 => Some(format!("leaking param: {name}")),
                Sink::Heap => Some(format!("leaking param content: {name}")),
                Sink::Result(index) => Some(format!(
                    "leaking param: {name} to result {} level={derefs}",
                    self.result_name(index)
                )),
                Sink::Mutator => None,
            };
            let mut messages: Vec<String> =
                Leaks::from_bits(bits).flows().filter_map(describe).collect();
            messages.extend(messages.is_empty().then(|| format!("{name} does not escape")));
            messages
                .into_iter()
                .for_each(|message| self.middle.remark(body, body[param].pos, message));
        }
    }

    fn name(&self, local: LocalId) -> &str {
        describe::local(self.middle.program.types, self.body, local)
    }

    fn result_name(&self, index: usize) -> String {
        let result = self.body.root().results[index];
        match self.body[result].name {
            Name::EMPTY | Name::BLANK => format!("~r{index}"),
            _ => self.name(result).to_owned(),
        }
    }
}
