//! The steps of an action as data, so that what `-n` and `-x` print is what the driver does.

use std::fmt::Write;

use tuco_tool::bytes::raw;

use super::link::LINK_MODE_VARIABLE;
use crate::driver::Driver;
use crate::key::Key;
use crate::load::PackageId;
use crate::{cgo, shadow};

/// Stands for the temporary folder in a dry run, which has none. No file name or argument can hold
/// it.
pub(crate) const NO_WORK: &str = "\0";

pub(crate) enum Step {
    MakeDir(String),
    Write {
        path: String,
        text: String,
    },
    /// A tool's name and arguments.
    Run(&'static str, Vec<String>),
    /// The command line of a program that is not Go's, such as the C compiler.
    Program(Vec<String>),
    /// The same for one that may fail, which shows only as an empty file.
    Attempt {
        dir: String,
        words: Vec<String>,
        on_failure: String,
    },
    IfPresent {
        path: String,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// Steps that may run at the same time.
    Together(Vec<Step>),
    Cached(Cached),
}

/// Steps whose outputs are kept in the cache, apart from their package's archive.
pub(crate) struct Cached {
    pub package: PackageId,
    pub key: Key,
    /// The files that they may write.
    pub outputs: Vec<String>,
    pub steps: Vec<Step>,
}

impl Step {
    /// The steps that a condition now leads to.
    pub fn branch(&self) -> &[Step] {
        match self {
            Self::IfPresent { path, then, .. } if raw(path).exists() => then,
            Self::IfPresent { otherwise, .. } => otherwise,
            _ => std::slice::from_ref(self),
        }
    }
}

impl Step {
    pub fn write_json(path: String, value: &serde_json::Value) -> Self {
        // JSON has spelled the stand-in for the temporary folder as an escape.
        Self::Write { path, text: format!("{value}\n").replace("\\u0000", NO_WORK) }
    }
}

/// The first lines of a script, which give the tools the settings that their results depend on.
pub(crate) fn opening(driver: &Driver) -> String {
    let Driver { env, configuration, tools, .. } = driver;
    let (level_variable, level) = configuration.level_setting();
    let level = level.to_string();
    let mut settings = vec![
        ("GOROOT", env.goroot.as_str()),
        ("GOTOOLCHAIN", "local"),
        ("GOOS", configuration.target.os),
        ("GOARCH", configuration.target.arch.name),
        (level_variable, &level),
    ];
    let others = ["GOEXPERIMENT", LINK_MODE_VARIABLE];
    settings.extend(others.map(|name| (name, tools.var(name).unwrap_or_default())));
    for (name, value) in cgo::tool_settings(env) {
        settings.push((name, value));
    }

    let words = settings.iter().map(|(name, value)| format!(" {name}={}", quote(value)));
    // Those who read such scripts expect `$WORK` without quotes, so the shell must neither split it
    // nor take it for a pattern.
    format!("export{}\nIFS=; set -f\n", words.collect::<String>())
}

/// Spells steps as lines for `sh`.
pub(crate) struct Shell<'a> {
    /// The folder that is spelled `$WORK`.
    pub work: &'a str,
    /// The shadow GOROOT, in which each tool has a name of its own.
    pub shadow: &'a str,
}

impl Shell<'_> {
    /// `variables` go before each tool.
    pub fn steps(&self, steps: &[Step], variables: &[(&str, &str)]) -> String {
        let mut script = String::new();
        for step in steps {
            _ = match step {
                Step::MakeDir(dir) => writeln!(script, "mkdir -p {}/", self.word(dir)),
                Step::Write { path, text } => {
                    writeln!(script, "cat >{} << EOF\n{}EOF", self.word(path), self.document(text))
                }
                Step::Run(tool, args) => {
                    variables.iter().for_each(|(name, value)| {
                        _ = write!(script, "{name}={} ", self.word(value))
                    });
                    writeln!(script, "{} {}", self.tool(tool), self.words(args))
                }
                Step::Program(words) => writeln!(script, "{}", self.words(words)),
                Step::Attempt { dir, words, on_failure } => {
                    let [dir, marker] = [dir, on_failure].map(|path| self.word(path));
                    let line = self.words(words);
                    script += "# test for internal linking\n";
                    writeln!(script, "(cd {dir} && {line}) >/dev/null 2>&1 || : >{marker}")
                }
                Step::IfPresent { path, then, otherwise } => {
                    _ = write!(
                        script,
                        "if [ -e {} ]; then\n{}",
                        self.word(path),
                        self.steps(then, variables)
                    );
                    if !otherwise.is_empty() {
                        _ = write!(script, "else\n{}", self.steps(otherwise, variables));
                    }
                    writeln!(script, "fi")
                }
                Step::Together(steps) | Step::Cached(Cached { steps, .. }) => {
                    write!(script, "{}", self.steps(steps, variables))
                }
            };
        }
        script
    }

    fn tool(&self, name: &str) -> String {
        if shadow::is_tool(name) {
            quote(&shadow::tool(self.shadow, name))
        } else {
            format!("{} tool {name}", quote(&format!("{}/bin/go", self.shadow)))
        }
    }

    pub fn words(&self, words: &[String]) -> String {
        words.iter().map(|word| self.word(word)).collect::<Vec<_>>().join(" ")
    }

    pub fn word(&self, word: &str) -> String {
        let parts: Vec<_> = word
            .split(self.work)
            .map(|part| if part.is_empty() { String::new() } else { quote(part) })
            .collect();
        if word.is_empty() { quote(word) } else { parts.join("$WORK") }
    }

    /// The body of a here-document, in which only `$WORK` is expanded.
    fn document(&self, text: &str) -> String {
        let escape = |part: &str| {
            let mut escaped = String::new();
            for (index, character) in part.char_indices() {
                // Before a letter or a digit, a backslash means itself.
                let is_plain =
                    || part[index + 1..].starts_with(|c: char| c.is_ascii_alphanumeric());
                if matches!(character, '$' | '`') || character == '\\' && !is_plain() {
                    escaped.push('\\');
                }
                escaped.push(character);
            }
            escaped
        };
        let text = text.split(self.work).map(escape).collect::<Vec<_>>().join("$WORK");
        // An empty expansion keeps a line from ending the document.
        text.lines()
            .map(|line| if line == "EOF" { "EOF${WORK:+}\n".into() } else { format!("{line}\n") })
            .collect()
    }
}

pub(crate) fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "%+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if word.contains(' ') && word.chars().all(|c| c == ' ' || is_plain(c)) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', "'\\''"))
    }
}

/// Makes a list of arguments from values that convert to strings.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { vec![$(String::from($arg)),*] };
}
pub(crate) use args;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_only_the_work_folder() {
        let shell = Shell { work: "/tmp/w", shadow: "" };
        assert_eq!(
            shell.words(&["/tmp/w/b001=>", "it's $x", ""].map(String::from)),
            r"$WORK'/b001=>' 'it'\''s $x' ''"
        );
        assert_eq!(
            shell.document("/tmp/w/a `$b\\`\nEOF\n"),
            "$WORK/a \\`\\$b\\\\\\`\nEOF${WORK:+}\n"
        );
    }
}
