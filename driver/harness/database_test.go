package harness

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

const ordersSchema = `
	create table used_keys (key uuid);
	create table "Orders" (key text, qty int, price money, note jsonb, made timestamptz, made_ms bigint);
	create table wider_but_empty (a int, b int, c int, d int, e int, f int, g int);`

func withOrders(t *testing.T, write target.Write) *Harness {
	t.Helper()
	described := testTarget()
	described.Database, described.Schema, described.Write = target.OwnDatabase, ordersSchema, &write
	h := newHarness(t, described)
	if h.Err() != nil {
		t.Fatal(h.Err())
	}
	return h
}

// order stores one order, in place of any earlier one, with times that differ on each call.
func order(t *testing.T, h *Harness, key, qty int) {
	t.Helper()
	_, err := h.DB.observer.Exec(t.Context(), fmt.Sprintf(`
		insert into used_keys values ('%s');
		delete from "Orders" where key = '%[1]s';
		insert into "Orders" values ('%[1]s', %d, 5, jsonb_build_object('for', '%[1]s', 'at', now()), now(),
			extract(epoch from now()) * 1000 + random() * 1e6)`, h.keys[key-1], qty))
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowsAreComparedWithoutTheirTimesAndColumnsWithoutTheirKeys(t *testing.T) {
	h := withOrders(t, target.Write{Table: `"Orders"`, Rows: `select * from "Orders" where key = $1`})
	rows := func(key, qty int) *evidence.Rows {
		order(t, h, key, qty)
		return h.DB.Rows(key).Rows
	}
	first, again, changed, other := rows(1, 1), rows(1, 1), rows(1, 2), rows(8, 1)
	if !first.Same(again) || first.Same(changed) || !slices.EqualFunc(first.Columns, other.Columns, func(a, b evidence.Column) bool { return a.Digest == b.Digest }) {
		t.Fatalf("first %+v\nagain %+v\nchanged %+v\nother key %+v", first, again, changed, other)
	}
	var got []string
	for i, c := range first.Columns {
		got = append(got, fmt.Sprintf("%s number=%t changed=%t time=%t", c.Name, c.Number, c.Digest != changed.Columns[i].Digest, c.Exact != changed.Columns[i].Exact))
	}
	want := []string{
		"key number=false changed=false time=false", "qty number=true changed=true time=false", "price number=true changed=false time=false",
		"note number=false changed=false time=true", "made number=false changed=false time=true", "made_ms number=true changed=false time=true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the columns are %q", got)
	}
}

func TestLocateFillsInWhatTheTargetLeavesOut(t *testing.T) {
	for name, c := range map[string]struct {
		write   target.Write
		table   string
		columns int
	}{
		"both":      {target.Write{}, `"Orders"`, 6},
		"the rows":  {target.Write{Table: "used_keys"}, "used_keys", 1},
		"the table": {target.Write{Rows: `select qty, price from "Orders" where key = $1`}, `"Orders"`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			h := withOrders(t, c.write)
			order(t, h, 8, 1)
			before := h.DB.Located()
			if h.DB.Locate(8); before || !h.DB.Located() || h.DB.table != c.table {
				t.Fatalf("it found %q (%v)", h.DB.table, h.Err())
			}
			order(t, h, 1, 1)
			h.DB.Hold()
			if rows := h.DB.Rows(1).Rows; h.Err() != nil || rows.Count != 1 || len(rows.Columns) != c.columns {
				t.Errorf("%+v, %v", rows, h.Err())
			}
		})
	}
}

func TestLocateSaysWhatToGiveIfTheKeyIsStoredNowhere(t *testing.T) {
	h := withOrders(t, target.Write{Timeout: 20 * time.Millisecond})
	order(t, h, 1, 1)
	h.DB.Locate(8)
	wantError(t, h, "give write.table and write.rows")
}

func TestTotalsLeaveOutWhatIsIgnored(t *testing.T) {
	h := withOrders(t, target.Write{})
	h.Target.Ignore = []string{"used_keys", "wider_but_empty", "Orders.made_ms"}
	got, want := slices.Sorted(maps.Keys(h.DB.Totals())), []string{`"Orders"`, `"Orders"/price`, `"Orders"/qty`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
