//! Build constraints: `//go:build` lines, their older form, and suffixes such as `_linux` in file names.

use rustc_hash::FxHashSet;
use tuco_obj::release;

use super::header::Header;
use super::version;

const SYSTEMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 \
    solaris wasip1 windows zos";
const ARCHITECTURES: &str = "386 amd64 amd64p32 arm arm64 arm64be armbe loong64 mips mips64 mips64le mips64p32 \
    mips64p32le mipsle ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";
const MAX_NESTING: usize = 1000;

/// The tags that are satisfied.
pub(crate) struct Tags {
    satisfied: FxHashSet<String>,
    systems: FxHashSet<&'static str>,
    architectures: FxHashSet<&'static str>,
}

impl Tags {
    pub fn new(extra: &[String], amd64_level: u8, experiments: &[&str]) -> Self {
        let mut satisfied: FxHashSet<_> =
            [release::GOOS, release::GOARCH, "unix", "gc"].map(String::from).into_iter().collect();
        satisfied.extend((1..=version::OWN_MINOR).map(|minor| format!("go1.{minor}")));
        satisfied.extend((1..=amd64_level).map(|level| format!("amd64.v{level}")));
        satisfied.extend(experiments.iter().map(|name| format!("goexperiment.{name}")));
        satisfied.extend(extra.iter().cloned());
        Self { satisfied, systems: SYSTEMS.split(' ').collect(), architectures: ARCHITECTURES.split(' ').collect() }
    }

    pub fn allow_name(&self, name: &str) -> bool {
        let stem = name.split('.').next().unwrap_or(name);
        let Some((_, suffixes)) = stem.strip_suffix("_test").unwrap_or(stem).split_once('_') else { return true };
        let mut suffixes = suffixes.rsplit('_');
        match (suffixes.next().unwrap_or_default(), suffixes.next()) {
            (last, Some(system)) if self.architectures.contains(last) && self.systems.contains(system) => {
                self.has(last) && self.has(system)
            }
            (last, _) => self.has(last) || !(self.systems.contains(last) || self.architectures.contains(last)),
        }
    }

    pub fn allow(&self, header: &Header) -> Result<bool, String> {
        match &header.build[..] {
            [] => Ok(header.old_build.iter().all(|line| self.allow_old_line(line))),
            [line] => self.evaluate(line).map_err(|problem| format!("parsing //go:build line: {problem}")),
            _ => Err("multiple //go:build comments".into()),
        }
    }

    fn has(&self, tag: &str) -> bool {
        self.satisfied.contains(tag)
    }

    fn allow_old_line(&self, line: &str) -> bool {
        let holds = |term: &str| match term.strip_prefix('!') {
            Some(tag) => !tag.is_empty() && !tag.starts_with('!') && !self.has(tag),
            None => self.has(term),
        };
        line.split_whitespace().any(|choice| choice.split(',').all(holds))
    }

    fn evaluate(&self, line: &str) -> Result<bool, String> {
        let mut parser = Parser { tags: self, rest: line, depth: 0 };
        let value = parser.any()?;
        if parser.rest.trim().is_empty() { Ok(value) } else { Err(parser.unexpected()) }
    }
}

struct Parser<'a> {
    tags: &'a Tags,
    rest: &'a str,
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self) -> Result<bool, String> {
        let mut value = self.all()?;
        while self.eat("||") {
            value |= self.all()?;
        }
        Ok(value)
    }

    fn all(&mut self) -> Result<bool, String> {
        let mut value = self.term()?;
        while self.eat("&&") {
            value &= self.term()?;
        }
        Ok(value)
    }

    fn term(&mut self) -> Result<bool, String> {
        let negated = self.eat("!");
        if self.eat("(") {
            self.depth += 1;
            if self.depth > MAX_NESTING {
                return Err("build expression too large".into());
            }
            let value = self.any()?;
            self.depth -= 1;
            return if self.eat(")") { Ok(value != negated) } else { Err("missing close paren".into()) };
        }
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(self.rest.len());
        if length == 0 {
            return Err(self.unexpected());
        }
        let tag;
        (tag, self.rest) = self.rest.split_at(length);
        Ok(self.tags.has(tag) != negated)
    }

    fn unexpected(&self) -> String {
        self.rest
            .split_whitespace()
            .next()
            .map_or("unexpected end of expression".into(), |token| format!("unexpected token {token}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_lines() {
        let tags = Tags::new(&["mine".into()], 2, &release::EXPERIMENTS);
        for line in ["linux && !(cgo || arm)", "arm && x || mine", "go1.26 && !go1.27", "amd64.v2 && !amd64.v3"] {
            assert_eq!(tags.evaluate(line), Ok(true), "{line}");
        }
        assert_eq!(tags.evaluate("linux &&"), Err("unexpected end of expression".into()));
        assert!(tags.allow_old_line("arm linux,!cgo") && !tags.allow_old_line("linux,cgo !!linux !"));
    }

    #[test]
    fn reads_file_names() {
        let tags = Tags::new(&[], 1, &[]);
        let allowed = ["windows.go", "a_unix.go", "a_linux_amd64_test.go", "a_arm_linux.s", "a.b_arm.go"];
        assert!(allowed.iter().all(|name| tags.allow_name(name)));
        assert!(
            !["a_arm.go", "a_plan9_amd64.s", "a_js_test.go", "a_wasm.pb.go"].iter().any(|name| tags.allow_name(name))
        );
    }
}
