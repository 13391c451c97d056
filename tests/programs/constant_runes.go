// The runes of a constant are those that the runtime would find, in memory of their own.
package main

import "slices"

type letter rune

//go:noinline
func decode(text string) []rune { return []rune(text) }

//go:noinline
func letters() []letter { return []letter("ab") }

func main() {
	const text = "aé世\U0001F600\xff\xe4\xb8\xed\xa0\x80z"
	if runes := []rune(text); !slices.Equal(runes, decode(text)) || len(runes) != 11 || cap(runes) != 11 {
		panic("decoding")
	}
	if letters()[0] = 'z'; !slices.Equal(letters(), []letter{'a', 'b'}) {
		panic("shared memory")
	}
	if []rune("") == nil {
		panic("nil")
	}
}
