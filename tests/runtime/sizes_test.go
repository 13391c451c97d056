// Values on both sides of each size at which the runtime changes its method. The types are made by
// reflection, so that every size can be tried.

package runtime_test

import (
	"reflect"
	"runtime"
	"testing"
)

// thresholds are in words: a layout class, half a mask, a mask, the zero value, a page, a small
// object, the largest channel element, and a mask that is built on demand.
var thresholds = []int{8, 32, 64, 128, 1024, 4096, 8190, 16384}

// forEachShape calls try with structs that have a pointer first and last, and few or many between.
func forEachShape(t *testing.T, try func(shape reflect.Type)) {
	if !inOwnProcess(t, "GODEBUG=clobberfree=1,gcverify=1") {
		return
	}
	pointer := reflect.TypeFor[*int]()
	for _, threshold := range thresholds {
		for words := threshold - 1; words <= threshold+1; words++ {
			for _, filler := range []reflect.Type{pointer, reflect.TypeFor[int]()} {
				try(reflect.StructOf([]reflect.StructField{
					{Name: "First", Type: pointer},
					{Name: "Middle", Type: reflect.ArrayOf(words-2, filler)},
					{Name: "Last", Type: pointer},
				}))
			}
		}
	}
}

func fill(value reflect.Value) reflect.Value {
	value.Field(0).Set(reflect.ValueOf(new(1)))
	value.Field(2).Set(reflect.ValueOf(new(2)))
	return value
}

func filled(shape reflect.Type) reflect.Value { return fill(reflect.New(shape).Elem()) }

func checkFilled(t *testing.T, where string, value reflect.Value) {
	t.Helper()
	runtime.GC()
	if first, last := value.Field(0).Elem().Int(), value.Field(2).Elem().Int(); first != 1 || last != 2 {
		t.Errorf("%s, %v holds %#x and %#x", where, value.Type(), first, last)
	}
}

func TestShapesInContainers(t *testing.T) {
	forEachShape(t, func(shape reflect.Type) {
		checkFilled(t, "alone", filled(shape))

		slice := reflect.Zero(reflect.SliceOf(shape))
		for range 5 {
			slice = reflect.Append(slice, filled(shape))
			checkFilled(t, "in a slice", slice.Index(slice.Len()-1))
		}

		table := reflect.MakeMap(reflect.MapOf(reflect.TypeFor[int](), shape))
		table.SetMapIndex(reflect.ValueOf(0), filled(shape))
		runtime.GC()
		checkFilled(t, "in a map", table.MapIndex(reflect.ValueOf(0)))
	})
}

func TestShapesInChannels(t *testing.T) {
	forEachShape(t, func(shape reflect.Type) {
		if shape.Size() >= 64<<10 {
			return // no channel can carry it
		}
		for _, capacity := range []int{0, 1, 3} {
			channel := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, shape), capacity)
			go func() {
				for range 4 {
					channel.Send(filled(shape))
				}
				channel.Close()
			}()
			runtime.GC()
			for value := range channel.Seq() {
				checkFilled(t, "from a channel", value)
			}
			if zero, _ := channel.Recv(); !zero.IsZero() {
				t.Errorf("a closed channel of %v gave a value", shape)
			}
		}
	})
}

func TestShapesInCalls(t *testing.T) {
	forEachShape(t, func(shape reflect.Type) {
		signature := reflect.FuncOf([]reflect.Type{shape}, []reflect.Type{shape, shape}, false)
		function := reflect.MakeFunc(signature, func(arguments []reflect.Value) []reflect.Value {
			useStack(300) // moves the frames
			checkFilled(t, "as an argument", arguments[0])
			return []reflect.Value{filled(shape), arguments[0]}
		})
		for _, result := range function.Call([]reflect.Value{filled(shape)}) {
			checkFilled(t, "as a result", result)
		}
	})
}

func TestShapesWithFinalizers(t *testing.T) {
	forEachShape(t, func(shape reflect.Type) {
		revived := make(chan reflect.Value, 1)
		signature := reflect.FuncOf([]reflect.Type{reflect.PointerTo(shape)}, []reflect.Type{shape}, false)
		finalizer := reflect.MakeFunc(signature, func(arguments []reflect.Value) []reflect.Value {
			revived <- arguments[0].Elem()
			return []reflect.Value{filled(shape)} // is ignored, but needs room
		})
		runtime.SetFinalizer(filled(shape).Addr().Interface(), finalizer.Interface())
		for len(revived) == 0 {
			runtime.GC()
		}
		checkFilled(t, "in a finalizer", <-revived)
	})
}

func TestCleanupKeepsALargeArgument(t *testing.T) {
	if !inOwnProcess(t, "GODEBUG=clobberfree=1") {
		return
	}
	type large [20000]*int
	got := make(chan int, 1)
	owner := new([4]int)
	runtime.AddCleanup(owner, func(argument large) { got <- *argument[19999] }, large{19999: new(7)})
	runtime.GC()
	runtime.KeepAlive(owner)

	for len(got) == 0 {
		runtime.GC()
	}
	if n := <-got; n != 7 {
		t.Errorf("the argument leads to %#x", n)
	}
}
