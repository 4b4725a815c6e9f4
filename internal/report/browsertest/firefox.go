package browsertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diaglab/diaglab/internal/proc/proctest"
	"github.com/diaglab/diaglab/internal/testneed"
)

// firefoxPrefs turn its background traffic off. Marionette turns off more of it.
const firefoxPrefs = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("browser.download.folderList", 2);
user_pref("browser.download.dir", %q);
`

// Firefox is a headless Firefox that is driven by Marionette, its own protocol. Its methods end the test on any error.
type Firefox struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
}

// OpenFirefox starts one that looks up no name, and saves its downloads in a folder.
func OpenFirefox(t testing.TB, downloads string) *Firefox {
	t.Helper()
	f, profile := &Firefox{t: t}, t.TempDir()
	cmd := exec.Command(testneed.Program(t, "firefox-esr", "firefox"), "--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+profile), &syscall.SysProcAttr{Setpgid: true}
	f.check(os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, firefoxPrefs, downloads), 0o600))
	f.check(cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	proctest.Eventually(t, "Firefox to listen", func() bool {
		port, err := os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		if err == nil {
			f.conn, err = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		return err == nil
	})
	t.Cleanup(func() { f.conn.Close() })
	f.check(f.conn.SetDeadline(time.Now().Add(2 * time.Minute)))
	f.in = bufio.NewReader(f.conn)
	f.receive() // its greeting
	f.call("NewSession", map[string]string{})
	return f
}

func (f *Firefox) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// receive reads one message: its length, a colon, and that much JSON.
func (f *Firefox) receive() []byte {
	var length int
	_, err := fmt.Fscanf(f.in, "%d:", &length)
	f.check(err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.in, message)
	f.check(err)
	return message
}

// call sends [0, id, command, parameters], and gets [1, id, error, result].
func (f *Firefox) call(command string, parameters map[string]string) json.RawMessage {
	f.t.Helper()
	request, err := json.Marshal([]any{0, 1, "WebDriver:" + command, parameters})
	f.check(err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(request), request)
	f.check(err)
	var reply [4]json.RawMessage
	if f.check(json.Unmarshal(f.receive(), &reply)); string(reply[2]) != "null" {
		f.t.Fatalf("%s %v: %s", command, parameters, reply[2])
	}
	return reply[3]
}

func (f *Firefox) find(selector string) string {
	f.t.Helper()
	var found struct{ Value map[string]string }
	f.check(json.Unmarshal(f.call("FindElement", map[string]string{"using": "css selector", "value": selector}), &found))
	// WebDriver gives every element under this key.
	return found.Value["element-6066-11e4-a52e-4f735466cecf"]
}

// Navigate loads a page.
func (f *Firefox) Navigate(url string) {
	f.t.Helper()
	f.call("Navigate", map[string]string{"url": url})
}

// Click clicks the first element that matches.
func (f *Firefox) Click(selector string) {
	f.t.Helper()
	f.call("ExecuteScript", map[string]string{"script": centre(selector)})
	f.call("ElementClick", map[string]string{"id": f.find(selector)})
}

// Type types into the first element that matches.
func (f *Firefox) Type(selector, text string) {
	f.t.Helper()
	f.call("ElementSendKeys", map[string]string{"id": f.find(selector), "text": text})
}
