//! Go's own `cmd/go`, which does the commands that build nothing, and judges what tuco refuses.

pub(crate) mod patches;

use std::process::{Command, Stdio};

use tuco_platform::Release;
use tuco_tool::bytes;
use tuco_tool::{Context, ToolError};

use crate::env::Env;
use crate::options::as_flag;
use crate::{Result, generated, process, programs, shadow};

/// The flags that go lacks, and whether each takes a value.
const OWN_FLAGS: [(&str, bool); 3] =
    [("runtime", true), ("whyrebuilt", false), ("buildtimes", false)];
/// Tells `cmd/go` to stop before it builds, and with which status.
pub(crate) const VERDICT: &str = "TUCOVERDICT";
/// The exit status by which `cmd/go` says that it would have gone on to build. It is higher than
/// any of its own, and so outranks them.
const WOULD_BUILD: i32 = 97;

pub(crate) fn command(env: &Env) -> Result<Command> {
    let shadow = shadow::root(env)?;
    let mut go = process::command(&programs::path("go", env)?, &shadow::on_path(env, &shadow)?);

    // Editors open the files that it names, so those are the real ones.
    let is_in_shadow = env.context.var("GOROOT") == Some(&shadow);
    let goroot = if is_in_shadow { &shadow } else { &env.goroot };
    let supplied: Vec<_> = generated::missing_names(env).filter(|_| !is_in_shadow).collect();
    go.env("TUCOSUPPLIED", supplied.join(" ")).env("TUCOINCLUDE", bytes::word(env.include_dir()));
    go.env("GOROOT", bytes::word(env.broken_tree.as_ref().unwrap_or(goroot)));
    go.env("TUCOSHADOW", bytes::word(shadow)).env("TUCORELEASES", Release::names());

    // It refuses a flag in GOFLAGS that it does not know.
    let flags = env.get("GOFLAGS").unwrap_or_default().split(' ');
    if flags.clone().any(|word| own_flag(word).is_some()) {
        let others: Vec<_> = flags.filter(|word| own_flag(word).is_none()).collect();
        // An empty value would give way to the saved one.
        go.env("GOFLAGS", bytes::word(others.join(" ") + " "));
    }
    Ok(go)
}

/// For one of the flags that go lacks, whether the next argument is its value.
fn own_flag(word: &str) -> Option<bool> {
    let (name, value) = as_flag(word)?;
    let (_, takes_value) = OWN_FLAGS.iter().find(|(own, _)| *own == name)?;
    Some(*takes_value && value.is_none())
}

fn without_own_flags(mut args: &[String]) -> Vec<String> {
    let mut others = Vec::new();
    while let Some(arg) = args.split_off_first() {
        match own_flag(arg) {
            Some(true) => _ = args.split_off_first(),
            Some(false) => {}
            None => others.push(arg.clone()),
        }
    }
    others
}

/// Hands the whole command line to `cmd/go`, whose tools are then tuco's. Returns only if that
/// fails.
pub(crate) fn take_over(subcommand: &str, args: &[String], env: &Env) -> ToolError {
    let mut env = env.clone();
    // A profile changes nothing that these say, and would have every package compiled again.
    if matches!(subcommand, "vet" | "fix") {
        let flags = format!("-pgo=off {}", env.get("GOFLAGS").unwrap_or_default());
        env.context = env.context.with_var("GOFLAGS", flags);
    }
    // These read only export data, so any target will do.
    if matches!(subcommand, "vet" | "fix" | "list") {
        env.context = env.context.with_var(Context::CHECK_VARIABLE, "1");
    }
    let args = if subcommand == "list" { without_own_flags(args) } else { args.to_vec() };
    match command(&env) {
        Ok(mut go) => {
            process::become_command(go.arg(subcommand).args(args.iter().map(bytes::word)))
        }
        Err(error) => error,
    }
}

/// What `cmd/go` says of a command line, up to where it would start to build.
pub(crate) struct Verdict {
    pub would_build: bool,
    is_usage_error: bool,
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Verdict {
    /// `None` if `cmd/go` cannot be asked, or ends well with nothing to build.
    pub fn ask(subcommand: &str, args: &[String], env: &Env) -> Option<Self> {
        let mut go = Self::command(subcommand, args, env).ok()?;
        go.stderr(Stdio::piped());
        let output = process::spawn(&mut go).ok()?.wait_with_output().ok()?;
        let status = output.status.code().filter(|&status| status != 0)?;
        Some(Self {
            would_build: status == WOULD_BUILD,
            is_usage_error: status == 2,
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }

    /// Has `cmd/go` download what a command needs, and returns the lines of `modules.go` that say
    /// what it chose. It prints its own progress and errors.
    pub fn choose_modules(subcommand: &str, args: &[String], env: &Env) -> Result<String> {
        let mut go = Self::command(subcommand, args, env)?;
        let go = process::spawn(go.env("TUCOCHOICES", "1"))?;
        let output = go.wait_with_output().map_err(ToolError::failed)?;
        match output.status.code() {
            Some(0 | WOULD_BUILD) => Ok(String::from_utf8_lossy(&output.stdout).into()),
            _ => {
                env.context.stdout.write(output.stdout);
                Err(ToolError::Reported)
            }
        }
    }

    fn command(subcommand: &str, args: &[String], env: &Env) -> Result<Command> {
        let mut go = command(env)?;
        go.env(VERDICT, WOULD_BUILD.to_string()).stdin(Stdio::null()).stdout(Stdio::piped());
        go.arg(subcommand).args(without_own_flags(args).iter().map(bytes::word));
        Ok(go)
    }

    pub fn refuses_a_test(&self) -> bool {
        memchr::memmem::find(&self.stdout, b" [setup failed]").is_some()
    }

    /// Prints it, and returns the error that ends the command with go's status.
    pub fn deliver(&self, context: &Context) -> ToolError {
        context.stderr.write(&self.stderr);
        context.stdout.write(&self.stdout);
        if self.is_usage_error { ToolError::Usage(String::new()) } else { ToolError::Reported }
    }
}

/// Words an error as go does, if go refuses the same command before it builds anything. Scripts,
/// editors and search engines know those words, and they say how to mend a manifest.
pub(crate) fn reword(error: ToolError, subcommand: &str, args: &[String], env: &Env) -> ToolError {
    if matches!(error, ToolError::Reported) || error.to_string().is_empty() {
        return error;
    }
    let verdict = Verdict::ask(subcommand, args, env)
        .filter(|verdict| !verdict.would_build || verdict.refuses_a_test());
    let Some(theirs) = verdict.map(|verdict| verdict.deliver(&env.context)) else { return error };

    // These tell of a cause that go does not mention.
    let says_more = error.is_refusal()
        || ["cgo is off", "-runtime"].iter().any(|words| error.to_string().contains(words));
    if says_more || env.broken_tree.is_some() { error } else { theirs }
}
