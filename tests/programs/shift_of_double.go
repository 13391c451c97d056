// Doubling and then shifting can move every bit out. gc 1.26.3 gives x here.
package main

//go:noinline
func shifted(x int) int { return (x + x) << 63 }

func main() {
	if got := shifted(7); got != 0 {
		println("got", got)
	}
}
