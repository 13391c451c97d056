// Generic containers and sorts, with each of the usual ways to give them an order.
package own

import (
	"cmp"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// atEachSize runs a benchmark on data that stays in the first-level cache, and whose branches the processor learns by
// heart, and on a hundred times as much.
func atEachSize(b *testing.B, run func(b *testing.B, count int)) {
	b.Run("1e3", func(b *testing.B) { run(b, 1e3) })
	b.Run("1e5", func(b *testing.B) { run(b, 1e5) })
}

func shuffled(count int) []int {
	return rand.New(rand.NewPCG(1, 2)).Perm(count)
}

type task struct{ priority, id int }

func (t task) Less(other task) bool { return t.priority < other.priority }

func tasks(count int) []task {
	var all []task
	for id, priority := range shuffled(count) {
		all = append(all, task{priority, id})
	}
	return all
}

type heap[T interface{ Less(T) bool }] []T

func (h *heap[T]) push(item T) {
	items := append(*h, item)
	for i := len(items) - 1; i > 0 && items[i].Less(items[(i-1)/2]); i = (i - 1) / 2 {
		items[i], items[(i-1)/2] = items[(i-1)/2], items[i]
	}
	*h = items
}

func (h *heap[T]) pop() T {
	items := *h
	top, last := items[0], len(items)-1
	items[0], items = items[last], items[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && items[child+1].Less(items[child]) {
			child++
		}
		if !items[child].Less(items[i]) {
			break
		}
		items[i], items[child] = items[child], items[i]
	}
	*h = items
	return top
}

func BenchmarkHeap(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		all, queue := tasks(count), heap[task]{}
		for b.Loop() {
			for _, t := range all {
				queue.push(t)
			}
			for len(queue) > 0 {
				queue.pop()
			}
		}
	})
}

type tree[K cmp.Ordered, V any] struct {
	key         K
	value       V
	left, right *tree[K, V]
}

// find returns the link that leads to key, or where it would go.
func find[K cmp.Ordered, V any](link **tree[K, V], key K) **tree[K, V] {
	for *link != nil {
		switch cmp.Compare(key, (*link).key) {
		case -1:
			link = &(*link).left
		case +1:
			link = &(*link).right
		default:
			return link
		}
	}
	return link
}

func BenchmarkSearchTree(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		keys := shuffled(count)
		var root *tree[int, int]
		for value, key := range keys {
			*find(&root, key) = &tree[int, int]{key: key, value: value}
		}
		for b.Loop() {
			for _, key := range keys {
				find(&root, key)
			}
		}
	})
}

type hashable interface {
	comparable
	Hash() uint64
}

type point struct{ x, y int32 }

func (p point) Hash() uint64 { return (uint64(p.x)<<32 | uint64(p.y)) * 0x9e3779b97f4a7c15 >> 40 }

// A set has a power of two of slots, and the zero key marks a free one.
type set[K hashable] struct{ slots []K }

func (s *set[K]) add(key K) bool {
	var free K
	for i := key.Hash(); ; i++ {
		switch slot := &s.slots[i&uint64(len(s.slots)-1)]; *slot {
		case key:
			return false
		case free:
			*slot = key
			return true
		}
	}
}

func BenchmarkHashSet(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		keys, points := shuffled(count), &set[point]{make([]point, 2<<bits.Len(uint(count)))}
		for b.Loop() {
			clear(points.slots)
			for _, key := range keys {
				points.add(point{int32(key%50) + 1, int32(key / 50)})
			}
		}
	})
}

func BenchmarkSortInts(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		keys, sorted := shuffled(count), make([]int, count)
		for b.Loop() {
			copy(sorted, keys)
			slices.Sort(sorted)
		}
	})
}

func BenchmarkSortFunc(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		all, sorted := tasks(count), make([]task, count)
		for b.Loop() {
			copy(sorted, all)
			slices.SortFunc(sorted, func(a, b task) int { return cmp.Compare(a.priority, b.priority) })
		}
	})
}

func byPriority(a, b task) int { return a.priority - b.priority }

func BenchmarkSortStableFunc(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		all, sorted := tasks(count), make([]task, count)
		for b.Loop() {
			copy(sorted, all)
			slices.SortStableFunc(sorted, byPriority)
		}
	})
}

func BenchmarkBinarySearchFunc(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		all := tasks(count)
		sorted := slices.SortedFunc(slices.Values(all), byPriority)
		for b.Loop() {
			for _, t := range all {
				if _, found := slices.BinarySearchFunc(sorted, t, byPriority); !found {
					b.Fatal("lost", t)
				}
			}
		}
	})
}

func filter[T any](items iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for item := range items {
			if keep(item) && !yield(item) {
				return
			}
		}
	}
}

func fold[T, S any](items iter.Seq[T], state S, step func(S, T) S) S {
	for item := range items {
		state = step(state, item)
	}
	return state
}

func urgentIDs(all []task) int {
	urgent := filter(slices.Values(all), func(t task) bool { return t.priority < len(all)/8 })
	return fold(urgent, 0, func(sum int, t task) int { return sum + t.id })
}

func BenchmarkIterators(b *testing.B) {
	atEachSize(b, func(b *testing.B, count int) {
		all := tasks(count)
		for b.Loop() {
			urgentIDs(all)
		}
	})
}
