//! Command lines in the syntax of Go's `flag` package: `-f`, `--f`, `-f=v`, `-f v`, and `@file` for more arguments.
//!
//! A tool lists its flags in a table. Arguments are respelled as `--f=v` and handed to clap.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::{Context, ToolError};

const OPERANDS: &str = "<operands>";
const MAX_RESPONSE_FILE_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Switch,
    Count,
    /// Holds the word that stands for the value in the help.
    Value(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Support {
    Full,
    Hidden,
    Refused,
}

/// One row of a tool's flag table.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    name: &'static str,
    shape: Shape,
    help: &'static str,
    support: Support,
}

impl Flag {
    /// `-name`, `-name=true` or `-name=false`.
    pub const fn switch(name: &'static str, help: &'static str) -> Self {
        Self { name, shape: Shape::Switch, help, support: Support::Full }
    }

    /// `-name` adds one; `-name=3` sets the count.
    pub const fn count(name: &'static str, help: &'static str) -> Self {
        Self { name, shape: Shape::Count, help, support: Support::Full }
    }

    /// `-name value` or `-name=value`, any number of times.
    pub const fn value(name: &'static str, placeholder: &'static str, help: &'static str) -> Self {
        Self { name, shape: Shape::Value(placeholder), help, support: Support::Full }
    }

    /// Leaves the flag out of the help: for those that are accepted only because Go's tools take them.
    #[must_use]
    pub const fn hidden(self) -> Self {
        Self { support: Support::Hidden, ..self }
    }

    /// Makes turning the flag on an error, in which the help text names the feature.
    #[must_use]
    pub const fn refused(self) -> Self {
        Self { support: Support::Refused, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether the next argument belongs to the flag when it is written without `=`.
    pub fn takes_value(&self) -> bool {
        matches!(self.shape, Shape::Value(_))
    }

    fn to_clap(self) -> Arg {
        let arg = Arg::new(self.name).long(self.name).help(self.help).action(ArgAction::Append);
        arg.hide(self.support != Support::Full)
    }
}

/// A tool's command line.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    pub name: &'static str,
    /// One sentence on what the tool does.
    pub about: &'static str,
    /// What follows the name in the usage line.
    pub usage: &'static str,
    pub flags: &'static [Flag],
}

impl Tool {
    /// Parses `args`, which exclude the program's name. `None` means that `-help` or `-V` was answered.
    pub fn parse(&self, args: &[String], context: &Context) -> Result<Option<Flags>, ToolError> {
        let mut expanded = Vec::with_capacity(args.len());
        expand_response_files(args, context, 0, &mut expanded)?;
        let mut args = expanded.into_iter().peekable();
        let mut respelled = Vec::new();
        while let Some(arg) = args.next_if(|arg| arg.len() > 1 && arg.starts_with('-')) {
            if arg == "--" {
                break;
            }
            let spelling = arg.strip_prefix("--").unwrap_or(&arg[1..]);
            let (name, value) = spelling.split_once('=').map_or((spelling, None), |(name, value)| (name, Some(value)));
            let Some(flag) = self.flags.iter().find(|flag| flag.name == name) else {
                context.stdout.write(self.answer(name, value, context)?);
                return Ok(None);
            };
            let value = match (flag.shape, value) {
                (Shape::Value(_), Some(value)) => value.to_owned(),
                (Shape::Value(_), None) => {
                    args.next().ok_or_else(|| self.usage_error(format!("flag needs an argument: -{name}")))?
                }
                (shape, value) => normalize(shape, value.unwrap_or("true")).ok_or_else(|| {
                    self.usage_error(format!("invalid value {:?} for flag -{name}", value.unwrap_or_default()))
                })?,
            };
            respelled.push(format!("--{name}={value}"));
        }
        let command = self.command().args(self.flags.iter().map(|flag| flag.to_clap()));
        let matches = command.try_get_matches_from(respelled.into_iter().chain(["--".into()]).chain(args));
        let flags = Flags(matches.map_err(|error| self.usage_error(error))?);
        self.check_support(&flags)?;
        Ok(Some(flags))
    }

