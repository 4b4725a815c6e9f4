package lease

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`GET /export` sends a backlog of 16 KB, and then stays open for as long as its client does.",
			"Two streams may be open at once. A third gets 503.",
			"Whatever a stream takes comes back within 250 ms of its client's leaving.",
		},
		Duties: []measure.Measure{answers.Is("every stream is served", allServed), hungUpMidStream.Is("every stream sends its backlog", "yes")},
		Try:    holdStreams,
	}
}

// holdStreams sees what the probe's clients leave too soon to see: that streams last, and that their number is bounded.
func holdStreams(ctx context.Context, url string) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	ended := make(chan struct{}, permits+1)
	for n := 1; n <= permits+1; n++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+disguise.Disguise(0).Names().Stream, nil)
		if err != nil {
			return err
		}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return fmt.Errorf("stream %d got no answer", n)
		}
		defer reply.Body.Close()
		want := http.StatusServiceUnavailable
		if n <= permits {
			want = http.StatusOK
			go func() { _, _ = io.Copy(io.Discard, reply.Body); ended <- struct{}{} }()
		}
		if reply.StatusCode != want {
			return fmt.Errorf("stream %d of those opened together got %d, not %d", n, reply.StatusCode, want)
		}
		select {
		case <-ended:
			return errors.New("a stream ended while its client was still reading")
		case <-time.After(3 * tick):
		}
	}
	return nil
}
