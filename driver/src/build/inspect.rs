//! `GOSSAFUNC`: finds the one package that must be compiled again to write `ssa.html`.

use tuco_compile::Wanted;

use super::Builder;
use crate::disk;
use crate::load::{Package, PackageId};

impl Builder<'_> {
    /// A plain name is sought in the packages on the command line, and a qualified one in any.
    pub(super) fn find_inspected(&self) -> Option<PackageId> {
        let name = self.driver.env.context.var("GOSSAFUNC")?;
        let declares = |package: &Package, wanted: Wanted<'_>| {
            let mut texts = package
                .go
                .iter()
                .filter_map(|source| disk::read(self.actual(package, source)).ok());
            texts.any(|text| wanted.is_declared_in(text))
        };
        let has_it = |id: &PackageId| {
            let package = &self.graph[*id];
            let symbol_path = super::compile::symbol_path(self.driver, package);
            let qualified = [package.path(), &symbol_path].map(|path| Wanted(name).within(path));
            let plain = package.is_named.then_some(Wanted(name));
            qualified.into_iter().chain([plain]).flatten().any(|wanted| declares(package, wanted))
        };
        let mut ids = self
            .graph
            .roots
            .iter()
            .copied()
            .chain((0..self.graph.packages.len()).rev().map(PackageId));
        self.driver.pool.install(|| ids.find(has_it))
    }

    /// What the compiler of `id` is to look for. It knows a command as `main`, not by its import
    /// path.
    pub(super) fn wanted(&self, id: PackageId) -> Option<Wanted<'_>> {
        let wanted = Wanted(
            self.driver.env.context.var("GOSSAFUNC").filter(|_| self.inspected == Some(id))?,
        );
        Some(
            wanted
                .within(self.graph[id].path())
                .filter(|_| self.graph[id].is_command)
                .unwrap_or(wanted),
        )
    }

    pub(super) fn warn_if_not_inspected(&self) {
        let is_missing =
            |_: &&str| self.page_written.get().is_none() && !self.driver.options.dry_run;
        if let Some(name) = self.driver.env.context.var("GOSSAFUNC").filter(is_missing) {
            let why = match self.inspected {
                Some(id) => format!("{} has no code for it", self.graph[id].path()),
                None => "no package on the command line declares it; for another, write path.Name"
                    .into(),
            };
            self.print(format!("tuco: GOSSAFUNC={name}: ssa.html was not written: {why}\n"));
        }
    }
}
