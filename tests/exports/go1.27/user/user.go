package user

import "newer/methods"

type Embeds struct{ methods.List[string] }

var (
	Mapped = Embeds{}.Map(func(text string) struct{ Size int } { return struct{ Size int }{} })
	Bound  = methods.Plain(1).As[float64]
)

func Wrong() { methods.Plain(0).Logf[int]("%d", "text") }
