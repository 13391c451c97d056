//! Response files: `@file` stands for the arguments that the file holds.

use crate::{Context, ToolError, ToolResult};

const MAX_DEPTH: usize = 32;

/// Adds `args` to `out`, with each response file replaced by what it holds.
pub(crate) fn expand(
    args: &[String],
    context: &Context,
    depth: usize,
    out: &mut Vec<String>,
) -> ToolResult {
    for arg in args {
        let Some(name) = arg.strip_prefix('@') else {
            out.push(arg.clone());
            continue;
        };
        if depth == MAX_DEPTH {
            return Err(ToolError::file(name, "response files nested too deeply"));
        }

        let text = crate::bytes::escape(&context.read(name)?).into_owned();
        let text = text.trim_start_matches('\u{feff}');
        let is_quoted = context.release().go_command.quotes_response_files;
        let held = if is_quoted { quoted_words(text) } else { escaped_lines(text) };
        expand(&held, context, depth + 1, out)?;
    }
    Ok(())
}

/// The text of a response file that holds `args`, for Go's own tools.
pub fn response_file(args: &[String], context: &Context) -> String {
    let line = |arg: &String| match context.release().go_command.quotes_response_files {
        true => format!("'{}'\n", arg.replace('\'', r#"'"'"'"#)),
        false => arg.replace('\\', "\\\\").replace('\n', "\\n") + "\n",
    };
    args.iter().map(line).collect()
}

/// One argument on each line, with `\\` and `\n` for escapes.
fn escaped_lines(text: &str) -> Vec<String> {
    let decode = |line: &str| {
        line.split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\")
    };
    text.trim().lines().map(decode).collect()
}

/// Words that are quoted as for a shell. The end of the text closes any quote.
fn quoted_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let next_line = || rest.strip_prefix('\n').or(rest.strip_prefix("\r\n"));
        match (c, quote) {
            _ if quote == Some(c) => quote = None,
            ('\\', None | Some('"')) if let Some(line) = next_line() => chars = line.chars(),
            ('\\', None) if rest.is_empty() => {}
            ('\\', None) => word.get_or_insert_default().extend(chars.next()),
            ('\\', Some('"')) if rest.starts_with(['\\', '"', '$', '`']) => {
                word.get_or_insert_default().extend(chars.next());
            }
            ('\'' | '"', None) => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (' ' | '\t' | '\n' | '\r', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_syntaxes() {
        assert_eq!(escaped_lines("-o\r\na b\\\\n\\nc\r\n"), ["-o", "a b\\n\nc"]);
        assert_eq!(
            quoted_words("-o\r\n'a \\b'c \"\" \"\\$\\n\\\"\nx\" y\\ \\\nz \"open"),
            ["-o", "a \\bc", "", "$\\n\"\nx", "y z", "open"]
        );
    }
}
