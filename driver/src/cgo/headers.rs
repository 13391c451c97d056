//! Finds the headers that a C source reads, so that a change to any of them is noticed.
//!
//! The compiler lists them (`-M`), and the list is kept with the hash of each. While those hashes
//! hold, the same headers would be read again, and the compiler need not be asked.

use std::io::{Seek, Write};
use std::sync::Arc;

use tuco_tool::bytes::{self, raw};

use super::Shared;
use crate::cache::Record;
use crate::driver::Driver;
use crate::key::{Hasher, Key};
use crate::load::Source;
use crate::load::cgo::plain_c;
use crate::process;

/// cgo writes this header, so it does not exist yet.
const EXPORT_HEADER: &str = "_cgo_export.h";
/// Of what cgo puts before a preamble, the lines that a condition in it can notice.
const PROLOG: &str = "#include <stddef.h>\n#define GO_CGO_GOSTRING_TYPEDEF\n";

#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    /// A name in the package's folder.
    File(&'a str),
    Preamble(&'a str),
}

#[derive(Default)]
pub(super) struct Headers {
    pub files: Vec<Arc<Source>>,
    pub has_export_header: bool,
}

pub(super) struct Search<'a> {
    pub driver: &'a Driver,
    pub shared: &'a Shared,
    /// The package's folder.
    pub dir: &'a str,
}

impl Search<'_> {
    /// `key` covers `command` and the content of `input`. `None` means that the compiler cannot
    /// tell, which usually means that compiling will fail.
    pub fn find(&self, key: Key, command: &[String], input: Input<'_>) -> Option<Headers> {
        let cache = &self.driver.cache;
        let key = Hasher::new("headers").key(key).text(PROLOG).text(self.dir).finish();
        if let Some(record) = cache.get(key)
            && let Some(headers) = self.read(&String::from_utf8_lossy(&record.output))
            && headers.key() == record.interface
        {
            return Some(headers);
        }

        let list = self.ask(command, input)?.join("\n");
        let headers = self.read(&list)?;
        let record = Record { interface: headers.key(), output: list.into(), ..Record::default() };
        // Without the record, the compiler is only asked again.
        _ = cache.put(key, &record);
        Some(headers)
    }

    fn read(&self, list: &str) -> Option<Headers> {
        let mut headers = Headers::default();
        for name in list.lines() {
            match name {
                EXPORT_HEADER => headers.has_export_header = true,
                _ => headers.files.push(self.hashed(name)?),
            }
        }
        Some(headers)
    }

    pub fn hashed(&self, name: &str) -> Option<Arc<Source>> {
        let path = crate::files::join_unless_absolute(self.dir, name);
        if let Some(known) = self.shared.headers.lock().get(&path) {
            return known.clone();
        }
        let read = Source::read(&self.driver.files, "", &path).ok();
        let read = read.map(|(source, _)| Arc::new(source));
        self.shared.headers.lock().entry(path).or_insert(read).clone()
    }

    fn ask(&self, command: &[String], input: Input<'_>) -> Option<Vec<String>> {
        // Plain assembly is not preprocessed.
        if matches!(input, Input::File(name) if name.ends_with(".s")) {
            return Some(Vec::new());
        }

        // Without `-MF`, a user's `-MD` would send the rule to a file.
        let context = self.driver.tools.clone().with_dir(self.dir);
        let mut compiler = process::command(&command[0], &context);
        compiler.args(command[1..].iter().map(bytes::word));
        compiler.args(["-M", "-MG", "-MT", "target", "-MF", "-"]);

        let mut stdin = tempfile::tempfile_in(raw(&self.driver.env.temp_dir())).ok()?;
        match input {
            Input::File(name) => compiler.arg(bytes::word(name)),
            Input::Preamble(text) => {
                let text = PROLOG.to_owned() + &plain_c(text);
                stdin.write_all(text.as_bytes()).and_then(|()| stdin.rewind()).ok()?;
                compiler.args(["-xc", "-"])
            }
        };
        let output =
            compiler.stdin(stdin).output().ok().filter(|output| output.status.success())?;
        let rule = bytes::escape(&output.stdout);
        rule.starts_with("target:").then(|| prerequisites(&rule))
    }
}

impl Headers {
    /// Names are left out, since they hold the package's folder.
    pub fn key(&self) -> Key {
        let contents = self.files.iter().map(|file| file.content.0.to_le_bytes());
        Hasher::new("header contents").list(contents).finish()
    }
}

/// The files that a rule for `make` lists.
fn prerequisites(rule: &str) -> Vec<String> {
    // No name has a zero byte, so one can stand for a space that is part of a name.
    let rule =
        rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let names =
        rule.split_ascii_whitespace().skip(1).filter(|name| !matches!(*name, "-" | "<stdin>"));
    names.map(|name| name.replace('\0', " ")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_a_rule() {
        let names = super::prerequisites("target: a.c /my\\ dir/b\\#.h \\\n $$c.h\n");
        assert_eq!(names, ["a.c", "/my dir/b#.h", "$c.h"]);
    }
}
