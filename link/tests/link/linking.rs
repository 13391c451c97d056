//! Which definitions are chosen, which are kept, and what the linker says about that.

use object::{Object, ObjectSymbol};
use tuco_obj::{Definition, SymFlags, SymKind};

use crate::builder::{Package, Step, Workspace, program_with_methods};

fn symbols_starting(workspace: &Workspace, prefix: &str) -> Vec<String> {
    let bytes = workspace.context.read("a.out").unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    file.symbols()
        .map(|symbol| symbol.name().unwrap().to_owned())
        .filter(|name| name.starts_with(prefix))
        .collect()
}

#[test]
fn the_strongest_definition_wins() {
    let mut lib = Package::new("lib", &[]);
    lib.data("lib.declared", SymKind::NoptrBss, &[]).size = 64;
    lib.data("copy", SymKind::Rodata, &[100]).flags = SymFlags::DUPOK;
    lib.data("equal", SymKind::Rodata, &[4]).flags = SymFlags::DUPOK;
    lib.define(Definition::inlined_only(lib.symbols.func("lib.instance"), Default::default(), 1));
    let mut main = Package::new("main", &["lib"]);
    main.data("lib.declared", SymKind::NoptrData, &[1]).flags = SymFlags::LINKNAME;
    main.data("copy", SymKind::Rodata, &[2, 0]).flags = SymFlags::DUPOK;
    main.data("equal", SymKind::Rodata, &[100]).flags = SymFlags::DUPOK;
    main.function("lib.instance", &["lib.declared", "copy", "equal"].map(Step::AddByte)).flags =
        SymFlags::DUPOK;
    main.function("main.main", &[Step::Call("lib.instance")]);
    let workspace = Workspace::new(&[main, lib]);
    assert_eq!(workspace.exit_status(), 1 + 2 + 4);

    let bytes = workspace.context.read("a.out").unwrap();
    assert_eq!(
        object::File::parse(&*bytes).unwrap().symbol_by_name("lib.declared").unwrap().size(),
        64
    );
    let differences = workspace.link("-strictdups=2").unwrap_err();
    assert_eq!(
        differences.lines().last(),
        Some("duplicate symbol equal differs between lib and main")
    );
}

#[test]
fn only_methods_that_may_be_called_are_kept() {
    let [mut main, lib] = program_with_methods();
    let workspace = Workspace::new(&program_with_methods());
    assert_eq!(workspace.exit_status(), 3);
    assert_eq!(
        symbols_starting(&workspace, "lib."),
        ["lib.T.called", "lib.T.named", "lib..inittask", "lib.three"]
    );

    main.definitions[0].flags = SymFlags::REFLECT_METHOD;
    let workspace = Workspace::new(&[main, lib]);
    workspace.link("").unwrap();
    assert_eq!(
        symbols_starting(&workspace, "lib.T"),
        ["lib.T.called", "lib.T.named", "lib.T.Exported"]
    );
}

#[test]
fn why_gives_the_chain_to_the_entry() {
    let workspace = Workspace::new(&program_with_methods());
    let expected = "lib.T.called
  may be called through an interface, as a method of type:lib.T
  is used by main.main
  is used by _rt0_amd64_linux
  is where the program starts
lib.T.unused is not in the executable: nothing live refers to it, or every call was inlined
";
    assert_eq!(workspace.link("-why lib.T.called -why lib.T.unused").unwrap(), expected);
    assert_eq!(
        workspace.link("-why lib.typo").unwrap_err(),
        "-why: no package has a symbol named lib.typo"
    );
    assert!(workspace.link("-dumpdep").unwrap().contains("\nmain.main -> lib.three\n"));
}

#[test]
fn sizes_add_up() {
    let report = Workspace::new(&program_with_methods()).link("-sizes").unwrap();
    let row = |line: &str| {
        line.split_whitespace().take(6).map(|size| size.parse().unwrap()).collect::<Vec<u64>>()
    };
    let mut rows: Vec<_> = report.lines().skip(1).map(row).collect();
    let total = rows.pop().unwrap();
    assert_eq!(
        (0..6).map(|column| rows.iter().map(|row| row[column]).sum()).collect::<Vec<u64>>(),
        total
    );
    let lib = row(report.lines().find(|line| line.ends_with("  lib")).unwrap());
    assert_eq!((lib[1], lib[4]), (2, 17), "two one-byte methods; an init task and a byte");
}

#[test]
fn stripping_leaves_no_symbols() {
    let workspace = Workspace::new(&program_with_methods());
    workspace.link("-s -buildid a/b -B 0x0102").unwrap();
    assert!(symbols_starting(&workspace, "").is_empty());
    let bytes = workspace.context.read("a.out").unwrap();
    assert_eq!(object::File::parse(&*bytes).unwrap().build_id().unwrap(), Some(&[1, 2][..]));
}

#[test]
fn a_pipe_gets_the_same_bytes_as_a_file() {
    let workspace = Workspace::new(&program_with_methods());
    workspace.link("").unwrap();
    let mut linker = std::process::Command::new(env!("CARGO_BIN_EXE_link"));
    // The executable would record it, and the workspace has none.
    linker.env_remove("GOROOT");
    let piped = linker
        .args(["-L", ".", "-o", "/dev/stdout", "main.a"])
        .current_dir(workspace.context.dir())
        .output();
    assert!(piped.unwrap().stdout == workspace.context.read("a.out").unwrap());
}
