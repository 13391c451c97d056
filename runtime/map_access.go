// Finding, adding and removing entries, for each kind of key that the compiler tells apart. One
// search serves them all, and is inlined with the kind's own hash and comparison. Elements must not
// be stored indirectly; such maps, and other keys, are left to internal/runtime/maps.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

// mapSearch returns the group and the slot that hold a key, or a nil slot. The map is not empty.
//
//tuco:inline
func mapSearch[K mapKey](t *abi.MapType, m *mapHeader, key K, hash uintptr) (g group, i uintptr, slot unsafe.Pointer) {
	groups, mask := m.groupsFor(hash)
	at := hash >> tagBits
	for step := uintptr(1); ; step++ {
		g = fetchGroup(t, groups, at&mask)
		for tagged := g.control().tagged(hash); tagged != 0; tagged &= tagged - 1 {
			i = tagged.first()
			if slot = g.slot(t, i); key.isIn(slot) {
				return g, i, slot
			}
		}
		if g.control().hasEmpty() || step > mask {
			return g, 0, nil
		}
		at += step
	}
}

// groupsFor returns the groups that a hash may be in, and their number less one.
//
//tuco:inline
func (m *mapHeader) groupsFor(hash uintptr) (groups unsafe.Pointer, mask uintptr) {
	if m.isSmall() {
		return m.directory, 0
	}
	table := m.tableFor(hash)
	return table.groups, table.mask
}

//tuco:inline
func fetchGroup(t *abi.MapType, groups unsafe.Pointer, i uintptr) group {
	g := group{unsafe.Add(groups, i*t.GroupSize)}
	// The slot would otherwise be a second cache miss, which has to wait for the first.
	sys.Prefetch(uintptr(g.start) + cacheLine)
	sys.Prefetch(uintptr(g.start) + 2*cacheLine)
	return g
}

func (m *mapHeader) isEmpty() bool { return m == nil || m.used == 0 }

func (m *mapHeader) checkReading() {
	if m.writing != 0 {
		panic(mapMisuse("concurrent map read and map write"))
	}
}

func noElement() (unsafe.Pointer, bool) { return unsafe.Pointer(&zeroVal), false }

//tuco:inline
func mapFind[K mapKey](t *abi.MapType, m *mapHeader, key K) (elem unsafe.Pointer, found bool) {
	if m.isEmpty() {
		return noElement()
	}
	m.checkReading()
	if _, _, slot := mapSearch(t, m, key, key.hash(m.seed)); slot != nil {
		return unsafe.Add(slot, t.ElemOff), true
	}
	return noElement()
}

// mapFindCheap is for keys that cost less to compare with those of a small map than to hash.
//
//tuco:inline
func mapFindCheap[K mapKey](t *abi.MapType, m *mapHeader, key K) (elem unsafe.Pointer, found bool) {
	if m.isEmpty() || !m.isSmall() {
		return mapFind(t, m, key)
	}
	m.checkReading()
	g := group{m.directory}
	slot := uintptr(wordSize)
	for full := g.control().full(); full != 0; full >>= 8 {
		if key.isIn(unsafe.Add(g.start, slot)) && full&emptySlot != 0 {
			return unsafe.Add(g.start, slot+t.ElemOff), true
		}
		slot += mapSlotSize(t)
	}
	return noElement()
}

// mapPut returns where the element for a key is, which is zero if the key is new.
//
//tuco:inline
func mapPut[K storedKey](t *abi.MapType, m *mapHeader, key K) unsafe.Pointer {
	if m == nil {
		panic(maps_errNilAssign)
	}
	m.checkWriting(0)
	hash := key.hash(m.seed) // which may panic
	m.toggleWriting()

	var slot unsafe.Pointer
	if m.directory != nil {
		_, _, slot = mapSearch(t, m, key, hash)
	}
	if slot != nil {
		key.replace(slot)
	} else {
		slot = m.claim(t, hash)
		key.fill(slot)
	}

	m.checkWriting(1)
	m.toggleWriting()
	return unsafe.Add(slot, t.ElemOff)
}

//tuco:inline
func mapRemove[K mapKey](t *abi.MapType, m *mapHeader, key K) {
	if m.isEmpty() {
		return
	}
	m.checkWriting(0)
	hash := key.hash(m.seed)
	m.toggleWriting()

	if g, i, slot := mapSearch(t, m, key, hash); slot != nil {
		m.erase(t, g, i, hash)
	}

	m.checkWriting(1)
	m.toggleWriting()
}

// The entry points. None is inlined, as each holds a whole search.

//go:noinline
func mapFind32(t *abi.MapType, m *mapHeader, key key32) (unsafe.Pointer, bool) {
	return mapFindCheap(t, m, key)
}

//go:noinline
func mapPut32(t *abi.MapType, m *mapHeader, key key32) unsafe.Pointer { return mapPut(t, m, key) }

//go:noinline
func mapRemove32(t *abi.MapType, m *mapHeader, key key32) { mapRemove(t, m, key) }

//go:noinline
func mapFind64(t *abi.MapType, m *mapHeader, key key64) (unsafe.Pointer, bool) {
	return mapFindCheap(t, m, key)
}

//go:noinline
func mapPut64(t *abi.MapType, m *mapHeader, key key64) unsafe.Pointer { return mapPut(t, m, key) }

//go:noinline
func mapRemove64(t *abi.MapType, m *mapHeader, key key64) { mapRemove(t, m, key) }

