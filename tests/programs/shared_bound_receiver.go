// All values of one method share a wrapper. It must find a copy of the receiver, even where inlining
// has let another closure capture that receiver too.
package main

type large struct {
	first int
	rest  [40]int
}

func (v large) self() large { return v }

func (v large) store(to *large) { *to = v }

var (
	never bool
	sink  any
)

func inDefer() (stored large) {
	defer func() large {
		bound := large{first: 1}.self
		if never {
			sink = bound
		}
		return bound()
	}().store(&stored)
	return
}

//go:noinline
func bind(v large) func() large { return v.self }

func main() {
	if inDefer().first != 1 || bind(large{first: 2})().first != 2 {
		println("wrong receiver")
	}
}
