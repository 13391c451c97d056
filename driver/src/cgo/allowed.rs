//! Which flags a package may give the C tools. Some would run code of its choosing during a build.
//!
//! The lists are Go's own, and are read from the Go tree, so that they follow its security fixes.

use regex_lite::Regex;
use tuco_text::is_safe_argument;

use super::{CgoError, Result};
use crate::env::Env;
use crate::files::join;

/// Each list is a variable in this file, with a pattern or a flag on each line.
const SOURCE: &str = "src/cmd/go/internal/work/security.go";

pub(super) struct Lists {
    pub compiler: List,
    pub linker: List,
    pub pkg_config: List,
    /// Whether this version of Go also looks into the files that the linker would be given.
    pub checks_inputs: bool,
}

pub(super) struct List {
    allowed: Option<Regex>,
    /// Exceptions to `allowed`.
    refused: Option<Regex>,
    /// The flags whose value may be the next argument.
    with_value: Vec<String>,
}

/// The user's own word, from `CGO_CFLAGS_ALLOW`, `CGO_CFLAGS_DISALLOW` and their like.
#[derive(Default)]
pub(super) struct Overrides {
    allowed: Option<Regex>,
    refused: Option<Regex>,
}

impl Lists {
    pub fn read(env: &Env) -> Result<Self> {
        let path = join(&env.goroot, SOURCE);
        let text = crate::disk::read_to_string(&path).unwrap_or_default();
        Self::parse(&text).ok_or(CgoError::NoLists(path))
    }

    fn parse(text: &str) -> Option<Self> {
        let list = |tool: &str| {
            let with_value = rows(text, &format!("valid{tool}FlagsWithNextArg"), '"');
            let patterns = |kind| any_of(&rows(text, &format!("{kind}{tool}Flags"), '`')).ok();
            Some(List {
                allowed: patterns("valid")?,
                refused: patterns("invalid")?,
                with_value: with_value.into_iter().map(Into::into).collect(),
            })
        };
        Some(Self {
            compiler: list("Compiler").filter(|list| list.allowed.is_some())?,
            linker: list("Linker").filter(|list| list.allowed.is_some())?,
            pkg_config: list("PkgConfig")?,
            checks_inputs: text.contains("func checkLinkerInputFile("),
        })
    }
}

/// The strings between `quote`s in the list that initializes a variable.
fn rows<'t>(text: &'t str, variable: &str, quote: char) -> Vec<&'t str> {
    let opening = format!("var {variable} = ");
    let lines = text.lines().skip_while(|line| !line.starts_with(&opening)).skip(1);
    let lines = lines.take_while(|&line| line != "}");
    let code = lines.filter(|line| !line.trim_start().starts_with("//"));
    code.filter_map(|line| line.split(quote).nth(1)).collect()
}

/// Matches a whole argument.
fn any_of(patterns: &[&str]) -> std::result::Result<Option<Regex>, regex_lite::Error> {
    let whole = || Regex::new(&format!("^(?:(?:{}))$", patterns.join(")|(?:")));
    (!patterns.is_empty()).then(whole).transpose()
}

fn matches(pattern: &Option<Regex>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

impl Overrides {
    /// `name` is such as `CFLAGS`.
    pub fn read(name: &str, env: &Env) -> Result<Self> {
        let pattern = |suffix| {
            let variable = format!("CGO_{name}_{suffix}");
            any_of(env.get(&variable).as_slice())
                .map_err(|cause| CgoError::Pattern { variable, cause })
        };
        Ok(Self { allowed: pattern("ALLOW")?, refused: pattern("DISALLOW")? })
    }

    pub fn allow(&self, text: &str) -> bool {
        matches(&self.allowed, text)
    }
}

impl List {
    /// `origin` says where the flags are from, such as `#cgo CFLAGS`.
    pub fn check(&self, mut flags: &[String], overrides: &Overrides, origin: &str) -> Result<()> {
        while let Some(flag) = flags.split_off_first() {
            let takes_value = self.with_value.contains(flag);
            let value = takes_value.then(|| flags.split_off_first()).flatten();

            // The user may name a flag with a value by any of these.
            let mut spellings = vec![flag.clone()];
            spellings.extend(
                value.iter().flat_map(|value| [" ", ""].map(|gap| format!("{flag}{gap}{value}"))),
            );
            let is_named = |pattern| spellings.iter().any(|spelling| matches(pattern, spelling));
            let is_listed = match value {
                Some(value) => self.has_pair(flag, value),
                None => !takes_value && self.has(flag),
            };
            if is_named(&overrides.refused) || !(is_listed || is_named(&overrides.allowed)) {
                let mut flag = spellings.swap_remove(usize::from(value.is_some()));
                if takes_value && value.is_none() {
                    flag += " without argument";
                }
                return Err(CgoError::Flag { origin: origin.into(), flag });
            }
        }
        Ok(())
    }

    fn has(&self, flag: &str) -> bool {
        let has_one = |flag: &str| matches(&self.allowed, flag) && !matches(&self.refused, flag);
        match flag.strip_prefix("-Wl,--push-state,") {
            Some(parts) => parts.split(',').all(|part| has_one(&format!("-Wl,{part}"))),
            None => has_one(flag),
        }
    }

    fn has_pair(&self, flag: &str, value: &str) -> bool {
        match (flag, value.strip_prefix("-Wl,")) {
            // What may follow these is as narrow as when it is joined to them.
            ("-l" | "-x", _) => is_safe_argument(value) && self.has(&format!("{flag}{value}")),
            (_, Some(inner)) => {
                flag.starts_with("-Wl,") && is_safe_argument(inner) && !inner.contains(',')
            }
            // A value without `-Wl,` is a file for the compiler, which might be anything.
            _ => is_safe_argument(value) && (!flag.starts_with("-Wl,") || flag == "-Wl,-R"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn obeys_the_lists_of_the_go_tree() {
        let source = tuco_tool::goroot::find().unwrap().join(SOURCE);
        let lists = Lists::parse(&std::fs::read_to_string(source).unwrap()).unwrap();
        let passes = |list: &List, line: &str| {
            let flags: Vec<_> = line.split(' ').map(String::from).collect();
            list.check(&flags, &Overrides::default(), "").is_ok()
        };

        for line in ["-O2 -Wall -DA=1", "-I /a -include b.h", "-x c -std=c99"] {
            assert!(passes(&lists.compiler, line), "{line}");
        }
        for line in ["-fplugin=a.so", "-B.", "@file", "-I @file", "-I", "-Wa,x", "-O2\n-B."] {
            assert!(!passes(&lists.compiler, line), "{line}");
        }
        for line in ["-L /a -l m /a/b.a", "-Wl,-rpath -Wl,/a", "-Wl,--push-state,--as-needed"] {
            assert!(passes(&lists.linker, line), "{line}");
        }
        for line in ["-l to_library", "-Wl,-rpath -Wl,a,-T", "-Wl,--push-state,-T", "-Wl,-plugin,a"]
        {
            assert!(!passes(&lists.linker, line), "{line}");
        }
        assert!(Lists::parse("").is_none());
    }
}
