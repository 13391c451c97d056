//! Programs with C in them, linked internally and externally.

use std::fs;
use std::process::{Command, Stdio};

use object::{Object, ObjectSymbol};
use tuco_obj::{Reloc, SymKind};

use crate::builder::{Package, Step, Workspace, damage};

fn has_compiler() -> bool {
    tuco_testkit::has_program("gcc", "linking with C")
}

fn compile(source: &str, flags: &[&str]) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("x.c"), source).unwrap();
    let mut compiler = Command::new("gcc");
    compiler.args(["-c", "-O1", "-fPIC", "-fcommon", "-fno-stack-protector", "x.c"]).args(flags);
    assert!(compiler.current_dir(&dir).stdin(Stdio::null()).status().unwrap().success());
    fs::read(dir.path().join("x.o")).unwrap()
}

/// Its `main.main` returns what C's `answer` does.
fn calling_c(objects: Vec<Vec<u8>>) -> Package {
    let mut main = Package::new("main", &[]);
    main.function("main.main", &[Step::CallC("answer")]);
    main.members = (0..).zip(objects).map(|(at, bytes)| (format!("_x{at}.o"), bytes)).collect();
    main
}

fn varied_program(flags: &[&str]) -> Package {
    let varied = compile(include_str!("../../testdata/native.c"), flags);
    let stronger = compile("int tentative; int chosen(void) { return tentative + 4; }", flags);
    let mut main = calling_c(vec![varied, stronger]);
    main.data("main.ten", SymKind::Rodata, &[10]);
    main.cgo_directives = r#"[["cgo_export_static","main.ten","from_go"]]"#;
    main
}

