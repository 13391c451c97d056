// A slice variable may lie inside what is appended to it, or inside the room that is appended into.
package main

type document struct {
	title, body string
	history     []document
}

type tree struct{ kids []tree }

type forest []grove

type grove struct {
	weights [9]int
	parts   [2]forest
}

func check(what string, got, want int) {
	if got != want {
		println(what, "is", got, "and not", want)
	}
}

//go:noinline
func (d *document) checkpoint() { d.history = append(d.history, *d) }

//go:noinline
func adoptAll(trees []tree) { trees[0].kids = append(trees[0].kids, trees...) }

//go:noinline
func adopt(t *tree, kid tree) { t.kids = append(t.kids, kid) }

//go:noinline
func extend(t *tree, n int) { t.kids = append(t.kids, make([]tree, n)...) }

var global grove

func main() {
	// The first append grows the slice and the later ones do not.
	for _, room := range []int{0, 8} {
		d := &document{history: make([]document, 0, room)}
		for i := range 4 {
			d.checkpoint()
			check("the history of a checkpoint", len(d.history[i].history), i)
		}
	}

	trees := make([]tree, 3)
	adoptAll(trees)
	check("the kids of the copy", len(trees[0].kids[0].kids), 0)

	global.parts[1] = append(global.parts[1], global)
	check("the part of the copy", len(global.parts[1][0].parts[1]), 0)

	// Here the new element lands on the variable, which is then assigned in full.
	trees[1].kids = trees[:1]
	adopt(&trees[1], tree{})
	check("the capacity after an element", cap(trees[1].kids), 3)
	trees[2].kids = trees[:1]
	extend(&trees[2], 2)
	check("the capacity after zeros", cap(trees[2].kids), 3)
	check("the length after zeros", len(trees[2].kids), 3)
}
