package observe

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/diaglab/diaglab/internal/lazy"
)

// retryAfter reads the header of that name as seconds from now, rounded up.
func retryAfter(header http.Header, now time.Time) int {
	value := header.Get("Retry-After")
	seconds, _ := strconv.Atoi(value) // anything else counts as no header
	if date, err := http.ParseTime(value); err == nil {
		seconds = int(math.Ceil(date.Sub(now).Seconds()))
	}
	return max(seconds, 0)
}

// noneRemaining matches a header line in the common spellings: "X-RateLimit-Remaining: 0",
// "RateLimit: limit=5, remaining=0" and `RateLimit: "default";r=0;t=9`.
var noneRemaining = lazy.Regexp(`(?i)^(x-)?rate-?limit(-remaining[\w-]*: |: (.*[ ;,])?(r|remaining)=)0+(\.0+)?($|[ ;,])`)

func rateLimited(status int, header http.Header) bool {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return false
	}
	for name, values := range header {
		if noneRemaining().MatchString(name + ": " + strings.Join(values, ", ")) {
			return true
		}
	}
	return false
}
