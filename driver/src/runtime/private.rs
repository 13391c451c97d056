//! The private symbols that Go's runtime has and ours does not offer.
//!
//! Ours offers what it exports, marks with `go:linkname` or defines in assembly. Any other name that
//! the two share is an accident: `sched` is not what a reader of Go's `sched` expects.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use memchr::memmem;

use super::{FILES, IN_TREE};
use crate::cache::Record;
use crate::driver::Driver;
use crate::files::join;
use crate::key::Hasher;
use crate::load::{Header, Package, THREAD_RECORD, Tags};

pub(super) struct PrivateSymbols<'a> {
    driver: &'a Driver,
    /// The names, each between newlines. Most builds never ask.
    list: OnceLock<Vec<u8>>,
}

impl<'a> PrivateSymbols<'a> {
    pub fn new(driver: &'a Driver) -> Self {
        Self { driver, list: OnceLock::new() }
    }

    /// One that the package's Go or assembly refers to, whether or not that code is ever reached.
    pub fn first_named_by<'p>(&self, package: &'p Package) -> Option<&'p str> {
        if package.location.is_standard {
            return None;
        }
        let folder = &package.folder;
        let tests = folder.tests.iter().chain(&folder.external_tests).map(|source| &**source);
        let mut names = package.sources().chain(tests).flat_map(|source| &source.header.links);
        names.find(|&name| name == THREAD_RECORD || self.contains(name)).map(String::as_str)
    }

    fn contains(&self, name: &str) -> bool {
        let list = self.list.get_or_init(|| self.cached_list());
        memmem::find(list, format!("\n{name}\n").as_bytes()).is_some()
    }

    /// The Go tree is taken to be unchanging, so its runtime is read once for each release of tuco.
    fn cached_list(&self) -> Vec<u8> {
        let Driver { cache, env, tools_key, .. } = self.driver;
        let key = Hasher::new("private symbols").key(*tools_key).text(&env.goroot).finish();
        if let Some(record) = cache.get(key) {
            return record.output;
        }

        let tags = Tags::new(&[], &self.driver.configuration);
        let mut ours = Symbols::default();
        // What ours has for cgo is there for `runtime/cgo`, and not for packages that imitate it.
        for (name, source) in FILES.iter().filter(|(name, _)| !name.contains("cgo")) {
            if tags.allow_name(name) {
                ours.read(name, source);
            }
        }
        let mut theirs = Symbols::default();
        let (files, dir) = (&self.driver.files, join(&env.goroot, IN_TREE));
        for (name, _) in files.list(&dir).unwrap_or_default() {
            if name.ends_with("_test.go") || !tags.allow_name(&name) {
                continue;
            }
            let source = files.read(&join(&dir, &name)).unwrap_or_default();
            if tags.allow(&Header::read(&source)).unwrap_or(false) {
                theirs.read(&name, &source);
            }
        }

        let lacking = theirs.defined.difference(&ours.offered);
        let list = lacking.fold(String::from("\n"), |list, name| list + name + "\n");
        let record = Record { output: list.into(), ..Record::default() };
        // Without the record, the list is only made again.
        _ = cache.put(key, &record);
        record.output
    }
}

/// The symbols of a runtime, by their full names.
#[derive(Default)]
struct Symbols {
    defined: BTreeSet<String>,
    offered: BTreeSet<String>,
}

impl Symbols {
    fn read(&mut self, file: &str, source: &[u8]) {
        let source = String::from_utf8_lossy(source);
        match file.rsplit('.').next() {
            Some("go") => self.read_go(&source),
            Some("s") => source.lines().filter_map(assembly_definition).for_each(|name| {
                self.define(name, Use::Offered);
            }),
            _ => {}
        }
    }

    /// Both runtimes are laid out by gofmt, so a declaration can be told from how its line starts.
    fn read_go(&mut self, source: &str) {
        let mut in_variables = false;
        for line in source.lines() {
            in_variables = line == "var (" || in_variables && line != ")";
            if let Some(names) = line.strip_prefix("//go:linkname") {
                match names.split_whitespace().filter(|&word| word != "std").collect::<Vec<_>>()[..]
                {
                    [local] => _ = self.offered.insert(qualified(local)),
                    [_, pushed] => self.define(pushed.into(), Use::Offered),
                    _ => {}
                }
            }

            let function = line.strip_prefix("func ").filter(|rest| rest.contains('{'));
            let grouped = line.strip_prefix('\t').filter(|_| in_variables);
            let declared = function.or(grouped).or(line.strip_prefix("var "));
            for name in declared.into_iter().flat_map(leading_names) {
                let is_exported = name.starts_with(char::is_uppercase);
                self.define(qualified(name), if is_exported { Use::Offered } else { Use::Inner });
            }
        }
    }

    fn define(&mut self, name: String, usage: Use) {
        if usage == Use::Offered {
            self.offered.insert(name.clone());
        }
        self.defined.insert(name);
    }
}

#[derive(PartialEq, Eq)]
enum Use {
    Offered,
    Inner,
}

fn qualified(name: &str) -> String {
    format!("runtime.{name}")
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The `a` and `b` of `a, b int`.
fn leading_names(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for part in text.split(", ") {
        let name = part.split(|character| !is_in_name(character)).next().unwrap_or_default();
        names.extend(Some(name).filter(|name| !name.is_empty()));
        if name != part {
            break;
        }
    }
    names
}

/// The symbol of a `TEXT` or `GLOBL` line, if it is the runtime's.
fn assembly_definition(line: &str) -> Option<String> {
    let operand = line.strip_prefix("TEXT").or(line.strip_prefix("GLOBL"))?.trim_start();
    let name = operand.strip_prefix("runtime").unwrap_or(operand).strip_prefix('·')?;
    leading_names(name).first().map(|name| qualified(name))
}
