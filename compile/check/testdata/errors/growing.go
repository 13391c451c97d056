package growing

// Each method's result embeds a larger instance, so the literal can never be written out.
type growing[E any] interface { // ERROR "instantiation cycle"
	left() interface{ growing[[]E] }
	right() interface{ growing[*E] }
}

func walk(g growing[int]) { g.left() }
