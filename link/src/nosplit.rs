//! Checks that no chain of functions without stack checks can run past the space kept below the
//! stack guard.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_obj::format::AuxKind;
use tuco_obj::{Abi, RelocKind, SymFlags};
use tuco_platform::frame::STACK_NOSPLIT;
use tuco_tool::Context;

use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::layout::Layout;
use crate::options::Options;
use crate::program::{Program, SymId, Symbol};

/// The need of a function that can call itself.
const UNBOUNDED: i64 = i64::MAX;

#[derive(Clone, Copy)]
enum Callee {
    /// The function just uses its frame.
    None,
    /// Assumed to check its stack.
    Indirect,
    Direct(SymId),
}

#[derive(Clone, Copy)]
struct Edge {
    /// The bytes in use when the callee starts.
    growth: i64,
    callee: Callee,
}

struct Node {
    edges: Vec<Edge>,
    /// The most stack that the function and its callees use before one of them checks.
    need: i64,
}

struct Checker<'p, 'a> {
    program: &'p Program<'a>,
    /// It switches stacks before it uses any.
    morestack: Option<SymId>,
    /// What a call instruction itself puts on the stack.
    call_size: i64,
    /// The most that a chain may need.
    limit: i64,
    nodes: FxHashMap<SymId, Node>,
}

pub(crate) fn check(
    program: &Program<'_>,
    layout: &Layout,
    options: &Options,
    context: &Context,
) -> Result<()> {
    let call_size = program.port.arch.call_size;
    // Instrumented frames are larger, so the runtime keeps twice the room for them.
    let reserved = STACK_NOSPLIT as i64 * if options.race { 2 } else { 1 };
    let mut checker = Checker {
        program,
        morestack: program.lookup("runtime.morestack", Abi::Abi0),
        call_size,
        // The first function of a chain has been called already.
        limit: reserved - call_size - program.port.arch.red_zone,
        nodes: FxHashMap::default(),
    };

    let functions = Group::Text
        .section()
        .groups
        .iter()
        .flat_map(|&group| &layout[group].pieces)
        .map(|piece| piece.id);
    let functions: Vec<_> = functions.filter(|&id| checker.is_unchecked(id)).collect();
    for &function in &functions {
        checker.measure(function)?;
    }
    if options.dump_nosplit {
        context.stdout.write(checker.listing(&functions));
    }

    let over: Vec<_> =
        functions.into_iter().filter(|id| checker.nodes[id].need > checker.limit).collect();
    // A chain that is too long is reported from its top only. A cycle may have no top.
    let callees = over.iter().flat_map(|id| &checker.nodes[id].edges);
    let called: FxHashSet<_> = callees
        .filter_map(|edge| if let Callee::Direct(id) = edge.callee { Some(id) } else { None })
        .collect();
    let mut tops: Vec<_> = over.iter().filter(|id| !called.contains(id)).collect();
    tops.extend(over.first().filter(|_| tops.is_empty()));
    LinkError::check_all(
        tops.into_iter().map(|&top| checker.report(top)).collect(),
        options.all_errors,
    )
}

