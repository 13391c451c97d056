// tuco adds this file to cmd/go, when it builds that for its own use.

package toolchain

import (
	"cmd/go/internal/base"
	"os"
	"strings"
)

// tucoInPlaceOf returns the command to start in place of exe, which is another version's go. tuco
// compiles what it needs from that version's sources.
func tucoInPlaceOf(exe string) string {
	if self, _ := os.Executable(); exe == self {
		return exe
	}
	return os.Getenv("TUCOSHADOW") + "/bin/go"
}

// tucoCheckRelease stops the command before it fetches a version that tuco cannot build with.
func tucoCheckRelease(version string) {
	releases := os.Getenv("TUCORELEASES")
	for release := range strings.SplitSeq(releases, " or ") {
		rest, ok := strings.CutPrefix(version, release)
		if ok && (rest == "" || rest[0] < '0' || rest[0] > '9') {
			return
		}
	}
	base.Fatalf("%s is not supported by tuco: it builds with %s", version, releases)
}
