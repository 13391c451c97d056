//! Reads and rewrites build ids, and is the `buildid` tool.
//!
//! An id is a `/`-separated list of hashes. Its last part is the hash of the file itself with the
//! id blanked, so a tool writes a provisional id and [`update`] then replaces that part wherever
//! the id occurs.

mod elf;
pub mod macho;
mod seal;
pub mod text;

use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use clap::Args;
use memchr::memmem;
use sha2::{Digest, Sha256};
use tuco_tool::{Context, OutputFile, Tool, ToolError, ToolResult};

use crate::macho::signature::Signature;
pub use crate::seal::Seal;

const TOOL: Tool = Tool {
    name: "buildid",
    about: "Prints the build id of a Go archive or executable.",
    usage: "[-w | -seal] file",
};

#[derive(Args)]
struct Flags {
    /// replace the id's last part with the hash of the file's content
    #[arg(long = "w")]
    write: bool,
    /// the same with the quicker hash that tuco gives its executables
    #[arg(long)]
    seal: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildIdError {
    #[error("not a Go archive, object or executable")]
    UnknownFormat,
    #[error(transparent)]
    Archive(tuco_pack::ArchiveError),
    #[error("corrupt executable: {0}")]
    Executable(#[from] object::Error),
    #[error("malformed build id")]
    Malformed,
    #[error("build id {0:?} has no content part to replace")]
    NoContentPart(String),
    #[error("build id length mismatch {old:?} vs {new:?}")]
    Length { old: String, new: String },
}

type Result<T> = std::result::Result<T, BuildIdError>;

/// A format of executables.
struct Format {
    recognizes: fn(&[u8]) -> bool,
    read: fn(&[u8]) -> Result<Vec<u8>>,
    /// Where the file has another id that follows from Go's, and so must not be hashed.
    derived_id: fn(&[u8]) -> Result<Option<Range<usize>>>,
}

const FORMATS: &[Format] = &[
    Format { recognizes: elf::recognizes, read: elf::read, derived_id: elf::derived_id },
    Format { recognizes: macho::recognizes, read: text::read, derived_id: macho::uuid_range },
    Format {
        recognizes: |file| file.starts_with(&object::pe::IMAGE_DOS_SIGNATURE.to_le_bytes()),
        read: text::read,
        derived_id: |_| Ok(None),
    },
    Format {
        recognizes: |file| file.starts_with(b"\0asm"),
        read: text::read,
        derived_id: |_| Ok(None),
    },
];

fn format_of(file: &[u8]) -> Option<&'static Format> {
    FORMATS.iter().find(|format| (format.recognizes)(file))
}

/// Whether `file` starts as an executable does in one of the formats that tuco writes.
pub fn is_executable(file: &[u8]) -> bool {
    format_of(file).is_some()
}

/// Runs `buildid` with `args`, which exclude the program's name.
pub fn run(args: &[String], context: &Context) -> ToolResult {
    let Some(line) = TOOL.parse::<Flags>(args, context)? else { return Ok(()) };
    let [name] = &line.operands[..] else { return Err(TOOL.usage_error("expected one file")) };
    let mut bytes = context.read(name)?;
    if !line.flags.write && !line.flags.seal {
        context
            .stdout
            .write(read(&bytes).map_err(|problem| ToolError::file(name, problem))? + "\n");
        return Ok(());
    }
    let updated = match line.flags.seal {
        true => Seal::of(&bytes).map(|seal| seal.apply(&mut bytes)),
        false => update(&mut bytes).map(drop),
    };
    updated.map_err(|problem| ToolError::file(name, problem))?;
    let replace = || {
        let path = context.path(name).canonicalize()?;
        let output = OutputFile::create(&path, path.metadata()?.permissions().mode())?;
        output.file().write_all(&bytes)?;
        output.commit()
    };
    replace().map_err(|error| ToolError::file(name, error))
}

/// The id of an archive, object or executable, which is empty if it has none.
pub fn read(file: &[u8]) -> Result<String> {
    let id = if let Some(format) = format_of(file) {
        (format.read)(file)?
    } else if file.starts_with(b"go object ") {
        read_header(file)?
    } else {
        let members = tuco_pack::members(file).map_err(|error| match error {
            tuco_pack::ArchiveError::NotArchive => BuildIdError::UnknownFormat,
            damage => BuildIdError::Archive(damage),
        })?;
        read_header(members.first().map_or(&[], |member| member.data))?
    };
    String::from_utf8(id).map_err(|_| BuildIdError::Malformed)
}

fn read_header(text: &[u8]) -> Result<Vec<u8>> {
    let second_line = text.split(|&byte| byte == b'\n').nth(1);
    match second_line.and_then(|line| line.strip_prefix(b"build id ")) {
        Some(literal) => tuco_text::unquote(literal).map(Into::into).ok_or(BuildIdError::Malformed),
        None => Ok(Vec::new()),
    }
}

/// Spells the first 15 bytes of a hash as one part of an id.
pub fn hash_to_string(hash: &[u8]) -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(&hash[..15])
}

