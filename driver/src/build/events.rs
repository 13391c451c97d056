//! The JSON events of `-json` that tell of the build.

use serde_json::{Value, json};

/// What the tools printed about a package, one event for each line.
pub(crate) fn output(package: &str, text: &str) -> String {
    let event =
        |text| line(&json!({ "ImportPath": package, "Action": "build-output", "Output": text }));
    text.split_inclusive('\n').map(event).collect()
}

pub(crate) fn failure(package: &str) -> String {
    line(&json!({ "ImportPath": package, "Action": "build-fail" }))
}

/// Spells an event with its fields in Go's order, which scripts that search the text rely on.
pub(crate) fn line(event: &Value) -> String {
    let names = ["Time", "ImportPath", "Action", "Package", "Output", "Elapsed", "FailedBuild"];
    let fields: Vec<_> =
        names.iter().filter_map(|name| Some(format!("\"{name}\":{}", event.get(name)?))).collect();
    format!("{{{}}}\n", fields.join(","))
}
