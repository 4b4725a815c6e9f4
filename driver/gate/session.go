package gate

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/diaglab/diaglab/evidence"
)

const (
	// The codes with which a client asks for TLS and for GSS encryption.
	sslRequest, gssRequest = 80877103, 80877104
	cancelRequest          = 80877102
	// missing names a statement and a column that are not there, so that the server itself raises an error.
	missing = "diaglab_fault"
)

var errCut = errors.New("the gate cut the connection")

// A session is one connection of the service, and its own to the server.
type session struct {
	gate   *Gate
	number int
	cut    context.CancelFunc

	// These belong to the goroutine that reads from the client.
	prepared map[string]statement
	known    reader
	// previous is the key of the last point in the open transaction.
	previous string
	// bound is set from a Bind to its Execute, and parsing from a Parse to whatever follows its Describe.
	losing, bound, parsing bool

	progress
}

func newSession(g *Gate, cut context.CancelFunc) *session {
	return &session{gate: g, cut: cut, prepared: map[string]statement{}, known: reader{}, progress: progress{last: &Point{}}}
}

func (g *Gate) serve(client net.Conn) {
	ctx, cut := context.WithCancel(g.ctx)
	defer cut()
	context.AfterFunc(ctx, func() { client.Close() })
	server, err := g.dial(ctx)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { server.Close() })
	s := newSession(g, cut)
	g.mu.Lock()
	g.opened++
	s.number, g.sessions[s] = g.opened, true
	g.mu.Unlock()

	g.running.Go(func() {
		err := s.forwardRequests(newStream(client, server), client)
		// What a client sent before it left still runs, as it would without the gate.
		if half, ok := server.(interface{ CloseWrite() error }); !ok || !errors.Is(err, io.EOF) || half.CloseWrite() != nil {
			cut()
		}
	})
	_ = s.forwardReplies(newStream(server, client)) // either side may leave at any time
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.sessions, s)
	s.end()
}

func (s *session) forwardRequests(requests stream, client io.Writer) error {
	err := s.greet(requests, client)
	for err == nil {
		var m message
		if m, err = requests.peek(1); err == nil {
			err = s.forwardRequest(requests, m)
			s.parsing = m.kind == 'P' || s.parsing && m.kind == 'D'
			s.bound = m.kind == 'B' || s.bound && m.kind != 'E' && m.kind != 'S'
		}
	}
	return err
}

// greet declines encryption, and passes on the startup message or a cancel request.
func (s *session) greet(requests stream, client io.Writer) error {
	for {
		m, err := requests.peek(0)
		if err != nil {
			return err
		}
		var code uint32
		if len(m.body) >= 4 {
			code = binary.BigEndian.Uint32(m.body)
		}
		switch {
		case len(m.body) == 4 && (code == sslRequest || code == gssRequest):
		case code == cancelRequest || bytes.Contains(m.body, []byte(s.gate.name)):
			return requests.pass(m)
		default:
			return errCut
		}
		if _, err := client.Write([]byte{'N'}); err != nil {
			return err
		}
		_ = requests.drop(m) // it is in the buffer
	}
}

// forwardRequest takes Bind for the point of a prepared statement, since that is where a query gets its snapshot.
func (s *session) forwardRequest(requests stream, m message) error {
	switch m.kind {
	case 'P':
		name, query := m.strings()
		s.prepared[name] = s.known.read(query, m.cutOff())
		// A Parse takes the snapshot of a REPEATABLE READ transaction, so it alone stays behind while its Bind is held.
		if err := requests.out.Flush(); err != nil {
			return err
		}
	case 'C':
		if name, _ := m.strings(); len(name) > 0 && name[0] == 'S' {
			delete(s.prepared, name[1:])
		}
	case 'B':
		_, name := m.strings()
		return s.forwardPoint(requests, m, s.prepared[name], &pgproto3.Bind{PreparedStatement: missing})
	case 'Q':
		query, _ := m.strings()
		return s.forwardPoint(requests, m, s.known.read(query, m.cutOff()), &pgproto3.Query{String: "select " + missing})
	case 'E':
		if !s.bound { // It goes on with an earlier portal.
			s.expect(reply{})
		}
	case 'H':
		// A client that waits for a lost reply would never send the Sync that commits.
		if s.losing {
			s.expect(reply{ready: true})
			return requests.replace(m, &pgproto3.Sync{})
		}
	case 'S', 'F':
		s.expect(reply{ready: true})
	}
	return requests.pass(m)
}

func (s *session) forwardPoint(requests stream, m message, st statement, failing encoder) error {
	if st.frees == "all" {
		clear(s.prepared)
	} else if st.frees != "" {
		delete(s.prepared, st.frees)
	}
	owed := reply{point: s.newPoint(st), ready: m.kind == 'Q', savepoints: st.savepoints}
	var order Order
	if owed.point != nil {
		// What came before it must have reached the server while it is held.
		if !s.parsing {
			if err := requests.out.Flush(); err != nil {
				return err
			}
		}
		order = s.gate.admit(owed.point)
	}
	owed.failing = order.Fault == evidence.Fails
	if order.Fault == evidence.ReplyLost {
		owed.lost, s.losing = &order, true
	}
	s.expect(owed)
	switch {
	case !owed.failing:
		return requests.pass(m)
	case st.kind == failable:
		return requests.replace(m, failing)
	}
	// An error in the place of a COMMIT would leave the transaction open, as no real failure does.
	return errCut
}

// newPoint is nil for upkeep, and for the end of a transaction that did nothing else.
func (s *session) newPoint(st statement) *Point {
	p := &Point{Point: evidence.Point{Text: st.text, Begins: st.kind == begins}, Key: st.key, Session: s.number}
	switch {
	case st.kind == upkeep, st.kind == control && (s.previous == "" || s.idle()):
		return nil
	case st.kind == control:
		p.Key += "\n" + s.previous
	case p.Begins:
		s.previous = ""
	default:
		s.previous = p.Key
	}
	return p
}

// idle reports that no transaction is open, and none is on its way.
func (s *session) idle() bool {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return !s.inTransaction && len(s.owed) == 0
}

func (s *session) expect(r reply) {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	s.sent++
	if s.owed = append(s.owed, r); r.point != nil {
		s.last = r.point
	}
	if r.lost != nil {
		s.lost = r.lost
	}
	if s.over { // The connection ended while the point was held.
		s.end()
	}
}
