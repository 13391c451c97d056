// A command's package has the path main, whatever path it is read by.
package main

import "slices"

type Options struct{ Verbose bool }

func Find(list []int) bool {
	for range slices.Values(list) {
		return true
	}
	return false
}

func main() {}
