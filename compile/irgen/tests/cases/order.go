package p

var f func() int

var table = []int{len(name), 2}
var name = "a" + string(rune(f())) + "b"

func readsLast(x int, s []int) (int, int, int, int) { return x, len(s), f(), cap(s) }

func swap(s []int, i, j int) { s[i], s[j] = s[j], s[i] }

func grow(s []int) []int {
	s = append(s, f())
	return append(s[:1], make([]int, 3)...)
}

func logic(a, b bool) bool {
	const debug = false
	if debug && f() > 0 || a && debug {
		panic("dropped")
	}
	return a && b || f() > 0
}
