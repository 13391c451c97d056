//! A module of packages that all have the declarations in `edits/package.txt`, and edits to it.

use sha2::{Digest, Sha256};

const TEMPLATE: &str = include_str!("../../edits/package.txt");
const TRACE: &str = include_str!("../../edits/trace.go");
const PACKAGES: usize = 4;
const FILES: usize = 3;
const EMBEDDED: [&str; 2] = ["one.txt", "two.txt"];
/// Stands for a package further down.
const IMPORT: &str = "Q.";
/// Ends a declaration that has line directives, so that the next one has its true lines again.
const RESET_LINES: &str = "/*line*/";

pub(super) struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.drawn += 1;
        let hash = Sha256::digest([self.seed, self.drawn].map(u64::to_le_bytes).as_flattened());
        u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]) as usize % limit
    }
}

/// Text, as one of several that may stand there.
#[derive(Clone)]
struct Choice {
    options: Vec<&'static str>,
    chosen: usize,
}

#[derive(Clone)]
struct Declaration {
    parts: Vec<Choice>,
    file: usize,
    comment_lines: usize,
    /// The package that `Q` is, unless there is none below.
    import: Option<usize>,
}

#[derive(Clone)]
struct Package {
    declarations: Vec<Declaration>,
    embedded: [usize; EMBEDDED.len()],
}

#[derive(Clone)]
pub(super) struct Program {
    packages: Vec<Package>,
}

impl Declaration {
    fn new(text: &'static str, package: usize, random: &mut Random) -> Self {
        let part = |text: &'static str| {
            let options: Vec<_> = text.split('|').collect();
            Choice { chosen: random.below(options.len()), options }
        };
        Self {
            parts: text.split(['«', '»']).map(part).collect(),
            file: random.below(FILES),
            comment_lines: 0,
            import: package.checked_sub(1),
        }
    }

    fn text(&self) -> String {
        let part = |choice: &Choice| match (choice.options[choice.chosen], self.import) {
            (text, Some(import)) => text.replace(IMPORT, &format!("p{import}.")),
            (text, None) if text.contains(IMPORT) => choice.options[0].into(),
            (text, None) => text.into(),
        };
        let comments = "// A comment.\n\n".repeat(self.comment_lines);
        comments + &self.parts.iter().map(part).collect::<String>()
    }
}

impl Program {
    pub fn new(random: &mut Random) -> Self {
        let package = |number| {
            // The first paragraph explains the rest.
            let texts = TEMPLATE.split("\n\n").skip(1);
            let declarations = texts.map(|text| Declaration::new(text, number, random)).collect();
            Package { declarations, embedded: Default::default() }
        };
        Self { packages: (0..PACKAGES).map(package).collect() }
    }

    /// Makes one change, and says what it was.
    pub fn edit(&mut self, random: &mut Random) -> String {
        let number = random.below(PACKAGES);
        let Package { declarations, embedded } = &mut self.packages[number];
        let [at, other] = [(); 2].map(|()| random.below(declarations.len()));
        let declaration = &mut declarations[at];
        let kind = match random.below(16) {
            0..3 => {
                declaration.comment_lines = random.below(4);
                "comments above"
            }
            3 => {
                declaration.file = (declaration.file + 1) % FILES;
                "another file for"
            }
            4 if number > 1 => {
                declaration.import = Some(random.below(number));
                "another import for"
            }
            5 => {
                declarations.swap(at, other);
                "another place for"
            }
            6 => {
                embedded[random.below(EMBEDDED.len())] += 1;
                return format!("p{number}: an embedded file");
            }
            _ => {
                let parts = declaration.parts.iter_mut();
                let mut open: Vec<_> = parts.filter(|part| part.options.len() > 1).collect();
                if open.is_empty() {
                    return self.edit(random);
                }
                let choice = open.swap_remove(random.below(open.len()));
                let count = choice.options.len();
                choice.chosen = (choice.chosen + 1 + random.below(count - 1)) % count;
                "another choice in"
            }
        };
        format!("p{number}: {kind}\n{}", declarations[at].text())
    }

    /// The name and text of each file.
    pub fn files(&self) -> Vec<(String, String)> {
        let imports: String = (0..PACKAGES).map(|at| format!("import \"m/p{at}\"\n")).collect();
        let calls: String = (0..PACKAGES).map(|at| format!("\tp{at}.Run()\n")).collect();
        let mut files = vec![
            ("go.mod".into(), "module m\n\ngo 1.26\n".into()),
            ("main.go".into(), format!("package main\n\n{imports}\nfunc main() {{\n{calls}}}\n")),
            ("trace/trace.go".into(), TRACE.into()),
        ];

        for (number, package) in self.packages.iter().enumerate() {
            for (name, version) in EMBEDDED.iter().zip(package.embedded) {
                files.push((format!("p{number}/{name}"), name.repeat(version)));
            }
            for file in 0..FILES {
                files.push((format!("p{number}/{file}.go"), package.source(number, file)));
            }
        }
        files
    }
}

impl Package {
    fn source(&self, number: usize, file: usize) -> String {
        let own = self.declarations.iter().filter(|declaration| declaration.file == file);
        let code: String = own.map(|declaration| declaration.text() + "\n\n").collect();

        let mut text = format!("package p{number}\n\n");
        let paths = (0..number).map(|below| format!("m/p{below}"));
        for path in paths.chain(["m/trace".into(), "unsafe".into()]) {
            if code.contains(&format!("{}.", path.trim_start_matches("m/"))) {
                text += &format!("import {path:?}\n");
            }
        }
        if code.contains("//go:embed") {
            text += "import _ \"embed\"\n";
        }
        text += &code;

        let Some((before, after)) = text.split_once(RESET_LINES) else { return text };
        let line = before.lines().count();
        format!("{before}/*line {file}.go:{line}:1*/{after}")
    }
}
