// Package base has declarations that Go's importers must read in the same way from tuco as from gc.
package base

// Types that are defined from a name that mentions them.
type (
	Server struct{ v *view }
	view   Server

	AView Owner
	Owner struct{ Views []AView }

	Chain  struct{ next *second }
	second third
	third  Chain

	Visitor interface{ Visit(inner) inner }
	inner   Visitor

	Step func(step) Step
	step Step
)

// The same through instances and aliases.
type (
	Tree[T any] struct {
		Value T
		sub   *subtree[T]
		ints  *IntTree
	}
	subtree[U any] Tree[U]
	IntTree        Tree[int]
	FuncTree       Tree[func(depth int8)]

	ARef = *Cell
	Cell struct {
		Next ARef
		copy *cellCopy
	}
	cellAlias = Cell
	cellCopy  cellAlias

	List[T any]       struct{ rest *Rest[T] }
	Rest[T any]       = List[T]
	Set[K comparable] = map[K]struct {
		Count int
	}
	Names   = Set[string]
	Defined Set[int]
)

// Types that are defined from predeclared ones.
type (
	Error      error
	Any        any
	Comparable comparable
	Byte       byte
	Runes      []rune
	Empty      interface{}
)

// Constraints and embedded interfaces that mention their users.
type (
	Ordered[T Ordered[T]] interface{ Less(other T) bool }

	AGraph          interface{ Edges() Edges[AGraph] }
	Edges[G AGraph] []G

	Inner interface{ Outer() Outer }
	Outer interface {
		zebra()
		Inner
		error
		Middle(
			first int,
			rest ...func(n int),
		) (err error)
		Apple()
	}

	Pointer[T any, P *T,
		F ~func(in T) | ~struct {
			X int
		}] struct{}
	Single[T struct{ Y int }, U interface{ ~[]T }] struct{}
)
