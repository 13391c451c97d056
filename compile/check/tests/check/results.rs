//! What the checker hands on besides errors, its suggestions, and its limits.

use std::fmt::Write;

use tuco_syntax::ExprId;
use tuco_types::TypeId;

use crate::library::{Library, Outcome};

fn check(library: &Library, source: &str) -> Outcome {
    library.check("p", vec![("p.go".into(), format!("package p\n{source}").into())], None)
}

/// The errors, with any suggestions.
fn errors(source: &str) -> String {
    let (library, mut text) = (Library::new(), String::new());
    crate::with_large_stacks(|| {
        let outcome = check(&library, source);
        for error in &outcome.errors {
            writeln!(text, "{}", library.show(&outcome.files, error)).unwrap();
            error.help.iter().for_each(|help| writeln!(text, "\thelp: {help}").unwrap());
        }
    });
    text
}

#[test]
fn variables_are_initialized_in_the_order_of_the_spec() {
    let source = "
        var a, b = pair()
        var c = T.method
        var d, e = 1, a
        var f = 2
        type T int
        func (T) method() { even() }
        func even() { odd(); _ = f }
        func odd() { even() }
        func pair() (int, int) { return d, 0 }";
    let library = Library::new();
    let order = check(&library, source).checked.init_order;
    let names = order.iter().map(|step| {
        step.variables.iter().map(|&it| library.types.object_name(it)).collect::<String>()
    });
    assert_eq!(names.collect::<Vec<_>>(), ["d", "ab", "e", "f", "c"]);
}

