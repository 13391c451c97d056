//! What the writer writes, the reader reads.

use tuco_obj::format::AuxKind;
use tuco_obj::read::{FuncInfo, ObjectFile, ReadError};
use tuco_obj::{
    ContentKind, Definition, Function, InlinedCall, ObjectHeader, PcTableBuilder, PcTableRuns,
    Reloc, SymFlags, SymKind, Symbols, WriteError, write_object,
};

fn write(
    package: &str,
    symbols: &Symbols,
    definitions: &[Definition],
) -> Result<Vec<u8>, WriteError> {
    let header_line = &tuco_platform::Configuration::default().header_line();
    write_object(
        &ObjectHeader { header_line, package, ..ObjectHeader::default() },
        symbols,
        definitions,
    )
}

fn sample(symbols: &Symbols) -> Vec<u8> {
    let (outer, inner) = (symbols.file("outer.go"), symbols.file("inner.go"));
    let mut table = PcTableBuilder::default();
    table.set(0, 7);
    let call =
        InlinedCall { parent: -1, file: outer, line: 8, callee: symbols.func("q.G"), parent_pc: 1 };
    let mut function = Definition::with_data(symbols.func("p.F"), SymKind::Text, vec![0x90; 4]);
    function.function = Some(Box::new(Function {
        args: 16,
        pcfile: vec![(0, outer), (2, inner)],
        pcline: table.finish(4, symbols),
        inline_tree: vec![call],
        ..Function::default()
    }));
    let mut variable = Definition::new(symbols.data("p.V"), SymKind::Data);
    variable.write_reloc(Reloc::addr(8, symbols.data("q.W"), -3).weak());
    variable.write_reloc(Reloc::addr(0, symbols.string(b"text"), 0));
    write("p", symbols, &[function, variable]).unwrap()
}

#[test]
fn functions_and_data_survive() {
    let bytes = sample(&Symbols::default());
    let object = ObjectFile::parse(&bytes).unwrap();
    let name = |index| object.name(object.symbol(index)).unwrap();
    let aux = |kind| {
        object.data(object.index_of(object.aux(0).find(|aux| aux.0 == kind).unwrap().1).unwrap())
    };
    assert_eq!([name(0), name(1)], [b"p.F", b"p.V"]);

    let info = FuncInfo::parse(aux(AuxKind::FuncInfo)).unwrap();
    let call = info.inline_tree().next().unwrap();
    assert_eq!(
        (info.args, call.line, name(object.index_of(call.callee).unwrap())),
        (16, 8, &b"q.G"[..])
    );
    let files = PcTableRuns::new(aux(AuxKind::PcFile), 1)
        .map(|(pcs, file)| (pcs, object.file(file as usize).unwrap()));
    assert_eq!(files.collect::<Vec<_>>(), [(0..2, &b"outer.go"[..]), (2..4, b"inner.go")]);
    assert_eq!(PcTableRuns::new(aux(AuxKind::PcLine), 1).collect::<Vec<_>>(), [(0..4, 7)]);

    let [text, outside] = object.relocs(1).iter().collect::<Vec<_>>()[..] else {
        panic!("expected two relocations")
    };
    assert_eq!(object.data(object.index_of(text.target()).unwrap()), b"text");
    assert_eq!((outside.offset(), outside.addend(), outside.is_weak()), (8, -3, true));
    assert!(object.references().contains(&object.index_of(outside.target()).unwrap()));
}

#[test]
fn bytes_do_not_depend_on_interning_order() {
    let symbols = Symbols::default();
    symbols.string(b"never used");
    symbols.data("q.W");
    symbols.string(b"text");
    symbols.file("inner.go");
    assert_eq!(sample(&symbols), sample(&Symbols::default()));
}

#[test]
fn content_that_points_to_a_file_local_symbol_is_not_shared() {
    let symbols = Symbols::default();
    let local = symbols.file_local("table", tuco_obj::Abi::Abi0);
    let pointer =
        symbols.content_with_relocs(ContentKind::ReadOnly, &[0; 8], &[Reloc::addr(0, local, 0)]);
    let mut user = Definition::new(symbols.data("p.V"), SymKind::Rodata);
    user.write_reloc(Reloc::addr(0, pointer, 0));
    let bytes = write("p", &symbols, &[Definition::new(local, SymKind::Rodata), user]).unwrap();
    assert!(ObjectFile::parse(&bytes).unwrap().hashed_definitions().is_empty());
}

#[test]
fn kinds_and_flags_follow_from_names() {
    let package = "crypto/internal/fips140/aes";
    let cases = [
        ("crypto/internal/fips140/aes.sbox", SymKind::RodataFips, SymFlags::empty()),
        ("crypto/internal/fips140/aes.F·f", SymKind::Rodata, SymFlags::empty()),
        ("type:int", SymKind::Rodata, SymFlags::GO_TYPE),
        ("type:.eqfunc8", SymKind::Rodata, SymFlags::empty()),
        ("go:itab.T,I", SymKind::Rodata, SymFlags::ITAB),
    ];
    for (name, kind, flags) in cases {
        let symbols = Symbols::default();
        let bytes =
            write(package, &symbols, &[Definition::new(symbols.data(name), SymKind::Rodata)])
                .unwrap();
        let record = ObjectFile::parse(&bytes).unwrap().symbol(0);
        assert_eq!((record.kind(), record.flags()), (Some(kind), flags), "{name}");
    }
}

#[test]
fn bad_definitions_are_refused() {
    let symbols = Symbols::default();
    let variable = Definition::new(symbols.data("p.V"), SymKind::Bss);
    assert_eq!(
        write("p", &symbols, &[variable.clone(), variable.clone()]),
        Err(WriteError::Redeclared("p.V".into()))
    );
    let error = write("p", &symbols, &[Definition { size: 1 << 31, ..variable }]).unwrap_err();
    assert_eq!(error.to_string(), "p.V: symbol too large (2147483648 bytes > 2000000000 bytes)");
}

#[test]
fn every_truncation_is_refused() {
    let bytes = sample(&Symbols::default());
    assert_eq!(ObjectFile::parse(b"text").unwrap_err(), ReadError::NotObject);
    assert!((0..bytes.len()).all(|length| ObjectFile::parse(&bytes[..length]).is_err()));
}
