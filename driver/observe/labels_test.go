package observe

import (
	"bytes"
	"context"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

func TestAHeaderLosesItsLabelsInEverySpelling(t *testing.T) {
	for header, want := range map[string]string{
		`goroutine 7 [select labels:{"user": "ann"}]:`:              "goroutine 7 [select]:",
		`goroutine 7 [select, 2 minutes] {user: ann}:`:              "goroutine 7 [select, 2 minutes]:",
		`goroutine 7 gp=0x1 m=nil [select] {a: "ann labels:{ ]:"}:`: "goroutine 7 gp=0x1 m=nil [select]:",
		`goroutine 7 [select] user=ann:`:                            "goroutine 7 [select]:",
		`goroutine 7 {user: ann} [select]:`:                         "goroutine 7 :",
		`goroutine 7 [chan send (leaked)]:`:                         "goroutine 7 [chan send (leaked)]:",
		`goroutine profile: total 7`:                                "goroutine profile: total 7",
	} {
		if got := string(shortenDump([]byte(header+"\n"), "")); got != want+"\n" {
			t.Errorf("%s\n got %swant %s", header, got, want)
		}
	}
}

// A service's own handler may answer with any form, whichever was asked for.
func TestCountedFormsLoseTheirLabels(t *testing.T) {
	var text, binary bytes.Buffer
	pprof.Do(t.Context(), pprof.Labels("token", "s3cr3t"), func(context.Context) {
		_ = pprof.Lookup("goroutine").WriteTo(&text, 1)
		_ = pprof.Lookup("goroutine").WriteTo(&binary, 0)
	})
	if got := string(shortenDump(text.Bytes(), "")); strings.Contains(got, "s3cr3t") || !strings.Contains(got, t.Name()) {
		t.Errorf("debug=1:\n%s", got)
	}
	p, err := profile.ParseData(shortenDump(binary.Bytes(), ""))
	if err != nil || strings.Contains(p.String(), "s3cr3t") || !strings.Contains(p.String(), t.Name()) {
		t.Errorf("protobuf: %v\n%v", err, p)
	}
}

func TestADumpInALogLosesItsLabelsAndNothingElse(t *testing.T) {
	for output, want := range map[string]string{
		`goroutine 7 [running labels:{"user": "ann"}]:`:                      "goroutine 7 [running]:",
		`web | goroutine 7 gp=0x1 m=nil [select, 2 minutes] {a: "ann}: ]"}:`: "web | goroutine 7 gp=0x1 m=nil [select, 2 minutes]:",
		`{"stack":"goroutine 7 [running] {user: ann}:\nmain.f()"}`:           `{"stack":"goroutine 7 [running]:\nmain.f()"}`,
		"goroutine profile: total 1\n# labels: {\"user\":\"ann\"}":           "goroutine profile: total 1\n# labels: {}",
		"goroutine 7 [of 9] sent {3} mails":                                  "goroutine 7 [of 9] sent {3} mails",
	} {
		if got := string(NewRedactor().Log(output + "\n").Text); got != want+"\n" {
			t.Errorf("%s\n got %swant %s", output, got, want)
		}
	}
}
