//! Reads and writes the `ar` archives that hold Go packages, and is the `pack` tool.

mod archive;
mod tool;

pub use archive::{
    ArchiveError, ArchiveWriter, MAGIC, Member, OBJECT_MEMBER, PKGDEF_MEMBER, members,
    package_archive,
};
pub use tool::run;
