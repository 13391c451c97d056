//go:build cgo

package runtime

import _ "unsafe" // for go:linkname

// Package runtime/cgo sets iscgo if it is linked.
//
//go:linkname iscgo
//go:linkname cgocall
var iscgo bool
