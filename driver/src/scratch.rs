//! Temporary folders that do not outlast a killed process for long.
//!
//! The owner holds a lock on its folder, and leaves a link to it in the cache. A later command
//! removes each linked folder whose lock it can take. That spares it a look through `/tmp`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tuco_tool::ToolError;
use tuco_tool::bytes::{self, raw};

use crate::Result;
use crate::env::Env;

const PREFIX: &str = "tuco-build";

pub(crate) struct Scratch {
    pub path: String,
    folder: Option<TempDir>,
    link: Option<PathBuf>,
    _lock: Option<File>,
}

impl Scratch {
    /// A folder that `is_kept` stays for the user to look at.
    pub fn new(env: &Env, is_kept: bool) -> Result<Self> {
        Self::within(&env.temp_dir(), &env.cache_dir()?, is_kept)
            .map_err(|error| ToolError::failed(format!("creating work dir: {error}")))
    }

    /// The same in `parent`, to be swept by the users of the cache in `cache_dir`.
    pub fn within(parent: &str, cache_dir: &str, is_kept: bool) -> io::Result<Self> {
        let links = raw(cache_dir).join("scratch");
        sweep(&links);

        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .disable_cleanup(is_kept)
            .tempdir_in(raw(parent))?;

        // Without a lock or a link, the folder only goes unswept.
        let lock = File::open(&folder).ok().filter(|file| !is_kept && file.lock().is_ok());
        let link = lock.as_ref().and_then(|_| {
            let link = links.join(folder.path().file_name()?);
            symlink(&folder, &link).ok().map(|()| link)
        });
        let path = bytes::text(folder.path());
        Ok(Self { path, folder: Some(folder), link, _lock: lock })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The link goes last, in case this process is killed meanwhile.
        drop(self.folder.take());
        self.link.iter().for_each(|link| _ = fs::remove_file(link));
    }
}

fn sweep(links: &Path) {
    let Ok(entries) = fs::read_dir(links) else {
        _ = fs::create_dir_all(links);
        return;
    };
    for entry in entries.flatten() {
        let Ok(folder) = fs::read_link(entry.path()) else { continue };
        let is_ours = folder.file_name() == Some(&entry.file_name())
            && entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
        let is_in_use = File::open(&folder).is_ok_and(|file| file.try_lock().is_err());
        if is_ours && !is_in_use {
            _ = fs::remove_dir_all(&folder);
            _ = fs::remove_file(entry.path());
        }
    }
}
