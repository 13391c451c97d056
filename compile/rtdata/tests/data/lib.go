// Package lib is what the other files import, as "example.com/lib.v2".
package lib

type Failure struct{ text string }

func (f *Failure) Error() string { return f.text }

func New(text string) error { return &Failure{text} }

func Next() int {
	Count++
	return Count
}

var Count int

type Box[T any] struct{ value T }

func (b Box[T]) Get() T { return b.value }

type Sealed struct{}

func (Sealed) seal() {}
