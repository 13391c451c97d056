//! `tuco env` and `tuco version`.

use std::collections::BTreeMap;

use clap::Args;
use tuco_platform::{Release, Target};
use tuco_tool::{CommandLine, Context, Tool, ToolResult};

use crate::cache::Cache;
use crate::env::Env;
use crate::files::{Files, join};
use crate::load::workspace::{find_go_mod, find_go_work};
use crate::{Result, programs, runtime, shadow};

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
    ("GOEXE", ""),
    ("GOEXPERIMENT", ""),
    ("GOFIPS140", "off"),
    ("GOFLAGS", ""),
    ("GOHOSTARCH", Target::HOST.arch.name),
    ("GOHOSTOS", Target::HOST.os),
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

pub(super) fn run(args: &[String], env: Env) -> ToolResult {
    let Some(CommandLine { flags, operands, .. }) = ENV.parse::<EnvFlags>(args, &env.context)?
    else {
        return Ok(());
    };
    let mut settings = settings(&env)?;
    let names: Vec<_> = operands.iter().map(String::as_str).collect();
    // The other settings of another target are for `cmd/go` to know.
    if env.for_tools().configuration().is_err()
        || flags.write
        || flags.unset
        || flags.changed
        || !names.iter().all(|name| settings.contains_key(name))
    {
        return Err(programs::become_go("env", args, &env));
    }
    settings.retain(|name, _| names.is_empty() || names.contains(name));
    env.context.stdout.write(if flags.json {
        format!("{:#}\n", serde_json::json!(settings))
    } else if names.is_empty() {
        settings
            .iter()
            .map(|(name, value)| format!("{name}='{}'\n", value.replace('\'', "'\\''")))
            .collect()
    } else {
        names.iter().map(|name| format!("{}\n", settings[name])).collect()
    });
    Ok(())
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
        settings.extend(env.gopath().first().map(|root| ("GOBIN", join(root, "bin"))));
    }
    let (files, shadow) = (Files::default(), shadow::root(env, &Cache::open(env)?)?);
    let go_mod = match env.get("GO111MODULE") {
        Some("off") => None,
        mode => find_go_mod(env, &files).or((mode != Some("auto")).then(|| "/dev/null".into())),
    };
    let go_cache = || Some(join(&env.user_dir("XDG_CACHE_HOME", ".cache")?, "go-build"));
    settings.extend([
        ("CGO_ENABLED", env.cgo_setting().into()),
        (
            "GOCACHE",
            env.get("GOCACHE").map(Into::into).or_else(go_cache).unwrap_or_else(|| "off".into()),
        ),
        ("GOENV", env.user_file().unwrap_or_default()),
        ("GOMOD", go_mod.unwrap_or_default()),
        ("GOMODCACHE", env.module_cache().unwrap_or_default()),
        ("GOPATH", env.gopath().join(":")),
        // Inside a shadow, its `bin/go` must be the one that is found.
        ("GOROOT", env.context.var("GOROOT").unwrap_or(&env.goroot).into()),
        ("GOTOOLDIR", join(&shadow, &shadow::tool_dir())),
        ("GOVERSION", env.version.clone()),
        (
            "GOWORK",
            find_go_work(env, &files).or(env.get("GOWORK").map(Into::into)).unwrap_or_default(),
        ),
        ("TUCOCACHE", env.cache_dir()?),
    ]);
    Ok(settings)
}

pub(super) fn version(args: &[String], context: &Context) -> ToolResult {
    match VERSION.parse::<VersionFlags>(args, context)? {
        Some(line) if !line.operands.is_empty() => {
            return Err(programs::become_go("version", args, &Env::new(context)?));
        }
        // Scripts read the third and the last word.
        Some(_) => context.stdout.write(format!(
            "go version {} tuco-{} {}/{}\n",
            Env::new(context).map_or_else(|_| Release::DEFAULT.version.into(), |env| env.version),
            env!("CARGO_PKG_VERSION"),
            Target::HOST.os,
            Target::HOST.arch.name
        )),
        None => {}
    }
    Ok(())
}
