//! What Go 1.27 added: generic methods, promoted fields as keys, and inference in any assignment.
//! The types and methods are in `go/methods.go`.

use super::Generator;
use super::types::TypeId;

/// Each gives the value `$V`, of type `$T`. `$W` is another value, of type `$U`.
const IDENTITIES: &[&str] = &[
    "(carrier[$T]{held: $V}).through[$U]($W, former)",
    "(carrier[$U]{1, $W}).second[$T]($V)",
    "(twiceWrapped[$U]{held: $W}).second(id[$T]($V))",
    "id((twiceWrapped[$U]{count: 2, held: $W, tag: 1}).second[$T])($V)",
    "carrier[$U].second[$T](carrier[$U]{held: $W}, $V)",
    "(*wrapped[$T]).through(&wrapped[$T]{held: $V}, id[$U]($W), former)",
    "id(behindPointer[$U].second[$T])(behindPointer[$U]{&carrier[$U]{held: $W}}, $V)",
    "former((&wrapped[$T]{before: \"b\", held: $V, tag: 3}).beside[$U]($W))",
    "former((carrier[$T]{held: $V}).trade[$U](3, $W))",
    "(twiceWrapped[$T]{tag: 1, after: new(int), held: $V, count: 4}).held",
    "(twiceWrapped[$T]{before: \"b\", carrier: carrier[$T]{held: $V}}).held",
    // gc 1.27.5 crashes if it has to infer this method's type argument.
    "([]func($T) $T{(carrier[$U]{held: $W}).second[$T]})[0]($V)",
    "(struct{ f func($T, $U) $T }{f: former}).f($V, $W)",
    "(func($T) $T)(id)($V)",
];

impl Generator {
    pub(super) fn method_identity(&mut self, ty: TypeId, depth: usize) -> String {
        let value = self.expr(ty, depth);
        let other_type = self.some_types(1)[0];
        let other = self.expr(other_type, 0);

        // The values go in last and in one pass, since their strings may hold anything.
        let template = self.choose(IDENTITIES);
        let typed = template
            .replace("$T", &self.types[ty].name)
            .replace("$U", &self.types[other_type].name);
        let parts: Vec<_> = typed.split("$V").map(|part| part.replace("$W", &other)).collect();
        parts.join(&value)
    }
}
