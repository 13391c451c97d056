// Each function whose name starts with "try" is stepped through with and without optimization, and must show the same
// values. Variables have names of their own in the whole file. Calls of tick say which stops belong together.
package main

import "runtime"

type record struct {
	id    int
	name  string
	marks [4]int
}

var (
	ticks   int
	sink    int
	three   = 3
	prefix  = "no"
	hook    func()
	records = make(chan record, 1)
)

//go:noinline
func tick() { ticks++ }

//go:noinline
func bump(target *int) { *target += 10 }

//go:noinline
func read(source *record) { sink += source.id }

// soil leaves the stack large, and full of what no variable ever holds.
//
//go:noinline
func soil() {
	var dirt [4096]int
	for at := range dirt {
		dirt[at] = 0x5a5a5a5a5a5a
	}
	sink += dirt[three]
}

//go:noinline
func tryAddressTaken(start int) {
	tick()
	counter := start + 1
	bump(&counter)
	tick()
	counter *= 2
	tick()
	bump(&counter)
	for turn := range start {
		tick()
		fresh := turn + 100
		bump(&fresh)
		sink += fresh
	}
	sink += counter
}

//go:noinline
func tryOverwritten(first int) {
	pair := [2]int{first, first}
	bump(&pair[0])
	tick()
	pair[1] = 1
	sink += first
	pair[1] = 2
	tick()
	bump(&pair[1])
}

//go:noinline
func tryBuiltByCalls(number int) {
	tick()
	built := record{id: number, name: prefix + "te", marks: [4]int{1, 2, number, 4}}
	tick()
	records <- built
	tick()
	received := <-records
	tick()
	read(&built)
	read(&received)
}

//go:noinline
func trySharedRoom(index int) {
	early := [8]int{index, 2, 3, 4, 5, 6, 7, 8}
	tick()
	sink += early[index]
	late := [8]int{9, 9, 9, 9, 9, 9, 9, index}
	tick()
	sink += late[index]
}

//go:noinline
func tryOnStack(passed record) {
	tick()
	passed.id++
	tick()
	sink += passed.marks[three] + passed.id
}

//go:noinline
func tryFrameSlice(element int) {
	tick()
	list := []int{element, element + 1}
	tick()
	bump(&list[1])
	tick()
	sink += list[element&1]
}

//go:noinline
func tryUnrolled(table *[4]int) {
	for place := range 4 {
		table[place] = sink
		sink += table[3-place]
	}
	tick()
}

//go:noinline
func tryThreaded(limit int) {
	isSmall := limit > 0 && limit < three
	if isSmall {
		tick()
		return
	}
	sink++
}

func tryHalving(whole int) (int, bool) {
	if whole&1 != 0 {
		sink++
		return -1, false
	}
	sink--
	return 7, whole < three
}

//go:noinline
func tryMerged(input int) {
	half, isEven := tryHalving(input)
	if !isEven {
		tick()
		sink += half
		return
	}
	tick()
	sink -= half
}

//go:noinline
func tryLateFrame(kept int, isRare bool) int {
	doubled := kept * 2
	if isRare && sink != 1 {
		tick()
	}
	return doubled + kept
}

//go:noinline
func tryFastLoop(numbers []int) (total int) {
	for position, value := range numbers {
		total += value * position
	}
	tick()
	return total
}

//go:noinline
func tryReassigned(seed int, text string) int {
	state := seed
	ratio := 0.5
	var step int
	for ; step < 3; step++ {
		if step&1 == 0 {
			state = state*3 + 1
			text = text[1:]
		} else {
			state = 7
			ratio += 2
		}
		tick()
	}
	state = 9
	tick()
	return state + int(text[0]) + int(ratio)
}

//go:noinline
func tryChosen(left, right int) int {
	larger := left
	if right > left {
		bonus := 1000
		larger = right + bonus
	}
	tick()
	return larger
}

//go:noinline
func trySwapped(front, back int) int {
	var round int
	for ; round < three; round++ {
		front, back = back, front+back
		tick()
	}
	sink += round
	return front
}

func tryAdding(cell *int, amount int) {
	before := *cell
	tick()
	*cell = before + amount
}

//go:noinline
func tryInlined(owner *record) {
	tryAdding(&owner.marks[1], 40)
	tryAdding(&owner.id, three)
}

//go:noinline
func tryCaptured(base int) {
	escaping := base
	hook = func() { escaping += base }
	tick()
	hook()
	tick()
}

//go:noinline
func tryShadowed(twice int) {
	tick()
	if sink != 1 {
		twice := twice + 50
		tick()
		sink += twice
	}
	tick()
	sink += twice
}

// The slice is dead when the stack moves, and the old stack is then overwritten.
//
//go:noinline
func tryOutlived(spent []int) {
	tick()
	sink += spent[0] + len(spent) + cap(spent)
	tick()
	growDeeply(64)
	tick()
}

//go:noinline
func growDeeply(levels int) {
	if levels > 0 {
		bump(&new([1000]int)[levels])
		growDeeply(levels - 1)
	}
}

// Its frame does not fit the stack, which moves before the first breakpoint.
//
//go:noinline
func tryGrowing(used int, unused float64, ignored []string, partly []int) {
	bump(&new([3000]int)[used+partly[0]])
	tick()
}

func main() {
	runtime.LockOSThread() // gdb steps through a thread, not a goroutine.
	tryGrowing(three, 0.25, []string{prefix}, []int{three, 4})
	tryOutlived([]int{three, 21})
	for _, run := range []func(){
		func() { tryAddressTaken(three) },
		func() { tryOverwritten(three) },
		func() { tryBuiltByCalls(three) },
		func() { trySharedRoom(three) },
		func() { tryOnStack(record{1, "one", [4]int{5, 6, 7, 8}}) },
		func() { tryFrameSlice(three) },
		func() { tryUnrolled(new([4]int)) },
		func() { tryThreaded(1) },
		func() { tryThreaded(5) },
		func() { tryMerged(1) },
		func() { tryMerged(2) },
		func() { tryLateFrame(three, false) },
		func() { tryLateFrame(three+1, true) },
		func() { tryReassigned(three, "abcd") },
		func() { tryChosen(three, 1) },
		func() { tryChosen(three, 8) },
		func() { trySwapped(three, 5) },
		func() { tryInlined(&record{id: 2, marks: [4]int{5, 6, 7, 8}}) },
		func() { tryCaptured(three) },
		func() { tryShadowed(three) },
		func() { tryFastLoop([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}) },
	} {
		soil()
		run()
		tick()
	}
}
