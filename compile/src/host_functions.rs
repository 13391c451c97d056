//! Describes to the back end the functions that a WebAssembly host defines or calls.

use tuco_asm_core::Loc;
use tuco_backend::{Crossing, HostFunction};
use tuco_ir::{FuncId, HostName};
use tuco_platform::frame::STACK_SMALL;
use tuco_platform::wasm::EXPORT_PREFIX;
use tuco_ssagen::{Context, Generator, HostSignature};

/// The host's functions in this module read their arguments from Go's stack, so any type will do.
const STACK_MODULE: &str = "gojs";

pub(crate) fn describe<'a>(
    cx: &Context<'_>,
    generator: &mut Generator,
    func: FuncId,
    name: &'a HostName,
    loc: Loc,
) -> Result<HostFunction<'a>, Vec<String>> {
    let own = cx.catalog.func_symbol(func);
    let mut signature = generator.host_signature(cx, func);
    let (sym, crossing, directive) = match &name.module {
        Some(module) => {
            let takes_sp = module == STACK_MODULE;
            if takes_sp {
                signature = HostSignature { args_size: signature.args_size, ..Default::default() };
            }
            (own, Crossing::Import { module, name: &name.name, takes_sp }, "go:wasmimport")
        }
        None => {
            let sym = cx.symbols.func(&format!("{EXPORT_PREFIX}{}", name.name));
            (sym, Crossing::Export(own), "go:wasmexport")
        }
    };

    let HostSignature { params, results, args_size, problems } = signature;
    let mut problems: Vec<_> = problems.iter().map(|it| format!("{directive}: {it}")).collect();
    // The adapter has no stack check.
    if name.module.is_none() && args_size > STACK_SMALL as u32 {
        problems.push("wasmexport function argument too large".into());
    }
    let host = HostFunction { sym, loc, crossing, params, results, args_size };
    if problems.is_empty() { Ok(host) } else { Err(problems) }
}
