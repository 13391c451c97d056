//! `go:fipsinfo`: where the FIPS 140 module's code and data are, and the sum that the module checks
//! them against.

use sha2::{Digest, Sha256};

use crate::error::{LinkError, Result};
use crate::group::{Group, Place};
use crate::layout::{Generated, Image, Layout};
use crate::mark::Marks;
use crate::options::Options;
use crate::program::Program;
use crate::relocate::Renderer;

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
    let renderer = Renderer { program, marks, image };
    let mut covered = b"go fips object v1\n".to_vec();
    for group in GROUPS {
        covered.extend_from_slice(&image[group].size.to_be_bytes());
        let start = covered.len();
        covered.resize(start + image[group].size as usize, 0);
        // Undefined symbols are reported with all the others, when the output is written.
        renderer.render(group, &image[group].pieces, 0, &mut covered[start..], &mut Vec::new())?;
    }
    if let Some(path) = &options.fips_object {
        tuco_tool::write_atomically(path, &covered)
            .map_err(|error| LinkError::file(path, error))?;
    }
    image.generated_bytes_mut(Group::FipsInfo)[MAGIC.len()..][..SUM_SIZE]
        .copy_from_slice(&hmac_with_zero_key(&covered));
    Ok(())
}

/// With a key of zeros, HMAC's two padded keys are just its two constants.
fn hmac_with_zero_key(message: &[u8]) -> [u8; SUM_SIZE] {
    let inner = Sha256::new().chain_update([0x36; 64]).chain_update(message).finalize();
    Sha256::new().chain_update([0x5c; 64]).chain_update(inner).finalize().into()
}
