package inference

func identity[T any](x T) T { return x }

func compose[A, B, C any](f func(A) B, g func(B) C, x A) C { return g(f(x)) }

// One generic function, given twice, has two sets of unknowns.
var _ string = compose(identity, identity, "")

// In a recursive call the caller's own parameters are not unknowns.
func flip[A, B any](a A, b B) { flip(b, a) }

func pair[T any](a, b T) T { return a }

type celsius float64

var (
	_ float64       = pair(1, 2.5)
	_ celsius       = pair(1, celsius(2))
	_ func(int) int = identity
	_               = pair(1, "") // ERROR "mismatched types untyped int and untyped string (cannot infer T)"
	_               = identity    // ERROR "cannot use generic function identity without instantiation"
)
