// Threads goes from Go to C, and back on a thread that C has made. It is a program or a library.
package main

// double on_new_thread(int whole, double part);
import "C"

import "runtime"

//export Run
func Run() { println(float64(C.on_new_thread(21, 0.5))) }

//export Combine
func Combine(whole C.int, part C.double) (sum C.double) {
	runtime.GC()

	// The handler of the fault finds g only in the thread's storage.
	defer func() {
		recover()
		sum = 2*C.double(whole) + part
	}()
	return *missing
}

var missing *C.double

func main() { Run() }
