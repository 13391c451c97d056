//! What a package's Go code owes its assembly: wrappers between the two ABIs, and descriptions of
//! arguments.

use rustc_hash::FxHashSet;
use tuco_base::Diagnostic;
use tuco_ir::{FuncId, FuncKey, Pragmas};
use tuco_obj::{Abi, Definition, Sym, SymFlags, SymKind, Symbols};
use tuco_ssagen::Generator;
use tuco_tool::{Context, ToolError};

/// The contents of a `-symabis` file. Each function is named by its ABIInternal symbol.
#[derive(Default)]
pub(crate) struct SymAbis {
    pub defined_abi0: FxHashSet<Sym>,
    defined_internal: FxHashSet<Sym>,
    used_abi0: FxHashSet<Sym>,
    /// The functions that C calls. It wants their own code, so they get no wrapper.
    pub exported_to_c: FxHashSet<Sym>,
}

impl SymAbis {
    pub fn read(file: &str, context: &Context, symbols: &Symbols) -> Result<Self, ToolError> {
        let mut abis = Self::default();
        for (line, number) in String::from_utf8_lossy(&context.read(file)?).lines().zip(1..) {
            let (set, name) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["def", name, "ABI0"] => (&mut abis.defined_abi0, name),
                ["def", name, "ABIInternal"] => (&mut abis.defined_internal, name),
                ["ref", name, "ABI0"] => (&mut abis.used_abi0, name),
                [] | ["ref", _, "ABIInternal"] => continue,
                [first, ..] if first.starts_with('#') => continue,
                _ => {
                    return Err(ToolError::file(
                        format!("{file}:{number}"),
                        "expected \"def|ref symbol ABI0|ABIInternal\"",
                    ));
                }
            };
            set.insert(symbols.func(name));
        }
        Ok(abis)
    }

    /// The ABI of the wrapper that a declared function needs, if any.
    pub fn wrapper_abi(
        &self,
        cx: &tuco_ssagen::Context<'_>,
        func: FuncId,
    ) -> Result<Option<Abi>, Diagnostic> {
        let FuncKey::Declared(object, _) = *cx.program.funcs.key(func) else { return Ok(None) };
        let (sym, linkage) = (cx.catalog.func_symbol(func), cx.program.linkage(object));
        let has_body = !linkage.pragmas.contains(Pragmas::BODYLESS);
        let in_assembly = self.defined_abi0.contains(&sym) || self.defined_internal.contains(&sym);
        if has_body && in_assembly {
            let types = cx.program.types;
            let message = format!("{} defined in both Go and assembly", types.object_name(object));
            return Err(Diagnostic::new(types.object(object).pos, message));
        }
        // Assembly in any package may call a function that has a linkname.
        let is_open = linkage.linkname.is_some()
            && (has_body || in_assembly)
            && !self.exported_to_c.contains(&sym);
        Ok(if self.defined_abi0.contains(&sym) {
            Some(Abi::Internal)
        } else {
            (is_open || self.used_abi0.contains(&sym)).then_some(Abi::Abi0)
        })
    }
}

/// The two symbols that the assembler makes an ABI0 function refer to.
pub(crate) fn argument_data(
    cx: &tuco_ssagen::Context<'_>,
    generator: &mut Generator,
    func: FuncId,
) -> [Definition; 2] {
    let (name, args) = (cx.catalog.func_name(func), generator.assembly_args(cx, func));
    [("args_stackmap", args.stack_map, 4), ("arginfo0", args.arg_info, 1)].map(
        |(suffix, data, align)| {
            let sym = cx.symbols.data(&format!("{name}.{suffix}"));
            let flags = SymFlags::LOCAL | SymFlags::LINKNAME | SymFlags::DUPOK;
            Definition { flags, align, ..Definition::with_data(sym, SymKind::Rodata, data) }
        },
    )
}
