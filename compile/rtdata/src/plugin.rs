//! The tables by which `plugin.Open` learns what a plugin's main package offers.

use tuco_ir::{FuncId, FuncKey, Package};
use tuco_obj::{Definition, Reloc, SymFlags, SymKind};
use tuco_platform::layout::descriptor::name;

use crate::Catalog;

impl Catalog<'_> {
    /// The name and type of each exported function and variable, and a list that keeps them alive.
    /// A variable is offered as a pointer. `funcs` leaves out generic functions.
    pub fn plugin_tables(&self, package: &Package, funcs: &[FuncId]) -> [Definition; 2] {
        let types = self.types;
        let mut offers = Vec::new();
        for &func in funcs {
            if let &FuncKey::Declared(object, _) = self.program.funcs.key(func)
                && types.receiver_type(object).is_none()
                && types.object(object).exported
            {
                offers.push((object, types.type_of(object), self.func_symbol(func)));
            }
        }
        for &variable in package.variables.iter().filter(|&&it| types.object(it).exported) {
            let pointer = types.pointer(types.type_of(variable));
            offers.push((variable, pointer, self.global_symbol(variable)));
        }

        let [mut table, mut list] = ["go:plugin.tabs", "go:plugin.exports"]
            .map(|name| Definition::new(self.symbols.data(name), SymKind::Rodata));
        for (object, ty, sym) in offers {
            let name = self.encoded_name(name::EXPORTED, types.object_name(object), b"", None);
            let descriptor = self.type_symbol(ty);
            self.symbols.mark(descriptor, SymFlags::USED_IN_IFACE);
            table.write_reloc(Reloc::section_offset(table.size as u32, name));
            table.write_reloc(Reloc::section_offset(table.size as u32, descriptor));
            list.write_reloc(Reloc::addr(list.size as u32, sym, 0));
        }
        [table, list]
    }
}
