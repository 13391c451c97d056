func mix(value uint64) { sum = (sum^value)*0x100000001b3 + 1 }

// Is false, which a compiler cannot know.
var never = syscall.Getpid() == 0

// Stops a constant from being folded, and so from overflowing, before the type checker is done.
func id[T any](value T) T { return value }

// Calls a function in a frame of its own.
//
//go:noinline
func apart[T any](function func() T) T {
	if never {
		function = nil
	}
	return function()
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

type box[T any] struct {
	pad   uint8
	value T
}

func (b box[T]) get() T { return b.value }

func (b box[T]) instead(T) T { return b.value }

func last[T any](values ...T) T { return values[len(values)-1] }

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

func each[T any](values []T) func(func(int, T) bool) {
	return func(yield func(int, T) bool) {
		for i, value := range values {
			if !yield(i, value) {
				return
			}
		}
	}
}

// The spec leaves the conversion of a float that is out of range open.
func truncate[T integer](value float64) T {
	if value > -1e15 && value < 1e15 {
		return T(int64(value))
	}
	return 7
}

func clip(text string) string { return text[max(len(text)-24, 0):] }

// Copies a string to an object of its own, too large to share a block with others.
//
//go:noinline
func heap(text string) string {
	bytes := make([]byte, 16+len(text))
	return unsafe.String(&bytes[0], copy(bytes, text))
}

func hashBool(value bool) uint64 { return pick[uint64](value, 3, 5) }

// It also leaves the bits of a NaN open.
func hashFloat(value float64) uint64 {
	if value != value {
		return 9
	}
	return *(*uint64)(unsafe.Pointer(&value))
}

func hashString(text string) (hash uint64) {
	for i, char := range text {
		hash = hash*131 + uint64(char) + uint64(i)
	}
	return hash
}

func hashIntegers[T integer](values []T) (hash uint64) {
	for _, value := range values {
		hash = hash*31 + uint64(value)
	}
	return hash
}

func hashStrings(texts []string) (hash uint64) {
	for _, text := range texts {
		hash = hash*31 + hashString(text)
	}
	return hash
}

func caught() {
	if problem, ok := recover().(error); ok {
		mix(hashString(problem.Error()))
	}
}

// What may be stored here lives in the heap.
var sink any
