// A program may change its title by writing over the bytes of os.Args[0].
package main

import (
	"os"
	"unsafe"
)

func main() {
	*unsafe.StringData(os.Args[0]) = '#'
	if title, err := os.ReadFile("/proc/self/cmdline"); err != nil || title[0] != '#' {
		panic(string(title))
	}
}
