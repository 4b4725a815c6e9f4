package lab_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab"
)

// shared is one lab, and so one PostgreSQL, for the whole test binary.
var shared *lab.Lab

func TestMain(m *testing.M) {
	faults.ServeIfChild()
	shared, _ = lab.New("", nil) // only a URL can be wrong
	status := m.Run()
	if err := shared.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
