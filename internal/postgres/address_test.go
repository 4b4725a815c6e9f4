package postgres

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRedact(t *testing.T) {
	const malformed = "(a malformed database URL)"
	for url, want := range map[string]string{
		"postgres://u:secret@db:5432/shop?sslmode=require":       "postgres://u@db:5432/shop?sslmode=require",
		" postgresql://u:se@cret@db/shop\r\n":                    "postgresql://u@db/shop",
		"postgres://db/shop?pass%77ord=secret&user=a@b":          "postgres://db/shop?user=a@b",
		"postgres:///shop?host=/run/postgresql&sslpassword=hush": "postgres:///shop?host=/run/postgresql",
		"postgres://u@a:1,b:2/shop":                              "postgres://u@a:1,b:2/shop",
		"postgres://u:123/secret@db/shop":                        malformed,
		"postgres://u:123?secret@db/shop":                        malformed,
		"postgres://u:123#secret@db/shop":                        malformed,
		"postgres://u:100%secret@db/shop":                        malformed,
		"postgres://db/shop?password=sec&ret":                    malformed,
		"host=db password=secret":                                malformed,
		"mysql://u:secret@db/shop":                               malformed,
	} {
		if got := Redact(url); got != want {
			t.Errorf("Redact(%q) = %q, want %q", url, got, want)
		}
	}
}

func TestEscapedPasswordsSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[ -~é]{1,12}`).Draw(t, "password")
		given := url.URL{Scheme: "postgres", User: url.UserPassword("u", password), Host: "db", Path: "/shop"}
		a, err := parseAddress(given.String())
		if err != nil {
			t.Fatal(err)
		}
		if config, err := a.inSchema("s").config(); err != nil || config.Password != password {
			t.Fatalf("config = %v, error = %v", config, err)
		}
	})
}

func FuzzUnescapedPasswordsStayHidden(f *testing.F) {
	for _, seed := range []string{"", "@", "/", "1/", "?", "1?a=", "#", "%", " ", "@h/", "@h?a=b&"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		if slices.ContainsFunc(mayHoldAt, func(key string) bool { return strings.Contains(start, key+"=") }) {
			return // as in postgres://u:1?user=s3cret@db/shop, which is a sound URL with no password
		}
		if got := Redact("postgres://u:" + start + "s3cret@db/shop"); strings.Contains(got, "s3cret@db") {
			t.Errorf("Redact gave %q", got)
		}
	})
}
