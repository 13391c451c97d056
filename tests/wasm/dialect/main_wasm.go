// Go and assembly call each other. It prints nothing if all is well.
package main

import "runtime"

func triangle(n int64) int64
func scaled(x float64) float64
func twice(x int64) int64
func forwarded(x int64) int64

var total int64

// next stops the goroutine, so its caller in assembly must be resumed.
func next(x int64) int64 {
	runtime.Gosched()
	runtime.GC()
	return x + 1
}

func main() {
	// Assembly starts this goroutine, which would not count if it began in a wrapper.
	go func() { select {} }()
	if n := runtime.NumGoroutine(); n != 2 {
		println(n, "goroutines")
	}

	value := twice
	got := [...]int64{triangle(10), total, int64(scaled(4)), twice(5), value(6), forwarded(1)}
	if got != [...]int64{55, 55, 10, 7, 8, 2} {
		println(got[0], got[1], got[2], got[3], got[4], got[5])
	}
}