/// Replaces the last part of the file's id with the hash of its content, and returns the new id.
pub fn update(file: &mut [u8]) -> Result<String> {
    let id = read(file)?;
    let Some((actions, _)) = id.rsplit_once('/') else {
        return Err(BuildIdError::NoContentPart(id));
    };

    let copies: Vec<_> =
        memmem::find_iter(file, &id).map(|start| start..start + id.len()).collect();
    let derived = format_of(file).map_or(Ok(None), |format| (format.derived_id)(file))?;
    let signature = Signature::find(file);
    let blanks = copies.iter().cloned().chain(derived).chain(signature.map(Signature::range));
    let hash = hash_blanking(file, blanks.collect());
    let new_id = format!("{actions}/{}", hash_to_string(&hash));
    if new_id.len() != id.len() {
        return Err(BuildIdError::Length { old: id, new: new_id });
    }

    copies.into_iter().for_each(|copy| file[copy].copy_from_slice(new_id.as_bytes()));
    if let Some((offset, hashes)) = signature.map(|signature| signature.all_hashes(file)) {
        file[offset..][..hashes.len()].copy_from_slice(&hashes);
    }
    Ok(new_id)
}

fn hash_blanking(file: &[u8], mut blanks: Vec<Range<usize>>) -> [u8; 32] {
    blanks.sort_by_key(|blank| blank.start);
    let mut hasher = Sha256::new();
    let mut done = 0;
    for blank in blanks {
        let (start, end) = (blank.start.max(done), blank.end.max(done));
        hasher.update(&file[done..start]);
        hasher.update(vec![0; end - start]);
        done = end;
    }
    hasher.chain_update(&file[done..]).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(id: &str, code: &str) -> Vec<u8> {
        let header = format!("go object linux amd64\nbuild id \"{id}\"\n");
        tuco_pack::package_archive(header.as_bytes(), (header.clone() + code).as_bytes())
    }

    #[test]
    fn the_new_id_depends_on_content_alone() {
        let updated = |provisional: &str, code| {
            let mut file = archive(&format!("action/{}", provisional.repeat(20)), code);
            let id = update(&mut file).unwrap();
            assert_eq!(file, archive(&id, code));
            id
        };
        assert_eq!(updated("a", "code"), updated("b", "code"));
        assert_ne!(updated("a", "code"), updated("a", "edit"));
    }

    #[test]
    fn refuses_ids_that_it_cannot_update() {
        assert_eq!(
            update(&mut archive("plain", "")).unwrap_err().to_string(),
            "build id \"plain\" has no content part to replace"
        );
        assert!(
            update(&mut archive("a/short", ""))
                .unwrap_err()
                .to_string()
                .starts_with("build id length mismatch")
        );
        assert_eq!(
            read(b"text").unwrap_err().to_string(),
            "not a Go archive, object or executable"
        );
    }
}
