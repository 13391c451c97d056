// This program fails unless the tables that the linker builds are right.
package main

import (
	"crypto/fips140"
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"weak"
)

var (
	unset  string
	preset = "preset"
)

type cell struct {
	number  int
	pointer *[4]int
	more    [3]int
}

// These are too large for pointer masks, so the linker must take their types apart.
var (
	zeroed struct {
		before [1001]int
		cells  [5000]cell
		after  *[4]int
	}
	filled = [20000]*[4]int{7: {}}
)

// Nothing reads this map, so the call that fills it is redirected.
var unused = map[int]string{
	0: "a", 1: "b", 2: "c", 3: "d", 4: "e", 5: "f", 6: "g", 7: "h", 8: "i", 9: "j", 10: "k", 11: "l", 12: "m",
	13: "n", 14: "o", 15: "p", 16: "q", 17: "r", 18: "s", 19: "t", 20: "u", 21: "v", 22: "w", 23: "x", 24: "y", 25: "z",
}

type outer struct{ Field inner }
type inner int

func (inner) String() string { return "reached through a field" }
func (inner) ByName() int    { return 42 }

func inlined() runtime.Frame {
	pcs := make([]uintptr, 1)
	runtime.Callers(1, pcs)
	frame, _ := runtime.CallersFrames(pcs).Next()
	return frame
}

func here() (string, int) {
	_, file, line, _ := runtime.Caller(0)
	return file, line
}

func recovered() (result any) {
	for range 2 {
		defer func() { result = fmt.Sprint(result, recover()) }()
	}
	panic("thrown")
}

func survivesCollection(slot **[4]int) bool {
	*slot = new([4]int)
	witness := weak.Make(*slot)
	slot = nil
	runtime.GC()
	return witness.Value() != nil
}

func check(what string, got, want any) {
	if got != want {
		fmt.Fprintf(os.Stderr, "%s: got %v, want %v\n", what, got, want)
		os.Exit(1)
	}
}

func main() {
	check("-X", unset+"|"+preset, "one|")
	check("version", strings.HasPrefix(runtime.Version(), "go1.26"), true)
	check("FIPS self-check ran", fips140.Enabled() && sha256.Sum256(nil)[0] == 0xe3, true)

	for index, slot := range []**[4]int{&zeroed.cells[0].pointer, &zeroed.cells[4999].pointer, &zeroed.after, &filled[19999]} {
		check(fmt.Sprint("root ", index), survivesCollection(slot), true)
	}

	check("inherited interface use", fmt.Sprint(outer{}), "{reached through a field}")
	check("method by name", reflect.ValueOf(inner(0)).MethodByName("ByName").Call(nil)[0].Int(), int64(42))
	check("typelinks", reflect.SliceOf(reflect.TypeFor[cell]()), reflect.TypeFor[[]cell]())

	file, line := here()
	check("position", fmt.Sprint(strings.HasSuffix(file, "/tables.go"), line), "true 56")
	check("function name", inlined().Function, "main.inlined")
	library := runtime.FuncForPC(reflect.ValueOf(fmt.Sprint).Pointer())
	file, _ = library.FileLine(library.Entry())
	check("GOROOT in file names", file, runtime.GOROOT()+"/src/fmt/print.go")
	check("recovery", recovered(), "<nil>thrown<nil>")
	fmt.Println("ok")
}
