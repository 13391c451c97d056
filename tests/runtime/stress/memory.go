// Workloads for the allocator and the collector.

package main

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// A node can tell whether its memory has been reused.
type node struct {
	id    uint64
	edges [2]*node
	name  string
	boxed any
}

func newNode() *node {
	id := rand.Uint64()
	return &node{id: id, name: strconv.FormatUint(id, 36), boxed: ^id}
}

func (n *node) verify() {
	check(n.name == strconv.FormatUint(n.id, 36) && n.boxed == any(^n.id), "node %#x is corrupt", n.id)
}

var sharedNodes [256]atomic.Pointer[node]

// mutateGraph keeps moving the only pointer to a node between the heap, stacks and channels, which
// is what a write barrier must survive.
func mutateGraph() {
	exchange := make(chan *node, 1)
	exchange <- newNode()
	inParallel(3, func(int) {
		held := newNode()
		for range 2000 {
			switch rand.N(5) {
			case 0:
				if other := sharedNodes[rand.N(len(sharedNodes))].Swap(held); other != nil {
					held = other
				} else {
					held = newNode()
				}
			case 1:
				parent := newNode()
				parent.edges[rand.N(2)], held = held, parent
			case 2:
				if i := rand.N(2); held.edges[i] != nil {
					child := held.edges[i]
					held.edges[i], child.edges[1-i] = child.edges[1-i], held
					held = child
				}
			case 3:
				other := <-exchange
				exchange <- held
				held = other
			default:
				if rand.N(8) == 0 {
					held.edges = [2]*node{}
				}
			}
			held.verify()
		}
	})
}

type padded[Padding any] struct {
	before  Padding
	pointer *node
	after   uint64
}

func fillAndCheck[Padding comparable](n int) {
	var zero padded[Padding]
	values := make([]padded[Padding], n)
	for i := range values {
		check(values[i] == zero, "new memory is not zero")
		values[i].pointer = newNode()
	}
	grown := append(values, values[:n/2]...)
	copy(grown, grown[n/3:])
	clear(values[:n/4])
	runtime.Gosched()
	for _, value := range grown {
		if value.pointer != nil {
			value.pointer.verify()
		}
	}
}

// allocateShapes covers each way in which the heap records where pointers are.
func allocateShapes() {
	n := 1 + rand.N(1<<rand.N(12))
	fillAndCheck[struct{}](n)
	fillAndCheck[[1]int](n)
	fillAndCheck[[5]int](1 + n/4)
	fillAndCheck[[37]int](1 + n/16)
	fillAndCheck[[200]int](1 + n/64)
	fillAndCheck[[20000]int](1 + n/1024)

	size := rand.N(1 << rand.N(19))
	buffer := append([]byte(nil), make([]byte, size)...)
	for i, b := range buffer[:cap(buffer)] {
		check(b == 0, "byte %d of %d is not zero", i, size)
	}
	for i := range buffer {
		buffer[i] = 0xff
	}
}

var nodePool = sync.Pool{New: func() any { return newNode() }}

func churnMaps() {
	byName := map[string]*node{}
	for range 500 {
		n := nodePool.Get().(*node)
		if byName[n.name] = n; rand.N(3) == 0 {
			delete(byName, n.name)
			nodePool.Put(n)
		}
	}
	for name, n := range byName {
		n.verify()
		check(name == n.name, "a map has %q under %q", n.name, name)
	}
}

// watchLifetimes checks that finalizers, cleanups and weak pointers act late enough, in order, and
// in the end.
func watchLifetimes() {
	const count = 50
	var finalized [count]atomic.Bool
	var cleaned atomic.Int32
	var handles [count]weak.Pointer[node]
	strong := make([]*node, count)
	for i := range strong {
		n := newNode()
		n.edges[0], strong[i], handles[i] = newNode(), n, weak.Make(n)
		runtime.SetFinalizer(n, func(n *node) {
			n.edges[0].verify()
			check(handles[i].Value() == nil, "a weak pointer outlived its object")
			finalized[i].Store(true)
		})
		runtime.AddCleanup(n, func(arg *node) {
			arg.verify()
			cleaned.Add(1)
		}, newNode())
	}
	runtime.GC()
	for i, n := range strong {
		check(handles[i].Value() == n && !finalized[i].Load(), "a live object was taken for dead")
	}
	clear(strong)
	for cleaned.Load() < count {
		if n := handles[rand.N(count)].Value(); n != nil {
			n.verify()
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}

func callByReflection() {
	type wide struct{ nodes [12]*node }
	swap := reflect.MakeFunc(reflect.TypeFor[func(*node, wide) (wide, *node)](), func(in []reflect.Value) []reflect.Value {
		descend(rand.N(50), nil)
		return []reflect.Value{in[1], in[0]}
	})
	array := reflect.New(reflect.ArrayOf(1+rand.N(100), reflect.TypeFor[*node]())).Elem()
	for i := range array.Len() {
		var w wide
		w.nodes[11] = newNode()
		out := swap.Call([]reflect.Value{reflect.ValueOf(newNode()), reflect.ValueOf(w)})
		out[0].Interface().(wide).nodes[11].verify()
		array.Index(i).Set(out[1])
	}
	for _, element := range array.Seq2() {
		element.Interface().(*node).verify()
	}
}
