package undo

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence"
)

func TestStateFollowsReferencesAndKeys(t *testing.T) {
	d := newDatabase(t, `create table idempotency (token text);
		create table orders (id int primary key, token text) partition by list (id);
		create table one partition of orders for values in (1); create table rest partition of orders default;
		create table payments (id text primary key);
		create table lines (id int primary key, ord int references orders, payment text references payments);
		insert into orders values (1, ''); insert into lines values (1, 1)`)
	d.run(t, `insert into idempotency values ('k-1'); insert into orders values (2, 'for k-1'); insert into payments values ('k-1'), ('k-2');
		insert into lines values (2, 2, 'k-1'), (3, 1, null); update lines set ord = 1 where id = 1; update lines set ord = 2 where id = 1`)
	var got strings.Builder
	for _, c := range d.state(t, "k-1", "k-2") {
		fmt.Fprintln(&got, c.Table, c.Operation, c.References, c.Writes, c.Keyed, c.Claim)
	}
	same(t, "table, operation, references, writes, keyed and claim", got.String(), `idempotency added map[] 1 true true
rest added map[] 1 true false
payments added map[] 1 true false
payments added map[] 1 true true
lines added map[ord:1 payment:2] 1 true false
lines added map[] 1 false false
lines changed map[ord:1] 2 false false
`)
}

func TestWhatStatesAreTheSame(t *testing.T) {
	d := newDatabase(t, "create table t (a text, j json, at timestamptz, ignored int); create table ignored (a int)")
	stateOf := func(values, key string) evidence.State {
		defer d.reset(t)
		d.run(t, "insert into t values "+values)
		return d.state(t, key)
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"('secret k-1')", "('secret k-2')", true},
		{"('secret')", "('other')", false},
		{"('')", "(null)", false},
		{"('at 2020-01-01T10:00:00Z')", "('at 2021-02-02T11:00:00Z')", true},
		{`('', '{"a": 1, "b": 2}')`, `('', '{"b":2,"a":1}')`, true},
		{`('', '9007199254740992')`, `('', '9007199254740993')`, false},
		{"('', null, now())", "('', null, now() - interval '1 hour')", true},
		{"('', null, '2020-01-02')", "('', null, '2020-01-01')", false},
		{"('', null, now())", "('', null, null)", false},
		{"('', null, null, 1)", "('', null, null, 2); insert into ignored values (1)", true},
	} {
		a, b := stateOf(c.a, "k-1"), stateOf(c.b, "k-2")
		if a.Same(b) != c.same || strings.Contains(fmt.Sprintf("%#v", a), "secret") {
			t.Errorf("%s gives %#v, and %s gives %#v", c.a, a, c.b, b)
		}
	}
}

func TestTooManyWritesCanStillBeUndone(t *testing.T) {
	d := newDatabase(t, "create table t (id int primary key)")
	d.run(t, fmt.Sprintf("insert into t select generate_series(0, %d)", 2*MaxWrites))
	if _, err := d.State(t.Context(), Reading{}); !errors.Is(err, ErrTooManyWrites) {
		t.Errorf("the error is %v", err)
	}
	d.reset(t)
}
