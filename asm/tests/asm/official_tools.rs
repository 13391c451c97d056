//! Checks against the official tools: every `.s` file of the standard library must give the same
//! symbols as with Go's assembler, and Go's linker must take our objects.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tuco_obj::PcTableRuns;
use tuco_obj::format::{AuxKind, SymRef};
use tuco_obj::read::{FuncInfo, ObjectFile};
use tuco_tool::Context;

use crate::{assert_none, run, run_for};

fn root_with_tools(check: &str) -> Option<PathBuf> {
    tuco_testkit::official("bin/go", check).map(|_| tuco_tool::goroot::find().unwrap())
}

fn go(root: &Path) -> Command {
    let mut command = Command::new(root.join("bin/go"));
    command.envs([
        ("CGO_ENABLED", "0"),
        ("GOTOOLCHAIN", "local"),
        ("GOPROXY", "off"),
        ("GOFLAGS", ""),
        ("GOAMD64", "v1"),
    ]);
    command.env("GOROOT", root).current_dir(root.join("src"));
    command
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with the `go_asm.h` that gc writes for `package`. That takes a compilation, so it is
/// kept between runs.
fn header_dir(root: &Path, arch: &str, package: &str) -> PathBuf {
    let version = tuco_tool::goroot::version(root).unwrap();
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("go_asm")
        .join(version)
        .join(arch)
        .join(package);
    if !dir.join("go_asm.h").exists() {
        fs::create_dir_all(&dir).unwrap();
        let work = tempfile::tempdir_in(&dir).unwrap();
        // A flag that the build cache has not seen makes the package compile again.
        let flag = format!("-asmflags=-I={}", work.path().file_name().unwrap().display());
        output(
            go(root)
                .env("GOARCH", arch)
                .args(["build", "-work", &flag, package])
                .env("GOTMPDIR", work.path()),
        );
        let build = fs::read_dir(work.path()).unwrap().next().unwrap().unwrap().path();
        fs::rename(build.join("b001/go_asm.h"), dir.join("go_asm.h")).unwrap();
    }
    dir
}

fn name(object: &ObjectFile, index: u32) -> String {
    let symbol = object.symbol(index);
    format!("{}<{}>", String::from_utf8_lossy(object.name(symbol).unwrap()), symbol.abi())
}

/// A symbol's name and ABI, or the bytes of one that is known by its content.
fn target(object: &ObjectFile, target: SymRef) -> String {
    match object.index_of(target) {
        Some(index) if object.hashed_definitions().contains(&index) => {
            format!("{:02x?}", object.data(index))
        }
        Some(index) => name(object, index),
        None if target.space == SymRef::BUILTIN => {
            let (name, abi) =
                tuco_obj::builtins(tuco_testkit::release()).nth(target.index as usize).unwrap();
            format!("{name}<{}>", abi as u16)
        }
        None => format!("{target:?}"),
    }
}

fn describe_aux(object: &ObjectFile, kind: AuxKind, aux: SymRef) -> Option<String> {
    let bytes = object.index_of(aux).map_or(&[][..], |index| object.data(index));
    let runs = PcTableRuns::new(bytes, 1);
    let file = |index: i32| String::from_utf8_lossy(object.file(index as usize).unwrap());
    Some(match kind {
        AuxKind::FuncInfo => {
            let FuncInfo { args, locals, id, flags, start_line, .. } =
                FuncInfo::parse(bytes).unwrap();
            format!("{args} {locals} {id:?} {flags:?} {start_line}")
        }
        AuxKind::Funcdata => target(object, aux),
        AuxKind::PcFile => {
            format!("{:?}", runs.map(|(pcs, index)| (pcs, file(index))).collect::<Vec<_>>())
        }
        // A table of nothing but -1 means the same as none.
        AuxKind::PcInline => {
            runs.clone().any(|(_, value)| value != -1).then(|| format!("{bytes:02x?}"))?
        }
        AuxKind::PcSp | AuxKind::PcLine | AuxKind::PcData => format!("{bytes:02x?}"),
        _ => return None,
    })
}

/// One line for each fact about each named symbol, in an order that does not depend on how the
/// object is laid out.
fn describe(bytes: &[u8]) -> Vec<String> {
    let object = &ObjectFile::parse(bytes).unwrap();
    let mut symbols = BTreeMap::new();
    for index in object.own_definitions().chain(object.named_definitions()) {
        let symbol = object.symbol(index);
        let kind = symbol.kind().unwrap();
        if object.name(symbol).unwrap().is_empty() || kind.is_dwarf() {
            continue;
        }
        let mut facts = vec![format!(
            "{kind} {:?} size {} align {}",
            symbol.flags(),
            symbol.size(),
            symbol.align()
        )];
        facts.extend(object.data(index).chunks(16).map(|row| format!("{row:02x?}")));
        facts.extend(object.relocs(index).iter().map(|reloc| {
            let (offset, size, addend) = (reloc.offset(), reloc.size(), reloc.addend());
            format!(
                "{offset}+{size} {:?} {}+{addend}",
                reloc.kind(),
                target(object, reloc.target())
            )
        }));
        let mut aux: Vec<_> = object.aux(index).collect();
        aux.sort_by_key(|(kind, _)| *kind);
        facts.extend(aux.iter().filter_map(|&(kind, aux)| {
            Some(format!("{kind} {}", describe_aux(object, kind, aux)?))
        }));
        symbols.insert(name(object, index), facts);
    }
    let lines = symbols
        .iter()
        .flat_map(|(name, facts)| facts.iter().map(move |fact| format!("{name}: {fact}")));
    lines.chain([format!("{:?} {}", object.flags, String::from_utf8_lossy(object.text))]).collect()
}

#[test]
fn std_assembles_as_with_go() {
    compare_std("amd64", &["-D", "GOARCH_amd64", "-D", "GOAMD64_v1"], 60);
}

#[test]
fn std_assembles_as_with_go_for_arm64() {
    compare_std("arm64", &["-D", "GOARCH_arm64"], 40);
}

fn compare_std(arch: &str, macros: &[&str], least_files: usize) {
    let Some(root) =
        root_with_tools("std's assembly, compared with the official assembler's objects")
    else {
        return;
    };
    let format = "{{if .SFiles}}{{.ImportPath}}{{range .SFiles}} {{.}}{{end}}{{end}}";
    let packages = output(go(&root).env("GOARCH", arch).args(["list", "-f", format, "std"]));
    let scratch = tempfile::tempdir().unwrap();
    let theirs = scratch.path().join("out");
    let includes = root.join("pkg/include");
    let (mut count, mut differences) = (0, Vec::new());
    for (package, files) in packages.lines().filter_map(|line| line.split_once(' ')) {
        let dir = root.join("src").join(package);
        for file in files.split(' ') {
            let needs_header = fs::read_to_string(dir.join(file)).unwrap().contains("\"go_asm.h\"");
            let headers = if needs_header { header_dir(&root, arch, package) } else { dir.clone() };
            let mut args = vec![
                "-p",
                package,
                "-I",
                headers.to_str().unwrap(),
                "-I",
                includes.to_str().unwrap(),
            ];
            args.extend(["-trimpath", root.to_str().unwrap(), "-D", "GOOS_linux"]);
            args.extend(macros);
            let both = |mode: &[&str]| {
                let args = [&args[..], mode, &[file]].concat();
                let mut official = Command::new(root.join("pkg/tool/linux_amd64/asm"));
                output(
                    official
                        .env_clear()
                        .env("GOARCH", arch)
                        .current_dir(&dir)
                        .arg("-o")
                        .arg(&theirs)
                        .args(&args),
                );
                let ours = run_for(arch, &dir, &args);
                [
                    fs::read(&theirs).unwrap(),
                    ours.written.unwrap_or_else(|| panic!("{}", ours.printed)),
                ]
            };
            let [want, got] = both(&["-gensymabis"]);
            differences.extend((want != got).then(|| format!("{package}/{file}: symabis differ")));
            // Each description ends with the header, so one cannot be a prefix of the other.
            let [want, got] = both(&[]).map(|object| describe(&object));
            let first = want.iter().zip(&got).find(|(want, got)| want != got);
            differences.extend(
                first.map(|(want, got)| format!("{package}/{file}\n\twant {want}\n\tgot  {got}")),
            );
            count += 1;
        }
    }
    assert_none(&differences);
    assert!(count >= least_files);
}

/// The program recurses far enough to move its stack through our prologue and tables.
#[test]
fn go_links_our_object() {
    let Some(root) = root_with_tools("our assembler's object, linked by the official linker")
    else {
        return;
    };
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/program");
    let scratch = tempfile::tempdir().unwrap();
    let save = |name, bytes: &[u8]| fs::write(scratch.path().join(name), bytes).unwrap();
    let tool = |args: &[&str]| output(go(&root).current_dir(scratch.path()).args(args));
    let includes = root.join("pkg/include");
    let assemble = |mode| {
        run(&sources, &[mode, "-p", "main", "-I", includes.to_str().unwrap(), "sum.s"])
            .written
            .unwrap()
    };

    save("symabis", &assemble("-gensymabis"));
    save("sum.o", &assemble("-e"));
    let format = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}";
    save("importcfg", tool(&["list", "-export", "-deps", "-f", format, "runtime"]).as_bytes());
    tool(&[
        "tool",
        "compile",
        "-p",
        "main",
        "-symabis",
        "symabis",
        "-o",
        "main.a",
        sources.join("main.go").to_str().unwrap(),
    ]);
    tuco_pack::run(&["r", "main.a", "sum.o"].map(String::from), &Context::new(scratch.path()))
        .unwrap();
    tool(&["tool", "link", "-importcfg", "importcfg", "-o", "main", "main.a"]);
    let printed = Command::new(scratch.path().join("main")).output().unwrap().stderr;
    assert_eq!(String::from_utf8_lossy(&printed), "5000050000 2.5\n");
}
