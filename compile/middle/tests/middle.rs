//! Runs the middle end on Go files that import nothing but `unsafe`.
//!
//! A file in `testdata/expect` opens with `// check:` and the kinds of message that it is about. A
//! comment `// =>` lists, separated by `;`, exactly the messages of those kinds for its line. A
//! file in `testdata/dump` has a snapshot of its `-m=2` remarks and of the functions whose names
//! start with a capital.

use std::fmt::Write;
use std::path::Path;

use tuco_base::Diagnostic;
use tuco_front_testkit::{Built, NoImports, Source};
use tuco_ir::{FuncKey, Funcs, Program};
use tuco_middle::{Middle, Options};
use tuco_types::Types;

struct Outcome {
    /// Errors, and then remarks.
    messages: Vec<Diagnostic>,
    dump: String,
}

fn compile(source: &str, options: Options) -> Outcome {
    let (types, funcs) = (Types::new(), Funcs::default());
    let source =
        Source { path: "p", file_name: "p.go", text: source.as_bytes(), is_complete: false };
    let Built { id: package, package: built, .. } =
        source.build(&types, &funcs, &NoImports::find).unwrap();

    let program = Program {
        types: &types,
        funcs: &funcs,
        package,
        own_linkage: &built.linkage,
        imports: &NoImports,
    };
    let roots: Vec<_> = built.funcs.iter().map(|decl| decl.id).collect();
    let middle = Middle::new(program, built.funcs, &built.types, None, options);
    middle.analyze(&roots);
    let mut dump = String::new();
    for (func, body) in roots.iter().filter_map(|&func| Some((func, middle.body(func)?))) {
        tuco_ir::verify(&program, body)
            .unwrap_or_else(|problem| panic!("{problem}\n{}", body.display(&program, func)));
        if let FuncKey::Declared(object, _) = *funcs.key(func)
            && types.object(object).exported
        {
            writeln!(dump, "{}", body.display(&program, func)).unwrap();
        }
    }
    Outcome { messages: [middle.errors(), middle.remarks()].concat(), dump }
}

const OPTIMIZED: Options = Options {
    optimize: true,
    inline: true,
    runtime_package: false,
    is_standard: false,
    keeps_closure_names: false,
    remark_level: 1,
    race: None,
};

fn sources(folder: &str) -> impl Iterator<Item = (String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/testdata").join(folder);
    tuco_testkit::inputs(folder, "").into_iter().map(|path| {
        (path.file_stem().unwrap().to_string_lossy().into(), std::fs::read_to_string(path).unwrap())
    })
}

#[test]
fn messages_match_comments() {
    let mut mismatches = Vec::new();
    for (name, source) in sources("expect") {
        let header = source
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("// check: "))
            .expect("a header");
        let (kinds, flags) = header.split_once(" with ").unwrap_or((header, ""));
        let options = Options {
            inline: !flags.contains("-l"),
            runtime_package: flags.contains("-+"),
            ..OPTIMIZED
        };
        let mut messages = compile(&source, options).messages;
        messages.retain(|found| kinds.split(", ").any(|kind| found.message.contains(kind)));
        for (text, line) in source.lines().zip(1..) {
            let mut wanted: Vec<&str> =
                text.split_once("// => ").map_or(vec![], |(_, list)| list.split("; ").collect());
            let mut found: Vec<&str> =
                messages.iter().filter(|m| m.pos.line() == line).map(|m| &*m.message).collect();
            wanted.sort();
            found.sort();
            if wanted != found {
                mismatches.push(format!("{name}.go:{line}: wanted {wanted:?}, found {found:?}"));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn dumps() {
    for (name, source) in sources("dump") {
        let Outcome { messages, mut dump } =
            compile(&source, Options { remark_level: 2, ..OPTIMIZED });
        messages.iter().for_each(|remark| {
            writeln!(dump, "{}: {}", remark.pos.line(), remark.message).unwrap()
        });
        insta::assert_snapshot!(name, dump);
    }
}

#[test]
fn results_do_not_depend_on_threads() {
    for (name, source) in sources("expect").chain(sources("dump")) {
        let [one, many] = [1, 8].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| compile(&source, Options { remark_level: 2, ..OPTIMIZED }))
        });
        let texts = |outcome: &Outcome| {
            outcome.messages.iter().map(|m| m.message.clone()).collect::<Vec<_>>()
        };
        assert_eq!((texts(&one), &one.dump), (texts(&many), &many.dump), "{name}");
    }
}

/// Each function needs two instances of the next, so the last needs 2^20.
#[test]
fn explosive_instantiation_is_refused() {
    let mut source = "package p\ntype A[T any] struct{}\ntype B[T any] struct{}\n".to_owned();
    for level in 0..20 {
        writeln!(source, "func f{level}[T any]() {{ f{0}[A[T]](); f{0}[B[T]]() }}", level + 1)
            .unwrap();
    }
    source += "func f20[T any]() {}\nfunc g() { f0[int]() }\n";
    let messages = compile(&source, Options { remark_level: 0, ..OPTIMIZED }).messages;
    assert!(messages[0].message.starts_with("instantiation limit exceeded: f"), "{messages:?}");
}

#[test]
fn one_generic_function_may_have_many_instances() {
    let mut source = "package p\n//go:noinline\nfunc Ptr[T any](v T) *T { return &v }\n".to_owned();
    (0..21_000).for_each(|index| {
        writeln!(source, "type T{index} int\nfunc f{index}() {{ Ptr(T{index}(0)) }}").unwrap()
    });
    assert_eq!(compile(&source, Options { remark_level: 0, ..OPTIMIZED }).messages, []);
}

/// A search from every location in turn would take 20,000 squared steps.
#[test]
fn a_long_chain_of_pointers_escapes_from_end_to_end() {
    let mut source = "package p\ntype N struct{ next *N }\nfunc f() *N {\nvar n0 N\n".to_owned();
    (1..=20_000).for_each(|index| writeln!(source, "n{index} := N{{&n{}}}", index - 1).unwrap());
    source += "return &n20000\n}\n";
    let messages = compile(&source, OPTIMIZED).messages;
    assert_eq!(
        messages.iter().filter(|remark| remark.message.starts_with("moved to heap")).count(),
        20_001
    );
}
