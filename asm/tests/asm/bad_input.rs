//! Broken and outsized input must get an error, and never a panic or a hang.

use std::fmt::Write;
use std::path::Path;

use crate::{files_in, run_source};

#[track_caller]
fn assert_refused(source: &str, error: &str) {
    let outcome = run_source(source, &[]);
    assert!(
        outcome.written.is_none() && outcome.printed.contains(error),
        "want {error:?}, got {}",
        outcome.printed
    );
}

#[test]
fn preprocessor_errors() {
    for (source, error) in [
        ("#define A A\nA", "x.s:2: recursive macro invocation: A"),
        ("#define A(x) B(x)\n#define B(x) A(x) 1\nA(1)", "x.s:3: recursive macro invocation"),
        ("#include \"x.s\"\n", "x.s:1: #include nested more than 100 deep"),
        ("#include \"none.h\"\n", "x.s:1: #include: cannot find none.h"),
        ("#include \".\"\n", "cannot find"),
        ("#define A\n#define A\n", "x.s:2: redefinition of macro: A"),
        ("#define A(x, x)\n", "duplicate argument x"),
        ("#define A(x) x\nA(1, 2)\n", "wrong arg count for macro A"),
        ("#define A(x) x\nA(1\n", "unterminated arg list"),
        ("#ifdef A\n", "unclosed #ifdef"),
        ("#endif\n", "unmatched #endif"),
        ("#if 1\n", "unexpected token after '#': if"),
        ("RET #define A\n", "'#' must be first item on line"),
        ("/* open", "comment not terminated"),
        ("DATA x(SB)/1, $\"a\n", "literal not terminated"),
        ("GLOBL x(SB), $1\n//go:build linux\n", "x.s:2: misplaced //go:build comment"),
        ("#line 70 \"other.s\"\nFROB\n", "other.s:70: unrecognized instruction"),
    ] {
        assert_refused(source, error);
    }
}

#[test]
fn limits() {
    let mut doubling = String::from("#define M0\n");
    (0..60).for_each(|n| writeln!(doubling, "#define M{} M{n} M{n}", n + 1).unwrap());
    assert_refused(&(doubling + "M60\n"), "expand to more than 10000000 tokens");
    assert_refused(
        &format!("TEXT f(SB), $0\nBYTE ${}1", "(-".repeat(100_000)),
        "nested more than 500 deep",
    );
}

/// Each jump is out of reach only once the next has grown, which would take one pass for each.
#[test]
fn chain_of_growing_jumps_settles() {
    let fill = |quads| "QUAD $0;".repeat(quads);
    let mut source = String::from("TEXT f(SB), $0\n");
    (1..5_000).for_each(|n| {
        writeln!(source, "JMP l{n}; {}\nl{}: {}", fill(1), n - 1, fill(13) + "LONG $0; BYTE $0")
            .unwrap()
    });
    source += &format!("{}\nl4999: RET", fill(2));
    let listing = run_source(source, &["-S"]).printed;
    let size = 4_999 * (5 + 117) + 16 + 1;
    assert!(
        listing.starts_with(&format!("f STEXT nosplit asm size={size} ")),
        "{}",
        &listing[..100]
    );
}

#[test]
fn mutated_sources_never_panic() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let read_all = |dir: std::path::PathBuf| {
        files_in(&dir).into_iter().map(move |file| std::fs::read(dir.join(file)).unwrap())
    };
    let seeds: Vec<Vec<u8>> = ["encodings", "errors"]
        .into_iter()
        .flat_map(|folder| read_all(tests.join(folder)))
        .collect();
    let pieces: Vec<&str> = "( ) [ ] , ; : $ * - + / < > <> << . # \\ \n \" ' · 0x 1e 0x1p 1.5 2147483647 -2147483648 \
        9223372036854775807 0x8000000000000000 SB FP SP PC TLS AX AH X17 Z3 K1 FS CR8 [Z28-Z31] (X1*8) x(SB) .BCST .Z \
        TEXT DATA GLOBL PCDATA FUNCDATA PCALIGN ADJSP RET CALL JMP NOP VPGATHERDD V4FMADDPS"
        .split(' ')
        .collect();
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |limit: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let rounds = std::env::var("TUCO_FUZZ_ROUNDS").map_or(2_000, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for round in 0..rounds {
        let mut source = seeds[below(seeds.len())].clone();
        for _ in 0..=below(8) {
            let start = below(source.len() + 1);
            let end = source.len().min(start + below(2) * below(6));
            let replacement = match below(8) {
                0 => vec![below(256) as u8],
                1 => source[below(start + 1)..start].iter().copied().take(40).collect(),
                2..5 => format!(" {} ", pieces[below(pieces.len())]).into(),
                _ => pieces[below(pieces.len())].into(),
            };
            source.splice(start..end, replacement);
        }
        let outcome =
            run_source(&source, &["-e", if round % 8 == 0 { "-gensymabis" } else { "-S" }]);
        assert!(
            outcome.written.is_some() || outcome.printed.contains("assembly of x.s failed"),
            "{}",
            outcome.printed
        );
        accepted += usize::from(outcome.written.is_some());
    }
    assert!(accepted > 0 && accepted < rounds);
}
