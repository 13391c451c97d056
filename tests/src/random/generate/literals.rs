//! Literals, and the simplest value of each type.

use super::outline::mark;
use super::types::{Kind, TypeId};
use super::{Generator, Role};

const STRINGS: &[&str] =
    &[r#""""#, r#""a""#, r#""ab""#, r#""héllo""#, r#""\xff\x00z""#, r#""0123456789abcdefg""#];
const FLOATS: &[&str] = &["0", "1", "-1", "2", "0.5", "0.1", "-7.25", "1e10", "3e38", "1e-40"];

impl Generator {
    /// A number that the type can hold, most often near a power of two.
    pub(super) fn number(&mut self, ty: TypeId) -> i128 {
        let (bits, signed) = match self.types[ty].kind {
            Kind::Int { bits, signed } => (bits, signed),
            _ => (7, false),
        };
        let value = match self.below(4) {
            0 => self.bits().into(),
            1 => {
                (1 << self.choose(&[7, 8, 15, 16, 31, 32, 63, 64]).min(bits))
                    - self.below(3) as i128
            }
            2 => (1 << self.below(bits as usize)) + self.below(3) as i128 - 1,
            _ => self.below(12) as i128 - 2,
        };

        let unused = 128 - bits;
        if signed { value << unused >> unused } else { value & ((1 << bits) - 1) }
    }

    /// Its parts are literals too at depth 0, and otherwise any expressions.
    pub(super) fn literal(&mut self, ty: TypeId, depth: usize) -> String {
        let name = self.types[ty].name.clone();
        let part = |this: &mut Self, ty| this.part_of_literal(ty, depth);

        match self.types[ty].kind.clone() {
            Kind::Bool => self.one_in(2).to_string(),
            Kind::String if self.context.wants_heap => {
                format!("heap({})", self.choose(&STRINGS[1..]))
            }
            Kind::String => self.choose(STRINGS).into(),
            Kind::Float { .. } => format!("{name}({})", self.choose(FLOATS)),
            Kind::Int { .. } | Kind::Param => format!("{name}({})", self.number(ty)),
            Kind::Struct(fields) => format!("({name}{{{}}})", self.list(&fields, part)),
            Kind::Array(len, elem) => format!("({name}{{{}}})", self.list(&vec![elem; len], part)),
            Kind::Padding(len, elem) => {
                let mut indices = vec![0, self.below(len), len - 1];
                indices.dedup();
                let elements: Vec<_> =
                    indices.iter().map(|index| format!("{index}: {}", part(self, elem))).collect();
                format!("({name}{{{}}})", elements.join(", "))
            }
            Kind::Slice(elem) => self.slice_literal(&name, elem, depth),
            Kind::Pointer(elem) => format!("{name}(new({}))", part(self, elem)),
            Kind::Map(key, elem) => {
                format!("({name}{{{}: {}}})", self.literal(key, 0), part(self, elem))
            }
            Kind::Func(params, result) => {
                format!(
                    "{name}(func{})",
                    self.signature_and_body(Role::Leaf, &params, &[result], 0).0
                )
            }
            Kind::Interface(structs) => {
                let held = self.choose(&structs);
                let value = part(self, held);
                if self.one_in(2) {
                    format!("{name}({value})")
                } else {
                    format!("{name}(new({value}))")
                }
            }
            Kind::List(_) | Kind::Optional(_) | Kind::Table(_) => self.link_literal(ty, depth),
        }
    }

    fn part_of_literal(&mut self, ty: TypeId, depth: usize) -> String {
        if depth > 0 {
            return self.expr(ty, depth - 1);
        }
        let literal = self.literal(ty, 0);
        self.marked(ty, literal)
    }

    /// Sometimes with capacity to spare.
    fn slice_literal(&mut self, name: &str, elem: TypeId, depth: usize) -> String {
        let len = 1 + self.below(if self.types[elem].kind.is_basic() { 4 } else { 2 });
        let elements = self.list(&vec![elem; len], |this, ty| this.part_of_literal(ty, depth));
        let cut =
            if self.one_in(3) { format!("[:{}]", 1 + self.below(len)) } else { String::new() };
        format!("({name}{{{elements}}}){cut}")
    }

    fn link_literal(&mut self, ty: TypeId, depth: usize) -> String {
        let name = self.types[ty].name.clone();

        // Links are nil from the second on, or a literal might never end. Statements make longer
        // chains.
        if self.is_in_link || self.one_in(4) {
            return format!("({name})(nil)");
        }

        self.is_in_link = true;
        let text = match self.types[ty].kind {
            Kind::List(elem) => self.slice_literal(&name, elem, depth),
            Kind::Table(elem) => format!("({name}{{1: {}}})", self.part_of_literal(elem, depth)),
            Kind::Optional(elem) => format!("({name})(new({}))", self.part_of_literal(elem, depth)),
            _ => unreachable!("{name} is no link"),
        };
        self.is_in_link = false;
        text
    }

    /// Marks an expression as one that a reduction may replace.
    pub(super) fn marked(&mut self, ty: TypeId, text: String) -> String {
        let name = &self.types[ty].name;
        if !self.simplest.contains_key(name) {
            self.simplest.insert(name.clone(), self.simplest_value(ty));
        }
        mark(name, &text)
    }

    /// Like any value, it has no nil pointer, map, function or interface, and no empty slice,
    /// except in a link.
    fn simplest_value(&self, ty: TypeId) -> String {
        let name = &self.types[ty].name;
        let may_be_zero = |kind: &Kind| {
            kind.is_basic() || matches!(kind, Kind::List(_) | Kind::Optional(_) | Kind::Table(_))
        };
        let composite = |parts: &[TypeId]| {
            let values: Vec<_> = parts.iter().map(|&part| self.simplest_value(part)).collect();
            format!("({name}{{{}}})", values.join(", "))
        };

        match self.types[ty].kind {
            Kind::Bool => "true".into(),
            Kind::String => r#""a""#.into(),
            Kind::Float { .. } | Kind::Int { .. } | Kind::Param => format!("{name}(1)"),
            Kind::List(_) | Kind::Optional(_) | Kind::Table(_) => format!("({name})(nil)"),
            Kind::Struct(ref fields) if !self.is_made_of(ty, may_be_zero) => composite(fields),
            Kind::Array(len, elem) if !self.is_made_of(ty, may_be_zero) => {
                composite(&vec![elem; len])
            }
            Kind::Struct(_) | Kind::Array(..) | Kind::Padding(..) | Kind::Map(..) => composite(&[]),
            Kind::Slice(elem) => composite(&[elem]),
            Kind::Pointer(elem) => format!("{name}(new({}))", self.simplest_value(elem)),
            Kind::Interface(ref structs) => format!("{name}({})", self.simplest_value(structs[0])),
            Kind::Func(ref params, result) => {
                let params: Vec<_> =
                    params.iter().map(|&param| self.types[param].name.as_str()).collect();
                let value = self.simplest_value(result);
                format!(
                    "{name}(func({}) {} {{ return {value} }})",
                    params.join(", "),
                    self.types[result].name
                )
            }
        }
    }
}
