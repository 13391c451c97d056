//! The cache may make a build quicker, and must never make it different.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::{Sandbox, TUCO};

const PACKAGES: usize = 4;

/// A chain of packages with something of each kind that an importer can depend on, and one that it
/// cannot.
#[derive(Clone, Copy, Default)]
struct Values {
    constant: u64,
    inlined: u64,
    generic: u64,
    hidden: u64,
    padding: u64,
    blank_lines: u64,
    escapes: u64,
}

fn write_package(sandbox: &Sandbox, index: usize, values: Values) {
    let Values { constant, inlined, generic, hidden, padding, blank_lines, escapes } = values;
    let (import, below, inner) = match index.checked_sub(1) {
        Some(below) => {
            (format!("import q \"m/p{below}\""), "q.C + q.Inlined() + q.Generic[T](x)", "q.S")
        }
        None => (String::new(), "0", "int"),
    };
    let (gap, leak) =
        ("\n".repeat(blank_lines as usize), if escapes % 2 == 1 { "sink = p" } else { "" });
    let text = format!(
        "package p{index}\n{import}\n{gap}const C = {constant}\ntype S struct {{ _ [{padding}]byte; In {inner}; N int }}\n\
         var sink *S\nfunc Inlined() int {{ var s S; return {inlined} + Hidden(&s) }}\n\
         func Generic[T any](x T) int {{ return {generic} + {below} }}\n\
         //go:noinline\nfunc Hidden(p *S) int {{ {leak}\nreturn p.N + {hidden} }}\n"
    );
    sandbox.write(&format!("p{index}/p.go"), &text);
}

fn write_module(sandbox: &Sandbox) {
    sandbox.write("go.mod", "module m\ngo 1.26\n");
    let last = PACKAGES - 1;
    sandbox.write(
        "main.go",
        &format!(
            "package main\nimport p \"m/p{last}\"\nfunc main() {{ println(p.C + p.Inlined() + p.Generic(\"\")) }}\n"
        ),
    );
    (0..PACKAGES).for_each(|index| {
        write_package(sandbox, index, Values { constant: 1, ..Values::default() })
    });
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn an_edit_recompiles_only_what_can_see_it() {
    let sandbox = Sandbox::new();
    write_module(&sandbox);
    sandbox.sh("tuco build");
    assert!(!sandbox.sh("tuco build -x").contains(" tool "));
    write_package(&sandbox, 0, Values { constant: 1, hidden: 10, ..Values::default() });
    assert_eq!(sandbox.sh("tuco build -v && ./m"), "m/p0\n14\n");
    write_package(&sandbox, 0, Values { constant: 2, hidden: 10, ..Values::default() });
    assert_eq!(sandbox.sh("tuco build -v && ./m"), "m/p0\nm/p1\nm/p2\nm/p3\nm\n15\n");
}

#[test]
fn random_edits_give_the_bytes_of_a_clean_build() {
    let sandbox = Sandbox::with_own_cache();
    write_module(&sandbox);
    sandbox.sh("tuco build runtime && cp -R $TUCOCACHE ../runtime-only");
    let (mut state, mut packages) =
        (0x9e37_79b9_7f4a_7c15_u64, [Values { constant: 1, ..Values::default() }; PACKAGES]);
    let mut random = |limit: u64| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % limit
    };
    for _ in 0..30 {
        let index = random(PACKAGES as u64) as usize;
        let Values { constant, inlined, generic, hidden, padding, blank_lines, escapes } =
            &mut packages[index];
        *[constant, inlined, generic, hidden, padding, blank_lines, escapes][random(7) as usize] +=
            1 + 2 * random(5);
        write_package(&sandbox, index, packages[index]);
        let sum: u64 = packages
            .iter()
            .map(|values| values.constant + values.inlined + values.generic + values.hidden)
            .sum();
        let script =
            "tuco build -o incremental; rm -rf clean ../fresh; cp -R ../runtime-only ../fresh
            TUCOCACHE=$HOME/fresh tuco build -p 1 -o clean; cmp incremental clean; ./incremental";
        assert_eq!(sandbox.sh(script), format!("{sum}\n"));
    }
}

#[test]
fn killed_and_concurrent_builds_and_damage_change_nothing() {
    let (reference, mut sandbox) = (Sandbox::new().cache, Sandbox::with_own_cache());
    write_module(&sandbox);
    let own = std::mem::replace(&mut sandbox.cache, reference);
    sandbox.sh("tuco build -o expected");
    sandbox.cache = own;
    for delay in [20, 60, 150] {
        let mut build = sandbox
            .command(TUCO)
            .args(["build", "-o", "killed"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(delay));
        build.kill().unwrap();
        build.wait().unwrap();
    }
    sandbox.sh(
        "tuco build -o a & tuco build -o b; wait $!; cmp a expected; cmp b expected; tuco run .",
    );

    // Every archive and executable, and then every record.
    for (round, is_record) in [false, true].into_iter().enumerate() {
        let files = files_under(&sandbox.cache.join("entries"));
        for (index, file) in files
            .iter()
            .filter(|file| file.to_string_lossy().ends_with("-r") == is_record)
            .enumerate()
        {
            let mut bytes = fs::read(file).unwrap();
            let middle = bytes.len() / 2;
            match index % 3 {
                0 if middle > 0 => bytes[middle] ^= 1,
                1 => bytes.truncate(middle),
                _ => bytes.fill(0),
            }
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(
            sandbox.sh(&format!("tuco build -o c{round}; cmp c{round} expected; tuco run .")),
            "4\n"
        );
    }
}

#[test]
fn a_full_disk_is_an_error_and_leaves_nothing_wrong() {
    let sandbox = Sandbox::with_own_cache();
    write_module(&sandbox);
    // Writes past this size fail, much as they do when the disk is full.
    let printed = sandbox.sh("trap '' XFSZ; ulimit -f 200; ! tuco build && ! test -e m");
    assert!(printed.contains("cannot write to the build cache"), "{printed}");
    assert_eq!(sandbox.sh("tuco build && ./m"), "4\n");
}

#[test]
fn the_cache_keeps_to_its_limit() {
    let sandbox = Sandbox::with_own_cache();
    write_module(&sandbox);
    let size = || {
        files_under(&sandbox.cache.join("entries"))
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
    };
    sandbox.sh("tuco build");
    let limit = size() * 9 / 10;
    write_package(&sandbox, 0, Values::default());
    assert_eq!(sandbox.sh(&format!("TUCOCACHELIMIT={limit} tuco build && ./m")), "3\n");
    assert!((1..limit).contains(&size()), "{} of {limit}", size());
    assert_eq!(sandbox.sh("TUCOCACHELIMIT=1K tuco run ."), "3\n");
    sandbox.sh("tuco clean -cache && ! test -e $TUCOCACHE/entries");
}
