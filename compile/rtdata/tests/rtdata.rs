//! Shows what is left of `init`, and all the data and code that a package's variables lead to.

use std::fmt::Write;
use std::io;
use std::sync::Arc;

use tuco_export::{ExportData, Exports, Importer};
use tuco_front_testkit::Source;
use tuco_ir::{FuncDecl, FuncKey, Funcs, Package, Program, Summary};
use tuco_obj::{Definition, Symbols};
use tuco_platform::Release;
use tuco_rtdata::{Catalog, Collector, EmbedConfig, Owed};
use tuco_types::Types;

struct Built<'a> {
    program: Program<'a>,
    importer: &'a Importer,
    package: &'a Package,
    front: &'a tuco_front_testkit::Built,
}

/// Builds the IR of a package. Whatever it imports is `data/lib.go`, under that path.
fn build<R>(path: &str, source: &str, then: impl FnOnce(Built<'_>) -> R) -> R {
    let (types, funcs) = (&Types::new(), &Funcs::default());
    let importer = &*Importer::install(types);
    let source =
        Source { path, file_name: "source.go", text: source.as_bytes(), is_complete: true };
    let front = &source.build(types, funcs, &|path| importer.add(types, library(path))).unwrap();
    let package = &front.package;
    let program = Program {
        types,
        funcs,
        package: front.id,
        own_linkage: &package.linkage,
        imports: importer,
    };
    then(Built { program, importer, package, front })
}

fn library(path: &str) -> Arc<ExportData> {
    build(path, include_str!("data/lib.go"), |Built { program, importer, package, front }| {
        let body = &|func| package.funcs.iter().find(|decl| decl.id == func)?.body.as_ref();
        let (header, summary) = ("go object linux amd64\n", &|_| Summary::default());
        let exports = Exports {
            hidden: &[],
            header,
            files: &front.files,
            decls: &front.decls,
            summary,
            body,
            has_init_task: false,
            is_shallow: false,
            has_narrow_fingerprint: false,
            for_go_tools: false,
            version: 2,
        };
        Arc::new(
            ExportData::from_pkgdef(Arc::new(
                tuco_export::write(program, importer, &exports).pkgdef,
            ))
            .unwrap(),
        )
    })
}

fn collect<'a>(catalog: &'a Catalog<'a>, package: &Package) -> (Vec<Owed>, Vec<Definition>) {
    let mut collector = Collector::new(catalog);
    catalog.roots(package).into_iter().for_each(|sym| collector.require(sym));
    (collector.take_code(), collector.finish())
}

/// Descriptors are shown by name only. Programs that use `reflect` test what is in them.
fn show(definition: &Definition, symbols: &Symbols) -> String {
    let name = symbols.name(definition.sym);
    let mut text = format!(
        "{name} {} {:?}\n",
        definition.kind,
        definition.flags.iter_names().map(|flag| flag.0).collect::<Vec<_>>()
    );
    if !name.starts_with("type:") && !name.starts_with("go:itab.") {
        _ = writeln!(
            text,
            "\tsize {} \"{}\"",
            definition.size,
            definition.data.escape_ascii().to_string().replace("\\x00", ".")
        );
        for reloc in &definition.relocs {
            let target = symbols.display_name(reloc.target.unwrap());
            _ = writeln!(text, "\t{} {} {target}+{}", reloc.offset, reloc.kind, reloc.addend);
        }
    }
    text
}

fn listing(source: &str) -> String {
    build("main", source, |Built { program, package, .. }| {
        let symbols = Symbols::default();
        let catalog = Catalog::new(program, &symbols, Release::DEFAULT);
        let init = program.funcs.intern(FuncKey::InitVariables);
        let mut funcs: Vec<_> = package
            .funcs
            .iter()
            .map(|decl| FuncDecl { body: decl.body.clone(), ..*decl })
            .collect();
        catalog.static_init(&mut funcs);
        let body = funcs.into_iter().find(|decl| decl.id == init).unwrap().body.unwrap();
        tuco_ir::verify(&program, &body).unwrap();
        let mut text = format!("{}\n", body.display(&program, init));
        let (code, data) = collect(&catalog, package);
        text.extend(data.iter().map(|definition| show(definition, &symbols)));
        for owed in code {
            let sym = match owed {
                Owed::Func(func) => catalog.func_symbol(func),
                Owed::Equal(ty) => catalog.equal_symbol(ty),
                Owed::Hash(ty) => catalog.hash_symbol(ty),
                Owed::Data(_) => unreachable!(),
            };
            _ = writeln!(text, "code {}", symbols.name(sym));
        }
        text
    })
}

#[test]
fn static_init() {
    insta::assert_snapshot!(listing(include_str!("data/static_init.go")));
}

#[test]
fn names() {
    insta::assert_snapshot!(listing(include_str!("data/names.go")));
}

#[test]
fn asm_header() {
    let source = "package p; const a, b, c, _ = 1 << 70, \"x\\n\", 1.5, 0; type t struct { x byte; _, y int32 }; type g[T any] struct{}";
    let header = build("p", source, |built| {
        let objects: Vec<_> =
            built.front.decls.iter().flat_map(|decl| decl.objects.clone()).collect();
        tuco_rtdata::asm_header(built.program.types, built.program.package, &objects)
    });
    insta::assert_snapshot!(header, @r#"
    // generated by compile -asmhdr from package p

    #define const_a 1180591620717411303424
    #define const_b "x\n"
    #define t__size 12
    #define t_x 0
    #define t_y 8
    "#);
}

#[test]
fn embedding() {
    let config =
        br#"{"Patterns": {"a": ["a"], "b": ["b"], "*": ["a", "b"], "lost": ["c"]}, "Files": {"a": "/a", "b": "/b"}}"#;
    let config = EmbedConfig::parse(config).unwrap();
    let read = |path: &str| {
        if path == "/a" { Ok(b"text".to_vec()) } else { Err(io::Error::other("unreadable")) }
    };
    let embed = |pattern: &str, ty: &str| {
        let source =
            format!("package main\nimport _ \"embed\"\n//go:embed {pattern}\nvar v {ty}\n");
        build("main", &source, |Built { program, package, .. }| {
            let symbols = Symbols::default();
            let catalog = Catalog::new(program, &symbols, Release::DEFAULT);
            let result = catalog.embed(&package.embeds[0], Some(&config), &read);
            result.map_or_else(
                |error| error.message,
                |()| show(&collect(&catalog, package).1[0], &symbols),
            )
        })
    };
    assert_eq!(
        embed("a", "string"),
        "main.v SDATA []\n\tsize 16 \"........\\x04.......\"\n\t0 R_ADDR go:string.\"text\"+0\n"
    );
    assert_eq!(embed("b", "[]byte"), "embed b: unreadable");
    assert_eq!(embed("*", "string"), "invalid go:embed: multiple files for type string");
    assert_eq!(embed("a", "int"), "go:embed cannot apply to var of type int");
    assert_eq!(embed("z", "string"), "invalid go:embed: build system did not map pattern: z");
    assert_eq!(embed("lost", "string"), "invalid go:embed: build system did not map file: c");
    assert_eq!(
        EmbedConfig::parse(b"{}").unwrap_err().to_string(),
        "invalid embedcfg: missing Patterns"
    );
}
