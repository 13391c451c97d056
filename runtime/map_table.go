// The structure of a map, and how it grows. The layout is that of internal/runtime/maps, since
// reflect, debuggers and code from other compilers work on the same maps through that package.
//
// It is a Swiss table, as in Abseil, behind a directory that is indexed by the top of the hash. A
// group is a control word and then 8 slots. A map of up to 8 entries is one group, with no table.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/maps"
	"internal/runtime/sys"
	"unsafe"
)

const (
	groupSlots       = abi.MapGroupSlots
	maxTableCapacity = 1024
	tagBits          = 7 // the low bits of a hash are its tag, and those above choose its group
)

type mapHeader struct {
	used          uint64
	seed          uintptr
	directory     unsafe.Pointer // or the only group
	directoryLen  int
	depth         uint8 // how many bits of a hash index the directory
	shift         uint8
	writing       uint8
	hasTombstones bool
	_             uint64 // counts calls of clear, for the library's iterator
}

// These fail to compile if a release changes the layouts.
const (
	_ = -(unsafe.Sizeof(mapHeader{}) ^ unsafe.Sizeof(maps.Map{}))
	_ = -(unsafe.Sizeof(mapIterator{}) ^ unsafe.Sizeof(maps.Iter{}))
)

type mapTable struct {
	used, capacity uint16
	room           uint16 // how many more empty slots may be filled
	depth          uint8  // how many top bits all of its hashes share
	index          int    // its first place in the directory, or retired
	groups         unsafe.Pointer
	mask           uintptr // the number of groups, less one
}

// retired is the index of a table whose entries have been copied. Only iterators still read it.
const retired = -1

// A control word has a byte for each slot: the tag of its key, or one of these.
type control uint64

const (
	emptySlot = 0x80
	tombstone = 0xfe // free, but a search must go on to the next group

	everyByte  = 0x0101010101010101
	emptyGroup = emptySlot * everyByte
)

// A slotSet has the top bit of a byte for each member.
type slotSet uint64

func (s slotSet) first() uintptr { return uintptr(sys.TrailingZeros64(uint64(s))) / 8 }

func (c control) free() slotSet  { return slotSet(c & emptyGroup) }
func (c control) full() slotSet  { return slotSet(^c & emptyGroup) }
func (c control) hasEmpty() bool { return c&^(c<<1)&emptyGroup != 0 }

// tagged returns the slots whose tag is that of hash, and rarely other full ones.
func (c control) tagged(hash uintptr) slotSet {
	differences := c ^ control(hash%(1<<tagBits))*everyByte
	return slotSet((differences - everyByte) &^ differences & emptyGroup)
}

type group struct{ start unsafe.Pointer }

func (g group) control() control     { return *(*control)(g.start) }
func (g group) tag(i uintptr) *uint8 { return (*uint8)(unsafe.Add(g.start, i)) }

func (g group) slot(t *abi.MapType, i uintptr) unsafe.Pointer {
	return unsafe.Add(g.start, wordSize+i*mapSlotSize(t))
}

func (table *mapTable) group(t *abi.MapType, i uintptr) group {
	return group{unsafe.Add(table.groups, i&table.mask*t.GroupSize)}
}

func (table *mapTable) maxUsed() uint16 { return table.capacity - table.capacity/groupSlots }

func (m *mapHeader) isSmall() bool { return m.directoryLen == 0 }

func (m *mapHeader) tables() []*mapTable {
	return unsafe.Slice((**mapTable)(m.directory), m.directoryLen)
}

func (m *mapHeader) tableFor(hash uintptr) *mapTable {
	if m.directoryLen == 1 {
		return *(**mapTable)(m.directory) // without waiting for the hash
	}
	return *(**mapTable)(unsafe.Add(m.directory, hash>>(m.shift&63)*wordSize))
}

// mapMisuse ends the program. A caller that panics with its result need save nothing for the call.
//
//go:noinline
func mapMisuse(message string) error {
	fatal(message)
	return nil
}

// checkWriting and toggleWriting find most races between writers. Two that toggle at about the
// same time leave the flag wrong for one of them.
func (m *mapHeader) checkWriting(expected uint8) {
	if atomic.Load8(&m.writing) != expected {
		panic(mapMisuse("concurrent map writes"))
	}
}

func (m *mapHeader) toggleWriting() { m.writing ^= 1 }

