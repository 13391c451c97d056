//! `-coveragecfg`: finishes what `cmd/cover` began when it rewrote the package's source.

use serde_json::Value;
use tuco_ir::{Funcs, Intrinsic, Package, Pragmas};
use tuco_obj::{Sym, Symbols};
use tuco_ssagen::{CoveredPackage, Source};
use tuco_tool::{Context, ToolError};
use tuco_types::{TypeKind, Types};

/// In the order that `internal/coverage` numbers them, from 1.
const MODES: [&str; 5] = ["set", "count", "atomic", "regonly", TEST_MAIN];
const GRANULARITIES: [&str; 2] = ["perblock", "perfunc"];
/// The mode of a test's generated main package, which has nothing to register.
const TEST_MAIN: &str = "testmain";

#[derive(Debug, thiserror::Error)]
enum ConfigError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("invalid coveragecfg: {0} is missing or malformed")]
    Malformed(&'static str),
    #[error("invalid coveragecfg: the package has no suitable variable for {0}")]
    NoVariable(&'static str),
}

/// An initializer that the compiler adds.
pub(crate) type Initializer = (Sym, Source<'static>);

pub(crate) struct Coverage {
    package: CoveredPackage,
    is_test_main: bool,
}

impl Coverage {
    /// Reads the file, and marks the variables that it names.
    pub fn read(
        file: &str,
        context: &Context,
        types: &Types,
        funcs: &Funcs,
        package: &mut Package,
    ) -> Result<Self, ToolError> {
        mark_counted_intrinsics(types, funcs, package);
        Self::new(&context.read(file)?, types, package)
            .map_err(|error| ToolError::file(file, error))
    }

    fn new(json: &[u8], types: &Types, package: &mut Package) -> Result<Self, ConfigError> {
        let config: Value = serde_json::from_slice(json)?;
        let text = |key| {
            let text = config[key].as_str().filter(|text| !text.is_empty());
            text.ok_or(ConfigError::Malformed(key))
        };
        let number = |key, names: &[&str]| {
            let place = names.iter().position(|&name| config[key] == name);
            place.map(|place| place as u8 + 1).ok_or(ConfigError::Malformed(key))
        };
        let variable = |key, least_size| {
            let name = text(key)?;
            let found = package.variables.iter().copied().find(|&variable| {
                let ty = types.type_of(variable);
                types.object_name(variable) == name
                    && !types.has_pointers(ty)
                    && types.size_of(ty) >= least_size
            });
            found.ok_or(ConfigError::NoVariable(key))
        };

        let hash = u128::from_str_radix(text("MetaHash")?, 16);
        let covered = CoveredPackage {
            description: variable("MetaVar", 0)?,
            hash: hash.map_err(|_| ConfigError::Malformed("MetaHash"))?.to_be_bytes(),
            id: variable("PkgIdVar", size_of::<u32>() as u64)?,
            mode: number("CounterMode", &MODES)?,
            granularity: number("CounterGranularity", &GRANULARITIES)?,
        };

        let prefix = text("CounterPrefix")?;
        for &variable in &package.variables {
            let ty = types.type_of(variable);
            let holds_counters = variable != covered.description
                && types.object_name(variable).starts_with(prefix)
                && matches!(types.kind(ty), TypeKind::Array { .. })
                && !types.has_pointers(ty);
            if holds_counters || variable == covered.id {
                package.linkage.entry(variable).or_default().pragmas |= Pragmas::COVERAGE;
            }
        }
        Ok(Self { package: covered, is_test_main: config["CounterMode"] == TEST_MAIN })
    }

    /// What runs before the package's own initializers, which may already count.
    pub fn initializers(&self, path: &str, symbols: &Symbols) -> Vec<Initializer> {
        let symbol =
            |name| symbols.func(&format!("{}.init.{name}", tuco_obj::path_to_prefix(path)));
        let mut initializers = Vec::new();
        if !self.is_test_main {
            initializers.push((symbol("register"), Source::RegisterCoverage(self.package)));
        }
        if path == "main" {
            let start = Source::StartCoverage { is_test: self.is_test_main };
            initializers.push((symbol("cover"), start));
        }
        initializers
    }
}

fn mark_counted_intrinsics(types: &Types, funcs: &Funcs, package: &mut Package) {
    package.mark_functions(funcs, Pragmas::COVERAGE, |object| {
        let path = types.object(object).package.map_or("", |home| types.package_path(home));
        Intrinsic::counts_for_coverage(path, types.object_name(object))
    });
}
