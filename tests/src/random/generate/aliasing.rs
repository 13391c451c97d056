//! Statements whose operands overlap their destination.
//!
//! While one is written, the only variables in scope are one root and a pointer into it. So
//! whatever the rest of the generator picks as an operand is the destination, a part of it, or
//! something that holds it.

use super::expr::Place;
use super::stmt::MAX_LEN;
use super::types::{INT, Kind, TypeId};
use super::{Generator, Variable};
use crate::random::outline::IN_PLACE;

const STATEMENTS: &[fn(&mut Generator) -> Option<String>] = &[
    Generator::overlapping_assignment,
    Generator::overlapping_assignment,
    Generator::tuple_assignment,
    Generator::tuple_assignment,
    |this| this.update(0),
    Generator::append,
    Generator::append,
    Generator::append,
    Generator::append,
    Generator::append,
    Generator::overlapping_copy,
    Generator::array_move,
    Generator::table_store,
];

impl Generator {
    pub(super) fn aliasing_stmt(&mut self, _: usize) -> Option<String> {
        let is_composite = |it: &&Variable| !it.read_only && !self.types[it.ty].kind.is_basic();
        let mut roots: Vec<_> = self.variables.iter().filter(is_composite).cloned().collect();

        // Only a value of a recursive type can be stored in a part of itself.
        if self.recursive_type.is_some() && self.one_in(2) {
            roots.retain(|root| Some(root.ty) == self.recursive_type);
        }
        let root = self.choose_any(&roots)?;

        let outer = std::mem::replace(&mut self.variables, vec![root.clone()]);
        let text =
            if self.one_in(2) { self.guarded(Self::with_alias) } else { self.overlapping_stmt() };
        self.variables = outer;

        Some(format!("{}mix({})\n", text?, self.hash(root.ty, &root.name)))
    }

    /// Lets `write` go through links that may be nil or empty, and runs its statements only if none
    /// is.
    fn guarded(&mut self, write: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        let outer = self.context.guards.replace(Vec::new());
        let text = write(self);
        let guards = std::mem::replace(&mut self.context.guards, outer)?;

        let header =
            if guards.is_empty() { String::new() } else { format!("if {} ", guards.join(" && ")) };
        Some(format!("{header}{{\n{}}}\n", text?))
    }

    /// Gives a part of the root a second name, which the compiler may or may not see through.
    fn with_alias(&mut self) -> Option<String> {
        let Place { text, ty, .. } = self.place_where(|_, _| true)?;
        let name = self.fresh("p");
        let disguise =
            if self.one_in(2) { format!("if never {{\n{name} = nil\n}}\n") } else { String::new() };

        self.variables.push(Variable { name: format!("(*{name})"), ty, read_only: false });
        Some(format!("{name} := &{text}\n_ = {name}\n{disguise}{}", self.overlapping_stmt()?))
    }

    fn overlapping_stmt(&mut self) -> Option<String> {
        // Most kinds need a part of a certain type, which the first walks may miss.
        let write = self.choose(STATEMENTS);
        (0..3).find_map(|_| self.guarded(write))
    }

    /// Most often a place, or a literal made of places.
    fn overlapping_value(&mut self, ty: TypeId) -> String {
        match self.below(6) {
            0..=2 => self.dynamic(ty, 0),
            3 | 4 => {
                let depth = 1 + self.below(2);
                let literal = self.literal(ty, depth);
                self.marked(ty, literal)
            }
            _ => self.dynamic(ty, 2),
        }
    }

    fn overlapping_assignment(&mut self) -> Option<String> {
        let target = self.place_where(|this, place| !this.types[place.ty].kind.is_basic())?;
        let value = self.overlapping_value(target.ty);

        let is_asserted = self.one_in(4);
        let name = &self.types[target.ty].name;
        Some(match self.types[target.ty].kind {
            Kind::Struct(_) if is_asserted => {
                format!("{}, _ = any({value}).({name})\n", target.text)
            }
            _ => format!("{} = {value}\n", target.text),
        })
    }

    /// The spec has all operands evaluated first, those of indices and indirections on the left
    /// too.
    fn tuple_assignment(&mut self) -> Option<String> {
        let count = 2 + self.below(2);
        let targets =
            (0..count).map(|_| self.place_where(|_, _| true)).collect::<Option<Vec<_>>>()?;

        let types: Vec<_> = targets.iter().map(|target| target.ty).collect();
        let texts: Vec<_> = targets.into_iter().map(|target| target.text).collect();
        Some(format!("{} = {}\n", texts.join(", "), self.list(&types, Self::overlapping_value)))
    }

