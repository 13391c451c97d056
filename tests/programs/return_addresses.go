// Libraries give the results of runtime.Callers to FuncForPC without stepping back from the return address.
package main

import "runtime"

var sink int

//go:noinline
func check() {
	pcs := make([]uintptr, 8)
	for _, pc := range pcs[:runtime.Callers(2, pcs)] {
		if at, before := runtime.FuncForPC(pc).Name(), runtime.FuncForPC(pc-1).Name(); at != before {
			panic(before + " returns into " + at)
		}
	}
}

func inner()  { check() }
func middle() { inner() }
func outer()  { middle() }
func bump()   { sink++ }

func main() {
	check()
	bump()
	inner()
	sink += 2
	outer()
	outer()
	for range sink {
		middle()
	}
}
