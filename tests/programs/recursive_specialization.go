// Generic functions that pass function literals to themselves, or to each other, need few copies.
package main

func depth[T any](n int, step func(T) int) int {
	var zero T
	if n == 0 {
		return step(zero)
	}
	return step(zero) + depth(n-1, func(T) int { return 10 }) + depth(n-1, func(T) int { return 100 })
}

func even[T any](n int, f func(int) int) int {
	if n == 0 {
		return f(0)
	}
	return f(n) + odd[T](n-1, func(x int) int { return f(x) + 1 }) + odd[T](0, func(x int) int { return 2 })
}

func odd[T any](n int, f func(int) int) int {
	if n == 0 {
		return f(0)
	}
	return f(n) + even[T](n-1, func(x int) int { return 3 * x })
}

func main() {
	if got := depth(2, func(string) int { return 1 }); got != 331 {
		println("depth gives", got)
	}
	if got := even[bool](4, func(x int) int { return x }); got != 22 {
		println("even gives", got)
	}
}
