// Variables without a size all have one address, however they were made.
package main

var global struct{}
var made = new(struct{})

//go:noinline
func same(p, q *struct{}) bool { return p == q }

func main() {
	if !same(&global, made) {
		panic("a global without a size is not at zerobase")
	}
}
