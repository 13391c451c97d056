//! The cache may make a build quicker, and must never make it different.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::{Sandbox, TUCO};

const PACKAGES: usize = 4;

/// A chain of packages with something that an importer depends on, and something that it cannot.
#[derive(Clone, Copy, Default)]
struct Values {
    constant: u64,
    hidden: u64,
}

fn write_package(sandbox: &Sandbox, index: usize, Values { constant, hidden }: Values) {
    let (import, below, inner) = match index.checked_sub(1) {
        Some(below) => {
            (format!("import q \"m/p{below}\""), "q.C + q.Inlined() + q.Generic[T](x)", "q.S")
        }
        None => (String::new(), "0", "int"),
    };
    let text = format!(
        "package p{index}\n{import}\nconst C = {constant}\ntype S struct {{ In {inner}; N int }}\n\
         func Inlined() int {{ var s S; return Hidden(&s) }}\n\
         func Generic[T any](x T) int {{ return {below} }}\n\
         //go:noinline\nfunc Hidden(p *S) int {{ return p.N + {hidden} }}\n"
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
    write_package(&sandbox, 0, Values { constant: 1, hidden: 10 });
    assert_eq!(sandbox.sh("tuco build -v && ./m"), "m/p0\n14\n");
    write_package(&sandbox, 0, Values { constant: 2, hidden: 10 });
    assert_eq!(sandbox.sh("tuco build -v && ./m"), "m/p0\nm/p1\nm/p2\nm\n15\n");
}

#[test]
fn what_an_importer_never_read_may_change() {
    let sandbox = Sandbox::with_own_cache();
    let library = "package lib\nimport \"runtime\"\nconst Unread = 1\n\
                   func Line() int { _, _, line, _ := runtime.Caller(0); return line }\n\
                   func Generic[T any]() int { _, _, line, _ := runtime.Caller(0); return line }\n";
    sandbox.write("go.mod", "module m\ngo 1.26\n");
    sandbox.write("mid/mid.go", "package mid\nimport \"m/lib\"\nvar F = lib.Generic[int]\n");
    sandbox.write(
        "main.go",
        "package main\nimport (\"m/lib\"; \"m/mid\")\nfunc main() { println(lib.Line(), mid.F()) }\n",
    );
    let after = |text: &str| {
        sandbox.write("lib/lib.go", text);
        sandbox.sh("tuco build -v && ./m")
    };

    assert!(after(library).ends_with("m\n4 5\n"));
    assert_eq!(after(&format!("// Two\n// lines.\n{library}")), "m/lib\n6 7\n");
    assert_eq!(after(&format!("{library}func Added() int {{ return 1 }}\n")), "m/lib\n4 5\n");
    assert_eq!(after(&library.replace("= 1", "= 2")), "m/lib\n4 5\n");
    let longer = library.replace("any]() int {", "any]() int {\n");
    assert_eq!(after(&longer), "m/lib\nm/mid\n4 6\n");
}

#[test]
fn an_edit_to_main_reuses_the_dwarf_of_the_rest() {
    let sandbox = Sandbox::with_own_cache();
    write_module(&sandbox);
    // The memo is saved again only if much of it was of no use.
    let large_entries = || {
        let files = files_under(&sandbox.cache.join("entries"));
        files.iter().filter(|file| file.metadata().unwrap().len() > 50_000).count()
    };
    sandbox.sh("tuco build -ldflags=-w");
    let without_memo = large_entries();
    sandbox.sh("tuco build");
    assert_eq!(large_entries(), without_memo + 1);

    let edit = "sed -i 's/println(/println(7); println(/' main.go";
    assert_eq!(sandbox.sh(&format!("{edit}; tuco build; ./m; ! ls -A | grep tuco")), "7\n4\n");
    assert_eq!(large_entries(), without_memo + 1);
}

#[test]
fn an_output_that_was_changed_or_is_running_is_replaced() {
    let sandbox = Sandbox::new();
    write_module(&sandbox);
    let change = "printf xxxx | dd of=m bs=1 seek=9000 conv=notrunc status=none";
    sandbox.sh(&format!(
        "tuco build; cp m expected
        {change}; tuco build; cmp m expected
        touch -r m time; {change}; touch -r time m; tuco build; cmp m expected
        echo more >>m; tuco build; cmp m expected"
    ));
    // A copy has no note in the cache, and is found sound by its content.
    assert!(!sandbox.sh("cp m copy; tuco build -x -o copy").contains(" tool link "));

    // The old program waits for its input to end, and must not be disturbed meanwhile.
    let waiting = "package main\nimport \"syscall\"\n\
                   func main() { syscall.Read(0, make([]byte, 1)); println(\"old\") }\n";
    sandbox.write("main.go", waiting);
    sandbox.sh("tuco build");
    sandbox.write("main.go", &waiting.replace("old", "new"));
    let mut old = sandbox.command(sandbox.path("m"));
    let old = old.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(sandbox.sh("tuco build; ./m </dev/null"), "new\n");
    assert_eq!(old.wait_with_output().unwrap().stderr, b"old\n");
}

#[test]
fn a_test_runs_again_only_if_its_executable_changed() {
    let sandbox = Sandbox::new();
    let library = "package m\nfunc F() int { return 1 }\n";
    sandbox.write("go.mod", "module m\ngo 1.26\n");
    sandbox.write(
        "m_test.go",
        "package m\nimport \"testing\"\nfunc TestF(t *testing.T) { t.Log(F()) }\n",
    );
    let is_cached = |text: &str| {
        sandbox.write("m.go", text);
        sandbox.sh("tuco test -vet=off . >&2").contains("(cached)")
    };

    assert!(!is_cached(library));
    assert!(is_cached(&format!("{library}func Unused() int {{ return 2 }}\n")));
    assert!(!is_cached(&library.replace('1', "2")));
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

/// Puts a `git` on the `PATH` that runs `edit`. A build asks it after loading, and before all else.
fn edit_during_next_build(sandbox: &Sandbox, edit: &str) {
    let script = format!("#!/bin/sh\n[ $1 != status ] || {{ {edit}; rmdir .git; }}\n");
    sandbox.write("../bin/git", &script);
    sandbox.sh("chmod +x ../bin/git; mkdir .git");
}

#[test]
fn a_lost_archive_is_not_restored_from_edited_sources() {
    let sandbox = Sandbox::with_own_cache();
    let main = "package main\nimport \"m/lib\"\nfunc main() { println(lib.C, lib.Get()) }\n";
    let library = "package lib\nconst C = 1\n//go:noinline\nfunc Get() int { return C }\n";
    sandbox.write("go.mod", "module m\ngo 1.26\n");
    sandbox.write("main.go", main);
    sandbox.write("lib/lib.go", library);
    sandbox.sh("tuco build");

    // The importer is in the cache the first time, and has to be compiled the second.
    for ending in ["", "var unused int\n"] {
        sandbox.write("main.go", &format!("{main}{ending}"));
        sandbox.sh(
            "rm m $(grep -rl --include='*-d' /lib/lib.go $TUCOCACHE | xargs grep -L main.main)",
        );
        edit_during_next_build(&sandbox, "sed -i s/1/2/ lib/lib.go");
        let printed = sandbox.sh("! tuco build && ! test -e m");
        assert!(printed.contains("m/lib changed during the build"), "{printed}");

        sandbox.write("lib/lib.go", library);
        assert_eq!(sandbox.sh("tuco build && ./m"), "1 1\n");
    }
}

#[test]
fn vet_passes_only_the_sources_that_it_read() {
    let sandbox = Sandbox::new();
    let faulty = "package m\nfunc F(x int) bool { return x != 1 || x != 2 }\n";
    sandbox.write("go.mod", "module m\ngo 1.26\n");
    sandbox.write("m.go", faulty);
    sandbox.write("m_test.go", "package m\n");
    // Nothing is then left to compile, which would notice the edit too.
    sandbox.sh("tuco test -vet=off .");

    edit_during_next_build(&sandbox, "sed -i 's/||/\\&\\&/' m.go");
    sandbox.sh("tuco test -buildvcs=true .");
    sandbox.write("m.go", faulty);
    assert!(sandbox.sh("! tuco test -buildvcs=true .").contains("suspect or"));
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
fn an_output_whose_zeros_do_not_fit_in_memory_is_an_error() {
    let sandbox = Sandbox::new();
    let main = "package main\nvar a, b = [1 << 20]int{1}, [1 << 20]int{2}\n\
                func main() { println(&a, &b) }\n";
    sandbox.write("main.go", main);
    sandbox.write("small/kept", "");
    let mount = "mount -t tmpfs -o size=4m none small";
    let probe = sandbox.command("unshare").args(["-rm", "sh", "-c", mount]).output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        return tuco_testkit::report_missing("unshare -rm", "a link onto a full tmpfs");
    }

    let build = "tuco build -o small/m main.go || echo status $? $(ls -A small) >&2";
    let printed = sandbox.sh(&format!("unshare -rm sh -ec '{mount}; {build}'"));
    assert!(printed.contains("No space left") && printed.ends_with("status 1\n"), "{printed}");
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
