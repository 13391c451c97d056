// Variables get the same values whether they are laid out as data or computed by init.
package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"unsafe"
)

type node struct {
	name  string
	next  *node
	kids  []node
	value any
	_     int
}

func (n node) String() string { return "node " + n.name }

type word struct{ p *int }

var calls []string

func call(name string) string {
	calls = append(calls, name)
	return name + fmt.Sprint(len(calls))
}

var (
	table  = [4]int16{1: -2, 3: 300}
	scaled = struct {
		f float32
		c complex64
	}{1.5, 2 - 3i}
	middle  = &table[1]
	whole   = table[:]
	address = uintptr(unsafe.Pointer(&table))
	text    = []byte("abc")
	empty   = []int{}
	tree    = &node{name: "root", next: &node{name: call("next")}, kids: []node{2: {name: call("kid"), value: node{name: call("boxed")}}}}
	blank   = node{"b", nil, nil, 1, len(calls)}
	direct  = any(word{new(5)})
	shown   = any(fmt.Stringer(node{name: "shown"}))
	funcs   = []func() string{func() string { return "literal" }, node{name: "bound"}.String}
	method  = node.String
	first   = errors.New("same")
	second  = errors.New("same")
	wrapped = []error{first, io.EOF, errors.New("third")}
	byName  = map[string]*node{"tree": tree, "other": {name: "other"}}
	unused  = map[int]string{1: "one"}

	counter = 1
	before  = counter
	_       = func() bool { counter++; return true }()
	after   = counter

	shared  = &node{name: "shared"}
	aliased = shared
)

func report() {
	tree.next.next = &node{name: call("heap")}
	runtime.GC()
	text[0] = 'x'
	*middle *= 2
	fmt.Fprintln(&out, table, scaled, whole, address == uintptr(unsafe.Pointer(&table)), string(text), empty != nil)
	fmt.Fprintln(&out, tree, tree.next, tree.next.next, len(tree.kids), tree.kids[2], tree.kids[2].value, calls)
	fmt.Fprintln(&out, blank.name, blank.value, *direct.(word).p, shown, funcs[0](), funcs[1](), method(*tree))
	fmt.Fprintln(&out, first == second, wrapped[0] == first, wrapped[1] == io.EOF, wrapped)
	fmt.Fprintln(&out, byName["tree"] == tree, byName["other"], before, after, shared == aliased)
}

var out strings.Builder

func main() {
	report()
	if out.String() != want {
		panic("got:\n" + out.String())
	}
}

const want = `[0 -4 0 300] {1.5 (2-3i)} [0 -4 0 300] true xbc true
node root node next1 node heap4 3 node kid2 node boxed3 [next kid boxed heap]
b 1 5 node shown literal node bound node root
false true true [same EOF third]
true node other 1 2 true
`
