//! Writes the export data of Go source, and reads it back.

use std::process::Command;
use std::sync::Arc;

use tuco_check::TopDecl;
use tuco_export::{ExportData, Exports, Importer, OpenError};
use tuco_front_testkit::{Built, Source};
use tuco_ir::{FuncId, FuncKey, Funcs, Imports, Package, Pragmas, Program, Summary};
use tuco_syntax::File;
use tuco_types::{ObjectId, PackageId, Types};

const BASE_PATH: &str = "example.com/base";
const BASE: &str = include_str!("data/base.go");
const USER: &str = include_str!("data/user.go");

struct Compilation {
    types: Types,
    funcs: Funcs,
    importer: Arc<Importer>,
    id: PackageId,
    files: [File; 1],
    decls: Vec<TopDecl>,
    objects: Vec<ObjectId>,
    package: Package,
}

impl Compilation {
    /// `import` is the `__.PKGDEF` of the one package that the source may import.
    fn new(path: &str, source: &str, import: &[u8]) -> Self {
        let (types, funcs) = (Types::new(), Funcs::default());
        let importer = Importer::install(&types);
        let import = |_: &str| importer.add(&types, Arc::new(open(import).unwrap()));
        let source =
            Source { path, file_name: "source.go", text: source.as_bytes(), is_complete: true };
        let Built { id, files, decls, package } = source.build(&types, &funcs, &import).unwrap();
        let objects = decls.iter().flat_map(|decl| decl.objects.clone()).collect();
        Self { types, funcs, importer, id, files, decls, objects, package }
    }

    fn program(&self) -> Program<'_> {
        let (types, funcs, own_linkage) = (&self.types, &self.funcs, &self.package.linkage);
        Program { types, funcs, package: self.id, own_linkage, imports: &*self.importer }
    }

    /// Exports every body that is not marked `//go:noinline`.
    fn export(&self) -> Vec<u8> {
        self.export_for(true)
    }

    fn export_for(&self, for_go_tools: bool) -> Vec<u8> {
        let program = self.program();
        let body = |func: FuncId| {
            let decl = self.package.funcs.iter().find(|decl| decl.id == func)?;
            decl.body.as_ref().filter(|body| !body.root().pragmas.contains(Pragmas::NOINLINE))
        };
        let header = tuco_platform::Configuration::default().header_line();
        let summary = &|_| summary();
        let exports = Exports {
            hidden: &[],
            header: &header,
            files: &self.files,
            decls: &self.decls,
            summary,
            body: &body,
            has_init_task: true,
            is_shallow: false,
            has_narrow_fingerprint: false,
            for_go_tools,
            version: 2,
        };
        tuco_export::write(program, &self.importer, &exports).pkgdef
    }

    fn lookup(&self, path: &str, name: &str) -> Option<ObjectId> {
        self.types.lookup(
            self.types.package_at(self.types.names.intern(path)),
            self.types.names.intern(name),
        )
    }

    /// All that is known about an object, own or imported.
    fn describe(&self, object: ObjectId) -> String {
        let (types, program) = (&self.types, self.program());
        let pos = types.object(object).pos;
        let ty = types.display(types.spelled_definition(object).unwrap());
        let (name, value, pragmas) =
            (types.object_name(object), types.value_of(object), program.linkage(object).pragmas);
        let mut text =
            format!("{name} {}:{} {ty} {value:?} {pragmas:?}\n", pos.line(), pos.column());
        for &param in types.type_params(object) {
            text += &format!(
                "{} {}\n",
                types.display(param),
                types.display(types.spelled_constraint(param).unwrap())
            );
        }
        let func = self.funcs.intern(FuncKey::Declared(object, Box::default()));
        let own = self
            .package
            .funcs
            .iter()
            .find(|decl| decl.id == func)
            .and_then(|decl| decl.body.clone());
        if let Some(body) =
            own.filter(|_| pragmas.is_empty()).or_else(|| self.importer.body(&program, object))
        {
            tuco_ir::verify(&program, &body).unwrap();
            text += &format!("{:#}", body.display(&program, func)).replace("base.", "");
        }
        types
            .declared_methods(object)
            .iter()
            .fold(text, |text, &method| text + &self.describe(method))
    }
}

fn summary() -> Summary {
    let extent = Some(tuco_ir::Extent { size: 200, has_loop: true, called_params: 2 });
    Summary {
        inline_cost: Some(300),
        extent,
        hot_size: Some(400),
        is_abi0: true,
        leaks: [0, u64::MAX].into(),
    }
}

fn open(pkgdef: &[u8]) -> Result<ExportData, OpenError> {
    ExportData::from_pkgdef(Arc::new(pkgdef.to_vec()))
}

fn export_base(source: &str) -> Vec<u8> {
    Compilation::new(BASE_PATH, source, &[]).export()
}

#[test]
fn an_importer_sees_what_was_declared() {
    let base = Compilation::new(BASE_PATH, BASE, &[]);
    let user = Compilation::new("user", USER, &base.export());
    let mut found = 0;
    for &object in &base.objects {
        let Some(imported) = user.lookup(BASE_PATH, base.types.object_name(object)) else {
            continue;
        };
        assert_eq!(user.describe(imported), base.describe(object));
        found += 1;
    }
    assert_eq!(found, user.types.package_members(user.package.imports[0]).len());
    assert_eq!(found, 20);
    assert_eq!(user.lookup(BASE_PATH, "unreached"), None);
    assert_eq!(
        user.importer.summary(&user.program(), user.lookup(BASE_PATH, "Opaque").unwrap()),
        summary()
    );
}

