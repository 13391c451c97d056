//! The encoding vectors and error cases of Go's assembler, read from where Go is installed.

use std::path::PathBuf;

use crate::{assert_none, check_encodings, check_errors, files_in};

fn testdata() -> PathBuf {
    tuco_tool::goroot::find().unwrap().join("src/cmd/asm/internal/asm/testdata")
}

#[test]
fn encodings() {
    let dir = testdata();
    let mut files = ["amd64.s", "amd64enc.s", "amd64enc_extra.s"].map(String::from).to_vec();
    files.extend(files_in(&dir.join("avx512enc")).iter().map(|name| format!("avx512enc/{name}")));
    let (counts, differences): (Vec<_>, Vec<_>) =
        files.iter().map(|file| check_encodings(&dir, file)).unzip();
    assert_none(&differences.concat());
    let count: usize = counts.iter().sum();
    println!("{count} encodings agree");
    assert!(count > 20_000);
}

#[test]
fn errors() {
    assert_none(&check_errors(&testdata(), "amd64error.s"));
}
