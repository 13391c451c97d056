// Package middle declares things whose types were written in package base.
package middle

import (
	"cases/base"
	"unsafe"
)

type (
	Server   base.Server
	Record   base.Record
	Outer    base.Outer
	Instance base.Tree[struct{ Own int }]
	Alias    = base.Record
	Embeds   struct {
		*base.
			Record
		base.Outer
	}
	Generic[T any] base.Set[*T]
	local          = struct{ Field func(inAlias int) }
)

var (
	record  base.Record
	embeds  Embeds
	tree    base.Tree[func(own int)]
	hooks   []func(inSlice int)
	table   map[string]struct{ InMap int }
	array   *[2]struct{ InArray int }
	channel chan func(inChannel int)
	value   any
	aliased local
)

// Variables whose types are inferred.
var (
	Function    = base.Variadic
	Literal     = func(own int) (err error) { return }
	Composite   = []struct{ Own int }{}
	Address     = &struct{ Own int }{}
	Converted   = (func(own int))(nil)
	Asserted, _ = value.(interface{ Own(n int) })
	One, Two    = base.Pair()
	Three, Four = Two, One

	Field      = record.A
	Promoted   = embeds.Hook
	OfInstance = tree.Value
	OfAlias    = aliased.Field
	Called     = record.Hook("")

	Bound         = record.Named
	BoundPromoted = embeds.Bare
	BoundGeneric  = tree.Each
	BoundAbstract = embeds.Middle
	BoundEmbedded = embeds.Outer.Outer
	BoundError    = error(nil).Error

	Unbound         = base.Record.Named
	UnboundUnnamed  = base.Record.Unnamed
	UnboundBare     = (*base.Record).Bare
	UnboundAlone    = base.Record.ByAlias
	UnboundAbstract = base.Outer.Middle
	UnboundGeneric  = base.Tree[func(own int32)].Get

	Element         = hooks[0]
	Entry, HasEntry = table[""]
	Indexed         = array[0]
	Sliced          = array[:]
	Copied          = *array
	Received        = <-channel
	Appended        = append(hooks, nil)
	Made            = make(chan struct{ Own int })
	New             = new(struct{ Own int })
	NewValue        = new(Literal)
	Data            = unsafe.SliceData(hooks)

	Instantiated = base.Same[func(own int)]
	Inferred     = base.Same(Literal)
	ByCoreType   = base.First(hooks)
	ByVariadic   = base.Last(Literal, Literal)
	BySpread     = base.Last(hooks...)
	ByInstance   = base.Root(&tree)
	ByResults    = base.Both(base.Pair())
	ByFunction   = base.Result(func() struct{ Own int } { panic(0) })
)

const Level = base.High + 1
