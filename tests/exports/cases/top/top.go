// Package top reaches package base only through package middle.
package top

import "cases/middle"

type (
	Server middle.Server
	Record middle.Record
	Outer  middle.Outer
	Alias  = middle.Alias
)

var (
	Function = middle.Function
	Bound    = new(middle.Alias).Named
	Inferred = middle.ByInstance
)

type Tagged struct {
	First int
	Name  int `json:"name"`
}
