// Each package here may be built with -N or -l. All must agree on what escapes from an instance.
package main

import (
	"fmt"
	"mixed/generic"
	"mixed/user"
	"runtime"
)

func read(depth int) int {
	number := 1
	return generic.ReadAfter(&number, func() { user.MoveStack(depth); number = 2 })
}

func readByWrapper(depth int) int {
	number := 1
	return (*user.Promoting).ReadAfter(&user.Promoting{}, &number, func() { user.MoveStack(depth); number = 2 })
}

func readWrapped(depth int) int {
	number := 1
	return generic.ReadWrapped[int](&number, func() { user.MoveStack(depth); number = 2 })
}

func readByMethodValue(depth int) int {
	number := 1
	return generic.Call(generic.Late{Pointer: &number, Action: func() { user.MoveStack(depth); number = 2 }}.Read)
}

func allocates(read func(int) int) bool {
	const calls = 1000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range calls {
		read(0)
	}
	runtime.ReadMemStats(&after)
	return after.Mallocs-before.Mallocs >= calls
}

func main() {
	for _, read := range []func(int) int{read, readByWrapper, readWrapped, readByMethodValue, user.Read, user.ReadByMethod} {
		result := make(chan int)
		go func() { result <- read(10000) }()
		if <-result != 2 {
			panic("read through a stale pointer")
		}
	}
	fmt.Println(allocates(read), allocates(user.Read))
}
