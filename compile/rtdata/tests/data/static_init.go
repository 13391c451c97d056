package main

import lib "example.com/lib.v2"

type point struct {
	x, y int16
	next *point
}

func greet(name string) string { return "hello " + name }

var (
	zero    = point{}
	origin  = point{x: 1, y: -2}
	copied  = origin
	field   = &origin.y
	chain   = &point{next: &point{x: int16(lib.Next())}}
	stale   = origin
	name    = "settable"
	renamed = name
	bytes   = []byte("hi")
	fresh   = new(int)
	failure = lib.New("failed")
	joined  = greet(greet(""))
	boxed   = any(1.5)
	literal = func() {}
	lookup  = map[string]int{"a": 1}
	counted = map[string]int{"a": lib.Next()}
	_       = error((*lib.Failure)(nil))
)
