// check: inlin, devirtualizing, to heap
package p

type shape interface{ area() int }

type square struct{ side int }

func (s *square) area() int { return s.side * s.side } // => can inline (*square).area

func newShape(side int) (shape, bool) { // => can inline newShape
	if side < 0 {
		return nil, false
	}
	return &square{side}, true // => &square{...} escapes to heap
}

//go:noinline
func throughConstructor(side int) int {
	s, _ := newShape(side) // => inlining call to newShape
	return s.area()        // => devirtualizing s.area to *square; inlining call to (*square).area
}

func recovers() { recover() }
func defers()   { defer recovers() }

func countdown(n int) { // => can inline countdown
	countdown(n - 1) // => inlining call to countdown
}

func ping() { pong() } // => can inline ping; inlining call to pong
func pong() { ping() } // => can inline pong; inlining call to ping

type self func(self)

//go:noinline
func selfApplication() {
	apply := func(f self) { f(f) } // => can inline selfApplication.func1; func literal escapes to heap
	apply(apply)                   // => inlining call to selfApplication.func1
}

func each(n int, visit func(int)) { // => can inline each
	for i := range n {
		visit(i)
	}
}

//go:noinline
func nested(n int) (sum int) {
	each(n, func(i int) { each(i, func(j int) { sum += j }) }) // => can inline nested.func1; can inline nested.func1.1; inlining call to each; inlining call to nested.func1; inlining call to nested.func1.1.2
	return
}
