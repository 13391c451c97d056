//! Checks `//go:nowritebarrier` and `//go:nowritebarrierrec`, which mark code that runs where the collector's
//! write barrier cannot.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tuco_base::{Diagnostic, Pos};
use tuco_ir::Pragmas;
use tuco_obj::{Sym, Symbols};
use tuco_ssa::{CallTarget, Func, Op};

/// What the check needs to know about one compiled procedure.
pub(crate) struct BarrierFacts {
    pub sym: Sym,
    pub pragmas: Pragmas,
    pub first_barrier: Option<Pos>,
    pub callees: Vec<Sym>,
}

/// The functions that `func` calls directly, or hands to `runtime.systemstack`.
pub(crate) fn callees(func: &Func, symbols: &Symbols) -> Vec<Sym> {
    let values = func.blocks.values().iter().flat_map(|block| &block.insts);
    let mut callees = Vec::new();
    let mut last_closure = None;
    for &value in values {
        match func[value].op {
            Op::Store { offset: 0, .. } => {
                if let Op::SymAddr(sym) = func[func.args(value)[1]].op {
                    last_closure = match symbols.name(sym).strip_suffix("·f") {
                        Some(code) => Some(symbols.func(code)),
                        None => Some(sym).filter(|&sym| symbols.abi(sym) == tuco_obj::Abi::Internal).or(last_closure),
                    };
                }
            }
            Op::Call(call) => {
                if let CallTarget::Static(callee) = func.calls[call].target {
                    let runs_closure = symbols.name(callee) == "runtime.systemstack";
                    callees.extend(if runs_closure { last_closure.take() } else { Some(callee) });
                }
            }
            _ => {}
        }
    }
    callees
}

pub(crate) fn check(procs: &[BarrierFacts], symbols: &Symbols) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for proc in procs.iter().filter(|proc| proc.pragmas.contains(Pragmas::NOWRITEBARRIER)) {
        errors.extend(proc.first_barrier.map(|pos| Diagnostic::new(pos, "write barrier prohibited")));
    }
    let by_symbol: FxHashMap<Sym, &BarrierFacts> = procs.iter().map(|proc| (proc.sym, proc)).collect();
    let mut queue: VecDeque<_> =
        procs.iter().filter(|proc| proc.pragmas.contains(Pragmas::NOWRITEBARRIERREC)).collect();
    let mut callers: FxHashMap<Sym, Option<Sym>> = queue.iter().map(|proc| (proc.sym, None)).collect();
    while let Some(proc) = queue.pop_front() {
        if proc.pragmas.contains(Pragmas::YESWRITEBARRIERREC) {
            continue;
        }
        if let Some(pos) = proc.first_barrier {
            if !proc.pragmas.contains(Pragmas::NOWRITEBARRIER) {
                let chain = std::iter::successors(callers[&proc.sym], |caller| callers[caller]);
                let chain: String = chain.map(|caller| format!("\n\tcalled by {}", symbols.name(caller))).collect();
                errors.push(Diagnostic::new(
                    pos,
                    format!("write barrier prohibited by caller; {}{chain}", symbols.name(proc.sym)),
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
