package service

import (
	"fmt"
	"os"
)

// Herring is a red herring: something harmless that looks like a fault.
type Herring string

// The herrings. The empty one is none.
const (
	Alarm     Herring = "alarming-log"
	IdlePool  Herring = "idle-pool"
	OpenFiles Herring = "open-files"
)

// More workers would slow the dumps that must fit into a probe's window.
const idleWorkers, openSegments = 80, 40

// Describe says what the herring is, and why it is harmless. It is empty for one that is not known.
func (h Herring) Describe() string {
	switch h {
	case Alarm:
		return "the errors at the start of the output, which are only claims and concern no request"
	case IdlePool:
		return fmt.Sprintf("%d workers waiting on a channel, which were as many and as idle from the start", idleWorkers)
	case OpenFiles:
		return fmt.Sprintf("%d deleted files held open, which were there at rest and never grew", openSegments)
	}
	return ""
}

// mislead lays the herring out. Like a disguise's background, it then stands still.
func (s *Service) mislead() {
	switch s.Herring {
	case Alarm:
		s.Log.Error("possible deadlock: a lock has been held for too long", "lock", "statistics", "held", "31s")
		s.Log.Error("connection pool exhausted, dropping writes", "pool", "telemetry", "dropped", 1204)
		s.Log.Warn("a setting is given twice, and one value is ignored", "setting", "LOG_FORMAT")
	case IdlePool:
		jobs := make(chan struct{})
		for range idleWorkers {
			go func() { <-jobs }()
		}
	case OpenFiles:
		for range openSegments {
			if file, err := os.CreateTemp("", "segment-"); err == nil {
				os.Remove(file.Name())
				segments = append(segments, file)
			}
		}
	}
}

// segments keeps the files from the garbage collector, which would close them.
var segments []*os.File
