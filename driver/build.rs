//! Lists the files of `runtime/` for embedding, so that the one executable is all that an
//! installation needs.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> std::io::Result<()> {
    // Read when the script runs, since Cargo reuses a compiled script in a checkout that has moved.
    let manifest_dir = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let runtime = Path::new(&manifest_dir).with_file_name("runtime");
    println!("cargo::rerun-if-changed=../runtime");
    let mut files: Vec<_> =
        fs::read_dir(runtime)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| ["go", "s", "h"].iter().any(|known| extension == *known))
    });
    files.sort();
    let mut list = String::from("&[\n");
    for file in files {
        _ = writeln!(
            list,
            "({:?}, include_bytes!({file:?})),",
            file.file_name().unwrap_or_default()
        );
    }
    fs::write(
        PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("runtime_files.rs"),
        list + "]",
    )
}
