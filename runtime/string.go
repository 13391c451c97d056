// Strings: concatenation, conversions and UTF-8.
// Where a result does not escape, the compiler passes a buffer on its stack.

package runtime

import "unsafe"

type (
	byteBuffer [32]byte
	runeBuffer [32]rune
)

func viewAsString(b []byte) string { return *(*string)(unsafe.Pointer(&b)) }

func bytesOf(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s)) }

// stringSpace returns n bytes, which are not zeroed, for a new string.
//
//tuco:inline
func stringSpace(buffer *byteBuffer, n int) []byte {
	if buffer != nil && n <= len(buffer) {
		return buffer[:n]
	}
	s := slice{allocate(uintptr(n), nil, false), n, n}
	return *(*[]byte)(unsafe.Pointer(&s))
}

// sliceSpace is the same for a slice, whose spare capacity must be zero.
func sliceSpace(buffer *byteBuffer, n int) []byte {
	if buffer != nil && n <= len(buffer) {
		*buffer = byteBuffer{}
		return buffer[:n]
	}
	b := bytealg_MakeNoZero(n)
	if cap(b) > maxMaskSize {
		clear(b[n:cap(b)])
	}
	return b
}

//tuco:inline
func joinInto(dst []byte, parts []string) []byte {
	at := unsafe.Pointer(unsafe.SliceData(dst))
	offset := 0
	for _, part := range parts {
		if part != "" {
			memmove(unsafe.Add(at, offset), bytesOf(part), uintptr(len(part)))
			offset += len(part)
		}
	}
	return dst
}

// measure returns the total length of parts, and the last that is not empty.
func measure(parts []string) (total int, last string) {
	for _, part := range parts {
		if part != "" {
			total, last = total+len(part), part
		}
	}
	return total, last
}

func concatstrings(buffer *byteBuffer, parts []string) string {
	total, last := measure(parts)
	// A lone part can be the result, unless that would let a string on the stack escape.
	if total == len(last) && (buffer != nil || !getg().stack.contains(addressOf(unsafe.StringData(last)))) {
		return last
	}
	return viewAsString(joinInto(stringSpace(buffer, total), parts))
}

func concatbytes(buffer *byteBuffer, parts []string) []byte {
	total, _ := measure(parts)
	return joinInto(sliceSpace(buffer, total), parts)
}

func concatstring2(buffer *byteBuffer, a, b string) string {
	if a == "" || b == "" {
		return concatstrings(buffer, []string{a, b})
	}
	joined := viewAsString(stringSpace(buffer, len(a)+len(b)))
	memmove(bytesOf(joined), bytesOf(a), uintptr(len(a)))
	memmove(unsafe.Add(bytesOf(joined), len(a)), bytesOf(b), uintptr(len(b)))
	return joined
}

func concatstring3(buffer *byteBuffer, a, b, c string) string {
	return concatstrings(buffer, []string{a, b, c})
}

func concatstring4(buffer *byteBuffer, a, b, c, d string) string {
	return concatstrings(buffer, []string{a, b, c, d})
}

func concatstring5(buffer *byteBuffer, a, b, c, d, e string) string {
	return concatstrings(buffer, []string{a, b, c, d, e})
}

func concatbyte2(buffer *byteBuffer, a, b string) []byte {
	return concatbytes(buffer, []string{a, b})
}

func concatbyte3(buffer *byteBuffer, a, b, c string) []byte {
	return concatbytes(buffer, []string{a, b, c})
}

func concatbyte4(buffer *byteBuffer, a, b, c, d string) []byte {
	return concatbytes(buffer, []string{a, b, c, d})
}

func concatbyte5(buffer *byteBuffer, a, b, c, d, e string) []byte {
	return concatbytes(buffer, []string{a, b, c, d, e})
}

//go:linkname slicebytetostring
func slicebytetostring(buffer *byteBuffer, p *byte, n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return unsafe.String((*byte)(unsafe.Pointer(&staticuint64s[*p])), 1)
	}
	b := stringSpace(buffer, n)
	memmove(unsafe.Pointer(unsafe.SliceData(b)), unsafe.Pointer(p), uintptr(n))
	return viewAsString(b)
}

func slicebytetostringtmp(p *byte, n int) string { return unsafe.String(p, n) }

func stringtoslicebyte(buffer *byteBuffer, s string) []byte {
	b := sliceSpace(buffer, len(s))
	copy(b, s)
	return b
}

func stringtoslicerune(buffer *runeBuffer, s string) []rune {
	var runes []rune
	if n := countrunes(s); buffer != nil && n <= len(buffer) {
		*buffer = runeBuffer{}
		runes = buffer[:0]
	} else {
		runes = make([]rune, 0, roundUpSize(4*uintptr(n), false)/4)
	}
	for _, r := range s {
		runes = append(runes, r)
	}
	return runes
}

func slicerunetostring(buffer *byteBuffer, runes []rune) string {
	var scratch [4]byte
	size := 0
	for _, r := range runes {
		size += len(appendRune(scratch[:0], r))
	}
	b := stringSpace(buffer, size)[:0]
	for _, r := range runes {
		b = appendRune(b, r)
	}
	return viewAsString(b)
}

func intstring(buffer *[4]byte, value int64) string {
	if buffer == nil {
		buffer = new([4]byte)
	}
	if value != int64(rune(value)) {
		value = runeError
	}
	return viewAsString(appendRune(buffer[:0], rune(value)))
}

func countrunes(s string) (n int) {
	for range s {
		n++
	}
	return n
}

const runeError = 0xfffd

func validRune(r rune) bool { return uint32(r) <= 0x10ffff && r>>11 != 0xd800>>11 }

func appendRune(b []byte, r rune) []byte {
	if !validRune(r) {
		r = runeError
	}
	tail := func(shift int) byte { return 0x80 | byte(r>>shift)&0x3f }
	switch {
	case r < 0x80:
		return append(b, byte(r))
	case r < 0x800:
		return append(b, 0xc0|byte(r>>6), tail(0))
	case r < 0x10000:
		return append(b, 0xe0|byte(r>>12), tail(6), tail(0))
	}
	return append(b, 0xf0|byte(r>>18), tail(12), tail(6), tail(0))
}

// decoderune decodes the rune at s[i], which is not ASCII, and returns where the next one starts.
func decoderune(s string, i int) (r rune, next int) {
	var least rune
	switch lead := rune(s[i]); {
	case lead>>5 == 0b110:
		r, next, least = lead&0x1f, i+2, 0x80
	case lead>>4 == 0b1110:
		r, next, least = lead&0x0f, i+3, 0x800
	case lead>>3 == 0b11110:
		r, next, least = lead&0x07, i+4, 0x10000
	default:
		return runeError, i + 1
	}
	for j := i + 1; j < next; j++ {
		if j >= len(s) || s[j]>>6 != 0b10 {
			return runeError, i + 1
		}
		r = r<<6 | rune(s[j]&0x3f)
	}
	if r < least || !validRune(r) {
		return runeError, i + 1
	}
	return r, next
}

func strmin(a, b string) string {
	if b < a {
		return b
	}
	return a
}

func strmax(a, b string) string {
	if b > a {
		return b
	}
	return a
}
