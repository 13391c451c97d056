// A constant that is subtracted from an index must not make the table's absolute address negative.
package main

var table = [4]int64{10, 11, 12, 13}

//go:noinline
func lookup(code int) int64 {
	if code >= 0x3000000 && code < 0x3000004 {
		return table[code-0x3000000]
	}
	return -1
}

func main() {
	if lookup(0x3000002) != 12 || lookup(2) != -1 {
		panic("wrong entry")
	}
}
