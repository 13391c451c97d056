// check: devirtualizing
package p

type animal interface{ legs() int }

type dog struct{}
type bird struct{}

func (*dog) legs() int  { return 4 }
func (*bird) legs() int { return 2 }

func newDog() animal { return &dog{} }

func maybeDog(n int) animal {
	if n > 1 {
		return nil
	}
	return &dog{}
}

//go:noinline
func afterSeveralReturns(n int) int {
	var pet animal
	pet = maybeDog(n)
	return pet.legs() // => devirtualizing pet.legs to *dog
}

func unknown() animal
func later(func())

//go:noinline
func oneType(n int) (sum int) {
	var current, next animal
	for range n {
		if current != nil {
			sum += current.legs() // => devirtualizing current.legs to *dog
		}
		current = next
		next = newDog()
	}
	return
}

//go:noinline
func twoTypes(n int) (sum int) {
	var current, next animal = &dog{}, &dog{}
	for range n {
		sum += current.legs()
		current, next = next, &bird{}
	}
	return
}

//go:noinline
func unseen(parameter animal) int {
	parameter.legs()
	parameter = &dog{}
	result := unknown()
	result.legs()
	result = &dog{}
	var captured, pointed animal = &dog{}, &dog{}
	later(func() { captured = &bird{} })
	pointer := &pointed
	*pointer = &bird{}
	pointed.legs()
	pointed = &dog{}
	return captured.legs()
}
