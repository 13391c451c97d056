//! `-json=0,dir`: the remarks on inlining and escapes as diagnostics of the Language Server
//! Protocol, which gopls shows as optimization details.

use std::collections::BTreeMap;

use serde_json::json;
use tuco_tool::{Context, ToolError, ToolResult, bytes, clean_path};

use crate::settings::Settings;

/// Words of a remark, and the code by which editors know its kind.
const CODES: [(&str, &str); 5] = [
    ("can inline ", "canInlineFunction"),
    ("cannot inline ", "cannotInlineFunction"),
    ("moved to heap: ", "escape"),
    (" escapes to heap", "escape"),
    ("leaking param", "leak"),
];
const INFORMATION: u8 = 3;

/// `remarks` are as `-m=2` prints them. Each source file with any gets a file of its own.
pub(crate) fn write(
    flag: &str,
    remarks: &str,
    settings: &Settings,
    context: &Context,
) -> ToolResult {
    let destination = flag.strip_prefix("0,").ok_or_else(|| {
        ToolError::Usage(format!("invalid value {flag:?} for flag -json: want 0,<folder>"))
    })?;
    let destination = destination.strip_prefix("file://").unwrap_or(destination);
    let dir = context.path(destination).join(escape(&settings.package));
    std::fs::create_dir_all(&dir).map_err(|error| ToolError::file(&dir, error))?;

    let mut files = BTreeMap::<_, String>::new();
    for (file, diagnostic) in remarks.lines().filter_map(diagnostic) {
        *files.entry(file).or_default() += &diagnostic;
    }
    for (file, diagnostics) in files {
        let configuration = &settings.configuration;
        let header = json!({
            "version": 0,
            "package": settings.package,
            "goos": configuration.target.os,
            "goarch": configuration.target.arch.name,
            "gc_version": configuration.version,
            "file": clean_path(&bytes::text(context.path(file))),
        });
        let stem = file.rsplit('/').next().unwrap_or(file).trim_end_matches(".go");
        let text = format!("{header}\n{diagnostics}");
        context.write(dir.join(escape(stem) + ".json"), text.as_bytes())?;
    }
    Ok(())
}

/// The file that a remark is about, and its line of JSON.
fn diagnostic(remark: &str) -> Option<(&str, String)> {
    let (place, message) = remark.split_once(": ")?;
    let (place, column) = place.rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;

    // An explanation opens with a colon and goes on indented.
    let is_explanation = message.starts_with(' ') || message.ends_with(':');
    let (_, code) = CODES.iter().find(|(words, _)| !is_explanation && message.contains(words))?;
    let at = json!({ "line": line.parse::<u32>().ok()?, "character": column.parse::<u32>().ok()? });
    let diagnostic = json!({
        "range": { "start": at, "end": at },
        "severity": INFORMATION,
        "code": code,
        "source": "go compiler",
        "message": message,
    });
    Some((file, format!("{diagnostic}\n")))
}

/// Spells a name as one element of a URL's path.
fn escape(name: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.~$&+=:@".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    name.bytes().map(spell).collect()
}
