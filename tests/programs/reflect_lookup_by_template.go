// The only lookups are a template's, by names that the compiler never sees.
package main

import (
	"strings"
	"text/template"
)

type pair[T any] struct{ a, b T }

func (p pair[T]) Last() T { return p.b }

type outer struct {
	n int
	pair[int]
}

func main() {
	var out strings.Builder
	parsed := template.Must(template.New("").Parse("{{range .}}{{.Last}}{{end}}"))
	err := parsed.Execute(&out, []any{outer{1, pair[int]{2, 3}}, &pair[string]{"a", "b"}})
	if err != nil || out.String() != "3b" {
		println("the template gives", out.String())
	}
}
