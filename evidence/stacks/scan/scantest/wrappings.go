// Package scantest wraps dumps as logs do, for the tests of every reader.
package scantest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// eachLine rewrites every line, given its number.
func eachLine(rewrite func(n int, line string) string) func(string) string {
	return func(dump string) string {
		var b strings.Builder
		for n, line := range strings.Split(strings.TrimSuffix(dump, "\n"), "\n") {
			b.WriteString(rewrite(n, line))
		}
		return b.String()
	}
}

// Prefixed puts a format, in which %d is the line's number, before each line.
func Prefixed(format string) func(string) string {
	return eachLine(func(n int, line string) string {
		return strings.ReplaceAll(format, "%d", strconv.Itoa(n)) + line + "\n"
	})
}

// syslogged drops blank lines and respells tabs, as system logs do.
func syslogged(prefix, tab string) func(string) string {
	return eachLine(func(_ int, line string) string {
		if line == "" {
			return ""
		}
		return prefix + strings.ReplaceAll(line, "\t", tab) + "\n"
	})
}

func quoted(text string) string {
	b, _ := json.Marshal(text) // a string always can be
	return string(b)
}

// chunked splits each line into records, as container runtimes do.
func chunked(size int, record func(part string, last bool) string) func(string) string {
	return eachLine(func(_ int, line string) (records string) {
		for ; len(line) > size; line = line[size:] {
			records += record(line[:size], false)
		}
		return records + record(line, true)
	})
}

var docker = chunked(16<<10, func(part string, last bool) string {
	if last {
		part += "\n"
	}
	return `{"log":` + quoted(part) + `,"stream":"stderr","time":"2026-01-02T03:04:05.1Z"}` + "\n"
})

var cri = chunked(70, func(part string, last bool) string {
	return "2026-01-02T03:04:05.123456789Z stderr " + map[bool]string{true: "F ", false: "P "}[last] + part + "\n"
})

func zap(dump string) string {
	return `{"level":"warn","caller":"app/main.go:12","msg":"stacks","dump":` + quoted(dump) + "}\n"
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // a Buffer cannot fail
	_ = w.Close()
	return b.String()
}

func crlf(dump string) string { return strings.ReplaceAll(dump, "\n", "\r\n") }

var foreignLines = []string{
	"2026/01/02 03:04:05 request done (200)", "2026/01/02 03:04:05 calling db.Close()", "listening on 127.0.0.1:8080",
	`{"level":"info","caller":"app/main.go:12","msg":"tick"}`, "started goroutine 12 of 20", "user created by admin",
}

// Wrappings are the ways in which a text dump reaches us.
var Wrappings = map[string]func(string) string{
	"CRLF": crlf,
	"gzip": gzipped,
	"BOM":  func(dump string) string { return "\ufeff" + dump },
	"PowerShell": func(dump string) string {
		text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(dump))
		return text
	},
	"journald":         syslogged("Jan 02 03:04:05 host1 app[4242]: ", "        "),
	"rsyslog":          syslogged("Jan  2 03:04:05 host1 app[4242]: ", "#011"),
	"trimmed":          eachLine(func(_ int, line string) string { return strings.TrimSpace(line) + "\n" }),
	"trailing spaces":  eachLine(func(_ int, line string) string { return line + "  \n" }),
	"double spaced":    eachLine(func(_ int, line string) string { return line + "\n\n" }),
	"timestamps":       Prefixed("2026-01-02T03:04:05.%dZ "),
	"tabbed columns":   Prefixed("1767323045%d\t2026-01-02T03:04:05Z\t"),
	"klog":             Prefixed("I0102 03:04:05.%d       1 debug.go:12] "),
	"kubectl --prefix": Prefixed("[pod/shop-7d9c/app] 2026-01-02T03:04:05.%dZ "),
	"compose":          Prefixed("\x1b[36mweb-1  | \x1b[0m"),
	"heroku":           Prefixed("2026-01-02T03:04:05.%d+00:00 app[web.1]: "),
	"grep -n":          Prefixed("%d:"),
	"glued":            Prefixed("[app]"),
	"indented":         Prefixed("    "),
	"quoted mail":      Prefixed("> "),
	"CRI":              cri,
	"docker":           docker,
	"fenced":           func(dump string) string { return "It hangs:\n```text\n" + dump + "```\nAny idea?\n" },
	"log.Print":        func(dump string) string { return "2026/01/02 03:04:05 stacks: " + dump },
	"no-break spaces":  func(dump string) string { return strings.ReplaceAll(dump, "\t", "\u00a0\u00a0\u00a0\u00a0") },
	"Markdown":         strings.NewReplacer("(*", "(_", "\t", "    ").Replace,
	"foreign lines": eachLine(func(n int, line string) string {
		return line + "\n" + map[bool]string{true: foreignLines[n/5%len(foreignLines)] + "\n"}[n%5 == 0]
	}),
	"journalctl -o json": eachLine(func(n int, line string) string {
		return fmt.Sprintf(`{"CODE_FILE":"a.go:%d","MESSAGE":%s,"_PID":"42"}`+"\n", n, quoted(line))
	}),
	"logfmt lines":  eachLine(func(_ int, line string) string { return "level=info msg=" + strconv.Quote(line) + " unit=app\n" }),
	"logrus":        func(dump string) string { return `time="03:04" level=info msg=` + strconv.Quote("BEGIN\n"+dump) + "\n" },
	"zap":           zap,
	"zap in docker": func(dump string) string { return docker(zap(dump)) },
	"bare escapes":  strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace,
	"one syslog message": func(dump string) string {
		return "Jan  2 03:04:05 host1 app[7]: " + strings.NewReplacer("\n", "#012", "\t", "#011").Replace(dump)
	},
}