impl<'a> Checker<'_, 'a> {
    fn is_unchecked(&self, id: SymId) -> bool {
        let symbol = self.program.symbol(id);
        symbol.has(SymFlags::NOSPLIT) && symbol.is_text() && Some(id) != self.morestack
    }

    /// A depth-first walk. A function counts as unbounded while it is being walked, which is right
    /// if it recurs.
    fn measure(&mut self, root: SymId) -> Result<()> {
        let mut pending = vec![(root, false)];
        while let Some((id, callees_done)) = pending.pop() {
            if callees_done {
                let need = self.nodes[&id]
                    .edges
                    .iter()
                    .map(|&edge| self.need_through(edge))
                    .max()
                    .unwrap_or(0);
                self.nodes.entry(id).and_modify(|node| node.need = need);
            } else if !self.nodes.contains_key(&id) {
                let edges = self.edges(self.program.symbol(id))?;
                pending.push((id, true));
                pending.extend(edges.iter().filter_map(|edge| match edge.callee {
                    Callee::Direct(callee) if self.is_unchecked(callee) => Some((callee, false)),
                    _ => None,
                }));
                self.nodes.insert(id, Node { edges, need: UNBOUNDED });
            }
        }
        Ok(())
    }

    fn edges(&self, function: Symbol<'_, 'a>) -> Result<Vec<Edge>> {
        let mut relocs = function.relocs().iter().peekable();
        let mut edges = Vec::new();
        let mut frame = 0;
        let mut depths: Vec<_> = self.program.pc_table(function, AuxKind::PcSp)?.collect();
        // Where pcs say nothing of offsets, every call is taken to be made with the frame up.
        if self.program.port.format.numbers_functions() {
            depths = Vec::from_iter(
                depths.iter().map(|run| run.1).max().map(|most| (0..u32::MAX, most)),
            );
        }
        for (pcs, depth) in depths {
            frame = frame.max(depth.into());
            while let Some(reloc) = relocs.next_if(|reloc| reloc.offset() < pcs.end) {
                let callee = match reloc.kind() {
                    Some(RelocKind::CallInd) => Callee::Indirect,
                    Some(kind) if kind == self.program.port.arch.direct_call => self
                        .program
                        .resolve(function.object, reloc.target())?
                        .map_or(Callee::None, Callee::Direct),
                    _ => continue,
                };
                edges.push(Edge { growth: i64::from(depth) + self.call_size, callee });
            }
        }
        if edges.iter().all(|edge| edge.growth < frame) {
            edges.push(Edge { growth: frame, callee: Callee::None });
        }
        Ok(edges)
    }

    fn need_through(&self, edge: Edge) -> i64 {
        let callee_need = match edge.callee {
            Callee::None => 0,
            Callee::Direct(id) if Some(id) == self.morestack => 0,
            Callee::Direct(id) if self.is_unchecked(id) => self.nodes[&id].need,
            // A function that checks its stack needs room to call `morestack`.
            Callee::Direct(_) | Callee::Indirect => self.call_size,
        };
        if callee_need == UNBOUNDED { UNBOUNDED } else { edge.growth + callee_need }
    }

    fn name(&self, id: SymId) -> String {
        let symbol = self.program.symbol(id);
        if symbol.record().is_file_local() {
            format!("{symbol}<>")
        } else {
            format!("{symbol}<{}>", symbol.record().abi())
        }
    }

    fn callee_name(&self, callee: Callee) -> Option<String> {
        match callee {
            Callee::None => None,
            Callee::Indirect => Some("indirect".into()),
            Callee::Direct(id) => Some(self.name(id)),
        }
    }

    fn listing(&self, functions: &[SymId]) -> String {
        let mut text = String::new();
        for &id in functions {
            for edge in &self.nodes[&id].edges {
                let callee = self
                    .callee_name(edge.callee)
                    .map(|name| format!(" -> {name}"))
                    .unwrap_or_default();
                _ = writeln!(text, "nosplit: {} +{}{callee}", self.name(id), edge.growth);
            }
        }
        text
    }

    /// Spells out the deepest chain from `top`.
    fn report(&self, top: SymId) -> String {
        let limit = self.limit;
        let mut text = format!(
            "{}: nosplit stack over {limit} byte limit\n{}\n",
            self.program.symbol(top),
            self.name(top)
        );
        let mut chain = FxHashSet::default();
        let mut next = Some(top);
        let mut indent = String::new();
        while let Some(id) = next.filter(|&id| chain.insert(id)) {
            let Some(node) = self.nodes.get(&id) else { break };
            let Some(&edge) = node.edges.iter().max_by_key(|&&edge| self.need_through(edge)) else {
                break;
            };
            indent = "    ".repeat(chain.len().min(20));
            let callee = self
                .callee_name(edge.callee)
                .map(|name| format!(", calls {name}"))
                .unwrap_or_default();
            _ = writeln!(text, "{indent}grows {} bytes{callee}", edge.growth);
            next = if let Callee::Direct(callee) = edge.callee { Some(callee) } else { None };
        }
        match self.nodes[&top].need {
            UNBOUNDED => format!("{text}{indent}infinite cycle"),
            need => format!("{text}{indent}{} bytes over limit", need - limit),
        }
    }
}
