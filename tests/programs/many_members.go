// Members are found in types that have too many for a linear search.
package main

import (
	"reflect"
	"syscall"
)

type wide struct {
	a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, b0, b1, b2, b3, b4, b5, b6, b7, b8, b9 byte
	c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, d0, d1, d2, d3, d4, d5, d6, d7, d8, d9 byte
	e0, e1, e2, e3, e4, e5, e6, e7, e8, e9, f0, f1, f2, f3, f4, f5, f6, f7, f8, f9 byte
	g0, g1, g2, g3, g4, g5, g6, g7, g8, g9                                         byte
	reflect.Value
	syscall.Errno
}

// Package reflect has an unexported method of this name too.
func (w wide) pointer() byte { return w.g9 }

type some interface {
	pointer() byte
	Int() int64
	Timeout() bool
}

func main() {
	w := wide{a0: 1, d5: 2, g9: 3, Value: reflect.ValueOf(4), Errno: syscall.EAGAIN}
	var s some = &w
	if w.a0 != 1 || w.d5 != 2 || w.d6 != 0 || s.pointer() != 3 || s.Int() != 4 || !s.Timeout() {
		panic("wrong member")
	}
}
