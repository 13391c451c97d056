//! Finds the tests, benchmarks, fuzz targets and examples in a test file.

use crate::load::lexer::{Kind, Lexer, Position, Positions, Token};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Main,
    Test,
    Benchmark,
    Fuzz,
    Example { output: String, is_unordered: bool },
}

/// A function that is named as a test, but cannot be one.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum SignatureError {
    #[error("{0} has type parameters, which a test function cannot have")]
    Generic(String),
    #[error(
        "wrong signature for {name}, must be: func {name}({} *testing.{parameter})",
        .parameter.to_lowercase()
    )]
    Wrong { name: String, parameter: &'static str },
}

/// A prefix, the type in package `testing` that such a function takes, and its role.
const ROLES: [(&str, &str, Role); 3] =
    [("Test", "T", Role::Test), ("Benchmark", "B", Role::Benchmark), ("Fuzz", "F", Role::Fuzz)];

/// The functions that the test's main package must list, in order. Examples that state no output
/// are not run.
pub(super) fn find(source: &[u8]) -> Result<Vec<(String, Role)>, (Position, SignatureError)> {
    let (mut lexer, mut found, mut depth) = (Lexer::new(source), Vec::new(), 0);
    while let Some(token) = lexer.code() {
        depth += nesting(&token);
        if depth != 0 || !token.is("func") {
            continue;
        }
        let mut ahead = lexer.clone();
        let Some(name) = ahead.code().filter(|name| name.kind == Kind::Word) else { continue };
        let role = role(&name.owned_text(), source, ahead)
            .map_err(|problem| (Positions::new(source).at(token.offset), problem))?;
        found.extend(role.map(|role| (name.owned_text(), role)));
    }
    Ok(found)
}

fn nesting(token: &Token<'_>) -> i64 {
    match token.text {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}

/// `lexer` is just after the function's name.
fn role(name: &str, source: &[u8], mut lexer: Lexer<'_>) -> Result<Option<Role>, SignatureError> {
    let has_prefix = |prefix: &str| {
        name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
    };
    let known = ROLES.iter().find(|(prefix, ..)| has_prefix(prefix));
    if known.is_none() && !has_prefix("Example") {
        return Ok(None);
    }
    let signature: Vec<_> = std::iter::from_fn(|| lexer.code())
        .map(|token| token.text)
        .take_while(|&text| text != b"{")
        .take(32)
        .collect();
    let Some((_, parameter, role)) = known else {
        return Ok((signature == [b"(", b")"]).then(|| example(source, lexer)).flatten());
    };
    match (name, parameter_type(&signature)) {
        ("TestMain", Some(b"M")) => Ok(Some(Role::Main)),
        (_, Some(actual)) if actual == parameter.as_bytes() => Ok(Some(role.clone())),
        _ if signature.first().is_some_and(|&first| first == b"[") => {
            Err(SignatureError::Generic(name.into()))
        }
        _ => {
            let parameter = if name == "TestMain" { "M" } else { parameter };
            Err(SignatureError::Wrong { name: name.into(), parameter })
        }
    }
}

/// The T of a signature `(t *testing.T)`, however the package was imported.
fn parameter_type<'a>(signature: &[&'a [u8]]) -> Option<&'a [u8]> {
    let [b"(", parameter @ .., b")"] =
        signature.strip_suffix(&[&b"("[..], b")"]).unwrap_or(signature)
    else {
        return None;
    };
    match parameter.strip_suffix(&[&b","[..]]).unwrap_or(parameter) {
        [b"*", name] | [_, b"*", name] | [b"*", _, b".", name] | [_, b"*", _, b".", name] => {
            Some(name)
        }
        _ => None,
    }
}

/// Reads the expected output from the last group of comments in a body. `lexer` is just inside the
/// body.
fn example(source: &[u8], lexer: Lexer<'_>) -> Option<Role> {
    let (mut group, mut depth, mut previous) = (Vec::new(), 1, None::<Token<'_>>);
    // A comment that shares its line with code is not continued by the next line.
    let mut follows_code = false;
    for token in lexer {
        depth += nesting(&token);
        if depth == 0 {
            break;
        }
        if token.kind == Kind::Comment {
            let lines = previous.map_or(1, |previous| {
                source[previous.end()..token.offset].iter().filter(|&&byte| byte == b'\n').count()
            });
            let is_after_comment = previous.is_some_and(|previous| previous.kind == Kind::Comment);
            if !is_after_comment || lines > usize::from(!follows_code) {
                group.clear();
                follows_code = lines == 0;
            }
            group.push(token.owned_text());
        }
        previous = Some(token);
    }
    let text = comment_text(&group);
    let (label, rest) = text.split_once(':')?;
    let is_unordered = label.trim_start().eq_ignore_ascii_case("unordered output");
    let rest = rest.trim_start_matches(' ');
    let output = rest.strip_prefix('\n').unwrap_or(rest).to_owned();
    (is_unordered || label.trim_start().eq_ignore_ascii_case("output"))
        .then_some(Role::Example { output, is_unordered })
}

/// The text of a group of comments without markers, directives, trailing spaces or runs of blank
/// lines.
fn comment_text(group: &[String]) -> String {
    let bodies = group.iter().filter_map(|comment| match comment.strip_prefix("//") {
        Some(body) => (!is_directive(body)).then(|| body.strip_prefix(' ').unwrap_or(body)),
        None => comment.strip_prefix("/*")?.strip_suffix("*/"),
    });
    let mut lines: Vec<_> =
        bodies.flat_map(|body| body.split('\n')).map(str::trim_ascii_end).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    format!("{}\n", lines.join("\n").trim_matches('\n'))
}

fn is_directive(body: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    ["line ", "extern ", "export "].iter().any(|word| body.starts_with(word))
        || body.split_once(':').is_some_and(|(tool, rest)| {
            !tool.is_empty() && tool.chars().all(is_plain) && rest.starts_with(is_plain)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_functions_by_name_and_signature() {
        let source = "package p\nfunc Testify(x int) {}\nfunc (s S) TestMethod(t *T) {}\nfunc TestMain(m *testing.M) {}\n\
            func Test(*T) { s := `func TestNo(t *T)` }\nfunc ExampleQuiet() {\n// Output: no\n\n// Done.\n}\n\
            func Example_a() {\nf() // c\n// Unordered output:\n// a  \n//\n//\n//  b\n}";
        let example = Role::Example { output: "a\n\n b\n".into(), is_unordered: true };
        let expected = [("TestMain", Role::Main), ("Test", Role::Test), ("Example_a", example)];
        assert_eq!(
            find(source.as_bytes()).unwrap(),
            expected.map(|(name, role)| (name.to_owned(), role))
        );
        let problem = "wrong signature for FuzzA, must be: func FuzzA(f *testing.F)".to_owned();
        let (position, error) = find(b"\nfunc FuzzA(t *testing.T) {}").unwrap_err();
        assert_eq!((position, error.to_string()), (Position(2, 1), problem));
    }
}
