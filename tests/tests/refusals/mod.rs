//! Programs that pass the type checker's rules, but that must be refused with a position.

use std::fmt::Write;
use std::fs;

use tuco_tests::Finished;

use crate::toolchain;

fn assert_refused(source: &str, wanted: &str) {
    let toolchain = toolchain();
    fs::write(toolchain.scratch().join("p.go"), format!("package p\n{source}")).unwrap();
    let result = Finished::expect(
        &mut toolchain.go(toolchain.scratch(), ["tool", "compile", "-p", "p", "p.go"]),
    );
    let printed = result.expect_err("it was accepted");
    assert!(printed.contains(wanted) && !printed.contains("internal"), "{printed}");
}

#[test]
fn structs_and_arrays_cannot_be_printed() {
    for ty in ["struct{}", "struct{ a, b int }", "[9]string", "[1]int"] {
        assert_refused(&format!("func f(x {ty}) {{ println(1, x) }}"), "p.go:2:");
        assert_refused(
            &format!("func p[T any](x T) {{ print(x) }}\nvar F = p[{ty}]"),
            "illegal types for operand: print",
        );
    }
}

#[test]
fn an_instance_may_not_make_a_type_that_is_refused_when_written_out() {
    assert_refused(
        "func f[T any]() any { return make(chan T) }\nvar F = f[[1 << 16]byte]",
        "element type too large",
    );
    assert_refused(
        "func f[T any]() any { return new([1 << 30]T) }\nvar F = f[[1 << 30]int]",
        "larger than address space",
    );
}

/// Each of 40 types mentions two instances of the next.
#[test]
fn exponentially_many_types_are_refused() {
    for parts in [
        "interface{ a() interface{ NEXT[[]E] }; b() interface{ NEXT[*E] } }",
        "struct{ a NEXT[[]E]; b NEXT[*E] }",
    ] {
        let mut source = "var X any = new(T0[int])\ntype T40[E any] interface{}\n".to_owned();
        for level in 0..40 {
            writeln!(
                source,
                "type T{level}[E any] {}",
                parts.replace("NEXT", &format!("T{}", level + 1))
            )
            .unwrap();
        }
        assert_refused(&source, "instantiation limit exceeded");
    }
}
