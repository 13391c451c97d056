//! Which Go version `GOTOOLCHAIN` and the `go` and `toolchain` lines ask for, by the rules of
//! <https://go.dev/doc/toolchain>.

use crate::env::Env;
use crate::files::{Files, shorten};
use crate::load::version;
use crate::load::workspace::{find_go_mod, find_go_work};

#[derive(Debug)]
pub(super) struct Choice {
    /// Such as `go1.27.5`.
    pub name: String,
    /// What asks for it, for messages.
    pub reason: String,
    pub may_download: bool,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ChoiceError {
    #[error("invalid GOTOOLCHAIN {0:?}")]
    Name(String),
    #[error("invalid GOTOOLCHAIN {0:?}: only version suffixes are +auto and +path")]
    Suffix(String),
    #[error("invalid toolchain {name:?} in {file}")]
    Line { name: String, file: String },
}

/// A `go.mod` or `go.work`. Only two lines are read, since the rest may be of a later syntax.
struct Manifest {
    name: String,
    text: String,
}

impl Choice {
    pub fn local(env: &Env) -> Self {
        let may_download = env.get("GOTOOLCHAIN").is_some_and(allows_downloads);
        Self { name: env.version.clone(), reason: "GOROOT".into(), may_download }
    }

    pub fn switched(name: &str) -> Self {
        Self { name: name.into(), reason: "a module".into(), may_download: false }
    }

    pub fn make(env: &Env) -> Result<Self, ChoiceError> {
        let manifest = Manifest::find(env);
        let uses_modules = match env.get("GO111MODULE") {
            Some("off") => false,
            Some("auto") => manifest.is_some(),
            _ => true,
        };
        match env.get("GOTOOLCHAIN").filter(|_| uses_modules) {
            Some(setting) => Self::from_setting(setting, &env.version, manifest),
            None => Ok(Self::local(env)),
        }
    }

    fn from_setting(
        setting: &str,
        local: &str,
        manifest: Option<Manifest>,
    ) -> Result<Self, ChoiceError> {
        let (least, may_rise) = match setting.split_once('+') {
            Some((least, "auto" | "path")) => (least, true),
            Some(_) => return Err(ChoiceError::Suffix(setting.into())),
            None if matches!(setting, "auto" | "path") => ("local", true),
            None => (setting, false),
        };
        if least != "local" && order(least).is_none() {
            return Err(ChoiceError::Name(setting.into()));
        }

        let mut choice = Self {
            name: if least == "local" { local } else { least }.into(),
            reason: format!("GOTOOLCHAIN={setting}"),
            may_download: allows_downloads(setting),
        };
        if let Some(manifest) = manifest.filter(|_| may_rise) {
            choice.rise_to(&manifest)?;
        }
        Ok(choice)
    }

    fn rise_to(&mut self, manifest: &Manifest) -> Result<(), ChoiceError> {
        match manifest.line("toolchain") {
            Some("default") => return Ok(()),
            Some(name) if order(name).is_none() => {
                return Err(ChoiceError::Line { name: name.into(), file: manifest.name.clone() });
            }
            Some(name) if order(name) > order(&self.name) => {
                self.name = name.into();
                self.reason = format!("the toolchain line of {}", manifest.name);
            }
            _ => {}
        }

        let go = manifest.line("go").unwrap_or_default();
        if version::go_order(go) > order(&self.name) {
            // `1.27` is a language, whose first release is `go1.27.0`.
            let is_language = version::leading_release(go).as_deref() == Some(go);
            self.name = format!("go{go}{}", if is_language { ".0" } else { "" });
            self.reason = format!("the go line of {}", manifest.name);
        }
        Ok(())
    }
}

fn allows_downloads(setting: &str) -> bool {
    !matches!(setting.rsplit('+').next(), Some("local" | "path"))
}

/// Sorts names such as `go1.27.5-custom`. A name with a slash could be taken for a path.
fn order(name: &str) -> Option<(u32, usize, u32)> {
    let version = name.strip_prefix("go")?.split([' ', '\t', '-']).next()?;
    let version = if version == "1" { "1.0" } else { version };
    version::go_order(version).filter(|_| !name.contains(['/', '\\']))
}

impl Manifest {
    /// One that cannot be read is left for the command to report, or to create.
    fn find(env: &Env) -> Option<Self> {
        let files = Files::default();
        let work = find_go_work(env, &files).filter(|path| files.is_file(path));
        let path = work.or_else(|| find_go_mod(env, &files))?;
        let text = String::from_utf8_lossy(&files.read(&path).ok()?).into_owned();
        Some(Self { name: shorten(&path, &env.dir()), text })
    }

    fn line(&self, verb: &str) -> Option<&str> {
        let mut rests = self.text.lines().filter_map(|line| line.trim_start().strip_prefix(verb));
        let rest = rests.find(|rest| rest.starts_with([' ', '\t']))?;
        rest.split("//").next().map(str::trim).filter(|value| !value.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chooses_as_go_does() {
        for (setting, text, expected) in [
            ("auto", "go 1.26", "go1.26.3"),
            ("auto", "go 1.27 // c", "go1.27.0"),
            ("path", "go 1.27rc1", "go1.27rc1"),
            ("auto", "go 1.21\ntoolchain go1.26.5-x", "go1.26.5-x"),
            ("auto", "go 1.21\ntoolchain go1.22.0", "go1.26.3"),
            ("local+auto", "go 1.27.2\ntoolchain go1.27.1", "go1.27.2"),
            ("auto", "go 1.27\ntoolchain default", "go1.26.3"),
            ("local", "go 1.27", "go1.26.3"),
            ("go1.26.1", "go 1.27", "go1.26.1"),
            ("go1.26.1+auto", "go 1.26", "go1.26.1"),
            ("go1.26.1+path", "godebug a=b\ngo 1.26.2", "go1.26.2"),
            ("newest", "", r#"invalid GOTOOLCHAIN "newest""#),
            ("go1.27.0-/x", "", r#"invalid GOTOOLCHAIN "go1.27.0-/x""#),
            ("auto", "toolchain sh", r#"invalid toolchain "sh" in go.mod"#),
        ] {
            let manifest = Manifest { name: "go.mod".into(), text: text.into() };
            let choice = Choice::from_setting(setting, "go1.26.3", Some(manifest));
            let shown = choice.map_or_else(|error| error.to_string(), |choice| choice.name);
            assert_eq!(shown, expected, "{setting} {text}");
        }
    }
}
