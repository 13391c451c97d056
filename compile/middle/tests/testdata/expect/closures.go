// check: to heap with -l
package p

var global func() int

func call(f func() *int) { f() }

func copies() {
	fixed := len("x")
	settled := 1
	settled++
	changing := 1                                                        // => moved to heap: changing
	var large [17]int                                                    // => moved to heap: large
	global = func() int { return fixed + settled + changing + large[0] } // => func literal escapes to heap
	changing++
}

func changedByLoop(n int) {
	total := 0 // => moved to heap: total
	for range n {
		total++
		global = func() int { return total } // => func literal escapes to heap
	}
}

func calledDirectly() int {
	var x int
	same := func(p *int) *int { return p }
	return *same(&x)
}

func calledBySibling(n int) {
	read := func(p *int) int { return *p } // => func literal escapes to heap
	global = func() int {                  // => func literal escapes to heap
		for i := range n {
			read(&i)
		}
		return 0
	}
}

func calledByOthers() {
	var x int // => moved to heap: x
	call(func() *int { return &x })
}

func outlivesItsClosure() int {
	var outer *int
	fresh := func() *int {
		outer = new(int) // => new(int) escapes to heap
		return new(int)  // => new(int) escapes to heap
	}
	return *fresh() + *outer
}

func started() {
	done := false                // => moved to heap: done
	go func() { done = !done }() // => func literal escapes to heap
}
