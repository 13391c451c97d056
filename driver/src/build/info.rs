//! The build information that `runtime/debug.ReadBuildInfo` and `go version -m` read from an
//! executable.

use std::collections::BTreeMap;
use std::fmt::Write;

use tuco_text::quote;

use super::revision::Revision;
use crate::driver::Driver;
use crate::load::pattern::is_folder;
use crate::load::{Graph, Module, Package, PackageId};
use crate::runtime;

/// Readers find the text between these.
const START: [u8; 16] = 0x3077af0c9274080241e1c107e6d618e6_u128.to_be_bytes();
const END: [u8; 16] = 0xf932433186182072008242104116d8f2_u128.to_be_bytes();

/// These are recorded even if they are empty.
const CGO_FLAGS: [&str; 4] = ["CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS"];

pub(crate) struct BuildInfo<'a> {
    pub driver: &'a Driver,
    pub graph: &'a Graph,
    pub main: &'a Package,
    /// Everything that is linked.
    pub packages: &'a [PackageId],
    pub godebug: &'a str,
    /// Empty without one.
    pub profile: &'a str,
    pub revision: Option<&'a Revision>,
}

impl BuildInfo<'_> {
    /// The value of `runtime.modinfo`.
    pub fn encode(&self) -> Vec<u8> {
        let mut text = format!("path\t{}\n", self.main.path());
        let own = self.main.location.module.as_deref();
        if let Some(module) = own {
            let stamped = self
                .revision
                .map(|revision| revision.version.as_str())
                .filter(|version| !version.is_empty());
            describe("mod", module, stamped.unwrap_or(&module.version), &mut text);
        }
        let others = self
            .packages
            .iter()
            .map(|&id| &self.graph[id])
            .filter(|package| package.path() != self.main.path());
        let modules: BTreeMap<_, _> = others
            .filter_map(|package| package.location.module.as_deref())
            .map(|module| (&module.path, module))
            .collect();
        for module in
            modules.into_values().filter(|module| own.is_none_or(|own| own.path != module.path))
        {
            describe("dep", module, &module.version, &mut text);
        }
        let is_recorded =
            |(name, value): &(&str, String)| !value.is_empty() || CGO_FLAGS.contains(name);
        for (name, value) in self.settings().into_iter().filter(is_recorded) {
            let value = value.replace('\n', " ");
            let needs_quotes = value.contains([' ', '\t', '\r', '\n', '"', '`']);
            _ = writeln!(
                text,
                "build\t{name}={}",
                if needs_quotes { quote(value.as_bytes()) } else { value }
            );
        }
        [&START, text.as_bytes(), &END].concat()
    }

    fn settings(&self) -> Vec<(&str, String)> {
        let options = &self.driver.options;
        let configuration = &self.driver.configuration;
        let (level_variable, level) = configuration.level_setting();
        // A folder's path would make the executable depend on where it was built.
        let runtime = runtime::choice(&self.driver.env, options);
        let runtime = if is_folder(&runtime) { "custom".into() } else { runtime };
        let mut settings = vec![
            ("-asmflags", options.asmflags.written.clone()),
            ("-buildmode", options.build_mode.name().into()),
            // Tools read this as the ABI and the runtime's layout, which are gc's.
            ("-compiler", "gc".into()),
            ("-gcflags", options.gcflags.written.clone()),
            // These often hold paths.
            (
                "-ldflags",
                if options.trimpath { String::new() } else { options.ldflags.written.clone() },
            ),
            ("-cover", if options.coverage.is_some() { "true".into() } else { String::new() }),
            ("-pgo", self.profile.into()),
            ("-race", if options.race { "true".into() } else { String::new() }),
            ("-tags", options.tags.join(",")),
            ("-trimpath", if options.trimpath { "true".into() } else { String::new() }),
            // Here the list still starts with the flags, and ends as go's does.
            ("tuco", env!("CARGO_PKG_VERSION").into()),
            ("tuco.runtime", runtime),
            ("DefaultGODEBUG", self.godebug.into()),
            ("CGO_ENABLED", self.driver.env.cgo_setting().into()),
        ];
        // These often hold paths too.
        if self.driver.env.uses_cgo() && !options.trimpath {
            let value = |name| self.driver.env.get(name).unwrap_or_default().into();
            settings.extend(CGO_FLAGS.map(|name| (name, value(name))));
        }
        settings.extend([
            ("GOARCH", configuration.target.arch.name.into()),
            ("GOEXPERIMENT", self.driver.env.get("GOEXPERIMENT").unwrap_or_default().into()),
            ("GOOS", configuration.target.os.into()),
            (level_variable, level.into()),
        ]);
        if let Some(Revision { commit, time, is_modified, .. }) = self.revision {
            settings.extend([
                ("vcs", "git".into()),
                ("vcs.revision", commit.clone()),
                ("vcs.time", time.clone()),
                ("vcs.modified", is_modified.to_string()),
            ]);
        }
        settings
    }
}

fn or_devel(version: &str) -> &str {
    if version.is_empty() { "(devel)" } else { version }
}

fn describe(word: &str, module: &Module, version: &str, text: &mut String) {
    _ = write!(text, "{word}\t{}\t{}", module.path, or_devel(version));
    _ = match &module.replacement {
        Some(replace) => {
            writeln!(
                text,
                "\n=>\t{}\t{}\t{}\n",
                replace.new_path,
                or_devel(&replace.new_version),
                module.sum
            )
        }
        None => writeln!(text, "\t{}", module.sum),
    };
}
