package observe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/evidence"
)

func TestMaskLiterals(t *testing.T) {
	for sql, want := range map[string]string{
		"select * from t1 where a = 'it''s' and b = 4.5e3 and c = $12": "select * from t1 where a = ? and b = ? and c = $12",
		`select E'a\'b', "col 2" from x`:                               `select ?, "col 2" from x`,
		"select $$a'b$$, $q$ $$ $q$, 1":                                "select ?, ?, ?",
		"/* user /* ann */ 's */ select -- mail\n 1":                   "select ?",
		"alter role r password 'cut off in the midd":                   "alter role r password ?",
		"select $x$cut off":                                            "select ?",
	} {
		if got := MaskLiterals(sql); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestNoLiteralSurvivesWhereverTheStatementIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := "Z" + rapid.StringMatching(`[Z'"\\$/*\- \n]{0,12}`).Draw(t, "value") + "Z"
		literal := rapid.SampledFrom([]string{
			"'" + strings.ReplaceAll(value, "'", "''") + "'",
			"e'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(value) + "'",
			"$tag$" + value + "$tag$",
		}).Draw(t, "literal")
		sql := fmt.Sprintf("update t set a = %s where b = %[1]s", literal)
		if masked := MaskLiterals(sql[:rapid.IntRange(0, len(sql)).Draw(t, "cut")]); strings.Contains(masked, "Z") {
			t.Fatal(masked)
		}
	})
}

func FuzzMaskLiterals(f *testing.F) {
	f.Add("select E'a\\'', $a$ b $a$, \"c\" /* d */ -- e")
	f.Fuzz(func(t *testing.T, sql string) {
		if masked := MaskLiterals(sql); len(masked) > len(sql) {
			t.Fatalf("%q grew to %q", sql, masked)
		}
	})
}

func TestRedactorMasksAndReportsSecrets(t *testing.T) {
	t.Setenv("SOME_SETTING", "value-from-the-environment")
	r := NewRedactor()
	r.Secret("TOKEN", "s3cr3t/token+0123456789")
	r.Secret("DB_PASSWORD", "postgres")
	r.HideSetting("Authorization", "Bearer LEAK-static")
	named := &evidence.Observation{Files: &evidence.Files{Names: []string{"session-s3cr3t/token+0123456789"}}}
	if r.Names(named); named.Files.Names[0] != "session-[secret TOKEN]" {
		t.Error(named.Files.Names)
	}
	log := r.Log("using postgres and value-from-the-environment\n" +
		"Cookie: session=abc\nAuthorization: Bearer eyJhbGciOi.x.y\n{\"api_key\":\"k-123\"} redis://ann:pw@cache\n" +
		"GET /?t=s3cr3t%2Ftoken%2B0123456789\n" +
		`map[X-Api-Key:[LEAK1]] redis://:LEAK2@cache private_key=LEAK3 "{\"password\":\"LEAK4\"}" bearer LEAK5678 LEAK-static`)
	for _, private := range []string{"LEAK", "from-the-environment", "session=abc", "eyJ", "k-123", "ann:pw", "s3cr3t"} {
		if strings.Contains(string(log.Text), private) {
			t.Errorf("%q is still in:\n%s", private, log.Text)
		}
	}
	// The word "postgres" is no leak until it stands as a password.
	if diff := cmp.Diff([]evidence.Secret{{Name: "TOKEN", Line: 5}}, log.Secrets); diff != "" {
		t.Error(diff)
	}
	if got := r.Log("dial postgres://app:postgres@db\n"); len(got.Secrets) != 1 || strings.Contains(string(got.Text), ":postgres@") {
		t.Errorf("%s: %v", got.Text, got.Secrets)
	}
}

func TestDumpsLoseTheirBuildPathsAndLabels(t *testing.T) {
	got := shortenDump([]byte(`goroutine 7 [select, 2 minutes labels:{"user": "ann"}]:
time.Sleep(0x1)
	/home/ann/sdk/go/src/runtime/time.go:363 +0x165
github.com/jackc/pgx/v5.(*Conn).Exec(...)
	/home/ann/go/pkg/mod/github.com/jackc/pgx/v5@v5.13.0/conn.go:4
shop/internal/api.Serve[...]({0x1, 0x2})
	/srv/shop/internal/api/serve.go:9 +0x1
main.run()
	/home/ann/main.go:3 +0x1
created by net/http.(*Server).Serve in goroutine 1
	/home/ann/sdk/go/src/net/http/server.go:3454 +0x485
`), "/srv/shop")
	want := `goroutine 7 [select, 2 minutes]:
time.Sleep(0x1)
	runtime/time.go:363 +0x165
github.com/jackc/pgx/v5.(*Conn).Exec(...)
	github.com/jackc/pgx/v5@v5.13.0/conn.go:4
shop/internal/api.Serve[...]({0x1, 0x2})
	internal/api/serve.go:9 +0x1
main.run()
	main.go:3 +0x1
created by net/http.(*Server).Serve in goroutine 1
	net/http/server.go:3454 +0x485
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
	if got := shortenPath("/home/ann/notes.txt"); strings.Contains(got, "ann") {
		t.Error(got)
	}
}

func TestAConversationSaysHowItEnded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hints":
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusCreated)
		case "/redirect":
			http.Redirect(w, r, "/hints", http.StatusFound)
		case "/drop":
			panic(http.ErrAbortHandler)
		case "/endless":
			for block := make([]byte, 1<<20); r.Context().Err() == nil; {
				_, _ = w.Write(block)
			}
		}
	}))
	defer server.Close()
	converse := func(ctx context.Context, path string) (evidence.Exchange, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
		c, err := Converse(req, Sending{})
		if err == nil {
			_, err = io.Copy(io.Discard, c)
		}
		return c.Close(err), err
	}
	for path, want := range map[string]string{"/hints": "201", "/redirect": "302", "/drop": "connection dropped"} {
		if got, _ := converse(t.Context(), path); got.Answer() != want {
			t.Errorf("%s: got %s, want %s", path, got.Answer(), want)
		}
	}
	if _, err := converse(t.Context(), "/endless"); !errors.Is(err, ErrResponseTooLarge) {
		t.Errorf("an endless reply: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if got, _ := converse(cancelled, "/hints"); got.Outcome != evidence.GaveUp {
		t.Errorf("cancelled: %s", got.Outcome)
	}
}
