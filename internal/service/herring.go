package service

// Herring is a red herring: something harmless that looks like a fault.
type Herring string

// The herrings. The empty one is none.
const (
	IdlePool Herring = "idle-pool"
	Alarm    Herring = "alarming-log"
)

// Herrings lists them all.
var Herrings = []Herring{IdlePool, Alarm}

func (s *Service) mislead() {
	switch s.Herring {
	case IdlePool:
		jobs := make(chan func())
		for range 200 {
			go awaitJobs(jobs)
		}
	case Alarm:
		s.Log.Error("resource pool exhausted, possible deadlock", "pool", "metrics", "dropped", 1204)
	}
}

func awaitJobs(jobs <-chan func()) {
	for job := range jobs {
		job()
	}
}
