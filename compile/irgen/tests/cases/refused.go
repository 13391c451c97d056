package p

import _ "unsafe"

//go:noinline
var misplaced int

//go:linkname nothing runtime.nothing

//go:linkname elsewhere runtime.nanotime
func elsewhere() int64

func missing()

//go:noescape
func withBody() {}

//go:systemstack
func notRuntime() {}

//go:embed "a b" `c
var bad string

//go:embed file.txt
var notImported string

type huge [1 << 50]byte

var wide chan [1 << 16]byte
