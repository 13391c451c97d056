//! The static libraries that a C compiler adds to every link without being asked.

use std::path::PathBuf;

use object::read::archive::ArchiveFile;
use tuco_tool::{Context, MappedFile};

use super::object::Member;
use crate::error::{LinkError, Result};
use crate::external;
use crate::options::Options;

/// Each makes the C compiler print a path: that of its own support routines, and those of the
/// parts of the C library that are never shared.
const QUESTIONS: [&str; 3] = [
    "--print-libgcc-file-name",
    "--print-file-name=libc_nonshared.a",
    "--print-file-name=libssp_nonshared.a",
];

/// Most links need none of them, so each is found and opened when a search first reaches it.
pub(super) struct Libraries<'o, 'a> {
    options: &'o Options,
    context: &'o Context,
    mappings: &'a boxcar::Vec<MappedFile>,
    /// By question, as far as they have been asked.
    opened: Vec<Option<Library<'a>>>,
}

struct Library<'a> {
    path: PathBuf,
    bytes: &'a [u8],
}

impl<'o, 'a> Libraries<'o, 'a> {
    pub fn new(
        options: &'o Options,
        context: &'o Context,
        mappings: &'a boxcar::Vec<MappedFile>,
    ) -> Self {
        Self { options, context, mappings, opened: Vec::new() }
    }

    /// The object that defines `name`.
    pub fn find(&mut self, name: &[u8]) -> Result<Option<Member<'a>>> {
        for at in 0..QUESTIONS.len() {
            if at == self.opened.len() {
                let library = self.open(at).map_err(|error| {
                    let name = String::from_utf8_lossy(name);
                    LinkError::new(format_args!("cannot search libgcc for {name}: {error}"))
                })?;
                self.opened.push(library);
            }

            let Some(library) = &self.opened[at] else { continue };
            let found =
                library.find(name).map_err(|error| LinkError::file(&library.path, error))?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn open(&self, question: usize) -> Result<Option<Library<'a>>> {
        let path = match self.options.external.libgcc.as_deref() {
            Some("none") => return Ok(None),
            Some(path) if question == 0 => self.context.path(path),
            _ => {
                let answer = external::ask(QUESTIONS[question], self.options, self.context)?;
                // A compiler that lacks the library just repeats its name.
                let path = PathBuf::from(answer);
                if !path.is_absolute() || !path.exists() {
                    return Ok(None);
                }
                path
            }
        };

        let mapping = MappedFile::open(&path).map_err(|error| LinkError::file(&path, error))?;
        let bytes = &self.mappings[self.mappings.push(mapping)];
        Ok(Some(Library { path, bytes }))
    }
}

impl<'a> Library<'a> {
    fn find(&self, name: &[u8]) -> object::Result<Option<Member<'a>>> {
        let archive = ArchiveFile::parse(self.bytes)?;
        for symbol in archive.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            if symbol.name() == name {
                let member = archive.member(symbol.offset())?;
                return Ok(Some(Member {
                    archive: self.path.clone(),
                    name: String::from_utf8_lossy(member.name()).into_owned(),
                    bytes: member.data(self.bytes)?,
                }));
            }
        }
        Ok(None)
    }
}
