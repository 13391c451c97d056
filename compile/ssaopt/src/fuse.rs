//! Fuses a floating-point product into the sum that uses it, in the cases where gc does.
//!
//! A conversion of a float to its own type rounds, and so forbids that. Here it has done its job,
//! and goes.

use tuco_ssa::{Func, Op};

use crate::{Optimizer, Options, Work, edit};

pub(crate) fn run(func: &mut Func, _: &mut Optimizer, options: &Options) -> Work {
    if !options.has_fma {
        return Work::empty();
    }
    let floats = func.blocks.values().iter().flat_map(|block| &block.insts);
    let floats: Vec<_> = floats.copied().filter(|&value| func[value].ty.is_float()).collect();
    for &value in &floats {
        if let (Op::Add, &[x, y]) = (func[value].op, func.args(value))
            && let Some((product, addend)) =
                [(x, y), (y, x)].into_iter().find(|&(x, _)| matches!(func[x].op, Op::Mul))
        {
            func.redefine(value, Op::Fma, &[func.arg(product, 0), func.arg(product, 1), addend]);
        }
    }
    for &value in &floats {
        if matches!(func[value].op, Op::FloatToFloat)
            && func[func.arg(value, 0)].ty == func[value].ty
        {
            func[value].op = Op::Copy;
        }
    }
    edit::resolve_all(func);
    Work::DEAD_CODE.when(!floats.is_empty())
}
