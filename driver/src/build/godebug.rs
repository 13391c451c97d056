//! A program's default `GODEBUG`: the behaviour of the Go release that its `go.mod` names, then
//! explicit settings.

use std::collections::{BTreeMap, BTreeSet};

use tuco_tool::ToolError;

use crate::driver::Driver;
use crate::files::{join, shorten};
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

/// `holders` are the packages whose `//go:debug` lines count.
pub(crate) fn default(
    driver: &Driver,
    graph: &Graph,
    holders: &[&Package],
) -> Result<String, GodebugError> {
    let top = graph.workspace.top();
    let mut explicit: Vec<_> = top
        .iter()
        .flat_map(|top| {
            top.file
                .godebug
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str(), top.path.clone()))
        })
        .collect();
    let mut in_sources = BTreeSet::new();
    for (package, source) in
        holders.iter().flat_map(|package| package.go.iter().map(move |source| (package, source)))
    {
        for (setting, position) in &source.header.debug {
            let place = format!(
                "{}:{position}",
                shorten(&join(package.dir(), &source.name), &driver.env.dir())
            );
            let Some((name, value)) = setting.split_once('=') else {
                return Err(GodebugError::NoValue { place });
            };
            if !in_sources.insert(name) {
                return Err(GodebugError::Repeated { place, name: name.into() });
            }
            explicit.push((name, value, place));
        }
    }
    let own = driver.configuration.release;
    let mut release = top.map_or(
        if graph.workspace.uses_gopath { own.go_command.gopath_godebug } else { own.minor },
        |top| top.language(),
    );
    if explicit.is_empty() && release >= own.minor {
        return Ok(String::new());
    }

    let table = driver.env.context.read(join(&driver.env.goroot, TABLE))?;
    let table = String::from_utf8_lossy(&table);
    let rows = || table.lines().map(str::trim).filter(|line| line.starts_with("{Name:"));
    let mut settings = BTreeMap::new();
    for (name, value, place) in explicit {
        if value.contains([',', ' ', '\t']) {
            return Err(GodebugError::BadValue { place });
        } else if name == "default" {
            release = value
                .strip_prefix("go")
                .and_then(version::minor)
                .ok_or_else(|| GodebugError::BadDefault { place: place.clone() })?;
            if release > own.minor {
                return Err(GodebugError::DefaultTooNew {
                    place,
                    value: value.into(),
                    own: driver.env.version.clone(),
                });
            }
        } else if let Some(row) = rows().find(|row| is_removed(row, name)) {
            if asks_for_old_behaviour(row, value) {
                return Err(GodebugError::Removed {
                    place,
                    name: name.into(),
                    value: value.into(),
                });
            }
            settings.insert(name, value);
        } else if !rows().any(|row| field(row, "Name") == Some(name)) {
            return Err(GodebugError::Unknown { place, name: name.into() });
        } else {
            settings.insert(name, value);
        }
    }
    for row in rows().filter(|row| {
        field(row, "Changed").and_then(|changed| changed.parse().ok()) > Some(release)
    }) {
        settings
            .entry(field(row, "Name").unwrap_or_default())
            .or_insert(field(row, "Old").unwrap_or_default());
    }
    Ok(settings.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(","))
}

fn is_removed(row: &str, name: &str) -> bool {
    field(row, "Name") == Some(name) && field(row, "Removed").is_some()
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
