// check: not allowed with -+
package p

var (
	pointer  *int
	callback func()
)

//go:noescape
func systemstack(func())

func f(n int) {
	x := 0 // => x escapes to heap, not allowed in runtime
	pointer = &x
	pointer = new(int)
	callback = func() {}
	callback = func() { print(n) } // => heap-allocated closure f.func2, not allowed in runtime
	go func() { print(n) }()
	y := 0
	systemstack(func() { y++ })
}
