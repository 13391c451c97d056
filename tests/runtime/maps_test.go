package runtime_test

import (
	"reflect"
	"runtime"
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
