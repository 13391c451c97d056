// The runtime jumps back into Goexit after a recovery, and into a thread's first function when the thread ends.
package main

import (
	"runtime"
	"time"
)

func main() {
	done := make(chan any)
	go func() {
		var recovered any
		defer func() { done <- recovered }()
		defer func() { recovered = recover() }()
		defer panic("during Goexit")
		runtime.Goexit()
	}()
	if <-done != "during Goexit" {
		panic("the panic was lost")
	}

	for range 8 {
		go func() {
			runtime.LockOSThread()
			done <- nil
		}()
		<-done
	}
	time.Sleep(10 * time.Millisecond)
}
