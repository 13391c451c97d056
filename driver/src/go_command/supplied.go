// tuco adds this file to cmd/go, when it builds that for its own use.

package fsys

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// TucoSupplied leads from each generated file that a source archive lacks to its copy in the shadow.
var TucoSupplied = func() map[string]string {
	files := make(map[string]string)
	for _, name := range strings.Fields(os.Getenv("TUCOSUPPLIED")) {
		files[filepath.Join(os.Getenv("GOROOT"), name)] = filepath.Join(os.Getenv("TUCOSHADOW"), name)
	}
	return files
}()

// tucoUsersOverlay is the overlay without those files.
var tucoUsersOverlay []replace

// Init reads the user's overlay, and adds the files that tuco supplies.
func Init() error {
	overlay = tucoUsersOverlay
	err := tucoInitUsersOverlay()
	tucoUsersOverlay = slices.Clone(overlay)

	for from, to := range TucoSupplied {
		if !slices.ContainsFunc(overlay, func(r replace) bool { return r.from == from }) {
			overlay = append(overlay, replace{from, to})
		}
	}
	slices.SortFunc(overlay, func(a, b replace) int { return cmp(a.from, b.from) })
	return err
}
