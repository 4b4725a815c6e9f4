package attach

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/internal/lazy"
)

// aliases stand for the names of threads, in which a program may put a URL or a user.
// A name keeps its alias from dump to dump, and the workers of a pool share theirs.
type aliases map[string]string

var (
	// stockName matches the names that the runtimes and well-known libraries give, without their last number.
	stockName = lazy.Regexp(`^(|main|MainThread|DestroyJavaVM|Reference Handler|Finalizer|Signal Dispatcher|Attach Listener|Common-Cleaner|` +
		`(Service|Notification|Sweeper|Monitor Deflation|VM|VM Periodic Task) [Tt]hread|C[12] CompilerThread|GC Thread#|G1 (Main Marker|Service|Conc#|Refine#)|` +
		`(Thread|Timer|pool-\d+-thread|ForkJoinPool(-\d+|\.commonPool)-worker|ThreadPoolExecutor-\d+|asyncio|task|scheduling|parallel|boundedElastic)[-_]|` +
		`(https?|ajp)-[a-z0-9]{3,16}-(auto-)?\d+-(exec-|Poller|Acceptor)|tomcat-handler-|Catalina-utility-|container-|qtp\d+-|XNIO-\d+ (task|I/O)-|` +
		`HikariPool-\d+[ :](housekeeper|connection.(adder|closer))|reactor-(http|tcp)-(nio|epoll)-|(nio|epoll)EventLoopGroup-\d+-|` +
		`vert\.x-(eventloop|worker)-thread-|grpc-default-executor-|AnyIO worker thread)$`)
	// dispatcher is the end of a name that starts with an actor system's.
	dispatcher = lazy.Regexp(`-(akka|pekko)\.actor\.default-dispatcher-$`)

	// These match an entry that has a thread's name, which may hold quotes and line breaks, as what is before it, the name, and the rest.
	threadHeader    = lazy.Regexp(`(?s)^()"(.*?)"( (?:#\d+ |daemon |prio=|os_prio=)[^"\n]*tid=0x[^"\n]*\n)`)
	fileHeader      = lazy.Regexp(`(?s)^(#\d+ )"(.*?)"((?: virtual)? [A-Z_]+ [-\d:.TZ]+\n)`)
	statelessHeader = lazy.Regexp(`(?s)^(#\d+ )"(.*?)"((?: virtual)?\n(?:\n|      ))`)
	deadlockEntry   = lazy.Regexp(`(?s)^(|  which is held by )"(.*?)"(:?\n)`)
	// plainLine matches the other lines that a reader needs, which name only code and addresses.
	plainLine = lazy.Regexp(`^(Full thread dump .*|JNI global ref.*|Found one Java-level deadlock:|Java stack information.*|\d{4}-[-\d: .TZ]+|\d+|` +
		`   (java\.lang\.Thread\.State: |(Carrying|Mounted) virtual thread #).*|(\t|    )- .*|  waiting (to lock monitor|for ownable synchronizer) .*)$`)
)

// public returns a name that tells nothing of the program's data.
func (a *aliases) public(name []byte) string {
	stem := bytes.TrimRight(name, "0123456789")
	if len(name)-len(stem) > 4 { // It may number an order, not a worker.
		stem = name
	}
	alias, known := (*a)[string(stem)]
	if !known {
		if *a == nil {
			*a = aliases{}
		}
		if alias = string(stem); !stockName().Match(stem) {
			if alias = fmt.Sprintf("masked%d%s", len(*a), dispatcher().Find(stem)); len(stem) < len(name) && !dispatcher().Match(stem) {
				alias += "-"
			}
		}
		(*a)[string(stem)] = alias
	}
	return alias + string(name[len(stem):])
}

// publicDump keeps only the lines that it knows, with aliases for the names and no folders.
func (a *aliases) publicDump(dump []byte) []byte {
	out, header := make([]byte, 0, len(dump)), threadHeader()
	if !bytes.Contains(dump[:min(len(dump), 100)], []byte("Full thread dump")) {
		if header = fileHeader(); !bytes.Contains(dump, []byte(`" RUNNABLE `)) {
			header = statelessHeader()
		}
	}
	for len(dump) > 0 {
		line, rest, _ := bytes.Cut(dump, []byte("\n"))
		switch {
		case bytes.IndexByte(line, '"') >= 0:
			at := header.FindSubmatchIndex(dump[:min(len(dump), len(line)+1)])
			if at == nil { // The short search above is the quick one.
				at = header.FindSubmatchIndex(dump)
			}
			if at == nil {
				return out
			}
			tail, after, _ := bytes.Cut(dump[at[6]:], []byte("\n"))
			out, rest = fmt.Appendf(out, "%s\"%s\"%s\n", dump[:at[3]], a.public(dump[at[4]:at[5]]), tail), after
		case isFrame(line):
			function, place, _ := bytes.Cut(line, []byte("("))
			out = fmt.Appendf(out, "%s(%s\n", function, place[bytes.LastIndexByte(place, '/')+1:])
		case len(line) == 0, plainLine().Match(line):
			if out = append(append(out, line...), '\n'); bytes.HasPrefix(line, []byte("Found one")) {
				header = deadlockEntry()
			}
		}
		dump = rest
	}
	return out
}

func isFrame(line []byte) bool {
	indented := func(lead string) bool { return bytes.HasPrefix(line, []byte(lead)) }
	return bytes.HasSuffix(line, []byte(")")) && slices.ContainsFunc([]string{"\tat ", "    at ", "      "}, indented)
}
