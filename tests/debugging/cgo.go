// The program for the scripts of this name, which name lines by the comments that end them.
package main

/*
extern int answer(int);

static __attribute__((noinline)) int ask(int question) {
	int doubled = 2 * question;
	return answer(doubled) + 1; // in-c
}
*/
import "C"

//export answer
func answer(asked C.int) C.int {
	return asked + 100 // in-callback
}

//go:noinline
func outer() int { return int(C.ask(21)) }

func main() {
	println(outer())
}
