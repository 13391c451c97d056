//! Expands the files in `table/` into the `Mnemonic` enum and the encoder's forms.

mod encoding;
mod notation;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use notation::Table;

const FILES: [&str; 7] =
    ["classes", "integer", "x87", "sse", "avx_float", "avx_integer", "avx_move"];

fn main() {
    let mut table = Table::default();
    for name in FILES {
        let path = format!("table/{name}.txt");
        println!("cargo::rerun-if-changed={path}");
        table.read(&fs::read_to_string(&path).expect(&path));
    }
    let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    for (name, text) in [("mnemonics.rs", mnemonics(&table)), ("forms.rs", forms(&table))] {
        fs::write(Path::new(&folder).join(name), text).expect(name);
    }
}

fn mnemonics(table: &Table) -> String {
    let names: Vec<&str> = table.mnemonics.keys().map(String::as_str).collect();
    let mut spellings: Vec<(&str, &str)> = names.iter().map(|&name| (name, name)).collect();
    spellings.extend(table.aliases.iter().map(|(alias, name)| (alias.as_str(), name.as_str())));
    spellings.sort_unstable();
    let mut out = String::from("/// An instruction's name in Go's assembly language.\n");
    out += "#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]\n#[repr(u16)]\n";
    writeln!(out, "pub enum Mnemonic {{ {} }}", names.join(",\n")).unwrap();
    writeln!(out, "static NAMES: &[&str] = &{names:?};").unwrap();
    out += "static SPELLINGS: &[(&str, Mnemonic)] = &[\n";
    for (spelling, name) in spellings {
        writeln!(out, "({spelling:?}, Mnemonic::{name}),").unwrap();
    }
    out + "];\n"
}

fn forms(table: &Table) -> String {
    let mut classes = Vec::new();
    let mut starts = vec![0];
    let mut out = String::from("static FORMS: &[Form] = &[\n");
    for (name, rows) in &table.mnemonics {
        let mut forms: Vec<_> =
            rows.iter().flat_map(|row| encoding::expand(row, table, &mut classes)).collect();
        // EVEX is longer, so it is only for what VEX cannot say.
        forms.sort_by_key(|form| form.is_evex);
        for form in &forms {
            writeln!(out, "{}, // {name}", form.source).unwrap();
        }
        starts.push(starts[starts.len() - 1] + forms.len());
    }
    writeln!(out, "];\nstatic FIRST_FORM: &[u16] = &{starts:?};").unwrap();
    writeln!(out, "static CLASSES: &[u64] = &[{}];", classes.join(",\n")).unwrap();
    out
}
