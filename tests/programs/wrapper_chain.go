// The wrapper of a method that an embedded interface has passes on every argument and result, and
// takes no stack.
package main

import (
	"runtime"
	"runtime/debug"
)

type summer interface {
	sum(a *int, b float64, c string, d ...int) (int, float64)
	large(values [20]int) [20]int
	mixed(_ struct{}, pair [2]*int, last byte) ([2]*int, byte)
	rescue()
}

type base struct{ start int }

func (b *base) sum(a *int, f float64, c string, d ...int) (int, float64) {
	var room [4096]int
	runtime.GC()
	return b.start + *a + len(c) + d[1] + room[*a], f * 2
}

func (b *base) large(values [20]int) [20]int {
	values[19] += b.start
	return values
}

func (*base) mixed(_ struct{}, pair [2]*int, last byte) ([2]*int, byte) {
	runtime.GC()
	return [2]*int{pair[1], pair[0]}, last + 1
}

func (*base) rescue() { recover() }

type link struct {
	pad int
	summer
}

func panics(chain summer) (panicked bool) {
	defer func() { panicked = recover() != nil }()
	chain.sum(nil, 0, "")
	return false
}

func main() {
	var chain summer = &base{1000}
	debug.SetMaxStack(1 << 20)
	for range 100_000 {
		chain = &link{summer: chain}
	}

	if whole, real := chain.sum(new(200), 1.5, "abc", 1, 40); whole != 1243 || real != 3 {
		println("wrong sum", whole, real)
	}
	if chain.large([20]int{19: 5})[19] != 1005 {
		println("wrong array")
	}
	if pair, last := chain.mixed(struct{}{}, [2]*int{new(1), new(2)}, 7); *pair[0] != 2 || last != 8 {
		println("wrong pair")
	}
	if !panics(&link{}) || !panics((*link)(nil)) {
		println("no panic")
	}

	defer chain.rescue()
	panic("not recovered")
}
