//! The archive member `__.PKGDEF`, which wraps the table so that Go's own tools accept it.
//!
//! ```text
//! go object linux amd64 …      the lines that open every object
//! tuco export N                the version of the format
//!
//! $$B
//! u, then the types for go/importer; or t alone
//! the table, its size as a u32, and the fingerprint
//! $$
//! ```

use std::ops::Range;
use std::sync::Arc;

use tuco_obj::Fingerprint;
use tuco_obj::TUCO_HEADER_PREFIX;

use crate::container::Container;
use crate::record;
use crate::table::{self, Table};

/// Raise it whenever a record, the IR or the meaning of a summary changes.
const FORMAT: &str = "export 5";
const END: &[u8] = b"\n$$\n";
const SIZE_BYTES: usize = size_of::<u32>();

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum OpenError {
    #[error(transparent)]
    Archive(#[from] tuco_pack::ArchiveError),
    #[error("not a compiled Go package")]
    NotPackage,
    #[error("compiled by gc, whose packages tuco cannot import; rebuild it with tuco")]
    FromGc,
    #[error("written in format \"{0}\", but this tuco reads \"{FORMAT}\"; rebuild it")]
    OtherFormat(String),
    #[error("export data is corrupt")]
    Corrupt,
}

/// The checked export data of one package. It does not belong to a compilation, so many can share
/// it.
pub struct ExportData {
    bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    table: Range<usize>,
    interface_hash: u128,
}

impl ExportData {
    /// Reads a package archive.
    pub fn from_archive(bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Result<Self, OpenError> {
        let members = tuco_pack::members((*bytes).as_ref())?;
        let member = members.first().filter(|member| member.name == tuco_pack::PKGDEF_MEMBER);
        let range = member.map(|member| member.offset..member.offset + member.data.len());
        Self::open(bytes, range.ok_or(OpenError::NotPackage)?)
    }

    /// Reads [`Written::pkgdef`](crate::Written::pkgdef) by itself.
    pub fn from_pkgdef(bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Result<Self, OpenError> {
        let len = (*bytes).as_ref().len();
        Self::open(bytes, 0..len)
    }

    fn open(
        bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
        member: Range<usize>,
    ) -> Result<Self, OpenError> {
        let data = &(*bytes).as_ref()[member.clone()];
        check_header(data)?;
        let table = locate_table(data).ok_or(OpenError::Corrupt)?;
        let interface_hash = table::verify(&data[table.clone()]).ok_or(OpenError::Corrupt)?;
        Ok(Self {
            bytes,
            table: member.start + table.start..member.start + table.end,
            interface_hash,
        })
    }

    pub fn package_path(&self) -> &str {
        let table = self.table();
        record::package_path(table.row(table.own_package).bytes)
    }

    /// The paths of the packages whose export data an importer needs beside this. Only shallow data
    /// has any.
    pub fn homes(&self) -> impl Iterator<Item = &str> {
        self.table().homes().map(|row| record::package_path(row.bytes))
    }

    /// A hash of all that an importer's output can depend on, but for what is in the
    /// [`homes`](Self::homes).
    pub fn interface_hash(&self) -> u128 {
        self.interface_hash
    }

    /// What the package's object has in its header, and its importers in their lists of imports.
    pub fn fingerprint(&self) -> Fingerprint {
        let rest = &(*self.bytes).as_ref()[self.table.end + SIZE_BYTES..];
        *rest.first_chunk().expect("the table was found from it")
    }

    pub(crate) fn table(&self) -> Table<'_> {
        Table::new(&(*self.bytes).as_ref()[self.table.clone()]).expect("the table was verified")
    }
}

fn check_header(member: &[u8]) -> Result<(), OpenError> {
    if !member.starts_with(b"go object ") {
        return Err(OpenError::NotPackage);
    }
    let mut lines = member.split(|&byte| byte == b'\n').take_while(|line| !line.is_empty());
    match lines.find_map(|line| line.strip_prefix(TUCO_HEADER_PREFIX.as_bytes())) {
        None => Err(OpenError::FromGc),
        Some(format) if format == FORMAT.as_bytes() => Ok(()),
        Some(format) => {
            Err(OpenError::OtherFormat(format[..format.len().min(40)].escape_ascii().to_string()))
        }
    }
}

fn locate_table(member: &[u8]) -> Option<Range<usize>> {
    let (rest, _) = member.strip_suffix(END)?.split_last_chunk::<{ size_of::<Fingerprint>() }>()?;
    let (rest, &size) = rest.split_last_chunk::<SIZE_BYTES>()?;
    Some(rest.len().checked_sub(u32::from_le_bytes(size) as usize)?..rest.len())
}

pub(crate) fn assemble(
    header: &str,
    types: Option<Container>,
    table: &[u8],
    fingerprint: Fingerprint,
) -> Vec<u8> {
    let mut out = format!("{header}{TUCO_HEADER_PREFIX}{FORMAT}\n\n\n$$B\n").into_bytes();
    // Go's importers refuse any byte but `u`, which is better than their seeing an empty package.
    out.push(if types.is_some() { b'u' } else { b't' });
    if let Some(types) = types {
        types.write(&mut out, table.len() + SIZE_BYTES);
    }
    let tail = [table, &(table.len() as u32).to_le_bytes(), &fingerprint, END];
    out.reserve_exact(tail.iter().map(|part| part.len()).sum());
    tail.iter().for_each(|part| out.extend_from_slice(part));
    out
}
