//! Reads the form that `Func::display` prints. Values may have any names, and predecessors, which
//! order phi operands, may be left out where there are no phis.

use std::collections::HashMap;

use tuco_base::Pos;
use tuco_obj::{Abi, Symbols};
use tuco_ssa::{
    Block, Bounds, CallData, CallTarget, Cond, Func, Likely, Op, Shape, Slot, SlotData, SlotHome,
    Type, Value,
};

#[rustfmt::skip]
const PLAIN_OPS: &[Op] = {
    use Op::*;
    &[
        ArgsAddr, Phi, Copy, Add, Sub, Mul, Div, Neg, DivU, Rem, RemU, And, Or, Xor, Shl, Shr, ShrU, AddPtr, Not,
        Select, SignExtend, ZeroExtend, Truncate, PtrCast, AtomicLoad, NilCheck, AssumeLength, Jump, Return,
    ]
};
const TYPES: &[Type] =
    &[Type::I8, Type::I16, Type::I32, Type::I64, Type::Ptr, Type::F32, Type::F64];
const CONDS: &[Cond] = &[Cond::Eq, Cond::Ne, Cond::Lt, Cond::Le, Cond::LtU, Cond::LeU];

fn named<T: Copy + std::fmt::Debug>(choices: &[T], name: &str) -> T {
    *choices
        .iter()
        .find(|choice| format!("{choice:?}") == name)
        .unwrap_or_else(|| panic!("unknown name {name}"))
}

fn number(text: &str) -> i64 {
    match text.strip_prefix("0b") {
        Some(binary) => i64::from_str_radix(binary, 2).unwrap(),
        None => text.trim_matches(|c: char| !c.is_ascii_digit() && c != '-').parse().unwrap(),
    }
}

fn block(func: &mut Func, name: &str) -> Block {
    while func.blocks.len() <= number(name) as usize {
        func.add_block();
    }
    Block::new(number(name) as usize)
}

pub fn function(text: &str, symbols: &Symbols) -> Func {
    let (mut func, mut current) = (Func::default(), Block::ENTRY);
    let (mut names, mut operands) = (HashMap::<&str, Value>::new(), Vec::new());
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"))
    {
        let words: Vec<&str> = line.split(' ').collect();
        if words[0].starts_with("slot") {
            let pointers = words[2..].iter().map(|word| number(word) as usize).collect();
            let (size, home) = (number(words[1]) as u32, SlotHome::Frame);
            func.slots.push(SlotData { size, align: 8, pointers, home, pinned: false });
        } else if words[0].ends_with(':') {
            current = block(&mut func, words[0]);
            func[current].preds = words.iter().skip(2).map(|name| block(&mut func, name)).collect();
        } else {
            let (result, rest) =
                if words.get(1) == Some(&"=") { (words[0], &words[2..]) } else { ("", &words[..]) };
            let (name, ty) = result
                .split_once(':')
                .map_or((result, Type::Void), |(name, ty)| (name, named(TYPES, ty)));
            let (op, mut lists) =
                (operation(&mut func, symbols, rest[0]), rest[1..].split(|&word| word == "->"));
            let value = func.add_inst(op, ty, &[], Pos::NONE);
            func[current].insts.push(value);
            names.insert(name, value);
            operands.push((value, lists.next().unwrap().to_vec()));
            func[current].succs = lists.flatten().map(|name| block(&mut func, name)).collect();
        }
    }
    for (value, args) in operands {
        func[value].args = func.operands.add(args.iter().map(|name| names[name]));
    }
    for pred in func.blocks.ids() {
        for succ in func[pred].succs.clone() {
            if !func[succ].preds.contains(&pred) {
                func[succ].preds.push(pred);
            }
        }
    }
    func
}

fn operation(func: &mut Func, symbols: &Symbols, word: &str) -> Op {
    let (name, inside) = word.trim_end_matches(']').split_once('[').unwrap_or((word, ""));
    let (first, second) = inside.split_once(',').unwrap_or((inside, "0"));
    match name {
        "Const" => Op::Const(number(first)),
        "Param" => Op::Param(number(first) as u8),
        "Result" => Op::Result(number(first) as u8),
        "SymAddr" if first.starts_with('"') => {
            Op::SymAddr(symbols.string(first.trim_matches('"').as_bytes()))
        }
        "SymAddr" => Op::SymAddr(symbols.data(first)),
        "SlotAddr" => Op::SlotAddr(Slot::new(number(first) as usize)),
        "SlotInit" => Op::SlotInit(Slot::new(number(first) as usize)),
        "Compare" => Op::Compare(named(CONDS, first)),
        "Load" => Op::Load { offset: number(first) as i32 },
        "Store" => Op::Store { ty: named(TYPES, first), offset: number(second) as i32 },
        "BoundsCheck" => Op::BoundsCheck {
            kind: named(&[Bounds::Index, Bounds::SliceCap, Bounds::SliceLow], first),
            signed: true,
        },
        "Branch" => Op::Branch(Likely::Unknown),
        "Call" => {
            let target = CallTarget::Static(symbols.func(first));
            Op::Call(func.calls.push(CallData { target, abi: Abi::Internal, args_size: 0 }))
        }
        "Move" | "Zero" => {
            let (size, pointers) = (number(first) as u64, number(second) as u64);
            let descriptor = (pointers != 0).then(|| symbols.data("type:T"));
            let shape = func.shapes.push(Shape { size, descriptor, pointers });
            if name == "Move" { Op::Move(shape) } else { Op::Zero(shape) }
        }
        _ => named(PLAIN_OPS, name),
    }
}
