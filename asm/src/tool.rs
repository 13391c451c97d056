//! The `asm` command line.

use std::path::Path;

use clap::Args;
use tuco_asm_core::Addressing;
use tuco_asm_core::text::{Dialect, Kind, Parsed, Scope};
use tuco_obj::{ObjectFlags, ObjectHeader, Symbols, write_object};
use tuco_platform::Configuration;
use tuco_tool::TrimPath;
use tuco_tool::{CommandLine, Context, Count, Refuse, Tool, ToolError, ToolResult};

use crate::diagnostic::Diagnostics;
use crate::exact::Reader;
use crate::lexer::Lexer;
use crate::preprocess::{Preprocessor, Setup, Texts};
use crate::statement::{self, Statement};
use crate::unit::Unit;
use crate::{machines, symabis};

const TOOL: Tool = Tool {
    name: "asm",
    about: "Assembles Go's Plan 9 assembly language into an object.",
    usage: "[options] file.s...",
};

#[derive(Args)]
pub(crate) struct Flags {
    /// define a macro, as 1 if there is no value; may be repeated
    #[arg(long = "D", value_name = "name[=value]")]
    defines: Vec<String>,
    /// search this directory for #include files; may be repeated
    #[arg(long = "I", value_name = "directory")]
    include_dirs: Vec<String>,
    /// print the instructions and machine code
    #[arg(long = "S")]
    list: Count,
    /// report every error, not just the first ten
    #[arg(long = "e")]
    all_errors: bool,
    /// write the ABIs of the symbols defined and used, instead of assembling
    #[arg(long)]
    gensymabis: bool,
    /// write the output here (default: x.o for x.s)
    #[arg(long = "o", value_name = "file")]
    output: String,
    /// include this file, or none, in place of an absolute path; may be repeated
    #[arg(long, value_name = "path=>file")]
    overlay: Vec<String>,
    /// the import path of the package, which a leading · stands for
    #[arg(long = "p", value_name = "path")]
    package: Option<String>,
    /// the package is part of the standard library
    #[arg(long)]
    std: bool,
    /// make code that runs at any address, and in a shared library
    #[arg(long)]
    shared: bool,
    /// like -shared, for a plugin: accesses to globals overwrite a register
    #[arg(long)]
    dynlink: bool,
    /// Spectre mitigations: ret or all
    #[arg(long, value_name = "list")]
    spectre: String,
    /// rewrite recorded file names by this ;-separated list of old=>new
    #[arg(long, value_name = "rewrites")]
    trimpath: String,

    /// the same as -S
    #[arg(long, hide = true)]
    debug: bool,
    /// has no effect
    #[arg(long, hide = true)]
    _v: bool,
    /// gc's debugging settings
    #[arg(long = "d", hide = true)]
    debug_settings: Vec<String>,

    #[arg(long, refuse = "linking against shared libraries")]
    _linkshared: bool,
}

/// Runs `asm` with `args`, which exclude the program's name.
pub fn run(args: &[String], context: &Context) -> ToolResult {
    let Some(line) = TOOL.parse(args, context)? else { return Ok(()) };
    let configuration = context.configuration()?;
    if context.only_checks() {
        return write_nothing(&line, &configuration, context);
    }
    let goarch = configuration.target.arch.name;
    let assemble =
        machines::find(goarch).ok_or_else(|| ToolError::unsupported(format!("GOARCH={goarch}")))?;
    assemble(&line, &configuration, context)
}

/// Writes the output of a source with nothing in it. Assembly has no bearing on export data.
fn write_nothing(
    line: &CommandLine<Flags>,
    configuration: &Configuration,
    context: &Context,
) -> ToolResult {
    let output = output_name(&line.flags, &line.operands)?;
    if line.flags.gensymabis {
        return context.write(output, &[]);
    }
    let header = ObjectHeader {
        header_line: &configuration.header_line(),
        flags: ObjectFlags::FROM_ASSEMBLY | ObjectFlags::UNLINKABLE,
        ..ObjectHeader::default()
    };
    let object = write_object(&header, &Symbols::default(), []).map_err(ToolError::failed)?;
    context.write(output, &object)
}

