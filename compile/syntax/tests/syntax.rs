//! Errors are snapshots of the files in `errors/`. Go's own source is the test of what must parse.

use std::fs;
use std::path::{Path, PathBuf};

use tuco_base::Names;
use tuco_platform::Release;
use tuco_syntax::{
    Diagnostic, File, FileId, MAX_CHAIN, MAX_COSTLY_NESTING, MAX_NESTING, Report, STACK_SIZE,
    SourceName, Span, Style,
};
use tuco_testkit::inputs;

fn parse(path: &str, text: impl Into<Vec<u8>>, names: &Names) -> (File, Vec<Diagnostic>) {
    let name = SourceName { display: names.intern(path), recorded: names.intern(path) };
    tuco_syntax::parse(
        FileId::new(0),
        name,
        text.into(),
        names,
        tuco_syntax::Options::new(Release::DEFAULT),
    )
}

fn render(file: File, errors: Vec<Diagnostic>, names: &Names, style: Style) -> String {
    let files = [file];
    let mut report = Report::new(&files, names);
    report.add(errors);
    report.render(style)
}

fn errors(path: &str, text: impl Into<Vec<u8>>) -> String {
    let names = Names::default();
    let (file, errors) = parse(path, text, &names);
    render(file, errors, &names, Style { unlimited: true, ..Style::default() })
}

fn go_files(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let expand = |path: PathBuf| match path.is_dir() {
        true if path.ends_with("testdata") => Vec::new(),
        true => go_files(&path),
        false => Vec::from_iter(
            path.extension().is_some_and(|extension| extension == "go").then_some(path),
        ),
    };
    paths.into_iter().flat_map(expand).collect()
}

#[test]
fn error_files() {
    for path in inputs("tests/errors", ".go") {
        let name = path.file_name().unwrap().to_str().unwrap();
        insta::assert_snapshot!(name, errors(name, fs::read(&path).unwrap()));
    }
}

#[test]
fn all_of_goroot_parses() {
    let paths = go_files(&tuco_tool::goroot::find().unwrap().join("src"));
    assert!(paths.len() > 4000);
    for path in paths {
        assert_eq!(errors(path.to_str().unwrap(), fs::read(&path).unwrap()), "");
    }
}

const SAMPLE: &str = "\u{feff}package p\r\n\r\ntype L[P *T | ~int,] [2]<-chan P // c\r\n\r\n\
    func (l L[_]) m(a, b int) {\r\n\tfor i := range l[1:] { a += -i * (b + 0x1p-2) }\r\n}\r\n";

#[test]
fn listings() {
    let names = Names::default();
    let (file, errors) = parse("p.go", SAMPLE, &names);
    assert_eq!(errors, []);
    insta::assert_snapshot!("tokens", tuco_syntax::dump_tokens(&file.source, &names));
    insta::assert_snapshot!("tree", tuco_syntax::dump_tree(&file, &names));
}

#[test]
fn bad_bytes() {
    insta::assert_snapshot!(errors("p.go", *b"package p\n// \xff\nvar s = \"\0\"\n\xef\xbb\xbfvar t int\n"), @r"
    p.go:2:4: invalid UTF-8 encoding
    p.go:3:10: invalid NUL character
    p.go:4:1: invalid BOM in the middle of the file
    ");
}

#[test]
fn line_directives() {
    let text = "package p\n//line a.go:10\nvar A int\nvar /*line b.go:20:5*/B, C int\nvar D int\n//line :7:1\nvar E int\n";
    let names = Names::default();
    let (file, _) = parse("p.go", text, &names);
    let place =
        |name| file.source.location(text.find(name).unwrap() as u32).display(&names).to_string();
    assert_eq!(
        ["A", "B", "C", "D", "E"].map(place),
        ["a.go:10", "b.go:20:5", "b.go:20:8", "b.go:21:5", "b.go:7:5"]
    );
}

#[test]
fn literal_values() {
    assert_eq!(*tuco_syntax::string_value(r#""a\n\xff\101\u00e9\"""#), *b"a\n\xffA\xc3\xa9\"");
    assert_eq!(*tuco_syntax::string_value("`a\r\n\\n`"), *b"a\n\\n");
    assert_eq!([r"'\''", r"'\377'", "'世'"].map(tuco_text::rune_value), [39, 255, 0x4e16]);
    assert_eq!(tuco_text::unquote(r#""a" "b""#), None);
}

#[test]
fn excerpts() {
    let (text, names) =
        ("package p\n\nfunc f() {\n\t_ = \"世界\" + nmae // \x1b[2J\n}\n", Names::default());
    let (file, _) = parse("p.go", text, &names);
    let span = |word: &str| {
        text.find(word).map(|start| Span::new(start as u32, (start + word.len()) as u32)).unwrap()
    };
    let error = Diagnostic::new(FileId::new(0), span("nmae"), "undefined: nmae")
        .with_note(Some((FileId::new(0), span("f()"))), "in this function")
        .with_help("did you mean name?");
    insta::assert_snapshot!(render(
        file,
        vec![error],
        &names,
        Style { excerpts: true, ..Style::default() }
    ));
}

#[test]
fn deep_input_is_refused_at_the_limit() {
    let shapes = [
        ("var _ = ", "(", "x", ")", MAX_NESTING),
        ("var _ = ", "!", "x", "", MAX_NESTING),
        ("var _ = T", "{", "", "}", MAX_NESTING),
        ("var _ ", "[]", "x", "", MAX_COSTLY_NESTING),
        ("func _() ", "{ for ", "{}", "}", MAX_COSTLY_NESTING),
        ("func _() ", "{", "", "}", MAX_NESTING),
        ("var _ = ", "", "x", "+x", MAX_CHAIN),
        ("var _ = ", "", "x", ".x", MAX_CHAIN),
    ];
    let check = move || {
        for (start, open, middle, close, limit) in shapes {
            let text = |depth| {
                format!("package p; {start}{}{middle}{}", open.repeat(depth), close.repeat(depth))
            };
            assert_eq!(errors("p.go", text(limit as usize - 30)), "");
            let refusal = errors("p.go", text(limit as usize * 10));
            assert!(
                refusal.contains("nested too deeply") && refusal.lines().count() == 1,
                "{refusal}"
            );
        }
    };
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(check).unwrap().join().unwrap();
}

/// Splices random pieces of real files together. Whatever results must be listed and reported
/// without a panic.
#[test]
fn mutated_input_never_panics() {
    let mut seeds: Vec<_> =
        inputs("tests/errors", ".go").iter().map(|path| fs::read(path).unwrap()).collect();
    seeds.push(SAMPLE.into());
    seeds.push(fs::read(tuco_tool::goroot::find().unwrap().join("src/slices/iter.go")).unwrap());
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let names = Names::default();
    for _ in 0..std::env::var("FUZZ_RUNS").map_or(3000, |runs| runs.parse().unwrap()) {
        let mut text = seeds[below(seeds.len())].clone();
        for _ in 0..=below(8) {
            let (donor, at) = (&seeds[below(seeds.len())], below(text.len() + 1));
            let piece = donor[below(donor.len())..].iter().copied().take(below(12));
            text.splice(at..text.len().min(at + below(6)), piece);
        }
        text.truncate(below(text.len() * 4 + 1));
        let (file, errors) = parse("p.go", text, &names);
        assert!(file.can_check || !errors.is_empty());
        tuco_syntax::dump_tree(&file, &names);
        render(file, errors, &names, Style { excerpts: true, unlimited: true, ..Style::default() });
    }
}
