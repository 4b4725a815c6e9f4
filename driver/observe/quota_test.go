package observe

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 3e8, time.UTC)
	for value, want := range map[string]int{"7": 7, "Tue, 01 Jan 2030 00:00:02 GMT": 2, "Mon, 31 Dec 2029 00:00:00 GMT": 0, "soon": 0, "": 0} {
		if got := retryAfter(http.Header{"Retry-After": {value}}, now); got != want {
			t.Errorf("%q gives %d, want %d", value, got, want)
		}
	}
}

func TestARateLimitIsKnownByAnEmptyQuota(t *testing.T) {
	for line, want := range map[string]bool{
		"X-RateLimit-Remaining: 0": true, "RateLimit-Remaining: 0": true, "X-Rate-Limit-Remaining: 0": true, "X-RateLimit-Remaining-Minute: 0": true,
		"RateLimit: limit=5, remaining=0, reset=9": true, `RateLimit: "default";r=0;t=9`: true,
		"X-RateLimit-Remaining: 10": false, "X-RateLimit-Reset: 0": false, "RateLimit: remaining=3, reset=0": false, `RateLimit: "default";r=50;t=0`: false,
	} {
		name, value, _ := strings.Cut(line, ": ")
		header := http.Header{name: {value}}
		if rateLimited(http.StatusTooManyRequests, header) != want || rateLimited(http.StatusOK, header) {
			t.Errorf("%s: want %t with a 429, and false with a 200", line, want)
		}
	}
}
