// Maps with each kind of key agree with a model, while compiled code, reflect and the functions that
// other compilers call take turns on them, and while they change under a loop.
package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand"
	"reflect"
	"runtime"
	"strings"
	"unsafe"
)

//go:linkname assignString runtime.mapassign_faststr
func assignString(t, m unsafe.Pointer, key string) unsafe.Pointer

//go:linkname find64 runtime.mapaccess2_fast64
func find64(t, m unsafe.Pointer, key uint64) (unsafe.Pointer, bool)

//go:linkname find32 runtime.mapaccess2_fast32
func find32(t, m unsafe.Pointer, key uint32) (unsafe.Pointer, bool)

func words(m any) (t, header unsafe.Pointer) {
	w := (*[2]unsafe.Pointer)(unsafe.Pointer(&m))
	return w[0], w[1]
}

func expect(ok bool, what ...any) {
	if !ok {
		panic(fmt.Sprintln(what...))
	}
}

type entry struct {
	id    int
	value *int
}

// exercise needs key to give distinct keys for the numbers below n.
func exercise[K comparable](n int, key func(int) K) {
	name := fmt.Sprint(reflect.TypeFor[K](), " ", n)
	random := rand.New(rand.NewSource(int64(n)))
	m, model := map[K]entry{}, make([]int, n)
	reflected := func(k K) reflect.Value { return reflect.ValueOf(&k).Elem() }
	put := func(id, value int) {
		if e := (entry{id, &value}); value%5 == 0 {
			reflect.ValueOf(m).SetMapIndex(reflected(key(id)), reflect.ValueOf(e))
		} else {
			m[key(id)] = e
		}
		model[id] = value
	}
	remove := func(id int) {
		if id%5 == 0 {
			reflect.ValueOf(m).SetMapIndex(reflected(key(id)), reflect.Value{})
		} else {
			delete(m, key(id))
		}
		model[id] = 0
	}

	// The loop must give each entry that it does not remove, once, with its latest value.
	rangeWhile := func(change func()) {
		owed, seen := make([]bool, n), make([]bool, n)
		for id, value := range model {
			owed[id] = value != 0
		}
		for k, e := range m {
			expect(k == key(e.id) && *e.value == model[e.id], name, "stale entry", e.id)
			expect(!seen[e.id], name, "repeated entry", e.id)
			seen[e.id], owed[e.id] = true, false
			change()
			if id := random.Intn(n); model[id] != 0 && id%4 == 0 {
				remove(id)
				owed[id], seen[id] = false, false
			}
		}
		for id := range owed {
			expect(!owed[id], name, "missed entry", id)
		}
	}

	for step := 1; step <= 6*n+40; step++ {
		id := random.Intn(n)
		e, found := m[key(id)]
		expect(found == (model[id] != 0) && (!found || *e.value == model[id]), name, "lookup", id)
		expect(reflect.ValueOf(m).MapIndex(reflected(key(id))).IsValid() == found, name, "reflect", id)
		if random.Intn(3) == 0 {
			remove(id)
		} else {
			put(id, step)
		}
		if step == 5 || step == n/8 || step == 2*n {
			rangeWhile(func() {
				for range 4 {
					put(random.Intn(n), step+random.Intn(9))
				}
			})
			m = maps.Clone(m)
		}
	}
	runtime.GC()
	rangeWhile(func() {})
	for id, value := range model {
		if value != 0 {
			remove(id)
		}
	}
	expect(len(m) == 0, name, "length")
}

type named int

func (named) String() string { return "" }

type cell struct{ n int }

func (*cell) String() string { return "" }

func kindsOfKey(n int) {
	cells := make([]cell, n)
	exercise(n, func(i int) int32 { return int32(i << 12) })
	exercise(n, func(i int) int { return -i })
	exercise(n, func(i int) *cell { return &cells[i] })
	exercise(n, func(i int) [2]int32 { return [2]int32{1, int32(i)} })
	exercise(n, func(i int) struct{ a, b uint16 } { return struct{ a, b uint16 }{7, uint16(i)} })
	exercise(n, func(i int) struct{ s string } { return struct{ s string }{strings.Repeat("k", i%40) + fmt.Sprint(i)} })
	exercise(n, func(i int) [1]struct{ s string } { return [1]struct{ s string }{{fmt.Sprint(i)}} })
	exercise(n, func(i int) uint16 { return uint16(i) })
	exercise(n, func(i int) [3]byte { return [3]byte{9, byte(i), byte(i >> 8)} })
	exercise(n, func(i int) [7]byte { return [7]byte{3: byte(i), 6: byte(i >> 8)} })
	exercise(n, func(i int) [3]int32 { return [3]int32{1: int32(i)} })
	exercise(n, func(i int) entry { return entry{i & 1, &cells[i/2].n} })
	exercise(n, func(i int) [20]int { return [20]int{19: i} })
	exercise(n, func(i int) string {
		pad := strings.Repeat("x", i*7%60)
		return pad[:len(pad)/2] + strings.TrimPrefix(fmt.Sprint(i), "0") + pad[len(pad)/2:]
	})
	exercise(n, func(i int) any {
		return []any{nil, &cells[i], i, fmt.Sprint(i), float64(i), [2]any{i}}[min(i, 1+i%5)]
	})
	exercise(n, func(i int) fmt.Stringer { return []fmt.Stringer{nil, &cells[i], named(i)}[min(i, 1+i%2)] })
}

