type number interface {
	integer | float32 | float64
}

func hashNumber[T number](value T) uint64 {
	if T(1)/2 != 0 {
		return hashFloat(float64(value))
	}
	return uint64(value)
}

// Gives a number below the limit.
func draw(state *uint64, limit int) int {
	*state = *state*6364136223846793005 + 1442695040888963407
	return int(*state >> 33 * uint64(limit) >> 31)
}

// Fills memory with numbers of all magnitudes.
func scatter[T number](state *uint64, memory []T) {
	for i := range memory {
		memory[i] = T(int64(draw(state, 1<<31)-1<<30) << 33 >> [...]int{0, 32, 60, 62}[draw(state, 4)])
	}
}

// Runs a kernel on many windows of one array. Which index fails first in a statement is open, so
// only the fact counts.
func exercise[T number](kernel func(a, b, c []T, k T, p *T, n int) (T, int)) {
	var memory [600]T
	state := sum
	next := func(limit int) int { return draw(&state, limit) }

	for range 24 {
		scatter(&state, memory[:])
		length, start := next(150), 200+next(40)
		window := func() []T {
			shift := [...]int{0, next(9) - 4, next(81) - 40, -190, 190}[next(5)]
			excess := [...]int{0, 0, 9, -next(length + 1)}[next(4)]
			return memory[start+shift:][:length+excess]
		}

		func() {
			defer func() { mix(hashBool(recover() != nil)) }()
			a, b, c := memory[start:][:length], window(), window()
			k, p := memory[0], &memory[start-50+next(300)]
			own, total := kernel(a, b, c, k, p, [...]int{0, 3, length - 1, next(99) - 9}[next(4)])
			mix(hashNumber(own) + uint64(total))
		}()
		for _, value := range memory {
			mix(hashNumber(value))
		}
	}
}

func bytesOf[T number](memory []T) string {
	return unsafe.String((*byte)(unsafe.Pointer(&memory[0])), len(memory)*int(unsafe.Sizeof(memory[0])))
}

// Runs a kernel on the same input again and again, until the world has been stopped a few times.
// It gives a hash of the result, or 0 if that ever changes.
func repeat[T number](kernel func(a, b, c []T, k T, p *T, n int) (T, int), state uint64) uint64 {
	const length = 1003
	input, first, again := make([]T, 3*length+1), make([]T, 3*length+1), make([]T, 3*length+1)
	scatter(&state, input)

	// Nearly all the time should go to the kernel, so that it is what gets preempted.
	round := func(memory []T) (hash uint64) {
		copy(memory, input)
		a, b, c := memory[:length], memory[length:2*length], memory[2*length:3*length]
		for range 12 {
			own, total := kernel(a, b, c, input[0], &memory[3*length], length)
			hash = hash*31 + hashNumber(own) + uint64(total)
		}
		return hash
	}

	hash := round(first)

	// On a busy machine, the disturbing thread may not run for a long time.
	const maxRounds = 200
	end := pauses.Load() + 4
	for rounds := 0; stressed && rounds < maxRounds && pauses.Load() < end; rounds++ {
		runtime.Gosched()
		if round(again) != hash || bytesOf(again) != bytesOf(first) {
			return 0
		}
	}

	for _, value := range first {
		hash = hash*31 + hashNumber(value)
	}
	return hash
}

// Has two goroutines repeat a kernel, so that each finds the other's values in the registers.
func endure[T number](kernel func(a, b, c []T, k T, p *T, n int) (T, int)) {
	other := make(chan uint64)
	go func() { other <- repeat(kernel, sum+1) }()
	own := repeat(kernel, sum)
	mix(own + 3*<-other)
}
