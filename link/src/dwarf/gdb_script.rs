//! The section that makes gdb load Go's printers for slices, maps and goroutines.
//!
//! `readelf --debug-dump` fails on any program that has it, so an optimized program on tuco's
//! runtime goes without. Go's runtime brings the script along, and its tests expect the section.

use tuco_obj::Abi;

use super::records::Records;
use super::{Linked, Section};

/// Marks an entry as the path of a Python file.
const PYTHON_FILE: u8 = 1;

pub(super) fn section(
    linked: Linked<'_, '_>,
    records: &[Option<Records<'_>>],
) -> Option<Section<'static>> {
    // With `-trimpath` the place is unknown.
    let goroot = linked.options.goroot.as_ref().filter(|goroot| goroot.starts_with('/'))?;
    let folder = format!("{goroot}/src/runtime/");
    let is_for_debugging = records.iter().flatten().any(|records| !records.package.is_optimized);
    (is_for_debugging || has_runtime_from(linked, &folder)).then(|| {
        let bytes = [&[PYTHON_FILE], folder.as_bytes(), b"runtime-gdb.py\0"].concat();
        let fields = Default::default();
        Section {
            name: ".debug_gdb_scripts",
            pieces: vec![bytes.into()],
            is_compressed: false,
            fields,
        }
    })
}

fn has_runtime_from(Linked { program, options, .. }: Linked<'_, '_>, folder: &str) -> bool {
    program.lookup("runtime.main", Abi::Internal).is_some_and(|main| {
        let object = &program.symbol(main).object.file;
        let mut names = (0..object.file_count()).filter_map(|index| object.file(index).ok());
        names.any(|name| options.source_path(name).starts_with(folder.as_bytes()))
    })
}
