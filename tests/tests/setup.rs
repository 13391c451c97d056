//! `scripts/setup` on a machine that has no Go, against a server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Output};

use sha2::{Digest, Sha256};

/// Serves `archive` to one request, and runs the script with an empty home folder.
fn set_up(home: &Path, archive: Vec<u8>, checksum: &str) -> Output {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/go.tar.gz", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).unwrap();
        stream.write_all(&archive).unwrap();
    });
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/setup");
    let variables =
        [("PATH", "/usr/bin:/bin"), ("TUCO_GO_URL", &url), ("TUCO_GO_SHA256", checksum)];
    Command::new(script).env_clear().env("HOME", home).envs(variables).output().unwrap()
}

#[test]
fn a_source_archive_is_installed_only_if_its_checksum_is_right() {
    if !tuco_testkit::has_program("curl", "the download in scripts/setup") {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let (home, version) = (home.path(), "go1.26.3\n");
    fs::create_dir(home.join("go")).unwrap();
    fs::write(home.join("go/VERSION"), version).unwrap();
    let archive =
        Command::new("tar").args(["-cz", "go"]).current_dir(home).output().unwrap().stdout;
    let root = home.join(".cache/tuco/goenv/go");

    assert!(!set_up(home, archive.clone(), &"0".repeat(64)).status.success());
    assert!(!root.exists());

    let checksum = format!("{:x}", Sha256::digest(&archive));
    let output = set_up(home, archive, &checksum);
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), root.to_str().unwrap());
    assert_eq!(fs::read_to_string(root.join("VERSION")).unwrap(), version);
}
