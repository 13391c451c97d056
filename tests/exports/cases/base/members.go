package base

import "unsafe"

type Record struct {
	A, B struct {
		Deep,
		deeper int `json:"deep"`
	}
	*Cell
	Tree[func(leaf int16)]
	error
	_      int
	hidden chan<- map[struct{ key int }]func(
		int,
		string,
	) (
		bool,
		error,
	)
	Raw  unsafe.Pointer
	Hook func(
		event string,
	) func(
		result int,
	)
}

// The same type as that of a field above, in another place.
type Twin func(event string) func(result int)

type (
	recordAlias   = Record
	recordPointer = *Record
)

func (record Record) Named(n int)     {}
func (Record) Unnamed(n int)          {}
func (_ *Record) Blank(_ int)         {}
func (r *Record) Bare(int) (n int)    { return }
func (r *Record) _()                  {}
func (r recordAlias) ByAlias()        {}
func (r *recordAlias) ByAliasStar()   {}
func (r recordPointer) ByPointer()    {}
func (r *Record) unexported() *secret { return nil }

type secret struct{ Public, private int }

func (t Tree[Renamed]) Get(fallback Renamed) Renamed { return fallback }
func (t *Tree[_]) Reset()                            {}
func (t *Tree[V]) Each(visit func(value V)) {
}

func Pair() (func(a int), struct{ B int })                     { panic(0) }
func Same[T any](value T) T                                    { return value }
func First[S ~[]E, E any](list S) E                            { return list[0] }
func Last[E any](list ...E) E                                  { return list[0] }
func Root[T any](tree *Tree[T]) func(path string) T            { panic(0) }
func Both[A, B any](a A, b B) struct{ X map[*A]B }             { panic(0) }
func Result[R any, F ~func() R](f F) (result R)                { return f() }
func Local() any                                               { type Record struct{ other int }; return Record{} }
func Variadic(format string, args ...any) (count int, _ error) { return }

//line grammar.y:100
type Generated struct {
	Before int
//line other.y:7
	After int
}

func (g Generated) Method(n int) {}