// claim returns a zeroed slot for a key that the map lacks, and counts it as full.
func (m *mapHeader) claim(t *abi.MapType, hash uintptr) unsafe.Pointer {
	var g group
	if m.isSmall() && m.used < groupSlots {
		if m.directory == nil {
			m.directory = newobject(t.Group)
			*(*control)(m.directory) = emptyGroup
		}
		g.start = m.directory
	} else {
		g = m.claimInTable(t, hash)
	}

	free := g.control().free()
	if free == 0 {
		panic(mapMisuse("concurrent map writes"))
	}
	*g.tag(free.first()) = uint8(hash % (1 << tagBits))
	m.used++
	return g.slot(t, free.first())
}

// claimInTable returns the group whose first free slot the key is to have.
//
//tuco:inline
func (m *mapHeader) claimInTable(t *abi.MapType, hash uintptr) group {
	if m.isSmall() {
		m.outgrowGroup(t)
	}
	for {
		table := m.tableFor(hash)
		g := table.firstWithRoom(t, hash)
		if g.control().hasEmpty() {
			if table.room == 0 {
				m.makeRoom(t, table)
				continue
			}
			table.room--
		}
		table.used++
		return g
	}
}

// firstWithRoom follows the path of a search, whose steps grow by one and so reach every group.
//
//tuco:inline
func (table *mapTable) firstWithRoom(t *abi.MapType, hash uintptr) group {
	at := hash >> tagBits
	for step := uintptr(1); ; step++ {
		if g := table.group(t, at); g.control().free() != 0 {
			return g
		}
		if step > table.mask {
			panic(mapMisuse("concurrent map writes"))
		}
		at += step
	}
}

// erase frees slot i of g, which holds a key with the given hash.
func (m *mapHeader) erase(t *abi.MapType, g group, i, hash uintptr) {
	clearValues(t.Group, g.slot(t, i), mapSlotSize(t))

	tag := uint8(emptySlot)
	if !m.isSmall() {
		table := m.tableFor(hash)
		table.used--
		if g.control().hasEmpty() {
			table.room++
		} else {
			tag, m.hasTombstones = tombstone, true
		}
	}
	*g.tag(i) = tag

	// Whatever an attacker has learnt of the hashes is then of no use.
	if m.used--; m.used == 0 {
		m.seed = uintptr(cheaprand64())
	}
}

func (table *mapTable) init(t *abi.MapType, capacity uint16, depth uint8, index int) *mapTable {
	count := uintptr(capacity / groupSlots)
	table.capacity, table.depth, table.index, table.mask = capacity, depth, index, count-1
	table.room = table.maxUsed()
	table.groups = mallocgc(count*t.GroupSize, t.Group, true)
	for i := range count {
		*(*control)(table.group(t, i).start) = emptyGroup
	}
	return table
}

// A loneTable holds the directory of a map that has no other table, which saves an allocation and
// a cache miss.
type loneTable struct {
	directory *mapTable
	table     mapTable
}

func newLoneTable(t *abi.MapType, capacity uint16) *loneTable {
	lone := new(loneTable)
	lone.directory = lone.table.init(t, capacity, 0, 0)
	return lone
}

// onlyTable returns nil unless the map has exactly one.
func (m *mapHeader) onlyTable() *mapTable {
	if m == nil || m.directoryLen != 1 {
		return nil
	}
	return m.tables()[0]
}

// assignByLibrary is the library's mapassign. That puts a larger table in the old directory, which
// if it is part of a loneTable would keep the old copy of every entry alive.
func (m *mapHeader) assignByLibrary(t *abi.MapType, key unsafe.Pointer) (elem unsafe.Pointer) {
	old := m.onlyTable()
	elem = mapassign(t, (*maps.Map)(unsafe.Pointer(m)), key)
	if table := m.onlyTable(); old != nil && table != nil && table != old {
		directory := new(*mapTable)
		*directory = table
		m.directory = unsafe.Pointer(directory)
	}
	return elem
}

// outgrowGroup gives a small map its first table.
func (m *mapHeader) outgrowGroup(t *abi.MapType) {
	lone := newLoneTable(t, 2*groupSlots)
	m.deal(t, m.directory, 1, &lone.table, &lone.table)
	m.directory, m.directoryLen = unsafe.Pointer(lone), 1
	m.depth, m.shift = 0, 64
}

