//! Routes: ways to keep a value across a collection, during which nothing else refers to what the
//! value points to.
//!
//! A route is the body of a function that gives back the value `$V`, of the type `$T`. Routes are
//! chained.

use super::Generator;
use super::outline::{DECLARATION, STATEMENT, mark};
use super::types::{Kind, TypeId};

/// Go refuses a channel of larger elements.
const MAX_CHANNEL_ELEMENT: usize = u16::MAX as usize;

/// What a collection costs, in statements.
const COLLECTION_COST: usize = 200;

/// What a route needs of its type.
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    /// Those of a struct: `self` and `store`.
    Methods,
    /// Boxing must keep its type, so it is no interface.
    Concrete,
    Channel,
    Key,
}

/// The type of a carrier `c`, statements that put `v` into it, and an expression that gets it back.
const CARRIERS: &[(Needs, &str, &str, &str)] = &[
    // Captured, by value if it is small, and by reference.
    (Needs::Nothing, "func() $T", "c := func() $T { return v }", "c()"),
    (Needs::Nothing, "func() $T", "var w $T\nc := func() $T { return w }\nw = v", "c()"),
    (
        Needs::Nothing,
        "func() func() $T",
        "c := func() func() $T { return func() $T { return v } }",
        "c()()",
    ),
    // Bound as a receiver.
    (Needs::Methods, "func() $T", "c := v.self", "c()"),
    (Needs::Methods, "func() $T", "c := (&v).self", "c()"),
    (Needs::Methods, "func() $T", "c := struct{ uint8; $T }{1, v}.self", "c()"),
    (Needs::Methods, "func() $T", "c := interface{ self() $T }(v).self", "c()"),
    (Needs::Nothing, "func() $T", "c := box[$T]{1, v}.get", "c()"),
    // Boxed.
    (Needs::Concrete, "any", "c := any(v)", "c.($T)"),
    (Needs::Methods, "interface{ self() $T }", "c := interface{ self() $T }(v)", "c.self()"),
    (Needs::Methods, "interface{ self() $T }", "c := interface{ self() $T }(&v)", "c.self()"),
    // Sent.
    (Needs::Channel, "chan $T", "c := make(chan $T, 2)\nc <- v", "<-c"),
    (
        Needs::Channel,
        "chan $T",
        "c := make(chan $T, 1)\nselect {\ncase c <- v:\ncase <-chan int(nil):\n}",
        "<-c",
    ),
    // Stored in a map, which may then grow.
    (Needs::Nothing, "map[string]$T", "c := map[string]$T{\"k\": v}", "c[\"k\"]"),
    (
        Needs::Nothing,
        "map[int]$T",
        "c := map[int]$T{}\nc[9] = v\nfor i := range 9 {\nc[i] = c[-1]\n}",
        "c[9]",
    ),
    (
        Needs::Key,
        "map[$T]bool",
        "c := map[$T]bool{v: true}",
        "func() (k $T) {\nfor k = range c {\n}\nreturn\n}()",
    ),
    (
        Needs::Key,
        "map[any]$T",
        "c := map[any]$T{v: v}\nfor i := range 20 {\nc[&i] = c[nil]\ndelete(c, &i)\nc[[1]int{i}] = v\n}",
        "c[[1]int{7}]",
    ),
    (
        Needs::Nothing,
        "map[[3]int16]$T",
        "c := map[[3]int16]$T{{1, 2, 3}: v, {1, 2, 4}: v}\ndelete(c, [3]int16{1, 2, 4})",
        "c[[3]int16{1, 2, 3}]",
    ),
    (
        Needs::Nothing,
        "map[[2]int32]$T",
        "c := map[[2]int32]$T{{1, 2}: v}\nfor i := range int32(20) {\nc[[2]int32{2, i}] = c[[2]int32{}]\n}",
        "c[[2]int32{1, 2}]",
    ),
    (
        Needs::Nothing,
        "map[*$T]bool",
        "c := map[*$T]bool{&v: true}",
        "*func() (k *$T) {\nfor k = range c {\n}\nreturn\n}()",
    ),
    (
        Needs::Methods,
        "map[interface{ self() $T }]bool",
        "c := map[interface{ self() $T }]bool{&v: true}",
        "func() (r $T) {\nfor k := range c {\nr = k.self()\n}\nreturn\n}()",
    ),
    // The key is too long to be hashed in a small map.
    (
        Needs::Nothing,
        "map[string]$T",
        "c := map[string]$T{string(make([]byte, 50)): v}",
        "c[string(make([]byte, 50))]",
    ),
    // Its table is split under a loop.
    (
        Needs::Nothing,
        "map[int32]*$T",
        "c := map[int32]*$T{0: &v}\nfor _, p := range c {\nfor i := int32(len(c)); i < 1000; i++ {\nc[i] = p\n}\n}\ndelete(c, 0)",
        "*c[999]",
    ),
    // Stored in other objects.
    (Needs::Nothing, "*$T", "c := new(v)", "*c"),
    (Needs::Nothing, "*[2]$T", "c := &[2]$T{1: v}", "c[1]"),
    (Needs::Nothing, "[]$T", "c := append(make([]$T, 1), v)", "c[1]"),
    (Needs::Nothing, "[]$T", "c := make([]$T, 2)\ncopy(c[1:], []$T{v})", "c[1]"),
];

