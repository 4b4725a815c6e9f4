package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
)

// Pending is a request under way.
type Pending struct {
	harness *Harness
	cancel  context.CancelCauseFunc
	resume  chan struct{}
	rest    chan struct{}
	done    chan struct{}
	result  *evidence.Observation
	status  atomic.Int32
	bytes   atomic.Int64
	reply   reply
}

const excerptBytes = 200

var errHungUp = errors.New("hung up")

func (p *Pending) converse(req *http.Request, request Request, how observe.Sending) evidence.Exchange {
	ctx := req.Context()
	conversation, err := observe.Converse(req, how)
	p.status.Store(int32(conversation.Status))
	p.reply = reply{to: req, header: conversation.Header}
	buffer := make([]byte, 8<<10)
	room := len(buffer)
	if request.hasMeaning() {
		room = maxKeptReply
	}
	for err == nil {
		var n int
		n, err = conversation.Read(buffer)
		p.reply.body = append(p.reply.body, buffer[:min(n, room-len(p.reply.body))]...)
		if total := p.bytes.Add(int64(n)); err == nil && request.ReadOnly > 0 && total >= request.ReadOnly {
			select {
			case <-p.resume:
				request.ReadOnly = 0
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		// An endless stream is read ever more slowly, so that it costs little and outlasts a long grace period under the limit.
		if quarters := conversation.Bytes / (observe.MaxResponseBytes / 4); request.Role == evidence.RoleStream && conversation.Bytes%(256<<10) < int64(n) {
			p.harness.Pause(time.Duration(quarters*quarters)*100*time.Millisecond, ctx.Done())
		}
	}
	if errors.Is(err, observe.ErrResponseTooLarge) {
		p.harness.Fail(fmt.Errorf("%s %s: %w", request.Method, p.harness.shownPath(request), err))
	}
	if err == io.EOF && conversation.Status != 0 { //nolint:errorlint // only a bare EOF ends a body
		err = nil
	}
	exchange := conversation.Close(err)
	if exchange.Outcome == evidence.GaveUp && errors.Is(context.Cause(ctx), errHungUp) {
		exchange.Outcome = evidence.HungUp
	}
	return exchange
}

// Done is closed when the exchange has ended.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Ended reports whether the exchange has ended.
func (p *Pending) Ended() bool { return closed(p.done) }

// Status is 0 until the headers have arrived.
func (p *Pending) Status() int { return int(p.status.Load()) }

// Bytes is how much of the body has been read.
func (p *Pending) Bytes() int64 { return p.bytes.Load() }

// Excerpt is the start of an ended exchange's reply, masked and on one line. No bundle holds it.
func (p *Pending) Excerpt() string {
	if !p.Ended() {
		return ""
	}
	// Masking comes before the cut, since half a secret cannot be recognised.
	text := p.harness.redactor.Text(string(p.reply.body[:min(len(p.reply.body), 8<<10)]))
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	return strings.ToValidUTF8(text[:min(len(text), excerptBytes)], "")
}

// Await waits for the outcome, giving up at the bound.
func (p *Pending) Await(bound time.Duration) *evidence.Observation {
	p.harness.Pause(bound, p.done)
	p.cancel(nil)
	<-p.done
	return p.result
}

// ReadOn lifts Request.ReadOnly.
func (p *Pending) ReadOn() { close(p.resume) }

// SendRest sends what Request.HalfSent held back. Call it at most once.
func (p *Pending) SendRest() { close(p.rest) }

// HangUp closes the connection of a live stream, as a client that leaves does.
func (p *Pending) HangUp() *evidence.Observation {
	p.cancel(errHungUp)
	<-p.done
	return p.result
}
