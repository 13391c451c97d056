//! Finds the packages that a compilation needs beside its imports.
//!
//! Most export data is shallow: a declaration from another package stays in that package, its *home*.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tuco_compile::ExportData;

use super::Builder;
use crate::Result;
use crate::load::PackageId;

/// The export data that a compilation may read.
pub(super) type Visible = Vec<(PackageId, Arc<ExportData>)>;

impl Builder<'_> {
    /// The imports of a package, and then the homes of what they mention, directly or not.
    pub(super) fn visible(&self, id: PackageId) -> Result<Visible> {
        let mut seen = FxHashSet::default();
        let mut ids: Vec<_> = self.imports(id).map(|(_, import)| import).collect();
        ids.retain(|&import| seen.insert(import));

        // Checking a large archive against its hash takes milliseconds.
        let unopened: Vec<_> = ids.iter().filter(|&&id| !self.has_exports(id)).collect();
        unopened.into_par_iter().with_max_len(1).for_each(|&id| _ = self.sound_archive(id));

        let below = OnceLock::new();
        let mut visible = Visible::new();
        while let Some(&next) = ids.get(visible.len()) {
            let exports = self.exports(next)?;
            let homes = exports.homes().filter_map(|path| self.find_below(id, path, &below));
            ids.extend(homes.filter(|&home| seen.insert(home)));
            visible.push((next, exports));
        }
        Ok(visible)
    }

    /// All that [`visible`](Self::visible) could list, for when the imports have not been compiled.
    pub(super) fn all_below(&self, id: PackageId) -> Vec<PackageId> {
        let mut below = self.graph.closure(self.imports(id).map(|(_, import)| import));
        below.retain(|&package| self.graph[package].has_code());
        below
    }

    /// The variant of a package that `id` depends on. `below` keeps the answer of `all_below`.
    fn find_below(
        &self,
        id: PackageId,
        path: &str,
        below: &OnceLock<Vec<PackageId>>,
    ) -> Option<PackageId> {
        let graph = self.graph;
        let by_path = self.by_path.get_or_init(|| {
            let mut ids: Vec<_> = (0..graph.packages.len()).map(PackageId).collect();
            ids.sort_by_key(|&id| graph[id].path());
            ids
        });

        // Tests make several variants of one package.
        let rest = &by_path[by_path.partition_point(|&id| graph[id].path() < path)..];
        match &rest[..rest.iter().take_while(|&&id| graph[id].path() == path).count()] {
            &[only] => Some(only),
            variants => {
                let below = below.get_or_init(|| self.all_below(id));
                variants.iter().copied().find(|variant| below.binary_search(variant).is_ok())
            }
        }
    }
}
