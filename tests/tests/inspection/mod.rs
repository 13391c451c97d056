//! The ways to look inside a build: dumps, exact assembly, `ssa.html`, the driver's reports and the
//! walkthrough.

use std::fs;
use std::os::unix::fs::MetadataExt;

use regex_lite::Regex;
use tuco_tests::{Selection, Toolchain, round_trip};

use super::{binary, output, project_file, toolchain};

/// Clicks in the page, and leaves what it saw in the title.
const PROBE: &str = r#"<script>
const columns = (selector) => [...new Set(all(selector).map((lit) => lit.closest("details").firstChild.textContent))];
const seen = [document.title];
document.querySelector('[data-line="19"]').click();
seen.push(columns("p.lit"), all("details").every((column) => column.querySelector("p.lit")));
document.getElementById("clear").click();
seen.push(all(".lit").length);
all('[data-terms="Values"] [data-line="19"] b').at(-1).click();
seen.push(columns("b.lit").length > 1, all("details:first-child p.lit").length > 0);
document.querySelector("svg g").dispatchEvent(new MouseEvent("click", { bubbles: true }));
seen.push(all("g.lit").length == all("svg").length, document.querySelector("main").textContent.includes("</p><script>"));
document.title = seen.join(";");
</script>"#;

/// A module whose command is `sample.go`, and imports a library.
fn project() -> Toolchain {
    let toolchain = toolchain();
    fs::create_dir(toolchain.scratch().join("lib")).unwrap();
    for (name, text) in [
        ("go.mod", "module m\ngo 1.26\n"),
        ("main.go", include_str!("sample.go")),
        ("uses.go", "package main\n\nimport \"m/lib\"\n\nvar _ = lib.Twice\n"),
        ("lib/lib.go", "package lib\n\nfunc Twice(n int) int { return 2 * n }\n"),
    ] {
        fs::write(toolchain.scratch().join(name), text).unwrap();
    }
    toolchain
}

/// Runs a script that must succeed, in which `tuco` is the command under test.
fn sh(toolchain: &Toolchain, script: &str) -> String {
    let script = format!("PATH='{}':$PATH\n{script}", binary("tuco").parent().unwrap().display());
    output(toolchain.command("sh", toolchain.scratch()).args(["-ec", &script]))
}

/// Asserts that the lines of `expected` occur in `printed`, in order. Spacing is free, `…` stands
/// for any text, and a number of three or more digits or in hexadecimal stands for any other, since
/// sizes and addresses drift.
#[track_caller]
fn assert_shows(printed: &str, expected: &str) {
    let numbers = Regex::new(r"\b(0x[0-9a-f]+|[0-9][0-9a-f]{2,})\b").unwrap();
    let plain = |line: &str| {
        numbers
            .replace_all(&line.split_whitespace().collect::<Vec<_>>().join(" "), "N")
            .into_owned()
    };
    let mut lines = printed.lines().map(plain);
    for line in expected.lines().map(plain).filter(|line| !line.is_empty() && line != "…") {
        let parts: Vec<_> = line.split('…').map(|part| regex_lite::escape(part.trim())).collect();
        let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
        assert!(
            lines.any(|line| pattern.is_match(&line)),
            "no line `{line}` where it should be, in:\n{printed}"
        );
    }
}

#[test]
fn every_stage_is_printed_or_written() {
    let toolchain = project();
    for (stage, expected) in [
        ("tokens", "8:15 Int 1"),
        ("ast", "12:6 Func\n14:2 Range :="),
        (
            "types",
            "size 16, align 8\noffset 8: total int\nconst limit untyped int = 8\n19:11 n * limit value int",
        ),
        ("ir", "func main.sum(list.…"),
        ("ssa", "main.sum, optimized:\nb0:"),
        ("asm", "FUNC \"main.sum\"<ABIInternal>(SB), …\nINLINE \"main.(*tally).add\"…\nRET"),
    ] {
        let compile = format!("compile -p main -emit={stage}");
        let printed = sh(&toolchain, &format!("{compile} main.go"));
        assert_shows(&printed, expected);
        assert_eq!(
            sh(&toolchain, &format!("{compile} -o stage main.go; echo written; cat stage")),
            format!("written\n{printed}")
        );
    }
    assert_shows(&sh(&toolchain, "tuco build -gcflags=-emit=ir; ./m"), "func main.sum(list.…\n24");
}

#[test]
fn listings_have_the_layout_of_gc() {
    let expected = "# m
        main.sum STEXT size=… args=0x18 locals=0x20 funcid=0x0 align=0x0
        0x0000 00000 (…main.go:12) TEXT main.sum(SB), …ABIInternal, $…-24
        0x0010 00016 (…main.go:16) CALL runtime.printlock(SB)
        rel …+4 t=R_CALL runtime.printlock+0
        go:string.\"</p>…\" SRODATA dupok size=…";
    let toolchain = project();
    for flags in ["-gcflags=-S", "-gcflags -S"] {
        assert_shows(&sh(&toolchain, &format!("tuco build {flags}")), expected);
    }
}

