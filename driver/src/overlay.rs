//! Reads the JSON file of `-overlay`, by the rules of Go's `encoding/json`.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use tuco_tool::ToolError;
use tuco_tool::bytes::raw;

use crate::Result;
use crate::env::Env;
use crate::files::ancestors;

/// The file that stands in for each path. `None` hides the path and all below it.
pub(crate) type Replacements = BTreeMap<String, Option<String>>;

#[derive(Debug, thiserror::Error)]
enum OverlayError {
    #[error("empty string key in overlay map")]
    EmptyKey,
    #[error("overlay maps {name} to directory {dir}")]
    Directory { name: String, dir: String },
    #[error("duplicate paths for {0} in overlay map")]
    Duplicate(String),
    #[error("inconsistent files {above} and {path} in overlay map")]
    FileInFile { above: String, path: String },
}

/// The paths of the result are clean and absolute.
pub(crate) fn read(name: &str, env: &Env) -> Result<Replacements> {
    let text = env.context.read(name)?;
    let written = parse(&text)
        .map_err(|error| ToolError::file(name, format!("parsing overlay JSON: {error}")))?;
    resolve(written, env).map_err(|problem| ToolError::file(name, problem))
}

fn parse(text: &[u8]) -> serde_json::Result<Replacements> {
    let mut json = serde_json::Deserializer::from_slice(text);
    let written = json.deserialize_any(Fields)?;
    json.end().map(|()| written)
}

fn resolve(written: Replacements, env: &Env) -> std::result::Result<Replacements, OverlayError> {
    let mut replaced = Replacements::new();
    for (name, actual) in written {
        if name.is_empty() {
            return Err(OverlayError::EmptyKey);
        }
        let actual = actual.filter(|actual| !actual.is_empty()).map(|actual| env.absolute(&actual));
        if let Some(dir) = actual.as_ref().filter(|actual| raw(actual).is_dir()) {
            return Err(OverlayError::Directory { name, dir: dir.clone() });
        }
        if replaced.insert(env.absolute(&name), actual).is_some() {
            return Err(OverlayError::Duplicate(env.absolute(&name)));
        }
    }

    let is_file = |path: &&str| matches!(replaced.get(*path), Some(Some(_)));
    for path in replaced.keys().map(String::as_str).filter(is_file) {
        if let Some(above) = ancestors(path).skip(1).find(is_file) {
            return Err(OverlayError::FileInFile { above: above.into(), path: path.into() });
        }
    }
    Ok(replaced)
}

/// Visits the outer object. A field's name may be in any case, and a repeated field adds to the
/// map.
struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Replacements;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> std::result::Result<Replacements, E> {
        Ok(Replacements::new())
    }

    fn visit_map<A: MapAccess<'de>>(
        self,
        mut fields: A,
    ) -> std::result::Result<Replacements, A::Error> {
        let mut written = Replacements::new();
        while let Some(name) = fields.next_key::<String>()? {
            if !name.eq_ignore_ascii_case("Replace") {
                fields.next_value::<IgnoredAny>()?;
                continue;
            }
            match fields.next_value::<Option<Replacements>>()? {
                Some(more) => written.extend(more),
                None => written.clear(),
            }
        }
        Ok(written)
    }
}
