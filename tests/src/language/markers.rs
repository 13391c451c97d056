//! Compares a compiler's messages with the `// ERROR "pattern"` comments in its input.

use std::path::{Path, PathBuf};

use regex_lite::{Captures, Regex};

use crate::Outcome;

/// One message, with its indented continuation lines.
struct Message {
    /// `file.go:12`.
    place: String,
    text: String,
}

/// Every pattern must match a message on its line, and every message about `files` must be matched.
pub fn check(output: &[u8], files: &[PathBuf]) -> Outcome {
    let mut output = String::from_utf8_lossy(output).into_owned();
    for file in files {
        output = output.replace(&*file.to_string_lossy(), &short_name(file));
    }
    let mut messages = split_messages(&output);
    let mut problems = Vec::new();
    for file in files {
        for (place, pattern) in expectations(file)? {
            let regex = Regex::new(&as_rust_pattern(&pattern))
                .map_err(|error| format!("{place}: {pattern}: {error}"))?;
            if messages
                .extract_if(.., |message| message.place == place && regex.is_match(&message.text))
                .count()
                == 0
            {
                problems.push(format!("{place}: missing {pattern:?}"));
            }
        }
    }
    let is_ours = |message: &&Message| {
        files.iter().any(|file| message.place.starts_with(&(short_name(file) + ":")))
    };
    problems.extend(
        messages
            .iter()
            .filter(is_ours)
            .map(|message| format!("{}: unexpected: {}", message.place, message.text)),
    );
    // An exclusion quotes the count, so that it covers no further mismatch.
    if problems.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n({} in all)", problems.join("\n"), problems.len()))
    }
}

fn short_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn split_messages(output: &str) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for line in output.lines() {
        match messages.last_mut() {
            Some(last) if line.starts_with('\t') => last.text += &format!("\n{line}"),
            _ => {
                let (position, text) = line.split_once(' ').unwrap_or((line, ""));
                let mut parts = position.split([':', '[']);
                let file = short_name(Path::new(parts.next().unwrap_or_default()));
                messages.push(Message {
                    place: format!("{file}:{}", parts.next().unwrap_or_default()),
                    text: text.into(),
                });
            }
        }
    }
    messages
}

/// The place and pattern of each marker. `LINE+n` in a pattern stands for a place nearby.
fn expectations(file: &Path) -> Outcome<Vec<(String, String)>> {
    let (source, name) =
        (std::fs::read(file).map_err(|error| error.to_string())?, short_name(file));
    let relative_line = Regex::new(r"LINE([+-]\d+)?").expect("a valid pattern");
    let mut found = Vec::new();
    for (line, number) in String::from_utf8_lossy(&source)
        .split('\n')
        .zip(1i64..)
        .filter(|(line, _)| !line.contains("////"))
    {
        let Some((_, patterns)) =
            line.split_once("// ERROR ").or_else(|| line.split_once("// GC_ERROR "))
        else {
            continue;
        };
        let quoted = patterns.split('"').skip(1).step_by(2).take(patterns.matches('"').count() / 2);
        for pattern in quoted {
            let place = |groups: &Captures<'_>| {
                format!(
                    "{name}:{}",
                    number
                        + groups.get(1).and_then(|delta| delta.as_str().parse().ok()).unwrap_or(0)
                )
            };
            found.push((
                format!("{name}:{number}"),
                relative_line.replace_all(pattern, place).into_owned(),
            ));
        }
    }
    Ok(found)
}

/// Go reads a brace that starts no count as itself, `\<` as `<`, and `[` in a class as itself; Rust
/// does not.
fn as_rust_pattern(pattern: &str) -> String {
    let token = Regex::new(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\{\d+(?:,\d*)?\}|[{}]")
        .expect("a valid pattern");
    let rewrite = |groups: &Captures<'_>| match &groups[0] {
        brace @ ("{" | "}") => format!("\\{brace}"),
        angle @ ("\\<" | "\\>") => angle[1..].to_owned(),
        class if class.starts_with('[') && !class.contains("[:") => {
            format!("[{}", class[1..].replace("\\[", "[").replace('[', "\\["))
        }
        other => other.to_owned(),
    };
    token.replace_all(pattern, rewrite).into_owned()
}
