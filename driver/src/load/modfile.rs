//! Parses `go.mod` and `go.work`.

use super::lexer::{Kind, Lexer, string_value};
use super::version;

#[derive(Clone, Debug, Default)]
pub(crate) struct ModFile {
    pub module: String,
    pub go: Option<String>,
    /// Paths and versions.
    pub requires: Vec<(String, String)>,
    pub excludes: Vec<(String, String)>,
    pub replaces: Vec<Replace>,
    pub godebug: Vec<(String, String)>,
    pub tools: Vec<String>,
    pub ignores: Vec<String>,
    /// The folders of a workspace.
    pub uses: Vec<String>,
    toolchain: Option<String>,
    /// Whether a line was repeated, passed over or patched up, which only Go's own parser can
    /// judge.
    pub is_irregular: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Replace {
    pub path: String,
    /// Empty to replace every version.
    pub version: String,
    pub new_path: String,
    /// Empty if `new_path` is a folder.
    pub new_version: String,
}

/// Whether a directive that is unknown or malformed is an error. In a dependency it is not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    Strict,
    Lax,
}

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error("invalid quoted string")]
    BadString,
    #[error("syntax error (unterminated block)")]
    UnterminatedBlock,
    #[error("unknown directive: {0}")]
    UnknownDirective(String),
    #[error("invalid go version '{0}': must match format 1.23.0")]
    GoVersion(String),
    #[error("usage: {verb} module/path v1.2.3")]
    NoModuleVersion { verb: String },
    #[error("usage: replace module/path [v1.2.3] => other/module v1.4, or => ../local/directory")]
    Replace,
    #[error("usage: godebug key=value")]
    Godebug,
    #[error("{verb} expects exactly one argument")]
    NotOneArgument { verb: String },
}

impl ModFile {
    /// An error comes with its line number.
    pub fn parse(text: &[u8], strictness: Strictness) -> Result<Self, (usize, SyntaxError)> {
        let text = String::from_utf8_lossy(text);
        let (mut file, mut block) = (Self::default(), None::<(usize, String)>);
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let words = words(line).ok_or((number, SyntaxError::BadString))?;
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let added = match (&block, &words[..]) {
                (_, []) | (None, [_, "(", ")"]) => continue,
                (Some(_), [")"]) | (None, [_, "("]) => {
                    block = block.is_none().then(|| (number, words[0].to_owned()));
                    continue;
                }
                (Some((_, verb)), words) => file.add(verb, words),
                (None, [verb, words @ ..]) => file.add(verb, words),
            };
            match (added, strictness, &words[..]) {
                (Ok(()), ..) => {}
                (Err(problem), Strictness::Strict, _) => return Err((number, problem)),
                (Err(_), Strictness::Lax, ["go", go]) => file.go = version::leading_release(go),
                (Err(_), Strictness::Lax, _) => file.is_irregular = true,
            }
        }
        block.map_or(Ok(file), |(number, _)| Err((number, SyntaxError::UnterminatedBlock)))
    }

    /// Since Go 1.21, a `go` line is a requirement that those who use the module must meet.
    pub fn needs_later_go_than(&self, user: &Self) -> bool {
        let order = |file: &Self| file.go.as_deref().and_then(version::go_order);
        version::language(self.go.as_deref()) >= 21 && order(self) > order(user)
    }

    fn add(&mut self, verb: &str, words: &[&str]) -> Result<(), SyntaxError> {
        self.is_irregular |= match verb {
            "module" => !self.module.is_empty(),
            "go" => self.go.is_some(),
            "toolchain" => {
                self.toolchain.is_some() || !matches!(words, [name] if name.starts_with("go1"))
            }
            _ => false,
        };
        match (verb, words) {
            ("module", [path]) => self.module = (*path).into(),
            ("go", [go]) if version::minor(go).is_some() => self.go = Some((*go).into()),
            ("go", _) => return Err(SyntaxError::GoVersion(words.join(" "))),
            ("require", &[path, version]) => self.requires.push((path.into(), version.into())),
            ("exclude", &[path, version]) => self.excludes.push((path.into(), version.into())),
            ("require" | "exclude", _) => {
                return Err(SyntaxError::NoModuleVersion { verb: verb.into() });
            }
            ("replace", _) => {
                self.replaces.push(Replace::parse(words).ok_or(SyntaxError::Replace)?)
            }
            ("godebug", [setting]) => {
                let (name, value) = setting.split_once('=').ok_or(SyntaxError::Godebug)?;
                self.godebug.push((name.into(), value.into()));
            }
            ("tool", [path]) => self.tools.push((*path).into()),
            ("ignore", [path]) => self.ignores.push((*path).into()),
            ("use", [path]) => self.uses.push((*path).into()),
            ("toolchain", _) => self.toolchain = Some(words.concat()),
            ("retract", _) => {}
            ("module" | "godebug" | "tool" | "ignore" | "use", _) => {
                return Err(SyntaxError::NotOneArgument { verb: verb.into() });
            }
            _ => return Err(SyntaxError::UnknownDirective(verb.into())),
        }
        Ok(())
    }
}

impl Replace {
    pub fn parse(words: &[&str]) -> Option<Self> {
        let pair = |words: &[&str]| match *words {
            [path] => Some((path.to_owned(), String::new())),
            [path, version] => Some((path.to_owned(), version.to_owned())),
            _ => None,
        };
        let arrow = words.iter().position(|&word| word == "=>")?;
        let ((path, version), (new_path, new_version)) =
            (pair(&words[..arrow])?, pair(&words[arrow + 1..])?);
        (new_version.is_empty() == super::pattern::is_folder(&new_path)).then_some(Self {
            path,
            version,
            new_path,
            new_version,
        })
    }
}

fn words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while !rest.is_empty() && !rest.starts_with("//") {
        let first = Lexer::new(rest.as_bytes()).next()?;
        let length = if first.kind == Kind::String {
            words.push(string_value(first.text)?);
            first.end()
        } else {
            let end = rest
                .find(|c: char| c.is_whitespace() || c == '(' || c == ')')
                .unwrap_or(rest.len())
                .max(1);
            let end = rest[..end].find("//").unwrap_or(end);
            words.push(rest[..end].to_owned());
            end
        };
        rest = rest[length..].trim_start();
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_directives_and_blocks() {
        let text = b"module \"a/b\" // c\r\ngo 1.21.0\nrequire(\n\tx v1.0.0// indirect\n)\nreplace x => \"./my dir\"\n";
        let file = ModFile::parse(text, Strictness::Strict).unwrap();
        assert_eq!((file.module.as_str(), file.go.as_deref()), ("a/b", Some("1.21.0")));
        assert_eq!(file.requires, [("x".into(), "v1.0.0".into())]);
        assert_eq!(file.replaces[0].new_path, "./my dir");
        let (line, error) = ModFile::parse(b"\nnew x", Strictness::Strict).unwrap_err();
        assert_eq!((line, error.to_string()), (2, "unknown directive: new".into()));
        assert!(ModFile::parse(b"new x", Strictness::Lax).is_ok());
    }
}
