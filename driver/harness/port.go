package harness

import (
	"context"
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
func freePort(ctx context.Context) int {
	for {
		port := firstPort + int((portOffset+portsGiven.Add(1))%portCount)
		if !observe.Listening(ctx, fmt.Sprintf("127.0.0.1:%d", port)) || ctx.Err() != nil {
			return port
		}
	}
}
