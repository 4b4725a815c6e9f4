package observe

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/testneed"
)

// asOnMacOS makes the test look at processes as macOS must.
func asOnMacOS(t *testing.T) {
	testneed.Program(t, "lsof")
	was := hasProc
	hasProc = false
	t.Cleanup(func() { hasProc = was })
}

func bothWays(t *testing.T, test func(*testing.T)) {
	if hasProc {
		t.Run("proc", test)
	}
	t.Run("lsof", func(t *testing.T) {
		asOnMacOS(t)
		test(t)
	})
}

func listenOnLoopback(t *testing.T) (*net.TCPListener, int) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func sleeper(t *testing.T) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "sleep", "60")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

func TestDescriptorsHaveAFileAndASocket(t *testing.T) {
	bothWays(t, func(t *testing.T) {
		tmp, _ := filepath.EvalSymlinks(t.TempDir())
		file, err := os.Create(filepath.Join(tmp, "a file"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		listenOnLoopback(t)
		open, err := Tree{os.Getpid()}.Descriptors(t.Context(), tmp)
		want := evidence.Descriptor{FD: int(file.Fd()), Kind: evidence.FileDescriptor, Name: "$TMPDIR/a file"}
		if err != nil || !slices.Contains(open.List, want) || open.Count(evidence.SocketDescriptor) == 0 {
			t.Errorf("%v, %v", open.List, err)
		}
	})
}

func TestOnlyTheTreesOwnListenersCount(t *testing.T) {
	bothWays(t, func(t *testing.T) {
		_, first := listenOnLoopback(t)
		_, second := listenOnLoopback(t)
		self, other := os.Getpid(), sleeper(t).Process.Pid
		if ours, err := (Tree{self}).ListensOn(t.Context(), first, second); !ours || err != nil {
			t.Errorf("our own ports: %t, %v", ours, err)
		}
		if theirs, err := (Tree{other}).ListensOn(t.Context(), first); theirs || err != nil {
			t.Errorf("our port, asked of another process: %t, %v", theirs, err)
		}
		if live := (Tree{other, self}).Processes(t.Context(), other, first).List; len(live) != 2 || live[0].Listens || !live[1].Listens {
			t.Errorf("processes: %v", live)
		}
	})
}

func TestSocketsHaveTheirStatesAndPeers(t *testing.T) {
	bothWays(t, func(t *testing.T) {
		listener, port := listenOnLoopback(t)
		client, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		server, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		from := client.LocalAddr().(*net.TCPAddr).Port
		sockets, err := Tree{os.Getpid()}.Sockets(t.Context(), map[int]string{port: "database"})
		for _, want := range []evidence.Socket{
			{State: "LISTEN", LocalPort: port},
			{State: "ESTABLISHED", LocalPort: port, RemotePort: from, Peer: "client"},
			{State: "ESTABLISHED", LocalPort: from, RemotePort: port, Peer: "database"},
		} {
			if err != nil || !slices.Contains(sockets.List, want) {
				t.Errorf("no %v in %v: %v", want, sockets.List, err)
			}
		}
	})
}

func TestAProcessThatMacOSHidesIsNotIdleAndEmpty(t *testing.T) {
	if hasProc {
		// On Linux a sleeper has used no whole tick, which is how a refusal looks on macOS.
		asOnMacOS(t)
		if cpu, err := (Tree{sleeper(t).Process.Pid}).CPU(t.Context()); err == nil {
			t.Errorf("CPU time: %v", cpu)
		}
	}
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	if _, err := (Tree{ended.Process.Pid}).Sockets(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("sockets: %v", err)
	}
}

func TestTheWordsOfLsofOnMacOSBecomeThoseOfLinux(t *testing.T) {
	got := parseLsof(strings.ReplaceAll("p7 fcwd tDIR n/Users/ann "+
		"f3 tIPv6 d0x1a PTCP n*:8080 TST=LISTEN TQR=0 TQS=0 "+
		"f4 tIPv6 d0x1b PTCP n[::1]:8080->[::1]:50123 TST=FIN_WAIT_2 "+
		"f5 tIPv4 d0x1c PTCP n*:* TST=CLOSED "+
		"f6 tIPv4 d0x1d PUDP n*:53 "+
		"f7 tPIPE d0x1e n->0x1f ", " ", "\n"))
	want := listing{
		files: []process.OpenFilesStat{
			{Fd: 3, Path: "socket:[0x1a]"}, {Fd: 4, Path: "socket:[0x1b]"}, {Fd: 5, Path: "socket:[0x1c]"},
			{Fd: 6, Path: "socket:[0x1d]"}, {Fd: 7, Path: "pipe:[0x1e]"},
		},
		connections: []psnet.ConnectionStat{
			{Status: "LISTEN", Laddr: psnet.Addr{Port: 8080}},
			{Status: "FIN_WAIT2", Laddr: psnet.Addr{Port: 8080}, Raddr: psnet.Addr{Port: 50123}},
			{Status: "CLOSE"},
		},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(listing{})); diff != "" {
		t.Error(diff)
	}
}
