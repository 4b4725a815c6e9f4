package target

import "testing"

func TestExpandTouchesOnlyKnownPlaceholders(t *testing.T) {
	values := map[string]string{"PORT": "80", "TOKEN": "${PORT}"}
	for text, want := range map[string]string{
		":${PORT}/${PORT}": ":80/80", "$1 $PORT ${HOME}": "$1 $PORT ${HOME}", "${TOKEN}": "${PORT}", "${X:-${PORT}}": "${X:-80}", "${PORT": "${PORT",
	} {
		got := Expand(text, func(name string) (string, bool) { value, ok := values[name]; return value, ok })
		if got != want {
			t.Errorf("Expand(%q) = %q, want %q", text, got, want)
		}
	}
}
