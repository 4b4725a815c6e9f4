package attach

import (
	"context"
	"net"
)

// Without /proc nothing proves that a process would survive the handshake's signal, so none is sent.
func takesHandshake(int) bool { return false }

func shakeHands(int) (*hotSpot, error) { return nil, ErrNoJVM }

func (*hotSpot) dial(context.Context) (net.Conn, error) { return nil, ErrNoJVM }
