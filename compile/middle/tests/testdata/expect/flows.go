// check: to heap, leaking with -l
package p

import "unsafe"

type node struct {
	next *node
	buf  []byte
}

var global any

func identity(p *int) *int { return p }    // => leaking param: p to result ~r0 level=0
func keep(p *int)          { global = p }  // => leaking param: p
func load(p **int) *int    { return *p }   // => leaking param: p to result ~r0 level=1
func keepContent(p **int)  { global = *p } // => leaking param content: p
func read(p *int) int      { return *p }

func callers() *int {
	a, b, c := 1, 2, 3 // => moved to heap: b; moved to heap: c
	read(identity(&a))
	keep(identity(&b))
	pointer := &c
	return load(&pointer)
}

func offset(base *node) *byte { // => leaking param: base to result ~r0 level=0
	return (*byte)(unsafe.Pointer(uintptr(unsafe.Pointer(base)) + 8))
}

func storeThrough(n, next *node) { n.next = next } // => leaking param: next

func (n *node) advance()         { n.buf = n.buf[1:] }
func swap(s []*int, i, j int)    { s[i], s[j] = s[j], s[i] }
func move(s, t []*int, i int)    { s[i] = t[i] }           // => leaking param content: t
func grow(s []*int) []*int       { return append(s, nil) } // => leaking param content: s; leaking param: s to result ~r0 level=0; append escapes to heap
func send(c chan *int, p *int)   { c <- p }                // => leaking param: p
func put(m map[*int]int, p *int) { m[p]++ }                // => leaking param: p

func hidden(p unsafe.Pointer) unsafe.Pointer {
	address := uintptr(p)
	return unsafe.Pointer(address ^ 0)
}

func odd(p, q *int, n int) *int { // => leaking param: p to result ~r0 level=0; leaking param: q
	global = q
	return even(p, n-1)
}

func even(p *int, n int) *int { // => leaking param: p to result ~r0 level=0
	if n == 0 {
		return p
	}
	return odd(p, nil, n-1)
}

func walk(n *node, depth int) {
	if depth > 0 {
		walk(&node{next: n}, depth-1)
	}
}

func sizes(n int) int {
	var small [128 << 10]byte
	var large [128<<10 + 1]byte // => moved to heap: large
	fits := make([]byte, 64<<10)
	length := 64<<10 + 1
	spills := make([]byte, length) // => make([]byte, 65537) escapes to heap
	return int(small[n] + large[n] + fits[n] + spills[n])
}

//go:noescape
func trusted(p *int)

func untrusted(p *int)

//go:uintptrescapes
func system(address uintptr) {}

func assembly() {
	var a, b, c int // => moved to heap: b; moved to heap: c
	trusted(&a)
	untrusted(&b)
	system(uintptr(unsafe.Pointer(&c)))
}
