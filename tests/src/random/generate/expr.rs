//! Expressions. None has an effect or can panic.

use super::features::Feature;
use super::outline::SUFFIX;
use super::types::{BOOL, FLOAT64, INT, Kind, STRING, TypeId};
use super::{Function, Generator, Role};

/// How many links the path to a place may follow. Longer chains seldom exist.
const MAX_LINKS: usize = 2;

/// A variable, or a part of one.
#[derive(Clone)]
pub(super) struct Place {
    pub text: String,
    pub ty: TypeId,
    pub writable: bool,
    /// For each link on the way, the test that it can be followed.
    guards: Vec<String>,
}

impl Generator {
    pub(super) fn list(
        &mut self,
        types: &[TypeId],
        mut item: impl FnMut(&mut Self, TypeId) -> String,
    ) -> String {
        types.iter().map(|&ty| item(self, ty)).collect::<Vec<_>>().join(", ")
    }

    /// Any expression, perhaps a constant.
    pub(super) fn expr(&mut self, ty: TypeId, depth: usize) -> String {
        if !self.one_in(5) {
            return self.dynamic(ty, depth);
        }
        let literal = self.literal(ty, depth.saturating_sub(1));
        self.marked(ty, literal)
    }

    /// An expression that is not a constant, so that operating on it cannot be a compile-time
    /// error.
    pub(super) fn dynamic(&mut self, ty: TypeId, depth: usize) -> String {
        let built = depth.checked_sub(1).and_then(|depth| match self.below(16) {
            0..=2 => None,
            3 | 4 => self.call(ty, depth),
            5 if self.has(Feature::Generics) => Some(self.generic_identity(ty, depth)),
            6 | 7 if self.language >= 27 && self.has(Feature::Generics) && self.one_in(2) => {
                Some(self.method_identity(ty, depth))
            }
            6 if self.one_in(2) => self.self_passing_call(ty, depth),
            7..=10 if !self.has(Feature::Arithmetic) => None,
            _ => self.operation(ty, depth),
        });
        let text = built.unwrap_or_else(|| self.operand(ty));
        self.marked(ty, text)
    }

    fn operand(&mut self, ty: TypeId) -> String {
        if let Some(place) = self.place_where(|_, place| place.ty == ty) {
            return place.text;
        }
        let is_integer =
            |this: &Self, ty: TypeId| matches!(this.types[ty].kind, Kind::Int { .. } | Kind::Param);
        match self.place_where(|this, place| is_integer(this, ty) && is_integer(this, place.ty)) {
            Some(other) => format!("{}({})", self.types[ty].name, other.text),
            None if self.types[ty].kind.is_basic() => format!("id({})", self.literal(ty, 0)),
            None => self.literal(ty, 0),
        }
    }

    pub(super) fn place_where(&mut self, test: impl Fn(&Self, &Place) -> bool) -> Option<Place> {
        let attempts = (3 * self.variables.len()).min(12);
        let place = (0..attempts).find_map(|_| self.walk(&test))?;

        if let Some(guards) = &mut self.context.guards {
            let new: Vec<_> =
                place.guards.iter().filter(|guard| !guards.contains(guard)).cloned().collect();
            guards.extend(new);
        }
        Some(place)
    }

    /// Goes down from some variable into ever smaller parts, and gives one that passes the test.
    fn walk(&mut self, test: impl Fn(&Self, &Place) -> bool) -> Option<Place> {
        // Recent variables are the likeliest, so that values flow from one statement to the next.
        let index = self.below(self.variables.len()).max(self.below(self.variables.len()));
        let variable = self.variables[index].clone();

        let mut found = None;
        let mut next = Some(Place {
            text: variable.name,
            ty: variable.ty,
            writable: !variable.read_only,
            guards: Vec::new(),
        });
        while let Some(place) = next {
            if test(self, &place) {
                found = Some(place.clone());
                if !self.one_in(3) {
                    break;
                }
            }
            next = self.part_of(place);
        }
        found
    }

