//! What makes a link quicker inside the driver than as a command: it gets the archives that have
//! just been checked and what the program's last link left, and writes its output in place.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_link::{Host, LastLink};
use tuco_tool::{Context, MappedFile, OutputFile, ToolResult};

use super::script::Step;
use super::{Builder, Destination, Program};
use crate::Result;
use crate::cache::Record;
use crate::disk;
use crate::key::{Hasher, Key};

pub(super) struct Linking<'a> {
    builder: &'a Builder<'a>,
    program: &'a Program,
    /// The key that goes into the executable's id.
    key: Key,
    archives: FxHashMap<String, (Key, Arc<MappedFile>)>,
    /// Leads to the memo. The linker checks each result in it, so this need cover only the linker.
    memo_key: Key,
    memo: OnceLock<Option<MappedFile>>,
    /// Leads to the last link's notes. Its record has that link's key as `interface`.
    notes_key: Key,
    last: OnceLock<Option<Last>>,
    earlier_archives: boxcar::Vec<MappedFile>,
    destination: Option<String>,
    /// What the linker has written for `destination`.
    pub executable: Mutex<Option<OutputFile>>,
}

struct Last {
    record: Record,
    /// Its executable, and for one outside the cache, the open file.
    executable: Option<(MappedFile, Option<File>)>,
}

impl<'a> Linking<'a> {
    pub fn new(
        builder: &'a Builder<'a>,
        program: &'a Program,
        key: Key,
        destination: Option<String>,
    ) -> Result<Self> {
        let Builder { driver, graph, .. } = builder;
        program.packages.par_iter().with_max_len(1).for_each(|&id| _ = builder.sound_archive(id));
        let archives = program.packages.iter().map(|&id| {
            let (content, file) = builder.open_archive(id)?;
            Ok((driver.cache.file_path(content), (content, file)))
        });

        let main = &graph[program.main];
        let mut hasher = Hasher::new("link memo");
        hasher.key(driver.tools_key).text(main.dir()).text(main.description());
        // Builds that would share next to nothing had better not replace each other's memo.
        hasher.text(driver.options.build_mode.name()).flag(driver.options.race);
        let memo_key = hasher.flag(driver.options.gcflags.rules.is_empty()).finish();
        let is_file = matches!(program.destination, Destination::File(_));
        Ok(Self {
            builder,
            program,
            key,
            archives: archives.collect::<Result<_>>()?,
            memo_key,
            memo: OnceLock::new(),
            notes_key: Hasher::new("link notes").key(memo_key).flag(is_file).finish(),
            last: OnceLock::new(),
            earlier_archives: boxcar::Vec::new(),
            destination,
            executable: Mutex::default(),
        })
    }

    pub fn perform(&self, step: &Step, context: &Context) -> ToolResult {
        match step {
            Step::Run("link", args) => self.builder.reported_by(
                "link",
                tuco_link::run_hosted(args, context, self),
                context,
            ),
            _ => self.builder.perform(step, context),
        }
    }

    /// Whether the last executable was changed while the link copied from it. Its state is then no
    /// longer the noted one, so another link will leave it alone.
    pub fn was_disturbed(&self) -> bool {
        match (self.last.get(), &self.program.destination) {
            (
                Some(Some(Last { record, executable: Some((_, Some(file))) })),
                Destination::File(path),
            ) => !self.builder.is_as_noted(path, file, record.interface),
            _ => false,
        }
    }

    fn open_last(&self) -> Option<Last> {
        let driver = self.builder.driver;
        let record = driver.cache.get(self.notes_key).filter(|_| !driver.options.rebuild)?;
        let key = record.interface;
        let open = || match &self.program.destination {
            Destination::File(path) => {
                disk::metadata(path).ok().filter(disk::Metadata::is_file)?;
                let file =
                    disk::open(path).ok().filter(|it| self.builder.is_as_noted(path, it, key))?;
                Some((MappedFile::of(&file).ok()?, Some(file)))
            }
            Destination::Cache(name) => {
                Some((MappedFile::open(Path::new(&driver.cache.program(key, name)?)).ok()?, None))
            }
            Destination::Work(_) | Destination::Nowhere => None,
        };
        Some(Last { executable: open(), record })
    }
}

impl Host for Linking<'_> {
    fn archive(&self, path: &Path) -> Option<(&[u8], u128)> {
        self.archives.get(path.to_str()?).map(|(content, file)| (&file[..], content.0))
    }

    fn memo(&self) -> Option<&[u8]> {
        let driver = self.builder.driver;
        let open = || {
            let record = driver.cache.get(self.memo_key).filter(|_| !driver.options.rebuild)?;
            driver.cache.open_file(record.content)
        };
        Some(self.memo.get_or_init(open).as_deref().unwrap_or_default())
    }

    fn keep_memo(&self, memo: &[u8]) {
        // Without it, the next link is only slower.
        let cache = &self.builder.driver.cache;
        if let Ok(content) = cache.put_file(memo) {
            _ = cache.put(self.memo_key, &Record { content, ..Record::default() });
        }
    }

    fn last_link(&self) -> Option<LastLink<'_>> {
        let last = self.last.get_or_init(|| self.open_last()).as_ref();
        Some(last.map_or_else(LastLink::default, |last| LastLink {
            notes: &last.record.output,
            executable: last.executable.as_ref().map_or(&[], |(bytes, _)| bytes),
        }))
    }

    fn keep_notes(&self, output: Vec<u8>) {
        let record = Record { interface: self.key, output, ..Record::default() };
        _ = self.builder.driver.cache.put(self.notes_key, &record);
    }

    fn earlier_archive(&self, hash: u128) -> Option<&[u8]> {
        let file = self.builder.driver.cache.open_file(Key(hash))?;
        Some(&self.earlier_archives[self.earlier_archives.push(file)])
    }

    fn destination(&self) -> Option<&Path> {
        self.destination.as_deref().map(Path::new)
    }

    fn deliver(&self, executable: OutputFile) {
        *self.executable.lock() = Some(executable);
    }
}
