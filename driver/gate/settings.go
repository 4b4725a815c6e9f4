package gate

import (
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// settings has PostgreSQL 13 report its settings as later versions do: just before it is ready, and only if they have changed.
// It would report each that a trigger changes for a moment, and lib/pq takes that for an error during COPY.
type settings struct {
	eager, started bool
	told, held     map[string]string
}

// holds reports whether a message is kept back.
func (s *settings) holds(m message) bool {
	if s.started = s.started || m.kind == 'Z'; m.kind != 'S' {
		return false
	}
	name, value := m.strings()
	if !s.started {
		s.told[name] = value
		s.eager = strings.HasPrefix(s.told["server_version"], "13")
	} else if s.eager {
		s.held[name] = value
	}
	return s.started && s.eager
}

func (s *settings) tell(client stream) error {
	for name, value := range s.held {
		if delete(s.held, name); s.told[name] == value {
			continue
		}
		s.told[name] = value
		if err := client.send(&pgproto3.ParameterStatus{Name: name, Value: value}); err != nil {
			return err
		}
	}
	return nil
}
