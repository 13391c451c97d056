// In `s, s[0] = t, 7`, the element is the old slice's, but the new array's.
package main

type pair = [2]int

func replace[T []int | pair | *pair](s, t T) T {
	s, s[0] = t, 7
	return s
}

func main() {
	if got := replace(pair{1, 2}, pair{3, 4}); got != (pair{7, 4}) {
		println("with an array, the result starts with", got[0])
	}
	old := []int{1, 2}
	if got := replace(old, []int{3, 4}); old[0] != 7 || got[0] != 3 {
		println("with a slice:", old[0], got[0])
	}
	pointer := &pair{1, 2}
	if got := replace(pointer, &pair{3, 4}); pointer[0] != 7 || got[0] != 3 {
		println("with a pointer:", pointer[0], got[0])
	}
}
