//! What makes a link quicker inside the driver than as a command: it gets the archives that have
//! just been checked and the memo of the program's last link, and writes its output in place.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_link::Host;
use tuco_tool::{Context, MappedFile, OutputFile, ToolResult};

use super::script::Step;
use super::{Builder, Program};
use crate::Result;
use crate::cache::Record;
use crate::key::{Hasher, Key};

pub(super) struct Linking<'a> {
    builder: &'a Builder<'a>,
    archives: FxHashMap<String, (Key, Arc<MappedFile>)>,
    /// Leads to the memo. The linker checks each result in it, so this need cover only the linker.
    memo_key: Key,
    memo: OnceLock<Option<MappedFile>>,
    destination: Option<String>,
    /// What the linker has written for `destination`.
    pub executable: Mutex<Option<OutputFile>>,
}

impl<'a> Linking<'a> {
    pub fn new(
        builder: &'a Builder<'a>,
        program: &Program,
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
        Ok(Self {
            builder,
            archives: archives.collect::<Result<_>>()?,
            memo_key: hasher.flag(driver.options.gcflags.rules.is_empty()).finish(),
            memo: OnceLock::new(),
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

    fn destination(&self) -> Option<&Path> {
        self.destination.as_deref().map(Path::new)
    }

    fn deliver(&self, executable: OutputFile) {
        *self.executable.lock() = Some(executable);
    }
}
