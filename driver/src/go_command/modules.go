// tuco adds this file to cmd/go, when it builds that for its own use.

package work

import (
	"cmd/go/internal/gover"
	"fmt"
)

// tucoPrintChoices tells tuco the Go version, the commands and the modules that a build would use.
func tucoPrintChoices(root *Action) {
	fmt.Println("go", gover.Local())
	for _, action := range actionList(root) {
		p := action.Package
		if p == nil || p.Module == nil {
			continue
		}
		fmt.Println("module", p.Module.Path, p.Module.Version)
		if p.Name == "main" {
			fmt.Println("command", p.ImportPath, p.Module.GoVersion)
		}
	}
}
