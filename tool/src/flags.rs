//! Command lines in the syntax of Go's `flag` package: `-f`, `--f`, `-f=v`, `-f v`, and `@file` for
//! more arguments. They are respelled as `--f=v` and handed to clap.
//!
//! A tool declares its flags as a struct that derives [`clap::Args`]. A field's doc comment is its
//! help, and its type gives its shape:
//!
//! - `bool` is a switch: `-f`, `-f=true` or `-f=false`.
//! - [`Count`] is a count: `-f` adds one, and `-f=3` sets it.
//! - Any other type takes a value. A `Vec` keeps every value, and the others keep the last.
//!
//! A flag that is not given is off, zero or empty, or `None` if its field is an `Option`.
//! `hide = true` leaves a flag out of the help, and [`refuse = "feature"`](Refuse) refuses it.

use std::any::TypeId;
use std::marker::PhantomData;
use std::num::ParseIntError;
use std::str::FromStr;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Args, Command};

use crate::{Context, ToolError, response};

/// The heading that marks a flag as refused. It is never printed.
const REFUSED: &str = "refused";

/// A flag that may be repeated to raise a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub i64);

impl Count {
    pub fn is_set(self) -> bool {
        self.0 != 0
    }
}

impl FromStr for Count {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// Allows `#[arg(refuse = "feature")]` where it is in scope.
pub trait Refuse {
    /// Makes turning the flag on an error that names the feature.
    #[must_use]
    fn refuse(self, feature: &'static str) -> Self;
}

impl Refuse for Arg {
    fn refuse(self, feature: &'static str) -> Self {
        self.help(feature).help_heading(REFUSED).hide(true)
    }
}

/// Refuses a flag's value by name, unless it is empty or one of those `supported`.
pub fn check_choice(name: &str, value: &str, supported: &[&str]) -> Result<(), ToolError> {
    if value.is_empty() || supported.contains(&value) {
        return Ok(());
    }
    Err(ToolError::unsupported(format_args!("-{name}={value}")))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Switch,
    Count,
    Value,
}

impl Shape {
    fn of(flag: &Arg) -> Self {
        match flag.get_value_parser().type_id() {
            id if id == TypeId::of::<bool>() => Self::Switch,
            id if id == TypeId::of::<Count>() => Self::Count,
            _ => Self::Value,
        }
    }

    /// The value that means off.
    fn zero(self) -> &'static str {
        if self == Self::Value { "" } else { "0" }
    }
}

/// What a tool says of itself.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    pub name: &'static str,
    /// One sentence on what the tool does.
    pub about: &'static str,
    /// What follows the name in the usage line.
    pub usage: &'static str,
}

impl Tool {
    /// Parses `args`, which exclude the program's name. `None` means that `-help` or `-V` was
    /// answered. `F` is `()` for a tool without flags.
    pub fn parse<F: Args>(
        &self,
        args: &[String],
        context: &Context,
    ) -> Result<Option<CommandLine<F>>, ToolError> {
        Parser::new(*self).parse(args, context)
    }

    /// An error about the command line, followed by the usage line.
    pub fn usage_error(&self, problem: impl std::fmt::Display) -> ToolError {
        let Self { name, usage, .. } = self;
        ToolError::Usage(format!(
            "{problem}\nusage: {name} {usage}\nRun '{name} -help' for details."
        ))
    }

