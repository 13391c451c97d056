//! Spells a package's `//go:cgo_` directives for the linker, as gc does.

use rustc_hash::FxHashMap;
use tuco_ir::FuncId;
use tuco_rtdata::Catalog;

use crate::assembly::SymAbis;

/// The symbol that a directive makes visible to C, if it is of that kind.
pub(crate) fn exported_symbol(directive: &[String]) -> Option<&str> {
    directive[0].starts_with("cgo_export_").then(|| directive[1].as_str())
}

/// The line for the object's header. The export of one of `funcs` also says which ABI defines it.
pub(crate) fn header_line(
    directives: &[Vec<String>],
    funcs: &[FuncId],
    catalog: &Catalog<'_>,
    abis: &SymAbis,
) -> String {
    if directives.is_empty() {
        return String::new();
    }
    let symbols = funcs.iter().map(|&func| catalog.func_symbol(func));
    let by_name: FxHashMap<_, _> = symbols.map(|sym| (catalog.symbols.name(sym), sym)).collect();

    let complete = |directive: &Vec<String>| {
        let mut words = directive.clone();
        if let Some(sym) = exported_symbol(directive).and_then(|name| by_name.get(name)) {
            // The name for C is Go's unless another is given.
            words.resize(3, directive[1].clone());
            words.push(if abis.defined_abi0.contains(sym) { "ABI0" } else { "ABIInternal" }.into());
        }
        words
    };
    serde_json::Value::from_iter(directives.iter().map(complete)).to_string()
}
