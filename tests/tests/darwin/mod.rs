//! Executables for macOS, as LLVM's tools see them. Nothing here can run them.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use sha2::{Digest, Sha256};
use tuco_testkit::has_program;
use tuco_tests::Toolchain;

use crate::{output, project_file, toolchain};

const CHECK: &str = "reading executables for macOS";
/// Where the start of the file is mapped.
const BASE_ADDRESS: usize = 1 << 32;

struct Executable {
    toolchain: Toolchain,
    path: PathBuf,
}

impl Executable {
    fn build(arch: &str, ldflags: &str) -> Self {
        let toolchain = toolchain();
        let path = toolchain.scratch().join("sample");
        let mut build = toolchain.go(&project_file("darwin"), ["build", "-gcflags=-d=check"]);
        build.args(["-buildvcs=false", "-ldflags", ldflags, "-o"]).arg(&path);
        output(build.envs([("GOOS", "darwin"), ("GOARCH", arch)]).env_remove("TUCORUNTIME"));
        Self { toolchain, path }
    }

    /// What a tool prints, with one space between the words of a line.
    fn show(&self, tool: &str, flags: &[&str]) -> String {
        let mut command = self.toolchain.command(tool, self.toolchain.scratch());
        let text = output(command.args(flags).arg(&self.path));
        text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
    }

    fn dump(&self, flag: &str) -> String {
        self.show("llvm-objdump", &["--macho", flag])
    }

    /// The value of a field of the load commands.
    fn field(&self, name: &str) -> String {
        let commands = self.dump("--private-headers");
        let value = commands.split_once(&format!("{name} ")).expect(name).1;
        value.split_whitespace().next().unwrap().into()
    }

    fn symbols(&self) -> HashMap<String, usize> {
        let defined = |line: &str| {
            let [address, _, name] = Vec::from_iter(line.splitn(3, ' '))[..] else { return None };
            Some((name.into(), hex(address)))
        };
        self.show("llvm-nm", &["--defined-only"]).lines().filter_map(defined).collect()
    }

    /// Follows the signature's own offsets to its hashes.
    fn has_sound_signature(&self) -> bool {
        let file = fs::read(&self.path).unwrap();
        let word = |at: usize| u32::from_be_bytes(*file[at..].first_chunk().unwrap()) as usize;
        let start: usize = self.field("dataoff").parse().unwrap();
        let directory = start + word(start + 16);
        assert_eq!([word(start), word(directory)], [0xfade_0cc0, 0xfade_0c02]);
        assert_eq!([start + word(start + 4), word(directory + 32)], [file.len(), start]);

        let pages = file[..start].chunks(1 << file[directory + 39]);
        assert_eq!(pages.len(), word(directory + 28));
        file[directory + word(directory + 16)..] == Vec::from_iter(pages.flat_map(Sha256::digest))
    }
}

fn hex(text: &str) -> usize {
    usize::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

fn has_tools() -> bool {
    ["llvm-objdump", "llvm-nm", "llvm-dwarfdump"].iter().all(|tool| has_program(tool, CHECK))
}

#[test]
fn the_loader_is_told_all_that_it_needs() {
    if !has_tools() {
        return;
    }

    for (arch, getfsstat, load) in
        [("arm64", "_getfsstat", "ldr x0, [x0"), ("amd64", "_getfsstat$INODE64", "movq")]
    {
        let executable = Executable::build(arch, "-compressdwarf=false -macos=14.2");
        let symbols = executable.symbols();
        let entry = match arch {
            "arm64" => BASE_ADDRESS + executable.field("entryoff").parse::<usize>().unwrap(),
            _ => hex(&executable.field("rip")),
        };
        assert_eq!(entry, symbols[&format!("__rt0_{arch}_darwin")]);
        assert_eq!(executable.field("minos"), "14.2");

        let bound = executable.dump("--bind");
        let imports = symbols["_main.imports"];
        for wanted in [
            format!("pointer 0 libSystem {getfsstat}\n"),
            format!("{imports:#X} pointer 0 CoreFoundation _CFRelease\n"),
            format!("{:#X} pointer 8 flat-namespace _environ\n", imports + 8),
        ] {
            assert!(bound.contains(&wanted), "{wanted}{bound}");
        }

        // Only pointers into the program move with it.
        let file = fs::read(&executable.path).unwrap();
        let word =
            |at: usize| usize::from_le_bytes(*file[at - BASE_ADDRESS..].first_chunk().unwrap());
        let rebased = executable.dump("--rebase");
        let rebased = rebased.lines().filter(|line| line.starts_with("__DATA"));
        let rebased: Vec<_> = rebased.map(|line| hex(line.split(' ').nth(2).unwrap())).collect();
        let image = BASE_ADDRESS..=symbols["_runtime.end"];
        assert!(rebased.iter().all(|&address| image.contains(&word(address))));
        assert!(rebased.contains(&symbols["_main.pointer"]));
        assert_eq!(word(symbols["_main.pointer"]), symbols["_main.number"]);

        let code = executable.show("llvm-objdump", &["--disassemble-symbols=_main.address.abi0"]);
        assert!(code.contains(load) && !code.contains("leaq"), "{code}");
        let described = executable.show("llvm-dwarfdump", &["--name=main.main"]);
        let start = format!("DW_AT_low_pc ({:#018x})", symbols["_main.main"]);
        assert!(described.contains(&start), "{described}");
    }
}

#[test]
fn the_signature_follows_every_change() {
    if !has_tools() {
        return;
    }

    let executable = Executable::build("arm64", "");
    assert!(executable.has_sound_signature());
    let go = executable.toolchain.go.to_str().unwrap();
    let sealed = executable.show(go, &["tool", "buildid"]);
    executable.show(go, &["tool", "buildid", "-w"]);
    assert_ne!(executable.show(go, &["tool", "buildid"]), sealed);
    assert!(executable.has_sound_signature());

    let mut damaged = fs::read(&executable.path).unwrap();
    damaged[100_000] ^= 1;
    fs::write(&executable.path, damaged).unwrap();
    assert!(!executable.has_sound_signature());

    // Without a build id, the UUID comes from the content.
    let [first, second] = ["-s -buildid=", "-w -buildid="].map(|it| Executable::build("arm64", it));
    assert!(first.has_sound_signature() && second.has_sound_signature());
    assert_ne!(first.field("uuid"), second.field("uuid"));
}
