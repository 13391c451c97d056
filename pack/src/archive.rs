//! The archive format as Go uses it: plain `ar` with no symbol index, and names cut to 16 bytes.

use std::convert::Infallible;
use std::io::Write;

use object::archive::{Header, TERMINATOR};

pub const MAGIC: &[u8] = &object::archive::MAGIC;
/// The member that holds a package's export data. It comes first.
pub const PKGDEF_MEMBER: &str = "__.PKGDEF";
/// The member that holds the compiler's object.
pub const OBJECT_MEMBER: &str = "_go_.o";

const NAME_SIZE: usize = 16;

/// One file of an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member<'a> {
    pub name: &'a str,
    /// Permission bits.
    pub mode: u32,
    /// Where `data` starts in the archive.
    pub offset: usize,
    pub data: &'a [u8],
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum ArchiveError {
    #[error("not an archive")]
    NotArchive,
    #[error("corrupt archive: bad member header at offset {0}")]
    BadHeader(usize),
    #[error("truncated archive: the member at offset {0} runs past the end")]
    Truncated(usize),
}

/// Lists the members of an archive without touching their contents.
pub fn members(archive: &[u8]) -> Result<Vec<Member<'_>>, ArchiveError> {
    if !archive.starts_with(MAGIC) {
        return Err(ArchiveError::NotArchive);
    }
    let mut members = Vec::new();
    let mut start = MAGIC.len();
    while start < archive.len() {
        let (header, rest) = object::pod::from_bytes::<Header>(&archive[start..])
            .map_err(|()| ArchiveError::Truncated(start))?;
        let size = field(&header.size).and_then(|size| size.parse::<usize>().ok());
        let (Some(name), Some(size), TERMINATOR) = (field(&header.name), size, header.terminator)
        else {
            return Err(ArchiveError::BadHeader(start));
        };
        let data = rest.get(..size).ok_or(ArchiveError::Truncated(start))?;
        let mode = field(&header.mode)
            .and_then(|mode| u32::from_str_radix(mode, 8).ok())
            .unwrap_or_default();
        let offset = start + size_of::<Header>();
        // GNU ar ends names with a slash.
        let name =
            name.strip_suffix('/').filter(|name| !name.is_empty() && *name != "/").unwrap_or(name);
        members.push(Member { name, mode, offset, data });
        start = (offset + size).next_multiple_of(2);
    }
    Ok(members)
}

fn field(bytes: &[u8]) -> Option<&str> {
    // A long name may have been cut in the middle of a character.
    bytes.trim_ascii_end().utf8_chunks().next().map(|chunk| chunk.valid())
}

/// Builds an archive in memory. Dates and owners are zero, so equal members give equal bytes.
#[derive(Clone, Debug)]
pub struct ArchiveWriter(Vec<u8>);

impl Default for ArchiveWriter {
    fn default() -> Self {
        Self(MAGIC.to_vec())
    }
}

impl ArchiveWriter {
    /// Continues an existing archive.
    pub fn extending(mut archive: Vec<u8>) -> Result<Self, ArchiveError> {
        members(&archive)?;
        archive.resize(archive.len().next_multiple_of(2), 0);
        Ok(Self(archive))
    }

    pub fn add(&mut self, name: &str, data: &[u8]) {
        self.0.reserve(size_of::<Header>() + data.len() + 1);
        let Ok(()) = self.add_with::<Infallible>(name, |out| {
            out.extend_from_slice(data);
            Ok(())
        });
    }

    /// Adds the member that `write` appends to the archive, so that a large one is not copied.
    pub fn add_with<E>(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let header = self.0.len()..self.0.len() + size_of::<Header>();
        self.0.resize(header.end, 0);
        write(&mut self.0)?;

        // Go's linker knows a system object by its extension.
        let (stem, extension) =
            name.strip_suffix(".syso").map_or((name, ""), |stem| (stem, ".syso"));
        let name =
            [&stem[..stem.floor_char_boundary(NAME_SIZE - extension.len())], extension].concat();
        let (padding, size) = (NAME_SIZE - name.len(), self.0.len() - header.end);
        _ = writeln!(
            &mut self.0[header],
            "{name}{:padding$}{:<12}{:<6}{:<6}{:<8o}{size:<10}`",
            "", 0, 0, 0, 0o644
        );
        self.0.resize(self.0.len().next_multiple_of(2), 0);
        Ok(())
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

/// The archive that a compiler writes.
pub fn package_archive(pkgdef: &[u8], object: &[u8]) -> Vec<u8> {
    let mut writer = ArchiveWriter::default();
    writer.add(PKGDEF_MEMBER, pkgdef);
    writer.add(OBJECT_MEMBER, object);
    writer.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_writes() {
        let mut writer = ArchiveWriter::extending(package_archive(b"odd", b"")).unwrap();
        writer.add("a name with é…é.o", b"x");
        let archive = writer.finish();
        let found: Vec<_> =
            members(&archive).unwrap().iter().map(|member| (member.name, member.data)).collect();
        assert_eq!(
            found,
            [(PKGDEF_MEMBER, &b"odd"[..]), (OBJECT_MEMBER, b""), ("a name with é", b"x")]
        );
    }

    #[test]
    fn refuses_damage() {
        let mut archive = package_archive(b"export", b"object");
        assert_eq!(members(&archive[1..]), Err(ArchiveError::NotArchive));
        assert_eq!(members(&archive[..70]), Err(ArchiveError::Truncated(8)));
        archive[56] = b'-';
        assert_eq!(members(&archive), Err(ArchiveError::BadHeader(8)));
    }
}
