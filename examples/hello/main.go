// Hello is the smallest program that needs the whole toolchain: fmt brings in the runtime, reflection and assembly.
package main

import "fmt"

func main() {
	fmt.Println("hello, world")
}
