// Interfaces: boxing values, finding method tables, and type assertions and switches.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"unsafe"
)

// itabs has one method table for each pair of interface and type, since compiled code compares
// their addresses. Readers take no lock: entries are only added, and an outgrown table stays valid.
var itabs struct {
	lock  mutex
	table uintptr // an open-addressed hash table: its mask, then the entries
	count uintptr
}

// itabSlot returns where the pair is, or would be, in a table.
func itabSlot(table uintptr, inter *abi.InterfaceType, t *_type) (*uintptr, *abi.ITab) {
	for i := uintptr(inter.Hash ^ t.Hash); ; i++ {
		slot := wordAt(table + (1+i&*wordAt(table))*wordSize)
		if tab := (*abi.ITab)(pointerTo(atomic.Loaduintptr(slot))); tab == nil || tab.Inter == inter && tab.Type == t {
			return slot, tab
		}
	}
}

func insertItab(table uintptr, tab *abi.ITab) {
	if slot, old := itabSlot(table, tab.Inter, tab.Type); old == nil {
		atomic.Storeuintptr(slot, addressOf(tab))
	}
}

// eachItab visits the tables that the compiler made, and any that have been made since.
func eachItab(visit func(*abi.ITab)) {
	table := itabs.table
	if table == 0 {
		eachLinkedItab(visit)
		return
	}
	for _, tab := range unsafe.Slice((**abi.ITab)(pointerTo(table+wordSize)), *wordAt(table)+1) {
		if tab != nil {
			visit(tab)
		}
	}
}

// growItabs makes room for one more. The first call adds the tables that the compiler made.
func growItabs() {
	if itabs.table == 0 {
		eachLinkedItab(func(*abi.ITab) { itabs.count++ })
	} else if 2*itabs.count < *wordAt(itabs.table) {
		return
	}

	size := uintptr(64)
	for size < 3*itabs.count {
		size *= 2
	}
	table := uintptr(allocateMetadata((1 + size) * wordSize))
	*wordAt(table) = size - 1
	eachItab(func(tab *abi.ITab) { insertItab(table, tab) })
	atomic.Storeuintptr(&itabs.table, table)
}

// findItab returns the pair's table. Its first method is 0 if t does not implement inter.
func findItab(inter *abi.InterfaceType, t *_type) *abi.ITab {
	if table := atomic.Loaduintptr(&itabs.table); table != 0 {
		if _, tab := itabSlot(table, inter, t); tab != nil {
			return tab
		}
	}
	itabs.lock.lock()
	growItabs()
	_, tab := itabSlot(itabs.table, inter, t)
	if tab == nil {
		tab = (*abi.ITab)(allocateMetadata(unsafe.Sizeof(*tab) + uintptr(len(inter.Methods))*wordSize))
		tab.Inter, tab.Type, tab.Hash = inter, t, t.Hash
		if matchMethods(inter, t, unsafe.Slice(&tab.Fun[0], len(inter.Methods))) != "" {
			tab.Fun[0] = 0
		}
		insertItab(itabs.table, tab)
		itabs.count++
	}
	itabs.lock.unlock()
	return tab
}

// matchMethods puts t's code for each method of inter in code, unless that is nil, and returns the
// name of the first that t lacks. Both lists of methods are in the same order.
func matchMethods(inter *abi.InterfaceType, t *_type, code []uintptr) (missing string) {
	var methods []abi.Method
	var pkg abi.Name
	if u := t.Uncommon(); u != nil {
		methods, pkg = u.Methods(), nameAt(u.PkgPath)
	}
	for i, wanted := range inter.Methods {
		name, signature := nameAt(wanted.Name), typeAt(wanted.Typ)
		for ; ; methods = methods[1:] {
			if len(methods) == 0 {
				return name.Name()
			}
			have := nameAt(methods[0].Name)
			if typeAt(methods[0].Mtyp) == signature && have.Name() == name.Name() &&
				(have.IsExported() || namePackage(have, pkg) == namePackage(name, inter.PkgPath)) {
				break
			}
		}
		if code != nil {
			code[i] = uintptr(codeAt(methods[0].Ifn))
		}
	}
	return ""
}

//go:linkname getitab
func getitab(inter *abi.InterfaceType, t *_type, canFail bool) *abi.ITab {
	if t != nil && t.TFlag&abi.TFlagUncommon != 0 {
		if tab := findItab(inter, t); tab.Fun[0] != 0 {
			return tab
		}
	}
	switch {
	case canFail:
		return nil
	case t == nil:
		panic(&TypeAssertionError{asserted: &inter.Type})
	}
	panic(&TypeAssertionError{dynamic: t, asserted: &inter.Type, missingMethod: matchMethods(inter, t, nil)})
}

