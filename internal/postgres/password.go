package postgres

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

// newPassword returns at least 26 letters and digits, holding 128 random bits.
func newPassword() string { return rand.Text() }

// verifier returns password as PostgreSQL stores it: a SCRAM secret (RFC 5802). It has one iteration,
// because every connection pays for each, and a random password gains nothing from more.
func verifier(password string) string {
	salt := make([]byte, 16)
	rand.Read(salt)
	salted := mac([]byte(password), string(salt)+"\x00\x00\x00\x01")
	stored := sha256.Sum256(mac(salted, "Client Key"))
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$1:%s$%s:%s", encode(salt), encode(stored[:]), encode(mac(salted, "Server Key")))
}

func mac(key []byte, message string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(message))
	return h.Sum(nil)
}
