//! Reads what loading needs from a source file: constraints, the package clause, imports and `go:`
//! directives.

use memchr::memmem;

use super::lexer::{Kind, Lexer, Position, Positions, Token, string_value};

/// A piece of text and where it was written.
pub(crate) type Placed = (String, Position);

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    /// What follows `//go:build`, for each such line.
    pub build: Vec<String>,
    /// What follows `// +build`, for each such line.
    pub old_build: Vec<String>,
    /// Empty if the package clause is malformed.
    pub package: String,
    /// The comment after the package clause, if it starts with `import`.
    pub import_comment: Option<String>,
    /// Whether the package clause or an import cannot be read.
    pub is_malformed: bool,
    pub imports: Vec<Placed>,
    /// What follows `//go:debug`.
    pub debug: Vec<Placed>,
    /// The patterns of `//go:embed`.
    pub embeds: Vec<Placed>,
    /// The symbols of other packages that `//go:linkname` lines or assembly name.
    pub links: Vec<String>,
    /// The C that comes before `import "C"`.
    pub preamble: String,
    /// Whether it is an assembly file that has Go's words for defining a symbol.
    pub is_go_assembly: bool,
}

impl Header {
    /// A file in another language yields only its constraints.
    pub fn read(source: &[u8]) -> Self {
        let (mut header, mut lexer, mut positions) =
            (Self::default(), Lexer::new(source), Positions::new(source));
        let first = header.read_leading_comments(source, &mut lexer, &mut positions);
        if first.is_some_and(|token| token.is("package"))
            && let Some(name) = lexer.code().filter(|name| name.kind == Kind::Word)
        {
            header.package = name.owned_text();
            header.import_comment = import_comment(source, name.end(), lexer.clone().next());
            header.is_malformed = header.read_imports(&mut lexer.clone(), &mut positions).is_none();
            if header.imports("unsafe") {
                header.read_linknames(source);
            }
            if header.imports("C") {
                header.preamble = super::cgo::preamble(source);
            }
            if header.imports("embed") {
                header.read_embeds(lexer, &mut Positions::new(source));
            }
        }
        header.is_malformed |= header.package.is_empty();
        header
    }

    /// An assembly file yields its constraints, and the names of the form `package·name` in it.
    pub fn read_assembly(source: &[u8]) -> Self {
        const DOT: &str = "·";
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let mut header = Self::read(source);
        let defines = |line: &[u8]| {
            [&b"TEXT"[..], b"DATA", b"GLOBL"].iter().any(|word| line.starts_with(word))
        };
        header.is_go_assembly = source.split(|&byte| byte == b'\n').any(defines);
        for dot in memmem::find_iter(source, DOT) {
            let (before, after) = (&source[..dot], &source[dot + DOT.len()..]);
            let package = &before[dot - before.iter().rev().take_while(is_in_name).count()..];
            let (name, rest) = after.split_at(after.iter().take_while(is_in_name).count());
            // A comment may mention a symbol, but an operand goes on to give its base register.
            let is_operand = matches!(rest.first(), Some(b'(' | b'+'));
            let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
            if is_operand && !package.is_empty() && memmem::find(line, b"//").is_none() {
                header.links.push(String::from_utf8_lossy(&[package, name].join(&b'.')).into());
            }
        }
        if reads_thread_record(source) {
            header.links.push(THREAD_RECORD.into());
        }
        header
    }

