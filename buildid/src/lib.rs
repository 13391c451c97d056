//! Reads and rewrites build ids, and is the `buildid` tool.
//!
//! An id is a `/`-separated list of hashes. Its last part is the hash of the file itself with the
//! id blanked, so a tool writes a provisional id and [`update`] then replaces that part wherever
//! the id occurs.

use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use clap::Args;
use memchr::memmem;
use object::{Object, ObjectSection};
use sha2::{Digest, Sha256};
use tuco_tool::{Context, OutputFile, Tool, ToolError, ToolResult};

const TOOL: Tool = Tool {
    name: "buildid",
    about: "Prints the build id of a Go archive or executable.",
    usage: "[-w] file",
};

#[derive(Args)]
struct Flags {
    /// replace the id's last part with the hash of the file's content
    #[arg(long = "w")]
    write: bool,
}

/// The size of an ELF note's header with a name of four bytes.
const NOTE_HEADER_SIZE: usize = 16;

/// Runs `buildid` with `args`, which exclude the program's name.
pub fn run(args: &[String], context: &Context) -> ToolResult {
    let Some(line) = TOOL.parse::<Flags>(args, context)? else { return Ok(()) };
    let [name] = &line.operands[..] else { return Err(TOOL.usage_error("expected one file")) };
    let mut bytes = context.read(name)?;
    if !line.flags.write {
        context
            .stdout
            .write(read(&bytes).map_err(|problem| ToolError::file(name, problem))? + "\n");
        return Ok(());
    }
    update(&mut bytes).map_err(|problem| ToolError::file(name, problem))?;
    let replace = || {
        let path = context.path(name).canonicalize()?;
        let output = OutputFile::create(&path, path.metadata()?.permissions().mode())?;
        output.file().write_all(&bytes)?;
        output.commit()
    };
    replace().map_err(|error| ToolError::file(name, error))
}

/// The id of an archive, object or executable, which is empty if it has none.
pub fn read(file: &[u8]) -> Result<String, String> {
    let id = if file.starts_with(&object::elf::ELFMAG) {
        read_note(file)?
    } else if file.starts_with(b"go object ") {
        read_header(file)?
    } else {
        let members = tuco_pack::members(file).map_err(|error| match error {
            tuco_pack::ArchiveError::NotArchive => {
                "not a Go archive, object or executable".to_owned()
            }
            damage => damage.to_string(),
        })?;
        read_header(members.first().map_or(&[], |member| member.data))?
    };
    String::from_utf8(id).map_err(|_| "malformed build id".into())
}

fn read_header(text: &[u8]) -> Result<Vec<u8>, String> {
    match text.split(|&byte| byte == b'\n').nth(1).and_then(|line| line.strip_prefix(b"build id "))
    {
        Some(literal) => {
            tuco_text::unquote(literal).map(Into::into).ok_or_else(|| "malformed build id".into())
        }
        None => Ok(Vec::new()),
    }
}

fn read_note(file: &[u8]) -> Result<Vec<u8>, String> {
    let Some(note) = section_range(file, ".note.go.buildid")? else { return Ok(Vec::new()) };
    let note = &file[note];
    let size =
        note.get(4..).and_then(<[u8]>::first_chunk).map(|&size| u32::from_le_bytes(size) as usize);
    let id = size.and_then(|size| note.get(NOTE_HEADER_SIZE..)?.get(..size));
    id.map(<[u8]>::to_vec).ok_or_else(|| "malformed build id note".into())
}

fn section_range(file: &[u8], name: &str) -> Result<Option<Range<usize>>, String> {
    let corrupt = |error| format!("corrupt executable: {error}");
    let elf = object::File::parse(file).map_err(corrupt)?;
    let Some(section) = elf.section_by_name(name) else { return Ok(None) };
    let size = section.data().map_err(corrupt)?.len();
    Ok(section
        .file_range()
        .filter(|_| size > 0)
        .map(|(start, _)| start as usize..start as usize + size))
}

/// Spells a hash as one part of an id.
pub fn hash_to_string(hash: &[u8; 32]) -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(&hash[..15])
}

/// Replaces the last part of the file's id with the hash of its content, and returns the new id.
pub fn update(file: &mut [u8]) -> Result<String, String> {
    let id = read(file)?;
    let Some((actions, _)) = id.rsplit_once('/') else {
        return Err(format!("build id {id:?} has no content part to replace"));
    };
    let copies: Vec<_> =
        memmem::find_iter(file, &id).map(|start| start..start + id.len()).collect();
    // The GNU build id is derived from the provisional id, so it is blanked too.
    let gnu_note = if file.starts_with(&object::elf::ELFMAG) {
        section_range(file, ".note.gnu.build-id")?
    } else {
        None
    };
    let gnu_id = gnu_note.map(|note| note.end.min(note.start + NOTE_HEADER_SIZE)..note.end);
    let hash = hash_blanking(file, copies.iter().cloned().chain(gnu_id).collect());
    let new_id = format!("{actions}/{}", hash_to_string(&hash));
    if new_id.len() != id.len() {
        return Err(format!("build id length mismatch {id:?} vs {new_id:?}"));
    }
    copies.into_iter().for_each(|copy| file[copy].copy_from_slice(new_id.as_bytes()));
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
            update(&mut archive("plain", "")).unwrap_err(),
            "build id \"plain\" has no content part to replace"
        );
        assert!(
            update(&mut archive("a/short", ""))
                .unwrap_err()
                .starts_with("build id length mismatch")
        );
        assert_eq!(read(b"text").unwrap_err(), "not a Go archive, object or executable");
    }
}
