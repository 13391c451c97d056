// Checks what reflect reads from the descriptors of unusual types, and that it finds the ones that exist.
package main

import (
	"bytes"
	"fmt"
	htmltemplate "html/template"
	"io"
	"reflect"
	"runtime"
	"strings"
	"text/template"
	"unsafe"
)

type Int = int

type Pair[K comparable, V any] struct {
	Key K
	val V
}

func (p Pair[K, V]) First() K   { return p.Key }
func (p *Pair[K, V]) Second() V { return p.val }

type Callback func(int, ...string) (bool, error)

func (Callback) Name() string { return "callback" }

type Set map[string]struct{}

func (s Set) Len() int { return len(s) }

type Boxed struct{ p *int }

func (b Boxed) Get() int { return *b.p }

type hidden interface {
	io.Reader
	secret(int)
}

type Huge struct {
	pad  [20000]uintptr
	last *int
}

func local() any {
	type T struct{ n int }
	return T{}
}

func otherLocal() any {
	type T struct{ n int }
	return T{}
}

func nested[A any]() any {
	type Inner[B any] struct{}
	return Inner[[]A]{}
}

func describe(v any) {
	t := reflect.TypeOf(v).Elem()
	fmt.Fprintf(&out, "%v | name %q in %q, %v, size %d/%d, comparable %v, methods %d+%d\n",
		t, t.Name(), t.PkgPath(), t.Kind(), t.Size(), t.Align(), t.Comparable(), t.NumMethod(), reflect.PointerTo(t).NumMethod())
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			fmt.Fprintf(&out, "\t%s %q %v %q at %d, embedded %v\n", f.Name, f.PkgPath, f.Type, f.Tag, f.Offset, f.Anonymous)
		}
	}
	if t.Kind() == reflect.Interface {
		for m := range t.Methods() {
			fmt.Fprintf(&out, "\t%s %q %v\n", m.Name, m.PkgPath, m.Type)
		}
	}
}

func report() {
	for _, v := range []any{
		new(unsafe.Pointer), new(error), new(any), new(rune), new(complex64), new(Callback), new(Set), new(hidden),
		new(chan (<-chan int)), new(chan<- chan int), new([3][]map[Int]*byte), new(func(...[]any)),
		new(Pair[string, *template.Template]), new(Pair[struct{ a Int }, interface{ m() }]),
		new(struct{ Int }), new(struct{ *bytes.Buffer }), new(struct{ bytes.Reader }),
		new(struct {
			a byte `tag:"x\ty"`
			_ float64
			Z struct{}
		}),
	} {
		describe(v)
	}
	fmt.Fprintf(&out, "%T %T %T\n", local(), otherLocal(), nested[Boxed]())

	fmt.Fprintln(&out, "distinct:", local() != otherLocal(), nested[int]() != nested[uint](),
		any(struct{ Int }{}) != any(struct{ int }{}), any(struct{ Int }{}) != any(struct{ Int int }{}),
		any((*template.Template)(nil)) != any((*htmltemplate.Template)(nil)),
		any(struct {
			a int `x:""`
		}{}) != any(struct{ a int }{}))

	ints := reflect.TypeFor[[]Int]()
	fmt.Fprintln(&out, "found:", reflect.PointerTo(ints) == reflect.TypeFor[*[]int](),
		reflect.PointerTo(reflect.PointerTo(reflect.TypeFor[Set]())) == reflect.TypeFor[**Set](),
		reflect.PointerTo(reflect.TypeFor[[7]Boxed]()) == reflect.TypeFor[*[7]Boxed](),
		reflect.ArrayOf(2, ints) == reflect.TypeFor[[2][]int](),
		reflect.MapOf(reflect.TypeFor[Boxed](), ints) == reflect.TypeFor[map[Boxed][]int](),
		reflect.ChanOf(reflect.SendDir, ints) == reflect.TypeFor[chan<- []int](),
		reflect.FuncOf([]reflect.Type{ints}, nil, true) == reflect.TypeFor[func(...int)]())

	// Two pointer types of one name, whose own pointer types must be told apart.
	{
		type Ref *int
		first := reflect.TypeFor[*Ref]()
		{
			type Ref *string
			type Lone *bool
			lone := reflect.New(reflect.TypeFor[Lone]()).Type()
			fmt.Fprintln(&out, "references:", reflect.PointerTo(first.Elem()) == first,
				reflect.PointerTo(reflect.TypeFor[Ref]()) == reflect.TypeFor[*Ref](),
				lone, lone == reflect.PointerTo(lone.Elem()))
		}
	}

	n := 7
	for _, v := range []any{Pair[int, bool]{Key: 3}, &Pair[int, bool]{4, true}, Callback(nil), Set{"a": {}}, Boxed{&n}, &Boxed{&n}, struct{ Boxed }{Boxed{&n}}} {
		for m, call := range reflect.ValueOf(v).Methods() {
			fmt.Fprintf(&out, "%T.%s() = %v\n", v, m.Name, call.Call(nil)[0])
		}
	}

	huge := &Huge{last: new(41)}
	runtime.GC()
	for range 1000 {
		sink = new(0)
	}
	fmt.Fprintln(&out, "huge:", *huge.last)
	sink = huge
}

