//! A program's types. Each is made of earlier ones, except that a link may lead anywhere. Each has
//! a function that hashes its values.

use super::features::Feature;
use super::outline::{DECLARATION, STATEMENT, SUFFIX, mark};
use super::{Generator, Role};

pub(super) type TypeId = usize;

#[derive(Clone, Default)]
pub(super) struct Type {
    pub name: String,
    pub kind: Kind,
    /// The name of the function that hashes it, if the program declares one.
    pub hasher: String,
    /// Whether variables, parameters and fields are given this type at random.
    pub is_common: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Bool,
    String,
    Float {
        bits: u32,
    },
    Int {
        bits: u32,
        signed: bool,
    },
    /// The `T` of a generic function, which may be any integer type.
    Param,
    Struct(Vec<TypeId>),
    Array(usize, TypeId),
    /// A long array of integers or strings, most of which a literal leaves zero.
    Padding(usize, TypeId),
    Slice(TypeId),
    Pointer(TypeId),
    /// Its elements are integers, so that a missing one is a usable value.
    Map(TypeId, TypeId),
    Func(Vec<TypeId>, TypeId),
    /// Holds one of these structs, or a pointer to one.
    Interface(Vec<TypeId>),
    /// A link: a slice that may be empty.
    List(TypeId),
    /// A link: a pointer that may be nil.
    Optional(TypeId),
    /// A link: a map from `int` that may be nil.
    Table(TypeId),
}

impl Kind {
    pub fn is_basic(&self) -> bool {
        matches!(
            self,
            Kind::Bool | Kind::String | Kind::Float { .. } | Kind::Int { .. } | Kind::Param
        )
    }

    /// That of an array or a slice.
    pub fn element(&self) -> Option<TypeId> {
        match *self {
            Kind::Array(_, elem)
            | Kind::Padding(_, elem)
            | Kind::Slice(elem)
            | Kind::List(elem) => Some(elem),
            _ => None,
        }
    }
}

pub(super) const BOOL: TypeId = 0;
pub(super) const STRING: TypeId = 1;
pub(super) const FLOAT64: TypeId = 3;
pub(super) const INT: TypeId = 4;
pub(super) const UINT8: TypeId = 7;
pub(super) const UINT32: TypeId = 11;
pub(super) const UINT64: TypeId = 13;