#[test]
fn untyped_operands_get_their_final_types() {
    let library = Library::new();
    let outcome = check(
        &library,
        "type B bool\nfunc f(s uint, p *int) (int8, B, any) { return 1.0<<s + 2, p == nil, 'x' }",
    );
    let (file, facts) = (&outcome.files[0], &outcome.checked.decls[1].facts);
    let body = (facts.locals.values()[1].ident.index()..file.exprs.len()).map(ExprId::new);
    let values = body
        .filter(|&expr| file[expr].span.start as usize > file.source.text.find("return").unwrap());
    let lines: Vec<_> = values
        .map(|expr| format!("{}: {}", file.text(expr), library.types.display(facts[expr].ty)))
        .collect();
    insta::assert_snapshot!(lines.join("\n"), @r"
    1.0: int8
    s: uint
    1.0<<s: int8
    2: int8
    1.0<<s + 2: int8
    p: *int
    nil: *int
    p == nil: p.B
    'x': int32
    ");
}

#[test]
fn a_local_type_is_distinct_in_each_instance() {
    let library = Library::new();
    let outcome =
        check(&library, "func g() { type T int }\nfunc f[P any]() { type T struct{ x P } }");
    let (types, decl) = (&library.types, &outcome.checked.decls[1]);
    let (local, params) = (decl.facts.local_types[0], types.type_params(decl.objects[0]));
    let [small, large] =
        [TypeId::INT8, TypeId::STRING].map(|arg| types.subst(types.type_of(local), params, &[arg]));
    assert_eq!(
        (types.object(local).ordinal, types.size_of(small), types.size_of(large)),
        (2, 1, 16)
    );
}

#[test]
fn spellings_of_one_type_have_one_id() {
    let source = "
        type Reader interface{ Read(p []byte) (n int, err error) }
        type Bytes = []uint8
        var a map[any]interface{ Reader; Close() }
        var b map[interface{}]interface{ Close(); Read(Bytes) (int, error) }";
    let library = Library::new();
    let decls = check(&library, source).checked.decls;
    let [a, b] = [2, 3].map(|number| library.types.type_of(decls[number].objects[0]));
    assert_eq!(a, b);
    assert_eq!(
        library.types.display(a),
        "map[interface{}]interface{Close(); Read([]uint8) (int, error)}"
    );
}

#[test]
fn method_sets_follow_embedding() {
    let source = "
        type A struct{}
        func (A) b() {}
        func (*A) Z() {}
        func (A) Both() {}
        type B struct{}
        func (*B) C() {}
        func (B) Both() {}
        type T struct{ A; *B }";
    let library = Library::new();
    let decls = check(&library, source).checked.decls;
    let (types, ty) = (&library.types, library.types.type_of(decls[7].objects[0]));
    let names = |ty| {
        types.method_set(ty).iter().map(|entry| types.names.text(entry.name)).collect::<Vec<_>>()
    };
    assert_eq!((names(ty), names(types.pointer(ty))), (vec!["C", "b"], vec!["C", "Z", "b"]));
}

#[test]
fn slips_get_suggestions() {
    let source = "import \"errors\"
type point struct{ width int }
func f(length int, p point) {
	strings.Fields(lenght)
	_, _, _ = p.widht, point{wdth: 1}, errors.Jion
	var _ piont
}";
    insta::assert_snapshot!(errors(source), @r#"
    p.go:5:2: undefined: strings
    	help: add import "strings" to this file
    p.go:5:17: undefined: lenght
    	help: did you mean length?
    p.go:6:14: p.widht undefined (type point has no field or method widht)
    	help: did you mean width?
    p.go:6:27: unknown field wdth in struct literal of type point
    	help: did you mean width?
    p.go:6:44: undefined: errors.Jion
    	help: did you mean Join?
    p.go:7:8: undefined: piont
    	help: did you mean point?
    "#);
}

#[test]
fn packages_of_one_name_are_told_apart() {
    let library = Library::new();
    let source = |text: &str| vec![("p.go".into(), text.into())];
    library.check("one/a", source("package a; type X int; var V X"), None);
    library.check("two/a", source("package a; type X int"), None);
    library.check("b", source(r#"package b; import "two/a"; var V a.X"#), None);
    let outcome = library.check(
        "p",
        source(r#"package p; import ("one/a"; "b"); func f() { b.V = a.V }"#),
        None,
    );
    insta::assert_snapshot!(outcome.errors[0].message, @r#"cannot use a.V (variable of int type "one/a".X) as "two/a".X value in assignment"#);
}

/// `count` declarations, each made by `step` from its own number and the next, and then `last`.
fn chain(count: usize, step: fn(usize, usize) -> String, last: &str) -> String {
    (0..count).map(|number| step(number, number + 1) + "\n").collect::<String>() + last
}

#[test]
fn explosive_input_is_refused() {
    let nested_calls = format!(
        "func f[T any](T) (_ struct{{ a, b T }}) {{ return }}\nvar _ = {}0{}",
        "f(".repeat(80),
        ")".repeat(80)
    );
    let doubling_alias_use =
        "type A80[T any] = []T\nfunc f[T any](A0[T]) {}\nfunc g() { f(A0[int]{}) }";
    let cases = [
        (
            chain(80, |a, b| format!("type A{a} = struct{{ x, y A{b} }}"), "type A80 = int"),
            "type is too complex",
        ),
        (nested_calls, "type is too complex"),
        (
            chain(
                80,
                |a, b| format!("type A{a}[T any] = struct{{ x, y A{b}[T] }}"),
                doubling_alias_use,
            ),
            "type is too complex",
        ),
        (
            chain(80, |a, b| format!("const s{a} = s{b} + s{b}"), "const s80 = `a`"),
            "constant string is longer than",
        ),
        (
            chain(80, |a, b| format!("const c{a} = c{b} * c{b}"), "const c80 = 3"),
            "constant multiplication overflow",
        ),
        (
            chain(80, |a, b| format!("const c{a} = c{b} * c{b}"), "const c80 = 3.1"),
            "constant result is not representable",
        ),
        (
            chain(30_000, |a, b| format!("const c{a} = c{b}"), "const c30000 = 0"),
            "chain of declarations",
        ),
    ];
    for (source, expected) in cases {
        let found = errors(&source);
        assert!(found.contains(expected), "expected {expected}, found {found}");
    }
}

#[test]
fn large_valid_input_is_accepted() {
    let sources = [
        chain(
            80,
            |a, b| format!("type T{a} struct{{ x, y *T{b}; z, w [0]T{b} }}"),
            "type T80 int\nvar _ = T0{} == T0{}",
        ),
        chain(
            80,
            |a, b| format!("type I{a} interface{{ I{b}; I{b} }}"),
            "type I80 interface{ m() }\nvar _ I0 = I1(nil)",
        ),
        format!("const s = `a`{}\nvar _ [len(s) - 50_001]int", " + `b`".repeat(50_000)),
    ];
    sources.iter().for_each(|source| assert_eq!(errors(source), ""));
}
