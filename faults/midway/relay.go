package midway

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// The pause between the relay's rounds doubles while they fail.
	relayPause    = 12 * time.Millisecond
	longestPause  = 4 * relayPause
	notifyTimeout = 35 * time.Millisecond
)

// startRelay empties the outbox again and again, until the service stops.
func (s *shop) startRelay() {
	stop := make(chan struct{})
	var relay sync.WaitGroup
	relay.Go(func() {
		for pause := relayPause; ; {
			select {
			case <-stop:
				return
			case <-time.After(s.paced(pause)):
			}
			if err := s.sendOutbox(); err != nil {
				s.Log.Warn("a round failed", "error", err)
				pause = min(2*pause, longestPause)
			} else {
				pause = relayPause
			}
		}
	})
	s.OnStop("relay", func() error { close(stop); relay.Wait(); return nil })
}

// sendOutbox deletes a message only once it has been taken, so it may send one twice.
func (s *shop) sendOutbox() error {
	rows, _ := s.pool.Query(s.Life, s.SQL("select key from outbox order by id"))
	keys, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := s.notify(key); err != nil {
			return err
		}
		if _, err := s.write(s.pool, "delete from outbox where key = $1", key); err != nil {
			return err
		}
	}
	return nil
}

// notify forwards the key, by which the dependency knows a repeat.
func (s *shop) notify(key string) error {
	ctx, cancel := context.WithTimeout(s.Life, s.paced(notifyTimeout))
	defer cancel()
	return s.CallOnce(ctx, s.Notify, key)
}
