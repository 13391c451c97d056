// Package generic has functions whose pointer escapes only if they are not optimized.
package generic

type holder[T any] interface{ get() T }

type box[T any] struct{ pointer *T }

func (b *box[T]) get() T { return *b.pointer }

//go:noinline
func ReadAfter[T any](pointer *T, action func()) T {
	var held holder[T] = &box[T]{pointer}
	action()
	return held.get()
}

type Reader[T any] struct{}

//go:noinline
func (Reader[T]) ReadAfter(pointer *T, action func()) T { return ReadAfter(pointer, action) }
