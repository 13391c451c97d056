package p

func f(x any) {
unused:
	goto inside
	goto after
	v := 1
after:
	{
	inside:
		break inside
	}
	continue
	switch v {
	case 1:
		if true {
			fallthrough
		}
		fallthrough
	case 2:
		fallthrough
	}
	switch x.(type) {
	case int:
		fallthrough
	default:
		func() { break }()
	}
//line elsewhere.go:40
after:
	goto nowhere
}
