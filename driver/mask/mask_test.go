package mask

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// labelled maps a line to its masked form.
var labelled = map[string]string{
	`{'password': 'zz1', 'user': 'ann'}`:                               `{'password': '[masked]', 'user': 'ann'}`,
	`{'api_key': b'zz2'}`:                                              `{'api_key': b'[masked]'}`,
	`{'Cookie': 'sid=zz3; b=zz'}`:                                      `{'Cookie': '[masked]'}`,
	`{"password"=>"zz4"}`:                                              `{"password"=>"[masked]"}`,
	`{"password": "two \" zz5","n":1}`:                                 `{"password": "[masked]","n":1}`,
	`msg="{\"token\":\"zz\"}"`:                                         `msg="{\"token\":\"[masked]\"}"`,
	"\x1b[36mpassword\x1b[0m=zz6":                                      `password=[masked]`,
	`run --password zz7 --verbose`:                                     `run --password [masked] --verbose`,
	`["--api-key", "zz"]`:                                              `["--api-key", "[masked]"]`,
	`  secretKey: two zz8`:                                             `  secretKey: [masked]`,
	`SECRET_KEY_BASE=zz9 PORT=1`:                                       `SECRET_KEY_BASE=[masked] PORT=1`,
	`got Password:  zz10 today`:                                        `got Password:  [masked] today`,
	`> Authorization: Token zz11`:                                      `> Authorization: [masked]`,
	`Set-Cookie: a=zz; b=zz`:                                           `Set-Cookie: [masked]`,
	`map[X-Api-Key:[zz] Accept:[*/*]]`:                                 `map[X-Api-Key:[[masked]] Accept:[*/*]]`,
	`{User:ann DBPassword:zz}`:                                         `{User:ann DBPassword:[masked]}`,
	`<password>two zz</password>`:                                      `<password>[masked]</password>`,
	`Server=db;Pwd=z,z;Port=1`:                                         `Server=db;Pwd=[masked];Port=1`,
	`GET /a?sig=zz345678&page=2 200`:                                   `GET /a?sig=[masked]&page=2 200`,
	`postgres://u:a@zz/12@h/db`:                                        `postgres://[masked]@h/db`,
	`redis://:zz@cache`:                                                `redis://[masked]@cache`,
	`https://zz0123456789abcdefghij@git/x`:                             `https://[masked]@git/x`,
	`sent bearer zz345678`:                                             `sent bearer [masked]`,
	`saw eyJhbGciOiJub25lIn0.e30.zz`:                                   `saw [masked]`,
	`at password=a[secret T]zz`:                                        `at password=[masked]`,
	"-----BEGIN PRIVATE KEY-----\nzz\n-----END PRIVATE KEY-----\nnext": "[masked]\n\n\nnext",
	"-----BEGIN PRIVATE KEY-----\nzz0123456789abcdef\nit was cut":      "[masked]\n\nit was cut",
}

var ordinary = []string{
	`time=2027-01-02T05:59:28.895Z level=INFO msg="write ended" key=key-1 id=1 error=<nil>`,
	`max_tokens=100 token_count=5 tokenizer=bpe token_type=bearer password_file=/run/pw secretName=db`,
	`cache_key=user:1 Idempotency-Key: 7 monkey=1 sig=terminated code=200 auth=true token= user=ann`,
	`method=POST path="/orders?key=key-1"`,
	`--- PASS: TestToken (0.00s)`,
	`auth: user signed in with Basic authentication`,
	`FATAL: password authentication failed for user "app"`,
	`GET http://localhost:8080/users/ann@example.com http://[::1]:80/a@b ssh://git@host/x`,
	`app::token::refresh if token == nil`,
	`run --no-password --verbose`,
	`Authorization: Bearer [secret TOKEN]`,
	`GET /slow?token=${TOKEN}&password=[masked] postgres://[user]:[secret DB_PASSWORD]@db {"token":"[secret T]"}`,
}

func TestLabelledValuesAreMasked(t *testing.T) {
	for line, want := range labelled {
		if got := Labelled(line); got != want || Labelled(got) != got {
			t.Errorf("%s\n  got %s\n then %s\n want %s", line, got, Labelled(got), want)
		}
	}
}

func TestOrdinaryLinesStay(t *testing.T) {
	for _, line := range ordinary {
		if got := Labelled(line); got != line {
			t.Errorf("%s\nbecame %s", line, got)
		}
	}
}

