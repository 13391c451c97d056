//! Hands our object and C's to the C compiler, which runs the system's linker, or to the archiver.
//!
//! No shell is involved, and a name that the user chose is always an argument of its own.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;
use tuco_tool::{BuildMode, Context};

use crate::error::{LinkError, Result};
use crate::options::Options;
use crate::program::Program;

/// Passes the next argument to the linker whole. `-Wl,` would split it at commas.
const TO_LINKER: &str = "-Xlinker";
/// These make a program that needs no loader, which `-static-libgcc` and its like do not.
const STATIC_FLAGS: [&str; 4] = ["-static", "--static", "-static-pie", "--static-pie"];

/// The folder for the objects. Unless `-tmpdir` named it, it goes when this is dropped.
pub(crate) struct Scratch {
    path: PathBuf,
    _temporary: Option<TempDir>,
}

impl Scratch {
    pub fn new(options: &Options, context: &Context) -> Result<Self> {
        if let Some(path) = &options.external.scratch {
            return Ok(Self { path: path.clone(), _temporary: None });
        }

        let parent = context.var("TMPDIR").map_or_else(std::env::temp_dir, |dir| context.path(dir));
        let temporary = tempfile::Builder::new().prefix("tuco-link-").tempdir_in(&parent);
        let temporary = temporary.map_err(|error| LinkError::file(&parent, error.kind()))?;
        Ok(Self { path: temporary.path().into(), _temporary: Some(temporary) })
    }

    pub fn go_object(&self) -> PathBuf {
        self.path.join("go.o")
    }

    /// Writes C's objects, and lists them after ours.
    fn objects(&self, program: &Program<'_>) -> Result<Vec<OsString>> {
        let mut paths = vec![self.go_object().into()];
        // As with their flags, importers come first.
        let packages = program.native_members.chunk_by(|a, b| a.archive == b.archive).rev();
        for (number, member) in packages.flatten().enumerate() {
            let path = self.path.join(format!("{number:06}.o"));
            fs::write(&path, member.bytes).map_err(|error| LinkError::file(&path, error))?;
            paths.push(path.into());
        }
        Ok(paths)
    }
}

/// Makes the output from the object in `scratch`.
pub(crate) fn finish(
    program: &Program<'_>,
    scratch: &Scratch,
    options: &Options,
    context: &Context,
) -> Result<()> {
    let objects = scratch.objects(program)?;
    // The archiver would add to an old file, and a linker that fails may leave one.
    let remove_output = || {
        if options.output.is_file() {
            _ = fs::remove_file(&options.output);
        }
    };

    remove_output();
    let outcome = match program.mode.build {
        BuildMode::CArchive => archive(objects, options, context),
        _ => link(program, &objects, options, context),
    };
    outcome.inspect_err(|_| remove_output())
}

/// The line that the C compiler prints when it is given `flag`.
pub(crate) fn ask(flag: &str, options: &Options, context: &Context) -> Result<String> {
    let line = compiler(options).chain([flag.into()]).collect::<Vec<_>>();
    let output = run(&line, "-extld", context)?;
    if !output.status.success() {
        return Err(failure(&line, &output));
    }
    Ok(tuco_tool::bytes::escape(&output.stdout).trim().into())
}

fn compiler(options: &Options) -> impl Iterator<Item = OsString> {
    options.external.compiler.iter().map(OsString::from)
}

fn archive(objects: Vec<OsString>, options: &Options, context: &Context) -> Result<()> {
    // A cross compiler knows its own archiver.
    let of_compiler = || ask("--print-prog-name=ar", options, context).ok();
    let archiver = options.external.archiver.clone().or_else(of_compiler);
    let archiver = archiver.filter(|name| !name.is_empty()).unwrap_or_else(|| "ar".into());

    // Append, create quietly, write an index, and record no dates or owners.
    let mut line: Vec<OsString> = vec![archiver.into(), "-qcsD".into(), (&options.output).into()];
    line.extend(objects);
    let output = run_verbosely(&line, "-extar", options, context)?;
    if output.status.success() { Ok(()) } else { Err(failure(&line, &output)) }
}

/// Flags that we prefer, but that older or other linkers lack.
struct Nicety {
    /// A linker that refuses them says this.
    keyword: &'static str,
    flags: Vec<String>,
    /// What to pass instead.
    fallback: Option<&'static str>,
}

/// Asking whether each nicety is known would cost a trial link apiece. Trying them all costs a
/// second link only where one is refused.
fn link(
    program: &Program<'_>,
    objects: &[OsString],
    options: &Options,
    context: &Context,
) -> Result<()> {
    let mut flags = required_flags(program, options);
    let mut niceties = niceties(program, options);
    loop {
        let preferred = niceties.iter().flat_map(|nicety| &nicety.flags);
        let mut line: Vec<_> = compiler(options).collect();
        line.extend(flags.iter().chain(preferred).map(OsString::from));
        line.extend(["-o".into(), (&options.output).into()]);
        line.extend_from_slice(objects);
        line.extend(user_flags(program, options).map(OsString::from));

        let output = run_verbosely(&line, "-extld", options, context)?;
        let printed = printed(&output);
        if output.status.success() {
            context.stderr.write(printed);
            return Ok(());
        }

        let refused = niceties.iter().position(|nicety| printed.contains(nicety.keyword));
        let Some(refused) = refused else { return Err(failure(&line, &output)) };
        flags.extend(niceties.remove(refused).fallback.map(String::from));
    }
}

