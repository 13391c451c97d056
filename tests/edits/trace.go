// Package trace shows what an edited program knows of itself.
package trace

import "runtime"

// Here prints where it was called from, up to the function Run of a package.
//
//go:noinline
func Here() int {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		frame, more := frames.Next()
		if !more || frame.Function[len(frame.Function)-len(".Run"):] == ".Run" {
			return 1
		}
		println("frame", frame.Line, frame.File)
	}
}

var steps int

// Step shows the order of initialization.
func Step(name string) int {
	steps++
	println(name, steps)
	return steps
}