// Every byte of a string counts, at every length.
func bytesOfStrings() {
	for size := 1; size <= 70; size++ {
		base := strings.Repeat("m", size)
		for at := range size {
			other := base[:at] + "n" + base[at+1:]
			expect(other != base && base < other && !(other <= base), "comparison", size, at)
			expect(other == strings.Clone(other), "equality", size, at)

			// Enough maps that the two keys' tags meet in some.
			for range 400 / size {
				m := map[string]int{base: 1}
				expect(m[other] == 0 && m[strings.Clone(base)] == 1, "string key", size, at)
			}
		}
	}
}

func otherCompilersAgree() {
	text, wide, narrow := map[string]int{}, map[uint64]int{}, map[uint32]int{}
	for i := range 100 {
		t, m := words(text)
		*(*int)(assignString(t, m, strings.Repeat("k", i))) = i + 1
		wide[uint64(i)], narrow[uint32(i)] = i, i
	}
	for i := range 100 {
		expect(text[strings.Repeat("k", i)] == i+1, "string of length", i)
		t, m := words(wide)
		_, found := find64(t, m, uint64(i))
		expect(found, "64-bit key", i)
		t, m = words(narrow)
		_, found = find32(t, m, uint32(i))
		expect(found, "32-bit key", i)
	}
}

// A window of keys slides along, which fills the tables with tombstones.
func slidingWindow(width int) {
	m := map[int]int{}
	for i := range 40 * width {
		m[i] = m[i] + i
		delete(m, i-width)
		if oldest := i - width + 1; oldest > 0 {
			expect(m[oldest] == oldest && len(m) == width, "window", width, i)
		}
	}
}

func unequalKeys() {
	m := map[any]int{0.0: 0}
	for i := range 7 {
		m[math.NaN()] = i + 1
	}
	sum, isFirst := 0, true
	for k, v := range m {
		if k == 0.0 && !isFirst {
			expect(math.Signbit(k.(float64)), "an equal key did not replace the old one")
		}
		sum += v
		for i := 0; isFirst && i < 3000; i++ {
			m[i], m[math.Copysign(0, -1)] = 0, 0
		}
		isFirst = false
	}
	expect(sum == 28, "NaNs sum to", sum)

	turns := 0
	for range m {
		turns++
		for i := range 9000 {
			m[i] = 0
		}
		clear(m)
	}
	expect(turns == 1, "entries outlived clear")
}

func mustPanic(text string, f func()) {
	defer func() {
		err, ok := recover().(runtime.Error)
		expect(ok && strings.Contains(err.Error(), text), "want", text, "got", err)
	}()
	f()
}

func misuse() {
	for _, m := range []map[any]int{nil, {}, {1: 1}} {
		for _, key := range []any{[]int{}, [1]any{misuse}, misuse} {
			mustPanic("unhashable", func() { _ = m[key] })
			mustPanic("unhashable", func() { delete(m, key) })
			if m != nil {
				mustPanic("unhashable", func() { m[key] = 1 })
				delete(m, 2) // the map is still usable
			}
		}
	}
	var none map[string]int
	mustPanic("nil map", func() { none["a"] = none["a"] + 1 })
	var boxed map[any]int
	var slice any = []int{}
	mustPanic("unhashable", func() { boxed[slice] = boxed[slice] + 1 })
}

func main() {
	for _, n := range []int{3, 9, 60, 2500} {
		kindsOfKey(n)
	}
	bytesOfStrings()
	otherCompilersAgree()
	for _, width := range []int{7, 13, 100, 780, 3000} {
		slidingWindow(width)
	}
	unequalKeys()
	misuse()
}