    /// An error about the command line, followed by the usage line.
    pub fn usage_error(&self, problem: impl std::fmt::Display) -> ToolError {
        let Self { name, usage, .. } = self;
        ToolError::Usage(format!("{problem}\nusage: {name} {usage}\nRun '{name} -help' for details."))
    }

    /// What `-help` prints.
    pub fn help(&self) -> String {
        let args = self.flags.iter().map(|flag| match flag.shape {
            Shape::Value(placeholder) => flag.to_clap().value_name(placeholder),
            Shape::Switch | Shape::Count => flag.to_clap().action(ArgAction::SetTrue),
        });
        let version = Flag::switch("V", "print the version; -V=full adds the id of this build").to_clap();
        let command = self.command().args(args).arg(version.action(ArgAction::SetTrue));
        let options = command.help_template("{options}").render_help().to_string();
        let lines = options.lines().map(|line| match line.trim_start().strip_prefix("--") {
            Some(flag) => format!("  -{flag}\n"),
            None => format!("{line}\n"),
        });
        format!("{}\n\nusage: {} {}\n\n{}", self.about, self.name, self.usage, lines.collect::<String>())
    }

    fn command(&self) -> Command {
        let operands = Arg::new(OPERANDS).action(ArgAction::Append).hide(true);
        Command::new(self.name).no_binary_name(true).disable_help_flag(true).arg(operands)
    }

    /// The reply to a flag that is not in the table.
    fn answer(&self, name: &str, value: Option<&str>, context: &Context) -> Result<String, ToolError> {
        match (name, value) {
            ("h" | "help", _) => Ok(self.help()),
            // The go command keys its cache on this whole line.
            ("V", Some("full")) => {
                Ok(format!("{} version {} tuco-{}\n", self.name, context.version(), context.tool_id()?))
            }
            ("V", _) => Ok(format!("{} version {} tuco {}\n", self.name, context.version(), env!("CARGO_PKG_VERSION"))),
            _ => Err(self.usage_error(format!("flag provided but not defined: -{name}"))),
        }
    }

    fn check_support(&self, flags: &Flags) -> Result<(), ToolError> {
        let is_on = |flag: &&Flag| match flag.shape {
            Shape::Value(_) => flags.value(flag.name).is_some_and(|value| !value.is_empty()),
            Shape::Switch | Shape::Count => flags.is_set(flag.name),
        };
        match self.flags.iter().filter(|flag| flag.support == Support::Refused).find(is_on) {
            Some(flag) => Err(ToolError::unsupported(format_args!("{} (-{})", flag.help, flag.name))),
            None => Ok(()),
        }
    }
}

/// Spells the value of a switch or count as a number, or as `+` for one more.
fn normalize(shape: Shape, value: &str) -> Option<String> {
    match (shape, value) {
        (Shape::Count, "true") => Some("+".into()),
        (Shape::Count, "false") => Some("0".into()),
        (Shape::Count, _) => value.parse::<i64>().ok().map(|count| count.to_string()),
        (_, "1" | "t" | "T" | "true" | "TRUE" | "True") => Some("1".into()),
        (_, "0" | "f" | "F" | "false" | "FALSE" | "False") => Some("0".into()),
        _ => None,
    }
}

/// A response file holds one argument per line, with `\\` and `\n` escapes.
fn expand_response_files(
    args: &[String],
    context: &Context,
    depth: usize,
    out: &mut Vec<String>,
) -> Result<(), ToolError> {
    for arg in args {
        let Some(name) = arg.strip_prefix('@') else {
            out.push(arg.clone());
            continue;
        };
        if depth == MAX_RESPONSE_FILE_DEPTH {
            return Err(ToolError::file(name, "response files nested too deeply"));
        }
        let text = String::from_utf8(context.read(name)?).map_err(|_| ToolError::file(name, "invalid UTF-8"))?;
        let decode =
            |line: &str| line.split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\");
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').trim().lines().map(decode).collect();
        expand_response_files(&lines, context, depth + 1, out)?;
    }
    Ok(())
}

/// A parsed command line. Asking for a flag that is not in the tool's table is a bug.
#[derive(Clone, Debug)]
pub struct Flags(ArgMatches);

impl Flags {
    /// Whether a switch is on, or a count is not zero.
    pub fn is_set(&self, name: &str) -> bool {
        self.count(name) != 0
    }

