//! The file names that objects record: absolute, then rewritten by `-trimpath`.

use std::path::Path;

use crate::Context;

/// Turns the names of source files into those that tracebacks show.
#[derive(Clone, Debug, Default)]
pub struct TrimPath {
    dir: String,
    /// Prefixes and their replacements. The first that matches applies.
    rewrites: Vec<(String, String)>,
}

impl TrimPath {
    /// `flag` is a `;` list of `old=>new` or `old`. Files under `$GOROOT` that it leaves alone
    /// start with "$GOROOT", which the linker expands. An `old` of `.` is the working directory,
    /// whose name may hold a `;`.
    pub fn new(flag: &str, context: &Context) -> Self {
        let rewrites =
            flag.split(';').map(|rewrite| rewrite.rsplit_once("=>").unwrap_or((rewrite, "")));
        let dir = crate::bytes::text(context.dir());
        let rewrites =
            rewrites.map(|(old, new)| (if old == "." { dir.as_str() } else { old }, new));
        let goroot = context.var("GOROOT").map(|root| (root.trim_end_matches('/'), "$GOROOT"));
        let rewrites = rewrites.chain(goroot).filter(|(old, _)| !old.is_empty());
        let rewrites = rewrites.map(|(old, new)| (old.into(), new.into())).collect();
        Self { dir, rewrites }
    }

    /// The recorded name of `file`, which may be relative to the working directory.
    pub fn apply(&self, file: &str) -> String {
        if Path::new(file).is_absolute() || self.dir.is_empty() {
            self.rewrite(file)
        } else {
            self.rewrite(&clean_path(&format!("{}/{file}", self.dir)))
        }
    }

    /// Rewrites `file` without making it absolute first, as for the name in a `//line` directive.
    pub fn rewrite(&self, file: &str) -> String {
        let rewritten =
            self.rewrites.iter().find_map(|(old, new)| match file.strip_prefix(old.as_str())? {
                "" => Some(new.clone()),
                rest if new.is_empty() => Some(rest.strip_prefix('/')?.to_owned()),
                rest => rest.starts_with('/').then(|| format!("{new}{rest}")),
            });
        let name = rewritten.unwrap_or_else(|| file.to_owned());
        if name.is_empty() { "??".into() } else { name }
    }
}

/// Removes `.`, `..` and repeated slashes from a path, without looking at the file system.
pub fn clean_path(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".into(),
        (false, joined) => joined,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewrites_whole_elements_only() {
        let context = Context::new("/src/app").with_var("GOROOT", "/go");
        let trim = TrimPath::new("/src/app=>example.com/app;/tmp/b001=>", &context);
        let cases = [
            ("./x/../main.go", "example.com/app/main.go"),
            ("/src/apple/a.go", "/src/apple/a.go"),
            ("/tmp/b001/gen.go", "gen.go"),
            ("/go/src/fmt/print.go", "$GOROOT/src/fmt/print.go"),
        ];
        for (file, recorded) in cases {
            assert_eq!(trim.apply(file), recorded);
        }
    }
}