func TestASecretIsMaskedAndReportedInAnyEncoding(t *testing.T) {
	asJSON := func(s string) string {
		text, _ := json.Marshal(s)
		return string(text)
	}
	encoders := map[string]func(string) string{
		"raw": func(s string) string { return s }, "query": url.QueryEscape, "path": url.PathEscape,
		"%20":         func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") },
		"query twice": func(s string) string { return url.QueryEscape(url.PathEscape(s)) },
		"JSON":        asJSON, "JSON twice": func(s string) string { return asJSON(asJSON(s)) },
		"ASCII": strconv.QuoteToASCII, "HTML": html.EscapeString, "hex": func(s string) string { return fmt.Sprintf("%x", s) },
	}
	for _, before := range []string{"", "a:", "ann:"} {
		encoders["base64 after "+before] = func(s string) string { return base64.StdEncoding.EncodeToString([]byte(before + s + "!")) }
		encoders["URL base64 after "+before] = func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(before + s)) }
	}
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune(`abcXYZ019 /+&<>"'\%=~é€`)
	for range 100 {
		secret := make([]rune, 16+random.IntN(16))
		for i := range secret {
			secret[i] = alphabet[random.IntN(len(alphabet))]
		}
		var m Masker
		m.Secret("T", string(secret))
		for name, encode := range encoders {
			output := "first\n( " + encode(string(secret)) + " )"
			// Base64 leaves a few characters of the neighbours.
			if got := m.Text(output); !strings.Contains(got, "[secret T]") || len(got) > len("first\n( [secret T] )")+11 {
				t.Fatalf("%s of %q: %s", name, string(secret), got)
			}
			if got := m.Leaks(output); !slices.Equal(got, []Leak{{"T", 2}}) {
				t.Fatalf("%s of %q: %v", name, string(secret), got)
			}
		}
	}
}

func TestEachLineOfASecretIsMasked(t *testing.T) {
	var m Masker
	m.HideSetting("SIGNING_KEY", "first-line-of-the-key\nsecond-line-of-the-key")
	if got := m.Text("app | second-line-of-the-key"); got != "app | ${SIGNING_KEY}" {
		t.Error(got)
	}
}

func TestAnErrorLosesItsCredentialsAndKeepsItsPathsAndCause(t *testing.T) {
	var m Masker
	m.Hide("/srv/shop", ".")
	m.HideSetting("Authorization", "Bearer made-up-1234")
	err := m.Error(fmt.Errorf("/srv/shop/app made-up-1234: %w", context.Canceled))
	if err.Error() != "/srv/shop/app ${Authorization}: context canceled" || !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestAQueryKeepsItsNamesAndPlaceholders(t *testing.T) {
	const path = "/a?t=made%20up%201&k=${KEY}&mixed=x${KEY}&empty=&bare"
	if got := Query(path); got != "/a?t=[masked]&k=${KEY}&mixed=[masked]&empty=&[masked]" {
		t.Error(got)
	}
	var m Masker
	m.HideQuery(path)
	if got := m.Text("made%20up%201, made up 1, ${KEY}"); got != "${t}, ${t}, ${KEY}" {
		t.Error(got)
	}
}

// The bound is far above the usual time, and far below that of a search that starts over at each word.
func TestLongOutputIsMaskedInLinearTime(t *testing.T) {
	for _, piece := range []string{ordinary[0] + "\n", "token=a&", "a://", "token:[", "token=${", `-a "`, "Bearer ", "cookie: ]"} {
		began := time.Now()
		Labelled(strings.Repeat(piece, 1<<20/len(piece)))
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("1 MiB of %q took %s", piece, took)
		}
	}
}

func FuzzMasking(f *testing.F) {
	for line := range labelled {
		f.Add(line, "made up/1")
	}
	f.Fuzz(func(t *testing.T, text, secret string) {
		if got := Labelled(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q, with other lines", text, got)
		}
		var m Masker
		secret = "zz" + secret + "0123456789"
		m.Secret("T", secret)
		if got := m.Known(secret + text); strings.HasPrefix(got, secret) {
			t.Errorf("%q is still in %q", secret, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	var m Masker
	m.Secret("TOKEN", "made up/0123456789")
	log := strings.Repeat(ordinary[0]+"\n"+ordinary[0]+" token=abc\n", 1<<15)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		m.Text(log)
	}
}
