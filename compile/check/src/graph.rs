//! A directed graph over small numbers: its strongly connected components, and shortest cycles.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

pub(crate) struct Graph {
    /// Node `n`'s successors are at `starts[n]..starts[n + 1]`, in rising order.
    starts: Vec<usize>,
    successors: Vec<u32>,
}

impl Graph {
    pub fn new(nodes: usize, mut edges: Vec<(u32, u32)>) -> Self {
        edges.sort_unstable();
        edges.dedup();
        let mut starts = vec![0; nodes + 1];
        edges.iter().for_each(|&(from, _)| starts[from as usize + 1] += 1);
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
        Self { starts, successors: edges.into_iter().map(|(_, to)| to).collect() }
    }

    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.successors[self.starts[node]..self.starts[node + 1]].iter().map(|&to| to as usize)
    }

    /// For each node, one node of its component, the same for all members. This is Tarjan's
    /// algorithm.
    pub fn components(&self) -> Vec<usize> {
        const NONE: usize = usize::MAX;
        let nodes = self.starts.len() - 1;
        let (mut component, mut arrival, mut low) =
            (vec![NONE; nodes], vec![NONE; nodes], vec![NONE; nodes]);
        let (mut unassigned, mut walk, mut clock) = (Vec::new(), Vec::new(), 0);
        for root in 0..nodes {
            if arrival[root] == NONE {
                walk.push((root, self.successors(root)));
            }
            while let Some((node, rest)) = walk.last_mut() {
                let node = *node;
                if arrival[node] == NONE {
                    (arrival[node], low[node], clock) = (clock, clock, clock + 1);
                    unassigned.push(node);
                }
                match rest.next() {
                    Some(next) if arrival[next] == NONE => walk.push((next, self.successors(next))),
                    Some(next) if component[next] == NONE => {
                        low[node] = low[node].min(arrival[next])
                    }
                    Some(_) => {}
                    None => {
                        walk.pop();
                        if let Some(&(parent, _)) = walk.last() {
                            low[parent] = low[parent].min(low[node]);
                        }
                        while low[node] == arrival[node] && component[node] == NONE {
                            component[unassigned.pop().expect("the node itself is unassigned")] =
                                node;
                        }
                    }
                }
            }
        }
        component
    }

    /// The nodes after `from` on a shortest path to `to` that has at least one edge, and only nodes
    /// that `allowed` accepts.
    pub fn path(
        &self,
        from: usize,
        to: usize,
        allowed: impl Fn(usize) -> bool,
    ) -> Option<Vec<usize>> {
        let (mut parents, mut queue) = (FxHashMap::default(), VecDeque::from([from]));
        while !parents.contains_key(&to) {
            let node = queue.pop_front()?;
            for next in self.successors(node).filter(|&next| allowed(next)) {
                parents.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    node
                });
            }
        }
        let mut path: Vec<_> = std::iter::successors(Some(to), |node| {
            Some(parents[node]).filter(|&parent| parent != from)
        })
        .collect();
        path.reverse();
        Some(path)
    }
}