    /// Takes the leading flags from `args`, and gives their values to `slots`. Returns false if it
    /// answered `-help` or `-V` instead.
    fn read_flags(
        &self,
        args: &mut &[String],
        slots: &mut [Slot<'_>],
        context: &Context,
    ) -> Result<bool, ToolError> {
        while let Some(arg) = args.first().filter(|arg| arg.len() > 1 && arg.starts_with('-')) {
            *args = &args[1..];
            if arg == "--" {
                break;
            }

            let spelling = arg.strip_prefix("--").unwrap_or(&arg[1..]);
            let (name, value) = spelling
                .split_once('=')
                .map_or((spelling, None), |(name, value)| (name, Some(value)));
            let Some(slot) = slots.iter_mut().find(|slot| slot.name() == name) else {
                context.stdout.write(self.answer(name, value, slots, context)?);
                return Ok(false);
            };

            let value = if slot.shape == Shape::Value {
                let value = value.or_else(|| args.split_off_first().map(String::as_str));
                value
                    .ok_or_else(|| self.usage_error(format!("flag needs an argument: -{name}")))?
                    .to_owned()
            } else {
                let value = value.unwrap_or("true");
                let invalid =
                    || self.usage_error(format!("invalid value {value:?} for flag -{name}"));
                slot.level(value).ok_or_else(invalid)?.to_string()
            };
            slot.set(value);
        }
        Ok(true)
    }

    /// The reply to a flag that is not declared.
    fn answer(
        &self,
        name: &str,
        value: Option<&str>,
        slots: &[Slot<'_>],
        context: &Context,
    ) -> Result<String, ToolError> {
        match (name, value) {
            ("h" | "help", _) => Ok(self.help(slots)),
            // The go command keys its cache on this whole line.
            ("V", Some("full")) => Ok(format!(
                "{} version {} tuco-{}\n",
                self.name,
                context.version(),
                context.tool_id()?
            )),
            ("V", _) => Ok(format!(
                "{} version {} tuco {}\n",
                self.name,
                context.version(),
                env!("CARGO_PKG_VERSION")
            )),
            _ => Err(self.usage_error(format!("flag provided but not defined: -{name}"))),
        }
    }

    fn help(&self, slots: &[Slot<'_>]) -> String {
        let version =
            Arg::new("V").long("V").help("print the version; -V=full adds the id of this build");
        let command = Command::new(self.name)
            .disable_help_flag(true)
            .args(slots.iter().filter_map(Slot::help_row));
        let command = command.arg(version.action(ArgAction::SetTrue));

        let options = command.help_template("{options}").render_help().to_string();
        let lines = options.lines().map(|line| match line.trim_start().strip_prefix("--") {
            Some(flag) => format!("  -{flag}\n"),
            None => format!("{line}\n"),
        });
        format!(
            "{}\n\nusage: {} {}\n\n{}",
            self.about,
            self.name,
            self.usage,
            lines.collect::<String>()
        )
    }

    /// Words a value that does not fit its field's type as Go does.
    fn reword(&self, error: &clap::Error) -> ToolError {
        match (
            error.kind(),
            error.get(ContextKind::InvalidArg),
            error.get(ContextKind::InvalidValue),
        ) {
            (ErrorKind::ValueValidation, Some(flag), Some(value)) => {
                // clap shows the flag as `--name <placeholder>`.
                let name: String =
                    flag.to_string().chars().skip(2).take_while(|&c| c != ' ').collect();
                ToolError::Usage(format!("invalid value {:?} for flag -{name}", value.to_string()))
            }
            _ => self.usage_error(error),
        }
    }
}

/// A parsed command line.
#[derive(Debug)]
pub struct CommandLine<F> {
    pub flags: F,
    /// The arguments after the flags.
    pub operands: Vec<String>,
    /// The names and values of the flags that were given, in the order of their declaration, for
    /// passing them on to another program. A switch is `0` or `1`.
    pub given: Vec<(String, String)>,
}

/// Reads the flags that `F` declares. For a command that must sort its arguments first; the others
/// call [`Tool::parse`].
pub struct Parser<F> {
    tool: Tool,
    command: Command,
    flags: PhantomData<F>,
}

impl<F: Args> Parser<F> {
    pub fn new(tool: Tool) -> Self {
        let command = Command::new(tool.name).no_binary_name(true).disable_help_flag(true);
        Self { tool, command: F::augment_args(command), flags: PhantomData }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.shape(name).is_some()
    }

    /// Whether the next argument belongs to the flag when it is written without `=`.
    pub fn takes_value(&self, name: &str) -> bool {
        self.shape(name) == Some(Shape::Value)
    }

    fn shape(&self, name: &str) -> Option<Shape> {
        self.command.get_arguments().find(|flag| flag.get_long() == Some(name)).map(Shape::of)
    }

    /// As [`Tool::parse`].
    pub fn parse(
        self,
        args: &[String],
        context: &Context,
    ) -> Result<Option<CommandLine<F>>, ToolError> {
        let Self { tool, command, .. } = self;
        let mut expanded = Vec::with_capacity(args.len());
        response::expand(args, context, 0, &mut expanded)?;

        let mut rest = &expanded[..];
        let mut slots: Vec<_> = command.get_arguments().map(Slot::new).collect();
        if !tool.read_flags(&mut rest, &mut slots, context)? {
            return Ok(None);
        }
        // What a tool refuses is a kind of code, which does not matter where none is made.
        if !context.only_checks() {
            slots.iter().try_for_each(Slot::check_support)?;
        }
        let given: Vec<_> = slots.into_iter().flat_map(Slot::into_pairs).collect();
        let operands = expanded.split_off(expanded.len() - rest.len());

        let respelled = given.iter().map(|(name, value)| format!("--{name}={value}"));
        let matches = command.mut_args(accept_respelled).try_get_matches_from(respelled);
        let flags = matches.and_then(|mut matches| F::from_arg_matches_mut(&mut matches));
        Ok(Some(CommandLine {
            flags: flags.map_err(|error| tool.reword(&error))?,
            operands,
            given,
        }))
    }
}

/// Lets a flag be written as `--f=v` whatever its shape, and be left out whatever its type.
fn accept_respelled(mut flag: Arg) -> Arg {
    let shape = Shape::of(&flag);
    if flag.is_required_set() || matches!(flag.get_action(), ArgAction::SetTrue) {
        flag = flag.required(false).default_value(shape.zero());
    }
    if shape == Shape::Switch {
        flag.action(ArgAction::Set).value_parser(BoolishValueParser::new())
    } else {
        flag
    }
}

/// A declared flag, and the values that it has been given.
struct Slot<'a> {
    flag: &'a Arg,
    shape: Shape,
    values: Vec<String>,
}

impl<'a> Slot<'a> {
    fn new(flag: &'a Arg) -> Self {
        Self { flag, shape: Shape::of(flag), values: Vec::new() }
    }

    fn name(&self) -> &'a str {
        self.flag.get_long().unwrap_or_default()
    }

    /// What a switch or a count comes to if it is now given `value`.
    fn level(&self, value: &str) -> Option<i64> {
        match (self.shape, value) {
            (Shape::Count, "true") => {
                let before: i64 =
                    self.values.last().and_then(|count| count.parse().ok()).unwrap_or(0);
                Some(before.saturating_add(1))
            }
            (Shape::Count, "false") => Some(0),
            (Shape::Count, _) => value.parse().ok(),
            (_, "1" | "t" | "T" | "true" | "TRUE" | "True") => Some(1),
            (_, "0" | "f" | "F" | "false" | "FALSE" | "False") => Some(0),
            _ => None,
        }
    }

    fn set(&mut self, value: String) {
        if !matches!(self.flag.get_action(), ArgAction::Append) {
            self.values.clear();
        }
        self.values.push(value);
    }

    fn check_support(&self) -> Result<(), ToolError> {
        let is_on = self.values.last().is_some_and(|value| value != self.shape.zero());
        match self.flag.get_help() {
            Some(feature) if is_on && self.flag.get_help_heading() == Some(REFUSED) => {
                Err(ToolError::unsupported(format_args!("{feature} (-{})", self.name())))
            }
            _ => Ok(()),
        }
    }

    fn into_pairs(self) -> impl Iterator<Item = (String, String)> {
        let name = self.name();
        self.values.into_iter().map(move |value| (name.to_owned(), value))
    }

    /// The flag as the help shows it, unless it is hidden.
    fn help_row(&self) -> Option<Arg> {
        let help = self.flag.get_help().filter(|_| !self.flag.is_hide_set())?;
        let row = Arg::new(self.flag.get_id()).long(self.name().to_owned()).help(help.clone());
        Some(match self.shape {
            Shape::Value => row.value_names(self.flag.get_value_names()?),
            Shape::Switch | Shape::Count => row.action(ArgAction::SetTrue),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOL: Tool = Tool { name: "demo", about: "Shows flags.", usage: "[flags] file..." };

    #[derive(Args, Debug)]
    struct Flags {
        /// write to file
        #[arg(long = "o", value_name = "file")]
        outputs: Vec<String>,
        /// runtime
        #[arg(long = "+")]
        runtime: bool,
        /// explain
        #[arg(long = "m")]
        explain: Count,
        #[arg(long, hide = true)]
        dwarf: Option<bool>,
        #[arg(long, hide = true)]
        lang: String,
        #[arg(long, hide = true)]
        threads: Option<u8>,
        #[arg(long, refuse = "the race detector")]
        _race: bool,
    }

    fn parse(line: &str, context: &Context) -> Result<Option<CommandLine<Flags>>, ToolError> {
        TOOL.parse(&line.split(' ').map(String::from).collect::<Vec<_>>(), context)
    }

    #[test]
    fn accepts_go_syntax() {
        let CommandLine { flags, operands, .. } =
            parse("-o -x --o= -m=2 -m -+ -dwarf=false -race=0 a.go -o", &Context::new("/"))
                .unwrap()
                .unwrap();
        assert_eq!(flags.outputs, ["-x", ""]);
        assert_eq!((flags.explain, flags.runtime, flags.dwarf), (Count(3), true, Some(false)));
        assert_eq!(operands, ["a.go", "-o"]);
    }

    #[test]
    fn keeps_the_last_value_or_the_zero() {
        let line = parse("-threads=x -+ -threads 2 -+=false", &Context::new("/")).unwrap().unwrap();
        let flags = line.flags;
        assert_eq!((flags.threads, flags.runtime), (Some(2), false));
        assert_eq!((flags.explain, flags.dwarf, flags.lang.as_str()), (Count(0), None, ""));
        assert_eq!(line.given, [("+".into(), "0".into()), ("threads".into(), "2".into())]);
    }

    #[test]
    fn reads_response_files() {
        let dir = tempfile::tempdir().unwrap();
        let context = Context::new(dir.path());
        context.write("args", b"-o\r\nfile\r\n").unwrap();
        assert_eq!(parse("@args", &context).unwrap().unwrap().flags.outputs, ["file"]);
        context.write("loop", b"@loop").unwrap();
        assert_eq!(
            parse("@loop", &context).unwrap_err().to_string(),
            "loop: response files nested too deeply"
        );
    }

    #[test]
    fn explains_mistakes() {
        let cases = [
            ("-z", "flag provided but not defined: -z"),
            ("-o", "flag needs an argument: -o"),
            ("-m=x", "invalid value \"x\" for flag -m"),
            ("-threads=256", "invalid value \"256\" for flag -threads"),
            ("-threads=", "invalid value \"\" for flag -threads"),
            ("-race", "the race detector (-race) is not supported by tuco"),
        ];
        for (line, message) in cases {
            assert_eq!(
                parse(line, &Context::new("/")).unwrap_err().to_string().lines().next(),
                Some(message)
            );
        }
    }

    #[test]
    fn answers_help_and_version() {
        let context = Context::new("/");
        assert!(parse("-help", &context).unwrap().is_none());
        let help = String::from_utf8(context.stdout.take()).unwrap();
        assert!(
            help.contains("\n  -o <file>  write to file\n  -+         runtime\n")
                && !help.contains("race"),
            "{help}"
        );
        assert!(parse("-V=full", &context).unwrap().is_none());
        assert!(context.stdout.take().starts_with(b"demo version go1.26.3 tuco-"));
    }
}