fn read_elf(workspace: &Workspace, flags: &str) -> String {
    let mut readelf = Command::new("readelf");
    let output = readelf.args([flags, "-W"]).arg(workspace.context.path("a.out")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn c_runs_in_every_kind_of_executable() {
    if !has_compiler() {
        return;
    }
    let workspace = Workspace::new(&[varied_program(&[])]);
    for (flags, is_dynamic) in [
        (&[][..], false),
        (&["-buildmode=pie"], true),
        (&["-linkmode=external"], true),
        (&["-linkmode=external", "-s", "-buildmode=pie"], true),
        (&["-linkmode=external", "-extldflags=-static"], false),
    ] {
        assert_eq!(workspace.exit_status_with(flags), 42, "{flags:?}");
        let headers = read_elf(&workspace, "-a");
        assert_eq!(headers.contains("INTERP"), is_dynamic, "{flags:?}");
        assert!(!headers.contains("RWE"), "{headers}");
    }

    let fixed = Workspace::new(&[varied_program(&["-fno-pic"])]);
    assert_eq!(fixed.exit_status(), 42);
    assert!(fixed.link("-buildmode=pie").unwrap_err().ends_with("compile with -fPIC"));
}

#[test]
fn copies_of_a_group_are_one_definition() {
    if !has_compiler() {
        return;
    }
    let group = r#"
        __asm__(".pushsection .rodata.half,\"aG\",%progbits,half,comdat\n"
                ".globl half\nhalf: .byte 21\n.popsection");
        extern const char half;"#;
    let first = format!("{group} int other(void); int answer(void) {{ return half + other(); }}");
    let second = format!("{group} int other(void) {{ return half; }}");

    let main = calling_c(vec![compile(&first, &[]), compile(&second, &[])]);
    assert_eq!(Workspace::new(&[main]).exit_status(), 42);
}

#[test]
fn imports_are_bound_with_their_versions() {
    if !has_compiler() {
        return;
    }
    let source = r#"
        extern char **environ;
        extern int atoi(const char *), (*const in_go)(const char *);
        extern int missing(void) __attribute__((weak));
        int (*in_c)(const char *) = atoi;
        __attribute__((force_align_arg_pointer)) int answer(void) {
            return atoi("30") + in_c("8") + in_go("2") + (in_go == atoi) + (environ && !missing);
        }"#;
    let mut main = calling_c(vec![compile(source, &[])]);
    let parse = main.symbols.data("main.parse");
    main.data("in_go", SymKind::Rodata, &[]).write_reloc(Reloc::addr(0, parse, 0));
    main.cgo_directives = r#"[
        ["cgo_import_dynamic","atoi","atoi#GLIBC_2.2.5","libc.so.6"],
        ["cgo_import_dynamic","main.parse","atoi","libc.so.6"],
        ["cgo_import_dynamic","environ"], ["cgo_import_dynamic","missing"],
        ["cgo_import_dynamic","unused","unused","libunused.so"],
        ["cgo_import_dynamic","_","_","libm.so.6"], ["cgo_export_dynamic","answer"]]"#;
    let workspace = Workspace::new(&[main]);

    for flags in [&["-r=/one:/two"][..], &["-r=/one:/two", "-buildmode=pie"]] {
        assert_eq!(workspace.exit_status_with(flags), 42, "{flags:?}");
        let tables = read_elf(&workspace, "-a");
        for wanted in ["atoi@GLIBC_2.2.5", "[libm.so.6]", "[/one:/two]", "GNU_RELRO", "BIND_NOW"] {
            assert!(tables.contains(wanted), "{wanted} is not in {tables}");
        }
        assert!(!tables.contains("libunused"));

        let bytes = workspace.context.read("a.out").unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let exports = file.exports().unwrap();
        let answer = file.symbol_by_name("answer").unwrap().address();
        assert!(exports.iter().map(|it| (it.name(), it.address())).eq([(&b"answer"[..], answer)]));
    }
    assert!(workspace.link("-d").unwrap_err().contains("needs the dynamic loader"));
}

/// As purego does, with no C in the program.
#[test]
fn go_calls_a_shared_library() {
    let mut main = Package::new("main", &[]);
    main.function("main.main", &[Step::CallC("main.page_size"), Step::AddByte("main.one")]);
    main.data("main.one", SymKind::Rodata, &[1]);
    main.cgo_directives = r#"[["cgo_import_dynamic","main.page_size","getpagesize","libc.so.6"]]"#;
    // A page's size has a low byte of zero.
    assert_eq!(Workspace::new(&[main]).exit_status(), 1);
}

#[test]
fn what_an_internal_link_cannot_do_is_named() {
    if !has_compiler() {
        return;
    }
    let refusal = |sources: &[&str]| {
        let main = calling_c(sources.iter().map(|source| compile(source, &[])).collect());
        Workspace::new(&[main]).link("").unwrap_err()
    };
    let plain = "int answer(void) { return 1; }";
    assert_eq!(
        refusal(&["int gone(void); int answer(void) { return gone(); }"]),
        "main.a(_x0.o): relocation target gone is not defined"
    );
    assert_eq!(
        refusal(&["__thread int x; int answer(void) { return x; }"]),
        "main.a(_x0.o): a thread-local variable needs -linkmode=external"
    );
    assert_eq!(
        refusal(&["int x; __attribute__((constructor)) int answer(void) { return x++; }"]),
        "main.a(_x0.o): a constructor needs -linkmode=external"
    );
    // Nothing names these objects, but a C program would run them.
    for kind in ["constructor", "destructor"] {
        let unnamed = format!("int x; __attribute__(({kind})) static void f(void) {{ x++; }}");
        assert_eq!(
            refusal(&[plain, &unnamed]),
            format!("main.a(_x1.o): a {kind} needs -linkmode=external")
        );
    }
    assert_eq!(
        refusal(&[plain, plain]),
        "main.a(_x1.o): duplicated definition of symbol answer, also in main.a(_x0.o)"
    );
    assert_eq!(refusal(&["int other;"]), "main.main: relocation target answer not defined");
}

#[test]
fn unused_objects_do_no_harm() {
    if !has_compiler() {
        return;
    }
    let used = compile("int answer(void) { return 42; }", &[]);
    let unused = compile("int gone(void); int unused(void) { return gone(); }", &[]);
    let mut main = calling_c(vec![used, unused]);
    main.members.push(("icon.syso".into(), b"\x4c\x01 is how a COFF file starts".into()));
    assert_eq!(Workspace::new(&[main]).exit_status(), 42);
}

/// A linker that notes its arguments, one to a line, and refuses one flag.
fn with_fake_linker(packages: &[Package]) -> Workspace {
    let workspace = Workspace::new(packages);
    let script = r#"printf '%s\n' "$@" >arguments
        case "$*" in *--compress*) echo 'unknown: --compress-debug-sections'; exit 1; esac
        case "$*" in *-lgone*) echo 'cannot find -lgone' >&2; touch a.out; exit 3; esac"#;
    fs::write(workspace.context.path("fake"), script).unwrap();
    workspace
}

