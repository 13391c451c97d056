//! Expands the files in `table/` into the `Mnemonic` enum and the encoder's forms.

mod encoding;

use std::fmt::Write;

use tuco_asm_table::Table;

const FILES: [&str; 7] =
    ["classes", "integer", "x87", "sse", "avx_float", "avx_integer", "avx_move"];

fn main() {
    tuco_asm_table::build(&FILES, forms);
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
