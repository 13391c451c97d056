//! Checks that a function is well formed. In its reachable blocks:
//!
//! - phis come first, results follow their instruction, and exactly one terminator comes last;
//! - predecessors and successors mirror each other, without double edges, and no edge leads to a
//!   root;
//! - an instruction is listed once, and its definition dominates its uses;
//! - each operation has the number and types of operands that it needs, and constants are in their
//!   one form.

use tuco_base::IdVec;

use crate::{Block, Dominators, Func, Op, Type, Value};

/// Says what is wrong with `func`, if anything.
pub fn verify(func: &Func) -> Result<(), String> {
    let mut dom = Dominators::default();
    dom.compute(func);
    let mut places = IdVec::filled(func.insts.len(), None);
    for &block in dom.rpo() {
        check_block(func, block).map_err(|problem| format!("{block}: {problem}"))?;
        for (index, &value) in func[block].insts.iter().enumerate() {
            if places[value].replace((block, index)).is_some() {
                return Err(format!("{value} is listed twice"));
            }
        }
    }
    for &block in dom.rpo() {
        for (index, &value) in func[block].insts.iter().enumerate() {
            let op = func[value].op;
            for (number, &arg) in func.args(value).iter().enumerate() {
                let used = if op == Op::Phi {
                    (func[block].preds[number], usize::MAX)
                } else {
                    (block, index)
                };
                let reaches = |(home, at)| {
                    if home == used.0 { at < used.1 } else { dom.dominates(home, used.0) }
                };
                if dom.is_reachable(used.0) && !places[arg].is_some_and(reaches) {
                    return Err(format!(
                        "{block}: {value} ({op:?}) uses {arg}, which does not dominate it"
                    ));
                }
            }
            let types: Vec<Type> = func.args(value).iter().map(|&arg| func[arg].ty).collect();
            if !is_well_typed(func, value, &types) {
                return Err(format!(
                    "{block}: {value} ({op:?}) cannot give {:?} from {types:?}",
                    func[value].ty
                ));
            }
        }
    }
    Ok(())
}

fn check_block(func: &Func, block: Block) -> Result<(), String> {
    let data = &func[block];
    let Some((&last, body)) =
        data.insts.split_last().filter(|(last, _)| func[**last].op.is_terminator())
    else {
        return Err("no terminator".into());
    };
    let phis = func.phis(block).len();
    for (index, &value) in body.iter().enumerate() {
        let in_place = match func[value].op {
            Op::Phi => index < phis && func.args(value).len() == data.preds.len(),
            Op::Param(_) | Op::Context => block == Block::ENTRY,
            Op::Result(_) => {
                let before =
                    body[..index].iter().rfind(|&&other| !matches!(func[other].op, Op::Result(_)));
                before.is_some_and(|&before| {
                    func.args(value) == [before] && func[before].op.has_results()
                })
            }
            op => !op.is_terminator(),
        };
        if !in_place {
            return Err(format!(
                "{value} ({:?}) is out of place, or lacks operands",
                func[value].op
            ));
        }
    }
    let successors_fit = match func[last].op {
        Op::Jump => data.succs.len() == 1,
        Op::Branch(_) => data.succs.len() == 2,
        Op::JumpTable(table) => {
            func.tables[table].iter().all(|&entry| (entry as usize) < data.succs.len())
        }
        _ => data.succs.is_empty(),
    };
    if !successors_fit {
        return Err(format!("{:?} cannot lead to {:?}", func[last].op, data.succs));
    }
    if func.roots().any(|root| root == block) && !data.preds.is_empty() {
        return Err("an entry has predecessors".into());
    }
    let once = |blocks: &[Block]| blocks.iter().filter(|&&other| other == block).count() == 1;
    let bad_succ = data.succs.iter().find(|&&succ| !once(&func[succ].preds));
    match bad_succ.or(data.preds.iter().find(|&&pred| !once(&func[pred].succs))) {
        Some(other) => Err(format!("the edge that joins it to {other} is double or one-sided")),
        None => Ok(()),
    }
}

