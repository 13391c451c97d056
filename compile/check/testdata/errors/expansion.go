package expansion

func swap[A, B any]() { swap[B, A]() }

func settle[T any]() { settle[[]int]() }

func grow[T any]() { // ERROR "instantiation cycle"
	type local struct{}
	grow[local]()
}
