package postgres

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// An address is a connection URL. Its query is edited as text: to libpq, unlike net/url, "+" is no space.
type address struct{ url url.URL }

// parseAddress never quotes its input, since in a malformed URL any part may be the password.
func parseAddress(text string) (address, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		return address{}, errors.New("the database URL must look like postgres://user:password@host:5432/database")
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") || passwordSpills(u) {
		return address{}, errors.New("the database URL is malformed: check its port, and percent-encode any / ? # @ & % or space in its password")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	return address{*u}, nil
}

// passwordSpills reports whether an unescaped "/", "?" or "&" seems to have ended the password early.
func passwordSpills(u *url.URL) bool {
	if strings.Contains(u.EscapedPath(), "@") {
		return true
	}
	return slices.ContainsFunc(address{*u}.pairs(), func(pair string) bool {
		key, value, isPair := strings.Cut(pair, "=")
		return !isPair || strings.Contains(key, "@") || strings.Contains(value, "@") && !slices.Contains(mayHoldAt, key)
	})
}

var mayHoldAt = []string{"user", "password", "sslpassword", "host", "options", "application_name", "sslcert", "sslkey", "sslrootcert"}

// CheckURL reports what is wrong with the form of a database URL, without connecting. An empty one is fine.
func CheckURL(url string) error {
	if url == "" {
		return nil
	}
	_, err := parseAddress(url)
	return err
}

// Redact returns a database URL without its passwords, fit to print. A client that is given it asks for them.
func Redact(text string) string {
	a, err := parseAddress(text)
	if err != nil {
		return "(a malformed database URL)"
	}
	a = a.without("password").without("sslpassword")
	if a.url.User != nil {
		a.url.User = url.User(a.url.User.Username())
	}
	return a.String()
}

func (a address) String() string { return a.url.String() }

func (a address) pairs() []string {
	return strings.FieldsFunc(a.url.RawQuery, func(r rune) bool { return r == '&' })
}

func decodePair(pair string) (key, value string) {
	key, value, _ = strings.Cut(pair, "=")
	key, _ = url.PathUnescape(key)
	value, _ = url.PathUnescape(value)
	return strings.TrimSpace(key), value
}

func (a address) get(key string) (value string) {
	for _, pair := range a.pairs() {
		if k, v := decodePair(pair); k == key {
			value = v
		}
	}
	return value
}

func (a address) without(key string) address {
	a.url.RawQuery = strings.Join(slices.DeleteFunc(a.pairs(), func(pair string) bool {
		k, _ := decodePair(pair)
		return k == key
	}), "&")
	return a
}

func (a address) with(key, value string) address {
	pair := key + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	a.url.RawQuery = strings.Join(append(a.without(key).pairs(), pair), "&")
	return a
}

// inSchema sets the search path through "options", the one way that both pgx and psql accept.
func (a address) inSchema(name string) address {
	options := strings.TrimSpace(a.get("options") + " -csearch_path=" + name)
	return a.without("search_path").with("options", options).with("application_name", name)
}

func (a address) inDatabase(name string) address {
	a.url.Path, a.url.RawPath = "/"+name, ""
	return a.without("dbname").without("database").without("search_path")
}

func (a address) config() (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(a.with("passfile", os.DevNull).String())
	if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bad.ConnString = ""
		return nil, fmt.Errorf("the database URL is not valid: %s", strings.TrimPrefix(bad.Error(), "cannot parse ``: "))
	}
	return config, err
}
