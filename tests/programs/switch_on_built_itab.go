// A type switch with many cases finds a type whose itab the runtime built.
package main

type valuer interface{ value() int }

type number[T any] struct{}

func (number[T]) value() int { return 0 }

//go:noinline
func classify(v valuer) int {
	switch v.(type) {
	case number[int8]:
		return 0
	case number[int16]:
		return 1
	case number[int32]:
		return 2
	case number[int64]:
		return 3
	case number[uint8]:
		return 4
	case number[uint16]:
		return 5
	case number[uint32]:
		return 6
	case number[uint64]:
		return 7
	case number[string]:
		return 8
	}
	return -1
}

var all = []any{
	number[int8]{}, number[int16]{}, number[int32]{}, number[int64]{},
	number[uint8]{}, number[uint16]{}, number[uint32]{}, number[uint64]{}, number[string]{},
}

func main() {
	for i, v := range all {
		if classify(v.(valuer)) != i {
			panic(i)
		}
	}
}
