package p

func loops(n int, keep func(*int), c chan int) {
	for i := 0; i < n; i++ {
		keep(&i)
	}
	for v := range c {
		switch v {
		case 1, 2:
			fallthrough
		case n:
			continue
		case 3:
			return
		}
	}
}

func find(seq func(func(int, any) bool)) (int, bool) {
outer:
	for {
		for k, v := range seq {
			switch v := v.(type) {
			case func():
				defer v()
			case nil:
				continue outer
			default:
				return k, true
			}
		}
	}
}
