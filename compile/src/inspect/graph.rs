//! Draws a function's control-flow graph as SVG, in layers (after Sugiyama, Tagawa and Toda, 1981).
//!
//! Each block lies below all that reach it by forward edges. An edge that spans layers has a narrow
//! node in each layer between its ends, so it never crosses a block. Nodes are placed near the mean
//! of the nodes above them.

use std::fmt::Write;

use tuco_base::IdVec;
use tuco_ssa::{Block, Func};

/// Larger graphs are unreadable, and their long edges take quadratic room.
const MAX_BLOCKS: usize = 300;
const LAYER_HEIGHT: i32 = 46;
const BLOCK_HEIGHT: i32 = 20;
const BLOCK_WIDTH: i32 = 38;
const GAP: i32 = 12;

struct Node {
    /// `None` for a bend in an edge.
    block: Option<Block>,
    layer: usize,
    above: Vec<usize>,
    /// Its centre.
    x: i32,
}

impl Node {
    fn half_width(&self) -> i32 {
        if self.block.is_some() { BLOCK_WIDTH / 2 } else { 0 }
    }

    fn y(&self) -> i32 {
        self.layer as i32 * LAYER_HEIGHT + BLOCK_HEIGHT
    }
}

struct Edge {
    /// From the top down, whichever way it points.
    nodes: Vec<usize>,
    is_backward: bool,
    /// It is taken when a condition is false.
    is_otherwise: bool,
}

pub(super) fn draw(func: &Func) -> String {
    let order = reverse_postorder(func);
    if order.len() > MAX_BLOCKS {
        return format!("<p data-line=\"0\">Over {MAX_BLOCKS} blocks: not drawn.</p>");
    }
    let (mut nodes, edges) = layer(func, &order);
    place(&mut nodes);
    let width = nodes.iter().map(|node| node.x + node.half_width()).max().unwrap_or(0) + 2 * GAP;
    let height = nodes.iter().map(Node::y).max().unwrap_or(0) + BLOCK_HEIGHT;
    let mut svg = format!(
        "<svg width=\"{width}\" height=\"{height}\" role=\"img\" aria-label=\"control flow\">\n"
    );
    edges.iter().for_each(|edge| draw_edge(&mut svg, edge, &nodes));
    for (node, block) in nodes.iter().filter_map(|node| Some((node, node.block?))) {
        let (x, y) = (node.x, node.y());
        let (left, top) = (x - BLOCK_WIDTH / 2, y - BLOCK_HEIGHT / 2);
        _ = write!(svg, "<g data-term=\"{block}\"><rect x=\"{left}\" y=\"{top}\" rx=\"5\" ");
        _ = write!(svg, "width=\"{BLOCK_WIDTH}\" height=\"{BLOCK_HEIGHT}\"/>");
        _ = writeln!(svg, "<text x=\"{x}\" y=\"{y}\">{block}</text></g>");
    }
    svg + "</svg>"
}

fn reverse_postorder(func: &Func) -> Vec<Block> {
    let (mut seen, mut order) = (IdVec::<Block, _>::filled(func.blocks.len(), false), Vec::new());
    let mut stack: Vec<_> = func.roots().map(|root| (root, 0)).collect();
    while let Some((block, next)) = stack.pop() {
        seen[block] = true;
        match func[block].succs.iter().rev().nth(next) {
            Some(&succ) if seen[succ] => stack.push((block, next + 1)),
            Some(&succ) => stack.extend([(block, next + 1), (succ, 0)]),
            None => order.push(block),
        }
    }
    order.reverse();
    order
}

