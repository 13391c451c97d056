// Visibility measures what share of the variables in scope a debugger can show, at the statements of
// net/http and go/types. Its arguments are builds of this same program.
//
// The sources say what is in scope, so a variable that DWARF leaves out counts as missing. Only the
// statements that have code in every build count. One that is inlined counts once, as the mean of
// its copies.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

var packages = []string{"net/http", "go/types"}

// These link the client and the server.
var linked = []any{http.Get, http.ListenAndServeTLS, http.FileServer}

type tally struct{ whole, partly float64 }

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: visibility PROGRAM...", linked[:0])
	}
	var builds []*build
	for _, path := range os.Args[1:] {
		builds = append(builds, readBuild(path))
	}

	fmt.Println("| Package | Statements | Variables in scope | Build | Whole | At least in part |")
	fmt.Println("| --- | --- | --- | --- | --- | --- |")
	for _, path := range packages {
		statements, variables := 0, 0
		tallies := make([]tally, len(builds))
		for at, inScope := range readStatements(path) {
			if !everyBuildHas(builds, at) {
				continue
			}
			statements++
			variables += len(inScope)
			for i, b := range builds {
				tallies[i].add(b.stops[at], inScope)
			}
		}

		for i, t := range tallies {
			percent := 100 / float64(variables)
			fmt.Printf("| %s | %d | %d | %s | %.1f%% | %.1f%% |\n", path, statements, variables,
				filepath.Base(os.Args[1+i]), t.whole*percent, t.partly*percent)
		}
	}
}

func everyBuildHas(builds []*build, at position) bool {
	for _, b := range builds {
		if len(b.stops[at]) == 0 {
			return false
		}
	}
	return true
}

func (t *tally) add(stops []stop, inScope []variable) {
	weight := 1 / float64(len(stops))
	for _, s := range stops {
		for _, v := range inScope {
			switch s.sight(v) {
			case whole:
				t.whole += weight
				t.partly += weight
			case partial:
				t.partly += weight
			}
		}
	}
}
