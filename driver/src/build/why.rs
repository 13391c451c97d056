//! `-whyrebuilt`. Each compilation leaves a list of what went into it, and the next one is compared
//! with that.

use std::collections::BTreeMap;

use tuco_tool::ToolResult;

use super::compile::recorded_dir;
use super::{Builder, flags_for};
use crate::cache::Record;
use crate::key::{Hasher, Key};
use crate::load::PackageId;

/// How many changes are named for one package.
const MOST_CHANGES: usize = 4;

/// The hash of each thing that goes into a compilation, by its description.
type Ingredients = BTreeMap<String, String>;

impl Builder<'_> {
    pub(super) fn remember_ingredients(&self, id: PackageId, key: Key) -> ToolResult {
        let output =
            serde_json::to_vec(&self.ingredients(id)).expect("strings can be written as JSON");
        self.driver
            .cache
            .put(self.history_key(id), &Record { interface: key, output, ..Record::default() })
    }

    /// Why the package is about to be compiled.
    pub(super) fn reason(&self, id: PackageId) -> String {
        if self.driver.options.rebuild {
            return "-a was given".into();
        }
        if self.inspected == Some(id) {
            return "GOSSAFUNC names a function in it".into();
        }
        let last = self.driver.cache.get(self.history_key(id));
        let Some((key, before)) = last
            .and_then(|last| Some((last.interface, serde_json::from_slice(&last.output).ok()?)))
        else {
            return "the cache has no earlier build of it".into();
        };
        let mut changes = differences(&before, &self.ingredients(id));
        if changes.len() > MOST_CHANGES {
            let more = changes.drain(MOST_CHANGES - 1..).len();
            changes.push(format!("{more} more changes"));
        }
        match self.package_key(id) {
            _ if !changes.is_empty() => changes.join("; "),
            Some(now) if now == key => "its archive is no longer in the cache".into(),
            _ => "the build's settings changed".into(),
        }
    }

    fn history_key(&self, id: PackageId) -> Key {
        Hasher::new("ingredients")
            .text(self.graph[id].description())
            .text(self.graph[id].dir())
            .finish()
    }

    fn ingredients(&self, id: PackageId) -> Ingredients {
        let (package, driver, options) = (&self.graph[id], self.driver, &self.driver.options);
        let flags = |flags| format!("{:?}", flags_for(flags, package, &driver.env));
        let recipe = self.recipe(id).ok().flatten();
        let settings = [
            ("tuco or its target", driver.tools_key.to_string()),
            (
                "the profile",
                self.profile.as_ref().map(|chosen| chosen.key).unwrap_or_default().to_string(),
            ),
            ("-gcflags", flags(&options.gcflags)),
            ("-asmflags", flags(&options.asmflags)),
            ("-trimpath", format!("{} {}", options.trimpath, recorded_dir(driver, package))),
            ("the language version", package.language(driver.configuration.release).to_string()),
            (
                "the list of tests",
                Key::of(package.test_main.as_deref().unwrap_or_default().as_bytes()).to_string(),
            ),
            ("the need for vet's export data", format!("{:?}", self.readers(id))),
            (
                "the C compiler, its flags or a header",
                recipe.map(|recipe| recipe.key.to_string()).unwrap_or_default(),
            ),
        ];
        let files = package
            .sources()
            .map(|source| (format!("file {}", source.name), source.content.to_string()));
        let imports = self.imports(id).map(|(_, import)| {
            let interface = self.interfaces(import).map(|key| key.to_string());
            (format!("import {}", self.graph[import].path()), interface.unwrap_or_default())
        });
        settings
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .chain(files)
            .chain(imports)
            .collect()
    }
}

fn differences(before: &Ingredients, now: &Ingredients) -> Vec<String> {
    let changed = now.iter().filter_map(|(name, value)| match before.get(name) {
        None => Some(format!("{name} was added")),
        Some(old) => (old != value).then(|| format!("{name} changed")),
    });
    let removed = before
        .keys()
        .filter(|name| !now.contains_key(*name))
        .map(|name| format!("{name} was removed"));
    let mut changes: Vec<_> = changed.chain(removed).collect();
    // An import that changed is usually an effect of something else.
    changes.sort_by_key(|change| change.starts_with("import "));
    changes
}
