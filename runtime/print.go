// The built-in print and println, which the runtime also uses for its own messages.
// Nothing here allocates or writes a heap pointer.

package runtime

import (
	"internal/strconv"
	"internal/stringslite"
	"unsafe"
)

// The compiler prints values of these types in their own way.
type (
	hex    uint64
	quoted string
)

// A capture diverts a thread's output into memory, for Stack.
type capture struct {
	active         bool
	base, len, cap uintptr
}

// output gathers the pieces of one print statement into one write.
var output struct {
	lock   mutex
	len    int
	buffer [512]byte
}

func printlock() {
	mp := pin()
	if mp.printDepth++; mp.printDepth == 1 && !mp.capture.active {
		output.lock.lock()
	}
}

func printunlock() {
	mp := getg().m
	if mp.printDepth--; mp.printDepth == 0 && !mp.capture.active {
		flushOutput()
		output.lock.unlock()
	}
	unpin(mp)
}

func flushOutput() {
	text := output.buffer[:output.len]
	output.len = 0
	writeAll(2, text)
	if fd := crash.fd.Load(); fd != 0 && (getg().m.dying > 0 || crash.count.Load() > 0) {
		writeAll(fd-1, text)
	}
}

func writeAll(fd uintptr, text []byte) {
	for len(text) > 0 {
		n := write(fd, unsafe.Pointer(&text[0]), int32(len(text)))
		if n <= 0 && n != -errInterrupted {
			return
		}
		text = text[max(n, 0):]
	}
}

func printstring(s string) {
	if c := &getg().m.capture; c.active {
		c.len += uintptr(copy(unsafe.Slice(byteAt(c.base), c.cap)[c.len:], s))
		return
	}
	for s != "" {
		n := copy(output.buffer[output.len:], s)
		if output.len, s = output.len+n, s[n:]; s != "" {
			flushOutput()
		}
	}
}

func printBytes(b []byte) { printstring(unsafe.String(unsafe.SliceData(b), len(b))) }

func printsp() { printstring(" ") }
func printnl() { printstring("\n") }

func printbool(v bool) {
	if v {
		printstring("true")
	} else {
		printstring("false")
	}
}

func printDigits(v, base uint64, width int) {
	var digits [20]byte
	i := len(digits)
	for ; v > 0 || len(digits)-i < width; v /= base {
		i--
		digits[i] = "0123456789abcdef"[v%base]
	}
	printBytes(digits[i:])
}

func printuint(v uint64) { printDigits(v, 10, 1) }

func printint(v int64) {
	if v < 0 {
		printstring("-")
		v = -v
	}
	printuint(uint64(v))
}

func printhex(v uint64) {
	printstring("0x")
	printDigits(v, 16, 1)
}

func printFloat(v float64, bits int) {
	var text [32]byte
	printBytes(strconv.AppendFloat(text[:0], v, 'g', -1, bits))
}

func printComplex(v complex128, bits int) {
	var text [64]byte
	printBytes(strconv.AppendComplex(text[:0], v, 'g', -1, bits))
}

func printfloat64(v float64)        { printFloat(v, 64) }
func printfloat32(v float32)        { printFloat(float64(v), 32) }
func printcomplex128(v complex128)  { printComplex(v, 128) }
func printcomplex64(v complex64)    { printComplex(complex128(v), 64) }
func printpointer(p unsafe.Pointer) { printhex(uint64(uintptr(p))) }
func printuintptr(p uintptr)        { printhex(uint64(p)) }
func printeface(e eface)            { print("(", e._type, ",", e.data, ")") }
func printiface(i iface)            { print("(", i.tab, ",", i.data, ")") }
func printslice(s []byte)           { print("[", len(s), "/", cap(s), "]", unsafe.SliceData(s)) }

func printquoted(s string) {
	escape := func(prefix string, r rune, width int) {
		printstring(prefix)
		printDigits(uint64(r), 16, width)
	}
	printstring(`"`)
	for i, r := range s {
		switch {
		case r == '\n':
			printstring(`\n`)
		case r == '\r':
			printstring(`\r`)
		case r == '\t':
			printstring(`\t`)
		case r == '"' || r == '\\':
			print(`\`, s[i:i+1])
		case r < ' ', r == '\uFFFD' && !stringslite.HasPrefix(s[i:], "\uFFFD"):
			escape(`\x`, rune(s[i]), 2)
		case r <= '~':
			printstring(s[i : i+1])
		case r <= 0xffff:
			escape(`\u`, r, 4)
		default:
			escape(`\U`, r, 8)
		}
	}
	printstring(`"`)
}
