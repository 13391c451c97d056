//go:build go1.27

package runtime_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestRemovedSettingsAreRefused(t *testing.T) {
	for setting, refused := range map[string]bool{"asynctimerchan=1": true, "asynctimerchan=0": false} {
		command := exec.Command(os.Args[0], "-test.run=^$")
		command.Env = append(os.Environ(), "GODEBUG="+setting)
		output, err := command.CombinedOutput()
		says := strings.HasPrefix(string(output), `fatal error: removed GODEBUG "asynctimerchan" set to old value "1"`)
		if says != refused || (err != nil) != refused {
			t.Errorf("%s: %v\n%s", setting, err, output)
		}
	}
}
