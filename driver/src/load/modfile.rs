//! Parses `go.mod` and `go.work`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::lexer::{Kind, Lexer, string_value};
use super::version;

/// The directives that may be written as a block.
const BLOCKS: [&str; 9] =
    ["exclude", "godebug", "ignore", "module", "replace", "require", "retract", "tool", "use"];
/// The directives whose arguments may not be quoted.
const UNQUOTED: [&str; 3] = ["go", "godebug", "toolchain"];
/// Each of these is a word by itself.
const MARKS: [char; 7] = ['(', ')', '[', ']', '{', '}', ','];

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
    pub toolchain: Option<String>,
    /// The versions in `retract` lines.
    pub retracted: Vec<String>,
    /// The directives that it has, even if only as an empty block.
    pub verbs: BTreeSet<String>,
    /// Whether a line was repeated, passed over, patched up or oddly spelled, which only Go's own
    /// parser can judge.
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
        file.is_irregular = text.starts_with('\u{feff}');
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let line = Line::split(line).ok_or((number, SyntaxError::BadString))?;
            let words: Vec<_> = line.words.iter().map(|word| &**word).collect();
            file.is_irregular |= !line.is_plain(block.as_ref().map(|(_, verb)| verb.as_str()));
            if let (None, Some(&verb)) = (&block, words.first()) {
                file.verbs.insert(verb.into());
            }

            let added = match (&block, &words[..]) {
                (_, []) => continue,
                (None, [verb, "(", ")"] | [verb, "("]) => {
                    file.is_irregular |= !BLOCKS.contains(verb);
                    block = (words.len() == 2).then(|| (number, (*verb).to_owned()));
                    continue;
                }
                (Some(_), [")"]) => {
                    block = None;
                    continue;
                }
                (Some((_, verb)), _) if !BLOCKS.contains(&verb.as_str()) => continue,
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
            "module" => !self.module.is_empty() || words == [""],
            "go" => self.go.is_some() || !matches!(words, [go] if version::is_plain_go(go)),
            "toolchain" => self.toolchain.is_some() || words.len() != 1,
            _ => false,
        };
        self.is_irregular |= verb != "retract" && words.iter().any(|word| word.starts_with(MARKS));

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
            ("retract", &[version]) => self.retracted.push(version.into()),
            ("retract", &["[", low, ",", high, "]"]) => {
                self.retracted.extend([low.into(), high.into()])
            }
            ("retract", _) => self.is_irregular = true,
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

struct Line<'a> {
    /// The text before any comment.
    code: &'a str,
    words: Vec<Cow<'a, str>>,
}

impl<'a> Line<'a> {
    fn split(line: &'a str) -> Option<Self> {
        let mut words = Vec::new();
        let mut rest = line.trim_start();
        while !rest.is_empty() && !rest.starts_with("//") {
            let first = Lexer::new(rest.as_bytes()).next()?;
            let length = if first.kind == Kind::String {
                words.push(string_value(first.text)?.into());
                first.end()
            } else {
                let end = rest.find(|c: char| c.is_whitespace() || MARKS.contains(&c));
                let end = end.unwrap_or(rest.len()).max(1);
                let end = rest[..end].find("//").unwrap_or(end);
                words.push(rest[..end].into());
                end
            };
            rest = rest[length..].trim_start();
        }
        Some(Self { code: &line[..line.len() - rest.len()], words })
    }

    /// Whether Go is sure to find the same words. `block` is the directive that the line is in.
    fn is_plain(&self, block: Option<&str>) -> bool {
        let is_plain_byte = |byte: u8| match byte {
            b'\\' | b'\'' | b'`' => false,
            _ => byte.is_ascii_graphic() || b" \t\r".contains(&byte),
        };
        let are_quotes_plain = || {
            let verb = block.or(self.words.first().map(|word| &**word)).unwrap_or_default();
            let is_verb_quoted = block.is_none() && self.code.trim_start().starts_with('"');
            let mut quoted = self.code.split('"').skip(1).step_by(2);
            !is_verb_quoted
                && !UNQUOTED.contains(&verb)
                && quoted.all(|text| text != "=>" && !text.contains(MARKS))
                && self.words.iter().all(|word| !word.contains('"'))
        };
        self.code.bytes().all(is_plain_byte)
            && !self.code.contains("/*")
            && (!self.code.contains('"') || are_quotes_plain())
    }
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

    #[test]
    fn notices_odd_spellings() {
        let is_irregular =
            |text: &str| ModFile::parse(text.as_bytes(), Strictness::Lax).unwrap().is_irregular;
        for text in [
            "module \"m\" // it's /* é\r",
            "require (\n\t\"a\" v1.0.0\n)\nexclude ()",
            "retract [v1.0.0,v1.1.0]",
            "go 1.21rc1",
        ] {
            assert!(!is_irregular(text), "{text}");
        }
        for text in [
            "\u{feff}module m",
            "module\u{a0}m",
            "module `m`",
            "\"module\" m",
            "module m/*",
            "ignore a\"b\"",
            "ignore )",
            "bogus ()",
            "go (\n1.21\n)",
            "go \"1.21\"",
            "go 1.021",
            "retract [v1.0.0,",
            "replace a => ./x\\y",
            "replace a \"=>\" ./x",
        ] {
            assert!(is_irregular(text), "{text}");
        }
    }
}
