// Assembly calls a function written in Plan 9 assembly, which finds a struct's fields through go_asm.h.
package main

import "fmt"

type rectangle struct{ width, height int }

func area(r *rectangle) int

func main() {
	r := rectangle{width: 6, height: 7}
	fmt.Printf("a %d by %d rectangle covers %d\n", r.width, r.height, area(&r))
}