func assertE2I(inter *abi.InterfaceType, t *_type) *abi.ITab  { return getitab(inter, t, false) }
func assertE2I2(inter *abi.InterfaceType, t *_type) *abi.ITab { return getitab(inter, t, true) }

// Each assertion and switch has a cache that compiled code may probe before it calls us.
var (
	emptyTypeAssertCache      abi.TypeAssertCache
	emptyInterfaceSwitchCache abi.InterfaceSwitchCache
)

func typeAssert(site *abi.TypeAssert, t *_type) *abi.ITab {
	tab := getitab(site.Inter, t, site.CanFail)
	if t != nil && worthCaching(site.Cache.Mask) {
		addToCache((*unsafe.Pointer)(unsafe.Pointer(&site.Cache)), addressOf(t), addressOf(tab))
	}
	return tab
}

// interfaceSwitch returns the first case that t implements, or the number of cases.
func interfaceSwitch(site *abi.InterfaceSwitch, t *_type) (index int, tab *abi.ITab) {
	for _, inter := range unsafe.Slice(&site.Cases[0], site.NCases) {
		if tab = getitab(inter, t, true); tab != nil {
			break
		}
		index++
	}
	if worthCaching(site.Cache.Mask) {
		addToCache((*unsafe.Pointer)(unsafe.Pointer(&site.Cache)), addressOf(t), uintptr(index), addressOf(tab))
	}
	return index, tab
}

// worthCaching is true rarely enough that only hot sites get a cache, and copying one costs little.
func worthCaching(mask uintptr) bool { return uintptr(cheaprand())&(mask<<8|1023) == 0 }

// addToCache replaces a cache with a copy that has one more entry. A cache is a mask and then an
// open-addressed table of entries, each of which starts with its type.
func addToCache(cache *unsafe.Pointer, entry ...uintptr) {
	width, old := uintptr(len(entry)), atomic.Loadp(unsafe.Pointer(cache))
	entries := unsafe.Slice((*uintptr)(old), 1+(*(*uintptr)(old)+1)*width)[1:]
	size, needed := uintptr(2), uintptr(2)
	for rest := entries; len(rest) > 0; rest = rest[width:] {
		if rest[0] == entry[0] {
			return
		}
		if rest[0] != 0 {
			needed += 2
		}
	}
	for size < needed {
		size *= 2
	}
	fresh := unsafe.Slice((*uintptr)(mallocgc((1+size*width)*wordSize, nil, true)), 1+size*width)
	fresh[0] = size - 1
	insert := func(entry []uintptr) {
		i := uintptr((*_type)(pointerTo(entry[0])).Hash)
		for fresh[1+i%size*width] != 0 {
			i++
		}
		copy(fresh[1+i%size*width:], entry[:width])
	}
	for insert(entry); len(entries) > 0; entries = entries[width:] {
		if entries[0] != 0 {
			insert(entries)
		}
	}
	atomic_storePointer(cache, unsafe.Pointer(&fresh[0]))
}

// zeroVal is the zero value of every type that fits.
//
//go:linkname zeroVal
var zeroVal [abi.ZeroValSize]byte

// staticuint64s holds the numbers 0 to 255, so that boxing one allocates nothing.
// iface_statics.s defines it, to put it in read-only memory.
var staticuint64s [256]uint64

//go:linkname getStaticuint64s
func getStaticuint64s() *[256]uint64 { return &staticuint64s }

func convT(t *_type, value unsafe.Pointer) unsafe.Pointer {
	box := newobject(t)
	memmove(box, value, t.Size_)
	return box
}

func convTnoptr(t *_type, value unsafe.Pointer) unsafe.Pointer { return convT(t, value) }

func convT16(value uint16) unsafe.Pointer { return convT64(uint64(value)) }
func convT32(value uint32) unsafe.Pointer { return convT64(uint64(value)) }

//go:linkname convT64
func convT64(value uint64) unsafe.Pointer {
	if value < uint64(len(staticuint64s)) {
		return unsafe.Pointer(&staticuint64s[value])
	}
	box := (*uint64)(newUnshaped(1<<1, wordSize))
	*box = value
	return unsafe.Pointer(box)
}

//go:linkname convTstring
func convTstring(value string) unsafe.Pointer {
	if value == "" {
		return unsafe.Pointer(&zeroVal)
	}
	box := (*[2]uintptr)(newUnshaped(1<<2|1, 2*wordSize))
	*box = [2]uintptr{uintptr(bytesOf(value)), uintptr(len(value))}
	return unsafe.Pointer(box)
}

//go:linkname convTslice
func convTslice(value []byte) unsafe.Pointer {
	if value == nil {
		return unsafe.Pointer(&zeroVal)
	}
	box := new([]byte)
	*box = value
	return unsafe.Pointer(box)
}
