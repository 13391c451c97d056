// tuco adds this file to cmd/go, when it builds that for its own use.

package work

import (
	"cmd/go/internal/base"
	"os"
	"strconv"
)

// tucoStopsHere reports whether tuco wants only a verdict on all that comes before the build. The
// exit status that it has chosen then says that the command got this far.
func tucoStopsHere(root *Action) bool {
	status, err := strconv.Atoi(os.Getenv("TUCOVERDICT"))
	if err != nil {
		return false
	}
	if os.Getenv("TUCOCHOICES") != "" {
		tucoPrintChoices(root)
	}
	base.SetExitStatus(status)
	return true
}
