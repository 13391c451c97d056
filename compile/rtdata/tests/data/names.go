package main

import lib "example.com/lib.v2"

type Word = uint

type outer struct{ lib.Sealed }

func (outer) seal() {}

type padded struct {
	flag bool
	name string
}

type renamed struct {
	n    int8
	text string
}

var (
	instance lib.Box[struct {
		Word `k:"v"`
		n    int
	}]
	promoted outer
	keys     map[padded]renamed
	channel  chan (<-chan func(...lib.Failure))
)
