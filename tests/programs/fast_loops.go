// Loops that are vectorized, or lose their checks, do what the plain loop does: at every length, however their slices
// overlap, and up to the very element that panics.
package main

import "slices"

// A call in a loop keeps it plain.
//
//go:noinline
func plain() {}

//go:noinline
func fastAdd(out, a []int32, scale *int32, n int) {
	for i := 0; i < n; i++ {
		out[i] = a[i] + *scale
	}
}

func plainAdd(out, a []int32, scale *int32, n int) {
	for i := 0; i < n; i++ {
		plain()
		out[i] = a[i] + *scale
	}
}

// The loop is entered from both arms of the branch.
//
//go:noinline
func fastSum(values []int32, skipFirst bool) (total int, most int32) {
	i := 0
	if skipFirst {
		plain()
		i, total = 1, -1
	}
	for ; i < len(values); i++ {
		total += int(values[i])
	}
	for _, value := range values {
		most = max(most, value)
	}
	return total, most
}

func plainSum(values []int32, skipFirst bool) (total int, most int32) {
	for i, value := range values {
		plain()
		if i > 0 || !skipFirst {
			total += int(value)
		}
		most = max(most, value)
	}
	if skipFirst {
		total--
	}
	return total, most
}

func memory() []int32 {
	values := make([]int32, 80)
	for i := range values {
		values[i] = int32(i*i) * -0x2545f491
	}
	return values
}

func panics(run func()) (panicked bool) {
	defer func() { panicked = recover() != nil }()
	run()
	return false
}

func main() {
	for n := range 45 {
		for offset := range 12 {
			for _, scale := range []int{0, 20, 79} {
				got, want := memory(), memory()
				fast := panics(func() { fastAdd(got[offset:50], got[5:], &got[scale], n) })
				slow := panics(func() { plainAdd(want[offset:50], want[5:], &want[scale], n) })
				if fast != slow || fast != (n > 50-offset) || !slices.Equal(got, want) {
					println("adding", n, "at", offset, "with", scale)
				}
			}
			values, skipFirst := memory()[offset:][:n], offset%2 == 1
			total, most := fastSum(values, skipFirst)
			if wantTotal, wantMost := plainSum(values, skipFirst); total != wantTotal || most != wantMost {
				println("summing", n, "at", offset)
			}
		}
	}
}
