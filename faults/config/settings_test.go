package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFlagWinsOverTheEnvironmentOverTheFile(t *testing.T) {
	const unset = "unset"
	for _, c := range []struct {
		file, environment, flag string
		limit                   int
		refusal                 string
	}{
		{"10", "20", "30", 30, ""},
		{"10", unset, "30", 30, ""},
		{"10", "20", unset, 20, ""},
		{"10", unset, unset, 10, ""},
		{unset, unset, unset, defaultLimit, ""},
		{"10", "", "30", 0, limitVariable},
		{"10", "1001", unset, 0, limitVariable},
		{"0", "20", "30", 0, settingsFile},
		{`""`, unset, unset, 0, settingsFile},
		{"10", "20", "", 0, "-limit"},
	} {
		path := filepath.Join(t.TempDir(), settingsFile)
		if c.file != unset {
			if err := os.WriteFile(path, []byte(`{"limit": `+c.file+`}`), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if t.Setenv(limitVariable, c.environment); c.environment == unset {
			os.Unsetenv(limitVariable)
		}
		var args []string
		if c.flag != unset {
			args = []string{"-limit=" + c.flag}
		}
		given, err := readLayers(path, args)
		if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) || c.refusal == "" && (err != nil || flagFirst(given) != c.limit) {
			t.Errorf("%+v: got %d, %v", c, flagFirst(given), err)
		}
	}
}
