package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Admin reads a service's diagnostic endpoints. It keeps its connection open,
// so that looking does not change the service's count of descriptors.
type Admin struct {
	client http.Client
}

// NewAdmin makes a client that uses no proxy and follows no redirect.
func NewAdmin() *Admin {
	return &Admin{http.Client{
		Transport:     &http.Transport{DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// StatusError is a reply other than 2xx.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprintf("it answered %d", int(e)) }

// Close drops the connection.
func (a *Admin) Close() { a.client.CloseIdleConnections() }

// Fetch returns the body of a 2xx reply.
func (a *Admin) Fetch(ctx context.Context, method, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper repeats the URL
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, StatusError(resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxResponseBytes+1))
	if len(body) > MaxResponseBytes {
		return nil, ErrResponseTooLarge
	}
	return body, err
}

// Stacks takes a goroutine dump from a net/http/pprof address, with its paths
// shortened; those under dir become relative to it.
func (a *Admin) Stacks(ctx context.Context, pprof, dir string) ([]byte, error) {
	u, err := url.Parse(pprof)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	base := strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/goroutine")
	if base == "" {
		base = "/debug/pprof"
	}
	query := u.Query()
	query.Set("debug", "2")
	u.Path, u.RawQuery = base+"/goroutine", query.Encode()
	text, err := a.Fetch(ctx, http.MethodGet, u.String())
	if err != nil {
		return nil, err
	}
	return shortenDump(text, dir), nil
}

// Counters reads the whole numbers of the "service" map at an expvar address.
func (a *Admin) Counters(ctx context.Context, address string) (*evidence.Counters, error) {
	body, err := a.Fetch(ctx, http.MethodGet, address)
	if err != nil {
		return nil, err
	}
	var vars struct {
		Service map[string]int64 `json:"service"`
	}
	err = json.Unmarshal(body, &vars)
	return &evidence.Counters{Values: vars.Service}, err
}
