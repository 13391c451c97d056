//! Programs and files that the linker must refuse.

use tuco_obj::{Abi, ObjectFlags, Reloc, RelocKind, SymFlags, SymKind};

use crate::builder::{Package, Step, Workspace, damage, program_with_methods};

/// Links the sample program after `change`, and returns the error.
fn refusal(flags: &str, change: impl FnOnce(&mut Package, &mut Package)) -> String {
    let [mut main, mut lib] = program_with_methods();
    change(&mut main, &mut lib);
    let workspace = Workspace::new(&[main, lib]);
    let error = workspace.link(flags).unwrap_err();
    assert_eq!(
        std::fs::read_dir(workspace.context.dir()).unwrap().count(),
        3,
        "output was left behind"
    );
    error
}

fn replace_main(main: &mut Package, steps: &[Step<'_>]) {
    main.definitions.remove(0);
    main.function("main.main", steps);
}

#[test]
fn undefined_symbols() {
    let error = refusal("", |main, lib| {
        lib.function_with_frame(lib.symbols.named("lib.asm", Abi::Abi0), 0, &[]);
        replace_main(main, &["lib.missing", "lib.inlined", "lib.asm"].map(Step::Call));
    });
    let expected =
        "main.main: relocation target lib.asm not defined for ABIInternal (but is defined for ABI0)
main.main: relocation target lib.inlined not defined (it exists only inlined)
main.main: relocation target lib.missing not defined";
    assert_eq!(error, expected);
    assert_eq!(
        refusal("", |main, _| _ = main.definitions.remove(0)),
        "function main is undeclared in the main package"
    );
    assert_eq!(refusal("-E start", |_, _| {}), "missing entry symbol \"start\"");
}

#[test]
fn code_for_tucos_runtime_with_another() {
    let error = refusal("", |_, lib| lib.flags |= ObjectFlags::TUCO_RUNTIME);
    assert_eq!(error, "lib was compiled with -tucoruntime, but package runtime was not");
}

#[test]
fn conflicting_definitions() {
    let error = refusal("", |main, _| {
        main.data("lib.three", SymKind::Rodata, &[1, 2]).flags = SymFlags::LINKNAME
    });
    let expected = "from main (type SRODATA size 2) and lib (type SNOPTRDATA size 1)";
    assert_eq!(error, format!("duplicated definition of symbol lib.three, {expected}"));
}

#[test]
fn linknames_into_the_standard_library() {
    let reach = |name, opened| {
        let [mut main, mut lib] = program_with_methods();
        lib.flags = ObjectFlags::STD;
        lib.function(name, &[]).flags.set(SymFlags::LINKNAME, opened);
        main.symbols.mark(main.symbols.func(name), SymFlags::LINKNAME);
        replace_main(&mut main, &[Step::Call(name)]);
        Workspace::new(&[main, lib])
    };
    assert_eq!(
        reach("lib.private", false).link("").unwrap_err(),
        "main: invalid reference to lib.private"
    );
    assert_eq!(
        reach("runtime.newcoro", true).link("").unwrap_err(),
        "main: invalid reference to runtime.newcoro"
    );
    assert_eq!(reach("lib.opened", true).link(""), Ok(String::new()));
    assert_eq!(reach("lib.private", false).link("-checklinkname=0"), Ok(String::new()));
}

#[test]
fn nosplit_chains() {
    let chain = |frame, last: &[Step<'_>]| {
        let [mut main, mut lib] = program_with_methods();
        lib.function_with_frame(lib.symbols.func("lib.f"), 400, &[Step::Call("lib.g")]).flags =
            SymFlags::NOSPLIT;
        lib.function_with_frame(lib.symbols.func("lib.g"), frame, last).flags = SymFlags::NOSPLIT;
        replace_main(&mut main, &[Step::Call("lib.f")]);
        Workspace::new(&[main, lib]).link("")
    };
    assert_eq!(chain(384, &[]), Ok(String::new()));
    let expected = "lib.f: nosplit stack over 792 byte limit
lib.f<1>
    grows 408 bytes, calls lib.g<1>
        grows 392 bytes
        8 bytes over limit";
    assert_eq!(chain(392, &[]).unwrap_err(), expected);
    assert!(
        chain(376, &[Step::Call("lib.T.unused")]).unwrap_err().ends_with(" 8 bytes over limit")
    );
    assert!(chain(0, &[Step::Call("lib.f")]).unwrap_err().ends_with(" infinite cycle"));
}

#[test]
fn packages_that_do_not_belong_together() {
    assert_eq!(
        refusal("", |_, lib| lib.pkgdef = "\n$$B\n"),
        "cannot mix compilers: main (main.a) was compiled by tuco, but lib (lib.a) by gc"
    );
    let other_level = refusal("", |_, lib| lib.header_line = lib.header_line.replace("=v1", "=v3"));
    assert!(other_level.starts_with("lib.a: linked object header mismatch"), "{other_level}");
    let other_release =
        refusal("", |main, _| main.header_line = main.header_line.replace("go1.26.3", "go1.25.0"));
    assert!(
        other_release.starts_with("main.a: cannot link objects with header"),
        "{other_release}"
    );
    assert!(
        refusal("", |main, _| main.imports[0].fingerprint[0] = 1)
            .starts_with("fingerprint mismatch: lib has 0")
    );
    assert_eq!(
        refusal("", |main, _| main.imports[0].path = "gone".into()),
        "cannot find package gone, which main imports"
    );
}

#[test]
fn variables() {
    let untyped = refusal("", |main, _| main.definitions[1].go_type = None);
    assert_eq!(untyped, "missing Go type information for global symbol main.text: size 16");
    let not_strings = refusal("-X main.text=x -X lib.three=x", |main, lib| {
        main.definitions[1].go_type = Some(main.symbols.data("type:lib.T"));
        lib.definitions.last_mut().unwrap().go_type = Some(lib.symbols.data("type:lib.I"));
    });
    let expected = "lib.three: cannot set with -X: not a var of type string (type:lib.I)
main.text: cannot set with -X: not a var of type string (type:lib.T)";
    assert_eq!(not_strings, expected);
    let huge = refusal("", |main, _| {
        ["a", "b"]
            .into_iter()
            .for_each(|name| main.data(name, SymKind::NoptrBss, &[]).size = 1 << 30);
        replace_main(main, &["a", "b"].map(Step::AddByte));
    });
    assert_eq!(huge, "too much data in section .noptrbss (over 2000000000 bytes)");
}

#[test]
fn addresses_past_2_gib() {
    let sum_of_sections = refusal("", |main, _| {
        main.data("a", SymKind::NoptrBss, &[]).size = 1_200_000_000;
        let string = main.symbols.data("type:string");
        let pointers = main.data("b", SymKind::Bss, &[]);
        pointers.size = 1_000_000_000;
        pointers.go_type = Some(string);
        replace_main(
            main,
            &[
                Step::AddByte("b"),
                Step::Mark(Reloc::marker(RelocKind::Keep, main.symbols.data("a"), 0)),
            ],
        );
    });
    assert!(
        sum_of_sections.ends_with("below 2 GiB; the largest symbol is a (1200000000 bytes)"),
        "{sum_of_sections}"
    );

    for kind in [RelocKind::Addr, RelocKind::PcRel, RelocKind::Call] {
        let far = refusal("", |main, _| {
            let reloc = Reloc::new(kind, 2, 4, main.symbols.data("lib.three"), i32::MAX.into());
            main.definitions[0].relocs[0] = reloc;
        });
        assert!(far.contains("main.main: relocation at 2 is too big for 4 bytes"), "{far}");
    }
}

#[test]
fn unsupported_modes() {
    assert_eq!(
        refusal("-buildmode=shared", |_, _| {}),
        "-buildmode=shared is not supported by tuco"
    );
    assert_eq!(
        refusal("-msan", |_, _| {}),
        "the memory sanitizer (-msan) is not supported by tuco"
    );
}

/// Damage may go unnoticed, since much of an archive is never read, but it must not cause a panic
/// or a hang.
#[test]
fn damaged_archives() {
    const ROUNDS: usize = 2000;
    let packages = program_with_methods();
    let workspace = Workspace::new(&packages);
    let mut refused = 0;
    for package in &packages {
        let (file, intact) =
            (workspace.context.path(format!("{}.a", package.path)), package.archive());
        for seed in 0..ROUNDS {
            let damaged = damage(&intact, seed as u64);
            std::fs::remove_file(&file).and_then(|()| std::fs::write(&file, damaged)).unwrap();
            refused += usize::from(
                workspace.link("-X main.text=x -dumpdep -sizes -debugnosplit").is_err(),
            );
            _ = std::fs::remove_file(workspace.context.path("a.out"));
        }
        std::fs::write(&file, intact).unwrap();
    }
    assert!(refused > ROUNDS, "only {refused} damaged archives were refused");
}
