// tuco adds this file to cmd/go, when it builds that for its own use.

package envcmd

import (
	"cmd/go/internal/cfg"
	"os"
	"strings"
)

// tucoSettings returns the settings that only tuco has.
func tucoSettings() []cfg.EnvVar {
	var settings []cfg.EnvVar
	for line := range strings.Lines(os.Getenv("TUCOSETTINGS")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		settings = append(settings, cfg.EnvVar{Name: name, Value: value})
	}
	return settings
}
