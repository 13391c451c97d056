package fuzz

import (
	"encoding/json"
	"testing"
)

// FuzzDecode checks that whatever decodes also encodes.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"a": [1, 2.5e3, "x\n", null], "b": {"c": true}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var value any
		if json.Unmarshal(text, &value) != nil {
			return
		}
		if _, err := json.Marshal(value); err != nil {
			t.Fatal(err)
		}
	})
}