/// Does what the flags ask, in one machine's dialect.
pub(crate) fn assemble<D: Dialect>(
    line: &CommandLine<Flags>,
    configuration: &Configuration,
    context: &Context,
) -> ToolResult {
    let header_line = configuration.header_line();
    let CommandLine { flags, operands: files, .. } = line;
    let output = output_name(flags, files)?;
    check_debug_settings(flags)?;
    let package = flags.package.as_deref().unwrap_or(tuco_obj::UNLINKABLE_PACKAGE);
    let allows_abi = configuration.release.allows_asm_abi(package);

    let symbols = Symbols::default();
    let prefix = tuco_obj::path_to_prefix(package);
    let scope = Scope {
        symbols: &symbols,
        package: &prefix,
        release: configuration.release,
        allows_abi,
        uses_retpolines: false,
        addressing: Addressing::from_flags(flags.shared, flags.dynlink).on(configuration.target),
    };

    let texts = Texts::default();
    let mut defines =
        flags.defines.iter().map(|flag| definition(flag)).collect::<Result<Vec<_>, _>>()?;
    if allows_abi {
        defines.extend(
            configuration
                .experiments
                .iter()
                .map(|name| (texts.keep(format!("GOEXPERIMENT_{name}")), "1")),
        );
    }
    let overlay = flags.overlay.iter().map(|rule| rule.split_once("=>")).collect::<Option<_>>();
    let overlay = overlay.ok_or_else(|| TOOL.usage_error("-overlay: want path=>file"))?;
    let include_dirs = flags.include_dirs.iter().map(String::as_str).collect();
    let setup = Setup { context, texts: &texts, include_dirs, overlay, defines };
    let mut diagnostics = Diagnostics::new(flags.all_errors);

    if flags.gensymabis {
        let mut text = String::new();
        for file in files {
            read(file, &setup, &mut diagnostics, |statement, _| {
                symabis::describe::<D>(statement, &scope, &mut text);
                Ok(())
            })?;
            check(file, &diagnostics, context)?;
        }
        return context.write(output, text.as_bytes());
    }

    let scope = Scope { uses_retpolines: uses_retpolines(flags)?, ..scope };
    let lists = flags.list.is_set() || flags.debug;
    let mut unit = Unit::<D>::new(&scope, TrimPath::new(&flags.trimpath, context), lists);
    let mut exact = None;
    let mut is_first = true;
    for file in files {
        read(file, &setup, &mut diagnostics, |statement, diagnostics| {
            if std::mem::take(&mut is_first) && statement.word == "PACKAGE" {
                exact = Some(Reader::<D>::new(&scope, lists));
            }
            match &mut exact {
                Some(reader) => reader.add(statement, diagnostics),
                None => unit.add(statement, diagnostics),
            }
        })?;
        unit.end_file(&mut diagnostics);
        exact.iter_mut().for_each(|reader| reader.end_block(&mut diagnostics));
        check(file, &diagnostics, context)?;
    }

    if let Some(reader) = exact {
        context.stdout.write(reader.listing.as_deref().unwrap_or_default());
        let object = write_object(&reader.header(&header_line), &symbols, &reader.definitions);
        return context.write(output, &object.map_err(ToolError::failed)?);
    }

    let (definitions, listing) = unit.finish();
    context.stdout.write(listing.unwrap_or_default());
    let mut flags = ObjectFlags::FROM_ASSEMBLY;
    flags.set(ObjectFlags::SHARED, scope.addressing.is_movable());
    flags.set(ObjectFlags::STD, line.flags.std);
    flags.set(ObjectFlags::UNLINKABLE, package == tuco_obj::UNLINKABLE_PACKAGE);
    let header =
        ObjectHeader { header_line: &header_line, package, flags, ..ObjectHeader::default() };
    context
        .write(output, &write_object(&header, &symbols, &definitions).map_err(ToolError::failed)?)
}

fn read<'a>(
    file: &'a str,
    setup: &'a Setup<'a>,
    diagnostics: &mut Diagnostics<'a>,
    visit: impl FnMut(&Statement<'a>, &mut Diagnostics<'a>) -> Parsed<()>,
) -> ToolResult {
    let text = setup.texts.keep_file(setup.context.read(file)?);
    let input = Preprocessor::new(setup, file, text)
        .map_err(|problem| TOOL.usage_error(format!("-D: {problem}")))?;
    statement::for_each(input, diagnostics, visit);
    Ok(())
}

fn check(file: &str, diagnostics: &Diagnostics, context: &Context) -> ToolResult {
    context.stderr.write(&diagnostics.text);
    if diagnostics.is_empty() {
        Ok(())
    } else {
        Err(ToolError::failed(format!("assembly of {file} failed")))
    }
}

fn output_name(flags: &Flags, files: &[String]) -> Result<String, ToolError> {
    match (flags.output.as_str(), files) {
        (_, []) => Err(TOOL.usage_error("no input files")),
        ("", [file]) => {
            let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
            Ok(format!("{}.o", name.strip_suffix(".s").unwrap_or(&name)))
        }
        ("", _) => Err(TOOL.usage_error("-o is needed with more than one input file")),
        (name, _) => Ok(name.into()),
    }
}

fn definition(flag: &str) -> Result<(&str, &str), ToolError> {
    let (name, value) = flag.split_once('=').unwrap_or((flag, "1"));
    match Lexer::new(name).next() {
        Ok(token) if token.kind == Kind::Name && token.text == name => Ok((name, value)),
        _ => Err(TOOL.usage_error(format!("-D: {name:?} is not a valid identifier"))),
    }
}

fn uses_retpolines(flags: &Flags) -> Result<bool, ToolError> {
    match flags.spectre.as_str() {
        // Index masking is the compiler's affair.
        "" | "index" => Ok(false),
        "ret" | "all" => Ok(true),
        other => Err(TOOL.usage_error(format!("unknown setting -spectre={other}"))),
    }
}

fn check_debug_settings(flags: &Flags) -> ToolResult {
    let mut settings = flags.debug_settings.iter().flat_map(|list| list.split(','));
    // Only RISC-V has compressed instructions.
    let unknown = settings
        .find(|setting| !setting.is_empty() && !setting.starts_with("compressinstructions"));
    unknown.map_or(Ok(()), |setting| Err(ToolError::unsupported(format!("-d={setting}"))))
}
