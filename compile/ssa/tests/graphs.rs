//! Checks dominators and loops against their definitions on small graphs, and that the verifier
//! rejects bad SSA.

use tuco_base::Pos;
use tuco_ssa::{Block, Builder, Dominators, Func, Likely, Loops, Op, Type, verify};

const BLOCKS: usize = 9;

/// Each block gets up to two successors, chosen by the digits of `code`.
fn graph(mut code: u64) -> Func {
    let mut func = Func::default();
    (0..BLOCKS).for_each(|_| _ = func.add_block());
    for from in func.blocks.ids().flat_map(|block| [block; 2]) {
        let to = Block::new(code as usize % BLOCKS);
        code /= BLOCKS as u64;
        if to != Block::ENTRY && !func[from].succs.contains(&to) {
            func.add_edge(from, to);
        }
    }
    func
}

fn reaches(func: &Func, from: Block, to: Block, avoiding: Option<Block>) -> bool {
    let (mut seen, mut work) = ([false; BLOCKS], vec![from]);
    while let Some(block) = work.pop() {
        if Some(block) != avoiding && !std::mem::replace(&mut seen[block.index()], true) {
            work.extend(&func[block].succs);
        }
    }
    seen[to.index()]
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    let (mut dom, mut loops) = (Dominators::default(), Loops::default());
    for seed in 0..3000u64 {
        let func = graph(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        dom.compute(&func);
        loops.compute(&func, &dom);
        for &block in dom.rpo() {
            let mut depth = 0;
            for &above in dom.rpo() {
                let dominates = !reaches(&func, Block::ENTRY, block, Some(above));
                assert_eq!(
                    dom.dominates(above, block),
                    dominates,
                    "seed {seed}: {above} over {block}"
                );
                let mut latches =
                    func[above].preds.iter().filter(|&&pred| dom.dominates(above, pred));
                depth += u32::from(
                    latches
                        .any(|&latch| block == above || reaches(&func, block, latch, Some(above))),
                );
            }
            assert_eq!(loops.depth(block), depth, "seed {seed}: {block}");
        }
    }
}

#[test]
fn verifier_rejects_a_use_beside_its_definition() {
    let mut code = Builder::default();
    code.start(Pos::NONE);
    let (condition, arm, join) =
        (code.push(Op::Param(0), Type::BOOL, &[]), code.block(), code.block());
    code.branch(condition, Likely::Unknown, arm, join);
    code.enter(arm);
    let opposite = code.push(Op::Not, Type::BOOL, &[condition]);
    code.enter(join);
    code.terminate(Op::Return, &[opposite], &[]);
    assert_eq!(
        verify(&code.func).unwrap_err(),
        "b2: v4 (Return) uses v2, which does not dominate it"
    );
}
