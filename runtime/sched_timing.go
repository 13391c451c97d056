// Data-independent timing, for crypto/subtle. arm64 has a switch for it in each thread, which the
// scheduler sets as the running goroutine wants. C may change it for the length of a call.

package runtime

import (
	"internal/cpu"
	"internal/goarch"
	"internal/runtime/sys"
	_ "unsafe" // for go:linkname
)

const mayHaveTimingSwitch = goarch.IsArm64 == 1

func (gp *g) inheritTiming(parent *g) {
	if mayHaveTimingSwitch {
		gp.fixedTiming = parent.fixedTiming || debug.dataindependenttiming == 1
	}
}

// matchTiming prepares the thread to run gp.
func (mp *m) matchTiming(gp *g) {
	if mayHaveTimingSwitch && mp.fixedTiming != gp.fixedTiming {
		mp.fixedTiming = gp.fixedTiming
		mp.restoreTiming()
	}
}

// restoreTiming sets the switch as the thread's record says.
//
//go:nosplit
func (mp *m) restoreTiming() {
	if !mayHaveTimingSwitch || !cpu.ARM64.HasDIT || sys.DITEnabled() == mp.fixedTiming {
		return
	}
	if mp.fixedTiming {
		sys.EnableDIT()
	} else {
		sys.DisableDIT()
	}
}

func setOwnTiming(fixed bool) (wasFixed bool) {
	mp := pin()
	wasFixed = mp.fixedTiming || sys.DITEnabled()
	mp.curg.fixedTiming, mp.fixedTiming = fixed, fixed
	mp.restoreTiming()
	unpin(mp)
	return wasFixed
}

// Package subtle calls these only if there is a switch.
//
//go:linkname subtle_setDITEnabled crypto/subtle.setDITEnabled
func subtle_setDITEnabled() (wasEnabled bool) { return setOwnTiming(true) }

//go:linkname subtle_setDITDisabled crypto/subtle.setDITDisabled
func subtle_setDITDisabled() { setOwnTiming(false) }
