package facts

import (
	"strings"
	"testing"
)

func TestNamePattern(t *testing.T) {
	for names, want := range map[string]string{
		"":                          "",
		"a.csv":                     "a.csv",
		"a.log a.log":               "a.log",
		"out-120.csv out-1930.csv":  "out-*.csv",
		"aa aaa":                    "aa*",
		"é1 è2":                     "",
		"spool-1/data spool-2/data": "spool-*/data",
	} {
		if got := namePattern(strings.Fields(names)); got != want {
			t.Errorf("%q: got %q, want %q", names, got, want)
		}
	}
}
