// Package methods has generic methods among plain ones, whose order the importers keep.
package methods

import "fmt"

type List[E any] struct{ items []E }

func (l List[E]) Map[R any](f func(E) R) List[R] { return List[R]{} }

func (l List[E]) Len() int { return len(l.items) }

func (l *List[X]) Join[S ~[]X, _ fmt.Stringer](others ...S) (count int) { return 0 }

func (l *List[_]) clear() {}

type Plain int

func (Plain) First() {}

func (p Plain) As[N ~int | ~float64]() N { return N(p) }

func (Plain) Logf[T any](format string, args ...any) { fmt.Printf(format, args...) }

func (Plain) Last() {}
