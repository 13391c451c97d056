//! Expressions. None has an effect or can panic.

use super::program::{Function, Generator, Role};
use super::types::{BOOL, FLOAT64, INT, Kind, STRING, TypeId};

/// How many statements a function may run before it stops calling others.
const BUDGET: usize = 3000;

/// A variable, or a part of one.
#[derive(Clone)]
pub(super) struct Place {
    pub text: String,
    pub ty: TypeId,
    pub writable: bool,
}

impl Generator {
    pub fn list(&mut self, types: &[TypeId], mut item: impl FnMut(&mut Self, TypeId) -> String) -> String {
        types.iter().map(|&ty| item(self, ty)).collect::<Vec<_>>().join(", ")
    }

    /// Any expression, perhaps a constant.
    pub fn expr(&mut self, ty: TypeId, depth: usize) -> String {
        if self.one_in(5) { self.literal(ty, depth.saturating_sub(1)) } else { self.dynamic(ty, depth) }
    }

    /// An expression that is not a constant, so that operating on it cannot be a compile-time error.
    pub fn dynamic(&mut self, ty: TypeId, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.operand(ty) };
        let built = match self.below(16) {
            0..=2 => None,
            3 | 4 => self.call(ty, depth),
            5 => Some(self.generic_identity(ty, depth)),
            _ => self.operation(ty, depth),
        };
        built.unwrap_or_else(|| self.operand(ty))
    }

    fn operand(&mut self, ty: TypeId) -> String {
        if let Some(place) = self.place_where(|_, place| place.ty == ty) {
            return place.text;
        }
        let is_integer = |this: &Self, ty: TypeId| matches!(this.types[ty].kind, Kind::Int { .. } | Kind::Param);
        match self.place_where(|this, place| is_integer(this, ty) && is_integer(this, place.ty)) {
            Some(other) => format!("{}({})", self.types[ty].name, other.text),
            None => format!("id({})", self.literal(ty, 0)),
        }
    }

    pub fn place_where(&mut self, test: impl Fn(&Self, &Place) -> bool) -> Option<Place> {
        for _ in 0..self.variables.len().min(12) {
            // Recent variables are the likeliest, so that values flow from one statement to the next.
            let index = self.below(self.variables.len()).max(self.below(self.variables.len()));
            let variable = self.variables[index].clone();
            let mut next = Some(Place { text: variable.name, ty: variable.ty, writable: !variable.read_only });
            while let Some(place) = next {
                if test(self, &place) {
                    return Some(place);
                }
                next = self.part_of(place);
            }
        }
        None
    }

    fn part_of(&mut self, Place { text, ty, writable }: Place) -> Option<Place> {
        let has_effects = self.context.role == Role::Effects;
        let (text, ty, writable) = match self.types[ty].kind.clone() {
            Kind::Struct(fields) if !fields.is_empty() => {
                let index = self.below(fields.len());
                (format!("{text}.f{index}"), fields[index], writable)
            }
            Kind::Array(len, elem) if self.one_in(2) => (format!("{text}[{}]", self.below(len)), elem, writable),
            Kind::Array(_, elem) => (format!("{text}[{}]", self.index_into(&text)), elem, writable),
            Kind::Slice(elem) => (format!("{text}[{}]", self.index_into(&text)), elem, has_effects),
            Kind::Pointer(elem) => (format!("(*{text})"), elem, has_effects),
            _ => return None,
        };
        Some(Place { text, ty, writable })
    }

    fn index_into(&mut self, sequence: &str) -> String {
        let is_integer = |ty: TypeId| matches!(self.types[ty].kind, Kind::Int { .. });
        let numbers: Vec<_> = self.variables.iter().filter(|it| is_integer(it.ty)).map(|it| it.name.clone()).collect();
        match self.choose_any(&numbers) {
            Some(number) if !self.one_in(3) => format!("uint({number})%uint(len({sequence}))"),
            _ => self.choose(&["0".into(), format!("len({sequence})-1")]),
        }
    }

    /// A number that the type can hold, most often near a power of two.
    pub fn number(&mut self, ty: TypeId) -> i128 {
        let (bits, signed) = match self.types[ty].kind {
            Kind::Int { bits, signed } => (bits, signed),
            _ => (7, false),
        };
        let value = match self.below(4) {
            0 => self.bits().into(),
            1 => (1 << self.choose(&[7, 8, 15, 16, 31, 32, 63, 64]).min(bits)) - self.below(3) as i128,
            2 => (1 << self.below(bits as usize)) + self.below(3) as i128 - 1,
            _ => self.below(12) as i128 - 2,
        };
        let unused = 128 - bits;
        if signed { value << unused >> unused } else { value & ((1 << bits) - 1) }
    }

    pub fn literal(&mut self, ty: TypeId, depth: usize) -> String {
        let name = self.types[ty].name.clone();
        let part = |this: &mut Self, ty| if depth > 0 { this.expr(ty, depth - 1) } else { this.literal(ty, 0) };
        match self.types[ty].kind.clone() {
            Kind::Bool => self.one_in(2).to_string(),
            Kind::String => self
                .choose(&[r#""""#, r#""a""#, r#""ab""#, r#""héllo""#, r#""\xff\x00z""#, r#""0123456789abcdefg""#])
                .into(),
            Kind::Float => format!(
                "{name}({})",
                self.choose(&["0", "1", "-1", "2", "0.5", "0.1", "-7.25", "1e10", "3e38", "1e-40"])
            ),
            Kind::Int { .. } | Kind::Param => format!("{name}({})", self.number(ty)),
            Kind::Struct(fields) => format!("({name}{{{}}})", self.list(&fields, part)),
            Kind::Array(len, elem) => format!("({name}{{{}}})", self.list(&vec![elem; len], part)),
            Kind::Slice(elem) => {
                let len = 1 + self.below(4);
                format!("({name}{{{}}})", self.list(&vec![elem; len], part))
            }
            Kind::Pointer(elem) => format!("{name}(new({}({})))", self.types[elem].name.clone(), part(self, elem)),
            Kind::Map(key, elem) => format!("({name}{{{}: {}}})", self.literal(key, 0), part(self, elem)),
            Kind::Func(params, result) => {
                format!("{name}(func{})", self.signature_and_body(Role::Leaf, &params, &[result], 0).0)
            }
            Kind::Interface(structs) => {
                let held = self.choose(&structs);
                let value = part(self, held);
                if self.one_in(2) { format!("{name}({value})") } else { format!("{name}(new({value}))") }
            }
        }
    }

    /// A function that the budget still allows a call of.
    pub fn callee(&mut self, test: impl Fn(&Function) -> bool) -> Option<Function> {
        let context = &self.context;
        let fits = |function: &&Function| test(function) && context.cost + function.cost * context.repeats < BUDGET;
        let functions: Vec<_> = self.functions.iter().filter(fits).cloned().collect();
        let function = self.choose_any(&functions)?;
        self.context.cost += function.cost * self.context.repeats;
        Some(function)
    }

    fn call(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        if self.context.role == Role::Leaf {
            return None;
        }
        let is_integer = matches!(self.types[ty].kind, Kind::Int { .. } | Kind::Param);
        let is_callable = |this: &Self, place: &Place| match this.types[place.ty].kind {
            Kind::Func(_, result) => result == ty,
            Kind::Struct(_) | Kind::Interface(_) => ty == INT,
            _ => false,
        };
        let (callee, params) = match self.place_where(is_callable).filter(|_| self.one_in(2)) {
            Some(place) => match self.types[place.ty].kind.clone() {
                Kind::Func(params, _) => (place.text, params),
                _ if self.one_in(3) => (format!("id({}.method)", place.text), vec![INT]),
                _ => (format!("{}.method", place.text), vec![INT]),
            },
            None => {
                let function = self.callee(|it| {
                    it.role == Role::Generic && is_integer || it.role == Role::Pure && it.results == [ty]
                })?;
                (function.name, if function.role == Role::Generic { vec![ty; 3] } else { function.params })
            }
        };
        Some(format!("{callee}({})", self.list(&params, |this, ty| this.expr(ty, depth.min(1)))))
    }

    fn generic_identity(&mut self, ty: TypeId, depth: usize) -> String {
        let (name, value) = (self.types[ty].name.clone(), self.expr(ty, depth));
        match self.below(4) {
            0 => format!("(box[{name}]{{1, {value}}}).get()"),
            1 => format!("last[{name}]({}, {value})", self.expr(ty, 0)),
            2 if !matches!(self.types[ty].kind, Kind::Interface(_)) => format!("any({name}({value})).({name})"),
            _ => format!("pick[{name}]({}, {value}, {})", self.expr(BOOL, depth), self.expr(ty, depth)),
        }
    }

    fn operation(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        let name = self.types[ty].name.clone();
        Some(match self.types[ty].kind.clone() {
            Kind::Bool => self.condition(depth),
            Kind::Int { .. } | Kind::Param => self.integer_operation(ty, depth)?,
            Kind::Float => match self.below(6) {
                0 => {
                    format!("{name}({})", self.dynamic_of(|kind| matches!(kind, Kind::Float | Kind::Int { .. }), depth))
                }
                1 => format!("(-{})", self.dynamic(ty, depth)),
                2 => format!("{}({}, {})", self.choose(&["min", "max"]), self.dynamic(ty, depth), self.expr(ty, depth)),
                // The conversion rounds, which forbids a fused multiply-add.
                _ => format!("{name}{}", self.binary(ty, &["+", "-", "*", "/"], depth)),
            },
            Kind::String if self.one_in(3) => format!("string(rune({}))", self.dynamic(INT, depth)),
            Kind::String if self.one_in(3) => format!("string([]byte({}))", self.dynamic(STRING, depth)),
            Kind::String => format!("clip{}", self.binary(ty, &["+"], depth)),
            Kind::Pointer(elem) => {
                format!("{name}(&{})", self.place_where(|_, place| place.ty == elem && place.writable)?.text)
            }
            Kind::Slice(_) => {
                let slice = self.place_where(|_, place| place.ty == ty)?.text;
                let index = self.index_into(&slice);
                if self.one_in(2) { format!("{slice}[{index}:]") } else { format!("{slice}[:{index}+1]") }
            }
            _ => return Some(format!("id({})", self.literal(ty, depth))),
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
            (_, Kind::Int { .. } | Kind::Param | Kind::Float | Kind::String) => {
                self.binary(ty, &["==", "!=", "<", "<=", ">", ">="], depth)
            }
            _ if self.is_comparable(ty) => self.binary(ty, &["==", "!="], depth),
            _ => self.binary(INT, &["<", ">="], depth),
        }
    }

    fn integer_operation(&mut self, ty: TypeId, depth: usize) -> Option<String> {
        let name = self.types[ty].name.clone();
        Some(match self.below(16) {
            0 | 1 => {
                format!("{name}({})", self.dynamic_of(|kind| matches!(kind, Kind::Int { .. } | Kind::Param), depth))
            }
            2 => format!("({}{})", self.choose(&["-", "^"]), self.dynamic(ty, depth)),
            3 | 4 => format!("({} {})", self.dynamic(ty, depth), self.division(ty, depth, "")),
            5 | 6 => {
                format!("({} {} {})", self.dynamic(ty, depth), self.choose(&["<<", ">>"]), self.shift_count(depth))
            }
            7 => format!("{}({}, {})", self.choose(&["min", "max"]), self.dynamic(ty, depth), self.expr(ty, depth)),
            8 => self.integer_from_other(&name, depth)?,
            9 => {
                let Kind::Int { bits, .. } = self.types[ty].kind else { return None };
                let (value, count) = (self.operand(ty), self.below(bits as usize));
                format!("({value}<<{count} | {value}>>{})", bits as usize - count)
            }
            _ => self.binary(ty, &["+", "+", "-", "*", "&", "|", "^", "&^"], depth),
        })
    }

    fn integer_from_other(&mut self, name: &str, depth: usize) -> Option<String> {
        if self.one_in(3) {
            return Some(format!("truncate[{name}]({})", self.dynamic(FLOAT64, depth)));
        }
        let place = self
            .place_where(|this, it| matches!(this.types[it.ty].kind, Kind::Slice(_) | Kind::Map(..) | Kind::String))?;
        Some(match self.types[place.ty].kind.clone() {
            Kind::Map(key, _) if self.one_in(2) => format!("{name}({}[{}])", place.text, self.expr(key, depth)),
            _ => format!("{name}(len({}))", place.text),
        })
    }

    /// An operator, with `suffix` after it, and a divisor that is not zero.
    pub fn division(&mut self, ty: TypeId, depth: usize, suffix: &str) -> String {
        let divisor = match self.number(ty) {
            number if number != 0 && !self.one_in(3) => number.to_string(),
            _ => format!("({} | 1)", self.dynamic(ty, depth)),
        };
        format!("{}{suffix} {divisor}", self.choose(&["/", "%"]))
    }

    pub fn shift_count(&mut self, depth: usize) -> String {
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
