//! Optimizes each function in `tests/cases`, and compares the result with the snapshot beside it.

use std::fs;
use std::path::Path;

use tuco_obj::Symbols;
use tuco_ssaopt::{Optimizer, Options};

#[test]
fn cases() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    for path in tuco_testkit::inputs(&folder, ".ssa") {
        let (name, symbols) = (path.file_stem().unwrap().to_str().unwrap(), Symbols::default());
        let mut func = crate::parse::function(&fs::read_to_string(&path).unwrap(), &symbols);
        Optimizer::default()
            .run(&mut func, &Options { name, verify: true, ..Options::new(&symbols) });
        insta::with_settings!({ snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, func.display(&symbols).to_string());
        });
    }
}
