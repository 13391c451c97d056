//! Strongly connected components, by Tarjan's algorithm with an explicit stack.

const UNVISITED: usize = 0;
const FINISHED: usize = usize::MAX;

/// The components of the graph in which node `n` points to `edges[n]`. Each comes after those that
/// it reaches, and lists its nodes in the order that the search left them, which tends to put
/// callees first.
pub(crate) fn bottom_up(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    struct Visit {
        node: usize,
        number: usize,
        next_edge: usize,
        /// The length of `left` when the visit began.
        left_before: usize,
    }
    let mut lowest = vec![UNVISITED; edges.len()];
    let (mut components, mut left, mut path) = (Vec::new(), Vec::new(), Vec::<Visit>::new());
    let mut count = 0;
    for root in 0..edges.len() {
        let mut entering = (lowest[root] == UNVISITED).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                count += 1;
                lowest[node] = count;
                path.push(Visit { node, number: count, next_edge: 0, left_before: left.len() });
            }
            let Some(visit) = path.last_mut() else { break };
            match edges[visit.node].get(visit.next_edge) {
                Some(&next) if lowest[next] == UNVISITED => entering = Some(next),
                Some(&next) => {
                    lowest[visit.node] = lowest[visit.node].min(lowest[next]);
                    visit.next_edge += 1;
                }
                None => {
                    left.push(visit.node);
                    if lowest[visit.node] == visit.number {
                        let component = left.split_off(visit.left_before);
                        component.iter().for_each(|&node| lowest[node] = FINISHED);
                        components.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    #[test]
    fn cycles_are_grouped_after_what_they_reach() {
        let edges = [vec![1], vec![2, 4], vec![0, 3], vec![3], vec![2], vec![0]];
        assert_eq!(super::bottom_up(&edges), [vec![3], vec![2, 4, 1, 0], vec![5]]);
    }
}
