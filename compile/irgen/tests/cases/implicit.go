package p

type Inner struct{ n int }

func (i *Inner) Set(values ...any) {}

type Outer struct{ *Inner }

type Setter interface{ Set(...any) }

func calls(o Outer, i Inner, s Setter, m map[any]Outer) func(...any) {
	o.Set(o.n, nil)
	i.Set()
	defer s.Set(1)
	if v, ok := m[1]; ok && s != v {
		go Outer.Set(v)
	}
	return i.Set
}

func generic[T ~int8 | ~float64, S Setter](x T, s S) T {
	s.Set()
	x++
	return generic(x*2, s)
}