// makeRoom prunes, doubles or splits a table that has no room.
func (m *mapHeader) makeRoom(t *abi.MapType, old *mapTable) {
	// With fewer, a map whose keys come and go would spend its time on pruning.
	worthPruning := old.capacity / 10
	if old.maxUsed()-old.used > worthPruning {
		if m.prune(t, old); old.room > worthPruning {
			return
		}
	}

	switch {
	case old.capacity == maxTableCapacity:
		m.split(t, old)
	case m.directoryLen == 1:
		lone := newLoneTable(t, 2*old.capacity)
		m.deal(t, old.groups, old.mask+1, &lone.table, &lone.table)
		m.directory = unsafe.Pointer(lone)
	default:
		table := new(mapTable).init(t, 2*old.capacity, old.depth, old.index)
		m.deal(t, old.groups, old.mask+1, table, table)
		m.install(table)
	}
	old.index = retired
}

func (m *mapHeader) split(t *abi.MapType, old *mapTable) {
	if old.depth == m.depth {
		m.doubleDirectory()
	}
	half := 1 << (m.depth - old.depth - 1)
	low := new(mapTable).init(t, maxTableCapacity, old.depth+1, old.index)
	high := new(mapTable).init(t, maxTableCapacity, old.depth+1, old.index+half)
	m.deal(t, old.groups, old.mask+1, low, high)
	m.install(low)
	m.install(high)
}

func (m *mapHeader) doubleDirectory() {
	old := m.tables()
	doubled := make([]*mapTable, 2*len(old))
	for i := len(old) - 1; i >= 0; i-- { // so that each table is left with its first place
		doubled[2*i], doubled[2*i+1] = old[i], old[i]
		old[i].index = 2 * i
	}
	m.directory, m.directoryLen = unsafe.Pointer(&doubled[0]), len(doubled)
	m.depth++
	m.shift--
}

func (m *mapHeader) install(table *mapTable) {
	places := m.tables()[table.index:][:1<<(m.depth-table.depth)]
	for i := range places {
		places[i] = table
	}
}

// deal copies the entries of some groups into two new tables, by the last bit of their depth.
// New memory needs no write barrier.
func (m *mapHeader) deal(t *abi.MapType, groups unsafe.Pointer, count uintptr, low, high *mapTable) {
	halves := [2]*mapTable{low, high}
	size, holdsStrings := mapSlotSize(t), t.Key.Kind() == abi.String
	for i := range count {
		from := group{unsafe.Add(groups, i*t.GroupSize)}
		if holdsStrings && i+1 < count {
			prefetchStrings(t, group{unsafe.Add(from.start, t.GroupSize)})
		}

		for full := from.control().full(); full != 0; full &= full - 1 {
			slot := from.slot(t, full.first())
			hash := m.rehash(t, slot)
			table := halves[hash>>(-low.depth&63)&1]
			to := table.firstWithRoom(t, hash)
			place := to.control().free().first()
			*to.tag(place) = uint8(hash % (1 << tagBits))
			table.used++
			table.room--
			if size == 2*wordSize {
				*(*[2]uintptr)(to.slot(t, place)) = *(*[2]uintptr)(slot)
			} else {
				memmove(to.slot(t, place), slot, size)
			}
		}
	}
}

func prefetchStrings(t *abi.MapType, g group) {
	for i := range uintptr(groupSlots) {
		sys.Prefetch(*(*uintptr)(g.slot(t, i)))
	}
}

// rehash returns the hash of the key in a slot, where that must not be stored indirectly.
//
//tuco:inline
func (m *mapHeader) rehash(t *abi.MapType, slot unsafe.Pointer) uintptr {
	if t.Key.Size_ == wordSize && t.Key.TFlag&abi.TFlagRegularMemory != 0 {
		return key64(load64(slot, 0)).hash(m.seed)
	}
	return t.Hasher(slot, m.seed)
}

// prune empties the tombstones of each group that no search for a present key goes through.
func (m *mapHeader) prune(t *abi.MapType, table *mapTable) {
	var isCrossed [maxTableCapacity / groupSlots]bool
	for home := range table.mask + 1 {
		g := table.group(t, home)
		for full := g.control().full(); full != 0; full &= full - 1 {
			at := m.rehash(t, g.slot(t, full.first())) >> tagBits
			for step := uintptr(1); at&table.mask != home; step++ {
				isCrossed[at&table.mask] = true
				at += step
			}
		}
	}

	for i := range table.mask + 1 {
		if g := table.group(t, i); !isCrossed[i] && !g.control().hasEmpty() {
			for free := g.control().free(); free != 0; free &= free - 1 {
				*g.tag(free.first()) = emptySlot
				table.room++
			}
		}
	}
}