/// Node n is block n of `order`, and the bends follow.
fn layer(func: &Func, order: &[Block]) -> (Vec<Node>, Vec<Edge>) {
    let mut number = IdVec::<Block, _>::filled(func.blocks.len(), 0);
    order.iter().enumerate().for_each(|(index, &block)| number[block] = index);
    let mut nodes: Vec<_> = order
        .iter()
        .map(|&block| Node { block: Some(block), layer: 0, above: Vec::new(), x: 0 })
        .collect();
    let mut links = Vec::new();
    for (from, &block) in order.iter().enumerate() {
        for (nth, to) in func[block].succs.iter().map(|&succ| number[succ]).enumerate() {
            if to > from {
                nodes[to].layer = nodes[to].layer.max(nodes[from].layer + 1);
            }
            links.push((from, to, nth == 1 && func[block].succs.len() == 2));
        }
    }
    let edge = |(from, to, is_otherwise): (usize, usize, bool)| {
        let (top, bottom) = (from.min(to), from.max(to));
        let mut path = vec![top];
        for layer in nodes[top].layer + 1..nodes[bottom].layer {
            nodes.push(Node { block: None, layer, above: vec![path[path.len() - 1]], x: 0 });
            path.push(nodes.len() - 1);
        }
        if top != bottom {
            nodes[bottom].above.extend(path.last());
            path.push(bottom);
        }
        Edge { nodes: path, is_backward: to <= from, is_otherwise }
    };
    let edges = links.into_iter().map(edge).collect();
    (nodes, edges)
}

fn place(nodes: &mut [Node]) {
    let mut by_layer: Vec<_> = (0..nodes.len()).map(|node| (nodes[node].layer, node)).collect();
    by_layer.sort_unstable();
    for layer in by_layer.chunk_by(|a, b| a.0 == b.0) {
        let mean = |above: &[usize]| {
            above.iter().map(|&node| nodes[node].x).sum::<i32>() / above.len().max(1) as i32
        };
        let mut wishes: Vec<_> =
            layer.iter().map(|&(_, node)| (mean(&nodes[node].above), node)).collect();
        wishes.sort_unstable();
        let (mut free, mut excess) = (i32::MIN, 0);
        for &(wish, node) in &wishes {
            let node = &mut nodes[node];
            node.x = wish.max(free + node.half_width());
            free = node.x + node.half_width() + GAP;
            excess += node.x - wish;
        }
        wishes.iter().for_each(|&(_, node)| nodes[node].x -= excess / wishes.len() as i32);
    }
    let left = nodes.iter().map(|node| node.x - node.half_width()).min().unwrap_or(0);
    nodes.iter_mut().for_each(|node| node.x += GAP - left);
}

fn draw_edge(svg: &mut String, edge: &Edge, nodes: &[Node]) {
    let colour = if edge.is_backward { "loop" } else { "" };
    let dashes = if edge.is_otherwise { "otherwise" } else { "" };
    let (first, reach) = (&nodes[edge.nodes[0]], BLOCK_HEIGHT / 2);
    if edge.nodes.len() == 1 {
        let (x, y) = (first.x + BLOCK_WIDTH / 4, first.y() + reach);
        _ = writeln!(svg, "<path class=\"loop {dashes}\" d=\"M{x} {y}c24 22 24 -42 0 -20\"/>");
        return;
    }
    // Backward edges meet blocks off centre, so that they do not hide the forward edge beside them.
    let x_of = |node: &Node| node.x + if edge.is_backward { node.half_width() / 2 } else { 0 };
    let (mut x, mut y) = (x_of(first), first.y() + reach);
    let mut head = format!("M{x} {y}l-3.5 6h7z");
    _ = write!(svg, "<path class=\"{colour} {dashes}\" d=\"M{x} {y}");
    for node in edge.nodes[1..].iter().map(|&node| &nodes[node]) {
        let (to_x, to_y) = (x_of(node), node.y() - reach);
        let middle = (y + to_y) / 2;
        _ = write!(svg, "C{x} {middle} {to_x} {} {to_x} {to_y}", middle - 4);
        (x, y) = (to_x, node.y() + reach);
        match node.block {
            None => _ = write!(svg, "V{y}"),
            Some(_) if !edge.is_backward => head = format!("M{x} {to_y}l-3.5 -6h7z"),
            Some(_) => {}
        }
    }
    _ = writeln!(svg, "\"/><path class=\"{colour} head\" d=\"{head}\"/>");
}
