// Where the spec leaves the order of evaluation open, the results are gc's.
package main

import "fmt"

var output string

func show(values ...any) { output += fmt.Sprint(values...) }

// expect compares what has been shown since its last call, followed by the values, with want.
func expect(want string, values ...any) {
	if got := output + fmt.Sprintln(values...); got != want+"\n" {
		panic("got " + got + "want " + want)
	}
	output = ""
}

type pair struct{ a, b int }

func (p pair) sum(int) int   { return p.a + p.b }
func (p *pair) bump(int) int { p.a++; return p.a }

var (
	x     int
	s     []int
	text  string
	boxed any
	p     *pair
	m     map[int]int
	trace string
)

//go:noinline
func reset() {
	x, s, text, boxed, p, m = 1, []int{10, 20, 30}, "old", 1, &pair{1, 2}, map[int]int{1: 100}
}

//go:noinline
func change() int {
	x, s, text, boxed, p, m = 2, []int{40, 50, 60, 70}, "newer", 2, &pair{3, 4}, map[int]int{1: 200, 2: 300}
	return 0
}

func note(name string, value int) int { trace += name; return value }

//go:noinline
func first[T any](value T, _ int) T { return value }

//go:noinline
func unbox(values ...any) any { return values[0] }

func two() (int, int) { return note("t", 1), 2 }

func operands() {
	names, key := map[string]int{"a": 1, "b": 2}, []byte("a")
	for _, f := range []func() int{
		func() int { return first(x, change()) },
		func() int { return first(x+1, change()) },
		func() int { return first(s[x], change()) },
		func() int { return first(len(s), change()) },
		func() int { return first(s[x:], change())[0] },
		func() int { return first(m[1], change()) },
		func() int { return first(p.a, change()) },
		func() int { return first(boxed.(int), change()) },
		func() int { return first(min(x, 5), change()) },
		func() int { return len(first([]byte(text), change())) },
		func() int { return len(first(text+"!", change())) },
		func() int { return len(first(make([]int, x), change())) },
		func() int { return *first(new(x), change()) },
		func() int { return first(&pair{x, x}, change()).a },
		func() int { return first([]int{x}, change())[0] },
		func() int { return first(map[int]int{0: x}, change())[0] },
		func() int { return map[int]int{0: x, 1: change()}[0] },
		func() int { return pair{x, change()}.a },
		func() int { return p.sum(change()) },
		func() int { return p.bump(change()) },
		func() int { return unbox(x, change()).(int) },
		func() int { return unbox(pair{x, x}, change()).(pair).a },
		func() int { return int(unbox(byte(x), change()).(byte)) },
		func() int { s[x] = change() + 7; return s[2] },
		func() int { x += change() + 5; return x },
		func() int { m[x] = change() + 7; return m[2] },
		func() int { return first(s[0], len(append(s[:0], 9))) },
		func() int { return first(names[string(key)], func() int { key[0] = 'b'; return 0 }()) },
		func() int { names[string(key)] = change() + 5; return names["b"] },
		func() int { return first(s[0], copy(s, s[1:])) },
	} {
		reset()
		show(f(), " ")
	}
	reset()
	show(first(x == 1 && len(s) > 0, change()), " ")
	reset()
	show(first(x == 1, change()), " ")
	reset()
	expect("2 3 60 3 20 200 3 1 1 3 6 1 1 2 2 1 1 2 7 4 2 1 1 7 7 7 9 1 5 20 true false true", unbox(x == 1, change()).(bool))
}

// The operands that are evaluated as soon as they are met.
func earlyOperands() {
	reset()
	show(text[x-1:change()+3], " ")
	reset()
	show(s[p.a:change()+3], " ")
	reset()
	show(unbox(&pair{x, x}, change()).(*pair).a, " ")
	reset()
	show(unbox(text[0], change()), " ")
	reset()
	show(first(pair{x, x} == pair{1, 1}, change()), " ")
	reset()
	byPair, lists := map[pair]int{}, map[int][]int{}
	byPair[pair{x, x}] = change()
	reset()
	lists[p.a] = append(lists[p.a], change())
	reset()
	lists[x+5] = append(lists[x+5], change())
	expect("new [50 60] 1 111 true map[{1 1}:0] map[1:[0] 6:[0]]", byPair, lists)
}

func assignments() {
	i, a := 0, []int{0, 0, 0}
	i, a[i] = 1, 2
	a[0], a[0] = a[0]+1, a[0]+2
	old := a
	a, a[1] = nil, 7
	expect("1 4 7 true", i, old[0], old[1], a == nil)

	q := &pair{1, 2}
	r := q
	q, q.a = nil, 5
	*r, r.b = pair{r.b, r.a}, r.a
	expect("true 2 5", q == nil, r.a, r.b)

	for i, old[i] = range []int{4, 5, 6} {
	}
	expect("2 5 6 0", i, old[0], old[1], old[2])

	trace = ""
	old[note("a", 0)], old[note("b", 1)] = two()
	var ok any
	old[note("c", 2)], ok = map[int]int{3: 4}[note("d", 3)]
	_, _ = note("e", 0), struct{ _, b int }{note("f", 1), note("g", 2)}
	expect("abtcdefg 1 2 4 true", trace, old[0], old[1], old[2], ok.(bool))

	defer func() { expect("true 99 2", recover() != nil, old[0], i) }()
	old[0], q.a, i = 99, 1, 98
}

func clauses() {
	trace = ""
	switch note("a", 3) {
	case 1, note("b", 2):
	default:
		trace += "?"
	case 4, note("c", 3), note("d", 3):
		trace += "!"
		fallthrough
	case 5:
		trace += "5"
	}
	c := make(chan int, 1)
	pick := func(name string, c chan int) chan int { trace += name; return c }
	c <- 8
	var got [2]int
	select {
	case pick("e", nil) <- note("f", 1):
	case got[note("i", 1)] = <-pick("g", c):
	case got[note("?", 0)] = <-pick("h", nil):
	}
	if note("j", 0) > 0 && note("?", 1) > 0 || note("k", 1) > 0 && false {
		trace += "?"
	}
	var none *[2]int
	for i := range *none {
		trace += string(rune('0' + i))
	}
	for range [2]int{note("l", 0)} {
	}
	expect("abc!5efghijk01l 8", trace, got[1])
}

func main() {
	operands()
	earlyOperands()
	assignments()
	clauses()
}
