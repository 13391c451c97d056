//! Checks `//go:nowritebarrier` and `//go:nowritebarrierrec`, which mark code that runs where the
//! collector's write barrier cannot.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tuco_base::{Diagnostic, Pos};
use tuco_ir::Pragmas;
use tuco_obj::{Abi, Sym, Symbols};
use tuco_ssa::{CallTarget, Func, Op, Value};

/// What the check needs to know about one compiled procedure.
pub(crate) struct BarrierFacts {
    pub sym: Sym,
    pub pragmas: Pragmas,
    pub first_barrier: Option<Pos>,
    pub callees: Vec<Sym>,
}

/// The functions that `func` calls directly, or hands to `runtime.systemstack`.
pub(crate) fn callees(func: &Func, symbols: &Symbols) -> Vec<Sym> {
    let code_of = |value: Value| match func[value].op {
        Op::SymAddr(sym) if symbols.abi(sym) == Abi::Internal => Some(sym),
        Op::SymAddr(sym) => symbols.name(sym).strip_suffix("·f").map(|code| symbols.func(code)),
        _ => None,
    };
    let mut callees = Vec::new();
    // A closure is built, or passed on the stack, just before the call that takes it.
    let mut last_stored = None;
    for &value in func.blocks.values().iter().flat_map(|block| &block.insts) {
        let args = func.args(value);
        match func[value].op {
            Op::Store { offset: 0, .. } => last_stored = code_of(args[1]).or(last_stored),
            Op::Call(call) => match func.calls[call].target {
                CallTarget::Static(callee) if symbols.name(callee) == "runtime.systemstack" => {
                    callees.extend(
                        args.first().and_then(|&closure| code_of(closure)).or(last_stored.take()),
                    );
                }
                CallTarget::Static(callee) => callees.push(callee),
                _ => {}
            },
            _ => {}
        }
    }
    callees
}

pub(crate) fn check(procs: &[BarrierFacts], symbols: &Symbols) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for proc in procs.iter().filter(|proc| proc.pragmas.contains(Pragmas::NOWRITEBARRIER)) {
        errors
            .extend(proc.first_barrier.map(|pos| Diagnostic::new(pos, "write barrier prohibited")));
    }
    let by_symbol: FxHashMap<Sym, &BarrierFacts> =
        procs.iter().map(|proc| (proc.sym, proc)).collect();
    let mut queue: VecDeque<_> =
        procs.iter().filter(|proc| proc.pragmas.contains(Pragmas::NOWRITEBARRIERREC)).collect();
    let mut callers: FxHashMap<Sym, Option<Sym>> =
        queue.iter().map(|proc| (proc.sym, None)).collect();
    while let Some(proc) = queue.pop_front() {
        if proc.pragmas.contains(Pragmas::YESWRITEBARRIERREC) {
            continue;
        }
        if let Some(pos) = proc.first_barrier {
            if !proc.pragmas.contains(Pragmas::NOWRITEBARRIER) {
                let chain = std::iter::successors(callers[&proc.sym], |caller| callers[caller]);
                let chain: String =
                    chain.map(|caller| format!("\n\tcalled by {}", symbols.name(caller))).collect();
                errors.push(Diagnostic::new(
                    pos,
                    format!(
                        "write barrier prohibited by caller; {}{chain}",
                        symbols.name(proc.sym)
                    ),
                ));
            }
            continue;
        }
        for callee in proc.callees.iter().filter_map(|callee| by_symbol.get(callee)) {
            callers.entry(callee.sym).or_insert_with(|| {
                queue.push_back(callee);
                Some(proc.sym)
            });
        }
    }
    errors
}
