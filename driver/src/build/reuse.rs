//! Keeps a package's archive when its imports have changed only in what it never read.
//!
//! A package's key covers the whole interface of all below it, which is quick to check. Each
//! compilation also leaves a list of what it asked of its imports, and a hash of the answers. If the
//! key finds nothing, the same questions are put to the imports as they are now.

use tuco_compile::{ExportData, Reads};
use tuco_tool::ToolResult;

use super::Builder;
use super::compile::Readers;
use crate::cache::Record;
use crate::key::{Hasher, Key};
use crate::load::PackageId;

impl Builder<'_> {
    /// Notes what the compilation that is kept under `key` has read of `imports`.
    pub(super) fn remember_reads<'e>(
        &self,
        id: PackageId,
        key: Key,
        reads: Reads,
        imports: impl IntoIterator<Item = &'e ExportData>,
    ) -> ToolResult {
        let Some(slot) = self.reads_key(id, self.readers(id)) else { return Ok(()) };
        let answers = reads.answers(imports).expect("the compiler's own list is well formed");
        self.driver
            .cache
            .put(slot, &Record { content: key, interface: Key(answers), output: reads.0 })
    }

    /// The result of the last compilation of these sources, if it would be the same now. It is then
    /// kept under `key` too.
    pub(super) fn reuse(&self, id: PackageId, readers: Readers, key: Key) -> Option<Record> {
        let cache = &self.driver.cache;
        let last = cache.get(self.reads_key(id, readers)?)?;
        // What the compiler prints may show lines of the imports.
        let record = cache.get(last.content).filter(|record| record.output.is_empty())?;

        let visible = self.visible(id).ok()?;
        let answers = Reads(last.output).answers(visible.iter().map(|(_, exports)| &**exports))?;
        if Key(answers) != last.interface {
            return None;
        }

        // Without these entries, the next build would only have to ask again.
        _ = cache.put(key, &record).and_then(|()| self.remember_ingredients(id, key));
        Some(record)
    }

    /// Covers all that the package's key does, but for the interfaces. `None` if there is nothing to
    /// ask, or if any change below the package counts.
    fn reads_key(&self, id: PackageId, readers: Readers) -> Option<Key> {
        let is_useful = readers != Readers::GoTools && self.imports(id).next().is_some();
        is_useful.then(|| Hasher::new("reads").key(self.own_key(id, readers)).finish())
    }
}