    fn read_linknames(&mut self, source: &[u8]) {
        for start in memmem::find_iter(source, "//go:linkname ") {
            // In a group of declarations the directive is indented.
            if !starts_line(source, start) {
                continue;
            }
            let line = source[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let line = String::from_utf8_lossy(line);
            self.links.extend(line.split_whitespace().nth(2).map(Into::into));
        }
    }

    pub fn imports(&self, path: &str) -> bool {
        self.imports.iter().any(|(import, _)| import == path)
    }

    /// Returns the first token after the comments.
    fn read_leading_comments<'a>(
        &mut self,
        source: &[u8],
        lexer: &mut Lexer<'a>,
        positions: &mut Positions<'_>,
    ) -> Option<Token<'a>> {
        // An old-style line counts only in the leading run of `//` comments, and only if a blank
        // line follows it there.
        let (mut pending, mut in_leading_run, mut end) = (Vec::new(), true, 0);
        loop {
            let token = lexer.next();
            let gap = &source[end..token.map_or(source.len(), |token| token.offset)];
            if in_leading_run && gap.iter().filter(|&&byte| byte == b'\n').count() > 1 {
                self.old_build.append(&mut pending);
            }
            let Some(comment) = token.filter(|token| token.kind == Kind::Comment) else {
                return token;
            };
            let starts_line = end == 0 || gap.contains(&b'\n');
            end = comment.end();
            let Some(text) = comment.text.strip_prefix(b"//").filter(|_| starts_line) else {
                in_leading_run = false;
                continue;
            };
            self.build.extend(directive(text, "go:build"));
            self.debug.extend(
                directive(text, "go:debug").map(|setting| (setting, positions.at(comment.offset))),
            );
            pending.extend(directive(text.trim_ascii_start(), "+build"));
        }
    }

    fn read_imports(&mut self, lexer: &mut Lexer<'_>, positions: &mut Positions<'_>) -> Option<()> {
        let mut next = || std::iter::from_fn(|| lexer.code()).find(|token| !token.is(";"));
        while next().is_some_and(|token| token.is("import")) {
            let mut token = next()?;
            let is_group = token.is("(");
            loop {
                if is_group {
                    token = next()?;
                    if token.is(")") {
                        break;
                    }
                }
                let path = if token.kind == Kind::String { token } else { next()? };
                self.imports.push((string_value(path.text)?, positions.at(token.offset)));
                if !is_group {
                    break;
                }
            }
        }
        Some(())
    }

    fn read_embeds(&mut self, lexer: Lexer<'_>, positions: &mut Positions<'_>) {
        const PREFIX: &str = "//go:embed";
        for comment in lexer.filter(|token| directive(token.text, PREFIX).is_some()) {
            let mut rest = comment.text[PREFIX.len()..].trim_ascii_start();
            while let Some(first) = Lexer::new(rest).next() {
                let bare = rest.split(u8::is_ascii_whitespace).next().unwrap_or(rest);
                let (length, pattern) = match first.kind {
                    Kind::String => (first.end(), string_value(first.text)),
                    _ => (bare.len(), String::from_utf8(bare.to_vec()).ok()),
                };
                self.embeds.extend(
                    pattern.map(|pattern| (pattern, positions.at(comment.end() - rest.len()))),
                );
                rest = rest[length..].trim_ascii_start();
            }
        }
    }
}

/// What follows `import` in a comment on the line where the package clause ends.
fn import_comment(source: &[u8], end: usize, next: Option<Token<'_>>) -> Option<String> {
    let comment = next.filter(|token| token.kind == Kind::Comment)?;
    let is_on_line = !source[end..comment.offset].contains(&b'\n');
    let body = comment.text[2..].strip_suffix(b"*/").unwrap_or(&comment.text[2..]);
    directive(body.trim_ascii_start(), "import").filter(|_| is_on_line)
}

fn directive(text: &[u8], name: &str) -> Option<String> {
    let rest = text
        .strip_prefix(name.as_bytes())
        .filter(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))?;
    Some(String::from_utf8_lossy(rest.trim_ascii()).into_owned())
}

/// Stands among a file's links for the fields of the runtime's record of a thread.
pub(crate) const THREAD_RECORD: &str = "g.m";

/// Whether assembly seems to load `g` and follow its field `m`, which is at offset 48 in Go's.
fn reads_thread_record(source: &[u8]) -> bool {
    let has_any =
        |texts: &[&str]| texts.iter().any(|text| memmem::find(source, text.as_bytes()).is_some());
    has_any(&["(TLS)", "(TLS*1)"]) && has_any(&[" 48(", "\t48(", "0x30(", "g_m("])
}

fn starts_line(source: &[u8], offset: usize) -> bool {
    source[..offset].iter().rfind(|byte| !b" \t".contains(byte)) == Some(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_header() {
        let source = "\u{feff}//go:build a\r\n// +build b\r\n\r\n// +build c\n//go:debug x=1\npackage p; import \"a\"\n\
            import ( /* c */ . `b`; _ \"embed\" )\nvar s = \"//go:embed no\"\n//go:embed x \"y z\"\nimport \"late\"";
        let header = Header::read(source.as_bytes());
        let texts = |list: &[Placed]| {
            list.iter().map(|(text, at)| format!("{text}@{at}")).collect::<Vec<_>>()
        };
        assert_eq!(
            (header.build, header.old_build, header.package),
            (vec!["a".into()], vec!["b".into()], "p".into())
        );
        assert_eq!(texts(&header.imports), ["a@6:19", "b@7:18", "embed@7:25"]);
        assert_eq!(texts(&header.debug), ["x=1@5:1"]);
        assert_eq!(texts(&header.embeds), ["x@9:12", "y z@9:14"]);
    }
}
