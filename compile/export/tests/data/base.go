package base

const (
	Yes             = true
	Text            = "a\x00é"
	Small   int8    = -128
	Wide            = 1 << 200
	Third           = 1.0 / 3
	Vast            = -1e5000
	Rotated         = 2 - 0.5i
	Letter          = 'x'
	Rounded float32 = 0.1
)

type Number interface{ ~int | ~float64 }

type Shape interface {
	error
	Area(scale float64) (area float64)
	sealed()
}

type List[T any] struct {
	head *node[T] `json:"-"`
	Shape
}

type node[T any] struct {
	next  *node[T]
	value T
}

type Table[V any] = map[string][]V

type Bytes = []byte

var Streams [2]<-chan func(...any) (Bytes, rune)

var hidden, unreached int

func (l *List[E]) Push(value E) { l.head = &node[E]{l.head, value} }

func (l List[E]) All(yield func(E) bool) {
	for n := l.head; n != nil && yield(n.value); n = n.next {
	}
}

func Sum[N Number, S ~[]N](values S) (total N) {
	type pair[U any] struct {
		n N
		u U
	}
	for _, v := range values {
		total += pair[string]{n: v * 2}.n
	}
	return
}

func Everything(c chan int, m map[string]any, l List[int]) (n int) {
	type alias = uint8
	type local struct{ b alias }
	defer func() { hidden++; recover() }()
	go l.Push(-1)
	push := l.Push
outer:
	for v := range l.All {
		switch x := m["k"].(type) {
		case nil, local:
			continue outer
		case string:
			n += len(x[1:] + "!")
		}
		push(v)
	}
	select {
	case c <- ^n:
	case v, ok := <-c:
		println(v, ok, []float64{3: 0.25}, map[local]bool{{1}: true})
	default:
	}
	switch n {
	case 1, 2:
		fallthrough
	default:
		n <<= Sum([]int{n})
	}
	return n
}

//go:noinline
func Opaque() int { return unreached }
