//! Makes up a CPU profile for a program, in which every call is hot, each call of a method goes to
//! some of the methods that have its name, and a third of the other lines never ran. Whether that
//! is true must not matter.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::outline::words;

/// Enough for a branch to be laid out by them.
const SAMPLES: u64 = 100;

/// So many of the closures in each function are hot too.
const HOT_CLOSURES: usize = 4;

/// A function's name, and its symbol without the package.
fn declared_by(line: &str) -> Option<(&str, String)> {
    let heading = line.strip_prefix("func ")?;
    let name_in = |text| str::split(text, ['(', '[']).next();
    let Some(receiver) = heading.strip_prefix('(') else {
        return name_in(heading).map(|name| (name, name.into()));
    };

    let (receiver, rest) = receiver.split_once(") ")?;
    let (ty, name) = (name_in(receiver.rsplit(' ').next()?)?, name_in(rest)?);
    let ty = if ty.starts_with('*') { format!("({ty})") } else { ty.into() };
    Some((name, format!("{ty}.{name}")))
}

/// In the form that `tuco tool preprofile` writes. Go's form cannot say which lines ran.
pub(super) fn imagine(source: &str) -> String {
    let summary = json!({ "packages": { "main": functions(source) }, "hot_receivers": [] });
    format!("TUCO PROFILE 1\n{summary}")
}

fn functions(source: &str) -> Value {
    let mut functions = json!({});
    let mut symbols = BTreeMap::<&str, Vec<String>>::new();
    let hot = json!({ "is_hot": true, "is_hot_callee": true, "lines": {} });
    for (name, symbol) in source.lines().filter_map(declared_by) {
        for closure in 1..=HOT_CLOSURES {
            functions[format!("{symbol}.func{closure}")] = hot.clone();
        }
        functions[&symbol] = hot.clone();
        symbols.entry(name).or_default().push(symbol);
    }

    // Programs come one after another, so the nearest methods are those of the same program.
    let mut passed = BTreeMap::<&str, usize>::new();
    let mut current = None;
    for (number, line) in source.lines().enumerate() {
        if let Some((name, symbol)) = declared_by(line) {
            *passed.entry(name).or_default() += 1;
            current = Some((symbol, number));
        }
        let Some((caller, start)) = &current else { continue };

        let mut calls = Vec::new();
        for (name, all) in words(line).filter_map(|name| symbols.get_key_value(name)) {
            let end = passed.get(name).copied().unwrap_or(0).max(1);
            for callee in all[..end].iter().rev().skip(number % end.min(3)).take(2) {
                let call = json!({ "is_hot": true, "samples": SAMPLES });
                calls.push(json!([{ "package": "main", "rest": callee }, call]));
            }
        }
        if !calls.is_empty() || !number.is_multiple_of(3) {
            functions[caller]["lines"][(number - start).to_string()] =
                json!({ "own_samples": SAMPLES, "calls": calls });
        }
    }
    functions
}

#[cfg(test)]
mod tests {
    #[test]
    fn has_the_calls_of_functions_and_methods() {
        let source = "func (t *T) m_1() {}\nfunc f[X any]() {\nx.m_1()\n}\n";
        let callee = &super::functions(source)["f"]["lines"]["1"]["calls"][0][0];
        assert_eq!(callee["rest"], "(*T).m_1");
    }
}
