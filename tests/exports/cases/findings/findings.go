// Package findings has mistakes that vet can describe only with the help of export data.
package findings

import (
	"cases/top"
	"fmt"
)

type own struct {
	Mine int `json:"name"`
}

// The message gives the position of a field in another package.
type Repeats struct {
	top.Tagged
	own
}

func Print(record top.Record) {
	fmt.Printf("%d %d\n", top.Function, record.Hook)
}
