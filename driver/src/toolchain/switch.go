// This file takes the place of one in cmd/go, when tuco builds that for its own use.

package toolchain

import (
	"cmd/go/internal/base"
	"os"
	"syscall"
)

// execGoToolchain hands the command to tuco, which compiles what it needs from the sources in
// dir. If dir is empty, the version is on the PATH, and tuco looks for its sources.
func execGoToolchain(version, dir, _ string) {
	tuco := os.Getenv("GOROOT") + "/bin/go"
	os.Setenv(targetEnv, version)
	if dir != "" {
		os.Setenv("GOROOT", dir)
	}
	base.Fatalf("exec %s: %v", tuco, syscall.Exec(tuco, os.Args, os.Environ()))
}
