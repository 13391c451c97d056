// A thread whose goroutine exits while locked to it goes back to mstart0, with no frame pointer.
package main

import (
	"runtime"
	"time"
)

func main() {
	runtime.LockOSThread()
	for range 4 {
		locked := make(chan bool)
		go func() {
			runtime.LockOSThread()
			close(locked)
		}()
		<-locked
	}
	time.Sleep(10 * time.Millisecond)
}
