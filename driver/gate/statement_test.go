package gate

import (
	"fmt"
	"testing"
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		query, text string
		kind        statementKind
	}{
		{"-- ping", "", upkeep},
		{"/* ping */ SELECT 1 -- pool", "SELECT ?", upkeep},
		{"SELECT pg_advisory_unlock_all();\nCLOSE ALL;\nRESET ALL;", "SELECT pg_advisory_unlock_all(); CLOSE ?; RESET ALL", upkeep},
		{"select current_setting('a'), id from items", "select current_setting(?), id from items", failable},
		{"begin; set local role ann", "begin; set local role ann", begins},
		{`ROLLBACK TO "_pg3_1"; RELEASE SAVEPOINT s2`, "ROLLBACK TO ?; RELEASE SAVEPOINT ?", control},
		{`FETCH FORWARD 10 FROM "_curs_1"`, "FETCH FORWARD ? FROM ?", failable},
		{"delete from t where current of c1", "delete from t where current of ?", failable},
		{"select close from prices", "select close from prices", failable},
		{"update t set a = a-1, b = -2, c = true", "update t set a = a-?, b = ?, c = ?", failable},
		{"update t set a = 1; commit", "update t set a = ?; commit", work},
		{"select pg_advisory_unlock(id) from t", "select pg_advisory_unlock(id) from t", work},
	} {
		if st := (reader{}).read(c.query, false); st.text != c.text || st.kind != c.kind {
			t.Errorf("%q is %q of kind %d, want %q of kind %d", c.query, st.text, st.kind, c.text, c.kind)
		}
	}
}

func BenchmarkReadWithLiterals(b *testing.B) {
	known := reader{}
	for i := 0; b.Loop(); i++ {
		known.read(fmt.Sprintf(`SELECT "shop_item"."id", "shop_item"."name", "shop_item"."price", "shop_item"."created_at" FROM "shop_item" `+
			`WHERE ("shop_item"."id" = %d AND "shop_item"."name" = 'name') ORDER BY "shop_item"."id" ASC LIMIT 21`, i), false)
	}
}

func TestTheOrderOfColumnsIsNoPartOfTheKey(t *testing.T) {
	key := func(query string) string { return reader{}.read(query, false).key }
	if key("select (t.a, t.b) from t") != key("select (t.b, t.a) from t") || key("select a from t") == key("select b from t") {
		t.Error("the keys do not go by the statements' words")
	}
}