var sink any

var out strings.Builder

func main() {
	report()
	if out.String() != want {
		panic("got:\n" + out.String())
	}
}

const want = `unsafe.Pointer | name "Pointer" in "unsafe", unsafe.Pointer, size 8/8, comparable true, methods 0+0
error | name "error" in "", interface, size 16/8, comparable true, methods 1+0
	Error "" func() string
interface {} | name "" in "", interface, size 16/8, comparable true, methods 0+0
int32 | name "int32" in "", int32, size 4/4, comparable true, methods 0+0
complex64 | name "complex64" in "", complex64, size 8/4, comparable true, methods 0+0
main.Callback | name "Callback" in "main", func, size 8/8, comparable false, methods 1+1
main.Set | name "Set" in "main", map, size 8/8, comparable false, methods 1+1
main.hidden | name "hidden" in "main", interface, size 16/8, comparable true, methods 2+0
	Read "" func([]uint8) (int, error)
	secret "main" func(int)
chan (<-chan int) | name "" in "", chan, size 8/8, comparable true, methods 0+0
chan<- chan int | name "" in "", chan, size 8/8, comparable true, methods 0+0
[3][]map[int]*uint8 | name "" in "", array, size 72/8, comparable false, methods 0+0
func(...[]interface {}) | name "" in "", func, size 8/8, comparable false, methods 0+0
main.Pair[string,*text/template.Template] | name "Pair[string,*text/template.Template]" in "main", struct, size 24/8, comparable true, methods 1+2
	Key "" string "" at 0, embedded false
	val "main" *template.Template "" at 16, embedded false
main.Pair[struct { main.a int },interface { main.m() }] | name "Pair[struct { main.a int },interface { main.m() }]" in "main", struct, size 24/8, comparable true, methods 1+2
	Key "" struct { a int } "" at 0, embedded false
	val "main" interface { main.m() } "" at 8, embedded false
struct { int } | name "" in "", struct, size 8/8, comparable true, methods 0+0
	Int "" int "" at 0, embedded true
struct { *bytes.Buffer } | name "" in "", struct, size 8/8, comparable true, methods 24+24
	Buffer "" *bytes.Buffer "" at 0, embedded true
struct { bytes.Reader } | name "" in "", struct, size 40/8, comparable false, methods 0+11
	Reader "" bytes.Reader "" at 0, embedded true
struct { a uint8 "tag:\"x\\ty\""; _ float64; Z struct {} } | name "" in "", struct, size 24/8, comparable true, methods 0+0
	a "main" uint8 "tag:\"x\\ty\"" at 0, embedded false
	_ "main" float64 "" at 8, embedded false
	Z "" struct {} "" at 16, embedded false
main.T main.T main.Inner[main.Boxed;[]main.Boxed]
distinct: true true true true true true
found: true true true true true true true
references: true true *main.Lone true
main.Pair[int,bool].First() = 3
*main.Pair[int,bool].First() = 4
*main.Pair[int,bool].Second() = true
main.Callback.Name() = callback
main.Set.Len() = 1
main.Boxed.Get() = 7
*main.Boxed.Get() = 7
struct { main.Boxed }.Get() = 7
huge: 41
`
