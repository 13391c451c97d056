// Uses each kind of declaration in base.go in a way that type-checks only if it was exported exactly.
package user

import "example.com/base"

var (
	_ [len(base.Text) - 4]int              = [0]int{}
	_ [base.Wide >> 199]int                = [2]int{}
	_ [base.Third * 6]int                  = [2]int{}
	_ [int(real(base.Rotated * 2i))]int    = [1]int{}
	_ [base.Small + 127 + 2]int            = [1]int{}
	_ map[string][]error                   = base.Table[error]{}
	_ <-chan func(...any) ([]uint8, int32) = base.Streams[1]
	_                                      = map[bool]int{base.Yes && base.Vast < -1e4999 && base.Letter == 120: 0, false: 0}
)

type celsius float64

func Use(list *base.List[celsius]) (celsius, base.Shape) {
	list.Push(celsius(list.Area(1)))
	for v := range list.All {
		return base.Sum([]celsius{v}), list
	}
	return 0, nil
}
