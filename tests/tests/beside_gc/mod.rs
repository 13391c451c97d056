//! The targets whose systems cannot judge an executable here. gc's are known to load, so ours must
//! say the same as those wherever it does not follow from the size of the code.

use std::collections::BTreeSet;
use std::fs;

use tuco_testkit::official;

use crate::executable::{Executable, has_llvm, hex};
use crate::toolchain;

/// Variables whose layout no compiler chooses, with their sizes or those of their first parts.
const VARIABLES: [(&str, usize); 3] = [
    ("runtime.buildVersion", 16),
    ("runtime.firstmoduledata", 320),
    ("runtime.gStatusStrings", 64),
];

/// Ours, and then gc's.
fn both(target: [&str; 2], folder: &str) -> Option<[Executable; 2]> {
    official("bin/go", "comparing executables for other systems with gc's")?;
    let build = |toolchain| Executable::build(toolchain, target, folder, &[]);
    has_llvm().then(|| [toolchain(), toolchain().official().unwrap()].map(build))
}

#[track_caller]
fn compare(both: &[Executable; 2], read: impl Fn(&Executable) -> Vec<String>) {
    let [ours, gcs] = both.each_ref().map(read);
    assert!(!gcs.is_empty());
    assert_eq!(ours, gcs);
}

/// The lines that start with one of the words in `names`.
fn fields(text: &str, names: &str) -> Vec<String> {
    let is_named = |line: &&str| {
        let first = line.split([' ', ':']).next();
        names.split_whitespace().any(|name| Some(name) == first)
    };
    text.lines().filter(is_named).map(String::from).collect()
}

fn in_any_order(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(lines))
}

/// Which words of the [`VARIABLES`] are among the `relocated`.
fn moving_words(executable: &Executable, prefix: &str, relocated: &[usize]) -> Vec<String> {
    let symbols = executable.symbols();
    let mut words = Vec::new();
    for (name, size) in VARIABLES {
        let start = symbols[&format!("{prefix}{name}")];
        let offsets = (0..size).filter(|offset| relocated.contains(&(start + offset)));
        words.extend(offsets.map(|offset| format!("{name}+{offset}")));
    }
    words
}

#[test]
fn macos_is_told_the_same() {
    for arch in ["amd64", "arm64"] {
        let Some(both) = both(["darwin", arch], "darwin/hello") else { return };

        // The machine and the kind of file, and last the flags.
        compare(&both, |it| {
            let header = fields(&it.dump("--private-header"), "MH_MAGIC_64").concat();
            let mut words = Vec::from_iter(header.split(' ').map(String::from));
            words.drain(5..7);
            words
        });
        compare(&both, |it| {
            let commands = it.dump("--private-headers");
            let without_sections = commands.split("Load command").flat_map(|command| {
                let own = command.split("Section\n").next().unwrap();
                fields(
                    own,
                    "cmd segname maxprot initprot flags platform sdk minos name flavor count",
                )
            });
            without_sections.collect()
        });

        // The library and the name come last in a row.
        compare(&both, |it| {
            let rows = fields(&it.dump("--bind"), "__DATA __DATA_CONST");
            in_any_order(rows.iter().map(|row| row.splitn(4, ' ').last().unwrap().into()))
        });
        compare(&both, |it| moving_words(it, "_", &it.rebases()));
        if arch == "arm64" {
            compare(&both, signature_settings);
        }
    }
}

/// The words before the hashes, but for those that count bytes or pages.
fn signature_settings(executable: &Executable) -> Vec<String> {
    const SIZE: usize = 112;
    const COUNTS: [usize; 5] = [4, 24, 48, 52, 96];
    let file = fs::read(&executable.path).unwrap();
    let signature = &file[executable.field("dataoff").parse::<usize>().unwrap()..];
    let settings = (0..SIZE).step_by(4).filter(|offset| !COUNTS.contains(offset));
    settings.map(|offset| format!("{offset}: {:x?}", &signature[offset..][..4])).collect()
}

#[test]
fn windows_on_arm64_is_told_the_same() {
    const HEADERS: &str = "Machine OptionalHeaderSize Characteristics Magic MajorLinkerVersion \
        ImageBase SectionAlignment FileAlignment MajorOperatingSystemVersion \
        MinorOperatingSystemVersion MajorSubsystemVersion MinorSubsystemVersion Subsystem \
        SizeOfStackReserve SizeOfStackCommit SizeOfHeapReserve SizeOfHeapCommit \
        NumberOfRvaAndSize ExceptionTableSize TLSTableSize";
    const BASE_ADDRESS: usize = 0x1_4000_0000;
    let Some(both) = both(["windows", "arm64"], "windows/empty") else { return };
    let read = |it: &Executable, flag, names| fields(&it.show("llvm-readobj", &[flag]), names);

    compare(&both, |it| read(it, "--file-headers", HEADERS));
    compare(&both, |it| in_any_order(read(it, "--coff-imports", "Name Symbol")));
    compare(&both, |it| {
        let entries = read(it, "--coff-basereloc", "Type Address");
        let pointers = entries.chunks(2).filter(|entry| entry[0] != "Type: ABSOLUTE");
        let address = |entry: &[String]| {
            assert_eq!(entry[0], "Type: DIR64");
            BASE_ADDRESS + hex(entry[1].trim_start_matches("Address: "))
        };
        moving_words(it, "", &Vec::from_iter(pointers.map(address)))
    });
}
