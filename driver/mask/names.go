package mask

import (
	"slices"
	"strings"
)

var (
	// A word that ends in one of these names a secret, as in PGPASSWORD.
	secretWords = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "credentials", "cookie", "cookies",
		"authorization", "apikey", "accesskey", "secretkey", "privatekey", "sessionid",
	}
	// These name a secret only after another word, as in DB_PASS.
	qualifiedWords = []string{"key", "pass", "pwd", "auth"}
	// These name a secret when assigned, but not before a colon, where they are mostly prose.
	assignedWords = []string{"pass", "pwd", "auth", "jwt", "signature"}
	// These name a secret in a URL, if the value is long.
	queryWords = []string{"key", "sig", "code"}

	harmlessKeys = []string{"cache", "foreign", "idempotency", "partition", "primary", "public", "routing", "sort"}
	// A name that ends in one of these tells about a secret, as token_count does.
	descriptions = []string{
		"at", "count", "enabled", "endpoint", "expiry", "expires", "file", "in", "len", "length", "ms", "name",
		"path", "required", "seconds", "ttl", "type",
	}
)

// namesSecret reports whether a label, a variable or a header is named as a secret is.
func namesSecret(name string) bool {
	var buffer [8]string
	words := appendWords(buffer[:0], name)
	last := len(words) - 1
	switch {
	case last < 0, isOneOf(words[last], descriptions):
		return false
	case last > 0 && isOneOf(words[last], qualifiedWords) && !isOneOf(words[last-1], harmlessKeys):
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		for word != "" && isDigit(word[len(word)-1]) {
			word = word[:len(word)-1]
		}
		return slices.ContainsFunc(secretWords, func(secret string) bool { return hasSuffixFold(word, secret) })
	})
}

// appendWords splits a name at punctuation, and where a capital follows a small letter.
func appendWords(words []string, name string) []string {
	start := 0
	for i := 0; i <= len(name); i++ {
		gap := i == len(name) || !isAlphanumeric(name[i])
		if (gap || i > 0 && isUpper(name[i]) && !isUpper(name[i-1])) && i > start {
			words, start = append(words, name[start:i]), i
		}
		if gap {
			start = i + 1
		}
	}
	return words
}

func isOneOf(word string, list []string) bool {
	return slices.ContainsFunc(list, func(w string) bool { return len(w) == len(word) && strings.EqualFold(w, word) })
}

// hasSuffixFold takes a suffix of small letters. Its last one rules out most words cheaply.
func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && s[len(s)-1]|0x20 == suffix[len(suffix)-1] && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}
