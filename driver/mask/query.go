package mask

import (
	"net/url"
	"strings"
)

// Query masks the values in a declared request's query string. Placeholders stay, since they hold nothing yet.
func Query(path string) string {
	route, query, ok := strings.Cut(path, "?")
	if !ok {
		return path
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		value := pair[strings.IndexByte(pair, '=')+1:]
		if !isMask(value) {
			pairs[i] = strings.TrimSuffix(pair, value) + masked
		}
	}
	return route + "?" + strings.Join(pairs, "&")
}

// HideQuery treats the values in a declared request's query string as settings, since a service may log its requests.
func (m *Masker) HideQuery(path string) {
	_, query, _ := strings.Cut(path, "?")
	for pair := range strings.SplitSeq(query, "&") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "query", pair
		}
		if isMask(value) {
			continue
		}
		m.HideSetting(name, value)
		if decoded, err := url.QueryUnescape(value); err == nil {
			m.HideSetting(name, decoded)
		}
	}
}