fn is_well_typed(func: &Func, value: Value, args: &[Type]) -> bool {
    use Op::*;
    let (op, ty) = (func[value].op, func[value].ty);
    let void = ty == Type::Void;
    let int = Type::is_integer;
    let word = |ty: Type| ty.is_like(Type::I64);
    let own = |types: &[Type]| !void && types.iter().all(|arg| arg.is_like(ty));
    let words = || args.iter().all(|&arg| word(arg));
    match (op, args) {
        (Result(_), [Type::Void]) => !void,
        _ if args.contains(&Type::Void) => false,
        (Const(bits), []) => ty.is_float() || int(ty) && ty.wrap(bits) == bits,
        (SymAddr(_) | SlotAddr(_) | ArgsAddr | Context | GetG | CallerPc | CallerSp, []) => {
            word(ty)
        }
        (Param(_), []) => !void,
        (Lanes(op, lane), _) => op.is_well_typed(lane, ty, args),
        (Phi, _) | (Copy | Neg, [_]) | (Add | Sub | Mul | Div, [_, _]) => own(args),
        (DivU | Rem | RemU | MulHigh | MulHighU | And | Or | Xor, [_, _]) => int(ty) && own(args),
        (Complement | ByteSwap, [_]) => int(ty) && own(args),
        (Shl | Shr | ShrU | RotateLeft, &[x, count]) => int(ty) && own(&[x]) && int(count),
        (AddPtr, [_, _]) | (PtrCast, [_]) => word(ty) && words(),
        (Compare(_), &[x, y]) => ty == Type::BOOL && x.is_like(y),
        (Not, [Type::I8]) => ty == Type::BOOL,
        (Select, [Type::I8, _, _]) => int(ty) && own(&args[1..]),
        (SignExtend | ZeroExtend, &[x]) => int(ty) && int(x) && x.size() < ty.size(),
        (Truncate, &[x]) => int(ty) && int(x) && x.size() > ty.size(),
        (IntToFloat, &[x]) => ty.is_float() && int(x) && x.size() >= 4,
        (UnsignedToFloat, &[x]) => ty.is_float() && x == Type::I64,
        (FloatToUnsigned, &[x]) => x.is_float() && ty == Type::I64,
        (FloatToInt, &[x]) => x.is_float() && int(ty) && ty.size() >= 4,
        (FloatToFloat, &[x]) => x.is_float() && ty.is_float(),
        (Bitcast, &[x]) => x.size() == ty.size() && x.is_float() != ty.is_float(),
        (TrailingZeros | BitLen | PopCount, &[x]) => ty == Type::I64 && int(x) && x.size() >= 4,
        (Sqrt | Round(_), [_]) | (Fma, [_, _, _]) => ty.is_float() && own(args),
        (MulWide, [_, _]) | (DivWide | AddCarry | SubBorrow, [_, _, _]) => void && words(),
        (Load { .. } | AtomicLoad, [_]) => !void && words(),
        (Store { ty: stored, .. }, &[address, x]) => void && word(address) && x.is_like(stored),
        (AtomicSwap | AtomicAdd | AtomicAnd | AtomicOr, &[address, x]) => {
            word(address) && (void || own(&[x]))
        }
        (AtomicCompareSwap, &[address, old, new]) => {
            ty == Type::BOOL && word(address) && old.is_like(new)
        }
        (Move(_) | BoundsCheck { .. }, [_, _])
        | (BulkBarrier(_) | AssumeLength | RaceCheck { .. }, [_] | [_, _]) => void && words(),
        (Zero(_) | Prefetch { .. } | NilCheck | JumpTable(_), [_]) => void && words(),
        (Barrier { new }, _) => {
            void && words() && (usize::from(new).max(1)..=8).contains(&args.len())
        }
        (Check(_) | Branch(_), [Type::I8]) | (KeepAlive, [_]) | (Return | TailCall(_), _) => void,
        (IndirectTailCall, [Type::I64, ..]) => void,
        (Mark { .. }, []) => void,
        (SlotInit(_) | SlotReady(_) | BarrierEnd | EndWideVectors | Jump | Unreachable, []) => void,
        (Call(call), _) => void && args.len() >= func.calls[call].target.leading_operands(),
        _ => false,
    }
}