const BASIC: &[(&str, Kind)] = &[
    ("bool", Kind::Bool),
    ("string", Kind::String),
    ("float32", Kind::Float { bits: 32 }),
    ("float64", Kind::Float { bits: 64 }),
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

/// The most scalars in a value of a random type, which bounds the length of a literal.
const MAX_WEIGHT: usize = 16;

/// Larger values are too slow to copy in every other statement.
const MAX_COMMON_SIZE: usize = 8192;

/// How many links a hash follows. Values may be cyclic.
const HASHED_LINKS: usize = 2;

impl Generator {
    pub(super) fn declare_types(&mut self) {
        for (name, kind) in BASIC {
            let is_common = self.types.len() == INT || self.one_in(4);
            self.types.push(Type {
                name: (*name).into(),
                kind: kind.clone(),
                is_common,
                ..Type::default()
            });
        }

        self.declare_random_types(2);
        if self.has(Feature::RecursiveTypes) {
            self.declare_recursive_types();
        }
        if self.has(Feature::Thresholds) {
            self.declare_threshold_type();
        }
        self.declare_random_types(1);
    }

    fn declare_random_types(&mut self, count: usize) {
        let end = self.types.len() + count;
        while self.types.len() < end {
            let kind = self.composite_kind();
            if self.weight(&kind) <= MAX_WEIGHT && self.layout(&kind).0 <= MAX_COMMON_SIZE {
                self.declare_type(kind);
            }
        }
    }

    fn composite_kind(&mut self) -> Kind {
        let structs = self.types_where(|kind| matches!(kind, Kind::Struct(_)));
        match self.below(14) {
            0 | 1 => Kind::Array(self.choose(&[1, 2, 3, 8]), self.any_type()),
            2..=4 => Kind::Slice(self.any_type()),
            5 => Kind::Pointer(self.any_type()),
            6 | 7 if self.has(Feature::Collections) => Kind::Map(
                if self.one_in(3) { STRING } else { self.integer_type() },
                self.integer_type(),
            ),
            8 if self.has(Feature::Closures) => Kind::Func(self.some_types(2), self.basic_type()),
            9..=11 if self.has(Feature::Interfaces) && !structs.is_empty() => {
                Kind::Interface(structs)
            }
            _ => {
                let count = self.choose(&[0, 1, 2, 2, 3, 4, 7]);
                Kind::Struct(self.some_types(count))
            }
        }
    }

    /// A struct that links to itself, perhaps by way of a second one. Or a slice, pointer or map of
    /// itself.
    fn declare_recursive_types(&mut self) {
        let node = self.named_type(Kind::Struct(Vec::new()));
        self.recursive_type = Some(node);
        if self.one_in(6) {
            self.types[node].kind = self.link_to(node);
            return self.write_types(node);
        }

        // With the links, these are too many for registers about half of the time.
        let count = self.choose(&[0, 1, 2, 4, 6]);
        let mut fields: Vec<_> = (0..count).map(|_| self.basic_type()).collect();

        let holder = self.one_in(4).then(|| self.named_type(Kind::Struct(vec![INT, node])));
        for target in
            [Some(holder.unwrap_or(node)), self.one_in(2).then_some(node)].into_iter().flatten()
        {
            let kind = self.link_to(target);
            let link = self.unnamed_type(kind);
            let at = self.below(fields.len() + 1);
            fields.insert(at, link);
        }

        self.types[node].kind = Kind::Struct(fields);
        self.write_types(node);
    }

    fn link_to(&mut self, target: TypeId) -> Kind {
        self.choose(&[
            Kind::List,
            Kind::List,
            Kind::List,
            Kind::Optional,
            Kind::Optional,
            Kind::Table,
        ])(target)
    }

    fn weight(&self, kind: &Kind) -> usize {
        let of = |&ty: &TypeId| self.weight(&self.types[ty].kind);
        match kind {
            Kind::Struct(fields) => fields.iter().map(of).sum(),
            Kind::Array(len, elem) => len * of(elem),
            Kind::Slice(elem) => 2 * of(elem),
            Kind::Pointer(elem) => of(elem),
            Kind::Interface(structs) => structs.iter().map(of).max().unwrap_or(0),
            Kind::Func(params, _) => 4 + params.iter().map(of).sum::<usize>(),
            Kind::List(_) | Kind::Optional(_) | Kind::Table(_) => 4,
            Kind::Padding(..) => 2,
            _ => 1,
        }
    }

    fn named_type(&mut self, kind: Kind) -> TypeId {
        let name = self.fresh_global("t");
        let hasher = self.fresh_global("hash");
        let is_common = self.layout(&kind).0 <= MAX_COMMON_SIZE;
        self.types.push(Type { name, kind, hasher, is_common });
        self.types.len() - 1
    }

    /// A type that only a field has, and that is spelled out wherever it is needed.
    pub(super) fn unnamed_type(&mut self, kind: Kind) -> TypeId {
        let hasher = if matches!(kind, Kind::Padding(..)) {
            String::new()
        } else {
            self.fresh_global("hash")
        };
        self.types.push(Type { name: self.definition(&kind), kind, hasher, is_common: false });
        self.types.len() - 1
    }

    pub(super) fn declare_type(&mut self, kind: Kind) -> TypeId {
        let ty = self.named_type(kind);
        self.write_types(ty);
        ty
    }

    /// A type of this kind, which is declared unless there is one.
    pub(super) fn declared_type(&mut self, kind: Kind) -> TypeId {
        self.types.iter().position(|ty| ty.kind == kind).unwrap_or_else(|| self.declare_type(kind))
    }

    /// Writes the types from `first` on, which may refer to each other, with their functions and
    /// methods.
    fn write_types(&mut self, first: TypeId) {
        let mut definitions = String::new();
        let mut hashers = String::new();
        let mut methods = String::new();

        for ty in first..self.types.len() {
            let Type { name, kind, hasher, is_common } = self.types[ty].clone();
            if is_common || matches!(kind, Kind::Struct(_)) {
                definitions += &format!("\ntype {name} {}\n", self.definition(&kind));
            }
            hashers += &format!(
                "\nfunc {hasher}(v {name}, links int) (h uint64) {{\n{}return\n}}\n",
                self.hash_body(&kind)
            );
            if matches!(kind, Kind::Struct(_)) {
                methods += &self.methods(ty);
            }
        }
        self.out += &(mark(DECLARATION, &definitions) + &mark(DECLARATION, &hashers) + &methods);
    }

    fn methods(&mut self, ty: TypeId) -> String {
        let name = self.types[ty].name.clone();
        let mut methods = Vec::new();

        if self.has(Feature::Interfaces) {
            let receiver = self.declare(ty, true);
            let (text, _) = self.signature_and_body(Role::Leaf, &[INT], &[INT], 0);
            self.variables.pop();
            methods.push(format!("\nfunc ({receiver} {name}) method{SUFFIX}{text}\n"));
        }
        if self.has(Feature::Routes) || self.has(Feature::Thresholds) {
            let directive = self.inlining_directive();
            methods.push(format!("\n{directive}func (v {name}) self() {name} {{ return v }}\n"));
            methods.push(format!(
                "\nfunc (v {name}) store(to *{name}, done chan bool) {{ *to = v; done <- true }}\n"
            ));
        }
        methods.iter().map(|method| mark(DECLARATION, method)).collect()
    }

    fn definition(&self, kind: &Kind) -> String {
        let name = |&ty: &TypeId| self.types[ty].name.as_str();
        match kind {
            Kind::Struct(fields) => {
                let fields =
                    fields.iter().enumerate().map(|(index, ty)| format!("f{index} {}\n", name(ty)));
                format!("struct {{\n{}}}", fields.collect::<String>())
            }
            Kind::Array(len, elem) | Kind::Padding(len, elem) => format!("[{len}]{}", name(elem)),
            Kind::Slice(elem) | Kind::List(elem) => format!("[]{}", name(elem)),
            Kind::Pointer(elem) | Kind::Optional(elem) => format!("*{}", name(elem)),
            Kind::Map(key, elem) => format!("map[{}]{}", name(key), name(elem)),
            Kind::Table(elem) => format!("map[int]{}", name(elem)),
            Kind::Func(params, result) => {
                format!(
                    "func({}) {}",
                    params.iter().map(name).collect::<Vec<_>>().join(", "),
                    name(result)
                )
            }
            _ => format!("interface{{ method{SUFFIX}(int) int }}"),
        }
    }

    fn hash_body(&mut self, kind: &Kind) -> String {
        let part = |ty, value: &str| self.hash_following(ty, value, "links");
        let linked = |ty, value: &str| self.hash_following(ty, value, "links-1");

        let statements = match *kind {
            Kind::Struct(ref fields) => {
                let step =
                    |(index, &ty)| format!("h = h*31 + {}\n", part(ty, &format!("v.f{index}")));
                fields.iter().enumerate().map(step).collect()
            }
            Kind::Array(_, elem) | Kind::Slice(elem) => {
                vec![format!("for _, e := range v {{\nh = h*31 + {}\n}}\n", part(elem, "e"))]
            }
            Kind::Pointer(elem) => vec![format!("h = {}\n", part(elem, "*v"))],
            Kind::Map(key, elem) => {
                vec![format!(
                    "for k, e := range v {{\nh += ({} + 1) * ({} + 3)\n}}\n",
                    part(key, "k"),
                    part(elem, "e")
                )]
            }
            Kind::List(elem) | Kind::Table(elem) => vec![
                "h = uint64(len(v))\n".into(),
                format!(
                    "for k, e := range v {{\nif links > 0 {{\nh += uint64(2*k+3) * {}\n}}\n}}\n",
                    linked(elem, "e")
                ),
            ],
            Kind::Optional(elem) => {
                vec![format!("if v != nil && links > 0 {{\nh = 1 + {}\n}}\n", linked(elem, "*v"))]
            }
            Kind::Func(ref params, result) => {
                let args = self.list(params, |this, ty| this.literal(ty, 0));
                vec![format!("h = {}\n", self.hash(result, &format!("v({args})")))]
            }
            _ => vec![format!("h = uint64(v.method{SUFFIX}(1))\n")],
        };
        statements.iter().map(|statement| mark(STATEMENT, statement)).collect()
    }

    /// An expression of type `uint64` that depends on all of `value`.
    pub(super) fn hash(&self, ty: TypeId, value: &str) -> String {
        self.hash_following(ty, value, &HASHED_LINKS.to_string())
    }

    fn hash_following(&self, ty: TypeId, value: &str, links: &str) -> String {
        match self.types[ty].kind {
            Kind::Bool => format!("hashBool({value})"),
            Kind::String => format!("hashString({value})"),
            Kind::Float { .. } => format!("hashFloat(float64({value}))"),
            Kind::Int { .. } | Kind::Param => format!("uint64({value})"),
            Kind::Padding(_, STRING) => format!("hashStrings({value}[:])"),
            Kind::Padding(..) => format!("hashIntegers({value}[:])"),
            _ => format!("{}({value}, {links})", self.types[ty].hasher),
        }
    }

    /// The common types of some kinds, or else the basic ones.
    pub(super) fn types_where(&self, test: impl Fn(&Kind) -> bool) -> Vec<TypeId> {
        let matching = (0..self.types.len()).filter(|&ty| test(&self.types[ty].kind));
        let (common, rare): (Vec<_>, Vec<_>) = matching.partition(|&ty| self.types[ty].is_common);
        if common.is_empty() {
            rare.into_iter().filter(|&ty| ty < BASIC.len()).collect()
        } else {
            common
        }
    }

    pub(super) fn any_type(&mut self) -> TypeId {
        self.choose(&self.types_where(|_| true))
    }

    pub(super) fn some_types(&mut self, count: usize) -> Vec<TypeId> {
        (0..count).map(|_| self.any_type()).collect()
    }

    fn basic_type(&mut self) -> TypeId {
        self.choose(&self.types_where(Kind::is_basic))
    }

    pub(super) fn integer_type(&mut self) -> TypeId {
        self.choose(&self.types_where(|kind| matches!(kind, Kind::Int { .. } | Kind::Param)))
    }

    /// Whether all that is left of the type, once structs and arrays are taken apart, passes the
    /// test.
    pub(super) fn is_made_of(&self, ty: TypeId, test: fn(&Kind) -> bool) -> bool {
        match self.types[ty].kind {
            Kind::Struct(ref fields) => fields.iter().all(|&field| self.is_made_of(field, test)),
            Kind::Array(_, elem) | Kind::Padding(_, elem) => self.is_made_of(elem, test),
            ref kind => test(kind),
        }
    }
}
