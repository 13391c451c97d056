// Two words of an element are copied as one vector only if no store comes between the loads.
package main

type pair struct{ a, b int }

//go:noinline
func rotate(pairs []pair, words []int) {
	for i := 1; i < len(pairs); i++ {
		pairs[i-1], pairs[i] = pairs[i], pairs[i-1]
	}
	for i := 0; i+2 < len(words); i++ {
		to, from := (*[2]int)(words[i+1:]), (*[2]int)(words[i:])
		to[0], to[1] = from[0], from[1]
	}
}

func main() {
	pairs, words := [...]pair{{1, 2}, {3, 4}, {5, 6}}, [...]int{1, 2, 3, 4}
	if rotate(pairs[:], words[:]); pairs != [...]pair{{3, 4}, {5, 6}, {1, 2}} || words != [...]int{1, 1, 1, 2} {
		println("copied wrongly")
	}
}