    fn part_of(&mut self, Place { text, ty, writable, mut guards }: Place) -> Option<Place> {
        let has_effects = self.context.role == Role::Effects;
        let follows_links = self.context.guards.is_some() && guards.len() < MAX_LINKS;

        let (text, ty, writable) = match self.types[ty].kind.clone() {
            Kind::Struct(fields) if !fields.is_empty() => {
                let index = self.below(fields.len());
                (format!("{text}.f{index}"), fields[index], writable)
            }
            Kind::Array(len, elem) | Kind::Padding(len, elem) => {
                let index = if self.one_in(2) {
                    self.below(len).to_string()
                } else {
                    self.index_into(&text)
                };
                (format!("{text}[{index}]"), elem, writable)
            }
            Kind::Slice(elem) => (format!("{text}[{}]", self.index_into(&text)), elem, has_effects),
            Kind::Pointer(elem) => (format!("(*{text})"), elem, has_effects),
            Kind::List(elem) if follows_links => {
                guards.push(format!("len({text}) > 0"));
                (format!("{text}[{}]", self.index_into(&text)), elem, has_effects)
            }
            Kind::Optional(elem) if follows_links => {
                guards.push(format!("{text} != nil"));
                (format!("(*{text})"), elem, has_effects)
            }
            _ => return None,
        };
        Some(Place { text, ty, writable, guards })
    }

    fn index_into(&mut self, sequence: &str) -> String {
        let is_integer = |ty: TypeId| matches!(self.types[ty].kind, Kind::Int { .. });
        let numbers: Vec<_> = self
            .variables
            .iter()
            .filter(|it| is_integer(it.ty))
            .map(|it| it.name.clone())
            .collect();
        match self.choose_any(&numbers) {
            Some(number) if !self.one_in(3) => format!("uint({number})%uint(len({sequence}))"),
            _ => self.choose(&["0".into(), format!("len({sequence})-1")]),
        }
    }

    /// A function that the budget still allows a call of.
    pub(super) fn callee(&mut self, test: impl Fn(&Function) -> bool) -> Option<Function> {
        let functions: Vec<_> =
            self.functions.iter().filter(|function| test(function)).cloned().collect();
        let function = self.choose_any(&functions)?;
        self.spend(function.cost)?;
        Some(function)
    }

    fn call(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        if self.context.role == Role::Leaf {
            return None;
        }
        let is_integer = matches!(self.types[ty].kind, Kind::Int { .. } | Kind::Param);
        let is_callable = |this: &Self, place: &Place| match this.types[place.ty].kind {
            Kind::Func(_, result) => result == ty,
            Kind::Struct(_) | Kind::Interface(_) => ty == INT && this.has(Feature::Interfaces),
            _ => false,
        };
        let (callee, params) = match self.place_where(is_callable).filter(|_| self.one_in(2)) {
            Some(place) => match self.types[place.ty].kind.clone() {
                Kind::Func(params, _) => (place.text, params),
                _ if self.one_in(3) => (format!("id({}.method{SUFFIX})", place.text), vec![INT]),
                _ => (format!("{}.method{SUFFIX}", place.text), vec![INT]),
            },
            None => {
                let function = self.callee(|it| {
                    it.role == Role::Generic && is_integer
                        || it.role == Role::Pure && it.results == [ty]
                })?;
                (
                    function.name,
                    if function.role == Role::Generic { vec![ty; 3] } else { function.params },
                )
            }
        };
        Some(format!("{callee}({})", self.list(&params, |this, ty| this.expr(ty, depth.min(1)))))
    }

