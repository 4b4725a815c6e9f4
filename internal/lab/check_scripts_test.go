package lab_test

import (
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/testneed"
)

func TestCheckSaysWhereInNodeAndPython(t *testing.T) {
	testneed.Program(t, "node")
	useFastAPI(t)
	sideBySide(t, []planted{
		{"http", "blocks-the-loop", evidence.Starve, rules.CPUOnExecutor, "render", nil},
		{"http", "interval-kept", evidence.Cancel, promises.LeakAfterDisconnect, "events", nil},
		{"http", "polls-for-ever", evidence.Cancel, promises.LeakAfterDisconnect, "poll", nil},
		{"http", "loops-for-ever", evidence.Cancel, promises.LeakAfterDisconnect, "follow", nil},
		{"http", "pings-for-ever", evidence.Cancel, promises.LeakAfterDisconnect, "ping", nil},
		{"http", "sound-pings", evidence.Cancel, healthy, "", nil},
		{"http", "drops-and-lingers", evidence.Stop, rules.AcceptedWorkLost + ", " + rules.DrainNeverEnds, "", func(t *target.Target) { t.Grace, t.Stream = time.Second, nil }},
		{"http", "no-signal-handler", evidence.Stop, rules.AcceptedWorkLost, "", func(t *target.Target) {
			t.Slow, t.Stream, t.Requests = nil, nil, []target.Named{{Name: "note", Request: target.Request{Method: "POST", Path: "/note", Body: "a note"}}}
		}},
		{"http", "sound-brief-timers", evidence.Repeat, healthy, "", func(t *target.Target) {
			t.Requests = []target.Named{{Name: "race", Request: target.Request{Method: "GET", Path: "/race"}}}
		}},
		{"http", "sound", evidence.Starve, healthy, "", nil},
		{"http", "sound", evidence.Cancel, healthy, "", nil},
		{"asgi", "blocks-the-loop", evidence.Starve, rules.BlockingOnExecutor, "report", nil},
		{"asgi", "task-kept", evidence.Cancel, promises.LeakAfterDisconnect, "pump", nil},
		{"asgi", "sound", evidence.Starve, healthy, "", nil},
		{"asgi", "sound", evidence.Cancel, healthy, "", nil},
	}, testServices(copyOfFolder(t, "testdata/scripts")).diagnose)
}
