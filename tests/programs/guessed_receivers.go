// An interface call that tests for the package's only implementations must still reach any other,
// evaluate its operands once, and panic as before.
package main

import (
	"fmt"
	"strings"
)

type shape interface {
	scaled(by int) (area int, name string)
}

type square struct{ side int }

type strip struct{ length int }

func (s square) scaled(by int) (int, string) { return s.side * s.side * by, "square" }

func (s *strip) scaled(by int) (int, string) {
	s.length++
	return s.length * by, "strip"
}

// These get the method by embedding, so they are not guessed.
type (
	framed  struct{ square }
	wrapped struct{ shape }
)

var calls int

func two() int {
	calls++
	return 2
}

//go:noinline
func describe(s shape) (text string) {
	defer func() {
		if problem := recover(); problem != nil {
			text = fmt.Sprint(problem)
		}
	}()
	area, name := s.scaled(two())
	_, again := s.scaled(1)
	return fmt.Sprint(area, " ", name, " ", again)
}

type (
	noter   interface{ note() }
	tally   struct{ count, _, _ int }
	journal struct{ lines []int }
)

func (t *tally) note()   { t.count++ }
func (j *journal) note() { j.lines = append(j.lines, 1) }

// The wrong guess treats a new object as one of another type, in code that never runs.
//
//go:noinline
func noteAnew(n noter) noter {
	n = new(tally)
	held := n
	held.note()
	return held
}

// This is too large to be guessed itself, so the guess is a pointer to it.
type wide struct{ cells [16]int }

type firster interface{ first() int }

func (w wide) first() int { return w.cells[0] }

//go:noinline
func firstOf(f firster) (text string) {
	defer func() {
		if problem := recover(); problem != nil {
			text = fmt.Sprint(problem)
		}
	}()
	return fmt.Sprint(f.first())
}

func main() {
	got := firstOf(&wide{[16]int{7}}) + "; " + firstOf((*wide)(nil))
	if got != "7; value method main.wide.first called using nil *wide pointer" {
		panic(got)
	}

	if noteAnew(nil).(*tally).count != 1 {
		panic("not noted")
	}

	shared := &strip{4}
	cases := []struct {
		value shape
		want  string
	}{
		{square{3}, "18 square square"},
		{&square{2}, "8 square square"},
		{shared, "10 strip strip"},
		{wrapped{shared}, "14 strip strip"},
		{framed{square{1}}, "2 square square"},
		{nil, "nil pointer dereference"},
		{(*strip)(nil), "nil pointer dereference"},
		{(*square)(nil), "called using nil *square pointer"},
	}
	for _, c := range cases {
		if got := describe(c.value); !strings.HasSuffix(got, c.want) {
			panic(fmt.Sprintf("%T: got %q, want %q", c.value, got, c.want))
		}
	}
	if calls != len(cases) {
		panic(calls)
	}
}
