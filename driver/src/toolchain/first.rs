//! Gets Go's sources on a machine that has none, and so has no `cmd/go` to do it.
//!
//! The download is the module that `go` would get, checked against the same database. Nothing is
//! unpacked before that, and its executables never are.

use std::fs::File;
use std::io::{self, BufReader, Read};

use base64::Engine;
use sha2::{Digest, Sha256};
use tuco_tool::bytes::raw;
use tuco_tool::{ToolError, clean_path};
use zip::ZipArchive;

use super::checksums::{ChecksumError, Database};
use super::proxy::{self, FetchError, MAX_MODULE_SIZE};
use super::{MODULE, module_version};
use crate::disk;
use crate::env::Env;
use crate::files::{below, join, parent};
use crate::load::escape;
use crate::scratch::Scratch;

const EXECUTABLES: [&str; 2] = ["bin", "pkg/tool"];

type Archive = ZipArchive<BufReader<File>>;

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("checksum database disabled by GOSUMDB=off")]
    Unverifiable,
    #[error(transparent)]
    Checksum(#[from] ChecksumError),
    #[error("checksum mismatch\n\tdownloaded: {actual}\n\tdatabase:   {expected}")]
    Mismatch { actual: String, expected: String },
    #[error("damaged archive: {0}")]
    Archive(#[from] zip::result::ZipError),
    #[error("damaged archive: {name}: {cause}")]
    Member { name: String, cause: io::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The tree of the Go version `name`, which is downloaded once.
pub(super) fn sources(name: &str, env: &Env) -> crate::Result<String> {
    let caches = env.user_dir("XDG_CACHE_HOME", ".cache");
    let home = caches.map_or_else(|| env.cache_dir(), |dir| Ok(join(&dir, "tuco")))?;
    let mut root = format!("{home}/toolchains/{name}");

    // A tree that no database has vouched for must not serve a later run that asks one.
    if env.get("GOSUMDB") == Some("off") && !raw(&root).is_dir() {
        root += "-unchecked";
    }
    if !raw(&root).is_dir() {
        env.context.stderr.write(format!("tuco: downloading the sources of {name}\n"));
        download(&module_version(name), &root, env).map_err(|error| {
            ToolError::failed(format!(
                "download {name}: {error}\n\tTo use sources that you have, set GOROOT."
            ))
        })?;
    }
    Ok(root)
}

fn download(version: &str, root: &str, env: &Env) -> Result<(), DownloadError> {
    let (_, file) = proxy::ask(env, &format!("{MODULE}/@v/{}.zip", escape(version)))?;
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let prefix = format!("{MODULE}@{version}/");
    let actual = checksum(&mut archive, &prefix)?;

    // As with go, only a proxy that is a folder may go unchecked.
    let proxies = env.get("GOPROXY").unwrap_or_default();
    match env.get("GOSUMDB").unwrap_or_default() {
        "off" if proxies.starts_with("file://") && !proxies.contains([',', '|']) => {}
        "off" => return Err(DownloadError::Unverifiable),
        setting => {
            let expected = Database::open(setting, env)?.look_up(MODULE, version)?;
            if actual != expected {
                return Err(DownloadError::Mismatch { actual, expected });
            }
        }
    }

    disk::create_dir_all(parent(root))?;
    // Without a cache, the list of folders to sweep has to go elsewhere.
    let sweeper = env.cache_dir().unwrap_or_else(|_| parent(root).into());
    let draft = Scratch::within(parent(root), &sweeper, false)?;
    unpack(&mut archive, &prefix, &draft.path)?;
    match disk::rename(&draft.path, root) {
        // Another process may have got there first.
        Err(error) if !raw(root).is_dir() => Err(error.into()),
        _ => Ok(()),
    }
}

/// The `h1:` hash of a module. It also makes sure that every member lies under `prefix`.
fn checksum(archive: &mut Archive, prefix: &str) -> Result<String, DownloadError> {
    let mut hashes = Vec::new();
    let mut room = MAX_MODULE_SIZE;
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        let damaged = |cause| DownloadError::Member { name: name.clone(), cause };
        let is_clean = clean_path(&name) == name.trim_end_matches('/') && !name.contains('\n');
        if !is_clean || !name.starts_with(prefix) {
            return Err(damaged(io::Error::other("invalid name")));
        }

        let mut hasher = Sha256::new();
        room -= io::copy(&mut member.take(room), &mut hasher).map_err(damaged)?;
        if room == 0 {
            return Err(damaged(io::Error::other("the module is too large")));
        }
        hashes.push((name, hasher.finalize()));
    }

    hashes.sort_unstable();
    let listing: String = hashes.iter().map(|(name, hash)| format!("{hash:x}  {name}\n")).collect();
    Ok(format!("h1:{}", base64::engine::general_purpose::STANDARD.encode(Sha256::digest(listing))))
}

fn unpack(archive: &mut Archive, prefix: &str, root: &str) -> Result<(), DownloadError> {
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = String::from_utf8_lossy(member.name_raw())[prefix.len()..].to_owned();
        if member.is_dir() || EXECUTABLES.iter().any(|dir| below(&name, dir).is_some()) {
            continue;
        }

        // A module cannot hold another's go.mod, so the archive has those under another name.
        let path = join(root, &name);
        let path = path.strip_suffix("/_go.mod").map_or(path.clone(), |dir| join(dir, "go.mod"));
        disk::create_dir_all(parent(&path))?;
        io::copy(&mut member, &mut File::create(path)?)?;
    }
    Ok(())
}
