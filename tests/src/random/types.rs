//! A program's types. Each is made of earlier ones, and has a function that hashes its values.

use super::program::{Generator, Role};

pub(super) type TypeId = usize;

#[derive(Clone)]
pub(super) struct Type {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    String,
    Float,
    Int {
        bits: u32,
        signed: bool,
    },
    /// The `T` of a generic function, which may be any integer type.
    Param,
    Struct(Vec<TypeId>),
    Array(usize, TypeId),
    Slice(TypeId),
    Pointer(TypeId),
    /// Its elements are integers, so that a missing one is a usable value.
    Map(TypeId, TypeId),
    Func(Vec<TypeId>, TypeId),
    /// Holds one of these structs, or a pointer to one.
    Interface(Vec<TypeId>),
}

pub(super) const BOOL: TypeId = 0;
pub(super) const STRING: TypeId = 1;
pub(super) const FLOAT64: TypeId = 3;
pub(super) const INT: TypeId = 4;

const BASIC: &[(&str, Kind)] = &[
    ("bool", Kind::Bool),
    ("string", Kind::String),
    ("float32", Kind::Float),
    ("float64", Kind::Float),
    ("int", Kind::Int { bits: 64, signed: true }),
    ("uint", Kind::Int { bits: 64, signed: false }),
    ("int8", Kind::Int { bits: 8, signed: true }),
    ("uint8", Kind::Int { bits: 8, signed: false }),
    ("int16", Kind::Int { bits: 16, signed: true }),
    ("uint16", Kind::Int { bits: 16, signed: false }),
    ("int32", Kind::Int { bits: 32, signed: true }),
    ("uint32", Kind::Int { bits: 32, signed: false }),
    ("int64", Kind::Int { bits: 64, signed: true }),
    ("uint64", Kind::Int { bits: 64, signed: false }),
];

/// The most scalars in one value, which bounds the length of a literal.
const MAX_WEIGHT: usize = 24;

impl Generator {
    pub fn declare_types(&mut self) {
        self.types = BASIC.iter().map(|(name, kind)| Type { name: (*name).into(), kind: kind.clone() }).collect();
        while self.types.len() < BASIC.len() + 10 {
            let kind = self.composite_kind();
            if self.weight(&kind) <= MAX_WEIGHT {
                self.declare_type(kind);
            }
        }
    }

    fn composite_kind(&mut self) -> Kind {
        let structs = self.types_where(|kind| matches!(kind, Kind::Struct(_)));
        match self.below(12) {
            0 | 1 => Kind::Array(self.choose(&[1, 2, 3, 8]), self.any_type()),
            2..=4 => Kind::Slice(self.any_type()),
            5 => Kind::Pointer(self.any_type()),
            6 => Kind::Map(if self.one_in(3) { STRING } else { self.integer_type() }, self.integer_type()),
            7 => Kind::Func(self.some_types(2), self.below(BASIC.len())),
            8 if !structs.is_empty() => Kind::Interface(structs),
            _ => {
                let count = self.choose(&[0, 1, 2, 2, 3, 4, 7]);
                Kind::Struct(self.some_types(count))
            }
        }
    }

    fn weight(&self, kind: &Kind) -> usize {
        let of = |&ty: &TypeId| self.weight(&self.types[ty].kind);
        match kind {
            Kind::Struct(fields) => fields.iter().map(of).sum(),
            Kind::Array(len, elem) => len * of(elem),
            Kind::Slice(elem) => 4 * of(elem),
            Kind::Pointer(elem) => of(elem),
            Kind::Interface(structs) => structs.iter().map(of).max().unwrap_or(0),
            Kind::Func(params, _) => 4 + params.iter().map(of).sum::<usize>(),
            _ => 1,
        }
    }

