package harness

import (
	"context"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/postgres"
)

// Migrate applies the target's schema and migrations to a database that later ones are to be copies of. It
// returns nil for a target with no migrations. The database lasts until it is dropped, or its server is closed.
func Migrate(ctx context.Context, t *target.Target, server Postgres) (template *postgres.Space, err error) {
	if len(t.Migrate) == 0 {
		return nil, nil
	}
	bare := *t
	bare.Setup = nil
	h := New(ctx, &bare, server)
	if h.Err() == nil {
		h.Fail(h.runAll("migrate", t.Migrate))
	}
	if h.Err() == nil {
		template, h.DB.space = h.DB.space, nil
	}
	return template, h.release()
}
