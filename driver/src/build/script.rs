//! The steps of an action as data, so that what `-n` and `-x` print is what the driver does.

use std::fmt::Write;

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
}

impl Step {
    pub fn write_json(path: String, value: &serde_json::Value) -> Self {
        // JSON has spelled the stand-in for the temporary folder as an escape.
        Self::Write { path, text: format!("{value}\n").replace("\\u0000", NO_WORK) }
    }
}

/// Spells steps as lines for `sh`.
pub(crate) struct Shell<'a> {
    /// The folder that is spelled `$WORK`.
    pub work: &'a str,
    /// The command that is tuco.
    pub tuco: &'a str,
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
                    writeln!(script, "{} tool {tool} {}", self.word(self.tuco), self.words(args))
                }
            };
        }
        script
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
        let escape =
            |part: &str| part.replace('\\', "\\\\").replace('$', "\\$").replace('`', "\\`");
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
        let shell = Shell { work: "/tmp/w", tuco: "tuco" };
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
