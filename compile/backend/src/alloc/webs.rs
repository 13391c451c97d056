//! Groups each phi with those of its operands that are never live at the same time, to share one
//! spill slot. A variable that stays in memory then crosses an edge without being copied.

use tuco_base::IdVec;

use crate::Machine;
use crate::live::{Liveness, Span, merge_into, overlap};
use crate::mir::{Code, Edge, VReg};

/// Each merge moves a web's later spans along, so one with more stops growing.
const MAX_SPANS: usize = 1024;

#[derive(Default)]
pub struct Webs {
    edges: Vec<Edge>,
    /// For a web of more than one value, which of `spans` is its live range.
    list_of: IdVec<VReg, Option<u32>>,
    spans: Vec<Vec<Span>>,
}

fn find(web: &mut IdVec<VReg, VReg>, mut vreg: VReg) -> VReg {
    while web[vreg] != vreg {
        web[vreg] = web[web[vreg]];
        vreg = web[vreg];
    }
    vreg
}

impl Webs {
    pub fn build(
        &mut self,
        code: &Code<impl Machine>,
        live: &Liveness,
        stays_alone: impl Fn(VReg) -> bool,
        web: &mut IdVec<VReg, VReg>,
    ) {
        web.clear();
        for vreg in code.vregs.ids() {
            web.push(vreg);
        }

        self.edges.clear();
        self.edges.extend(
            code.edges.ids().filter(|&edge| !code.blocks[code.edges[edge].to].phis.is_empty()),
        );
        if self.edges.is_empty() {
            return;
        }

        self.edges.sort_unstable_by(|&a, &b| {
            code.edges[b].frequency.total_cmp(&code.edges[a].frequency).then(a.cmp(&b))
        });
        self.list_of.reset(code.vregs.len(), None);
        let mut lists = 0;
        for (phi, arg) in self.edges.iter().flat_map(|&edge| code.phi_moves(edge)) {
            let a = find(web, phi);
            let b = find(web, arg);
            let spans_of = |web: VReg| {
                self.list_of[web].map_or(live.spans(web), |list| &self.spans[list as usize])
            };
            if a == b
                || code.is_constant(arg)
                || stays_alone(arg)
                || overlap(spans_of(a), spans_of(b))
            {
                continue;
            }

            let (small, large) =
                if spans_of(a).len() < spans_of(b).len() { (a, b) } else { (b, a) };
            if spans_of(large).len() > MAX_SPANS {
                continue;
            }
            let list = *self.list_of[large].get_or_insert_with(|| {
                self.spans.resize_with(self.spans.len().max(lists + 1), Vec::new);
                live.spans(large).clone_into(&mut self.spans[lists]);
                lists += 1;
                lists as u32 - 1
            });
            let mut spans = std::mem::take(&mut self.spans[list as usize]);
            merge_into(
                &mut spans,
                self.list_of[small].map_or(live.spans(small), |list| &self.spans[list as usize]),
            );
            self.spans[list as usize] = spans;
            web[small] = large;
        }

        for vreg in code.vregs.ids() {
            web[vreg] = find(web, vreg);
        }
    }
}
