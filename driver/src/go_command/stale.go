// tuco adds this file to cmd/go, when it builds that for its own use.

package list

import (
	"cmd/go/internal/load"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// tucoMarkStale asks tuco which packages an install would have to build, since its cache is not
// this command's. It reports whether tuco could tell.
func tucoMarkStale(packages []*load.Package) bool {
	args := os.Args[slices.Index(os.Args, "list")+1:]
	tuco := exec.Command(os.Getenv("TUCOSHADOW")+"/bin/go", append([]string{"stale"}, args...)...)
	output, err := tuco.Output()
	if err != nil {
		return false
	}

	reasons := make(map[string]string)
	for line := range strings.Lines(string(output)) {
		path, reason, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		reasons[path] = reason
	}
	for _, p := range packages {
		p.StaleReason = reasons[p.ImportPath]
		p.Stale = p.StaleReason != ""
	}
	return true
}
