//! Each file in `cases/` is built and verified, and its IR or its errors are compared with a
//! snapshot.

use std::fs;

use tuco_ir::{Body, Funcs, Imports, Linkage, Program, Summary};
use tuco_platform::Release;
use tuco_syntax::{FileId, Report, SourceName, Style};
use tuco_types::{ObjectId, Types};

struct NoImports;

impl Imports for NoImports {
    fn linkage(&self, _: &Program<'_>, _: ObjectId) -> Linkage {
        Linkage::default()
    }

    fn summary(&self, _: &Program<'_>, _: ObjectId) -> Summary {
        Summary::default()
    }

    fn body(&self, _: &Program<'_>, _: ObjectId) -> Option<Body> {
        None
    }
}

fn listing(name: &str, source: Vec<u8>) -> String {
    let (types, funcs) = (Types::new(), Funcs::default());
    let name = SourceName { display: types.names.intern(name), recorded: types.names.intern(name) };
    let (file, errors) = tuco_syntax::parse(
        FileId::new(0),
        name,
        source,
        &types.names,
        tuco_syntax::Options::new(Release::DEFAULT),
    );
    assert_eq!(errors, []);
    let (files, package) = ([file], types.package_at(types.names.intern("p")));
    let config = tuco_check::Config {
        release: Release::DEFAULT,
        package,
        go_version: None,
        import: &|_| Err("no imports here".into()),
    };
    let checked = tuco_check::check_package(&types, &files, &config);
    assert_eq!(checked.diagnostics, []);
    let options = tuco_irgen::Options { complete: true, symbol_prefix: "p", ..Default::default() };
    let built = match tuco_irgen::generate(&types, &funcs, &files, &checked, &options) {
        Ok(built) => built,
        Err(errors) => {
            let mut report = Report::new(&files, &types.names);
            report.add(errors);
            return report.render(Style { unlimited: true, ..Style::default() });
        }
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
