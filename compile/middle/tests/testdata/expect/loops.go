// check: to heap with -l
package p

func use(*int) {}
func more() bool

func heldOutside() {
	var outer *int
	for more() {
		inner := new(int)
		use(inner)
		outer = new(int) // => new(int) escapes to heap
	}
	use(outer)
	outer = new(int)
}

func madeOfGoto() {
	var outer *int
again:
	outer = new(int) // => new(int) escapes to heap
	if more() {
		goto again
	}
	outer = new(int)
	use(outer)
}

func oneLoopAfterAnother() {
again:
	last := new(int)
	if more() {
		goto again
	}
	for more() {
		last = new(int) // => new(int) escapes to heap
	}
	use(last)
}

func overlapping() {
first:
	held := new(int)
second:
	if more() {
		goto first
	}
	use(held)
	held = new(int) // => new(int) escapes to heap
	goto second
}

func appends(n int) int {
	var all []int
	for i := range n {
		all = append(all, i)
	}
	return len(all)
}

func defers() {
	var once, often int // => moved to heap: often
	defer use(&once)
	for more() {
		defer use(&often)
	}
}
