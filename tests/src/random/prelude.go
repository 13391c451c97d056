import "unsafe"

// Everything that a program computes is mixed into this.
var sum uint64

func mix(value uint64) { sum = (sum ^ value) * 0x100000001b3 + 1 }

// Stops a constant from being folded, and so from overflowing, before the type checker is done.
func id[T any](value T) T { return value }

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

func caught() {
	if problem, ok := recover().(error); ok {
		mix(hashString(problem.Error()))
	}
}

// Runs a kernel on many windows of one array. Which index fails first in a statement is open, so only the fact counts.
func exercise[T integer | float32 | float64](kernel func(a, b, c []T, k T, p *T, n int) (T, int)) {
	var memory [600]T
	state := sum
	next := func(limit int) int {
		state = state*6364136223846793005 + 1442695040888963407
		return int(state>>33) % limit
	}
	hash := func(value T) uint64 {
		if T(1)/2 != 0 {
			return hashFloat(float64(value))
		}
		return uint64(value)
	}
	for range 24 {
		for i := range memory {
			memory[i] = T(int64(next(1<<31)-1<<30) << 33 >> [...]int{0, 32, 60, 62}[next(4)])
		}
		length, start := next(150), 200+next(40)
		window := func() []T {
			return memory[start+[...]int{0, next(9) - 4, next(81) - 40, -190, 190}[next(5)]:][:length+[...]int{0, 0, 9, -next(length + 1)}[next(4)]]
		}
		func() {
			defer func() { mix(hashBool(recover() != nil)) }()
			a, b, c := memory[start:][:length], window(), window()
			own, total := kernel(a, b, c, memory[0], &memory[start-50+next(300)], [...]int{0, 3, length - 1, next(99) - 9}[next(4)])
			mix(hash(own) + uint64(total))
		}()
		for _, value := range memory {
			mix(hash(value))
		}
	}
}