    /// A switch's value, or `None` if it was not given: for those that are on by default.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.value(name).map(|_| self.is_set(name))
    }

    pub fn count(&self, name: &str) -> i64 {
        self.values(name).fold(0, |count: i64, value| value.parse().unwrap_or(count.saturating_add(1)))
    }

    /// The last value given.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The last value given, or the empty string.
    pub fn text(&self, name: &str) -> &str {
        self.value(name).unwrap_or_default()
    }

    /// The last value given, parsed.
    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, ToolError> {
        let invalid = |value| ToolError::Usage(format!("invalid value {value:?} for flag -{name}"));
        self.value(name).map(|value| value.parse().map_err(|_| invalid(value))).transpose()
    }

    /// Every value given, in order.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.0.get_many::<String>(name).into_iter().flatten().map(String::as_str)
    }

    /// The arguments after the flags.
    pub fn operands(&self) -> Vec<&str> {
        self.values(OPERANDS).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOL: Tool = Tool {
        name: "demo",
        about: "Shows flags.",
        usage: "[flags] file...",
        flags: &[
            Flag::value("o", "file", "write to file"),
            Flag::switch("+", "runtime"),
            Flag::count("m", "explain"),
            Flag::switch("dwarf", "").hidden(),
            Flag::switch("race", "the race detector").refused(),
        ],
    };

    fn parse(line: &str, context: &Context) -> Result<Option<Flags>, ToolError> {
        TOOL.parse(&line.split(' ').map(String::from).collect::<Vec<_>>(), context)
    }

    #[test]
    fn accepts_go_syntax() {
        let flags = parse("-o -x --o= -m=2 -m -+ -dwarf=false -race=0 a.go -o", &Context::new("/")).unwrap().unwrap();
        assert_eq!(flags.values("o").collect::<Vec<_>>(), ["-x", ""]);
        assert_eq!((flags.count("m"), flags.is_set("+"), flags.switch("dwarf")), (3, true, Some(false)));
        assert_eq!(flags.operands(), ["a.go", "-o"]);
    }

    #[test]
    fn reads_response_files() {
        let dir = tempfile::tempdir().unwrap();
        let context = Context::new(dir.path());
        context.write("args", b"-o\r\na b\\\\n\\nc\r\n").unwrap();
        assert_eq!(parse("@args", &context).unwrap().unwrap().text("o"), "a b\\n\nc");
        context.write("loop", b"@loop").unwrap();
        assert_eq!(parse("@loop", &context).unwrap_err().to_string(), "loop: response files nested too deeply");
    }

    #[test]
    fn explains_mistakes() {
        let cases = [
            ("-z", "flag provided but not defined: -z"),
            ("-o", "flag needs an argument: -o"),
            ("-m=x", "invalid value \"x\" for flag -m"),
            ("-race", "the race detector (-race) is not supported by tuco"),
        ];
        for (line, message) in cases {
            assert_eq!(parse(line, &Context::new("/")).unwrap_err().to_string().lines().next(), Some(message));
        }
    }

    #[test]
    fn answers_help_and_version() {
        let context = Context::new("/");
        assert!(parse("-help", &context).unwrap().is_none());
        let help = String::from_utf8(context.stdout.take()).unwrap();
        assert!(
            help.contains("\n  -o <file>  write to file\n  -+         runtime\n") && !help.contains("race"),
            "{help}"
        );
        assert!(parse("-V=full", &context).unwrap().is_none());
        assert!(context.stdout.take().starts_with(b"demo version go1.26.3 tuco-"));
    }
}
