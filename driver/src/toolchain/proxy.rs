//! Reads from the module proxies of `GOPROXY`. `curl` does the networking.

use std::fs::File;
use std::io;
use std::process::Stdio;

use tuco_tool::bytes::raw;

use crate::disk;
use crate::env::Env;
use crate::process;

/// No module is larger, packed or unpacked.
pub(super) const MAX_MODULE_SIZE: u64 = 500 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error("{0}: not found")]
    NotFound(String),
    #[error("{url}: {cause}")]
    Failed { url: String, cause: String },
    #[error("GOPROXY={0} names no proxy to download it from")]
    NoProxy(String),
}

/// Asks each proxy in turn for `path`, and returns the one that has it with its answer.
pub(super) fn ask<'e>(env: &'e Env, path: &str) -> Result<(&'e str, File), FetchError> {
    let list = env.get("GOPROXY").unwrap_or_default();
    let mut last = FetchError::NoProxy(list.into());
    for entry in list.split_inclusive([',', '|']) {
        let proxy = entry.trim_end_matches([',', '|']).trim().trim_end_matches('/');
        match proxy {
            "" => continue,
            "off" | "direct" => break,
            _ => {}
        }

        // After a comma the next is tried only if this one lacks the file; after a bar, always.
        last = match get(env, &format!("{proxy}/{path}")) {
            Ok(file) => return Ok((proxy, file)),
            Err(error @ FetchError::Failed { .. }) if !entry.ends_with('|') => return Err(error),
            Err(error) => error,
        };
    }
    Err(last)
}

pub(super) fn get(env: &Env, url: &str) -> Result<File, FetchError> {
    let result = match url.strip_prefix("file://") {
        Some(path) => disk::open(path),
        None if url.contains("://") => curl(env, url),
        None => curl(env, &format!("https://{url}")),
    };
    result.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => FetchError::NotFound(without_password(url)),
        _ => FetchError::Failed { url: without_password(url), cause: error.to_string() },
    })
}

fn curl(env: &Env, url: &str) -> io::Result<File> {
    let body = tempfile::NamedTempFile::new_in(raw(&env.temp_dir())).map_err(io::Error::other)?;
    let mut curl = process::command("curl", &env.context);
    curl.args(["--fail", "--silent", "--show-error", "--netrc-optional", "--globoff"]);
    curl.args(["--location", "--proto-redir", "=https"]);
    curl.args(["--connect-timeout", "60", "--speed-time", "60", "--speed-limit", "1"]);
    curl.args(["--max-filesize", &MAX_MODULE_SIZE.to_string()]);
    curl.args(["--write-out", "%{http_code}", "--output"]).arg(body.path()).args(["--url", url]);

    let output = curl.stdin(Stdio::null()).output();
    let output = output.map_err(|error| io::Error::other(format!("cannot run curl: {error}")))?;
    match &output.stdout[..] {
        _ if output.status.success() => disk::open(body.path()),
        b"404" | b"410" => Err(io::ErrorKind::NotFound.into()),
        _ => Err(io::Error::other(String::from_utf8_lossy(output.stderr.trim_ascii()))),
    }
}

fn without_password(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
    let authority = rest.split('/').next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}
