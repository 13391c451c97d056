// Package loop has symbols that start like the runtime's.
package loop

import "sync/atomic"

//go:noinline
func Wait(started, stop *atomic.Bool) {
	for started.Store(true); !stop.Load(); {
	}
}