fn link_with_fake(workspace: &Workspace, flags: &[&str]) -> Result<String, String> {
    workspace.link_with(&[&["-extld=sh fake"], flags].concat())?;
    Ok(fs::read_to_string(workspace.context.path("arguments")).unwrap_or_default())
}

#[test]
fn the_external_linker_gets_the_users_words_whole() {
    let mut main = calling_c(Vec::new());
    main.cgo_directives = r#"[["cgo_ldflag","-L/a b"]]"#;
    let workspace = with_fake_linker(&[main]);
    let flags = ["-linkmode=external", "-r=/x,y $HOME", "-extldflags=-s '-DA=b; c'", "-B=0x01ab"];
    let arguments = link_with_fake(&workspace, &flags).unwrap();
    assert!(arguments.contains("\n-Xlinker\n-rpath\n-Xlinker\n/x,y $HOME\n"), "{arguments}");
    assert!(arguments.contains("\n-Wl,--build-id=0x01ab\n"), "{arguments}");
    assert!(arguments.ends_with("/go.o\n-L/a b\n-s\n-DA=b; c\n"), "{arguments}");

    let error = link_with_fake(&workspace, &["-linkmode=external", "-extldflags=-lgone"]);
    let error = error.unwrap_err();
    assert!(error.starts_with("running sh failed: exit status: 3\nsh fake -m64 "), "{error}");
    assert!(error.ends_with("\ncannot find -lgone") && !workspace.context.path("a.out").exists());

    let missing = workspace.link("-linkmode=external -extld=no-such-cc").unwrap_err();
    assert!(missing.starts_with("running no-such-cc failed: No such file"), "{missing}");
}

#[test]
fn the_link_mode_is_chosen_as_go_chooses_it() {
    if !has_compiler() {
        return;
    }
    let object = compile("int answer(void) { return 42; }", &[]);
    let link = |path, imports: &[&str], marker: &str, flags: &[&str]| {
        let mut owner = Package::new(path, imports);
        owner.members = vec![("_x0.o".into(), object.clone()), (marker.into(), Vec::new())];
        let mut main = calling_c(Vec::new());
        main.imports = Package::new("main", &[path]).imports;
        let workspace = with_fake_linker(&[main, owner, Package::new("runtime/cgo", &[])]);
        link_with_fake(&workspace, flags).map(|arguments| !arguments.is_empty())
    };

    let cgo = &["runtime/cgo"];
    assert_eq!(link("net", cgo, "plain", &[]), Ok(false));
    assert_eq!(link("lib", &[], "plain", &[]), Ok(false));
    assert_eq!(link("lib", cgo, "plain", &[]), Ok(true));
    assert_eq!(link("lib", cgo, "plain", &["-linkmode=internal"]), Ok(false));
    assert_eq!(link("net", cgo, "preferlinkext", &[]), Ok(true));
    assert_eq!(link("net", cgo, "preferlinkext", &["-linkmode=internal"]), Ok(false));
    assert_eq!(link("net", cgo, "dynimportfail", &[]), Ok(true));
    let impossible = link("net", cgo, "dynimportfail", &["-linkmode=internal"]).unwrap_err();
    assert!(impossible.ends_with("cgo could not tell which libraries net needs"), "{impossible}");
}

/// As with Go's objects, damage must not cause a panic or a hang.
#[test]
fn damaged_c_objects() {
    const ROUNDS: u64 = 1500;
    if !has_compiler() {
        return;
    }
    let mut main = varied_program(&[]);
    main.data("__divti3", SymKind::Rodata, &[0]);
    let workspace = Workspace::new(&[]);
    let intact = main.members[0].1.clone();

    let mut refused = 0;
    for seed in 0..ROUNDS {
        main.members[0].1 = damage(&intact, seed);
        workspace.context.write("main.a", &main.archive()).unwrap();
        refused += u64::from(workspace.link("-libgcc=none -w -buildmode=pie").is_err());
    }
    assert!((ROUNDS / 10..ROUNDS).contains(&refused), "{refused} damaged objects were refused");
}
