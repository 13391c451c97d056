// Ranging over a map. The iterator goes once round the range of hashes, from a random table. Tables
// are split but never joined, so where one of them ended, another always starts.
//
// A table that is replaced meanwhile is still read to its end, so that no entry comes twice. Each
// of its keys is then looked up, for what the map holds now.

package runtime

import (
	"internal/abi"
	"math/bits"
	"unsafe"
)

// A mapIterator is in its caller's frame. Compilers give it the size and the pointers of maps.Iter.
type mapIterator struct {
	key, elem uintptr // in the frame's pointer map; plain words need no write barrier
	t         *abi.MapType
	m         *mapHeader

	pending    slotSet // the slots of group that are to come, rotated by turn
	turn       uint8   // where it starts in each group
	at, left   uint16  // the place of group in table, and how many are to come
	seed       uintptr // the map's when the loop began; it changes whenever the map is emptied
	first, end uintptr // the hashes where the first table starts, and the current one ends

	table *mapTable // nil if the map was small
	group group
	_     uintptr
}

func mapIterStart(t *abi.MapType, m *mapHeader, it *mapIterator) {
	if m.isEmpty() {
		return
	}
	random := uintptr(cheaprand64())
	it.t, it.m, it.seed = t, m, m.seed
	it.turn, it.at = uint8(random), uint16(random>>8)

	if m.isSmall() {
		it.enter(group{m.directory})
	} else {
		it.first = random &^ (^uintptr(0) >> m.tableFor(random).depth)
		it.end = it.first
		it.nextTable()
	}
	mapIterNext(it)
}

func (it *mapIterator) enter(g group) {
	it.group = g
	it.pending = slotSet(bits.RotateLeft64(uint64(g.control().full()), -8*int(it.turn)))
}

func (it *mapIterator) nextTable() {
	table := it.m.tableFor(it.end)
	it.table, it.left = table, uint16(table.mask+1)
	it.end += ^uintptr(0)>>table.depth + 1
}

func mapIterNext(it *mapIterator) {
	t, m := it.t, it.m
	if m.writing != 0 {
		panic(mapMisuse("concurrent map iteration and map write"))
	}
	for {
		for it.pending == 0 {
			if it.left == 0 {
				if it.end == it.first {
					it.key = 0
					return
				}
				it.nextTable()
			}
			it.left--
			it.at++
			it.enter(it.table.group(t, uintptr(it.at)))
		}

		i := (it.pending.first() + uintptr(it.turn)) % groupSlots
		it.pending &= it.pending - 1
		if *it.group.tag(i) >= emptySlot {
			continue // deleted since
		}

		key, elem := slotContents(t, it.group.slot(t, i))
		if it.isBehind() {
			if key, elem = it.lookUpAgain(key, elem); key == nil {
				continue
			}
		}
		it.key, it.elem = uintptr(key), uintptr(elem)
		return
	}
}

// isBehind reports whether the entries of the current group have been copied elsewhere.
func (it *mapIterator) isBehind() bool {
	if it.table == nil {
		return !it.m.isSmall()
	}
	return it.table.index == retired
}

// lookUpAgain returns what has become of an entry of an old group, or nil if it is gone.
func (it *mapIterator) lookUpAgain(oldKey, oldElem unsafe.Pointer) (key, elem unsafe.Pointer) {
	t, m := it.t, it.m
	if it.seed != m.seed {
		return nil, nil // an equal key is new, and its new hash may bring it to the loop again
	}
	sought := generalKey{t, oldKey}
	if _, _, slot := mapSearch(t, m, sought, sought.hash(m.seed)); slot != nil {
		return slotContents(t, slot)
	}

	// A NaN cannot be found, and so cannot be changed or deleted either, except by clear.
	if !t.Key.Equal(oldKey, oldKey) {
		return oldKey, oldElem
	}
	return nil, nil
}
