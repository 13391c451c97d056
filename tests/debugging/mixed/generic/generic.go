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

var kept *box[int]

// wrap lets its argument escape only while it has the unused variable.
func wrap(pointer *int) *box[int] {
	wrapped := &box[int]{pointer}
	unused := func() { kept = wrapped }
	_ = unused
	return wrapped
}

//go:noinline
func ReadWrapped[T any](pointer *int, action func()) int {
	wrapped := wrap(pointer)
	action()
	return *wrapped.pointer
}

// This package has a copy of the instance too.
var ReadWrappedHere = ReadWrapped[int]

type Late struct {
	Pointer *int
	Action  func()
}

//go:noinline
func (l *Late) get() int { l.Action(); return *l.Pointer }

// Read lets the pointer escape only while it has the unused variable.
func (l Late) Read() int {
	var held holder[int] = &l
	unused := &held
	_ = unused
	return held.get()
}

//go:noinline
func Call(read func() int) int { return read() }

// This package has a copy of the method value's code too.
var ReadLateHere = Late{}.Read

type Reader[T any] struct{}

//go:noinline
func (Reader[T]) ReadAfter(pointer *T, action func()) T { return ReadAfter(pointer, action) }
