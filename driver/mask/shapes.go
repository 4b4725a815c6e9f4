package mask

import (
	"slices"
	"strings"
	"unicode"

	"github.com/diaglab/diaglab/internal/lazy"
)

// tokenPrefixes start a JWT, and the tokens of GitHub, GitLab, Slack, Stripe, OpenAI, AWS, Google, npm and PyPI.
var tokenPrefixes = []string{
	"eyJ", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-",
	"sk_live_", "sk_test_", "rk_live_", "sk-", "AKIA", "AIza", "npm_", "pypi-",
}

const shortestToken = 20

func isIssuedToken(word string) bool {
	return len(word) >= shortestToken &&
		slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) &&
		strings.ContainsFunc(word, unicode.IsUpper)
}

// schemeTokenLength measures what follows "Bearer" or "Basic", unless it is a plain word or the next field.
func schemeTokenLength(s string) int {
	n := 0
	for n < len(s) && (isWordByte(s[n]) || strings.IndexByte(".~+/=-", s[n]) >= 0) {
		n++
	}
	if strings.Contains(strings.TrimRight(s[:n], "="), "=") || n < distinctiveLength || n < shortestToken && strings.TrimFunc(strings.TrimRight(s[1:n], "."), unicode.IsLower) == "" {
		return 0
	}
	return n
}

// longestUserInfo keeps the search for the @ short in a text with no spaces.
const longestUserInfo = 1024

// userInfo gives the bounds of the credentials in a URL, from after its "://". A careless
// password may have an @ or a slash, so they go up to the last @.
func userInfo(s string) (from, to int) {
	s = s[:min(len(s), longestUserInfo)]
	for i := 0; i < len(s) && s[i] > ' ' && s[i] != '"' && !strings.HasPrefix(s[i:], "://"); i += max(1, maskLength(s[i:])) {
		if s[i] == '@' {
			to = i
		}
	}
	user, password, paired := strings.Cut(s[:to], ":")
	afterPort := strings.TrimLeft(password, "0123456789")
	switch {
	case strings.ContainsAny(user, "/?"), !paired && len(user) < shortestToken:
		return 0, 0
	case afterPort != password && strings.IndexAny(afterPort, "/?") == 0, strings.HasPrefix(user, "[") && !strings.HasSuffix(user, "]"):
		return 0, 0 // the colon is a port's, or an IPv6 address's
	case paired && password != "" && isMask(password):
		return len(user) + 1, to
	}
	return 0, to
}

// A key whose end is missing goes on for as long as the text looks like one.
var privateKey = lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.*?)-----END [A-Z ]*-----|(?:(?:\s|\\+[rn])*[A-Za-z0-9+/=]{16,})*)`)

// withoutPrivateKeys keeps the number of lines, since findings cite them.
func withoutPrivateKeys(s string) string {
	if !strings.Contains(s, "PRIVATE KEY") {
		return s
	}
	return privateKey().ReplaceAllStringFunc(s, func(key string) string { return masked + strings.Repeat("\n", strings.Count(key, "\n")) })
}
