//! `tuco env` and `tuco version`.

use std::collections::BTreeMap;

use clap::Args;
use tuco_platform::{Release, Target};
use tuco_tool::{CommandLine, Context, Parser, Tool, ToolResult};

use crate::env::Env;
use crate::files::{Files, below, join};
use crate::load::workspace::{find_go_mod, find_go_work, has_stray_go_mod};
use crate::options::{as_flag, split_words};
use crate::{Result, go_command, process, runtime, shadow};

const ENV: Tool = Tool {
    name: "tuco env",
    about: "Prints the settings that tuco builds with, or just the named ones.",
    usage: "[flags] [names]",
};

#[derive(Args)]
struct EnvFlags {
    /// print JSON
    #[arg(long)]
    json: bool,
    /// print only the settings that differ from the defaults
    #[arg(long)]
    changed: bool,
    /// save NAME=value as a default
    #[arg(long = "w")]
    write: bool,
    /// forget a saved default
    #[arg(long = "u")]
    unset: bool,
}

const VERSION: Tool = Tool {
    name: "tuco version",
    about: "Prints the Go release that tuco builds for, or that which built each executable.",
    usage: "[flags] [files]",
};

/// These matter only with files, which `cmd/go` reads.
#[derive(Args)]
struct VersionFlags {
    /// print the modules and settings of each executable
    #[arg(long = "m")]
    _modules: bool,
    /// print them as JSON
    #[arg(long)]
    _json: bool,
    /// report files that are not recognized
    #[arg(long = "v")]
    _verbose: bool,
}

/// Settings whose defaults are constant.
const DEFAULTS: &[(&str, &str)] = &[
    ("GO111MODULE", ""),
    (Target::HOST.arch.level_variable, Target::HOST.arch.levels[0]),
    ("GOARCH", Target::HOST.arch.name),
    ("GOAUTH", "netrc"),
    ("GOBIN", ""),
    ("GODEBUG", ""),
    ("GOEXPERIMENT", ""),
    ("GOFIPS140", "off"),
    ("GOFLAGS", ""),
    ("GOINSECURE", ""),
    ("GONOPROXY", ""),
    ("GONOSUMDB", ""),
    ("GOOS", Target::HOST.os),
    ("GOPRIVATE", ""),
    ("GOPROXY", ""),
    ("GOSUMDB", ""),
    ("GOTMPDIR", ""),
    ("GOTOOLCHAIN", ""),
    ("GOVCS", ""),
    ("CC", "gcc"),
    ("CXX", "g++"),
    ("TUCOCACHELIMIT", "5G"),
    (runtime::VARIABLE, runtime::DEFAULT),
];

pub(super) fn run(args: &[String], mut env: Env) -> ToolResult {
    let line = match ENV.parse::<EnvFlags>(args, &env.context) {
        Ok(None) => return Ok(()),
        line => line.ok().flatten(),
    };
    let mut settings = settings(&env)?;
    let is_simple = |CommandLine { flags, operands, .. }: &CommandLine<EnvFlags>| {
        let is_plain = |value: &String| !flags.json || value.bytes().all(is_plain_in_json);
        let are_known =
            operands.iter().all(|name| settings.get(name.as_str()).is_some_and(is_plain));
        are_known && !(operands.is_empty() || flags.write || flags.unset || flags.changed)
    };
    let is_usual = is_usual(&env);
    let Some(CommandLine { flags, operands, .. }) = line.filter(|line| is_usual && is_simple(line))
    else {
        let own = settings.iter().filter(|(name, _)| name.starts_with("TUCO"));
        let own: String = own.map(|(name, value)| format!("{name}={value}\n")).collect();
        env.context = env.context.with_var("TUCOSETTINGS", own);
        return Err(go_command::take_over("env", args, &env));
    };

    settings.retain(|name, _| operands.iter().any(|wanted| wanted == name));
    env.context.stdout.write(match flags.json {
        true => json_with_tabs(&settings),
        false => operands.iter().map(|name| format!("{}\n", settings[name.as_str()])).collect(),
    });
    Ok(())
}

