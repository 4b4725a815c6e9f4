package harness

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/diaglab/diaglab/driver/observe"
)

// The range lies below the ephemeral ports, which any outgoing connection may
// take between our choosing a port and the service's binding it.
const firstPort, portCount = 10_000, 22_000

// Ports are handed out in turn, so that scenarios of one run never share one.
var (
	portOffset = rand.Int64N(portCount)
	portsGiven atomic.Int64
)

// freePort finds a port that nothing listens on. It does not bind it: a child
// being forked at that instant would inherit the socket.
func (h *Harness) freePort() string {
	for range portCount {
		port := fmt.Sprint(firstPort + (portOffset+portsGiven.Add(1))%portCount)
		if !observe.Listening(h.ctx, "127.0.0.1:"+port) || h.Err() != nil {
			return port
		}
	}
	h.Fail(errors.New("no free port was found; is 127.0.0.1 up, and are there descriptors left?"))
	return "0"
}
