package runtime_test

import (
	"reflect"
	"slices"
	"testing"
	"unsafe"
)

// Package reflect gives a new map type a general hash function, which moves the keys when the map
// grows. Compiled code then looks for them with the function for their size.
func TestMapTypesFromReflectHashLikeCompiledOnes(t *testing.T) {
	type (
		small uint32
		large uint64
		text  string
	)
	checkReflectedMap(t, func(i int) small { return small(i) })
	checkReflectedMap(t, func(i int) large { return large(i) << 20 })
	checkReflectedMap(t, func(i int) text { return text(rune(i)) })
}

func checkReflectedMap[K comparable](t *testing.T, key func(int) K) {
	type elem int // so that no such map type is linked
	const size = 1000
	made := reflect.MakeMap(reflect.MapOf(reflect.TypeFor[K](), reflect.TypeFor[elem]()))
	for i := range size {
		made.SetMapIndex(reflect.ValueOf(key(i)), reflect.ValueOf(elem(i)))
	}

	address := made.UnsafePointer()
	compiled := *(*map[K]int)(unsafe.Pointer(&address))
	for i := range size {
		if got, found := compiled[key(i)]; !found || got != i {
			t.Fatalf("%T %d: found %v, %d", key(i), i, found, got)
		}
	}
}

// Each panic passes over the frames of those before it, but must miss no deferred call.
func TestNestedPanicsRunEveryDeferredCall(t *testing.T) {
	const depth = 300
	var order []int
	var descend func(int)
	descend = func(level int) {
		defer func() { order = append(order, 2*level+1) }()
		defer func() {
			order = append(order, 2*level)
			panic(level)
		}()
		if level > 0 {
			descend(level - 1)
		}
	}

	defer func() {
		if last := recover(); last != depth || len(order) != 2*depth+2 || !slices.IsSorted(order) {
			t.Errorf("recovered %v after %v", last, order)
		}
	}()
	descend(depth)
}