//go:noinline
func mapPutPointer(t *abi.MapType, m *mapHeader, key unsafe.Pointer) unsafe.Pointer {
	elem := mapPut(t, m, key64(uintptr(key)))
	KeepAlive(key)
	return elem
}

//go:noinline
func mapFindShort(t *abi.MapType, m *mapHeader, key unsafe.Pointer) (unsafe.Pointer, bool) {
	return mapFind(t, m, plainKey{readShort(key, t.Key.Size_)})
}

//go:noinline
func mapPutShort(t *abi.MapType, m *mapHeader, key unsafe.Pointer) unsafe.Pointer {
	return mapPut(t, m, plainKey{readShort(key, t.Key.Size_)})
}

//go:noinline
func mapRemoveShort(t *abi.MapType, m *mapHeader, key unsafe.Pointer) {
	mapRemove(t, m, plainKey{readShort(key, t.Key.Size_)})
}

//go:noinline
func mapFindString(t *abi.MapType, m *mapHeader, key string) (unsafe.Pointer, bool) {
	if m.isEmpty() {
		return noElement()
	}
	m.checkReading()
	if !isShort(uintptr(len(key))) {
		return mapFindLongString(t, m, key)
	}
	return mapTryString(t, m, key, shortStringKey{readShort(bytesOf(key), uintptr(len(key)))})
}

// mapFindLongString takes the empty string too. The map is not empty.
//
//go:noinline
func mapFindLongString(t *abi.MapType, m *mapHeader, key string) (unsafe.Pointer, bool) {
	switch medium := isMedium(uintptr(len(key))); {
	case key == "":
		return mapSearchString(t, m, key, hashEmpty(m.seed))
	case m.isSmall() && medium:
		return mapScanStrings(t, m, key, mediumStringKey(key))
	case m.isSmall():
		return mapScanStrings(t, m, key, longStringKey(key))
	case medium:
		return mapTryString(t, m, key, mediumStringKey(key))
	}
	return mapTryString(t, m, key, longStringKey(key))
}

// mapScanStrings looks at all the keys of a small map, which is cheaper than to hash one that is
// not short.
//
//tuco:inline
func mapScanStrings[K mapKey](t *abi.MapType, m *mapHeader, text string, key K) (elem unsafe.Pointer, found bool) {
	// Long keys often start alike.
	last := uintptr(len(text)) - wordSize
	tail := load64(bytesOf(text), last)

	g := group{m.directory}
	for full := g.control().full(); full != 0; full &= full - 1 {
		slot := g.slot(t, full.first())
		other := *(*string)(slot)
		if len(other) == len(text) && load64(bytesOf(other), last) == tail && key.isIn(slot) {
			return unsafe.Add(slot, t.ElemOff), true
		}
	}
	return noElement()
}

// mapTryString looks at the first slot that could hold a string, which settles most searches.
// Without the loops of mapSearch, all that it needs stays in registers.
//
//tuco:inline
func mapTryString[K mapKey](t *abi.MapType, m *mapHeader, text string, key K) (elem unsafe.Pointer, found bool) {
	hash := key.hash(m.seed)
	groups, mask := m.groupsFor(hash)
	g := fetchGroup(t, groups, hash>>tagBits&mask)

	if tagged := g.control().tagged(hash); tagged != 0 {
		if slot := g.slot(t, tagged.first()); key.isIn(slot) {
			return unsafe.Add(slot, t.ElemOff), true
		}
	} else if g.control().hasEmpty() || mask == 0 {
		return noElement()
	}
	return mapSearchString(t, m, text, hash)
}

//go:noinline
func mapSearchString(t *abi.MapType, m *mapHeader, key string, hash uintptr) (elem unsafe.Pointer, found bool) {
	if _, _, slot := mapSearch(t, m, stringKey(key), hash); slot != nil {
		return unsafe.Add(slot, t.ElemOff), true
	}
	return noElement()
}

//go:noinline
func mapPutString(t *abi.MapType, m *mapHeader, key string) unsafe.Pointer {
	if !isShort(uintptr(len(key))) {
		return mapPut(t, m, stringKey(key))
	}
	return mapPut(t, m, shortStringKey{readShort(bytesOf(key), uintptr(len(key)))})
}

//go:noinline
func mapRemoveString(t *abi.MapType, m *mapHeader, key string) { mapRemove(t, m, stringKey(key)) }

// The functions for interfaces take the two words of the key.

//go:noinline
func mapFindBoxed(t *abi.MapType, m *mapHeader, kind uintptr, data unsafe.Pointer) (unsafe.Pointer, bool) {
	key := newBoxedKey(t, kind, data)
	if key.isPointer() {
		return mapFindCheap(t, m, boxedPointerKey{key})
	}
	if m.isEmpty() {
		key.checkHashable(t)
	}
	return mapFind(t, m, key)
}

//go:noinline
func mapPutBoxed(t *abi.MapType, m *mapHeader, kind uintptr, data unsafe.Pointer) unsafe.Pointer {
	key := newBoxedKey(t, kind, data)
	if key.isPointer() {
		return mapPut(t, m, boxedPointerKey{key})
	}
	return mapPut(t, m, key)
}

//go:noinline
func mapRemoveBoxed(t *abi.MapType, m *mapHeader, kind uintptr, data unsafe.Pointer) {
	key := newBoxedKey(t, kind, data)
	if m.isEmpty() {
		key.checkHashable(t)
	}
	mapRemove(t, m, key)
}
