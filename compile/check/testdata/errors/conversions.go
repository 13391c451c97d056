package conversions

func _[N ~int8 | ~float64, P ~*int | ~[]int, S ~string | ~rune]() {
	_ = N(nil) // ERROR "cannot convert nil to type N"
	_ = N(1)
	_ = N(300) // ERROR "constant 300 overflows int8 (in N)"
	_ = P(nil)
	_ = S('a')
}
