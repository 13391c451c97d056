//! The flags, and what they print and write.

use crate::{run, run_source};

const SAMPLE: &str = "\
DATA table<>+0(SB)/8, $·f+1(SB)
DATA table<>+8(SB)/4, $0x1.8p-1
DATA table<>+12(SB)/4, $\"hi\"
GLOBL table<>(SB), 8, $24
GLOBL ·zeros(SB), 16|2, $64

TEXT ·f(SB), $136-16
	FUNCDATA $1, no_pointers_stackmap(SB)
	MOVQ x+8(FP), AX
loop:
	CMPQ table<>+8(SB), $VALUE
	ADDSD $1.5, X0
	VPADDQ.BCST.Z 8(AX)(BX*2), Z1, K1, Z2
	CALL math∕bits·g(SB)
	CALL \"a.(*T).M\"(SB)
	JNE loop
	RET
";

#[test]
fn listing() {
    insta::assert_snapshot!(
        run_source(SAMPLE, &["-S", "-p", "example.com/a.b", "-D", "VALUE=3"]).printed
    );
}

#[test]
fn symabis_needs_no_headers() {
    let source = format!(
        "{SAMPLE}TEXT ·h<ABIInternal>(SB), NOSPLIT, $const_size\n\tMOVQ $·v+offset(SB), g_m(AX)\n"
    );
    let text =
        String::from_utf8(run_source(source, &["-gensymabis", "-p", "runtime"]).written.unwrap())
            .unwrap();
    let expected = "ref runtime.f ABI0\nref runtime.zeros ABI0\ndef runtime.f ABI0\nref no_pointers_stackmap ABI0\n\
        ref math/bits.g ABI0\nref a.(*T).M ABI0\ndef runtime.h ABIInternal\n";
    assert_eq!(text, expected);
}

#[test]
fn line_endings_and_byte_order_mark_change_nothing() {
    let source = "#define TWO BYTE $1; \\\n\tBYTE $2\nTEXT f(SB), $0\n\tTWO // note\n\tRET\n";
    let expected = run_source(source, &[]).written.unwrap();
    for variant in [format!("\u{feff}{}", source.replace('\n', "\r\n")), source.trim_end().into()] {
        assert_eq!(run_source(variant, &[]).written.unwrap(), expected);
    }
}

#[test]
fn includes_are_found_beside_the_file_and_then_by_flag() {
    let dir = tempfile::tempdir().unwrap();
    let files = [
        ("my src/x.s", "#include \"a.h\"\n#include \"b.h\"\nTEXT f(SB), $0\nBYTE $A+B\n"),
        ("my src/a.h", "#define A 1"),
        ("包含/a.h", "#define A 2"),
        ("包含/b.h", "#define B 64"),
    ];
    for (name, text) in files {
        std::fs::create_dir_all(dir.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    assert!(run(dir.path(), &["-S", "-I", "包含", "my src/x.s"]).printed.contains("BYTE\t$65"));
}

#[test]
fn retpolines() {
    assert!(
        run_source("TEXT f(SB), $0\nJMP BX", &["-S", "-spectre=ret"])
            .printed
            .contains("R_CALL runtime.retpolineBX+0")
    );
}

#[test]
fn errors_stop_at_ten() {
    let source = "FROB\n".repeat(30);
    let printed = run_source(&source, &[]).printed;
    assert!(
        printed.ends_with("x.s:11: too many errors\nasm: assembly of x.s failed\n"),
        "{printed}"
    );
    assert_eq!(run_source(&source, &["-e"]).printed.lines().count(), 31);
}

#[test]
fn missing_features_are_named() {
    assert!(run_source("", &["-linkshared"]).printed.contains("against shared libraries"));
    assert!(
        run_source("", &["-d=maymorestack=f"])
            .printed
            .contains("-d=maymorestack=f is not supported")
    );
}

/// In a shared library only the loader knows where `g` is, and linkers know just these sequences.
#[test]
fn shared_code_loads_the_offset_of_g() {
    let source = "TEXT ·f(SB), 4, $0\n\tMOVQ TLS, CX\n\tMOVQ AX, 0(CX)(TLS*1)\n\tMOVQ (TLS), R14\n";
    let listing = run_source(source, &["-S", "-shared", "-p", "p"]).printed;
    insta::assert_snapshot!(listing);
}

#[test]
fn a_plugin_loads_the_addresses_of_globals() {
    let assemble = |body: &str| {
        let source = format!("TEXT ·f(SB), 4, $0\n{}\n", body.replace("; ", "\n"));
        run_source(source, &["-S", "-dynlink", "-p", "p"]).printed
    };
    let accesses = "LEAQ ·v+8(SB), AX; LOCK; ADDQ BX, ·v(SB); MOVQ own<>(SB), R15; MOVQ R15, CX";
    insta::assert_snapshot!(assemble(&format!("{accesses}; CALL ·g(SB)")));

    for (body, line) in
        [("MOVQ R15, ·v(SB)", 2), ("again: INCQ R15; CMPQ ·v(SB), $0; JNE again; RET", 2)]
    {
        let printed = assemble(body);
        assert!(printed.contains(&format!("x.s:{line}: ")), "{printed}");
        assert!(printed.contains("overwrites R15"), "{printed}");
    }
}