    fn generic_identity(&mut self, ty: TypeId, depth: usize) -> String {
        let (name, value) = (self.types[ty].name.clone(), self.expr(ty, depth));
        match self.below(4) {
            0 => format!("(box[{name}]{{1, {value}}}).get()"),
            1 => format!("last[{name}]({}, {value})", self.expr(ty, 0)),
            2 if !matches!(self.types[ty].kind, Kind::Interface(_)) => {
                format!("any({value}).({name})")
            }
            _ => format!(
                "pick[{name}]({}, {value}, {})",
                self.expr(BOOL, depth),
                self.expr(ty, depth)
            ),
        }
    }

    fn operation(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        let name = self.types[ty].name.clone();
        Some(match self.types[ty].kind.clone() {
            Kind::Bool => self.condition(depth),
            Kind::Int { .. } | Kind::Param => self.integer_operation(ty, depth)?,
            Kind::Float { .. } => match self.below(6) {
                0 => {
                    format!(
                        "{name}({})",
                        self.dynamic_of(
                            |kind| matches!(kind, Kind::Float { .. } | Kind::Int { .. }),
                            depth
                        )
                    )
                }
                1 => format!("(-{})", self.dynamic(ty, depth)),
                2 => format!(
                    "{}({}, {})",
                    self.choose(&["min", "max"]),
                    self.dynamic(ty, depth),
                    self.expr(ty, depth)
                ),
                // The conversion rounds, which forbids a fused multiply-add.
                _ => format!("{name}{}", self.binary(ty, &["+", "-", "*", "/"], depth)),
            },
            Kind::String if self.one_in(3) => format!("string(rune({}))", self.dynamic(INT, depth)),
            Kind::String if self.one_in(3) => {
                format!("string([]byte({}))", self.dynamic(STRING, depth))
            }
            Kind::String => format!("clip{}", self.binary(ty, &["+"], depth)),
            Kind::Pointer(elem) | Kind::Optional(elem) => {
                format!(
                    "({name})(&{})",
                    self.place_where(|_, place| place.ty == elem && place.writable)?.text
                )
            }
            Kind::Slice(_) => {
                let slice = self.place_where(|_, place| place.ty == ty)?.text;
                let index = self.index_into(&slice);
                if self.one_in(2) {
                    format!("{slice}[{index}:]")
                } else {
                    format!("{slice}[:{index}+1]")
                }
            }
            Kind::List(_) if self.one_in(2) => {
                let list = self.place_where(|_, place| place.ty == ty)?.text;
                if self.one_in(2) {
                    format!("{list}[len({list})/2:]")
                } else {
                    format!("{list}[:len({list})/2]")
                }
            }
            _ => self.literal(ty, depth),
        })
    }

    fn dynamic_of(&mut self, test: impl Fn(&Kind) -> bool, depth: usize) -> String {
        let ty = self.choose(&self.types_where(test));
        self.dynamic(ty, depth)
    }

    fn binary(&mut self, ty: TypeId, operators: &[&str], depth: usize) -> String {
        let (mut left, mut right) = (self.expr(ty, depth), self.dynamic(ty, depth));
        let operator = self.choose(operators);
        if operator != "/" && self.one_in(2) {
            std::mem::swap(&mut left, &mut right);
        }
        format!("({left} {operator} {right})")
    }

    fn condition(&mut self, depth: usize) -> String {
        let ty = self.any_type();
        match (self.below(6), &self.types[ty].kind) {
            (0, _) => format!("(!{})", self.dynamic(BOOL, depth)),
            (1 | 2, _) => self.binary(BOOL, &["&&", "||"], depth),
            (3, Kind::Int { .. }) => self.membership(ty),
            (_, Kind::Int { .. } | Kind::Param | Kind::Float { .. } | Kind::String) => {
                self.binary(ty, &["==", "!=", "<", "<=", ">", ">="], depth)
            }
            _ if self.is_made_of(ty, Kind::is_basic) => self.binary(ty, &["==", "!="], depth),
            _ => self.binary(INT, &["<", ">="], depth),
        }
    }

