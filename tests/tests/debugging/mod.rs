//! Drives gdb, Delve and binutils on the programs in `debugging/`.
//!
//! A script runs on the Go file of its own name, or else on `program.go`. Its first line holds its
//! `-gcflags`, or a `-toolexec` for the official command. Then a line that starts with `> ` is a
//! command, and any other is text that the output must have, after the text before it. `@name` is
//! the number of the line that ends in `// name`.

mod values;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use regex_lite::{Captures, Regex};
use tuco_testkit::{has_program, inputs, official};
use tuco_tests::Toolchain;

use crate::{arm64, binary, output, project_file, toolchain};

const RUNTIMES: [&str; 2] = ["go", "tuco"];
/// A script that sets no compiler flags runs with each of these, and others once for each runtime.
const VARIANTS: [&[&str]; 4] = [
    &["-runtime=tuco"],
    &["-runtime=go"],
    &["-runtime=tuco", "-buildmode=pie"],
    &["-runtime=go", "-buildmode=pie"],
];
const PROGRAM: &str = "debugging/program.go";
/// It runs only on our runtime, since Go's may give Delve's literals too little room.
const LITERALS: &str = "debugging/prompt.go";
const WITH_C: &str = "debugging/cgo.go";

fn with_line_numbers(source: &str, text: &str) -> String {
    let source = fs::read_to_string(project_file(source)).unwrap();
    let number = |name: &Captures<'_>| {
        let index = source.lines().position(|line| line.ends_with(&format!("// {}", &name[1])));
        (index.unwrap_or_else(|| panic!("no line is called {}", &name[0])) + 1).to_string()
    };
    Regex::new("@([a-z-]+)").unwrap().replace_all(text, number).into_owned()
}

fn build(toolchain: &Toolchain, source: &str, name: &str, flags: &[&str]) -> PathBuf {
    let program = toolchain.scratch().join(name);
    let mut command = toolchain.go(toolchain.scratch(), ["build"]);
    let mut flags: Vec<_> = flags.iter().map(|&flag| flag.to_owned()).collect();
    if let Some(rest) = flags.first().and_then(|flag| flag.strip_prefix("-toolexec=tuco")) {
        command = toolchain.command(toolchain.goroot.join("bin/go"), toolchain.scratch());
        flags = vec![
            "build".into(),
            "-gcflags=-N".into(),
            format!("-toolexec={}{rest}", binary("tuco").display()),
        ];
    }
    if source == WITH_C {
        command.env("CGO_ENABLED", "1").env("CGO_CFLAGS", "-O0 -g");
    }
    output(command.args(flags).arg("-o").arg(&program).arg(project_file(source)));
    program
}

fn debugger(toolchain: &Toolchain, tool: &str) -> Command {
    let mut command = toolchain.command(tool, toolchain.scratch());
    // A goroutine that is preempted at a breakpoint meets it again.
    command
        .env("GODEBUG", "asyncpreemptoff=1")
        .env("TERM", "dumb")
        .env("XDG_CONFIG_HOME", toolchain.scratch());
    command
}

fn gdb_script(toolchain: &Toolchain) -> String {
    format!("{}/src/runtime/runtime-gdb.py", toolchain.goroot.display())
}

struct Script {
    path: PathBuf,
    source: String,
    flags: String,
    steps: String,
}

impl Script {
    fn read(toolchain: &Toolchain, path: PathBuf) -> Self {
        let own = format!("debugging/{}.go", path.file_stem().unwrap().display());
        let source = if path.with_extension("go").exists() { own } else { PROGRAM.into() };
        let text = with_line_numbers(&source, &fs::read_to_string(&path).unwrap());
        let (flags, steps) = text.split_once('\n').unwrap();
        let steps = steps.replace("$GOROOT", toolchain.goroot.to_str().unwrap());
        Self { path, source, flags: flags.into(), steps }
    }

