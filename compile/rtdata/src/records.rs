//! Writable records that the runtime updates: init tasks, and the caches of type assertions.

use tuco_obj::{Definition, Reloc, RelocKind, Sym, SymKind};
use tuco_platform::layout::WORD;
use tuco_platform::runtime::EMPTY_TYPE_ASSERT_CACHE;
use tuco_types::{PackageId, TypeId};

use crate::Catalog;

impl Catalog<'_> {
    /// The record that has `funcs` run after the tasks of `imports`, which are the direct imports
    /// that have one. As with gc, a package that has neither has no task, and does not hold up
    /// those that import it.
    pub fn init_task(&self, imports: &[PackageId], funcs: &[Sym]) -> Option<Definition> {
        if imports.is_empty() && funcs.is_empty() && !matches!(self.own_path(), "main" | "runtime")
        {
            return None;
        }
        let mut task =
            Definition::new(self.init_task_symbol(self.program.package), SymKind::NoptrData);
        task.write_bytes(4, &(funcs.len() as u32).to_le_bytes());
        for &func in funcs {
            task.write_reloc(Reloc::addr(task.size as u32, func, 0));
        }
        for &import in imports {
            task.write_reloc(Reloc::marker(RelocKind::InitOrder, self.init_task_symbol(import), 0));
        }
        Some(task)
    }

    pub(crate) fn init_task_symbol(&self, package: PackageId) -> Sym {
        let mut name = String::new();
        self.write_prefix(&mut name, package);
        self.symbols.data(&(name + ".inittask"))
    }

    /// Defines `sym` as this many of the bytes that a fuzzer watches.
    pub fn define_edge_counters(&self, sym: Sym, count: u64) {
        let counters = Definition::new(sym, SymKind::FuzzCounter);
        self.owe_definition(Definition { size: count, align: 1, ..counters });
    }

    /// An `abi.TypeAssert` for `runtime.typeAssert`. `site` tells apart the records of the
    /// procedure `owner`.
    pub fn type_assert_record(
        &self,
        owner: Sym,
        site: u32,
        interface: TypeId,
        can_fail: bool,
    ) -> Sym {
        let sym = self.symbols.part_of(owner, &format!("..typeAssert.{site}"));
        let mut record = Definition::new(sym, SymKind::Data);
        record.write_reloc(Reloc::addr(0, self.symbols.data(EMPTY_TYPE_ASSERT_CACHE), 0));
        record.write_reloc(Reloc::addr(WORD as u32, self.type_symbol(interface), 0));
        record.write_bytes(2 * WORD as usize, &u64::from(can_fail).to_le_bytes());

        // Only the first word, the cache, ever points into the heap.
        let go_type = Some(self.type_symbol(TypeId::UNSAFE_POINTER));
        self.owe_definition(Definition { go_type, align: WORD as u32, ..record })
    }
}
