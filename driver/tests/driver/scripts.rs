//! Each file in `tests/scripts` is a shell script, followed by the files that it starts with:
//! `-- name --`, then text.

use crate::Sandbox;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts");
const PRELUDE: &str = include_str!("prelude.sh");

fn check(name: &str) {
    let archive = std::fs::read_to_string(format!("{FOLDER}/{name}.txt")).unwrap();
    let (sandbox, mut parts) = (Sandbox::new(), archive.split("\n-- "));
    let script = parts.next().unwrap();
    for part in parts {
        let (name, text) = part.split_once(" --").unwrap();
        sandbox.write(name, &format!("{}\n", text.trim_matches('\n')));
    }
    let errors = sandbox.sh(&format!("{PRELUDE}\n{script}"));
    if let Some((program, check)) =
        errors.lines().find_map(|line| line.strip_prefix("missing\t")?.split_once('\t'))
    {
        tuco_testkit::report_missing(program, check);
    }
}

macro_rules! scripts {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(stringify!($name)) })*

        #[test]
        fn every_script_is_listed() {
            let count = std::fs::read_dir(FOLDER).unwrap().count();
            assert_eq!(count, [$(stringify!($name)),*].len());
        }
    };
}

scripts! {
    as_go assembly build cgo cgo_errors coverage cross dist embed errors export_data flags folding go_commands gopath image_size includes language libraries loading manifests
    modules official_go overlay pgo race rebuilding runtime script settings shallow solver sources surroundings targets terminal test test_cache toolchain tools vendor wasm windows workspace
}
