// Hello is the least that a program for macOS must be able to do.
package main

import (
	"os"
	"runtime"
)

func main() { os.Stdout.WriteString("hello from " + runtime.GOOS + "\n") }
