//! Gathers the columns of `ssa.html` while one procedure is compiled.
//!
//! Every row is tied to a line of the procedure's own text: for inlined code, that of the outermost
//! call.

use rustc_hash::FxHashSet;
use tuco_backend::{Listed, Listings};
use tuco_base::{Names, Pos};
use tuco_ir::{Body, FuncId, ProcId, Program};
use tuco_obj::{InlinedCall, Symbols};
use tuco_ssa::Func;
use tuco_syntax::File;

use super::graph;
use super::page::{Column, Page, Row, Terms};

pub(super) struct Recorder<'a> {
    symbols: &'a Symbols,
    body: Option<&'a Body>,
    columns: Vec<Column>,
}

impl<'a> Recorder<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, body: None, columns: Vec::new() }
    }

    /// The top-level declaration that holds `pos`, if it is in this package: its text, then its
    /// tree.
    pub fn add_syntax(&mut self, files: &[File], names: &Names, pos: Pos) {
        let decls = files
            .iter()
            .flat_map(|file| file.top_level.iter().map(move |&decl| (file, file[decl].span)));
        let place = |pos: Pos| (pos.line(), pos.column());
        let Some((file, span)) = decls.into_iter().find(|(file, span)| {
            let (start, end) = (file.source.pos(span.start), file.source.pos(span.end));
            start.file == pos.file && (start.line(), 0) <= place(pos) && place(pos) <= place(end)
        }) else {
            return;
        };
        let first = file.source.physical_location(span.start);
        let (mut offset, mut rows) = (span.start + 1 - first.column, Vec::new());
        for text in file.source.text[offset as usize..span.end as usize].split_inclusive('\n') {
            let line = file.source.location(offset).line;
            rows.push(Row::new(line, line.to_string(), text.trim_end()));
            offset += text.len() as u32;
        }
        let tree = tuco_syntax::dump_tree(file, names);
        let nodes = tree.lines().filter_map(|node| {
            let (place, rest) = node.trim_start().split_once(' ')?;
            let (line, column) = place.split_once(':')?;
            let row = rows.get(line.parse::<u32>().ok()?.checked_sub(first.line)? as usize)?;
            Some(Row::new(row.line, place, rest.get(3usize.saturating_sub(column.len())..)?))
        });
        let nodes = nodes.collect();
        self.columns.push(Column { is_open: true, ..Column::new("source", Terms::None, rows) });
        self.columns.push(Column::new("syntax tree", Terms::None, nodes));
    }

    pub fn add_ir(&mut self, program: &Program<'_>, func: FuncId, body: &'a Body, proc: ProcId) {
        self.body = Some(body);
        let mut copy = body.clone();
        copy.stmts.values_mut().iter_mut().for_each(|stmt| stmt.pos = self.outermost(stmt.pos));
        let text = format!("{:#}", copy.display(program, func));
        let heading = format!(
            "func {}{}(",
            program.display_func(func),
            program.types.names.text(body[proc].suffix)
        );
        let mut lines = text.lines().skip_while(|line| !line.starts_with(&heading));
        let mut rows: Vec<_> = lines
            .next()
            .map(|text| Row::new(body[proc].pos.line(), "", text))
            .into_iter()
            .collect();
        for text in lines.take_while(|line| !line.starts_with("func ")) {
            let parts = text
                .rsplit_once(" /* ")
                .and_then(|(head, rest)| Some((head, rest.split_once(" */")?)));
            rows.push(match parts {
                Some((head, (line, tail))) => {
                    Row::new(line.parse().unwrap_or(0), line, &format!("{head}{tail}"))
                }
                None => Row::new(0, "", text),
            });
        }
        self.columns.push(Column::new("IR", Terms::Locals, rows));
    }

    /// Adds nothing if the pass changed nothing.
    pub fn add_ssa(&mut self, pass: &str, func: &Func) {
        let text = func.display(self.symbols).to_string();
        let mut values = func.blocks.values().iter().flat_map(|block| &block.insts);
        let row = |text: &str| match text.starts_with(' ').then(|| values.next()).flatten() {
            Some(&value) => self.row(func[value].pos, &text[2..]),
            None => Row::new(0, "", text),
        };
        let mut rows: Vec<_> = text.lines().map(row).collect();
        if let Some(last) = self.columns.last().filter(|last| last.terms == Terms::Values) {
            if last.rows.iter().map(|row| &row.text).eq(rows.iter().map(|row| &row.text)) {
                return;
            }
            let before: FxHashSet<_> = last.rows.iter().map(|row| &row.text).collect();
            rows.iter_mut().for_each(|row| row.is_changed = !before.contains(&row.text));
        }
        self.columns
            .push(Column { graph: graph::draw(func), ..Column::new(pass, Terms::Values, rows) });
    }

    pub fn add_machine_code(&mut self, backend: &dyn Listings) {
        self.columns.last_mut().into_iter().for_each(|optimized| optimized.is_open = true);

        let text = backend.machine_code(self.symbols);
        let positions = backend.machine_positions();
        let row = |text: &str| {
            let numbered = text.trim_start().split_once(' ');
            match numbered.and_then(|(index, rest)| {
                Some((positions.get(index.parse::<usize>().ok()?)?, rest))
            }) {
                Some((pos, rest)) => {
                    let line = own_line(
                        backend.inline_tree(),
                        pos.line(),
                        pos.site.map_or(-1, |site| site.index() as i32),
                    );
                    Row::new(line, margin(line), &format!("  {rest}"))
                }
                None => Row::new(0, "", text.strip_prefix("  ").unwrap_or(text)),
            }
        };
        self.columns.push(Column::new(
            "machine code",
            Terms::Registers,
            text.lines().map(row).collect(),
        ));
    }

    pub fn finish(mut self, name: &str, backend: &dyn Listings) -> Page {
        let rows = backend.instructions(self.symbols).into_iter().map(
            |Listed { pc, loc, text, target }| {
                let (op, operands) = text.split_once('\t').unwrap_or((&text, ""));

                // A jump names its target as that row does, so that the page can link the two.
                let operands = target.map_or(operands.into(), |target| format!("{target:05}"));

                let line = own_line(backend.inline_tree(), loc.line, loc.inline);
                let origin = format!("{}:{}", self.symbols.file_name(loc.file), loc.line);
                Row {
                    origin,
                    ..Row::new(line, margin(line), &format!("{pc:05}  {op:7} {operands}"))
                }
            },
        );
        let assembly = Column::new("assembly", Terms::Addresses, rows.collect());
        self.columns.push(Column { is_open: true, ..assembly });
        Page { function: name.into(), columns: self.columns }
    }

    fn row(&self, pos: Pos, text: &str) -> Row {
        let line = self.outermost(pos).line();
        Row::new(line, margin(line), text)
    }

    fn outermost(&self, mut pos: Pos) -> Pos {
        while let Some((site, body)) = pos.site.zip(self.body) {
            pos = body.inlined[site].call;
        }
        pos
    }
}

fn own_line(inline_tree: &[InlinedCall], mut line: u32, mut inline: i32) -> u32 {
    while let Some(call) = inline_tree.get(inline as usize) {
        (line, inline) = (call.line as u32, call.parent);
    }
    line
}

fn margin(line: u32) -> String {
    if line == 0 { String::new() } else { line.to_string() }
}
