// A loop that only clears or deletes still reads its operand on every trip.
package main

type tree struct {
	kids  []tree
	label int
}

type nest map[int]nest

//go:noinline
func clearChosen(rows [][]int, choice []int) {
	for i := range rows[choice[0]] {
		rows[choice[0]][i] = 0
	}
}

//go:noinline
func clearKids(t *tree) {
	defer func() { _ = recover() }()
	for i := range t.kids {
		t.kids[i] = tree{}
	}
}

func main() {
	rows := [][]int{{4, 4}, {1, 8}}
	if clearChosen(rows, rows[1]); rows[0][1] != 0 || rows[1][1] != 8 {
		println("the second trip must write to the first row")
	}

	trees := []tree{{}, {label: 6}}
	trees[0].kids = trees
	if clearKids(&trees[0]); trees[1].label != 6 {
		println("the second trip must find no kids")
	}

	// Once key 0 is gone, the other deletions go to a nil map. Some order of the keys shows that.
	for range 100 {
		m := nest{1: nil, 2: nil}
		m[0] = m
		for k := range m[0] {
			delete(m[0], k)
		}
		if len(m) > 0 {
			return
		}
	}
	println("the map was always cleared")
}
