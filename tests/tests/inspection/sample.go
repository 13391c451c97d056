package main

type tally struct {
	seen  bool
	total int
}

const limit = 1 << 3

func (t *tally) add(n int) { t.total += n }

func sum(list []int) int {
	var t tally
	for _, n := range list {
		if n < 0 {
			println("</p><script>document.title = 'broken'</script> & v1")
			continue
		}
		t.add(n * limit)
	}
	return t.total
}

func main() {
	println(sum([]int{1, 2}))
}