    fn slice_place(&mut self) -> Option<(Place, TypeId)> {
        let place = self.place_where(|this, it| {
            matches!(this.types[it.ty].kind, Kind::Slice(_) | Kind::List(_))
        })?;
        let elem = self.types[place.ty].kind.element()?;
        Some((place, elem))
    }

    /// Appends in place where the capacity allows, so that other slices see the new elements.
    fn append(&mut self) -> Option<String> {
        let (target, elem) = self.slice_place()?;
        let (binding, slice) = self.pin(&target.text);

        let (added, operands) = if self.one_in(4) {
            let source = self.place_where(|_, place| place.ty == target.ty)?.text;
            (format!("len({source})"), format!("{source}..."))
        } else {
            let count = self.choose(&[1, 1, 2, 3]);
            (count.to_string(), self.list(&vec![elem; count], Self::overlapping_value))
        };
        let base = if self.one_in(5) { format!("{slice}[:len({slice})/2]") } else { slice.clone() };

        // The spec leaves the capacity of a new array open, so none of it may stay spare.
        let room = self.fresh("n");
        Some(format!(
            "{binding}if {room} := cap({slice}); len({slice})+{added} <= {MAX_LEN} {{\n\
             {slice} = append({base}, {operands}){IN_PLACE}\n\
             if len({slice}) > {room} {{\n{slice} = {slice}[:len({slice}):len({slice})]\n}}\n}}\n"
        ))
    }

    /// A statement to run first, and a name for the place that no store can make mean another.
    fn pin(&mut self, place: &str) -> (String, String) {
        if !place.contains(['*', '[']) {
            return (String::new(), place.to_owned());
        }

        let name = self.fresh("p");
        match place.rsplit_once('.') {
            Some((owner, field)) if field.chars().all(char::is_alphanumeric) => {
                (format!("{name} := &{owner}\n"), format!("{name}.{field}"))
            }
            _ => (format!("{name} := &{place}\n"), format!("(*{name})")),
        }
    }

    /// All of an array or a slice as a slice, the type of its elements, and about how many there
    /// are.
    fn window(&mut self) -> Option<(String, TypeId, usize)> {
        let place =
            self.place_where(|this, place| this.types[place.ty].kind.element().is_some())?;
        let kind = &self.types[place.ty].kind;
        let len = if let Kind::Array(len, _) | Kind::Padding(len, _) = *kind { len } else { 3 };
        Some((format!("{}[:]", place.text), kind.element()?, len))
    }

    fn overlapping_copy(&mut self) -> Option<String> {
        let (target, elem, _) = self.window()?;
        let source =
            self.place_where(|this, place| this.types[place.ty].kind.element() == Some(elem))?.text;

        let [to, from] = [(); 2].map(|()| self.choose(&[0, 0, 1, 2]));
        let [target_name, source_name] = [(); 2].map(|()| self.fresh("s"));
        Some(format!(
            "if {target_name}, {source_name} := {target}, {source}[:]; \
             len({target_name}) >= {to} && len({source_name}) >= {from} {{\n\
             mix(uint64(copy({target_name}[{to}:], {source_name}[{from}:])))\n}}\n"
        ))
    }

    /// Assigns an array to one that starts a few elements before or after it.
    fn array_move(&mut self) -> Option<String> {
        let (window, elem, len) = self.window()?;
        let shift = 1 + self.below(3);
        let count = 1 + self.below(len.checked_sub(shift).filter(|&rest| rest > 0)?);

        let array = format!("[{count}]{}", self.types[elem].name);
        let (to, from) = self.choose(&[(0, shift), (shift, 0)]);
        let name = self.fresh("s");
        let source = self.choose(&[format!("*(*{array})"), format!("({array})")]);
        Some(format!(
            "if {name} := {window}; len({name}) >= {} {{\n*(*{array})({name}[{to}:]) = {source}({name}[{from}:])\n}}\n",
            count + shift
        ))
    }

    fn table_store(&mut self) -> Option<String> {
        let table =
            self.place_where(|this, place| matches!(this.types[place.ty].kind, Kind::Table(_)))?;
        let Kind::Table(elem) = self.types[table.ty].kind else { return None };

        let key = self.dynamic(INT, 1);
        Some(format!(
            "if {0} != nil {{\n{0}[{key}&3] = {1}\n}}\n",
            table.text,
            self.overlapping_value(elem)
        ))
    }
}
