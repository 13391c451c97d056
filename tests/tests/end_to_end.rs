//! Builds and runs Go programs with the binaries that `cargo test` has just built.

mod arm64;
mod beside_gc;
mod build_modes;
mod darwin;
mod debugging;
mod executable;
mod inspection;
mod refusals;
mod wasm;
mod windows;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use tuco_testkit::{binary, inputs, official, report_missing};
use tuco_tests::{Finished, Selection, Toolchain, edits, exports, language, random};

fn toolchain() -> Toolchain {
    Toolchain::new(&binary("tuco")).unwrap()
}

fn output(command: &mut Command) -> String {
    String::from_utf8_lossy(&Finished::expect(command).unwrap_or_else(|why| panic!("{why}")))
        .into_owned()
}

fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path).canonicalize().unwrap()
}

/// Each program in `programs/` prints nothing and exits with 0 if it was compiled correctly, on
/// either runtime. Those in `programs/go1.27/` need that release.
#[test]
fn programs_check_themselves() {
    let toolchain = toolchain();
    let mut sources = inputs(project_file("programs"), "");
    sources.retain(|source| !source.ends_with("go1.27"));
    if toolchain.release.minor >= 27 {
        sources.extend(inputs(project_file("programs/go1.27"), ".go"));
    }
    output(&mut toolchain.go(toolchain.scratch(), ["build", "std"]));
    let check = |source: &PathBuf, runtime: &str| {
        let program = toolchain.scratch().join(source.file_stem().unwrap());
        let mut build = toolchain
            .go(toolchain.scratch(), ["build", "-gcflags=-d=check", "-runtime", runtime, "-o"]);
        Finished::expect(build.arg(&program).arg(source))?;
        for settings in [&[][..], &[("GOGC", "1"), ("GODEBUG", "gccheckmark=1,gcverify=1")]] {
            let printed = Finished::expect(
                toolchain.command(&program, toolchain.scratch()).envs(settings.iter().copied()),
            )?;
            if !printed.is_empty() {
                return Err(String::from_utf8_lossy(&printed).into_owned());
            }
        }
        Ok(())
    };
    let failures: Vec<_> = sources
        .par_iter()
        .flat_map_iter(|source| {
            let failure = move |runtime| {
                Some(format!(
                    "{} on {runtime}: {}",
                    source.display(),
                    check(source, runtime).err()?
                ))
            };
            ["go", "tuco"].into_iter().filter_map(failure)
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Go's runtime saves only half of an AVX register when it preempts a goroutine.
#[test]
fn vector_loops_survive_preemption() {
    if !is_x86_feature_detected!("avx2") {
        return report_missing("AVX2", "vector loops under GOAMD64=v3");
    }
    let toolchain = toolchain();
    let at_v3 =
        |args: [&str; 4]| output(toolchain.go(toolchain.scratch(), args).env("GOAMD64", "v3"));

    // This package imports nothing, so only the flag tells its two entries in the cache apart.
    let sum = "package p\nfunc Sum(s []int) (n int) { for _, x := range s { n += x }; return }";
    fs::write(toolchain.scratch().join("sum.go"), sum).unwrap();
    for (runtime, has_wide_vectors) in [("-runtime=tuco", true), ("-runtime=go", false)] {
        let listing = at_v3(["build", runtime, "-gcflags=-S", "sum.go"]);
        assert_eq!(listing.contains("VZEROUPPER"), has_wide_vectors, "{listing}");

        let program = project_file("programs/preempted_vectors.go");
        assert_eq!(at_v3(["run", runtime, "-gcflags=-d=check", program.to_str().unwrap()]), "");
    }
}

#[test]
fn go_tools_read_the_same_as_from_gc() {
    const CHECK: &str = "comparing export data with gc's";
    if official("bin/go", CHECK).is_none() {
        return;
    }
    if exports::libraries("tools").is_err() {
        return report_missing("x/tools (scripts/setup-libraries tools)", CHECK);
    }

    let mut names = vec!["cases:", "std:encoding/json", "std:go/ast", "std:slices", "std:sync"];
    if tuco_testkit::release().minor >= 27 {
        names.push("newer:");
    }
    let summary = std::cell::RefCell::new(String::new());
    let report = |line: String| summary.borrow_mut().push_str(&line);
    let tally =
        exports::run(&toolchain(), &Selection { names: &names, share: 1 }, &report).unwrap();
    assert!(tally.is_success(), "{}", tally.report(true));
    // Neither side may agree with the other by having failed to look.
    let summary = summary.into_inner();
    assert!(summary.contains("cases: go vet checks 5, and prints 5 lines\n"), "{summary}");
}

#[test]
fn a_module_gets_its_own_language() {
    let toolchain = toolchain();
    let dir = &toolchain.scratch().join("m");
    let source = "package m\ntype I struct{ x int }\ntype O struct{ I }\n";
    fs::create_dir(dir).unwrap();
    fs::write(dir.join("go.mod"), "module m\ngo 1.26\n").unwrap();

    // Each has the message of Go 1.26, and then that of the later releases.
    let newer = "requires go1.27 or later (-lang was set to go1.26; check go.mod)";
    for (addition, messages) in [
        (
            "func (O) M[T any]() {}",
            [
                "4:11: syntax error: method must have no type parameters".into(),
                format!("4:12: generic method {newer}"),
            ],
        ),
        (
            "var _ = O{x: 1}",
            [
                "4:11: unknown field x in struct literal of type O".into(),
                format!("4:11: use of promoted field I.x in struct literal of type O {newer}"),
            ],
        ),
    ] {
        fs::write(dir.join("m.go"), [source, addition].concat()).unwrap();
        let finished = Finished::run(&mut toolchain.go(dir, ["build"])).unwrap();
        let message = &messages[usize::from(toolchain.release.minor > 26)];
        assert_eq!(String::from_utf8_lossy(&finished.output), format!("# m\n./m.go:{message}\n"));
    }
}

#[test]
fn products_are_rounded_where_they_could_be_fused() {
    if !is_x86_feature_detected!("fma") {
        return report_missing("FMA", "rounding under GOAMD64=v3");
    }
    let toolchain = toolchain();
    let mut run = toolchain.go(toolchain.scratch(), ["run"]);
    assert_eq!(
        output(run.arg(project_file("programs/rounded_products.go")).env("GOAMD64", "v3")),
        ""
    );
}

/// Written out, this key has a million strings.
#[test]
fn a_nested_key_gets_a_small_hash_function() {
    let toolchain = toolchain();
    let mut source =
        "package p\nvar M any = map[K20]int(nil)\ntype K0 struct{ s string; b byte }\n".to_owned();
    source.extend((0..20).map(|level| format!("type K{} struct{{ a, b K{level} }}\n", level + 1)));
    fs::write(toolchain.scratch().join("p.go"), source).unwrap();
    output(&mut toolchain.go(toolchain.scratch(), ["tool", "compile", "-p", "p", "p.go"]));
    assert!(fs::metadata(toolchain.scratch().join("p.o")).unwrap().len() < 100_000);
}

/// `programs_check_themselves` shows that both programs work.
#[test]
fn only_a_lookup_keeps_what_lookups_lead_to() {
    let toolchain = toolchain();
    for (program, symbol, is_kept) in [
        ("reflect_without_lookup", "reflect.makeMethodValue", false),
        ("reflect_without_lookup", "main.pair.Name", false),
        ("reflect_method_values", "reflect.makeMethodValue", true),
    ] {
        let flags = format!("-ldflags=-why={symbol}");
        let mut build = toolchain.go(toolchain.scratch(), ["build", &flags, "-o", "program"]);
        let why = output(build.arg(project_file(&format!("programs/{program}.go"))));
        assert_eq!(!why.contains("is not in the executable"), is_kept, "{program}: {why}");
    }
}

#[test]
fn the_tools_work_one_by_one() {
    let toolchain = toolchain();
    let (dir, example) = (toolchain.scratch(), project_file("../examples/assembly"));
    let list = [
        "list",
        "-export",
        "-deps",
        "-f",
        "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}",
        "fmt",
    ];
    fs::write(dir.join("importcfg"), output(&mut toolchain.go(dir, list))).unwrap();
    fs::write(dir.join("go_asm.h"), "").unwrap();
    for file in ["main.go", "area_amd64.s"] {
        fs::copy(example.join(file), dir.join(file)).unwrap();
    }
    let run = |line: &str| {
        let mut words = line.split(' ');
        let name = words.next().unwrap();
        let is_ours = ["asm", "compile", "pack", "link", "buildid"].contains(&name);
        output(toolchain.command(if is_ours { binary(name) } else { name.into() }, dir).args(words))
    };
    run("asm -p main -I . -gensymabis -o symabis area_amd64.s");
    let listing = run(
        "compile -S -p main -buildid a/b -importcfg importcfg -symabis symabis -asmhdr go_asm.h -pack -o main.a main.go",
    );
    run("asm -p main -I . -o area.o area_amd64.s");
    run("pack r main.a area.o");
    run(
        "link -importcfg importcfg -buildid AAAAAAAAAAAAAAAAAAAA/AAAAAAAAAAAAAAAAAAAA -o area main.a",
    );
    run("buildid -w area");

    assert_eq!(run("./area"), "a 6 by 7 rectangle covers 42\n");
    assert!(
        listing.contains("TEXT\tmain.main(SB), ABIInternal")
            && listing.contains("CALL\tmain.area(SB)"),
        "{listing}"
    );
    assert!(!run("buildid area").trim().ends_with("/AAAAAAAAAAAAAAAAAAAA"));
    assert_eq!(run("ar t main.a"), "__.PKGDEF\n_go_.o\narea.o\n");
    for (line, wanted) in [
        ("readelf -a area", "EXEC"),
        ("objdump -d area", "<main.main>:"),
        ("nm area", "T _rt0_amd64_linux"),
    ] {
        let printed = run(line);
        let tool = line.split(' ').next().unwrap();
        assert!(printed.contains(wanted) && !printed.contains(&format!("{tool}: ")), "{line}");
    }
}

#[test]
fn output_does_not_depend_on_threads() {
    let toolchain = toolchain();
    let (dir, source) = (toolchain.scratch(), toolchain.goroot.join("src/go/types"));
    let list = [
        "list",
        "-export",
        "-deps",
        "-f",
        "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}",
        "go/types",
    ];
    fs::write(dir.join("importcfg"), output(&mut toolchain.go(dir, list))).unwrap();
    let files = output(
        &mut toolchain.go(dir, ["list", "-f", "{{range .GoFiles}}{{.}} {{end}}", "go/types"]),
    );
    let [one, many] = ["-c=1", "-c=7"].map(|threads| {
        let mut compile = toolchain.command(binary("compile"), dir);
        compile.args([threads, "-std", "-p=go/types", "-importcfg=importcfg", "-o=types.a"]);
        output(compile.args(files.split_whitespace().map(|file| source.join(file))));
        fs::read(dir.join("types.a")).unwrap()
    });
    assert!(one == many);
}

/// `scripts/suite language` runs them all.
#[test]
fn a_share_of_the_language_tests_passes() {
    let tally = language::run(&toolchain(), &Selection { names: &[], share: 8 }, None).unwrap();
    assert!(tally.is_success(), "{}", tally.report(true));
}

/// `scripts/suite -count 20000 random` compares more.
#[test]
fn random_programs_agree_with_gc() {
    if official("bin/go", "random programs, compared with gc's builds").is_none() {
        return;
    }
    let tally = random::run(&toolchain(), 0..50, &drop).unwrap();
    assert!(tally.is_success(), "{}", tally.report(true));
}

#[test]
fn random_edits_give_the_bytes_of_clean_builds() {
    let tally = edits::run(&toolchain(), 0..6).unwrap();
    assert!(tally.is_success(), "{}", tally.report(true));
}

#[test]
fn a_random_program_is_reduced_to_what_matters() {
    let toolchain = toolchain();
    let dir = toolchain.scratch();
    let source = |program: &random::Outline| random::source(std::slice::from_ref(program));
    let own_lines = |program: &random::Outline| {
        source(program).lines().take_while(|&line| line != "func main() {").count()
    };

    // In place of a fault: the program has a select statement.
    let selects = |program: &random::Outline| source(program).contains("case item, ok := <-");
    let builds = |program: &random::Outline| {
        fs::write(dir.join("main.go"), source(program)).unwrap();
        Finished::run(&mut toolchain.go(dir, ["build", "-o", "main", "main.go"]))
            .unwrap()
            .is_success
    };
    let program = (0..)
        .map(|seed| random::generate(seed, toolchain.release))
        .find(|program| selects(program) && own_lines(program) > 200)
        .unwrap();

    let reduced = random::reduce(program, |candidate| selects(candidate) && builds(candidate));
    assert!(
        selects(&reduced) && builds(&reduced) && own_lines(&reduced) < 100,
        "{}",
        source(&reduced)
    );

    // It still ends well, with the same result whether or not it is disturbed.
    let mut run = toolchain.command(dir.join("main"), dir);
    assert_eq!(output(&mut run), output(run.env("STRESS", "1")));
}

/// The tests in `runtime/`, on the runtime that is part of `tuco`.
#[test]
fn our_runtime_passes_its_tests() {
    let toolchain = toolchain();
    let mut test =
        toolchain.go(&project_file("runtime"), ["test", "-v", "-vet=off", "-count=1", "."]);
    let printed = output(test.env("TUCORUNTIME", "tuco"));
    assert!(printed.contains("--- PASS: "), "{printed}");
    for skipped in printed.lines().filter_map(|line| line.trim().strip_prefix("--- SKIP: ")) {
        report_missing("a setting of this machine", &format!("{skipped} in tests/runtime"));
    }
}

/// The first programs that `make.bash` builds. `scripts/suite bootstrap` runs all of it.
#[test]
fn the_start_of_gos_bootstrap_works() {
    let toolchain = toolchain();
    let dir = toolchain.scratch();
    output(&mut toolchain.go(dir, ["build", "-o", "built/", "cmd/dist", "cmd/asm"]));
    let targets = output(toolchain.command(dir.join("built/dist"), dir).arg("list"));
    assert!(targets.lines().any(|target| target == "linux/amd64"), "{targets}");

    let assemble = |assembler: &Path| {
        let (source, headers) = (
            toolchain.goroot.join("src/crypto/md5/md5block_amd64.s"),
            toolchain.goroot.join("src/runtime"),
        );
        output(
            toolchain
                .command(assembler, dir)
                .args(["-p=crypto/md5", "-o=md5.o", "-I"])
                .arg(headers)
                .arg(source),
        );
        fs::read(dir.join("md5.o")).unwrap()
    };
    let object = assemble(&dir.join("built/asm"));
    assert!(object.starts_with(b"go object linux amd64 go1.26"));
    if let Some(assembler) =
        official("pkg/tool/linux_amd64/asm", "cmd/asm as tuco builds it, compared with gc's build")
    {
        assert!(object == assemble(&assembler));
    }
}
