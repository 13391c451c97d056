// Growing a slice with a spread argument gives the runtime's capacity, even if the slice does not escape.
package main

func main() {
	var b []byte
	b = append(b, make([]byte, 1)...)
	if cap(b) != 8 {
		panic(cap(b))
	}
}