    fn commands(&self) -> String {
        let commands = self.steps.lines().filter_map(|line| line.strip_prefix("> "));
        commands.flat_map(|command| [command, "\n"]).collect()
    }

    fn check(&self, variant: &[&str], printed: &str) {
        let mut rest = printed;
        for wanted in self.steps.lines().filter(|line| !line.starts_with("> ")) {
            let missing =
                || panic!("{} with {variant:?} lacks {wanted:?}:\n{printed}", self.path.display());
            rest = rest.split_once(wanted).unwrap_or_else(missing).1;
        }
    }
}

/// Runs each script whose name ends in `.tool`, on both runtimes. `prepare` passes the file of
/// commands to the tool.
fn run_scripts(tool: &str, prepare: fn(&mut Command, &Toolchain)) {
    if !has_program(tool, &format!("the scripts in tests/debugging/*.{tool}")) {
        return;
    }
    let toolchain = toolchain();
    for path in inputs(project_file("debugging"), &format!(".{tool}")) {
        let script = Script::read(&toolchain, path);
        let (source, flags) = (script.source.as_str(), script.flags.as_str());
        if source == WITH_C && !has_program("gcc", &format!("{tool} on a program with C")) {
            continue;
        }
        if flags.starts_with("-toolexec")
            && official("bin/go", &format!("{tool} on gc's code, linked by tuco")).is_none()
        {
            continue;
        }

        fs::write(toolchain.scratch().join("commands"), script.commands()).unwrap();
        let variants = match flags {
            _ if source == LITERALS => &VARIANTS[..1],
            "-gcflags=" => &VARIANTS[..],
            _ if flags.starts_with("-gcflags") => &VARIANTS[..RUNTIMES.len()],
            _ => &VARIANTS[..1],
        };
        for variant in variants {
            let program = build(&toolchain, source, "program", &[&[flags], *variant].concat());
            let mut command = debugger(&toolchain, tool);
            prepare(&mut command, &toolchain);
            script.check(variant, &output(command.arg(program)));
        }
    }
}

fn prepare_gdb(command: &mut Command, toolchain: &Toolchain) {
    let trust = format!("add-auto-load-safe-path {}/src/runtime", toolchain.goroot.display());
    command.args(["-nx", "-batch", "-iex", &trust, "-x", "commands"]);
}

#[test]
fn gdb_follows_its_scripts() {
    run_scripts("gdb", prepare_gdb);
}

#[test]
fn gdb_follows_them_on_arm64() {
    // The emulator holds the program at its start until gdb has connected, and ends when gdb does.
    const SESSION: &str = r#"
        go build "$0" -o program "$1"
        shift
        QEMU_GDB=socket GODEBUG=asyncpreemptoff=1 ./program &
        until [ -S socket ]; do sleep 0.1; done
        gdb-multiarch "$@" program"#;
    let toolchain = toolchain();
    if !arm64::has_emulator(&toolchain) || !has_program("gdb-multiarch", "gdb on arm64") {
        return;
    }

    for name in ["instance", "moved", "optimized", "registers", "unoptimized"] {
        let script = Script::read(&toolchain, project_file(&format!("debugging/{name}.gdb")));
        let commands = script.commands().replace("\nrun\n", "\ntarget remote socket\ncontinue\n");
        fs::write(toolchain.scratch().join("commands"), commands).unwrap();
        _ = fs::remove_file(toolchain.scratch().join("socket"));

        let mut session = arm64::emulator(&toolchain);
        session.args(["sh", "-ec", SESSION, &script.flags]).arg(project_file(&script.source));
        prepare_gdb(&mut session, &toolchain);
        script.check(&["GOARCH=arm64"], &output(&mut session));
    }
}

#[test]
fn delve_follows_its_scripts() {
    run_scripts("dlv", |command, _| {
        _ = command.args(["exec", "--allow-non-terminal-interactive", "--init=commands"])
    });
}

