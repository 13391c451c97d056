// An instance is simplified even under -N -l, so some of its variables have no place of their own.
package main

func shadow[T any](value T, count int) int {
	total, word := count+1, "outer"[:count]
	if count > 0 {
		total, word := 7, "inner"
		copied := count
		println(total, word, copied) // shadowed
	}
	return total + len(word)
}

func main() { shadow("a", 3) }
