package p

var (
	_ = 0x
	_ = 0b12
	_ = 089
	_ = 089.5 + 089i
	_ = 0o1.5
	_ = 0x1.8
	_ = 1p3
	_ = 1e+
	_ = 1__0 + 0x_f
	_ = 1_.5
	_ = ''
	_ = 'ab'
	_ = '\400'
	_ = "\ud800"
	_ = "\q"
	_ = "\x4g"
	a€ = ٣b
	_ = "open
)

//line other.go:0
/*line other.go:7:0*/
