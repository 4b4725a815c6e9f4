package gate

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// WriteNotice starts the notice by which a trigger tells the gate the name of a table that was written. No client gets it.
const WriteNotice = "diaglab wrote "

// injected is the error that the service sees, as from a statement_timeout.
var injected = &pgproto3.ErrorResponse{
	Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: "57014", Message: "canceling statement due to statement timeout (injected by diaglab)",
}

// A reply is one that the server owes: the end of a statement, the word that it is ready, or for a simple query both.
type reply struct {
	point *Point
	ready bool
	lost  *Order
	// failing is set if the gate has put an error in the statement's place.
	failing bool
	// savepoints are those of the statement that the server has not come to yet.
	savepoints []string
}

// progress follows a session through the server's replies.
type progress struct {
	owed []reply
	sent int
	// last is the latest point that was sent, and answered the latest that has ended.
	last, answered *Point
	writes
	// recent is set until the server is ready after answered, and failed until it is ready after an error.
	inTransaction, recent, failed bool
	// over is set once the server can send no more.
	over bool
	// lost is set from when a point's reply is to be lost, and due once that point has ended.
	lost *Order
	due  bool
	// delay, until it is closed, keeps back the word that the server is ready.
	delay <-chan struct{}
}

func (s *session) forwardReplies(replies stream) error {
	settings := settings{told: map[string]string{}, held: map[string]string{}}
	for {
		m, err := replies.peek(1)
		if err != nil {
			return err
		}
		s.gate.mu.Lock()
		isInjected := s.isInjected(m)
		ours := s.follow(m)
		lost, over, delay := s.lost, s.due && m.kind == 'Z', s.delay
		s.gate.mu.Unlock()
		switch {
		case over:
			if lost.Then != nil {
				lost.Then()
			}
			return errCut
		case settings.holds(m), ours, lost != nil && m.kind != 'G': // A COPY cannot take effect unless its client is asked for the data.
			err = replies.drop(m)
		case m.kind == 'Z':
			if delay != nil {
				<-delay
			}
			err = errors.Join(settings.tell(replies), replies.pass(m))
		case isInjected:
			err = replies.replace(m, injected)
		case m.kind == 'R' && bytes.Contains(m.body, []byte("SCRAM-SHA-256-PLUS")):
			// Channel binding needs the TLS that the gate has declined, and libpq refuses such an offer without it.
			err = replies.replace(m, &pgproto3.AuthenticationSASL{AuthMechanisms: []string{"SCRAM-SHA-256"}})
		default:
			err = replies.pass(m)
		}
		if err != nil {
			return err
		}
	}
}

func (p *progress) isInjected(m message) bool {
	return m.kind == 'E' && len(p.owed) > 0 && p.owed[0].failing && strings.Contains(m.field('M'), missing)
}

// follow takes in one message, and reports whether it was meant for the gate.
func (p *progress) follow(m message) (ours bool) {
	switch m.kind {
	case 'N':
		var table string
		if table, ours = strings.CutPrefix(m.field('M'), WriteNotice); ours {
			p.add(p.current(), table)
		}
	case 'C', 'I', 's':
		p.complete(m)
	case 'E':
		// Only a check that was deferred to the Sync can fail a point that has been answered.
		if len(p.owed) > 0 && (p.owed[0].point != nil || p.owed[0].ready && p.recent) && !p.isInjected(m) {
			p.current().Error = m.field('C')
		}
		p.failed = true
	case 'G':
		// The server ignores a Sync during COPY, and the client sends another after it.
		p.owed = p.owed[:min(len(p.owed), 1)]
	case 'Z':
		p.settle(slices.IndexFunc(p.owed, func(r reply) bool { return r.ready }) + 1)
		p.inTransaction = !bytes.Equal(m.body, []byte{'I'})
		if !p.inTransaction && p.failed {
			p.rollBack()
		} else if !p.inTransaction {
			p.commit(p.answered)
		}
		p.recent, p.failed = false, false
	}
	return ours
}

// complete takes in the end of one command.
func (p *progress) complete(m message) {
	if len(p.owed) == 0 {
		return
	}
	r := &p.owed[0]
	switch tag, _ := m.strings(); tag {
	case "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE":
		var name string
		if len(r.savepoints) > 0 {
			name, r.savepoints = r.savepoints[0], r.savepoints[1:]
		}
		p.control(tag, name, p.current())
	}
	if !r.ready {
		p.settle(1)
	}
}

// current is the point that the server is at work on. Deferred work belongs to the one before.
func (p *progress) current() *Point {
	if len(p.owed) > 0 && p.owed[0].point != nil {
		return p.owed[0].point
	}
	return p.answered
}

// settle ends the first n replies that are owed.
func (p *progress) settle(n int) {
	for _, r := range p.owed[:n] {
		if r.point != nil {
			r.point.Ended, p.answered, p.recent = true, r.point, true
		}
		p.due = p.due || r.lost != nil
	}
	p.owed = p.owed[n:]
}

func (p *progress) end() {
	p.settle(len(p.owed))
	p.rollBack()
	p.over = true
}
