//! Reads the table files: expands families and name suffixes into one row per mnemonic and operand
//! list.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

#[derive(Default)]
pub struct Table {
    pub mnemonics: BTreeMap<String, Vec<Row>>,
    /// Another spelling, and the mnemonic that it means.
    pub aliases: Vec<(String, String)>,
    /// The kinds of operand in each class.
    pub classes: BTreeMap<String, Vec<String>>,
    suffixes: BTreeMap<String, Vec<Member>>,
}

/// One way to write a mnemonic, before vector lengths and masks are expanded.
pub struct Row {
    pub operands: Vec<String>,
    pub roles: String,
    pub words: Vec<String>,
}

/// A name with the encoding words that are its own.
#[derive(Clone)]
struct Member {
    name: String,
    words: Vec<String>,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

fn members(text: &str) -> Vec<Member> {
    let member = |part| {
        let mut words = words(part);
        Member { name: words.remove(0).replace('_', ""), words }
    };
    text.split('|').map(member).collect()
}

/// A build script's work: reads `table/<name>.txt` for each name, and writes `mnemonics.rs` and
/// `forms.rs`.
pub fn build(names: &[&str], forms: impl FnOnce(&Table) -> String) {
    let mut table = Table::default();
    for name in names {
        let path = format!("table/{name}.txt");
        println!("cargo::rerun-if-changed={path}");
        table.read(&fs::read_to_string(&path).expect(&path));
    }

    let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    for (name, text) in [("mnemonics.rs", mnemonics(&table)), ("forms.rs", forms(&table))] {
        fs::write(Path::new(&folder).join(name), text).expect(name);
    }
}

impl Table {
    fn read(&mut self, text: &str) {
        let mut family = Vec::new();
        let mut forms = Vec::new();
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim_end()) {
            if line.starts_with(' ') {
                forms.push(line);
                continue;
            }
            if !forms.is_empty() {
                self.add_family(&family, &forms);
                family.clear();
                forms.clear();
            }
            match line.split_once(' ').unwrap_or((line, "")) {
                ("", _) => {}
                ("class", rest) => self.add_class(words(rest)),
                ("suffix", rest) => {
                    let (name, choices) = rest.trim().split_once(' ').expect(line);
                    self.suffixes.insert(name.into(), members(choices));
                }
                ("pseudo", rest) => {
                    self.mnemonics.extend(words(rest).into_iter().map(|name| (name, Vec::new())))
                }
                ("alias", rest) => {
                    for Member { name, words } in members(rest) {
                        self.aliases.extend(words.into_iter().map(|alias| (alias, name.clone())));
                    }
                }
                _ => family.extend(members(line)),
            }
        }
        self.add_family(&family, &forms);
    }

    fn add_class(&mut self, mut words: Vec<String>) {
        let name = words.remove(0);
        let kinds = words
            .into_iter()
            .flat_map(|word| self.classes.get(&word).cloned().unwrap_or(vec![word]))
            .collect();
        self.classes.insert(name, kinds);
    }

    fn add_family(&mut self, family: &[Member], forms: &[&str]) {
        let parameters = (1..=9)
            .rfind(|n| forms.iter().any(|form| form.contains(&format!("${n}"))))
            .unwrap_or(0);
        for member in family.iter().flat_map(|member| self.spell_out(member)).collect::<Vec<_>>() {
            let (arguments, own_words) = member.words.split_at(parameters);
            for form in forms {
                let form = (1..)
                    .zip(arguments)
                    .fold(form.to_string(), |form, (n, word)| form.replace(&format!("${n}"), word));
                let mut columns = form.split(';');
                let mut column = || columns.next().unwrap_or_default().trim();
                let (operands, roles, mut all_words) =
                    (words(&column().replace(',', " ")), column().into(), words(column()));
                all_words.extend_from_slice(own_words);
                self.mnemonics.entry(member.name.clone()).or_default().push(Row {
                    operands,
                    roles,
                    words: all_words,
                });
            }
        }
    }

    /// Replaces each `<suffix>` in a name with every one of its choices.
    fn spell_out(&self, member: &Member) -> Vec<Member> {
        let Some((before, rest)) = member.name.split_once('<') else { return vec![member.clone()] };
        let (suffix, after) = rest.split_once('>').expect(&member.name);
        let choose = |choice: &Member| Member {
            name: format!("{before}{}{after}", choice.name),
            words: [&member.words[..], &choice.words[..]].concat(),
        };
        self.suffixes
            .get(suffix)
            .expect(suffix)
            .iter()
            .flat_map(|choice| self.spell_out(&choose(choice)))
            .collect()
    }
}

/// The source of the `Mnemonic` enum.
fn mnemonics(table: &Table) -> String {
    let names: Vec<&str> = table.mnemonics.keys().map(String::as_str).collect();
    let mut spellings: Vec<(&str, &str)> = names.iter().map(|&name| (name, name)).collect();
    spellings.extend(table.aliases.iter().map(|(alias, name)| (alias.as_str(), name.as_str())));
    spellings.sort_unstable();
    let mut out = String::from("/// An instruction's name in Go's assembly language.\n");
    out += "#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]\n#[repr(u16)]\n";
    writeln!(out, "pub enum Mnemonic {{ {} }}", names.join(",\n")).unwrap();
    writeln!(out, "static NAMES: &[&str] = &{names:?};").unwrap();
    out += "static SPELLINGS: &[(&str, Mnemonic)] = &[\n";
    for (spelling, name) in spellings {
        writeln!(out, "({spelling:?}, Mnemonic::{name}),").unwrap();
    }
    out + "];\n" + include_str!("mnemonic.rs")
}
