type carrier[T any] struct {
	tag  uint8
	held T
}

func (c carrier[T]) through[U any](other U, function func(T, U) T) T { return function(c.held, other) }

func (c *carrier[T]) beside[U any](other U) (T, carrier[U]) { return c.held, carrier[U]{c.tag, other} }

func (c carrier[T]) second[U any](other U) U {
	type pair struct {
		first  T
		second U
	}
	return any(pair{c.held, other}).(pair).second
}

func (c carrier[T]) trade[U any](rounds int, other U) (T, U) {
	if rounds == 0 {
		return c.held, other
	}
	// The type arguments change places.
	theirs, ours := carrier[U]{held: other}.trade(rounds-1, c.held)
	return ours, theirs
}

type wrapped[T any] struct {
	before string
	carrier[T]
	after *int
}

type twiceWrapped[T any] struct {
	count int16
	wrapped[T]
}

type behindPointer[T any] struct{ *carrier[T] }

func former[T, U any](value T, _ U) T { return value }
