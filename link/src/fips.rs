//! `go:fipsinfo`: where the FIPS 140 module's code and data are, and the sum that the module checks
//! them against.

use std::fs::File;
use std::os::unix::fs::FileExt;

use object::{Object, ObjectSection, ObjectSegment};
use sha2::{Digest, Sha256};
use tuco_platform::layout::WORD;
use tuco_tool::{BuildMode, MappedFile};

use crate::error::{LinkError, Result};
use crate::group::{Group, Place};
use crate::layout::{Generated, Image, Layout};
use crate::mark::Marks;
use crate::options::Options;
use crate::program::Program;
use crate::relocate::{Loose, Renderer};

pub(crate) const INFO: &str = "go:fipsinfo";

const MAGIC: &[u8; 16] = b"\xff Go fipsinfo \xff\0";
const SUM_SIZE: usize = 32;
const GROUPS: [Group; 4] =
    [Group::TextFips, Group::RodataFips, Group::NoptrDataFips, Group::DataFips];

pub(crate) fn add_info(layout: &mut Layout) {
    let mut info = Generated::new(INFO, [&MAGIC[..], &[0; SUM_SIZE]].concat());
    info.pointer(Place::start(Group::FipsInfo));
    for group in GROUPS {
        info.pointer(Place::start(group));
        info.pointer(Place::End(group));
    }
    layout.append(Group::FipsInfo, 32, info);
}

/// Fills in the sum.
pub(crate) fn seal(
    program: &Program<'_>,
    marks: &Marks,
    image: &mut Image,
    options: &Options,
) -> Result<()> {
    // Code that is not in memory cannot check itself, and Go refuses to try.
    if program.port.format.numbers_functions() {
        return Ok(());
    }

    let renderer = Renderer { program, marks, image };
    let mut contents =
        GROUPS.map(|group| vec![renderer.padding(group); image[group].size as usize]);
    for (group, bytes) in GROUPS.into_iter().zip(&mut contents) {
        // What is loose is dealt with when the output is written.
        renderer.render(group, &image[group].pieces, 0, bytes, &mut Loose::default())?;
    }

    let sum = sum(&contents.each_ref().map(Vec::as_slice), options)?;
    image.generated_bytes_mut(Group::FipsInfo)[MAGIC.len()..][..SUM_SIZE].copy_from_slice(&sum);
    Ok(())
}

/// Fills in the sum after an external linker has given the module its final bytes.
pub(crate) fn seal_output(program: &Program<'_>, image: &Image, options: &Options) -> Result<()> {
    let path = &options.output;
    let is_wanted = image[Group::TextFips].size > 0 || options.fips_object.is_some();
    if !is_wanted || program.mode.build == BuildMode::CArchive || !path.is_file() {
        return Ok(());
    }

    let failed = |error| LinkError::file(path, error);
    let mapping = MappedFile::open(path).map_err(failed)?;
    let section_name = program.port.format.section_name(Group::FipsInfo.section());
    // The user's flags may have made something else of the file. Then only the module's own check
    // fails, if it is ever turned on.
    let Some((info_offset, contents)) = find_module(&mapping, section_name) else { return Ok(()) };
    let sum = sum(&contents, options)?;

    let file = File::options().write(true).open(path).map_err(failed)?;
    file.write_all_at(&sum, info_offset + MAGIC.len() as u64).map_err(failed)
}

/// Where in a linked file the module's description lies, and the bytes that it points to.
fn find_module<'f>(bytes: &'f [u8], section_name: &str) -> Option<(u64, Vec<&'f [u8]>)> {
    let file = object::File::parse(bytes).ok()?;
    let info = file.section_by_name(section_name)?;
    let read = |address, size| {
        file.segments().find_map(|segment| segment.data_range(address, size).ok().flatten())
    };
    let pointer = |index: u64| {
        let address = info.address() + (MAGIC.len() + SUM_SIZE) as u64 + index * WORD;
        match u64::from_le_bytes(read(address, WORD)?.try_into().ok()?) {
            // Some linkers keep the value only in the loader's table.
            0 => {
                let (_, fixup) = file.dynamic_relocations()?.find(|&(at, _)| at == address)?;
                Some(fixup.addend() as u64)
            }
            value => Some(value),
        }
    };

    // The first pointer is to the description itself.
    let contents = (0..GROUPS.len() as u64).map(|group| {
        let start = pointer(1 + 2 * group)?;
        read(start, pointer(2 + 2 * group)?.checked_sub(start)?)
    });
    Some((info.file_range()?.0, contents.collect::<Option<_>>()?))
}

fn sum(contents: &[&[u8]], options: &Options) -> Result<[u8; SUM_SIZE]> {
    let mut covered = b"go fips object v1\n".to_vec();
    for bytes in contents {
        covered.extend_from_slice(&(bytes.len() as u64).to_be_bytes());
        covered.extend_from_slice(bytes);
    }
    if let Some(path) = &options.fips_object {
        tuco_tool::write_atomically(path, &covered)
            .map_err(|error| LinkError::file(path, error))?;
    }
    Ok(hmac_with_zero_key(&covered))
}

/// With a key of zeros, HMAC's two padded keys are just its two constants.
fn hmac_with_zero_key(message: &[u8]) -> [u8; SUM_SIZE] {
    let inner = Sha256::new().chain_update([0x36; 64]).chain_update(message).finalize();
    Sha256::new().chain_update([0x5c; 64]).chain_update(inner).finalize().into()
}
