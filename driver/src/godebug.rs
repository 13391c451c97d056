//! A program's default `GODEBUG`: the behaviour of the Go release that its `go.mod` names, then
//! explicit settings.

use std::collections::BTreeMap;

use tuco_tool::ToolError;

use crate::driver::Driver;
use crate::files::{join, shorten};
use crate::load::workspace::Manifest;
use crate::load::{Graph, Package, version};

/// Go's list of settings, one to a line, with the release that changed each and its value before.
const TABLE: &str = "src/internal/godebugs/table.go";

/// `place` is where the setting is written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum GodebugError {
    #[error("{place}: invalid //go:debug: missing key=value")]
    NoValue { place: String },
    #[error("{place}: invalid //go:debug: value contains space or comma")]
    BadValue { place: String },
    #[error("{place}: repeated //go:debug for {name}")]
    Repeated { place: String, name: String },
    #[error("{place}: invalid //go:debug: unknown //go:debug setting {name:?}")]
    Unknown { place: String, name: String },
    #[error("{place}: invalid //go:debug: removed GODEBUG {name:?} set to old value {value:?}")]
    Removed { place: String, name: String, value: String },
    #[error("{place}: invalid //go:debug: value for default= must be goVERSION")]
    BadDefault { place: String },
    #[error("{place}: invalid //go:debug: default={value} too new (tuco is building with {own})")]
    DefaultTooNew { place: String, value: String, own: String },
    #[error(transparent)]
    Table(#[from] ToolError),
}

struct Setting<'a> {
    name: &'a str,
    value: &'a str,
    /// Where it is written.
    place: String,
}

/// Checks the `godebug` lines of a `go.mod` or `go.work`.
pub(crate) fn check_manifest(driver: &Driver, manifest: &Manifest) -> Result<(), GodebugError> {
    check_all(driver, &in_manifest(manifest).collect::<Vec<_>>())
}

/// As with go, a package's `//go:debug` lines must be sound even where they have no effect.
pub(crate) fn check_package(driver: &Driver, package: &Package) -> Result<(), GodebugError> {
    check_all(driver, &in_sources(driver, &[package])?)
}

fn check_all(driver: &Driver, settings: &[Setting<'_>]) -> Result<(), GodebugError> {
    if settings.is_empty() {
        return Ok(());
    }
    let table = read_table(driver)?;
    settings.iter().try_for_each(|setting| setting.check(&table, &driver.env.version))
}

fn in_manifest(manifest: &Manifest) -> impl Iterator<Item = Setting<'_>> {
    let lines = manifest.file.godebug.iter();
    lines.map(|(name, value)| Setting { name, value, place: manifest.path.clone() })
}

fn in_sources<'a>(
    driver: &Driver,
    packages: &[&'a Package],
) -> Result<Vec<Setting<'a>>, GodebugError> {
    let mut settings = Vec::<Setting<'_>>::new();
    for (package, source) in
        packages.iter().flat_map(|package| package.go.iter().map(move |source| (package, source)))
    {
        for (text, position) in &source.header.debug {
            let file = shorten(&join(package.dir(), &source.name), &driver.env.dir());
            let place = format!("{file}:{position}");
            let Some((name, value)) = text.split_once('=') else {
                return Err(GodebugError::NoValue { place });
            };
            if settings.iter().any(|earlier| earlier.name == name) {
                return Err(GodebugError::Repeated { place, name: name.into() });
            }
            settings.push(Setting { name, value, place });
        }
    }
    Ok(settings)
}

impl Setting<'_> {
    /// `own` is the version of the Go tree.
    fn check(&self, table: &str, own: &str) -> Result<(), GodebugError> {
        let place = self.place.clone();
        if self.value.contains([',', ' ', '\t']) {
            return Err(GodebugError::BadValue { place });
        }

        if self.name == "default" {
            let wanted = self.value.strip_prefix("go").filter(|go| version::is_plain_go(go));
            let Some(wanted) = wanted else { return Err(GodebugError::BadDefault { place }) };
            // A packager may have added to the version.
            let local = own.trim_start_matches("go").split([' ', '-']).next().unwrap_or_default();
            if version::go_order(local).is_some_and(|local| version::go_order(wanted) > Some(local))
            {
                let value = self.value.into();
                return Err(GodebugError::DefaultTooNew { place, value, own: own.into() });
            }
            return Ok(());
        }

        let name = self.name.into();
        match rows(table).find(|row| field(row, "Name") == Some(self.name)) {
            None => Err(GodebugError::Unknown { place, name }),
            Some(row) if is_removed(row) && asks_for_old_behaviour(row, self.value) => {
                Err(GodebugError::Removed { place, name, value: self.value.into() })
            }
            Some(_) => Ok(()),
        }
    }
}

/// `holders` are the packages whose `//go:debug` lines count.
pub(crate) fn default(
    driver: &Driver,
    graph: &Graph,
    holders: &[&Package],
) -> Result<String, GodebugError> {
    let top = graph.workspace.top();
    let mut explicit: Vec<_> = top.into_iter().flat_map(in_manifest).collect();
    explicit.extend(in_sources(driver, holders)?);

    let own = driver.configuration.release;
    let mut release = top.map_or(
        if graph.workspace.uses_gopath { own.go_command.gopath_godebug } else { own.minor },
        |top| top.language(),
    );
    if explicit.is_empty() && release >= own.minor {
        return Ok(String::new());
    }

    let table = read_table(driver)?;
    let mut settings = BTreeMap::new();
    for setting in explicit {
        setting.check(&table, &driver.env.version)?;
        match setting.name {
            "default" => release = version::language(setting.value.strip_prefix("go")),
            name => _ = settings.insert(name, setting.value),
        }
    }
    for row in rows(&table).filter(|row| {
        field(row, "Changed").and_then(|changed| changed.parse().ok()) > Some(release)
    }) {
        settings
            .entry(field(row, "Name").unwrap_or_default())
            .or_insert(field(row, "Old").unwrap_or_default());
    }
    Ok(settings.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(","))
}

fn read_table(driver: &Driver) -> Result<String, ToolError> {
    let table = driver.env.context.read(join(&driver.env.goroot, TABLE))?;
    Ok(String::from_utf8_lossy(&table).into())
}

fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim).filter(|line| line.starts_with("{Name:"))
}

fn is_removed(row: &str) -> bool {
    field(row, "Removed").is_some()
}

/// A removed setting's row lists its old values in a comment. If it has none, no value is allowed.
fn asks_for_old_behaviour(row: &str, value: &str) -> bool {
    row.split_once("// Old:").is_none_or(|(_, values)| values.contains(&format!("{value:?}")))
}

fn field<'a>(row: &'a str, name: &str) -> Option<&'a str> {
    row.split(['{', ',', '}']).find_map(|field| {
        Some(field.trim().strip_prefix(name)?.strip_prefix(": ")?.trim_matches('"'))
    })
}
