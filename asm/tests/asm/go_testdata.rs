//! The encoding vectors and error cases of Go's assembler, read from where Go is installed.

use std::path::PathBuf;

use crate::{assert_none, check_encodings, check_errors, files_in, run_for};

fn testdata() -> PathBuf {
    tuco_tool::goroot::find().unwrap().join("src/cmd/asm/internal/asm/testdata")
}

#[test]
fn encodings() {
    let dir = testdata();
    let mut files = ["amd64.s", "amd64enc.s", "amd64enc_extra.s"].map(String::from).to_vec();
    files.extend(files_in(&dir.join("avx512enc")).iter().map(|name| format!("avx512enc/{name}")));
    let (counts, differences): (Vec<_>, Vec<_>) =
        files.iter().map(|file| check_encodings("amd64", &dir, file)).unzip();
    assert_none(&differences.concat());
    let count: usize = counts.iter().sum();
    println!("{count} encodings agree");
    assert!(count > 20_000);
}

#[test]
fn errors() {
    assert_none(&check_errors(&testdata(), "amd64error.s"));
}

#[test]
fn arm64_encodings() {
    let (counts, differences): (Vec<_>, Vec<_>) = ["arm64.s", "arm64enc.s"]
        .iter()
        .map(|file| check_encodings("arm64", &testdata(), file))
        .unzip();

    // Go's assembler loses the distance of `ADR n(PC)`. The comment on a function's last line leaves
    // out the constants that follow it.
    let mut differences = differences.concat();
    differences.retain(|difference| {
        let (line, got) = difference.rsplit_once(": got ").unwrap();
        let want = line.rsplit_once("// ").unwrap().1;
        let is_followed_by_constants = got.starts_with(&format!("{want}00000000"));
        !(is_followed_by_constants || line.contains(": ADR ") && line.contains("(PC)"))
    });
    assert_none(&differences);

    let count: usize = counts.iter().sum();
    println!("{count} encodings agree");
    assert!(count > 1500);
}

/// The same lines are refused, in our own words.
#[test]
fn arm64_errors() {
    const FILE: &str = "arm64error.s";
    let printed = run_for("arm64", &testdata(), &["-e", FILE]).printed;
    let source = std::fs::read_to_string(testdata().join(FILE)).unwrap();
    let differs = |(number, line): &(i32, &str)| {
        line.contains("// ERROR") != printed.contains(&format!("{FILE}:{number}: "))
    };
    let differences = (1..).zip(source.lines()).filter(differs);
    assert_none(&differences.map(|(number, line)| format!("{number}: {line}")).collect::<Vec<_>>());
}