/// They come last, so that their libraries follow the objects and their choices beat ours.
fn user_flags<'p>(
    program: &'p Program<'_>,
    options: &'p Options,
) -> impl Iterator<Item = &'p String> {
    program.cgo.linker_flags.iter().chain(&options.external.flags)
}

fn required_flags(program: &Program<'_>, options: &Options) -> Vec<String> {
    let mut flags = program.port.compiler_flags.to_vec();
    if options.strip_symbols {
        flags.push("-s");
    } else if options.omit_dwarf {
        flags.push("-Wl,-S");
    }

    flags.extend(match program.mode.build {
        BuildMode::Exe | BuildMode::Reactor | BuildMode::CArchive => &[][..],
        BuildMode::Pie => &["-pie", "-Wl,-z,relro"],
        // Go's threads cannot be stopped, so the library must never be unloaded.
        BuildMode::CShared => &["-shared", "-Wl,-z,relro", "-Wl,-z,nodelete", "-Wl,-Bsymbolic"],
        BuildMode::Plugin => &["-shared", "-Wl,-z,relro"],
    });
    // Binding a function at its first call would take more stack than a goroutine has.
    if options.external.binds_now || program.mode.shares_symbols {
        flags.push("-Wl,-z,now");
    }
    let is_static = user_flags(program, options).any(|flag| STATIC_FLAGS.contains(&&**flag));
    if program.mode.shares_symbols && !is_static {
        flags.push("-rdynamic");
    }

    if let Some(path) = &options.library_path {
        flags.extend([TO_LINKER, "-rpath", TO_LINKER, path]);
    }
    if let Some(path) = options.loader.as_ref().filter(|_| !is_static) {
        flags.extend([TO_LINKER, "--dynamic-linker", TO_LINKER, path]);
    }
    flags.into_iter().map(String::from).collect()
}

fn niceties(program: &Program<'_>, options: &Options) -> Vec<Nicety> {
    let mut niceties = Vec::new();
    let mut add = |keyword, flag: &str| {
        niceties.push(Nicety { keyword, flags: vec![flag.into()], fallback: None });
    };

    if program.mode.build == BuildMode::Exe {
        add("-no-pie", "-no-pie");
    }
    if !options.gnu_build_id.is_empty() {
        let mut flag = String::from("-Wl,--build-id=0x");
        options.gnu_build_id.iter().for_each(|byte| _ = write!(flag, "{byte:02x}"));
        add("--build-id", &flag);
    } else if options.external.omits_build_id {
        add("--build-id", "-Wl,--build-id=none");
    }
    if options.compress_dwarf && !options.omit_dwarf {
        add("--compress-debug-sections", "-Wl,--compress-debug-sections=zlib");
    }
    if options.external.compiler[0].contains("clang") {
        add("-Qunused-arguments", "-Qunused-arguments");
    }

    // A shared library exports every global name anyway.
    if !program.mode.build.is_library() {
        let keyword = "--export-dynamic-symbol";
        let exports = program.cgo.exports.iter().filter(|(_, export)| export.is_dynamic);
        let flags = exports.flat_map(|(name, _)| [TO_LINKER.into(), format!("{keyword}={name}")]);
        niceties.push(Nicety { keyword, flags: flags.collect(), fallback: Some("-rdynamic") });
    }
    niceties
}

fn run_verbosely(
    line: &[OsString],
    flag: &str,
    options: &Options,
    context: &Context,
) -> Result<Output> {
    if options.verbose {
        let words = line.iter().map(|word| tuco_text::quote(word.as_encoded_bytes()));
        context.stderr.write(format!("host link: {}\n", words.collect::<Vec<_>>().join(" ")));
    }
    run(line, flag, context)
}

/// `flag` is the one that chooses the program.
fn run(line: &[OsString], flag: &str, context: &Context) -> Result<Output> {
    let name = Path::new(&line[0]);
    let is_path = name.components().count() > 1;
    let mut command = Command::new(if is_path { context.path(name) } else { name.into() });
    command.args(line[1..].iter().map(tuco_tool::bytes::word));
    command.current_dir(context.dir()).envs(context.vars()).stdin(Stdio::null());

    // As with go, no program is taken from the working directory, which a package may have filled.
    if let Some(path) = context.var("PATH") {
        let absolute: Vec<_> = path.split(':').filter(|dir| dir.starts_with('/')).collect();
        let path = if absolute.is_empty() { "/proc/none".into() } else { absolute.join(":") };
        command.env("PATH", tuco_tool::bytes::word(path));
    }

    command.output().map_err(|error| {
        let name = name.display();
        LinkError::new(format_args!(
            "running {name} failed: {error}; install it, or name another with {flag}"
        ))
    })
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn failure(line: &[OsString], output: &Output) -> LinkError {
    let words: Vec<_> = line.iter().map(|word| word.to_string_lossy()).collect();
    let message = format!(
        "running {} failed: {}\n{}\n{}",
        words[0],
        output.status,
        words.join(" "),
        printed(output)
    );
    LinkError::new(message.trim_end())
}
