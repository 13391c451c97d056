//! The adapters between Go's calls and the host's, for `//go:wasmimport` and `//go:wasmexport`.
//!
//! While the host runs, the global SP points at the pc that the innermost Go function was to return
//! to. If the host calls back, Go goes on below that, and the stack may move.

use tuco_asm_wasm::Mnemonic::*;
use tuco_asm_wasm::{Function, RETURN_PC, SP, Writer};
use tuco_backend::{Crossing, HostFunction};
use tuco_obj::{Abi, Sym, Symbols};
use tuco_platform::wasm::{self, GO_PARAMS, GO_RESULTS, Import, ValueType};
use tuco_ssa::{RegisterParam, Type};

use crate::routines::Builder;
use crate::{PC_SIZE, types};

pub fn adapter(host: &HostFunction, symbols: &Symbols) -> Function {
    let mut builder = Builder::new(host.sym, host.loc, symbols);
    match host.crossing {
        Crossing::Import { module, name, takes_sp } => builder.import(host, module, name, takes_sp),
        Crossing::Export(callee) => builder.export(host, callee),
    }
    builder.finish()
}

/// The host's pointers have 32 bits.
fn seen_by_host(ty: Type) -> Type {
    if ty == Type::Ptr { Type::I32 } else { ty }
}

fn host_types(scalars: &[RegisterParam]) -> Vec<ValueType> {
    scalars.iter().map(|scalar| types::held_as(seen_by_host(scalar.ty))).collect()
}

impl Builder<'_> {
    /// `start` is how far the arguments lie above the global SP.
    fn load_for_host(&mut self, scalars: &[RegisterParam], start: u32) {
        for scalar in scalars {
            self.with(GlobalGet, wasm::SP);
            self.with(types::load(seen_by_host(scalar.ty)), start + scalar.home);
        }
    }

    fn store_from_host(&mut self, local: u32, scalar: RegisterParam, start: u32) {
        self.with(GlobalGet, wasm::SP);
        self.get(local);
        if scalar.ty == Type::Ptr {
            self.op(I64ExtendI32U);
        }
        self.with(types::store(scalar.ty), start + scalar.home);
    }

    fn move_global_sp(&mut self, amount: i32) {
        self.with(GlobalGet, wasm::SP);
        self.add_constant(amount);
        self.with(GlobalSet, wasm::SP);
    }

    fn import(&mut self, host: &HostFunction, module: &str, name: &str, takes_sp: bool) {
        self.declare(GO_PARAMS, GO_RESULTS);
        self.function.args_size = host.args_size as i32;
        self.get(SP);
        self.add_constant(-PC_SIZE);
        self.with(LocalTee, SP);
        self.get(RETURN_PC);
        self.with(I64Store, 0);
        self.get(SP);
        self.with(GlobalSet, wasm::SP);

        let mut import = Import {
            module,
            name,
            params: host_types(&host.params),
            results: host_types(&host.results),
        };
        if takes_sp {
            import.params = vec![ValueType::I32];
            self.get(SP);
        }
        self.load_for_host(&host.params, PC_SIZE as u32);
        self.call(self.symbols.func(&import.symbol()));

        if let ([ty], &[result]) = (&import.results[..], &host.results[..]) {
            let local = GO_PARAMS.len() as u32;
            self.locals(*ty, 1);
            self.set(local);
            self.store_from_host(local, result, PC_SIZE as u32);
        }
        self.with(GlobalGet, wasm::SP);
        self.add_constant(PC_SIZE);
    }

    /// If the callee unwinds, the runtime's loop runs goroutines until it returns to this frame.
    fn export(&mut self, host: &HostFunction, callee: Sym) {
        let assembly = |name| self.symbols.named(name, Abi::Abi0);
        let (complain, run) =
            (assembly("runtime.notInitialized"), assembly("wasm_pc_f_loop_export"));
        let (size, returned_sp) = (host.args_size as i32, host.params.len() as u32);
        self.declare(&host_types(&host.params), &host_types(&host.results));
        self.locals(ValueType::I32, 1);
        self.with(GlobalGet, wasm::SP);
        self.ops(&[I32Eqz, If]);
        self.call(complain);
        self.op(End);

        self.describe_frame(size);
        self.move_global_sp(-size);
        (0..).zip(&host.params).for_each(|(local, &param)| self.store_from_host(local, param, 0));
        self.with(GlobalGet, wasm::SP);
        self.own_return_pc();
        self.call(callee);
        self.with(LocalTee, returned_sp);
        self.op(If);
        self.get(returned_sp);
        self.with(GlobalSet, wasm::SP);
        self.op(Else);
        self.own_return_pc();
        self.function_number();
        self.call(run);
        self.op(End);

        self.load_for_host(&host.results, 0);
        self.move_global_sp(size);
    }
}
