// Package disguise hides which of the lab's scenarios is running: it renames the
// lab's symbols, routes, tables and columns, and adds harmless background activity.
// The same seed always gives the same disguise.
package disguise

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
)

// Disguise is one set of false names. Its zero value keeps the real ones.
type Disguise uint64

// Names are the words by which a service is known from outside.
type Names struct {
	Service string
	// These are paths.
	Health, Ready, Slow, Write, Stream, Traffic, Items, Price, Notify string
	Table                                                             string

	disguise Disguise
}

// Names gives the service's name, routes and table.
func (d Disguise) Names() Names {
	table := d.choose("table", "orders", "bookings", "payments", "shipments", "tickets", "invoices", "transfers", "claims")
	api := d.choose("api", "", "/api", "/v1", "/v2", "/api/v1")
	return Names{
		Service: d.choose("service", "shop", "harbour", "meridian", "larkspur", "tollgate", "juniper", "wharf", "quarry", "lantern", "orchard"),
		Health:  d.choose("health", "/healthz", "/health", "/livez", "/ping", "/status"),
		Ready:   d.choose("ready", "/readyz", "/ready", "/health/ready"),
		Slow:    api + d.choose("slow", "/report", "/summary", "/forecast", "/statement", "/digest", "/overview"),
		Write:   api + "/" + table,
		Stream:  api + d.choose("stream", "/export", "/feed", "/events", "/changes", "/download", "/archive"),
		Traffic: api + d.choose("traffic", "/catalog", "/listings", "/offers", "/menu", "/rates"),
		Items:   api + d.choose("items", "/items", "/entries", "/records", "/results"),
		Price:   d.choose("price", "/price", "/quote", "/tariff", "/lookup"),
		Notify:  d.choose("notify", "/notify", "/mail", "/dispatch", "/announce"),
		Table:   table,

		disguise: d,
	}
}

// vocabulary has the other words for the lab's further tables, its columns and its listed requests. No word stands twice.
var vocabulary = map[string][]string{
	"stock":        {"inventory", "shelves", "supplies", "holdings"},
	"deliveries":   {"arrivals", "consignments", "intakes", "crates"},
	"request_keys": {"submissions", "tokens", "seen", "attempts"},
	"outbox":       {"messages", "notices", "letters", "signals"},
	"rota":         {"roster", "crew", "wardens", "stewards"},
	"accounts":     {"wallets", "budgets", "funds", "purses"},

	"units":   {"pieces", "quantity", "packs", "pallets"},
	"cost":    {"charge", "fee", "outlay"},
	"on_call": {"on_duty", "present", "active"},
	"balance": {"credit", "total", "cents"},

	"buy":     {"book", "submit", "checkout", "enter"},
	"restock": {"refill", "receive", "replenish", "unload"},
	"sell":    {"take", "pick", "issue", "dispense"},
	"leave":   {"depart", "retire", "withdraw"},
	"pay":     {"move", "remit", "send", "wire"},
}

var word = regexp.MustCompile(`\w+`)

// Rename puts this disguise's words for the lab's own in a statement, a path or a request's name.
func (n Names) Rename(text string) string {
	if n.disguise == 0 {
		return text
	}
	return word.ReplaceAllStringFunc(text, func(own string) string {
		if own == "orders" {
			return n.Table
		}
		if others := vocabulary[own]; others != nil {
			return n.disguise.choose("word "+own, others...)
		}
		return own
	})
}

// choose picks the first option for the zero Disguise.
func (d Disguise) choose(topic string, options ...string) string {
	if d == 0 {
		return options[0]
	}
	return options[d.number(topic, len(options))]
}

// number is below n. A hash keeps the seed from showing in the names.
func (d Disguise) number(topic string, n int) int {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", d, topic))
	return int(binary.BigEndian.Uint32(sum[:])>>1) % n
}