#[test]
fn indirect_declarations_arrive_with_their_bodies() {
    let base = Compilation::new(BASE_PATH, BASE, &[]);
    let user = Compilation::new("user", USER, &base.export());
    let top =
        Compilation::new("top", "package top; import \"user\"; var Use = user.Use", &user.export());
    let types = &top.types;
    let list = types.elem(types.signature(types.type_of(top.objects[0])).params[0]);
    assert_eq!(
        top.describe(types.named(list).unwrap().object),
        base.describe(base.lookup(BASE_PATH, "List").unwrap())
    );
}

#[test]
fn the_interface_hash_follows_only_what_importers_use() {
    let hash = |source: &str| open(&export_base(source)).unwrap().interface_hash();
    let same = |from, to| {
        assert!(BASE.contains(from));
        hash(&BASE.replace(from, to)) == hash(BASE)
    };
    assert!(same("return unreached", "return 1"));
    assert!(same("//go:noinline", "\n\nfunc helper() {}\n//go:noinline"));
    assert!(same("func Sum", "\nfunc Sum"));
    assert!(!same("v * 2", "v *\n2"));
    assert!(!same("v * 2", "v * 3"));
    assert!(!same("`json:\"-\"`", ""));
}

#[test]
fn a_body_with_a_line_directive_changes_when_it_moves() {
    let hash = |gap: &str| {
        let source = format!("package base\n{gap}func F() int {{\n//line other.y:9\nreturn 1 }}");
        open(&export_base(&source)).unwrap().interface_hash()
    };
    assert_ne!(hash(""), hash("\n"));
}

#[test]
fn the_answers_follow_only_what_was_read() {
    let base = "package base\nconst Used, Unused = 1, 2\n";
    let notices = |user: &str, edited: &str| {
        let reads = Compilation::new("user", user, &export_base(base)).importer.reads();
        let answers = |source| reads.answers([&open(&export_base(source)).unwrap()]).unwrap();
        answers(base) != answers(edited)
    };

    let user = format!("package user; import {BASE_PATH:?}; const C = base.Used");
    assert!(notices(&user, &base.replace('1', "3")));
    assert!(notices(&user, &base.replace("Used", "Gone")));
    assert!(!notices(&user, &base.replace('2', "3")));
    assert!(!notices(&user, &format!("{base}const C = 3")));

    // Here the new name would collide.
    let user = format!("package user; import . {BASE_PATH:?}; const C = Used");
    assert!(notices(&user, &format!("{base}const C = 3")));
}

#[test]
fn the_positions_for_go_tools_are_outside_the_interface_hash() {
    let hash = |source: &str, for_go_tools| {
        open(&Compilation::new(BASE_PATH, source, &[]).export_for(for_go_tools))
            .unwrap()
            .interface_hash()
    };
    let source = "package base; type a = T; type T struct{ X, Y func(n int) }\n//go:noinline\nfunc (t a) M() {}";
    assert_eq!(hash(source, true), hash(source, false));
    assert_eq!(hash(&source.replace("X, ", "X,\n"), true), hash(source, true));
}

#[test]
fn foreign_and_damaged_data_is_refused() {
    let good = export_base("package base; func F() int { return 1 }");
    let mark = good.windows(13).position(|window| window == b"tuco export 5").unwrap();
    let changed = |at: usize, byte: u8| open(&[&good[..at], &[byte], &good[at + 1..]].concat());
    assert_eq!(changed(mark, b'x').err(), Some(OpenError::FromGc));
    assert_eq!(changed(mark + 12, b'0').err(), Some(OpenError::OtherFormat("export 0".into())));
    assert_eq!(ExportData::from_archive(Arc::new(b"!<arch>\n")).err(), Some(OpenError::NotPackage));

    let size_end = good.len() - 12;
    let table_size = u32::from_le_bytes(good[size_end - 4..size_end].try_into().unwrap()) as usize;
    for (at, byte) in good[..size_end].iter().enumerate().skip(size_end - 4 - table_size) {
        assert_eq!(changed(at, !byte).err(), Some(OpenError::Corrupt), "byte {at}");
    }
    assert!((0..good.len()).all(|len| open(&good[..len]).is_err()));
}

#[test]
fn go_vet_reads_the_types() {
    let check = "our export data, read by the official vet";
    let Some(vet) = tuco_testkit::official("pkg/tool/linux_amd64/vet", check) else { return };
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        std::fs::write(dir.path().join(name), bytes).unwrap();
        dir.path().join(name)
    };
    let archive = write("base.a", &tuco_pack::package_archive(&export_base(BASE), &[]));
    let run = |source: &str| {
        let config = serde_json::json!({
            "Compiler": "gc", "ImportPath": "user", "GoFiles": [write("user.go", source.as_bytes())],
            "ImportMap": { BASE_PATH: BASE_PATH }, "PackageFile": { BASE_PATH: archive },
            "VetxOutput": dir.path().join("vet.out"),
        });
        let output = Command::new(&vet)
            .arg(write("vet.cfg", config.to_string().as_bytes()))
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(run(USER), "");
    let complaint = run(&format!("{USER}var _ = base.Sum([]string{{}})"));
    assert!(complaint.contains("string does not satisfy base.Number"), "{complaint}");
}
