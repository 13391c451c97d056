// Endings ends in the way that its argument names. endings_test.go knows what each should print.
package main

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

type (
	count int
	pair  struct{ a, b int }
)

var (
	nothing *int
	zero    int
)

func recurse(depth int) int {
	if depth == 0 {
		panic("deep")
	}
	return recurse(depth-1) + 1
}

func signalSelf(sig syscall.Signal) {
	syscall.Kill(syscall.Getpid(), sig)
	time.Sleep(time.Second)
}

// race runs two uses of one map until the runtime notices.
func race(other func(map[int]int)) {
	runtime.GOMAXPROCS(2)
	m := map[int]int{}
	go func() {
		for {
			other(m)
		}
	}()
	for i := 0; ; i++ {
		m[i%100]++
	}
}

var endings = map[string]func(){
	"string":     func() { panic("two\nlines") },
	"map-writes": func() { race(func(m map[int]int) { m[1]++ }) },
	"map-read":   func() { race(func(m map[int]int) { zero = m[1] }) },
	"map-range": func() {
		race(func(m map[int]int) {
			for zero = range m {
			}
		})
	},
	"error":   func() { panic(errors.New("boom")) },
	"defined": func() { panic(count(3)) },
	"struct":  func() { panic(pair{}) },
	"nil":     func() { *nothing = 1 },
	"index":   func() { _ = os.Args[5] },
	"divide":  func() { _ = 1 / zero },
	"deep":    func() { recurse(200) },
	"nested": func() {
		defer func() { panic("second") }()
		defer func() { panic(recover()) }()
		panic("first")
	},
	"goroutine": func() {
		go panic("elsewhere")
		select {}
	},
	"grandchild": func() {
		go func() { go panic("third") }()
		select {}
	},
	"collect": func() {
		runtime.GC()
		time.Sleep(100 * time.Millisecond)
	},
	"deadlock": func() { <-make(chan int) },
	"goexit":   runtime.Goexit,
	"overflow": func() {
		debug.SetMaxStack(1 << 20)
		recurse(-1)
	},
	"unlock": func() { new(sync.Mutex).Unlock() },
	"quit":   func() { signalSelf(syscall.SIGQUIT) },
	"term":   func() { signalSelf(syscall.SIGTERM) },
	"notify": func() {
		received := make(chan os.Signal, 1)
		signal.Notify(received, syscall.SIGTERM)
		syscall.Kill(syscall.Getpid(), syscall.SIGUSR1)
		syscall.Kill(syscall.Getpid(), syscall.SIGTERM)
		println((<-received).String())
	},
}

func main() { endings[os.Args[1]]() }
