package p

func values[E any](s []E) func(func(E) bool) {
	return func(yield func(E) bool) {
		for _, v := range s {
			if !yield(v) {
				return
			}
		}
	}
}

func Sum(s []int) (sum int) {
	for v := range values(s) {
		sum += v
	}
	return
}