    /// Tests one value against several constants, as a scanner does.
    fn membership(&mut self, ty: TypeId) -> String {
        let value = self.operand(ty);
        let tests: Vec<_> = (0..2 + self.below(4))
            .map(|_| {
                let (low, more) = (self.choose(&[0, 1, 2, 3, 9, 62, 64, 120]), self.below(8));
                match self.below(8) {
                    0 => format!("{low} <= {value} && {value} <= {}", low + more),
                    1 => format!("{value} {} {low}", self.choose(&["<", ">"])),
                    _ => format!("{value} == {low}"),
                }
            })
            .collect();
        format!("({})", tests.join(" || "))
    }

    fn integer_operation(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        let name = self.types[ty].name.clone();
        Some(match self.below(16) {
            0 | 1 => {
                format!(
                    "{name}({})",
                    self.dynamic_of(|kind| matches!(kind, Kind::Int { .. } | Kind::Param), depth)
                )
            }
            2 => format!("({}{})", self.choose(&["-", "^"]), self.dynamic(ty, depth)),
            3 | 4 => format!("({} {})", self.dynamic(ty, depth), self.division(ty, depth, "")),
            5 | 6 => {
                format!(
                    "({} {} {})",
                    self.dynamic(ty, depth),
                    self.choose(&["<<", ">>"]),
                    self.shift_count(depth)
                )
            }
            7 => format!(
                "{}({}, {})",
                self.choose(&["min", "max"]),
                self.dynamic(ty, depth),
                self.expr(ty, depth)
            ),
            8 => self.integer_from_other(&name, depth)?,
            9 => {
                let Kind::Int { bits, .. } = self.types[ty].kind else { return None };
                let (value, count) = (self.operand(ty), self.below(bits as usize));
                format!("({value}<<{count} | {value}>>{})", bits as usize - count)
            }
            10 => {
                let Kind::Int { bits, .. } = self.types[ty].kind else { return None };
                let (x, y) = (self.operand(ty), self.operand(ty));
                let count = format!("(uint({y}) & {})", bits - 1);
                match self.below(3) {
                    0 => format!("({x}<<{count} | {x}>>({bits}-{count}))"),
                    1 => format!("({x}/({y}|1) ^ {x}%({y}|1))"),
                    _ => format!("({x}%({y}|1) ^ {x}/({y}|1))"),
                }
            }
            _ => self.binary(ty, &["+", "+", "-", "*", "&", "|", "^", "&^"], depth),
        })
    }

    fn integer_from_other(&mut self, name: &str, depth: usize) -> Option<String> {
        if self.one_in(3) {
            return Some(format!("truncate[{name}]({})", self.dynamic(FLOAT64, depth)));
        }
        let place = self.place_where(|this, it| {
            matches!(this.types[it.ty].kind, Kind::Slice(_) | Kind::Map(..) | Kind::String)
        })?;
        Some(match self.types[place.ty].kind.clone() {
            Kind::Map(key, _) if self.one_in(2) => {
                format!("{name}({}[{}])", place.text, self.expr(key, depth))
            }
            _ => format!("{name}(len({}))", place.text),
        })
    }

    /// An operator, with `suffix` after it, and a divisor that is not zero.
    pub(super) fn division(&mut self, ty: TypeId, depth: usize, suffix: &str) -> String {
        let divisor = match self.number(ty) {
            number if number != 0 && !self.one_in(3) => number.to_string(),
            _ => format!("({} | 1)", self.dynamic(ty, depth)),
        };
        format!("{}{suffix} {divisor}", self.choose(&["/", "%"]))
    }

    pub(super) fn shift_count(&mut self, depth: usize) -> String {
        match self.below(4) {
            0 => self.dynamic_of(|kind| matches!(kind, Kind::Int { signed: false, .. }), depth),
            1 => format!(
                "({} & {})",
                self.dynamic_of(|kind| matches!(kind, Kind::Int { .. }), depth),
                self.choose(&[7, 31, 63, 127])
            ),
            _ => self.choose(&[0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 65]).to_string(),
        }
    }
}
