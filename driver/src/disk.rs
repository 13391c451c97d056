//! The functions of `std::fs`, for paths that are [held as text](tuco_tool::bytes).

use std::fs::{self, ReadDir};
pub(crate) use std::fs::{File, Metadata};
use std::io::Result;
use std::path::{Path, PathBuf};

use tuco_tool::bytes::raw;

macro_rules! of_one_path {
    ($($name:ident -> $output:ty,)*) => {
        $(pub(crate) fn $name(path: impl AsRef<Path>) -> Result<$output> {
            fs::$name(raw(path.as_ref()))
        })*
    };
}

of_one_path! {
    canonicalize -> PathBuf,
    create_dir_all -> (),
    metadata -> Metadata,
    read -> Vec<u8>,
    read_dir -> ReadDir,
    remove_dir_all -> (),
    remove_file -> (),
}

pub(crate) fn open(path: impl AsRef<Path>) -> Result<File> {
    File::open(raw(path.as_ref()))
}

pub(crate) fn read_to_string(path: impl AsRef<Path>) -> Result<String> {
    read(path).map(|bytes| tuco_tool::bytes::escape(&bytes).into_owned())
}

pub(crate) fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    fs::write(raw(path.as_ref()), content)
}

pub(crate) fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    fs::rename(raw(from.as_ref()), raw(to.as_ref()))
}
