package runtime_test

import (
	"hash/maphash"
	"math/bits"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"weak"
)

func TestMapThatReflectGrewForgetsWhatIsDeleted(t *testing.T) {
	m := map[int]*[4]int{}
	for i := range 10 {
		m[i] = new([4]int)
	}
	for i := 10; i < 100; i++ {
		reflect.ValueOf(m).SetMapIndex(reflect.ValueOf(i), reflect.ValueOf(new([4]int)))
	}

	deleted := weak.Make(m[3])
	delete(m, 3)
	runtime.GC()
	runtime.GC()
	if deleted.Value() != nil {
		t.Error("the element is still alive")
	}
	runtime.KeepAlive(m)
}

// An emptied map hashes anew, so its keys may move to tables that the loop has yet to reach.
func TestLoopMeetsEntriesOfRefilledMapOnce(t *testing.T) {
	m := map[int]bool{}
	fill := func(n int, isNew bool) {
		for i := range n {
			m[i] = isNew
		}
	}
	fill(3000, false)

	met := map[int]bool{}
	for key, isNew := range m {
		if !isNew {
			fill(20000, false)
			clear(m)
			fill(3000, true)
		} else if met[key] {
			t.Fatal("met twice:", key)
		}
		met[key] = isNew
	}
}

// variants returns a string of the given size, and each that differs from it in one bit of one byte.
func variants(size int) []string {
	text := strings.Repeat("k", size)
	all := []string{text}
	for i := range size {
		all = append(all, text[:i]+"j"+text[i+1:])
	}
	return all
}

// Each range of lengths has its own hash and comparison, and reflect reaches the library's.
func TestEveryByteOfAStringKeyCounts(t *testing.T) {
	for size := range 400 {
		keys := variants(size)
		large := map[string]int{}
		for i, key := range keys {
			large[key] = i + 1
		}

		for i, key := range keys {
			copied := strings.Clone(key)
			byReflect := reflect.ValueOf(large).MapIndex(reflect.ValueOf(copied))
			if large[copied] != i+1 || !byReflect.IsValid() || large[copied+"x"] != 0 {
				t.Fatalf("size %d, key %d: found %d, and by reflect %v", size, i, large[copied], byReflect)
			}

			small := map[string]bool{key: true}
			if !small[copied] || i > 0 && small[keys[0]] {
				t.Fatalf("size %d, key %d: a small map confuses it", size, i)
			}
		}
	}
}

func TestOneBitChangesHalfOfAHash(t *testing.T) {
	seed := maphash.MakeSeed()
	for size := 1; size < 600; size++ {
		keys := variants(size)
		for i, key := range keys[1:] {
			// Chance leaves this range less than once in 10^13 tries.
			changed := bits.OnesCount64(maphash.Comparable(seed, key) ^ maphash.Comparable(seed, keys[0]))
			if changed < 4 || changed > 60 {
				t.Errorf("size %d: byte %d changes %d bits", size, i, changed)
			}
		}
	}
}
