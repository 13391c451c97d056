//! Executables for macOS, as LLVM's tools see them, and as they run behind `darwin/loader`.

use std::fs;

use sha2::{Digest, Sha256};
use tuco_testkit::inputs;

use crate::executable::{Executable, has_llvm, hex};
use crate::{arm64, output, project_file, toolchain};

/// Where the start of the file is mapped.
const BASE_ADDRESS: usize = 1 << 32;

fn sample(arch: &str, ldflags: &str) -> Executable {
    let flags = ["-gcflags=-d=check", "-ldflags", ldflags];
    Executable::build(toolchain(), ["darwin", arch], "darwin", &flags)
}

impl Executable {
    pub fn dump(&self, flag: &str) -> String {
        self.show("llvm-objdump", &["--macho", flag])
    }

    /// The value of a field of the load commands.
    pub fn field(&self, name: &str) -> String {
        let commands = self.dump("--private-headers");
        let value = commands.split_once(&format!("{name} ")).expect(name).1;
        value.split_whitespace().next().unwrap().into()
    }

    /// The pointers that move with the program.
    pub fn rebases(&self) -> Vec<usize> {
        let table = self.dump("--rebase");
        let rows = table.lines().filter(|line| line.starts_with("__DATA"));
        rows.map(|line| hex(line.split(' ').nth(2).unwrap())).collect()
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

#[test]
fn the_loader_is_told_all_that_it_needs() {
    if !has_llvm() {
        return;
    }

    for (arch, getfsstat, load) in
        [("arm64", "_getfsstat", "ldr x0, [x0"), ("amd64", "_getfsstat$INODE64", "movq")]
    {
        let executable = sample(arch, "-compressdwarf=false -macos=14.2");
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
        let rebased = executable.rebases();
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
    if !has_llvm() {
        return;
    }

    let executable = sample("arm64", "");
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
    let [first, second] = ["-s -buildid=", "-w -buildid="].map(|it| sample("arm64", it));
    assert!(first.has_sound_signature() && second.has_sound_signature());
    assert_ne!(first.field("uuid"), second.field("uuid"));
}

/// The loader stands in for the kernel, dyld and libSystem. Between them these programs use threads,
/// faults, preemption, the profiler and the collector.
#[test]
fn programs_run_where_they_were_linked_and_elsewhere() {
    const SLIDES: [&str; 2] = ["0", "0x12344000"];
    let toolchain = toolchain();
    let dir = toolchain.scratch();
    if !arm64::has_emulator(&toolchain) || !arm64::has_c_compiler() {
        return;
    }

    for (arch, compiler) in [("amd64", "cc"), ("arm64", arm64::C_COMPILER)] {
        let mut compile = toolchain.command(compiler, dir);
        compile.args(["-O1", "-static", "-pthread", "-o", "loader"]);
        output(compile.args(inputs(project_file("darwin/loader"), ".c")));

        for (source, printed) in [
            ("darwin/hello/main.go", "hello from darwin\n"),
            ("programs/features.go", ""),
            ("programs/interrupted_anywhere.go", ""),
        ] {
            let mut build = toolchain.go(dir, ["build", "-gcflags=-d=check", "-o", "program"]);
            build.envs([("GOOS", "darwin"), ("GOARCH", arch)]).env_remove("TUCORUNTIME");
            output(build.arg(project_file(source)));

            for slide in SLIDES {
                let mut run = arm64::emulator(&toolchain);
                let ran = output(run.args(["./loader", slide, "program"]));
                assert_eq!(ran, printed, "{source} for {arch}, slid by {slide}");
            }
        }
    }
}
