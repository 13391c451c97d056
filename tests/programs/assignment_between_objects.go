// `p.a = p.b[1:]` lets nothing escape, unless p changes between the two sides.
package main

type pair struct{ a, b []int }

type holder struct{ p *pair }

var global pair

//go:noinline
func redirect(h *holder) int {
	h.p = &global
	return 0
}

//go:noinline
func move(h *holder) { h.p.a, _ = h.p.b[1:], redirect(h) }

//go:noinline
func fill() {
	numbers := [4]int{1, 2, 3, 4}
	move(&holder{&pair{b: numbers[:]}})
}

//go:noinline
func scribble(n int) int {
	var noise [32]int
	for i := range noise {
		noise[i] = -n
	}
	return noise[n]
}

func main() {
	fill()
	scribble(5)
	if len(global.a) != 3 || global.a[0] != 2 || global.a[2] != 4 {
		println("the slice points into a frame that is gone")
	}
}
