package p

type counter struct{ n int }

func (c *counter) add(n int) { c.n += n }

func buffer(n int) []byte {
	if n == 0 {
		return nil
	}
	return make([]byte, n)
}

var global *counter

func NoAddress(n int) int {
	var c counter
	c.add(n)
	return c.n
}

func ConstantArgument(i int) byte { return buffer(100)[i] }

func Borrowed(s string) (byte, byte) {
	read, written := []byte(s), []byte(s)
	written[0]++
	return read[0], written[0]
}

func Reasons(n int) {
	global = &counter{}
	var last *counter
	for range n {
		last = &counter{}
	}
	println(last)
}
