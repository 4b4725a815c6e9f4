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

func TestAServiceNamesPortsThroughItsTemplate(t *testing.T) {
	described := Target{
		Services:  map[string][]string{"redis": {"redis-server", "${TMPDIR}/redis.conf"}},
		Templates: map[string]string{"redis.conf": "port ${PORT_REDIS}", "app.ini": "metrics = ${PORT_METRICS}"},
	}
	if got := described.PortsOf("redis"); len(got) != 1 || got[0] != "PORT_REDIS" {
		t.Errorf("got %v", got)
	}
}
