//! Makes up a CPU profile for a program, in which every call is hot and each call of a method goes
//! to some of the methods that have its name. Whether that is true must not matter.

use std::collections::BTreeMap;
use std::fmt::Write;

/// So large that no sum of them is larger, which makes every call hot.
const WEIGHT: u64 = u64::MAX;

/// A function's name, and its symbol.
fn declared_by(line: &str) -> Option<(&str, String)> {
    let heading = line.strip_prefix("func ")?;
    let name_in = |text| str::split(text, ['(', '[']).next();
    let Some(receiver) = heading.strip_prefix('(') else {
        return name_in(heading).map(|name| (name, format!("main.{name}")));
    };

    let (receiver, rest) = receiver.split_once(") ")?;
    let (ty, name) = (name_in(receiver.rsplit(' ').next()?)?, name_in(rest)?);
    let ty = if ty.starts_with('*') { format!("({ty})") } else { ty.into() };
    Some((name, format!("main.{ty}.{name}")))
}

/// In the form that `go tool preprofile` writes.
pub(super) fn imagine(source: &str) -> String {
    let mut profile = String::from("GO PREPROFILE V1\n");
    let mut symbols = BTreeMap::<&str, Vec<String>>::new();
    for (name, symbol) in source.lines().filter_map(declared_by) {
        symbols.entry(name).or_default().push(symbol);
    }

    // Programs come one after another, so the nearest methods are those of the same program.
    let mut passed = BTreeMap::<&str, usize>::new();
    let (mut caller, mut start) = (String::new(), 0);
    for (number, line) in source.lines().enumerate() {
        if let Some((name, symbol)) = declared_by(line) {
            *passed.entry(name).or_default() += 1;
            (caller, start) = (symbol, number);
        }

        let before_calls = line.rsplit('(').skip(1);
        let called =
            before_calls.filter_map(|text| text.rsplit(|c: char| !c.is_alphanumeric()).next());
        for (name, all) in called.filter_map(|name| symbols.get_key_value(name)) {
            let end = passed.get(name).copied().unwrap_or(0).max(1);
            for callee in all[..end].iter().rev().skip(number % end.min(3)).take(2) {
                _ = writeln!(profile, "{caller}\n{callee}\n{} {WEIGHT}", number - start);
            }
        }
    }
    profile
}

#[cfg(test)]
mod tests {
    #[test]
    fn has_the_calls_of_functions_and_methods() {
        let source = "func (t *T) m() {}\nfunc f[X any]() {\nx.m()\n}\n";
        assert!(super::imagine(source).contains("main.f\nmain.(*T).m\n1 "));
    }
}
