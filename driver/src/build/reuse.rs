//! Keeps a package's archive when its imports have changed only in what it never read.
//!
//! A package's key covers the whole interface of all below it, which is quick to check. Each
//! compilation also leaves a list of what it asked of its imports, and a hash of the answers. If the
//! key finds nothing, the same questions are put to the imports as they are now. The parts of a
//! large package outlast edits to its own sources on the same terms.

use tuco_compile::{ExportData, Reads};
use tuco_tool::{MappedFile, ToolResult};

use super::Builder;
use super::compile::{Readers, hash_settings};
use crate::cache::Record;
use crate::key::{Hasher, Key};
use crate::load::PackageId;

impl Builder<'_> {
    /// Notes what the compilation that is kept under `key` has read of `imports`. `in_parts` is the
    /// hash of its archive, if that has parts.
    pub(super) fn remember_reads<'e>(
        &self,
        id: PackageId,
        key: Key,
        in_parts: Option<Key>,
        reads: Reads,
        imports: impl IntoIterator<Item = &'e ExportData>,
    ) -> ToolResult {
        let slots = [
            self.reads_key(id, self.readers(id)).zip(Some(key)),
            in_parts.map(|archive| (self.parts_key(id), archive)),
        ];
        let answers = reads.answers(imports).expect("the compiler's own list is well formed");
        let mut record = Record { interface: Key(answers), output: reads.0, ..Record::default() };
        for (slot, content) in slots.into_iter().flatten() {
            record.content = content;
            self.driver.cache.put(slot, &record)?;
        }
        Ok(())
    }

    /// The package's last archive that had parts, and what went into it of `imports`, if they would
    /// answer the same now.
    pub(super) fn earlier_archive<'e>(
        &self,
        id: PackageId,
        imports: impl IntoIterator<Item = &'e ExportData>,
    ) -> Option<(MappedFile, Reads)> {
        let cache = &self.driver.cache;
        let last = cache.get(self.parts_key(id)).filter(|_| !self.driver.options.rebuild)?;
        let reads = Reads(last.output);
        let is_same = Key(reads.answers(imports)?) == last.interface;
        Some((is_same.then(|| cache.open_file(last.content))??, reads))
    }

    fn parts_key(&self, id: PackageId) -> Key {
        let package = &self.graph[id];
        let mut hasher = hash_settings(self.driver, package);
        hasher.text("parts").text(package.description());
        for (written, import) in self.imports(id) {
            hasher.text(written).text(self.graph[import].path());
        }
        hasher.finish()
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
