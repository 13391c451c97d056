//! Statements. Each is returned as text that ends with a newline.

use std::collections::BTreeSet;

use super::expr::Place;
use super::features::Feature;
use super::outline::{STATEMENT, mark};
use super::types::{BOOL, INT, Kind, TypeId};
use super::{Generator, Role};

/// A slice or map grows no further than this.
pub(super) const MAX_LEN: usize = 8;

/// Writes a statement in which others nest up to the given depth, if the variables in scope allow
/// one.
type Writer = fn(&mut Generator, usize) -> Option<String>;

/// Repeats make a statement likelier.
const SIMPLE: &[(Feature, Writer)] = &[
    (Feature::Core, Generator::definition_stmt),
    (Feature::Core, Generator::definition_stmt),
    (Feature::Core, Generator::assignment),
    (Feature::Core, Generator::swap),
    (Feature::Arithmetic, Generator::update),
    (Feature::Arithmetic, Generator::update),
    (Feature::Branches, Generator::branch),
];
const NESTING: &[(Feature, Writer)] = &[
    (Feature::Branches, Generator::if_stmt),
    (Feature::Switches, Generator::switch),
    (Feature::Interfaces, Generator::type_switch),
    (Feature::Loops, Generator::counted_loop),
    (Feature::Loops, Generator::range_loop),
];
const WITH_EFFECTS: &[(Feature, Writer)] = &[
    (Feature::Core, Generator::observation),
    (Feature::Functions, Generator::call_stmt),
    (Feature::Functions, Generator::call_stmt),
    (Feature::Collections, Generator::collection_update),
    (Feature::Closures, Generator::closure),
    (Feature::Bounds, Generator::loop_near_bounds),
    (Feature::Aliasing, Generator::aliasing_stmt),
    (Feature::Aliasing, Generator::aliasing_stmt),
    (Feature::Aliasing, Generator::aliasing_stmt),
    (Feature::Aliasing, Generator::aliasing_stmt),
    (Feature::Aliasing, Generator::aliasing_stmt),
    (Feature::Routes, Generator::route_stmt),
    (Feature::Goroutines, Generator::goroutine_stmt),
];

