package cycles

import "unsafe"

type (
	list  struct{ next *alias }
	alias = list

	box[P any]     struct{ value P }
	pointer[P any] struct{ value *P }

	fine   struct{ inner pointer[fine] }
	nested box[box[int]]
	boxed  struct{ inner box[boxed] } // ERROR "invalid recursive type boxed"

	first  second // ERROR "invalid recursive type first"
	second first

	adder[A adder[A]] interface{ add(A) A }
)

// The aliases form a cycle of their own, though a defined type reaches the second before the first does.
type (
	entry  struct{ a outer }
	outer  = struct { // ERROR "invalid recursive type"
		m *middle
		i inner
	}
	middle struct{ i inner }
	inner  = *outer
)

// A signature is no reference for the order of initialization, but a body is.
var size int = sized([8]byte{})

func sized([unsafe.Sizeof(size)]byte) int { return 0 }

var loop = read() // ERROR "initialization cycle for loop"

func read() int { return loop }
