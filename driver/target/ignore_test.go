package target

import "testing"

func TestIgnores(t *testing.T) {
	described := Target{Ignore: []string{"audit_log", "User.lastSeen", "app.jobs", "app.orders.note", "public.hits", `"a.b"`, "POST /metrics", "json"}}
	for _, c := range []struct {
		table, column string
		want          bool
	}{
		{"audit_log", "", true}, {"audit_log", "id", true}, {"app.audit_log", "", true}, {"audit_logs", "", false},
		{`"User"`, "lastSeen", true}, {`"User"`, "", false}, {`"User"`, "name", false}, {`"App"."User"`, "lastSeen", true},
		{"app.jobs", "", true}, {"jobs", "", false}, {"other.jobs", "", false},
		{"app.orders", "note", true}, {"app.orders", "", false}, {"orders", "note", false},
		{"hits", "", true}, {`"a.b"`, "", true}, {"a.b", "", false},
		{"POST /metrics", "", true}, {"PUT /metrics", "", false}, {"POST /a.json", "", false},
	} {
		if got := described.Ignores(c.table, c.column); got != c.want {
			t.Errorf("Ignores(%q, %q) = %t", c.table, c.column, got)
		}
	}
}
