// Package user compiles the same instances and wrappers as main does.
package user

import "mixed/generic"

// Promoting gets its method through a wrapper, which this package defines.
type Promoting struct{ generic.Reader[int] }

// MoveStack leaves any pointer from the heap to the stack stale.
func MoveStack(depth int) {
	if depth > 0 {
		MoveStack(depth - 1)
	}
}

func Read(depth int) int {
	number := 1
	return generic.ReadAfter(&number, func() { MoveStack(depth); number = 2 })
}

func ReadByMethod(depth int) int {
	number := 1
	return Promoting{}.ReadAfter(&number, func() { MoveStack(depth); number = 2 })
}
