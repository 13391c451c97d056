//! Tests of the `asm` tool.

mod bad_input;
mod command_line;
mod go_testdata;
mod official_tools;

use std::path::Path;

use tuco_tool::Context;

/// What one run of the tool left behind.
struct Outcome {
    /// Both output streams.
    printed: String,
    /// The output file.
    written: Option<Vec<u8>>,
}

fn run(dir: &Path, args: &[&str]) -> Outcome {
    run_for("amd64", dir, args)
}

fn run_for(arch: &str, dir: &Path, args: &[&str]) -> Outcome {
    let scratch = tempfile::tempdir().unwrap();
    let output = scratch.path().join("out");
    let args: Vec<String> =
        ["-o", output.to_str().unwrap()].iter().chain(args).map(|&arg| arg.into()).collect();
    let root = tuco_tool::goroot::find().unwrap();
    let context =
        Context::new(dir).with_var("GOARCH", arch).with_var("GOROOT", root.to_str().unwrap());
    let result = tuco_asm::run(&args, &context);
    if let Err(error) = &result {
        error.report("asm", &context);
    }
    let written = std::fs::read(output).ok();
    assert_eq!(
        result.is_ok(),
        written.is_some(),
        "there must be output exactly when the tool succeeds"
    );
    Outcome { printed: String::from_utf8(context.stdout.take()).unwrap(), written }
}

/// Runs the tool on `source`, as the file `x.s`.
fn run_source(source: impl AsRef<[u8]>, args: &[&str]) -> Outcome {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("x.s"), source).unwrap();
    run(dir.path(), &[args, &["-trimpath", dir.path().to_str().unwrap(), "x.s"]].concat())
}

/// Compares the errors that `file` gets with its `// ERROR "text"` comments, and describes each
/// difference.
fn check_errors(dir: &Path, file: &str) -> Vec<String> {
    let outcome = run(dir, &["-e", file]);
    let source = std::fs::read_to_string(dir.join(file)).unwrap();
    let differences = (1..).zip(source.lines()).filter_map(|(number, line)| {
        let expected =
            line.split_once("// ERROR \"").map(|(_, rest)| rest.trim_end().trim_end_matches('"'));
        let prefix = format!("{file}:{number}: ");
        match (expected, outcome.printed.lines().find(|error| error.starts_with(&prefix))) {
            (None, None) => None,
            (Some(expected), Some(error)) if error.contains(expected) => None,
            (_, error) => Some(format!("{prefix}{line}\n\tgot {error:?}")),
        }
    });
    differences.collect()
}

/// Compares the bytes of each line of `file` with its `// hex` or `// hex or hex` comment. Returns
/// how many lines have one, and a description of each difference.
fn check_encodings(arch: &str, dir: &Path, file: &str) -> (usize, Vec<String>) {
    let outcome = run_for(arch, dir, &["-e", "-S", file]);
    if outcome.written.is_none() {
        return (0, outcome.printed.lines().map(String::from).collect());
    }
    let source = std::fs::read_to_string(dir.join(file)).unwrap();
    let mut encodings = vec![String::new(); source.lines().count() + 1];
    for function in outcome.printed.split(" STEXT ").skip(1) {
        let (mut starts, mut code) = (Vec::new(), String::new());
        for row in function.lines().skip(1).map_while(|row| row.strip_prefix("\t0x")) {
            let (pc, rest) = row.split_once(' ').unwrap();
            match rest.split_once(")\t").filter(|_| rest.as_bytes()[2] != b' ') {
                Some((place, _)) => {
                    let line: usize = place.rsplit_once(':').unwrap().1.parse().unwrap();
                    starts.push((2 * usize::from_str_radix(pc, 16).unwrap(), line));
                }
                None => code.extend(rest[..48].split(' ')),
            }
        }
        starts.push((code.len(), 0));
        starts.windows(2).for_each(|pair| encodings[pair[0].1] += &code[pair[0].0..pair[1].0]);
    }
    let (mut count, mut differences) = (0, Vec::new());
    for (number, line) in
        (1..).zip(source.lines()).filter(|(_, line)| !line.trim_start().starts_with("//"))
    {
        let Some((_, comment)) = line.rsplit_once("// ") else { continue };
        let choices = || comment.trim().split(" or ");
        if choices()
            .all(|choice| choice.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')))
        {
            count += 1;
            if choices().all(|choice| choice != encodings[number]) {
                differences.push(format!(
                    "{file}:{number}: {}: got {}",
                    line.trim(),
                    encodings[number]
                ));
            }
        }
    }
    (count, differences)
}

#[track_caller]
fn assert_none(differences: &[String]) {
    assert!(
        differences.is_empty(),
        "{} differences:\n{}",
        differences.len(),
        differences.join("\n")
    );
}

fn files_in(dir: &Path) -> Vec<String> {
    tuco_testkit::inputs(dir, "")
        .iter()
        .map(|path| path.file_name().unwrap().display().to_string())
        .collect()
}

fn check_each(folder: &str, check: impl Fn(&Path, &str) -> Vec<String>) {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    assert_none(&files_in(&dir).iter().flat_map(|file| check(&dir, file)).collect::<Vec<_>>());
}

#[test]
fn encodings() {
    check_each("encodings", |dir, file| {
        let (count, differences) = check_encodings("amd64", dir, file);
        assert!(count > 0, "{file}: {differences:?}");
        differences
    });
}

#[test]
fn errors() {
    check_each("errors", check_errors);
}
