//! Each file in `cases/` is built and verified, and its IR or its errors are compared with a
//! snapshot.

use std::fs;

use tuco_front_testkit::{Built, NoImports, Source};
use tuco_ir::{Funcs, Program};
use tuco_types::Types;

fn listing(name: &str, source: Vec<u8>) -> String {
    let (types, funcs) = (Types::new(), Funcs::default());
    let source = Source { path: "p", file_name: name, text: &source, is_complete: true };
    let Built { id: package, package: built, .. } =
        match source.build(&types, &funcs, &NoImports::find) {
            Ok(built) => built,
            Err(report) => return report,
        };
    let program = Program {
        types: &types,
        funcs: &funcs,
        package,
        own_linkage: &built.linkage,
        imports: &NoImports,
    };
    let bodies = built.funcs.iter().filter_map(|func| Some((func.id, func.body.as_ref()?)));
    let shown = bodies.filter(|(_, body)| !body.root().body.is_empty()).map(|(func, body)| {
        assert_eq!(tuco_ir::verify(&program, body), Ok(()), "{}", body.display(&program, func));
        body.display(&program, func).to_string()
    });
    shown.collect()
}

#[test]
fn cases() {
    for path in tuco_testkit::inputs("tests/cases", "") {
        let name = path.file_name().unwrap().to_str().unwrap();
        insta::assert_snapshot!(name, listing(name, fs::read(&path).unwrap()));
    }
}