#[test]
fn instances_follow_the_flags_of_their_own_package() {
    let toolchain = toolchain();
    let program = toolchain.scratch().join("mixed");
    // The program says whether an instance allocates when `main` calls it, and when `user` does.
    for (flags, allocates) in [
        ("mixed=-N -l", "false false"),
        ("mixed/user=-N -l", "false false"),
        ("mixed/generic=-N", "true true"),
        ("mixed/generic=-l", "false false"),
        ("mixed/...=-N -l", "true true"),
    ] {
        let mut build =
            toolchain.go(&project_file("debugging/mixed"), ["build", "-gcflags", flags]);
        output(build.arg("-o").arg(&program));
        let printed = output(&mut toolchain.command(&program, toolchain.scratch()));
        assert_eq!(printed.trim(), allocates, "with -gcflags={flags}");
    }
}

#[test]
fn binutils_read_it_without_warnings() {
    let toolchain = toolchain();
    build(&toolchain, PROGRAM, "program", &["-runtime=tuco"]);
    let run = |line: &str| {
        let mut words = line.split(' ');
        let finished = toolchain
            .command(words.next().unwrap(), toolchain.scratch())
            .args(words)
            .output()
            .unwrap();
        assert!(finished.status.success(), "{line}");
        assert_eq!(String::from_utf8_lossy(&finished.stderr), "", "{line}");
        String::from_utf8_lossy(&finished.stdout).into_owned()
    };
    let everything = run("readelf --debug-dump program");
    assert!(
        everything.contains("DW_TAG_inlined_subroutine") && !everything.contains("Unrecognized")
    );
    run("readelf --debug-dump=info,abbrev,rawline,decodedline,frames,Ranges,loc program");

    let listing = run("objdump -l --disassemble=main.main program");
    let (_, inlined) =
        listing.split_once(&with_line_numbers(PROGRAM, "program.go:@double\n")).expect(&listing);
    let address = inlined.trim_start().split(':').next().unwrap();
    let calls = with_line_numbers(
        PROGRAM,
        "main.double at program.go:@double\n (inlined by) main.main at program.go:@call-double\n",
    );
    assert_eq!(run(&format!("addr2line -fips -e program {address}")), calls);

    // These name gdb's script, in a section that is not DWARF and that readelf does not know.
    let from_gc = official("bin/go", "readelf on gc's code, linked by tuco")
        .map(|_| "-toolexec=tuco toolexec --only=link");
    for flag in ["-gcflags=-N", "-runtime=go"].into_iter().chain(from_gc) {
        build(&toolchain, PROGRAM, "scripted", &[flag]);
        assert!(
            run("readelf --string-dump=.debug_gdb_scripts scripted")
                .contains(&gdb_script(&toolchain))
        );
        run("readelf --debug-dump=info,abbrev,rawline,decodedline,frames,Ranges,loc scripted");
    }

    let with_c = has_program("gcc", "readelf on a program with C").then_some(WITH_C);
    for source in [PROGRAM].into_iter().chain(with_c) {
        for variant in VARIANTS {
            build(&toolchain, source, "variant", variant);
            let lines = run("readelf --debug-dump=info,frames,Ranges,loc,decodedline variant");
            assert!(lines.contains("main.main") && lines.contains("runtime.goexit"));
        }
    }

    build(&toolchain, PROGRAM, "plain", &["-runtime=tuco", "-ldflags=-w"]);
    assert!(!run("readelf -S plain").contains(".debug_"));
    // Addresses differ, since the flags are recorded in the executable.
    assert!(run("nm -j plain") == run("nm -j program"), "DWARF changes what is linked");
}

#[test]
fn dwarf_of_a_pie_matches_the_runtime() {
    let toolchain = toolchain();
    for runtime in RUNTIMES.map(|runtime| format!("-runtime={runtime}")) {
        let source = "programs/dwarf_matches_runtime.go";
        let program = build(&toolchain, source, "pie", &["-buildmode=pie", &runtime]);
        output(&mut toolchain.command(program, toolchain.scratch()));
    }
}