impl Generator {
    /// Variables declared by the statements stay in scope.
    pub(super) fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        self.context.cost += self.context.repeats;
        loop {
            let writers = match self.below(6) {
                0 if depth > 0 => NESTING,
                1..=3 if self.context.role == Role::Effects => WITH_EFFECTS,
                _ => SIMPLE,
            };
            let Some(write) = self.choose_enabled(writers) else { continue };
            if let Some(text) = write(self, depth.saturating_sub(1)) {
                return mark(STATEMENT, &text);
            }
        }
    }

    /// The inside of a block, whose scope began when there were `scope` variables.
    fn block_from(&mut self, scope: usize, depth: usize) -> String {
        let uses: String = self.variables[scope..]
            .iter()
            .map(|variable| format!("_ = {}\n", variable.name))
            .collect();
        let count = 1 + self.below(2);
        let text = uses + &self.statements(count, depth) + &self.observations(1);
        self.variables.truncate(scope);
        text
    }

    pub(super) fn block(&mut self, depth: usize) -> String {
        self.block_from(self.variables.len(), depth)
    }

    pub(super) fn return_stmt(&mut self) -> String {
        let observations = self.observations(3);
        format!(
            "{observations}return {}\n",
            self.list(&self.context.results.clone(), |this, ty| this.expr(ty, 2))
        )
    }

    fn observations(&mut self, count: usize) -> String {
        (0..count).filter_map(|_| self.observation(0)).map(|text| mark(STATEMENT, &text)).collect()
    }

    fn observation(&mut self, _: usize) -> Option<String> {
        let place = self.place_where(|this, _| this.context.role == Role::Effects)?;
        Some(format!("mix({})\n", self.hash(place.ty, &place.text)))
    }

    fn definition_stmt(&mut self, _: usize) -> Option<String> {
        let ty = self.any_type();
        let (value, name) = (self.expr(ty, 3), self.declare(ty, false));
        Some(format!("var {name} {} = {value}\n_ = {name}\n", self.types[ty].name))
    }

    /// Any writable place, not always a whole variable.
    fn target(&mut self) -> Option<Place> {
        let wants_scalar = self.one_in(2);
        self.place_where(|this, place| {
            place.writable && (!wants_scalar || this.types[place.ty].kind.is_basic())
        })
    }

    fn assignment(&mut self, _: usize) -> Option<String> {
        let target = self.target()?;
        Some(format!("{} = {}\n", target.text, self.expr(target.ty, 3)))
    }

    pub(super) fn update(&mut self, _: usize) -> Option<String> {
        let target = self.place_where(|this, it| {
            it.writable && matches!(this.types[it.ty].kind, Kind::Int { .. } | Kind::Param)
        })?;
        let operation = match self.below(6) {
            0 => self.choose(&["++", "--"]).into(),
            1 => self.division(target.ty, 2, "="),
            2 => format!("{}= {}", self.choose(&["<<", ">>"]), self.shift_count(1)),
            _ => format!(
                "{}= {}",
                self.choose(&["+", "-", "*", "^", "|", "&"]),
                self.expr(target.ty, 2)
            ),
        };
        Some(format!("{} {operation}\n", target.text))
    }

    fn swap(&mut self, _: usize) -> Option<String> {
        let first = self.target()?;
        let second = self.place_where(|_, place| place.writable && place.ty == first.ty)?.text;
        let value = if self.one_in(2) { second.clone() } else { self.expr(first.ty, 2) };
        Some(format!("{0}, {second} = {value}, {0}\n", first.text))
    }

    fn branch(&mut self, _: usize) -> Option<String> {
        let exit = match self.choose_any(&self.context.loops.clone()) {
            Some(label) if !self.one_in(5) => {
                format!("{} {label}\n", self.choose(&["break", "continue"]))
            }
            _ if self.one_in(4) => self.return_stmt(),
            _ => return None,
        };
        Some(format!("if {} && {} {{\n{exit}}}\n", self.dynamic(BOOL, 2), self.dynamic(BOOL, 2)))
    }

    fn if_stmt(&mut self, depth: usize) -> Option<String> {
        let text = format!("if {} {{\n{}}}", self.dynamic(BOOL, 3), self.block(depth));
        Some(if self.one_in(2) {
            format!("{text} else {{\n{}}}\n", self.block(depth))
        } else {
            text + "\n"
        })
    }

    fn switch(&mut self, _: usize) -> Option<String> {
        let (ty, is_dense) = (self.integer_type(), self.one_in(2));
        let values: BTreeSet<_> = (0..9)
            .map(|_| if is_dense { self.below(16) as i128 } else { self.number(ty) })
            .collect();
        let mut text =
            format!("switch {}{} {{\n", self.dynamic(ty, 2), if is_dense { " % 17" } else { "" });
        for group in Vec::from_iter(values.iter().map(i128::to_string)).chunks(3 + self.below(4)) {
            text += &format!("case {}:\n{}", group.join(", "), self.block(0));
            text += if self.one_in(4) { "fallthrough\n" } else { "" };
        }
        Some(format!("{text}default:\n{}}}\n", self.block(0)))
    }

    fn type_switch(&mut self, depth: usize) -> Option<String> {
        let subject = self
            .place_where(|this, place| matches!(this.types[place.ty].kind, Kind::Interface(_)))?;
        let Kind::Interface(structs) = self.types[subject.ty].kind.clone() else { return None };
        let (held, scope) = (self.choose(&structs), self.variables.len());
        let (name, ty) = (self.declare(held, false), self.types[held].name.clone());
        let (first, second) = (self.block_from(scope, depth), self.block(depth));
        Some(format!(
            "switch {name} := {}.(type) {{\ncase {ty}:\n{first}case *{ty}:\n{second}}}\n",
            subject.text
        ))
    }

    /// A loop that starts with `header`, whose variables were declared from `scope` on.
    fn labeled_loop(&mut self, header: &str, turns: usize, scope: usize, depth: usize) -> String {
        let label = self.fresh("L");
        self.context.loops.push(label.clone());
        self.context.repeats *= turns;
        let body = self.block_from(scope, depth);
        self.context.repeats /= turns;
        self.context.loops.pop();
        format!("{label}:\nfor {header} {{\n{body}}}\n")
    }

    /// Counts up or down to a limit, which is often the very end of its type's range.
    fn counted_loop(&mut self, depth: usize) -> Option<String> {
        let ty = self.choose(&self.types_where(|kind| matches!(kind, Kind::Int { .. })));
        let Kind::Int { bits, signed } = self.types[ty].kind else { return None };
        let lowest = if signed { -1i128 << (bits - 1) } else { 0 };
        let (highest, turns, number) =
            (lowest + (1 << bits) - 1, 1 + self.below(5), self.number(ty));
        let low = self.choose(&[lowest, 0, number, highest]).min(highest - turns as i128);
        let high = low + turns as i128;
        let (scope, i, name) =
            (self.variables.len(), self.declare(ty, true), self.types[ty].name.clone());
        let header = match self.below(6) {
            0 => format!("{i} := {name}({high}); {i} > {low}; {i}--"),
            1 => format!("{i} := {name}({low}); {i} != {high}; {i}++"),
            2 => format!("{i} := range {name}({turns})"),
            // Only wrapping around ends these two.
            3 => format!("{i} := {name}({}); {i} > 9; {i} += 2", highest - turns as i128),
            4 => format!("{i} := {name}({}); {i} <= 9; {i}--", lowest + turns as i128),
            _ => format!("{i} := {name}({low}); {i} < {high}; {i}++"),
        };
        Some(self.labeled_loop(&header, turns + 1, scope, depth))
    }

    /// An array or slice, and its element type.
    fn sequence(&mut self) -> Option<(Place, TypeId)> {
        let elem = |this: &Self, place: &Place| match this.types[place.ty].kind {
            Kind::Array(_, elem) | Kind::Slice(elem) => Some(elem),
            _ => None,
        };
        let place = self.place_where(|this, place| elem(this, place).is_some())?;
        elem(self, &place).map(|elem| (place, elem))
    }

    fn range_loop(&mut self, depth: usize) -> Option<String> {
        let (Place { text, .. }, elem) = self.sequence()?;
        let subject = self.choose(&[format!("each({text}[:])"), format!("{text}[:]"), text]);
        let scope = self.variables.len();
        let header = format!(
            "{}, {} := range {subject}",
            self.declare(INT, false),
            self.declare(elem, false)
        );
        Some(self.labeled_loop(&header, MAX_LEN, scope, depth))
    }

    fn call_stmt(&mut self, _: usize) -> Option<String> {
        let function = self.callee(|function| function.role == Role::Effects)?;
        let call = format!(
            "{}({})",
            function.name,
            self.list(&function.params, |this, ty| this.expr(ty, 1))
        );
        if self.one_in(5) {
            return Some(format!("defer {call}\n"));
        }
        let names: Vec<_> = function.results.iter().map(|&ty| self.declare(ty, false)).collect();
        let uses = names
            .iter()
            .zip(&function.results)
            .map(|(name, &ty)| format!("mix({})\n", self.hash(ty, name)));
        Some(format!("{} := {call}\n{}", names.join(", "), uses.collect::<String>()))
    }

    fn collection_update(&mut self, _: usize) -> Option<String> {
        let Place { text, ty, .. } = self.place_where(|this, it| {
            it.writable && matches!(this.types[it.ty].kind, Kind::Slice(_) | Kind::Map(..))
        })?;
        let update = match (self.types[ty].kind.clone(), self.below(3)) {
            (Kind::Map(key, _), 0) => {
                return Some(format!("delete({text}, {})\n", self.expr(key, 1)));
            }
            (Kind::Map(key, elem), 1) => {
                let entry = format!("{text}[{}]", self.expr(key, 1));
                format!("{entry} = {entry} + ({})", self.expr(elem, 0))
            }
            (Kind::Map(key, elem), _) => {
                format!(
                    "{text}[{}] {} {}",
                    self.expr(key, 1),
                    self.choose(&["=", "+="]),
                    self.expr(elem, 2)
                )
            }
            (Kind::Slice(elem), 0) => {
                let value = self.expr(elem, 2);
                format!(
                    "{text} = append({text}[:len({text}):len({text})], {value})[:len({text})+1:len({text})+1]"
                )
            }
            (Kind::Slice(_), 1) => {
                let name = self.types[ty].name.clone();
                format!(
                    "var grown {name}\nfor _, e := range {} {{\ngrown = append(grown, e)\n}}\n{text} = grown[:len(grown):len(grown)]",
                    self.expr(ty, 2)
                )
            }
            _ => format!("copy({text}, {})", self.expr(ty, 2)),
        };
        Some(format!("if len({text}) < {MAX_LEN} {{\n{update}\n}}\n"))
    }

    /// The inside of a function literal that may change the variables around it.
    pub(super) fn in_closure(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer =
            (std::mem::take(&mut self.context.loops), std::mem::take(&mut self.context.results));
        let text = write(self);
        (self.context.loops, self.context.results) = outer;
        text
    }

    fn closure(&mut self, depth: usize) -> Option<String> {
        // Closures are not among the nesting statements, so they must end the nesting themselves.
        if depth == 0 && !self.one_in(3) {
            return None;
        }
        let body = self.in_closure(|this| this.block(depth.min(1)));
        let name = self.fresh("c");
        Some(match self.below(4) {
            0 => format!("defer func() {{\n{body}}}()\n"),
            1 => format!("func() {{\n{body}}}()\n"),
            2 => format!("{name} := func() {{\n{body}}}\n{name}()\n{name}()\n"),
            _ => format!("func() {{\ndefer func() {{\nrecover()\n{body}}}()\npanic(1)\n}}()\n"),
        })
    }

    /// A loop whose bounds checks are nearly, or just, provable. The panic's message has the index
    /// and the length.
    fn loop_near_bounds(&mut self, _: usize) -> Option<String> {
        let (Place { text, .. }, elem) = self.sequence()?;
        let [start, slack, offset] = [(); 3].map(|()| self.choose(&[0, 0, 0, 1, -1, 2]));
        let step = self.choose(&[1, 1, 2, 3]);
        let header = match self.below(4) {
            0 => format!(
                "i := len(s) - 1 + {start}; i {} {slack}; i -= {step}",
                self.choose(&[">", ">="])
            ),
            1 => "i := range s".into(),
            2 => format!("i := {start}; i+{slack} < len(s); i += {step}"),
            _ => format!(
                "i := {start}; i {} len(s)-({slack}); i += {step}",
                self.choose(&["<", "<", "<="])
            ),
        };
        let extra = self.choose(&[
            "",
            "",
            "s = s[:len(s)-1]\n",
            "mix(uint64(len(s[i:])))\n",
            "if i < 0 {\ncontinue\n}\n",
        ]);
        let observation = self.hash(elem, &format!("s[i+({offset})]"));
        Some(format!(
            "func() {{\ndefer caught()\ns := {text}[:]\nfor {header} {{\nmix({observation})\n{extra}}}\n}}()\n"
        ))
    }
}
