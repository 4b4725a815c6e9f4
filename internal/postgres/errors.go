package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// failure is an error with its message made fit to print.
type failure struct {
	message string
	cause   error
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

// explain turns err, if any, into one line that says what was being done.
func (s *Server) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	message := fmt.Sprintf("%s: %s", doing, reason(err))
	if s.cluster != nil && !errors.Is(err, errClosed) {
		if death := s.cluster.death(); death != nil {
			message += fmt.Sprintf(" (%v)", death)
		}
	}
	return &failure{message: strings.Join(strings.Fields(message), " "), cause: err}
}

// reason picks the telling part of a connection error, in which pgx lists every attempt.
func reason(err error) string {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); !ok {
		return err.Error()
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "the server did not answer in time"
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Error()
	}
	return errors.Unwrap(err).Error()
}