/// Whatever is out of the ordinary, such as another target, is for `cmd/go` to describe.
fn is_usual(env: &Env) -> bool {
    let is_settled = |name, words: &[&str]| {
        env.get(name).is_none_or(|value| value.starts_with('/') || words.contains(&value))
    };
    let saved = split_words(env.get("GOFLAGS").unwrap_or_default()).unwrap_or_default();
    let parser = Parser::<EnvFlags>::new(ENV);
    let is_for_env = |word: &String| as_flag(word).is_some_and(|(name, _)| parser.knows(name));

    env.check_target().is_ok()
        && !has_stray_go_mod(env)
        && is_settled("GOCACHE", &["off"])
        && is_settled("GOWORK", &["off", "auto"])
        && !saved.iter().any(is_for_env)
}

/// Go's JSON has escapes of its own for the others.
fn is_plain_in_json(byte: u8) -> bool {
    byte == b' ' || byte.is_ascii_graphic() && !b"<>&".contains(&byte)
}

fn json_with_tabs(settings: &BTreeMap<&str, String>) -> String {
    format!("{:#}\n", serde_json::json!(settings)).replace("\n  ", "\n\t")
}

fn settings(env: &Env) -> Result<BTreeMap<&'static str, String>> {
    let mut settings: BTreeMap<_, _> = DEFAULTS
        .iter()
        .map(|&(name, default)| (name, env.get(name).unwrap_or(default).to_owned()))
        .collect();
    for name in ["GONOPROXY", "GONOSUMDB"] {
        settings.extend(env.get(name).or(env.get("GOPRIVATE")).map(|value| (name, value.into())));
    }
    if env.release().go_command.shows_default_gobin && env.get("GOBIN").is_none() {
        // Without modules, it is that of the entry which holds the working directory.
        let roots = env.gopath();
        let is_off = env.get("GO111MODULE") == Some("off");
        let holder = roots.iter().find(|root| is_off && below(&env.dir(), root).is_some());
        settings.extend(holder.or(roots.first()).map(|root| ("GOBIN", join(root, "bin"))));
    }
    let (files, shadow) = (Files::default(), shadow::root(env)?);
    let go_mod = match env.get("GO111MODULE") {
        Some("off") => None,
        mode => find_go_mod(env, &files).or((mode != Some("auto")).then(|| "/dev/null".into())),
    };
    let no_work = env.get("GOWORK").filter(|&setting| setting == "off");
    let go_cache = || Some(join(&env.user_dir("XDG_CACHE_HOME", ".cache")?, "go-build"));
    settings.extend([
        ("CGO_ENABLED", env.cgo_setting().into()),
        (
            "GOCACHE",
            env.get("GOCACHE").map(Into::into).or_else(go_cache).unwrap_or_else(|| "off".into()),
        ),
        ("GOENV", env.user_file().unwrap_or_default()),
        ("GOEXE", env.target().system().executable_suffix.into()),
        ("GOHOSTARCH", Target::HOST.arch.name.into()),
        ("GOHOSTOS", Target::HOST.os.into()),
        ("GOMOD", go_mod.unwrap_or_default()),
        ("GOMODCACHE", env.module_cache().unwrap_or_default()),
        ("GOPATH", env.get("GOPATH").map_or_else(|| env.gopath().concat(), Into::into)),
        // Inside a shadow, its `bin/go` must be the one that is found.
        ("GOROOT", env.context.var("GOROOT").unwrap_or(&env.goroot).into()),
        ("GOTOOLDIR", join(&shadow, &shadow::tool_dir())),
        ("GOVERSION", env.version.clone()),
        ("GOWORK", find_go_work(env, &files).or(no_work.map(Into::into)).unwrap_or_default()),
        ("TUCOCACHE", env.cache_dir().unwrap_or_else(|_| "off".into())),
        ("TUCOTOOLCACHE", env.tool_cache_dir()?),
    ]);
    Ok(settings)
}

pub(super) fn version(args: &[String], context: &Context) -> ToolResult {
    match VERSION.parse::<VersionFlags>(args, context)? {
        Some(line) if !line.operands.is_empty() || !line.given.is_empty() => {
            return Err(go_command::take_over("version", args, &Env::new(context)?));
        }
        // Scripts read the third and the last word, and of go the fourth.
        Some(_) => {
            let version = Env::new(context)
                .map_or_else(|_| Release::DEFAULT.version.into(), |env| env.version);
            let own = concat!(" tuco-", env!("CARGO_PKG_VERSION"));
            let own = if process::own_name() == "go" { "" } else { own };
            let (os, arch) = (Target::HOST.os, Target::HOST.arch.name);
            context.stdout.write(format!("go version {version}{own} {os}/{arch}\n"));
        }
        None => {}
    }
    Ok(())
}
