// Library is built for testdata/host.c to call.
package main

// #include <signal.h>
import "C"

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

var argument = os.Args[1]

//export argumentLength
func argumentLength() C.int {
	runtime.GC()
	return C.int(len(argument))
}

//export recovers
func recovers(p *C.int) (recovered C.int) {
	defer func() {
		if recover() != nil {
			recovered = 1
		}
	}()
	return *p
}

//export borrowsSignal
func borrowsSignal() C.int {
	arrivals := make(chan os.Signal, 1)
	signal.Notify(arrivals, syscall.SIGUSR1)
	defer signal.Reset(syscall.SIGUSR1)
	C.raise(C.SIGUSR1)
	<-arrivals
	return 1
}

//export sendsFault
func sendsFault() { syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGBUS) }

func main() { panic("a library's main must not run") }
