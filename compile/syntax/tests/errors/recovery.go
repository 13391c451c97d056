package p

import 42

type T struct {
	(a)
	b, c
}

type U[P] struct{}

func (T) m[P any]() {}
func f(a, b int, string) {}
func g(a ...int, b int) {}

func h()
{
}

func i() {
	if x = 1 {
	}
	if x := 1; {
	}
	for i := 0; i < 3; j := 1 {
	}
	_ = s[1::3]
	_ = []int{
		1
	}
}
