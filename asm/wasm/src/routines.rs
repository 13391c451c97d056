//! The functions of Go's library that are plain WebAssembly, which only their names tell. R0 and
//! the registers after it are their parameters, and then their other locals.

use tuco_platform::wasm::ValueType::{self, *};

#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub params: &'static [ValueType],
    pub results: &'static [ValueType],
    /// The type of the registers that are not parameters.
    pub rest: ValueType,
}

pub(crate) fn find(name: &str) -> Option<Routine> {
    let is_barrier = |name: &str| {
        name.strip_prefix("runtime.gcWriteBarrier").is_some_and(|count| count.len() == 1)
    };
    let (params, results, rest): (&[_], &[_], _) = match name {
        "_rt0_wasm_js" | "_rt0_wasm_wasip1" | "_rt0_wasm_wasip1_lib" => (&[], &[], I64),
        "wasm_export_resume" | "wasm_pc_f_loop" | "runtime.notInitialized" => (&[], &[], I64),
        "wasm_export_run" => (&[I32, I32], &[], I64),
        "wasm_export_getsp" => (&[], &[I32], I64),
        "wasm_pc_f_loop_export" => (&[I32], &[], I32),
        "runtime.wasmDiv" => (&[I64, I64], &[I64], I64),
        "gcWriteBarrier" => (&[I64], &[I64], I64),
        _ if is_barrier(name) => (&[], &[I64], I64),
        "memeqbody" => (&[I64; 3], &[I64], I64),
        "cmpbody" => (&[I64; 4], &[I64], I64),
        "memcmp" | "memchr" => (&[I32; 3], &[I32], I32),
        _ => return None,
    };
    Some(Routine { params, results, rest })
}