/// `scripts/suite assembly` checks all of std.
#[test]
fn exact_assembly_gives_the_same_objects() {
    let selection =
        Selection { names: &["runtime", "reflect", "math", "unicode", "fmt"], share: 1 };
    let tally = round_trip::run(&toolchain(), "fmt", &selection).unwrap();
    assert!(tally.is_success() && tally.passed >= selection.names.len(), "{}", tally.report(true));
}

#[test]
fn edited_assembly_links_and_runs() {
    let script = "tuco tool compile -p main -emit=asm -o main.s main.go
        sed 's/CALL\t\"runtime.printint\"/NEGQ AX; &/' main.s > edited.s
        asm edited.s
        tuco tool link -o edited edited.o
        ./edited";
    assert_eq!(sh(&project(), script), "-24\n");
}

#[test]
fn a_build_says_why_and_how_long() {
    let toolchain = project();
    let build = |before: &str| sh(&toolchain, &format!("{before}\ntuco build -whyrebuilt"));
    assert_shows(
        &build(""),
        "m/lib: the cache has no earlier build of it\nm: the cache has no earlier build of it",
    );
    assert_eq!(build(""), "");
    assert_eq!(build("echo 'var New int' >> lib/lib.go"), "m/lib: file lib.go changed\n");
    assert_eq!(
        build("echo 'func init() { println() }' >> lib/lib.go"),
        "m/lib: file lib.go changed\nm: import m/lib changed\n"
    );
    assert_eq!(build("rm uses.go"), "m: file uses.go was removed; import m/lib was removed\n");
    let printed = sh(&toolchain, "tuco build -whyrebuilt -buildtimes -gcflags=-B");
    assert_shows(
        &printed,
        "m: -gcflags changed\n… ms in all\n… ms compiling 1 of them…\n… ms compile m",
    );
    assert_shows(&printed, "… ms link m");
}

#[test]
fn the_page_is_written_every_time_by_one_package() {
    let toolchain = project();
    sh(&toolchain, "tuco build");
    for (name, package, symbol) in [
        ("main", "m", "main.main"),
        ("main", "m", "main.main"),
        ("(*tally).add", "m", "main.(*tally).add"),
        ("m.sum", "m", "main.sum"),
        ("lib.Twice", "m/lib", "m/lib.Twice"),
    ] {
        let printed = sh(
            &toolchain,
            &format!(
                "GOSSAFUNC='{name}' tuco build -v . ./lib; grep '<title>' ssa.html; rm ssa.html"
            ),
        );
        assert_eq!(
            printed,
            format!("{package}\ndumped SSA for {symbol} to ./ssa.html\n<title>{symbol}</title>\n")
        );
    }
    let printed = sh(
        &toolchain,
        "echo 'package p; import _ \"cmp\"' >p.go; GOSSAFUNC=f tuco tool compile p.go; rm p.go",
    );
    assert_eq!(printed, "", "the build of a tool's imports looks for no function");
    assert_shows(
        &sh(&toolchain, "GOSSAFUNC=absent tuco build; test ! -e ssa.html"),
        "…ssa.html was not written…",
    );
}

#[test]
fn clicks_in_the_page_light_every_column() {
    if !tuco_testkit::has_program("chromium", "clicks in ssa.html") {
        return;
    }
    let toolchain = project();
    let page = sh(&toolchain, "GOSSAFUNC=sum compile -p main main.go >log; cat ssa.html");
    fs::write(toolchain.scratch().join("probe.html"), page + PROBE).unwrap();
    let is_root = fs::metadata(toolchain.scratch()).unwrap().uid() == 0;
    let script = format!(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile {} --dump-dom probe.html",
        if is_root { "--no-sandbox" } else { "" }
    );
    let expected = "<title>main.sum;source,syntax tree,IR,start,…,machine code,assembly;true;0;true;true;true;true</title>";
    assert_shows(&sh(&toolchain, &script), expected);
}

/// Each `$` line of the page is run, and must print the lines below it.
#[test]
fn the_walkthrough_is_true() {
    let (toolchain, page) =
        (toolchain(), fs::read_to_string(project_file("../docs/walkthrough.md")).unwrap());
    fs::copy(project_file("../examples/hello/main.go"), toolchain.scratch().join("main.go"))
        .unwrap();
    let sessions = page.split("```console").skip(1).map(|block| block.split_once("```").unwrap().0);
    let steps: Vec<_> = sessions.flat_map(|session| session.split("\n$ ").skip(1)).collect();
    assert!(steps.len() > 10);
    for step in steps {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        assert_shows(&sh(&toolchain, command), expected);
    }
}
