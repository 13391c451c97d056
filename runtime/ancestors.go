// GODEBUG=tracebackancestors=N: a traceback also shows the stacks at the go statements that led to
// the goroutine, N generations back.

package runtime

// An ancestor is a goroutine as it was when it started the next.
type ancestor struct {
	goid uint64
	gopc uintptr
	pcs  []uintptr
}

const ancestorDepth = 50

// describeAncestors returns the list, nearest first, for a goroutine that the running one starts.
// It is called by newproc.
//
//go:noinline
func describeAncestors(parent *g) *[]ancestor {
	if parent != parent.m.curg {
		return nil // a timer is starting it
	}
	pcs := make([]uintptr, ancestorDepth)
	list := new([]ancestor)
	*list = append(*list, ancestor{parent.goid, parent.gopc, pcs[:callers(2, pcs)]})
	if older := parent.ancestors; older != nil {
		*list = append(*list, (*older)[:min(len(*older), int(debug.tracebackancestors)-1)]...)
	}
	return list
}

func printAncestors(gp *g) {
	if gp.ancestors == nil {
		return
	}
	for _, a := range *gp.ancestors {
		print("[originating from goroutine ", a.goid, "]:\n")
		for _, pc := range a.pcs {
			if c := callReturningTo(pc); showingSystem() || visibleName(c.name()) {
				printName(c.name())
				print("(...)")
				printPosition(c.fn, pc)
			}
		}
		if len(a.pcs) == ancestorDepth {
			print("...additional frames elided...\n")
		}
		printCreator(a.gopc, 0)
	}
}
