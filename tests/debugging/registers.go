// The program for the scripts of this name, which name lines by the comments that end them.
package main

var log []int

func note(level, value int) {
	scaled := value * 10
	record(scaled + level) // inlined
}

//go:noinline
func record(entry int) { log = append(log, entry) }

//go:noinline
func sum(numbers []int, ratio float64) (total int) {
	for index, number := range numbers {
		total += number
		if total > 10 {
			return total*index + int(ratio) // in-registers
		}
	}
	return -1
}

func flush() { record(len(log)) }

func main() {
	note(2, sum([]int{4, 5, 6, 7}, 1.5))
	flush() // only-a-call
	println(log[0], log[1])
}