    fn declare_type(&mut self, kind: Kind) {
        let (id, name) = (self.types.len(), self.fresh("t"));
        let (definition, hash) = (self.definition(&kind), self.hash_body(&kind));
        self.out +=
            &format!("\ntype {name} {definition}\n\nfunc hash{id}(v {name}) (h uint64) {{\n{hash}\nreturn\n}}\n");
        self.types.push(Type { name: name.clone(), kind });
        if matches!(self.types[id].kind, Kind::Struct(_)) {
            let receiver = self.declare(id, true);
            let (text, _) = self.signature_and_body(Role::Leaf, &[INT], &[INT], 0);
            self.variables.pop();
            self.out += &format!("\nfunc ({receiver} {name}) method{text}\n");
        }
    }

    fn definition(&self, kind: &Kind) -> String {
        let name = |&ty: &TypeId| self.types[ty].name.as_str();
        match kind {
            Kind::Struct(fields) => {
                let fields = fields.iter().enumerate().map(|(index, ty)| format!("f{index} {}\n", name(ty)));
                format!("struct {{\n{}}}", fields.collect::<String>())
            }
            Kind::Array(len, elem) => format!("[{len}]{}", name(elem)),
            Kind::Slice(elem) => format!("[]{}", name(elem)),
            Kind::Pointer(elem) => format!("*{}", name(elem)),
            Kind::Map(key, elem) => format!("map[{}]{}", name(key), name(elem)),
            Kind::Func(params, result) => {
                format!("func({}) {}", params.iter().map(name).collect::<Vec<_>>().join(", "), name(result))
            }
            _ => "interface{ method(int) int }".into(),
        }
    }

    fn hash_body(&mut self, kind: &Kind) -> String {
        match *kind {
            Kind::Struct(ref fields) => {
                let step = |(index, &ty)| format!("h = h*31 + {}\n", self.hash(ty, &format!("v.f{index}")));
                fields.iter().enumerate().map(step).collect()
            }
            Kind::Array(_, elem) | Kind::Slice(elem) => {
                format!("for _, e := range v {{ h = h*31 + {} }}", self.hash(elem, "e"))
            }
            Kind::Pointer(elem) => format!("h = {}", self.hash(elem, "*v")),
            Kind::Map(key, elem) => {
                format!("for k, e := range v {{ h += ({} + 1) * ({} + 3) }}", self.hash(key, "k"), self.hash(elem, "e"))
            }
            Kind::Func(ref params, result) => {
                let args = self.list(params, |this, ty| this.literal(ty, 0));
                format!("h = {}", self.hash(result, &format!("v({args})")))
            }
            _ => "h = uint64(v.method(1))".into(),
        }
    }

    /// An expression of type `uint64` that depends on all of `value`.
    pub fn hash(&self, ty: TypeId, value: &str) -> String {
        match self.types[ty].kind {
            Kind::Bool => format!("hashBool({value})"),
            Kind::String => format!("hashString({value})"),
            Kind::Float => format!("hashFloat(float64({value}))"),
            Kind::Int { .. } | Kind::Param => format!("uint64({value})"),
            _ => format!("hash{ty}({value})"),
        }
    }

    pub fn types_where(&self, test: impl Fn(&Kind) -> bool) -> Vec<TypeId> {
        (0..self.types.len()).filter(|&ty| test(&self.types[ty].kind)).collect()
    }

    pub fn any_type(&mut self) -> TypeId {
        self.below(self.types.len())
    }

    pub fn some_types(&mut self, count: usize) -> Vec<TypeId> {
        (0..count).map(|_| self.any_type()).collect()
    }

    pub fn integer_type(&mut self) -> TypeId {
        self.choose(&self.types_where(|kind| matches!(kind, Kind::Int { .. } | Kind::Param)))
    }

    /// Whether `==` works on the type, and has a result that the spec fixes.
    pub fn is_comparable(&self, ty: TypeId) -> bool {
        match self.types[ty].kind {
            Kind::Struct(ref fields) => fields.iter().all(|&field| self.is_comparable(field)),
            Kind::Array(_, elem) => self.is_comparable(elem),
            Kind::Bool | Kind::String | Kind::Float | Kind::Int { .. } | Kind::Param => true,
            _ => false,
        }
    }
}
