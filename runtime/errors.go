// The run-time errors, and the functions that compiled code calls to raise them.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"internal/strconv"
	"internal/stringslite"
	_ "unsafe" // for go:linkname
)

// Error is the type of every panic value that the runtime raises.
type Error interface {
	error
	// RuntimeError does nothing. It tells these errors from others.
	RuntimeError()
}

type (
	errorString string
	plainError  string // has no "runtime error: " in front
)

func (e errorString) RuntimeError() {}
func (e errorString) Error() string { return "runtime error: " + string(e) }
func (e plainError) RuntimeError()  {}
func (e plainError) Error() string  { return string(e) }

const badAddress = "invalid memory address or nil pointer dereference"

// An errorAddressString is a fault that debug.SetPanicOnFault turned into a panic.
type errorAddressString struct{ addr uintptr }

func (e errorAddressString) RuntimeError() {}
func (e errorAddressString) Error() string { return "runtime error: " + badAddress }
func (e errorAddressString) Addr() uintptr { return e.addr }

// A PanicNilError is what panic(nil) panics with, unless GODEBUG has panicnil=1.
type PanicNilError struct{ _ [0]*PanicNilError }

func (*PanicNilError) RuntimeError() {}
func (*PanicNilError) Error() string { return panicNilPrefix + "panic called with nil argument" }

// A TypeAssertionError describes a failed type assertion.
type TypeAssertionError struct {
	static, dynamic, asserted *_type
	missingMethod             string
}

func (*TypeAssertionError) RuntimeError() {}

func (e *TypeAssertionError) Error() string {
	const prefix = "interface conversion: "
	static, asserted := "interface", typeString(e.asserted)
	if e.static != nil {
		static = typeString(e.static)
	}
	if e.dynamic == nil {
		return prefix + static + " is nil, not " + asserted
	}
	dynamic, hint := typeString(e.dynamic), ""
	switch {
	case e.missingMethod != "":
		return prefix + dynamic + " is not " + asserted + ": missing method " + e.missingMethod
	case dynamic == asserted && typePackage(e.dynamic) != typePackage(e.asserted):
		hint = " (types from different packages)"
	case dynamic == asserted:
		hint = " (types from different scopes)"
	}
	return prefix + static + " is " + dynamic + ", not " + asserted + hint
}

func panicdottypeE(dynamic, asserted, static *_type) {
	panic(&TypeAssertionError{static: static, dynamic: dynamic, asserted: asserted})
}

func panicdottypeI(tab *abi.ITab, asserted, static *_type) {
	if tab == nil {
		panicdottypeE(nil, asserted, static)
	}
	panicdottypeE(tab.Type, asserted, static)
}

func panicnildottype(asserted *_type) { panic(&TypeAssertionError{asserted: asserted}) }

// A boundsError is a failed check that x is at most, or below, y.
type boundsError struct {
	x      int64
	y      int
	signed bool
	code   abi.BoundsErrorCode
}

// Each message is before, x, between, y and after. A negative x is followed by negative instead.
var boundsMessages = [...]struct{ before, between, after, negative string }{
	abi.BoundsIndex:      {"[", "] with length ", "", "]"},
	abi.BoundsSliceAlen:  {"[:", "] with length ", "", "]"},
	abi.BoundsSliceAcap:  {"[:", "] with capacity ", "", "]"},
	abi.BoundsSliceB:     {"[", ":", "]", ":]"},
	abi.BoundsSlice3Alen: {"[::", "] with length ", "", "]"},
	abi.BoundsSlice3Acap: {"[::", "] with capacity ", "", "]"},
	abi.BoundsSlice3B:    {"[:", ":", "]", ":]"},
	abi.BoundsSlice3C:    {"[", ":", ":]", "::]"},
}

func (e boundsError) RuntimeError() {}

func (e boundsError) Error() string {
	x, y, what := strconv.FormatUint(uint64(e.x), 10), itoa(int64(e.y)), "slice bounds"
	switch e.code {
	case abi.BoundsConvert:
		return "runtime error: cannot convert slice with length " + y + " to array or pointer to array with length " + x
	case abi.BoundsIndex:
		what = "index"
	}
	m := &boundsMessages[e.code]
	start := "runtime error: " + what + " out of range " + m.before
	if e.signed && e.x < 0 {
		return start + itoa(e.x) + m.negative
	}
	return start + x + m.between + y + m.after
}

func panicBounds()

// panicBounds64 is called by panicBounds, with the registers of the check that failed.
func panicBounds64(pc uintptr, registers *[16]int64) {
	encoded := findFunc(pc).pcdata(abi.PCDATA_PanicBounds, pc-1)
	code, signed, xInRegister, yInRegister, x, y := abi.BoundsDecode(int(encoded))
	e := boundsError{int64(x), y, signed, code}
	if xInRegister {
		e.x = registers[x]
	}
	if yInRegister {
		e.y = int(registers[y])
	}
	if gp := getg(); gp != gp.m.curg {
		throw("index out of range on the system stack")
	}
	panic(e)
}

//go:linkname divideError
var divideError error = errorString("integer divide by zero")

//go:linkname overflowError
var overflowError error = errorString("integer overflow")

func panicdivide()             { panic(divideError) }
func panicoverflow()           { panic(overflowError) }
func panicmem()                { panic(errorString(badAddress)) }
func panicshift()              { panic(errorString("negative shift amount")) }
func panicmakeslicelen()       { panic(errorString("makeslice: len out of range")) }
func panicmakeslicecap()       { panic(errorString("makeslice: cap out of range")) }
func panicunsafeslicelen()     { panic(errorString("unsafe.Slice: len out of range")) }
func panicunsafeslicenilptr()  { panic(errorString("unsafe.Slice: ptr is nil and len is not zero")) }
func panicunsafestringlen()    { panic(errorString("unsafe.String: len out of range")) }
func panicunsafestringnilptr() { panic(errorString("unsafe.String: ptr is nil and len is not zero")) }

func panicrangestate(state int) {
	const continued = "range function continued iteration after "
	switch abi.RF_State(state) {
	case abi.RF_DONE:
		panic(errorString(continued + "function for loop body returned false"))
	case abi.RF_PANIC:
		panic(errorString(continued + "loop body panic"))
	case abi.RF_EXHAUSTED:
		panic(errorString(continued + "whole loop exit"))
	}
	panic(errorString("range function recovered a loop body panic and did not resume panicking"))
}

// panicwrap is called by the wrapper pkg.(*T).M of a value method, when the pointer is nil.
func panicwrap() {
	pkg, rest, _ := stringslite.Cut(printableName(findFunc(sys.GetCallerPC()-1).name()), ".(*")
	receiver, method, _ := stringslite.Cut(rest, ").")
	panic(plainError("value method " + pkg + "." + receiver + "." + method + " called using nil *" + receiver + " pointer"))
}

// unreachableMethod stands in for a method that the linker dropped.
func unreachableMethod() { throw("unreachable method called. linker bug?") }
