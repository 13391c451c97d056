// tuco adds this file to cmd/go, when it builds that for its own use.

package list

import (
	"cmd/go/internal/fsys"
	"cmd/go/internal/load"
	"path/filepath"
)

// tucoLocateSupplied names each file that tuco supplies by its whole path. Editors and linters open
// what is listed, and such a file is not in its package's folder.
func tucoLocateSupplied(p *load.Package) {
	for _, names := range [][]string{p.GoFiles, p.CompiledGoFiles} {
		for i, name := range names {
			if actual, ok := fsys.TucoSupplied[filepath.Join(p.Dir, name)]; ok {
				names[i] = actual
			}
		}
	}
}