/// Routes on which a frame, a deferred call or a goroutine holds the value. They end by setting or
/// returning `r`.
const PASSAGES: &[(Needs, &str)] = &[
    (Needs::Nothing, "v := $V\ncollect()\nreturn v"),
    (Needs::Nothing, "r = $V\ndefer collect()\nreturn"),
    (
        Needs::Nothing,
        "return id(func(_ int8, v $T, _ string) $T {\ncollect()\nreturn v\n})(1, $V, \"\")",
    ),
    (Needs::Nothing, "for _, v := range each([]$T{$V}) {\ncollect()\nreturn v\n}\nreturn"),
    // Deferred: in line, in a record in the heap, as a receiver, and as what a panic carries.
    (Needs::Nothing, "defer func(v $T) { r = v }($V)\ncollect()\nreturn"),
    (Needs::Nothing, "for range 1 {\ndefer func(v $T) { r = v }($V)\n}\ncollect()\nreturn"),
    (Needs::Methods, "defer ($V).store(&r, make(chan bool, 1))\ncollect()\nreturn"),
    (Needs::Concrete, "defer func() {\ncollect()\nr = recover().($T)\n}()\npanic($V)"),
    // Passed to a goroutine, or held by one that waits to send it.
    (
        Needs::Nothing,
        "c := make(chan bool)\ngo func(v $T) {\n<-c\nr = v\nc <- true\n}($V)\ncollect()\nc <- true\n<-c\nreturn",
    ),
    (Needs::Methods, "c := make(chan bool)\ngo ($V).store(&r, c)\ncollect()\n<-c\nreturn"),
    (Needs::Channel, "c := make(chan $T)\ngo func(v $T) { c <- v }($V)\ncollect()\nreturn <-c"),
];

impl Generator {
    /// A function that only carries the values near a threshold. Gives the statement that calls it.
    pub(super) fn declare_routes(&mut self) -> Option<String> {
        let ty = self.threshold_type?;
        let body: String = (0..3).map(|_| mark(STATEMENT, &self.carry(ty))).collect();

        let name = self.fresh_global("routes");
        self.out += &mark(DECLARATION, &format!("\nfunc {name}() {{\n{body}}}\n"));
        Some(format!("{name}()\n"))
    }

    pub(super) fn route_stmt(&mut self, _: usize) -> Option<String> {
        self.spend(COLLECTION_COST)?;
        let ty = self.any_type();
        Some(self.carry(ty))
    }

    /// Sends a new value along a few routes, and observes what arrives.
    fn carry(&mut self, ty: TypeId) -> String {
        let mut value = self.fresh_value(ty);
        for _ in 0..self.choose(&[1, 1, 2]) {
            let body = self.route(ty).replace("$T", &self.types[ty].name).replace("$V", &value);
            value = self.marked(ty, format!("func() (r {}) {{\n{body}\n}}()", self.types[ty].name));
        }

        let name = self.fresh("v");
        format!("{name} := {value}\nmix({})\n", self.hash(ty, &name))
    }

    /// A literal whose strings are in the heap. Nothing else refers to its parts.
    fn fresh_value(&mut self, ty: TypeId) -> String {
        self.context.wants_heap = true;
        let literal = self.literal(ty, 0);
        self.context.wants_heap = false;
        self.marked(ty, literal)
    }

    fn route(&mut self, ty: TypeId) -> String {
        loop {
            let (needs, body) = if self.one_in(3) {
                let (needs, body) = self.choose(PASSAGES);
                (needs, body.to_owned())
            } else {
                let (needs, carrier, wrap, unwrap) = self.choose(CARRIERS);
                let filling = match self.below(4) {
                    // The carrier may stay in the frame, or be optimized away.
                    0 => format!("v := $V\n{wrap}"),
                    1 => format!("v := $V\n{wrap}\nif never {{\nsink = c\n}}"),
                    // The frame that held the value is gone, so no stale copy can keep its parts
                    // alive.
                    _ => format!("c := apart(func() {carrier} {{\nv := $V\n{wrap}\nreturn c\n}})"),
                };
                (needs, format!("{filling}\ncollect()\nreturn {unwrap}"))
            };

            if self.meets(ty, needs) {
                return body;
            }
        }
    }

    fn meets(&self, ty: TypeId, needs: Needs) -> bool {
        match needs {
            Needs::Nothing => true,
            Needs::Methods => matches!(self.types[ty].kind, Kind::Struct(_)),
            Needs::Concrete => !matches!(self.types[ty].kind, Kind::Interface(_)),
            Needs::Channel => self.size_of(ty) <= MAX_CHANNEL_ELEMENT,
            Needs::Key => {
                self.is_made_of(ty, |kind| kind.is_basic() || matches!(kind, Kind::Pointer(_)))
            }
        }
    }
}
