// What the black-box tests use from files that cannot build on our runtime.

package runtime_test

import "flag"

var flagQuick = flag.Bool("quick", false, "skip slow tests")

func stackGrowthRecursive(depth int) (sum int) {
	var frame [1 << 10]byte
	if depth > 0 {
		frame[depth%len(frame)] = byte(stackGrowthRecursive(depth - 1))
	}
	return int(frame[depth/2%len(frame)])
}
