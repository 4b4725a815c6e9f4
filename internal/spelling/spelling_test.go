package spelling

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"start", "stream", "health", "start_timeout"}
	for typed, want := range map[string]string{"helth": "health", "Start": "start", "strem": "stream", "start-timeout": "start_timeout", "banana": "", "": ""} {
		if got, near := Nearest(typed, known); near != (want != "") || near && got != want {
			t.Errorf("Nearest(%q) = %q, %t; want %q", typed, got, near, want)
		}
	}
}
