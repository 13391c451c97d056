//! Replaces values without use lists: the old value becomes a `Copy` that no block lists, and a
//! later sweep over the operands looks through it.

use smallvec::SmallVec;
use tuco_ssa::{Block, Dominators, Func, Op, Type, Value};

/// Whether `value` merely stands for another. A copy that changes the type hides or reveals a
/// pointer, and does not.
#[inline]
pub(crate) fn is_alias(func: &Func, value: Value) -> bool {
    matches!(func[value].op, Op::Copy) && func[func.arg(value, 0)].ty == func[value].ty
}

/// What `value` stands for.
#[inline]
pub(crate) fn resolve(func: &Func, mut value: Value) -> Value {
    while is_alias(func, value) {
        value = func.arg(value, 0);
    }
    value
}

/// The caller takes `value` out of its block, and sees that its uses are resolved.
#[inline]
pub(crate) fn alias(func: &mut Func, value: Value, replacement: Value) {
    func.redefine(value, Op::Copy, &[replacement]);
}

#[inline]
pub(crate) fn resolve_args(func: &mut Func, value: Value) {
    if func.args(value).iter().any(|&arg| matches!(func[arg].op, Op::Copy)) {
        resolve_copied_args(func, value);
    }
}

/// Also shortens the chains of aliases that it follows.
fn resolve_copied_args(func: &mut Func, value: Value) {
    let args = func[value].args;
    for index in 0..args.len() {
        let mut arg = func.operands[args][index];
        let target = resolve(func, arg);
        func.operands[args][index] = target;
        while arg != target {
            arg = std::mem::replace(&mut func.args_mut(arg)[0], target);
        }
    }
}

/// Resolves every operand, and takes aliases out of their blocks.
pub(crate) fn resolve_all(func: &mut Func) {
    for block in func.blocks.ids() {
        retain(func, block, |func, value| {
            resolve_args(func, value);
            !is_alias(func, value)
        });
    }
}

/// Keeps the instructions of `block` that `keep` accepts. It sees the block as empty.
#[inline]
pub(crate) fn retain(
    func: &mut Func,
    block: Block,
    mut keep: impl FnMut(&mut Func, Value) -> bool,
) {
    let mut insts = std::mem::take(&mut func[block].insts);
    insts.retain(|&value| keep(func, value));
    func[block].insts = insts;
}

/// The one value that `phi` merges with itself, if that is all it does.
pub(crate) fn sole_operand(func: &Func, phi: Value) -> Option<Value> {
    let mut operands = func.args(phi).iter().copied().filter(|&operand| operand != phi);
    let first = operands.next()?;
    (func[first].ty == func[phi].ty && operands.all(|operand| operand == first)).then_some(first)
}

/// The one value that a few phis pass round among themselves, as they do the state of an inlined
/// range-over-func loop.
fn sole_source(func: &Func, phi: Value) -> Option<Value> {
    let (mut web, mut source, mut next) = (SmallVec::<[Value; 6]>::from_slice(&[phi]), None, 0);
    while let Some(&member) = web.get(next) {
        for operand in func.args(member).iter().map(|&operand| resolve(func, operand)) {
            match func[operand].op {
                Op::Phi if web.contains(&operand) => {}
                Op::Phi if web.len() < web.inline_size() => web.push(operand),
                _ if *source.get_or_insert(operand) == operand => {}
                _ => return None,
            }
        }
        next += 1;
    }
    source.filter(|&source| func[source].ty == func[phi].ty)
}

/// Turns trivial phis into aliases, and says whether there were any. `dom` holds the present block
/// order.
pub(crate) fn alias_trivial_phis(func: &mut Func, dom: &Dominators) -> bool {
    /// Each sweep settles one more level of loop nesting.
    const MAX_SWEEPS: usize = 8;
    let mut sweep = || {
        let mut found = false;
        for &block in dom.rpo() {
            let mut kept = 0;
            let count = func.phis(block).len();
            for index in 0..count {
                let phi = func[block].insts[index];
                resolve_args(func, phi);
                if let Some(operand) = sole_operand(func, phi).or_else(|| sole_source(func, phi)) {
                    alias(func, phi, operand);
                } else {
                    func[block].insts[kept] = phi;
                    kept += 1;
                }
            }
            if kept < count {
                func[block].insts.drain(kept..count);
                found = true;
            }
        }
        found
    };
    (0..MAX_SWEEPS).take_while(|_| sweep()).count() > 0
}

/// Puts values at the top of a root block, after its inputs.
pub(crate) fn insert_in_root(
    func: &mut Func,
    root: Block,
    values: impl IntoIterator<Item = Value>,
) {
    let at = func[root]
        .insts
        .iter()
        .take_while(|&&value| matches!(func[value].op, Op::Param(_) | Op::Context))
        .count();
    func[root].insts.splice(at..at, values);
}

/// Makes instructions at one source position, and lists them.
pub(crate) struct Emitter<'a> {
    pub func: &'a mut Func,
    pub out: &'a mut Vec<Value>,
    pub pos: tuco_base::Pos,
}

impl Emitter<'_> {
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_inst(op, ty, args, self.pos);
        self.out.push(value);
        value
    }

    /// `op` of `x` and a constant, where 0 changes nothing.
    pub fn with_constant(&mut self, op: Op, x: Value, constant: i64) -> Value {
        if constant == 0 {
            return x;
        }
        let constant = self.emit(Op::Const(constant), Type::I64, &[]);
        self.emit(op, self.func[x].ty, &[x, constant])
    }
}
