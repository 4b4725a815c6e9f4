package undo

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

// MaxWrites is the most writes from which a state is read.
const MaxWrites = 2000

// ErrTooManyWrites is returned for a state past MaxWrites.
var ErrTooManyWrites = fmt.Errorf("more than %d writes to rows", MaxWrites)

// TimeIsSet stands for any time near the present in Change.Columns.
const TimeIsSet = "set"

// keyTable matches the usual names for a table of idempotency keys.
var keyTable = lazy.Regexp(`(?i)idempot|dedup|claim|key`)

// noAmount matches the usual names for a number that says how a piece of work has gone.
var noAmount = lazy.Regexp(`(?i)version|revision|lock|seq|attempt|tries|retry|fail|error|status|state|code|phase|step|delay|backoff|fenc`)

// Reading says how rows become a state.
type Reading struct {
	Salt string
	// Keys are the values of ${KEY} in this trial.
	Keys []string
	// Ignores is asked about a table, with an empty column, and about each of its columns.
	Ignores func(table, column string) bool
}

// A row has the values of one entry. NULL is nil.
type row struct {
	*table
	values []*string
}

// State tells how the committed rows differ from the starting state.
func (l *Log) State(ctx context.Context, r Reading) (evidence.State, error) {
	logged, _ := l.conn.Query(ctx, fmt.Sprintf("select %s from %s limit %d", entryColumns, l.name, 2*MaxWrites+1))
	entries, err := pgx.CollectRows(logged, pgx.RowToStructByPos[entry])
	if len(entries) > 2*MaxWrites {
		return nil, ErrTooManyWrites
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return r.Ignores(e.Table, "") })
	writes := map[string]int{}
	for _, e := range entries {
		if e.Sign > 0 && !e.Ours {
			writes[r.identity(l.row(e))]++
		}
	}
	var rows, removed []row
	state, left := evidence.State{}, map[string][]row{}
	for _, e := range net(entries) {
		now := l.row(e)
		id := r.identity(now)
		if e.Sign < 0 {
			removed, left[id] = append(removed, now), append(left[id], now)
			continue
		}
		c := evidence.Change{Table: e.Table, Operation: evidence.Added, Columns: r.digests(now), Writes: writes[id]}
		if len(left[id]) > 0 {
			was := r.digests(left[id][0])
			maps.DeleteFunc(c.Columns, func(name, digest string) bool {
				return was[name] == digest || digest == TimeIsSet && was[name] != "null"
			})
			if c.Operation, c.Row, left[id] = evidence.Changed, id, left[id][1:]; len(c.Columns) == 0 {
				continue
			}
		} else {
			c.Keyed, c.Claim = r.holdsKey(now)
		}
		c.Amounts = now.amounts(c.Columns)
		state, rows = append(state, c), append(rows, now)
	}
	link(state, rows)
	for _, was := range removed {
		if id := r.identity(was); len(left[id]) > 0 {
			state, left[id] = append(state, evidence.Change{Table: was.Name, Operation: evidence.Removed, Row: id}), left[id][1:]
		}
	}
	return state, err
}

func (l *Log) row(e entry) row {
	r := row{table: l.tables[e.Table]}
	r.values = make([]*string, len(r.Columns))
	scanner := pgtype.NewCompositeTextScanner(nil, []byte(e.Content))
	for i := 0; i < len(r.values) && scanner.Next(); i++ {
		if value := scanner.Bytes(); value != nil {
			r.values[i] = new(string(value))
		}
	}
	return r
}

// identity goes by the primary key or, in a table without one, by all that is compared.
func (r Reading) identity(of row) string {
	var key []string
	for i, c := range of.Columns {
		if c.Key {
			key = append(key, *of.values[i])
		}
	}
	if key == nil {
		return r.hash(fmt.Sprint(of.Name, r.digests(of)))
	}
	return r.hash(fmt.Sprintf("%s %q", of.Name, key))
}

func (r Reading) digests(of row) map[string]string {
	digests := map[string]string{}
	for i, c := range of.Columns {
		switch value := of.values[i]; {
		case r.Ignores(of.Name, c.Name):
		case value == nil:
			digests[c.Name] = "null"
		case c.Time && !isNear(*value):
			digests[c.Name] = r.hash(*value)
		case c.Time, c.Number && r.stableText(c, *value) == observe.TimeMark:
			digests[c.Name] = TimeIsSet
		case strings.HasPrefix(c.Type, "json") || strings.HasSuffix(c.Type, "[]"):
			digests[c.Name] = r.hash(fmt.Sprint(strings.Count(*value, ","), len(*value) > len("[]")))[:4] + "/" + r.hash(r.stableText(c, *value))
		default:
			digests[c.Name] = r.hash(c.Name + " " + r.stableText(c, *value))
		}
	}
	return digests
}

// isNear tells a stamp, which says when something happened, from a time that is data, such as the end of a subscription.
func isNear(value string) bool {
	day, err := time.Parse(time.DateOnly, value[:min(len(value), len(time.DateOnly))])
	return err == nil && time.Since(day).Abs() < 48*time.Hour
}

func (r Reading) stableText(c column, text string) string {
	if c.Type == "json" {
		var document any // Whatever it holds, encoding it again sorts its keys.
		decoder := json.NewDecoder(strings.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&document) == nil {
			sorted, _ := json.Marshal(document)
			text = string(sorted)
		}
	}
	for _, key := range r.Keys {
		text = strings.ReplaceAll(text, key, "${KEY}")
	}
	return observe.WithoutTimes(text, time.Now())
}

func (r Reading) hash(text string) string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(r.Salt+text)))
}

// amounts picks from some columns those that hold a quantity, such as a balance.
func (t *table) amounts(among map[string]string) (names []string) {
	for _, c := range t.Columns {
		if digest := among[c.Name]; digest != "" && digest != TimeIsSet && c.Number && !c.Key && c.Target.Table == "" && !noAmount().MatchString(c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// holdsKey reports whether a row has one of the keys, and whether it looks like a mere claim on it.
func (r Reading) holdsKey(of row) (holds, claims bool) {
	for i, value := range of.values {
		if value != nil && slices.ContainsFunc(r.Keys, func(key string) bool { return strings.Contains(*value, key) }) {
			holds, claims = true, claims || of.Columns[i].Key || keyTable().MatchString(of.Name)
		}
	}
	return holds, claims
}

// link follows the foreign keys that lead to added rows. A row that others build on is more than a claim.
func link(state evidence.State, rows []row) {
	type cell struct{ table, column, value string }
	added := map[cell]int{}
	for i, r := range rows {
		for j, value := range r.values {
			if value != nil && state[i].Operation == evidence.Added {
				added[cell{r.Root, r.Columns[j].Name, *value}] = i
			}
		}
	}
	for i, r := range rows {
		for j, c := range r.Columns {
			if r.values[j] == nil || state[i].Columns[c.Name] == "" {
				continue
			}
			if to, found := added[cell{c.Target.Table, c.Target.Column, *r.values[j]}]; found {
				if state[i].References == nil {
					state[i].References = map[string]int{}
				}
				state[i].References[c.Name], state[to].Claim = to, state[to].Claim && keyTable().MatchString(state[to].Table)
			}
		}
	}
}
