//! Package-level variables, and the unnamed ones that their initial values point to.

use tuco_ir::Pragmas;
use tuco_obj::{Abi, Definition, Sym, SymKind};
use tuco_types::{ObjectId, TypeId, TypeKind};

use crate::Catalog;
use crate::catalog::Debt;
use crate::image::Image;

impl Catalog<'_> {
    /// The symbol of a package-level variable.
    pub fn global_symbol(&self, variable: ObjectId) -> Sym {
        self.global_symbols.get_or(variable, || {
            let mut name = String::with_capacity(48);
            self.write_object_name(&mut name, variable, &[]);
            let sym = self.symbols.data(&name);
            self.mark_own_linkname(sym, variable);
            // A variable may be linknamed to the package's init task, which has a definition of its
            // own.
            let is_task =
                name.ends_with("..inittask") && sym == self.init_task_symbol(self.program.package);
            let is_own = self.types.object(variable).package == Some(self.program.package);
            if is_own && self.has_variables() && !is_task {
                self.owe(sym, Debt::Variable(variable));
            }
            sym
        })
    }

    /// The linker picks the alignment, by size: assembly counts on that for vector operands.
    pub(crate) fn variable(&self, sym: Sym, variable: ObjectId) -> Definition {
        let ty = self.types.type_of(variable);
        let image = self.images.lock().remove(&variable).unwrap_or_default();
        let definition = self.writable(sym, ty, image);
        if !self.program.linkage(variable).pragmas.contains(Pragmas::COVERAGE) {
            return Definition { go_type: Some(self.type_symbol(ty)), ..definition };
        }

        // The runtime reads all the arrays of counters as one.
        let kind = match self.types.kind(ty) {
            TypeKind::Array { .. } => SymKind::CoverageCounter,
            _ => SymKind::CoverageAuxVar,
        };
        Definition { kind, align: self.types.align_of(ty) as u32, ..definition }
    }

    /// A writable variable that only this object can name. `suffix` follows the package's prefix.
    pub(crate) fn unnamed_variable(&self, suffix: &str, ty: TypeId, image: Image) -> Sym {
        let mut name = String::with_capacity(48);
        self.write_prefix(&mut name, self.program.package);
        let sym = self.symbols.file_local(&(name + suffix), Abi::Abi0);
        self.owe_definition(Definition {
            go_type: self.types.has_pointers(ty).then(|| self.layout_symbol(ty)),
            align: self.types.align_of(ty) as u32,
            ..self.writable(sym, ty, image)
        })
    }

    fn writable(&self, sym: Sym, ty: TypeId, image: Image) -> Definition {
        let kind = match (self.types.has_pointers(ty), image.data.is_empty()) {
            (true, true) => SymKind::Bss,
            (true, false) => SymKind::Data,
            (false, true) => SymKind::NoptrBss,
            (false, false) => SymKind::NoptrData,
        };
        let size = self.types.size_of(ty);
        Definition { size, relocs: image.relocs, ..Definition::with_data(sym, kind, image.data) }
    }
}
